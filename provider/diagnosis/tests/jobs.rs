//! Jobs.

use super::*;
use crate::{diagnosis::logs_at_risk, readiness::Level};

fn job(more: Value) -> Value {
    merged(controller("Job", more), json!({"apiVersion": "batch/v1"}))
}

fn failed(reason: &str) -> Value {
    json!({"status": {"failed": 1, "conditions": [{"type": "Failed", "status": "True", "reason": reason}]}})
}

fn worker(policy: &str, status: Value) -> Value {
    merged(pod("api-a", json!({}), status), json!({"spec": {"restartPolicy": policy}}))
}

#[test]
fn a_container_that_outlasts_the_work_is_a_cause_but_not_for_a_refresh() {
    let statuses = [
        json!({"name": "main", "state": {"terminated": {"exitCode": 0}}}),
        merged(running(true), json!({"name": "proxy"})),
    ];
    let two = json!({"spec": {"containers": [{"name": "main"}, {"name": "proxy"}]}, "status": {"containerStatuses": statuses}});
    let scene = Scene::new([job(json!({})), merged(worker("Never", running(false)), two)]).paused(Duration::MAX);
    assert_eq!(
        scene.said(),
        "container \"main\" has ended, but container \"proxy\" is still running, and the Pod is not done until it ends \
         (1 Pod) => if \"proxy\" is a sidecar, move it to initContainers and give it restartPolicy: Always"
    );
    assert_eq!(scene.findings()[0].level, Level::Warning);
    let mut refresh = scene.goal();
    (refresh.is_single_look, refresh.follows_write) = (true, true);
    assert_eq!(Causes.diagnose(&refresh, &scene.settle().0).findings[0].level, Level::Note);
}

#[test]
fn a_pod_that_the_deadline_removed_is_remembered_as_it_ran() {
    let late = job(merged(failed("DeadlineExceeded"), json!({"spec": {"activeDeadlineSeconds": 5}})));
    let scene = Scene::new([late.clone(), worker("Never", running(true))]).paused(Duration::MAX);
    let mut seen = scene.settle().0;
    seen.set_view(Need::pods_of(&Object::new(late)).unwrap(), View::Synced(Vec::new()));
    let [finding] = &Causes.diagnose(&scene.goal(), &seen).findings[..] else { panic!() };
    assert_eq!(finding.cause, r#"container "main" was still running at the Job's deadline of 5s (1 Pod)"#);
    assert!(finding.log.is_some());
}

#[test]
fn a_job_without_pods_says_why() {
    let restarting = json!({"spec": {"template": {"spec": {"restartPolicy": "OnFailure"}}}});
    let suspended = json!({"spec": {"suspend": true}});
    let queued = merged(suspended.clone(), json!({"metadata": {"labels": {"kueue.x-k8s.io/queue-name": "batch"}}}));
    for (fields, expected) in [
        (
            merged(failed("BackoffLimitExceeded"), restarting),
            "its Pods have been deleted, and their output with them => set restartPolicy: Never",
        ),
        (suspended, "it makes no Pod while it is suspended => kubectl -n shop patch job api"),
        (queued, r#"Kueue has not admitted it to the queue "batch""#),
        (
            json!({"spec": {"managedBy": "example.com/queue"}}),
            r#"managedBy leaves it to controller "example.com/queue""#,
        ),
    ] {
        let said = Scene::new([job(fields)]).paused(Duration::MAX).said();
        assert!(said.starts_with(expected), "{said}");
    }
}

#[test]
fn only_a_log_that_may_soon_be_deleted_is_saved() {
    let is_saved = |spec: Value, pod: Value| {
        let scene = Scene::new([job(json!({"spec": spec, "status": {"startTime": BEGAN}})), pod]);
        !logs_at_risk(&scene.goal(), &scene.settle().0).is_empty()
    };
    assert!(is_saved(json!({}), worker("OnFailure", crashed(3, 1))));
    assert!(is_saved(json!({"ttlSecondsAfterFinished": 0}), worker("Never", crashed(3, 0))));
    assert!(is_saved(json!({"activeDeadlineSeconds": 62}), worker("Never", running(true))));
    assert!(!is_saved(json!({}), worker("Never", crashed(3, 0))));
    assert!(!is_saved(json!({"activeDeadlineSeconds": 600}), worker("OnFailure", running(true))));
}
