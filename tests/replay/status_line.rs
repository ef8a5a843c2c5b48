//! What a terminal shows of a status line: its first 25 characters.

use serde_json::json;

use super::{objects::*, wait::*};
use crate::object::Object;

fn shown(wait: &Wait) -> &str {
    wait.line().get(..25).unwrap_or(wait.line())
}

#[test]
fn a_rollout_counts_its_new_pods_apart_from_the_old_ones_that_serve() {
    let written = updated_deployment(2);
    let set = replica_set(&written, "2").status(json!({"availableReplicas": 1}));
    assert_eq!(shown(around([set]).wait(&written).status(counts(2, 4, 2, 3))), "1/2 new, 2 old serving | ");
}

#[test]
fn an_old_pod_still_counts_while_the_deployment_has_not_heard_of_the_new_one() {
    let written = updated_deployment(1);
    let sets = ["1", "2"].map(|revision| replica_set(&written, revision).status(json!({"availableReplicas": 1})));
    assert_eq!(shown(around(sets).wait(&written).status(counts(2, 2, 1, 1))), "1/1 new, 1 old serving | ");
}

#[test]
fn a_new_pod_that_is_down_is_not_counted_for_an_old_one_that_is_up() {
    let revisions = json!({"currentRevision": "old", "updateRevision": "new"});
    let set =
        workload("apps/v1", "StatefulSet").spec(json!({"replicas": 3})).status(counts(2, 3, 1, 2)).status(revisions);
    let nodes = json!({"desiredNumberScheduled": 3, "updatedNumberScheduled": 1, "numberAvailable": 2});
    let daemons = workload("apps/v1", "DaemonSet").status(counts(2, 0, 0, 0)).status(nodes);
    for set in [set, daemons.annotated("deprecated.daemonset.template.generation", "2")] {
        let set = set.at_generation(2);
        let new = |pod: Object| {
            pod.labelled("controller-revision-hash", "new").labelled("pod-template-generation", "2").owned_by(&set)
        };
        let mut wait = around([new(blocked_pod("web-2", "CrashLoopBackOff"))]).wait(&set);
        assert!(wait.line().starts_with("0/3 new, 2 old serving, 1 crashing | container"), "{}", wait.line());
        assert_eq!(shown(wait.put(new(ready_pod("web-2")))), "1/3 new, 1 old serving | ");
    }
}

#[test]
fn the_trouble_of_new_pods_fits_beside_the_numbers() {
    let written = updated_deployment(2).status(counts(2, 2, 2, 0));
    let set = replica_set(&written, "2");
    for (reason, line) in [
        ("CrashLoopBackOff", "0/2 available, 2 crashing"),
        ("ImagePullBackOff", "0/2 available, 2 unpulled"),
        ("ContainerCreating", "0/2 available | Waiting f"),
    ] {
        let pods = ["a", "b"].map(|name| blocked_pod(name, reason).owned_by(&set));
        assert_eq!(shown(&around(pods.into_iter().chain([set.clone()])).wait(&written)), line);
    }
}

#[test]
fn a_job_and_a_service_begin_with_numbers_too() {
    let status = json!({"startTime": BEGAN, "active": 1, "succeeded": 1, "failed": 2});
    let job = workload("batch/v1", "Job").spec(json!({"completions": 3})).status(status);
    assert_eq!(wait(&job).line(), "1/3 done, 2 failed, 1 active | Waiting for Job \"shop/web\" to succeed");
    let service = object("v1", "Service", "web").spec(json!({"selector": {"app": "web"}}));
    assert_eq!(around([pending_pod("a")]).wait(&service).line(), "0/1 Pods ready | Finding Pods to direct traffic to");
}

#[test]
fn a_probe_that_fails_in_an_ordinary_start_is_shown_only_if_a_setting_is_wrong() {
    let probe = json!({"name": "main", "readinessProbe": {"httpGet": {"port": 80}}});
    let pod = running_pod("web", false, BEGAN).spec(json!({"containers": [probe]}));
    for (said, is_shown_at_once) in
        [("connect: connection refused", false), ("statuscode: 503", false), ("statuscode: 404", true)]
    {
        let failure = event(&pod, "Unhealthy", &format!("Readiness probe failed: {said}"), BEGAN);
        let failure = failure.with(json!({"involvedObject": {"fieldPath": "spec.containers{main}"}}));
        let mut wait = around([failure]).wait(&pod);
        assert_eq!(wait.pass(29.0).line().contains("fails its readiness probe"), is_shown_at_once, "{said}");
        assert!(wait.pass(2.0).line().contains("fails its readiness probe"), "{said}");
    }
}
