use serde_json::{Value, json};

use super::{objects::*, wait::*};
use crate::{
    object::Object,
    readiness::{End, ObjectEvent, is_ready},
};

fn job() -> Object {
    workload("batch/v1", "Job")
}

fn ended(type_: &str, reason: &str) -> Value {
    json!({"startTime": BEGAN, "conditions": [condition(type_, "True", reason)]})
}

#[test]
fn a_job_is_ready_when_complete() {
    let mut wait = wait(&job());
    wait.status(json!({"startTime": BEGAN, "active": 1})).status(ended("SuccessCriteriaMet", "")).assert_waiting();
    assert_eq!(wait.line(), "0 done, 1 active | Waiting for Job \"shop/web\" to succeed");
    wait.status(ended("Complete", "")).assert_ready();
    assert_eq!([is_ready(&job()), is_ready(&job().status(ended("Complete", "")))], [Some(false), Some(true)]);
}

#[test]
fn a_job_fails_at_once_for_any_reason() {
    for reason in
        ["BackoffLimitExceeded", "DeadlineExceeded", "PodFailurePolicy", "FailedIndexes", "MaxFailedIndexesExceeded"]
    {
        for type_ in ["FailureTarget", "Failed"] {
            let mut wait = wait(&job());
            assert_eq!(wait.status(ended(type_, reason)).end(), Some(End::Failed));
            assert!(wait.error().contains(reason));
        }
    }
}

#[test]
fn a_job_that_will_not_run_is_not_waited_for() {
    assert!(wait(&job().spec(json!({"suspend": true}))).assert_ready().notes()[0].contains("suspended"));
    assert!(wait(&job().spec(json!({"parallelism": 0}))).assert_ready().notes()[0].contains("parallelism is 0"));
}

#[test]
fn a_job_that_deletes_itself_is_judged_by_its_last_status() {
    let job = job().spec(json!({"ttlSecondsAfterFinished": 0}));
    wait(&job).delete(json!({"status": ended("Complete", "")})).assert_ready();
    assert_eq!(wait(&job).delete(json!({"status": ended("Failed", "BackoffLimitExceeded")})).end(), Some(End::Failed));

    let mut unseen = wait(&job);
    assert_eq!(unseen.see(ObjectEvent::Read(None)).end(), Some(End::Deleted));
    assert!(unseen.error().contains("ttlSecondsAfterFinished"));
}

#[test]
fn a_replaced_job_does_not_pass_on_its_predecessor() {
    for version in ["90", "opaque"] {
        let metadata = json!({"metadata": {"uid": "earlier", "resourceVersion": version}});
        let predecessor = std::sync::Arc::new(job().status(ended("Complete", "")).with(metadata));
        wait(&job())
            .see(ObjectEvent::Modified(predecessor.clone()))
            .see(ObjectEvent::Deleted(predecessor))
            .assert_waiting();
    }
}

#[test]
fn a_failed_job_keeps_the_cause_that_its_deleted_pods_gave() {
    let pod = blocked_pod("web-a", "ImagePullBackOff").owned_by(&job());
    let mut wait = around([pod.clone()]).wait(&job());
    wait.pass(5.0).remove(&pod).status(ended("Failed", "DeadlineExceeded"));
    assert!(wait.error().contains("web:2"), "{}", wait.error());
}

#[test]
fn a_failed_job_is_not_blamed_on_what_had_healed() {
    let mut wait = around([blocked_pod("web-a", "ImagePullBackOff").owned_by(&job())]).wait(&job());
    let running = ready_pod("web-a").owned_by(&job());
    wait.pass(5.0).put(running.clone()).pass(100.0).remove(&running).status(ended("Failed", "DeadlineExceeded"));
    assert!(wait.error().contains("DeadlineExceeded") && !wait.error().contains("web:2"), "{}", wait.error());
}
