//! What a preview can tell will fail, in the words that the failed wait would have used.
//!
//! A false alarm is worse than a miss, and so is a "will not" that something may prove wrong. `absence` weighs
//! that doubt for all the checks that rest on a missing object.

mod absence;
mod admission;
mod amounts;
mod code;
mod containers;
mod counts;
mod hooks;
pub mod images;
mod jobs;
mod limit_ranges;
mod obstacles;
mod outcome;
mod planned;
mod planned_cluster;
mod pod_security;
mod ports;
mod probes;
mod quota;
mod references;
mod rights;
mod room;
mod scheduling;
mod scopes;
mod side_effects;
mod storage;
mod surge;
#[cfg(test)]
mod tests;
mod trim;
mod wiring;

use std::collections::HashSet;

pub use admission::{Trial, TrialPod};
pub use code::Code;
pub use jobs::of_release_job;
pub use obstacles::Obstacle;
pub use outcome::{Forecast, Proof, Unseen, unchecked_summary};
pub use planned::{Change, Planned};
pub use planned_cluster::PlannedCluster;
pub use trim::{mark_managed, trim};

use crate::{
    diagnosis::scheduling::placement,
    object::{Object, template, watch::Lookup},
    readiness::{Finding, Need},
};

/// Whether any check has something to say about such a change.
pub fn is_checked(change: &Change) -> bool {
    change.obstacle.is_some() || has_own_checks(change)
}

fn has_own_checks(change: &Change) -> bool {
    let gvk = change.object.gvk();
    match (gvk.group.as_str(), gvk.kind.as_str()) {
        ("", "PersistentVolumeClaim") => change.before.is_none(),
        ("", "ResourceQuota" | "Service")
        | ("networking.k8s.io", "Ingress")
        | ("autoscaling", "HorizontalPodAutoscaler") => change.changes("/spec"),
        _ => change.starts_pods || jobs::is_kept(change),
    }
}

/// For a change that [`is_checked`].
pub fn of_change(change: &Change, cluster: &PlannedCluster<'_>) -> Vec<Forecast> {
    let object = &*change.object;
    let mut all = Vec::from_iter(obstacles::forecast(change, cluster));
    all.extend(match object.kind() {
        _ if !has_own_checks(change) => Vec::new(),
        "HorizontalPodAutoscaler" => wiring::of_autoscaler(object, cluster).into_iter().collect(),
        "Ingress" => wiring::of_ingress(change, cluster),
        "Job" if jobs::is_kept(change) => about(object, Code::FailedJob, "complete", jobs::finding(change, cluster)),
        "PersistentVolumeClaim" => {
            [storage::of_claim(object, cluster), amounts::of_claim(object, object.value())].concat()
        }
        "ResourceQuota" => about(object, Code::QuotaExceeded, "admit everything", counts::finding(object, cluster)),
        "Service" => wiring::of_service(object, cluster).unwrap_or_default(),
        _ if has_no_node(object, cluster) => {
            about(object, Code::Unschedulable, "start", scheduling::of_idle_daemon_set(object, cluster))
        }
        _ => of_workload(change, cluster),
    });
    all.extend(unchecked(change, cluster));
    let mut said = HashSet::new();
    all.retain(|it| said.insert(it.to_string()));
    all
}

/// What the checks have asked for in vain.
fn unchecked(change: &Change, cluster: &PlannedCluster<'_>) -> Vec<Forecast> {
    // These only weigh a doubt.
    let is_needed = |it: &Need| !matches!(it.gvk.group.as_str(), "coordination.k8s.io" | "rbac.authorization.k8s.io");
    let unread = cluster.refused().into_iter().filter(is_needed).map(|Need { gvk, namespace, .. }| {
        let place = namespace.map(|it| format!(" in namespace \"{it}\"")).unwrap_or_default();
        format!("it cannot read {} objects{place}", gvk.kind)
    });
    let is_untried =
        matches!(&change.trial, Some(Trial::Refused { message, .. }) if message.contains("cannot create resource"));
    let untried = is_untried.then(|| "it may not try a Pod by a dry run".to_owned());
    unread.chain(untried).map(|reason| Forecast::unchecked(change.object.reference(), reason)).collect()
}

/// Such as a chart's DaemonSet for Windows. Like a workload with no replicas, it starts nothing.
fn has_no_node(workload: &Object, cluster: &PlannedCluster<'_>) -> bool {
    let is_selected = |node: &&Object| placement::selects(template::spec(workload), node);
    workload.kind() == "DaemonSet"
        && cluster.current("v1", "Node", None).is_some_and(|all| !all.iter().any(is_selected))
}

fn of_workload(change: &Change, cluster: &PlannedCluster<'_>) -> Vec<Forecast> {
    let workload = &*change.object;
    let roll = if change.before.is_some() { "roll out" } else { "start" };
    let room = match quota::finding(change, cluster) {
        Some(finding) => about(workload, Code::QuotaExceeded, roll, [finding]),
        None => about(workload, Code::RolloutBlocked, roll, surge::finding(change, cluster)),
    };
    [
        references::forecasts(workload, cluster),
        about(workload, Code::HookOrder, "start", hooks::finding(change, cluster)),
        about(workload, Code::PodRefused, "start", admission::finding(change, cluster)),
        storage::of_templates(change, cluster),
        containers::forecasts(change, cluster),
        amounts::of_workload(workload),
        room,
        about(workload, Code::Unschedulable, roll, scheduling::finding(change, cluster)),
        probes::forecasts(change, cluster),
    ]
    .concat()
}

/// The workloads of a namespace that the run leaves as they are, and takes something from.
pub fn of_losses(namespace: &str, cluster: &PlannedCluster<'_>) -> Vec<Forecast> {
    let lasting = template::WORKLOADS.iter().filter(|(_, kind)| *kind != "Job");
    let lists: Vec<_> = lasting.filter_map(|(version, kind)| cluster.list(version, kind, Some(namespace))).collect();
    let is_left = |it: &&Object| {
        template::replicas(it) > 0
            && !cluster.planned.is_vague(&it.reference())
            && cluster.planned.change(&it.reference()).is_none_or(|change| !change.starts_pods)
    };
    let left = lists.into_iter().flatten().filter(is_left);
    let losses = left.map(|it| (it, references::losses(it, cluster)));
    let felt = losses.filter(|(it, lost)| !lost.is_empty() && !has_no_node(it, cluster));
    felt.flat_map(|(_, lost)| lost.into_iter().map(|it| Forecast { verb: "start new Pods", ..it })).collect()
}

fn about(
    subject: &Object,
    code: Code,
    verb: &'static str,
    findings: impl IntoIterator<Item = Finding>,
) -> Vec<Forecast> {
    findings.into_iter().map(|finding| Forecast::new(subject.reference(), code, verb, finding)).collect()
}
