//! Computes a dump's views, in whatever order they can be.

use dabble_core::Result;
use dabble_core::text::some_of;
use dabble_store::load::{Loader, TablePath};

const NAMES_SHOWN: usize = 10;

/// One that `compute` fails on is left out with a note. `system` is the one that the dump is from.
pub(crate) fn compute_all<View>(
    mut waiting: Vec<(TablePath, View)>,
    system: &str,
    loader: &mut Loader<'_>,
    mut compute: impl FnMut(&TablePath, &View, &mut Loader<'_>) -> Result<()>,
) -> Result<()> {
    let mut computed = Vec::new();
    // A view may stand before one that it reads, so those that miss a table get another turn.
    loop {
        let before = computed.len();
        let mut failed = Vec::new();
        for (path, view) in waiting {
            match compute(&path, &view, loader) {
                Ok(()) => computed.push(path.join(".")),
                Err(error) if error.message.contains("Table with name") => {
                    failed.push((error, path, view))
                }
                Err(error) => loader.skip_view(&path, error)?,
            }
        }
        if computed.len() == before {
            failed
                .into_iter()
                .try_for_each(|(error, path, _)| loader.skip_view(&path, error))?;
            break;
        }
        waiting = failed
            .into_iter()
            .map(|(_, path, view)| (path, view))
            .collect();
    }
    if !computed.is_empty() {
        let names = some_of(&computed, NAMES_SHOWN);
        loader.note(format!(
            "these views were computed by DuckDB, which may round or sort unlike {system}: {names}"
        ));
    }
    Ok(())
}
