//! The local files that a kustomization takes its objects from.

use std::{
    collections::HashSet,
    path::{Path, PathBuf},
};

use super::source;
use crate::object::{
    json::{items, text},
    yaml,
};

const NAMES: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];

/// One with nothing in it, which Kustomize passes in silence. Whatever cannot be read is for Kustomize to report.
pub fn empty_file(directory: &Path) -> Option<PathBuf> {
    let (mut seen, mut open) = (HashSet::new(), vec![directory.to_owned()]);
    while let Some(path) = open.pop() {
        if path.is_file() && source::read_file(&path).is_ok_and(|it| it.trim_ascii().is_empty()) {
            return Some(path);
        }
        if path.is_dir() && path.canonicalize().is_ok_and(|it| seen.insert(it)) {
            let file = NAMES.iter().find_map(|name| source::read_file(&path.join(name)).ok());
            for document in file.and_then(|it| yaml::read(&it).ok()).unwrap_or_default() {
                let listed = ["resources", "bases", "components"].map(|key| items(&document[key])).concat();
                open.extend(listed.iter().map(|it| path.join(text(it))));
            }
        }
    }
    None
}
