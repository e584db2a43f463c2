//! From what a question says to a typed query. The grain decides what the words leave open: whether "revenue" is listed
//! or added up, and whether "with revenue over 100" tests rows or totals.

mod conditions;
mod contrasts;
mod grouping;
mod metrics;
mod ranking;
mod refusals;

use crate::Decline;
use crate::query::{Field, Function, Measure, Query, Term};
use crate::reading::Reading;
use crate::schema::{ColumnId, Schema, TableId};

/// Each step may rest on what those before it have settled.
pub(crate) fn resolve(reading: &Reading, schema: &Schema) -> Result<Query, Decline> {
    let mut resolver = Resolver {
        schema,
        reading,
        fields: Vec::new(),
        amounts: Vec::new(),
        groups: reading.groups.clone(),
        query: Query {
            distinct: reading.distinct,
            any_filter: reading.any_condition,
            tables: reading.topic.mentioned.clone(),
            ..Query::default()
        },
    };
    resolver.sort_outputs();
    resolver.place_conditions()?;
    resolver.compare()?;
    resolver.count_by_default();
    resolver.rank()?;
    resolver.order()?;
    resolver.add_up();
    resolver.group()?;
    resolver.use_metrics()?;
    resolver.check()?;
    Ok(resolver.query)
}

struct Resolver<'a> {
    schema: &'a Schema,
    reading: &'a Reading,
    /// The outputs that are no numbers, and the numbers that are yet to be listed or added up.
    fields: Vec<Field>,
    amounts: Vec<ColumnId>,
    groups: Vec<Field>,
    query: Query,
}

impl Resolver<'_> {
    fn sort_outputs(&mut self) {
        let outputs = &self.reading.outputs;
        // "Which country ...? List its name." shows the name once.
        let is_named = |table| {
            self.schema
                .label(table)
                .iter()
                .any(|label| outputs.contains(&Term::of(*label)))
        };
        for output in outputs {
            match *output {
                Term::Measure(measure) => self.query.measures.push(measure),
                Term::Field(Field::Column(id)) if self.schema.metric(id).is_some() => {
                    self.query.measures.push(self.summary(id))
                }
                Term::Field(Field::Column(id))
                    if self.schema.is_measure(id) && !self.groups.contains(&Field::Column(id)) =>
                {
                    self.amounts.push(id)
                }
                Term::Field(Field::Things(table)) if is_named(table) => {}
                Term::Field(field) => self.fields.push(field),
            }
        }
    }

    /// Whether one value of a field is one row of a table, or of a table below it.
    fn picks_a_row(&self, field: Field, table: TableId) -> bool {
        let is_row = match field {
            Field::Things(_) | Field::Everything(_) => true,
            Field::Column(id) => self.schema.names_a_row(id),
            Field::Part(..) => false,
        };
        is_row && (field.table() == table || self.schema.joins.descends(field.table(), table))
    }

    fn is_unique(&self, field: Field) -> bool {
        matches!(field, Field::Column(id) if self.schema.names_a_row(id) || self.schema.grain(id).distinct == self.schema.tables[id.table].rows)
    }

    /// Whether each row of the result is one row of this table.
    fn shows_rows_of(&self, table: TableId) -> bool {
        self.fields
            .iter()
            .chain(&self.groups)
            .any(|field| self.picks_a_row(*field, table))
    }

    /// An amount as one figure for many rows.
    fn summary(&self, amount: ColumnId) -> Measure {
        Measure::Of(
            if self.schema.adds_up(amount) {
                Function::Sum
            } else {
                Function::Only
            },
            amount,
        )
    }
}
