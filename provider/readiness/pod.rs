//! What the rules and the diagnosis both read in a Pod.

use serde_json::Value;

use super::status::{is_behind, is_true};
use crate::object::{Object, json::items, template};

pub fn is_ready(pod: &Object) -> bool {
    is_true(pod, "Ready")
}

pub fn has_failed(pod: &Object) -> bool {
    pod.str_at("/status/phase") == Some("Failed")
}

pub fn has_ended(pod: &Object) -> bool {
    has_failed(pod) || pod.str_at("/status/phase") == Some("Succeeded")
}

pub fn is_live(pod: &Object) -> bool {
    !pod.is_terminating() && !has_ended(pod)
}

/// Whether the status is known to be about an earlier spec. Pods publish their generation from Kubernetes 1.34 on.
pub fn is_outdated(pod: &Object) -> bool {
    is_behind(pod, pod.int_at("/status/observedGeneration"))
}

pub fn spec(pod: &Object) -> &Value {
    &pod.value()["spec"]
}

/// Init containers first.
pub fn containers(pod: &Object) -> impl Iterator<Item = &Value> {
    template::containers(spec(pod))
}

/// Each container that the kubelet has reported on, with its status. No two containers of a Pod share a name.
pub fn with_status(pod: &Object) -> impl Iterator<Item = (&Value, &Value)> {
    containers(pod).filter_map(move |spec| Some((spec, statuses(pod).find(|status| status["name"] == spec["name"])?)))
}

pub fn statuses(pod: &Object) -> impl Iterator<Item = &Value> {
    pod.list_at("/status/initContainerStatuses").iter().chain(pod.list_at("/status/containerStatuses"))
}

pub fn ports(pod: &Object) -> impl Iterator<Item = &Value> {
    containers(pod).flat_map(|container| items(&container["ports"]))
}

/// Its number in a StatefulSet.
pub fn ordinal(pod: &Object) -> Option<i64> {
    pod.name().rsplit_once('-')?.1.parse().ok()
}
