//! Pods that a controller tried to create, and that the API server refused.

use super::{
    ground::Ground,
    quota,
    walk::Walk,
    wording::{kubectl, quoted},
};
use crate::{
    object::Object,
    readiness::{Finding, Level, pod, workload},
};

pub(crate) fn finding(walk: &Walk<'_>, subject: &Object) -> Option<Finding> {
    let owner = match subject.kind() {
        "Pod" => return None,
        _ if workload::is_controller(subject) && !workload::is_observed(subject) => return None,
        "DaemonSet" | "Job" | "StatefulSet" => return in_events(walk, subject),
        "Deployment" => workload::current_replica_set(walk.seen).unwrap_or(subject),
        _ => subject,
    };
    let condition = owner.condition("ReplicaFailure").filter(|it| it.is_true() && it.reason != "FailedDelete");
    let no_replica_set = || owner.condition("Progressing").filter(|it| it.reason == "ReplicaSetCreateError");
    let condition = condition.or_else(no_replica_set)?;
    // A Deployment repeats the condition of any of its revisions, and so of the one that this write has mended.
    let may_be_mended =
        subject.kind() == "Deployment" && owner.uid() == subject.uid() && walk.goal.inherits(&condition);
    (!may_be_mended || walk.seen.lingering()).then(|| looked_into(walk, subject, condition.message))
}

/// These controllers set no condition. A refusal has healed once a Pod was created after it.
fn in_events(walk: &Walk<'_>, subject: &Object) -> Option<Finding> {
    let pods = workload::pods(walk.seen);
    let wanted = ["/spec/replicas", "/status/desiredNumberScheduled", "/spec/parallelism"];
    let wanted = wanted.into_iter().find_map(|pointer| subject.int_at(pointer)).unwrap_or(1);
    let wanted = wanted.min(subject.int_at("/spec/completions").unwrap_or(wanted));
    let present = pods.iter().filter(|pod| !pod::has_failed(pod)).count();
    let is_short = usize::try_from(wanted).is_ok_and(|wanted| present < wanted.max(1));
    if !(is_short && walk.seen.lingering()) {
        return None;
    }
    let event = walk.events(subject).into_iter().find(|event| event.reason == "FailedCreate")?;
    let mut made = workload::selected_pods(walk.seen).filter(|pod| pod.is_owned_by(subject.uid()));
    let mut finding =
        made.all(|pod| pod.created() <= event.last_seen).then(|| looked_into(walk, subject, event.message))?;
    // The Pod that showed it to have healed may just have been deleted for this rollout.
    if !walk.is_during_wait(event.last_seen) {
        finding.level = Level::Warning;
    }
    Some(finding)
}

/// With what a look at the cluster adds.
fn looked_into(walk: &Walk<'_>, subject: &Object, message: &str) -> Finding {
    let finding = refused(subject, message);
    let next = match Ground::of(message) {
        Ground::FullQuota(quota) => return quota::explain(walk, finding, quota, message),
        Ground::NoRuntimeClass => names(walk, "node.k8s.io/v1", "RuntimeClass", None)
            .map(|classes| format!("set runtimeClassName to one that exists: {classes}")),
        Ground::OutOfRange => names(walk, "v1", "LimitRange", subject.namespace()).map(|ranges| {
            let is_claim = message.contains("per PersistentVolumeClaim");
            let what = if is_claim { "the size in volumeClaimTemplates" } else { "the Pod's resources" };
            format!("change {what} to comply with LimitRange {ranges}")
        }),
        _ => None,
    };
    Finding { next: next.or(finding.next), ..finding }
}

pub(crate) fn refused(subject: &Object, message: &str) -> Finding {
    // The name of the Pod that never was says nothing.
    let reason = ["is forbidden: ", " failed error: ", "Error creating: "]
        .into_iter()
        .find_map(|mark| Some(message.split_once(mark)?.1))
        .unwrap_or(message);
    let finding = Finding::new(Level::Stuck, format!("Pods are refused: {reason}"));
    match Ground::of(reason) {
        Ground::NoAccount(name) => {
            // A new namespace gets its default account a moment after it is created.
            let level = if name == "default" { Level::Warning } else { Level::Stuck };
            Finding::new(level, format!("Pods are refused: ServiceAccount \"{name}\" does not exist"))
                .next("create it in this namespace, or correct serviceAccountName")
                .often_heals(true)
        }
        Ground::FullQuota(_) => finding.next("ask for less, or raise the quota").often_heals(true),
        Ground::Unstated(quota) => finding.next(format!(
            "set these in each container's resources, or by a LimitRange: ResourceQuota \"{quota}\" counts them"
        )),
        Ground::PodSecurity => {
            finding.next("change the Pod to comply, or the namespace's pod-security.kubernetes.io/enforce label")
        }
        Ground::SilentWebhook => {
            Finding { level: Level::Warning, ..finding }.next("check that the webhook's server is running")
        }
        Ground::Policy(_) | Ground::Webhook => finding.next("change the Pod to comply with that policy"),
        Ground::NoPriorityClass => finding.next("create it, or correct priorityClassName").often_heals(true),
        Ground::NoRuntimeClass => finding.next("create it, or correct runtimeClassName").often_heals(true),
        Ground::OutOfRange => {
            let ranges = kubectl(subject, "get limitranges");
            finding.next(format!("change the container's resources, or the LimitRange; {ranges}"))
        }
        // The template itself has passed the same validation.
        Ground::Other if reason.contains("must be less than or equal to") && reason.contains(" limit") => {
            finding.next("give the container a limit of its own: it gets this one as a LimitRange's default")
        }
        Ground::Other => finding,
    }
}

fn names(walk: &Walk<'_>, api_version: &str, kind: &str, namespace: Option<&str>) -> Option<String> {
    let all = walk.seen.lingering().then(|| walk.list(api_version, kind, namespace))??;
    (!all.is_empty()).then(|| quoted(all.iter().map(|it| it.name())))
}
