//! Claims that nothing will bind.

use serde_json::Value;

use super::{
    Change, Code, Forecast, Lookup, PlannedCluster, about,
    absence::Absence,
    admission, references,
    side_effects::{self, Maker},
};
use crate::{
    diagnosis::storage::{claim::no_default_class, volume},
    object::{Gvk, Object, ObjectRef, json::text, watch::class_of_claim},
    property::value::contains_unknown,
    readiness::{Finding, Level},
};

const CLASS: (&str, &str) = ("storage.k8s.io/v1", "StorageClass");

pub(super) fn of_claim(claim: &Object, cluster: &PlannedCluster<'_>) -> Vec<Forecast> {
    let mut found =
        about(claim, Code::PodRefused, "be created", admission::of_claim(claim.value(), claim.namespace(), cluster));
    found.extend(
        unbound(claim, claim, cluster).map(|(absence, it)| absence.forecast(claim, Code::ClaimUnbound, "be bound", it)),
    );
    found
}

/// The claims of a StatefulSet outlive it, so one that is there already will do.
pub(super) fn of_templates(change: &Change, cluster: &PlannedCluster<'_>) -> Vec<Forecast> {
    let set = &*change.object;
    let start = set.int_at("/spec/ordinals/start").unwrap_or(0);
    let judge = |template: &Value| {
        let name = format!("{}-{}-{start}", text(&template["metadata"]["name"]), set.name());
        let first = ObjectRef::new(Gvk::new("v1", "PersistentVolumeClaim"), set.namespace(), &name);
        let mut claim = Object::new(template.clone());
        claim.set(&["metadata", "name"], name.as_str());
        claim.set(&["metadata", "namespace"], set.namespace());
        let refusal = admission::of_claim(template, set.namespace(), cluster);
        let forecast =
            refusal.map(|it| Forecast::new(set.reference(), Code::PodRefused, "start", it)).or_else(|| {
                let (absence, finding) = unbound(&claim, set, cluster)?;
                let cause = format!("PersistentVolumeClaim \"{name}\": {}", finding.cause);
                Some(absence.forecast(set, Code::ClaimUnbound, "start", Finding { cause, ..finding }))
            })?;
        (cluster.planned.change(&first).is_none() && matches!(cluster.read(&first), Lookup::Absent)).then_some(forecast)
    };
    set.list_at("/spec/volumeClaimTemplates").iter().filter_map(judge).collect()
}

/// Otherwise its volumes are made by hand.
pub(super) fn provisions(class: &Object) -> bool {
    class.str_at("/provisioner") != Some("kubernetes.io/no-provisioner")
}

fn unbound(claim: &Object, user: &Object, cluster: &PlannedCluster<'_>) -> Option<(Absence, Finding)> {
    if claim.at("/spec").is_none_or(contains_unknown) {
        return None;
    }
    let gvk = Gvk::new("v1", "PersistentVolume");
    if let Some(name) = claim.str_at("/spec/volumeName").filter(|it| !it.is_empty()) {
        let finding = Finding::new(Level::Stuck, format!("PersistentVolume \"{name}\" does not exist"));
        let absence = Absence::of(cluster, user, &ObjectRef::new(gvk, None, name), || None)?;
        return Some((absence, finding.next("create it, or correct volumeName")));
    }
    let name = class_of_claim(claim);
    let by_hand = |cause: &str| {
        let maker = side_effects::creator(cluster, user, &ObjectRef::new(gvk.clone(), None, ""));
        let finding = Finding::new(Level::Stuck, format!("{cause}, and there is no PersistentVolume for it"));
        Some((Absence::unless(maker, false)?, finding.next("create one, or use a class that provisions them")))
    };
    let (absence, finding) = match name.map(|it| (it, cluster.get(CLASS.0, CLASS.1, None, it))) {
        Some((_, Lookup::Found(class))) if provisions(class) => return None,
        Some((name, Lookup::Unknown | Lookup::Absent)) if !name.is_empty() => {
            references::class(cluster, user, CLASS, "storageClassName", name)?
        }
        _ if !cluster.is_whole => return None,
        Some(("", _)) => by_hand("its storageClassName is empty")?,
        Some(_) => by_hand("its StorageClass provisions nothing")?,
        None => no_default(user, cluster)?,
    };
    // A volume that was made by hand binds by the name of its class, which need not exist.
    let mut volumes = cluster.list("v1", "PersistentVolume", None)?;
    if volumes.iter().any(|it| volume::is_reserved_for(it, claim) || contains_unknown(&it.value()["spec"])) {
        return None;
    }
    volumes.retain(|it| class_of_claim(it).unwrap_or_default() == name.unwrap_or_default());
    // Volumes without a class have nothing in common, so those of other claims say nothing about this one.
    let has_class = name.is_some_and(|it| !it.is_empty());
    match volume::none_fits(claim, &volumes) {
        None if !volumes.is_empty() => None,
        Some(misfit) if has_class || volumes.iter().any(|it| it.at("/spec/claimRef").is_none()) => {
            Some((absence, misfit))
        }
        _ => Some((absence, finding)),
    }
}

fn no_default(user: &Object, cluster: &PlannedCluster<'_>) -> Option<(Absence, Finding)> {
    let (gvk, classes) = (Gvk::new(CLASS.0, CLASS.1), cluster.list(CLASS.0, CLASS.1, None)?);
    let finding = no_default_class(&classes)?;
    let is_open = |it: &&Object| cluster.planned.is_vague(&it.reference()) || contains_unknown(&it.value()["metadata"]);
    let maker = match classes.iter().any(is_open) {
        true => Some(Maker::Likely),
        false => side_effects::creator(cluster, user, &ObjectRef::new(gvk, None, "")),
    };
    Some((Absence::unless(maker, false)?, finding))
}
