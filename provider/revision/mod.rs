//! Helm's data: the record of a revision, its hooks and objects, and what changes from one revision to the next.

pub mod blind;
pub mod crd_upgrade;
pub mod drift;
pub mod history;
pub mod hook;
pub mod labels;
pub mod lease;
pub mod objects;
pub mod preview;
pub mod ready;
pub mod record;
pub mod restarts;
mod summary;
#[cfg(test)]
mod tests;
mod wording;

use std::collections::BTreeMap;

use serde_json::Value;
pub use summary::summary;
pub use wording::Wording;

use crate::{
    fields::compare::{Nulls, compare},
    kinds::normalize::comparable,
    lifecycle::ChangeKind,
    object::Object,
    property::PropertyPath,
};

pub struct ObjectChange {
    /// Such as `Deployment web`.
    pub label: String,
    pub kind: ChangeKind,
    /// Only for an update.
    pub fields: Vec<FieldChange>,
    pub has_random_name: bool,
}

pub struct FieldChange {
    pub path: PropertyPath,
    pub old: Option<Value>,
    pub new: Option<Value>,
    /// The next rendering would give yet another value.
    pub is_random: bool,
    /// It is part of what a Secret holds.
    pub is_secret: bool,
}

/// The namespace is named only if it is not the release's.
pub fn label(object: &Object, namespace: &str) -> String {
    let elsewhere = object.namespace().filter(|own| *own != namespace).map(|own| format!("{own}/"));
    let name = Some(object.name()).filter(|it| !it.is_empty()).or(object.str_at("/metadata/generateName"));
    format!("{} {}{}", object.kind(), elsewhere.unwrap_or_default(), name.unwrap_or_default())
}

/// In the order of their labels. `again` is a second rendering of `new`, which shows what is random.
pub fn changes(old: &[Object], new: &[Object], again: &[Object], namespace: &str) -> Vec<ObjectChange> {
    let mut copies: BTreeMap<_, [Option<&Object>; 3]> = BTreeMap::new();
    for (side, objects) in [old, new, again].into_iter().enumerate() {
        for object in objects.iter().filter(|object| !object.kind().is_empty()) {
            copies.entry((label(object, namespace), object.gvk().group)).or_default()[side] = Some(object);
        }
    }
    let change = |((label, _), [old, new, again]): ((String, _), [Option<&Object>; 3])| {
        let (kind, fields) = match (old, new) {
            (Some(old), Some(new)) if old != new => {
                (ChangeKind::Update, Some(fields(old, new, again.unwrap_or(new))).filter(|it| !it.is_empty())?)
            }
            (None, Some(_)) => (ChangeKind::Add, Vec::new()),
            (Some(_), None) => (ChangeKind::Delete, Vec::new()),
            _ => return None,
        };
        Some(ObjectChange { label, kind, fields, has_random_name: new.is_some() && again.is_none() })
    };
    copies.into_iter().filter_map(change).collect()
}

fn fields(old: &Object, new: &Object, again: &Object) -> Vec<FieldChange> {
    let is_of_secret = new.gvk().is("", "Secret");
    let [old, new, again] = [old, new, again].map(|object| {
        let mut object = comparable(object.clone());
        // With the same label, it is the same whether the chart spells it out or not.
        object.remove(&["metadata", "namespace"]);
        object.into_value()
    });
    let field = |(path, kind): (PropertyPath, ChangeKind)| {
        let is_public = ["metadata", "type", "immutable"].iter().any(|key| PropertyPath::of_keys(&[key]).covers(&path));
        FieldChange {
            old: path.get(&old).filter(|_| kind != ChangeKind::Add).cloned(),
            new: path.get(&new).filter(|_| kind != ChangeKind::Delete).cloned(),
            is_random: kind != ChangeKind::Delete && path.get(&new) != path.get(&again),
            is_secret: is_of_secret && !is_public,
            path,
        }
    };
    compare(&old, &new, Nulls::Absent).into_iter().map(field).collect()
}
