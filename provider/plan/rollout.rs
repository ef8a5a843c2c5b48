//! Which workloads must restart because a ConfigMap or a Secret has changed in place.
//!
//! A change gets a random token, which says nothing about the data. The ConfigMap's state lists the workloads that have
//! yet to restart for it, and a workload's state the tokens that it has restarted for, so a killed run loses neither.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::state::State;
use crate::{
    object::{
        Gvk, Object, ObjectRef,
        annotation::{AUTONAMED, ROLL_ON_CONFIG_CHANGE},
        pod_needs, template,
    },
    settings::Settings,
};

pub const WORKLOADS: [&str; 3] = ["Deployment", "StatefulSet", "DaemonSet"];

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Rollouts {
    /// Of a ConfigMap or a Secret: its last change.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub change: Option<ConfigChange>,
    /// Of a workload: the last token of each ConfigMap or Secret.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub done: BTreeMap<String, String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ConfigChange {
    /// Such as `ConfigMap shop/settings`.
    pub config: String,
    pub token: String,
    /// The UIDs of the workloads that have yet to restart. `None` until they have been looked for.
    pub pending: Option<Vec<String>>,
}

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

pub fn is_config(gvk: &Gvk) -> bool {
    gvk.is("", "ConfigMap") || gvk.is("", "Secret")
}

pub fn is_workload(gvk: &Gvk) -> bool {
    WORKLOADS.iter().any(|kind| gvk.is("apps", kind))
}

/// One with an automatic name needs none of this: its replacement has another name, which rolls its users.
pub fn is_opted_in(config: &Object, settings: &Settings) -> bool {
    let by_setting = settings.roll_on_config_change && !config.flag(AUTONAMED) && !config.name().is_empty();
    is_config(&config.gvk()) && config.annotation(ROLL_ON_CONFIG_CHANGE).map_or(by_setting, |text| text == "true")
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
