use dabble_ml::{Model, Values};

use crate::support::*;

/// Never make this again: it stands for the models that people have already saved.
const VERSION_1: &str = include_str!("version-1.model");

fn new_rows() -> Columns {
    vec![
        ("debt", numbers([0.5, 9.5, f64::NAN])),
        (
            "region",
            Values::Text([Some("south"), Some("north"), None].into_iter().collect()),
        ),
        (
            "insured",
            Values::Booleans(vec![Some(true), Some(false), None]),
        ),
        ("noise", numbers([0.1, 0.5, 0.9])),
        (
            "opened",
            Values::Times(vec![Some(100 * DAY), Some(1900 * DAY), None]),
        ),
        ("shop", text(["shop 1", "shop 14", "new"])),
    ]
}

#[test]
fn a_version_1_file_predicts_what_it_did() {
    let model = Model::from_bytes(VERSION_1.as_bytes()).unwrap();
    let predictions = predict(&model, &new_rows());
    assert_eq!(predictions.values, text(["good", "poor", "fair"]));
    let chances: Vec<String> = predictions
        .probabilities
        .unwrap()
        .iter()
        .map(|chance| format!("{chance:.9}"))
        .collect();
    assert_eq!(chances, ["0.390134361", "0.554354240", "0.397749050"]);
    assert_eq!(
        (model.report().rounds, model.importances()[0].name.as_str()),
        (9, "debt")
    );
    assert_eq!(
        model
            .explain_row(&table(&new_rows()), 1)
            .unwrap()
            .class
            .as_deref(),
        Some("poor")
    );
}

#[test]
fn a_saved_model_predicts_and_explains_as_before() {
    for target in TARGETS {
        let columns = loans(100, target);
        let model = train(&columns);
        let loaded = Model::from_bytes(&model.to_bytes()).unwrap();
        assert_eq!(
            (loaded.report(), loaded.importances()),
            (model.report(), model.importances())
        );
        assert_eq!(predict(&loaded, &columns), predict(&model, &columns));
        assert_eq!(
            loaded.explain_row(&table(&columns), 3).unwrap(),
            model.explain_row(&table(&columns), 3).unwrap()
        );
    }
}

#[test]
fn newer_and_damaged_files_are_refused() {
    let body = VERSION_1.split_once('\n').unwrap().1;
    let with_checksum = |from: &str, to: &str| {
        let body = body.replacen(from, to, 1);
        format!(
            "dabble-model 1 {:08x}\n{body}",
            crc32fast::hash(body.as_bytes())
        )
    };
    for (file, message) in [
        (
            VERSION_1.replacen("model 1", "model 2", 1),
            "saved in format 2",
        ),
        (String::new(), "not a saved dabble model"),
        ("dabble-model ".into(), "no version"),
        (
            VERSION_1[..VERSION_1.len() / 2].into(),
            "cut short or changed",
        ),
        (
            VERSION_1.replacen("\"left\":1", "\"left\":2", 1),
            "cut short or changed",
        ),
        (with_checksum("\"forests\"", "\"woods\""), "missing field"),
        (with_checksum("\"left\":1,", "\"left\":0,"), "do not fit"),
        (with_checksum("\"left\":1,", "\"left\":999,"), "do not fit"),
        (with_checksum("\"slot\":", "\"slot\":99"), "do not fit"),
        (with_checksum("\"flags\":", "\"flags\":99"), "do not fit"),
    ] {
        let error = Model::from_bytes(file.as_bytes()).unwrap_err();
        assert!(error.message.contains(message), "{message}: {error:?}");
    }
}
