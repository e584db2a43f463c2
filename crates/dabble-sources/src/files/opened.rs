//! A file or a sheet whose columns are known, in any format.

use std::path::Path;

use dabble_core::Error;

use super::grid::Grid;
use super::json::Json;
use super::parquet::Parquet;
use super::part::{FileTable, Part};
use crate::tree::names::{extension, folders, is_generic, stem, unpacked};
use crate::tree::{Entry, Piece, Shape, Storage};

pub(super) struct Opened {
    pub part: Part,
    pub content: Content,
}

pub(super) enum Content {
    Grid(Grid),
    Json(Json),
    Parquet(Parquet),
    /// Our copy of its rows.
    Delta(Parquet),
    /// With the shape that it is taken to have.
    Unreadable(Error, Shape),
}

impl Content {
    /// Puts the tables that one format's reader found in the terms of all formats.
    pub fn wrap<T>(tables: Vec<FileTable<T>>, variant: fn(T) -> Self) -> Vec<FileTable<Self>> {
        let wrapped = |table: FileTable<T>| FileTable {
            name: table.name,
            content: variant(table.content),
            notes: table.notes,
        };
        tables.into_iter().map(wrapped).collect()
    }
}

impl Opened {
    /// Stands in for an unreadable file, with the shapes of the nearest readable one of its extension, so that any table
    /// that it would be a part of is found. `readable` is sorted by path.
    pub fn stand_ins(part: &Part, error: &Error, readable: &[Self]) -> Vec<Self> {
        let file = &part.relative;
        // A folder such as `data` holds several tables, whose parts differ only in their numbers.
        let is_mixed = folders(file)
            .last()
            .is_some_and(|folder| is_generic(&folder));
        let letters = |path: &Path| stem(path).replace(|c: char| c.is_ascii_digit(), "");
        let is_alike = |other: &&Self| {
            let other = other.relative();
            extension(unpacked(other)) == extension(unpacked(file))
                && (!is_mixed || letters(other) == letters(file))
        };
        let (before, after) =
            readable.split_at(readable.partition_point(|other| other.relative() < file));
        let neighbours = [after.iter().find(is_alike), before.iter().rfind(is_alike)];
        let shared_folders = |other: &&Self| {
            let names = other.relative().iter().zip(file);
            names.take_while(|(theirs, ours)| theirs == ours).count()
        };
        let nearest = neighbours.into_iter().flatten().max_by_key(shared_folders);
        readable
            .iter()
            .filter(|other| nearest.is_some_and(|nearest| nearest.relative() == other.relative()))
            .map(|other| Self {
                part: part.clone(),
                content: Content::Unreadable(error.clone(), other.shape()),
            })
            .collect()
    }
}

impl Entry for Opened {
    fn relative(&self) -> &Path {
        &self.part.relative
    }
}

impl Piece for Opened {
    fn shape(&self) -> Shape {
        let name = self.part.name.clone();
        match &self.content {
            Content::Unreadable(_, shape) => shape.clone(),
            Content::Grid(grid) => Shape::new(Storage::Grid, name, &grid.shape()),
            Content::Json(json) => Shape::new(Storage::Json, name, &json.keys),
            Content::Delta(_) => Shape::new(Storage::Delta, name, []),
            Content::Parquet(parquet) => Shape::new(
                Storage::Parquet,
                name,
                parquet.columns.iter().map(|(name, _)| name),
            ),
        }
    }
}
