//! The rules for table and column names.

use std::collections::HashSet;

use super::TablePath;

/// Characters outside letters, digits and `_` become `_`.
pub fn sanitize(name: &str) -> String {
    match name {
        "" => "_".to_owned(),
        _ => name
            .chars()
            .map(|c| if c.is_alphanumeric() { c } else { '_' })
            .collect(),
    }
}

/// A table's path in its source, in which the default schema has no part.
pub fn path_in(database: Option<&str>, schema: &str, table: &str) -> TablePath {
    let schema = Some(schema).filter(|schema| !["public", "main"].contains(schema));
    database
        .into_iter()
        .chain(schema)
        .chain([table])
        .map(str::to_owned)
        .collect()
}

/// Makes names distinct whatever their case, by a suffix that collides with no other name.
/// Of several equal names, the first of the lowest `rank` stays unchanged.
pub fn distinct<R: Ord>(wanted: &[String], rank: impl Fn(usize) -> R) -> Vec<String> {
    let mut reserved: HashSet<String> = wanted.iter().map(|name| name.to_lowercase()).collect();
    let mut unclaimed = reserved.clone();
    let mut names = wanted.to_vec();
    let mut order: Vec<usize> = (0..wanted.len()).collect();
    order.sort_by_key(|&index| rank(index));
    for index in order {
        if !unclaimed.remove(&wanted[index].to_lowercase()) {
            let mut suffixed = (2..).map(|n| format!("{}_{n}", wanted[index]));
            names[index] = suffixed
                .find(|name| reserved.insert(name.to_lowercase()))
                .unwrap_or_default();
        }
    }
    names
}

/// Columns keep their names, where DuckDB allows it. Also returns a note for each one that could not.
pub fn columns(original: &[String]) -> (Vec<String>, Vec<String>) {
    let wanted: Vec<String> = original
        .iter()
        .enumerate()
        .map(|(index, name)| {
            if name.is_empty() {
                format!("column{}", index + 1)
            } else {
                name.replace('\0', "_")
            }
        })
        .collect();
    let names = distinct(&wanted, |index| wanted[index] != original[index]);
    let notes = renamings(original.iter().zip(&names).map(|(a, b)| (&**a, &**b)));
    (names, notes)
}

/// A note for each column whose original name and new name differ.
pub fn renamings<'a>(names: impl Iterator<Item = (&'a str, &'a str)>) -> Vec<String> {
    names
        .filter(|(original, name)| original != name)
        .map(|(original, name)| match original {
            "" => format!("a column with no name is called {name}"),
            _ => format!(
                "column {original:?} is called {name}: another column has that name, case aside"
            ),
        })
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_suffix_collides_with_nothing() {
        let names = ["a", "A", "a_2", "", "column4"].map(String::from);
        assert_eq!(
            columns(&names).0,
            ["a", "A_3", "a_2", "column4_2", "column4"]
        );
    }

    #[test]
    fn letters_of_any_script_stay() {
        assert_eq!(sanitize("cafés 2024-q1"), "cafés_2024_q1");
    }
}
