//! ReplicaSet and ReplicationController: the wanted number of Pods is available.

use serde_json::Value;

use super::{
    count,
    rollout::{Rollout, pods, replicas, surplus},
    tally::{Tally, number},
};
use crate::{
    object::Object,
    readiness::{Goal, Snapshot, Verdict, workload},
};

#[derive(Debug)]
pub(super) struct ReplicaSet;

impl Rollout for ReplicaSet {
    fn progress(&self, _goal: &Goal, seen: &Snapshot) -> Verdict {
        let set = seen.subject();
        let (kind, wanted, available) = (set.kind(), replicas(set), count(set, "availableReplicas"));
        if available < wanted {
            return Tally::available(available, wanted).waiting(format!("Waiting for {kind} to be available"));
        }
        let wanted_images = set.list_at("/spec/template/spec/containers");
        let outdated = workload::pods(seen).into_iter().filter(|pod| !has_images(pod, wanted_images));
        surplus(set).unwrap_or_else(|| match number(outdated) {
            0 => Verdict::ready(),
            count => Verdict::excused(format!(
                "A {kind} does not replace Pods when its template changes, so {} will keep the old image until deleted",
                pods(count)
            )),
        })
    }

    fn reads_pods(&self, set: &Object) -> bool {
        set.generation() > Some(1) && replicas(set) > 0
    }
}

fn has_images(pod: &Object, wanted: &[Value]) -> bool {
    wanted.iter().all(|wanted| pod.list_at("/spec/containers").iter().any(|has| has["image"] == wanted["image"]))
}
