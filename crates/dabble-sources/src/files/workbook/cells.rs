//! Reads a sheet's cells, and spells each as a field of CSV.

use std::fs::File;
use std::io::BufReader;
use std::sync::mpsc;

use calamine::{Cell, Data, DataRef, ExcelDateTime, Reader, Sheets, Xlsx, XlsxError};
use dabble_core::value::calendar::{self, Interval};
use dabble_core::value::spell_float;
use dabble_core::written::duration_micros;
use dabble_core::{Result, threads};

use super::copy::SheetCopy;
use super::damaged;
use crate::files::grid::quote;

/// Cells that go from one thread to the other at a time.
const BATCH_CELLS: usize = 2048;
const QUEUED_BATCHES: usize = 8;

/// xlsx and xlsb are read cell by cell, so that their size costs no memory.
pub(super) fn copy_all(
    sheets: &mut Sheets<BufReader<File>>,
    name: &str,
    copy: &mut SheetCopy<'_>,
) -> Result<()> {
    match sheets {
        Sheets::Xlsx(xlsx) => copy_xlsx(xlsx, name, copy)?,
        Sheets::Xlsb(xlsb) => {
            let mut cells = xlsb.worksheet_cells_reader(name).map_err(damaged)?;
            while let Some(cell) = cells.next_cell().map_err(damaged)? {
                let value = Data::from(cell.get_value().clone());
                copy.put(cell.get_position(), spell(&value, 0))?;
            }
        }
        _ => {
            let range = sheets.worksheet_range(name).map_err(damaged)?;
            let (top, left) = range.start().unwrap_or_default();
            for (row, column, value) in range.used_cells() {
                copy.put((top + row as u32, left + column as u32), spell(value, 0))?;
            }
        }
    }
    Ok(())
}

/// One thread parses the XML, while another spells the cells.
fn copy_xlsx(xlsx: &mut Xlsx<BufReader<File>>, name: &str, copy: &mut SheetCopy<'_>) -> Result<()> {
    let mut cells = xlsx.worksheet_cells_reader(name).map_err(damaged)?;
    // A format such as 00000 shows the leading zeros of a postcode.
    let zeros = |code: &str| {
        if code.bytes().all(|byte| byte == b'0') {
            code.len()
        } else {
            0
        }
    };
    let digits: Vec<_> = cells
        .styles()
        .iter()
        .map(|style| {
            style
                .number_format
                .as_ref()
                .map_or(0, |f| zeros(&f.format_code))
        })
        .collect();
    let (parsed, batches) = mpsc::sync_channel::<Vec<(Cell<DataRef<'_>>, usize)>>(QUEUED_BATCHES);
    let spell_all = || {
        batches.into_iter().flatten().try_for_each(|(cell, style)| {
            let value = Data::from(cell.get_value().clone());
            let digits = digits.get(style).copied().unwrap_or(0);
            copy.put(cell.get_position(), spell(&value, digits))
        })
    };
    let parse_all = move || loop {
        let mut batch = Vec::with_capacity(BATCH_CELLS);
        while batch.len() < BATCH_CELLS
            && let Some(cell) = cells.next_cell_with_style_id()?
        {
            batch.push(cell);
        }
        let is_last = batch.len() < BATCH_CELLS;
        if parsed.send(batch).is_err() || is_last {
            return Ok::<_, XlsxError>(());
        }
    };
    let (spelled, parsed) = threads::both(spell_all, parse_all);
    spelled.and(parsed.map_err(damaged))
}

/// The formulas that have no saved result, as a program writes them that cannot compute.
pub(super) fn count_unsaved(xlsx: &mut Xlsx<BufReader<File>>, name: &str) -> Result<u64> {
    let mut cells = xlsx.worksheet_cells_reader(name).map_err(damaged)?;
    let mut unsaved = 0;
    while let Some(cell) = cells.next_cell_with_formula_metadata().map_err(damaged)? {
        unsaved += u64::from(cell.formula.is_some() && cell.value == DataRef::Empty);
    }
    Ok(unsaved)
}

/// A cell as a CSV field, quoted if it is text. Whole numbers are shown with at least `digits` digits.
fn spell(value: &Data, digits: usize) -> Vec<u8> {
    let mut field = Vec::new();
    match value {
        Data::Empty => {}
        Data::String(text) if text.trim().is_empty() => {}
        Data::String(text) => quote(text, &mut field),
        Data::DurationIso(text) => quote(&spell_iso_time(text), &mut field),
        Data::Float(number) if number.fract() == 0.0 && number.abs() < 1e16 => {
            field.extend(format!("{:0digits$}", *number as i64).bytes());
        }
        Data::Float(number) => field.extend(spell_float(*number).bytes()),
        Data::DateTime(moment) => field.extend(spell_moment(moment).bytes()),
        Data::DateTimeIso(text) => field.extend(text.trim_end_matches("T00:00:00").bytes()),
        other => field.extend(other.to_string().bytes()),
    }
    field
}

fn spell_moment(moment: &ExcelDateTime) -> String {
    const LAST_DAY: f64 = 2_958_466.0;
    let days = moment.as_f64();
    if moment.is_duration() && days.abs() < LAST_DAY {
        let micros = (days.abs() * 86_400_000.0).round() as i64 * 1000;
        let sign = if days < 0.0 { "-" } else { "" };
        return format!(
            "{sign}{}",
            Interval {
                months: 0,
                days: 0,
                micros
            }
        );
    } else if !(0.0..LAST_DAY).contains(&days) {
        return spell_float(days);
    } else if days < 1.0 {
        return calendar::format_time((days * 86_400_000.0).round() as i128 * 1_000_000);
    }
    let (year, month, day, hour, minute, second, milli) = moment.to_ymd_hms_milli();
    let date = format!("{year:04}-{month:02}-{day:02}");
    match (hour, minute, second, milli) {
        (0, 0, 0, 0) => date,
        (.., 0) => format!("{date} {hour:02}:{minute:02}:{second:02}"),
        _ => format!("{date} {hour:02}:{minute:02}:{second:02}.{milli:03}"),
    }
}

/// OpenDocument stores a time of day as it does a duration. Spelled as a clock, it is one unless its column has longer ones.
fn spell_iso_time(text: &str) -> String {
    match duration_micros(text) {
        Some(micros @ 0..) => calendar::format_time(i128::from(micros) * 1000),
        _ => text.to_owned(),
    }
}
