//! Which objects an address means.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use dabble_core::{Error, ErrorKind, Result};
use glob::{MatchOptions, Pattern};

use super::bucket::{Bucket, Object, Refusal};
use crate::live::{Address, Filter};
use crate::tree::names::{self, WILDCARDS};
use crate::tree::{self, Entry, Scope, Tree};

pub(super) struct Selection {
    pub scope: Scope,
    /// The prefix that all the objects are below, with no slash at its end.
    pub root: String,
    /// What the source is called if the user gives no alias.
    pub name: String,
    pub branches: Vec<Branch>,
    /// On what was left out.
    pub notes: Vec<String>,
}

/// One file or subfolder at the top of a prefix, a Delta table, or all that a glob matches. `?tables=` chooses among
/// branches, and each is either read in place or copied.
pub(super) struct Branch {
    name: String,
    /// The folder of the Delta table that it is, below the prefix.
    pub delta_table: Option<PathBuf>,
    pub members: Vec<Member>,
}

pub(super) struct Member {
    pub object: Object,
    relative: PathBuf,
}

impl Entry for Member {
    fn relative(&self) -> &Path {
        &self.relative
    }
}

impl Selection {
    pub fn list(bucket: &Bucket<'_>, address: &Address) -> Result<Result<Self, Refusal>> {
        match find(bucket, address.path())? {
            Ok((scope, root, objects)) => Self::of(scope, root, objects, address).map(Ok),
            Err(refusal) => Ok(Err(refusal)),
        }
    }

    fn of(scope: Scope, root: String, objects: Vec<Object>, address: &Address) -> Result<Self> {
        let named = Path::new(address.path());
        let folder = root.rsplit('/').next().filter(|name| !name.is_empty());
        let folder = folder.unwrap_or(address.hosts()).to_owned();
        let name = match scope {
            Scope::File => names::stem(named),
            Scope::Glob => names::fixed_start(named).unwrap_or(folder),
            Scope::Folder => folder,
        };

        let members = objects.into_iter().map(|object| Member {
            relative: object.key[root.len()..].trim_start_matches('/').into(),
            object,
        });
        let mut tree = Tree::new(members.collect(), scope, named);
        if scope != Scope::File {
            tree.files.retain(|member| !member.is_marker());
            // Looking inside a document would take a download, so its name has to do.
            tree.leave_out(|member| {
                member.object.size == 0
                    || names::is_document(&member.relative)
                    || names::is_archive(&member.relative)
            });
        }
        tree.check_has_data(|| {
            Error::new("there is no data there")
                .hint("check the key, the prefix or the glob; case matters.")
        })?;

        let notes = tree.notes();
        let mut branches = branches(tree.files, scope);
        branches.extend(tree.delta_tables.into_iter().map(|(table, members)| {
            Branch {
                name: table
                    .iter()
                    .next()
                    .unwrap_or_default()
                    .to_string_lossy()
                    .into_owned(),
                delta_table: Some(table),
                members,
            }
        }));
        Filter::of(address)?.apply(&mut branches, |branch| ("", &branch.name))?;
        Ok(Self {
            scope,
            root,
            name,
            branches,
            notes,
        })
    }

    pub fn objects(&self) -> impl Iterator<Item = &Object> {
        self.branches.iter().flat_map(Branch::objects)
    }
}

/// The branch with no name is the prefix's own partitions and parts.
fn branches(members: Vec<Member>, scope: Scope) -> Vec<Branch> {
    let mut by_name = BTreeMap::<String, Vec<Member>>::new();
    for member in members {
        let name = match names::folders(&member.relative).next() {
            _ if scope != Scope::Folder => String::new(),
            Some(folder) if names::partition(&folder).is_some() => String::new(),
            Some(folder) => folder,
            None if names::part_number(&member.relative).is_some() => String::new(),
            None => names::stem(&member.relative),
        };
        by_name.entry(name).or_default().push(member);
    }
    by_name
        .into_iter()
        .map(|(name, members)| Branch {
            name,
            delta_table: None,
            members,
        })
        .collect()
}

impl Member {
    /// An empty object that stands for a folder, or what Hadoop hides behind a leading `_`.
    fn is_marker(&self) -> bool {
        let is_hidden = |name: &str| name.starts_with('_') && !name.contains(['.', '=']);
        let is_folder = self.object.size == 0 && self.relative.extension().is_none();
        is_folder || self.relative.to_string_lossy().split('/').any(is_hidden)
    }
}

impl Branch {
    pub fn objects(&self) -> impl Iterator<Item = &Object> {
        self.members.iter().map(|member| &member.object)
    }

    /// Athena and Trino write Parquet with no extension.
    pub fn may_be_parquet(&self) -> bool {
        self.delta_table.is_none()
            && self.objects().all(|object| {
                matches!(
                    names::extension(&object.key).as_str(),
                    "parquet" | "parq" | "pq" | ""
                )
            })
    }
}

type Found = (Scope, String, Vec<Object>);

fn find(bucket: &Bucket<'_>, path: &str) -> Result<Result<Found, Refusal>> {
    let parent = |key: &str| key.rsplit_once('/').unwrap_or_default().0.to_owned();
    if let Some(wildcard) = path.find(WILDCARDS) {
        let pattern = Pattern::new(path)
            .map_err(|error| Error::of(ErrorKind::Usage, format!("bad glob: {}", error.msg)))?;
        let options = MatchOptions {
            require_literal_separator: true,
            ..MatchOptions::new()
        };
        let root = parent(&path[..wildcard]);
        return Ok(bucket
            .list(&root, |key| pattern.matches_with(key, options))?
            .map(|objects| (Scope::Glob, root, objects)));
    }
    let prefix = path.trim_matches('/');
    if let Some(log) =
        names::delta_log_above(Path::new(prefix)).filter(|_| names::extension(prefix).is_empty())
        && bucket
            .list(&log.to_string_lossy(), |_| true)?
            .is_ok_and(|log| !log.is_empty())
    {
        return Err(tree::partition_of_delta_table());
    }
    let listed = bucket.list(prefix, |key| key.starts_with(prefix))?;
    // A public object may lie in a bucket that cannot be listed.
    let may_be_object = listed
        .as_ref()
        .map_or_else(Refusal::is_denial, Vec::is_empty)
        && !prefix.is_empty();
    Ok(
        match may_be_object
            .then(|| bucket.head(prefix))
            .transpose()?
            .flatten()
        {
            Some(object) => Ok((Scope::File, parent(prefix), vec![object])),
            None => listed.map(|objects| (Scope::Folder, prefix.to_owned(), objects)),
        },
    )
}
