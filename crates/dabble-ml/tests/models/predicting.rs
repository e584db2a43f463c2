use dabble_ml::{CancellationToken, Table, Values};

use crate::support::*;

#[test]
fn predictions_have_the_targets_own_kind() {
    let size = || numbers((0..80).map(|row| f64::from(row % 2)));
    for target in [
        Values::Booleans((0..80).map(|row| Some(row % 2 == 0)).collect()),
        numbers((0..80).map(|row| [-1.5, 7.0][row % 2])),
        text((0..80).map(|row| ["yes", "007"][row % 2])),
    ] {
        let predictions = predict(
            &train(&vec![("y", target.clone()), ("size", size())]),
            &vec![("SIZE", size())],
        );
        assert_eq!(predictions.values, target);
        assert!(
            predictions
                .probabilities
                .unwrap()
                .iter()
                .all(|chance| (0.9..=1.0).contains(chance))
        );
    }
}

#[test]
fn unseen_categories_and_missing_values_get_a_middling_prediction() {
    let model = train(&loans(400, "cost"));
    let columns = vec![
        ("opened", numbers([f64::NAN; 3])),
        ("noise", text(["a"; 3])),
        ("insured", Values::Booleans(vec![None; 3])),
        (
            "region",
            Values::Text(
                [Some("south"), Some("west"), Some("north")]
                    .into_iter()
                    .collect(),
            ),
        ),
        ("debt", numbers([5.0; 3])),
    ];
    let error = model
        .predict(&table(&columns), &CancellationToken::new())
        .unwrap_err();
    assert_eq!(
        error.message,
        "column \"noise\" holds text, but held numbers in training"
    );

    let columns = [
        &columns[..1],
        &[("noise", numbers([f64::NAN; 3]))],
        &columns[2..],
    ]
    .concat();
    let predictions = predict(&model, &columns);
    let Values::Numbers(costs) = &predictions.values else {
        panic!()
    };
    assert!(
        costs[0] - 500.0 < costs[1] && costs[1] < costs[2],
        "{costs:?}"
    );
    assert_eq!(predictions.unseen, [("region".to_owned(), 1)]);
    assert_eq!(predictions.probabilities, None);
}

#[test]
fn missing_columns_are_named() {
    let columns = loans(100, "cost");
    let error = train(&columns)
        .predict(&table(&columns[..4].to_vec()), &CancellationToken::new())
        .unwrap_err();
    assert_eq!(
        error.message,
        "the table lacks the columns \"noise\", \"opened\""
    );
}

#[test]
fn no_rows_give_no_predictions() {
    assert_eq!(
        predict(&train(&loans(100, "cost")), &loans(0, "cost")).values,
        numbers([])
    );
}

#[test]
fn a_table_has_equal_columns_with_different_names() {
    assert!(
        Table::new([("a", numbers([1.0])), ("b", numbers([]))])
            .unwrap_err()
            .message
            .contains("\"b\" has 0 rows")
    );
    assert!(
        Table::new([("a", numbers([])), ("a", numbers([]))])
            .unwrap_err()
            .message
            .contains("two columns")
    );
}
