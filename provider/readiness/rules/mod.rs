//! What "ready" means, kind by kind.

mod address;
mod claim;
mod containers;
mod crd;
mod daemon_set;
mod deployment;
mod expressions;
mod fail_if;
mod gateway;
mod generic;
mod gone;
mod ingress;
mod job;
mod new_probes;
mod pod;
mod quota;
mod replica_set;
mod rollout;
mod service;
mod service_pods;
mod stateful_set;
mod tally;
mod token;
mod volume;

use std::{fmt::Debug, sync::Arc};

use rollout::Controller;

use super::{Definition, Finding, Goal, Need, Snapshot, Until, Verdict, WaitFor, custom::Row, status::is_true};
use crate::object::{Gvk, Object, scope::Scope};

/// The built-in kinds in the catalogue. No other has it parsed.
const BUILT_IN_ROWS: [&str; 3] = ["APIService", "HorizontalPodAutoscaler", "PodDisruptionBudget"];

/// What a kind needs to look at, and what it makes of it. The same snapshot gives the same verdict.
pub(crate) trait Rule: Debug + Send + Sync {
    /// The related objects that decide. The machine withholds success until each has synced or been refused.
    fn needs(&self, _goal: &Goal, _seen: &Snapshot) -> Vec<Need> {
        Vec::new()
    }

    fn judge(&self, goal: &Goal, seen: &Snapshot) -> Verdict;

    /// Whether `judge` reads the workloads that this process is writing.
    fn reads_announcements(&self) -> bool {
        false
    }

    /// Whether an object with no status at all is a sign that its controller is not running.
    fn expects_status(&self) -> bool {
        false
    }

    /// Whether success or failure still counts once the object is deleted.
    fn outlives_object(&self) -> bool {
        false
    }

    /// What is likely to have deleted the object during the wait.
    fn why_deleted(&self, _object: &Object) -> Option<Finding> {
        None
    }
}

/// The rule of a kind that is waited for by default.
pub(super) fn built_in(object: &Object) -> Option<Arc<dyn Rule>> {
    Some(match (object.gvk().group.as_str(), object.kind()) {
        ("", "PersistentVolume") => Arc::new(volume::Volume),
        ("", "PersistentVolumeClaim") => Arc::new(claim::VolumeClaim),
        ("", "Pod") => Arc::new(pod::Pod),
        ("", "ReplicationController") | ("apps", "ReplicaSet") => Arc::new(Controller(replica_set::ReplicaSet)),
        ("", "ResourceQuota") => Arc::new(quota::Quota),
        ("", "Secret") if token::is_token(object) => Arc::new(token::Token),
        ("", "Service") => Arc::new(service::Service),
        ("apiextensions.k8s.io", "CustomResourceDefinition") => Arc::new(crd::Crd),
        ("apps", "DaemonSet") => Arc::new(Controller(daemon_set::DaemonSet)),
        ("apps", "Deployment") => Arc::new(Controller(deployment::Deployment)),
        ("apps", "StatefulSet") => Arc::new(Controller(stateful_set::StatefulSet)),
        ("batch", "Job") => Arc::new(job::Job),
        ("networking.k8s.io", "Ingress") => Arc::new(ingress::Ingress),
        _ => return None,
    })
}

/// A wait keeps the rule that it starts with. A user who `insists` has asked for a wait on this object or its kind.
pub(super) fn choose(object: &Object, until: &Until, definition: &Definition, insists: bool) -> Arc<dyn Rule> {
    match until {
        Until::Ready => {
            built_in(object).unwrap_or_else(|| Arc::new(generic::Generic::new(object, definition, insists)))
        }
        Until::Holds(expressions) => Arc::new(expressions::Expressions(expressions.clone())),
        Until::Address => Arc::new(address::Address),
        Until::Gone => Arc::new(gone::Gone),
    }
}

pub(super) fn failing_if(rule: Arc<dyn Rule>, expressions: Option<Vec<WaitFor>>) -> Arc<dyn Rule> {
    match expressions {
        Some(expressions) => Arc::new(fail_if::FailIf { rule, expressions }),
        None => rule,
    }
}

/// Whether an object that is not waited for by default can still say that it is failing.
pub fn has_status_to_judge(gvk: &Gvk) -> bool {
    Scope::built_in(gvk).is_none() || BUILT_IN_ROWS.contains(&gvk.kind.as_str())
}

pub fn has_rule(object: &Object) -> bool {
    built_in(object).is_some()
}

pub(crate) fn row_of(gvk: &Gvk) -> Option<&'static Row> {
    has_status_to_judge(gvk).then(|| Row::of(gvk)).flatten()
}

/// A count in the status. The server leaves out those that are zero.
fn count(object: &Object, field: &str) -> i64 {
    object.value()["status"][field].as_i64().unwrap_or(0)
}

fn unobserved(object: &Object) -> Verdict {
    let generation = object.generation().unwrap_or(1);
    Verdict::waiting(
        format!(
            "change not seen yet | Waiting for the {} controller to observe generation {generation}",
            object.kind()
        ),
        format!("no controller has observed generation {generation}"),
    )
}
