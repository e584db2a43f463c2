//! Postgres's array literals.

use std::borrow::Cow;

/// The items of `{a,"b c",NULL}`. `None` for several dimensions or bounds of its own, which no list holds.
pub(super) fn split(text: &str) -> Option<Vec<Option<Cow<'_, str>>>> {
    let mut rest = text
        .trim_ascii()
        .strip_prefix('{')?
        .strip_suffix('}')?
        .trim_ascii();
    let mut items = Vec::new();
    while !rest.is_empty() {
        if let Some(quoted) = rest.strip_prefix('"') {
            let (item, after) = take_quoted(quoted)?;
            items.push(Some(item.into()));
            rest = after.trim_ascii_start();
        } else {
            let (item, after) = rest.split_at(rest.find(',').unwrap_or(rest.len()));
            let item = item.trim_ascii_end();
            if item.is_empty() || item.contains(['{', '}', '"', '\\']) {
                return None;
            }
            items.push((!item.eq_ignore_ascii_case("null")).then_some(item.into()));
            rest = after;
        }
        if !rest.is_empty() {
            rest =
                Some(rest.strip_prefix(',')?.trim_ascii_start()).filter(|more| !more.is_empty())?;
        }
    }
    Some(items)
}

fn take_quoted(text: &str) -> Option<(String, &str)> {
    let mut item = String::new();
    let mut characters = text.chars();
    loop {
        match characters.next()? {
            '"' => return Some((item, characters.as_str())),
            '\\' => item.push(characters.next()?),
            other => item.push(other),
        }
    }
}

/// One item as an array literal writes it.
pub(super) fn quote(item: Option<&str>) -> String {
    item.map_or("NULL".to_owned(), |item| {
        format!("\"{}\"", item.replace('\\', "\\\\").replace('"', "\\\""))
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn only_one_dimension_is_a_list() {
        assert_eq!(
            split(r#"{ a b , NULL,"NULL"}"#).unwrap(),
            [Some("a b".into()), None, Some("NULL".into())]
        );
        for text in ["{{1,2},{3,4}}", "[0:1]={1,2}", "{1,}", "{\"a}"] {
            assert_eq!(split(text), None, "{text}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn round_trips(items in proptest::collection::vec(proptest::option::of("[a\"\\\\{}, é]{0,6}"), 0..5)) {
            let text = format!("{{{}}}", items.iter().map(|item| quote(item.as_deref())).collect::<Vec<_>>().join(","));
            let read: Vec<_> = split(&text).unwrap().into_iter().map(|item| item.map(Cow::into_owned)).collect();
            prop_assert_eq!(read, items);
        }
    }
}
