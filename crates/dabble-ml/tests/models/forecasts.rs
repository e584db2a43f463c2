use dabble_core::Result;
use dabble_core::value::calendar::{DAY_MICROS, days_since_epoch};
use dabble_ml::forecast::{Options, SeriesForecast, Unit, forecast};
use dabble_ml::{CancellationToken, Finding, Values};
use fastrand::Rng;

use crate::support::*;

/// Counted from January 2015.
fn month(month: usize) -> Option<i64> {
    let month = month as i64;
    Some(i64::from(days_since_epoch(2015 + month / 12, month % 12 + 1, 1)?) * DAY_MICROS)
}

fn ahead(periods: usize) -> Options {
    Options {
        periods,
        ..Options::default()
    }
}

fn run(
    times: Vec<Option<i64>>,
    values: &[f64],
    options: &Options,
) -> Result<(SeriesForecast, Finding)> {
    let columns = vec![
        ("time", Values::Times(times)),
        ("sales", numbers(values.iter().copied())),
    ];
    let (mut forecast, finding) = forecast(&table(&columns), options, &CancellationToken::new())?;
    Ok((forecast.series.remove(0), finding))
}

fn monthly(values: &[f64], options: &Options) -> (SeriesForecast, Finding) {
    run((0..values.len()).map(month).collect(), values, options).unwrap()
}

/// A rise of 2 a month, with a peak each December.
fn seasonal(months: usize, noise: f64, seed: u64) -> Vec<f64> {
    let mut rng = Rng::with_seed(seed);
    (0..months)
        .map(|at| {
            200.0 + 2.0 * at as f64 + 60.0 * f64::from(at % 12 == 11) + noise * normal(&mut rng)
        })
        .collect()
}

#[test]
fn a_steady_rise_goes_on() {
    let (line, finding) = monthly(
        &Vec::from_iter((0..18).map(|at| 100.0 + 10.0 * f64::from(at))),
        &ahead(3),
    );
    for (row, expected) in line.rows.iter().zip([280.0, 290.0, 300.0]) {
        assert!((row[0] - expected).abs() < 0.01, "{line:?}");
    }
    assert!(
        finding.sentence.contains("280 for Jul 2016") && finding.warnings.is_empty(),
        "{finding:?}"
    );
}

#[test]
fn a_season_is_found_and_its_band_holds_about_95_in_100() {
    let mut inside = 0;
    for seed in 0..40 {
        let values = seasonal(54, 6.0, seed);
        let (found, _) = monthly(
            &values[..48],
            &Options {
                keep_last: true,
                ..ahead(6)
            },
        );
        assert_eq!(found.season, Some(12));
        inside += found
            .rows
            .iter()
            .zip(&values[48..])
            .filter(|(row, value)| (row[1]..=row[2]).contains(value))
            .count();
    }
    assert!((220..240).contains(&inside), "{inside} of 240");
}

#[test]
fn noise_seldom_shows_a_season_or_an_incomplete_period() {
    let is_fooled = |seed: &u64| {
        let mut rng = Rng::with_seed(*seed);
        let (found, _) = monthly(
            &Vec::from_iter((0..36).map(|_| 100.0 + 10.0 * normal(&mut rng))),
            &ahead(1),
        );
        found.season.is_some() || found.incomplete.is_some()
    };
    assert!((0..40).filter(is_fooled).count() <= 3);
}

#[test]
fn it_says_when_repeating_does_as_well() {
    let (found, finding) = monthly(
        &Vec::from_iter((0..48).map(|at| f64::from(at % 12 * 7 % 5))),
        &ahead(2),
    );
    assert_says(&finding.warnings, "no better than repeating last season");
    assert!((found.rows[1][0] - 2.0).abs() < 1e-6, "{found:?}");
}

#[test]
fn gaps_are_named_and_are_no_zeros_unless_that_is_said() {
    let times = Vec::from_iter((0..20).filter(|at| ![15, 17].contains(at)).map(month));
    let (unknown, finding) = run(times.clone(), &[50.0; 18], &ahead(1)).unwrap();
    assert_says(&finding.warnings, "2 periods (Apr 2016, Jun 2016)");
    assert!((unknown.rows[0][0] - 50.0).abs() < 1e-6);
    let (zero, _) = run(
        times,
        &[50.0; 18],
        &Options {
            gaps_are_zero: true,
            ..ahead(1)
        },
    )
    .unwrap();
    assert!(zero.rows[0][1] < 30.0, "{zero:?}");
}

#[test]
fn an_incomplete_last_period_is_left_out_and_the_forecast_starts_after_it() {
    let mut values = seasonal(40, 3.0, 1);
    values[39] *= 0.4;
    let (found, finding) = monthly(&values, &ahead(1));
    assert_says(&finding.warnings, "Apr 2018, looks incomplete");
    assert!(
        (found.rows[0][0] - 280.0).abs() < 10.0 && finding.sentence.contains("May 2018"),
        "{finding:?}"
    );
    assert!(
        monthly(
            &values,
            &Options {
                keep_last: true,
                ..ahead(1)
            }
        )
        .0
        .incomplete
        .is_none()
    );

    // A value for each day, up to 27 December.
    let days = Vec::from_iter((0..361).map(|day| Some(month(0).unwrap() + day * DAY_MICROS)));
    let (_, finding) = run(
        days,
        &[1.0; 361],
        &Options {
            step: Some(Unit::Month),
            ..ahead(1)
        },
    )
    .unwrap();
    assert_says(
        &finding.warnings,
        "Dec 2015, is incomplete: its rows stop on 2015-12-27",
    );
}

#[test]
fn months_that_are_named_by_their_last_days_show_an_incomplete_one_too() {
    let start = |at: usize| month(at).unwrap() as f64;
    let day = DAY_MICROS as f64;
    let spans = (0..20)
        .map(|at| {
            [
                start(at),
                start(at + 1) - if at == 19 { 8.0 * day } else { day },
            ]
        })
        .collect();
    let ends = (1..=20).map(|at| Some(month(at)? - DAY_MICROS)).collect();
    let (_, finding) = run(ends, &[100.0; 20], &Options { spans, ..ahead(1) }).unwrap();
    assert_says(
        &finding.warnings,
        "Aug 2016, is incomplete: its rows stop on 2016-08-24",
    );
}

#[test]
fn growth_by_a_steady_percentage_goes_on() {
    let (found, _) = monthly(
        &Vec::from_iter((0..24).map(|at| 1.1f64.powi(at))),
        &ahead(6),
    );
    assert!(
        (found.rows[5][0] / 1.1f64.powi(29) - 1.0).abs() < 0.001,
        "{found:?}"
    );
}

#[test]
fn too_little_or_uneven_history_is_refused() {
    let refusal = |times: Vec<Option<i64>>| {
        run(times.clone(), &vec![1.0; times.len()], &ahead(1))
            .unwrap_err()
            .message
    };
    assert!(refusal((0..5).map(month).collect()).contains("too little history: 5 periods"));
    assert!(
        refusal((0..9).map(|at| month(at * at)).collect()).contains("most periods have no row")
    );
    assert!(
        refusal(
            [0, 10, 25, 37, 51, 66, 80]
                .map(|day| Some(day * DAY_MICROS))
                .into()
        )
        .contains("not evenly spaced")
    );
}

#[test]
fn any_values_give_a_finite_forecast_within_its_band() {
    for seed in 0..150 {
        let mut rng = Rng::with_seed(seed);
        let odd = [0.0, 1.0, -3.0, 1e-300, 1e-9, 1e15, 1e99, f64::NAN];
        let choices = [
            odd[rng.usize(..7)],
            odd[rng.usize(..7)],
            odd[rng.usize(..8)],
        ];
        let values = Vec::from_iter(
            (0..rng.usize(6..40)).map(|_| choices[rng.usize(..3)] * f64::from(rng.u8(1..3))),
        );
        if let Ok((found, _)) = run(
            (0..values.len()).map(month).collect(),
            &values,
            &ahead(rng.usize(1..30)),
        ) {
            let is_sound = |[mean, low, high]: &[f64; 3]| {
                low <= mean && mean <= high && (high - low).is_finite()
            };
            assert!(
                found.rows.iter().all(is_sound) && found.backtest.mae.is_finite(),
                "seed {seed}: {values:?} {found:?}"
            );
        }
    }
}
