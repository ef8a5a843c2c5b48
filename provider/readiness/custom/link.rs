//! A field that names another object.

use serde::Deserialize;
use serde_json::Value;

use super::check::Path;
use crate::{
    object::{Gvk, Object, ObjectRef},
    property::value::contains_unknown,
};

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Link {
    /// A name, or a map with a `name` and perhaps a `kind`, `namespace`, `group` or `apiVersion`.
    at: Path,
    /// Where the name is if `at` selects nothing.
    or: Option<Path>,
    kind: String,
    /// The object's own, if absent.
    api_version: Option<String>,
    /// A map whose `kind` and `apiVersion`, if it has them, take the place of those two.
    kind_at: Option<Path>,
    /// Added to the name.
    #[serde(default)]
    suffix: String,
    /// A kind that is named like ClusterIssuer is taken to be so anyway.
    #[serde(default)]
    cluster_scoped: bool,
}

impl Link {
    pub fn targets(&self, object: &Object) -> Vec<ObjectRef> {
        if self.kind_at.as_ref().is_some_and(|path| contains_unknown(path.first(object))) {
            return Vec::new();
        }
        let mut nodes = self.at.select(object);
        if nodes.is_empty() && !self.at.is_unknown(object) {
            nodes.extend(self.or.iter().flat_map(|path| path.select(object)));
        }
        nodes.into_iter().filter_map(|node| self.target(object, node)).collect()
    }

    /// Nothing where it would take a guess, since a wrong one would be reported as missing.
    fn target(&self, object: &Object, node: &Value) -> Option<ObjectRef> {
        let text = |key: &str| node[key].as_str().filter(|text| !text.is_empty());
        let typed = self.kind_at.as_ref().map_or(node, |path| path.first(object));
        let of_type = |key: &str| typed[key].as_str().filter(|text| !text.is_empty());
        let api_version = of_type("apiVersion").or(self.api_version.as_deref()).unwrap_or(object.api_version());
        let gvk = Gvk::new(api_version, of_type("kind").unwrap_or(&self.kind));
        if text("group").is_some_and(|group| group != gvk.group) {
            return None;
        }
        let is_global = self.cluster_scoped || gvk.kind.strip_prefix("Cluster").is_some_and(|rest| !rest.is_empty());
        let namespace = if is_global { None } else { Some(text("namespace").or(object.namespace())?) };
        Some(ObjectRef::new(gvk, namespace, &format!("{}{}", node.as_str().or(text("name"))?, self.suffix)))
    }
}
