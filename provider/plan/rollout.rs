//! Which workloads must restart because a ConfigMap or a Secret has changed in place.
//!
//! A change gets a random token, which says nothing about the data. The ConfigMap's state lists the workloads that have
//! yet to restart for it, and a workload's state the tokens that it has restarted for, so a killed run loses neither.

use std::collections::BTreeMap;

use super::state::State;
use crate::{
    object::{Gvk, Object, ObjectRef, pod_needs, template},
    ownership::rollouts::{ConfigChange, Rollouts},
};

pub const WORKLOADS: [&str; 3] = ["Deployment", "StatefulSet", "DaemonSet"];

impl Rollouts {
    /// A run that was killed after its write has left new data that no workload has restarted for. `before` is the
    /// inputs before the refresh, if they have opted in.
    pub fn refreshed(self, before: Option<&Object>, now: &State, token: impl FnOnce() -> String) -> Self {
        let is_new = before.is_some_and(|before| has_new_data(before, &now.inputs));
        if is_new { Self { change: Some(ConfigChange::new(&now.live, token())), ..self } } else { self }
    }
}

impl ConfigChange {
    pub fn new(config: &Object, token: String) -> Self {
        Self { config: config.reference().to_string(), token, pending: None }
    }

    pub fn is_owed_by(&self, uid: &str, done: &BTreeMap<String, String>) -> bool {
        self.pending.iter().flatten().any(|it| it == uid) && done.get(&self.config) != Some(&self.token)
    }
}

pub fn is_workload(gvk: &Gvk) -> bool {
    WORKLOADS.iter().any(|kind| gvk.is("apps", kind))
}

pub fn has_new_data(old: &Object, new: &Object) -> bool {
    let data = |object: &Object, key: &str| object.value()[key].clone();
    ["data", "binaryData"].iter().any(|key| data(old, key) != data(new, key))
}

/// By `env`, `envFrom`, a volume or a projection. A pull secret is read anew for each pull.
pub fn uses(workload: &Object, config: &ObjectRef) -> bool {
    pod_needs::all(template::spec(workload)).iter().any(|it| it.is_to(config) && !it.is_pull_secret())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn every_way_of_using_a_config_counts_for_its_own_kind_alone() {
        let named = json!({"name": "login"});
        for (kind, pod) in [
            ("Secret", json!({"containers": [{"env": [{"valueFrom": {"secretKeyRef": named}}]}]})),
            ("Secret", json!({"initContainers": [{"envFrom": [{"secretRef": named}]}]})),
            ("Secret", json!({"volumes": [{"secret": {"secretName": "login"}}]})),
            ("Secret", json!({"volumes": [{"projected": {"sources": [{"secret": named}]}}]})),
            ("ConfigMap", json!({"containers": [{"env": [{"valueFrom": {"configMapKeyRef": named}}]}]})),
            ("ConfigMap", json!({"containers": [{"envFrom": [{"configMapRef": named}]}]})),
            ("ConfigMap", json!({"volumes": [{"name": "other", "configMap": named}]})),
            ("ConfigMap", json!({"volumes": [{"projected": {"sources": [{"configMap": named}]}}]})),
            ("", json!({"imagePullSecrets": [named], "volumes": [{"name": "login", "emptyDir": {}}]})),
        ] {
            let workload = Object::new(json!({"spec": {"template": {"spec": pod}}}));
            for (other, name) in [("Secret", "login"), ("ConfigMap", "login"), (kind, "other")] {
                let config = ObjectRef::new(Gvk::new("v1", other), None, name);
                assert_eq!(uses(&workload, &config), (other, name) == (kind, "login"), "{config} in {pod}");
            }
        }
    }

    #[test]
    fn only_a_listed_workload_that_has_not_restarted_owes_it() {
        let change = ConfigChange { config: "Secret a".into(), token: "2".into(), pending: Some(vec!["web".into()]) };
        let done = |token: &str| [("Secret a".to_owned(), token.to_owned())].into();
        assert!(change.is_owed_by("web", &done("1")) && change.is_owed_by("web", &BTreeMap::new()));
        assert!(!change.is_owed_by("web", &done("2")) && !change.is_owed_by("created since", &BTreeMap::new()));
    }
}
