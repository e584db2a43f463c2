use dabble_ml::Values;

use crate::support::*;

#[test]
fn contributions_sum_to_the_prediction() {
    for target in TARGETS {
        let columns = loans(250, target);
        let model = train(&columns);
        let table = table(&columns);
        let predictions = predict(&model, &columns);
        for row in 0..8 {
            let explanation = model.explain_row(&table, row).unwrap();
            let sum = explanation.base
                + explanation
                    .features
                    .iter()
                    .map(|feature| feature.contribution)
                    .sum::<f64>();
            assert_eq!(explanation.features.len(), 5);
            assert!(
                (sum - explanation.score).abs() < 1e-5 * explanation.base.abs().max(1.0),
                "{explanation:?}"
            );
            assert_eq!(
                explanation.probability,
                predictions.probabilities.as_ref().map(|all| all[row])
            );
            match &predictions.values {
                Values::Numbers(costs) => assert_eq!(explanation.score, costs[row]),
                Values::Booleans(answers) => {
                    assert_eq!(
                        explanation.class,
                        answers[row].map(|answer| answer.to_string())
                    );
                    assert!(
                        (1.0 / (1.0 + (-sum).exp()) - explanation.probability.unwrap()).abs()
                            < 1e-5
                    );
                }
                Values::Text(grades) => assert_eq!(
                    explanation.class.as_deref(),
                    grades.iter().nth(row).unwrap()
                ),
                Values::Times(_) => panic!(),
            }
        }
    }
}

#[test]
fn the_real_causes_come_first_with_their_directions() {
    let model = train(&loans(600, "cost"));
    let [debt, region, insured, rest @ ..] = model.importances() else {
        panic!()
    };
    assert_eq!(
        [&debt.name, &region.name, &insured.name],
        ["debt", "region", "insured"]
    );
    assert_eq!(
        debt.direction.as_deref(),
        Some("higher values raise the prediction")
    );
    assert!(
        region
            .direction
            .as_ref()
            .unwrap()
            .starts_with("\"north\" raises the prediction most")
    );
    assert_eq!(
        insured.direction.as_deref(),
        Some("being true lowers the prediction")
    );
    // Half of the loans are insured, and that takes 3,000 off.
    assert!((insured.contribution - 1500.0).abs() < 150.0, "{insured:?}");
    assert!(
        rest.iter().all(|feature| feature.contribution < 150.0),
        "{rest:?}"
    );

    let model = train(&loans(300, "defaulted"));
    assert_eq!(
        model.importances()[0].direction.as_deref(),
        Some("higher values raise the chance of \"true\"")
    );
}

#[test]
fn an_effect_that_goes_both_ways_has_no_direction() {
    let x = || (0..300).map(|row| f64::from(row) / 100.0 - 1.5);
    assert_eq!(
        train(&vec![
            ("y", numbers(x().map(|x| x * x))),
            ("x", numbers(x()))
        ])
        .importances()[0]
            .direction,
        None
    );
}

#[test]
fn a_row_beyond_the_table_is_refused() {
    let columns = loans(50, "cost");
    assert!(
        train(&columns)
            .explain_row(&table(&columns), 50)
            .unwrap_err()
            .message
            .contains("has 50 rows")
    );
}
