//! `ignoreChanges` in an update. The engine puts the old input at each path, which would undo what a controller has
//! set there since, such as an autoscaler's `replicas`.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::{
    fields::pairing::locate_roughly,
    kinds::{api_types::Field, normalize},
    object::Object,
    ownership,
    property::{PropertyPath, Segment},
};

/// Puts the live value at each ignored path. Under server-side apply, which has a `manager`, a field that only others
/// own is left out instead, so that it stays theirs.
pub fn keep_live_values(inputs: &mut Object, live: &Object, ignored: &[PropertyPath], manager: Option<&str>) {
    let selected = ignored.iter().flat_map(|path| [path.expand(live.value()), path.expand(inputs.value())]);
    for path in selected.flatten().collect::<BTreeSet<_>>() {
        // An index counts the program's items, and others may have put theirs in between.
        let Some(place) = locate_roughly(&path, inputs.value(), live.value(), Field::root(&live.gvk())) else {
            continue;
        };
        let (Some(value), Some((last, parents))) = (place.get(live.value()), path.0.split_last()) else { continue };
        let owners = ownership::owning_entries(live, live.value(), &place);
        let is_given = path.get(inputs.value()).is_some();
        let is_ours = manager.is_some_and(|it| owners.iter().any(|(entry, _)| ownership::is_ours(entry, it)));
        let is_theirs = manager.is_some() && !is_ours && !owners.is_empty();
        if manager.is_some() && !is_given && !is_ours {
            continue;
        }
        match (parent_mut(inputs.value_mut(), parents), last) {
            // Without its key, an item of a list could not be applied at all.
            (Some(Value::Object(map)), Segment::Key(key)) if is_theirs && key != "name" && key != "metadata" => {
                drop(map.remove(key))
            }
            (Some(Value::Object(map)), Segment::Key(key)) => drop(map.insert(key.clone(), value.clone())),
            (Some(parent), _) => last.get_mut(parent).into_iter().for_each(|item| *item = value.clone()),
            (None, _) => {}
        }
    }
    normalize::remove_server_metadata(inputs);
}

/// Makes missing maps on the way, but no list items.
fn parent_mut<'a>(root: &'a mut Value, path: &[Segment]) -> Option<&'a mut Value> {
    let only_keys_from =
        path.iter().rposition(|segment| !matches!(segment, Segment::Key(_))).map_or(0, |last| last + 1);
    path.iter().enumerate().try_fold(root, |node, (depth, segment)| match segment {
        Segment::Key(key) if depth >= only_keys_from => {
            Some(node.as_object_mut()?.entry(key).or_insert_with(|| Value::Object(serde_json::Map::new())))
        }
        _ => segment.get_mut(node),
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn sent(paths: &[&str], manager: Option<&str>) -> Value {
        let live = Object::new(json!({
            "metadata": {"labels": {"a.b/c": "live"}, "managedFields": [
                {"manager": "own", "fieldsV1": {"f:metadata": {"f:labels": {"f:a.b/c": {}}}, "f:spec": {"f:containers": {}}}},
                {"manager": "autoscaler", "fieldsV1": {"f:spec": {"f:replicas": {}}}},
            ]},
            "spec": {"replicas": 5, "containers": [{"image": "live"}, {"image": "sidecar"}]},
        }));
        let mut inputs = Object::new(json!({"spec": {"replicas": 1, "containers": [{"image": "old"}]}}));
        let paths: Vec<_> = paths.iter().map(|path| path.parse().unwrap()).collect();
        keep_live_values(&mut inputs, &live, &paths, manager);
        inputs.into_value()
    }

    #[test]
    fn a_field_of_another_manager_is_left_to_it() {
        assert_eq!(sent(&["spec.replicas"], Some("own"))["spec"].get("replicas"), None);
        assert_eq!(sent(&["spec.replicas"], None)["spec"]["replicas"], 5);
    }

    #[test]
    fn an_index_does_not_count_an_injected_item() {
        let pod =
            |containers| Object::new(json!({"apiVersion": "v1", "kind": "Pod", "spec": {"containers": containers}}));
        let live = pod(json!([{"name": "proxy", "image": "proxy"}, {"name": "main", "image": "live"}]));
        let mut inputs = pod(json!([{"name": "main", "image": "old"}]));
        keep_live_values(&mut inputs, &live, &["spec.containers[0].image".parse().unwrap()], None);
        assert_eq!(inputs, pod(json!([{"name": "main", "image": "live"}])));
    }

    #[test]
    fn wildcards_indexes_and_quoted_keys_work() {
        let sent = sent(&["spec.containers[*].image", "metadata.labels[\"a.b/c\"]"], Some("own"));
        assert_eq!(sent["spec"]["containers"], json!([{"image": "live"}]));
        assert_eq!(sent["metadata"], json!({"labels": {"a.b/c": "live"}}));
    }
}
