//! How a preview learns that the program has dropped a resource, of which the engine tells a provider nothing.
//!
//! A workload's state lists the objects that its Pods need and that other resources of the program had declared.

use serde_json::Value;

use super::Previewer;
use crate::{
    object::{Gvk, Object, ObjectRef, json, pod_needs, template},
    ownership::declaration::Stage,
    property::{Properties, Urn, value},
};

/// Its entries are such as `ConfigMap shop/settings`. The Go provider passes over it.
const KEY: &str = "__uses";

/// Takes the list out of a state, so that no other code meets it.
pub fn take(state: &mut Properties) -> Vec<ObjectRef> {
    let list = state.0.remove(KEY).map(value::plain).unwrap_or_default();
    let parse =
        |entry: &Value| entry.as_str()?.split_once(' ').map(|(kind, id)| ObjectRef::from_id(Gvk::new("v1", kind), id));
    json::items(&list).iter().filter_map(parse).collect()
}

pub fn put(state: &mut Properties, uses: &[ObjectRef]) {
    if !uses.is_empty() {
        state.0.insert(KEY.to_owned(), uses.iter().map(ToString::to_string).collect());
    }
}

/// From the inputs of an object. A name that is secret is wrapped there, and so is left out.
pub fn of_inputs(inputs: &Properties) -> Vec<ObjectRef> {
    let gvk = Gvk::new(inputs.text("apiVersion").unwrap_or_default(), inputs.text("kind").unwrap_or_default());
    let (Some(path), Some(spec)) = (template::path(&gvk), inputs.0.get("spec")) else { return Vec::new() };
    let namespace = inputs.get("metadata").and_then(|it| it["namespace"].as_str());
    needs(path.iter().chain(&["spec"]).skip(1).fold(spec, |node, key| &node[key]), namespace)
}

fn needs(pod_spec: &Value, namespace: Option<&str>) -> Vec<ObjectRef> {
    let all = pod_needs::required(pod_spec).into_iter().map(|it| it.target(namespace));
    all.filter(|it| it.gvk.group.is_empty() && it.namespace.is_some()).collect()
}

impl Previewer<'_> {
    /// From the state, or from the inputs of a write.
    pub fn remember_uses(self, urn: &Urn, uses: Vec<ObjectRef>) {
        let all = &mut self.preview.notes.lock().uses;
        if uses.is_empty() {
            all.remove(urn.as_str());
        } else {
            all.insert(urn.to_string(), uses);
        }
    }

    /// For the objects of a Release that has been written.
    pub fn remember_needs_of(self, urn: &Urn, objects: &[Object], namespace: &str) {
        let each = objects.iter().flat_map(|it| needs(template::spec(it), it.namespace().or(Some(namespace))));
        self.remember_uses(urn, each.collect());
    }

    /// Adds the list to the state of a resource that has been written.
    pub fn store_uses(self, urn: &Urn, state: &mut Properties) {
        let mut uses = self.preview.notes.lock().uses.remove(urn.as_str()).unwrap_or_default();
        uses.sort();
        uses.dedup();
        uses.retain(|object| {
            let declarers = self.register.declarers(object);
            declarers.iter().any(|it| it.urn != urn.as_str() && !it.is_patch && it.stage != Stage::Read)
        });
        put(state, &uses);
    }
}
