//! Pods that a node has turned away, evicted or run out of time. Their containers' exit codes are only the symptom.

use std::time::Duration;

use super::container::Container;
use crate::{
    diagnosis::{
        event::Event,
        units,
        walk::Walk,
        wording::{between, describe},
    },
    object::Object,
    readiness::{
        Filter, Finding, Level, Need,
        pod::{containers, has_failed, statuses},
    },
};

/// A Pod that failed this long before a last look may still be why a workload is not ready.
const RECENT: Duration = Duration::from_secs(600);

pub(crate) fn finding(pod: &Object) -> Option<Finding> {
    let disruption = pod.condition("DisruptionTarget").filter(|it| it.is_true());
    let (reason, message) = match pod.str_at("/status/reason") {
        _ if !has_failed(pod) => return None,
        Some(reason) => (reason, pod.str_at("/status/message").unwrap_or_default()),
        None => {
            let cause = format!("the Pod was stopped from outside: {}", disruption?.explanation());
            return Some(Finding::new(Level::Warning, cause));
        }
    };
    let finding = ended(reason, message);
    let finding = match tiny_limit(pod).filter(|_| reason == "Evicted") {
        Some(next) => finding.next(next),
        None if finding.next.is_none() => finding.next(describe(pod)),
        None => finding,
    };
    // An eviction removes the logs, and a deadline leaves them.
    let cut_short = Container::all(pod).find(|it| it.last_exit().is_some_and(|exit| exit["exitCode"] != 0));
    Some(Finding { log: cut_short.filter(|_| reason == "DeadlineExceeded").map(|it| it.log(false, None)), ..finding })
}

fn ended(reason: &str, message: &str) -> Finding {
    let cause = format!("the node ended the Pod ({reason}): {}", message.trim_end());
    Finding { next: advice(reason, message).map(str::to_owned), ..Finding::new(Level::Stuck, cause) }
}

fn advice(reason: &str, message: &str) -> Option<&'static str> {
    Some(match reason {
        "Evicted" if message.contains("EmptyDir") => "raise the volume's sizeLimit, or make the program write less",
        "Evicted" if message.contains("ephemeral local storage") || message.contains("local ephemeral storage") => {
            "raise resources.limits.ephemeral-storage, or make the program write less"
        }
        "Evicted" => "request what the program uses, so that it gets a node with that much; or free some on the node",
        "DeadlineExceeded" => "raise the Pod's activeDeadlineSeconds",
        "SysctlForbidden" => "remove that sysctl, or allow it in the kubelet's allowedUnsafeSysctls",
        "AppArmor" => "load that profile on the node, or remove appArmorProfile",
        "PodOSNotSupported" => "select a node of the Pod's system with the label kubernetes.io/os",
        "NodeAffinity" | "NodeName" | "TaintToleration" => "remove nodeName, or make the Pod fit that node",
        "NodePorts" => "use another host port, or remove nodeName so that the scheduler finds a free one",
        "Preempting" => "add capacity: a critical Pod needed the room",
        "UnexpectedAdmissionError" => "check the node's device plugins",
        "TopologyAffinityError" | "SMTAlignmentError" => "ask for CPUs and devices that the node's policy can align",
        _ if reason.starts_with("OutOf") => "lower the request, or remove nodeName so that the scheduler finds room",
        _ => return None,
    })
}

fn tiny_limit(pod: &Object) -> Option<String> {
    let of_volumes = pod.list_at("/spec/volumes").iter().map(|volume| &volume["emptyDir"]["sizeLimit"]);
    containers(pod).map(|it| &it["resources"]["limits"]["ephemeral-storage"]).chain(of_volumes).find_map(units::storage)
}

/// Whether a Pod that has been replaced failed lately enough to matter.
pub(crate) fn is_recent(walk: &Walk<'_>, pod: &Object) -> bool {
    let ends = statuses(pod).filter_map(|status| status["state"]["terminated"]["finishedAt"].as_str());
    let last = ends.chain(pod.str_at("/metadata/creationTimestamp")).max();
    is_recent_time(walk, last.and_then(|it| it.parse().ok()))
}

fn is_recent_time(walk: &Walk<'_>, time: Option<jiff::Timestamp>) -> bool {
    walk.is_during_wait(time)
        || (walk.is_last_look() && walk.is_during_wait(time.and_then(|it| it.checked_add(RECENT).ok())))
}

/// A StatefulSet and a DaemonSet delete a failed Pod at once, so that only Events are left of it.
pub(crate) fn of_deleted_pod(walk: &Walk<'_>, set: &Object) -> Option<Finding> {
    if !(matches!(set.kind(), "DaemonSet" | "StatefulSet") && walk.is_last_look()) {
        return None;
    }
    let mut removals = walk.events(set).into_iter().filter(|event| is_recent_time(walk, event.last_seen));
    let name = removals.find_map(|event| {
        let of_daemon = between(event.message, "failed daemon pod ", " ").and_then(|id| id.rsplit('/').next());
        // The verb has a capital in some versions.
        of_daemon.or_else(|| between(event.message, "elete Pod ", " in StatefulSet"))
    })?;
    let need = Need::new("v1", "Event", set.namespace(), Filter::Field("involvedObject.name", name.to_owned()));
    let events = walk.look(need.once())?.into_iter().map(Event::new);
    let events = events.filter(|it| it.is_warning && advice(it.reason, it.message).is_some());
    let event = events.filter(|it| is_recent_time(walk, it.last_seen)).max_by_key(|it| it.last_seen)?;
    Some(Finding { level: Level::Warning, ..ended(event.reason, event.message) })
}
