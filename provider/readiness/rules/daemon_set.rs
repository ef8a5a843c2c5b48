//! DaemonSet: every eligible node has an available Pod, of the new revision unless the strategy is `OnDelete`.

use super::{
    count,
    rollout::{Rollout, is_on_delete, pods},
    tally::Tally,
};
use crate::{
    object::{Object, template},
    readiness::{Finding, Goal, Level, Snapshot, Verdict, workload},
};

#[derive(Debug)]
pub(super) struct DaemonSet;

impl Rollout for DaemonSet {
    fn progress(&self, _goal: &Goal, seen: &Snapshot) -> Verdict {
        let set = seen.subject();
        let (wanted, updated) = (count(set, "desiredNumberScheduled"), count(set, "updatedNumberScheduled"));
        let available = count(set, "numberAvailable");
        let is_updating = updated < wanted && !is_on_delete(set);
        if is_updating || available < wanted {
            let outdated = set.int_at("/status/currentNumberScheduled").unwrap_or(wanted) - updated;
            let tally = match is_updating && set.generation() > Some(1) {
                true => Tally::replacing(seen, wanted, outdated, available),
                false => Tally::available(available, wanted),
            };
            tally.waiting("Waiting for DaemonSet to roll out")
        } else if wanted == 0 {
            let fields = ["nodeSelector", "affinity"].into_iter().filter(|it| !template::spec(set)[it].is_null());
            let fields = fields.chain(["tolerations"]).collect::<Vec<_>>().join(" and ");
            let note = "No node is eligible for the DaemonSet's Pods, so there are none to wait for";
            Verdict::ready().with(Finding::new(Level::Note, note).next(format!("if one should be, check its {fields}")))
        } else if updated < wanted {
            Verdict::excused(format!(
                "The update strategy is OnDelete, so {} of an older revision will not be updated until deleted",
                pods(wanted - updated)
            ))
        } else {
            Verdict::ready()
        }
    }

    fn new_pods(&self, set: &Object) -> i64 {
        let field = if is_on_delete(set) { "updatedNumberScheduled" } else { "desiredNumberScheduled" };
        if workload::is_observed(set) { count(set, field) } else { 0 }
    }
}
