//! What a share is of, and between which periods a growth is measured.

use super::Resolver;
use crate::Decline;
use crate::periods::Unit;
use crate::query::{Comparison, Condition, Field, Test};
use crate::reading::Contrast;

impl Resolver<'_> {
    pub(super) fn compare(&mut self) -> Result<(), Decline> {
        let has_part = self.query.filters.iter().any(|filter| filter.is_part)
            || self.query.related.iter().any(|related| related.is_part);
        self.query.comparison = match self.reading.contrast {
            None => None,
            Some(Contrast::Share) if has_part => Some(Comparison::Share),
            Some(Contrast::Share) => Some(Comparison::ShareOfTotal),
            Some(Contrast::Growth(lag)) => Some(self.growth(lag)?),
        };
        Ok(())
    }

    fn growth(&mut self, lag: Option<Unit>) -> Result<Comparison, Decline> {
        let unclear = || {
            Decline::because(
                "it needs a period or two to measure growth, as in \"growth in 2025\" or \"growth by month\"",
            )
        };
        let filters = &mut self.query.filters;
        let dated = filters
            .iter()
            .position(|filter| matches!(filter.test, Test::During(_)) && !filter.negated);
        let series = self.groups.iter().chain(&self.fields).find_map(|field| {
            if let Field::Part(unit, time) = field {
                Some((*unit, *time))
            } else {
                None
            }
        });
        let named = dated.and_then(|at| match &filters[at] {
            Condition {
                term,
                test: Test::During(periods),
                ..
            } => Some((term.column()?, periods.clone())),
            _ => None,
        });
        // "month over month in 2025" has a row for each month.
        let implied = lag.and_then(|lag| match &named {
            Some((time, periods)) => (periods.len() == 1
                && periods[0].unit().is_none_or(|unit| unit > lag))
            .then_some((lag, *time)),
            None => self.reading.topic.time.map(|time| (lag, time)),
        });
        if let Some((unit, time)) = series.or(implied) {
            self.groups
                .extend(series.is_none().then_some(Field::Part(unit, time)));
            return Some(lag.unwrap_or(unit))
                .filter(|lag| {
                    *lag >= unit && (unit != Unit::Week || matches!(lag, Unit::Week | Unit::Year))
                })
                .map(|lag| Comparison::Growth { time, unit, lag })
                .ok_or_else(unclear);
        }
        let (Some(at), Some((time, periods))) = (dated, named) else {
            return Err(unclear());
        };
        let (before, after) = match (&periods[..], lag) {
            (&[before, after], _) => (Some(before), after),
            (&[after], None) => (after.previous(), after),
            (&[after], lag) if lag == after.unit() => (after.previous(), after),
            (&[after], Some(Unit::Year)) => (after.in_year(after.first_year() - 1), after),
            _ => return Err(unclear()),
        };
        let before = before.ok_or_else(unclear)?;
        filters[at].test = Test::During(vec![before, after]);
        Ok(Comparison::Change {
            time,
            before,
            after,
        })
    }
}
