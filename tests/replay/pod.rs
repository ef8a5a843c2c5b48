use serde_json::json;

use super::{objects::*, wait::*};
use crate::{object::Object, readiness::End};

fn with_new_image() -> Object {
    let mut pod = running_pod("web", true, LONG_AGO).at_generation(2);
    pod.value_mut()["spec"]["containers"][0]["image"] = "web:3".into();
    pod
}

#[test]
fn a_pod_is_scheduled_then_initialized_then_ready() {
    let mut wait = wait(&pending_pod("web"));
    wait.status(json!({"conditions": [condition("PodScheduled", "True", "")]}));
    wait.status(running_pod("web", false, BEGAN).value()["status"].clone());
    let line = |(state, stage)| format!("0/1 ready{state} | Waiting for Pod \"shop/web\" to be {stage}");
    assert_eq!(
        wait.lines(),
        [(", not scheduled", "scheduled"), (", not initialized", "initialized"), ("", "ready")].map(line)
    );
    wait.status(ready_pod("web").value()["status"].clone()).assert_ready();
}

#[test]
fn a_pod_that_has_succeeded_is_ready() {
    wait(&pending_pod("web")).status(json!({"phase": "Succeeded"})).assert_ready();
}

#[test]
fn a_pod_that_has_failed_ends_the_wait_at_once() {
    let mut wait = wait(&pending_pod("web"));
    let evicted = json!({"phase": "Failed", "reason": "Evicted", "message": "low on memory"});
    assert_eq!(wait.pass(2.0).status(evicted).finish(), (End::Failed, 2.0));
    assert!(wait.error().starts_with("Pod shop/web has failed: Evicted: low on memory"));
}

#[test]
fn an_unprobed_pod_is_held() {
    assert_eq!(wait(&ready_pod("web").spec(json!({"containers": [unprobed()]}))).finish(), (End::Ready, 3.0));
}

#[test]
fn a_new_image_does_not_pass_on_the_readiness_of_the_old_container() {
    for observed in [[json!(1), json!(2)], [json!(null), json!(null)]] {
        let [before, after] = observed;
        let mut wait = wait(&with_new_image().status(json!({"observedGeneration": before})));
        wait.pass(1.0).status(json!({"observedGeneration": after})).pass(30.0).assert_waiting();
        let mut restarted = running(true, BEGAN, 1);
        restarted["image"] = "docker.io/library/web:3".into();
        wait.status(json!({"containerStatuses": [restarted]})).assert_ready();
    }
}

#[test]
fn an_image_that_is_reported_under_another_tag_does_not_hang() {
    assert_eq!(wait(&with_new_image()).finish(), (End::Ready, 40.0));
    wait(&with_new_image().status(json!({"observedGeneration": 2}))).assert_ready();
}

#[test]
fn patching_an_invalid_image_does_not_fail_on_the_old_status() {
    assert_eq!(wait(&blocked_pod("web", "InvalidImageName")).end(), Some(End::Failed));
    wait(&blocked_pod("web", "InvalidImageName").spec(json!({"containers": [{"name": "main", "image": "web:3"}]})))
        .assert_waiting();
}

#[test]
fn a_resize_is_waited_for_unless_it_cannot_fit() {
    let resizing = |reason| {
        let mut pod = ready_pod("web");
        pod.value_mut()["status"]["conditions"].as_array_mut().unwrap().push(condition(
            "PodResizePending",
            "True",
            reason,
        ));
        wait(&pod).end()
    };
    assert_eq!([resizing("Deferred"), resizing("Infeasible")], [None, Some(End::Failed)]);
}

#[test]
fn failing_fast_waits_for_the_kubelet_to_see_a_patch() {
    let pod = blocked_pod("web", "ImagePullBackOff").annotated("pulumi.com/failFast", "true").at_generation(2);
    let mut wait = wait(&pod.status(json!({"observedGeneration": 1})));
    assert_eq!(wait.pass(5.0).assert_waiting().status(json!({"observedGeneration": 2})).end(), Some(End::Failed));
}

#[test]
fn failing_fast_gives_an_autoscaler_time_to_answer() {
    let unschedulable = json!({"conditions": [condition("PodScheduled", "False", "Unschedulable")]});
    let pod = pending_pod("web").spec(json!({"nodeName": null})).status(unschedulable);
    let pod = pod.annotated("pulumi.com/failFast", "true");
    let answered = |reason| wait(&pod).pass(8.0).put(event(&pod, reason, "", BEGAN)).finish();
    // The time counts from the first look at its Events.
    assert_eq!(wait(&pod).finish(), (End::Failed, 16.5));
    assert_eq!(answered("NotTriggerScaleUp"), (End::Failed, 8.0));
    assert_eq!(answered("TriggeredScaleUp"), (End::TimedOut, 600.0));
}
