//! Which workloads must restart because a ConfigMap or a Secret has changed in place.
//!
//! A change gets a random token, which says nothing about the data. The ConfigMap's state lists the workloads that have
//! yet to restart for it, and a workload's state the tokens that it has restarted for, so a killed run loses neither.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    config_use::{Use, use_of},
    state::State,
};
use crate::{
    kinds::normalize::normalize,
    object::{Gvk, Object, ObjectRef, annotation::ROLL_ON_CONFIG_CHANGE},
    ownership::{
        self,
        rollouts::{ConfigChange, Rollouts},
    },
    property::{PropertyPath, value::is_unknown},
    readiness::workload::job_failure,
};

pub const WORKLOADS: [&str; 3] = ["Deployment", "StatefulSet", "DaemonSet"];
const DATA: [&str; 2] = ["data", "binaryData"];

impl Rollouts {
    /// A run that was killed after its write has left new data that no workload has restarted for. `before` is the
    /// inputs before the refresh, if they roll anything.
    pub fn refreshed(mut self, before: Option<&Object>, now: &State, token: impl FnOnce() -> String) -> Self {
        let Some(mut before) = before.filter(|it| !it.kind().is_empty()).cloned() else { return self };
        normalize(&mut before);
        let is_ours = |field: &str, key: &str| {
            now.live.value()[field][key].is_null() || is_written_by(now.manager(), &now.live, field, key)
        };
        let keys = differing_keys(&before, &now.inputs, is_ours);
        if !keys.is_empty() {
            self.change = Some(ConfigChange::after(self.change, now.live.reference(), token(), Some(keys)));
        }
        self
    }
}

impl ConfigChange {
    /// It takes over what the `last` change is still owed.
    pub fn after(last: Option<Self>, config: impl ToString, token: String, keys: Option<BTreeSet<String>>) -> Self {
        let mut change = Self { config: config.to_string(), token, keys, ..Self::default() };
        let Some(last) = last else { return change };
        change.earlier = last.earlier;
        match last.pending {
            Some(pending) => change.earlier.extend(pending.into_iter().map(|uid| (uid, last.token.clone()))),
            None => change.keys = change.keys.zip(last.keys).map(|(new, old)| &new | &old),
        }
        change
    }

    /// The token that a workload must restart for, or has.
    pub fn token_for(&self, uid: &str) -> Option<&String> {
        if self.pending.iter().flatten().any(|it| it == uid) { Some(&self.token) } else { self.earlier.get(uid) }
    }

    pub fn is_owed_by(&self, uid: &str, done: &BTreeMap<String, String>) -> bool {
        self.token_for(uid).is_some_and(|token| done.get(&self.config) != Some(token))
    }

    pub fn is_open(&self) -> bool {
        self.pending.as_ref().is_none_or(|pending| !pending.is_empty()) || !self.earlier.is_empty()
    }

    pub fn retain(&mut self, is_kept: impl Fn(&str) -> bool) {
        self.pending.iter_mut().for_each(|pending| pending.retain(|uid| is_kept(uid)));
        self.earlier.retain(|uid, _| is_kept(uid));
    }
}

pub fn is_workload(gvk: &Gvk) -> bool {
    WORKLOADS.iter().any(|kind| gvk.is("apps", kind))
}

/// Only a new one of these has new Pods.
pub fn runs_once(gvk: &Gvk) -> bool {
    gvk.is("batch", "Job") || gvk.is("", "Pod")
}

/// The keys whose value an update changes. `None` in a preview that does not know them yet.
pub fn changed_keys(old: &State, new: &Object, ignored: &[PropertyPath]) -> Option<BTreeSet<String>> {
    let counts = |field: &str, key: &str| {
        let path = PropertyPath::of_keys(&[field, key]);
        old.live.value()[field][key] != new.value()[field][key] && !ignored.iter().any(|it| it.covers(&path))
    };
    DATA.iter().all(|field| !is_unknown(&new.value()[field])).then(|| differing_keys(&old.inputs, new, counts))
}

/// The keys that an update puts back, after a killed run has changed them.
pub fn undone_keys(old: &State, new: &Object, live: &Object) -> BTreeSet<String> {
    let is_set = |field: &str, key: &str| !new.value()[field][key].is_null();
    differing_keys(live, new, |field, key| is_set(field, key) || is_written_by(old.manager(), live, field, key))
}

fn is_written_by(manager: &str, live: &Object, field: &str, key: &str) -> bool {
    let owners = ownership::owning_entries(live, live.value(), &PropertyPath::of_keys(&[field, key]));
    owners.iter().any(|(entry, _)| ownership::is_ours(entry, manager))
}

pub fn differing_keys(old: &Object, new: &Object, counts: impl Fn(&str, &str) -> bool) -> BTreeSet<String> {
    let mut found = BTreeSet::new();
    for field in DATA {
        let (old, new) = (&old.value()[field], &new.value()[field]);
        let keys = [old, new].into_iter().filter_map(|it| it.as_object()).flat_map(|it| it.keys());
        found.extend(keys.filter(|key| old[key] != new[key] && counts(field, key)).cloned());
    }
    found
}

/// Whether a workload gets new Pods for a change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Need {
    No,
    /// If it takes the name from the resource's outputs, since a replacement then replaced it too.
    IfDependent,
    Yes,
}

/// `is_eager` is `rollOnConfigChange`.
pub fn need(workload: &Object, config: &ObjectRef, keys: Option<&BTreeSet<String>>, is_eager: bool) -> Need {
    match use_of(workload, config, keys) {
        _ if is_left_alone(workload) => Need::No,
        Use::None => Need::No,
        Use::AtStart => Need::Yes,
        Use::Mounted if is_eager => Need::Yes,
        Use::Mounted | Use::Named => Need::IfDependent,
    }
}

/// For a Job or a Pod that takes the resource's outputs. A Job that is still running is never ended.
pub fn runs_again(live: &Object, config: &ObjectRef, keys: Option<&BTreeSet<String>>) -> bool {
    let has_ended = live.condition("Complete").is_some_and(|it| it.is_true()) || job_failure(live).is_some();
    !is_left_alone(live) && if live.kind() == "Job" { has_ended } else { use_of(live, config, keys) == Use::AtStart }
}

pub fn is_left_alone(workload: &Object) -> bool {
    workload.is_terminating() || workload.annotation(ROLL_ON_CONFIG_CHANGE) == Some("false")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_whole_mount_rolls_on_request_and_a_job_runs_again_only_once_it_has_ended() {
        let variables = json!({"containers": [{"envFrom": [{"configMapRef": {"name": "a"}}]}]});
        let volume = json!({"volumes": [{"configMap": {"name": "a"}}]});
        for (kind, pod, circumstance, expected) in [
            ("Deployment", &variables, "", Need::Yes),
            ("Deployment", &variables, "false", Need::No),
            ("Deployment", &volume, "", Need::IfDependent),
            ("Deployment", &volume, "eager", Need::Yes),
            ("Job", &volume, "Complete", Need::Yes),
            ("Job", &variables, "eager", Need::No),
        ] {
            let workload = Object::new(json!({
                "kind": kind,
                "metadata": {"annotations": {ROLL_ON_CONFIG_CHANGE: circumstance}},
                "spec": {"template": {"spec": pod}},
                "status": {"conditions": [{"type": circumstance, "status": "True"}]},
            }));
            let config = ObjectRef::new(Gvk::new("v1", "ConfigMap"), None, "a");
            let found = match kind {
                "Job" if runs_again(&workload, &config, None) => Need::Yes,
                "Job" => Need::No,
                _ => need(&workload, &config, None, circumstance == "eager"),
            };
            assert_eq!(found, expected, "{kind} {pod} {circumstance}");
        }
    }

    #[test]
    fn only_a_listed_workload_that_has_not_restarted_owes_it_and_a_later_change_keeps_the_debt() {
        let secret = Object::new(json!({"kind": "Secret", "metadata": {"name": "a"}}));
        let next = |last, token: &str, pending: &[&str]| ConfigChange {
            pending: Some(pending.iter().map(|it| (*it).to_owned()).collect()),
            ..ConfigChange::after(last, secret.reference(), token.into(), None)
        };
        let done = |token: &str| [("Secret a".to_owned(), token.to_owned())].into();
        let first = next(None, "2", &["web"]);
        for change in [first.clone(), next(Some(first), "3", &[])] {
            assert!(change.is_owed_by("web", &done("1")) && change.is_owed_by("web", &BTreeMap::new()));
            assert!(!change.is_owed_by("web", &done("2")) && !change.is_owed_by("created since", &BTreeMap::new()));
        }
    }
}
