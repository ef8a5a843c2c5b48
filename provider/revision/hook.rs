//! Helm hooks: which objects are hooks, and in what order they run.

use crate::object::{Object, annotation};

pub const WEIGHT: &str = "helm.sh/hook-weight";
const ACTIONS: [&str; 4] = ["install", "upgrade", "delete", "rollback"];

/// The items of an annotation that is a list.
pub fn entries(object: &Object, key: &str) -> Vec<String> {
    let list = object.annotation(key).unwrap_or_default().split(',');
    list.map(|entry| entry.trim().to_lowercase()).filter(|entry| !entry.is_empty()).collect()
}

/// `event` is such as `pre-install`.
pub fn runs_on(object: &Object, event: &str) -> bool {
    entries(object, annotation::HELM_HOOK).iter().any(|entry| entry == event)
}

/// A CRD that still has Helm 2's `crd-install` is none.
pub fn is_hook(object: &Object) -> bool {
    let is_event = |entry: &String| match entry.split_once('-') {
        Some(("pre" | "post", action)) => ACTIONS.contains(&action),
        _ => entry == "test" || entry == "test-success",
    };
    entries(object, annotation::HELM_HOOK).iter().any(is_event)
}

/// Helm waits until these have finished, and for no other hooks.
pub fn runs_to_completion(object: &Object) -> bool {
    object.gvk().is("batch", "Job") || object.gvk().is("", "Pod")
}

/// Helm runs the hooks of one event in this order, and otherwise in the order in which it prints them.
pub fn turn(object: &Object) -> (i64, String) {
    (object.annotation(WEIGHT).and_then(|weight| weight.parse().ok()).unwrap_or(0), object.name().to_owned())
}
