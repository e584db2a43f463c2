//! The expected figures are those of scipy 1.17.

use dabble_core::Result;
use dabble_ml::stats::{Effect, Test, Tested};
use dabble_ml::{Finding, Values};
use fastrand::Rng;

use crate::support::*;

/// Sixty rows with ties, five of which lack y.
fn column(name: &str) -> Values {
    let rows = || 0..60u32;
    match name {
        "pair" => text(rows().map(|i| ["a", "b"][i as usize % 2])),
        "three" => text(rows().map(|i| (i % 3).to_string())),
        "flag" => text(rows().map(|i| (i * i % 7 + i % 2 * 2 > 3).to_string())),
        "x" => numbers(rows().map(|i| f64::from(i * 37 % 23))),
        _ => numbers(rows().map(|i| {
            if i % 13 == 5 {
                f64::NAN
            } else {
                f64::from(i * 37 % 23 / 3 + i * i % 11 + i % 2 * 2)
            }
        })),
    }
}

fn run(test: Test, x: Values, y: Values) -> Result<(Tested, Finding)> {
    test.run(&table(&vec![("x", x), ("y", y)]))
}

#[track_caller]
fn assert_close(found: [f64; 2], expected: [f64; 2]) {
    assert!(
        found
            .iter()
            .zip(expected)
            .all(|(a, b)| (a / b - 1.0).abs() < 1e-7),
        "{found:?} is not {expected:?}"
    );
}

#[test]
fn statistics_and_p_values_are_scipys() {
    for (test, x, y, expected) in [
        (Test::WelchT, "pair", "y", [-2.171_376_17, 0.034_400_036_4]),
        (Test::MannWhitney, "pair", "y", [248.5, 0.029_217_633_1]),
        (Test::Anova, "three", "y", [0.152_100_794, 0.859_282_428]),
        (
            Test::ChiSquare,
            "three",
            "flag",
            [0.950_226_244, 0.621_814_711],
        ),
        (
            Test::Fisher,
            "pair",
            "flag",
            [3.051_282_05, 0.067_278_508_3],
        ),
        (Test::PairedT, "x", "y", [3.670_126_37, 0.000_556_286_099]),
        (Test::Pearson, "x", "y", [0.713_652_712, 9.628_885_92e-10]),
        (Test::Spearman, "x", "y", [0.695_770_432, 3.717_894_03e-9]),
    ] {
        let (tested, finding) = run(test, column(x), column(y)).unwrap();
        assert_close([tested.statistic, tested.p_value], expected);
        assert_eq!(
            finding.sentence.contains("is not significant"),
            expected[1] > 0.05,
            "{finding:?}"
        );
        assert_eq!(tested.n, if y == "y" { 55 } else { 60 });
        if y == "y" {
            assert_says(
                &finding.warnings,
                "left out 5 of 60 rows, where y is missing",
            );
        }
    }
    let few = run(
        Test::MannWhitney,
        text("aaaabbbbbb".chars().map(String::from)),
        numbers([1.0, 4.0, 9.0, 2.5, 3.0, 10.0, 11.0, 12.0, 7.0, 8.0]),
    );
    let (exact, _) = few.unwrap();
    assert_close([exact.statistic, exact.p_value], [4.0, 0.114_285_714]);
}

#[test]
fn intervals_are_scipys_where_it_has_them() {
    let tested = |test, x, y| run(test, column(x), column(y)).unwrap().0;
    let ends = |effect: Effect| [effect.low, effect.high];
    assert_close(
        ends(tested(Test::WelchT, "pair", "y").difference.unwrap()),
        [-4.702_430_203, -0.186_458_685_8],
    );
    assert_close(
        ends(tested(Test::PairedT, "x", "y").difference.unwrap()),
        [1.031_204_945, 3.514_249_6],
    );
    assert_close(
        ends(tested(Test::Pearson, "x", "y").effect),
        [0.553_067_909, 0.823_110_363],
    );
    assert_close(
        ends(tested(Test::Fisher, "pair", "flag").effect),
        [0.935_465_194, 10.171_322_74],
    );
}

#[test]
fn the_other_intervals_hold_the_true_size_about_95_times_in_100() {
    const TRIALS: u64 = 400;
    // Two even groups of normal values, one standard deviation apart. As categories, they are cut halfway.
    for (test, truth) in [
        (Test::WelchT, -1.0),
        (Test::MannWhitney, -0.5205),
        (Test::Anova, 0.2),
        (Test::ChiSquare, 0.3829),
    ] {
        let holds = |seed: &u64| {
            let mut rng = Rng::with_seed(*seed);
            let values = (0..80).map(|row| normal(&mut rng) + f64::from(row % 2));
            let y = if test == Test::ChiSquare {
                text(values.map(|value| (value > 0.5).to_string()))
            } else {
                numbers(values)
            };
            let effect = run(test, text((0..80).map(|row| ["a", "b"][row % 2])), y)
                .unwrap()
                .0
                .effect;
            (effect.low..=effect.high).contains(&truth)
        };
        let held = (0..TRIALS).filter(holds).count() as f64 / TRIALS as f64;
        assert!((0.92..=0.985).contains(&held), "{test:?}: {held}");
    }
}

#[test]
fn a_failed_assumption_is_a_warning() {
    let groups = |rows: usize| text((0..rows).map(|row| ["a", "b"][row % 2]));
    let with_outlier = || {
        numbers((0..20).map(|row| {
            if row == 19 {
                900.0
            } else {
                f64::from(row * 7 % 5)
            }
        }))
    };
    for (test, x, y, said) in [
        (
            Test::ChiSquare,
            groups(12),
            text((0..12).map(|row| (row < 3).to_string())),
            "expected count below 5",
        ),
        (Test::WelchT, groups(20), with_outlier(), "extreme values"),
        (
            Test::Anova,
            groups(40),
            numbers((0..40).map(|row| f64::from(row % 5 * (1 + row % 2 * 9)))),
            "spreads differ",
        ),
        (
            Test::Pearson,
            numbers((0..20).map(|row| f64::from(row).exp())),
            with_outlier(),
            "spearman",
        ),
    ] {
        assert_says(&run(test, x, y).unwrap().1.warnings, said);
    }
    assert_eq!(
        run(Test::WelchT, column("pair"), column("x"))
            .unwrap()
            .1
            .warnings,
        [""; 0]
    );
}

#[test]
fn what_cannot_be_tested_is_refused() {
    let four = || numbers([1.0, 2.0, 4.0, 8.0]);
    for (test, x, y, said) in [
        (
            Test::WelchT,
            text(["a", "b", "b", "b"]),
            four(),
            "too little data: the group \"a\" has 1 row",
        ),
        (
            Test::WelchT,
            text(["a", "b", "c", "c"]),
            four(),
            "takes two values of x, and there are 3",
        ),
        (Test::Anova, text(["a"; 4]), four(), "nothing to compare"),
        (
            Test::Anova,
            text(["a", "b", "c", "d"]),
            four(),
            "too little data",
        ),
        (Test::Pearson, numbers([1.0; 4]), four(), "x never varies"),
        (
            Test::PairedT,
            numbers([1.1, 2.1, 4.1, 8.1]),
            four(),
            "never varies",
        ),
        (
            Test::Spearman,
            numbers([f64::NAN; 4]),
            four(),
            "every row lacks x",
        ),
        (
            Test::ChiSquare,
            text(["a", "a", "b", "b"]),
            text(["y", "n", "y", "n"]),
            "no two rows",
        ),
    ] {
        let error = run(test, x, y).unwrap_err();
        assert!(error.message.contains(said), "{test:?}: {error}");
    }
}
