//! A StatefulSet whose rollout waits for a broken Pod that it will not replace.

use super::{pod, walk::Walk, wording::kubectl};
use crate::{
    object::Object,
    readiness::{
        Finding,
        pod::{is_ready, ordinal},
        workload,
    },
};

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
