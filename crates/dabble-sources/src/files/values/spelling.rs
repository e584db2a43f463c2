//! What a column's name and the spelling of its numbers say that their values do not: `1.10` may be a version.

use super::Origin;

/// What a column holds, by its name.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Meaning {
    Version,
    Code,
    Amount,
    Duration,
    Unknown,
}

const AMOUNTS: &str = "price cost amount total sum fee rate value revenue sales tax balance salary weight score preis betrag prix";
const MEANINGS: [(Meaning, &str); 4] = [
    (
        Meaning::Version,
        "version versions ver versión versione versie firmware semver",
    ),
    (
        Meaning::Code,
        "code id key sku part ref reference release rev revision build section chapter clause paragraph article \
         question item wbs icd tariff",
    ),
    (Meaning::Amount, AMOUNTS),
    (
        Meaning::Duration,
        "duration elapsed runtime length worked spent took dauer durée duración",
    ),
];

impl Meaning {
    /// The last word that means anything decides, so `price_version` is a version and `version_price` an amount. Only
    /// filler may follow the word for a code, since `item_height` is none.
    pub fn of(name: &str) -> Self {
        let is_filler =
            |word: &String| ["no", "nr", "num", "number", "name", "time"].contains(&word.as_str());
        let mut words = words(name);
        words.retain(|word| !is_filler(word));
        let known = words.iter().rev().enumerate().find_map(|(place, word)| {
            let lists_it = |(_, list): &&(Self, &str)| list.split(' ').any(|known| known == word);
            Some((place, MEANINGS.iter().find(lists_it)?.0))
        });
        let is_amount = |word: &String| AMOUNTS.split(' ').any(|known| known == word);
        match known {
            Some((_, Self::Code)) if words.iter().any(is_amount) => Self::Amount,
            Some((0, meaning)) | Some((_, meaning @ (Self::Amount | Self::Duration))) => meaning,
            _ => Self::Unknown,
        }
    }
}

/// In lower case, and split where `appVersion` has its capital.
fn words(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    for c in name.chars() {
        if c.is_uppercase() && spaced.ends_with(char::is_lowercase) {
            spaced.push(' ');
        }
        spaced.push(c);
    }
    let words = spaced.split(|c: char| !c.is_alphabetic());
    words
        .filter(|word| !word.is_empty())
        .map(str::to_lowercase)
        .collect()
}

/// Versions with a first number below this are remembered.
const MAJORS: usize = 64;

/// How a column's numbers have been spelled so far.
#[derive(Debug, Clone, Default)]
pub(super) struct CodeSigns {
    /// The first with a fraction.
    fraction: Option<String>,
    /// The first whose last zero a number would lose, as of `1.10`.
    padded: Option<String>,
    /// The first like `1E5`, which no program writes for a number.
    bare_exponent: Option<String>,
    /// One of those is not as a person would type a number either, which `1e5` is.
    has_odd_exponent: bool,
    /// By the digit `d`, a bit for each `n` that was seen as `n.d`, and as `n.d0`.
    one_digit: [u64; 10],
    two_digits: [u64; 10],
    /// A bit for each length of a fraction.
    fraction_lengths: u64,
    /// One has a sign, a mark for thousands or a signed exponent, or is a sheet's own number.
    has_quantity: bool,
    /// One has a fraction past `.20`, which few versions reach.
    has_high_fraction: bool,
    /// One is like `1.05`.
    has_hundredths: bool,
    /// One is like `0.75`, as no section or part is numbered.
    has_share: bool,
    has_text_cell: bool,
    /// One is like `1,2`, with a comma and no cents.
    has_list: bool,
    /// One with a comma also has a sign or a point.
    has_comma_amount: bool,
}

impl CodeSigns {
    pub fn add(&mut self, text: &str, origin: Origin) {
        let is_whole =
            |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
        self.has_text_cell |= origin == Origin::TextCell;
        let Some(at) = text.bytes().position(|byte| !byte.is_ascii_digit()) else {
            return;
        };
        let (whole, rest) = text.split_at(at);
        let (mark, after) = rest.split_at_checked(1).unwrap_or_default();
        let is_simple = origin != Origin::ValueCell && is_whole(whole) && is_whole(after);
        match mark {
            "." if is_simple => self.add_fraction(text, whole, after),
            "E" | "e" if is_simple => {
                self.bare_exponent.get_or_insert_with(|| text.to_owned());
                self.has_odd_exponent |= mark == "E" || whole.len() > 1;
            }
            "," if is_simple => self.has_list |= after.len() != 2,
            _ => {
                self.has_quantity = true;
                self.has_comma_amount |= text.contains(',');
            }
        }
    }

    fn add_fraction(&mut self, text: &str, whole: &str, fraction: &str) {
        self.fraction.get_or_insert_with(|| text.to_owned());
        self.fraction_lengths |= 1 << fraction.len().min(63);
        if fraction.ends_with('0') && !fraction.starts_with('0') {
            self.padded.get_or_insert_with(|| text.to_owned());
        }
        let major = whole.parse::<usize>().ok().filter(|major| *major < MAJORS);
        let bit = major.map_or(0, |major| 1 << major);
        self.has_high_fraction |= fraction.len() > 2 || (fraction.len() == 2 && fraction > "20");
        self.has_share |= whole == "0";
        match *fraction.as_bytes() {
            [b'0', _, ..] => self.has_hundredths = true,
            [digit] => self.one_digit[usize::from(digit - b'0')] |= bit,
            [digit, b'0'] => self.two_digits[usize::from(digit - b'0')] |= bit,
            _ => {}
        }
    }

    pub fn merge(&mut self, later: Self) {
        self.fraction = self.fraction.take().or(later.fraction);
        self.padded = self.padded.take().or(later.padded);
        self.bare_exponent = self.bare_exponent.take().or(later.bare_exponent);
        self.has_odd_exponent |= later.has_odd_exponent;
        for digit in 0..10 {
            self.one_digit[digit] |= later.one_digit[digit];
            self.two_digits[digit] |= later.two_digits[digit];
        }
        self.fraction_lengths |= later.fraction_lengths;
        self.has_quantity |= later.has_quantity;
        self.has_high_fraction |= later.has_high_fraction;
        self.has_hundredths |= later.has_hundredths;
        self.has_share |= later.has_share;
        self.has_text_cell |= later.has_text_cell;
        self.has_list |= later.has_list;
        self.has_comma_amount |= later.has_comma_amount;
    }

    /// A value that shows the column to hold versions or codes.
    pub fn code(&self, meaning: Meaning) -> Option<&str> {
        let exponent = self.bare_exponent.as_deref();
        let padded = self.padded.as_deref();
        let counts_past_nine = (self.one_digit[8] | self.one_digit[9]) & self.two_digits[1] != 0
            && !self.has_hundredths
            && !self.has_high_fraction;
        // Amounts that were exported as text all have the same number of decimals, or drop their last zeros.
        let is_typed_as_text = self.has_text_cell && self.fraction_lengths.count_ones() > 1;
        match meaning {
            Meaning::Version => padded.or(exponent).or(self.fraction.as_deref()),
            Meaning::Code => padded.filter(|_| !self.has_share).or(exponent),
            Meaning::Amount | Meaning::Duration => None,
            Meaning::Unknown if self.has_quantity => None,
            Meaning::Unknown if self.fraction.is_none() => {
                exponent.filter(|_| self.has_odd_exponent)
            }
            Meaning::Unknown => padded.filter(|_| counts_past_nine || is_typed_as_text),
        }
    }

    /// A value such as `1.1`, if `1.10` was seen too and nothing shows them to be amounts.
    pub fn merged(&self) -> Option<String> {
        let both = |digit: usize| self.one_digit[digit] & self.two_digits[digit];
        let digit = (1..10).find(|digit| both(*digit) != 0)?;
        (!self.has_hundredths && !self.has_quantity)
            .then(|| format!("{}.{digit}", both(digit).trailing_zeros()))
    }

    /// Whether its commas are decimal marks, and not the separators of lists such as `1,2`.
    pub fn are_amounts(&self) -> bool {
        self.has_comma_amount || !self.has_list
    }
}
