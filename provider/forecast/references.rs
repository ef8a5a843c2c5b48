//! What a Pod needs by name: ConfigMaps, Secrets and their keys, claims, an account and classes.

use std::collections::BTreeSet;

use serde_json::Value;

use super::{
    Code, Forecast, Lookup, PlannedCluster, Proof,
    absence::{self, Absence},
    planned::keys,
    side_effects::{self, Maker},
    trim::is_managed,
};
use crate::{
    diagnosis::{
        reference::{missing_class, missing_key},
        wording::is_typo,
    },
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
    let mut found = judge_each(distinct(spec), workload, cluster);
    let classes = [
        ("scheduling.k8s.io/v1", "PriorityClass", "priorityClassName"),
        ("node.k8s.io/v1", "RuntimeClass", "runtimeClassName"),
    ];
    for (version, kind, field) in classes {
        let missing = class(cluster, workload, (version, kind), field, text(&spec[field]));
        found.extend(missing.map(|(absence, it)| absence.forecast(workload, Code::MissingClass, "start", it)));
    }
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
    let (Reference { api_version, kind, name, user, .. }, namespace) = (reference, workload.namespace());
    if let Lookup::Found(config) = cluster.get(api_version, kind, namespace, name) {
        return missing_keys(reference, workload, config, cluster).unwrap_or_default();
    }
    let target = reference.target(namespace);
    let is_lost = cluster.loses(&target);
    let hint = || (!is_lost).then(|| copier(reference, workload, cluster)).flatten();
    let Some(absence) = Absence::of(cluster, workload, &target, hint) else { return Vec::new() };
    let finding = match is_lost {
        true => Finding::new(Level::Stuck, format!("the program no longer has {kind} \"{name}\", and {user} needs it"))
            .next("keep it, or stop using it; if something else manages it now, read it with get()"),
        false => absence::finding(cluster, &target, user),
    };
    vec![if reference.is_pull_secret() {
        let cause = format!("pull Secret \"{name}\" will not exist, so that only a public image can be pulled");
        absence.forecast(
            workload,
            Code::MissingPullSecret,
            "start",
            Finding { level: Level::Warning, cause, ..finding },
        )
    } else if is_lost {
        // The delete comes last, after whatever else might write it.
        Forecast { proof: Proof::Presence, ..absence.forecast(workload, Code::RemovedObject, "start", finding) }
    } else {
        absence.forecast(workload, Code::MissingObject, "start", finding)
    }]
}

/// What may put the object there for the Pod, or for its namespace.
fn copier(reference: &Reference<'_>, workload: &Object, cluster: &PlannedCluster<'_>) -> Option<Maker> {
    let (namespace, volumes) = (workload.namespace(), items(&template::spec(workload)["volumes"]));
    // This driver makes Secrets for a Pod as it mounts the volume.
    let syncs =
        reference.kind == "Secret" && volumes.iter().any(|it| it["csi"]["driver"] == "secrets-store.csi.k8s.io");
    // Many clusters copy some objects, and their pull Secret, into each new namespace.
    let is_everywhere =
        || reference.is_pull_secret() || !matches!(cluster.read(&reference.target(Some("default"))), Lookup::Absent);
    if syncs || (is_new(namespace, cluster) && is_everywhere()) {
        return Some(Maker::Likely);
    }
    gets_own_label(namespace, cluster).then(|| Maker::Possible("what acts on the namespace's labels".to_owned()))
}

/// Helm can create a namespace that is no object of its release.
fn is_new(namespace: Option<&str>, cluster: &PlannedCluster<'_>) -> bool {
    let home = ObjectRef::new(Gvk::new("v1", "Namespace"), None, namespace.unwrap_or_default());
    cluster
        .planned
        .change(&home)
        .map_or_else(|| matches!(cluster.read(&home), Lookup::Absent), |it| it.before.is_none())
}

/// That is how a namespace asks for its copy of a Secret or of a trust bundle.
fn gets_own_label(namespace: Option<&str>, cluster: &PlannedCluster<'_>) -> bool {
    cluster.planned.namespace(namespace).is_some_and(|change| {
        let is_old = |key, value| change.before.as_ref().is_some_and(|before| before.label(key) == Some(value));
        change.object.labels().iter().any(|(key, value)| !key.contains("kubernetes.io/") && !is_old(key, value))
    })
}

/// Whether it asks a controller to give it keys.
pub(super) fn is_filled(config: &Object) -> bool {
    config.str_at("/type") == Some("kubernetes.io/service-account-token")
        || config.at("/metadata/annotations").is_some()
        || config.labels().iter().any(|(key, _)| key.contains("inject"))
}

fn missing_keys(
    reference: &Reference<'_>,
    workload: &Object,
    config: &Object,
    cluster: &PlannedCluster<'_>,
) -> Option<Vec<Forecast>> {
    let (target, has) = (config.reference(), keys(config)?);
    let mut lacking: Vec<_> = reference.keys.iter().copied().filter(|key| !has.contains(key)).collect();
    // An empty one is a place for someone else to write to.
    if lacking.is_empty() || (has.is_empty() && !cluster.is_whole) {
        return None;
    }
    let change = cluster.planned.change(&target);
    let mut maker = (change.is_some() && is_filled(config)).then_some(Maker::Likely);
    if let Some(change) = change.filter(|it| it.before.is_some()) {
        // An update leaves the keys that others have added.
        let is_dropped = |key: &str| change.dropped_keys().any(|dropped| dropped == key);
        match cluster.read_current(&target) {
            Lookup::Found(live) => {
                lacking.retain(|key| is_dropped(key) || keys(live).is_some_and(|it| !it.contains(key)))
            }
            Lookup::Unknown if !lacking.iter().all(|key| is_dropped(key)) => maker = Some(Maker::Likely),
            Lookup::Unknown | Lookup::Absent => {}
        }
    }
    // Whatever writes the object is not known to write this key.
    let maker = maker.max(side_effects::editor(cluster, workload, &target)).min(Some(Maker::Likely));
    let Reference { kind, name, user, .. } = reference;
    let judge = |key: &str| {
        let is_near_miss = has.iter().any(|it| is_typo(it, key));
        let finding = missing_key(kind, name, key, &has, user);
        let forecast =
            Absence::unless(maker.clone(), is_near_miss)?.forecast(workload, Code::MissingKey, "start", finding);
        // A resource of another package may be what writes an object that is not ours.
        let is_settled = is_near_miss || change.is_some() || is_managed(config);
        Some(if is_settled { Forecast { proof: Proof::Presence, ..forecast } } else { forecast })
    };
    Some(lacking.into_iter().filter_map(judge).collect())
}

pub(super) fn class(
    cluster: &PlannedCluster<'_>,
    user: &Object,
    (version, kind): (&str, &str),
    field: &str,
    name: &str,
) -> Option<(Absence, Finding)> {
    let absence = Absence::of(cluster, user, &ObjectRef::new(Gvk::new(version, kind), None, name), || None)?;
    Some((absence, missing_class(kind, field, name, &cluster.list(version, kind, None).unwrap_or_default())))
}
