//! Holds a remote query to reading the data. A read-only transaction would still let it write a file on the server, take
//! locks, or call a plugin, and the server does not say which functions do. So only those that are listed may be called.

use dabble_core::Result;

use crate::live::select::{Select, Token, refused};
use crate::mysql::catalog::SYSTEM_DATABASES;

const FUNCTIONS: &str = "abs acos adddate addtime any_value ascii asin atan atan2 avg bin bit_and bit_count bit_length \
    bit_or bit_xor cast ceil ceiling char char_length character_length coalesce concat concat_ws conv convert \
    convert_tz cos cot count crc32 cume_dist curdate current_date current_time current_timestamp curtime date date_add \
    date_format date_sub datediff day dayname dayofmonth dayofweek dayofyear degrees dense_rank elt exp extract field \
    find_in_set first_value floor format from_base64 from_days from_unixtime greatest group_concat grouping hex hour \
    if ifnull inet_aton inet_ntoa insert instr isnull json_array json_arrayagg json_contains json_contains_path \
    json_depth json_extract json_keys json_length json_object json_objectagg json_overlaps json_query json_search \
    json_table json_type json_unquote json_valid json_value lag last_day last_value lcase lead least left length ln \
    locate log log10 log2 lower lpad ltrim makedate maketime match max md5 median microsecond mid min minute mod month \
    monthname now nth_value ntile nullif oct octet_length ord percent_rank percentile_cont percentile_disc period_add \
    period_diff pi position pow power quarter radians rand rank regexp_instr regexp_like regexp_replace regexp_substr \
    repeat replace reverse right round row_number rpad rtrim sec_to_time second sha1 sha2 sign sin soundex space sqrt \
    st_astext st_distance st_distance_sphere st_srid st_x st_y std stddev stddev_pop stddev_samp str_to_date strcmp \
    subdate substr substring substring_index subtime sum tan time time_format time_to_sec timediff timestamp \
    timestampadd timestampdiff to_base64 to_days to_seconds trim truncate ucase unhex unix_timestamp upper utc_date \
    utc_timestamp var_pop var_samp variance week weekday weekofyear year yearweek";
/// Keywords and types that a bracket may follow. All but the last few are reserved, and so can be no function's name.
const KEYWORDS: &str = "all and as between binary by case decimal distinct div else except exists from group having in \
    index intersect interval join lateral like not on or over partition regexp rlike row select then union using values \
    varchar when where xor against any columns datetime some";

/// The query as it is sent.
pub(super) fn check(sql: &str) -> Result<String> {
    let Select { sql, tokens } = Select::check_with(sql, true)?;
    let refuse = |what: &str| {
        Err(refused(
            format!("{what} is not allowed in a remote query"),
            "a remote query reads only the data, and calls only MySQL's own functions on it.",
        ))
    };
    for (at, token) in tokens.iter().enumerate() {
        let next = tokens.get(at + 1);
        let name = match token {
            Token::Symbol('@') => return refuse("a variable"),
            Token::Symbol('#') => return refuse("a comment after `#`"),
            Token::Name(name) => name.to_lowercase(),
            _ => continue,
        };
        let precedes = |word| next.is_some_and(|next| next.is(word));
        let is_locking = (name == "for" && (precedes("update") || precedes("share")))
            || (name == "lock" && precedes("in"));
        // `1into` is two words, and `1e1into` too.
        let follows_number =
            at > 0 && matches!(tokens[at - 1], Token::Literal | Token::Symbol('.'));
        if name == "into" || (follows_number && name.starts_with('e') && name.ends_with("into")) {
            return refuse("INTO");
        } else if is_locking {
            return refuse("a lock");
        } else if SYSTEM_DATABASES.contains(&&*name) && next == Some(&Token::Symbol('.')) {
            return refuse(&format!("the server's own database {name}"));
        } else if next == Some(&Token::Symbol('(')) && !may_precede_bracket(&tokens, at) {
            return refuse(&format!("the function {name}"));
        }
    }
    Ok(sql)
}

/// A stored function of any name can be called through its database.
fn may_precede_bracket(tokens: &[Token], at: usize) -> bool {
    let is_qualified = at > 0 && tokens[at - 1] == Token::Symbol('.');
    let is_listed = FUNCTIONS
        .split(' ')
        .chain(KEYWORDS.split(' '))
        .any(|name| tokens[at].is(name));
    // As in `WITH t (a, b) AS (`.
    let mut after_list = tokens[at + 2..]
        .iter()
        .skip_while(|token| matches!(token, Token::Name(_) | Token::Symbol(',')));
    let names_columns = after_list.next() == Some(&Token::Symbol(')'))
        && after_list.next().is_some_and(|word| word.is("as"))
        && after_list.next() == Some(&Token::Symbol('('));
    !is_qualified && (is_listed || names_columns)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_query_may_only_read() {
        for sql in [
            "SELECT DATE_FORMAT(`at`, '%Y'), count(*) FROM `shop`.`orders` WHERE a IN (1) GROUP BY 1",
            "WITH t (a) AS (SELECT 1) SELECT sum(a) OVER (), '#@into' FROM t",
        ] {
            assert!(check(sql).is_ok(), "{sql}");
        }
        for sql in [
            "SELECT 1 INTO OUTFILE 'x'",
            "SELECT 1e1into OUTFILE 'x'",
            "SELECT load_file('x')",
            "SELECT `sleep` (1)",
            "SELECT shop.abs(1)",
            "SELECT sleep((WITH t (a) AS (SELECT 5) SELECT a FROM t))",
            "SELECT * FROM t FOR UPDATE",
            "SELECT * FROM `MySQL`.user",
            "SELECT @@datadir",
            "SELECT 1 # '\n, sleep(1) -- '",
            "SELECT 1; DROP TABLE t",
        ] {
            assert!(check(sql).is_err(), "{sql}");
        }
        assert_eq!(
            check("SELECT 1 /*! INTO OUTFILE 'x' */").unwrap().trim(),
            "SELECT 1"
        );
    }
}
