use dabble_testing::{Files, gzip};
use serde_json::json;
use tar::{EntryType, Header};

use crate::databases::names;
use crate::support::Workspace;

/// Each member has a name, a type, and its content or the name that it links to.
fn tar(members: &[(&str, EntryType, &str)]) -> Vec<u8> {
    let mut archive = tar::Builder::new(Vec::new());
    for (name, kind, content) in members {
        let mut header = Header::new_gnu();
        // The crate would refuse to write `..`.
        header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
        header.set_entry_type(*kind);
        let content = if kind.is_file() {
            content
        } else {
            header.set_link_name_literal(content).map(|()| "").unwrap()
        };
        header.set_size(content.len() as u64);
        header.set_cksum();
        archive.append(&header, content.as_bytes()).unwrap();
    }
    archive.into_inner().unwrap()
}

#[test]
fn an_archive_makes_the_tables_of_the_folder_in_it() {
    let members = [
        ("export/orders.csv", "id,day\n1,01/02/2024\n"),
        ("export/logs/2024/a.json", r#"[{"n": 1}]"#),
        ("export/logs/2025/a.json", r#"[{"n": 2}]"#),
        ("export/shop.sql", "CREATE TABLE `items` (n int);"),
        ("__MACOSX/export/._orders.csv", "\0\x05"),
    ];
    let workspace = Workspace::new();
    members
        .iter()
        .for_each(|(name, content)| _ = workspace.write(name, content));
    workspace.zip("export.zip", &members);
    workspace.write(
        "export.tgz",
        gzip(tar(
            &members.map(|(name, content)| (name, EntryType::Regular, content))
        )),
    );
    let options = "?orders.csv:dates=dmy";
    let expected = workspace.load(&format!("export{options}"));
    for archive in ["export.zip", "export.tgz"] {
        assert_eq!(workspace.load(&format!("{archive}{options}")), expected);
    }
    assert!(
        workspace
            .try_load(&format!("export.zip{options}"))
            .unwrap()
            .was_cached()
    );
}

#[test]
fn archives_are_read_in_a_glob_and_in_a_folder_of_nothing_else() {
    let workspace = Workspace::new();
    workspace
        .zip("d/jan.zip", &[("sales.csv", "n\n1\n")])
        .zip("d/feb.zip", &[("x\\sales.csv", "n\n2\n")]);
    assert_eq!(
        workspace.rows("s=d/*.zip", "SELECT sum(n) FROM s"),
        json!([[3]])
    );
    assert_eq!(names(&workspace.load("d")), ["feb", "jan"]);
    workspace.write("d/other.csv", "n\n5\n");
    assert_eq!(names(&workspace.load("d")), ["other"]);
    assert!(
        workspace
            .notes("d")
            .contains("only when it is named: feb.zip, jan.zip")
    );
}

#[test]
fn messages_name_the_archive_and_its_member() {
    let workspace = Workspace::new();
    workspace.zip("a.zip", &[("bad.json", "[{\"n\": 1}, {")]);
    let error = workspace.fails("a.zip", &["a.zip/bad.json"]);
    assert!(!error.message.contains(".home"), "{error}");
    workspace
        .zip("b.zip", &[("README.md", "Hello")])
        .fails("b.zip", &["b.zip", "no data"]);
}

#[test]
fn no_member_leaves_the_archive() {
    let workspace = Workspace::new();
    workspace
        .write("secret.csv", "n\n9\n")
        .zip("up.zip", &[("a.csv", "n\n1\n"), ("../a.csv", "n\n1\n")]);
    workspace.fails("up.zip", &["../a.csv", "leads outside"]);
    workspace
        .write(
            "up.tar",
            tar(&[("d/../../a.csv", EntryType::Regular, "n\n1\n")]),
        )
        .fails("up.tar", &["leads outside"]);

    let secret = workspace.path("secret.csv").display().to_string();
    workspace
        .write("hard.tar", tar(&[("a.csv", EntryType::Link, &secret)]))
        .fails("hard.tar", &["damaged"]);
    workspace.write(
        "links.tar",
        tar(&[
            ("/a.csv", EntryType::Regular, "n\n1\n"),
            ("b.csv", EntryType::Link, "a.csv"),
            ("c.csv", EntryType::Symlink, &secret),
        ]),
    );
    assert_eq!(names(&workspace.load("links.tar")), ["a", "b"]);
    assert!(workspace.notes("links.tar").contains("not followed: c.csv"));
}

#[test]
fn one_that_says_it_expands_too_far_is_refused_before_it_does() {
    let mut header = Header::new_gnu();
    header.set_path("zeros.csv").unwrap();
    header.set_size(2 << 30);
    header.set_cksum();
    Workspace::new()
        .write("big.tar.gz", gzip(header.as_bytes()))
        .fails("big.tar.gz", &["expands to 2", "500 times"]);
}

#[test]
fn archives_may_not_nest_without_end() {
    let workspace = Workspace::new();
    let mut content = b"n\n1\n".to_vec();
    for (depth, name) in ["a.csv", "1.tar", "2.tar", "3.tar"].into_iter().enumerate() {
        let mut header = Header::new_gnu();
        header.set_size(content.len() as u64);
        let mut archive = tar::Builder::new(Vec::new());
        archive
            .append_data(&mut header, name, &content[..])
            .unwrap();
        content = archive.into_inner().unwrap();
        assert_eq!(
            workspace.write("n.tar", &content).try_load("n.tar").is_ok(),
            depth < 3
        );
    }
    workspace.fails("n.tar", &["nested over 3 deep"]);
}

#[test]
fn two_that_are_joined_are_not_taken_for_the_first() {
    let workspace = Workspace::new();
    let [first, second] =
        ["a.csv", "b.csv"].map(|name| tar(&[(name, EntryType::Regular, "n\n1\n")]));
    workspace.write("both.tar", [first, second].concat());
    workspace.fails("both.tar", &["two are joined"]);
}

#[test]
fn one_that_is_cut_short_or_damaged_is_refused() {
    let workspace = Workspace::new();
    let whole = tar(&[
        ("a.csv", EntryType::Regular, "n\n1\n"),
        ("b.csv", EntryType::Regular, "n\n2\n"),
    ]);
    for end in [514, 1024, 1030, 2048] {
        workspace
            .write("cut.tar", &whole[..end])
            .fails("cut.tar", &["cut short"]);
    }
    workspace.zip("a.zip", &[("a.csv", &"n\n1\n".repeat(50))]);
    let mut zip = std::fs::read(workspace.path("a.zip")).unwrap();
    workspace
        .write("cut.zip", &zip[..zip.len() - 30])
        .fails("cut.zip", &["cut short"]);
    zip[38] ^= 1;
    workspace
        .write("bad.zip", zip)
        .fails("bad.zip", &["member a.csv", "damaged"]);
}
