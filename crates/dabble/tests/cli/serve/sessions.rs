//! Each conversation's history and worker.

use super::*;

#[test]
fn twenty_conversations_stay_apart_while_one_is_busy() {
    let model = obedient_model();
    let workspace = Workspace::new().with_model(&model);
    let site = &Site::start(&workspace, &[]);
    let busy = site.tab();
    let running = busy.request(
        "POST ~/ask",
        json!({"question": format!("Run: {ENDLESS}")})
            .to_string()
            .as_bytes(),
    );
    std::thread::scope(|scope| {
        for n in 0..20 {
            scope.spawn(move || {
                let tab = site.tab();
                tab.upload(&[("own.csv", &format!("n\n{n}\n"))]);
                assert_eq!(
                    tab.figure(&tab.ask("Run: FROM own"))["rows"],
                    json!([[n.to_string()]])
                );
            });
        }
    });
    busy.api("POST ~/stop", Value::Null);
    assert!(text(running).contains(r#""outcome":"stopped""#));
}

#[test]
fn stopping_or_leaving_ends_the_query() {
    let model = Server::answering(|_| Response::openai_call("run_sql", json!({"sql": ENDLESS})));
    let workspace = Workspace::new().with_model(&model);
    workspace.config("[limits]\nquery_seconds = 600");
    let site = Site::start(&workspace, &[]);
    let tab = site.tab();
    let messages = tab.start_asking();
    wait_until(|| site.workers() == 1);
    tab.api("POST ~/stop", Value::Null);
    assert_eq!(messages.last().unwrap()["turn"]["outcome"], "stopped");
    assert_eq!(site.workers(), 0);

    drop(tab.start_asking());
    wait_until(|| {
        tab.call("conversation/show", json!({}))
            .to_string()
            .matches(r#""outcome":"stopped""#)
            .count()
            == 2
    });
    assert_eq!(tab.sql("FROM first")["total"], 1);

    let _running = tab.start_asking();
    site.stop();
    assert_eq!(workspace.home().join("tmp").read_dir().unwrap().count(), 0);
}

#[test]
fn an_idle_conversation_loses_its_worker_and_opens_again() {
    let workspace = Workspace::new();
    let site = Site::start(&workspace, &["--idle-seconds", "3"]);
    let tab = site.tab();
    tab.upload(&[("a.csv", "n\n1\n")]);
    assert_eq!(tab.sql("FROM a")["total"], 1);
    wait_until(|| {
        site.workers() == 0 && workspace.home().join("tmp").read_dir().unwrap().count() == 0
    });
    assert_eq!(tab.sql("FROM a")["total"], 1);
}

#[test]
fn a_query_that_blows_up_costs_only_itself() {
    let workspace = Workspace::new();
    workspace.config("[limits]\nmemory_mb = 512");
    let site = Site::start(&workspace, &[]);
    let tab = site.tab();
    assert_says(&tab.sql("SELECT repeat('x', 4000000000)"), "memory");
    assert_says(
        &tab.sql("SELECT n || repeat('x', 1000000) FROM range(20000000) t(n) WHERE n % 20000 = 0"),
        "memory",
    );
    assert_eq!(tab.sql("FROM first")["rows"], json!([["1"]]));
}

#[test]
fn a_follow_up_knows_its_own_conversation_alone() {
    let model = Server::answering(|_| Response::openai_text("Noted."));
    let workspace = Workspace::new().with_model(&model);
    let site = Site::start(&workspace, &[]);
    let recalls = |tab: &Tab<'_>, question: &str| {
        tab.ask(question);
        model
            .requests()
            .last()
            .unwrap()
            .body
            .to_string()
            .contains("marmalade")
    };
    let tab = site.tab();
    assert!(recalls(&tab, "Think of marmalade") && recalls(&tab, "And then?"));
    assert!(!recalls(&site.tab(), "And now?"));
}

#[test]
fn uploads_and_conversations_open_in_a_home_that_has_moved() {
    let workspace = Workspace::new();
    let before = Site::start(&workspace, &[]);
    let tab = before.tab();
    tab.upload(&[("a.csv", "n\n4\n")]);
    tab.ask("What is the total n?");
    let moved = Workspace::new();
    std::fs::rename(workspace.home(), moved.home()).unwrap();

    let after = Site::start(&moved, &[]);
    let tab = tab.at(&after);
    assert_eq!(
        tab.figure(&tab.call("conversation/show", json!({}))["turns"][0])["rows"],
        json!([["4"]])
    );
    assert_eq!(tab.sql("FROM a")["rows"], json!([["4"]]));
}
