//! Cuts a live object down to the fields that a program sets.

use serde_json::Value;

use super::pairing::{Part, is_blank, parts};
use crate::{
    kinds::api_types::Field,
    property::{PropertyPath, Segment},
};

/// A write, and what the server and its webhooks made of it.
#[derive(Clone, Copy)]
pub struct Admission<'a> {
    pub sent: &'a Value,
    pub stored: &'a Value,
}

/// The live values, in the structure of `given`. A field that is still as `admission` left it keeps its given value,
/// since sending that again would lead to the same.
pub fn prune(live: &Value, given: &Value, admission: Admission<'_>, field: Field) -> Value {
    let Admission { sent, stored } = admission;
    if live == stored && (sent == given || (live.is_null() && is_blank(given))) {
        return given.clone();
    }
    let pruned = parts(given, [live, sent, stored], field).into_iter().filter_map(|part| {
        let Part { segment, field, value, others: [live, sent, stored] } = part;
        let pruned = prune(live, value, Admission { sent, stored }, field);
        (!pruned.is_null() || value.is_null()).then_some((segment, pruned))
    });
    match (given, live) {
        (Value::Object(_), Value::Object(_)) | (Value::Array(_), Value::Array(_)) => assemble(given, pruned),
        _ => live.clone(),
    }
}

/// A map or a list, whichever `like` is.
pub fn assemble(like: &Value, parts: impl Iterator<Item = (Segment, Value)>) -> Value {
    if like.is_array() {
        return parts.map(|(_, item)| item).collect();
    }
    let entry = |(segment, value)| if let Segment::Key(key) = segment { Some((key, value)) } else { None };
    Value::Object(parts.filter_map(entry).collect())
}

pub fn remove_paths(root: &mut Value, paths: &[PropertyPath]) {
    // From the end, so that no removal moves an item that a later one names.
    let mut paths = paths.to_vec();
    paths.sort();
    paths.dedup();
    for mut parent in paths.into_iter().rev() {
        match (parent.0.pop(), parent.get_mut(root)) {
            (Some(Segment::Key(key)), Some(Value::Object(map))) => drop(map.remove(&key)),
            (Some(Segment::Index(at)), Some(Value::Array(items))) if at < items.len() => drop(items.remove(at)),
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn pruned(live: Value, given: &Value, stored: Value) -> Value {
        prune(&live, given, Admission { sent: given, stored: &stored }, Field::OPAQUE)
    }

    #[test]
    fn defaults_and_trailing_items_go_but_drift_stays() {
        let live =
            json!({"replicas": 5, "paused": true, "containers": [{"image": "b", "tty": true}, {"image": "sidecar"}]});
        let given = json!({"replicas": 1, "removed": 1, "containers": [{"image": "a"}]});
        assert_eq!(pruned(live, &given, given.clone()), json!({"replicas": 5, "containers": [{"image": "b"}]}));
    }

    #[test]
    fn what_admission_rewrote_or_dropped_is_no_drift_until_it_changes_again() {
        let given = json!({"class": "fast", "image": "a", "gated": "", "removed": {}});
        let stored = json!({"class": "gold", "image": "mirror/a", "removed": {}});
        let live = json!({"class": "gold", "image": "b"});
        assert_eq!(pruned(live, &given, stored), json!({"class": "fast", "image": "b", "gated": ""}));
    }

    #[test]
    fn several_items_of_a_list_are_removed_by_their_first_places() {
        let mut value = json!({"a": [0, 1, 2, 3]});
        remove_paths(&mut value, &["a[0]", "a[2]"].map(|it| it.parse().unwrap()));
        assert_eq!(value, json!({"a": [1, 3]}));
    }
}
