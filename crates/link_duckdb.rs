// The build script of each crate that links `dabble-store`: tells its programs where the DuckDB library is.

fn main() {
    println!("cargo::rerun-if-changed=../link_duckdb.rs");
    if let Ok(folder) = std::env::var("DEP_DABBLE_DUCKDB_LIB_DIR") {
        println!("cargo::rustc-link-arg=-Wl,-rpath,{folder}");
    }
}
