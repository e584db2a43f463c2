use dabble_core::{CancellationToken, Column};
use dabble_match::{Matches, Records};
use fastrand::Rng;

/// The first line has the headers, and bars part the cells.
fn matches(table: &str) -> Matches {
    let mut lines = table
        .lines()
        .map(|line| Vec::from_iter(line.split('|').map(str::trim)));
    let columns = Vec::from_iter(
        lines
            .next()
            .unwrap()
            .into_iter()
            .map(|name| Column::new(name, "VARCHAR")),
    );
    let rows = Vec::from_iter(lines);
    let mut records = Records::new(&columns, &rows);
    rows.iter()
        .for_each(|row| records.push(row.iter().copied().map(Some)));
    records.find_matches(&CancellationToken::new()).unwrap()
}

fn word(rng: &mut Rng) -> String {
    (0..rng.usize(3..5))
        .flat_map(|_| {
            [
                rng.choice("bdfgklmnprstvz".bytes()).map(char::from),
                rng.choice("aeiou".bytes()).map(char::from),
            ]
        })
        .flatten()
        .collect()
}

/// The clusters of some rows, among 200 others that have nothing to do with them.
fn clusters(table: &str) -> Vec<u32> {
    let mut rng = Rng::with_seed(1);
    let columns = table.lines().next().unwrap().split('|').count();
    let mut row = || {
        format!(
            "\n{}",
            Vec::from_iter((0..columns).map(|_| word(&mut rng))).join("|")
        )
    };
    let others = String::from_iter((0..200).map(|_| row()));
    matches(&(table.to_owned() + &others)).clusters[..table.lines().count() - 1].to_vec()
}

#[test]
fn one_person_is_found_despite_typos_swaps_gaps_and_formats() {
    let found = clusters(
        "first_name | last_name | email | phone | born
        Robert | Müller | r.muller@example.com | +44 20 7946 0958 | 1984-03-07
        MULLER | ROBERT | | (020) 7946-0958 | 07/03/1984
        Bob | Mulelr | R.Muller@Example.com | |
        R. | Müller | | 020 7946 0958 | March 7, 1984
        Greta | Müller | greta@example.com | +44 20 7946 0958 | 1986-11-20
        Robert | Müller | bobby77@example.org | +1 202 555 0114 | 1951-12-01",
    );
    assert_eq!(found, [1, 1, 1, 1, 2, 3]);
}

#[test]
fn a_title_that_was_cut_short_or_garbled_is_found() {
    let found = clusters(
        "title
        Notes on the Migration of Northern Herons
        Notes on the Migration of Nort
        Seventeen Lanterns over Marrakesh
        Seventeen Lante rnsov erMarrakesh",
    );
    assert_eq!(found, [1, 1, 2, 2]);
}

#[test]
fn short_words_that_recur_are_not_two_typos_of_each_other() {
    let found = clusters(
        "name | region
        North Varolia | east
        South Varolia | east
        North Tekoma | west
        South Tekoma | west",
    );
    assert_eq!(found, [1, 2, 3, 4]);
}

#[test]
fn a_whole_record_in_one_column_goes_by_its_codes() {
    let found = clusters(
        "record
        Jason Holt jason.holt@example.com 651-900-4172 78 Wells Road Lauratown 1975-01-29
        Holt Jason 1975-01-29 jason.holt@example.com 78 Quarry Road Lauratown
        Maria Holt maria@example.org 651-900-4172 78 Wells Road Lauratown 1977-10-02",
    );
    assert_eq!(found, [1, 1, 2]);
}

#[test]
fn variants_and_sequels_are_other_things() {
    let found = clusters(
        "title
        Kestrel Turbo Blender XR-500 Black
        kestrel turbo blendr XR500 (black)
        Kestrel Turbo Blender XR-600 Black
        Kestrel Turbo Blender XR-500 White
        Kestrel Turbo Blender XR-500 Pro Black
        The Return of the Heron
        Return of the Heron, The
        The Return of the Heron II
        The Return of the Heron 3",
    );
    assert_eq!(found, [1, 1, 2, 3, 4, 5, 5, 6, 7]);
}

#[test]
fn a_record_that_fits_two_does_not_make_them_one() {
    let found = clusters(
        "name | city\nJohn Oakenshaw | Tarbet\nJ. Oakenshaw | Tarbet\nJulia Oakenshaw | Tarbet",
    );
    assert_ne!(found[0], found[2]);
}

#[test]
fn a_town_that_is_named_as_its_district_is_not_its_neighbour() {
    assert_eq!(
        clusters("name | district\nKorvath | Korvath\nLindmoor | Korvath"),
        [1, 2]
    );
}

#[test]
fn namesakes_are_told_apart_by_the_emails_that_their_names_gave() {
    let found = clusters(
        "name | email | city
        Anna Hansen | anna.hansen@example.com | Turin
        Anna Jansen | anna.jansen@example.com | Turin
        Nancy Lee | nancy.lee581@mail.com | Atlanta
        Nancy Lee | nancy.lee161@gmail.com | Dallas
        Nancy Lee | nancy.le1e61@gmail.com | Dallas",
    );
    assert_eq!(found, [1, 2, 3, 4, 4]);
}

#[test]
fn a_remark_counts_only_against_another() {
    let found = clusters(
        "title\nHeron Kettle 900 (black)\nHeron Kettle 900 (white)\nOsprey Lamp K2\nOsprey Lamp K2 (Free Shipping)",
    );
    assert_eq!(found, [1, 2, 3, 3]);
}

#[test]
fn serial_names_and_rows_with_no_name_stay_apart() {
    let serial = String::from_iter(
        (0..3000).map(|n| format!("\nCustomer {n} | user{n}@example.com | 555-010-{n:04}")),
    );
    assert_eq!(
        matches(&format!("name | email | phone{serial}")).duplicates(),
        0
    );
    assert_eq!(
        matches(&format!("name | city{}", "\n | Oslo\n |".repeat(50))).duplicates(),
        0
    );
}

#[test]
fn a_column_that_duplicates_never_agree_on_is_learnt_and_named() {
    let mut rng = Rng::with_seed(2);
    let mut table = "produkt | charge".to_owned();
    for _ in 0..300 {
        let name = [(); 3].map(|()| word(&mut rng)).join(" ");
        let mut typo = name.clone();
        typo.remove(rng.usize(1..5));
        table.extend([name, typo].map(|name| format!("\n{name} | {}", word(&mut rng))));
    }
    let found = matches(&table);
    assert_eq!(found.unsteady, ["charge"]);
    assert!(
        found
            .clusters
            .iter()
            .enumerate()
            .all(|(row, cluster)| *cluster as usize == row / 2 + 1)
    );
}

#[test]
fn a_cluster_larger_than_any_block_holds_together() {
    let name = "international harvester cooperative";
    let spellings = (1..name.len())
        .flat_map(|at| ['q', 'z'].map(|key| format!("\n{}{key}{}", &name[..at], &name[at..])));
    let found = clusters(&format!("name\n{name}{}", String::from_iter(spellings)));
    assert!(
        found.iter().filter(|cluster| **cluster == 1).count() * 10 >= found.len() * 9,
        "{found:?}"
    );
}
