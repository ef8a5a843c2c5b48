//! Why an object is not ready.
//!
//! One walk goes from the awaited object to what it depends on: a workload to its Pods, a Pod to its containers, claims
//! and Events, a Service to its Pods, an Ingress to its class. It notes what it wanted to see, which becomes the wait's
//! explaining needs, and reports what is wrong with what it saw. Findings quote the cluster as it is; [`clean`] makes
//! them safe to show.

mod address;
mod claim;
mod container;
mod controller;
mod deletion;
mod demand;
mod detail;
mod device;
mod event;
mod eviction;
mod excerpt;
mod exit;
pub mod forecast;
mod ground;
mod group;
mod image;
mod job;
mod layout;
mod listener;
mod neighbours;
mod nodes;
mod placement;
mod pod;
mod probe;
mod quota;
mod reference;
mod refusal;
mod related;
mod rollout;
mod scheduling;
mod service;
mod set_up;
mod stateful_set;
#[cfg(test)]
mod tests;
mod units;
mod volume;
mod walk;
mod wording;
mod workload;

pub use deletion::{Remaining, leftover, remaining_types};
pub use excerpt::Excerpt;
pub use ground::Ground;
pub use job::logs_at_risk;
pub use layout::{Cause, Report, status_line};
pub use listener::{Doubt, doubts};
pub use pod::is_stuck;
use walk::Walk;

use super::{Finding, Goal, Level, Need, Snapshot, Until};
use crate::object::Object;

pub struct Diagnosis {
    /// What is wrong now, causes before symptoms.
    pub findings: Vec<Finding>,
    /// What else is worth seeing. A wait that goes well gets nothing.
    pub needs: Vec<Need>,
}

pub fn diagnose(goal: &Goal, seen: &Snapshot) -> Diagnosis {
    let walk = Walk::new(goal, seen);
    let mut findings = visit(&walk);
    for finding in findings.iter_mut().filter(|finding| finding.next.is_none()) {
        finding.next = finding.log.as_ref().map(wording::logs);
    }
    Diagnosis { findings, needs: walk.into_needs() }
}

/// Whether the wait is held by objects that no need can name, since they can be of any kind.
pub fn is_held_by_leftovers(goal: &Goal, seen: &Snapshot) -> bool {
    matches!(goal.until, Until::Gone) && seen.lingering() && seen.subject().gvk().is("", "Namespace")
}

/// Whether what has been read beyond a Pod's own status shows that it will not start unless something changes.
pub fn is_blocked(goal: &Goal, seen: &Snapshot, pod: &Object) -> bool {
    pod.str_at("/status/phase") == Some("Pending")
        && pod::symptoms(&Walk::new(goal, seen), pod).iter().any(|symptom| symptom.finding.level == Level::Stuck)
}

fn visit(walk: &Walk<'_>) -> Vec<Finding> {
    let subject = walk.seen.subject();
    let gvk = subject.gvk();
    match (gvk.group.as_str(), gvk.kind.as_str()) {
        _ if matches!(walk.goal.until, Until::Gone) => deletion::findings(walk, subject),
        ("", "Pod" | "ReplicationController")
        | ("apps", "DaemonSet" | "Deployment" | "ReplicaSet" | "StatefulSet")
        | ("batch", "Job") => workload::findings(walk, subject),
        ("", "PersistentVolumeClaim") => claim::of_subject(walk, subject).into_iter().collect(),
        ("", "Service") => service::findings(walk, subject),
        ("networking.k8s.io", "Ingress") => address::of_ingress(walk, subject),
        _ => controller::findings(walk, subject),
    }
}
