//! The CRDs that a chart brings.

use std::collections::HashSet;

use serde_json::Value;

use super::{Error, tree::Tree};
use crate::{helm::Chart, manifest, object::Object};

/// What an install would take from the `crds` directories of the chart and its enabled subcharts, which need not all be
/// CRDs. Of two with one name, Helm keeps the first.
pub fn shipped(chart: &Chart, values: &Value) -> Result<Vec<Object>, Error> {
    let files = chart.files()?;
    let is_manifest = |path: &str| [".yaml", ".yml", ".json"].iter().any(|it| path.to_lowercase().ends_with(it));
    let candidates: Vec<_> =
        files.iter().filter(|it| it.path_in_its_chart().starts_with("crds/") && is_manifest(&it.path)).collect();
    if candidates.is_empty() {
        return Ok(Vec::new());
    }
    let (mut crds, mut waiting) = (Vec::new(), vec![Tree::new(&files, values)]);
    while let Some(tree) = waiting.pop() {
        let folder = format!("{}crds/", tree.folder);
        for file in candidates.iter().filter(|it| it.path.starts_with(&folder)) {
            crds.extend(manifest::read(&file.path, &file.content)?.into_iter().map(|it| it.object));
        }
        waiting.extend(tree.subcharts.into_iter().rev());
    }
    let mut names = HashSet::new();
    crds.retain(|it| !it.name().is_empty() && names.insert(it.reference()));
    Ok(crds)
}

pub fn has_directory(chart: &Chart) -> Result<bool, Error> {
    Ok(chart.files()?.iter().any(|it| it.path_in_its_chart().starts_with("crds/")))
}

/// Whether only a rendering can tell all the CRDs, because a template may make one.
pub fn may_be_templated(chart: &Chart, values: &Value) -> Result<bool, Error> {
    const KIND: &str = "CustomResourceDefinition";
    let files = chart.files()?;
    // A template can also print a file of the chart, or a value.
    let mut others =
        files.iter().filter(|it| !it.path_in_its_chart().starts_with("crds/") && !it.path.ends_with(".md"));
    Ok(values.to_string().contains(KIND) || others.any(|it| String::from_utf8_lossy(&it.content).contains(KIND)))
}
