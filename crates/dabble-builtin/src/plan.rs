//! From a question to what should be done for it.

use dabble_core::Table;

use crate::joins::{FoundJoin, Joins};
use crate::reading::Reading;
use crate::schema::{Schema, TableId};
use crate::tags::{self, Kind, Tag};
use crate::task::{self, ChartKind, Target, Task};
use crate::values::Values;
use crate::writer::Writer;
use crate::{Decline, grammar, shape, vocabulary, words};

/// In words.
const LONGEST_QUESTION: usize = 60;
/// With more tables than this, values and joins are looked for only in those that the question names.
const MAX_TABLES: usize = 60;

/// What the grammar needs to find out from the data.
pub trait Lookup {
    /// What ends planning early.
    type Stop: From<Decline>;

    /// Runs a query whose one cell is a list of lists of text, or NULL for none.
    fn lists(&self, sql: &str) -> Result<Vec<Vec<String>>, Self::Stop>;

    /// Runs a query whose one cell is a boolean.
    fn is_true(&self, sql: &str) -> Result<bool, Self::Stop>;

    /// The undeclared joins that lead from many rows to one: those that connect some tables, or else all.
    fn joins(&self, tables: Option<Vec<&str>>) -> Result<Vec<FoundJoin>, Self::Stop>;
}

#[derive(Debug, PartialEq)]
pub enum Plan {
    Query(Query),
    /// The query gives x first, then the series if there is one, and y last. That of a histogram gives only x.
    Chart {
        query: Query,
        kind: ChartKind,
        has_series: bool,
    },
    Predict(Target),
    Explain(Target),
}

#[derive(Debug, PartialEq)]
pub struct Query {
    pub sql: String,
    /// How the question was read.
    pub sentence: String,
}

pub fn plan<L: Lookup>(question: &str, tables: Vec<Table>, lookup: &L) -> Result<Plan, L::Stop> {
    let planning = Planning {
        schema: Schema::new(tables),
        lookup,
    };
    let Some((task, subject)) = task::opening(question) else {
        return planning.write(&planning.read(question)?).map(Plan::Query);
    };
    let mut reading = planning.read(&subject)?;
    let schema = &planning.schema;
    Ok(match task {
        Task::Predict => Plan::Predict(task::target(&reading, schema)?),
        Task::Explain => Plan::Explain(task::target(&reading, schema)?),
        Task::Plot(named) => {
            let has_series = reading.groups.len() > 1;
            let kind = match task::fit_to_chart(&mut reading, schema)? {
                ChartKind::Histogram => ChartKind::Histogram,
                suited => named.unwrap_or(suited),
            };
            Plan::Chart {
                query: planning.write(&reading)?,
                kind,
                has_series,
            }
        }
    })
}

struct Planning<'a, L> {
    schema: Schema,
    lookup: &'a L,
}

impl<L: Lookup> Planning<'_, L> {
    fn read(&self, question: &str) -> Result<Reading, L::Stop> {
        let schema = &self.schema;
        let tokens = words::tokens(question);
        if tokens.len() > LONGEST_QUESTION {
            let reason = format!("it reads questions of up to {LONGEST_QUESTION} words");
            return Err(Decline::because(reason).into());
        }
        let mut tags = tags::tags(question, &tokens, schema, &Values::default());
        let may_name_a_value = tokens
            .iter()
            .any(|token| token.is_proper || vocabulary::is_light_verb(&token.word))
            || tags
                .iter()
                .any(|tag| matches!(tag.kind, Kind::Unknown | Kind::Value(_)));
        if may_name_a_value
            && let Some(sql) =
                Values::query(question, &tokens, schema, &self.tables_to_search(&tags))
        {
            let values = Values::read(self.lookup.lists(&sql)?);
            tags = tags::tags(question, &tokens, schema, &values);
        }
        tags::settle(&mut tags, schema)?;
        Ok(grammar::parse(&tags, schema)?)
    }

    fn tables_to_search(&self, tags: &[Tag]) -> Vec<TableId> {
        let all = 0..self.schema.tables.len();
        let is_named = |table: &TableId| {
            tags.iter()
                .any(|tag| tag.meanings.tables.iter().any(|(named, _)| named == table))
        };
        if all.len() <= MAX_TABLES {
            all.collect()
        } else {
            all.filter(is_named).take(MAX_TABLES).collect()
        }
    }

    fn write(&self, reading: &Reading) -> Result<Query, L::Stop> {
        let schema = &self.schema;
        let mut joins = Joins::declared(schema);
        if shape::shape(reading.clone(), schema, &joins).is_err_and(|decline| decline.lacks_join) {
            let named = reading
                .mentioned
                .iter()
                .map(|table| &*schema.tables[*table].name);
            let among = (schema.tables.len() > MAX_TABLES).then(|| named.collect());
            joins.add_found(schema, self.lookup.joins(among)?);
        }
        let shape = shape::shape(reading.clone(), schema, &joins)?;
        let writer = Writer {
            schema,
            shape: &shape,
        };
        let sql = writer.sql()?;
        for (check, otherwise) in writer.assumptions(&sql) {
            if !self.lookup.is_true(&check)? {
                return Err(otherwise.into());
            }
        }
        Ok(Query {
            sql,
            sentence: writer.sentence()?,
        })
    }
}

#[cfg(test)]
mod tests {
    use dabble_core::Column;

    use super::*;

    /// Data in which no word of a question is a value, and the buyer of an order is a customer.
    struct Shop {
        match_rate: f64,
    }

    impl Lookup for Shop {
        type Stop = Decline;

        fn lists(&self, _: &str) -> Result<Vec<Vec<String>>, Decline> {
            Ok(Vec::new())
        }

        fn is_true(&self, _: &str) -> Result<bool, Decline> {
            Ok(true)
        }

        fn joins(&self, _: Option<Vec<&str>>) -> Result<Vec<FoundJoin>, Decline> {
            Ok(vec![FoundJoin {
                child: "orders".into(),
                parent: "customers".into(),
                on: "orders.buyer = customers.id".into(),
                match_rate: self.match_rate,
            }])
        }
    }

    fn planned(question: &str, match_rate: f64) -> Result<Plan, Decline> {
        let table = |name: &str, columns: &[(&str, &str)]| Table {
            name: name.to_owned(),
            columns: columns
                .iter()
                .map(|&(name, kind)| Column::new(name, kind))
                .collect(),
            ..Table::default()
        };
        let tables = vec![
            table("orders", &[("buyer", "BIGINT"), ("amount", "DOUBLE")]),
            table("customers", &[("id", "BIGINT"), ("city", "VARCHAR")]),
        ];
        plan(question, tables, &Shop { match_rate })
    }

    #[test]
    fn a_join_that_nobody_declared_is_used_only_if_it_is_sure() {
        let question = "What is the total amount by city?";
        let Ok(Plan::Query(query)) = planned(question, 1.0) else {
            panic!("no query")
        };
        assert!(query.sql.contains("orders.buyer = customers.id"));
        let reason = planned(question, 0.5).unwrap_err().reason;
        assert!(reason.contains("no sure way to join"), "{reason}");
    }

    #[test]
    fn the_opening_words_choose_the_task() {
        let kind = |question| match planned(question, 1.0) {
            Ok(Plan::Chart { kind, .. }) => Some(kind),
            _ => None,
        };
        assert_eq!(kind("plot amount by city"), Some(ChartKind::Bar));
        assert_eq!(kind("line chart of amount by city"), Some(ChartKind::Line));
        assert_eq!(kind("bar chart of amount"), Some(ChartKind::Histogram));
        let amount = Target {
            table: "orders".into(),
            column: "amount".into(),
        };
        assert_eq!(
            planned("what drives amount", 1.0).unwrap(),
            Plan::Explain(amount)
        );
    }
}
