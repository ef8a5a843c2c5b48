use serde_json::json;

use super::{objects::*, wait::*};
use crate::object::Object;

/// At generation 2, with the status that generation 1 left.
fn updated(replicas: i64, partition: i64) -> Object {
    let strategy = json!({"type": "RollingUpdate", "rollingUpdate": {"partition": partition}});
    let set = workload("apps/v1", "StatefulSet").spec(json!({"replicas": replicas, "updateStrategy": strategy}));
    set.at_generation(2)
        .status(counts(1, replicas, replicas, replicas))
        .status(json!({"currentRevision": "a", "updateRevision": "a"}))
}

fn observe(wait: &mut Wait, replicas: i64, updated: i64, available: i64) {
    let mut status = counts(2, replicas, updated, available);
    status["updateRevision"] = "b".into();
    wait.status(status);
}

fn pod(ordinal: u8, revision: &str) -> Object {
    ready_pod(&format!("web-{ordinal}")).owned_by(&updated(1, 0)).labelled("controller-revision-hash", revision)
}

#[test]
fn an_update_waits_for_its_generation_and_for_min_ready_seconds() {
    let mut wait = wait(&updated(1, 0).spec(json!({"minReadySeconds": 30, "revisionHistoryLimit": 0})));
    wait.pass(5.0).assert_waiting();
    observe(&mut wait, 1, 0, 1);
    assert_eq!(wait.line(), "0/1 new, 1 old serving | Waiting for StatefulSet update to roll out");
    observe(&mut wait, 1, 1, 0);
    wait.status(json!({"readyReplicas": 1, "currentRevision": "b"})).pass(30.0).assert_waiting();
    wait.status(json!({"availableReplicas": 1})).assert_ready();
}

#[test]
fn a_new_set_counts_its_pods() {
    let mut wait = wait(&updated(2, 0).at_generation(1).status(counts(1, 2, 2, 1)));
    assert_eq!(wait.line(), "1/2 available | Waiting for StatefulSet to create Pods");
    wait.status(counts(1, 2, 2, 2)).assert_ready();
}

#[test]
fn a_partition_ends_the_wait_once_the_upper_pods_are_updated() {
    let mut wait = around([pod(0, "a"), pod(1, "a")]).wait(&updated(2, 1));
    observe(&mut wait, 2, 0, 2);
    observe(wait.assert_waiting().put(pod(1, "b")), 2, 1, 1);
    observe(wait.assert_waiting(), 2, 1, 2);
    assert_eq!(wait.assert_ready().notes(), ["The partition is 1, so 1 Pod of an older revision will not be updated"]);
}

#[test]
fn a_partition_above_every_pod_leaves_nothing_to_wait_for() {
    let mut wait = wait(&updated(2, 5));
    observe(&mut wait, 2, 0, 2);
    assert_eq!(wait.assert_ready().notes(), ["The partition is 5, so 2 Pods of an older revision will not be updated"]);
}

#[test]
fn a_lower_pod_on_the_new_revision_does_not_stand_in_for_an_upper_one() {
    let mut rolled_back = around([]).refusing(&["Pod"]).wait(&updated(2, 1));
    rolled_back.status(counts(2, 2, 1, 2)).assert_waiting().status(counts(2, 2, 2, 2)).assert_ready();

    let mut wait = around([pod(0, "a"), pod(1, "b"), pod(2, "c")]).wait(&updated(3, 2));
    observe(&mut wait, 3, 1, 3);
    observe(wait.assert_waiting().put(pod(2, "b")).assert_ready(), 3, 2, 3);
}

#[test]
fn a_stateful_set_that_updates_on_delete_is_not_waited_for() {
    let mut wait = wait(&updated(2, 0).spec(json!({"updateStrategy": {"type": "OnDelete", "rollingUpdate": null}})));
    observe(&mut wait, 2, 0, 2);
    assert!(wait.assert_ready().notes()[0].contains("OnDelete, so 2 Pods of an older revision"));
}

#[test]
fn a_canary_that_is_taken_back_behind_the_partition_is_not_waited_for() {
    let pods = || [pod(0, "a"), pod(1, "a"), pod(2, "b")];
    let mut wait = around(pods()).wait(&updated(3, 3));
    let notes = wait.status(counts(2, 3, 2, 3)).assert_ready().notes();
    assert_eq!(notes, ["The partition is 3, so 1 Pod of an older revision will not be updated"]);

    let mut wait = around(pods()).wait(&updated(3, 2));
    wait.status(counts(2, 3, 2, 3)).remove(&pod(2, "b")).assert_waiting().status(counts(2, 3, 3, 3)).assert_ready();
}

#[test]
fn a_refusal_that_healed_long_ago_does_not_come_back_while_the_only_pod_is_replaced() {
    let written = updated(1, 0).annotated("pulumi.com/failFast", "true");
    let stopping = pod(0, "a").with(json!({"metadata": {"deletionTimestamp": BEGAN}}));
    let mut wait =
        around([event(&written, "FailedCreate", "exceeded quota", LONG_AGO), stopping.clone()]).wait(&written);
    observe(&mut wait, 1, 0, 0);
    assert!(!wait.pass(20.0).lines().concat().contains("quota"), "{:?}", wait.messages);
    wait.remove(&stopping).assert_waiting();
}
