//! Writes a shaped reading as SQL.

use dabble_core::DataType;
use dabble_core::sql::{literal, name};
use dabble_core::value::calendar::format_date;

use crate::Decline;
use crate::joins::Hop;
use crate::reading::{Condition, Term, Test};
use crate::schema::{ColumnId, Schema, TableId};
use crate::shape::{Branch, Shape};
use crate::vocabulary::Way;

pub(crate) struct Writer<'a> {
    pub schema: &'a Schema,
    pub shape: &'a Shape<'a>,
}

/// The catalog's macro that reads a date in any common spelling.
const PARSE_DATE: &str = "parse_timestamp";
const YES: &str = "'yes', 'y', 'true', 't', '1'";
const NO: &str = "'no', 'n', 'false', 'f', '0'";

impl Writer<'_> {
    pub fn sql(&self) -> Result<String, Decline> {
        let Shape {
            reading,
            root,
            hops,
            keys,
            branches,
            ..
        } = self.shape;
        let outputs: Vec<_> = reading
            .outputs
            .iter()
            .map(|term| self.output(*term))
            .collect::<Result<_, _>>()?;
        // Rows that tie for "the age of the oldest" all say the same.
        let repeats = reading.limit.is_none()
            && reading
                .rank
                .is_some_and(|rank| reading.outputs == [rank.term]);
        let distinct = if (reading.distinct || repeats) && keys.is_none() {
            "DISTINCT "
        } else {
            ""
        };
        let mut lines = vec![
            format!("SELECT {distinct}{}", outputs.join(", ")),
            format!("FROM {}", self.table(*root)),
        ];
        // A row whose parent is missing still counts, unless the question is about that parent.
        let is_optional =
            reading.rank.is_none() && hops.iter().all(|hop| !reading.mentioned.contains(&hop.to));
        let join = if is_optional
            && reading
                .conditions
                .iter()
                .all(|condition| condition.term.table() == *root)
        {
            "LEFT JOIN"
        } else {
            "JOIN"
        };
        lines.extend(
            hops.iter()
                .map(|hop| format!("{join} {} ON {}", self.table(hop.to), hop.edge.on)),
        );

        let (having, filters): (Vec<_>, Vec<_>) = reading
            .conditions
            .iter()
            .partition(|condition| condition.term.is_aggregate());
        let mut filters = self.conditions(&filters)?;
        filters.extend(
            branches
                .iter()
                .map(|branch| self.branch(branch))
                .collect::<Result<Vec<_>, _>>()?,
        );
        if let Some(rank) = reading.rank.filter(|rank| !rank.term.is_aggregate()) {
            filters.push(format!("{} IS NOT NULL", self.term(rank.term)?));
        }
        let mut keys: Vec<_> = keys
            .iter()
            .flatten()
            .flat_map(|key| self.key(*key))
            .collect();
        let mut seen = std::collections::HashSet::new();
        keys.retain(|key| seen.insert(key.clone()));
        let clauses = [
            ("WHERE", filters, "\n  AND "),
            ("GROUP BY", keys, ", "),
            ("HAVING", self.conditions(&having)?, " AND "),
        ];
        lines.extend(
            clauses
                .iter()
                .filter(|(_, parts, _)| !parts.is_empty())
                .map(|(clause, parts, link)| format!("{clause} {}", parts.join(link))),
        );
        lines.extend(self.ordering()?);
        Ok(lines.join("\n"))
    }

    fn ordering(&self) -> Result<Vec<String>, Decline> {
        let reading = &self.shape.reading;
        let down = |way| if way == Way::Down { " DESC" } else { "" };
        Ok(match (reading.rank, reading.order) {
            // A rank keeps whatever ties for the last place, where a LIMIT would pick among them.
            (Some(rank), _) => {
                let by = format!("ORDER BY {}{}", self.measure(rank.term)?, down(rank.way));
                let qualify = format!(
                    "QUALIFY rank() OVER ({by}) <= {}",
                    reading.limit.unwrap_or(1)
                );
                if reading.limit.is_some() && !reading.distinct {
                    vec![qualify, by]
                } else {
                    vec![qualify]
                }
            }
            (_, Some(term)) => {
                let way = down(reading.direction.unwrap_or(Way::Up));
                let plain = self.term(term)?;
                let as_number = matches!(term, Term::Column(id) if self.schema.column(id).is_text() && !self.schema.is_called(id, &["name", "title"]));
                // Numbers that are stored as text sort as numbers.
                let first = if as_number && !reading.distinct {
                    format!("TRY_CAST({plain} AS DOUBLE){way}, ")
                } else {
                    String::new()
                };
                vec![format!("ORDER BY {first}{plain}{way}")]
            }
            _ if self
                .shape
                .keys
                .as_ref()
                .is_some_and(|keys| !keys.is_empty()) =>
            {
                vec!["ORDER BY ALL".to_owned()]
            }
            _ => Vec::new(),
        })
    }

    fn output(&self, term: Term) -> Result<String, Decline> {
        let column = |id: ColumnId| {
            self.schema
                .plain_name(id)
                .unwrap_or_else(|| self.schema.column(id).name.to_lowercase())
        };
        let alias = match term {
            Term::Count(_) => "count".to_owned(),
            Term::CountDistinct(id) => format!("distinct_{}", column(id)),
            Term::Aggregate(function, id) => format!("{function}_{}", column(id)),
            Term::Part(part, _) => part.to_owned(),
            Term::Column(id) if let Some(plain) = self.schema.plain_name(id) => plain,
            _ => return self.term(term),
        };
        Ok(format!("{} AS {}", self.term(term)?, name(&alias)))
    }

    fn term(&self, term: Term) -> Result<String, Decline> {
        Ok(match term {
            Term::Column(id) => self.column(id),
            Term::Part("year", id) => format!("year({})", self.moment(id)),
            Term::Part("day", id) => format!("{}::DATE", self.moment(id)),
            Term::Part(part, id) => format!("date_trunc('{part}', {})::DATE", self.moment(id)),
            Term::Things(table) => self
                .shown(table)
                .iter()
                .map(|id| self.column(*id))
                .collect::<Vec<_>>()
                .join(", "),
            Term::Everything(table) if self.is_joined() => format!("{}.*", self.table(table)),
            Term::Everything(_) => "*".to_owned(),
            Term::Count(table) if table == self.shape.root => "count(*)".to_owned(),
            Term::Count(table) => {
                let keyless = || {
                    Decline::because(format!(
                        "{} has no key to count its rows by",
                        self.table(table)
                    ))
                };
                format!(
                    "count(DISTINCT {})",
                    self.column(self.schema.key(table).ok_or_else(keyless)?)
                )
            }
            Term::CountDistinct(id) => format!("count(DISTINCT {})", self.column(id)),
            Term::Aggregate(function, id) => {
                format!("{function}({})", self.measure(Term::Column(id))?)
            }
        })
    }

    /// A thing is shown by its name; with none, by its key beside other outputs, and else whole.
    fn shown(&self, table: TableId) -> Vec<ColumnId> {
        let key = self
            .schema
            .key(table)
            .filter(|_| self.shape.keys.is_some() || self.shape.reading.outputs.len() > 1);
        Some(self.schema.label(table))
            .filter(|label| !label.is_empty())
            .or(key.map(|key| vec![key]))
            .unwrap_or_else(|| self.schema.columns(table).collect())
    }

    fn key(&self, term: Term) -> Vec<String> {
        match term {
            Term::Things(table) | Term::Everything(table) => {
                let key = self
                    .schema
                    .key(table)
                    .filter(|_| matches!(term, Term::Things(_)));
                let columns = key.map_or_else(
                    || self.schema.columns(table).collect(),
                    |key| [vec![key], self.shown(table)].concat(),
                );
                columns.into_iter().map(|id| self.column(id)).collect()
            }
            _ => self.term(term).into_iter().collect(),
        }
    }

    /// The term as something to add up or compare. Text that is no number fails the query, and so is never misread.
    fn measure(&self, term: Term) -> Result<String, Decline> {
        match term {
            Term::Column(id) if self.schema.is_date(id) => Ok(self.moment(id)),
            Term::Column(id) if self.schema.column(id).is_text() => {
                Ok(format!("{}::DOUBLE", self.column(id)))
            }
            _ => self.term(term),
        }
    }

    fn moment(&self, id: ColumnId) -> String {
        if self.schema.column(id).is_moment() {
            self.column(id)
        } else {
            format!("{PARSE_DATE}({})", self.column(id))
        }
    }

    fn conditions(&self, conditions: &[&Condition]) -> Result<Vec<String>, Decline> {
        let all = conditions
            .iter()
            .map(|condition| self.condition(condition))
            .collect::<Result<Vec<_>, _>>()?;
        let reading = &self.shape.reading;
        match all.len() {
            0 => Ok(all),
            some if reading.any_condition && some < reading.conditions.len() => {
                Err(Decline::misplaced("or"))
            }
            _ if reading.any_condition => Ok(vec![format!("({})", all.join(" OR "))]),
            _ => Ok(all),
        }
    }

    pub(crate) fn condition(
        &self,
        Condition {
            term,
            test,
            negated,
        }: &Condition,
    ) -> Result<String, Decline> {
        let plain = self.term(*term)?;
        let measure = self.measure(*term)?;
        let column = if let Term::Column(id) = term {
            Some((*id, self.schema.column(*id)))
        } else {
            None
        };
        let day = column.map(|(id, column)| {
            if column.data_type == DataType::Date {
                plain.clone()
            } else {
                format!("{}::DATE", self.moment(id))
            }
        });
        let day = day.unwrap_or_default();
        let is_text = column.is_some_and(|(_, column)| column.is_text());
        let sql = match test {
            Test::Among(values) => match &values
                .iter()
                .map(|value| literal(value))
                .collect::<Vec<_>>()[..]
            {
                [value] => format!("{plain} = {value}"),
                values => format!("{plain} IN ({})", values.join(", ")),
            },
            // A code such as a postcode keeps its leading zeros.
            Test::Number("=", digits) if is_text && digits.starts_with('0') && digits.len() > 1 => {
                format!("{plain} = {}", literal(digits))
            }
            Test::Number(operator, number) => format!("{measure} {operator} {number}"),
            Test::NumberBetween(low, high) => format!("{measure} BETWEEN {low} AND {high}"),
            Test::Days(first, last) => match (first.map(format_date), last.map(format_date)) {
                (Some(first), Some(last)) if first == last => format!("{day} = '{first}'"),
                (Some(first), Some(last)) => format!("{day} BETWEEN '{first}' AND '{last}'"),
                (Some(first), None) => format!("{day} >= '{first}'"),
                (None, last) => format!("{day} <= '{}'", last.unwrap_or_default()),
            },
            Test::Average(operator) => {
                format!(
                    "{measure} {operator} (SELECT avg({measure}) FROM {})",
                    self.table(term.table())
                )
            }
            Test::Holds(function, piece) => {
                format!(
                    "{function}(lower({plain}::VARCHAR), {})",
                    literal(&piece.to_lowercase())
                )
            }
            Test::True => format!("{plain} = true"),
            Test::Yes => format!("lower(trim({plain}::VARCHAR)) IN ({YES})"),
            Test::Missing if is_text => format!("coalesce({plain}, '') = ''"),
            Test::Missing => format!("{plain} IS NULL"),
        };
        Ok(if *negated {
            format!("NOT ({sql})")
        } else {
            sql
        })
    }

    fn branch(&self, branch: &Branch<'_>) -> Result<String, Decline> {
        let first = branch.hops[0];
        let rest = &branch.hops[1..];
        let joins = self.joins(rest);
        let conditions = branch
            .conditions
            .iter()
            .map(|condition| self.condition(condition));
        let conditions = [Ok(first.edge.on.clone())]
            .into_iter()
            .chain(conditions)
            .collect::<Result<Vec<_>, _>>()?;
        let rows = format!(
            "FROM {}{joins} WHERE {}",
            self.table(first.to),
            conditions.join(" AND ")
        );
        let counted = self
            .shape
            .reading
            .related
            .iter()
            .map(|related| related.table)
            .find(|table| rest.iter().any(|hop| hop.to == *table));
        let count = counted
            .and_then(|table| self.schema.key(table))
            .map_or("*".to_owned(), |key| {
                format!("DISTINCT {}", self.column(key))
            });
        Ok(
            match branch
                .count
                .as_ref()
                .map(|(operator, number)| (*operator, number.as_str()))
            {
                None | Some((">=", "1")) => format!("EXISTS ({rows})"),
                Some(("=", "0")) => format!("NOT EXISTS ({rows})"),
                Some((operator, number)) => {
                    format!("(SELECT count({count}) {rows}) {operator} {number}")
                }
            },
        )
    }

    fn joins(&self, hops: &[Hop<'_>]) -> String {
        hops.iter()
            .map(|hop| format!(" JOIN {} ON {}", self.table(hop.to), hop.edge.on))
            .collect()
    }

    pub(crate) fn is_joined(&self) -> bool {
        !self.shape.hops.is_empty() || !self.shape.branches.is_empty()
    }

    fn table(&self, table: TableId) -> String {
        name(&self.schema.tables[table].name)
    }

    fn column(&self, id: ColumnId) -> String {
        let column = name(&self.schema.column(id).name);
        if self.is_joined() {
            format!("{}.{column}", self.table(id.table))
        } else {
            column
        }
    }

    /// What `sql` takes for granted about the data: a query that is true if it holds, and what to say if not.
    pub fn assumptions(&self, sql: &str) -> Vec<(String, Decline)> {
        let unique = self.shape.assumed_unique.map(|id| {
            let joins = self.joins(&self.shape.hops);
let column = self.column(id);
let root = self.table(self.shape.root);
let name = &self.schema.column(id).name;
            let why =
                format!("each {name} has several rows, so say whether to rank by their total, average or maximum");
            (
                format!("SELECT count(DISTINCT {column}) = count({column}) AS is_unique FROM {root}{joins}"),
                Decline::because(why),
            )
        });
        let hops = self
            .shape
            .hops
            .iter()
            .chain(self.shape.branches.iter().flat_map(|branch| &branch.hops));
        let columns = hops
            .map(|hop| hop.to)
            .chain([self.shape.root])
            .flat_map(|table| self.schema.columns(table));
        let dates = columns
            .filter(|id| !self.schema.column(*id).is_moment() && sql.contains(&self.moment(*id)))
            .map(|id| {
                let unread = format!(
                    "{} IS NULL AND trim({}) <> ''",
                    self.moment(id),
                    self.column(id)
                );
                let why = format!(
                    "some values of {} are no dates that it can read for certain",
                    self.schema.full_name(id)
                );
                (
                    format!(
                        "SELECT count(*) = 0 AS are_dates FROM {} WHERE {unread}",
                        self.table(id.table)
                    ),
                    Decline::because(why),
                )
            });
        let inside = self
            .shape
            .branches
            .iter()
            .flat_map(|branch| &branch.conditions);
        let flags = self
            .shape
            .reading
            .conditions
            .iter()
            .chain(inside)
            .filter_map(|condition| self.on_flag(condition));
        flags.chain(unique).chain(dates).collect()
    }

    /// "no insurance" means a missing value, unless the column says yes or no; "remote" needs one that does.
    fn on_flag(&self, condition: &Condition) -> Option<(String, Decline)> {
        let Term::Column(id) = condition.term else {
            return None;
        };
        let value = format!("lower(trim({}::VARCHAR))", self.column(id));
        let name = self.schema.full_name(id);
        let is_flag =
            format!("coalesce(bool_and({value} IN ({YES}, {NO})) FILTER ({value} <> ''), false)");
        let (holds, why) = match condition.test {
            Test::Yes => (
                is_flag,
                format!("it cannot tell what {name} does in the question"),
            ),
            Test::Missing if self.schema.column(id).is_text() => (
                format!("NOT {is_flag}"),
                format!("{name} holds yes and no, so say which of its values is meant"),
            ),
            _ => return None,
        };
        Some((
            format!("SELECT {holds} AS fits FROM {}", self.table(id.table)),
            Decline::because(why),
        ))
    }
}
