//! The structured data of `inspect_data`. Which fields it has depends on what was inspected.

use dabble_catalog::{ColumnProfile, Family};
use dabble_core::{Column, ForeignKey, Note, Table};
use dabble_store::{DatasetHandle, DatasetKind};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::remote;

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct InspectionData {
    /// Only with the list of all tables.
    #[serde(flatten)]
    pub(super) dataset: Option<DatasetData>,
    pub tables: Vec<TableData>,
    /// These two are left out for a remote table.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) families: Option<Vec<FamilyData>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) notes: Option<Vec<Note>>,
    /// Only for one local table.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) sample: Option<Vec<Vec<Value>>>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct DatasetData {
    pub name: String,
    pub kind: DatasetKind,
    pub description: String,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct TableData {
    name: String,
    source: String,
    /// Null for a remote table, whose rows nobody has counted.
    rows: Option<u64>,
    columns: Vec<ColumnData>,
    #[serde(skip_serializing_if = "Option::is_none")]
    description: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    primary_key: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    foreign_keys: Vec<ForeignKey>,
    #[serde(skip_serializing_if = "Option::is_none")]
    remote: Option<RemoteData>,
    #[serde(flatten)]
    details: Option<Details>,
}

#[derive(Serialize, Deserialize)]
struct ColumnData {
    #[serde(flatten)]
    column: Column,
    #[serde(skip_serializing_if = "Option::is_none")]
    profile: Option<ColumnProfile>,
}

#[derive(Serialize, Deserialize)]
struct RemoteData {
    on: String,
    engine: String,
    /// On the server.
    name: String,
}

/// What is added for a table that is shown in full.
#[derive(Serialize, Deserialize)]
pub(super) struct Details {
    /// Whether its profile comes from only some of the rows.
    pub sampled: bool,
    pub family: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct FamilyData {
    name: String,
    rows: u64,
    columns: Vec<Column>,
    member_column: String,
    members: Vec<String>,
}

impl InspectionData {
    /// Those that a query can read with no `on`.
    pub fn into_local_tables(self) -> Vec<Table> {
        let local = self
            .tables
            .into_iter()
            .filter(|table| table.remote.is_none());
        local.map(TableData::into_table).collect()
    }
}

impl TableData {
    pub(super) fn local(table: &Table) -> Self {
        let table = table.clone();
        let columns = table.columns.into_iter().map(|column| ColumnData {
            column,
            profile: None,
        });
        Self {
            name: table.name,
            source: table.source,
            rows: Some(table.rows),
            columns: columns.collect(),
            description: table.description,
            primary_key: table.primary_key,
            foreign_keys: table.foreign_keys,
            remote: None,
            details: None,
        }
    }

    pub(super) fn remote(dataset: &DatasetHandle, table: &Table) -> Self {
        let (engine, name) = remote::engine_and_name(dataset, table);
        Self {
            rows: None,
            remote: Some(RemoteData {
                on: table.source.clone(),
                engine: engine.to_owned(),
                name: name.to_owned(),
            }),
            ..Self::local(table)
        }
    }

    pub(super) fn profiled(mut self, profiles: &[ColumnProfile], details: Details) -> Self {
        for (column, profile) in self.columns.iter_mut().zip(profiles) {
            column.profile = Some(profile.clone());
        }
        self.details = Some(details);
        self
    }

    fn into_table(self) -> Table {
        Table {
            name: self.name,
            source: self.source,
            rows: self.rows.unwrap_or_default(),
            columns: self.columns.into_iter().map(|data| data.column).collect(),
            description: self.description,
            primary_key: self.primary_key,
            foreign_keys: self.foreign_keys,
            ..Table::default()
        }
    }
}

impl From<&Family> for FamilyData {
    fn from(family: &Family) -> Self {
        Self {
            name: family.table.name.clone(),
            rows: family.table.rows,
            columns: family.table.columns.clone(),
            member_column: family.member_column().to_owned(),
            members: family
                .members
                .iter()
                .map(|member| member.table.clone())
                .collect(),
        }
    }
}
