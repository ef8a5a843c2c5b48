//! Downloaded and packed charts: every one for as long as the provider runs, and exact versions on disk for later runs.

use std::{
    collections::HashMap,
    fs,
    io::{self, Write},
    path::{Path, PathBuf},
    sync::Arc,
};

use parking_lot::Mutex;
use sha2::{Digest, Sha256};

use super::Contents;

/// Whoever holds the lock fetches the archive, and the others wait for it.
pub type Turn = Arc<tokio::sync::Mutex<Option<Vec<u8>>>>;

#[derive(Default)]
pub struct Downloads(Mutex<HashMap<String, Turn>>);

impl Downloads {
    pub fn turn(&self, key: &str) -> Turn {
        self.0.lock().entry(key.to_owned()).or_default().clone()
    }
}

/// `None` for a range.
pub fn exact(version: &str) -> Option<semver::Version> {
    semver::Version::parse(version.strip_prefix('v').unwrap_or(version)).ok()
}

/// The versions of one chart of one repository. A cache that cannot be read or written only costs a download.
pub struct ChartCache(PathBuf);

impl ChartCache {
    pub fn new(repository_cache: &Path, chart_address: &str) -> Self {
        Self(repository_cache.join("pulumi-kubernetes").join(hex::encode(Sha256::digest(chart_address))))
    }

    /// `None` unless the version is exact. That also keeps it from being a path.
    fn path(&self, version: &str) -> Option<PathBuf> {
        Some(self.0.join(format!("{}.tgz", exact(version)?)))
    }

    pub fn get(&self, version: &str) -> Option<Vec<u8>> {
        fs::read(self.path(version)?).ok().filter(|archive| Contents::of(archive).is_ok())
    }

    pub fn put(&self, version: &str, archive: &[u8]) {
        let Some(path) = self.path(version) else { return };
        let write = || -> io::Result<()> {
            fs::create_dir_all(&self.0)?;
            let mut file = tempfile::NamedTempFile::new_in(&self.0)?;
            file.write_all(archive)?;
            file.persist(path).map(drop).map_err(|error| error.error)
        };
        if let Err(error) = write() {
            tracing::debug!(%error, "cannot keep a chart in the cache");
        }
    }
}
