//! Whether a ResourceQuota has room for all the replicas, and for the one more that a rollout starts first.
//!
//! Where an amount is not known, the count errs towards room.

use serde_json::Value;

use super::{
    super::{demand::share, rollout, wording::count},
    Change, Outlook, Trial,
};
use crate::{
    object::{Gvk, Object, Quantity, template},
    readiness::{Finding, Level, pod},
};

pub(super) fn finding(change: &Change, outlook: &Outlook<'_>) -> Option<Finding> {
    let mut quotas = outlook.list("v1", "ResourceQuota", change.object.namespace())?;
    quotas.retain(|it| it.list_at("/spec/scopes").is_empty() && it.at("/spec/scopeSelector").is_none());
    quotas.retain(|it| it.namespace() == change.object.namespace() && !outlook.planned.is_vague(&it.reference()));
    quotas.into_iter().find_map(|quota| {
        let mut limits = quota.at("/spec/hard")?.as_object()?.iter();
        limits.find_map(|(resource, hard)| exceeded(change, quota, resource, Quantity::from_value(hard).ok()?, outlook))
    })
}

fn exceeded(change: &Change, quota: &Object, resource: &str, hard: Quantity, outlook: &Outlook<'_>) -> Option<Finding> {
    let workload = &*change.object;
    let (each, replicas) = (share(pod_spec(change), resource), template::replicas(workload));
    if each == 0 {
        return None;
    }
    let held =
        |it: &Change| outlook.pods_of(&it.object).iter().map(|pod| share(template::spec(pod), resource)).sum::<i128>();
    let wanted = |it: &Change| share(pod_spec(it), resource).saturating_mul(template::replicas(&it.object).into());
    // Until the plan is whole, any other Pod may yet be scaled away. A Job gives its share back in any case.
    let mut others = 0;
    if outlook.is_whole
        && !outlook.planned.hides_pods(workload.namespace())
        && !outlook.planned.removes_pods(workload.namespace())
    {
        let pods = outlook.live("v1", "Pod", workload.namespace())?;
        let running = pods.into_iter().filter(|it| pod::is_live(it) && it.label("job-name").is_none());
        others = running.map(|pod| share(template::spec(pod), resource)).sum::<i128>() - held(change);
        for kind in ["Deployment", "StatefulSet"] {
            let planned = outlook.planned.of_kind(&Gvk::new("apps/v1", kind), workload.namespace());
            let peers = planned.into_iter().filter(|it| it.object.reference() != workload.reference());
            others = peers.fold(others, |sum, it| sum.saturating_add(wanted(it) - held(it)));
        }
    }
    let (name, room) = (quota.name(), (hard.nanos() - others).max(0));
    // A Job's Pods can take turns.
    let needed = if matches!(workload.kind(), "Job" | "CronJob") { each } else { wanted(change) };
    if needed > room && needed > held(change) {
        let [needed, room] = [needed, room].map(|it| hard.with_nanos(it));
        let cause = format!(
            "exceeded quota: {name}: {} would need {resource}={needed}, and {room} of its {hard} is left for them",
            count(replicas, "Pod")
        );
        return Some(
            Finding::new(Level::Stuck, format!("Pods are refused: {cause}")).next("ask for less, or raise the quota"),
        );
    }
    let is_blocked =
        change.rolls && rollout::starts_new_pod_first(workload) && held(change).saturating_add(each) > room;
    let keeps_all = outlook.pods_of(workload).len() <= usize::try_from(replicas).unwrap_or_default();
    (is_blocked && keeps_all && held(change) > 0)
        .then(|| rollout::in_own_way(workload, &format!("the {resource} of ResourceQuota \"{name}\"")))
}

fn pod_spec(change: &Change) -> &Value {
    match &change.trial {
        Some(Trial::Admitted(pod)) => template::spec(pod),
        _ => template::spec(&change.object),
    }
}
