//! Helm's own validation takes a third of a small release's time, so it is left out where it can find nothing.
//!
//! For each object, Helm parses an OpenAPI document only to learn that the server validates fields itself. It then asks
//! no more than that the object has an `apiVersion` and a `kind`.

use std::collections::BTreeSet;

use futures::future::join_all;

use super::render::Next;
use crate::{
    cluster::{Cluster, Error},
    helm::chart::kinds,
    object::{Gvk, Object, ObjectRef, scope::Scope, yaml},
};

/// From here on, validation of fields by the server cannot be turned off.
const VALIDATING_SERVER: (u32, u32) = (1, 27);

/// Whether the validation is sure to pass. In any doubt Helm validates, and says what is wrong.
pub async fn is_idle(next: &Next<'_>) -> bool {
    let cluster = &next.storage.cluster;
    if next.spec.inputs.given("postrender").is_some()
        || next.may_look_up()
        || !cluster.version().await.is_ok_and(|it| (it.major, it.minor) >= VALIDATING_SERVER)
    {
        return false;
    }
    let Some(kinds) = kinds(next).await else { return false };
    join_all(kinds.iter().map(|kind| is_left_to(cluster, kind))).await.into_iter().all(|is_left| is_left)
}

/// `None` if a document may lack its `apiVersion` or `kind`. Even a second run of Helm costs less than its validation.
async fn kinds(next: &Next<'_>) -> Option<BTreeSet<Gvk>> {
    if let Some(kinds) = kinds::spelled_out(&next.chart.files().ok()?, &next.all_values()) {
        return Some(kinds);
    }
    let documents = yaml::read(&next.text().await.ok()?).ok()?.into_iter();
    documents.map(|it| Some(Object::new(it).gvk()).filter(|it| !it.version.is_empty() && !it.kind.is_empty())).collect()
}

/// Helm checks the fields itself for a list, and for an aggregated API that cannot.
async fn is_left_to(cluster: &Cluster, kind: &Gvk) -> bool {
    if Scope::built_in(kind).is_some() {
        return true;
    }
    let name = format!("{}.{}", kind.version, kind.group);
    let registration = ObjectRef::new(Gvk::new("apiregistration.k8s.io/v1", "APIService"), None, &name);
    let is_local = |it: Object| it.str_at("/spec/service/name").is_none();
    match cluster.resolve(kind).await {
        Ok(_) => cluster.get(&registration).await.is_ok_and(|it| it.is_some_and(is_local)),
        // Helm refuses it with or without validation, unless its CRD is in the chart.
        Err(Error::UnknownKind(_)) => !kind.kind.ends_with("List"),
        Err(_) => false,
    }
}
