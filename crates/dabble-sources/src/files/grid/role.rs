//! What a row below the header is.

use super::records::Record;
use super::{Grid, is_named_comment};

#[derive(PartialEq)]
pub(super) enum Role {
    Data,
    Blank,
    Comment,
    Header,
    Summary,
    TooLong,
}

#[inline]
pub(super) fn role(grid: &Grid, record: &Record) -> Role {
    let settings = &grid.settings;
    let width = grid.layout.names.len();
    let is_remark =
        || settings.comment.is_none() && width > 1 && record.len() == 1 && !grid.dialect.sheet;
    let repeats = |header: &Record| {
        record.get(0).trim_start_matches('\u{feff}') == header.get(0)
            && header.filled() > 1
            && record.values().skip(1).eq(header.values().skip(1))
    };
    if record.is_blank() {
        Role::Blank
    } else if is_named_comment(record, settings) || (is_remark() && record.get(0).starts_with('#'))
    {
        Role::Comment
    } else if grid.summaries.kind_at(record.line).is_some() {
        Role::Summary
    } else if record.len() > width {
        Role::TooLong
    } else if grid.layout.header.as_ref().is_some_and(repeats) {
        Role::Header
    } else {
        Role::Data
    }
}
