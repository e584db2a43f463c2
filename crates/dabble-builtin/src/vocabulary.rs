//! The English that the grammar knows. Nothing here names a table or a column of any dataset.

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Keyword {
    /// Starts a request for columns.
    Show,
    Count,
    Aggregate(&'static str),
    /// "highest": the maximum, or the row that has it.
    Extreme(Way, Option<Quality>),
    /// "most", of something counted.
    Most(Way),
    /// "most common".
    Commonest(Way),
    Top(Way),
    Compare(&'static str, Option<Quality>),
    /// "or more", after a number.
    OrBeyond(&'static str),
    Between,
    /// The SQL function that tests for a piece of text.
    Holds(&'static str),
    Named,
    Not,
    Missing,
    And,
    Or,
    Each,
    By,
    Sort,
    Direction(Way, Option<Quality>),
    Distinct,
    Rows,
    Everything,
    DatePart(&'static str),
    YearsOld,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Way {
    Up,
    Down,
}

/// What an adjective measures.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Quality {
    Age,
    Weight,
    Height,
    Length,
    Price,
    Time,
}

use Keyword::*;
use Quality::*;
use Way::*;

/// `Down` is the way that a ranking from the largest goes.
const PHRASES: &[(&str, Keyword)] = &[
    (
        "what|list|his|her|his or her|show|give|find|return|display|get|tell|compute|calculate|their|its",
        Show,
    ),
    (
        "how many|number of|numbers of|total number of|count|count of|total count of|count the number of",
        Count,
    ),
    ("total|sum|combined|total sum|sum of", Aggregate("sum")),
    ("average|mean|avg", Aggregate("avg")),
    ("median", Aggregate("median")),
    (
        "maximum|max|highest|largest|biggest|greatest",
        Extreme(Down, None),
    ),
    ("minimum|min|lowest|smallest", Extreme(Up, None)),
    ("oldest|eldest", Extreme(Down, Some(Age))),
    ("youngest", Extreme(Up, Some(Age))),
    ("heaviest", Extreme(Down, Some(Weight))),
    ("lightest", Extreme(Up, Some(Weight))),
    ("tallest", Extreme(Down, Some(Height))),
    ("longest", Extreme(Down, Some(Length))),
    ("shortest", Extreme(Up, Some(Length))),
    ("most expensive|priciest", Extreme(Down, Some(Price))),
    ("cheapest|least expensive", Extreme(Up, Some(Price))),
    (
        "latest|most recent|newest|most recently",
        Extreme(Down, Some(Time)),
    ),
    ("earliest", Extreme(Up, Some(Time))),
    ("most", Most(Down)),
    ("fewest|least", Most(Up)),
    ("most common|most frequent|commonest", Commonest(Down)),
    ("least common|least frequent|rarest", Commonest(Up)),
    ("top", Top(Down)),
    ("bottom", Top(Up)),
    (
        "more than|greater than|higher than|larger than|bigger than|over|above|exceeding|exceeds|>",
        Compare(">", None),
    ),
    (
        "less than|fewer than|lower than|smaller than|under|below|<",
        Compare("<", None),
    ),
    (
        "at least|no less than|no fewer than|greater than or equal to|>=",
        Compare(">=", None),
    ),
    (
        "at most|no more than|up to|less than or equal to|<=",
        Compare("<=", None),
    ),
    ("exactly|equal to|equals|equal|=|==", Compare("=", None)),
    ("!=|<>", Compare("<>", None)),
    ("older than", Compare(">", Some(Age))),
    ("younger than", Compare("<", Some(Age))),
    ("heavier than", Compare(">", Some(Weight))),
    ("lighter than", Compare("<", Some(Weight))),
    ("taller than", Compare(">", Some(Height))),
    ("longer than", Compare(">", Some(Length))),
    ("shorter than", Compare("<", Some(Length))),
    ("more expensive than", Compare(">", Some(Price))),
    ("cheaper than", Compare("<", Some(Price))),
    ("after|later than", Compare(">", Some(Time))),
    ("before|earlier than|prior to", Compare("<", Some(Time))),
    ("since", Compare(">=", Some(Time))),
    (
        "or more|or higher|or above|or greater|or later|or after|or over|or older",
        OrBeyond(">="),
    ),
    (
        "or less|or fewer|or lower|or below|or earlier|or before|or under|or younger",
        OrBeyond("<="),
    ),
    ("between", Between),
    (
        "contains|contain|containing|substring|contains the word|containing the word|contains the substring",
        Holds("contains"),
    ),
    (
        "starts with|start with|starting with|begins with|begin with|beginning with",
        Holds("starts_with"),
    ),
    (
        "ends with|end with|ending with|ending in|ends in",
        Holds("ends_with"),
    ),
    ("named|called|titled", Named),
    (
        "not|no|without|never|except|excluding|other than|outside|isn't|aren't|wasn't|weren't",
        Not,
    ),
    ("don't|doesn't|didn't|hasn't|haven't", Not),
    ("missing|null", Missing),
    ("and|,|, and|as well as|along with|together with|but|&", And),
    ("or|, or", Or),
    ("each|every|per|grouped by|group by|broken down by", Each),
    ("by", By),
    (
        "ordered by|order by|sorted by|sort by|ranked by|sorted|ordered in|sort|in order of|in the order of",
        Sort,
    ),
    (
        "sort the results by|order the results by|order them by|sort them by",
        Sort,
    ),
    (
        "ascending|ascending order|increasing|increasing order|asc|from low to high|from lowest to highest",
        Direction(Up, None),
    ),
    (
        "alphabetically|alphabetical order|lexicographical order|lowest first|from smallest to largest",
        Direction(Up, None),
    ),
    ("ascending alphabetical order", Direction(Up, None)),
    (
        "descending|descending order|decreasing|decreasing order|desc|from high to low|highest first",
        Direction(Down, None),
    ),
    (
        "from highest to lowest|from largest to smallest|descending alphabetical order",
        Direction(Down, None),
    ),
    (
        "from oldest to youngest|from the oldest to the youngest|from old to young",
        Direction(Down, Some(Age)),
    ),
    (
        "from youngest to oldest|from the youngest to the oldest|from young to old",
        Direction(Up, Some(Age)),
    ),
    ("distinct|different|unique", Distinct),
    ("rows|records|entries", Rows),
    (
        "everything|all information|all the information|all info|all details|all columns",
        Everything,
    ),
    ("year|years", DatePart("year")),
    ("quarter|quarters", DatePart("quarter")),
    ("month|months", DatePart("month")),
    ("day|days", DatePart("day")),
    ("years old|years of age", YearsOld),
];

/// Words that hold a question together without adding to it. Any other word has to be accounted for.
const GLUE: &str = "a an the all any some of in on at to for from with within among across about as that which who \
    whose whom where when yet ever either is are was were be been being do does did has have had having there we us me i you they \
    them it those these this please 's ' ’ ? . ! : exist exists listed recorded belong belongs belonging located based \
    come comes correspond corresponds corresponding associated table dataset database overall altogether";
/// Verbs that say only that a row came to be. Where one also names a column, it means that column.
const LIGHT_VERBS: &str = "made make makes created produced produce produces placed written posted issued granted given \
    added held occurred occur happened happen shared done live lives living";
const GLUE_PHRASES: [&str; 7] = [
    "as their",
    "as its",
    "in total",
    "in all",
    "in the data",
    "can you",
    "could you",
];

/// The longest keyword that `words` start with, and its length. `None` in its place for a phrase that is only glue.
pub(crate) fn keyword(words: &[&str]) -> Option<(Option<Keyword>, usize)> {
    let keywords = PHRASES
        .iter()
        .flat_map(|(phrases, keyword)| phrases.split('|').map(|phrase| (phrase, Some(*keyword))));
    let all = keywords.chain(GLUE_PHRASES.map(|phrase| (phrase, None)));
    let found = all
        .map(|(phrase, keyword)| (keyword, phrase.split(' ').collect::<Vec<_>>()))
        .filter(|(_, phrase)| words.starts_with(phrase));
    found
        .map(|(keyword, phrase)| (keyword, phrase.len()))
        .max_by_key(|(_, length)| *length)
}

pub(crate) fn is_glue(word: &str) -> bool {
    GLUE.split_whitespace().any(|glue| glue == word)
}

pub(crate) fn is_light_verb(word: &str) -> bool {
    LIGHT_VERBS.split_whitespace().any(|verb| verb == word)
}

impl Quality {
    /// What a column of it is usually called.
    pub fn nouns(self) -> &'static [&'static str] {
        match self {
            Age => &["age"],
            Weight => &["weight"],
            Height => &["height"],
            Length => &["length", "duration"],
            Price => &["price", "cost"],
            Time => &["date", "year"],
        }
    }
}

impl Way {
    pub fn reversed(self) -> Self {
        if self == Up { Down } else { Up }
    }
}
