//! Decides which files make which table.

use std::collections::BTreeMap;
use std::path::Path;

use dabble_store::load::TablePath;

use super::names::{folders, is_generic, part_number, partition, stem};
use super::{Entry, Scope, Shape};

/// A file whose columns are known, or one sheet of it.
pub(crate) trait Piece: Entry {
    fn shape(&self) -> Shape;
}

type Tables<P> = Vec<(TablePath, Vec<P>)>;

#[derive(Debug, Clone, Copy)]
pub(crate) struct Grouping {
    pub scope: Scope,
    /// The option `combine`.
    pub combine: Option<bool>,
    /// Programs write to object stores, and their columns change over time. So there a glob is one table, and so are a
    /// folder's numbered parts, and a subfolder whose files have related columns.
    pub in_object_store: bool,
}

impl Grouping {
    pub fn tables<P: Piece>(self, pieces: Vec<P>) -> Tables<P> {
        let is_top_level_part =
            |piece: &P| is_part(piece) && folders(piece.relative()).next().is_none();
        match self.scope {
            Scope::File => pieces
                .into_iter()
                .map(|piece| (sheet_name(&piece), vec![piece]))
                .collect(),
            Scope::Folder if self.combine.is_none() && !pieces.iter().all(is_top_level_part) => {
                let mut tables = Vec::new();
                self.add_folder(pieces, 0, &mut tables);
                tables
            }
            Scope::Folder | Scope::Glob => self.by_shape(pieces),
        }
    }

    /// Files of one shape are a table. Of several shapes, each is named after its first file.
    fn by_shape<P: Piece>(self, pieces: Vec<P>) -> Tables<P> {
        let groups = match self.combine {
            Some(false) => {
                return pieces
                    .into_iter()
                    .map(|piece| (path_of(&piece), vec![piece]))
                    .collect();
            }
            Some(true) => group(pieces, Shape::same_format),
            None if self.in_object_store => group(pieces, Shape::same_format),
            None if are_parts_of_one_table(&pieces.iter().collect::<Vec<_>>()) => vec![pieces],
            None => group(pieces, Shape::same_table),
        };
        let mut names: Vec<_> = groups.iter().map(|group| sheet_name(&group[0])).collect();
        names.sort();
        names.dedup();
        let path = if names.len() == groups.len() {
            sheet_name
        } else {
            path_of
        };
        groups
            .into_iter()
            .map(|group| (path(&group[0]), group))
            .collect()
    }

    /// Adds the tables of one folder, which is `depth` levels down. Each file is a table, unless it is one of the
    /// folder's partitions or numbered parts, or the whole subfolder has one shape.
    fn add_folder<P: Piece>(self, pieces: Vec<P>, depth: usize, tables: &mut Tables<P>) {
        let Some(first) = pieces.first() else { return };
        let folder: TablePath = folders(first.relative()).take(depth).collect();
        let named_by_folder =
            |group: Vec<P>| ([folder.clone(), sheet_name(&group[0])].concat(), group);
        let subfolder_of = |piece: &P| folders(piece.relative()).nth(depth);

        // Subfolders such as `2024` and `year=2024` divide one table, where `orders` names one.
        let is_partition_name =
            |name: String| name.contains(|c: char| c == '=' || c.is_ascii_digit());
        let is_one_table = || {
            let shapes: Vec<_> = pieces.iter().map(Piece::shape).collect();
            if self.in_object_store {
                return Shape::are_related(&shapes);
            }
            pieces
                .iter()
                .filter_map(subfolder_of)
                .all(is_partition_name)
                && shapes.iter().all(|shape| shapes[0].same_table(shape))
        };
        // A folder such as dbt's `seeds` says nothing of its one file.
        let keeps_own_name = matches!(&pieces[..], [only] if !is_part(only) && subfolder_of(only).is_none())
            && folder.last().is_some_and(|name| is_generic(name));
        if depth > 0 && !keeps_own_name && is_one_table() {
            tables.push(named_by_folder(pieces));
            return;
        }

        let is_own_part = |piece: &&P| subfolder_of(piece).is_none() && is_part(*piece);
        let has_parts = self.in_object_store
            || are_parts_of_one_table(&pieces.iter().filter(is_own_part).collect::<Vec<_>>());
        let mut partition_files = Vec::new();
        let mut subfolders = BTreeMap::<String, Vec<P>>::new();
        for piece in pieces {
            match subfolder_of(&piece) {
                None if has_parts && is_part(&piece) => partition_files.push(piece),
                None => tables.push((path_of(&piece), vec![piece])),
                Some(name) if partition(&name).is_some() => partition_files.push(piece),
                Some(name) => subfolders.entry(name).or_default().push(piece),
            }
        }
        tables.extend(
            group(partition_files, Shape::same_format)
                .into_iter()
                .map(named_by_folder),
        );
        for pieces in subfolders.into_values() {
            self.add_folder(pieces, depth + 1, tables);
        }
    }
}

/// Each piece joins the first group whose first piece it `matches`.
fn group<P: Piece>(pieces: Vec<P>, matches: impl Fn(&Shape, &Shape) -> bool) -> Vec<Vec<P>> {
    let mut groups: Vec<(Shape, Vec<P>)> = Vec::new();
    for piece in pieces {
        let shape = piece.shape();
        match groups.iter_mut().find(|(first, _)| matches(first, &shape)) {
            Some((_, group)) => group.push(piece),
            None => groups.push((shape, vec![piece])),
        }
    }
    groups.into_iter().map(|(_, group)| group).collect()
}

/// Programs number the parts of a table from 0, where people start at 1. A later part may have gained a column.
fn are_parts_of_one_table<P: Piece>(pieces: &[&P]) -> bool {
    let Some(first) = pieces
        .iter()
        .find(|piece| part_number(piece.relative()) == Some(0))
    else {
        return false;
    };
    let first = first.shape();
    pieces.iter().all(|piece| {
        let shape = piece.shape();
        is_part(*piece) && first.same_format(&shape) && first.similar_columns(&shape)
    })
}

fn is_part(piece: &impl Piece) -> bool {
    part_number(piece.relative()).is_some()
}

/// The name of its sheet, if it is one.
fn sheet_name<P: Piece>(piece: &P) -> TablePath {
    piece.shape().name.into_iter().collect()
}

fn path_of<P: Piece>(piece: &P) -> TablePath {
    let file: &Path = piece.relative();
    folders(file)
        .chain([stem(file)])
        .chain(sheet_name(piece))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tree::Storage;

    /// As in `sales/a.csv:id,total`.
    struct Described(&'static str);

    impl Entry for Described {
        fn relative(&self) -> &Path {
            Path::new(self.0.split_once(':').unwrap().0)
        }
    }

    impl Piece for Described {
        fn shape(&self) -> Shape {
            let columns = self.0.split_once(':').unwrap().1.split(',');
            Shape::new(
                Storage::Grid,
                None,
                &columns.map(str::to_owned).collect::<Vec<_>>(),
            )
        }
    }

    /// Each table's path and its number of files.
    fn tables(folder: &'static str, in_object_store: bool) -> String {
        let grouping = Grouping {
            scope: Scope::Folder,
            combine: None,
            in_object_store,
        };
        let tables = grouping.tables(folder.split(' ').map(Described).collect());
        let shown: Vec<_> = tables
            .iter()
            .map(|(path, files)| format!("{}:{}", path.join("/"), files.len()))
            .collect();
        shown.join(" ")
    }

    #[test]
    fn a_folder_makes_the_same_tables_on_disk_and_in_a_store() {
        for (folder, expected) in [
            ("a.csv:n b.csv:n", "a:1 b:1"),
            (
                "orders/export.csv:n seeds/orders.csv:n",
                "orders:1 seeds/orders:1",
            ),
            ("part-0.csv:n part-1.csv:n,m", ":2"),
            ("t/part-0.csv:n t/part-1.csv:n,m", "t:2"),
            ("y=1/a.csv:n y=2/a.csv:n,m", ":2"),
            ("logs/2024/a.csv:n logs/2025/a.csv:n", "logs:2"),
            (
                "raw/orders.csv:id,total raw/users.csv:id,name",
                "raw/orders:1 raw/users:1",
            ),
            (
                "raw/a/y=1/0.csv:id,total raw/b/y=1/0.csv:id,name",
                "raw/a:1 raw/b:1",
            ),
            ("notes.csv:text part-0.csv:n part-1.csv:n", "notes:1 :2"),
        ] {
            assert_eq!(
                [tables(folder, false), tables(folder, true)],
                [expected; 2],
                "{folder}"
            );
        }
    }

    #[test]
    fn in_a_store_columns_may_change_from_file_to_file() {
        for (folder, in_store, on_disk) in [
            (
                "sales/eu/a.csv:n sales/us/a.csv:n,m",
                "sales:2",
                "sales/eu:1 sales/us:1",
            ),
            (
                "e/a.csv:id,a,b e/b.csv:id,c,d e/c.csv:id,a,c",
                "e:3",
                "e/a:1 e/b:1 e/c:1",
            ),
            ("part-0.csv:n part-1.csv:m", ":2", "part-0:1 part-1:1"),
            (
                "notes.csv:text part-1.csv:n part-2.csv:n",
                "notes:1 :2",
                "notes:1 part-1:1 part-2:1",
            ),
        ] {
            assert_eq!(
                [tables(folder, true), tables(folder, false)],
                [in_store, on_disk]
            );
        }
    }
}
