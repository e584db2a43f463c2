//! Decides which rows are summaries. The less a row looks like one, the more its arithmetic has to prove.

use std::collections::HashMap;

use super::label::{Kind, Label, Wording};
use super::rows::{Cue, Row};
use super::tally::{Fit, Tally};

/// Subtotals within subtotals, up to the total of all.
const LEVELS: usize = 5;
/// The most summaries that may end a table.
const MAX_LAST_ROWS: usize = 8;
/// The evidence that a row without a label needs, as [`evidence`] counts it.
const FOR_A_SUM_WITH_A_GAP: u32 = 2;
const FOR_A_MEAN_WITH_A_GAP: u32 = 4;
const FOR_A_ROW_LIKE_ANY_OTHER: u32 = 6;
/// With less than that but this much, a row stays and gets a warning.
const FOR_A_DOUBT: u32 = 3;
/// On average, among subtotals that cover all other rows.
const FOR_EACH_SUBTOTAL: u32 = 2;

pub(super) struct Verdict {
    /// By row.
    pub kinds: Vec<Option<Kind>>,
    /// The rows that stay as data, though they may be totals.
    pub doubtful: Vec<usize>,
}

pub(super) fn judge(rows: &[Row]) -> Verdict {
    let mut judge = Judge {
        rows,
        kinds: vec![None; rows.len()],
        doubtful: Vec::new(),
    };
    judge.by_place();
    let down: Vec<_> = (0..rows.len()).collect();
    let up: Vec<_> = (0..rows.len()).rev().collect();
    judge.ordinary_subtotals(&down);
    judge.ordinary_subtotals(&up);
    judge.rows_with_cues(&down, &up);
    judge.totals_at_the_ends();
    judge.check_neighbours();
    judge.extend_to_the_end();
    judge.doubt_labelled_totals();
    Verdict {
        kinds: judge.kinds,
        doubtful: judge.doubtful,
    }
}

struct Judge<'a> {
    rows: &'a [Row],
    kinds: Vec<Option<Kind>>,
    doubtful: Vec<usize>,
}

/// A row whose arithmetic holds.
#[derive(Clone, Copy)]
struct Match {
    row: usize,
    kind: Kind,
    fit: Fit,
}

impl Judge<'_> {
    /// These need no arithmetic, which fails where an export has only the first rows, or counts distinct users.
    fn by_place(&mut self) {
        for (index, row) in self.rows.iter().enumerate() {
            let is_at_an_end = index == 0 || index + 1 == self.rows.len();
            let is_certain = |label: &Label| {
                row.is_misplaced
                    || (label.wording == Wording::Grand && is_at_an_end && self.rows.len() > 1)
            };
            self.kinds[index] = row.label().filter(is_certain).map(|label| label.kind);
        }
    }

    /// Subtotals that look like data, as in a pivot table, must between them cover every other row.
    fn ordinary_subtotals(&mut self, order: &[usize]) {
        let order: Vec<_> = order
            .iter()
            .copied()
            .filter(|row| self.is_data(*row) && self.rows[*row].label().is_none())
            .collect();
        let matches = self.sweep(&order, |row, tally| {
            let fit = tally.fit(&row.figures, Kind::Sum, false);
            (row.words <= 1 && fit.is_clean()).then_some((Kind::Sum, fit))
        });
        let with_evidence: Vec<_> = matches
            .iter()
            .filter(|found| found.fit.digits > 0)
            .collect();
        let evidence: u32 = with_evidence.iter().map(|found| evidence(found.fit)).sum();
        // In a long table, some rows are sums by chance, but not most groups.
        if matches.last().map(|found| found.row) == order.last().copied()
            && with_evidence.len() > 1
            && with_evidence.len() * 2 > matches.len()
            && evidence >= FOR_EACH_SUBTOTAL * with_evidence.len() as u32
        {
            self.accept(&matches);
        }
    }

    /// Totals stand below their rows or above them. Rows with the same cue are judged together, so that a few which
    /// match by chance stay data.
    fn rows_with_cues(&mut self, down: &[usize], up: &[usize]) {
        let before = self.kinds.clone();
        let mut families: HashMap<Cue, Vec<Match>> = HashMap::new();
        for order in [down, up] {
            let matches = self.sweep(order, fits_its_cue);
            self.accept(&matches);
            for found in matches {
                families
                    .entry(self.rows[found.row].cue)
                    .or_default()
                    .push(found);
            }
        }
        self.kinds = before;
        let mut members: HashMap<Cue, Vec<usize>> = HashMap::new();
        for row in down.iter().filter(|row| self.is_data(**row)) {
            members.entry(self.rows[*row].cue).or_default().push(*row);
        }
        for (cue, matches) in families {
            let family = &members[&cue];
            let is_proven = match cue {
                // One row that repeats the one above it proves nothing.
                Cue::Label(..) => {
                    matches.len() * 2 >= family.len()
                        && (matches.len() > 1 || matches[0].fit.digits > 0)
                }
                _ => {
                    matches.len() * 2 > family.len()
                        && matches.iter().filter(|found| found.fit.digits > 0).count() > 1
                }
            };
            if !is_proven {
                let is_sure = |found: &&Match| {
                    evidence(found.fit) >= FOR_A_ROW_LIKE_ANY_OTHER && matches!(cue, Cue::Label(..))
                };
                self.accept(&matches.iter().filter(is_sure).copied().collect::<Vec<_>>());
                continue;
            }
            self.accept(&matches);
            // One stale figure does not make a subtotal data.
            if let Cue::Label(label, _) = cue
                && label.wording != Wording::Phrase
                && matches.len() * 2 > family.len()
            {
                family
                    .iter()
                    .for_each(|row| self.kinds[*row] = Some(label.kind));
            }
        }
    }

    /// The first or the last row that is left, against all the others.
    fn totals_at_the_ends(&mut self) {
        let data: Vec<_> = (0..self.rows.len())
            .filter(|row| self.is_data(*row))
            .collect();
        let [first, middle @ .., last] = &data[..] else {
            return;
        };
        let mut between = Tally::default();
        middle
            .iter()
            .for_each(|row| self.rows[*row].add_to(&mut between));
        for (end, other) in [(*last, *first), (*first, *last)] {
            let row = &self.rows[end];
            let mut rest = between.clone();
            self.rows[other].add_to(&mut rest);
            let sum = rest.fit(&row.figures, Kind::Sum, false);
            let proof = match (sum.is_clean(), rest.rows) {
                (true, 3..) => evidence(sum),
                // The difference of two rows is often a third, as a profit is.
                (true, _) if sum.matches > 1 => evidence(sum).saturating_sub(FOR_A_DOUBT),
                _ => 0,
            };
            self.kinds[end] = match row.cue {
                Cue::None if row.words > 1 => None,
                Cue::None => {
                    self.doubtful.extend(
                        (FOR_A_DOUBT..FOR_A_ROW_LIKE_ANY_OTHER)
                            .contains(&proof)
                            .then_some(end),
                    );
                    (proof >= FOR_A_ROW_LIKE_ANY_OTHER).then_some(Kind::Sum)
                }
                Cue::Gap(_) => fits_its_cue(row, &rest)
                    .filter(|(kind, fit)| match kind {
                        Kind::Sum => {
                            evidence(*fit) >= FOR_A_SUM_WITH_A_GAP || is_round_sum(row, *fit)
                        }
                        _ => *kind == Kind::Mean,
                    })
                    .map(|(kind, _)| kind),
                Cue::Label(..) => fits_its_cue(row, &rest).map(|(kind, _)| kind),
            };
            if !self.is_data(end) {
                return;
            }
        }
    }

    /// An extreme alone may be a row of data that ties the record. A median, a count or a weighted mean has no
    /// arithmetic to check. All are summaries only beside another.
    fn check_neighbours(&mut self) {
        let is_beside_summary = |kinds: &[Option<Kind>], row: usize| {
            let neighbours = [row.checked_sub(1), Some(row + 1)];
            neighbours
                .into_iter()
                .flatten()
                .any(|other| kinds.get(other).is_some_and(Option::is_some))
        };
        let order = (0..self.rows.len()).chain((0..self.rows.len()).rev());
        for row in order {
            let needs_no_proof = |label: &Label| {
                label.kind == Kind::Other
                    || (label.kind == Kind::Mean && label.wording == Wording::Word)
            };
            if self.is_data(row) && self.rows[row].words == 1 && is_beside_summary(&self.kinds, row)
            {
                self.kinds[row] = self.rows[row]
                    .label()
                    .filter(needs_no_proof)
                    .map(|label| label.kind);
            }
        }
        for row in 0..self.rows.len() {
            let is_extreme = matches!(self.kinds[row], Some(Kind::Max | Kind::Min));
            if is_extreme && !self.rows[row].is_misplaced && !is_beside_summary(&self.kinds, row) {
                self.kinds[row] = None;
            }
        }
    }

    /// Below the summary of a whole table, the last few rows are more of them: any after a mean, and labelled ones after
    /// a sum.
    fn extend_to_the_end(&mut self) {
        let Some(first) = self.kinds.iter().position(Option::is_some) else {
            return;
        };
        let last_rows = &self.rows[first..];
        let has_statistics = self.kinds.contains(&Some(Kind::Mean));
        let may_be_summary =
            |row: &Row| row.words <= 1 && (has_statistics || row.label().is_some());
        if first > 1
            && last_rows.len() <= MAX_LAST_ROWS
            && last_rows[1..].iter().all(may_be_summary)
        {
            for (kind, row) in self.kinds[first..].iter_mut().zip(last_rows) {
                kind.get_or_insert(row.label().map_or(Kind::Other, |label| label.kind));
            }
        }
    }

    /// A phrase such as `Total sales` is doubted only at an end, or where the table has other totals.
    fn doubt_labelled_totals(&mut self) {
        let has_totals = self.kinds.contains(&Some(Kind::Sum));
        for (index, row) in self.rows.iter().enumerate() {
            let is_at_an_end = index == 0 || index + 1 == self.rows.len();
            let is_total = |label: Label| {
                label.kind == Kind::Sum
                    && (label.wording != Wording::Phrase || is_at_an_end || has_totals)
            };
            if self.is_data(index) && row.words == 1 && row.label().is_some_and(is_total) {
                self.doubtful.push(index);
            }
        }
    }

    /// Walks the rows in `order`, and tests each against the runs of data before it.
    fn sweep(
        &self,
        order: &[usize],
        test: impl Fn(&Row, &Tally) -> Option<(Kind, Fit)>,
    ) -> Vec<Match> {
        let mut runs = Runs::default();
        let mut matches = Vec::new();
        let mut previous: Option<usize> = None;
        for &index in order {
            let row = &self.rows[index];
            let lower = previous.replace(index).map(|previous| previous.max(index));
            runs.is_interrupted |= lower.is_some_and(|lower| self.rows[lower].starts_run);
            let found = runs.find(|tally| test(row, tally).filter(|_| row.merged.is_none()));
            match found {
                Some((kind, fit)) if self.is_data(index) => matches.push(Match {
                    row: index,
                    kind,
                    fit,
                }),
                None if self.is_data(index) && !is_unchecked(row) => runs.add(row),
                _ => {}
            }
            runs.is_interrupted |= row.cue != Cue::None;
        }
        matches
    }

    fn accept(&mut self, matches: &[Match]) {
        matches
            .iter()
            .for_each(|found| self.kinds[found.row] = Some(found.kind));
    }

    fn is_data(&self, row: usize) -> bool {
        self.kinds[row].is_none()
    }
}

/// The runs of data that a summary at this point could cover.
#[derive(Default)]
struct Runs {
    /// The rows since the last summary of each level. The last level has all rows.
    levels: [Tally; LEVELS],
    /// The rows since the last empty row, title or row with a cue.
    recent: Tally,
    /// The highest level that the summaries since the last row of data have covered.
    closed: Option<usize>,
    is_interrupted: bool,
}

impl Runs {
    fn find(&mut self, test: impl Fn(&Tally) -> Option<(Kind, Fit)>) -> Option<(Kind, Fit)> {
        // A sum that follows another is of a higher level, even if it covers the same rows.
        let above = self.closed.map_or(0, |closed| closed + 1);
        let levels = (above..LEVELS).chain((0..above.min(LEVELS)).rev());
        let mut found = levels.filter_map(|level| Some((level, test(&self.levels[level])?)));
        let (level, (kind, fit)) = found.next().or_else(|| Some((0, test(&self.recent)?)))?;
        let is_same_rows = self
            .closed
            .is_some_and(|closed| self.levels[closed].rows == fit.rows);
        if kind == Kind::Sum || !is_same_rows {
            self.closed = self.closed.max(Some(level));
        }
        Some((kind, fit))
    }

    fn add(&mut self, row: &Row) {
        if let Some(closed) = self.closed.take() {
            self.levels[..=closed.min(LEVELS - 2)].fill(Tally::default());
            self.is_interrupted = true;
        }
        if std::mem::take(&mut self.is_interrupted) {
            self.recent = Tally::default();
        }
        self.levels
            .iter_mut()
            .chain([&mut self.recent])
            .for_each(|tally| row.add_to(tally));
    }
}

/// The kind of summary that a row's label or gap suggests, if its arithmetic bears that out.
fn fits_its_cue(row: &Row, tally: &Tally) -> Option<(Kind, Fit)> {
    let fit_of = |kind| (kind, tally.fit(&row.figures, kind, row.label().is_some()));
    match row.cue {
        Cue::None => None,
        Cue::Label(label, _) => {
            Some(fit_of(label.kind))
                .filter(|(_, fit)| fit.matches > 0 && fit.matches >= fit.misses)
                // `Average` is also a rating, between `Good` and `Poor`.
                .filter(|(kind, fit)| *kind != Kind::Mean || fit.rows > 2 || fit.digits > 1)
        }
        Cue::Gap(_) => [Kind::Sum, Kind::Mean, Kind::Max, Kind::Min]
            .into_iter()
            .map(fit_of)
            .find(|(kind, fit)| {
                let is_plain = fit.is_clean();
                match kind {
                    Kind::Sum => is_plain,
                    Kind::Mean => {
                        is_plain && row.words == 0 && evidence(*fit) >= FOR_A_MEAN_WITH_A_GAP
                    }
                    _ => is_plain && row.words == 0 && fit.matches > 1,
                }
            }),
    }
}

/// How unlikely a match is by chance: its digits, and more for covering many rows, whose sum no one row comes near.
fn evidence(fit: Fit) -> u32 {
    match (fit.digits, fit.rows) {
        (0, _) => 0,
        (digits, ..=2) => digits,
        (digits, 3..=4) => digits + 1,
        (digits, 5..=9) => digits + 2,
        (digits, _) => digits + 4,
    }
}

/// `10`, `20` and `30` have few digits that count, but are not the small numbers that often add up by chance.
fn is_round_sum(row: &Row, fit: Fit) -> bool {
    fit.digits > 0
        && row
            .figures
            .iter()
            .flatten()
            .any(|figure| figure.value.abs() >= 10.0)
}

fn is_unchecked(row: &Row) -> bool {
    row.label().is_some_and(|label| label.kind == Kind::Other)
}
