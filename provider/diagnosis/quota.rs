//! What to do about a ResourceQuota that refuses a Pod.

use super::{
    rollout,
    scheduling::{
        demand::share,
        detail::{Detail, with_details},
    },
    walk::Walk,
    wording::list,
};
use crate::{
    object::{Object, Quantity},
    readiness::{
        Finding,
        pod::{is_live, spec},
        workload,
    },
};

/// One resource of `exceeded quota: q, requested: cpu=1,pods=1, used: cpu=2,pods=2, limited: cpu=2,pods=2`.
struct Excess<'a> {
    resource: &'a str,
    requested: i128,
    used: i128,
    limit: i128,
}

pub(crate) fn explain(walk: &Walk<'_>, finding: Finding, quota: &str, reason: &str) -> Finding {
    let raise = format!("raise ResourceQuota \"{quota}\"");
    let excesses = excesses(reason).unwrap_or_default();
    if excesses.iter().any(|it| it.requested > it.limit) {
        return finding.next(format!("one Pod alone is over the limit: ask for less, or {raise}"));
    }
    let replicas = i128::from(walk.seen.subject().int_at("/spec/replicas").unwrap_or(1));
    if excesses.iter().any(|it| it.requested.saturating_mul(replicas) > it.limit) {
        return finding.next(format!("{replicas} such Pods are over the limit: ask for less, or {raise}"));
    }
    let frees_enough = |old: &Object| {
        excesses.iter().all(|it| it.used.saturating_sub(share(spec(old), it.resource)) <= it.limit - it.requested)
    };
    let held = excesses.first().map(|it| format!("the {} of ResourceQuota \"{quota}\"", it.resource));
    if let Some(detail) = held.and_then(|held| rollout::held_by_old_pod(walk, &held, frees_enough)) {
        return with_details(finding, [Detail { next: format!("{}; or {raise}", detail.next), ..detail }]);
    }
    match users(walk, &excesses) {
        users if users.is_empty() => finding.next(format!("free some of it, or {raise}")),
        users => finding.next(format!("free some of it, or {raise}; it is used by Pod {users}")),
    }
}

/// What the refused Pod has asked for, if that is a resource that was short.
pub(crate) fn requested(reason: &str, resource: &str) -> Option<i128> {
    excesses(reason)?.into_iter().find(|it| it.resource == resource).map(|it| it.requested)
}

fn excesses(reason: &str) -> Option<Vec<Excess<'_>>> {
    let part = |label: &str| reason.split_once(label)?.1.split(' ').next();
    let amount = |label: &str, resource: &str| {
        let (_, amount) = part(label)?.split(',').filter_map(|it| it.split_once('=')).find(|it| it.0 == resource)?;
        Some(amount.parse::<Quantity>().ok()?.nanos().max(0))
    };
    let resources = part("limited: ")?.split(',').filter_map(|it| Some(it.split_once('=')?.0));
    resources
        .map(|resource| {
            let [requested, used, limit] = ["requested: ", "used: ", "limited: "].map(|it| amount(it, resource));
            Some(Excess { resource, requested: requested?, used: used?, limit: limit? })
        })
        .collect()
}

/// Other workloads' Pods, the largest first.
fn users(walk: &Walk<'_>, excesses: &[Excess<'_>]) -> String {
    let Some(excess) = excesses.first().filter(|_| walk.is_last_look()) else { return String::new() };
    let own = workload::pods(walk.seen);
    let mut pods = walk.list("v1", "Pod", walk.seen.subject().namespace()).unwrap_or_default();
    pods.retain(|pod| {
        is_live(pod) && share(spec(pod), excess.resource) > 0 && !own.iter().any(|it| it.uid() == pod.uid())
    });
    pods.sort_by_key(|pod| std::cmp::Reverse(share(spec(pod), excess.resource)));
    list(pods.iter().map(|pod| format!("\"{}\"", pod.name())))
}
