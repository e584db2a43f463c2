//! The form that the system prompt asks of an answer: its text, a `Reading:` line and a `Result:` line.

use super::Conclusion;

const EMPHASIS: [char; 4] = ['*', '_', '`', ' '];
const RESULT: &str = "result";

/// What a `Result:` line names.
enum Named {
    Nothing,
    /// From 1.
    Query(usize),
}

/// Takes an answer apart. Text in any other form is all answer. `queries` has the step of each query.
pub(super) fn read(reply: &str, queries: &[u32]) -> Conclusion {
    let mut conclusion = Conclusion { result: queries.last().copied(), ..Conclusion::default() };
    let mut lines = Vec::new();
    for line in reply.trim().lines() {
        let (line, named) = split_result(line).map_or((line, None), |(before, named)| (before, Some(named)));
        match labelled(line, "reading") {
            Some(sentence) if !lines.is_empty() && conclusion.reading.is_none() => {
                conclusion.reading = Some(sentence.to_owned());
            }
            _ if line.is_empty() && named.is_some() => {}
            _ => lines.push(line),
        }
        match named {
            None => {}
            Some(Named::Nothing) => conclusion.result = None,
            Some(Named::Query(number)) => match queries.get(number.wrapping_sub(1)) {
                Some(step) => conclusion.result = Some(*step),
                None => conclusion.warnings.push(unknown_query(number, queries.len())),
            },
        }
    }
    conclusion.text = if lines.is_empty() { reply.trim().to_owned() } else { lines.join("\n").trim().to_owned() };
    conclusion.declined = labelled(&conclusion.text, "cannot answer").is_some();
    conclusion.result.take_if(|_| conclusion.declined);
    conclusion
}

/// A draft without its `Result:` line, which is not meant for people.
pub(super) fn readable(draft: &str) -> String {
    let mut lines: Vec<_> = draft.lines().filter(|line| labelled(line, RESULT).is_none()).collect();
    lines.pop_if(|last| RESULT.starts_with(&last.trim_matches(EMPHASIS).to_lowercase()));
    lines.join("\n").trim().to_owned()
}

fn unknown_query(number: usize, queries: usize) -> String {
    let instead = match queries {
        0 => "it ran no query".to_owned(),
        last => format!("the rows shown are those of its last query, q{last}, and may not be the ones that it meant"),
    };
    format!("the model gave q{number} as its result, but there is no such query; {instead}")
}

/// The text before a `Result:` that starts a line or a sentence, and what it names.
fn split_result(line: &str) -> Option<(&str, Named)> {
    line.to_ascii_lowercase().match_indices(RESULT).find_map(|(at, _)| {
        let before = line[..at].trim_end_matches(|c| EMPHASIS.contains(&c) || "-#([".contains(c));
        let named = named(labelled(&line[at..], RESULT)?)?;
        (before.is_empty() || before.ends_with('.')).then_some((before, named))
    })
}

/// None for a sentence such as "Q1 2024 sold most" or "none of them did", which is part of the answer.
fn named(text: &str) -> Option<Named> {
    let text = text.replacen("query ", "q", usize::from(text.starts_with("query ")));
    let (word, rest) = text.split_at(text.find(|c: char| !c.is_alphanumeric()).unwrap_or(text.len()));
    let rest = rest.trim_matches(|c| EMPHASIS.contains(&c) || ".]".contains(c));
    let is_all = matches!(rest, "" | ")") || rest.starts_with('(') && rest.ends_with(')');
    if word.eq_ignore_ascii_case("none") {
        return is_all.then_some(Named::Nothing);
    }
    let number = word.strip_prefix('q').or(word.strip_prefix('Q').filter(|_| is_all))?;
    number.parse().ok().map(Named::Query)
}

/// What follows `Label:`, in bold or not.
fn labelled<'a>(line: &'a str, label: &str) -> Option<&'a str> {
    let (start, rest) = line.split_once(':')?;
    start
        .trim_matches(EMPHASIS)
        .eq_ignore_ascii_case(label)
        .then(|| rest.trim_matches(['*', '_', ' ']).trim_start_matches('`'))
}

#[cfg(test)]
mod tests {
    use super::*;

    const QUERIES: [u32; 2] = [3, 5];

    #[test]
    fn a_result_line_is_read_however_it_is_dressed() {
        for (line, result) in [
            ("\nResult: q1", Some(3)),
            ("\nResult: q1 (the first)", Some(3)),
            ("\n\n**Result:** `q1`.", Some(3)),
            ("\n- result: Q1 (the result by month)", Some(3)),
            ("\nResult: q1, which has the totals", Some(3)),
            ("\nResult: query 1", Some(3)),
            (" Result: q1", Some(3)),
            (" (Result: Q1)", Some(3)),
            ("\nResult: None.", None),
            ("\nResult: none (nothing to show)", None),
        ] {
            let read = read(&format!("It is 5.{line}"), &QUERIES);
            assert_eq!((read.text.as_str(), read.result, read.warnings.len()), ("It is 5.", result, 0), "{line}");
        }
    }

    #[test]
    fn a_sentence_that_only_looks_like_one_stays_in_the_answer() {
        for text in
            ["Result: Q1 2024 sold most.", "See.\nResult: none of them did.", "The best result: q1", "Result: 1"]
        {
            let read = read(text, &QUERIES);
            assert_eq!((read.text.as_str(), read.result), (text, Some(5)));
        }
    }

    #[test]
    fn an_unknown_number_is_a_warning() {
        for (number, queries) in [(0, &QUERIES[..]), (7, &QUERIES), (1, &[])] {
            let read = read(&format!("It is 5.\nResult: q{number}"), queries);
            assert_eq!((read.text.as_str(), read.result), ("It is 5.", queries.last().copied()));
            assert!(read.warnings[0].contains(&format!("gave q{number} as its result, but there is no such query")));
        }
    }

    #[test]
    fn a_draft_never_shows_the_result_line() {
        let text = "It is 5.\nReading: all.\n**Result:** q1";
        let drafts: Vec<_> = (0..=text.len()).map(|end| readable(&text[..end])).collect();
        assert!(drafts.windows(2).all(|pair| pair[1].starts_with(&pair[0])), "{drafts:?}");
        assert_eq!(drafts.last().unwrap(), "It is 5.\nReading: all.");
    }
}
