//! The PKDD'99 financial data: a synthetic stand-in, or the original files. `docs/pkdd.md` describes both.

mod invent;
mod layout;
mod original;

use std::io::Write;
use std::path::{Path, PathBuf};

use dabble_core::sql::{literal, path_literal};
use dabble_core::{At, Result};
use dabble_store::load::{Identity, Loader, Reader};
use dabble_store::{DatasetKind, SYNTHETIC};
use invent::Bank;
use layout::TABLES;
pub(super) use original::Original;

use crate::spec::BUNDLED;

/// Raise it whenever the rows or their descriptions change.
const EDITION: u32 = 1;

pub(super) struct StandIn;

impl StandIn {
    pub fn description() -> String {
        format!(
            "{SYNTHETIC}, 1993 to 1998: accounts, clients, cards, loans, standing orders, transactions and districts. \
             Every row is generated, and says nothing about real people or places. The layout is that of the PKDD'99 \
             Discovery Challenge's financial data, by Petr Berka and Marta Sochorova."
        )
    }
}

impl Reader for StandIn {
    fn identity(&self) -> Identity {
        Identity::of("pkdd stand-in").with("edition", EDITION.to_string())
    }

    fn path(&self) -> &Path {
        Path::new(BUNDLED)
    }

    fn files(&self) -> Vec<PathBuf> {
        Vec::new()
    }

    fn kind(&self) -> DatasetKind {
        DatasetKind::Bundled
    }

    /// The rows go through CSV because DuckDB's reader is fast even where this crate is not optimised.
    fn read(&self, loader: &mut Loader<'_>) -> Result<()> {
        let bank = Bank::invent();
        for table in &TABLES {
            let (path, mut file) = loader.job().temp_file()?;
            bank.write(table.name, &mut file)
                .and_then(|()| file.flush())
                .writing(&path)?;
            let columns = table
                .fields
                .iter()
                .map(|field| format!("{}: '{}'", literal(field.0), field.1.column_type()));
            let select = format!(
                "FROM read_csv({}, auto_detect = false, hive_partitioning = false, header = false, columns = {{{}}})",
                path_literal(&path),
                columns.collect::<Vec<_>>().join(", ")
            );
            loader
                .add_query(vec![table.name.to_owned()], &select, None)?
                .declared = table.declared(" Synthetic rows.");
        }
        loader.note("the rows are synthetic; the PKDD'99 files take their place once they are saved as pkdd");
        Ok(())
    }
}
