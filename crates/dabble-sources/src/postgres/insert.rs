//! The statements that bring rows: INSERT and COPY.

use std::borrow::Cow;
use std::io::Write;

use dabble_core::Result;
use dabble_store::limits;

use super::copy::{self, Format, Place, Segment};
use super::interpreter::Session;
use super::needs_postgres;
use super::script::Script;
use super::tokens::Tokens;

/// A table's evaluated rows are held until they make a segment of about this size.
const SEGMENT_BYTES: usize = 1 << 16;

/// For each column of a table: `None` if the row does not give it, else its value.
type Row<'a> = Vec<Option<Option<Cow<'a, str>>>>;

impl Session<'_, '_> {
    /// `tokens` are those after the word INSERT, which is on `line`.
    pub fn insert(&mut self, tokens: &mut Tokens<'_>, mut line: u64) -> Result<()> {
        let mut counted = tokens.offset();
        if !tokens.word("into") {
            return Err(tokens.unexpected("INTO"));
        }
        let name = tokens.qualified()?;
        if tokens.word("as") {
            tokens.name()?;
        }
        let mut ahead = tokens.clone();
        let is_query = ahead.symbol("(") && ahead.any_word(&["select", "with", "values"]).is_some();
        let named = if is_query {
            Vec::new()
        } else {
            tokens.name_list()?
        };
        let table = self.catalog.target_with(&name, &named)?;
        let columns = match named.as_slice() {
            [] => self.catalog.tables[table]
                .live_columns()
                .map(|(position, _)| position)
                .collect(),
            named => self.catalog.tables[table].positions(named)?,
        };
        tokens.words("overriding system value");
        let width = self.catalog.tables[table].columns.len();
        if tokens.words("default values") {
            self.add_row(table, vec![None; width], line)?;
        } else if !tokens.word("values") {
            return Err(needs_postgres("INSERT ... SELECT"));
        }
        while tokens.is_symbol("(") {
            line += tokens.since(counted).matches('\n').count() as u64;
            counted = tokens.offset();
            self.line = line;
            let (mut row, mut given): (Row<'_>, _) = (vec![None; width], 0);
            while tokens.symbol(if given == 0 { "(" } else { "," }) {
                let value = if tokens.word("default") {
                    None
                } else {
                    Some(self.evaluator().expression(tokens)?)
                };
                if let Some(&position) = columns.get(given) {
                    row[position] = value.map(|value| {
                        value.assigned(&self.catalog.tables[table].columns[position].kind)
                    });
                }
                given += 1;
            }
            tokens.expect(")")?;
            if given > columns.len() || (given < columns.len() && !named.is_empty()) {
                return Err(copy::wrong_width(given, columns.len())
                    .hint("Postgres would refuse it too; correct the row."));
            }
            self.add_row(table, row, line)?;
            if tokens.symbol(",") && !tokens.is_symbol("(") {
                return Err(tokens
                    .unexpected("a row")
                    .hint("the dump may have been cut short; copy or dump it again."));
            }
        }
        if tokens.words("on conflict") {
            self.on_conflict(table, tokens)?;
        }
        if tokens.at_end() || tokens.is_word("returning") {
            Ok(())
        } else {
            Err(tokens.unexpected("a semicolon"))
        }
    }

    fn on_conflict(&mut self, table: usize, tokens: &mut Tokens<'_>) -> Result<()> {
        if tokens.words("on constraint") {
            tokens.name()?;
        }
        let target = tokens.name_list()?;
        if !tokens.words("do nothing") {
            return Err(needs_postgres("ON CONFLICT ... DO UPDATE"));
        }
        let table = &mut self.catalog.tables[table];
        if table.has_computed_index && !table.unique_keys.contains(&target) {
            return Err(needs_postgres(
                "ON CONFLICT with a partial or computed index",
            ));
        }
        for key in if target.is_empty() {
            &table.unique_keys[..]
        } else {
            std::slice::from_ref(&target)
        } {
            if !table.conflict_keys.contains(key) {
                table.conflict_keys.push(key.clone());
            }
        }
        Ok(())
    }

    /// `tokens` are those after the word COPY.
    pub fn copy(&mut self, tokens: &mut Tokens<'_>, script: &mut Script) -> Result<()> {
        let Some(statement) = copy::parse(tokens)? else {
            return Ok(());
        };
        let index = self
            .catalog
            .target_with(&statement.table, &statement.columns)?;
        let table = &self.catalog.tables[index];
        let stored = || {
            table
                .live_columns()
                .filter(|(_, column)| column.generated.is_none())
        };
        let columns = match statement.columns.as_slice() {
            [] => stored().map(|(position, _)| position).collect(),
            named => table.positions(named)?,
        };
        let needs_defaults = stored().any(|(position, column)| {
            !columns.contains(&position) && (column.default.is_some() || column.backfill.is_some())
        });
        let label = table.key.to_string();
        self.reads_on = true;
        if statement.has_header && script.row(&label)?.is_none() {
            return Ok(());
        }
        if needs_defaults || statement.csv.is_some() || !script.is_verbatim() {
            return self.respool(index, &statement, &columns, script, &label);
        }
        self.flush(index)?;
        let place = Place::Script(script.lines.number + 1);
        let range = script.skip_rows(&label)?;
        if !range.is_empty() {
            self.add_segment(index, place, range, columns, statement.format);
        }
        Ok(())
    }

    /// Reads rows that cannot be decoded where they lie, and stores them as an INSERT's are.
    fn respool(
        &mut self,
        table: usize,
        statement: &copy::Statement,
        columns: &[usize],
        script: &mut Script,
        label: &str,
    ) -> Result<()> {
        let width = self.catalog.tables[table].columns.len();
        let mut scratch = Vec::new();
        while let Some(mut record) = script.row(label)? {
            let line = script.lines.number;
            let mut row: Row<'_> = vec![None; width];
            let mut set = |field: usize, value: Option<&str>| {
                row[columns[field]] = Some(value.map(|value| value.to_owned().into()));
                Ok(())
            };
            let added = match &statement.csv {
                None => statement.format.each_field(
                    record.trim_end_matches(['\r', '\n']),
                    columns.len(),
                    &mut scratch,
                    set,
                ),
                Some(csv) => loop {
                    match csv.split(&record, &statement.format) {
                        Some(fields) if fields.len() != columns.len() => {
                            break Err(copy::wrong_width(fields.len(), columns.len()));
                        }
                        Some(fields) => {
                            break fields
                                .iter()
                                .enumerate()
                                .try_for_each(|(at, field)| set(at, field.as_deref()));
                        }
                        None if record.len() > limits::VALUE_BYTES => {
                            break Err(limits::too_large("the row"));
                        }
                        None => {}
                    }
                    // Only a line with a quote in it can close the field.
                    loop {
                        let more = script.row(label)?.unwrap_or_else(|| "\\.\n".to_owned());
                        record.push_str(&more);
                        if csv.may_close(&more) || record.len() > limits::VALUE_BYTES {
                            break;
                        }
                    }
                },
            };
            added
                .and_then(|()| self.add_row(table, row, line))
                .map_err(|error| error.at(self.script.place(line)))?;
        }
        Ok(())
    }

    fn add_row(&mut self, table: usize, row: Row<'_>, line: u64) -> Result<()> {
        let mut pending = std::mem::take(&mut self.catalog.tables[table].pending);
        write!(pending, "{line}")?;
        let mut separator = b' ';
        for (position, value) in row.into_iter().enumerate() {
            let column = &self.catalog.tables[table].columns[position];
            if column.is_dropped {
                continue;
            }
            pending.push(std::mem::replace(&mut separator, b'\t'));
            match (value, &column.default) {
                (Some(value), _) => copy::write_field(value.as_deref(), &mut pending),
                (None, None) => copy::write_field(None, &mut pending),
                (None, Some(default)) => {
                    let default = default.clone();
                    let kind = column.kind.clone();
                    copy::write_field(
                        self.evaluator()
                            .evaluate(&default)?
                            .assigned(&kind)
                            .as_deref(),
                        &mut pending,
                    );
                }
            }
        }
        pending.push(b'\n');
        let is_full = pending.len() > SEGMENT_BYTES;
        self.catalog.tables[table].pending = pending;
        self.note_new_rows(table);
        if is_full { self.flush(table) } else { Ok(()) }
    }

    /// Writes out a table's evaluated rows. Due before its columns, the settings or the script change.
    pub fn flush(&mut self, index: usize) -> Result<()> {
        let table = &mut self.catalog.tables[index];
        let rows = std::mem::take(&mut table.pending);
        if rows.is_empty() {
            return Ok(());
        }
        let columns = table.live_columns().map(|(position, _)| position).collect();
        let range = self.spool.append(&rows)?;
        self.add_segment(index, Place::Spool, range, columns, Format::default());
        Ok(())
    }

    pub fn flush_all(&mut self) -> Result<()> {
        (0..self.catalog.tables.len()).try_for_each(|index| self.flush(index))
    }

    fn add_segment(
        &mut self,
        table: usize,
        place: Place,
        range: std::ops::Range<u64>,
        columns: Vec<usize>,
        format: Format,
    ) {
        if matches!(place, Place::Script(_)) {
            self.note_new_rows(table);
        }
        let segment = Segment {
            script: self.script.clone(),
            place,
            range,
            columns,
            format,
            style: self.style.clone(),
        };
        self.catalog.tables[table].segments.push(segment);
    }

    fn note_new_rows(&mut self, table: usize) {
        let table = &mut self.catalog.tables[table];
        table.fired_triggers |= !table.triggers.is_empty();
        self.has_changes = true;
    }
}
