//! Claims that nothing will bind.

use serde_json::Value;

use super::{Change, Lookup, PlannedCluster, references, side_effects};
use crate::{
    diagnosis::storage::{claim::no_default_class, volume},
    object::{Gvk, Object, ObjectRef, json::text, watch::class_of_claim},
    property::value::contains_unknown,
    readiness::Finding,
};

const CLASS: (&str, &str) = ("storage.k8s.io/v1", "StorageClass");

/// The claims of a StatefulSet outlive it, so one that is there already will do.
pub(super) fn of_templates(change: &Change, cluster: &PlannedCluster<'_>) -> Vec<Finding> {
    let set = &*change.object;
    let start = set.int_at("/spec/ordinals/start").unwrap_or(0);
    let judge = |template: &Value| {
        let name = format!("{}-{}-{start}", text(&template["metadata"]["name"]), set.name());
        let first = ObjectRef::new(Gvk::new("v1", "PersistentVolumeClaim"), set.namespace(), &name);
        let mut claim = Object::new(template.clone());
        claim.set(&["metadata", "name"], name.as_str());
        claim.set(&["metadata", "namespace"], set.namespace());
        let finding = unbound(&claim, cluster)?;
        let is_new = cluster.planned.change(&first).is_none() && matches!(cluster.read(&first), Lookup::Absent);
        is_new.then(|| Finding { cause: format!("PersistentVolumeClaim \"{name}\": {}", finding.cause), ..finding })
    };
    set.list_at("/spec/volumeClaimTemplates").iter().filter_map(judge).collect()
}

pub(super) fn unbound(claim: &Object, cluster: &PlannedCluster<'_>) -> Option<Finding> {
    if !cluster.is_whole || claim.at("/spec/volumeName").is_some() || claim.at("/spec").is_none_or(contains_unknown) {
        return None;
    }
    let name = class_of_claim(claim);
    let finding = match name {
        Some(name) => references::class(cluster, CLASS, "storageClassName", name)?,
        None => no_default(cluster)?,
    };
    // A volume that was made by hand binds by the name of its class, which need not exist.
    let volumes = cluster.list("v1", "PersistentVolume", None)?;
    let any_volume = ObjectRef::new(Gvk::new("v1", "PersistentVolume"), None, "");
    let serves = |it: &&Object| {
        let is_of_class = name.map_or_else(|| volume::misfit(claim, it).is_none(), |_| class_of_claim(it) == name);
        is_of_class || volume::is_reserved_for(it, claim) || contains_unknown(&it.value()["spec"])
    };
    (!volumes.iter().any(serves) && !side_effects::may_create(cluster.planned, &any_volume)).then_some(finding)
}

fn no_default(cluster: &PlannedCluster<'_>) -> Option<Finding> {
    let (gvk, classes) = (Gvk::new(CLASS.0, CLASS.1), cluster.list(CLASS.0, CLASS.1, None)?);
    let may_come = cluster.planned.touches(&gvk, None)
        || side_effects::may_create(cluster.planned, &ObjectRef::new(gvk, None, ""));
    no_default_class(&classes).filter(|_| !may_come)
}
