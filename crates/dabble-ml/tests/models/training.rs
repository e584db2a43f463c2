use dabble_core::ErrorKind;
use dabble_ml::{CancellationToken, HoldOut, Model, Options, Task, Values};
use fastrand::Rng;

use crate::support::*;

fn each(rows: u32, value: impl FnMut(u32) -> f64) -> Values {
    numbers((0..rows).map(value))
}

#[test]
fn every_task_beats_its_baseline_without_a_warning() {
    for (target, names, floor) in [
        ("cost", &["r2", "rmse", "mae"][..], 0.93),
        ("defaulted", &["accuracy", "auc", "f1", "log_loss"], 0.9),
        ("grade", &["accuracy", "macro_f1", "log_loss"], 0.85),
    ] {
        let model = train(&loans(500, target));
        let report = model.report();
        assert_eq!(
            report
                .metrics
                .iter()
                .map(|metric| &metric.name)
                .collect::<Vec<_>>(),
            names
        );
        assert!(
            report.metrics[0].model > floor && report.metrics[0].baseline < 0.75,
            "{report:?}"
        );
        assert!(
            report.warnings.is_empty() && report.left_out.is_empty(),
            "{report:?}"
        );
        assert!(
            report.held_out_rows.abs_diff(100) <= 1
                && report.training_rows + report.held_out_rows == 500
        );
    }
}

#[test]
fn the_seed_alone_decides_the_model() {
    // Large enough for the parallel ways of growing a tree.
    let columns = loans(26_000, "cost");
    let on_threads = |threads| {
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(threads)
            .build()
            .unwrap();
        pool.install(|| train(&columns).to_bytes())
    };
    assert!(on_threads(1) == on_threads(3));
    let small = loans(100, "cost");
    assert_ne!(
        train(&small).report(),
        try_train(
            &small,
            &Options {
                seed: 1,
                ..Options::default()
            }
        )
        .unwrap()
        .report()
    );
}

#[test]
fn a_few_whole_numbers_are_classes_unless_told_otherwise() {
    let columns = vec![
        ("stars", each(90, |row| f64::from(row % 3))),
        ("size", each(90, |row| f64::from(row % 6))),
    ];
    let model = train(&columns);
    assert_eq!(model.report().classes, ["0", "1", "2"]);
    assert_says(&model.report().notes, "ask for regression");
    let model = try_train(
        &columns,
        &Options {
            task: Some(Task::Regression),
            ..Options::default()
        },
    )
    .unwrap();
    assert_eq!(model.report().task, Task::Regression);
}

#[test]
fn weekdays_many_categories_and_being_missing_are_learned() {
    let mut rng = Rng::with_seed(1);
    let days: Vec<i64> = (0..900).map(|_| rng.i64(0..3000)).collect();
    let shops: Vec<u32> = (0..900).map(|_| rng.u32(..60)).collect();
    let weekend = numbers(days.iter().map(|day| f64::from((day + 3) % 7 >= 5)));
    let odd = numbers(shops.iter().map(|shop| f64::from(shop % 2)));
    for columns in [
        vec![
            ("y", weekend),
            (
                "day",
                Values::Times(days.iter().map(|day| Some(day * DAY)).collect()),
            ),
        ],
        vec![
            ("y", odd.clone()),
            (
                "shop",
                text(shops.iter().map(|shop| format!("shop {shop}"))),
            ),
        ],
        vec![
            ("y", odd.clone()),
            (
                "shop_id",
                numbers(shops.iter().map(|&shop| f64::from(shop))),
            ),
        ],
        vec![
            ("y", odd),
            (
                "fee",
                numbers(
                    shops
                        .iter()
                        .map(|shop| if shop % 2 == 0 { f64::NAN } else { rng.f64() }),
                ),
            ),
        ],
    ] {
        assert_eq!(
            metric(&train(&columns), "accuracy"),
            1.0,
            "{}",
            columns[1].0
        );
    }
}

#[test]
fn noise_stops_early_and_is_called_no_better() {
    let mut rng = Rng::with_seed(2);
    let shops = text((0..1000).map(|_| rng.u32(..300).to_string()));
    let model = train(&vec![
        ("y", each(1000, |_| rng.f64())),
        ("x", each(1000, |_| rng.f64())),
        ("shop", shops),
    ]);
    assert!(model.report().rounds < 100, "{:?}", model.report());
    assert_says(&model.report().warnings, "no better than the baseline");
}

#[test]
fn rows_without_a_target_and_sampling_are_said() {
    let mut columns = loans(1300, "cost");
    let Values::Numbers(costs) = &mut columns[0].1 else {
        panic!()
    };
    costs[..99].fill(f64::NAN);
    costs[99] = f64::INFINITY;
    let model = try_train(
        &columns,
        &Options {
            max_rows: 300,
            ..Options::default()
        },
    )
    .unwrap();
    let report = model.report();
    assert_eq!(
        (
            report.rows_without_target,
            report.training_rows,
            report.held_out_rows
        ),
        (100, 240, 60)
    );
    assert_says(
        &report.notes,
        "left out 100 rows without a value of \"cost\"",
    );
    assert_says(&report.notes, "sample of 300 rows, out of 1,200 rows");
}

#[test]
fn holding_out_by_time_tests_on_the_latest_rows() {
    let day = |row: u32| (row * 7) % 100;
    let days = Values::Times(
        (0..300)
            .map(|row| Some(i64::from(day(row)) * DAY))
            .collect(),
    );
    let columns = vec![("y", each(300, |row| f64::from(day(row)))), ("day", days)];
    let model = try_train(
        &columns,
        &Options {
            hold_out: HoldOut::Time("day".into()),
            ..Options::default()
        },
    )
    .unwrap();
    assert_says(&model.report().notes, "the latest 60 rows");
    // The mean of days 0 to 79, against days 80 to 99.
    assert!((model.report().metrics[2].baseline - 50.0).abs() < 1e-9);
}

#[test]
fn holding_out_by_group_gives_no_credit_for_remembering_a_group() {
    let of_patient = |seed: u64| {
        each(600, |row| {
            Rng::with_seed(seed + u64::from(row / 15) * 7919).f64()
        })
    };
    let columns = vec![
        ("y", of_patient(1)),
        ("height", of_patient(500)),
        ("patient", each(600, |row| f64::from(row / 15))),
    ];
    let grouped = try_train(
        &columns,
        &Options {
            hold_out: HoldOut::Group("patient".into()),
            ..Options::default()
        },
    )
    .unwrap();
    assert!(metric(&train(&columns), "r2") > 0.8 && metric(&grouped, "r2") < 0.3);
    assert_eq!(
        (grouped.report().held_out_rows, grouped.columns().collect()),
        (120, vec!["height"])
    );
}

#[test]
fn identifiers_and_constants_are_left_out() {
    let mut columns = loans(200, "cost");
    columns.extend([
        ("loanId", each(200, |row| f64::from(row * 37))),
        ("line", each(200, f64::from)),
        (
            "email",
            text((0..200).map(|row| format!("{row}@example.com"))),
        ),
        ("country", text(["cz"; 200])),
        ("blank", each(200, |_| f64::NAN)),
        ("paid", each(200, |row| f64::from(row * 37))),
    ]);
    let left_out = |model: Model| {
        model
            .report()
            .left_out
            .iter()
            .map(|left| left.column.clone())
            .collect::<Vec<_>>()
    };
    assert_eq!(
        left_out(train(&columns)),
        ["loanId", "line", "email", "country", "blank"]
    );
    let options = Options {
        keep: vec!["line".into()],
        exclude: vec!["NOISE".into()],
        ..Options::default()
    };
    let model = try_train(&columns, &options).unwrap();
    assert_eq!(
        model.columns().collect::<Vec<_>>(),
        ["debt", "region", "insured", "opened", "line", "paid"]
    );
}

#[test]
fn a_column_that_gives_the_target_away_is_named() {
    let defaulted = loans(300, "defaulted");
    let Values::Booleans(bad) = &defaulted[0].1 else {
        panic!()
    };
    let bad = || bad.iter().flatten().zip(0_u32..);
    let cost = loans(300, "cost");
    let Values::Numbers(costs) = &cost[0].1 else {
        panic!()
    };
    for (columns, leak) in
        [
            (
                &defaulted,
                text(bad().map(|(bad, row)| {
                    ["A", "C", "B", "D"][usize::from(*bad) * 2 + row as usize % 2]
                })),
            ),
            (
                &defaulted,
                Values::Times(
                    bad()
                        .map(|(bad, row)| bad.then_some(i64::from(row) * DAY))
                        .collect(),
                ),
            ),
            (
                &cost,
                numbers(costs.iter().map(|cost| (cost / 2000.0).exp())),
            ),
        ]
    {
        let model = train(&[columns.clone(), vec![("later", leak)]].concat());
        assert_eq!(model.report().warnings.len(), 1, "{:?}", model.report());
        assert_says(&model.report().warnings, "\"later\" alone all but gives");
    }
}

#[test]
fn few_rows_and_rare_classes_are_warned_of() {
    let mut columns = loans(61, "grade");
    columns[0].1 = text(["a", "b"].into_iter().cycle().take(60).chain(["lone"]));
    let model = train(&columns);
    assert_says(&model.report().warnings, "only 61 rows");
    assert_says(&model.report().warnings, "errors: \"lone\" (1 row)");
}

#[test]
fn what_cannot_be_learned_says_why_and_what_to_do() {
    let with = |y: Values| {
        vec![
            ("y", y),
            ("x", each(200, |row| f64::from(row % 7))),
            ("same", text(["a"; 200])),
        ]
    };
    let good = || with(each(200, |row| f64::from(row >= 190)));
    let plain = Options::default;
    let by = |hold_out| Options {
        hold_out,
        ..plain()
    };
    for (columns, options, message) in [
        (
            with(text(["yes"; 200])),
            plain(),
            "\"y\" is \"yes\" in every row",
        ),
        (
            with(each(200, |_| f64::NAN)),
            plain(),
            "no row has a value of \"y\"",
        ),
        (
            with(each(200, |row| f64::from(row) * 1e200)),
            plain(),
            "beyond 1e100",
        ),
        (
            with(text((0..200).map(|row| row.to_string()))),
            plain(),
            "200 classes",
        ),
        (
            with(text((0..200).map(|row| (row / 2).to_string()))),
            plain(),
            "enough rows to hold one out",
        ),
        (
            with(Values::Times((0..200).map(Some).collect())),
            plain(),
            "holds dates",
        ),
        (loans(9, "cost"), plain(), "only 9 rows"),
        (
            loans(50, "grade"),
            Options {
                task: Some(Task::Regression),
                ..plain()
            },
            "regression needs numbers",
        ),
        (
            good(),
            Options {
                exclude: vec!["x".into()],
                ..plain()
            },
            "left out: \"same\" (it is constant)",
        ),
        (
            good(),
            Options {
                exclude: vec!["z".into()],
                ..plain()
            },
            "no column \"z\" to exclude",
        ),
        (
            good(),
            by(HoldOut::Group("same".into())),
            "cannot hold rows out by \"same\"",
        ),
        (good(), by(HoldOut::Time("same".into())), "holds text"),
        (
            good(),
            by(HoldOut::Time("y".into())),
            "the same in all the rest",
        ),
    ] {
        let error = try_train(&columns, &options).unwrap_err();
        assert!(
            error.message.contains(message) && error.hint.is_some(),
            "{message}: {error:?}"
        );
    }
    let error =
        dabble_ml::train(&table(&good()), "why", &plain(), &CancellationToken::new()).unwrap_err();
    assert_eq!(error.message, "there is no column \"why\" to predict");
    assert_eq!(
        error.hint.unwrap(),
        "the columns are \"y\", \"x\", \"same\"."
    );
}

#[test]
fn a_cancelled_token_stops_training_and_predicting() {
    let columns = loans(50, "cost");
    let cancel = CancellationToken::new();
    cancel.cancel();
    let error =
        dabble_ml::train(&table(&columns), "cost", &Options::default(), &cancel).unwrap_err();
    assert_eq!(error.kind, ErrorKind::Cancelled);
    assert_eq!(
        train(&columns)
            .predict(&table(&columns), &cancel)
            .unwrap_err()
            .kind,
        ErrorKind::Cancelled
    );
}

fn odd_column(rows: usize, rng: &mut Rng) -> Values {
    let kinds = rng.usize(1..30);
    let gaps = rng.u8(..4);
    let kind = rng.u8(..5);
    let picks: Vec<Option<usize>> = (0..rows)
        .map(|_| (rng.u8(..8) >= gaps * gaps).then(|| rng.usize(..kinds)))
        .collect();
    let odd = [
        0.0,
        -0.0,
        1e-300,
        1e99,
        -1.0,
        5e-324,
        f64::INFINITY,
        f64::MAX,
        f64::MIN,
    ];
    let picks = picks.into_iter();
    match kind {
        0 => numbers(picks.map(|pick| pick.map_or(f64::NAN, |pick| odd[pick % odd.len()]))),
        1 => numbers(picks.map(|pick| pick.map_or(f64::NAN, |pick| pick as f64))),
        2 => Values::Booleans(picks.map(|pick| pick.map(|pick| pick == 0)).collect()),
        3 => Values::Text(
            picks
                .map(|pick| pick.map(|pick| "é\n".repeat(pick)))
                .collect(),
        ),
        _ => Values::Times(
            picks
                .map(|pick| pick.map(|pick| [i64::MAX, 0, i64::MIN, -DAY][pick % 4]))
                .collect(),
        ),
    }
}

#[test]
fn any_table_gives_an_error_or_a_model_that_works_after_saving() {
    let mut trained = 0;
    for seed in 0..200 {
        let mut rng = Rng::with_seed(seed);
        let rows = rng.usize(8..50);
        let columns: Columns = ["y", "a", "b", "c"]
            .map(|name| (name, odd_column(rows, &mut rng)))
            .into();
        let hold_out = rng
            .choice([
                HoldOut::Random,
                HoldOut::Time("a".into()),
                HoldOut::Group("a".into()),
            ])
            .unwrap();
        let task = rng.bool().then_some(Task::Regression);
        let Ok(model) = try_train(
            &columns,
            &Options {
                hold_out,
                task,
                ..Options::default()
            },
        ) else {
            continue;
        };
        trained += 1;
        let loaded = Model::from_bytes(&model.to_bytes())
            .unwrap_or_else(|error| panic!("seed {seed}: {error}"));
        assert_eq!(
            predict(&loaded, &columns),
            predict(&model, &columns),
            "seed {seed}"
        );
        let explanation = loaded.explain_row(&table(&columns), 0).unwrap();
        assert!(
            explanation
                .features
                .iter()
                .all(|feature| feature.contribution.is_finite()),
            "seed {seed}"
        );
    }
    assert!(trained >= 30, "{trained}");
}
