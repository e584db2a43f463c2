//! An expression of the parse tree.

use serde_json::Value;

use super::select::body;
use super::{Select, expressions, items, optional, text};

/// Equal only to itself. [`Self::reads_as`] compares two by what they say.
#[derive(Debug, Clone, Copy)]
pub struct Expr<'a>(pub(super) &'a Value);

#[derive(Debug, Clone)]
pub enum ExprKind<'a> {
    /// The parts of its name, the column's own last.
    Column(Vec<&'a str>),
    Constant,
    /// `*`, or the ALL of ORDER BY ALL.
    Star,
    /// `#2`.
    Position,
    /// A call, or an operator that DuckDB treats as one, such as `+` or LIKE.
    Function,
    Window,
    /// With the name of its type.
    Cast(Expr<'a>, &'a str),
    TryCast,
    Try,
    Coalesce(Vec<Expr<'a>>),
    /// What follows each THEN, and ELSE.
    Case(Vec<Expr<'a>>),
    And(Vec<Expr<'a>>),
    Or(Vec<Expr<'a>>),
    Compare(Expr<'a>, Comparison, Expr<'a>),
    /// IN or NOT IN a list of values.
    In {
        subject: Expr<'a>,
        values: Vec<Expr<'a>>,
        is_negated: bool,
    },
    Between {
        subject: Expr<'a>,
        lower: Expr<'a>,
        upper: Expr<'a>,
    },
    /// IN a subquery. NOT IN is a [`Self::Not`] of it.
    InQuery {
        subject: Expr<'a>,
        query: Select<'a>,
    },
    Not(Expr<'a>),
    IsNull,
    IsNotNull,
    /// An index and the like.
    OtherOperator,
    Other,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Comparison {
    Equal,
    NotEqual,
    NotDistinct,
    Distinct,
    Less,
    AtMost,
    Greater,
    AtLeast,
}

impl Comparison {
    /// Whether it depends on the order of values.
    pub fn orders(self) -> bool {
        matches!(
            self,
            Self::Less | Self::AtMost | Self::Greater | Self::AtLeast
        )
    }

    pub fn operator(self) -> &'static str {
        match self {
            Self::Equal => "=",
            Self::NotEqual => "<>",
            Self::NotDistinct => "IS NOT DISTINCT FROM",
            Self::Distinct => "IS DISTINCT FROM",
            Self::Less => "<",
            Self::AtMost => "<=",
            Self::Greater => ">",
            Self::AtLeast => ">=",
        }
    }

    /// The same test, with its sides swapped.
    #[must_use]
    pub fn mirrored(self) -> Self {
        match self {
            Self::Less => Self::Greater,
            Self::AtMost => Self::AtLeast,
            Self::Greater => Self::Less,
            Self::AtLeast => Self::AtMost,
            same => same,
        }
    }
}

impl<'a> Expr<'a> {
    pub fn kind(self) -> ExprKind<'a> {
        let json = self.0;
        let children = || expressions(&json["children"]);
        let compare = |how| ExprKind::Compare(Expr(&json["left"]), how, Expr(&json["right"]));
        match (text(&json["class"]), text(&json["type"])) {
            ("COLUMN_REF", _) => {
                ExprKind::Column(items(&json["column_names"]).iter().map(text).collect())
            }
            ("CONSTANT", _) => ExprKind::Constant,
            ("STAR", _) => ExprKind::Star,
            ("POSITIONAL_REFERENCE", _) => ExprKind::Position,
            ("FUNCTION", _) => ExprKind::Function,
            ("WINDOW", _) => ExprKind::Window,
            ("CAST", _) if json["try_cast"] == true => ExprKind::TryCast,
            ("CAST", _) => {
                ExprKind::Cast(Expr(&json["child"]), text(&json["type_expr"]["type_name"]))
            }
            ("SUBQUERY", _) if json["comparison_type"] == "COMPARE_EQUAL" => {
                body(&json["subquery"]).map_or(ExprKind::Other, |query| ExprKind::InQuery {
                    subject: Expr(&json["child"]),
                    query,
                })
            }
            ("CASE", _) => {
                let thens = items(&json["case_checks"]).iter();
                let thens = thens.map(|case| Expr(&case["then_expr"]));
                ExprKind::Case(thens.chain(optional(&json["else_expr"])).collect())
            }
            ("BETWEEN", _) => ExprKind::Between {
                subject: Expr(&json["input"]),
                lower: Expr(&json["lower"]),
                upper: Expr(&json["upper"]),
            },
            (_, "CONJUNCTION_AND") => ExprKind::And(children()),
            (_, "CONJUNCTION_OR") => ExprKind::Or(children()),
            (_, "COMPARE_EQUAL") => compare(Comparison::Equal),
            (_, "COMPARE_NOTEQUAL") => compare(Comparison::NotEqual),
            (_, "COMPARE_NOT_DISTINCT_FROM") => compare(Comparison::NotDistinct),
            (_, "COMPARE_DISTINCT_FROM") => compare(Comparison::Distinct),
            (_, "COMPARE_LESSTHAN") => compare(Comparison::Less),
            (_, "COMPARE_LESSTHANOREQUALTO") => compare(Comparison::AtMost),
            (_, "COMPARE_GREATERTHAN") => compare(Comparison::Greater),
            (_, "COMPARE_GREATERTHANOREQUALTO") => compare(Comparison::AtLeast),
            (_, "OPERATOR_NOT") => ExprKind::Not(Expr(&json["children"][0])),
            (_, kind @ ("COMPARE_IN" | "COMPARE_NOT_IN")) => ExprKind::In {
                subject: Expr(&json["children"][0]),
                values: children().into_iter().skip(1).collect(),
                is_negated: kind == "COMPARE_NOT_IN",
            },
            (_, "OPERATOR_TRY") => ExprKind::Try,
            (_, "OPERATOR_COALESCE") => ExprKind::Coalesce(children()),
            (_, "OPERATOR_IS_NULL") => ExprKind::IsNull,
            (_, "OPERATOR_IS_NOT_NULL") => ExprKind::IsNotNull,
            ("OPERATOR", _) => ExprKind::OtherOperator,
            _ => ExprKind::Other,
        }
    }

    /// Empty if it has none.
    pub fn alias(self) -> &'a str {
        text(&self.0["alias"])
    }

    /// The name of the function or operator that it calls, over a window or not, in lower case.
    pub fn function(self) -> Option<String> {
        Some(self.0["function_name"].as_str()?.to_lowercase())
    }

    /// Whether it is a call with DISTINCT.
    pub fn is_distinct(self) -> bool {
        self.0["distinct"] == true
    }

    /// What follows a call's FILTER.
    pub fn filter(self) -> Option<Self> {
        optional(&self.0["filter"]).or(optional(&self.0["filter_expr"]))
    }

    /// What follows a window's PARTITION BY.
    pub fn partitions(self) -> Vec<Self> {
        expressions(&self.0["partitions"])
    }

    pub fn is_window(self) -> bool {
        self.0["class"] == "WINDOW"
    }

    pub fn calls_any(self, functions: &[&str]) -> bool {
        self.function()
            .is_some_and(|name| functions.contains(&name.as_str()))
    }

    pub fn arguments(self) -> Vec<Self> {
        let arguments = items(&self.0["arguments"]).iter();
        arguments.map(|one| Expr(&one["expression"])).collect()
    }

    /// The name of a column, without any table before it.
    pub fn column_name(self) -> Option<&'a str> {
        items(&self.0["column_names"]).last()?.as_str()
    }

    /// A constant as it was written, without quotes.
    pub fn literal(self) -> Option<&'a str> {
        self.0["literal"]["text"].as_str()
    }

    pub fn is_null(self) -> bool {
        self.0["class"] == "CONSTANT" && text(&self.0["literal"]["kind"]).starts_with("NULL")
    }

    pub fn as_string(self) -> Option<&'a str> {
        self.literal()
            .filter(|_| self.0["literal"]["kind"] == "STRING")
    }

    /// A string, also under a cast, as in `DATE '2024-01-31'`.
    pub fn as_written_value(self) -> Option<&'a str> {
        match self.kind() {
            ExprKind::Cast(inner, _) => inner.as_string(),
            _ => self.as_string(),
        }
    }

    pub fn as_integer(self) -> Option<u64> {
        let digits = self.literal()?;
        (self.0["literal"]["kind"] == "INTEGER").then(|| digits.parse().ok())?
    }

    /// The expressions directly inside it, but not those of a subquery or a lambda, whose names mean other things.
    pub fn parts(self) -> Vec<Self> {
        fn collect<'a>(value: &'a Value, found: &mut Vec<Expr<'a>>) {
            match value {
                Value::Object(fields) if fields.contains_key("class") => found.push(Expr(value)),
                Value::Object(fields) => fields.values().for_each(|inner| collect(inner, found)),
                Value::Array(items) => items.iter().for_each(|inner| collect(inner, found)),
                _ => {}
            }
        }
        let mut found = Vec::new();
        if self.0["class"] == "LAMBDA" {
            return found;
        }
        for (name, value) in self.0.as_object().into_iter().flatten() {
            if name != "subquery" && name != "type_expr" {
                collect(value, &mut found);
            }
        }
        found
    }

    /// Itself, its parts, their parts and so on.
    pub fn with_nested(self) -> Vec<Self> {
        let mut found = vec![self];
        let mut at = 0;
        while let Some(next) = found.get(at) {
            found.extend(next.parts());
            at += 1;
        }
        found
    }

    /// The columns that it mentions.
    pub fn columns(self) -> Vec<Self> {
        let mut all = self.with_nested();
        all.retain(|inner| inner.column_name().is_some());
        all
    }

    /// The conditions that AND connects.
    pub fn conjuncts(self) -> Vec<Self> {
        match self.kind() {
            ExprKind::And(parts) => parts.into_iter().flat_map(Self::conjuncts).collect(),
            _ => vec![self],
        }
    }

    /// Whether two say the same, whatever their aliases and places.
    pub fn reads_as(self, other: Expr<'_>) -> bool {
        same(self.0, other.0, |a, b| a == b)
    }

    /// The same, whatever table names stand before their columns.
    pub fn reads_like(self, other: Expr<'_>) -> bool {
        same(self.0, other.0, |a, b| {
            let [a, b] = [a, b].map(|names| items(names).last().map(text).unwrap_or_default());
            a.eq_ignore_ascii_case(b)
        })
    }
}

fn same(a: &Value, b: &Value, same_column: fn(&Value, &Value) -> bool) -> bool {
    match (a, b) {
        (Value::Object(fields), Value::Object(_)) => {
            fields.iter().all(|(key, value)| match key.as_str() {
                "column_names" => same_column(value, &b[key]),
                _ => {
                    key == "alias"
                        || key.starts_with("query_location")
                        || same(value, &b[key], same_column)
                }
            })
        }
        (Value::Array(a), Value::Array(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| same(a, b, same_column))
        }
        _ => a == b,
    }
}

impl PartialEq for Expr<'_> {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.0, other.0)
    }
}
