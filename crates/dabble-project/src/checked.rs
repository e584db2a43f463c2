//! Checked questions: which one a question is, and which ones it is like.

use dabble_core::knowledge::{CheckedQuestion, Knowledge};
use dabble_core::words::is_among;

use crate::ranking::Ranking;

/// Words that change nothing in what is asked.
const IDLE_WORDS: &str = "the our please";
const EXAMPLES: usize = 3;
const EXAMPLE_SHARE: f64 = 0.4;

/// The checked question that asks exactly this. A near one never counts: its SQL would answer something else.
pub fn matching<'a>(knowledge: &'a Knowledge, question: &str) -> Option<&'a CheckedQuestion> {
    let asked = wording(question);
    knowledge
        .questions
        .iter()
        .find(|checked| wording(&checked.ask) == asked)
}

/// The few that share most words with a question.
pub fn similar<'a>(knowledge: &'a Knowledge, question: &str) -> Vec<&'a CheckedQuestion> {
    let ranking = Ranking::of(knowledge.questions.iter().map(|checked| &checked.ask));
    let best = ranking.best(question, EXAMPLES, EXAMPLE_SHARE).into_iter();
    best.map(|at| &knowledge.questions[at]).collect()
}

pub fn is_same_question(one: &str, other: &str) -> bool {
    wording(one) == wording(other)
}

/// A question's words, without case, idle words and the punctuation around them. Signs and decimal points stay.
pub(crate) fn wording(question: &str) -> Vec<String> {
    let plain = question
        .to_lowercase()
        .replace('’', "'")
        .replace("what's ", "what is ");
    plain
        .split_whitespace()
        .map(|word| word.trim_start_matches(['"', '\'', '“', '‘', '¿']))
        .map(|word| {
            word.trim_end_matches(['?', '？', '!', '.', '。', ',', ':', ';', '"', '\'', '”'])
        })
        .filter(|word| !word.is_empty() && !is_among(word, IDLE_WORDS))
        .map(str::to_owned)
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_case_spacing_and_idle_words_may_differ() {
        assert!(is_same_question(
            "What is the revenue in 2024?",
            "  what’s our REVENUE in 2024 ? please"
        ));
        for (one, other) in [
            ("revenue in 2024", "revenue in 2025"),
            ("orders over 1.5", "orders over 15"),
            ("orders over .5", "orders over 5"),
            ("balance > 5", "balance < 5"),
            ("balance over -5", "balance over 5"),
            ("flights from Oslo to Rome", "flights from Rome to Oslo"),
            ("grade A stock", "grade stock"),
        ] {
            assert!(!is_same_question(one, other), "{one}");
        }
    }
}
