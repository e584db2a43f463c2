//! Tables of one schema, shown and queried as one.

use std::collections::{HashMap, HashSet};

use dabble_core::sql::{ident, literal};
use dabble_core::text::numbered_if_taken;
use dabble_core::value::Decimal;
use dabble_core::{Column, DataType, Table};

/// Tables whose names differ only in their digits are a family from this many on.
const NUMBERED: usize = 3;
/// Others need more: two or three tables often have the same columns by chance.
const NAMED: usize = 4;
/// And lookup tables of a key and a name do so by the dozen.
const NARROW: usize = 20;

#[derive(Debug, Clone)]
pub struct Family {
    /// All members as one table. Its first column names the member.
    pub table: Table,
    pub members: Vec<Member>,
    /// The columns that some member lacks, or has in another type.
    pub uneven: Vec<String>,
    /// Whether the members are surely parts of one whole, not different things of the same shape.
    pub(crate) is_partitioned: bool,
}

#[derive(Debug, Clone)]
pub struct Member {
    pub table: String,
    /// Its value in the family's first column: its name without the start that all members share.
    pub label: String,
    pub rows: u64,
    /// The select list that gives it the family's columns.
    cells: String,
}

pub(crate) struct Families {
    pub all: Vec<Family>,
    by_member: HashMap<String, usize>,
}

impl Families {
    pub fn among(tables: &[Table]) -> Self {
        let parents: HashSet<_> = tables
            .iter()
            .flat_map(|table| &table.foreign_keys)
            .map(|key| &key.table)
            .collect();
        let mut groups = Vec::<Vec<&Table>>::new();
        let mut by_schema = HashMap::new();
        for table in tables
            .iter()
            .filter(|table| table.avoid.is_none() && !parents.contains(&table.name))
        {
            let columns: Vec<_> = table.columns.iter().map(|column| &column.name).collect();
            let keys: Vec<_> = table
                .foreign_keys
                .iter()
                .map(|key| (&key.columns, &key.table))
                .collect();
            let group = *by_schema.entry((columns, keys)).or_insert(groups.len());
            groups.resize_with(groups.len().max(group + 1), Vec::new);
            groups[group].push(table);
        }
        let mut all = Vec::<Family>::new();
        let mut by_member = HashMap::new();
        for at in 0..groups.len() {
            if groups[at].is_empty() || !is_family(&groups[at]) {
                continue;
            }
            let mut members = std::mem::take(&mut groups[at]);
            // `sales_all` must not lack the year in which a column was added.
            if are_numbered(&members) {
                let first = members[0];
                members.extend(
                    groups
                        .iter_mut()
                        .flat_map(|group| group.extract_if(.., |other| is_sibling(first, other))),
                );
                members.sort_by_key(|member| std::ptr::from_ref(*member));
            }
            by_member.extend(members.iter().map(|table| (table.name.clone(), all.len())));
            let others = tables.iter().chain(all.iter().map(|family| &family.table));
            let family = Family::new(&members, |name| {
                others
                    .clone()
                    .any(|table| table.name.eq_ignore_ascii_case(name))
            });
            all.push(family);
        }
        Self { all, by_member }
    }

    pub fn of(&self, member: &str) -> Option<&Family> {
        self.by_member.get(member).map(|&family| &self.all[family])
    }
}

impl Family {
    fn new(tables: &[&Table], is_taken: impl Fn(&str) -> bool) -> Self {
        let first = tables[0];
        let shared = shared_start(tables);
        let name = match &first.name[..shared] {
            "" if tables.iter().all(|table| table.source == first.source) => {
                format!("{}_all", first.source)
            }
            "" => format!("{}_and_others", first.name),
            start => format!("{start}all"),
        };
        let (columns, uneven) = common_columns(tables);
        let is_column = |name: &str| {
            columns
                .iter()
                .any(|column| column.name.eq_ignore_ascii_case(name))
        };
        let member = Column::new(numbered_if_taken("member", is_column), "VARCHAR");
        let table = Table {
            name: numbered_if_taken(&name, is_taken),
            source: first.source.clone(),
            rows: tables.iter().map(|table| table.rows).sum(),
            columns: std::iter::once(member).chain(columns.clone()).collect(),
            foreign_keys: first.foreign_keys.clone(),
            ..Table::default()
        };
        let member = |table: &&Table| Member {
            table: table.name.clone(),
            label: table.name[shared..].to_owned(),
            rows: table.rows,
            cells: cells(table, &columns),
        };
        Self {
            table,
            members: tables.iter().map(member).collect(),
            uneven,
            is_partitioned: tables.len() >= NARROW || are_numbered(tables),
        }
    }

    pub fn member_column(&self) -> &str {
        &self.table.columns[0].name
    }

    /// The SELECT that the family's name stands for.
    pub(crate) fn select(&self) -> String {
        self.union(self.members.iter())
    }

    /// At most `most` members, evenly spaced. Names often hold a time, so the first and the last are among them.
    pub(crate) fn specimen(&self, most: usize) -> (String, u64) {
        let taken = most.min(self.members.len());
        let last = self.members.len() - 1;
        let some = (0..taken).map(|at| &self.members[at * last / (taken - 1)]);
        (
            format!("({})", self.union(some.clone())),
            some.map(|member| member.rows).sum(),
        )
    }

    /// The member column alone, a row for each member, without reading any of them.
    pub(crate) fn labels(&self) -> String {
        let labels: Vec<_> = self
            .members
            .iter()
            .map(|member| literal(&member.label))
            .collect();
        format!(
            "(SELECT unnest([{}]) AS {})",
            labels.join(", "),
            ident(self.member_column())
        )
    }

    fn union<'a>(&self, members: impl Iterator<Item = &'a Member>) -> String {
        let column = ident(self.member_column());
        let select = |Member {
                          label,
                          cells,
                          table,
                          ..
                      }: &Member| {
            format!(
                "SELECT {} AS {column}, {cells} FROM {}",
                literal(label),
                ident(table)
            )
        };
        members.map(select).collect::<Vec<_>>().join("\nUNION ALL ")
    }
}

/// Every column of any member, in a type that suits them all, and the names of those on which the members differ.
fn common_columns(tables: &[&Table]) -> (Vec<Column>, Vec<String>) {
    let mut versions = Vec::<Vec<&Column>>::new();
    let mut places = HashMap::new();
    for column in tables.iter().flat_map(|table| &table.columns) {
        let place = *places
            .entry(column.name.to_lowercase())
            .or_insert(versions.len());
        versions.resize_with(versions.len().max(place + 1), Vec::new);
        versions[place].push(column);
    }
    let is_uneven = |all: &&Vec<&Column>| {
        all.len() < tables.len() || all.iter().any(|c| c.data_type != all[0].data_type)
    };
    let common = versions.iter().map(|all| Column {
        data_type: common_type(all),
        ..all[0].clone()
    });
    (
        common.collect(),
        versions
            .iter()
            .filter(is_uneven)
            .map(|all| all[0].name.clone())
            .collect(),
    )
}

/// Members differ where a loader has chosen each one's types by its values.
fn common_type(columns: &[&Column]) -> DataType {
    let types = || columns.iter().map(|column| &column.data_type);
    let first = &columns[0].data_type;
    let scales: Option<Vec<u8>> = types().map(DataType::scale).collect();
    if types().all(|other| other == first) {
        first.clone()
    } else if types().all(DataType::fits_bigint) {
        DataType::BigInt
    } else if let Some(scales) = scales {
        DataType::Decimal {
            width: Decimal::DIGITS,
            scale: scales.into_iter().max().unwrap_or(0),
        }
    } else if types().all(DataType::is_number) {
        DataType::Double
    } else if types().all(|other| matches!(other, DataType::Date | DataType::Timestamp)) {
        DataType::Timestamp
    } else {
        DataType::Varchar
    }
}

fn cells(table: &Table, wanted: &[Column]) -> String {
    let typed = |column: &'_ Column| (column.name.clone(), column.data_type.clone());
    if table.columns.iter().map(typed).eq(wanted.iter().map(typed)) {
        return "*".to_owned();
    }
    let cell = |Column {
                    name, data_type, ..
                }: &Column| {
        format!(
            "{}::{data_type} AS {}",
            table
                .column(name)
                .map_or("NULL".to_owned(), |_| ident(name)),
            ident(name)
        )
    };
    wanted.iter().map(cell).collect::<Vec<_>>().join(", ")
}

/// Named like `member` but for its digits, with most of the columns of both in common.
fn is_sibling(member: &Table, other: &Table) -> bool {
    let shared = || {
        other
            .columns
            .iter()
            .filter(|column| member.column(&column.name).is_some())
            .count()
    };
    are_numbered(&[member, other]) && shared() * 2 > member.columns.len().max(other.columns.len())
}

fn is_family(tables: &[&Table]) -> bool {
    let least = if tables[0].columns.len() > 2 {
        NAMED
    } else {
        NARROW
    };
    tables.len() >= least || (tables.len() >= NUMBERED && are_numbered(tables))
}

fn are_numbered(tables: &[&Table]) -> bool {
    let letters = |table: &Table| table.name.replace(|c: char| c.is_ascii_digit(), "");
    tables
        .iter()
        .all(|table| letters(table) == letters(tables[0]))
}

/// The length of the longest start that ends in `_`, is in every name, and leaves something of each.
fn shared_start(tables: &[&Table]) -> usize {
    let first = &tables[0].name;
    let is_shared = |end: &usize| {
        tables
            .iter()
            .all(|table| table.name.len() > *end && table.name.starts_with(&first[..*end]))
    };
    first
        .rmatch_indices('_')
        .map(|(at, _)| at + 1)
        .find(is_shared)
        .unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::table;

    fn families(names: &[&str], columns: &[&str]) -> Vec<Family> {
        Families::among(
            &names
                .iter()
                .map(|name| table(name, columns))
                .collect::<Vec<_>>(),
        )
        .all
    }

    #[test]
    fn members_are_labelled_by_what_tells_them_apart() {
        let found = families(
            &["db_sales_2021", "db_sales_2022", "db_sales_2023"],
            &["member", "total:DOUBLE"],
        );
        assert_eq!(
            (found[0].table.name.as_str(), found[0].member_column()),
            ("db_sales_all", "member_2")
        );
        assert_eq!(found[0].members[2].label, "2023");
    }

    #[test]
    fn a_family_hides_no_table() {
        assert_eq!(
            families(&["q_all", "q_b", "q_c", "q_d"], &["a", "b", "c"])[0]
                .table
                .name,
            "q_all_2"
        );
    }

    #[test]
    fn lookup_tables_and_pairs_are_no_family() {
        assert!(
            families(
                &["colour", "size", "brand", "shape", "kind"],
                &["id:BIGINT", "name"]
            )
            .is_empty()
        );
        assert!(families(&["orders", "refunds"], &["a", "b", "c"]).is_empty());
    }

    #[test]
    fn a_family_has_the_members_whose_types_or_columns_differ() {
        let tables = [
            table("t1", &["v:BIGINT", "note:BIGINT"]),
            table("t2", &["v:DOUBLE", "note:BIGINT"]),
            table("t3", &["v:BIGINT", "note", "added:DATE"]),
            table("t4", &["v:BIGINT", "note:BIGINT"]),
            table("t5", &["other"]),
        ];
        let found = Families::among(&tables).all;
        let types: Vec<_> = found[0]
            .table
            .columns
            .iter()
            .map(|column| column.data_type.to_string())
            .collect();
        assert_eq!(types, ["VARCHAR", "DOUBLE", "VARCHAR", "DATE"]);
        assert_eq!(
            Vec::from_iter(found[0].members.iter().map(|member| &member.table)),
            ["t1", "t2", "t3", "t4"]
        );
        assert_eq!(found[0].uneven, ["v", "note", "added"]);
    }
}
