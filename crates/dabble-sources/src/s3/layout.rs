//! Which objects an address means, and which tables they make.

use std::collections::BTreeMap;
use std::path::Path;

use dabble_core::{CancellationToken, Error, ErrorKind, Result};
use dabble_store::load::{TablePath, names};
use glob::{MatchOptions, Pattern};

use super::bucket::{Bucket, Failure, Object};
use super::settings::Settings;
use crate::live::{Address, Filter};
use crate::members::{
    self, WILDCARDS, extension, is_document, is_journal, is_litter, is_part, stem,
};

#[derive(Debug)]
pub(super) struct Selection {
    pub shape: Shape,
    /// The prefix that all the objects are below, with no slash at its end.
    pub root: String,
    /// The alias, if the user gives none.
    pub name: String,
    pub groups: Vec<Group>,
    /// Reasons, each with what it applies to.
    pub left_out: [(&'static str, Vec<String>); 2],
}

#[derive(Debug, PartialEq)]
pub(super) enum Shape {
    Object,
    Prefix,
    Glob,
}

/// The objects of one table.
#[derive(Debug)]
pub(super) struct Group {
    pub path: TablePath,
    pub objects: Vec<Object>,
}

impl Selection {
    /// Also settles the region, if the user named none.
    pub fn list(
        settings: &mut Settings,
        address: &Address,
        cancel: &CancellationToken,
    ) -> Result<Self> {
        loop {
            let found = find(&Bucket::open(settings, cancel)?, address.path())?;
            match found {
                Ok((shape, root, objects)) => return Self::arrange(shape, root, objects, address),
                Err(Failure::Region(Some(region))) if settings.region.is_none() => {
                    settings.region = Some(region)
                }
                Err(Failure::Region(region)) => {
                    let hint = format!(
                        "add `?region={}`, or set AWS_REGION.",
                        region.as_deref().unwrap_or("NAME")
                    );
                    let actual = region
                        .map(|region| format!(" but in {region}"))
                        .unwrap_or_default();
                    return Err(Error::new(format!(
                        "the bucket is not in the region {}{actual}",
                        settings.region()
                    ))
                    .hint(hint));
                }
                Err(Failure::Denied(error) | Failure::Other(error)) => return Err(error),
            }
        }
    }

    fn arrange(
        shape: Shape,
        root: String,
        objects: Vec<Object>,
        address: &Address,
    ) -> Result<Self> {
        let folder = root
            .rsplit('/')
            .next()
            .filter(|name| !name.is_empty())
            .unwrap_or(address.hosts())
            .to_owned();
        let name = match shape {
            Shape::Object => stem(Path::new(address.path())),
            Shape::Glob => members::fixed_start(Path::new(address.path())).unwrap_or(folder),
            Shape::Prefix => folder,
        };
        let name = names::plain(&name).to_lowercase();

        let below = |object: &Object| object.key[root.len()..].trim_start_matches('/').to_owned();
        let versioned = members::versioned_tables(objects.iter().map(|object| &object.key));
        let (mut tables, mut documents) = (BTreeMap::<_, Vec<_>>::new(), Vec::new());
        for object in objects {
            let relative = below(&object);
            let is_hidden = |part: &str| {
                is_litter(Path::new(part)) || (part.starts_with('_') && !part.contains(['.', '=']))
            };
            let is_in = |table: &String| object.key.starts_with(table);
            if shape != Shape::Object
                && (object.size == 0
                    || is_journal(Path::new(&relative))
                    || relative.split('/').any(is_hidden)
                    || versioned.iter().any(is_in))
            {
                continue;
            } else if shape != Shape::Object && is_document(Path::new(&relative)) {
                documents.push(relative);
                continue;
            }
            // A file and a subfolder of one name are two tables. One with no name is the prefix as a whole.
            let table = match relative.split_once('/') {
                _ if shape != Shape::Prefix => Default::default(),
                Some((first, _)) if first.contains('=') => Default::default(),
                Some((first, _)) => (first.to_owned(), first.to_owned()),
                None if is_part(&relative) => Default::default(),
                None => (stem(Path::new(&relative)), relative),
            };
            tables.entry(table).or_default().push(object);
        }
        let mut tables: Vec<_> = tables
            .into_iter()
            .map(|((name, _), objects)| (name, objects))
            .collect();
        if tables.is_empty() && !versioned.is_empty() {
            return Err(members::only_versioned());
        } else if tables.is_empty() {
            return Err(Error::new("there is no data there")
                .hint("check the key, the prefix or the glob; case matters."));
        }
        Filter::of(address)?.apply(&mut tables, |(name, _)| ("", name))?;
        let group = |(name, objects): (String, _)| Group {
            path: Vec::from_iter((!name.is_empty()).then_some(name)),
            objects,
        };
        let left_out = [
            ("as no data", documents),
            (members::AS_VERSIONED, versioned),
        ];
        Ok(Self {
            shape,
            root,
            name,
            groups: tables.into_iter().map(group).collect(),
            left_out,
        })
    }
}

impl Group {
    /// Athena and Trino write Parquet with no extension.
    pub fn may_be_parquet(&self) -> bool {
        self.objects.iter().all(|object| {
            matches!(
                extension(&object.key).as_str(),
                "parquet" | "parq" | "pq" | ""
            )
        })
    }
}

type Found = (Shape, String, Vec<Object>);

fn find(bucket: &Bucket<'_>, path: &str) -> Result<Result<Found, Failure>> {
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
            .map(|objects| (Shape::Glob, root, objects)));
    }
    let prefix = path.trim_matches('/');
    let listed = bucket.list(prefix, |key| key.starts_with(prefix))?;
    // A public object may lie in a bucket that cannot be listed.
    let may_be_object =
        matches!(listed.as_deref(), Ok([]) | Err(Failure::Denied(_))) && !prefix.is_empty();
    Ok(
        match may_be_object
            .then(|| bucket.head(prefix))
            .transpose()?
            .flatten()
        {
            Some(object) => Ok((Shape::Object, parent(prefix), vec![object])),
            None => listed.map(|objects| (Shape::Prefix, prefix.to_owned(), objects)),
        },
    )
}
