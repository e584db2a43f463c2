//! Finds the figures in a model's answer that no tool returned.

use dabble_core::text::some_of;
use dabble_sandbox::as_text;

use crate::planner::Step;
use crate::{Exchange, Question};

/// A number as it was written.
struct Figure<'a> {
    spelling: &'a str,
    value: f64,
    /// The place value of its last digit: 0.01 for `1.25`.
    unit: f64,
    after: &'a str,
}

pub(crate) fn warn_of_unsourced_numbers(
    answer: &str,
    question: &Question,
    earlier: &[Exchange],
    steps: &[Step],
) -> Option<String> {
    let mut texts = vec![question.text.clone(), question.background.clone()];
    texts.extend(
        earlier
            .iter()
            .map(|exchange| format!("{} {}", exchange.question, exchange.answer)),
    );
    for output in steps.iter().filter_map(|step| step.output.as_ref().ok()) {
        texts.push(output.text.clone());
        if let Some(query) = &output.query {
            texts.push(query.sql.clone());
            texts.extend(query.rows.rows.iter().flatten().filter_map(as_text));
        }
    }
    let missing = missing(answer, &texts);
    let count = missing.len();
    let list = some_of(&missing, 5);
    (count > 0).then(|| {
        format!(
            "no query returned {list}, which the answer states; check {}",
            if count == 1 { "it" } else { "them" }
        )
    })
}

fn missing<'a>(answer: &'a str, texts: &[String]) -> Vec<&'a str> {
    // A comma may group thousands or separate a list, so known text is read both ways.
    let readings = texts
        .iter()
        .flat_map(|text| std::iter::once(text.as_str()).chain(text.split(',')));
    let known: Vec<f64> = readings
        .flat_map(figures)
        .map(|figure| figure.value)
        .collect();
    let mut missing = Vec::new();
    for line in answer.lines() {
        let item = line
            .trim_start()
            .trim_start_matches(|c: char| c.is_ascii_digit());
        let line = item
            .strip_prefix(". ")
            .or(item.strip_prefix(") "))
            .unwrap_or(line);
        for figure in figures(line) {
            let starts_word = line[..line.len() - figure.after.len() - figure.spelling.len()]
                .ends_with(|c: char| c.is_alphabetic() || c == '_');
            if !starts_word && !figure.is_among(&known) && !missing.contains(&figure.spelling) {
                missing.push(figure.spelling);
            }
        }
    }
    missing
}

impl Figure<'_> {
    /// Whether a known number rounds to it, as it stands or under the word that follows it.
    fn is_among(&self, known: &[f64]) -> bool {
        let word: String = self
            .after
            .trim_start()
            .chars()
            .take_while(|c| c.is_alphabetic() || *c == '%')
            .collect();
        let scale = match word.to_lowercase().as_str() {
            "%" | "percent" | "per" => 0.01,
            "k" | "thousand" => 1e3,
            "m" | "million" => 1e6,
            "b" | "bn" | "billion" => 1e9,
            _ => 1.0,
        };
        let rounds_to_it = |value: f64| (value - self.value).abs() <= self.unit * 0.500_001;
        known
            .iter()
            .any(|&value| rounds_to_it(value) || rounds_to_it(value / scale))
    }
}

/// Signs are left out: a fall of 3 is written with or without one.
fn figures(text: &str) -> Vec<Figure<'_>> {
    let bytes = text.as_bytes();
    let digits = |from: usize| {
        bytes
            .iter()
            .skip(from)
            .take_while(|byte| byte.is_ascii_digit())
            .count()
    };
    let mut found = Vec::new();
    let mut at = 0;
    while let Some(offset) = bytes[at..].iter().position(u8::is_ascii_digit) {
        let start = at + offset;
        at = start + digits(start);
        while bytes.get(at) == Some(&b',') && digits(at + 1) == 3 {
            at += 4;
        }
        let decimals = if bytes.get(at) == Some(&b'.') {
            digits(at + 1)
        } else {
            0
        };
        at += decimals + usize::from(decimals > 0);
        let spelling = &text[start..at];
        let value = spelling.replace(',', "").parse().unwrap_or(f64::NAN);
        found.push(Figure {
            spelling,
            value,
            unit: 0.1f64.powi(decimals as i32),
            after: &text[at..],
        });
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rounding_and_units_are_no_invention() {
        let known = ["1325 | 0.12345 | 1249999.5 | 2014-03-01 | [7,120]".to_owned()];
        let answer = "1. There are 1,325 (12.3%), worth $1.2M, since 2014.\n2. Column A11 has 120.";
        assert_eq!(missing(answer, &known), [""; 0]);
        assert_eq!(
            missing("There are 1,326, or 12.4%.", &known),
            ["1,326", "12.4"]
        );
    }
}
