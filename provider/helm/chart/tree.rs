//! A chart with its subcharts, as far as that decides the values.

use serde_json::{Value, json};

use crate::{
    helm::File,
    object::json::overlay,
    object::{
        json::{items, text},
        yaml,
    },
};

/// Helm 2 listed dependencies in the second, which wins.
pub const METADATA_FILES: [&str; 2] = ["Chart.yaml", "requirements.yaml"];

pub struct Tree {
    /// Its key in the values of its parent.
    pub key: String,
    /// Empty, or such as `charts/db/`.
    pub folder: String,
    pub values: Value,
    /// Its entry in the `dependencies` of its parent, or null.
    entry: Value,
    /// It lists dependencies, so Helm copies the defaults of all its subcharts into its own.
    pub has_dependencies: bool,
    pub subcharts: Vec<Tree>,
}

/// Helm 3 reads no further than this.
pub fn first_document(files: &[File], path: &str) -> Value {
    let content = files.iter().find(|file| file.path == path).map(|file| &*file.content).unwrap_or_default();
    let first = yaml::read(content).unwrap_or_default().into_iter().next();
    first.filter(Value::is_object).unwrap_or_else(|| json!({}))
}

/// The names of the chart's dependencies that no subchart has with the very version that is asked for.
pub fn inexact_dependencies(files: &[File]) -> Vec<String> {
    let is_subchart = |it: &&File| it.path.matches('/').count() == 2 && it.path.ends_with("/Chart.yaml");
    let there: Vec<_> = files.iter().filter(is_subchart).map(|it| first_document(files, &it.path)).collect();
    let is_met = |wanted: &Value| there.iter().any(|it| ["name", "version"].iter().all(|key| it[key] == wanted[key]));
    let wanted = metadata(files, "");
    let unmet = items(&wanted["dependencies"]).iter().filter(|it| !text(&it["version"]).is_empty() && !is_met(it));
    unmet.map(|it| text(&it["name"]).to_owned()).collect()
}

fn metadata(files: &[File], folder: &str) -> Value {
    let mut metadata = json!({});
    METADATA_FILES.iter().for_each(|name| overlay(&mut metadata, first_document(files, &format!("{folder}{name}"))));
    metadata
}

/// Whether a dependency counts. `values` are the top chart's, and `prefix` leads to those of the one that lists it.
pub fn is_enabled(entry: &Value, values: &Value, prefix: &str) -> bool {
    let condition = |path: &str| format!("{prefix}{path}").split('.').fold(values, |value, key| &value[key]).as_bool();
    let tags = items(&entry["tags"]).iter().filter_map(|tag| values["tags"][text(tag)].as_bool());
    text(&entry["condition"]).trim().split(',').find_map(condition).or(tags.reduce(|a, b| a || b)).unwrap_or(true)
}

impl Tree {
    /// Without the subcharts that `given` and the defaults disable.
    pub fn new(files: &[File], given: &Value) -> Self {
        let mut tree = Self::read(files, String::new(), Value::Null);
        let mut values = tree.defaults();
        overlay(&mut values, given.clone());
        tree.prune(&values, "");
        tree
    }

    fn read(files: &[File], folder: String, entry: Value) -> Self {
        let about = metadata(files, &folder);
        let (dependencies, within) = (items(&about["dependencies"]), format!("{folder}charts/"));
        let names = files.iter().filter_map(|file| file.path.strip_prefix(&within)?.strip_suffix("/Chart.yaml"));
        let mut subcharts: Vec<Self> = Vec::new();
        for name in names.filter(|name| !name.contains('/') && !name.starts_with(['_', '.'])) {
            let folder = format!("{within}{name}/");
            let name = metadata(files, &folder)["name"].take();
            let mut entries: Vec<_> = dependencies.iter().filter(|entry| entry["name"] == name).cloned().collect();
            entries.resize(entries.len().max(1), Value::Null);
            subcharts.extend(entries.into_iter().map(|entry| Self::read(files, folder.clone(), entry)));
        }
        Self {
            key: entry["alias"].as_str().filter(|alias| !alias.is_empty()).unwrap_or(text(&about["name"])).to_owned(),
            values: first_document(files, &format!("{folder}values.yaml")),
            has_dependencies: !dependencies.is_empty(),
            folder,
            entry,
            subcharts,
        }
    }

    fn prune(&mut self, values: &Value, prefix: &str) {
        self.subcharts.retain(|subchart| is_enabled(&subchart.entry, values, prefix));
        for subchart in &mut self.subcharts {
            subchart.prune(values, &format!("{prefix}{}.", subchart.key));
        }
        self.has_dependencies &= self.subcharts.iter().any(|subchart| !subchart.entry.is_null());
    }

    /// Its own values, over those of its subcharts, over what it imports from them.
    pub fn defaults(&self) -> Value {
        let mut own = Value::from_iter(self.subcharts.iter().map(|subchart| (&subchart.key, subchart.defaults())));
        overlay(&mut own, self.values.clone());
        let mut defaults = json!({});
        for subchart in self.subcharts.iter().rev() {
            for import in items(&subchart.entry["import-values"]).iter().rev() {
                let (from, to) = match import.as_str() {
                    Some(name) => (format!("exports.{name}"), ""),
                    None => (text(&import["child"]).to_owned(), text(&import["parent"])),
                };
                let table = from.split('.').fold(&own[&subchart.key], |value, key| &value[key]);
                if table.is_object() {
                    let keys = to.rsplit('.').filter(|key| !key.is_empty());
                    overlay(&mut defaults, keys.fold(table.clone(), |inner, key| json!({key: inner})));
                }
            }
        }
        overlay(&mut defaults, own);
        defaults
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_condition_that_is_a_boolean_decides_and_then_any_tag() {
        let values = json!({"a": {"on": true, "off": false, "text": "no"}, "tags": {"on": true, "off": false}});
        let enabled = |entry| is_enabled(&entry, &values, "");
        assert!(enabled(json!({})) && enabled(json!({"condition": "a.unset", "tags": ["unset"]})));
        assert!(!enabled(json!({"condition": "a.unset,a.text,a.off,a.on", "tags": ["on"]})));
        assert!(enabled(json!({"tags": ["off", "on"]})) && !enabled(json!({"tags": ["off", "unset"]})));
        assert!(!is_enabled(&json!({"condition": "off"}), &values, "a."));
    }
}
