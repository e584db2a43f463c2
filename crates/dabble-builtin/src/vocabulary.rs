//! The English that the grammar knows. Nothing here names a table or a column of any dataset.

use crate::periods::Unit;
use crate::query::{Function, Operator, Way};
use crate::words::is_among;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Keyword {
    /// Starts a request for columns.
    Show,
    /// The same, and asks for the rows one by one.
    List,
    Their,
    Count,
    HowMuch,
    Aggregate(Function),
    /// "highest": the maximum, or the row that has it.
    Extreme(Way, Option<Quality>),
    /// "most", of something counted.
    Most(Way),
    /// "most common".
    Commonest(Way),
    Top(Way),
    /// "best-selling".
    Selling(Way),
    /// "most popular".
    Popular,
    /// The verb "rank".
    Rank,
    Compare(Operator, Option<Quality>),
    /// "or more", after a number.
    OrBeyond(Operator),
    Between,
    /// The SQL function that tests for a piece of text.
    Holds(&'static str),
    /// Links a thing to its parts.
    Includes,
    Named,
    Not,
    /// "no" and "without", which say that there is none of something.
    No,
    Except,
    Missing,
    And,
    Or,
    Versus,
    Each,
    By,
    Sort,
    Direction(Way, Option<Quality>),
    Distinct,
    Rows,
    Everything,
    DatePart(Unit),
    /// "monthly".
    Periodic(Unit),
    YearsOld,
    Share,
    /// A share of rows, after what marks them: "refund rate".
    Rate,
    /// With the distance to the period that it is measured from, as in "year over year".
    Growth(Option<Unit>),
    /// "the year before".
    Previous(Option<Unit>),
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
use Operator::*;
use Quality::*;
use Way::*;

/// `Down` is the way that a ranking from the largest goes.
const PHRASES: &[(&str, Keyword)] = &[
    (
        "what|whats|show|give|find|return|display|tell|compute|calculate|compare|break down|breakdown of",
        Show,
    ),
    ("list|list of", List),
    ("his|her|his or her|their|its", Their),
    (
        "how many|number of|numbers of|total number of|count|counts|count of|total count of|count the number of|no . of|# of|volume",
        Count,
    ),
    ("how much", HowMuch),
    (
        "total|totals|sum|total sum|sum of",
        Aggregate(Function::Sum),
    ),
    ("average|mean|avg|on average", Aggregate(Function::Average)),
    ("median", Aggregate(Function::Median)),
    (
        "maximum|max|highest|largest|biggest|greatest|peak",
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
        "latest|most recent|newest|most recently|last",
        Extreme(Down, Some(Time)),
    ),
    ("earliest|first", Extreme(Up, Some(Time))),
    ("most", Most(Down)),
    ("fewest|least", Most(Up)),
    (
        "most common|most frequent|commonest|most often|most frequently|most used",
        Commonest(Down),
    ),
    (
        "least common|least frequent|rarest|least often|least used",
        Commonest(Up),
    ),
    ("top|best|leading", Top(Down)),
    ("bottom|worst", Top(Up)),
    (
        "best selling|top selling|bestselling|most sold",
        Selling(Down),
    ),
    ("worst selling|least sold", Selling(Up)),
    ("most popular", Popular),
    ("rank|ranking of", Rank),
    (
        "more than|greater than|higher than|larger than|bigger than|over|above|exceeding|exceeds|exceed|exceeded|>",
        Compare(Greater, None),
    ),
    (
        "less than|fewer than|lower than|smaller than|under|below|<",
        Compare(Less, None),
    ),
    (
        "at least|no less than|no fewer than|greater than or equal to|>=",
        Compare(AtLeast, None),
    ),
    (
        "at most|no more than|up to|less than or equal to|<=",
        Compare(AtMost, None),
    ),
    ("exactly|equal to|equals|equal|=|==", Compare(Equal, None)),
    ("!=|<>", Compare(NotEqual, None)),
    ("older than", Compare(Greater, Some(Age))),
    ("younger than", Compare(Less, Some(Age))),
    ("heavier than", Compare(Greater, Some(Weight))),
    ("lighter than", Compare(Less, Some(Weight))),
    ("taller than", Compare(Greater, Some(Height))),
    ("longer than", Compare(Greater, Some(Length))),
    ("shorter than", Compare(Less, Some(Length))),
    ("more expensive than", Compare(Greater, Some(Price))),
    ("cheaper than", Compare(Less, Some(Price))),
    ("after|later than", Compare(Greater, Some(Time))),
    ("before|earlier than|prior to", Compare(Less, Some(Time))),
    (
        "since|on or after|since the start of",
        Compare(AtLeast, Some(Time)),
    ),
    ("on or before", Compare(AtMost, Some(Time))),
    (
        "or more|or higher|or above|or greater|or later|or after|or over|or older|and above|and up|+",
        OrBeyond(AtLeast),
    ),
    (
        "or less|or fewer|or lower|or below|or earlier|or before|or under|or younger",
        OrBeyond(AtMost),
    ),
    ("between", Between),
    (
        "contains|contain|containing|contained|substring|contains the word|containing the word|contains the substring",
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
    ("include|includes|included", Includes),
    ("named|called|titled", Named),
    (
        "not|isn't|aren't|wasn't|weren't|don't|doesn't|didn't|hasn't|haven't|non|isnt|arent|dont|didnt|havent",
        Not,
    ),
    ("no|without|never", No),
    (
        "except|except for|excluding|exclude|other than|outside|leaving out|not counting|not including|apart from",
        Except,
    ),
    ("missing|null|blank|empty", Missing),
    ("and|,|, and|as well as|along with|together with|but|&", And),
    ("or|, or", Or),
    ("vs|vs .|versus|against|compared to|compared with", Versus),
    (
        "each|every|per|grouped by|group by|broken down by|split by|breakdown by",
        Each,
    ),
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
        "from highest to lowest|from largest to smallest|descending alphabetical order|highest to lowest",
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
    ("year|years", DatePart(Unit::Year)),
    ("quarter|quarters", DatePart(Unit::Quarter)),
    ("month|months", DatePart(Unit::Month)),
    ("week|weeks", DatePart(Unit::Week)),
    ("day|days", DatePart(Unit::Day)),
    ("yearly|annual|annually|year by year", Periodic(Unit::Year)),
    ("quarterly|quarter by quarter", Periodic(Unit::Quarter)),
    ("monthly|month by month|over time", Periodic(Unit::Month)),
    ("weekly|week by week", Periodic(Unit::Week)),
    ("daily|day by day", Periodic(Unit::Day)),
    ("years old|years of age", YearsOld),
    (
        "percentage|percent|%|share|proportion|fraction|portion|percentage share|pct",
        Share,
    ),
    ("rate", Rate),
    (
        "growth|grow|grew|grown|growth rate|change|changed|increase|increased",
        Growth(None),
    ),
    ("year over year|year on year|yoy", Growth(Some(Unit::Year))),
    (
        "quarter over quarter|quarter on quarter|qoq",
        Growth(Some(Unit::Quarter)),
    ),
    (
        "month over month|month on month|mom",
        Growth(Some(Unit::Month)),
    ),
    ("week over week|week on week", Growth(Some(Unit::Week))),
    (
        "year before|previous year|prior year|year earlier",
        Previous(Some(Unit::Year)),
    ),
    (
        "quarter before|previous quarter|prior quarter",
        Previous(Some(Unit::Quarter)),
    ),
    (
        "month before|previous month|prior month",
        Previous(Some(Unit::Month)),
    ),
    ("period before|previous period|prior period", Previous(None)),
];

/// Words that hold a question together without adding to it. Any other word has to be accounted for.
const GLUE: &str = "a an the all any some of in on at to for from with within among across about as that which who \
    whose whom where when yet ever either is are was were be been being do does did has have had having there we us me i you they \
    them it those these this please 's ' ’ ve re ? . ! : ( ) exist exists listed recorded belong belongs belonging located based \
    come comes correspond corresponds corresponding associated table dataset database overall altogether our my during \
    via through only just still currently so combined individual something anything how into ones he she";
/// Verbs that say only that a row came to be, or that one row has to do with another. Where one also names a column, it
/// means that column.
const LIGHT_VERBS: &str = "made make makes created produced produce produces placed place written posted issued issue granted given \
    added held occurred occur happened happen shared done live lives living get gets got came went go goes handled handle handles \
    carry offer take took taken raised raise logged log submitted work works working generated generate generates brought bring \
    brings use uses used using need want see know employ run ran gave wrote";
/// Verbs of trade. They say nothing beside a value or an amount, as in "shipped to France" and "units sold". Alone they
/// would be a claim about the rows, as in "orders that were paid".
const TRADE_VERBS: &str = "sell sold sells buy bought buys purchased ship shipped sent send paid pay pays charge charged bill billed \
    invoiced booked book earn earned earns collect collected receive received supply supplied supplies processed process assigned";
const GLUE_PHRASES: &str = "as their|as its|in total|in all|in the data|can you|could you|would you|so far|to date|all time|\
    right now|i 'd like|i would like|at all|a single|bring in|brought in|brings in|on record|on file|in our catalog|in the catalog|in our catalogue|in the system|in our system|for us|from us|with us|of them|of those|of these";

/// Words for one thing. One stands for another only where it names nothing itself.
const SYNONYMS: [&str; 14] = [
    "employee staff person worker",
    "customer client",
    "supplier vendor",
    "product item",
    "quantity unit",
    "salary wage",
    "hire join start",
    "termination left leave leaver quit exit",
    "signup registration join",
    "receive arrive",
    "active current",
    "woman female",
    "man male",
    "rep salesperson",
];

/// The longest keyword that `words` start with, and its length. `None` in its place for a phrase that is only glue.
pub(crate) fn keyword(words: &[&str]) -> Option<(Option<Keyword>, usize)> {
    let keywords = PHRASES
        .iter()
        .flat_map(|(phrases, keyword)| phrases.split('|').map(|phrase| (phrase, Some(*keyword))));
    let all = keywords.chain(GLUE_PHRASES.split('|').map(|phrase| (phrase, None)));
    let found = all
        .map(|(phrase, keyword)| (keyword, phrase.split(' ').collect::<Vec<_>>()))
        .filter(|(_, phrase)| words.starts_with(phrase));
    found
        .map(|(keyword, phrase)| (keyword, phrase.len()))
        .max_by_key(|(_, length)| *length)
}

/// Every word of a keyword, and all glue.
pub(crate) fn known_words() -> impl Iterator<Item = &'static str> {
    let phrases = PHRASES.iter().map(|(phrases, _)| *phrases).chain([GLUE]);
    phrases.flat_map(|phrases| phrases.split(['|', ' ']))
}

pub(crate) fn is_glue(word: &str) -> bool {
    is_among(word, GLUE)
}

pub(crate) fn is_light_verb(word: &str) -> bool {
    is_among(word, LIGHT_VERBS)
}

pub(crate) fn is_trade_verb(word: &str) -> bool {
    is_among(word, TRADE_VERBS)
}

/// Whether a word of glue starts what a sentence says of its subject.
pub(crate) fn is_verb(word: &str) -> bool {
    is_among(
        word,
        "is are was were do does did has have had come comes belong belongs",
    ) || is_light_verb(word)
        || is_trade_verb(word)
}

/// The other words for what `is_word` accepts.
pub(crate) fn synonyms(is_word: impl Fn(&str) -> bool) -> impl Iterator<Item = &'static str> {
    let groups = SYNONYMS
        .into_iter()
        .filter(move |group| group.split(' ').any(&is_word));
    groups.flat_map(|group| group.split(' '))
}

impl Quality {
    /// What a column of it is usually called.
    pub fn nouns(self) -> &'static [&'static str] {
        match self {
            Age => &["age"],
            Weight => &["weight"],
            Height => &["height"],
            Length => &[
                "length",
                "duration",
                "milliseconds",
                "seconds",
                "minutes",
                "runtime",
            ],
            Price => &["price", "cost"],
            Time => &["date"],
        }
    }
}
