//! The Pods that an object makes.

use serde_json::Value;

use super::{Gvk, Object, json::items};

/// Every kind that makes Pods, but for those that a Deployment or a CronJob makes in turn.
pub const WORKLOADS: [(&str, &str); 5] = [
    ("apps/v1", "Deployment"),
    ("apps/v1", "StatefulSet"),
    ("apps/v1", "DaemonSet"),
    ("batch/v1", "CronJob"),
    ("batch/v1", "Job"),
];

/// The keys that lead from an object to what has its Pods' `metadata` and `spec`.
pub fn path(gvk: &Gvk) -> Option<&'static [&'static str]> {
    match (gvk.group.as_str(), gvk.kind.as_str()) {
        ("", "Pod") => Some(&[]),
        ("batch", "CronJob") => Some(&["spec", "jobTemplate", "spec", "template"]),
        ("apps", "DaemonSet" | "Deployment" | "ReplicaSet" | "StatefulSet")
        | ("batch", "Job")
        | ("", "ReplicationController") => Some(&["spec", "template"]),
        _ => None,
    }
}

/// The Pod that an object is, or that it makes copies of. A custom kind is taken to keep it where a Deployment does.
pub fn of(object: &Object) -> Option<&Value> {
    let path = path(&object.gvk()).unwrap_or(&["spec", "template"]);
    path.iter().try_fold(object.value(), |node, key| node.get(key)).filter(|it| !it.is_null())
}

/// Null for an object that makes no Pods.
pub fn spec(object: &Object) -> &Value {
    of(object).map_or(&Value::Null, |template| &template["spec"])
}

/// Init containers first.
pub fn containers(pod_spec: &Value) -> impl Iterator<Item = &Value> {
    items(&pod_spec["initContainers"]).iter().chain(items(&pod_spec["containers"]))
}

/// Sidecars and the main containers.
pub fn lasting_containers(pod_spec: &Value) -> impl Iterator<Item = &Value> {
    let sidecars = items(&pod_spec["initContainers"]).iter().filter(|it| it["restartPolicy"] == "Always");
    sidecars.chain(items(&pod_spec["containers"]))
}

/// How many Pods it runs at once, at least. What is not known yet may be nothing.
pub fn replicas(object: &Object) -> i64 {
    let own = &object.value()["spec"];
    let spec = own.get("jobTemplate").map_or(own, |it| &it["spec"]);
    let count = |field: &str| if spec[field].is_null() { 1 } else { spec[field].as_i64().unwrap_or(0) };
    let is_held = [&own["paused"], &own["suspend"], &spec["suspend"]].iter().any(|it| !it.is_null() && **it != false);
    match object.kind() {
        _ if is_held || of(object).is_none() => 0,
        "CronJob" | "Job" => count("parallelism").min(spec["completions"].as_i64().unwrap_or(i64::MAX)),
        _ => count("replicas"),
    }
}
