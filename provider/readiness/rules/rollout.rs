//! What the kinds that keep Pods running have in common.

use std::fmt::Debug;

use super::{Rule, containers, count, new_probes, tally::with_trouble, unobserved};
use crate::{
    object::Object,
    readiness::{Goal, Need, Snapshot, State, Verdict, workload},
};

/// How one kind's status tells the progress of a rollout.
pub(super) trait Rollout: Debug + Send + Sync {
    /// Only asked once the generation is observed.
    fn progress(&self, goal: &Goal, seen: &Snapshot) -> Verdict;

    /// How many Pods the rollout makes from the current template.
    fn new_pods(&self, object: &Object) -> i64 {
        replicas(object)
    }

    /// Whether `progress` reads the Pods even when the counts are complete.
    fn reads_pods(&self, _object: &Object) -> bool {
        false
    }
}

/// The rule of such a kind: the counts decide, and the Pods can only object.
#[derive(Debug)]
pub(super) struct Controller<R>(pub R);

impl<R: Rollout> Controller<R> {
    fn by_status(&self, goal: &Goal, seen: &Snapshot) -> Verdict {
        if workload::is_observed(seen.subject()) { self.0.progress(goal, seen) } else { unobserved(seen.subject()) }
    }

    fn must_hold(&self, goal: &Goal, object: &Object) -> bool {
        self.0.new_pods(object) > 0
            && object.int_at("/spec/minReadySeconds").unwrap_or(0) == 0
            && containers::must_hold(goal, object)
    }
}

impl<R: Rollout> Rule for Controller<R> {
    fn needs(&self, goal: &Goal, seen: &Snapshot) -> Vec<Need> {
        let object = seen.subject();
        let has_new_pods = self.0.new_pods(object) > 0;
        let is_rolling = has_new_pods && self.by_status(goal, seen).state != State::Ready;
        let mut needs = if has_new_pods && !is_rolling { new_probes::needs(goal, object) } else { Vec::new() };
        if is_rolling || self.must_hold(goal, object) || self.0.reads_pods(object) {
            needs.extend(workload::needs(object));
        }
        needs
    }

    fn judge(&self, goal: &Goal, seen: &Snapshot) -> Verdict {
        let verdict = self.by_status(goal, seen);
        let (pods, expected) = (workload::current_pods(seen), self.0.new_pods(seen.subject()));
        let verdict = match verdict.state {
            State::Waiting => return containers::invalid_image(&pods).unwrap_or_else(|| with_trouble(verdict, pods)),
            State::Ready if self.must_hold(goal, seen.subject()) => {
                Verdict { findings: verdict.findings, ..containers::hold(goal, seen, &pods, expected) }
            }
            _ => verdict,
        };
        if expected > 0 { new_probes::judge(goal, seen, &pods, expected, verdict) } else { verdict }
    }
}

pub(super) fn replicas(object: &Object) -> i64 {
    object.int_at("/spec/replicas").unwrap_or(1)
}

pub(super) fn is_on_delete(set: &Object) -> bool {
    set.str_at("/spec/updateStrategy/type") == Some("OnDelete")
}

/// Waits for Pods beyond the wanted number to go.
pub(super) fn surplus(object: &Object) -> Option<Verdict> {
    let (extra, wanted) = (count(object, "replicas") - replicas(object), replicas(object));
    (extra > 0).then(|| {
        Verdict::waiting(
            format!("Waiting for {} to stop", pods(extra)),
            format!("it has {} more than the {wanted} wanted", pods(extra)),
        )
        .counting(format!("{wanted} wanted, {extra} to stop"))
    })
}

pub(super) fn pods(count: i64) -> String {
    format!("{count} Pod{}", if count == 1 { "" } else { "s" })
}
