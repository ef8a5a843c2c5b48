//! What a preview can tell will fail, in the words that the failed wait would have used.
//!
//! A false alarm is worse than a miss, so each check says nothing where the run, an operator or a value that is not
//! known yet may prove it wrong.

mod admission;
mod amounts;
mod code;
mod hooks;
pub mod images;
mod outcome;
mod planned;
mod planned_cluster;
mod pod_security;
mod ports;
mod quota;
mod references;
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
pub use outcome::{Forecast, Proof, Unseen, unchecked_summary};
pub use planned::{Change, Planned};
pub use planned_cluster::PlannedCluster;
pub use trim::trim;

use crate::{
    diagnosis::scheduling::placement,
    object::{Object, template, watch::Lookup},
    readiness::{Finding, Level},
};

/// Whether any check has something to say about such a change.
pub fn is_checked(change: &Change) -> bool {
    let gvk = change.object.gvk();
    match (gvk.group.as_str(), gvk.kind.as_str()) {
        ("", "PersistentVolumeClaim") => change.before.is_none(),
        ("", "Service") | ("networking.k8s.io", "Ingress") | ("autoscaling", "HorizontalPodAutoscaler") => {
            change.changes("/spec")
        }
        _ => change.starts_pods,
    }
}

/// For a change that [`is_checked`].
pub fn of_change(change: &Change, cluster: &PlannedCluster<'_>) -> Vec<Forecast> {
    let object = &*change.object;
    let mut all = match object.kind() {
        "HorizontalPodAutoscaler" => {
            about(object, Code::AutoscalerTarget, "scale", wiring::of_autoscaler(object, cluster))
        }
        "Ingress" => wiring::of_ingress(change, cluster),
        "PersistentVolumeClaim" => [
            about(object, Code::ClaimUnbound, "be bound", storage::unbound(object, cluster)),
            amounts::of_claim(object, object.value()),
        ]
        .concat(),
        "Service" => wiring::of_service(object, cluster).unwrap_or_default(),
        _ => of_workload(change, cluster),
    };
    let mut said = HashSet::new();
    all.retain(|it| said.insert(it.to_string()) && !has_no_node(object, cluster));
    all
}

/// Such as a chart's DaemonSet for Windows. Like a workload with no replicas, it starts nothing.
fn has_no_node(workload: &Object, cluster: &PlannedCluster<'_>) -> bool {
    let is_selected = |node: &&Object| placement::selects(template::spec(workload), node);
    workload.kind() == "DaemonSet" && cluster.live("v1", "Node", None).is_some_and(|all| !all.iter().any(is_selected))
}

fn of_workload(change: &Change, cluster: &PlannedCluster<'_>) -> Vec<Forecast> {
    let workload = &*change.object;
    let (unready, unwatched): (Vec<_>, Vec<_>) =
        wiring::of_probes(workload).into_iter().partition(|it| it.level == Level::Stuck);
    let roll = if change.before.is_some() { "roll out" } else { "start" };
    let room = match quota::finding(change, cluster) {
        Some(finding) => about(workload, Code::QuotaExceeded, roll, [finding]),
        None => about(workload, Code::RolloutBlocked, roll, surge::finding(change, cluster)),
    };
    [
        references::forecasts(workload, cluster),
        about(workload, Code::HookOrder, "start", hooks::finding(change, cluster)),
        about(workload, Code::PodRefused, "start", admission::finding(change, cluster)),
        about(workload, Code::ClaimUnbound, "start", storage::of_templates(change, cluster)),
        amounts::of_workload(workload),
        room,
        about(workload, Code::ProbePort, "be ready", unready),
        about(workload, Code::ProbePort, "run as meant", unwatched),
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
