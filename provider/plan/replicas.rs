//! When `replicas` leaves a manifest, the server sets it back to 1, and an autoscaler takes a while to notice.

use crate::object::Object;

const SCALABLE: [(&str, &str); 5] = [
    ("apps", "Deployment"),
    ("apps", "ReplicaSet"),
    ("apps", "StatefulSet"),
    ("", "ReplicationController"),
    ("argoproj.io", "Rollout"),
];

/// The count that the write must leave as it is. An autoscaler usually comes after its workload, so none is looked for.
/// It would not scale up from 0.
pub fn kept_count(old: &Object, new: &Object, live: &Object) -> Option<i64> {
    let gvk = new.gvk();
    let leaves = old.at("/spec/replicas").is_some() && new.at("/spec/replicas").is_none();
    let is_scalable = SCALABLE.iter().any(|(group, kind)| gvk.is(group, kind));
    live.int_at("/spec/replicas").filter(|count| leaves && is_scalable && *count > 1)
}

/// The old manifest for a three-way merge that keeps the count.
pub fn merge_base(old: &Object, new: &Object, live: &Object) -> Object {
    let mut base = old.clone();
    if kept_count(old, new, live).is_some() {
        base.remove(&["spec", "replicas"]);
    }
    base
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_a_count_above_one_that_leaves_a_workload_is_kept() {
        for (kind, counts, expected) in [
            ("Deployment", [Some(3), None, Some(5)], Some(5)),
            ("Deployment", [Some(3), Some(2), Some(3)], None),
            ("Deployment", [None, None, Some(3)], None),
            ("Deployment", [Some(0), None, Some(0)], None),
            ("Widget", [Some(3), None, Some(3)], None),
        ] {
            let [old, new, live] =
                counts.map(|it| Object::new(json!({"apiVersion": "apps/v1", "kind": kind, "spec": {"replicas": it}})));
            assert_eq!(kept_count(&old, &new, &live), expected, "{kind} {counts:?}");
        }
    }
}
