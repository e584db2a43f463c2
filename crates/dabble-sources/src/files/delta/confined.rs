//! An engine that reads nothing outside its table's folder. A log may name any file or URL, and the default engine
//! would fetch it.

use std::path::PathBuf;
use std::sync::Arc;

use bytes::Bytes;
use delta_kernel::object_store::local::LocalFileSystem;
use delta_kernel::schema::SchemaRef;
use delta_kernel::{
    Engine, EngineData, EvaluationHandler, FileDataReadResultIterator, FileMeta, FileSize,
    FileSlice, JsonHandler, KernelError, KernelResult, KernelResultIteratorStatic, ParquetFooter,
    ParquetHandler, PredicateRef, StorageHandler,
};
use delta_kernel_default_engine::DefaultEngineBuilder;
use reqwest::Url;

#[derive(Clone)]
struct Confined {
    root: Url,
    inner: Arc<dyn Engine>,
}

pub(super) fn engine(root: &Url) -> Arc<dyn Engine> {
    let inner = DefaultEngineBuilder::new(Arc::new(LocalFileSystem::new())).build();
    Arc::new(Confined {
        root: root.clone(),
        inner: Arc::new(inner),
    })
}

impl Confined {
    fn check(&self, file: &Url) -> KernelResult<PathBuf> {
        let path = file.to_file_path().ok().filter(|_| file.query().is_none());
        // A path may have `..` in it once it is decoded, or lead through a link.
        let is_inside = |path: &PathBuf| {
            let real = path.canonicalize().unwrap_or_else(|_| path.clone());
            self.root
                .to_file_path()
                .is_ok_and(|root| real.starts_with(root))
                && real.iter().all(|part| part != "..")
        };
        let outside =
            || KernelError::unsupported("files outside its folder, as a shallow clone has");
        path.filter(is_inside).ok_or_else(outside)
    }
}

fn read_only<T>() -> KernelResult<T> {
    Err(KernelError::unsupported("writing"))
}

impl Engine for Confined {
    fn evaluation_handler(&self) -> Arc<dyn EvaluationHandler> {
        self.inner.evaluation_handler()
    }

    fn storage_handler(&self) -> Arc<dyn StorageHandler> {
        Arc::new(self.clone())
    }

    /// It reads only what a listing of the log has found.
    fn json_handler(&self) -> Arc<dyn JsonHandler> {
        self.inner.json_handler()
    }

    fn parquet_handler(&self) -> Arc<dyn ParquetHandler> {
        Arc::new(self.clone())
    }
}

impl StorageHandler for Confined {
    fn list_from(&self, path: &Url) -> KernelResult<KernelResultIteratorStatic<FileMeta>> {
        self.inner.storage_handler().list_from(path)
    }

    fn read_files(&self, files: Vec<FileSlice>) -> KernelResult<KernelResultIteratorStatic<Bytes>> {
        files
            .iter()
            .try_for_each(|(file, _)| self.check(file).map(drop))?;
        self.inner.storage_handler().read_files(files)
    }

    fn head(&self, path: &Url) -> KernelResult<FileMeta> {
        self.check(path)?;
        self.inner.storage_handler().head(path)
    }

    fn copy_atomic(&self, _: &Url, _: &Url) -> KernelResult<()> {
        read_only()
    }

    fn put(&self, _: &Url, _: Bytes, _: bool) -> KernelResult<()> {
        read_only()
    }

    fn delete(&self, _: &Url) -> KernelResult<()> {
        read_only()
    }
}

impl ParquetHandler for Confined {
    fn read_parquet_files(
        &self,
        files: &[FileMeta],
        schema: SchemaRef,
        predicate: Option<PredicateRef>,
    ) -> KernelResult<FileDataReadResultIterator> {
        for FileMeta { location, .. } in files {
            // The engine would report this as a fault of Arrow's.
            if !self.check(location)?.exists() {
                return Err(KernelError::file_not_found(location));
            }
        }
        self.inner
            .parquet_handler()
            .read_parquet_files(files, schema, predicate)
    }

    fn read_parquet_footer(&self, file: &FileMeta) -> KernelResult<ParquetFooter> {
        self.check(&file.location)?;
        self.inner.parquet_handler().read_parquet_footer(file)
    }

    fn write_parquet_file(
        &self,
        _: Url,
        _: KernelResultIteratorStatic<Box<dyn EngineData>>,
    ) -> KernelResult<FileSize> {
        read_only()
    }
}
