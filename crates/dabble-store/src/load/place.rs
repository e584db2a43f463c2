//! Where in a folder a table comes from.

use serde::{Deserialize, Serialize};

use super::StagedTable;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Place {
    /// From the top of the source.
    pub folders: Vec<String>,
    /// Its file without the extension, and then its sheet. For a table of several files, their folder.
    pub name: String,
}

impl Place {
    /// `None` unless the table is in a subfolder. A folder's only file is named here, though the table has the folder's name.
    pub(super) fn of(table: &StagedTable) -> Option<Self> {
        let (folders, name) = match &table.files[..] {
            [] => return None,
            [(file, _)] => {
                let (folders, file) = file.rsplit_once('/')?;
                let folders: Vec<_> = folders.split('/').map(str::to_owned).collect();
                let named = table.path.iter().zip(&folders).take_while(|(a, b)| a == b);
                let mut rest = table.path[named.count()..].to_vec();
                if !rest.first().is_some_and(|stem| file.starts_with(stem)) {
                    rest.insert(0, file.split('.').next()?.to_owned());
                }
                (folders, rest.join(" "))
            }
            _ => {
                let (name, folders) = table.path.split_last()?;
                (folders.to_vec(), name.clone())
            }
        };
        (!folders.is_empty()).then_some(Self { folders, name })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_place_ends_in_the_file_and_its_sheet() {
        let place = |path: &str, files: &[&str]| {
            let table = StagedTable {
                path: path.split('/').map(str::to_owned).collect(),
                files: files.iter().map(|file| ((*file).to_owned(), 1)).collect(),
                ..StagedTable::default()
            };
            Place::of(&table).map(|place| format!("{}: {}", place.folders.join("/"), place.name))
        };
        assert_eq!(place("a/v1.2", &["a/v1.2.csv"]).unwrap(), "a: v1.2");
        assert_eq!(place("a/plan/Q1", &["a/plan.xlsx"]).unwrap(), "a: plan Q1");
        assert_eq!(place("a", &["a/2024/only.csv.gz"]).unwrap(), "a/2024: only");
        assert_eq!(
            place("a/logs", &["a/logs/1.csv", "a/logs/2.csv"]).unwrap(),
            "a: logs"
        );
        assert_eq!(place("top", &["top.csv"]), None);
    }
}
