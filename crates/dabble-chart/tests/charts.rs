//! Charts are checked through what a reader gets: the SVG, parsed, and the text.

use dabble_chart::{Chart, Column, Format, Kind, Plot, Stack, Style, X, Zoom};
use fastrand::Rng;
use unicode_width::UnicodeWidthStr;

const DAY: i64 = 86_400_000_000;

fn texts<S: ToString>(values: impl IntoIterator<Item = S>) -> Vec<Option<String>> {
    values
        .into_iter()
        .map(|value| Some(value.to_string()))
        .collect()
}

fn counting(count: u32) -> Vec<f64> {
    (0..count).map(f64::from).collect()
}

fn plot(kind: Kind, x: X, y: &[f64]) -> Plot {
    let y = (kind != Kind::Histogram).then(|| Column::new("y", y.to_vec()));
    Plot {
        y,
        ..Plot::new(kind, Column::new("x", x))
    }
}

fn chart(kind: Kind, x: X, y: &[f64]) -> Chart {
    Chart::new(&plot(kind, x, y)).unwrap()
}

fn written(chart: &Chart) -> Vec<String> {
    let svg = chart.svg();
    let document = roxmltree::Document::parse(&svg).unwrap();
    let texts = document
        .descendants()
        .filter(|node| node.has_tag_name("text"));
    texts
        .map(|node| node.text().unwrap().trim().to_owned())
        .collect()
}

/// One attribute of each mark in the first series' colour.
fn marks(chart: &Chart, tag: &str, attribute: &str) -> Vec<f64> {
    let svg = chart.svg();
    let document = roxmltree::Document::parse(&svg).unwrap();
    let marks = document
        .descendants()
        .filter(|node| node.has_tag_name(tag) && node.attribute("fill") == Some("#0072B2"));
    marks
        .map(|node| node.attribute(attribute).unwrap().parse().unwrap())
        .collect()
}

/// The label and the value on each line of a text bar chart.
fn bars(chart: &Chart) -> Vec<String> {
    let text = chart.text(80);
    let lines = text.lines().filter_map(|line| line.split_once('│'));
    lines
        .map(|(label, bar)| {
            format!(
                "{}={}",
                label.trim_matches([' ', '█']),
                bar.rsplit(' ').next().unwrap()
            )
        })
        .collect()
}

#[test]
fn bars_are_as_long_as_their_values_and_start_at_zero() {
    let chart = chart(
        Kind::Bar,
        X::Text(texts(["a", "b", "c"])),
        &[4000.0, 2000.0, -1000.0],
    );
    let tops = marks(&chart, "rect", "y");
    let heights = marks(&chart, "rect", "height");
    assert!(
        (heights[0] - 2.0 * heights[1]).abs() <= 2.0
            && (heights[0] - 4.0 * heights[2]).abs() <= 4.0,
        "{heights:?}"
    );
    assert_eq!([tops[0] + heights[0], tops[1] + heights[1]], [tops[2]; 2]);
    let expected = "Y by x\na     │████████████████ 4,000\nb     │████████ 2,000\nc ████│ -1,000\n";
    assert_eq!(chart.text(31), expected);
}

#[test]
fn long_labels_lay_the_bars_down_and_keep_their_ends() {
    let labels = (1..=6)
        .map(|n| format!("The regional office for small and medium enterprises, number {n}"));
    let chart = chart(
        Kind::Bar,
        X::Text(texts(labels)),
        &[1.0, 2.0, 3.0, 4.0, 5.0, 6.0],
    );
    assert!(marks(&chart, "rect", "width").is_sorted_by(|a, b| a < b));
    assert!(
        written(&chart)
            .iter()
            .any(|text| text.starts_with("The regional") && text.ends_with("number 6"))
    );
}

#[test]
fn bars_of_years_are_sorted_unless_they_are_a_ranking() {
    let years = || X::Numbers(vec![1995.0, 1993.0, 1996.0, 1994.0]);
    assert_eq!(
        bars(&chart(Kind::Bar, years(), &[1.0, 3.0, 2.0, 4.0])),
        ["1993=3", "1994=4", "1995=1", "1996=2"]
    );
    assert_eq!(
        bars(&chart(Kind::Bar, years(), &[4.0, 3.0, 2.0, 1.0])),
        ["1995=4", "1993=3", "1996=2", "1994=1"]
    );
}

#[test]
fn months_as_text_or_as_dates_are_a_sequence() {
    let text = chart(
        Kind::Bar,
        X::Text(texts(["2024-02", "2023-12", "2024-01"])),
        &[1.0, 2.0, 3.0],
    );
    assert_eq!(bars(&text), ["2023-12=2", "2024-01=3", "2024-02=1"]);
    let dates = chart(
        Kind::Bar,
        X::Times(vec![Some(31 * DAY), Some(0)]),
        &[1.0, 2.0],
    );
    assert_eq!(bars(&dates), ["Jan 1970=2", "Feb 1970=1"]);
}

#[test]
fn repeated_x_is_added_up_in_bars_and_averaged_in_lines() {
    let summed = chart(
        Kind::Bar,
        X::Text(vec![Some("a".into()), None, Some("a".into())]),
        &[1.0, 5.0, 2.0],
    );
    assert_eq!(bars(&summed), ["a=3", "(missing)=5"]);
    assert_eq!(summed.notes(), ["rows with the same x are added up"]);
    let averaged = chart(
        Kind::Line,
        X::Numbers(vec![2.0, 1.0, 2.0]),
        &[1.0, 2.0, 3.0],
    );
    assert_eq!(
        averaged.text(80),
        chart(Kind::Line, X::Numbers(vec![1.0, 2.0]), &[2.0, 2.0]).text(80)
    );
    assert_eq!(averaged.notes(), ["rows with the same x are averaged"]);
}

#[test]
fn missing_values_are_counted_and_break_a_line() {
    let x = X::Numbers(vec![1.0, 2.0, 3.0, 4.0, 5.0, f64::NAN]);
    let chart = chart(Kind::Line, x, &[1.0, 2.0, f64::INFINITY, 4.0, 5.0, 6.0]);
    assert_eq!(chart.svg().matches("<polyline").count(), 2);
    let note =
        |name: &str| format!("left out 1 of 6 rows, where {name:?} is missing or not finite");
    assert_eq!(chart.notes(), [note("x"), note("y")]);
}

#[test]
fn too_much_is_cut_down_with_a_note() {
    let categories = chart(
        Kind::Bar,
        X::Text(texts((0..100).map(|n| format!("shop {n}")))),
        &counting(100),
    );
    assert_eq!(
        categories.notes(),
        ["shows the 40 largest of 100 categories"]
    );
    assert_eq!(bars(&categories)[0], "shop 60=60");

    let days = chart(
        Kind::Bar,
        X::Times((0..365).map(|day| Some(day * DAY)).collect()),
        &counting(365),
    );
    assert_eq!(
        days.notes(),
        ["365 values of x are too many for bars, so this is a line"]
    );

    let mut spiked = vec![1.0; 30_000];
    spiked[12_345] = 900.0;
    for (kind, note) in [
        (Kind::Line, "thinned to 2,000 points"),
        (Kind::Scatter, "5,000 of 30,000 points"),
    ] {
        let chart = chart(kind, X::Numbers(counting(30_000)), &spiked);
        assert!(chart.notes()[0].contains(note), "{:?}", chart.notes());
        assert!(
            written(&chart).contains(&"800".into()),
            "the spike is still there"
        );
        assert!(chart.svg().len() < 600_000);
    }

    let series = Some(Column::new("shop", texts(0..12)));
    let chart = Chart::new(&Plot {
        series,
        ..plot(Kind::Scatter, X::Numbers(counting(12)), &counting(12))
    })
    .unwrap();
    assert_eq!(chart.notes(), ["shows the 8 largest of 12 series"]);
    assert_eq!(
        written(&chart)[2..11],
        ["Shop:", "4", "5", "6", "7", "8", "9", "10", "11"]
    );
}

#[test]
fn a_histogram_puts_a_value_on_an_edge_in_the_bin_above() {
    let ratings = chart(Kind::Histogram, X::Numbers(vec![1.0, 3.0, 3.0]), &[]);
    assert_eq!(bars(&ratings), ["1=1", "2=0", "3=2"]);
    let shares = chart(Kind::Histogram, X::Numbers(vec![0.1, 0.3, 0.3, 0.6]), &[]);
    assert_eq!(
        bars(&shares),
        [
            "0.1 to <0.2=1",
            "0.2 to <0.3=0",
            "0.3 to <0.4=2",
            "0.4 to <0.5=0",
            "0.5 to 0.6=1"
        ]
    );
    let days = chart(
        Kind::Histogram,
        X::Times(vec![Some(0), Some(DAY), Some(DAY)]),
        &[],
    );
    assert_eq!(bars(&days), ["from 1 Jan 1970=1", "from 2 Jan 1970=2"]);
}

#[test]
fn text_from_the_data_stays_text() {
    let hostile = "</text><script>&\"\u{1b}[2J\0\u{202e}\nend";
    let mut plot = plot(Kind::Bar, X::Text(texts([hostile])), &[1.0]);
    (plot.x.name, plot.series) = (hostile.into(), Some(Column::new(hostile, texts([hostile]))));
    let chart = Chart::new(&plot).unwrap();
    assert!(written(&chart).contains(&"</text><script>&\"[2J end".into()));
    assert!(!chart.svg().contains("<script"));
    assert!(!chart.text(80).contains(['\u{1b}', '\0', '\u{202e}']));
}

#[test]
fn what_cannot_be_plotted_says_why() {
    let one = || X::Numbers(vec![1.0]);
    for (plot, message) in [
        (plot(Kind::Bar, X::Numbers(Vec::new()), &[]), "no rows"),
        (plot(Kind::Line, one(), &[f64::NAN]), "\"y\" is missing"),
        (
            plot(Kind::Line, X::Times(vec![Some(i64::MAX)]), &[1.0]),
            "\"x\" is missing",
        ),
        (plot(Kind::Line, one(), &[1.0, 2.0]), "differ in length"),
        (
            plot(Kind::Histogram, X::Text(texts(["a"])), &[]),
            "\"x\" holds text",
        ),
        (
            Plot {
                y: None,
                ..plot(Kind::Bar, one(), &[])
            },
            "needs a y",
        ),
    ] {
        let error = Chart::new(&plot).unwrap_err();
        assert!(error.message.contains(message), "{error:?}");
    }
}

/// Two labels, with `count` series of these values in turn.
fn with_series(
    kind: Kind,
    count: usize,
    values: &[f64],
    style: Style,
) -> Result<Chart, dabble_core::Error> {
    let x = X::Text(texts((0..2 * count).map(|at| ["a", "b"][at / count])));
    let y = Vec::from_iter(values.iter().copied().cycle().take(2 * count));
    let series = Some(Column::new(
        "series",
        texts((0..2 * count).map(|at| at % count)),
    ));
    Chart::new(&Plot {
        series,
        style,
        ..plot(kind, x, &y)
    })
}

fn stacked(stack: Stack) -> Style {
    Style {
        stack: Some(stack),
        ..Style::default()
    }
}

#[test]
fn a_stack_keeps_its_total_however_many_series_it_has() {
    let many = with_series(Kind::Bar, 12, &[10.0], stacked(Stack::Values)).unwrap();
    assert_eq!(bars(&many), ["a=120", "b=120"]);
    assert!(
        written(&many).contains(&"Shows the 7 largest of 12 series, and the others as one".into())
    );
    let shares = with_series(Kind::Bar, 2, &[30.0, 10.0], stacked(Stack::Shares)).unwrap();
    assert!(
        ["75%", "25%", "Share of y"]
            .iter()
            .all(|text| written(&shares).contains(&text.to_string()))
    );
    let error = with_series(Kind::Bar, 2, &[30.0, -10.0], stacked(Stack::Shares)).unwrap_err();
    assert!(error.message.contains("-10 is below zero"));
}

#[test]
fn a_pie_and_a_heatmap_write_their_values() {
    let pie = chart(Kind::Pie, X::Text(texts(["small", "large"])), &[1.0, 3.0]);
    assert!(pie.text(80).lines().nth(1).unwrap().ends_with("3 (75%)"));
    assert_eq!(pie.svg().matches("<path").count(), 2);
    let heatmap = with_series(Kind::Heatmap, 12, &[-5.0, 7.0], Style::default()).unwrap();
    assert_eq!(
        written(&heatmap)
            .iter()
            .filter(|text| *text == "-5")
            .count(),
        12
    );
    assert!(heatmap.notes().is_empty());
}

#[test]
fn axes_have_words_units_and_log_scales() {
    let mut plot = plot(
        Kind::Bar,
        X::Text(texts(["a", "b", "c", "d"])),
        &[10.0, 100.0, 1000.0, 0.0],
    );
    plot.y.as_mut().unwrap().name = "sum(net_revenue)".into();
    plot.line = Some(Column::new("margin", vec![0.1, 0.2, 0.4, 0.3]));
    plot.style = Style {
        format: Format::Money("€".into()),
        line_format: Format::Share,
        log_y: true,
        ..Style::default()
    };
    let chart = Chart::new(&plot).unwrap();
    for text in [
        "Total net revenue (log scale)",
        "€1,000",
        "40%",
        "Total net revenue and margin by x",
    ] {
        assert!(
            written(&chart).contains(&text.into()),
            "{text} is not in {:?}",
            written(&chart)
        );
    }
    let heights = marks(&chart, "rect", "height");
    assert!((heights[3] - 3.0 * heights[1]).abs() <= 3.0, "{heights:?}");
    assert_eq!(
        chart.notes(),
        ["left out 1 of 4 rows, where \"sum(net_revenue)\" is missing or not above zero"]
    );
}

#[test]
fn a_band_stretches_the_axis_and_a_png_has_the_size_asked_for() {
    let mut plot = plot(Kind::Line, X::Numbers(counting(3)), &[1.0, 2.0, 3.0]);
    plot.band = Some([
        vec![f64::NAN, f64::NAN, -400.0],
        vec![f64::NAN, f64::NAN, 400.0],
    ]);
    (plot.style.width, plot.style.height) = (Some(1280), Some(720));
    let chart = Chart::new(&plot).unwrap();
    assert!(written(&chart).contains(&"-400".into()) && chart.svg().contains("<polygon"));
    let png = dabble_chart::png(&chart.svg(), Zoom::Times(1.0)).unwrap();
    assert_eq!(
        png.bytes[16..24],
        [1280u32.to_be_bytes(), 720u32.to_be_bytes()].concat()
    );
    assert_eq!(png.missing, "");
}

#[test]
fn a_histograms_format_is_that_of_its_values() {
    let mut plot = plot(Kind::Histogram, X::Numbers(counting(100)), &[]);
    plot.style.format = Format::Money("$".into());
    let texts = written(&Chart::new(&plot).unwrap());
    assert!(
        texts.contains(&"$100".into()) && texts.contains(&"10".into()),
        "{texts:?}"
    );
}

#[test]
fn periods_with_no_rows_are_noted_where_the_drawing_hides_them() {
    let years = chart(
        Kind::Bar,
        X::Numbers(vec![2015.0, 2016.0, 2017.0, 2020.0]),
        &[2.0, 1.0, 3.0, 2.0],
    );
    assert_eq!(years.notes(), ["there are no rows between 2017 and 2020"]);
}

#[test]
fn a_line_takes_the_order_of_its_labels_from_a_series_that_has_them_all() {
    let mut plot = plot(
        Kind::Line,
        X::Text(texts(["Jan", "Mar", "Jan", "Feb", "Mar"])),
        &counting(5),
    );
    plot.series = Some(Column::new("shop", texts(["a", "a", "b", "b", "b"])));
    assert!(
        written(&Chart::new(&plot).unwrap())
            .windows(3)
            .any(|labels| labels == ["Jan", "Feb", "Mar"])
    );
}

#[test]
fn an_option_that_a_kind_would_ignore_is_refused() {
    let error = with_series(Kind::Line, 2, &[1.0], stacked(Stack::Values)).unwrap_err();
    assert_eq!(error.message, "`stack` is for bars and areas");
}

fn odd_plot(rng: &mut Rng) -> Plot {
    let rows = [1, 2, 3, 9, 60, 200][rng.usize(..6)];
    let numbers = |rng: &mut Rng| -> Vec<f64> {
        let odd = [
            0.0,
            1.0,
            -1.0,
            0.1,
            2000.0,
            1e15,
            -1e18,
            1e289,
            1e-12,
            1e-300,
            5e-324,
            f64::MAX,
            f64::NAN,
        ];
        let centre = odd[rng.usize(..12)];
        let spread = odd[rng.usize(..12)];
        let mut value = || {
            if rng.u8(..30) == 0 {
                odd[rng.usize(..13)]
            } else {
                centre + spread * f64::from(rng.i8(..))
            }
        };
        (0..rows).map(|_| value()).collect()
    };
    let words = |rng: &mut Rng| {
        let word = ["", "a", "東京都", "Wide WORDS "][rng.usize(..4)].repeat(rng.usize(1..12));
        let kinds = rng.u8(1..60);
        (0..rows)
            .map(|_| (rng.u8(..20) > 0).then(|| format!("{word}{}", rng.u8(..kinds))))
            .collect::<Vec<_>>()
    };
    let x = match rng.u8(..3) {
        0 => X::Text(words(rng)),
        1 => X::Numbers(numbers(rng)),
        _ => {
            let step = [0, 1, 1_000_000, DAY / 24, DAY, 31 * DAY, 9_000 * DAY][rng.usize(..7)];
            let start = rng.i64(-700_000..2_900_000) * DAY;
            X::Times(
                (0..rows)
                    .map(|_| Some(start + step * rng.i64(0..300)))
                    .collect(),
            )
        }
    };
    let kinds = [
        Kind::Bar,
        Kind::Bar,
        Kind::Line,
        Kind::Area,
        Kind::Scatter,
        Kind::Histogram,
        Kind::Heatmap,
        Kind::Pie,
    ];
    let kind = kinds[rng.usize(..kinds.len())];
    let has_series = kind == Kind::Heatmap || (kind != Kind::Pie && rng.bool());
    let mut plot = Plot {
        series: has_series.then(|| Column::new("series", words(rng))),
        ..plot(kind, x, &numbers(rng))
    };
    match (kind, rng.u8(..6)) {
        (Kind::Bar | Kind::Area, 0) => plot.style.stack = Some(Stack::Values),
        (Kind::Bar | Kind::Area, 1) => plot.style.stack = Some(Stack::Shares),
        (Kind::Bar, 2) => plot.line = Some(Column::new("line", numbers(rng))),
        (Kind::Line, 2) => plot.band = Some([numbers(rng), numbers(rng)]),
        (Kind::Bar | Kind::Line | Kind::Scatter, 3) => plot.style.log_y = true,
        (Kind::Scatter | Kind::Histogram, 4) => {
            plot.style.log_x = matches!(plot.x.values, X::Numbers(_))
        }
        _ => {}
    }
    plot.style.is_horizontal = kind == Kind::Bar && plot.line.is_none() && rng.bool();
    plot.style.format =
        [Format::Plain, Format::Share, Format::Money("CHF".into())][rng.usize(..3)].clone();
    plot.style.width = rng.bool().then(|| rng.u32(400..2000));
    plot.style.height = rng.bool().then(|| rng.u32(250..1200));
    plot
}

#[test]
fn any_values_stay_on_the_page_and_within_the_terminal() {
    let mut drawn = 0;
    for seed in 0..1000 {
        let mut rng = Rng::with_seed(seed);
        let Ok(chart) = Chart::new(&odd_plot(&mut rng)) else {
            continue;
        };
        drawn += 1;
        let svg = chart.svg();
        let width = rng.usize(30..120);
        let text = chart.text(width);
        assert!(
            text.lines().all(|line| line.width() <= width) && text.lines().count() <= 42,
            "seed {seed}:\n{text}"
        );
        assert!(!(text + &svg).contains("NaN"), "seed {seed}");
        let document = roxmltree::Document::parse(&svg).unwrap();
        let view = Vec::from_iter(
            document
                .root_element()
                .attribute("viewBox")
                .unwrap()
                .split(' ')
                .map(|size| size.parse::<i32>().unwrap()),
        );
        for node in document.root_element().children() {
            for (name, size) in [
                ("x", view[2]),
                ("cx", view[2]),
                ("y", view[3]),
                ("cy", view[3]),
            ] {
                let at = node.attribute(name).map(|at| at.parse().unwrap());
                assert!(
                    at.is_none_or(|at| (0..=size).contains(&at)),
                    "seed {seed}: {node:?}"
                );
            }
        }
    }
    assert!(drawn > 600, "{drawn}");
}

#[test]
fn every_kind_tells_where_its_values_are_with_all_their_digits() {
    let values = [1234.5678, 0.1 + 0.2, 7.0];
    for kind in [Kind::Bar, Kind::Line, Kind::Area, Kind::Pie, Kind::Scatter] {
        let marks = chart(kind, X::Numbers(vec![1.0, 2.0, 3.0]), &values)
            .picture()
            .marks;
        let mut told = Vec::from_iter(
            marks
                .iter()
                .map(|mark| format!("{}: {}", mark.label, mark.value)),
        );
        told.sort();
        assert_eq!(told, ["1: 1,234.5678", "2: 0.3", "3: 7"], "{kind:?}");
        assert!(
            marks
                .iter()
                .flat_map(|mark| mark.area)
                .all(|share| (0.0..=1.0).contains(&share))
        );
    }
}

#[test]
fn a_stacked_area_tells_its_own_value_and_not_that_of_the_stack() {
    let stacked = Plot {
        series: Some(Column::new("s", texts(["a", "a", "b", "b"]))),
        ..plot(
            Kind::Area,
            X::Numbers(vec![1.0, 2.0, 1.0, 2.0]),
            &[10.0, 20.0, 3.0, -4.0],
        )
    };
    let marks = Chart::new(&stacked).unwrap().picture().marks;
    let told = Vec::from_iter(
        marks
            .iter()
            .map(|mark| format!("{}: {}", mark.label, mark.value)),
    );
    assert_eq!(told, ["1, a: 10", "2, a: 20", "1, b: 3", "2, b: -4"]);
}

#[test]
fn a_few_months_are_labelled_as_months() {
    let new_year = 19_723;
    for days in [&[0, 31][..], &[0, 31, 60, 91]] {
        let x = X::Times(
            days.iter()
                .map(|day| Some((new_year + day) * DAY))
                .collect(),
        );
        let labels = written(&chart(Kind::Line, x, &counting(days.len() as u32)));
        assert!(
            labels.contains(&"Feb".to_owned())
                && !labels.iter().any(|label| label.ends_with(" Jan")),
            "{labels:?}"
        );
    }
}
