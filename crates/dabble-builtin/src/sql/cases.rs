//! A query as the rows that a tool analyses, with a name of its own for each column.

use dabble_core::sql::{literal, name};
use dabble_core::text::numbered_if_taken;

use super::{Writer, clause};
use crate::Decline;
use crate::periods::Period;
use crate::query::{Field, Function, Measure, Test};
use crate::schema::ColumnId;

/// What a row is.
#[derive(Clone, Copy)]
pub(crate) enum Cases {
    /// A period, with its figure.
    Periods,
    /// One of those that the figure is taken over, with its own value. If there are two periods, their names come first.
    Rows(Option<(ColumnId, [Period; 2])>),
    /// The same, with no value.
    Categories,
}

impl Writer<'_> {
    /// The SQL, and the names of its columns.
    pub fn cases(&self, cases: Cases) -> Result<(String, Vec<String>), Decline> {
        let query = self.shape.query;
        let mut items: Vec<(String, String)> = Vec::new();
        if let Cases::Rows(Some((time, [before, after]))) = cases {
            let [old, new] = [before, after].map(|period| literal(&period.to_string()));
            items.push((
                format!(
                    "if({}, {new}, {old})",
                    self.on_time(time, &Test::During(vec![after]))
                ),
                "period".to_owned(),
            ));
        }
        items.extend(
            query
                .dimensions
                .iter()
                .map(|field| self.case_column(*field)),
        );
        let mut keys = Vec::from_iter(items.iter().map(|(sql, _)| sql.clone()));
        let mut is_grouped = matches!(cases, Cases::Periods);
        for &measure in query
            .measures
            .iter()
            .filter(|_| !matches!(cases, Cases::Categories))
        {
            let metric = self
                .metrics
                .iter()
                .find(|(id, _)| matches!(measure, Measure::Of(_, of) if of == *id));
            items.push(match (measure, metric) {
                _ if matches!(cases, Cases::Periods) => {
                    (self.measure(measure, None)?, self.plain_alias(measure))
                }
                // A metric is an aggregate, so each row is made a group.
                (_, Some((id, metric)))
                    if metric.adds_up && self.schema.key(id.table).is_some() =>
                {
                    is_grouped = true;
                    keys.extend(self.schema.key(id.table).map(|key| self.column(key)));
                    (
                        self.measure(Measure::Of(Function::Sum, *id), None)?,
                        self.column_alias(*id),
                    )
                }
                (Measure::Of(_, id), None) => (self.quantity(id), self.column_alias(id)),
                (Measure::Count(table), _) if table == self.shape.root => {
                    ("1".to_owned(), self.plain_alias(measure))
                }
                _ => {
                    return Err(Decline::because(format!(
                        "it cannot tell what one row adds to {}",
                        self.measure_words(measure)
                    )));
                }
            });
        }
        if matches!(cases, Cases::Periods) {
            keys = self
                .shape
                .query
                .keys
                .iter()
                .flatten()
                .flat_map(|key| match key {
                    Field::Part(..) => vec![self.case_column(*key).0],
                    key => self.key(*key),
                })
                .collect();
        }

        let mut names: Vec<String> = Vec::new();
        for (_, wanted) in &items {
            names.push(numbered_if_taken(wanted, |name| {
                names.iter().any(|taken| taken.eq_ignore_ascii_case(name))
            }));
        }
        let item = |((sql, _), alias): (&(String, String), &String)| {
            let alias = name(alias);
            if sql.rsplit('.').next() == Some(&alias) {
                sql.clone()
            } else {
                format!("{sql} AS {alias}")
            }
        };
        let mut lines = vec![format!(
            "SELECT {}",
            Vec::from_iter(items.iter().zip(&names).map(item)).join(", ")
        )];
        lines.extend(self.source());
        lines.extend(clause("WHERE", &self.row_filters()?, "\n  AND "));
        lines.extend(clause("GROUP BY", &keys, ", ").filter(|_| is_grouped));
        if !self.group_filters()?.is_empty() {
            return Err(Decline::because(
                "it analyses rows that are picked by their own values, and not by totals",
            ));
        }
        Ok((self.with_parents(&lines.join("\n")), names))
    }

    /// One that can stand in a sentence.
    fn plain_alias(&self, measure: Measure) -> String {
        match measure {
            Measure::Of(Function::Sum | Function::Only, id) => self.column_alias(id),
            Measure::Count(table) => self.schema.nouns(table).replace(' ', "_"),
            _ => self.alias(measure),
        }
    }

    /// A field as one column, and what to call that.
    fn case_column(&self, field: Field) -> (String, String) {
        let schema = self.schema;
        match field {
            Field::Part(unit, id) => (
                format!("date_trunc('{}', {})::DATE", unit.name(), self.moment(id)),
                unit.name().to_owned(),
            ),
            Field::Column(id) if schema.is_date(id) => (self.moment(id), self.column_alias(id)),
            // A bare "name" would not say whose it is.
            Field::Column(id)
                if id.table != self.shape.root
                    && schema.is_called(id, "name title type status") =>
            {
                (
                    self.column(id),
                    schema.qualified_words(id).replace(' ', "_"),
                )
            }
            Field::Column(id) => (self.column(id), self.column_alias(id)),
            Field::Things(table) | Field::Everything(table) => {
                let shown = self.shown(table);
                // Namesakes must not be taken for one.
                let is_unique = matches!(shown[..], [label] if schema.grain(label).distinct >= schema.tables[table].rows);
                let key = schema
                    .key(table)
                    .filter(|key| !is_unique && !shown.contains(key));
                let parts = Vec::from_iter(shown.into_iter().chain(key).map(|id| self.column(id)));
                let label = if let [only] = &parts[..] {
                    only.clone()
                } else {
                    format!("concat_ws(' ', {})", parts.join(", "))
                };
                (label, schema.noun(table).replace(' ', "_"))
            }
        }
    }
}
