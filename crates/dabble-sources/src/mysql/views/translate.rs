//! MySQL's expressions and SELECTs in DuckDB's SQL. What is not known to mean the same is refused.

use dabble_core::sql::{ident, literal};
use dabble_core::text::shorten;
use dabble_core::{Error, Result};

use crate::mysql::catalog::Expression;
use crate::mysql::lexer::Tokens;
use crate::mysql::types::MyType;
use crate::sql::tokens::Token;

/// How MySQL's usual collations compare.
pub(super) const COLLATION: &str = "COLLATE NOCASE.NOACCENT";

/// For the functions of these names that DuckDB lacks, or has with another meaning.
pub(super) const MACROS: &str = "
    CREATE TEMP MACRO mysql_left(whole, most) AS left(whole, if(most < 0, 0, most));
    CREATE TEMP MACRO mysql_right(whole, most) AS right(whole, if(most < 0, 0, most));
    CREATE TEMP MACRO mysql_rest(whole, place) AS
        if(place = 0 OR -place > length(whole), left(whole, 0), substr(whole, place));
    CREATE TEMP MACRO mysql_substr(whole, place) AS mysql_rest(whole, place),
        (whole, place, most) AS mysql_left(mysql_rest(whole, place), most);
    CREATE TEMP MACRO mysql_datediff(a, b) AS a::DATE - b::DATE;
    CREATE TEMP MACRO mysql_to_days(moment) AS moment::DATE - DATE '0001-01-01' + 366;
    CREATE TEMP MACRO mysql_date(moment) AS moment::DATE;
    CREATE TEMP MACRO mysql_json_unquote(value) AS coalesce(value::JSON ->> '$', value::VARCHAR);
    CREATE TEMP MACRO mysql_date_format(moment, format) AS
        CASE WHEN regexp_matches(format, '%[^YymdH]') THEN error('DATE_FORMAT has other letters in DuckDB')
        ELSE strftime(moment, format) END;
    CREATE TEMP MACRO mysql_join(items) AS list_aggregate(items, 'string_agg', ','),
        (items, separator) AS list_aggregate(items, 'string_agg', separator)";

/// The functions that are the same in both, and the keywords that a bracket may follow.
const SAME: &str = "abs avg ceil ceiling coalesce concat_ws count day dayofmonth dense_rank floor hour if ifnull \
    json_extract lag lcase lead lower ltrim max min minute month nullif quarter rank replace reverse round \
    row_number rtrim sum trim ucase upper year cast decimal \
    all and any as between by case distinct else exists from having in join not on or over select then union using when where";
/// Keywords whose meaning DuckDB lacks, or has otherwise.
const OTHERWISE: &str = "against binary collate localtime localtimestamp current_date current_time current_timestamp \
    current_user member regexp rlike rollup sounds unsigned xor";

/// What a bracket's commas and its end become.
#[derive(Clone, Copy)]
struct Bracket {
    comma: &'static str,
    end: &'static str,
}

const PLAIN: Bracket = Bracket {
    comma: ",",
    end: ")",
};

/// MySQL subtracts dates as numbers such as 20240131, and sorts an enum by the order of its members.
pub(super) fn check_columns(
    source: &Expression,
    kinds: impl Fn(&str) -> Vec<MyType>,
) -> Result<()> {
    let mut tokens = Tokens::with(&source.text, source.quoting);
    let mut is_ordering = false;
    loop {
        is_ordering |= tokens.words("order by");
        let kinds = match tokens.take() {
            Token::End | Token::Invalid(_) => return Ok(()),
            Token::Word(name) => kinds(name),
            Token::Quoted(name) => kinds(&name),
            _ => continue,
        };
        let mut ahead = tokens.clone();
        let is_added = (ahead.symbol("+") || ahead.symbol("-")) && !ahead.is_word("interval");
        for kind in kinds {
            match kind {
                MyType::Date | MyType::DateTime(_) | MyType::Timestamp(_) | MyType::Time(_)
                    if is_added =>
                {
                    return Err(only_mysql("a date as a number"));
                }
                MyType::Enum(_) | MyType::Set(_) if is_ordering => {
                    return Err(only_mysql("the order of an enum"));
                }
                _ => {}
            }
        }
    }
}

/// `column` gives what stands for a name, where that is not the name itself.
pub(super) fn translate(
    source: &Expression,
    column: impl Fn(&str) -> Option<String>,
) -> Result<String> {
    let mut tokens = Tokens::with(&source.text, source.quoting);
    let mut brackets = Vec::new();
    let mut parts = Vec::new();
    loop {
        if tokens
            .any_word(&[
                "with check option",
                "with cascaded check option",
                "with local check option",
            ])
            .is_some()
        {
            continue;
        } else if tokens.any_word(&["charset", "character set"]).is_some() {
            tokens.take();
            continue;
        }
        parts.push(match tokens.take() {
            Token::End => return Ok(parts.join(" ")),
            Token::Invalid(why) => return Err(unknown(why)),
            Token::Number(digits) => digits.to_owned(),
            Token::String(text) => literal(&text),
            Token::Quoted(name) if tokens.is_symbol("(") => return Err(unknown(&name)),
            Token::Quoted(name) => column(&name).unwrap_or_else(|| ident(&name)),
            Token::Word(name) if tokens.symbol("(") => {
                let (start, bracket) = call(&name.to_ascii_lowercase())?;
                brackets.push(bracket);
                start
            }
            // The character set of a string.
            Token::Word(name)
                if name.starts_with('_') && matches!(tokens.peek(), Token::String(_)) =>
            {
                continue;
            }
            Token::Word(name) => match (name.to_ascii_lowercase().as_str(), brackets.last_mut()) {
                ("separator", Some(bracket)) => {
                    *bracket = PLAIN;
                    "),".to_owned()
                }
                // The rest of a CONVERT. All text is UTF-8 here.
                ("using", _) if tokens.name().is_ok() => continue,
                ("div", _) => "//".to_owned(),
                ("mod", _) => "%".to_owned(),
                ("signed", _) => "BIGINT".to_owned(),
                ("decimal", _) => "DECIMAL(10, 0)".to_owned(),
                (word, _)
                    if OTHERWISE.split(' ').any(|known| known == word)
                        || word.starts_with(|c: char| c.is_ascii_digit()) =>
                {
                    return Err(unknown(name));
                }
                _ => column(name).unwrap_or_else(|| name.to_owned()),
            },
            Token::Symbol("(") => {
                brackets.push(PLAIN);
                "(".to_owned()
            }
            Token::Symbol(")") => brackets.pop().unwrap_or(PLAIN).end.to_owned(),
            Token::Symbol(",") => brackets.last().unwrap_or(&PLAIN).comma.to_owned(),
            Token::Symbol("<=>") => "IS NOT DISTINCT FROM".to_owned(),
            Token::Symbol(
                same @ ("." | "*" | "+" | "-" | "/" | "%" | "=" | "<" | ">" | "<=" | ">=" | "<>"
                | "!="),
            ) => same.to_owned(),
            Token::Symbol(other) => return Err(unknown(other)),
        });
    }
}

/// What a function's name and its opening bracket become.
fn call(name: &str) -> Result<(String, Bracket)> {
    let renamed = match name {
        // A NULL makes all of it NULL.
        "concat" => {
            return Ok((
                "(CAST((".to_owned(),
                Bracket {
                    comma: ") AS VARCHAR) || CAST((",
                    end: ") AS VARCHAR))",
                },
            ));
        }
        "group_concat" => {
            return Ok((
                "mysql_join(list(".to_owned(),
                Bracket {
                    comma: ",",
                    end: "))",
                },
            ));
        }
        "convert" => {
            return Ok((
                "(".to_owned(),
                Bracket {
                    comma: "CONVERT to a type",
                    end: ")",
                },
            ));
        }
        "length" | "octet_length" => "strlen",
        "char_length" | "character_length" => "length",
        "substr" | "substring" => "mysql_substr",
        "date" | "datediff" | "date_format" | "json_unquote" | "left" | "right" | "to_days" => {
            &format!("mysql_{name}")
        }
        _ if SAME.split(' ').any(|known| known == name) => name,
        _ => return Err(unknown(name)),
    };
    Ok((format!("{renamed}("), PLAIN))
}

fn unknown(word: &str) -> Error {
    only_mysql(&shorten(&word.to_uppercase(), 40))
}

fn only_mysql(what: &str) -> Error {
    Error::new(format!("it uses {what}, which only MySQL can evaluate"))
}
