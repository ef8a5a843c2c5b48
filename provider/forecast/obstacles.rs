//! What a dry run of the object itself has met, and that only the whole plan can prove to stay in the way.

use super::{
    Change, Code, Forecast, Lookup, PlannedCluster, Proof, Trial, absence::Absence, rights, side_effects::has_operator,
};
use crate::{
    object::{Gvk, ObjectRef},
    readiness::{Finding, Level},
};

const VERB: &str = "be created";

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Obstacle {
    NoNamespace,
    UnknownKind,
    /// A Service's node port or address, in the server's words.
    Allocated(String),
}

impl Forecast {
    pub fn is_of_an_obstacle(&self) -> bool {
        (self.code, self.verb) == (Code::MissingObject, VERB)
    }
}

pub(super) fn forecast(change: &Change, cluster: &PlannedCluster<'_>) -> Option<Forecast> {
    match &change.obstacle {
        Some(Obstacle::UnknownKind) => unknown_kind(change, cluster),
        Some(Obstacle::Allocated(reason)) => allocated(change, reason, cluster),
        _ => namespace(change, cluster),
    }
}

/// A dry run has met the absence, so that asking costs nothing where all is well.
fn namespace(change: &Change, cluster: &PlannedCluster<'_>) -> Option<Forecast> {
    let (object, name) = (&*change.object, change.object.namespace()?);
    let is_suspect = match &change.trial {
        _ if change.obstacle.is_some() => true,
        Some(Trial::Refused { message, .. }) => message.contains(&format!("namespaces \"{name}\" not found")),
        _ => object.kind() == "Pod",
    };
    let home = ObjectRef::new(Gvk::new("v1", "Namespace"), None, name);
    let is_open = is_suspect
        && cluster.planned.change(&home).is_none()
        && !cluster.planned.all().any(|it| it.may_create.as_deref() == Some(name));
    let absence = is_open.then(|| Absence::of(cluster, object, &home, || None))??;
    let next = if change.is_by_helm {
        "declare it, set createNamespace, or correct the name"
    } else {
        "declare it, or correct the name"
    };
    let finding = Finding::new(Level::Stuck, format!("Namespace \"{name}\" does not exist")).next(next);
    Some(absence.forecast(object, Code::MissingObject, VERB, finding))
}

/// An operator can register its own kinds, also when another operator has installed it.
fn unknown_kind(change: &Change, cluster: &PlannedCluster<'_>) -> Option<Forecast> {
    let (gvk, planned) = (change.object.gvk(), cluster.planned);
    let crd = ObjectRef::new(Gvk::new("apiextensions.k8s.io/v1", "CustomResourceDefinition"), None, "");
    let may_serve = |it: &Change| {
        it.object.kind() == "APIService" || has_operator(&it.object) && it.obstacle != Some(Obstacle::UnknownKind)
    };
    let stays = cluster.is_whole
        && !planned.redefines(&gvk)
        && !planned.all().any(may_serve)
        && rights::holders(cluster, &crd, &["create"]).is_empty();
    let cause = format!("the cluster has no kind {} in {}", gvk.kind, gvk.api_version());
    let finding =
        Finding::new(Level::Stuck, cause).next("install its CRD first, or correct the apiVersion or the kind");
    let forecast = Forecast::new(change.object.reference(), Code::MissingObject, VERB, finding);
    stays.then_some(Forecast { proof: Proof::Absence, ..forecast })
}

/// Any Service that the run changes or removes may be the one that has it. One of its own name is a `name-taken`.
fn allocated(change: &Change, reason: &str, cluster: &PlannedCluster<'_>) -> Option<Forecast> {
    let service = change.object.reference();
    let stays = cluster.is_whole
        && !cluster.planned.alters_any(&service.gvk)
        && matches!(cluster.read_current(&service), Lookup::Absent);
    let finding = Finding::new(Level::Stuck, format!("the API server rejects it: {reason}"))
        .next("choose another, or leave the field out so that the server chooses");
    stays.then(|| Forecast::new(service, Code::ObjectRejected, VERB, finding))
}
