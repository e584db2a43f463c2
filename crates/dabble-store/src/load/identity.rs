//! The parts of a cache key.

use std::path::Path;

use dabble_core::text::fingerprint;

const DIGEST_DIGITS: usize = 24;

/// A sequence of named parts. No two sequences have the same bytes, whatever their parts hold.
#[derive(Clone, PartialEq, Eq)]
pub struct Identity(Vec<u8>);

impl Identity {
    /// `kind` is never shown, and only has to differ from other kinds.
    pub fn of(kind: &str) -> Self {
        Self(Vec::new()).with("kind", kind)
    }

    #[must_use]
    pub fn with(mut self, name: &str, value: impl AsRef<[u8]>) -> Self {
        for part in [name.as_bytes(), value.as_ref()] {
            self.0.extend((part.len() as u64).to_le_bytes());
            self.0.extend(part);
        }
        self
    }

    /// A part for each value. An `Option` is one value or none.
    #[must_use]
    pub fn with_each<V: AsRef<[u8]>>(
        self,
        name: &str,
        values: impl IntoIterator<Item = V>,
    ) -> Self {
        values
            .into_iter()
            .fold(self, |identity, value| identity.with(name, value))
    }

    #[must_use]
    pub fn with_path(self, name: &str, path: &Path) -> Self {
        self.with(name, path.as_os_str().as_encoded_bytes())
    }

    pub(crate) fn digest(&self) -> String {
        fingerprint(&self.0, DIGEST_DIGITS)
    }
}

impl AsRef<[u8]> for Identity {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parts_do_not_run_into_each_other() {
        let digest = |values: &[&str]| Identity::of("test").with_each("value", values).digest();
        let mut digests = [
            &["ab", "c"][..],
            &["a", "bc"],
            &["abc"],
            &["abc", ""],
            &[""],
            &[],
        ]
        .map(digest)
        .to_vec();
        digests.sort();
        digests.dedup();
        assert_eq!(digests.len(), 6);
    }
}
