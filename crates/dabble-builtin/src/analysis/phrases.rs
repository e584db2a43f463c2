//! The words that ask for an analysis.

use std::ops::Range;

use dabble_catalog::Role;

use crate::periods::Unit;
use crate::query::Way;
use crate::schema::Schema;
use crate::words::{self, Token, is_among};

const POLITE: &str = "can could you please give show me us a an the";
const FORECASTING: &str =
    "forecast project predict estimate expected projected predicted forecasted";
const FALLING: &str =
    "drop dropped fall fell decline declined decrease decreased dip dipped shrink down lower low";
const RISING: &str =
    "rise rose increase increased grow grew jump jumped spike spiked up higher high";
const MOVING: &str = "change changed move moved go went so much";
const TESTING: &str =
    "is are was were there a an the does do did statistically significant significantly really";
const DIFFERING: &str =
    "difference differences different differ differs higher lower greater better worse";
const RELATING: &str = "correlation relation relationship correlated related";
const DUPLICATES: &str = "duplicate duplicates duplicated dedupe deduplicate dupes";
const FINDING: &str = "find list identify detect are is there any how many which what do we have \
    has possible likely near in among \
    of for rows records entries table data ?";

/// What "conversion" and "converted" share.
const STEM_LETTERS: usize = 6;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Request {
    /// With how many of which period, if that is said.
    Forecast(Option<(u32, Unit)>),
    /// With the way that the question says it went.
    Why(Option<Way>),
    Difference,
    Relation,
    Duplicates,
}

/// The question as it is being stripped. Spaces take the place of words, so that the others stay where they are.
struct Words<'a> {
    tokens: Vec<Token>,
    rest: String,
    schema: &'a Schema,
}

/// The request that a question makes, and the question without its words.
pub(crate) fn of(question: &str, schema: &Schema) -> Option<(Request, String)> {
    let readers = [Words::forecast, Words::why, Words::test, Words::duplicates];
    readers.into_iter().find_map(|read| {
        let mut words = Words {
            tokens: words::tokens(question),
            rest: question.to_owned(),
            schema,
        };
        read(&mut words).map(|request| (request, words.rest))
    })
}

impl Words<'_> {
    fn is(&self, at: usize, list: &str) -> bool {
        self.tokens
            .get(at)
            .is_some_and(|token| !token.is_quoted && is_among(&token.word, list))
    }

    fn find(&self, list: &str) -> Option<usize> {
        (0..self.tokens.len()).find(|at| self.is(*at, list))
    }

    /// The same, unless the data has a use of its own for the word, as a budget has for "forecast".
    fn find_unclaimed(&self, list: &str) -> Option<usize> {
        let is_claimed = |word: &str| {
            let word = words::singular(word);
            self.schema.meanings(&word).is_some()
                || self
                    .schema
                    .category_values()
                    .any(|(_, value)| value.eq_ignore_ascii_case(&word))
        };
        self.find(list)
            .filter(|at| !is_claimed(&self.tokens[*at].word))
    }

    /// How many of the words from `from` on are in the list.
    fn run(&self, from: usize, list: &str) -> usize {
        (from..self.tokens.len())
            .take_while(|at| self.is(*at, list))
            .count()
    }

    /// `word` is no longer than the one that it replaces.
    fn replace(&mut self, at: usize, word: &str) {
        let span = self.tokens[at].span.clone();
        self.rest
            .replace_range(span.clone(), &format!("{word:width$}", width = span.len()));
    }

    fn blank(&mut self, places: Range<usize>) {
        places.for_each(|at| self.replace(at, ""));
    }

    /// A capital in mid-sentence marks a value, such as the variant A.
    fn blank_all(&mut self, list: &str) {
        for at in 0..self.tokens.len() {
            if self.is(at, list) && !self.tokens[at].is_proper {
                self.replace(at, "");
            }
        }
    }

    fn forecast(&mut self) -> Option<Request> {
        let horizon = self.horizon();
        let start = self.run(0, POLITE);
        if horizon.is_some() && self.is(0, "what how") && self.find("will").is_some() {
            self.blank_all("will be have get make look like");
        } else if horizon.is_some() && self.is(start, FORECASTING) {
            self.blank(0..start + 1 + self.run(start + 1, "of for"));
        } else {
            let at = if horizon.is_some() {
                self.find("forecast")
            } else {
                self.find_unclaimed("forecast")
            }?;
            self.blank(at..at + 1 + self.run(at + 1, "of"));
        }
        Some(Request::Forecast(horizon))
    }

    /// "for the next 3 months", "next quarter", "6 weeks ahead", "a 3 month forecast".
    fn horizon(&mut self) -> Option<(u32, Unit)> {
        let (places, horizon) = (0..self.tokens.len()).find_map(|start| {
            let is_next = self.is(start, "next coming");
            let from = start + usize::from(is_next);
            let number = words::number(self.tokens.get(from..).filter(|rest| !rest.is_empty())?);
            let (count, length) = number.map_or(Some((1, 0)), |(count, length)| {
                Some((count.parse().ok()?, length))
            })?;
            let unit = Unit::named(self.tokens.get(from + length)?.word.trim_end_matches("'s"))?;
            let is_ahead = self.is(from + length + 1, "ahead");
            let before = (0..start)
                .rev()
                .take_while(|at| self.is(*at, "for over in the"))
                .count();
            (is_next
                || is_ahead
                || (length > 0 && start == self.run(0, POLITE) && self.find("forecast").is_some()))
            .then_some((
                start - before..from + length + 1 + usize::from(is_ahead),
                (count, unit),
            ))
        })?;
        self.blank(places);
        Some(horizon)
    }

    fn why(&mut self) -> Option<Request> {
        let opening = if self.is(0, "why") {
            1 + self.run(1, "did has have is are was were does do there a an the")
        } else {
            let verb = self.run(0, "what");
            self.is(verb, "caused drove explains explain")
                .then(|| verb + 1 + self.run(verb + 1, "the"))?
        };
        let way = self
            .find(FALLING)
            .map(|_| Way::Down)
            .or(self.find(RISING).map(|_| Way::Up));
        let at = self
            .find(FALLING)
            .or(self.find(RISING))
            .or(self.find("change changed move moved"))?;
        // "the drop in revenue", but "drop in June".
        let of = if at == opening {
            self.run(at + 1, "in of")
        } else {
            0
        };
        self.blank(0..opening);
        self.blank(at..at + 1 + of);
        self.blank_all(MOVING);
        // "from May to June" is no range here, and "lower than in May" has its "lower" no more.
        let from = self.find("from between");
        let to = from.and_then(|from| (from..self.tokens.len()).find(|at| self.is(*at, "to and")));
        if let Some((from, to)) = from.zip(to) {
            self.replace(from, "in");
            self.replace(to, "vs");
        } else if let Some(than) = self.find("than") {
            self.replace(than, "vs");
            self.blank(than + 1..than + 1 + self.run(than + 1, "in"));
        }
        Some(Request::Why(way))
    }

    fn test(&mut self) -> Option<Request> {
        self.find_unclaimed("significant significantly")?;
        let related = self.find(RELATING).map(|at| (at, Request::Relation));
        let (at, request) = related.or(self.find(DIFFERING).map(|at| (at, Request::Difference)))?;
        self.blank_all(TESTING);
        self.blank(at..at + 1 + self.run(at + 1, "in of"));
        self.name_flag(at + 1 + self.run(at + 1, "in of"));
        let between = self.find("between across among");
        let and =
            between.and_then(|between| (between..self.tokens.len()).find(|at| self.is(*at, "and")));
        // "variant A and variant B" names its column twice.
        if let Some([first, second]) = between
            .zip(and)
            .map(|(between, and)| [between + 1, and + 1])
            && self
                .tokens
                .get(second)
                .is_some_and(|token| token.word == self.tokens[first].word)
            && self.schema.meanings(&self.tokens[first].word).is_some()
        {
            self.replace(second, "");
        }
        let than = self.find("than");
        let changes = match request {
            Request::Relation => [(between, ""), (self.find("with"), "and")],
            _ if let Some(than) = than => [
                (Some(than), "vs"),
                (Some(than + 1).filter(|at| self.is(*at, "for in")), ""),
            ],
            _ if and.is_some() => [(between, "for"), (and, "vs")],
            _ => [(between, "by"), (None, "")],
        };
        changes
            .into_iter()
            .filter_map(|(at, word)| Some((at?, word)))
            .for_each(|(at, word)| self.replace(at, word));
        Some(request)
    }

    /// Puts the flag `converted` for "conversion rate", or `churned` for "churn", if the data has no other use for those.
    fn name_flag(&mut self, at: usize) -> Option<()> {
        let schema = self.schema;
        let word = self.tokens.get(at)?.word.clone();
        let span =
            self.tokens[at].span.start..self.tokens[at + self.run(at + 1, "rate rates")].span.end;
        let stem = String::from_iter(word.chars().take(STEM_LETTERS));
        let flags = schema
            .every_column()
            .filter(|id| schema.role(*id) == Role::Flag)
            .map(|id| schema.words(id));
        let named = Vec::from_iter(flags.filter_map(|flag| {
            Some(
                flag.split(' ')
                    .find(|part| part.starts_with(&stem))?
                    .to_owned(),
            )
        }));
        if let [flag] = &named[..]
            && flag.len() <= span.len()
            && word.len() > 3
            && schema.meanings(&self.rest[span.clone()]).is_none()
        {
            self.rest.replace_range(
                span.clone(),
                &format!("{flag}{}", " ".repeat(span.len() - flag.len())),
            );
        }
        Some(())
    }

    fn duplicates(&mut self) -> Option<Request> {
        self.find_unclaimed(DUPLICATES)?;
        [DUPLICATES, FINDING, POLITE]
            .into_iter()
            .for_each(|list| self.blank_all(list));
        Some(Request::Duplicates)
    }
}
