//! Rows of totals, means and extremes.

use serde_json::json;

use super::{Saved, read};

/// Rows are written with `/` between them.
fn table(rows: &str) -> Saved {
    read(rows.replace(" / ", "\n") + "\n", "")
}

/// The lines that were set aside.
fn set_aside(file: &Saved) -> Vec<u64> {
    let dataset = file.workspace.try_load(&file.data).unwrap();
    if dataset.companions().is_empty() {
        return Vec::new();
    }
    let lines = file
        .workspace
        .query(&file.data, "SELECT line FROM t_totals");
    lines
        .rows
        .iter()
        .map(|row| row[0].as_u64().unwrap())
        .collect()
}

#[test]
fn summaries_are_known_by_their_arithmetic() {
    for (rows, lines) in [
        ("k,n / a,1 / b,2 / Total,3", &[4][..]),
        ("k,n / TOTAL:,30 / a,10 / b,20", &[2]),
        (
            "page,views,rate / a,\"3,505\",0.5 / b,725,0.1 / ,\"4,230\",0.4",
            &[4],
        ),
        ("k;n / a;1.200 / b;725,5 / Summe;1.925,5", &[4]),
        ("k,n / a,10 / b,20 / ,30", &[4]),
        ("k,share / a,33.3 / b,33.3 / c,33.3 / ,100.0", &[5]),
        (
            "k,n,m / a,1204,31 / b,873,47 / c,455,12 / Kokku,2532,90",
            &[5],
        ),
        (
            "k,n,m / World,2532,90 / a,1204,31 / b,873,47 / c,455,12",
            &[2],
        ),
        ("job,took / a,20:00:00 / b,6:30:00 / Total,26:30:00", &[4]),
        (
            "k,n / a,2 / b,4 / c,9 / Average,5 / Median,4 / Max,9 / Min,2",
            &[5, 6, 7, 8],
        ),
        ("k,n,m / a,2.5,31 / b,4.25,40 / c,9,12 / ,5.25,27.67", &[5]),
        (
            "g,k,n / N,a,1 / N,b,2 / N Total,,3 / S,c,5 / S Total,,5 / Grand Total,,8",
            &[4, 6, 7],
        ),
        (
            "g,k,n / N,a,1 / N,b,2 / N,,3 / S,c,5 / S,d,6 / S,,11 / ,,14",
            &[4, 7, 8],
        ),
        (
            "g,k,n / ,,14 / N,a,1 / N,b,2 / N,,3 / S,c,5 / S,d,6 / S,,11",
            &[2, 5, 8],
        ),
        (
            "k,n / a,1 / b,2 / Subtotal,3 / c,4 / Subtotal,4 / Total A,7 / d,8 / Subtotal,8 / Total B,8 / Total,15",
            &[4, 6, 7, 9, 10, 11],
        ),
        (
            "day,hours / Mon,8:30 / Tue,7:45 / Wed,9:00 / Total,25:15",
            &[5],
        ),
        (
            "k,n / a,120 / b,300 / Total: Campaigns,420 / Total: Account,500",
            &[4, 5],
        ),
        ("k,n / a,2 / b,4 / c,9 / Mean,5 / SD,3.6 / n,3", &[5, 6, 7]),
        (
            "k,n,m / Male,48211,15234 / Female,50102,14981 / Both,98313,30215",
            &[4],
        ),
        ("state,n / ND,7 / SD,9 / Total,16", &[4]),
        // A pivot table has each group's sum above it.
        (
            "k,n / North,346 / a,112 / b,234 / South,1075 / a,504 / c,571 / Grand Total,1421",
            &[2, 5, 8],
        ),
        (
            "k,n / East,460 / a,120 / b,340 / North,95 / c,95 / West,287 / d,210 / e,77",
            &[2, 5, 7],
        ),
        (
            "g,k,n / E,a,120 / E,b,340 / E Count,,2 / W,c,9 / W Count,,1 / Grand Count,,3",
            &[4, 6, 7],
        ),
        (
            "s,k,n / on,a,120 / on,b,341 / Total: Campaigns,--,461 / Total: Account,--,500",
            &[4, 5],
        ),
        // One of them is stale.
        (
            "k,n / a,1 / Subtotal,1 / b,2 / c,3 / Subtotal,4 / d,7 / Subtotal,7",
            &[3, 6, 8],
        ),
        // No arithmetic holds, but no data could stand there.
        ("year,users / 2023,5 / 2024,7 / Total,9", &[4]),
        ("k,users / ,9,Grand total / a,5 / b,7 / c,1", &[2]),
    ] {
        assert_eq!(set_aside(&table(rows)), lines, "{rows}");
    }
}

#[test]
fn a_row_that_may_be_a_sum_by_chance_is_data() {
    for rows in [
        "k,n / a,1 / b,2 / c,3",
        "k,n / a,1 / b,2 / ,3",
        "id,k / 0,a / 1,b / 2,c / 3,",
        "k,n / a,125 / b,250 / c,375",
        "k,n,m / a,1,10 / b,2,20 / c,3,30 / d,6,60",
        "k,n / a,10 / b,20 / ,30 / c,5 / ,7 / d,1",
        "n,m / 1,1 / 2,1 / 3,2 / 4,3 / 5,5 / 6,8 / 7,13",
        "k,n / a,0 / b,0 / c,0 / ,0",
        "station,price / Shell,1.79 / Total,1.79 / Esso,1.82 / Aral,1.85",
        "floor,task,hours / 1,Paint,4 / All,Inspection,2 / 2,Carpet,9",
        "rating,points / Good,3 / Poor,1 / Average,2",
        "stat,v / count,9 / mean,5.5 / std,2 / min,1 / 25%,3 / 50%,5 / 75%,7 / max,10",
        "name,score / Ann,7 / Bob,9 / Max,9",
        "film,year,gross / Heat,1995,187 / Alien,1979,104 / Total Recall,1990,261",
        "id,title,year / 1,Dune,1965 / 2,Emma,1815 / 3,Total Recall, / 4,Ulysses,1922 / 5,Beloved,1987",
        "id,title,year / 101,Heat,1995 / 102,Alien,1979 / 103,Jaws,1975 / 104,Rocky,1976 / 105,Fargo,1996 / 106,Mean Streets,1984",
        "day,what,amount / 2024-01-01,rent,812.55 / 2024-01-02,gas,40.13 / 2024-01-03,tax,7.01 / 2024-01-04,paid,859.69",
        "k,rating,n / a,Average,3 / b,Good,5 / c,Average,4 / d,Average,9 / e,Average,1",
    ] {
        let file = table(rows);
        assert_eq!(
            file.json().as_array().unwrap().len(),
            rows.matches(" / ").count(),
            "{rows}"
        );
    }
}

#[test]
fn a_total_that_stays_is_a_warning() {
    for rows in [
        "firm,staff / Esso,10 / Shell,20 / Total,70",
        "k,n / a,1200 / b,3100 / Total sales,5000",
        "k,n / a,120 / b,340 / c,57 / d,517",
    ] {
        let file = table(rows);
        let dataset = file.workspace.try_load(&file.data).unwrap();
        assert!(
            dataset.notes()[0].is_warning() && file.notes().contains("may be totals"),
            "{rows}"
        );
    }
}

#[test]
fn what_is_set_aside_can_be_queried_or_kept() {
    let rows = "year,n\n2021,2\n2022,5\nMean,3.5\n";
    let file = read(rows, "");
    assert_eq!(
        file.json(),
        json!([{"year": 2021, "n": 2}, {"year": 2022, "n": 5}])
    );
    assert_eq!(
        file.workspace.rows(&file.data, "FROM t_totals"),
        json!([["Mean", 3.5, "mean", "t.txt", 4]])
    );
    assert_eq!(read(rows, "?footer=0").json()[2]["year"], "Mean");
}

#[test]
fn a_long_table_has_its_totals_found_too() {
    let rows = |group: u64| -> String {
        (0..3000)
            .map(|n| format!("g{group},item {n},{},{n}\n", n % 7))
            .collect()
    };
    let body: String = (0..50).map(rows).collect();
    let (sum, all) = (8994, 4_498_500);
    let grouped: String = (0..50)
        .map(|group| format!("{}g{group} Total,,{sum},{all}\n", rows(group)))
        .collect();
    let total = format!("{},{}\n", 50 * sum, 50 * all);
    for (text, summaries) in [
        (format!("{body},,{total}"), 1),
        (format!("Everything,,{total}{body}"), 1),
        (format!("{grouped}Grand Total,,{total}"), 51),
    ] {
        let file = read(format!("g,k,n,m\n{text}"), "");
        assert_eq!(set_aside(&file).len(), summaries);
        assert_eq!(
            file.workspace.rows(&file.data, "SELECT sum(n) FROM t"),
            json!([[50 * sum]])
        );
    }
}

#[test]
fn a_column_whose_figures_start_late_hides_no_subtotal() {
    let north: String = (0..400)
        .map(|n| format!("northern town {n},{},\n", 100 + n % 7))
        .collect();
    let sum: u64 = (0..400).map(|n| 100 + n % 7).sum();
    let south = "a,512,31\nb,340,47\nSouth,852,78\n";
    let file = read(
        format!(
            "k,n,m\n{north}North,{sum},\n{south}Country,{},78\n",
            sum + 852
        ),
        "",
    );
    assert_eq!(set_aside(&file), [402, 405, 406]);
}
