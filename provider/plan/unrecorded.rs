//! A write of a resource's own that its state lacks, because the run was killed while it waited.

use serde_json::{Value, json};

use super::{drift, last_ready::looks_ready, rollout::is_workload, state::State};
use crate::{
    fields::merge,
    kinds::replacement::is_config,
    object::{Gvk, Object, json::text, template},
    ownership::{entries, is_direct, is_ours, our_fields, owning_entries},
};

/// Those whose update waits for a rollout. A Job's template cannot change in place.
pub fn is_looked_for(gvk: &Gvk) -> bool {
    is_config(gvk) || (template::path(gvk).is_some() && !matches!(gvk.kind.as_str(), "Job" | "Pod"))
}

/// As much of an object as [`has_write`] reads.
pub fn trim(live: &Object) -> Object {
    let without_fields =
        |entry: &Value| json!({"manager": entry["manager"], "operation": entry["operation"], "time": entry["time"]});
    let writes: Vec<_> = entries(live).iter().filter(|it| is_direct(it)).map(without_fields).collect();
    json!({"metadata": {"uid": live.uid(), "generation": live.generation(), "managedFields": writes}}).into()
}

/// The server dates a manager's entry whenever that manager changes something, and at no other time.
pub fn has_write(state: &State, live: &Object) -> bool {
    let stored = &state.live;
    let is_own = |entry: &&Value| entry["manager"] == state.manager() && is_direct(entry) && entry["time"].is_string();
    let is_later = |entry: &Value| {
        let mut earlier = entries(stored).iter().filter(is_own).filter(|it| it["operation"] == entry["operation"]);
        earlier.all(|it| text(&it["time"]) < text(&entry["time"]))
    };
    let is_newer = live.generation().is_none_or(|now| Some(now) > stored.generation()) && !entries(stored).is_empty();
    is_looked_for(&stored.gvk())
        && live.uid() == stored.uid()
        && (state.has_unrecorded_write || (is_newer && entries(live).iter().filter(is_own).any(is_later)))
}

/// Whether such writes have ended where they began, as when a workload has gone back, and it is ready.
pub fn is_settled(state: &State, live: &Object) -> bool {
    is_workload(&live.gvk()) && has_left_nothing(state, live) && looks_ready(live)
}

/// Whether the resource's fields are all as they are stored, and none has been removed.
pub fn has_left_nothing(state: &State, live: &Object) -> bool {
    let was_altered = drift::altered(&state.inputs, &state.live);
    let is_by_others = |path| {
        let owners = owning_entries(live, state.inputs.value(), path);
        !owners.is_empty() && owners.iter().all(|(entry, _)| !is_ours(entry, state.manager()))
    };
    let mut ours = Object::new(our_fields(live, state.manager()));
    ours.remove(&["status"]);
    !state.has_unrecorded_write
        && is_part_of(ours.value(), state.live.value())
        && drift::altered(&state.inputs, live).iter().all(|path| was_altered.contains(path) || is_by_others(path))
}

/// The items of a list must be in the same order.
fn is_part_of(part: &Value, whole: &Value) -> bool {
    match (part, whole) {
        (Value::Object(fields), Value::Object(_) | Value::Null) => {
            fields.iter().all(|(key, field)| is_part_of(field, &whole[key]))
        }
        (Value::Array(some), Value::Array(all)) => {
            let mut rest = all.iter();
            some.iter().all(|item| rest.any(|it| is_part_of(item, it)))
        }
        _ => part == whole,
    }
}

/// The live object without what such a write has added, which a three-way merge would take for someone else's.
pub fn undone(state: &State, new: &Object, live: &Object) -> Object {
    let mut rest = live.clone();
    if has_write(state, live) {
        let mut ours = Object::new(our_fields(live, state.manager()));
        ours.remove(&["spec", "replicas"]);
        // After a refresh, the stored copy has the additions too.
        merge::remove_dropped(&ours, if state.has_unrecorded_write { new } else { &state.live }, &mut rest);
    }
    rest
}

#[cfg(test)]
mod tests {
    use super::*;

    fn deployment(uid: &str, generation: i64, writes: &[(&str, &str)]) -> Object {
        let entry = |(manager, time): &(&str, &str)| json!({"manager": manager, "operation": "Apply", "time": time});
        let writes: Vec<_> = writes.iter().map(entry).collect();
        let metadata = json!({"uid": uid, "generation": generation, "managedFields": writes});
        json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": metadata}).into()
    }

    #[test]
    fn a_write_has_left_something_if_it_has_changed_added_moved_or_removed_a_field() {
        let with = |names: &[&str], replicas: i64, scaler: &str| {
            let key = |name: &&str| (format!("k:{{\"name\":\"{name}\"}}"), json!({".": {}, "f:name": {}}));
            let owned =
                json!({"f:template": {"f:spec": {"f:containers": Value::Object(names.iter().map(key).collect())}}});
            let entry = |manager, spec| json!({"manager": manager, "operation": "Apply", "fieldsV1": {"f:spec": spec}});
            let containers: Vec<_> = names.iter().map(|name| json!({"name": name})).collect();
            let mut object = deployment("a", 1, &[]);
            object.set(&["metadata", "managedFields"], [entry("own", owned), entry(scaler, json!({"f:replicas": {}}))]);
            object.set(&["spec"], json!({"replicas": replicas, "template": {"spec": {"containers": containers}}}));
            object
        };
        let live = with(&["a", "b"], 1, "own");
        let inputs = json!({"apiVersion": "apps/v1", "kind": "Deployment", "spec": live.at("/spec")}).into();
        let state = State { live, inputs, field_manager: Some("own".into()), ..State::default() };
        for (case, live, expected) in [
            ("the same", with(&["a", "b"], 1, "own"), true),
            ("scaled by another", with(&["a", "b"], 5, "autoscaler"), true),
            ("changed", with(&["a", "b"], 5, "own"), false),
            ("added", with(&["a", "b", "c"], 1, "own"), false),
            ("moved", with(&["b", "a"], 1, "own"), false),
            ("removed", with(&["a"], 1, "own"), false),
        ] {
            assert_eq!(has_left_nothing(&state, &live), expected, "{case}");
        }
    }

    #[test]
    fn only_a_later_write_of_the_resources_own_manager_counts() {
        let live = deployment("a", 2, &[("own", "1")]);
        let state = State { live, field_manager: Some("own".into()), ..State::default() };
        for (case, live, expected) in [
            ("killed", deployment("a", 3, &[("own", "2")]), true),
            ("scaled or patched", deployment("a", 3, &[("own", "1"), ("other", "2")]), false),
            ("an older copy", deployment("a", 1, &[("own", "0")]), false),
            ("another object", deployment("b", 3, &[("own", "2")]), false),
        ] {
            assert_eq!(has_write(&state, &trim(&live)), expected, "{case}");
        }
    }
}
