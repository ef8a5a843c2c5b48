use serde_json::{Value, json};

use super::{objects::*, wait::*};
use crate::{
    diagnosis::Causes,
    object::Object,
    readiness::{Definition, End, Goal, Machine, ObjectEvent},
    settings::WaitSettings,
};

fn past_deadline() -> Value {
    json!({"conditions": [condition("Progressing", "False", "ProgressDeadlineExceeded")]})
}

fn with_pod(deployment: &Object, revision: &str, pod: Object) -> [Object; 2] {
    let set = replica_set(deployment, revision);
    [pod.owned_by(&set), set]
}

#[test]
fn a_rollout_ends_when_only_new_available_pods_are_left() {
    let mut wait = wait(&updated_deployment(2));
    assert_eq!(
        wait.pass(20.0).assert_waiting().lines()[0],
        "change not seen yet | Waiting for the Deployment controller to observe generation 2"
    );
    wait.status(counts(2, 3, 1, 2)).assert_waiting();
    assert_eq!(wait.line(), "0/2 new, 2 old serving | Waiting for app ReplicaSet to be available");
    assert_eq!(
        wait.status(counts(2, 3, 2, 3)).line(),
        "2/2 new, 1 old serving | Waiting for the Pods of the old revision to stop"
    );
    wait.status(counts(2, 2, 2, 1)).assert_waiting();
    wait.status(counts(2, 2, 2, 2)).assert_ready();
    assert!(wait.notes().is_empty() && wait.warnings().is_empty());
}

#[test]
fn a_timeout_tells_new_pods_from_old() {
    let mut wait = wait(&updated_deployment(3));
    assert_eq!(wait.status(counts(2, 4, 1, 3)).finish(), (End::TimedOut, 600.0));
    assert_eq!(wait.conclusion().verdict.summary, "0 of 3 new Pods are available; 3 old Pods still serve");
}

#[test]
fn scaling_up_does_not_pass_on_the_earlier_count() {
    let written = updated_deployment(4).spec(json!({"replicas": 5}));
    let mut wait = around([replica_set(&written, "2").status(counts(1, 4, 4, 4))]).wait(&written);
    wait.status(counts(2, 4, 4, 4)).status(counts(2, 5, 5, 4)).assert_waiting();
    wait.status(counts(2, 5, 5, 5)).assert_ready();
}

#[test]
fn scaling_down_waits_for_the_surplus_to_go() {
    let mut wait = wait(&updated_deployment(3).spec(json!({"replicas": 1})));
    assert_eq!(wait.status(counts(2, 3, 3, 3)).line(), "1 wanted, 2 to stop | Waiting for 2 Pods to stop");
    wait.status(counts(2, 1, 1, 1)).assert_ready();
}

#[test]
fn a_cached_copy_from_before_the_write_does_not_count() {
    let written = updated_deployment(1);
    let earlier = written.at_generation(1).with(json!({"metadata": {"resourceVersion": "99"}}));
    wait(&written).see(ObjectEvent::Modified(earlier.into())).assert_waiting();
}

#[test]
fn a_paused_deployment_is_not_waited_for() {
    let paused = updated_deployment(2).spec(json!({"paused": true}));
    for status in [counts(2, 0, 0, 0), counts(2, 2, 0, 2)] {
        let mut wait = wait(&paused);
        assert_eq!(
            wait.status(status).assert_ready().notes(),
            ["The Deployment is paused, so its rollout is not waited for"]
        );
    }
}

#[test]
fn a_paused_deployment_still_scales() {
    let mut wait = wait(&updated_deployment(1).spec(json!({"paused": true, "replicas": 2})));
    wait.status(counts(2, 2, 2, 1)).assert_waiting().status(counts(2, 2, 2, 2)).assert_ready();
}

#[test]
fn a_deployment_without_a_progress_deadline_needs_no_condition() {
    let written = updated_deployment(1).spec(json!({"progressDeadlineSeconds": i32::MAX}));
    wait(&written).status(counts(2, 1, 1, 1)).assert_ready();
}

#[test]
fn zero_replicas_read_neither_claims_nor_pods() {
    let volumes = json!([{"name": "data", "persistentVolumeClaim": {"claimName": "unbound"}}]);
    let written =
        updated_deployment(0).spec(json!({"template": {"spec": {"containers": [unprobed()], "volumes": volumes}}}));
    let mut wait = wait(&written);
    assert!(wait.pass(20.0).status(json!({"observedGeneration": 2})).assert_ready().asked.is_empty());
}

#[test]
fn a_healthy_deployment_whose_spec_is_unchanged_is_ready_on_the_reply() {
    let mut wait = wait(&updated_deployment(3).status(counts(2, 3, 3, 3)));
    assert!(wait.assert_ready().asked.is_empty() && wait.messages.is_empty());
}

#[test]
fn the_programs_progress_deadline_ends_only_a_wait_that_fails_fast() {
    let written = updated_deployment(1).spec(json!({"progressDeadlineSeconds": 20}));
    let mut patient = wait(&written);
    patient.status(counts(2, 2, 1, 1)).pass(20.0).status(past_deadline()).pass(20.0).assert_waiting();
    assert!(patient.line().contains(" | its progress deadline of 20s has passed"), "{}", patient.line());
    patient.status(counts(2, 1, 1, 1)).assert_ready();

    let mut wait = wait(&written.annotated("pulumi.com/failFast", "true"));
    assert_eq!(wait.status(counts(2, 2, 1, 1)).pass(20.0).status(past_deadline()).finish(), (End::Failed, 20.0));
    assert!(
        ["its progress deadline of 20s has passed", "0 of 1 new Pod is available"]
            .iter()
            .all(|it| wait.error().contains(it))
    );
}

#[test]
fn a_progress_deadline_of_600_counts_if_the_program_wrote_it() {
    let written = updated_deployment(1).annotated("pulumi.com/failFast", "true");
    let inputs = written.with(json!({"metadata": {"uid": null}}));
    let goal =
        Goal::choose(&inputs, written.into(), &Definition::default(), WaitSettings::default(), seconds(900.0), began())
            .unwrap();
    let mut wait = around([]).run(Machine::new(goal.unwrap(), &Causes));
    assert_eq!(wait.status(counts(2, 2, 1, 1)).status(past_deadline()).end(), Some(End::Failed));
}

#[test]
fn the_default_progress_deadline_only_warns() {
    let mut wait = wait(&updated_deployment(1));
    wait.status(counts(2, 2, 1, 1)).status(past_deadline()).assert_waiting();
    assert!(wait.line().contains(" | its progress deadline of 600s has passed"), "{}", wait.line());
    wait.status(counts(2, 1, 1, 1)).assert_ready();
}

#[test]
fn a_progress_deadline_that_passed_before_the_write_does_not_fail_the_fix() {
    let written = updated_deployment(1).spec(json!({"progressDeadlineSeconds": 20})).status(past_deadline());
    wait(&written).status(counts(2, 2, 1, 1)).assert_waiting().status(counts(2, 1, 1, 1)).assert_ready();
}

#[test]
fn an_invalid_image_name_fails_at_once() {
    let written = updated_deployment(1);
    let mut wait = around(with_pod(&written, "2", blocked_pod("web-a", "InvalidImageName"))).wait(&written);
    assert_eq!(wait.status(counts(2, 2, 1, 1)).finish(), (End::Failed, 0.0));
    assert!(wait.error().contains(r#"container "main" has the invalid image name "web:2""#));
}

#[test]
fn the_invalid_image_of_an_older_revision_does_not_fail_the_fix() {
    let written = updated_deployment(1)
        .annotated("deployment.kubernetes.io/revision", "1")
        .annotated("pulumi.com/failFast", "true");
    let mut wait = around(with_pod(&written, "1", blocked_pod("web-a", "InvalidImageName"))).wait(&written);
    wait.pass(5.0).assert_waiting();
    let revision = json!({"annotations": {"deployment.kubernetes.io/revision": "2"}});
    wait.change(json!({"metadata": revision, "status": counts(2, 2, 1, 0)})).pass(5.0).assert_waiting();
}

#[test]
fn the_pods_of_a_predecessor_do_not_count() {
    let written = updated_deployment(1);
    let predecessor = written.with(json!({"metadata": {"uid": "earlier"}}));
    let mut wait = around(with_pod(&predecessor, "2", blocked_pod("web-a", "InvalidImageName"))).wait(&written);
    wait.status(counts(2, 1, 1, 0)).assert_waiting();
}

#[test]
fn a_pull_error_is_shown_at_once_and_can_heal() {
    let written = updated_deployment(1);
    let mut wait = around([replica_set(&written, "2")]).wait(&written);
    let [pod, _] = with_pod(&written, "2", blocked_pod("web-a", "ImagePullBackOff"));
    wait.status(counts(2, 1, 1, 0)).pass(0.3).put(pod);
    assert!(wait.line().contains("web:2"), "{}", wait.line());
    wait.pass(200.0).status(counts(2, 1, 1, 1)).assert_ready();
    assert!(wait.warnings().is_empty());
}

#[test]
fn failing_fast_is_opt_in_and_the_annotation_beats_the_setting() {
    for (annotation, fail_fast, end) in
        [("", false, None), ("", true, Some(End::Failed)), ("true", false, Some(End::Failed)), ("false", true, None)]
    {
        let written = updated_deployment(1).annotated("pulumi.com/failFast", annotation);
        let goal = goal_with(&written, WaitSettings { fail_fast, ..WaitSettings::default() }).unwrap();
        let mut wait =
            around(with_pod(&written, "2", blocked_pod("web-a", "ImagePullBackOff"))).run(Machine::new(goal, &Causes));
        assert_eq!(wait.status(counts(2, 1, 1, 0)).end(), end, "{annotation:?} {fail_fast}");
    }
}

#[test]
fn another_deployment_does_not_erase_what_is_known() {
    let refusal =
        json!({"type": "ReplicaFailure", "status": "True", "reason": "FailedCreate", "message": "exceeded quota"});
    let mut wait = wait(&updated_deployment(1));
    wait.status(counts(2, 0, 0, 0)).status(json!({"conditions": [refusal]}));
    // Its objects have the same labels, so they are in the wait's views.
    let other = object("apps/v1", "Deployment", "other");
    let [pod, set] = with_pod(&other, "2", blocked_pod("other-a", "ImagePullBackOff"));
    wait.put(set.status(counts(1, 1, 1, 1))).put(pod).finish();
    assert!(wait.error().contains("exceeded quota") && !wait.error().contains("pulled"), "{}", wait.error());
}

#[test]
fn failing_fast_does_not_fail_the_update_that_mends_a_refusal() {
    let refused = json!({"conditions": [condition("ReplicaFailure", "True", "FailedCreate")]});
    let written = updated_deployment(1).annotated("pulumi.com/failFast", "true").status(refused.clone());
    let mut wait = wait(&written);
    wait.pass(0.2).status(counts(2, 0, 0, 0)).pass(0.2).put(replica_set(&written, "2")).pass(20.0).assert_waiting();
    assert_eq!(wait.put(replica_set(&written, "2").status(refused)).end(), Some(End::Failed));
}

#[test]
fn a_recreated_deployment_is_not_judged_by_the_pods_that_it_is_about_to_stop() {
    let written = updated_deployment(1).spec(json!({"strategy": {"type": "Recreate"}}));
    let mut wait = around(with_pod(&written, "2", blocked_pod("web-a", "InvalidImageName"))).wait(&written);
    wait.status(counts(2, 1, 0, 0)).assert_waiting();
    assert_eq!(wait.status(counts(2, 1, 1, 0)).end(), Some(End::Failed));
}

#[test]
fn a_status_line_that_returns_is_sent_again() {
    let mut wait = wait(&updated_deployment(2).status(counts(2, 2, 2, 0)));
    wait.status(counts(2, 2, 2, 1)).status(counts(2, 2, 2, 1)).status(counts(2, 2, 2, 0));
    let available = |count| format!("{count}/2 available | Waiting for app ReplicaSet to be available");
    assert_eq!(wait.lines(), [available(0), available(1), available(0)]);
}
