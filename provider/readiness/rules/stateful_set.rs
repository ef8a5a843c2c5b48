//! StatefulSet: every Pod is available, and those that the update strategy covers are of the new revision.

use super::{
    count,
    rollout::{Rollout, is_on_delete, pods, replicas, surplus},
    tally::Tally,
};
use crate::{
    object::Object,
    readiness::{
        Goal, Need, Snapshot, Verdict,
        pod::ordinal,
        workload::{self, partition},
    },
};

#[derive(Debug)]
pub(super) struct StatefulSet;

impl Rollout for StatefulSet {
    fn progress(&self, _goal: &Goal, seen: &Snapshot) -> Verdict {
        let set = seen.subject();
        let (wanted, updated) = (replicas(set), count(set, "updatedReplicas"));
        let (due, available) = (due_after_abort(seen).unwrap_or_else(|| due(set)), count(set, "availableReplicas"));
        if updated < due || has_outdated_upper_pod(seen) {
            let outdated = count(set, "replicas") - updated;
            let tally = match is_changing_revision(set) || outdated > 0 {
                true => Tally::replacing(seen, due, outdated, available),
                false => Tally::available(available.min(due), due),
            };
            return tally.waiting(stage(set));
        }
        if available < wanted {
            // Only `minReadySeconds` has yet to pass, which can be longer than the timeout.
            let is_serving = count(set, "readyReplicas") >= wanted;
            return Tally::available(available, wanted).waiting(stage(set)).good_enough_if(is_serving);
        }
        let kept = pods(wanted - updated);
        surplus(set).unwrap_or_else(|| match updated < wanted {
            true if is_on_delete(set) => Verdict::excused(format!(
                "The update strategy is OnDelete, so {kept} of an older revision will not be updated until deleted"
            )),
            true => Verdict::excused(format!(
                "The partition is {}, so {kept} of an older revision will not be updated",
                partition(set)
            )),
            false => Verdict::ready(),
        })
    }

    fn new_pods(&self, set: &Object) -> i64 {
        due(set).max(count(set, "updatedReplicas").min(replicas(set)))
    }

    fn reads_pods(&self, set: &Object) -> bool {
        partition(set) > 0 && count(set, "updatedReplicas") < replicas(set)
    }
}

/// How many Pods the controller will bring to the update revision.
fn due(set: &Object) -> i64 {
    if is_on_delete(set) {
        0
    } else if is_changing_revision(set) {
        (replicas(set) - partition(set)).max(0)
    } else {
        // Pods below the partition are of the current revision, and here that is the update revision.
        replicas(set)
    }
}

/// A rollout that is taken back can leave its Pods below the partition, where they stay. Only the Pods tell that.
fn due_after_abort(seen: &Snapshot) -> Option<i64> {
    let set = seen.subject();
    let is_shown = Need::pods_of(set).is_some_and(|pods| seen.is_synced(&pods));
    if is_changing_revision(set) || !StatefulSet.reads_pods(set) || !is_shown {
        return None;
    }
    let first = workload::first_updated_ordinal(set);
    let is_left_behind = |pod: &&Object| ordinal(pod) < Some(first) && is_outdated(set, pod);
    Some(workload::pods(seen).into_iter().filter(is_left_behind).fold(replicas(set), |due, _| due - 1))
}

fn is_outdated(set: &Object, pod: &Object) -> bool {
    pod.label("controller-revision-hash") != set.str_at("/status/updateRevision")
}

/// `updatedReplicas` also counts Pods below the partition that an earlier rollout has left on this revision.
fn has_outdated_upper_pod(seen: &Snapshot) -> bool {
    let set = seen.subject();
    let first = workload::first_updated_ordinal(set);
    StatefulSet.reads_pods(set)
        && workload::pods(seen).iter().any(|pod| ordinal(pod) >= Some(first) && is_outdated(set, pod))
}

fn stage(set: &Object) -> &'static str {
    match set.generation() {
        Some(2..) => "Waiting for StatefulSet update to roll out",
        _ => "Waiting for StatefulSet to create Pods",
    }
}

fn is_changing_revision(set: &Object) -> bool {
    set.str_at("/status/currentRevision") != set.str_at("/status/updateRevision")
}
