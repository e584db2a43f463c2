//! Generated columns and views, whose values a dump leaves out: DuckDB computes them where it can.

mod translate;

use std::collections::BTreeSet;

use dabble_core::Result;
use dabble_core::sql::{ident, literal};
use dabble_core::text::mentions;
use dabble_store::guard::check_select;
use dabble_store::load::{Loader, StagedTable};
use dabble_store::{db, limits};

use self::translate::{COLLATION, MACROS, check_columns, translate};
use super::catalog::{Column, Table, View};
use super::types::MyType;
use crate::sql::computed::{self, Formula};
use crate::sql::views::compute_all;

pub(super) struct Derived {
    with_database: bool,
    tables: Vec<Loaded>,
    views: Vec<(Table, View)>,
}

struct Loaded {
    /// Its columns have the names that they are stored under.
    table: Table,
    /// Its name in SQL.
    stored: String,
    uncomputed: BTreeSet<usize>,
}

/// An in-memory catalog, in which the loaded tables go by their names and compare as they do in MySQL.
struct Mirror(String);

impl Derived {
    pub fn new(with_database: bool) -> Self {
        Self {
            with_database,
            tables: Vec::new(),
            views: Vec::new(),
        }
    }

    pub fn add_table(&mut self, table: &Table, uncomputed: &BTreeSet<usize>, staged: &StagedTable) {
        let mut table = table.clone();
        table.segments = Vec::new();
        for column in &mut table.columns {
            column.name = staged.column(&column.name).to_owned();
        }
        self.tables.push(Loaded {
            table,
            stored: staged.sql(),
            uncomputed: uncomputed.clone(),
        });
    }

    pub fn add_view(&mut self, table: &Table) {
        self.views
            .extend(table.view.clone().map(|view| (table.clone(), view)));
    }

    pub fn evaluate(self, loader: &mut Loader<'_>) -> Result<()> {
        if self.views.is_empty()
            && self
                .tables
                .iter()
                .all(|loaded| loaded.uncomputed.is_empty())
        {
            return Ok(());
        }
        // A division by zero is then NULL. DuckDB 1.5 lacks the first setting, and does not need it.
        _ = loader.execute("SET SESSION error_on_division_by_zero = false");
        loader.execute(
            "SET default_null_order = 'mysql'; SET SESSION ieee_floating_point_ops = false",
        )?;
        loader.execute(MACROS)?;
        for Loaded {
            table,
            stored,
            uncomputed,
        } in &self.tables
        {
            for column in uncomputed.iter().map(|place| &table.columns[*place]) {
                let formula = formula(table, stored, column, loader);
                computed::fill(
                    stored,
                    &column.name,
                    formula,
                    "its server is loaded",
                    loader,
                )?;
            }
        }
        if !self.views.is_empty() {
            self.evaluate_views(loader)?;
        }
        loader.execute("RESET default_null_order")
    }

    fn evaluate_views(self, loader: &mut Loader<'_>) -> Result<()> {
        let mirror = Mirror(ident(&loader.job().table_name()));
        loader.execute(&format!("ATTACH ':memory:' AS {}", mirror.0))?;
        for Loaded { table, stored, .. } in &self.tables {
            mirror.add(table, stored, loader)?;
        }
        let views = self
            .views
            .into_iter()
            .map(|(table, view)| (table.path(self.with_database), (table, view)));
        compute_all(
            views.collect(),
            "MySQL",
            loader,
            |_, (table, view), loader| {
                let tables = self
                    .tables
                    .iter()
                    .map(|loaded| &loaded.table)
                    .filter(|table| mentions(&view.select.text, &table.name));
                check_columns(&view.select, |name| {
                    tables
                        .clone()
                        .filter_map(|table| kind_of(table, name))
                        .collect()
                })?;
                mirror.compute(table, view, self.with_database, loader)
            },
        )
    }
}

fn formula(table: &Table, stored: &str, column: &Column, loader: &Loader<'_>) -> Result<Formula> {
    let as_in_mysql = |name: &str| {
        Some(as_in_mysql(
            table,
            &table.columns[table.position(name).ok()?],
        ))
    };
    let mut expression = column
        .generated
        .as_ref()
        .map_or(Ok(String::new()), |formula| {
            check_columns(formula, |name| Vec::from_iter(kind_of(table, name)))?;
            translate(formula, as_in_mysql)
        })?;
    check_select(loader.db(), &format!("SELECT {expression} FROM {stored}"))?;
    if let MyType::Integer(_) = column.kind {
        // A half is rounded away from zero.
        expression = format!("CAST(({expression}) AS DECIMAL(38, 10))");
    }
    let data_type = match &column.kind {
        MyType::Time(_) => "TIME".to_owned(),
        kind => kind
            .column_type()
            .map_or_else(|| "VARCHAR".to_owned(), |kind| kind.to_string()),
    };
    Ok(Formula {
        expression,
        data_type,
    })
}

fn kind_of(table: &Table, column: &str) -> Option<MyType> {
    Some(table.columns[table.position(column).ok()?].kind.clone())
}

/// A column that computes and compares as it does in MySQL.
fn as_in_mysql(table: &Table, column: &Column) -> String {
    let name = ident(&column.name);
    match column.kind {
        MyType::Integer(_) | MyType::Year => format!("({name} + 0::BIGINT)"),
        _ if table.ignores_case(column) => format!("({name} {COLLATION})"),
        _ => name,
    }
}

impl Mirror {
    /// Makes the table's database the current one.
    fn enter(&self, table: &Table, loader: &Loader<'_>) -> Result<()> {
        let schema = format!(
            "{}.{}",
            self.0,
            ident(if table.database.is_empty() {
                "main"
            } else {
                &table.database
            })
        );
        loader.execute(&format!(
            "CREATE SCHEMA IF NOT EXISTS {schema}; SET search_path = {}",
            literal(&schema)
        ))
    }

    fn add(&self, table: &Table, stored: &str, loader: &Loader<'_>) -> Result<()> {
        self.enter(table, loader)?;
        let item = |stored: dabble_core::Column| {
            let value = match table.position(&stored.name) {
                Ok(at) => as_in_mysql(table, &table.columns[at]),
                Err(_) if stored.data_type.to_string() == "VARCHAR" => {
                    format!("{} {COLLATION}", ident(&stored.name))
                }
                Err(_) => ident(&stored.name),
            };
            format!("{value} AS {}", ident(&stored.name))
        };
        let items: Vec<_> = db::describe(loader.db(), &format!("FROM {stored}"))?
            .into_iter()
            .map(item)
            .collect();
        // Names that differ only in case are one to DuckDB; a view that reads either must fail, not pick one.
        let name = ident(&table.name);
        let created = loader.execute(&format!(
            "CREATE VIEW {name} AS SELECT {} FROM {stored}",
            items.join(", ")
        ));
        created.or_else(|_| {
            loader.execute(&format!(
                "CREATE OR REPLACE VIEW {name} AS SELECT error('its table cannot be read')"
            ))
        })
    }

    fn compute(
        &self,
        table: &Table,
        view: &View,
        with_database: bool,
        loader: &mut Loader<'_>,
    ) -> Result<()> {
        self.enter(table, loader)?;
        let mut select = format!("FROM ({})", translate(&view.select, |_| None)?);
        if !view.column_names.is_empty() {
            let names: Vec<_> = view.column_names.iter().map(|name| ident(name)).collect();
            select += &format!(" renamed({})", names.join(", "));
        }
        check_select(loader.db(), &select)?;
        // The stored table compares as any other does, and MySQL's truth values are numbers.
        let item = |column: dabble_core::Column| {
            let name = ident(&column.name);
            match column.data_type.to_string().as_str() {
                text if text.starts_with("VARCHAR") => format!("decode(encode({name})) AS {name}"),
                "BOOLEAN" => format!("{name}::INTEGER AS {name}"),
                _ => name,
            }
        };
        let items: Vec<_> = db::describe(loader.db(), &select)?
            .into_iter()
            .map(item)
            .collect();
        let select = format!("SELECT {} {select}", items.join(", "));
        let staged =
            loader.add_query(table.path(with_database), &select, Some(limits::VIEW_TIME))?;
        staged.declared = table.declared(with_database);
        let stored = staged.sql();
        self.add(table, &stored, loader)
    }
}
