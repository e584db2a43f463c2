//! Tables that the workbook itself defines, as Excel's "Format as Table" does.

use std::ops::Range;

use dabble_core::Result;
use dabble_core::text::count;
use dabble_store::load::Job;

use super::crop::{self, Area};
use super::{Region, Text, bands, divide, filled};
use crate::files::settings::Settings;

#[derive(Debug, Clone)]
pub(in crate::files) struct DefinedTable {
    pub name: String,
    /// With its header and its totals, counted from 1.
    pub lines: Range<u64>,
    pub columns: Range<usize>,
    pub has_header: bool,
    pub has_totals: bool,
}

impl DefinedTable {
    /// Leaves nothing of its layout to be guessed.
    pub(in crate::files::grid) fn settings(&self, file: &Settings) -> Settings {
        Settings {
            skip: Some(0),
            header: Some(self.has_header.into()),
            is_all_data: true,
            ..file.clone()
        }
    }

    pub(in crate::files::grid) fn lines_of_totals(&self) -> Option<u64> {
        self.has_totals.then(|| self.lines.end - 1)
    }

    fn area(&self) -> Area {
        Area {
            lines: self.lines.clone(),
            columns: self.columns.clone(),
            ..Area::ALL
        }
    }
}

/// The defined tables, and any others on the sheet. Cells that belong to no table are left out with a note.
pub(super) fn regions(
    sheet: &Text,
    defined: &[DefinedTable],
    job: &Job<'_>,
) -> Result<Vec<Region>> {
    let mut areas: Vec<_> = defined.iter().map(DefinedTable::area).collect();
    areas.push(Area {
        holes: areas.clone(),
        ..Area::ALL
    });
    let mut regions = crop::copy(sheet, &areas, job)?;
    let Some(outside) = regions.pop() else {
        return Ok(regions);
    };
    for (region, table) in regions.iter_mut().zip(defined) {
        region.title = Some(table.name.clone());
        region.defined = Some(table.clone());
    }
    warn_of_rows_below(&outside.text, defined, &mut regions)?;
    regions.retain(|region| region.size > 0);

    let mut left_out = Vec::new();
    for other in divide(outside, job)?
        .into_iter()
        .filter(|other| other.size > 0)
    {
        let is_table = !bands::find(&other.text, u64::MAX)?.0.is_empty();
        if is_table || regions.is_empty() {
            regions.push(other);
        } else {
            left_out.push(other);
        }
    }
    if let (Some(region), Some(first)) = (regions.first_mut(), left_out.first()) {
        let cells = count(left_out.iter().map(|other| other.size).sum(), "cell");
        let mut shown = None;
        first
            .text
            .each_row(1, |record, _| shown = Some(record.shown()))?;
        region.notes.push(format!(
            "it is read as the workbook defines it, without {cells} around it, from {} (`?split=false` reads the whole sheet)",
            shown.unwrap_or_default()
        ));
    }
    Ok(regions)
}

/// Someone may have typed on below a table that has not grown with that.
fn warn_of_rows_below(
    outside: &Text,
    defined: &[DefinedTable],
    regions: &mut [Region],
) -> Result<()> {
    outside.each_row(u64::MAX, |record, _| {
        for (table, region) in defined.iter().zip(&mut *regions) {
            if record.line == table.lines.end && filled(record, table.columns.clone()).count() > 1 {
                region.warning = Some(format!(
                    "{}, {}, stands just below the table that the workbook defines, and is not in it \
                     (`?split=false` reads the whole sheet)",
                    outside.dialect.place(record.line),
                    record.shown()
                ));
            }
        }
    })
}
