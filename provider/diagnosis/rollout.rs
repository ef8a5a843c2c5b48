//! A rollout that is in its own way: the new Pod needs what an old one keeps until the new one is ready.

use serde_json::Value;

use super::{
    scheduling::{detail::Detail, placement::is_placed},
    walk::Walk,
};
use crate::{
    object::Object,
    readiness::{Finding, Level, workload},
};

/// Whether its strategy stops no old Pod until a new one is ready.
pub(crate) fn starts_new_pod_first(workload: &Object) -> bool {
    let replicas = workload.int_at("/spec/replicas").unwrap_or(1);
    // In hundredths of a Pod, since a surge is rounded up and unavailability down.
    let share = |pointer, default: i64| match workload.at(pointer) {
        None => Some(default.saturating_mul(replicas)),
        Some(Value::String(text)) => Some(text.strip_suffix('%')?.parse::<i64>().ok()?.saturating_mul(replicas)),
        Some(count) => Some(count.as_i64()?.saturating_mul(100)),
    };
    match workload.kind() {
        "Deployment" => {
            workload.str_at("/spec/strategy/type").is_none_or(|it| it == "RollingUpdate")
                && share("/spec/strategy/rollingUpdate/maxUnavailable", 25).is_some_and(|it| it < 100)
                && share("/spec/strategy/rollingUpdate/maxSurge", 25).is_some_and(|it| it > 0)
        }
        "DaemonSet" => {
            workload.str_at("/spec/updateStrategy/type").is_none_or(|it| it == "RollingUpdate")
                && share("/spec/updateStrategy/rollingUpdate/maxSurge", 0).is_some_and(|it| it > 0)
        }
        _ => false,
    }
}

fn advice(workload: &Object) -> &'static str {
    match workload.kind() {
        "DaemonSet" => "set updateStrategy.rollingUpdate.maxSurge to 0 and maxUnavailable to 1",
        _ => "set strategy.rollingUpdate.maxUnavailable to 1, or strategy.type to Recreate",
    }
}

/// `held` is such as `host port 80`.
pub(crate) fn in_own_way(workload: &Object, held: &str) -> Finding {
    let cause = format!("the new Pod needs {held}, which an old Pod holds until the new one is ready");
    Finding::new(Level::Stuck, cause).next(advice(workload))
}

/// `what` is such as `host port 80`. Nothing if no old Pod `holds` it, or if the strategy lets one go first.
pub(crate) fn held_by_old_pod(walk: &Walk<'_>, what: &str, holds: impl Fn(&Object) -> bool) -> Option<Detail> {
    let subject = walk.seen.subject();
    let is_held = starts_new_pod_first(subject) && old_pods(walk).into_iter().any(holds);
    is_held.then(|| Detail::new(in_own_way(subject, what).cause, advice(subject)))
}

/// The subject's Pods of earlier revisions that have a node.
pub(crate) fn old_pods<'a>(walk: &Walk<'a>) -> Vec<&'a Object> {
    let current = workload::current_pods(walk.seen);
    let is_old = |pod: &&Object| !current.iter().any(|it| it.uid() == pod.uid());
    workload::pods(walk.seen).into_iter().filter(is_old).filter(|pod| is_placed(pod)).collect()
}

/// The Pods are fine, and the spec says to watch them for a while longer.
pub(crate) fn min_ready(walk: &Walk<'_>, subject: &Object, pods: &[&Object]) -> Option<Finding> {
    let seconds = subject.at("/spec/minReadySeconds")?.as_u64().filter(|_| walk.is_last_look())?;
    let is_too_young = |pod: &&Object| {
        let ready = pod.condition("Ready").filter(|it| it.is_true());
        let age = ready.and_then(|it| walk.goal.age(walk.seen, it.raw["lastTransitionTime"].as_str()));
        age.is_some_and(|age| age.as_secs() < seconds)
    };
    let cause = format!("a Pod that is ready counts as available only after minReadySeconds, which is {seconds}");
    let next = "lower minReadySeconds, or allow more time with pulumi.com/timeoutSeconds";
    pods.iter().any(is_too_young).then(|| Finding::new(Level::Note, cause).next(next))
}
