//! One object, with every field that it came with.

use std::fmt;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{Gvk, Labels, ObjectRef, json::text};

/// It holds an object until the garbage collector has deleted what that owns.
pub const FOREGROUND_FINALIZER: &str = "foregroundDeletion";

/// A Kubernetes object as raw JSON. Any field can be missing or of the wrong type, so no accessor fails.
/// Paths are JSON pointers, such as `/spec/replicas`.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Object(#[serde(with = "super::literal")] Value);

/// An entry of `status.conditions`. Missing text is empty.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Condition<'a> {
    pub type_: &'a str,
    pub status: &'a str,
    pub reason: &'a str,
    pub message: &'a str,
    pub observed_generation: Option<i64>,
    /// The whole entry, for its timestamps.
    pub raw: &'a Value,
}

impl<'a> Condition<'a> {
    pub fn new(raw: &'a Value) -> Self {
        let [type_, status, reason, message] = ["type", "status", "reason", "message"].map(|key| text(&raw[key]));
        // A few operators write a boolean.
        let status = raw["status"].as_bool().map_or(status, |holds| if holds { "True" } else { "False" });
        Self { type_, status, reason, message, observed_generation: raw["observedGeneration"].as_i64(), raw }
    }

    pub fn is_true(&self) -> bool {
        self.status == "True"
    }

    /// Its reason and its message, as far as it has them.
    pub fn explanation(&self) -> String {
        let parts: Vec<_> = [self.reason, self.message].into_iter().filter(|it| !it.is_empty()).collect();
        parts.join(": ")
    }
}

/// Such as `Ready=False (NoQuorum: two members are down)`.
impl std::fmt::Display for Condition<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}={}", self.type_, self.status)?;
        match self.explanation().as_str() {
            "" => Ok(()),
            explanation => write!(f, " ({explanation})"),
        }
    }
}

/// An entry of `metadata.ownerReferences`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct OwnerReference<'a> {
    pub api_version: &'a str,
    pub kind: &'a str,
    pub name: &'a str,
    pub uid: &'a str,
    pub controller: bool,
}

impl Object {
    pub fn new(value: Value) -> Self {
        Self(value)
    }

    /// An object that holds only what identifies it.
    pub fn identifying(reference: &ObjectRef) -> Self {
        let mut object = Self::default();
        object.set(&["apiVersion"], reference.gvk.api_version());
        object.set(&["kind"], reference.gvk.kind.as_str());
        object.set(&["metadata", "name"], reference.name.as_str());
        if let Some(namespace) = &reference.namespace {
            object.set(&["metadata", "namespace"], namespace.as_str());
        }
        object
    }

    pub fn value(&self) -> &Value {
        &self.0
    }

    pub fn value_mut(&mut self) -> &mut Value {
        &mut self.0
    }

    pub fn into_value(self) -> Value {
        self.0
    }

    /// The value at a path of keys, such as `/spec/replicas`. A null counts as absent.
    pub fn at(&self, pointer: &str) -> Option<&Value> {
        // `Value::pointer` would allocate twice for each key.
        pointer.split('/').skip(1).try_fold(&self.0, |node, key| node.get(key)).filter(|value| !value.is_null())
    }

    pub fn str_at(&self, pointer: &str) -> Option<&str> {
        self.at(pointer)?.as_str()
    }

    pub fn int_at(&self, pointer: &str) -> Option<i64> {
        self.at(pointer)?.as_i64()
    }

    pub fn bool_at(&self, pointer: &str) -> Option<bool> {
        self.at(pointer)?.as_bool()
    }

    /// The list at a path, or an empty one.
    pub fn list_at(&self, pointer: &str) -> &[Value] {
        self.at(pointer).and_then(Value::as_array).map_or(&[], Vec::as_slice)
    }

    pub fn api_version(&self) -> &str {
        text(&self.0["apiVersion"])
    }

    pub fn kind(&self) -> &str {
        text(&self.0["kind"])
    }

    pub fn gvk(&self) -> Gvk {
        Gvk::new(self.api_version(), self.kind())
    }

    /// Empty when there is none.
    pub fn name(&self) -> &str {
        text(&self.0["metadata"]["name"])
    }

    pub fn namespace(&self) -> Option<&str> {
        Some(text(&self.0["metadata"]["namespace"])).filter(|it| !it.is_empty())
    }

    /// Empty for an object that no server has stored.
    pub fn uid(&self) -> &str {
        text(&self.0["metadata"]["uid"])
    }

    pub fn resource_version(&self) -> &str {
        text(&self.0["metadata"]["resourceVersion"])
    }

    pub fn generation(&self) -> Option<i64> {
        self.0["metadata"]["generation"].as_i64()
    }

    pub fn created(&self) -> Option<Timestamp> {
        self.0["metadata"]["creationTimestamp"].as_str()?.parse().ok()
    }

    pub fn is_terminating(&self) -> bool {
        self.0["metadata"]["deletionTimestamp"].is_string()
    }

    pub fn reference(&self) -> ObjectRef {
        ObjectRef::new(self.gvk(), self.namespace(), self.name())
    }

    pub fn annotation(&self, key: &str) -> Option<&str> {
        self.0["metadata"]["annotations"][key].as_str()
    }

    /// Whether an annotation is exactly `true`.
    pub fn flag(&self, key: &str) -> bool {
        self.annotation(key) == Some("true")
    }

    pub fn label(&self, key: &str) -> Option<&str> {
        self.0["metadata"]["labels"][key].as_str()
    }

    pub fn labels(&self) -> Labels<'_> {
        Labels::new(&self.0["metadata"]["labels"])
    }

    pub fn conditions(&self) -> impl Iterator<Item = Condition<'_>> {
        self.list_at("/status/conditions").iter().map(Condition::new)
    }

    pub fn condition(&self, type_: &str) -> Option<Condition<'_>> {
        self.conditions().find(|condition| condition.type_ == type_)
    }

    pub fn owners(&self) -> impl Iterator<Item = OwnerReference<'_>> {
        self.0["metadata"]["ownerReferences"].as_array().into_iter().flatten().map(|raw| OwnerReference {
            api_version: text(&raw["apiVersion"]),
            kind: text(&raw["kind"]),
            name: text(&raw["name"]),
            uid: text(&raw["uid"]),
            controller: raw["controller"] == true,
        })
    }

    pub fn is_owned_by(&self, uid: &str) -> bool {
        self.owners().any(|owner| owner.uid == uid)
    }

    /// Sets a field, making the maps above it. It does nothing below a value that is no map, such as an unknown.
    pub fn set(&mut self, keys: &[&str], value: impl Into<Value>) {
        let mut node = &mut self.0;
        for key in keys {
            if node.is_null() {
                *node = Value::Object(Map::new());
            }
            let Value::Object(map) = node else { return };
            node = map.entry(*key).or_insert(Value::Null);
        }
        *node = value.into();
    }

    pub fn remove(&mut self, keys: &[&str]) -> Option<Value> {
        let (last, parents) = keys.split_last()?;
        parents.iter().try_fold(&mut self.0, |node, key| node.get_mut(*key))?.as_object_mut()?.remove(*last)
    }
}

impl Default for Object {
    fn default() -> Self {
        Self(Value::Object(Map::new()))
    }
}

impl From<Value> for Object {
    fn from(value: Value) -> Self {
        Self(value)
    }
}

/// Only the identity, because the body can be a Secret.
impl fmt::Debug for Object {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Object({} at {:?})", self.reference(), self.resource_version())
    }
}
