//! Finds the figures in a model's answer that no tool returned, or that it reports in the wrong direction.

mod known;
mod written;

use dabble_core::text::some_of;
use known::{Kind, Known};
use written::{Direction, Figure, figures};

use crate::planner::Step;
use crate::{Exchange, Question};

const LISTED: usize = 5;
const UNSOURCED: &str = "no query returned";

pub(crate) fn warn_of_unsourced_numbers(
    answer: &str,
    question: &Question,
    earlier: &[Exchange],
    steps: &[Step],
) -> Vec<String> {
    let said = earlier.iter().map(|exchange| &exchange.question);
    let said = said.chain([&question.text, &question.background]);
    let mut known: Vec<_> = said
        .flat_map(|text| known::in_text(text, Kind::Amount))
        .collect();
    known.extend(earlier.iter().flat_map(sourced_figures));
    for output in steps.iter().filter_map(|step| step.output.as_ref().ok()) {
        // A trained model's scores are parts of 1.
        let bare = if output.artifacts.model.is_some() {
            Kind::Share
        } else if output.artifacts.finding.is_some() {
            Kind::Amount
        } else {
            Kind::Incidental
        };
        known.extend(known::in_text(&output.text, bare));
        if let Some(query) = &output.query {
            known.extend(known::in_text(&query.sql, Kind::Amount));
            known.extend(known::in_result(&query.sql, &query.rows));
        }
    }
    warnings(answer, &known)
}

/// The warning, among those of an answer, that lists the figures with no source.
pub(crate) fn doubt(warnings: &[String]) -> Option<&String> {
    warnings
        .iter()
        .find(|warning| warning.starts_with(UNSOURCED))
}

/// An invented figure does not gain a source by being said again.
fn sourced_figures(exchange: &Exchange) -> impl Iterator<Item = Known> {
    let doubted = exchange.doubt.as_deref().unwrap_or_default();
    let doubted = Vec::from_iter(figures(doubted).iter().map(|figure| figure.value));
    known::in_text(&exchange.answer, Kind::Amount)
        .filter(move |known| !doubted.contains(&known.size))
}

fn warnings(answer: &str, known: &[Known]) -> Vec<String> {
    let mut missing = Vec::new();
    let mut warnings = Vec::new();
    for figure in stated(answer) {
        let sources = figure.sources(known);
        if sources.is_empty() && !missing.contains(&figure.spelling) {
            missing.push(figure.spelling);
        }
        warnings.extend(reversal(&figure, &sources).filter(|warning| !warnings.contains(warning)));
    }
    warnings.truncate(LISTED);
    if !missing.is_empty() {
        let list = some_of(&missing, LISTED);
        let them = if missing.len() == 1 { "it" } else { "them" };
        let warning = format!(
            "{UNSOURCED} {list}, which the answer states; check {them}. Other figures were only looked for, not verified"
        );
        warnings.insert(0, warning);
    }
    warnings
}

/// The figures of an answer, without the numbers of a list's items.
fn stated(answer: &str) -> impl Iterator<Item = Figure<'_>> {
    let lines = answer.lines().map(|line| {
        let item = line
            .trim_start()
            .trim_start_matches(|c: char| c.is_ascii_digit());
        item.strip_prefix(". ")
            .or(item.strip_prefix(") "))
            .unwrap_or(line)
    });
    lines
        .flat_map(figures)
        .filter(|figure| !figure.is_in_a_word())
}

/// A warning if the figure is given as a change, and every change of that size went the other way.
fn reversal(figure: &Figure<'_>, sources: &[&Known]) -> Option<String> {
    let said = figure.direction()?;
    let mut found = sources
        .iter()
        .filter_map(|known| known.direction)
        .peekable();
    found.peek()?;
    let (as_said, as_found) = match said {
        Direction::Rise => ("rise", "negative"),
        Direction::Fall => ("fall", "positive"),
    };
    found.all(|direction| direction != said).then(|| {
        format!(
            "the answer gives {} as a {as_said}, but the query returned it as a {as_found} change",
            figure.spelling
        )
    })
}

#[cfg(test)]
mod tests {
    use dabble_core::Column;
    use dabble_sandbox::Rows;
    use serde_json::{Value, json};

    use super::*;

    /// The warnings on an answer after a query that gave one row.
    fn checked(answer: &str, sql: &str, row: Value) -> String {
        let row = row.as_object().unwrap();
        let rows = Rows {
            columns: row.keys().map(|name| Column::new(name, "DOUBLE")).collect(),
            rows: vec![row.values().cloned().collect()],
            total: 1,
        };
        warnings(answer, &known::in_result(sql, &rows)).join("\n")
    }

    #[test]
    fn rounding_and_units_are_no_invention() {
        let row = json!({"n": 1325, "share": 0.12345, "worth": 1249999.5, "since": "2014-03-01", "sizes": [7, 120]});
        let answer = "1. There are 1,325 (12.3%), worth $1.2M, since 2014.\n2. Column A11 has 120.";
        assert_eq!(checked(answer, "FROM t", row.clone()), "");
        let warning = checked("There are 1,326, or 12.4%.", "FROM t", row);
        assert!(
            warning.starts_with("no query returned 1,326, 12.4,")
                && warning.contains("not verified"),
            "{warning}"
        );
    }

    #[test]
    fn only_a_share_stands_behind_a_percentage() {
        let row = json!({"weight": 0.473});
        assert!(checked("It is 47.3%.", "SELECT weight FROM t", row.clone()).contains("47.3"));
        assert_eq!(
            checked("It is 47.3%.", "SELECT a / b AS weight FROM t", row),
            ""
        );
    }

    #[test]
    fn a_key_among_many_rows_is_no_percentage() {
        let rows = Rows {
            columns: vec![Column::new("id", "BIGINT")],
            rows: (0..50).map(|id| vec![json!(id)]).collect(),
            total: 50,
        };
        let known = known::in_result("FROM t", &rows);
        assert_eq!(warnings("Order 12 is late.", &known).len(), 0);
        assert_eq!(warnings("About 12% are late.", &known).len(), 1);
    }

    #[test]
    fn a_change_must_keep_its_direction() {
        let row = json!({"level": 120, "pct_change": 12.5, "net": -8, "drop": 3});
        for wrong in [
            "Sales fell by about 12.5%.",
            "A 12.5% decline.",
            "It was -12.5%.",
            "It rose 8.",
        ] {
            assert!(
                checked(wrong, "FROM t", row.clone()).starts_with("the answer gives"),
                "{wrong}"
            );
        }
        for right in [
            "Sales rose 12.5%.",
            "They fell to 120, down 8.",
            "It fell 3.",
            "Costs fell; 12.5% is new.",
        ] {
            assert_eq!(checked(right, "FROM t", row.clone()), "", "{right}");
        }
    }
}
