use dabble_ml::change::{Change, Grouping, Measure, Segment, Totals};
use fastrand::Rng;

/// Each segment is its rows and their mean before, and the same after.
fn grouping(segments: &[[f64; 4]]) -> Grouping {
    let totals = |rows: f64, mean: f64| Totals {
        rows,
        sum: rows * mean,
        squares: rows * mean * mean,
    };
    let segment = |(at, figures): (usize, &[f64; 4])| Segment {
        values: vec![Some(at.to_string())],
        before: totals(figures[0], figures[1]),
        after: totals(figures[2], figures[3]),
    };
    Grouping {
        columns: vec!["column".to_owned()],
        segments: segments.iter().enumerate().map(segment).collect(),
    }
}

#[test]
fn an_average_that_falls_while_every_segments_rises_is_all_mix() {
    let grouping = grouping(&[[80.0, 100.0, 20.0, 101.0], [20.0, 10.0, 80.0, 11.0]]);
    let causes = Change::of(Measure::Average, &grouping).causes(&grouping.segments);
    assert!(
        (causes.mix + 54.0).abs() < 1e-9 && (causes.rate - 1.0).abs() < 1e-9,
        "{causes:?}"
    );
}

#[test]
fn the_parts_add_up_whatever_is_new_gone_or_below_zero() {
    for seed in 0..200 {
        let mut rng = Rng::with_seed(seed);
        let mut figure = |at: usize| {
            f64::from(if at.is_multiple_of(2) {
                rng.i32(0..3)
            } else {
                rng.i32(-50..50)
            })
        };
        let mut segments = Vec::from_iter((0..6).map(|_| std::array::from_fn(&mut figure)));
        segments.push([1.0; 4]);
        let grouping = grouping(&segments);
        for measure in [Measure::Sum, Measure::Average] {
            let change = Change::of(measure, &grouping);
            let parts: f64 = grouping
                .segments
                .iter()
                .map(|segment| change.causes([segment]).total())
                .sum();
            assert!((parts - change.size()).abs() < 1e-9, "seed {seed}");
        }
    }
}

#[test]
fn a_large_segment_that_moved_like_the_rest_does_not_stand_out() {
    let even = [grouping(&[
        [900.0, 10.0, 900.0, 9.0],
        [100.0, 10.0, 100.0, 9.0],
    ])];
    assert!(
        Change::of(Measure::Sum, &even[0])
            .standouts(&even)
            .is_empty()
    );
    let both = [
        even[0].clone(),
        grouping(&[[800.0, 10.0, 800.0, 10.0], [200.0, 10.0, 200.0, 5.0]]),
    ];
    let standouts = Change::of(Measure::Sum, &both[0]).standouts(&both);
    assert!(
        matches!(standouts[..], [only] if only.segment.after.sum == 1000.0),
        "{standouts:?}"
    );
}

#[test]
fn chance_is_seldom_taken_for_a_cause() {
    let is_fooled = |seed: &u64| {
        let mut rng = Rng::with_seed(*seed);
        let mut grouping = grouping(&[[0.0; 4]; 12]);
        for row in 0..800 {
            let value = -50.0 * rng.f64().ln();
            let segment = &mut grouping.segments[rng.usize(..12)];
            let period = if row % 2 == 0 {
                &mut segment.before
            } else {
                &mut segment.after
            };
            period.add(Totals {
                rows: 1.0,
                sum: value,
                squares: value * value,
            });
        }
        let groupings = [grouping];
        [Measure::Sum, Measure::Average].iter().any(|measure| {
            Change::of(*measure, &groupings[0])
                .standouts(&groupings)
                .iter()
                .any(|one| one.is_beyond_chance)
        })
    };
    assert!((0..100).filter(is_fooled).count() <= 10);
}
