//! The phrases that keep some rows and drop others.

use super::{Parsed, Parser, Phrase};
use crate::Decline;
use crate::reading::{Condition, Related, Term, Test};
use crate::schema::{ColumnId, Fit, TableId};
use crate::tags::Kind;
use crate::vocabulary::{Keyword, Quality};
use crate::words::{self, Period};

/// What a column is compared with.
#[derive(Clone, Copy)]
enum Operand<'a> {
    Number(&'a str),
    Period(Period),
    Average,
}

/// A comparison that has yet to find its column.
struct Comparison<'a> {
    /// An SQL operator, `between`, or `in` for a number or a date that stands alone.
    operator: &'static str,
    operands: Vec<Operand<'a>>,
    quality: Option<Quality>,
    /// A column, or the count of a table, that the comparison names itself: "over 5 rooms", "above age 30".
    own: Option<Term>,
}

impl<'a> Parser<'a> {
    pub(super) fn condition(&mut self) -> Parsed<()> {
        let was_negated = self.negated;
        let rules = [
            Self::on_a_column,
            Self::on_a_value,
            Self::on_a_comparison,
            Self::on_absence,
        ];
        let Some(parsed) = rules
            .into_iter()
            .find_map(|rule| self.attempt(rule).transpose())
        else {
            return Ok(None);
        };
        let (term, test, negated) = parsed?;
        let is_alternative = self.conjunction == Some(Keyword::Or);
        let reading = &mut self.reading;
        let mixes = if is_alternative {
            reading.conditions.len() > 1 && !reading.any_condition
        } else {
            reading.any_condition
        };
        if mixes
            || (is_alternative
                && (!reading.related.is_empty()
                    || reading.conditions.iter().any(|condition| condition.negated)))
        {
            return Err(Decline::because(
                "\"or\" together with other conditions can be read in two ways",
            ));
        }
        reading.any_condition |= is_alternative;
        match (term, test, negated != was_negated) {
            (Term::Count(table), Test::Number(operator, number), false) if !is_alternative => {
                reading.related.push(Related {
                    table,
                    count: (operator, number),
                });
            }
            (Term::Count(_), ..) => return Ok(None),
            (term, test, negated) => reading.conditions.push(Condition {
                term,
                test,
                negated,
            }),
        }
        self.negated = false;
        self.ended(Phrase::Condition)
    }

    /// `column [is] [not] (comparison | values | contains "x" | missing)`, or a yes-or-no column alone.
    fn on_a_column(&mut self) -> Parsed<(Term, Test, bool)> {
        if self.skip(Keyword::Missing) {
            return Ok(self
                .column()?
                .map(|id| (Term::Column(id), Test::Missing, false)));
        }
        let tag = &self.tags[self.at];
        // A value can tell which of several columns is meant, so that comes before any choice.
        if !tag.meanings.columns.is_empty() {
            let start = self.at;
            self.at += 1;
            let negated = self.skip(Keyword::Not);
            let candidates = &tag.meanings.columns;
            self.skip(Keyword::Compare("=", None));
            let is_output = self.wants_output && self.follows(&["in", "of", "for", "from"]);
            if !is_output
                && let Some((id, test)) = self.values(
                    |id| candidates.iter().any(|(column, _)| *column == id),
                    None,
                )?
            {
                return Ok(Some((Term::Column(id), test, negated)));
            }
            self.at = start;
        }
        let Ok(Some(term)) = self.measure() else {
            return Ok(None);
        };
        let negated = self.skip(Keyword::Not);
        let is_linked = !self.follows(&[
            "with", "that", "which", "who", "whose", "where", "have", "has", "had", "for",
        ]);
        let column = if let Term::Column(id) = term {
            Some(id)
        } else {
            None
        };
        if self.wants_output || !is_linked {
            return Ok(column
                .filter(|_| !self.wants_output && !negated)
                .and_then(|id| self.alone(id)));
        }
        if let Some(id) = column {
            if let Some((id, test)) = self.values(|holder| holder == id, None)? {
                return Ok(Some((Term::Column(id), test, negated)));
            } else if self.skip(Keyword::Missing) {
                return Ok(Some((term, Test::Missing, negated)));
            } else if let Some(test) = self.piece_of_text() {
                return Ok(Some((term, test, negated)));
            }
        }
        let compared = self.attempt(|parser| {
            let comparison = parser
                .comparison()?
                .filter(|comparison| comparison.own.is_none_or(|own| own == term));
            Ok(comparison.and_then(|comparison| parser.test(term, &comparison)))
        })?;
        Ok(compared
            .map(|test| (term, test, negated))
            .or_else(|| column.filter(|_| !negated).and_then(|id| self.alone(id))))
    }

    /// "that are open", "are not remote", "without an email".
    fn alone(&self, id: ColumnId) -> Option<(Term, Test, bool)> {
        let column = self.schema.column(id);
        let lacks = self.negated && self.says_none();
        let test = if self.schema.is_flag(id) {
            Test::True
        } else if lacks || (self.negated && column.is_moment()) {
            Test::Missing
        } else {
            (column.is_text() || column.is_integer()).then_some(Test::Yes)?
        };
        let negated = test == Test::Missing;
        (!(negated && column.is_number())).then_some((Term::Column(id), test, negated))
    }

    /// Whether the last negation says that there is none of something, as "no" and "do not have" do.
    fn says_none(&self) -> bool {
        let Some(at) = self.tags[..self.at]
            .iter()
            .rposition(|tag| tag.kind == Kind::Word(Keyword::Not))
        else {
            return false;
        };
        let has = self
            .tags
            .get(at + 1)
            .is_some_and(|next| next.glue.iter().any(|word| word.starts_with("ha")));
        has || ["no", "without", "never"].contains(&self.tags[at].text.to_lowercase().as_str())
    }

    /// "customers with ... orders", where the customer is a column of orders, speaks of all of a customer's rows.
    fn speaks_of_groups(&self, table: TableId) -> bool {
        let noun = Kind::Table(table);
        let outputs = &self.reading.outputs;
        self.peek_adjacent() == Some(&noun)
            && self.tags[..self.at].iter().all(|tag| tag.kind != noun)
            && !outputs.is_empty()
            && outputs
                .iter()
                .all(|term| matches!(term, Term::Column(id) | Term::CountDistinct(id) if id.table == table))
    }

    fn piece_of_text(&mut self) -> Option<Test> {
        let (Kind::Word(Keyword::Holds(function)), Some(piece)) =
            (self.peek()?, self.tags.get(self.at + 1))
        else {
            return None;
        };
        matches!(piece.kind, Kind::Value(_) | Kind::Number(_)).then(|| {
            self.at += 2;
            Test::Holds(function, piece.text.clone())
        })
    }

    /// `[table] [named] values [column]`: the value finds its column.
    fn on_a_value(&mut self) -> Parsed<(Term, Test, bool)> {
        let is_named = self.skip(Keyword::Named);
        let table = |at: Option<usize>| match self.tags.get(at?)?.kind {
            Kind::Table(table) => Some(table),
            _ => None,
        };
        let end = self.at
            + self.tags[self.at..]
                .iter()
                .take_while(|tag| matches!(tag.kind, Kind::Value(_) | Kind::Word(Keyword::Or)))
                .count();
        let noun = self
            .tags
            .get(end)
            .filter(|tag| tag.glue.first().is_none_or(|word| word == "as"));
        let before = table(self.at.checked_sub(1 + usize::from(is_named)))
            .filter(|_| self.glue().is_empty());
        let beside = before.or(noun.and(table(Some(end))));
        let kinds = noun
            .map(|noun| &noun.meanings.columns[..])
            .unwrap_or_default();
        if let Some((id, test)) = self.attempt(|parser| {
            parser.values(|id| kinds.iter().any(|(column, _)| *column == id), None)
        })? {
            self.at += usize::from(self.peek() == Some(&Kind::Column));
            return Ok(Some((Term::Column(id), test, false)));
        }
        let schema = self.schema;
        let found = self.values(
            |id| {
                !is_named || schema.label(id.table).contains(&id) || schema.is_called(id, &["name"])
            },
            beside,
        )?;
        Ok(found.map(|(id, test)| (Term::Column(id), test, false)))
    }

    /// `value [(or | and) value]`, all in one of the `allowed` columns. `beside` is a table named right next to them.
    fn values(
        &mut self,
        allowed: impl Fn(ColumnId) -> bool,
        beside: Option<TableId>,
    ) -> Parsed<(ColumnId, Test)> {
        let Some(Kind::Value(first)) = self.peek() else {
            return Ok(None);
        };
        let text = &self.tags[self.at].text;
        let near = beside.or_else(|| self.nearest_table());
        if first.is_empty() {
            return Err(Decline::because(format!(
                "no column holds the value \"{text}\""
            )));
        }
        let mut holders: Vec<_> = first
            .iter()
            .map(|(id, _)| *id)
            .filter(|id| allowed(*id))
            .collect();
        if holders.is_empty() {
            return Ok(None);
        }
        let mut all = first.clone();
        let mut wants_both = false;
        self.at += 1;
        while let [link, value, ..] = &self.tags[self.at..]
            && let (Kind::Word(Keyword::Or | Keyword::And), Kind::Value(next)) =
                (&link.kind, &value.kind)
            && holders
                .iter()
                .any(|id| next.iter().any(|(same, _)| same == id))
        {
            // No row is in two places at once, but one may have two kinds of children.
            if link.text.ends_with("and")
                && self
                    .reading
                    .outputs
                    .iter()
                    .any(|output| holders.iter().all(|id| id.table != output.table()))
            {
                return Err(Decline::because(format!(
                    "\"{text} and {}\" could mean both, or either",
                    value.text
                )));
            }
            holders.retain(|id| next.iter().any(|(same, _)| same == id));
            wants_both |= link.text.ends_with("and");
            all.extend(next.iter().cloned());
            self.at += 2;
        }
        let are_names = holders
            .iter()
            .all(|id| self.schema.is_called(*id, &["name"]));
        let fit = |id: ColumnId| {
            if (are_names || beside == Some(id.table)) && self.schema.label(id.table).contains(&id)
            {
                Fit::Qualified
            } else {
                Fit::Whole
            }
        };
        let id = self.choose(
            text,
            &holders.iter().map(|id| (*id, fit(*id))).collect::<Vec<_>>(),
            near,
        )?;
        if self.speaks_of_groups(id.table) && (wants_both || (self.negated && self.says_none())) {
            let table = &self.schema.tables[id.table].name;
            return Err(Decline::because(format!(
                "it tests the rows of {table} one by one, and this is about several at once"
            )));
        }
        Ok(Some((
            id,
            Test::Among(
                all.into_iter()
                    .filter(|(holder, _)| *holder == id)
                    .map(|(_, value)| value)
                    .collect(),
            ),
        )))
    }

    /// A comparison with no column before it: "over 5 rooms", "older than 30", "in 2014", "order 17", "or under 3".
    fn on_a_comparison(&mut self) -> Parsed<(Term, Test, bool)> {
        let numbered = self
            .at
            .checked_sub(1)
            .and_then(|before| match self.tags[before].kind {
                Kind::Table(table) if self.glue().is_empty() => self.schema.key(table),
                _ => None,
            });
        let says_when = self.follows(&["in", "on", "from", "for"]);
        let Some(comparison) = self.comparison()? else {
            return Ok(None);
        };
        let is_date = |operand: &Operand<'_>| operand.period().is_some();
        let is_when = comparison.operands.iter().all(is_date)
            && (says_when || comparison.operator == "between");
        let previous = self
            .reading
            .conditions
            .last()
            .filter(|_| self.last == Phrase::Condition && self.conjunction.is_some());
        let term = match (comparison.own, comparison.quality, previous, numbered) {
            (Some(term), ..) => term,
            (_, Some(Quality::Time), Some(previous), _)
                if matches!(previous.test, Test::Days(..)) || self.is_year(previous.term) =>
            {
                previous.term
            }
            (_, Some(quality), ..) => Term::Column(self.measuring(quality)?),
            _ if is_when => Term::Column(self.measuring(Quality::Time)?),
            (_, _, Some(previous), _) if !matches!(previous.test, Test::Among(_)) => previous.term,
            (.., Some(key)) if comparison.operator == "in" => Term::Column(key),
            _ => return Ok(None),
        };
        Ok(self.test(term, &comparison).map(|test| (term, test, false)))
    }

    /// "without any orders". The "not" is used up by the count of none.
    fn on_absence(&mut self) -> Parsed<(Term, Test, bool)> {
        let absent = self.take(|kind| {
            if let Kind::Table(table) = kind {
                Some(*table)
            } else {
                None
            }
        });
        let absent = absent.filter(|_| self.negated && self.peek_adjacent() != Some(&Kind::Column));
        Ok(absent.map(|table| (Term::Count(table), Test::Number("=", "0".to_owned()), true)))
    }

    fn comparison(&mut self) -> Parsed<Comparison<'a>> {
        let is_range = self.follows(&["from"])
            && self
                .tags
                .get(self.at + 1)
                .is_some_and(|tag| tag.glue == ["to"]);
        let (mut operator, mut quality) = match self.peek() {
            Some(Kind::Word(Keyword::Compare(operator, quality))) => (*operator, *quality),
            Some(Kind::Word(Keyword::Between)) => ("between", None),
            Some(Kind::Number(_) | Kind::Period(_)) if !self.follows(&["to"]) => {
                (if is_range { "between" } else { "in" }, None)
            }
            _ => return Ok(None),
        };
        self.word();
        if self.skip(Keyword::Aggregate("avg")) {
            let own = if self.peek_adjacent().is_some() {
                self.column()?.map(Term::Column)
            } else {
                None
            };
            return Ok(Some(Comparison {
                operator,
                operands: vec![Operand::Average],
                quality,
                own,
            }));
        }
        self.skip(Keyword::DatePart("year"));
        let mut own = self.column()?.map(Term::Column);
        let mut operands = Vec::from_iter(self.operand());
        let link = if operator == "between" {
            Keyword::And
        } else {
            Keyword::Or
        };
        while matches!(
            (operator, operands.len()),
            ("between", 1) | ("in" | "=", 1..)
        ) && let Some(next) = self.attempt(|parser| {
            Ok((parser.skip(link) || is_range)
                .then(|| parser.operand())
                .flatten())
        })? {
            operands.push(next);
        }
        if operands.len() < if operator == "between" { 2 } else { 1 } {
            return Ok(None);
        }
        for _ in 0..2 {
            if let ("in", [_], Some(&Kind::Word(Keyword::OrBeyond(beyond)))) =
                (operator, &operands[..], self.peek())
            {
                (operator, self.at) = (beyond, self.at + 1);
            } else if self.skip(Keyword::YearsOld) {
                quality = Some(Quality::Age);
            } else if own.is_none()
                && self.peek_adjacent().is_some()
                && operands
                    .iter()
                    .all(|operand| operand.period().is_none() || operator != "in")
            {
                own = self.counted_noun()?;
            }
        }
        Ok(Some(Comparison {
            operator,
            operands,
            quality,
            own,
        }))
    }

    /// The noun after a number.
    fn counted_noun(&mut self) -> Parsed<Term> {
        Ok(match self.column()? {
            Some(id) => Some(Term::Column(id)),
            None => self.take(|kind| {
                if let Kind::Table(table) = kind {
                    Some(Term::Count(*table))
                } else {
                    None
                }
            }),
        })
    }

    fn operand(&mut self) -> Option<Operand<'a>> {
        self.take(|kind| match kind {
            Kind::Number(number) => Some(Operand::Number(number)),
            Kind::Period(period) => Some(Operand::Period(*period)),
            _ => None,
        })
    }

    fn is_year(&self, term: Term) -> bool {
        matches!(term, Term::Column(id) if self.schema.is_called(id, &["year"]))
    }

    /// `None` where the comparison makes no sense of the term, as a date does not of a price.
    fn test(&self, term: Term, comparison: &Comparison<'_>) -> Option<Test> {
        let Comparison {
            operator,
            operands,
            quality,
            ..
        } = comparison;
        let is_time = *quality == Some(Quality::Time);
        if let Term::Column(id) = term
            && (self.schema.is_date(id)
                || operands
                    .iter()
                    .any(|operand| matches!(operand, Operand::Period(_))))
        {
            let periods = operands
                .iter()
                .map(|operand| operand.period())
                .collect::<Option<Vec<_>>>()?;
            return match (*operator, &periods[..]) {
                _ if self.schema.column(id).is_number() || !(is_time || quality.is_none()) => None,
                ("in" | "=", [period]) => Some(Test::Days(Some(period.first), Some(period.last))),
                ("in", [first, second]) if first.last + 1 == second.first => {
                    Some(Test::Days(Some(first.first), Some(second.last)))
                }
                ("between", [first, last]) if first.first <= last.last => {
                    Some(Test::Days(Some(first.first), Some(last.last)))
                }
                (">", [period]) => Some(Test::Days(Some(period.last + 1), None)),
                (">=", [period]) => Some(Test::Days(Some(period.first), None)),
                ("<", [period]) => Some(Test::Days(None, Some(period.first - 1))),
                ("<=", [period]) => Some(Test::Days(None, Some(period.last))),
                _ => None,
            };
        }
        // "the amount in 1995" and "the amount after 1995" say when, not how much.
        let is_dated = operands.iter().all(|operand| operand.period().is_some());
        let says_when = is_time
            || (*operator == "in"
                && is_dated
                && self.tags[self.at - 1]
                    .glue
                    .iter()
                    .any(|word| word == "in" || word == "from"));
        let is_verb = self.tags[..self.at]
            .iter()
            .rev()
            .take(3)
            .any(|tag| tag.kind == Kind::Column && tag.text.ends_with("ed"));
        if says_when && !(is_dated && (self.is_year(term) || is_verb)) {
            return None;
        }
        let numbers: Vec<_> = operands
            .iter()
            .filter_map(|operand| {
                if let Operand::Number(n) = operand {
                    Some((*n).to_owned())
                } else {
                    None
                }
            })
            .collect();
        match (*operator, &numbers[..], &operands[..]) {
            (">" | "<", _, [Operand::Average]) if !term.is_aggregate() => {
                Some(Test::Average(operator))
            }
            ("between", [low, high], _) => Some(Test::NumberBetween(low.clone(), high.clone())),
            ("in" | "=", [_, _, ..], _) => {
                Some(Test::Number("IN", format!("({})", numbers.join(", "))))
            }
            (_, [number], _) => Some(Test::Number(
                if *operator == "in" { "=" } else { operator },
                number.clone(),
            )),
            _ => None,
        }
    }
}

impl Operand<'_> {
    fn period(self) -> Option<Period> {
        match self {
            Self::Number(number) => words::year(number),
            Self::Period(period) => Some(period),
            Self::Average => None,
        }
    }
}
