//! Why an object is not ready.
//!
//! One walk goes from the awaited object to what it depends on: a workload to its Pods, a Pod to its containers, claims
//! and Events, a Service to its Pods, an Ingress to its class. It notes what it wanted to see, which becomes the wait's
//! explaining needs, and reports what is wrong with what it saw. Findings quote the cluster as it is, and are
//! masked and cleaned as they leave the process.

mod controller;
mod deletion;
mod event;
mod excerpt;
pub(crate) mod ground;
mod group;
mod job;
mod layout;
pub mod network;
pub mod notes;
mod output;
pub(crate) mod pod;
pub(crate) mod quota;
pub(crate) mod reference;
pub(crate) mod refusal;
mod related;
pub(crate) mod rollout;
pub(crate) mod scheduling;
mod stateful_set;
pub mod storage;
#[cfg(test)]
mod tests;
pub(crate) mod units;
mod walk;
pub(crate) mod wording;
mod workload;

pub use deletion::{Remaining, leftover, remaining_types};
pub use excerpt::Excerpt;
pub use ground::Ground;
pub use job::logs_at_risk;
pub use layout::{Cause, Report};
pub use network::listener::{PortCheck, port_checks};
pub use pod::is_stuck;
use walk::Walk;

use crate::{
    object::Object,
    readiness::{Diagnose, Diagnosis, Finding, Goal, Level, Snapshot, Until},
};

#[derive(Debug)]
pub struct Causes;

impl Diagnose for Causes {
    fn diagnose(&self, goal: &Goal, seen: &Snapshot) -> Diagnosis {
        let walk = Walk::new(goal, seen);
        let mut findings = visit(&walk);
        for finding in &mut findings {
            reference::mind_hook(goal, seen.subject(), finding);
            finding.next = finding.next.take().or_else(|| finding.log.as_ref().map(wording::logs));
            if let Some(log) = finding.log.as_ref().filter(|_| walk.is_last_look() && finding.level != Level::Note) {
                output::prepare(&walk, log);
            }
        }
        Diagnosis { findings, needs: walk.into_needs() }
    }

    fn is_stuck(&self, pod: &Object) -> bool {
        pod::is_stuck(pod)
    }

    fn is_blocked(&self, goal: &Goal, seen: &Snapshot, pod: &Object) -> bool {
        pod.str_at("/status/phase") == Some("Pending")
            && pod::symptoms(&Walk::new(goal, seen), pod).iter().any(|symptom| symptom.finding.level == Level::Stuck)
    }
}

/// Whether the wait is held by objects that no need can name, since they can be of any kind.
pub fn is_held_by_leftovers(goal: &Goal, seen: &Snapshot) -> bool {
    matches!(goal.until, Until::Gone) && seen.lingering() && seen.subject().gvk().is("", "Namespace")
}

fn visit(walk: &Walk<'_>) -> Vec<Finding> {
    let subject = walk.seen.subject();
    let gvk = subject.gvk();
    match (gvk.group.as_str(), gvk.kind.as_str()) {
        _ if matches!(walk.goal.until, Until::Gone) => deletion::findings(walk, subject),
        ("", "Pod" | "ReplicationController")
        | ("apps", "DaemonSet" | "Deployment" | "ReplicaSet" | "StatefulSet")
        | ("batch", "Job") => workload::findings(walk, subject),
        ("", "PersistentVolumeClaim") => storage::claim::of_subject(walk, subject).into_iter().collect(),
        ("", "Service") => network::service::findings(walk, subject),
        ("networking.k8s.io", "Ingress") => network::address::of_ingress(walk, subject),
        _ => controller::findings(walk, subject),
    }
}
