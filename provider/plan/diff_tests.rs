use serde_json::{Value, json};

use super::*;
use crate::{
    environment::Environment,
    property::{
        Properties,
        value::{UNKNOWN, secret},
    },
};

/// An object of the kind, named `shop/a` unless `body` has metadata.
fn object(kind: &str, body: Value) -> Value {
    let (api_version, kind) = kind.rsplit_once('/').unwrap();
    let mut object = json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": "a", "namespace": "shop"}});
    object.as_object_mut().unwrap().extend(body.as_object().unwrap().clone());
    object
}

struct Case {
    old: Value,
    live: Value,
    settings: Value,
    ignored: Vec<PropertyPath>,
    is_patch: bool,
    manager: &'static str,
}

impl Case {
    fn new(old: Value) -> Self {
        Self {
            live: old.clone(),
            old,
            settings: json!({}),
            ignored: vec![],
            is_patch: false,
            manager: "pulumi-kubernetes",
        }
    }

    fn diff(&self, new: Value) -> Diff {
        let mut state = self.live.clone();
        state["__inputs"] = self.old.clone();
        state["metadata"]["uid"] = "u".into();
        state["metadata"]["managedFields"] = json!([{"manager": self.manager}]);
        let settings = Settings::new(&Properties::from_value(self.settings.clone()), &Environment::default()).unwrap();
        let (state, new) = (State::new(Properties::from_value(state)), Inputs::new(Properties::from_value(new)));
        diff(state, new, self.is_patch, &self.ignored, &settings).diff
    }

    /// Each changed path, with `!` after one that replaces.
    fn changes(&self, new: Value) -> Vec<String> {
        self.diff(new)
            .changes
            .iter()
            .map(|(path, it)| format!("{path}{}", if it.replaces { "!" } else { "" }))
            .collect()
    }
}

const NONE: [&str; 0] = [];

fn job(pod: Value) -> Value {
    object("batch/v1/Job", json!({"spec": {"template": {"spec": pod}}}))
}

#[test]
fn the_stored_live_object_shows_drift_but_not_defaults() {
    let deployment = |spec| object("apps/v1/Deployment", json!({"spec": spec}));
    let case = Case {
        live: deployment(json!({"replicas": 5, "revisionHistoryLimit": 10})),
        ..Case::new(deployment(json!({"replicas": 1})))
    };
    assert_eq!(case.changes(case.old.clone()), ["spec.replicas"]);
    assert_eq!(case.changes(deployment(json!({"replicas": 5.0}))), NONE);
    assert_eq!(
        Case { ignored: vec!["spec.*".parse().unwrap()], ..case }.changes(deployment(json!({"replicas": 2}))),
        NONE
    );
}

#[test]
fn spelling_is_no_diff_but_a_meaningful_false_is() {
    let case =
        Case::new(job(json!({"containers": [{"env": [{"name": "A"}], "resources": {"limits": {"cpu": "500m"}}}]})));
    let containers = json!([{"env": [{"name": "A", "value": ""}], "resources": {"limits": {"cpu": 0.5}}}]);
    assert_eq!(case.changes(job(json!({"containers": containers, "hostNetwork": false, "volumes": []}))), NONE);
    assert_eq!(
        case.changes(job(json!({"containers": containers, "automountServiceAccountToken": false}))),
        ["spec.template.spec.automountServiceAccountToken!"]
    );
}

#[test]
fn spelling_out_or_dropping_a_default_replaces_nothing() {
    let (bare, spelled) = (job(json!({"hostname": "h"})), job(json!({"hostname": "h", "dnsPolicy": "ClusterFirst"})));
    let case = Case { live: spelled.clone(), ..Case::new(bare.clone()) };
    assert_eq!(case.changes(spelled.clone()), ["spec.template.spec.dnsPolicy"]);
    assert_eq!(Case::new(spelled.clone()).changes(bare), ["spec.template.spec.dnsPolicy"]);
    assert_eq!(Case { manager: "kubectl", ..case }.changes(spelled), NONE, "an import matches such a program");
}

#[test]
fn an_empty_namespace_is_default_and_a_cluster_scoped_one_is_nothing() {
    let named = |kind, metadata| object(kind, json!({"metadata": metadata}));
    let case = Case::new(named("v1/ConfigMap", json!({"name": "a", "namespace": "default"})));
    assert_eq!(case.changes(named("v1/ConfigMap", json!({"name": "a"}))), NONE);
    assert_eq!(case.changes(object("v1/ConfigMap", json!({}))), ["metadata.namespace!"]);
    for kind in ["v1/Namespace", "example.com/v1/Global"] {
        assert_eq!(Case::new(named(kind, json!({"name": "a"}))).changes(object(kind, json!({}))), NONE);
    }
}

#[test]
fn the_data_of_a_named_config_map_changes_in_place_unless_it_is_immutable_or_opts_out() {
    let config_map = |text, immutable| object("v1/ConfigMap", json!({"data": {"k": text}, "immutable": immutable}));
    let case = Case::new(config_map("1", false));
    assert_eq!(case.changes(config_map("2", false)), ["data.k"]);
    assert_eq!(case.changes(config_map("2", true)), ["data.k", "immutable"]);
    assert!(Case::new(config_map("1", true)).diff(config_map("2", false)).delete_before_replace);
    for setting in ["rollOnConfigChange", "enableConfigMapMutable"] {
        let case = Case { settings: json!({setting: false}), ..Case::new(config_map("1", false)) };
        assert_eq!(case.changes(config_map("2", false)), ["data.k!"]);
        assert!(case.diff(config_map("2", false)).delete_before_replace);
    }
    let case = Case { settings: json!({"enableConfigMapMutable": true}), ..case };
    assert_eq!(case.changes(config_map("2", false)), ["data.k"]);
    assert_eq!(case.changes(config_map("2", true)), ["data.k!", "immutable"]);
    assert_eq!(
        Case { is_patch: true, ..Case::new(config_map("1", false)) }.changes(config_map("2", false)),
        ["data.k"]
    );
}

#[test]
fn an_automatic_name_is_replaced_before_it_is_deleted() {
    let metadata = json!({"name": "a-1", "namespace": "shop", "annotations": {AUTONAMED: "true"}});
    let pod = |image| object("v1/Pod", json!({"metadata": metadata, "spec": {"containers": [{"image": image}]}}));
    let diff = Case::new(pod("1")).diff(pod("2"));
    assert!(diff.replaces() && !diff.delete_before_replace);
}

#[test]
fn writing_down_a_generated_name_is_no_replacement() {
    let with = |metadata| object("v1/ConfigMap", json!({"metadata": metadata}));
    let live = with(json!({"generateName": "a-", "name": "a-x", "namespace": "shop"}));
    let case = Case { live: live.clone(), ..Case::new(with(json!({"generateName": "a-", "namespace": "shop"}))) };
    assert_eq!(case.changes(case.old.clone()), NONE);
    assert_eq!(case.changes(live), NONE);
}

#[test]
fn an_unknown_is_a_change_and_may_be_a_replacement() {
    let case = Case::new(job(json!({"hostname": "h"})));
    assert_eq!(case.changes(object("batch/v1/Job", json!({"spec": UNKNOWN}))), ["spec!"]);
    assert_eq!(
        case.changes(object("batch/v1/Job", json!({"metadata": secret(json!(UNKNOWN))}))),
        ["metadata!", "spec"]
    );
}

#[test]
fn another_api_version_is_an_update() {
    let case = Case::new(object("policy/v1beta1/PodDisruptionBudget", json!({"spec": {"minAvailable": 1}})));
    let new = object("policy/v1/PodDisruptionBudget", json!({"spec": {"minAvailable": 2}}));
    assert_eq!(case.changes(new), ["apiVersion", "spec.minAvailable"]);
}

#[test]
fn a_value_that_becomes_secret_is_stored_again() {
    let config_map = |value| object("v1/ConfigMap", json!({"data": {"k": value}}));
    let diff = Case::new(config_map(json!("v"))).diff(config_map(secret(json!("v"))));
    assert!(diff.forced && diff.changes.is_empty());
    assert!(!Case::new(config_map(secret(json!("v")))).diff(config_map(secret(json!("v")))).forced);
}
