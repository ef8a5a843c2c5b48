//! What a preview can tell will fail, in the words that the failed wait would have used.
//!
//! A false alarm is worse than a miss, so each check says nothing where the run, an operator or a value that is not
//! known yet may prove it wrong.

mod admission;
mod amounts;
mod hooks;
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

use std::{collections::HashSet, fmt};

pub use admission::{Trial, TrialPod};
pub use planned::{Change, Planned};
pub use planned_cluster::PlannedCluster;
pub use trim::trim;

use crate::{
    diagnosis::scheduling::placement,
    object::{Object, ObjectRef, template, watch::Lookup},
    property::value::UNKNOWN,
    readiness::{Finding, Level},
};

/// One failure that is to come.
#[derive(Clone, Debug, PartialEq)]
pub struct Forecast {
    pub subject: ObjectRef,
    /// What it will not do, such as `start`.
    pub verb: &'static str,
    pub finding: Finding,
}

impl Forecast {
    pub fn is_sure(&self) -> bool {
        self.finding.level == Level::Stuck
    }
}

impl fmt::Display for Forecast {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { subject, verb, finding } = self;
        let subject = subject.to_string().replace(UNKNOWN, "[unknown]");
        write!(f, "{subject} {} not {verb}: {}", if self.is_sure() { "will" } else { "may" }, finding.cause)?;
        finding.next.as_ref().map_or(Ok(()), |next| write!(f, "\n  next:  {next}"))
    }
}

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
        "HorizontalPodAutoscaler" => about(object, "scale", wiring::of_autoscaler(object, cluster)),
        "Ingress" => about(object, "serve", wiring::of_ingress(change, cluster)),
        "PersistentVolumeClaim" => {
            [about(object, "be bound", storage::unbound(object, cluster)), amounts::of_claim(object, object.value())]
                .concat()
        }
        "Service" => about(object, "serve", wiring::of_service(object, cluster).unwrap_or_default()),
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
    let mut findings = references::findings(workload, cluster);
    findings.extend(hooks::finding(change, cluster));
    findings.extend(admission::finding(change, cluster));
    findings.extend(storage::of_templates(change, cluster));
    let (unready, unwatched): (Vec<_>, Vec<_>) =
        wiring::of_probes(workload).into_iter().partition(|it| it.level == Level::Stuck);
    let room = quota::finding(change, cluster).or_else(|| surge::finding(change, cluster));
    [
        about(workload, "start", findings),
        amounts::of_workload(workload),
        about(workload, if change.before.is_some() { "roll out" } else { "start" }, room),
        about(workload, "be ready", unready),
        about(workload, "run as meant", unwatched),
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
    felt.flat_map(|(it, lost)| about(it, "start new Pods", lost)).collect()
}

fn about(subject: &Object, verb: &'static str, findings: impl IntoIterator<Item = Finding>) -> Vec<Forecast> {
    findings.into_iter().map(|finding| Forecast { subject: subject.reference(), verb, finding }).collect()
}
