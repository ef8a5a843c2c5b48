//! What one look at an object says, with no wait.

use std::time::Duration;

use jiff::Timestamp;

use super::{Conclusion, End, Goal, Level, State, Until, pod, rules::built_in, status::is_true, workload};
use crate::object::{Object, template};

/// A Pod this young may be failing its probes only because it is starting.
const STARTING: Duration = Duration::from_secs(60);

/// Whether an object's own status says that it is ready. `None` for a kind without a rule.
pub fn is_ready(object: &Object) -> Option<bool> {
    let rule = built_in(object)?;
    let mut goal = Goal::new(object.clone(), Until::Ready, Duration::ZERO, Timestamp::UNIX_EPOCH);
    let seen = goal.first_snapshot();
    let state = rule.judge(&goal, &seen).state;
    Some(matches!(state, State::Ready | State::ReadyIfStable { .. }))
}

/// Whether a single look found ordinary work in progress, such as a rollout or a running Job, and not ill health.
pub fn is_under_way(goal: &Goal, conclusion: &Conclusion) -> bool {
    let Conclusion { end, verdict, seen, .. } = conclusion;
    let is_starting = |pod: &&Object| goal.age(seen, pod.str_at("/metadata/creationTimestamp")) < Some(STARTING);
    let is_workload = template::of(seen.subject()).is_some() && built_in(seen.subject()).is_some();
    let is_reconciling = is_true(seen.subject(), "Reconciling");
    let is_harmless = match verdict.findings.iter().map(|finding| finding.level).max() {
        None | Some(Level::Note) => true,
        Some(Level::Warning) => workload::current_pods(seen).iter().any(is_starting),
        Some(Level::Stuck) => false,
    };
    *end == End::NotReady && matches!(goal.until, Until::Ready) && (is_workload || is_reconciling) && is_harmless
}

/// Whether a refresh marks an object that is not ready as unhealthy, which makes the next update wait for it again.
/// That is done only where the Go provider does it. Anything else is a warning.
pub fn is_unhealthy(until: &Until, end: End, object: &Object) -> bool {
    let is_judged = match (object.gvk().group.as_str(), object.kind()) {
        ("", "Pod") => !pod::is_ready(object),
        ("", "Service")
        | ("apps", "DaemonSet" | "Deployment" | "StatefulSet")
        | ("batch", "Job")
        | ("networking.k8s.io", "Ingress") => true,
        _ => false,
    };
    is_judged && matches!(until, Until::Ready) && end != End::Deleted
}

/// Whether an object that nobody waits for is worth a warning. Most operators pass through "not ready" on their way.
pub fn is_failing(Conclusion { end, verdict, .. }: &Conclusion) -> bool {
    let is_stuck = verdict.findings.iter().any(|finding| finding.level == Level::Stuck);
    *end == End::Failed || (*end == End::NotReady && (verdict.reports_error || is_stuck))
}
