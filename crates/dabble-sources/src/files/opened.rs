//! A file or a sheet whose columns are known, in any format.

use std::path::Path;

use super::grid::Grid;
use super::json::Json;
use super::parquet::Parquet;
use super::part::{FileTable, Part};
use crate::tree::{Entry, Piece, Shape, Storage};

pub(super) struct Opened {
    pub part: Part,
    pub content: Content,
}

pub(super) enum Content {
    Grid(Grid),
    Json(Json),
    Parquet(Parquet),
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

    /// As the one table of its file.
    pub fn alone(self) -> Vec<FileTable<Self>> {
        vec![FileTable {
            name: None,
            content: self,
            notes: Vec::new(),
        }]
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
            Content::Grid(grid) => Shape::new(Storage::Grid, name, &grid.shape()),
            Content::Json(json) => Shape::new(Storage::Json, name, &json.keys),
            Content::Parquet(parquet) => Shape::new(
                Storage::Parquet,
                name,
                parquet.columns.iter().map(|(name, _)| name),
            ),
        }
    }
}
