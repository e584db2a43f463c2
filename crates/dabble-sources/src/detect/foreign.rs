//! What dabble knows by sight and does not read. Taken for a CSV, such a file would load as one column of lines.

use std::sync::LazyLock;

use dabble_core::Error;
use regex::bytes::Regex;

const IN_PANDAS: &str =
    "save it as Parquet or CSV, in the program that wrote it or with pandas or R.";
const UNPACK: &str = "unpack it, and load what is inside.";
const NO_TABLE: &str = "load the file that its data comes from.";
const AS_JSON: &str = "convert it to JSON.";
const AS_CSV: &str = "have the program write CSV or JSON.";

/// The offset and the bytes that mark a format, its name, and the way out.
const MAGIC: &[(usize, &[u8], &str, &str)] = &[
    (0, b"<stata_dta>", "a Stata file", IN_PANDAS),
    (0, b"$FL2@(#)", "an SPSS file", IN_PANDAS),
    (0, b"$FL3@(#)", "an SPSS file", IN_PANDAS),
    (46, b"SPSS PORT FILE", "an SPSS file", IN_PANDAS),
    (12, b"\xc2\xea\x81\x60", "a SAS file", IN_PANDAS),
    (
        0,
        b"HEADER RECORD*******LIB",
        "a SAS transport file",
        IN_PANDAS,
    ),
    (0, b"RDX2\nX\n", "an R data file", IN_PANDAS),
    (0, b"RDX3\nX\n", "an R data file", IN_PANDAS),
    (0, b"X\n\0\0\0", "an R data file", IN_PANDAS),
    (0, b"MATLAB 5.0 MAT", "a MATLAB file", IN_PANDAS),
    (0, b"\x89HDF\r\n", "an HDF5 file", IN_PANDAS),
    (0, b"CDF\x01\0", "a NetCDF file", IN_PANDAS),
    (0, b"\x93NUMPY", "a NumPy file", IN_PANDAS),
    (0, b"\x80\x04\x95", "a Python pickle", IN_PANDAS),
    (0, b"\x80\x05\x95", "a Python pickle", IN_PANDAS),
    (0, b"FEA1\0", "a Feather file of version 1", IN_PANDAS),
    (0, b"Obj\x01", "an Avro file", IN_PANDAS),
    (4, b"Standard Jet DB", "an Access database", IN_PANDAS),
    (4, b"Standard ACE DB", "an Access database", IN_PANDAS),
    (0, b"%PDF-", "a PDF document", NO_TABLE),
    (0, b"{\\rtf", "an RTF document", NO_TABLE),
    (0, b"\x89PNG", "an image", NO_TABLE),
    (6, b"JFIF\0", "an image", NO_TABLE),
    (4, b"1AY&SY", "a bzip2 archive", UNPACK),
    (0, b"\xfd7zXZ", "an xz archive", UNPACK),
    (0, b"7z\xbc\xaf", "a 7z archive", UNPACK),
    (0, b"Rar!\x1a", "a RAR archive", UNPACK),
];

/// A kind of text.
struct Language {
    name: &'static str,
    way_out: &'static str,
    /// Matches the start of such a text.
    opening: Regex,
    /// Matches most of its lines. `None` if the opening is proof enough.
    line: Option<Regex>,
}

static LANGUAGES: LazyLock<Vec<Language>> = LazyLock::new(|| {
    let pattern = |pattern: &str| {
        Regex::new(&format!("(?-u)^(?:{pattern})")).expect("the patterns are tested")
    };
    let language = |name, way_out, opening: &str, line: Option<&str>| Language {
        name,
        way_out,
        opening: pattern(opening),
        line: line.map(pattern),
    };
    let comments = r"(?:[ \t]*(?:#.*)?\r?\n)*";
    let yaml_key = r#"(?:- +)?["']?[A-Z_]*[a-z][A-Za-z0-9_.-]*["']?:(?:[ \r\n]|$)"#;
    let toml_line = r"\[\[?[A-Za-z][^,;\t\]]*\]\]?[ \r]*(?:\n|$)|[A-Za-z_][A-Za-z0-9_.-]* *=";
    vec![
        language(
            "a web page",
            "a download may have given a page in place of the file. If it has the table, end its name in .html.",
            r"(?s:<\?.*?\?>\s*|<!--.*?-->\s*)*(?i:<!doctype html|<(?:html|head|body|table)\b)",
            None,
        ),
        language(
            "a web archive (MHTML)",
            "open it in Excel or a browser, and save it as xlsx or as plain HTML.",
            "MIME-Version:",
            None,
        ),
        language(
            "XML",
            "if it opens in Excel, save it as xlsx; or convert it with pandas' `read_xml` and `to_parquet`.",
            r"<[?!]|<[A-Za-z][^<>]*>[ \t\r\n]*<|<[A-Za-z][^<>]*/>|<[A-Za-z][^<>]*>[^,;\t]*</",
            None,
        ),
        language(
            "JavaScript",
            "keep only the JSON in it, from the first `[` or `{` to the last `]` or `}`.",
            r"(?://.*\n[ \r\n]*)*(?:(?:(?:export +)?(?:var|let|const) +[A-Za-z0-9_$]+|(?:window|module)\.[A-Za-z0-9_$.]+) *=|export default |[A-Za-z_$][A-Za-z0-9_$.]*\([\[{])",
            None,
        ),
        language(
            "a program's source",
            NO_TABLE,
            r#"#!/|"{3}[A-Z\n][^,]*"{3}\r?\n|(?:def|class) \w+\(|#include *<|(?:from [a-z_.]+ )?import [a-z_.]+(?: as [a-z_]+)?\r?\n"#,
            None,
        ),
        language(
            "a table drawn for a terminal",
            AS_CSV,
            r"┌|╭|╔|┏|-\[ RECORD 1 \]|\*{3,} 1\. row \*",
            None,
        ),
        language(
            "a log",
            AS_CSV,
            r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d,\d{3} ",
            None,
        ),
        language(
            "a shell's output",
            AS_CSV,
            r"total [0-9.]+[KMG]?\r?\n[-dl][-r][-w]|[-dl](?:[-r][-w][-xst]){3}|(?:[a-z0-9_-]+@[^ \n]+)?\$ [a-z./]",
            None,
        ),
        language(
            "an SQL script that is no dump of Postgres, MySQL or SQLite",
            "run it in its database, and load that or an export of it.",
            r"(?:[ \t]*(?:(?:--|# ).*|(?s:/\*.*?\*/);?)?\r?\n)*(?:(?i:create (?:or replace |temp\w* )?(?:table|view|database|schema) |insert into |use [^ ,\n]+;?\r?\n|lock tables |with \w+ as ?\()|SELECT[ \r\n][^;]*FROM[ \r\n]|SET [A-Z_]+ ON)",
            Some(r"[^\x00]"),
        ),
        language(
            "YAML",
            AS_JSON,
            &format!(r"{comments}(?:---[ \r]*\n{comments}(?:- |{yaml_key})|%YAML|{yaml_key})"),
            Some(&format!(r"[ #]|- |---|{yaml_key}")),
        ),
        language(
            "a TOML or INI file",
            AS_JSON,
            &format!("{comments}(?:{toml_line})"),
            Some(&format!(r"[ #;\]]|{toml_line}")),
        ),
        language(
            "Markdown",
            NO_TABLE,
            r"(?s:.*?\n)??#{1,6} [^\n]+\n(?s:.*)(?:\n#{2,6} |\n```|\]\(|\*\*|\n[-*] )|# [^\n]+\n\r?\n[^\n]+ [^\n]+ [^\n]+\.\r?(?:\n|$)",
            Some(r"[^\x00]"),
        ),
    ]
});

/// The refusal of a format that its first bytes tell.
pub(super) fn by_magic(head: &[u8]) -> Option<Error> {
    let has = |at: usize, magic: &[u8]| head.get(at..).is_some_and(|rest| rest.starts_with(magic));
    // Before version 13 its header is only a version, a byte order and a type, which BSON might have as a length.
    if matches!(head, [104..=115, 1 | 2, 1, 0, ..]) && !has(5, b"_id\0") {
        return Some(refusal("a Stata file", IN_PANDAS));
    }
    let (.., name, way_out) = MAGIC.iter().find(|(at, magic, ..)| has(*at, magic))?;
    Some(refusal(name, way_out))
}

/// The refusal of text that is no table. A sign that only its lines give counts for nothing above a table.
pub(super) fn by_text(head: &str, extension: &str) -> Option<Error> {
    let head = head.trim_start();
    let lines: Vec<_> = head
        .lines()
        .filter(|line| !line.trim().is_empty())
        .collect();
    let is_table = has_table(&lines);
    // Most files end here, and are spared the building of the patterns.
    let is_in_name = |c: char| c.is_alphanumeric() || " \t,;|\"_-.".contains(c);
    if is_table && lines[0].chars().all(is_in_name) {
        return None;
    }
    let is_in = |language: &&Language| match &language.line {
        // Plain prose is Markdown too, and only the file's name tells it from a list.
        _ if language.name == "Markdown" && extension == "md" => !is_table,
        None => language.opening.is_match(head.as_bytes()),
        Some(pattern) => {
            let matching = || {
                lines
                    .iter()
                    .filter(|line| pattern.is_match(line.as_bytes()))
                    .count()
            };
            !is_table
                && language.opening.is_match(head.as_bytes())
                && matching() * 5 >= lines.len() * 4
        }
    };
    let language = LANGUAGES.iter().find(is_in)?;
    let way_out = format!(
        "{} If it is a table after all, name its separator, as in `?sep=comma`.",
        language.way_out
    );
    Some(refusal(language.name, &way_out))
}

/// Whether most of the lines are rows of one length. Code is indented or ends its lines in punctuation.
fn has_table(lines: &[&str]) -> bool {
    let is_row = |line: &&&str| {
        !line.starts_with([' ', '#', '('])
            && !line.trim_end().ends_with(");")
            && !line.contains(": [")
    };
    [',', ';', '\t', '|'].into_iter().any(|separator| {
        let lengths: Vec<_> = lines
            .iter()
            .take(200)
            .filter(is_row)
            .map(|line| line.matches(separator).count())
            .collect();
        let runs = lengths
            .chunk_by(|a, b| a == b)
            .filter(|run| run[0] > 0 && run.len() > 1);
        let rows: usize = runs.map(<[usize]>::len).sum();
        rows * 4 > lines.len().min(200)
    })
}

fn refusal(name: &str, way_out: &str) -> Error {
    Error::new(format!("it is {name}, which dabble does not read")).hint(way_out)
}
