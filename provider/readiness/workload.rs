//! From a workload to its Pods. The caches of different kinds lag independently, so every link is checked by UID and
//! revision.

use super::{Need, Snapshot, pod};
use crate::object::{Condition, Object, template};

const DEPLOYMENT_REVISION: &str = "deployment.kubernetes.io/revision";

/// What the functions below read.
pub fn needs(workload: &Object) -> Vec<Need> {
    [Need::replica_sets_of(workload), Need::pods_of(workload)].into_iter().flatten().collect()
}

/// The subject's Pods of any revision, but for terminating ones. A Pod gives itself.
pub fn pods(seen: &Snapshot) -> Vec<&Object> {
    match seen.subject().kind() {
        "Pod" => vec![seen.subject()],
        "Deployment" => replica_sets(seen).flat_map(|set| pods_owned_by(seen, set)).collect(),
        _ => pods_owned_by(seen, seen.subject()).collect(),
    }
}

/// Those made from the current template. There are none until the controller has said which revision that is.
pub fn current_pods(seen: &Snapshot) -> Vec<&Object> {
    let subject = seen.subject();
    if is_controller(subject) && !is_observed(subject) {
        return Vec::new();
    }
    let (label, current) = match subject.kind() {
        "Pod" if pod::is_outdated(subject) => return Vec::new(),
        "Deployment" if awaits_recreation(subject) => return Vec::new(),
        "Deployment" => return current_replica_set(seen).into_iter().flat_map(|it| pods_owned_by(seen, it)).collect(),
        "StatefulSet" => ("controller-revision-hash", subject.str_at("/status/updateRevision")),
        "DaemonSet" => ("pod-template-generation", subject.annotation("deprecated.daemonset.template.generation")),
        _ => return pods(seen),
    };
    pods_owned_by(seen, subject).filter(|pod| pod.label(label) == current).collect()
}

/// While the old Pods stop, the controller has observed the new spec but still names the old revision.
fn awaits_recreation(deployment: &Object) -> bool {
    deployment.str_at("/spec/strategy/type") == Some("Recreate")
        && deployment.int_at("/status/updatedReplicas").unwrap_or(0) == 0
}

/// The lowest ordinal that a StatefulSet's rollout updates.
pub fn first_updated_ordinal(set: &Object) -> i64 {
    set.int_at("/spec/ordinals/start").unwrap_or(0).saturating_add(partition(set))
}

pub fn partition(set: &Object) -> i64 {
    set.int_at("/spec/updateStrategy/rollingUpdate/partition").unwrap_or(0)
}

/// Whether the spec tells the controller to start no new Pods.
pub fn is_suspended(workload: &Object) -> bool {
    ["/spec/paused", "/spec/suspend"].iter().any(|flag| workload.bool_at(flag) == Some(true))
        || workload.int_at("/spec/parallelism") == Some(0)
}

/// `FailureTarget` comes first, while the Pods that explain the failure still exist.
pub fn job_failure(job: &Object) -> Option<Condition<'_>> {
    job.conditions().find(|it| matches!(it.type_, "Failed" | "FailureTarget") && it.is_true())
}

pub fn current_replica_set(seen: &Snapshot) -> Option<&Object> {
    let revision = seen.subject().annotation(DEPLOYMENT_REVISION).filter(|_| is_observed(seen.subject()))?;
    replica_sets(seen).find(|set| set.annotation(DEPLOYMENT_REVISION) == Some(revision))
}

/// Whether this kind keeps Pods running, and publishes the generation that it has observed.
pub fn is_controller(object: &Object) -> bool {
    matches!(
        (object.gvk().group.as_str(), object.kind()),
        ("apps", "Deployment" | "StatefulSet" | "DaemonSet" | "ReplicaSet") | ("", "ReplicationController")
    )
}

/// `None` for a kind that may never publish it. A controller that always does has seen nothing while it is absent.
pub fn observed_generation(object: &Object) -> Option<i64> {
    object.int_at("/status/observedGeneration").or(is_controller(object).then_some(0))
}

/// Whether the status is about the current spec. Only for a kind that always publishes `observedGeneration`.
pub fn is_observed(object: &Object) -> bool {
    object.int_at("/status/observedGeneration") >= object.generation()
}

/// Just enough of a workload to tell whether it will make Pods, and with which labels.
pub fn trim(object: &Object) -> Option<Object> {
    // A CronJob's Pods are not on their way.
    let labels = &template::of(object).filter(|_| object.kind() != "CronJob")?["metadata"]["labels"];
    let mut trimmed = Object::identifying(&object.reference());
    let path: &[&str] =
        if object.kind() == "Pod" { &["metadata", "labels"] } else { &["spec", "template", "metadata", "labels"] };
    trimmed.set(path, labels.clone());
    for field in ["replicas", "paused", "suspend"] {
        trimmed.set(&["spec", field], object.value()["spec"][field].clone());
    }
    Some(trimmed)
}

pub fn replica_sets(seen: &Snapshot) -> impl Iterator<Item = &Object> {
    let sets = Need::replica_sets_of(seen.subject()).into_iter().flat_map(|need| seen.objects(&need));
    sets.filter(|set| set.is_owned_by(seen.subject().uid()))
}

fn pods_owned_by<'a>(seen: &'a Snapshot, owner: &'a Object) -> impl Iterator<Item = &'a Object> {
    selected_pods(seen).filter(|pod| pod.is_owned_by(owner.uid()) && !pod.is_terminating())
}

/// Every Pod that the subject's selector matches, terminating ones too.
pub fn selected_pods(seen: &Snapshot) -> impl Iterator<Item = &Object> {
    Need::pods_of(seen.subject()).into_iter().flat_map(|need| seen.objects(&need))
}
