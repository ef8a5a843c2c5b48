//! From a workload to the Pods of its current revision, or to why there are none.

use std::time::Duration;

use super::{
    controller, deletion, group, job,
    pod::{self, container::Container, eviction, exit},
    refusal, rollout, stateful_set,
    walk::Walk,
};
use crate::{
    object::Object,
    readiness::{Finding, Level, Need, pod::has_failed, workload},
};

/// Old Pods take a while to stop in any rollout.
const PATIENCE_WITH_OLD_PODS: Duration = Duration::from_secs(5);

pub(crate) fn findings(walk: &Walk<'_>, subject: &Object) -> Vec<Finding> {
    // Until its controller has seen the change, a workload's Pods have nothing to tell.
    if walk.seen.lingering() && (workload::is_observed(subject) || !workload::is_controller(subject)) {
        // The built-in rule asks for the same, but `waitFor` does not.
        walk.ask(workload::needs(subject));
    }
    // Only a Job or a Pod lives with its failed Pods. The others have replaced them.
    let keeps_failures = matches!(subject.kind(), "Job" | "Pod");
    let mut current = workload::current_pods(walk.seen);
    if workload::job_failure(subject).is_some() {
        current.extend(walk.seen.removed_pods.iter().map(AsRef::as_ref));
    }
    let (replaced, live): (Vec<_>, Vec<_>) = current.iter().partition(|pod| !keeps_failures && has_failed(pod));

    let mut found: Vec<_> = refusal::finding(walk, subject).into_iter().collect();
    found.extend(group::by_cause(subject, &live, |pod| pod::symptoms(walk, pod)));
    if found.is_empty() {
        found.extend(controller::behind(walk, subject).or_else(|| stateful_set::blocking_pod(walk, subject, &current)));
    }
    if found.is_empty() {
        found = pods_that_stay(walk, subject);
    }
    // What ended the earlier Pods may be what the later ones suffer from, or will.
    let recent: Vec<_> = replaced.into_iter().filter(|pod| eviction::is_recent(walk, pod)).collect();
    let mut earlier = group::by_cause(subject, &recent, |pod| pod::symptoms(walk, pod));
    if earlier.is_empty() {
        earlier.extend(eviction::of_deleted_pod(walk, subject));
    }
    earlier.iter_mut().for_each(|finding| finding.level = Level::Warning);
    // Failed Pods that pile up can be what fills a quota, so the refusal is only their echo.
    let place = if live.is_empty() { 0 } else { found.len().min(1) };
    found.splice(place..place, earlier);
    if found.is_empty() && walk.is_last_look() {
        // Without a probe, a container in a crash loop is ready whenever it runs.
        let crashes = |pod: &Object| Container::all(pod).filter_map(|it| exit::during_wait(walk, &it)).collect();
        found = group::by_cause(subject, &live, crashes);
    }
    if found.is_empty() {
        found.extend(rollout::min_ready(walk, subject, &live));
    }
    if !found.is_empty() {
        found.extend(stateful_set::order(walk, &live));
    }
    if subject.kind() == "Job" { job::adjust(walk, subject, &live, found) } else { found }
}

/// A StatefulSet, a DaemonSet and the Recreate strategy start no new Pod until the old one is gone.
fn pods_that_stay(walk: &Walk<'_>, subject: &Object) -> Vec<Finding> {
    let waits_for_them = matches!(subject.kind(), "DaemonSet" | "StatefulSet")
        || subject.str_at("/spec/strategy/type") == Some("Recreate");
    if !(waits_for_them && walk.has_paused(PATIENCE_WITH_OLD_PODS)) {
        return Vec::new();
    }
    deletion::of_pods(walk, subject, Need::pods_of(subject))
}
