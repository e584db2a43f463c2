//! Finds how a value is really spelled, and where.

mod row_key;

use std::time::Duration;

use dabble_core::sql::{ident, literal};
use dabble_core::written::{Mark, WrittenNumber};
use dabble_core::{Column, DataType, Error, ErrorKind, Result, Table};
use dabble_sandbox::as_text;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::budget::Budget;
use crate::{Catalog, Family, STACKED_COLUMNS, number, words};

const PATIENCE: Duration = Duration::from_secs(20);
const LONGEST_TEXT: usize = 500;
/// A longer cell is given as an excerpt around the match.
const LONGEST_VALUE: usize = 200;
/// In a longer cell, the words of a misspelled phrase are within this many characters of its longest.
const NEARBY: usize = 120;
const PER_COLUMN: usize = 8;
const PER_COLUMN_OF_PROSE: usize = 2;
/// The scans in one query.
const BATCH: usize = 60;
/// The cells that one scan of several small tables reads.
const POOLED_CELLS: u64 = 1_000_000;
const LARGE_ROWS: u64 = 100_000;
/// Opening this many tables takes seconds.
const LARGE_FAMILY: usize = 200;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Matches {
    /// The closest first.
    pub matches: Vec<Match>,
    /// Whether more matched than are listed.
    pub truncated: bool,
    /// The tables that the time did not reach, and large families once the value has been found.
    pub unsearched: Vec<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Match {
    pub table: String,
    pub column: String,
    /// A number for a numeric column, else text.
    pub value: Value,
    pub count: u64,
    #[serde(rename = "match")]
    pub likeness: Likeness,
    /// Whether `value` is only the part of a long cell around the match.
    pub excerpt: bool,
    /// The rows of this column that match in the same way, whatever their value.
    pub column_count: u64,
    /// The key of the row, by column, where only one row has the value and its table has a key.
    pub row: Option<Map<String, Value>>,
}

/// The closest first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Likeness {
    Exact,
    /// Also spaces around the value.
    Case,
    Accents,
    Part,
    Typo,
}

/// A query for the matches in some columns.
struct Scan<'a> {
    columns: Vec<(&'a Table, &'a Column)>,
    sql: String,
}

/// What to look for.
struct Needle<'a> {
    text: &'a str,
    /// Whether to allow a typo in each word of a longer cell, which is slow.
    by_word: bool,
}

impl Catalog<'_> {
    /// Searches one table, or all of them.
    pub fn search_values(&self, text: &str, table: Option<&str>, limit: usize) -> Result<Matches> {
        if text.trim().is_empty() || text.chars().count() > LONGEST_TEXT {
            return Err(Error::of(
                ErrorKind::Usage,
                format!("the text to search for must have 1 to {LONGEST_TEXT} characters"),
            )
            .hint("give a value, or a part of one."));
        }
        let own = match table {
            Some(name) => vec![self.table(name)?],
            None => self.sandbox.scratch_tables(self.cancel)?,
        };
        let mut tables: Vec<_> = own
            .iter()
            .chain(if table.is_none() {
                self.entries()
            } else {
                Vec::new()
            })
            .collect();
        tables.retain(|table| table.rows > 0);
        tables.sort_by_key(|table| table.rows);

        let budget = Budget::new(*self, PATIENCE);
        let mut found = self.scan_all(
            &tables,
            &Needle {
                text,
                by_word: false,
            },
            budget,
        );
        if found.matches.is_empty() && found.unsearched.is_empty() && typos_allowed(text) > 0 {
            found = self.scan_all(
                &tables,
                &Needle {
                    text,
                    by_word: true,
                },
                budget.at_most(PATIENCE / 2),
            );
        }
        let length = |found: &Match| {
            found
                .value
                .as_str()
                .map_or(0, |text| text.len().max(1).ilog2())
        };
        found.matches.sort_by_key(|found| {
            (
                found.likeness,
                found.excerpt,
                length(found),
                std::cmp::Reverse(found.count),
            )
        });
        found.truncated |= found.matches.len() > limit;
        found.matches.truncate(limit);
        self.add_row_keys(&mut found.matches, &tables);
        budget.finish()?;
        Ok(found)
    }

    fn scan_all(&self, tables: &[&Table], needle: &Needle<'_>, budget: Budget<'_>) -> Matches {
        let pooled = self.pooled_scans(tables, needle);
        let scans: Vec<_> = tables
            .iter()
            .flat_map(|table| self.scans_of(table, needle))
            .collect();
        let mut found = Matches::default();
        // A large table gets queries of its own, so that running out of time on it loses nothing else.
        let small = scans.partition_point(|scan| scan.columns[0].0.rows < LARGE_ROWS);
        for batch in pooled
            .chunks(1)
            .chain(scans[..small].chunks(BATCH))
            .chain(scans[small..].chunks(1))
        {
            let parts: Vec<_> = batch
                .iter()
                .enumerate()
                .map(|(at, scan)| format!("SELECT {at}, * FROM ({})", scan.sql))
                .collect();
            let is_slow = |scan: &Scan<'_>| {
                let (table, column) = scan.columns[0];
                self.family(&table.name).is_some_and(|family| {
                    family.members.len() > LARGE_FAMILY && family.member_column() != column.name
                })
            };
            let is_needless = batch.iter().all(is_slow)
                && found
                    .matches
                    .iter()
                    .any(|found| found.likeness <= Likeness::Accents);
            let sql = format!(
                "FROM ({}) ORDER BY 1, 8, 2, 4 DESC, 3",
                parts.join(" UNION ALL ")
            );
            let Some(rows) = (!is_needless).then(|| budget.rows(&sql)).flatten() else {
                for (table, _) in batch.iter().flat_map(|scan| &scan.columns) {
                    if !found.unsearched.contains(&table.name) {
                        found.unsearched.push(table.name.clone());
                    }
                }
                continue;
            };
            for rows in rows.rows.chunk_by(|a, b| a[0] == b[0] && a[7] == b[7]) {
                let scan = &batch[number(&rows[0][0]) as usize];
                let (table, column) = scan.columns[number(&rows[0][7]) as usize];
                let mut matches: Vec<_> = rows
                    .iter()
                    .map(|row| read_match(table, column, &row[1..]))
                    .collect();
                let mut excerpts = 0;
                matches.retain(|found| {
                    excerpts += usize::from(found.excerpt);
                    !found.excerpt || excerpts <= PER_COLUMN_OF_PROSE
                });
                found.truncated |= number(&rows[0][6]) > matches.len() as u64;
                found.matches.extend(matches);
            }
        }
        found
    }

    /// Planning a scan for each column takes longer than reading a small table does.
    fn is_pooled(&self, table: &Table, column: &Column) -> bool {
        table.rows < LARGE_ROWS
            && column.data_type.holds_text()
            && self.family(&table.name).is_none()
    }

    /// Scans that each read many text columns of small tables as one.
    fn pooled_scans<'t>(&self, tables: &[&'t Table], needle: &Needle<'_>) -> Vec<Scan<'t>> {
        let all = tables
            .iter()
            .flat_map(|table| table.columns.iter().map(move |column| (*table, column)));
        let mut all = all
            .filter(|(table, column)| self.is_pooled(table, column))
            .peekable();
        let mut scans = Vec::new();
        while all.peek().is_some() {
            let mut cells = 0;
            let pool = std::iter::from_fn(|| {
                let next = all.next_if(|_| cells < POOLED_CELLS)?;
                cells += next.0.rows;
                Some(next)
            });
            let columns: Vec<_> = pool.take(STACKED_COLUMNS).collect();
            let mut end = 0;
            let selects = columns.chunk_by(|a, b| a.0.name == b.0.name).map(|own| {
                end += own.len();
                let cells: Vec<_> = own.iter().map(|(_, column)| cell(column)).collect();
                format!(
                    "SELECT unnest(range({}, {end})) AS c, unnest([{}]) AS x FROM {}",
                    end - own.len(),
                    cells.join(", "),
                    ident(&own[0].0.name)
                )
            });
            let sql = needle.scan_texts(&format!(
                "SELECT c, any_value(x) AS v, count(*) AS n FROM ({}) GROUP BY c, x",
                selects.collect::<Vec<_>>().join(" UNION ALL ")
            ));
            scans.push(Scan { columns, sql });
        }
        scans
    }

    /// A scan for each column that is not pooled.
    fn scans_of<'t>(&self, table: &'t Table, needle: &Needle<'_>) -> Vec<Scan<'t>> {
        let family = self.family(&table.name);
        let name = ident(&table.name);
        let columns = table.columns.iter().enumerate();
        let scans = columns
            .filter(|(_, column)| !self.is_pooled(table, column))
            .filter_map(|(at, column)| {
                let counted = match family {
                    Some(family) if at == 0 => members(family),
                    _ if self.repeats_much(table, at) => counted(&cell(column), &name),
                    _ => format!("SELECT {} AS v, 1 AS n FROM {name}", cell(column)),
                };
                Some(Scan {
                    columns: vec![(table, column)],
                    sql: needle.scan(column, &counted)?,
                })
            });
        scans.collect()
    }

    /// Whether it pays to count a column's values before comparing them.
    fn repeats_much(&self, table: &Table, column: usize) -> bool {
        table.rows >= LARGE_ROWS
            && table.columns[column].is_text()
            && self
                .profile(table)
                .is_ok_and(|profile| profile.columns[column].distinct < table.rows / 5)
    }
}

/// The values of an expression that are spelled most like `text`.
pub(crate) fn nearest_values(
    budget: Budget<'_>,
    expression: &str,
    source: &str,
    text: &str,
) -> Vec<String> {
    let scan = Needle {
        text,
        by_word: false,
    }
    .scan_text(&counted(&format!("({expression})::VARCHAR"), source));
    let rows = budget.rows(&scan).unwrap_or_default().rows;
    rows.iter()
        .filter(|row| row[4] == false)
        .filter_map(|row| as_text(&row[1]))
        .take(3)
        .collect()
}

impl Needle<'_> {
    /// A query over `counted`, which has a value `v` and its weight `n`. Its columns are the likeness, the value, its
    /// count, the count of its likeness, whether it is an excerpt, the number of values that match, and the place of the
    /// column among those scanned.
    fn scan(&self, column: &Column, counted: &str) -> Option<String> {
        let text = self.text.trim();
        let equal = |condition: String| {
            let cells = "0, v::VARCHAR, sum(n), sum(sum(n)) OVER (), false, count(*) OVER (), 0";
            (!self.by_word).then(|| {
                format!("SELECT {cells} FROM ({counted}) WHERE {condition} GROUP BY v ORDER BY v LIMIT {PER_COLUMN}")
            })
        };
        if column.is_number() {
            // 50% may be stored as 50 or as 0.5, so it is not searched for as a number.
            let digits = WrittenNumber::parse(text.trim_end_matches('.'))
                .filter(|number| number.unit != "%")?
                .value(Mark::Point)?
                .spell();
            // A cast to the column's type would round, and one to DOUBLE would blur long integers.
            let digits = literal(&digits);
            let data_type = &column.data_type;
            let is_same = format!("v = try_cast({digits} AS {data_type})");
            equal(if *data_type == DataType::Float {
                is_same
            } else {
                format!("{is_same} AND v::DOUBLE = try_cast({digits} AS DOUBLE)")
            })
        } else if column.is_moment() {
            let is_date = text.len() >= 10
                && text.as_bytes()[4] == b'-'
                && text.as_bytes()[..4].iter().all(u8::is_ascii_digit);
            is_date.then(|| {
                equal(format!(
                    "starts_with(v::VARCHAR, {})",
                    literal(&text.replace('T', " "))
                ))
            })?
        } else {
            column
                .data_type
                .holds_text()
                .then(|| self.scan_text(counted))
        }
    }

    fn scan_text(&self, counted: &str) -> String {
        self.scan_texts(&format!("SELECT 0 AS c, * FROM ({counted})"))
    }

    /// The same for several columns, which `counted` tells apart by `c`.
    fn scan_texts(&self, counted: &str) -> String {
        let text = literal(self.text.trim());
        let needle = folded(&text);
        let length = self.text.trim().chars().count();
        let words = words::plain(self.text);
        // Where the match is, in a long cell.
        let mut hit = needle.clone();
        let typo = match typos_allowed(self.text) {
            0 => "false".to_owned(),
            _ if self.by_word => {
                let longest = words
                    .iter()
                    .max_by_key(|word| word.len())
                    .map_or("", String::as_str);
                hit = format!("{}[1]", words_like("f", longest));
                let around = format!(
                    "substr(f, greatest(instr(f, {hit}) - {NEARBY}, 1), {length} + 2 * {NEARBY})"
                );
                let each = words
                    .iter()
                    .take(8)
                    .map(|word| format!("len({}) > 0", words_like(&around, word)));
                // A typo seldom spoils both halves of a word, and looking for those is cheap.
                let longest: Vec<_> = longest.chars().collect();
                let piece = longest.len().saturating_sub(1) / 2;
                let [start, end] = [&longest[..piece], &longest[longest.len() - piece..]]
                    .map(|half| literal(&String::from_iter(half)));
                format!(
                    "CASE WHEN contains(f, {start}) OR contains(f, {end}) THEN {} END",
                    each.collect::<Vec<_>>().join(" AND ")
                )
            }
            most => {
                let [f, needle] = by_letters("f", self.text);
                format!(
                    "CASE WHEN abs(length(f) - {length}) > {most} THEN false WHEN levenshtein({f}, {needle}) > 2 * {most} \
                     THEN false ELSE damerau_levenshtein({f}, {needle}) <= {most} END"
                )
            }
        };
        // One or two letters are inside most text, and a number is inside many longer ones.
        let is_word = format!(
            "regexp_matches(f, '(^|[^\\pL\\pN])' || regexp_escape({needle}) || '($|[^\\pL\\pN])')"
        );
        let needs_bounds =
            self.text.is_ascii() && (length < 3 || !self.text.contains(char::is_alphabetic));
        let part = format!(
            "contains(f, {needle}){}",
            if needs_bounds {
                format!(" AND {is_word}")
            } else {
                String::new()
            }
        );
        let order = format!("likeness, {is_word} DESC, n DESC, length(v), v");
        format!(
            "SELECT likeness, CASE WHEN length(v) > {LONGEST_VALUE}
                 THEN substr(v, greatest(instr(f, {hit}) - 60, 1), {length} + 120) ELSE v END,
               n, sum(n) OVER (PARTITION BY c, likeness), length(v) > {LONGEST_VALUE}, count(*) OVER (PARTITION BY c), c
             FROM (
               SELECT c, v, f, sum(n) AS n, CASE WHEN v = {} THEN 0 WHEN lower(trim(v)) = lower({text}) THEN 1
                 WHEN trim(f) = {needle} THEN 2 WHEN {part} THEN 3 ELSE 4 END AS likeness
               FROM (SELECT c, v, n, lower(strip_accents(v)) AS f FROM ({counted})) WHERE {part} OR {typo} GROUP BY c, v, f)
             QUALIFY row_number() OVER (PARTITION BY c ORDER BY {order}) <= {PER_COLUMN} ORDER BY {order}",
            literal(self.text),
        )
    }
}

/// Each value `v` once, with its count `n`. The aggregate keeps DuckDB from moving a costly filter before the grouping.
pub(crate) fn counted(expression: &str, source: &str) -> String {
    format!(
        "SELECT any_value(x) AS v, count(*) AS n FROM (SELECT {expression} AS x FROM {source}) GROUP BY x"
    )
}

/// SQL for text without its case, its accents and the spaces around it.
pub(crate) fn folded(text: &str) -> String {
    format!("lower(strip_accents(trim({text})))")
}

/// SQL for the list of the words of a folded text that are `word`, or a typo of it.
fn words_like(text: &str, word: &str) -> String {
    let most = typos_allowed(word);
    let length = word.chars().count();
    let [w, word] = by_letters("w", word);
    format!(
        "[w FOR w IN regexp_split_to_array({text}, '[^\\pL\\pN]+') \
         IF CASE WHEN abs(length(w) - {length}) <= {most} THEN damerau_levenshtein({w}, {word}) <= {most} END]"
    )
}

/// SQL for a folded value and for `text`, with one byte to a letter, since DuckDB's edit distances count bytes.
fn by_letters(value: &str, text: &str) -> [String; 2] {
    let needle = folded(&literal(text));
    if text.is_ascii() {
        return [value.to_owned(), needle];
    }
    // Folded text has no capitals, so those can stand for the letters that matter.
    let letters = format!(r"left(regexp_replace({needle}, '[\x00-\x7f]', '', 'g'), 26)");
    [value, &needle].map(|folded| {
        format!(
            r"regexp_replace(translate({folded}, {letters}, 'ABCDEFGHIJKLMNOPQRSTUVWXYZ'), '[^\x00-\x7f]', '?', 'g')"
        )
    })
}

/// Codes and short words that differ by a letter are different things.
fn typos_allowed(text: &str) -> usize {
    match text.chars().filter(|c| c.is_alphabetic()).count() {
        _ if text.contains(|c: char| c.is_ascii_digit()) && !text.trim().contains(' ') => 0,
        0..4 => 0,
        4..8 => 1,
        _ => 2,
    }
}

fn cell(column: &Column) -> String {
    let name = ident(&column.name);
    if column.is_number() || column.is_moment() {
        name
    } else {
        format!("{name}::VARCHAR")
    }
}

fn members(family: &Family) -> String {
    let rows: Vec<_> = family
        .members
        .iter()
        .map(|member| member.rows.to_string())
        .collect();
    format!(
        "FROM {} labels(v) POSITIONAL JOIN (SELECT unnest([{}]) AS n)",
        family.labels(),
        rows.join(", ")
    )
}

fn read_match(table: &Table, column: &Column, row: &[Value]) -> Match {
    let likenesses = [
        Likeness::Exact,
        Likeness::Case,
        Likeness::Accents,
        Likeness::Part,
    ];
    let as_number = row[1]
        .as_str()
        .filter(|_| column.is_number())
        .and_then(|digits| digits.parse().ok());
    Match {
        table: table.name.clone(),
        column: column.name.clone(),
        value: as_number.map_or_else(|| row[1].clone(), Value::Number),
        count: number(&row[2]),
        likeness: likenesses
            .get(number(&row[0]) as usize)
            .copied()
            .unwrap_or(Likeness::Typo),
        excerpt: row[4] == true,
        column_count: number(&row[3]),
        row: None,
    }
}
