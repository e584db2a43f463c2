//! Chooses a column's type from all of its values, whatever their order.

use dabble_core::text::count;
use dabble_core::value::{Cell, Decimal, Scalar};

use super::spellings::Spellings;

#[derive(Debug, Clone, PartialEq)]
pub enum ColumnType {
    Boolean,
    SmallInt,
    Integer,
    BigInt,
    Float,
    Double,
    Decimal { width: u8, scale: u8 },
    Date,
    Time,
    TimeTz,
    Timestamp,
    TimestampTz,
    Interval,
    Uuid,
    Text,
    Json,
    Blob,
    List(Box<ColumnType>),
}

impl ColumnType {
    /// An exact number of no declared size: the values give the scale.
    pub const ANY_DECIMAL: Self = Self::Decimal {
        width: Decimal::DIGITS,
        scale: 0,
    };
}

/// The type's name in DuckDB's SQL.
impl std::fmt::Display for ColumnType {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Decimal { width, scale } => write!(f, "DECIMAL({width}, {scale})"),
            Self::List(item) => write!(f, "{item}[]"),
            // The other variants are named as DuckDB's types are.
            other => f.write_str(&format!("{other:?}").to_uppercase()),
        }
    }
}

const BOOL: u32 = 1;
const INT: u32 = 1 << 1;
const FLOAT: u32 = 1 << 2;
const NOT_FINITE: u32 = 1 << 3;
const DECIMAL: u32 = 1 << 4;
const DATE: u32 = 1 << 5;
const TIME: u32 = 1 << 6;
const TIME_TZ: u32 = 1 << 7;
const TIMESTAMP: u32 = 1 << 8;
const TIMESTAMP_TZ: u32 = 1 << 9;
const INTERVAL: u32 = 1 << 10;
const UUID: u32 = 1 << 11;
const TEXT: u32 = 1 << 12;
const JSON: u32 = 1 << 13;
const BLOB: u32 = 1 << 14;
const LIST: u32 = 1 << 15;
const NUMBERS: u32 = INT | FLOAT | NOT_FINITE | DECIMAL;
const MOMENTS: u32 = DATE | TIMESTAMP | TIMESTAMP_TZ;

const KIND_NAMES: [(u32, &str); 10] = [
    (BOOL, "booleans"),
    (NUMBERS, "numbers"),
    (DATE | TIMESTAMP, "dates"),
    (TIMESTAMP_TZ, "dates with a time zone"),
    (TIME | TIME_TZ | INTERVAL, "times"),
    (UUID, "UUIDs"),
    (TEXT, "text"),
    (JSON, "nested values"),
    (BLOB, "binary values"),
    (LIST, "lists"),
];

/// What a column's values have been so far.
#[derive(Debug, Clone, Default)]
pub struct Evidence {
    kinds: u32,
    /// Of the integers, with 0 counted among them.
    least_int: i64,
    greatest_int: i64,
    whole_digits: u8,
    scale: u8,
    /// A number was seen that a DOUBLE would round.
    beyond_double: bool,
    /// The source stores exact decimals, as opposed to text that reads as a number.
    stores_decimals: bool,
    blanks: u64,
    spellings: Spellings,
    items: Option<Box<Evidence>>,
}

impl Evidence {
    #[inline(always)]
    pub fn add(&mut self, cell: Cell<'_>) {
        self.kinds |= match cell {
            Cell::Null => 0,
            Cell::Blank(_) => {
                self.blanks += 1;
                0
            }
            Cell::Text(_) => TEXT,
            Cell::Json(_) => JSON,
            Cell::Blob(_) => BLOB,
            Cell::Value(scalar) => {
                self.stores_decimals |= matches!(scalar, Scalar::Decimal(_));
                self.spellings.add_stored(scalar);
                self.measure(scalar)
            }
            Cell::Spelled(scalar, text) => {
                self.spellings.add(scalar, text);
                self.measure_written(scalar)
            }
        };
    }

    /// Adds a value that was read from text, whose spelling is of no interest.
    #[inline(always)]
    pub fn add_written(&mut self, scalar: Scalar) {
        self.kinds |= self.measure_written(scalar);
    }

    #[inline(always)]
    fn measure_written(&mut self, scalar: Scalar) -> u32 {
        match scalar {
            // A negative zero fits any type that has fractions.
            Scalar::Float(0.0) => DECIMAL,
            _ => self.measure(scalar),
        }
    }

    pub fn merge(&mut self, other: &Self) {
        self.kinds |= other.kinds;
        self.least_int = self.least_int.min(other.least_int);
        self.greatest_int = self.greatest_int.max(other.greatest_int);
        self.whole_digits = self.whole_digits.max(other.whole_digits);
        self.scale = self.scale.max(other.scale);
        self.beyond_double |= other.beyond_double;
        self.stores_decimals |= other.stores_decimals;
        self.blanks += other.blanks;
        self.spellings.merge(other.spellings);
        if let Some(items) = &other.items {
            self.items.get_or_insert_default().merge(items);
        }
    }

    /// Records a list, and returns the evidence on its items.
    pub fn add_list(&mut self) -> &mut Evidence {
        self.kinds |= LIST;
        self.items.get_or_insert_default()
    }

    #[inline(always)]
    fn measure(&mut self, scalar: Scalar) -> u32 {
        match scalar {
            Scalar::Bool(_) => BOOL,
            Scalar::Int(value) => {
                self.least_int = self.least_int.min(value);
                self.greatest_int = self.greatest_int.max(value);
                self.beyond_double |= value.unsigned_abs() > 1 << 53;
                INT
            }
            Scalar::Float(value) if value.is_finite() => FLOAT,
            Scalar::Float(_) => NOT_FINITE,
            Scalar::Decimal(value) => {
                self.whole_digits = self.whole_digits.max(value.whole_digits());
                self.scale = self.scale.max(value.scale);
                self.beyond_double = self.beyond_double || !value.survives_as_double();
                DECIMAL
            }
            Scalar::Date(_) => DATE,
            Scalar::Time(_) => TIME,
            Scalar::TimeTz { .. } => TIME_TZ,
            Scalar::Timestamp(_) => TIMESTAMP,
            Scalar::TimestampTz(_) => TIMESTAMP_TZ,
            Scalar::Interval(_) => INTERVAL,
            Scalar::Uuid(_) => UUID,
        }
    }

    /// The narrowest type that holds every value exactly. `declared` decides where several types would fit.
    pub fn decide(&self, declared: Option<&ColumnType>) -> ColumnType {
        if self.blanks > 0 && (self.kinds == 0 || self.kinds & !(NUMBERS | MOMENTS) != 0) {
            return ColumnType::Text;
        }
        match self.kinds {
            0 => declared.cloned().unwrap_or(ColumnType::Text),
            kinds if kinds & !NUMBERS == 0 => self.decide_number(declared),
            BOOL => ColumnType::Boolean,
            DATE if declared != Some(&ColumnType::Timestamp) => ColumnType::Date,
            kinds if kinds & !(DATE | TIMESTAMP) == 0 => ColumnType::Timestamp,
            TIMESTAMP_TZ => ColumnType::TimestampTz,
            TIME => ColumnType::Time,
            TIME_TZ => ColumnType::TimeTz,
            INTERVAL => ColumnType::Interval,
            UUID => ColumnType::Uuid,
            JSON => ColumnType::Json,
            BLOB => ColumnType::Blob,
            LIST => ColumnType::List(Box::new(
                self.items
                    .as_ref()
                    .map_or(ColumnType::Text, |items| items.decide(item(declared))),
            )),
            _ => ColumnType::Text,
        }
    }

    fn ints_fit<T: TryFrom<i64>>(&self) -> bool {
        T::try_from(self.least_int).is_ok() && T::try_from(self.greatest_int).is_ok()
    }

    fn decide_number(&self, declared: Option<&ColumnType>) -> ColumnType {
        use ColumnType::{BigInt, Double, Float, Integer, SmallInt, Text};
        let has = |kinds| self.kinds & kinds != 0;
        match declared {
            Some(SmallInt) if self.kinds == INT && self.ints_fit::<i16>() => SmallInt,
            Some(SmallInt | Integer) if self.kinds == INT && self.ints_fit::<i32>() => Integer,
            // The reader has rounded a declared FLOAT.
            Some(Float) if !has(INT | DECIMAL) => Float,
            _ if self.kinds == INT => BigInt,
            Some(ColumnType::Decimal { .. }) if has(NOT_FINITE) && !has(FLOAT) => Double,
            _ if has(FLOAT | NOT_FINITE) => {
                if self.beyond_double {
                    Text
                } else {
                    Double
                }
            }
            None if !self.beyond_double && !self.stores_decimals => Double,
            _ => {
                let whole = self.whole_digits();
                match declared {
                    Some(&ColumnType::Decimal { width, scale })
                        if self.scale <= scale && whole <= width - scale =>
                    {
                        ColumnType::Decimal { width, scale }
                    }
                    _ if whole + self.scale <= Decimal::DIGITS => ColumnType::Decimal {
                        width: Decimal::DIGITS,
                        scale: self.scale,
                    },
                    _ if !self.beyond_double => Double,
                    _ => Text,
                }
            }
        }
    }

    /// SQL that turns `column`, which holds these values as `from`, into what writing them as `to` would have given.
    pub(super) fn conversion(
        &self,
        column: &str,
        from: &ColumnType,
        to: &ColumnType,
    ) -> Option<String> {
        use ColumnType::{BigInt, Date, Decimal, Double, Integer, SmallInt, Text, Timestamp};
        match (from, to) {
            _ if self.kinds == 0 => Some("NULL".to_owned()),
            // Blanks were written as NULL, and would now be text.
            (_, Text) if self.blanks > 0 => None,
            (SmallInt | Integer | BigInt | Date, Text) => {
                self.spellings.are_canonical().then(|| column.to_owned())
            }
            // A DOUBLE keeps 15 digits.
            (Double, Text)
                if self.kinds & !(INT | DECIMAL) == 0 && self.whole_digits() + self.scale <= 15 =>
            {
                self.spellings.of_double(column, self.scale)
            }
            (SmallInt | Integer | BigInt, Integer | BigInt | Double | Decimal { .. })
            | (Decimal { .. }, Decimal { .. })
            | (Date, Timestamp) => Some(column.to_owned()),
            _ => None,
        }
    }

    /// The most that any number has before its point.
    fn whole_digits(&self) -> u8 {
        let largest_int = self
            .least_int
            .unsigned_abs()
            .max(self.greatest_int.unsigned_abs());
        let int_digits = largest_int.checked_ilog10().map_or(0, |log| log as u8 + 1);
        self.whole_digits.max(int_digits)
    }

    /// What a user should know about the choice of type, to follow the column's name.
    pub fn explain(&self, declared: Option<&ColumnType>) -> Option<String> {
        let chosen = self.decide(declared);
        let declared_decimal = matches!(declared, Some(ColumnType::Decimal { .. }));
        match chosen {
            ColumnType::List(_) => self
                .items
                .as_ref()?
                .explain(item(declared))
                .map(|why| format!("has lists; their item {why}")),
            ColumnType::Text if self.kinds == 0 => None,
            ColumnType::Text if self.kinds == TEXT => declared
                .filter(|declared| **declared != ColumnType::Text)
                .map(|_| "is text: its values do not fit the declared type".to_owned()),
            ColumnType::Text if self.kinds & !NUMBERS == 0 => {
                Some("is text: no numeric type holds all of its numbers exactly".to_owned())
            }
            ColumnType::Text => {
                let seen = self.kinds | if self.blanks > 0 { TEXT } else { 0 };
                let kinds: Vec<_> = KIND_NAMES
                    .iter()
                    .filter(|(kind, _)| seen & kind != 0)
                    .map(|(_, name)| *name)
                    .collect();
                let binary = if seen & BLOB == 0 {
                    ""
                } else {
                    "; bytes that are not UTF-8 are written as \\x and hex"
                };
                Some(format!("is text: it mixes {}{binary}", kinds.join(" and ")))
            }
            _ if self.blanks > 0 => Some(format!(
                "has {} read as NULL",
                count(self.blanks, "blank value")
            )),
            ColumnType::Double if self.kinds & NOT_FINITE != 0 && declared_decimal => {
                let rounded = if self.beyond_double {
                    ", and numbers of over 15 digits are rounded"
                } else {
                    ""
                };
                Some(format!(
                    "is DOUBLE: a DECIMAL cannot hold its NaN or infinity{rounded}"
                ))
            }
            ColumnType::Double if declared_decimal => {
                Some("is DOUBLE: its numbers span over 38 digits".to_owned())
            }
            ColumnType::Double
                if self.kinds & (INT | FLOAT) == INT | FLOAT
                    && declared != Some(&ColumnType::Double) =>
            {
                Some("is DOUBLE: it mixes integers and fractions".to_owned())
            }
            _ => None,
        }
    }
}

fn item(declared: Option<&ColumnType>) -> Option<&ColumnType> {
    match declared {
        Some(ColumnType::List(item)) => Some(item),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn decide(cells: &[Cell<'_>]) -> ColumnType {
        let mut evidence = Evidence::default();
        cells.iter().for_each(|cell| evidence.add(*cell));
        evidence.decide(None)
    }

    const BIG: Cell<'_> = Cell::Value(Scalar::Int((1 << 53) + 1));
    const ONE: Cell<'_> = Cell::Value(Scalar::Int(1));
    const HALF: Cell<'_> = Cell::Value(Scalar::Float(0.5));
    const CENT: Cell<'_> = Cell::Value(Scalar::Decimal(Decimal {
        unscaled: 1,
        scale: 2,
    }));

    #[test]
    fn nothing_is_rounded_to_fit() {
        assert_eq!(decide(&[ONE, HALF]), ColumnType::Double);
        assert_eq!(decide(&[BIG, HALF]), ColumnType::Text);
        assert_eq!(
            decide(&[BIG, CENT]),
            ColumnType::Decimal {
                width: 38,
                scale: 2
            }
        );
    }

    #[test]
    fn a_blank_is_null_only_among_numbers_or_dates() {
        assert_eq!(decide(&[ONE, Cell::Blank("")]), ColumnType::BigInt);
        assert_eq!(
            decide(&[Cell::Blob(b"x"), Cell::Blank("")]),
            ColumnType::Text
        );
        assert_eq!(decide(&[Cell::Blank("")]), ColumnType::Text);
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn order_does_not_matter(cells in proptest::sample::subsequence(
            vec![BIG, ONE, HALF, CENT, Cell::Null, Cell::Blank(""), Cell::Value(Scalar::Date(1))], 0..5,
        ).prop_shuffle()) {
            let reversed: Vec<_> = cells.iter().rev().copied().collect();
            prop_assert_eq!(decide(&cells), decide(&reversed));
        }
    }

    #[test]
    fn a_declared_integer_widens_to_hold_its_values() {
        for (value, expected) in [
            (-32_768, ColumnType::SmallInt),
            (32_768, ColumnType::Integer),
            (-2_147_483_649, ColumnType::BigInt),
        ] {
            let mut evidence = Evidence::default();
            evidence.add(Cell::Value(Scalar::Int(value)));
            assert_eq!(evidence.decide(Some(&ColumnType::SmallInt)), expected);
        }
    }
}
