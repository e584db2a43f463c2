//! Figures that sum up a list of numbers.

/// NaN if there are none.
pub(crate) fn mean(values: impl IntoIterator<Item = f64>) -> f64 {
    let mut values = values.into_iter();
    // Measured from the first value, large numbers keep their digits, and equal ones give exactly that number.
    let Some(first) = values.next() else {
        return f64::NAN;
    };
    let (sum, count) = values.fold((0.0, 1.0), |(sum, count), value| {
        (sum + (value - first), count + 1.0)
    });
    first + sum / count
}

/// Of a sample, so divided by one less than its size.
pub(crate) fn variance(values: &[f64]) -> f64 {
    let centre = mean(values.iter().copied());
    let squares: f64 = values.iter().map(|value| (value - centre).powi(2)).sum();
    squares / (values.len() as f64 - 1.0)
}

/// NaN if there are none.
pub(crate) fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    let mut sorted = Vec::from_iter(values);
    sorted.sort_unstable_by(f64::total_cmp);
    match sorted.len() {
        0 => f64::NAN,
        count => sorted[(count - 1) / 2].midpoint(sorted[count / 2]),
    }
}

pub(crate) fn correlation(xs: &[f64], ys: &[f64]) -> f64 {
    let x_mean = mean(xs.iter().copied());
    let y_mean = mean(ys.iter().copied());
    let products = xs.iter().zip(ys).map(|(x, y)| (x - x_mean) * (y - y_mean));
    let covariance = products.sum::<f64>() / (xs.len() as f64 - 1.0);
    (covariance / variance(xs).sqrt() / variance(ys).sqrt()).clamp(-1.0, 1.0)
}

/// From 1. Values that tie share the mean of their ranks.
pub(crate) fn ranks(values: &[f64]) -> Vec<f64> {
    let mut order = Vec::from_iter(0..values.len());
    order.sort_unstable_by(|&a, &b| values[a].total_cmp(&values[b]));
    let mut ranks = vec![0.0; values.len()];
    let mut below = 0;
    for tie in order.chunk_by(|&a, &b| values[a] == values[b]) {
        let rank = below as f64 + (tie.len() as f64 + 1.0) / 2.0;
        tie.iter().for_each(|&at| ranks[at] = rank);
        below += tie.len();
    }
    ranks
}
