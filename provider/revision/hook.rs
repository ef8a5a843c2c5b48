//! Helm hooks: which objects are hooks, and in what order they run.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::object::{
    Object, annotation,
    json::{items, text},
};

pub const WEIGHT: &str = "helm.sh/hook-weight";
pub const BEFORE_CREATION: &str = "before-hook-creation";
pub const ON_SUCCESS: &str = "hook-succeeded";
pub const ON_FAILURE: &str = "hook-failed";
const ACTIONS: [&str; 4] = ["install", "upgrade", "delete", "rollback"];

/// What makes a revision.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    Install,
    Upgrade,
    Rollback,
}

impl Action {
    pub fn verb(self) -> &'static str {
        match self {
            Self::Install => "install",
            Self::Upgrade => "upgrade",
            Self::Rollback => "rollback",
        }
    }

    /// The hook events before and after the objects are written.
    pub fn events(self) -> [String; 2] {
        ["pre", "post"].map(|phase| format!("{phase}-{}", self.verb()))
    }
}

/// One hook of a record, as Helm has read its annotations.
#[derive(Clone, Debug)]
pub struct Hook {
    pub name: String,
    pub weight: i64,
    pub events: Vec<String>,
    pub delete_policies: Vec<String>,
    /// Several only for a list.
    pub objects: Vec<Object>,
    /// How its last run ended, if it has.
    pub phase: Option<Phase>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Phase {
    Succeeded,
    Failed,
}

impl Hook {
    pub fn new(stored: &Value, objects: Vec<Object>) -> Self {
        let texts = |key| items(&stored[key]).iter().map(|it| text(it).to_owned()).collect::<Vec<_>>();
        Self {
            name: text(&stored["name"]).to_owned(),
            weight: stored["weight"].as_i64().unwrap_or(0),
            events: texts("events"),
            delete_policies: Some(texts("delete_policies"))
                .filter(|it| !it.is_empty())
                .unwrap_or(vec![BEFORE_CREATION.into()]),
            phase: Phase::deserialize(&stored["last_run"]["phase"]).ok(),
            objects,
        }
    }

    pub fn runs_on(&self, event: &str) -> bool {
        self.events.iter().any(|it| it == event)
    }

    pub fn has_policy(&self, policy: &str) -> bool {
        self.delete_policies.iter().any(|it| it == policy)
    }
}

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

pub fn is_running(hook: &Object) -> bool {
    match hook.kind() {
        "Pod" => hook.str_at("/status/phase") == Some("Running"),
        // A Pod that cannot start does no work that could be cut short.
        _ => hook.int_at("/status/ready").or(hook.int_at("/status/active")).is_some_and(|pods| pods > 0),
    }
}

/// Helm runs the hooks of one event in this order, and otherwise in the order in which it prints them.
pub fn turn(object: &Object) -> (i64, String) {
    (object.annotation(WEIGHT).and_then(|weight| weight.parse().ok()).unwrap_or(0), object.name().to_owned())
}
