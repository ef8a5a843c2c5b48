//! Client-side apply: a three-way merge of the old inputs, the new inputs and the live object.

use serde_json::{Map, Value};

use super::{
    pairing::{contains, pair},
    prune::remove_paths,
};
use crate::{
    kinds::api_types::{Field, Shape},
    object::{Object, annotation::LAST_APPLIED},
    property::PropertyPath,
};

/// The live object with what the new inputs have, and without what only the old ones had or `discarded` names.
///
/// Lists of built-in kinds are merged here by their keys, as a strategic merge patch would have the server do.
pub fn merged(old: &Object, new: &Object, live: &Object, discarded: &[PropertyPath]) -> Object {
    let mut live = live.clone();
    remove_paths(live.value_mut(), discarded);
    let mut merged = Object::new(merge(old.value(), new.value(), live.value(), Field::root(&new.gvk())));
    // It repeats old inputs, secrets too, and would mislead the next `kubectl apply`.
    if new.annotation(LAST_APPLIED).is_none() {
        merged.remove(&["metadata", "annotations", LAST_APPLIED]);
    }
    merged
}

/// A JSON merge patch from `live` to `merged`. One with a list names the `resourceVersion` that it was made from.
pub fn patch(live: &Object, merged: &Object) -> Value {
    let mut patch = Object::new(difference(live.value(), merged.value()));
    if holds_list(patch.value()) {
        patch.set(&["metadata", "resourceVersion"], live.resource_version());
    }
    patch.into_value()
}

/// Removes from `live` what only the old inputs had, and changes nothing else.
pub fn remove_dropped(old: &Object, new: &Object, live: &mut Object) {
    remove(old.value(), new.value(), live.value_mut(), Field::root(&new.gvk()));
}

fn remove(old: &Value, new: &Value, live: &mut Value, field: Field) {
    match (old, new, live, field.merge_key) {
        (Value::Object(_), Value::Object(new), Value::Object(live), _) => live.retain(|key, item| match new.get(key) {
            Some(wanted) => {
                remove(&old[key], wanted, item, field.child(key));
                true
            }
            None => without(item, old.get(key), field.shape.field(key)).map(|rest| *item = rest).is_some(),
        }),
        (Value::Array(old), Value::Array(new), Value::Array(live), Some(_)) => {
            let mut places = pair(live, old, field).into_iter().zip(pair(live, new, field));
            live.retain_mut(|item| match places.next() {
                Some((Some(before), Some(after))) => {
                    remove(&old[before], &new[after], item, field.item());
                    true
                }
                places => !matches!(places, Some((Some(_), None))),
            });
        }
        _ => {}
    }
}

fn merge(old: &Value, new: &Value, live: &Value, field: Field) -> Value {
    match (new, live, field.merge_key) {
        (Value::Object(new), Value::Object(live), _) => {
            let changes = || new.iter().any(|(key, value)| old.get(key) != Some(value));
            let clears_others = field.retain_keys && changes();
            let mut merged = Map::new();
            for (key, item) in live.iter().filter(|(key, _)| !new.contains_key(*key) && !clears_others) {
                merged.extend(without(item, old.get(key), field.shape.field(key)).map(|rest| (key.clone(), rest)));
            }
            for (key, item) in new.iter().filter(|(_, item)| !item.is_null()) {
                let inner = field.child(key);
                merged.insert(key.clone(), merge(&old[key], item, live.get(key).unwrap_or(&Value::Null), inner));
            }
            merged.into()
        }
        (Value::Array(new), Value::Array(live), Some(_)) => {
            merge_list(old.as_array().map_or(&[], Vec::as_slice), new, live, field).into()
        }
        // Replacing it would only take the server's defaults out.
        (Value::Array(ours), Value::Array(theirs), None)
            if old == new && ours.len() == theirs.len() && contains(live, new, field) =>
        {
            live.clone()
        }
        _ => new.clone(),
    }
}

/// What is left of a live field that the new inputs lack. Others' labels stay when the program drops its last one.
fn without(live: &Value, old: Option<&Value>, field: Option<Field>) -> Option<Value> {
    let Some(old) = old else { return Some(live.clone()) };
    let empty = match field? {
        Field { shape: Shape::Map(_), .. } => Value::Object(Map::new()),
        Field { merge_key: Some(_), .. } => Value::Array(Vec::new()),
        _ => return None,
    };
    Some(merge(old, &empty, live, field?)).filter(|rest| *rest != empty)
}

/// The program's items in its order, with those of others after the item that they followed.
pub fn merge_list(old: &[Value], new: &[Value], live: &[Value], field: Field) -> Vec<Value> {
    let (in_old, in_live, were_ours) = (pair(new, old, field), pair(new, live, field), pair(live, old, field));
    let mut merged: Vec<(Option<usize>, Value)> = Vec::new();
    for ((wanted, before), place) in new.iter().zip(in_old).zip(in_live) {
        let [old, live] = [(before, old), (place, live)].map(|(at, items)| at.map_or(&Value::Null, |at| &items[at]));
        merged.push((place, merge(old, wanted, live, field.item())));
    }
    let mut position = 0;
    for (index, (theirs, was_ours)) in live.iter().zip(were_ours).enumerate() {
        if let Some(ours) = merged.iter().position(|(place, _)| *place == Some(index)) {
            position = ours + 1;
        } else if was_ours.is_none() {
            merged.insert(position, (Some(index), theirs.clone()));
            position += 1;
        }
    }
    merged.into_iter().map(|(_, value)| value).collect()
}

fn difference(from: &Value, to: &Value) -> Value {
    let (Value::Object(from), Value::Object(to)) = (from, to) else { return to.clone() };
    let removed = from.keys().filter(|key| !to.contains_key(*key)).map(|key| (key.clone(), Value::Null));
    let changed = to.iter().filter(|(key, value)| from.get(*key) != Some(value));
    let changed = changed.map(|(key, value)| (key.clone(), difference(from.get(key).unwrap_or(&Value::Null), value)));
    Value::Object(removed.chain(changed).collect())
}

fn holds_list(value: &Value) -> bool {
    value.is_array() || value.as_object().is_some_and(|map| map.values().any(holds_list))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn patched(api_version: &str, [old, new, live]: [Value; 3]) -> Value {
        let object = |spec| json!({"apiVersion": api_version, "kind": "Deployment", "metadata": {"resourceVersion": "7"}, "spec": spec});
        let live = object(live).into();
        patch(&live, &merged(&object(old).into(), &object(new).into(), &live, &[]))
    }

    fn containers(items: Value) -> Value {
        json!({"template": {"spec": {"containers": items}}})
    }

    #[test]
    fn lists_are_merged_by_key_and_keep_the_items_of_others() {
        let old = containers(json!([{"name": "a", "image": "1", "tty": true}, {"name": "dropped"}]));
        let new = containers(json!([{"name": "a", "image": "2"}, {"name": "added"}]));
        let live = containers(
            json!([{"name": "proxy"}, {"name": "a", "image": "1", "tty": true, "stdin": true}, {"name": "dropped"}]),
        );
        let wanted =
            containers(json!([{"name": "proxy"}, {"name": "a", "image": "2", "stdin": true}, {"name": "added"}]));
        assert_eq!(patched("apps/v1", [old, new, live]), json!({"metadata": {"resourceVersion": "7"}, "spec": wanted}));
    }

    #[test]
    fn a_custom_resource_has_its_lists_replaced() {
        let lists = [json!([{"name": "a"}]), json!([{"name": "b"}]), json!([{"name": "a"}, {"name": "theirs"}])];
        assert_eq!(patched("example.com/v1", lists.map(containers))["spec"], containers(json!([{"name": "b"}])));
    }

    #[test]
    fn changing_a_union_clears_its_defaults() {
        let live = json!({"replicas": 4, "strategy": {"type": "RollingUpdate", "rollingUpdate": {"maxSurge": "25%"}}});
        let patch = patched("apps/v1", [json!({}), json!({"strategy": {"type": "Recreate"}}), live]);
        assert_eq!(patch, json!({"spec": {"strategy": {"type": "Recreate", "rollingUpdate": null}}}));
    }

    #[test]
    fn dropping_the_last_entry_of_a_map_keeps_those_of_others() {
        let labels = |labels| json!({"template": {"metadata": {"labels": labels}}});
        let specs =
            [labels(json!({"a": "1"})), json!({"template": {"metadata": {}}}), labels(json!({"a": "1", "b": "2"}))];
        assert_eq!(patched("apps/v1", specs)["spec"], labels(json!({"a": null})));
    }
}
