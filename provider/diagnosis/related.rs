//! From a custom resource to what it refers to and what it owns, down to Pods.

use std::{sync::Arc, time::Duration};

use super::{
    controller::PATIENCE,
    group, pod, visit,
    walk::{Lookup, Walk},
    wording::describe,
};
use crate::{
    object::{Object, scope::Scope},
    readiness::{Finding, Goal, Level, State, Until, pod::is_live, rules},
};

/// Enough for Certificate, CertificateRequest, Order and Challenge. It also ends a cycle.
const MOST_STEPS: usize = 4;
const MOST_OF_A_KIND: usize = 3;
/// What any operator may run its Pods with.
const WORKLOADS: [(&str, &str); 4] =
    [("apps/v1", "Deployment"), ("apps/v1", "StatefulSet"), ("apps/v1", "DaemonSet"), ("batch/v1", "Job")];

pub(crate) fn findings(walk: &Walk<'_>, object: &Object) -> Vec<Finding> {
    follow(walk, object, MOST_STEPS)
}

fn follow(walk: &Walk<'_>, object: &Object, steps: usize) -> Vec<Finding> {
    let Some(steps) = steps.checked_sub(1) else { return Vec::new() };
    let row = rules::row_of(&object.gvk());
    let mut found = Vec::new();
    for target in
        row.iter().flat_map(|row| &row.refers).flat_map(|it| it.targets(object).into_iter().take(MOST_OF_A_KIND))
    {
        match walk.get(&target) {
            Lookup::Unknown => {}
            Lookup::Found(related) => found.extend(unready(walk, related, steps)),
            Lookup::Absent => {
                let place = target.namespace.map(|it| format!(" in namespace \"{it}\"")).unwrap_or_default();
                let finding =
                    Finding::new(Level::Stuck, format!("{} \"{}\" does not exist", target.gvk.kind, target.name));
                found.push(finding.next(format!("create it{place}, or correct the name")).often_heals(true));
            }
        }
    }
    // Each kind that it may own costs a list.
    let may_own = Scope::built_in(&object.gvk()).is_none() && object.namespace().is_some();
    if !found.is_empty() || !may_own || !walk.has_paused(PATIENCE) {
        found.dedup();
        return found;
    }
    let owned = |api_version: &str, kind: &str| {
        let mut all = walk.list(api_version, kind, object.namespace()).unwrap_or_default();
        let is_own =
            |it: &Object| it.is_owned_by(object.uid()) || row.is_some_and(|row| row.is_labelled_for(object, it));
        all.retain(|it| is_own(it) && !it.is_terminating());
        all.sort_by_key(|it| std::cmp::Reverse(it.created()));
        all
    };
    let listed = row.map(|row| row.owned_kinds(&object.gvk())).unwrap_or_default();
    for (api_version, kind) in listed.iter().map(|(api_version, kind)| (api_version.as_str(), *kind)).chain(WORKLOADS) {
        // Of Jobs, requests and the like, the older ones are earlier attempts.
        let most = if api_version == "apps/v1" || kind.ends_with("Set") { MOST_OF_A_KIND } else { 1 };
        found.extend(owned(api_version, kind).into_iter().take(most).flat_map(|it| unready(walk, it, steps)));
    }
    let pods: Vec<_> = owned("v1", "Pod").into_iter().filter(|pod| is_live(pod)).collect();
    found.extend(group::by_cause(object, &pods, |pod| pod::symptoms(walk, pod)));
    found
}

/// What is behind a related object that is not ready, or else what it says itself.
fn unready(walk: &Walk<'_>, related: &Object, steps: usize) -> Vec<Finding> {
    let copy = Arc::new(related.clone());
    let mut goal = Goal::new(copy.clone(), Until::Ready, walk.goal.timeout, walk.goal.began);
    goal.min_uptime = Duration::ZERO;
    let seen = walk.seen.about(copy);
    let (needs, verdict) = (goal.rule.needs(&goal, &seen), goal.rule.judge(&goal, &seen));
    let is_known = !seen.any_pending(&needs);
    walk.ask(needs);
    if !is_known || !matches!(verdict.state, State::Waiting | State::Failed) {
        return Vec::new();
    }
    let inner = Walk::new(&goal, &seen);
    let deeper =
        if rules::has_status_to_judge(&related.gvk()) { follow(&inner, related, steps) } else { visit(&inner) };
    walk.ask(inner.into_needs());

    let name = format!("{} \"{}\"", related.kind(), related.name());
    if deeper.is_empty() {
        let (level, outcome) = if verdict.state == State::Failed {
            (Level::Stuck, "has failed")
        } else {
            (Level::Warning, "is not ready")
        };
        return vec![Finding::new(level, format!("{name} {outcome}: {}", verdict.summary)).next(describe(related))];
    }
    deeper.into_iter().map(|finding| Finding { cause: format!("{name}: {}", finding.cause), ..finding }).collect()
}
