//! What any object's controller says about it, or that it says nothing.

use std::time::Duration;

use super::{event, related, walk::Walk};
use crate::{
    object::{Condition, Object, scope::Scope},
    readiness::{Finding, Level, Until, custom, rules, status::is_behind, workload},
};

pub(crate) const PATIENCE: Duration = Duration::from_secs(5);
const BAD_WHEN_FALSE: [&str; 7] = ["Accepted", "Available", "Healthy", "Programmed", "Ready", "ResolvedRefs", "Synced"];
const BAD_WHEN_TRUE: [&str; 4] = ["Degraded", "Error", "Failed", "Stalled"];

pub(crate) fn findings(walk: &Walk<'_>, object: &Object) -> Vec<Finding> {
    // Many custom kinds never have a status, which matters only to an expression that waits for one.
    let is_statusless = custom::has_no_status(object) && Scope::built_in(&object.gvk()).is_none();
    let is_by_rule = matches!(walk.goal.until, Until::Ready);
    if !walk.seen.lingering() || (is_statusless && is_by_rule && !walk.goal.rule.expects_status()) {
        return Vec::new();
    }
    if let Some(finding) = behind(walk, object) {
        return vec![finding];
    }
    let is_stale = |it: &Condition<'_>| is_behind(object, it.observed_generation);
    let bad = object.conditions().filter(|it| is_bad(it) && !is_stale(it) && !is_in_headline(walk, object, it));
    let mut found =
        if rules::has_status_to_judge(&object.gvk()) { related::findings(walk, object) } else { Vec::new() };
    found.extend(bad.map(|Condition { type_, status, reason, message, .. }| {
        let said: String = [reason, message].iter().filter(|it| !it.is_empty()).map(|it| format!(": {it}")).collect();
        Finding::new(Level::Warning, format!("condition {type_} is {status}{said}"))
    }));
    // Controllers often send a condition's message as an Event too.
    let is_news =
        |warning: &Finding| object.conditions().all(|it| it.message.is_empty() || !warning.cause.contains(it.message));
    found.extend(event::latest_warning(walk, object).filter(is_news));
    if found.is_empty() && is_statusless && walk.has_paused(PATIENCE) {
        // A single look may come a moment after the object was made.
        let age = walk.goal.age(walk.seen, object.str_at("/metadata/creationTimestamp"));
        if !is_by_rule {
            found.push(silent(object, "no controller has written its status"));
        } else if age.is_none_or(|age| age >= PATIENCE) {
            found.push(silent(object, "no controller seems to be running: nothing has ever written its status"));
        }
    }
    found
}

fn is_bad(condition: &Condition<'_>) -> bool {
    let types: &[&str] = if condition.is_true() { &BAD_WHEN_TRUE } else { &BAD_WHEN_FALSE };
    types.contains(&condition.type_)
}

/// The rule quotes the condition that it waits for.
fn is_in_headline(walk: &Walk<'_>, object: &Object, condition: &Condition<'_>) -> bool {
    match &walk.goal.until {
        Until::Holds(expressions) => {
            let unmet = expressions.iter().find_map(|it| it.check(object).err());
            !condition.message.is_empty() && unmet.is_some_and(|unmet| unmet.why().contains(condition.message))
        }
        _ => walk.goal.rule.judge(walk.goal, walk.seen).summary.contains(&condition.to_string()),
    }
}

/// The controller has not looked at the latest change, so the status is about something else.
pub(crate) fn behind(walk: &Walk<'_>, object: &Object) -> Option<Finding> {
    let is_custom = Scope::built_in(&object.gvk()).is_none();
    let observed = if is_custom { custom::observed_generation(object) } else { workload::observed_generation(object) };
    let lags = is_behind(object, observed) && object.kind() != "Pod" && !(is_custom && custom::has_no_status(object));
    (lags && walk.has_paused(PATIENCE)).then(|| silent(object, "its controller is down, or far behind"))
}

pub(crate) fn silent(object: &Object, cause: &str) -> Finding {
    let gvk = object.gvk();
    let next = match Scope::built_in(&gvk) {
        Some(_) => "check that kube-controller-manager is running".to_owned(),
        None => format!("check that the operator for {} is running, and watches this namespace", gvk.group),
    };
    Finding::new(Level::Warning, cause).next(next)
}
