//! Sets of fields, in the form of `fieldsV1`: a tree with the keys `f:<field>`, `k:<item's keys>`, `v:<item>` and `.`.

use serde_json::{Map, Value};

use crate::{fields::pairing::items, property::Segment};

/// Stands for a field itself, where the set has fields below it too. Otherwise an empty map does.
pub const ITSELF: &str = ".";

/// How a set has a field.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    /// As one value.
    Whole,
    /// It has fields or items in it.
    Within,
    /// It has an atomic value that the field is in.
    Around,
}

pub fn is_leaf(fields: &Value) -> bool {
    fields.as_object().is_some_and(Map::is_empty)
}

pub fn union<'a>(sets: impl IntoIterator<Item = &'a Value>) -> Value {
    let mut all = Map::new();
    sets.into_iter().for_each(|fields| extend(&mut all, fields));
    all.into()
}

fn extend(into: &mut Map<String, Value>, fields: &Value) {
    for (key, children) in fields.as_object().into_iter().flatten() {
        let is_new = !into.contains_key(key);
        let Value::Object(ours) = into.entry(key).or_insert_with(|| Map::new().into()) else { continue };
        if !is_new && key != ITSELF && ours.is_empty() != is_leaf(children) {
            ours.insert(ITSELF.to_owned(), Map::new().into());
        }
        extend(ours, children);
    }
}

/// The part of `value` that a key of a set stands for, or null.
pub fn part<'a>(key: &str, value: &'a Value) -> &'a Value {
    match key.strip_prefix("f:") {
        Some(name) => &value[name],
        None => items(value).iter().find(|item| selects(key, item)).unwrap_or(&Value::Null),
    }
}

/// Whether a key such as `k:{"name":"main"}` stands for this list item. A program's item can lack a defaulted key.
fn selects(key: &str, item: &Value) -> bool {
    match key.split_once(':').map(|(kind, json)| (kind, serde_json::from_str::<Value>(json))) {
        Some(("k", Ok(Value::Object(keys)))) => {
            let is_default = |name: &str, value: &Value| item[name].is_null() && (name != "protocol" || value == "TCP");
            keys.iter().any(|(name, value)| item[name] == *value)
                && keys.iter().all(|(name, value)| item[name] == *value || is_default(name, value))
        }
        Some(("v", Ok(value))) => value == *item,
        _ => false,
    }
}

/// The key that the set has for one field or item of `value`.
fn key_of(fields: &Value, value: &Value, segment: &Segment) -> Option<String> {
    match segment {
        Segment::Key(key) => Some(format!("f:{key}")),
        _ => segment.get(value).and_then(|item| fields.as_object()?.keys().find(|key| selects(key, item)).cloned()),
    }
}

pub fn reach(fields: &Value, value: &Value, path: &[Segment]) -> Option<Reach> {
    let Some((segment, rest)) = path.split_first() else {
        return Some(if is_leaf(fields) { Reach::Whole } else { Reach::Within });
    };
    let (below, child) = (fields.get(key_of(fields, value, segment)?)?, segment.get(value)?);
    if is_leaf(below) && !rest.is_empty() { Some(Reach::Around) } else { reach(below, child, rest) }
}

/// What `value` has of the set's fields.
pub fn extract(fields: &Value, value: &Value) -> Value {
    let below = |segment: Segment, child: &Value| {
        let fields = fields.get(key_of(fields, value, &segment)?)?;
        Some(if is_leaf(fields) { child.clone() } else { extract(fields, child) })
    };
    match value {
        Value::Object(map) => Value::Object(
            map.iter().filter_map(|(key, it)| Some((key.clone(), below(Segment::Key(key.clone()), it)?))).collect(),
        ),
        Value::Array(items) => items.iter().enumerate().filter_map(|(at, it)| below(Segment::Index(at), it)).collect(),
        _ => value.clone(),
    }
}

/// Takes out of the set, and returns as a set, what it has of the field at `path`, or the atomic value around that.
pub fn take(fields: &mut Value, value: &Value, path: &[Segment]) -> Option<Value> {
    let (segment, rest) = path.split_first()?;
    let (key, set) = (key_of(fields, value, segment)?, fields.as_object_mut()?);
    let below = set.get_mut(&key)?;
    let taken = if rest.is_empty() || is_leaf(below) {
        std::mem::replace(below, Map::new().into())
    } else {
        take(below, segment.get(value)?, rest)?
    };
    if is_leaf(below) {
        set.remove(&key);
    }
    Some(Map::from_iter([(key, taken)]).into())
}

/// The set of the one field at `path`. The keys of the list items on the way come from the set `known`.
pub fn single(known: &Value, value: &Value, path: &[Segment]) -> Option<Value> {
    let Some((segment, rest)) = path.split_first() else { return Some(Map::new().into()) };
    let key = key_of(known, value, segment)?;
    let below = single(&known[&key], segment.get(value)?, rest)?;
    Some(Map::from_iter([(key, below)]).into())
}
