//! The first step of a Pod's start that it has not got past.

pub mod container;
pub mod eviction;
pub mod exit;
pub mod image;
pub mod mounts;
pub mod probe;
pub mod probe_setting;
pub mod set_up;
pub mod variables;

use std::time::Duration;

use super::{
    group::Symptom,
    job,
    pod::container::Container,
    scheduling, units,
    walk::{Lookup, Walk},
    wording::{quoted, text},
};
use crate::{
    object::Object,
    readiness::{
        Finding, Level,
        pod::{has_failed, is_ready},
        status::is_true,
    },
};

/// How long the kubelet takes over a Pod that is fine, on a busy node.
pub(crate) const PATIENCE_WITH_KUBELET: Duration = Duration::from_secs(5);

/// Whether a Pod's own status shows that it will not become ready unless something changes.
pub fn is_stuck(pod: &Object) -> bool {
    let is_unschedulable = pod.condition("PodScheduled").is_some_and(|it| it.reason == "Unschedulable");
    !is_ready(pod) && (has_failed(pod) || is_unschedulable || Container::all(pod).any(|it| it.is_failing()))
}

pub(crate) fn symptoms(walk: &Walk<'_>, pod: &Object) -> Vec<Symptom> {
    if is_ready(pod) {
        return probe::failing_liveness(walk, pod);
    }
    if pod.str_at("/status/phase") == Some("Succeeded") {
        return Vec::new();
    }
    if let Some(finding) = eviction::finding(pod) {
        if pod.uid() == walk.seen.subject().uid() && pod.at("/status/reason").is_some() {
            // The headline of a Pod's own wait has the reason already.
            return vec![Finding { cause: "the node ended the Pod".to_owned(), ..finding }.into()];
        }
        // A Job makes another Pod, and says so itself when it has had enough.
        let is_retried = walk.seen.subject().kind() == "Job";
        return vec![Finding { level: if is_retried { Level::Warning } else { finding.level }, ..finding }.into()];
    }
    if pod.str_at("/spec/nodeName").is_none() {
        return scheduling::findings(walk, pod).into_iter().map(Symptom::from).collect();
    }
    let mut found: Vec<_> = Container::all(pod).flat_map(|it| container::symptoms(walk, &it)).collect();
    found.extend(job::outlasting(walk, pod).map(Symptom::from));
    if found.is_empty() {
        found.extend(set_up::findings(walk, pod).into_iter().map(Symptom::from));
    }
    let has_not_started = walk.seen.lingering() && !Container::all(pod).any(|it| it.is_running());
    if let Some(limit) = units::memory(&pod.value()["spec"]).filter(|_| has_not_started || !found.is_empty()) {
        return vec![limit.into()];
    }
    if found.is_empty() {
        found.extend(closed_gates(walk, pod).or_else(|| silent_node(walk, pod)).map(Symptom::from));
    }
    found
}

fn closed_gates(walk: &Walk<'_>, pod: &Object) -> Option<Finding> {
    pod.condition("ContainersReady").filter(|it| it.is_true() && walk.seen.lingering())?;
    let gates = pod.list_at("/spec/readinessGates").iter().map(|gate| text(&gate["conditionType"]));
    let closed: Vec<_> = gates.filter(|gate| !is_true(pod, gate)).collect();
    let said = pod.condition(closed.first()?).map(|it| it.message).filter(|message| !message.is_empty());
    let said = said.map(|message| format!(": {message}")).unwrap_or_default();
    let cause = format!("the containers are ready, but readiness gate {} is not{said}", quoted(closed));
    Some(Finding::new(Level::Warning, cause).next("check the controller that sets that condition"))
}

/// The kubelet has reported nothing, or the Pod was marked unready over its head.
fn silent_node(walk: &Walk<'_>, pod: &Object) -> Option<Finding> {
    let is_silent = Container::all(pod).next().is_none() || is_true(pod, "ContainersReady");
    if is_silent { node_trouble(walk, pod) } else { None }
}

pub(crate) fn node_trouble(walk: &Walk<'_>, pod: &Object) -> Option<Finding> {
    let name = pod.str_at("/spec/nodeName").filter(|_| walk.has_paused(PATIENCE_WITH_KUBELET))?;
    match walk.find("Node", None, name) {
        Lookup::Unknown => None,
        Lookup::Absent => {
            Some(Finding::new(Level::Stuck, format!("node \"{name}\" does not exist")).next("kubectl get nodes"))
        }
        Lookup::Found(node) => node.condition("Ready").filter(|it| !it.is_true()).map(|ready| {
            let cause = format!("node \"{name}\" is not ready: {}", ready.message.trim_end_matches('.'));
            Finding::new(Level::Warning, cause).next(format!("check the kubelet and the container runtime on {name}"))
        }),
    }
}
