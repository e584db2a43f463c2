//! Why one column might point at another, and how well the values must then agree.

use std::collections::HashMap;

use dabble_core::text::mentions;

use super::key::{Key, Role};
use super::measure::Measured;
use crate::{ShapeKind, share, words};

/// The weakest first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Evidence {
    /// Two tables have a key, and no table owns it.
    SharedKey,
    /// Numbers under different prefixes, which cover the same range.
    Range,
    /// A column leads from row to row of its own table, up to a root.
    Hierarchy,
    Values,
    /// The same name, on a column that does not identify its table's rows.
    SameName,
    ShortName,
    /// Bare numbers under the name of a table, which may as well be amounts: `rating`, `ratings`.
    Noun,
    Prefix,
    PartOfName,
    Described,
    Name,
}

/// What the dataset as a whole says about its keys.
pub(super) struct Judge<'a> {
    glossary: HashMap<String, Vec<&'a str>>,
    /// For each prefix of numbers, how many tables name their rows with it.
    prefix_owners: HashMap<&'a str, usize>,
}

impl<'a> Judge<'a> {
    pub fn new(description: &'a str, keys: &'a [Key<'a>]) -> Self {
        let mut prefix_owners = HashMap::new();
        for prefix in keys
            .iter()
            .filter(|key| key.role == Role::Named)
            .filter_map(|key| key.numbered.as_deref())
        {
            *prefix_owners.entry(prefix).or_default() += 1;
        }
        Self {
            glossary: words::glossary(description),
            prefix_owners,
        }
    }

    /// What speaks for a join before it is measured.
    pub fn evidence(&self, child: &Key<'_>, parent: &Key<'_>) -> Option<Evidence> {
        if std::ptr::eq(child, parent) || child.column.is_moment() != parent.column.is_moment() {
            return None;
        }
        let is_own_table = child.table.name == parent.table.name;
        let evidence = if !parent.is_unique && parent.role != Role::Named {
            let is_key = child.is_named_key
                || child
                    .numbered
                    .as_ref()
                    .is_some_and(|prefix| !prefix.is_empty());
            let is_fuller = (parent.profile.distinct, &child.table.name)
                > (child.profile.distinct, &parent.table.name);
            (is_key && !child.is_unique && is_fuller && child.subject.is(&parent.subject))
                .then_some(Evidence::SharedKey)?
        } else if (child.is_unique || child.role == Role::Named)
            && (is_own_table && child.role > Role::Other || !outranks(parent, child))
        {
            return None;
        } else if is_own_table {
            own_table(child, parent)?
        } else {
            self.by_names(child, parent)
                .or_else(|| self.by_values(child, parent))?
        };
        if child.table.rows == 0 {
            return (evidence == Evidence::Name).then_some(evidence);
        }
        // Where the parent's values are all known, most candidates fall here, without a query.
        let needed = if evidence >= Evidence::Described {
            0.01
        } else {
            0.3
        };
        (!parent.is_known_whole() || child.overlap(parent) >= needed).then_some(evidence)
    }

    fn by_names(&self, child: &Key<'_>, parent: &Key<'_>) -> Option<Evidence> {
        let subject = &child.subject;
        let table = &parent.table_name;
        let identifies = parent.role > Role::Other;
        // A key that is called after something else does not stand for its table.
        let stands_for_table =
            parent.role >= Role::Declared || (identifies && !parent.is_named_key);
        let is_same = subject.is(&parent.subject);
        let is_plain_number = child.numbered.as_deref() == Some("");
        let may_point = child.points || !is_plain_number;
        let prefix = child.numbered.as_deref().unwrap_or_default();
        let has_same_key = is_same && child.is_named_key && parent.is_named_key;
        let has_same_column = child.column.name.eq_ignore_ascii_case(&parent.column.name)
            && (!is_plain_number || !child.is_unique && child.points)
            && !(child.is_unique && subject.whole().is_empty());
        let names_table_in_text =
            !is_plain_number && parent.numbered.is_none() && subject.is(table);
        Some(
            if (identifies && has_same_key) || (stands_for_table && may_point && subject.is(table))
            {
                Evidence::Name
            } else if self.is_described(child, parent) {
                Evidence::Described
            } else if has_same_key {
                Evidence::SameName
            } else if (identifies && has_same_column) || names_table_in_text {
                Evidence::PartOfName
            } else if stands_for_table && (subject.ends_with(table) || table.ends_with(subject)) {
                if may_point {
                    Evidence::PartOfName
                } else {
                    (parent.role >= Role::Declared && !child.counts).then_some(Evidence::Noun)?
                }
            } else if child.points
                && identifies
                && parent.is_named_key
                && subject.ends_with(&parent.subject)
            {
                Evidence::PartOfName
            } else if !prefix.is_empty()
                && parent.numbered.as_deref() == Some(prefix)
                && self
                    .prefix_owners
                    .get(prefix)
                    .is_none_or(|owners| *owners == 1 && parent.role == Role::Named)
            {
                Evidence::Prefix
            } else if stands_for_table
                && child.role < Role::Declared
                && (child.points && table.is_shortened_to(subject.whole())
                    || table.is_shortened_to(prefix))
            {
                Evidence::ShortName
            } else {
                return None;
            },
        )
    }

    /// Whether the child's entry in a description names the parent, which is called something else.
    fn is_described(&self, child: &Key<'_>, parent: &Key<'_>) -> bool {
        let name = &parent.column.name;
        let table = words::own_name(parent.table);
        if !parent.is_named_key
            || parent.subject.whole().is_empty() && parent.role != Role::Named
            || name.eq_ignore_ascii_case(&child.column.name)
        {
            return false;
        }
        let entries = self
            .glossary
            .get(&child.column.name.to_lowercase())
            .into_iter()
            .flatten()
            .copied();
        entries
            .chain(child.column.description.as_deref())
            .any(|said| {
                mentions(said, name)
                    && (mentions(said, table) || !parent.subject.whole().is_empty())
            })
    }

    fn by_values(&self, child: &Key<'_>, parent: &Key<'_>) -> Option<Evidence> {
        if child.column.is_moment()
            || child.profile.share_of(&[ShapeKind::Date]) > 0.5
            || child.profile.distinct < 5
        {
            return None;
        }
        let (Some((least, most)), Some((first, last))) = (child.range, parent.range) else {
            let is_text = child.numbered.is_none() && parent.numbered.is_none();
            let is_likely = || {
                parent.is_known_whole()
                    || child.overlap(parent) > 0.0
                    || (parent.role > Role::Other && look_alike(child, parent))
            };
            return (is_text && is_likely()).then_some(Evidence::Values);
        };
        let slack = if parent.is_known_whole() {
            0
        } else {
            (last - first) / 20
        };
        if parent.role == Role::Other
            || least < first.saturating_sub(slack)
            || most > last.saturating_add(slack)
        {
            return None;
        }
        // Counters overlap by chance; numbers that are far apart, or far from 1, do not.
        let is_sparse = first >= 100 && share(parent.profile.distinct, last - first) < 0.05;
        let is_prefixed = |key: &Key<'_>| {
            key.numbered
                .as_ref()
                .is_some_and(|prefix| !prefix.is_empty())
        };
        if is_sparse && (child.points || parent.role > Role::First) {
            Some(Evidence::Values)
        } else if !child.points || child.is_unique || child.role == Role::Named {
            None
        } else if first >= 10_000 {
            Some(Evidence::Values)
        } else {
            (is_prefixed(child) && is_prefixed(parent) && child.profile.distinct >= 20)
                .then_some(Evidence::Range)
        }
    }
}

fn own_table(child: &Key<'_>, parent: &Key<'_>) -> Option<Evidence> {
    if parent.role == Role::Other || !child.points {
        None
    } else if child.subject.ends_with(&parent.table_name)
        || child.subject.ends_with(&parent.subject)
    {
        Some(Evidence::PartOfName)
    } else {
        (child.profile.nulls + child.profile.blanks <= child.table.rows / 2)
            .then_some(Evidence::Hierarchy)
    }
}

/// Of two columns without repeats, the parent is the one that is more its table's own key, or else the fuller.
fn outranks(parent: &Key<'_>, child: &Key<'_>) -> bool {
    (parent.role, parent.profile.distinct, &child.table.name)
        > (child.role, child.profile.distinct, &parent.table.name)
}

/// Whether two columns of codes have about the same length, where samples are too small to meet.
fn look_alike(a: &Key<'_>, b: &Key<'_>) -> bool {
    let length = |key: &Key<'_>| {
        key.values
            .iter()
            .map(|value| value.trim().len() - key.prefix.len())
            .sum::<usize>()
            / key.values.len().max(1)
    };
    let are_codes = |key: &Key<'_>| key.values.iter().all(|value| !value.trim().contains(' '));
    length(a).abs_diff(length(b)) <= 1 && are_codes(a) && are_codes(b)
}

impl Evidence {
    /// The weaker the evidence, the more the values must say.
    pub fn is_borne_out(self, measured: &Measured) -> bool {
        let rate = measured.rate();
        let keys = share(measured.matched_keys, measured.keys);
        match self {
            Self::Name | Self::Described => rate >= 0.1,
            Self::PartOfName | Self::SameName | Self::Prefix | Self::SharedKey => rate >= 0.5,
            Self::ShortName | Self::Hierarchy => rate >= 0.9 && keys >= 0.6,
            Self::Noun => {
                keys >= 0.9
                    && (measured.matched_keys >= 20
                        || share(measured.matched_keys, measured.parent_keys) >= 0.3)
            }
            Self::Values => {
                keys >= 0.7
                    && measured.matched_keys >= 5
                    && share(measured.parent_keys, measured.parent_rows) >= 0.99
            }
            Self::Range => {
                keys >= 0.95 && share(measured.matched_keys, measured.parent_keys) >= 0.8
            }
        }
    }

    pub fn describe(self) -> &'static str {
        match self {
            Self::Name | Self::PartOfName | Self::SameName => "the names and the values agree",
            Self::Described => "the description says so, and the values agree",
            Self::Prefix => "the values have the same prefix, and agree",
            Self::ShortName | Self::Noun => "the names are alike, and the values agree",
            Self::Values => "only the values agree",
            Self::Hierarchy => "the values form a tree within the table",
            Self::Range => "a guess: the prefixes differ, but the numbers cover the same range",
            Self::SharedKey => "both tables have this key, and no table lists it once",
        }
    }
}
