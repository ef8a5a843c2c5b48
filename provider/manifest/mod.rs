//! Manifests as a library: text goes in, and objects come out, each with the place where it was written.

pub mod browser_url;
mod error;
mod git;
pub mod kustomization;
pub mod kustomize;
pub mod source;

pub use error::Error;
use serde_json::Value;

use crate::{
    object::{Object, list, yaml},
    property::{Secrets, value},
    secrets::Redactor,
};

pub const NOT_A_MAP: &str = "expected a Kubernetes object, which is a map";
const IDENTITY: [&str; 3] = ["apiVersion", "kind", "metadata"];

/// When a hook runs, relative to the chart's other objects.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Phase {
    Before,
    After,
}

pub struct Manifest {
    pub object: Object,
    /// Where it was written, for errors: `app.yaml, document 2, line 14`.
    pub place: String,
    pub secrets: Secrets,
    /// For a Helm hook that runs as a child.
    pub hook: Option<Phase>,
    pub retain_on_delete: bool,
    /// For a hook that has run, and must not run again.
    pub ignores_changes: bool,
    /// The namespace that it was given, or would be given if its kind had one, by the kind's CRD.
    pub implied_namespace: Option<String>,
}

/// The documents of a text, each with its place.
pub fn documents(origin: &str, text: &[u8]) -> Result<Vec<(String, Value)>, Error> {
    let documents = yaml::documents(text).map_err(|source| Error::Yaml { origin: origin.to_owned(), source })?;
    let placed = |it: yaml::Document| (format!("{origin}, document {}, line {}", it.number, it.line), it.value);
    Ok(documents.into_iter().map(placed).collect())
}

/// Every object of a text.
pub fn read(origin: &str, text: &[u8]) -> Result<Vec<Manifest>, Error> {
    Ok(documents(origin, text)?.into_iter().flat_map(|(place, value)| flatten(place, value)).collect())
}

/// Replaces a list by its items, at any depth.
pub fn flatten(place: String, value: Value) -> Vec<Manifest> {
    let manifest = |(within, object): (String, Object)| Manifest {
        object,
        place: format!("{place}{within}"),
        secrets: Secrets::None,
        hook: None,
        retain_on_delete: false,
        ignores_changes: false,
        implied_namespace: None,
    };
    list::items(value).into_iter().map(manifest).collect()
}

impl Manifest {
    /// For an object without a name, what the server will start its name with.
    pub fn generate_name(&self) -> Option<&str> {
        self.object
            .str_at("/metadata/generateName")
            .filter(|prefix| !prefix.is_empty() && self.object.name().is_empty())
    }

    pub fn has_unknown_identity(&self) -> bool {
        let pointers = ["", "/apiVersion", "/kind", "/items", "/metadata", "/metadata/name", "/metadata/namespace"];
        pointers.into_iter().filter_map(|pointer| self.object.at(pointer)).any(value::is_unknown)
            || self.generate_name().is_some_and(value::is_unknown_text)
    }

    pub fn check_identity(&self) -> Result<(), Error> {
        let object = &self.object;
        let is_no_text = |pointer| object.at(pointer).is_some_and(|value| !value.is_string());
        let problem = if !object.value().is_object() {
            NOT_A_MAP
        } else if object.kind().is_empty() || object.api_version().is_empty() {
            "Kubernetes resources require a kind and apiVersion"
        } else if is_no_text("/metadata/name") || is_no_text("/metadata/namespace") {
            "a name and a namespace must be strings; quote one that looks like a number or a boolean"
        } else if object.name().is_empty() && self.generate_name().is_none() {
            "Kubernetes resources require a .metadata.name"
        } else {
            return Ok(());
        };
        Err(Error::Object { place: self.place.clone(), problem })
    }

    /// For an object that came from secret text: all is secret but what names it.
    pub fn keep_secret(&mut self) {
        let keys = self.object.value().as_object().into_iter().flat_map(|map| map.keys());
        let fields = keys.filter(|key| !IDENTITY.contains(&key.as_str())).map(|key| Secrets::at(&[key]));
        self.secrets = fields.fold(Secrets::at(&["metadata", "annotations"]), Secrets::union);
    }

    /// Marks whatever holds one of these values, other than what names the object.
    pub fn mark(&mut self, secrets: &Redactor) {
        if secrets.is_empty() {
            return;
        }
        let mut marked = self.object.clone();
        for keys in [&["apiVersion"][..], &["kind"], &["metadata", "name"], &["metadata", "namespace"]] {
            marked.remove(keys);
        }
        // One mark in `metadata` makes an output of the name secret, and labels repeat words such as `production`.
        let mut labels = marked.remove(&["metadata", "labels"]).unwrap_or_default();
        secrets.mark_credentials(&mut labels);
        secrets.mark(marked.value_mut());
        marked.set(&["metadata", "labels"], labels);
        self.secrets = Secrets::of(marked.value());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn problem(text: &str) -> String {
        let manifests = read("app.yaml", text.as_bytes()).unwrap();
        manifests.iter().try_for_each(Manifest::check_identity).unwrap_err().to_string()
    }

    #[test]
    fn lists_give_way_to_their_items() {
        let text = "
kind: List
items:
- {apiVersion: v1, kind: PodList, items: [{metadata: {name: a}}]}
- {apiVersion: v1, kind: List, items: null}
- {apiVersion: example.com/v1, kind: AllowList, metadata: {name: b}}";
        let found: Vec<_> =
            read("f", text.as_bytes()).unwrap().iter().map(|it| it.object.reference().to_string()).collect();
        assert_eq!(found, ["Pod a", "AllowList b"]);
    }

    #[test]
    fn an_object_without_identity_is_refused_by_its_place() {
        assert_eq!(
            problem("{apiVersion: v1, kind: Pod, metadata: {name: a}}\n---\n\nitems: [{kind: Secret, apiVersion: v1}]"),
            "app.yaml, document 2, line 4, item 1: Kubernetes resources require a .metadata.name"
        );
        assert!(problem("404 page not found").ends_with("expected a Kubernetes object, which is a map"));
        assert!(problem("metadata: {name: a}").ends_with("require a kind and apiVersion"));
        assert!(problem("{apiVersion: v1, kind: Pod, metadata: {name: a, namespace: no}}").contains("must be strings"));
    }
}
