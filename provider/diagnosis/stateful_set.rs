//! A StatefulSet that is held up by the order of its Pods.

use super::{
    pod::{self, container::Container},
    walk::Walk,
    wording::{count, kubectl},
};
use crate::{
    object::Object,
    readiness::{
        Finding, Level,
        pod::{is_ready, ordinal},
        workload,
    },
};

pub(crate) const IN_PARALLEL: &str = "set podManagementPolicy: Parallel, which replaces the StatefulSet";

/// How many Pods the subject will make only once its newest is ready.
fn unmade(walk: &Walk<'_>) -> i64 {
    let set = walk.seen.subject();
    let is_ordered = set.kind() == "StatefulSet" && set.str_at("/spec/podManagementPolicy") != Some("Parallel");
    let made = i64::try_from(workload::selected_pods(walk.seen).count()).unwrap_or(i64::MAX);
    if is_ordered { set.int_at("/spec/replicas").unwrap_or(1).saturating_sub(made) } else { 0 }
}

pub(crate) fn is_held_by(walk: &Walk<'_>, pod: &Object) -> bool {
    unmade(walk) > 0 && !is_ready(pod)
}

/// A Pod that runs and does not become ready may be waiting for a quorum of the others.
pub(crate) fn order(walk: &Walk<'_>, pods: &[&Object]) -> Option<Finding> {
    let is_waiting =
        |pod: &Object| Container::all(pod).any(|it| it.is_running()) && !Container::all(pod).any(|it| it.is_failing());
    let pod = pods.iter().find(|pod| walk.is_last_look() && is_held_by(walk, pod) && is_waiting(pod))?;
    let (name, others) = (pod.name(), count(unmade(walk), "more Pod"));
    let cause = format!("with podManagementPolicy OrderedReady, it makes {others} only once \"{name}\" is ready");
    Some(Finding::new(Level::Note, cause).next(format!("if that Pod waits for the others, {IN_PARALLEL}")))
}

/// Unless it manages its Pods in parallel, a StatefulSet replaces none while one is unready, even for a change that
/// would mend it.
pub(crate) fn blocking_pod(walk: &Walk<'_>, set: &Object, current: &[&Object]) -> Option<Finding> {
    if !(set.kind() == "StatefulSet" && walk.seen.lingering() && workload::is_observed(set)) {
        return None;
    }
    let old = workload::pods(walk.seen).into_iter().filter(|pod| current.iter().all(|it| it.uid() != pod.uid()));
    let pod = old.filter(|pod| !is_ready(pod)).min_by_key(|pod| ordinal(pod))?;
    let name = pod.name();
    let symptom = pod::symptoms(walk, pod).into_iter().next()?.finding;
    let cause = format!("the rollout waits for Pod \"{name}\" of an older revision, where {}", symptom.cause);
    let finding = Finding { cause, ..symptom };
    if set.str_at("/spec/podManagementPolicy") == Some("Parallel") || !would_be_updated(set, pod) {
        return Some(finding);
    }
    let delete = kubectl(set, format_args!("delete pod {name}"));
    Some(finding.next(format!("{delete} (a StatefulSet never replaces an unready Pod itself)")))
}

/// Below the partition, a Pod that is deleted comes back as it was.
fn would_be_updated(set: &Object, pod: &Object) -> bool {
    ordinal(pod) >= Some(workload::first_updated_ordinal(set))
}
