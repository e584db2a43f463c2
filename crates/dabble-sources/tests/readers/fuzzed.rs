//! The fuzzer's seeds.

use std::path::Path;

use dabble_core::Result;
use dabble_store::load::DryRun;

fn read(path: &Path) -> Result<()> {
    let folder = tempfile::tempdir().unwrap();
    DryRun::new(folder.path())?.read(&*dabble_sources::reader_of(path)?, folder.path())
}

/// One that fails early would lead the fuzzer nowhere.
#[test]
fn every_seed_is_read_to_its_end() {
    let pattern = concat!(env!("CARGO_MANIFEST_DIR"), "/../../fuzz/seeds/*/*");
    let seeds: Vec<_> = glob::glob(pattern).unwrap().flatten().collect();
    assert!(!seeds.is_empty());
    for path in seeds {
        assert!(read(&path).is_ok(), "{}: {:?}", path.display(), read(&path));
    }
}
