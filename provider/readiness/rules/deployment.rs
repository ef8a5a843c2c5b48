//! Deployment: every Pod is of the new revision and available. Its own counts say so; its conditions can be absent.

use super::{
    count,
    rollout::{Rollout, replicas, surplus},
    tally::Tally,
};
use crate::{
    object::Object,
    readiness::{Finding, Goal, Level, Snapshot, Verdict, workload},
};

#[derive(Debug)]
pub(super) struct Deployment;

impl Rollout for Deployment {
    fn progress(&self, goal: &Goal, seen: &Snapshot) -> Verdict {
        let deployment = seen.subject();
        if is_held_by_pause(deployment) {
            if goal.own_suspension {
                return Verdict::excused("The Deployment is paused, so its rollout is not waited for");
            }
            let resume = format!(
                "kubectl -n {} rollout resume deployment/{}",
                deployment.namespace().unwrap_or("default"),
                deployment.name()
            );
            return Verdict::waiting("paused | Waiting for the Deployment to be resumed", "its rollout is paused")
                .with(Finding::new(Level::Note, "something other than the program has paused it").next(resume));
        }
        let Some(verdict) = unfinished(seen) else { return Verdict::ready() };
        let exceeded = deployment.condition("Progressing").filter(|it| it.reason == "ProgressDeadlineExceeded");
        let Some(exceeded) = exceeded else { return verdict };
        let seconds = deployment.int_at("/spec/progressDeadlineSeconds").unwrap_or_default();
        let passed = format!("its progress deadline of {seconds}s has passed");
        // The rollout goes on regardless. A slow pull can outlast the default deadline.
        let is_stuck = goal.own_progress_deadline && !goal.inherits(&exceeded);
        verdict.with(Finding::new(if is_stuck { Level::Stuck } else { Level::Warning }, passed))
    }

    fn new_pods(&self, deployment: &Object) -> i64 {
        if is_held_by_pause(deployment) { 0 } else { replicas(deployment) }
    }
}

/// A paused Deployment still scales, but it starts no revision.
fn is_held_by_pause(deployment: &Object) -> bool {
    let (all, updated) = (count(deployment, "replicas"), count(deployment, "updatedReplicas"));
    deployment.bool_at("/spec/paused") == Some(true) && (updated < all || (all == 0 && replicas(deployment) > 0))
}

fn unfinished(seen: &Snapshot) -> Option<Verdict> {
    let deployment = seen.subject();
    let (wanted, updated) = (replicas(deployment), count(deployment, "updatedReplicas"));
    let (old, available) = (count(deployment, "replicas") - updated, count(deployment, "availableReplicas"));
    if old <= 0 && updated >= wanted && available >= wanted {
        return surplus(deployment);
    }
    // The Deployment counts the available Pods of all revisions together.
    let at_least = (available - old).max(0);
    let current = workload::current_replica_set(seen);
    let new = current.map_or(at_least, |set| count(set, "availableReplicas")).min(wanted);
    // It also learns of a new Pod later than its ReplicaSet does.
    let old_sets = workload::replica_sets(seen).filter(|set| current.is_some_and(|it| it.uid() != set.uid()));
    let serving = (available - new).max(old_sets.map(|set| count(set, "availableReplicas")).sum());
    let tally = Tally { new, wanted, old: (old > 0).then(|| serving.min(old)) };
    Some(tally.waiting(match new == wanted && old > 0 {
        true => "Waiting for the Pods of the old revision to stop",
        false => "Waiting for app ReplicaSet to be available",
    }))
}
