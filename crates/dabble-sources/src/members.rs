//! The files of a source on disk, and the options that hold for each.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::tree::{Scope, disk};
use crate::{Options, Source};

/// Options by name. `None` takes one back.
pub type OptionChanges = BTreeMap<String, Option<String>>;

impl Source {
    /// `None` for a name or a URL.
    pub fn whole_path(&self) -> Option<&Path> {
        Some(Path::new(&self.location)).filter(|path| path.is_absolute())
    }

    /// With its whole path if it names files that are there, and otherwise as it is.
    #[must_use]
    pub fn with_absolute_path_if_any(self) -> Self {
        let whole = self.with_absolute_path();
        if whole.files().is_empty() {
            self
        } else {
            whole
        }
    }

    /// Without hidden ones.
    pub fn files(&self) -> Vec<PathBuf> {
        self.whole_path().map(disk::files_at).unwrap_or_default()
    }

    /// The path of a file or a subfolder that an option names. That of an archive's member continues the archive's.
    pub fn path_of_member(&self, member: &Path) -> Option<PathBuf> {
        let path = self.whole_path()?;
        let is_itself = member.as_os_str().is_empty();
        Some(if is_itself {
            path.to_owned()
        } else {
            root_of(path).join(member)
        })
    }

    /// The reverse. `None` if the path is no part of this source.
    pub fn member_at(&self, path: &Path) -> Option<PathBuf> {
        let own = self.whole_path()?;
        let matches = || self.files().iter().any(|file| file.starts_with(path));
        let member = path
            .strip_prefix(own)
            .or_else(|_| path.strip_prefix(root_of(own)))
            .ok()?;
        (path.starts_with(own) || matches()).then(|| member.to_owned())
    }

    /// Those that hold for a member, whether they name it or not.
    pub fn options_of(&self, member: &Path) -> OptionChanges {
        let options = self.options.for_file(member);
        options
            .iter()
            .map(|(name, value)| (name.clone(), Some(value.clone())))
            .collect()
    }

    pub fn change_options(&mut self, member: &Path, changes: &OptionChanges) {
        let key = |name: &str| match member.to_string_lossy() {
            member if member.is_empty() => name.to_owned(),
            member => format!("{member}:{name}"),
        };
        let keys = Vec::from_iter(changes.keys().map(|name| key(name)));
        self.retain_options(|known| !keys.iter().any(|key| key == known));
        let set = changes
            .iter()
            .filter_map(|(name, value)| Some((key(name), value.clone()?)));
        self.options.merge(set.collect());
    }

    /// Drops the options that name a member which is gone, since they would fail the load.
    pub fn forget_member(&mut self, member: &Path) {
        self.retain_options(|key| {
            key.rsplit_once(':')
                .is_none_or(|(named, _)| !Path::new(named).starts_with(member))
        });
    }

    fn retain_options(&mut self, is_kept: impl Fn(&str) -> bool) {
        let kept = self.options.iter().filter(|(key, _)| is_kept(key));
        self.options = Options::from_iter(kept.map(|(key, value)| (key.clone(), value.clone())));
    }

    /// `written` is a path with any options. Returns the path with this source's options in their place.
    pub fn with_own_options(&self, written: &str) -> String {
        format!("{}{}", crate::spec::split_options(written).0, self.options)
    }
}

/// What the names of members start at.
fn root_of(path: &Path) -> &Path {
    if disk::scope_of(path) == Scope::Glob {
        disk::root_of(path)
    } else {
        path
    }
}
