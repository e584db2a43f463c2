//! Made-up loans, whose outcomes follow known rules.

use dabble_core::Error;
use dabble_ml::{CancellationToken, Model, Options, Predictions, Table, Values};
use fastrand::Rng;

pub const DAY: i64 = 86_400_000_000;

pub type Columns = Vec<(&'static str, Values)>;

/// The features and one `target`: `cost` (a number), `defaulted` (a boolean) or `grade` (three words). Each rises with
/// `debt`, is higher in the `north` and lower when `insured`. `noise` and `opened` mean nothing.
pub fn loans(rows: usize, target: &'static str) -> Columns {
    let mut rng = Rng::with_seed(7);
    let debt: Vec<f64> = (0..rows).map(|_| rng.f64() * 10.0).collect();
    let region: Vec<&str> = (0..rows)
        .map(|_| ["north", "south", "east"][rng.u32(..3) as usize])
        .collect();
    let insured: Vec<bool> = (0..rows).map(|_| rng.bool()).collect();
    let risk = |row: usize| {
        debt[row] + 4.0 * f64::from(region[row] == "north") - 3.0 * f64::from(insured[row])
    };
    let risk: Vec<f64> = (0..rows).map(|row| risk(row) + rng.f64()).collect();
    let outcome = match target {
        "cost" => numbers(risk.iter().map(|risk| risk * 1000.0)),
        "defaulted" => Values::Booleans(risk.iter().map(|risk| Some(*risk > 7.0)).collect()),
        _ => text(risk.iter().map(|&risk| {
            ["good", "fair", "poor"][usize::from(risk > 3.5) + usize::from(risk > 7.0)]
        })),
    };
    vec![
        (target, outcome),
        (
            "debt",
            numbers(
                debt.iter()
                    .map(|&debt| if rng.u8(..50) == 0 { f64::NAN } else { debt }),
            ),
        ),
        ("region", text(region)),
        (
            "insured",
            Values::Booleans(insured.into_iter().map(Some).collect()),
        ),
        ("noise", numbers((0..rows).map(|_| rng.f64()))),
        (
            "opened",
            Values::Times(
                (0..rows)
                    .map(|_| rng.bool().then(|| rng.i64(0..2000) * DAY))
                    .collect(),
            ),
        ),
    ]
}

pub const TARGETS: [&str; 3] = ["cost", "defaulted", "grade"];

/// About normal, with a standard deviation of 1.
pub fn normal(rng: &mut fastrand::Rng) -> f64 {
    (0..12).map(|_| rng.f64()).sum::<f64>() - 6.0
}

pub fn numbers(values: impl IntoIterator<Item = f64>) -> Values {
    Values::Numbers(values.into_iter().collect())
}

pub fn text<S: AsRef<str>>(values: impl IntoIterator<Item = S>) -> Values {
    Values::Text(values.into_iter().map(Some).collect())
}

pub fn table(columns: &Columns) -> Table {
    Table::new(columns.clone()).unwrap()
}

/// The first column is the target.
pub fn try_train(columns: &Columns, options: &Options) -> Result<Model, Error> {
    dabble_ml::train(
        &table(columns),
        columns[0].0,
        options,
        &CancellationToken::new(),
    )
}

pub fn train(columns: &Columns) -> Model {
    try_train(columns, &Options::default()).unwrap()
}

pub fn predict(model: &Model, columns: &Columns) -> Predictions {
    model
        .predict(&table(columns), &CancellationToken::new())
        .unwrap()
}

pub fn metric(model: &Model, name: &str) -> f64 {
    model
        .report()
        .metrics
        .iter()
        .find(|metric| metric.name == name)
        .unwrap()
        .model
}

#[track_caller]
pub fn assert_says(lines: &[String], part: &str) {
    assert!(
        lines.iter().any(|line| line.contains(part)),
        "{part:?} is not in {lines:?}"
    );
}
