//! Downloaded and packed charts, for as long as the provider runs. None is kept longer, since a repository or a registry
//! can give a version other content.

use std::{collections::HashMap, sync::Arc};

use parking_lot::Mutex;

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
