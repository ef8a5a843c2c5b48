//! What the Go provider lets pass, and what it waits for, with no setting or annotation that asks for more.

use serde_json::json;

use super::{objects::*, service::load_balancer, wait::*};
use crate::{
    diagnosis::Causes,
    object::Object,
    readiness::{Definition, End, Goal, Machine, is_unhealthy},
    settings::WaitSettings,
};

fn by_default(cluster: Around, inputs: &Object, written: &Object) -> Wait {
    let goal = Goal::choose(
        inputs,
        written.clone().into(),
        &Definition::default(),
        WaitSettings::default(),
        seconds(600.0),
        began(),
    );
    cluster.run(Machine::new(goal.unwrap().unwrap(), &Causes))
}

#[test]
fn a_job_that_a_queue_holds_back_is_waited_for() {
    let job = workload("batch/v1", "Job");
    for held in [json!({"suspend": true}), json!({"parallelism": 0})] {
        let mut wait = by_default(around([]), &job, &job.spec(held));
        assert_eq!(wait.pass(100.0).assert_waiting().line(), "suspended | Waiting for Job \"shop/web\" to be resumed");
        wait.change(json!({"spec": {"suspend": false, "parallelism": 1}})).assert_waiting();
        wait.status(json!({"conditions": [condition("Complete", "True", "")]})).assert_ready();
    }
}

#[test]
fn a_deployment_that_someone_else_has_paused_is_waited_for() {
    let inputs = updated_deployment(1);
    let mut wait = by_default(around([]), &inputs, &inputs.spec(json!({"paused": true})).status(counts(2, 1, 0, 1)));
    assert_eq!(wait.finish().0, End::TimedOut);
    assert!(wait.error().contains("kubectl -n shop rollout resume deployment/web"), "{}", wait.error());
}

#[test]
fn a_replica_set_fails_only_for_those_who_ask() {
    let set = workload("apps/v1", "ReplicaSet").status(counts(1, 1, 0, 0));
    let with = |reason| around([blocked_pod("web-a", reason).owned_by(&set)]);
    for (reason, ends_at) in [("ImagePullBackOff", 0.0), ("InvalidImageName", 0.0)] {
        let mut wait = by_default(with(reason), &set, &set);
        assert_eq!(wait.finish(), (End::Ready, ends_at), "{reason}");
        assert!(wait.warnings()[0].contains("no longer waited for") && wait.warnings()[1].contains("web:2"));
    }
    assert_eq!(by_default(around([]), &set, &set).finish(), (End::Ready, 60.0));
    assert_eq!(with("ImagePullBackOff").wait(&set).finish().0, End::TimedOut);
    let hasty = set.annotated("pulumi.com/failFast", "true");
    assert_eq!(by_default(with("ImagePullBackOff"), &hasty, &hasty).finish().0, End::Failed);
}

#[test]
fn a_path_whose_first_node_has_the_value_passes_with_a_warning_once_the_others_stay_behind() {
    let members = |first| {
        let widget = object("example.com/v1", "Widget", "w").status(json!({"members": [{"up": first}, {"up": false}]}));
        wait(&widget.annotated("pulumi.com/waitFor", "jsonpath={.status.members[*].up}=true"))
    };
    let mut wait = members(true);
    assert_eq!(wait.finish(), (End::Ready, 30.0));
    assert!(wait.warnings()[0].contains(r#"found "false" in node 2"#), "{:?}", wait.messages);
    assert_eq!(members(false).finish().0, End::TimedOut);
}

#[test]
fn min_ready_seconds_beyond_the_timeout_is_a_warning() {
    let set = workload("apps/v1", "StatefulSet").spec(json!({"minReadySeconds": 900})).status(counts(1, 1, 1, 0));
    let mut serving = wait(&set.status(json!({"readyReplicas": 1})));
    assert_eq!(serving.finish(), (End::Ready, 600.0));
    assert!(serving.warnings()[0].contains("0 of 1 Pod is available"));
    assert_eq!(wait(&set).finish().0, End::TimedOut);
}

#[test]
fn a_service_whose_pods_never_became_endpoints_passes_at_its_deadline() {
    let service = load_balancer().status(address());
    let mut wait = around([]).announcing(&updated_deployment(1)).wait(&service);
    assert_eq!(wait.finish(), (End::Ready, 600.0));
    assert!(wait.warnings()[0].contains("no Pod that it selects is a ready endpoint"));
}

#[test]
fn a_served_definition_whose_new_names_conflict_is_a_warning() {
    let crd = cluster_wide("apiextensions.k8s.io/v1", "CustomResourceDefinition", "widgets.example.com");
    let conditions = [condition("Established", "True", ""), condition("NamesAccepted", "False", "ShortNamesConflict")];
    assert!(wait(&crd).status(json!({"conditions": conditions})).assert_ready().warnings()[0].contains("ShortNames"));
}

#[test]
fn a_claim_that_binds_late_passes_before_the_volume_that_it_names_exists() {
    let class = cluster_wide("storage.k8s.io/v1", "StorageClass", "local");
    let claim =
        object("v1", "PersistentVolumeClaim", "data").spec(json!({"storageClassName": "local", "volumeName": "disk"}));
    let mut wait = around([class.with(json!({"volumeBindingMode": "WaitForFirstConsumer"}))]).wait(&claim);
    assert_eq!(wait.finish(), (End::Ready, 30.0));
    assert!(wait.warnings()[0].contains(r#"PersistentVolume "disk" does not exist"#), "{:?}", wait.messages);
}

#[test]
fn a_refresh_marks_only_what_the_go_provider_judges() {
    let moved_on = |it: Object| it.annotated("pulumi.com/waitFor", "jsonpath={.status.phase}=Creating");
    let widget = || object("example.com/v1", "Widget", "w");
    let unready = json!({"conditions": [condition("Ready", "False", "")]});
    for (live, expected) in [
        (load_balancer(), true),
        (blocked_pod("web", "ImagePullBackOff"), true),
        (moved_on(widget()), false),
        (moved_on(updated_deployment(1)), false),
        (widget().status(unready), false),
        (workload("apps/v1", "ReplicaSet"), false),
        (object("v1", "PersistentVolumeClaim", "data").status(json!({"phase": "Lost"})), false),
        (updated_deployment(1).with(json!({"metadata": {"deletionTimestamp": BEGAN}})), false),
    ] {
        let look = around([]).look(&live);
        assert_ne!(look.end(), Some(End::Ready), "{live:?}");
        assert_eq!(is_unhealthy(&look.goal().until, look.conclusion().end, &live), expected, "{live:?}");
    }
}
