//! Whether a ResourceQuota has room for all the replicas, and for the one more that a rollout starts first.
//!
//! Where an amount is not known, the count errs towards room.

use serde_json::Value;

use super::{Change, PlannedCluster, Trial, limit_ranges::Limits, scopes, side_effects};
use crate::{
    diagnosis::{quota::requested, rollout, scheduling::demand::share, wording::count},
    object::{Gvk, Object, Quantity, template},
    readiness::{Finding, Level, pod, workload},
};

pub(super) fn finding(change: &Change, cluster: &PlannedCluster<'_>) -> Option<Finding> {
    let workload = &*change.object;
    if change.rolls && keeps_old_pods(workload) {
        return None;
    }
    let mut quotas = cluster.list("v1", "ResourceQuota", workload.namespace())?;
    quotas.retain(|it| it.namespace() == workload.namespace() && !cluster.planned.is_vague(&it.reference()));
    quotas.into_iter().find_map(|quota| {
        let mut limits = quota.at("/spec/hard")?.as_object()?.iter();
        limits.find_map(|(resource, hard)| {
            Budget { quota, resource, hard: Quantity::from_value(hard).ok()?, cluster }.exceeded(change)
        })
    })
}

/// Whether a new template leaves some of the Pods as they are.
fn keeps_old_pods(workload: &Object) -> bool {
    matches!(workload.kind(), "ReplicaSet" | "ReplicationController")
        || workload.str_at("/spec/updateStrategy/type") == Some("OnDelete")
        || workload::partition(workload) > 0
}

/// One resource of one quota.
struct Budget<'a> {
    quota: &'a Object,
    resource: &'a str,
    hard: Quantity,
    cluster: &'a PlannedCluster<'a>,
}

impl Budget<'_> {
    fn exceeded(&self, change: &Change) -> Option<Finding> {
        let Self { quota, resource, hard, cluster } = *self;
        let (workload, name) = (&*change.object, quota.name());
        let (each, replicas) = (self.each(change), template::replicas(workload));
        if each == 0 {
            return None;
        }
        let (staying, coming) = self.others(change)?;
        let room = (hard.nanos() - staying).max(0);
        // A Job's Pods can take turns.
        let needed = if matches!(workload.kind(), "Job" | "CronJob") { each } else { self.wanted(change) };
        let left = room.saturating_sub(coming).max(0);
        if needed > left && needed > self.held(change) {
            // Of several workloads that grow at once, the first may still fit.
            let level = if needed > room { Level::Stuck } else { Level::Warning };
            let [needed, left] = [needed, left].map(|it| hard.with_nanos(it));
            let cause = format!(
                "Pods are refused: exceeded quota: {name}: {} would need {resource}={needed}, and {left} of its {hard} \
                 is left for them",
                count(replicas, "Pod")
            );
            return Some(Finding::new(level, cause).next("ask for less, or raise the quota"));
        }
        let is_blocked = change.surges() && self.held(change) > 0 && self.held(change).saturating_add(each) > room;
        (is_blocked && cluster.pods_of(workload).len() <= usize::try_from(replicas).unwrap_or_default())
            .then(|| rollout::in_own_way(workload, &format!("the {resource} of ResourceQuota \"{name}\"")))
    }

    /// What other Pods go on using, and what the run's other workloads ask for on top of that.
    fn others(&self, change: &Change) -> Option<(i128, i128)> {
        let (planned, namespace) = (self.cluster.planned, change.object.namespace());
        // Until the plan is whole, any other Pod may yet be scaled away.
        let may_shrink = !self.cluster.is_whole
            || planned.hides_pods(namespace)
            || planned.removes_pods(namespace)
            || planned.all().any(|it| {
                it.before.is_some()
                    && side_effects::is_near(&it.object, namespace)
                    && side_effects::has_operator(&it.object)
            });
        if may_shrink {
            return Some((0, 0));
        }
        // A Job gives its share back in any case.
        let pods = self.cluster.live("v1", "Pod", namespace)?;
        let running = pods.into_iter().filter(|it| pod::is_live(it) && it.label("job-name").is_none());
        let (mut staying, mut coming) = (running.map(|it| self.share(it)).sum::<i128>() - self.held(change), 0_i128);
        for kind in ["DaemonSet", "Deployment", "ReplicaSet", "StatefulSet"] {
            for peer in planned.of_kind(&Gvk::new("apps/v1", kind), namespace) {
                if peer.object.namespace() == namespace && peer.object.reference() != change.object.reference() {
                    // How many nodes a DaemonSet will run on is not known.
                    let wanted = if kind == "DaemonSet" { 0 } else { self.wanted(peer) };
                    let growth = wanted - self.held(peer);
                    staying += growth.min(0);
                    coming = coming.saturating_add(growth.max(0));
                }
            }
        }
        Some((staying.max(0), coming))
    }

    fn share(&self, holder: &Object) -> i128 {
        self.share_of(template::spec(holder))
    }

    fn share_of(&self, spec: &Value) -> i128 {
        if scopes::cover(self.quota, spec) { share(spec, self.resource) } else { 0 }
    }

    fn held(&self, change: &Change) -> i128 {
        self.cluster.pods_of(&change.object).into_iter().map(|it| self.share(it)).sum()
    }

    fn wanted(&self, change: &Change) -> i128 {
        self.each(change).saturating_mul(template::replicas(&change.object).into())
    }

    /// The dry run knows best, unless the run changes the LimitRange that has given the Pod its defaults.
    fn each(&self, change: &Change) -> i128 {
        let (cluster, workload) = (self.cluster, &*change.object);
        let keeps_defaults = || {
            !cluster.planned.touches(&Gvk::new("v1", "LimitRange"), workload.namespace())
                && (cluster.is_whole || cluster.has_any("LimitRange", workload.namespace()))
        };
        let tried = match &change.trial {
            Some(Trial::Admitted(pod)) => Some(self.share(pod)),
            Some(Trial::Refused { message, .. }) if scopes::cover(self.quota, template::spec(workload)) => {
                requested(message, self.resource)
            }
            _ => None,
        };
        let limits = Limits::brought(cluster, workload.namespace()).filter(|_| cluster.is_whole);
        let defaulted = limits.and_then(|it| it.defaulted(template::spec(workload)));
        let stated = self.share_of(defaulted.as_ref().unwrap_or(template::spec(workload)));
        tried.filter(|it| *it != stated && keeps_defaults()).unwrap_or(stated)
    }
}
