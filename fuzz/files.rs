//! Any bytes, as a file. The seeds decide which reader the fuzzer explores.

#![no_main]

use dabble_store::load::DryRun;

thread_local! {
    static RUN: DryRun = DryRun::new(&std::env::temp_dir()).unwrap();
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("input");
    std::fs::write(&path, bytes).unwrap();
    if let Ok(reader) = dabble_sources::reader_of(&path) {
        _ = RUN.with(|run| run.read(&*reader, folder.path()));
    }
});
