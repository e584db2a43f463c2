//! The form that the system prompt asks of an answer: its text, a `Reading:` line and a `Result:` line.

use super::Conclusion;

const EMPHASIS: [char; 4] = ['*', '_', '`', ' '];
const RESULT: &str = "result";

/// A `Result:` in a line of the answer.
struct Marker<'a> {
    /// The query's number, from 1, unless it names none.
    query: Option<usize>,
    /// The rest of the line, which stays in the answer.
    kept: &'a str,
}

/// Takes an answer apart. Text in any other form is all answer. `queries` has the step of each query.
pub(super) fn read(reply: &str, queries: &[u32]) -> Conclusion {
    let mut conclusion = Conclusion {
        result: queries.last().copied(),
        ..Conclusion::default()
    };
    let mut lines = Vec::new();
    for line in reply.trim().lines() {
        let marker = find_marker(line);
        let line = marker.as_ref().map_or(line, |marker| marker.kept);
        match labelled(line, "reading") {
            Some(sentence) if !lines.is_empty() && conclusion.reading.is_none() => {
                conclusion.reading = Some(sentence.to_owned());
            }
            _ if line.is_empty() && marker.is_some() => {}
            _ => lines.push(line),
        }
        match marker.map(|marker| marker.query) {
            None => {}
            Some(None) => conclusion.result = None,
            Some(Some(number)) => match queries.get(number.wrapping_sub(1)) {
                Some(step) => conclusion.result = Some(*step),
                None => conclusion
                    .warnings
                    .push(unknown_query(number, queries.len())),
            },
        }
    }
    conclusion.text = if lines.is_empty() {
        reply.trim().to_owned()
    } else {
        lines.join("\n").trim().to_owned()
    };
    conclusion.declined = labelled(&conclusion.text, "cannot answer").is_some();
    conclusion.result.take_if(|_| conclusion.declined);
    conclusion
}

/// A draft without its `Result:` line, which is not meant for people.
pub(super) fn without_result_line(draft: &str) -> String {
    let mut lines: Vec<_> = draft
        .lines()
        .filter(|line| labelled(line, RESULT).is_none())
        .collect();
    lines.pop_if(|last| RESULT.starts_with(&last.trim_matches(EMPHASIS).to_lowercase()));
    lines.join("\n").trim().to_owned()
}

fn unknown_query(number: usize, queries: usize) -> String {
    let instead = match queries {
        0 => "it ran no query".to_owned(),
        last => format!(
            "the rows shown are those of its last query, q{last}, and may not be the ones that it meant"
        ),
    };
    format!("the model gave q{number} as its result, but there is no such query; {instead}")
}

fn find_marker(line: &str) -> Option<Marker<'_>> {
    line.to_ascii_lowercase()
        .match_indices(RESULT)
        .find_map(|(at, _)| marker_at(line, at))
}

/// "Result: Q1 2024 sold most" and "Result: none of them did" are sentences of the answer, and no marker.
fn marker_at(line: &str, at: usize) -> Option<Marker<'_>> {
    let before = line[..at].trim_end_matches(|c| EMPHASIS.contains(&c) || "-#([".contains(c));
    let named = labelled(&line[at..], RESULT)?
        .trim_start_matches('`')
        .replacen("query ", "q", 1);
    let (word, rest) = named.split_at(
        named
            .find(|c: char| !c.is_alphanumeric())
            .unwrap_or(named.len()),
    );
    let is_bare = is_empty_or_aside(rest);
    let numbered = |letter| word.strip_prefix(letter)?.parse().ok();
    let query = match (numbered('q'), numbered('Q')) {
        (Some(number), _) if before.is_empty() || before.ends_with('.') && is_bare => Some(number),
        (_, Some(number)) if before.is_empty() && is_bare => Some(number),
        _ if before.is_empty() && is_bare && word.eq_ignore_ascii_case("none") => None,
        _ => return None,
    };
    Some(Marker {
        query,
        kept: if is_bare { before } else { line },
    })
}

/// Whether this is at most an aside such as "(the first)". One with a name or a figure may be the answer itself.
fn is_empty_or_aside(text: &str) -> bool {
    let text = text.trim_matches(|c| EMPHASIS.contains(&c) || ".)]".contains(c));
    text.is_empty()
        || text
            .strip_prefix('(')
            .is_some_and(|aside| aside.chars().all(|c| c.is_lowercase() || c == ' '))
}

/// What follows `Label:`, in bold or not.
fn labelled<'a>(line: &'a str, label: &str) -> Option<&'a str> {
    let (start, rest) = line.split_once(':')?;
    start
        .trim_matches(EMPHASIS)
        .eq_ignore_ascii_case(label)
        .then(|| rest.trim_matches(['*', '_', ' ']))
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
            ("\nResult: query 1", Some(3)),
            (" Result: q1", Some(3)),
            (" (Result: q1)", Some(3)),
            ("\nResult: None.", None),
            ("\nResult: none (nothing to show)", None),
        ] {
            let read = read(&format!("It is 5.{line}"), &QUERIES);
            assert_eq!(
                (read.text.as_str(), read.result, read.warnings.len()),
                ("It is 5.", result, 0),
                "{line}"
            );
        }
    }

    #[test]
    fn a_line_that_says_more_stays_in_the_answer() {
        for (text, result) in [
            ("Result: Q1 2024 sold most.", 5),
            ("See.\nResult: Q1 (January to March)", 5),
            ("See.\nResult: none of them did.", 5),
            ("I looked for refunds. Result: none.", 5),
            ("Sales rose. Result: q1 had 120 and q2 had 340.", 5),
            ("The best result: q1", 5),
            ("Result: 1", 5),
            ("I counted.\nResult: q1 (784 reviews)", 3),
            ("I ranked.\nResult: q1 - Brno leads", 3),
        ] {
            let read = read(text, &QUERIES);
            assert_eq!((read.text.as_str(), read.result), (text, Some(result)));
        }
    }

    #[test]
    fn a_reading_keeps_its_code() {
        assert_eq!(
            read("5.\n**Reading:** `status` is paid.", &[])
                .reading
                .unwrap(),
            "`status` is paid."
        );
    }

    #[test]
    fn an_unknown_number_is_a_warning() {
        for (number, queries) in [(0, &QUERIES[..]), (7, &QUERIES), (1, &[])] {
            let read = read(&format!("It is 5.\nResult: q{number}"), queries);
            assert_eq!(
                (read.text.as_str(), read.result),
                ("It is 5.", queries.last().copied())
            );
            assert!(read.warnings[0].contains(&format!(
                "gave q{number} as its result, but there is no such query"
            )));
        }
    }

    #[test]
    fn a_draft_never_shows_the_result_line() {
        let text = "It is 5.\nReading: all.\n**Result:** q1";
        let drafts: Vec<_> = (0..=text.len())
            .map(|end| without_result_line(&text[..end]))
            .collect();
        assert!(
            drafts.windows(2).all(|pair| pair[1].starts_with(&pair[0])),
            "{drafts:?}"
        );
        assert_eq!(drafts.last().unwrap(), "It is 5.\nReading: all.");
    }
}
