//! What a Pod needs by name: ConfigMaps, Secrets and their keys, claims, an account and classes.

use std::collections::BTreeSet;

use serde_json::Value;

use super::{Code, Forecast, Lookup, PlannedCluster, about, planned::keys, side_effects};
use crate::{
    diagnosis::reference::{missing_class, missing_key, missing_object},
    object::{
        Gvk, Object, ObjectRef,
        json::{items, text},
        pod_needs::{self, Reference},
        template,
    },
    property::value::is_unknown_text,
    readiness::{Finding, Level},
};

pub(super) fn forecasts(workload: &Object, cluster: &PlannedCluster<'_>) -> Vec<Forecast> {
    let spec = template::spec(workload);
    // This driver makes Secrets for a Pod as it mounts the volume.
    let syncs = items(&spec["volumes"]).iter().any(|it| it["csi"]["driver"] == "secrets-store.csi.k8s.io");
    let needed = distinct(spec).into_iter().filter(|it| !(syncs && it.kind == "Secret"));
    let mut found: Vec<_> = judge_each(needed, workload, cluster);
    let classes = [
        ("scheduling.k8s.io/v1", "PriorityClass", "priorityClassName"),
        ("node.k8s.io/v1", "RuntimeClass", "runtimeClassName"),
    ];
    let missing = classes.map(|(version, kind, field)| class(cluster, (version, kind), field, text(&spec[field])));
    found.extend(about(workload, Code::MissingClass, "start", missing.into_iter().flatten()));
    found
}

/// What the run takes from a workload that it leaves as it is.
pub(super) fn losses(workload: &Object, cluster: &PlannedCluster<'_>) -> Vec<Forecast> {
    let mut lost = distinct(template::spec(workload));
    lost.retain_mut(|it| {
        let target = it.target(workload.namespace());
        let is_removed = cluster.planned.is_removed(&target);
        let Some(change) = cluster.planned.change(&target) else { return is_removed };
        it.keys.retain(|key| is_removed || change.dropped_keys().any(|dropped| dropped == *key));
        !it.keys.is_empty()
    });
    judge_each(lost, workload, cluster)
}

/// An object that is not there is named once, however many of its keys are used.
fn judge_each<'a>(
    all: impl IntoIterator<Item = Reference<'a>>,
    workload: &Object,
    cluster: &PlannedCluster<'_>,
) -> Vec<Forecast> {
    let mut seen = BTreeSet::new();
    let is_news = |it: &Reference<'a>| {
        seen.insert((it.kind, it.name))
            || matches!(cluster.get(it.api_version, it.kind, workload.namespace(), it.name), Lookup::Found(_))
    };
    all.into_iter().filter(is_news).flat_map(|it| judge(&it, workload, cluster)).collect()
}

/// One for each object, in the name of its first user.
fn distinct(pod_spec: &Value) -> Vec<Reference<'_>> {
    let mut all: Vec<Reference<'_>> = Vec::new();
    for mut reference in pod_needs::required(pod_spec) {
        let earlier = || all.iter().filter(|it| (it.kind, it.name) == (reference.kind, reference.name));
        let (is_first, seen) =
            (earlier().next().is_none(), earlier().flat_map(|it| it.keys.clone()).collect::<Vec<_>>());
        reference.keys.retain(|key| !seen.contains(key) && !is_unknown_text(key));
        if is_first || !reference.keys.is_empty() {
            all.push(reference);
        }
    }
    all
}

fn judge(reference: &Reference<'_>, workload: &Object, cluster: &PlannedCluster<'_>) -> Vec<Forecast> {
    let namespace = workload.namespace();
    let Reference { api_version, kind, name, user, .. } = reference;
    let is_lost = || cluster.loses(&reference.target(namespace));
    let finding = match cluster.get(api_version, kind, namespace, name) {
        Lookup::Unknown => return Vec::new(),
        Lookup::Absent if !is_lost() && is_new(namespace, cluster) && may_be_in_every_namespace(reference, cluster) => {
            return Vec::new();
        }
        Lookup::Found(object) => {
            return about(
                workload,
                Code::MissingKey,
                "start",
                missing_keys(reference, object, cluster).unwrap_or_default(),
            );
        }
        Lookup::Absent if is_lost() => {
            Finding::new(Level::Stuck, format!("the program no longer has {kind} \"{name}\", and {user} needs it"))
                .next("keep it, or stop using it; if something else manages it now, read it with get()")
        }
        Lookup::Absent => {
            let beside = cluster.planned.of_kind(&Gvk::new(api_version, kind), namespace);
            let finding = missing_object(kind, name, user, beside.iter().map(|it| it.object.name()));
            let level = if gets_own_label(namespace, cluster) { Level::Warning } else { finding.level };
            Finding { level, ..finding }
        }
    };
    if !reference.is_pull_secret() {
        return about(workload, if is_lost() { Code::RemovedObject } else { Code::MissingObject }, "start", [finding]);
    }
    // A public image needs none, and many clusters copy theirs into each new namespace.
    let cause = format!("pull Secret \"{name}\" will not exist, so that only a public image can be pulled");
    about(
        workload,
        Code::MissingPullSecret,
        "start",
        (!is_new(namespace, cluster)).then_some(Finding { level: Level::Warning, cause, ..finding }),
    )
}

/// Helm can create a namespace that is no object of its release.
fn is_new(namespace: Option<&str>, cluster: &PlannedCluster<'_>) -> bool {
    let home = ObjectRef::new(Gvk::new("v1", "Namespace"), None, namespace.unwrap_or_default());
    cluster
        .planned
        .change(&home)
        .map_or_else(|| matches!(cluster.read(&home), Lookup::Absent), |it| it.before.is_none())
}

fn may_be_in_every_namespace(reference: &Reference<'_>, cluster: &PlannedCluster<'_>) -> bool {
    !matches!(cluster.read(&reference.target(Some("default"))), Lookup::Absent)
}

/// That is how a namespace asks for its copy of a Secret or of a trust bundle.
fn gets_own_label(namespace: Option<&str>, cluster: &PlannedCluster<'_>) -> bool {
    cluster.planned.namespace(namespace).is_some_and(|change| {
        let is_old = |key, value| change.before.as_ref().is_some_and(|before| before.label(key) == Some(value));
        change.object.labels().iter().any(|(key, value)| !key.contains("kubernetes.io/") && !is_old(key, value))
    })
}

fn missing_keys(reference: &Reference<'_>, config: &Object, cluster: &PlannedCluster<'_>) -> Option<Vec<Finding>> {
    let (target, has) = (config.reference(), keys(config)?);
    let mut lacking: Vec<_> = reference.keys.iter().copied().filter(|key| !has.contains(key)).collect();
    let labels = config.labels().iter().map(|(key, _)| key);
    let is_filled = config.str_at("/type") == Some("kubernetes.io/service-account-token")
        || config.at("/metadata/annotations").is_some()
        || labels.into_iter().any(|key| key.contains("inject"));
    let change = cluster.planned.change(&target);
    // An empty one is a place for someone else to write to.
    if lacking.is_empty() || (change.is_some() && is_filled) || (has.is_empty() && !cluster.is_whole) {
        return None;
    }
    if let Some(change) = change.filter(|it| it.before.is_some()) {
        // An update leaves the keys that others have added.
        let Lookup::Found(live) = cluster.read(&target) else { return None };
        let live = keys(live)?;
        lacking.retain(|key| !live.contains(key) || change.dropped_keys().any(|dropped| dropped == *key));
    }
    let Reference { kind, name, user, .. } = reference;
    let findings = lacking.into_iter().map(|key| missing_key(kind, name, key, &has, user));
    (!side_effects::may_update(cluster.planned, &target)).then(|| findings.collect())
}

pub(super) fn class(
    cluster: &PlannedCluster<'_>,
    (version, kind): (&str, &str),
    field: &str,
    name: &str,
) -> Option<Finding> {
    matches!(cluster.get(version, kind, None, name), Lookup::Absent)
        .then(|| missing_class(kind, field, name, &cluster.list(version, kind, None).unwrap_or_default()))
}
