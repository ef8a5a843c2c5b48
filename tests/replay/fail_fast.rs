//! What a wait that fails fast still puts up with.

use serde_json::json;

use super::{objects::*, wait::*};
use crate::{object::Object, readiness::End};

fn hasty(object: Object) -> Object {
    object.annotated("pulumi.com/failFast", "true")
}

fn blocked(reason: &str, message: &str) -> Object {
    let mut pod = hasty(blocked_pod("web", reason));
    pod.value_mut()["status"]["containerStatuses"][0]["state"]["waiting"]["message"] = message.into();
    pod
}

#[test]
fn what_often_heals_gets_twenty_seconds_and_the_rest_none() {
    for (reason, message, ends_at) in [
        ("ErrImagePull", "unexpected status: 429 Too Many Requests", 20.0),
        ("ErrImagePull", "unexpected status: 503 Service Unavailable", 20.0),
        ("ErrImagePull", "net/http: TLS handshake timeout", 20.0),
        ("CreateContainerConfigError", r#"secret "login" not found"#, 20.0),
        ("CreateContainerConfigError", "couldn't find key url in ConfigMap shop/settings", 20.0),
        ("ErrImagePull", "manifest unknown", 0.0),
        ("ErrImagePull", "401 Unauthorized", 0.0),
    ] {
        assert_eq!(wait(&blocked(reason, message)).finish(), (End::Failed, ends_at), "{message}");
    }
}

#[test]
fn a_secret_that_comes_seconds_later_is_in_time() {
    let mut wait = wait(&blocked("CreateContainerConfigError", r#"secret "login" not found"#));
    wait.pass(8.0).put(object("v1", "Secret", "login")).pass(60.0).assert_waiting();
    wait.status(ready_pod("web").value()["status"].clone()).assert_ready();
}

#[test]
fn a_job_outlives_an_evicted_pod() {
    let job = hasty(workload("batch/v1", "Job")).status(json!({"startTime": BEGAN, "failed": 1}));
    let evicted = pending_pod("web-a").owned_by(&job).status(json!({"phase": "Failed", "reason": "Evicted"}));
    let mut wait = around([evicted]).wait(&job);
    assert!(wait.pass(100.0).assert_waiting().line().contains("Evicted"));
    wait.status(json!({"conditions": [condition("Complete", "True", "")]})).assert_ready();
}

#[test]
fn the_autoscalers_time_counts_from_the_pod_that_needs_a_node() {
    let written = hasty(updated_deployment(2)).status(counts(2, 3, 1, 2));
    let set = replica_set(&written, "2");
    let refused = json!({"type": "PodScheduled", "status": "False", "lastTransitionTime": "2030-01-01T12:00:17Z"});
    let second = pending_pod("web-b").spec(json!({"nodeName": null})).status(json!({"conditions": [refused]}));
    let mut wait = around([set.clone()]).wait(&written);
    assert_eq!(wait.pass(17.0).put(second.owned_by(&set)).finish(), (End::Failed, 32.5));
}

#[test]
fn an_operator_s_error_ends_the_wait_once_it_has_lasted() {
    let widget = |phase: &str| object("example.com/v1", "Widget", "web").status(json!({"phase": phase}));
    let awaited = |phase| widget(phase).annotated("pulumi.com/waitFor", "jsonpath={.status.phase}=Running");
    assert_eq!(wait(&hasty(widget("Failed"))).finish(), (End::Failed, 20.0));
    assert_eq!(wait(&hasty(awaited("Failed"))).finish(), (End::Failed, 20.0));
    for patient in [widget("Failed"), hasty(widget("Creating")), hasty(awaited("Creating"))] {
        assert_eq!(wait(&patient).finish(), (End::TimedOut, 600.0));
    }
    let mut retried = wait(&hasty(widget("Failed")));
    retried
        .pass(15.0)
        .status(json!({"phase": "Creating"}))
        .pass(60.0)
        .status(json!({"phase": "Running"}))
        .assert_ready();
}
