//! Objects that do not go.

use super::*;
use crate::diagnosis::{Remaining, remaining_types};

fn held(object: Value, finalizers: &[&str]) -> Value {
    let metadata = json!({"deletionTimestamp": BEGAN, "deletionGracePeriodSeconds": 300, "finalizers": finalizers});
    merged(object, json!({"metadata": metadata}))
}

#[test]
fn a_workload_is_held_by_what_holds_its_pods() {
    let pod = |name, finalizers| held(pod(name, json!({}), running(false)), finalizers);
    let scene = Scene::new([
        held(replica_set(), &["foregroundDeletion"]),
        pod("api-a", &[]),
        pod("api-b", &[]),
        pod("api-c", &["example.com/drain"]),
        node("True", ""),
    ]);
    let expected = [
        r#"Pod "api-a" is still stopping, with a grace period of 300s (2 Pods)"#,
        r#"Pod "api-c" is held by finalizer "example.com/drain" (1 Pod)"#,
    ];
    assert_eq!(scene.causes(), expected);
}

#[test]
fn a_rollout_that_recreates_is_held_by_its_old_pod() {
    let deployment = controller("Deployment", json!({"spec": {"strategy": {"type": "Recreate"}}}));
    let scene = Scene::new([deployment, held(pod("api-a", json!({}), running(false)), &[]), node("Unknown", "silent")]);
    assert_eq!(scene.causes(), [r#"node "node" is not ready: silent (1 Pod)"#]);
}

#[test]
fn a_claim_names_the_pods_that_use_it() {
    let claim = held(object("v1", "PersistentVolumeClaim", "data", json!({})), &["kubernetes.io/pvc-protection"]);
    let user =
        object("v1", "Pod", "db-0", json!({"spec": {"volumes": [{"persistentVolumeClaim": {"claimName": "data"}}]}}));
    assert_eq!(
        Scene::new([claim, user, object("v1", "Pod", "other", json!({}))]).causes(),
        [r#"finalizer "kubernetes.io/pvc-protection" holds it while it is used by Pod "db-0""#]
    );
}

#[test]
fn a_definition_names_its_instances() {
    let spec =
        json!({"group": "example.com", "names": {"kind": "Widget"}, "versions": [{"name": "v1", "served": true}]});
    let crd =
        global("apiextensions.k8s.io/v1", "CustomResourceDefinition", "widgets.example.com", json!({"spec": spec}));
    let widget = held(object("example.com/v1", "Widget", "first", json!({})), &["example.com/clean"]);
    let findings = Scene::new([held(crd, &["customresourcecleanup.apiextensions.k8s.io"]), widget]).findings();
    assert_eq!(findings[0].cause, r#"Widget "first" is held by finalizer "example.com/clean""#);
    assert!(findings[0].next.as_ref().unwrap().ends_with("kubectl -n shop edit widget.example.com first"));
}

#[test]
fn a_namespace_reads_its_conditions_and_the_finalizers_of_its_spec() {
    let remaining =
        "Some resources are remaining: pods. has 2 resource instances, widgets.example.com has 1 resource instances";
    let conditions = json!([
        {"type": "NamespaceDeletionDiscoveryFailure", "status": "True", "message": "metrics.k8s.io/v1beta1 is stale"},
        {"type": "NamespaceDeletionContentFailure", "status": "False", "message": "All content deleted"},
        {"type": "NamespaceContentRemaining", "status": "True", "message": remaining},
    ]);
    let fields =
        json!({"spec": {"finalizers": ["kubernetes", "example.com/audit"]}, "status": {"conditions": conditions}});
    let namespace = held(global("v1", "Namespace", "shop", fields), &[]);
    assert_eq!(
        Scene::new([namespace.clone()]).causes(),
        [
            r#"it is held by finalizer "example.com/audit""#,
            "the namespace cannot be emptied: metrics.k8s.io/v1beta1 is stale"
        ]
    );
    assert_eq!(
        remaining_types(&Object::new(namespace)),
        [Remaining { plural: "pods", group: "" }, Remaining { plural: "widgets", group: "example.com" }]
    );
}
