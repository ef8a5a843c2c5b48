//! Tells cheaply that a chart's directory is as it was, so that Helm need not pack it again.

use std::{fs, io, path::Path};

use sha2::{Digest, Sha256};

/// A directory with more, such as a repository that `.helmignore` mostly hides, is cheaper to pack than to read.
const MAX_BYTES: u64 = 32 << 20;
/// What an entry counts for besides its content. It also ends a loop of links.
const ENTRY_BYTES: u64 = 8 << 10;

/// A digest of every name and every byte below the directory, ignored or not. Links are followed, as Helm does.
pub fn of(directory: &Path) -> Option<String> {
    let (mut digest, mut budget) = (Sha256::new(), MAX_BYTES);
    let mut waiting = vec![directory.to_owned()];
    while let Some(path) = waiting.pop() {
        let metadata = fs::metadata(&path).ok()?;
        budget = budget.checked_sub(ENTRY_BYTES.saturating_add(metadata.len()))?;
        digest.update(Sha256::digest(path.as_os_str().as_encoded_bytes()));
        if metadata.is_dir() {
            let entries = fs::read_dir(&path).ok()?.map(|entry| Ok(entry?.path()));
            let mut entries = entries.collect::<io::Result<Vec<_>>>().ok()?;
            entries.sort();
            waiting.extend(entries);
        } else if metadata.is_file() {
            digest.update(Sha256::digest(fs::read(&path).ok()?));
        }
    }
    Some(hex::encode(digest.finalize()))
}
