//! Which of a table's dates says when a row happened.

use dabble_catalog::Role;
use dabble_core::value::calendar::take_date;

use super::{ColumnId, Schema, TableId};
use crate::Decline;
use crate::periods::Unit;
use crate::words::{is_among, root, stems};

impl Schema {
    /// Holds dates, as opposed to plain years.
    pub fn is_date(&self, id: ColumnId) -> bool {
        self.role(id) == Role::Time
    }

    /// Holds plain years, as numbers or as text.
    pub fn is_year(&self, id: ColumnId) -> bool {
        !self.is_date(id)
            && !self.is_measure(id)
            && self.formula(id).is_none()
            && self.is_called(id, "year")
    }

    /// Declines to tell days or weeks apart by a column that has only months, or months by one of years.
    pub fn check_detail(&self, id: ColumnId, unit: Unit) -> Result<(), Decline> {
        let finest = if self.is_year(id) {
            Unit::Year
        } else if self.grain(id).is_monthly {
            Unit::Month
        } else {
            Unit::Day
        };
        if unit < finest {
            return Err(Decline::because(format!(
                "{} holds only {}s",
                self.full_name(id),
                finest.name()
            )));
        }
        Ok(())
    }

    pub fn is_birth(&self, id: ColumnId) -> bool {
        (self.is_date(id) || self.is_year(id))
            && self.is_called(id, "birth born birthday birthdate dob")
    }

    /// When something began that then lasts. "Employees in 2024" are not only those hired then.
    pub fn is_beginning(&self, id: ColumnId) -> bool {
        let is_start = |word: &String| {
            is_among(
                root(word),
                "hir sign signup join register registr start found sinc enrol",
            )
        };
        stems(&self.words(id)).iter().any(is_start)
    }

    /// One, if the table's names or gaps show which is meant where none is named.
    pub fn main_times(&self, table: TableId) -> Vec<ColumnId> {
        let of_kind = |is_kind: fn(&Self, ColumnId) -> bool| {
            Vec::from_iter(
                self.columns(table)
                    .filter(|id| is_kind(self, *id) && !self.is_birth(*id)),
            )
        };
        let mut times = of_kind(Self::is_date);
        if times.is_empty() {
            times = of_kind(Self::is_year);
        }
        let noun = stems(&self.noun(table));
        let is_own = |word: &String| {
            is_among(
                word,
                "date time timestamp month period snapshot at on created placed opened submitted issue issued",
            ) || noun.iter().any(|own| root(own) == root(word))
        };
        let is_own = |id: &ColumnId| stems(&self.words(*id)).iter().all(is_own);
        let is_filled = |id: &ColumnId| {
            !self.grain(*id).has_nulls && !self.is_called(*id, "updated modified update")
        };
        let narrowed = [&is_own as &dyn Fn(&ColumnId) -> bool, &is_filled]
            .map(|fits| Vec::from_iter(times.iter().copied().filter(fits)));
        narrowed
            .into_iter()
            .find(|fitting| fitting.len() == 1)
            .unwrap_or(times)
    }

    /// The first and the last day of a column of dates, counted from 1970.
    pub fn days_of(&self, id: ColumnId) -> Option<(i32, i32)> {
        let grain = self.grain(id);
        let [first, last] = [&grain.min, &grain.max].map(|end| Some(take_date(end.as_str()?)?.0));
        first.zip(last)
    }
}
