//! A `v3` Chart may list a disabled dependency that is not in `charts/`. The `helm` program refuses that.

use std::{fs, io, path::Path};

use serde_json::Value;

use super::{
    Error,
    tree::{METADATA_FILES, Tree, is_enabled},
};
use crate::{
    helm::{Chart, Dependencies, File, Helm},
    object::json::overlay,
    object::yaml,
    process::Scratch,
};

/// Opens a directory or an archive, whatever it lacks.
pub async fn open(helm: &Helm, path: &Path) -> Result<Chart, Error> {
    let refusal = match helm.open(path, Dependencies::Require, None).await {
        Err(refusal) if refusal.says("missing in charts/") => refusal,
        opened => return Ok(opened?),
    };
    // Only Helm knows which files count, so it packs a copy that lists no dependencies, and then the list is put back.
    let copy = Scratch::new()?;
    let originals = copy_without_dependencies(path, copy.path()).map_err(|_| refusal)?;
    let chart = helm.open(copy.path(), Dependencies::Require, None).await?;
    let mut files = chart.files()?;
    files.retain(|file| originals.iter().all(|original| original.path != file.path));
    files.extend(originals);
    Ok(chart.with_files(&files)?)
}

/// Takes the disabled dependencies that the chart lacks off its list. An enabled one stays, so Helm fails: rendering without it would delete its objects.
pub fn leave_out(chart: Chart, given: &Value) -> Result<Chart, Error> {
    let mut files = chart.files()?;
    let mut values = Tree::new(&files, given).defaults();
    overlay(&mut values, given.clone());
    let subcharts =
        files.iter().filter(|file| file.path.ends_with("/Chart.yaml") && file.path.matches('/').count() == 2);
    let present: Vec<_> = subcharts.filter_map(|file| Some(metadata(&file.content)?["name"].take())).collect();
    let mut is_changed = false;
    for file in files.iter_mut().filter(|file| METADATA_FILES.contains(&file.path.as_str())) {
        let counts = |entry: &Value| present.contains(&entry["name"]) || is_enabled(entry, &values, "");
        if let Some(edited) = retaining(&file.content, counts) {
            (file.content, is_changed) = (edited, true);
        }
    }
    Ok(if is_changed { chart.with_files(&files)? } else { chart })
}

fn metadata(content: &[u8]) -> Option<Value> {
    yaml::read(content).ok()?.into_iter().next().filter(Value::is_object)
}

/// The file with only some of its dependencies. `None` if those are all.
fn retaining(content: &[u8], keep: impl Fn(&Value) -> bool) -> Option<Vec<u8>> {
    let mut metadata = metadata(content)?;
    let entries = metadata["dependencies"].as_array_mut().filter(|entries| !entries.iter().all(&keep))?;
    entries.retain(keep);
    Some(yaml::write(&metadata).into_bytes())
}

/// Returns the files that it changed, as they were.
fn copy_without_dependencies(from: &Path, to: &Path) -> io::Result<Vec<File>> {
    copy(from, to)?;
    let mut originals = Vec::new();
    for name in METADATA_FILES {
        let Ok(content) = fs::read(to.join(name)) else { continue };
        if let Some(edited) = retaining(&content, |_| false) {
            fs::write(to.join(name), edited)?;
            originals.push(File { path: name.to_owned(), content });
        }
    }
    Ok(originals)
}

fn copy(from: &Path, to: &Path) -> io::Result<()> {
    for entry in fs::read_dir(from)? {
        let name = entry?.file_name();
        let (from, to) = (from.join(&name), to.join(&name));
        if from.is_dir() {
            fs::create_dir(&to).and_then(|()| copy(&from, &to))?;
        } else if from.is_file() {
            fs::write(to, fs::read(from)?)?;
        }
    }
    Ok(())
}
