//! Trino. Its tables are listed and never copied; SELECTs are sent to it.

mod client;
mod values;

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Write};
use std::path::Path;

use dabble_core::sql::{self, ident, literal};
use dabble_core::text::some_of;
use dabble_core::watchdog::supervise;
use dabble_core::{CancellationToken, Column, Error, ErrorKind, Result};
use dabble_store::load::{
    Identity, Job, Loader, LoginCheck, Reader, RowWriter, StagedTable, names,
};
use dabble_store::{DatasetKind, limits};
use serde_json::Value;

use self::client::{Client, Page};
use crate::kind::{Field, NamedReader, ServerKind};
use crate::live::select::blame_query;
use crate::live::select::{Select, Token, refused};
use crate::live::{Address, Filter, Login};

pub(crate) const SERVER: ServerKind = ServerKind {
    name: "Trino",
    schemes: &["trino"],
    login: Login::Password,
    secret_variables: &[("TRINO_PASSWORD", "password")],
    can_be_anonymous: false,
    fields: &[
        Field::new("host", "Host", "localhost:8080"),
        Field::new("path", "Catalog and schema", "hive/sales"),
        Field::USER,
        Field::PASSWORD,
        Field::TABLES,
    ],
    tls_option: Some(("tls", "true")),
    open: |address, _, _| {
        let name = address
            .segments()
            .pop()
            .unwrap_or_else(|| "trino".to_owned());
        Ok(NamedReader {
            name,
            reader: Box::new(Cluster::new(address)?),
        })
    },
    query: Some(|address, sql| {
        Ok(Box::new(Query {
            cluster: Cluster::new(address)?,
            sql: sql.to_owned(),
        }))
    }),
};

struct Cluster(Client);

/// One SELECT, read as a source of one table.
struct Query {
    pub cluster: Cluster,
    pub sql: String,
}

struct Listed {
    schema: String,
    name: String,
    columns: Vec<Column>,
}

impl Cluster {
    pub fn new(address: &Address) -> Result<Self> {
        Client::new(address).map(Self)
    }

    /// Runs a query of ours whose cells are all text.
    fn texts(&self, sql: &str, job: &Job<'_>) -> Result<Vec<Vec<Option<String>>>> {
        let mut rows = Vec::new();
        self.0.run(sql, job.cancel(), &mut |page| {
            rows.extend(page.data.iter().flatten().map(|row| {
                row.iter()
                    .map(|cell| cell.as_str().map(str::to_owned))
                    .collect()
            }));
            job.report("listing tables", 0, 0)
        })?;
        Ok(rows)
    }

    fn list(&self, job: &Job<'_>) -> Result<Vec<Listed>> {
        let Client {
            catalog, schema, ..
        } = &self.0;
        let chosen = schema
            .as_ref()
            .map_or("<> 'information_schema'".to_owned(), |schema| {
                format!("= {}", literal(schema))
            });
        let columns = format!(
            "SELECT table_schema, table_name, column_name, data_type, comment FROM {}.information_schema.columns \
             WHERE table_schema {chosen} ORDER BY 1, 2, ordinal_position",
            ident(catalog)
        );
        let mut tables: Vec<Listed> = Vec::new();
        for row in self.texts(&columns, job)? {
            let Ok(
                [
                    Some(schema),
                    Some(name),
                    Some(column),
                    Some(data_type),
                    description,
                ],
            ) = <[_; 5]>::try_from(row)
            else {
                continue;
            };
            let column = Column {
                description: description.filter(|text| !text.is_empty()),
                ..Column::new(column, data_type)
            };
            match tables
                .last_mut()
                .filter(|last| (&last.schema, &last.name) == (&schema, &name))
            {
                Some(table) => table.columns.push(column),
                None => tables.push(Listed {
                    schema,
                    name,
                    columns: vec![column],
                }),
            }
        }
        if let Some(schema) = schema.as_ref().filter(|_| tables.is_empty()) {
            let schemas: Vec<_> = self
                .texts(&format!("SHOW SCHEMAS FROM {}", ident(catalog)), job)?
                .concat();
            let schemas: Vec<_> = schemas
                .into_iter()
                .flatten()
                .filter(|name| name != "information_schema")
                .collect();
            if !schemas.contains(schema) {
                return Err(
                    Error::new(format!("the catalog {catalog} has no schema {schema}"))
                        .hint(format!("its schemas are {}.", some_of(&schemas, 20))),
                );
            }
        }
        Ok(tables)
    }

    /// By schema and table. A cluster may keep these from a user, and they are no reason to fail.
    fn comments(&self, job: &Job<'_>) -> HashMap<Vec<Option<String>>, Option<String>> {
        let schema = self
            .0
            .schema
            .as_ref()
            .map(|schema| format!("AND schema_name = {}", literal(schema)));
        let sql = format!(
            "SELECT schema_name, table_name, comment FROM system.metadata.table_comments WHERE catalog_name = {} {}",
            literal(&self.0.catalog),
            schema.unwrap_or_default()
        );
        let rows = self.texts(&sql, job).unwrap_or_default();
        rows.into_iter()
            .filter_map(|mut row| row.pop().map(|comment| (row, comment)))
            .collect()
    }
}

impl Reader for Cluster {
    fn identity(&self) -> Identity {
        self.0.identity()
    }

    fn path(&self) -> &Path {
        self.0.address.as_path()
    }

    fn kind(&self) -> DatasetKind {
        DatasetKind::Connector
    }

    fn check_login(&self, cancel: &CancellationToken) -> LoginCheck {
        let stop = cancel.child_token();
        let probe = || self.0.run("SELECT 1", &stop, &mut |_| Ok(()));
        let (answered, _) = supervise(
            cancel,
            Some(limits::LOGIN_CHECK_TIME),
            || stop.cancel(),
            probe,
        );
        match answered {
            Ok(()) => LoginCheck::Passed,
            Err(error) if error.kind == ErrorKind::Auth => LoginCheck::Refused(error),
            Err(_) => LoginCheck::Unanswered,
        }
    }

    fn read(&self, loader: &mut Loader<'_>) -> Result<()> {
        // `Auth` is for the login check. To a caller, a refusal is a failed load, as from any database.
        let listed = self.list(loader.job());
        let mut tables =
            listed.map_err(|error| error.recast(ErrorKind::Auth, ErrorKind::Failed))?;
        Filter::of(&self.0.address)?.apply(&mut tables, |table| (&table.schema, &table.name))?;
        let mut comments = self.comments(loader.job());
        for Listed {
            schema,
            name,
            columns,
        } in tables
        {
            let whole = [&self.0.catalog, &schema, &name]
                .map(|part| sql::name(part))
                .join(".");
            let link = self.0.address.link("Trino", whole)?;
            let description = comments
                .remove(&vec![Some(schema.clone()), Some(name.clone())])
                .flatten();
            let path = if self.0.schema.is_some() {
                vec![name]
            } else {
                names::path_in(None, &schema, &name)
            };
            loader
                .add_table(StagedTable::linked(path, link, columns, 0))
                .declared
                .description = description;
        }
        Ok(())
    }
}

impl Reader for Query {
    fn identity(&self) -> Identity {
        self.cluster.identity().with("sql", &self.sql)
    }

    fn kind(&self) -> DatasetKind {
        DatasetKind::Connector
    }

    fn path(&self) -> &Path {
        self.cluster.path()
    }

    fn read(&self, loader: &mut Loader<'_>) -> Result<()> {
        self.run(loader).map_err(blame_query)
    }
}

impl Query {
    fn run(&self, loader: &mut Loader<'_>) -> Result<()> {
        let select = Select::check(&self.sql)?;
        check_parts(&select.tokens)?;
        // Kept in a file, since choosing the types may take a second look at the rows.
        let job = loader.job();
        let (file, mut out) = job.temp_file()?;
        let mut columns = Vec::new();
        self.cluster.0.run(
            &select.sql,
            job.cancel(),
            &mut |Page {
                      columns: described,
                      data,
                      ..
                  }| {
                columns = described.unwrap_or(std::mem::take(&mut columns));
                let mut line = serde_json::to_vec(&data.unwrap_or_default())?;
                line.push(b'\n');
                out.write_all(&line)?;
                job.report("", 0, line.len() as u64)
            },
        )?;
        out.flush()?;
        let added = loader.add_rows(Vec::new(), |out: &mut RowWriter<'_>| {
            for column in &columns {
                out.column(&column.name, Some(column.kind.column_type()));
            }
            for page in BufReader::new(std::fs::File::open(&file)?).lines() {
                for row in serde_json::from_str::<Vec<Vec<Value>>>(&page?)? {
                    row.iter()
                        .zip(&columns)
                        .enumerate()
                        .for_each(|(index, (cell, column))| column.kind.write(cell, out, index));
                    out.end_row()?;
                }
            }
            Ok(())
        });
        added.map(drop)
    }
}

/// In Trino a query cannot hold another kind of statement, but a table function can hand any text to a database
/// behind the cluster.
fn check_parts(tokens: &[Token]) -> Result<()> {
    let defines = |word| matches!(tokens, [with, second, third, ..] if with.is("with") && second.is(word) && !third.is("as"));
    if tokens
        .windows(2)
        .any(|pair| pair[0].is("table") && pair[1] == Token::Symbol('('))
    {
        Err(refused(
            "table functions are not allowed in a remote query",
            "select from the cluster's tables.",
        ))
    } else if defines("function") || defines("session") {
        Err(refused(
            "a remote query may define no function and no setting",
            "write a plain SELECT.",
        ))
    } else {
        Ok(())
    }
}
