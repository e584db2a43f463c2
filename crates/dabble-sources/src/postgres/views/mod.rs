//! Generated columns and views, whose values a dump leaves out: DuckDB computes them where it can.

mod translate;

use std::collections::BTreeMap;

use dabble_core::sql::{ident, literal};
use dabble_core::{Error, Result};
use dabble_store::guard::check_select;
use dabble_store::load::{Declared, Loader, StagedTable, TablePath};
use dabble_store::{db, limits};

use translate::{MACROS, Translator, UnlikeText, may_divide_otherwise};

use super::catalog::{Catalog, Key, Table, View};
use super::types::PgType;
use crate::sql::computed::{self, Formula};
use crate::sql::views::compute_all;

pub(super) struct Derived {
    translator: Translator,
    tables: Vec<Mirrored>,
    generated: Vec<Generated>,
    views: Vec<(Key, TablePath, View, Declared)>,
}

/// A loaded table, as views see it.
struct Mirrored {
    key: Key,
    /// Its name in SQL.
    stored: String,
    /// The columns that are stored as text, and their types as enums of DuckDB.
    enums: Vec<(String, String)>,
    unlike_text: Vec<UnlikeText>,
}

struct Generated {
    /// The columns of its table that it must not read.
    unlike_text: Vec<UnlikeText>,
    table: String,
    column: String,
    kind: PgType,
    expression: String,
}

impl Derived {
    pub fn new(catalog: &Catalog) -> Self {
        Self {
            translator: Translator::new(catalog),
            tables: Vec::new(),
            generated: Vec::new(),
            views: Vec::new(),
        }
    }

    pub fn add_table(&mut self, table: &Table, staged: &StagedTable) {
        let mut enums = Vec::new();
        let mut unlike_text = Vec::new();
        for (_, column) in table.live_columns() {
            let name = staged.column(&column.name).to_owned();
            match &column.kind {
                PgType::Enum(_) => enums.push((name, self.translator.type_name(&column.kind))),
                PgType::Array(item) if matches!(**item, PgType::Enum(_)) => {
                    enums.push((name, self.translator.type_name(&column.kind)))
                }
                PgType::UnlikeText(kind) => unlike_text.push(UnlikeText::new(name, kind)),
                _ => {}
            }
        }
        // A generated column is computed on the stored table, where an enum is text.
        let as_stored = enums
            .iter()
            .map(|(name, _)| UnlikeText::new(name.clone(), "an enum"));
        let as_stored: Vec<_> = as_stored.chain(unlike_text.clone()).collect();
        self.tables.push(Mirrored {
            key: table.key.clone(),
            stored: staged.sql(),
            enums,
            unlike_text,
        });
        self.generated
            .extend(table.live_columns().filter_map(|(_, column)| {
                let expression = column.generated.clone()?;
                let kind = column.kind.clone();
                Some(Generated {
                    unlike_text: as_stored.clone(),
                    table: staged.sql(),
                    column: staged.column(&column.name).to_owned(),
                    kind,
                    expression,
                })
            }));
    }

    pub fn add_view(&mut self, key: &Key, path: TablePath, view: &View, declared: Declared) {
        self.views.push((key.clone(), path, view.clone(), declared));
    }

    pub fn evaluate(self, loader: &mut Loader<'_>) -> Result<()> {
        if self.generated.is_empty() && self.views.is_empty() {
            return Ok(());
        }
        loader
            .execute("SET SESSION integer_division = true; SET default_null_order = 'postgres'")?;
        loader.execute(MACROS)?;
        for generated in &self.generated {
            generated.fill(&self.translator, loader)?;
        }
        self.evaluate_views(loader)?;
        loader.execute("RESET default_null_order")
    }

    fn evaluate_views(self, loader: &mut Loader<'_>) -> Result<()> {
        let mut mirror = Mirror::default();
        for table in self.tables.into_iter().filter(|_| !self.views.is_empty()) {
            mirror.add(table, loader)?;
        }
        let views = self
            .views
            .into_iter()
            .map(|(key, path, view, declared)| (path, (key, view, declared)));
        compute_all(
            views.collect(),
            "Postgres",
            loader,
            |path, (key, view, declared), loader| {
                mirror.compute(key, path.clone(), view, &self.translator, loader)?;
                loader.newest().declared = declared.clone();
                Ok(())
            },
        )
    }
}

impl Generated {
    fn fill(&self, translator: &Translator, loader: &mut Loader<'_>) -> Result<()> {
        let Self { table, column, .. } = self;
        let formula = translator
            .expression(&self.expression, &self.unlike_text)
            .and_then(|expression| {
                let select = format!("SELECT {expression} FROM {table}");
                check_select(loader.db(), &select)?;
                let data_type = match self.kind {
                    PgType::Numeric(None) => loader
                        .db()
                        .query_row(&format!("DESCRIBE {select}"), [], |row| row.get(1))
                        .map_err(db::error)?,
                    _ => self.kind.column_type().to_string(),
                };
                Ok(Formula {
                    expression,
                    data_type,
                })
            });
        computed::fill(table, column, formula, "the dump is restored", loader)
    }
}

/// In-memory catalogs in which the loaded tables go by their Postgres names.
#[derive(Default)]
struct Mirror {
    /// By database.
    catalogs: BTreeMap<String, String>,
    /// The columns that compare unlike text, with the name of each one's table or view.
    unlike_text: Vec<(String, UnlikeText)>,
}

impl Mirror {
    /// Makes the key's schema the current one.
    fn enter(&mut self, key: &Key, loader: &Loader<'_>) -> Result<()> {
        if !self.catalogs.contains_key(&key.database) {
            let catalog = ident(&loader.job().table_name());
            loader.execute(&format!(
                "ATTACH ':memory:' AS {catalog}; CREATE SCHEMA {catalog}.public"
            ))?;
            self.catalogs.insert(key.database.clone(), catalog);
        }
        let catalog = &self.catalogs[&key.database];
        let schema = ident(&key.schema);
        let path = literal(&format!("{catalog}.{schema},{catalog}.public"));
        loader.execute(&format!(
            "CREATE SCHEMA IF NOT EXISTS {catalog}.{schema}; SET search_path = {path}"
        ))
    }

    fn add(&mut self, table: Mirrored, loader: &Loader<'_>) -> Result<()> {
        let Mirrored {
            key,
            stored,
            enums,
            unlike_text,
        } = table;
        self.enter(&key, loader)?;
        self.unlike_text.extend(
            unlike_text
                .into_iter()
                .map(|column| (key.name.clone(), column)),
        );
        let cast = |(name, kind): &(String, String)| format!("{0}::{kind} AS {0}", ident(name));
        let select = match enums.iter().map(cast).collect::<Vec<_>>().join(", ") {
            none if none.is_empty() => format!("FROM {stored}"),
            casts => format!("SELECT * REPLACE ({casts}) FROM {stored}"),
        };
        // Names that differ only in case are one to DuckDB; a view that reads either must fail, not pick one.
        let name = ident(&key.name);
        loader.execute(&format!("CREATE VIEW {name} AS {select}")).or_else(|_| {
            loader.execute(&format!("CREATE OR REPLACE VIEW {name} AS SELECT error('two tables differ only in case')"))
        })
    }

    fn compute(
        &mut self,
        key: &Key,
        path: TablePath,
        view: &View,
        translator: &Translator,
        loader: &mut Loader<'_>,
    ) -> Result<()> {
        self.enter(key, loader)?;
        let is_read = |(table, _): &&(String, UnlikeText)| {
            view.select.to_lowercase().contains(&table.to_lowercase())
        };
        let mut unlike_text: Vec<_> = self
            .unlike_text
            .iter()
            .filter(is_read)
            .map(|(_, column)| column.clone())
            .collect();
        unlike_text.dedup();
        let mut select = translator.query(&view.select, &mut unlike_text)?;
        if !view.column_names.is_empty() {
            let names: Vec<_> = view.column_names.iter().map(|name| ident(name)).collect();
            // There is no telling which of the new names is whose.
            if let Some(column) = unlike_text.first().cloned() {
                unlike_text.extend(view.column_names.iter().map(|name| column.renamed(name)));
            }
            select = format!("FROM ({select}) renamed({})", names.join(", "));
        }
        check_select(loader.db(), &select)?;
        let stored = loader
            .add_query(path, &select, Some(limits::VIEW_TIME))?
            .sql();
        if may_divide_otherwise(&select) && depends_on_integer_division(&select, &stored, loader) {
            loader.drop_newest()?;
            return Err(Error::new(
                "it divides a sum or a part of a date, which Postgres may not round down",
            ));
        }

        let mut enums = Vec::new();
        for column in db::describe(loader.db(), &format!("FROM {stored}"))? {
            let kind = column.data_type.to_string();
            if kind.starts_with("ENUM") {
                let text = if kind.ends_with("[]") {
                    "VARCHAR[]"
                } else {
                    "VARCHAR"
                };
                loader.execute(&format!(
                    "ALTER TABLE {stored} ALTER {} TYPE {text}",
                    ident(&column.name)
                ))?;
                enums.push((column.name, kind));
            }
        }
        self.add(
            Mirrored {
                key: key.clone(),
                stored,
                enums,
                unlike_text,
            },
            loader,
        )
    }
}

/// Whether `select` gives other rows than it did for `stored` once `/` keeps its fractions. Taken to be so if that fails.
fn depends_on_integer_division(select: &str, stored: &str, loader: &Loader<'_>) -> bool {
    let compare = format!("SELECT count(*) > 0 FROM (FROM ({select}) EXCEPT ALL FROM {stored})");
    let differs = loader.supervised(Some(limits::VIEW_TIME), || {
        loader
            .db()
            .execute_batch("SET SESSION integer_division = false")?;
        loader.db().query_row(&compare, [], |row| row.get(0))
    });
    let restored = loader.execute("SET SESSION integer_division = true");
    restored.and(differs).unwrap_or(true)
}
