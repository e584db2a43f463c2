//! Which of a project's definitions an answer rests on, and which it should have followed.

use dabble_catalog::is_named_in;
use dabble_core::CancellationToken;

use dabble_core::words::{is_among, split_name};

use crate::planner::Conclusion;
use crate::{Context, Definition};

#[derive(Default)]
pub(crate) struct Used {
    pub definitions: Vec<Definition>,
    pub warnings: Vec<String>,
}

/// `queries` are those behind the answer's result.
pub(crate) fn used(
    context: &Context,
    question: &str,
    conclusion: &Conclusion,
    queries: &[&str],
    cancel: &CancellationToken,
) -> Used {
    let knowledge = context.dataset().knowledge();
    if queries.is_empty() {
        return Used::default();
    }
    let catalog = context.catalog(cancel);
    let all = knowledge.metrics.iter();
    let (followed, warnings) = match &conclusion.metrics {
        Some(names) => (
            all.filter(|metric| names.contains(&metric.name)).collect(),
            Vec::new(),
        ),
        None if all.clone().any(|metric| is_named_in(metric, question)) => {
            catalog.metrics_named(question, queries)
        }
        // Unasked for, a plain sum or count is no sign that a definition was used.
        None => (
            all.filter(|metric| metric.filter.is_some() && catalog.follow_metric(queries, metric))
                .collect(),
            Vec::new(),
        ),
    };

    let metrics = followed.iter().map(|metric| Definition {
        name: metric.name.clone(),
        text: metric.formula(),
    });
    let is_fiscal = |word: &String| {
        is_among(
            word.trim_end_matches(|c: char| c.is_ascii_digit()),
            "fiscal financial fy",
        )
    };
    let year = knowledge
        .fiscal_year
        .filter(|_| split_name(question).iter().any(is_fiscal));
    let year = year.map(|year| Definition {
        name: "fiscal year".to_owned(),
        text: year.to_string(),
    });
    Used {
        definitions: metrics.chain(year).collect(),
        warnings,
    }
}
