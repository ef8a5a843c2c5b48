//! The objects that a Helm release stands for, by the record that Helm keeps in the cluster.

use std::collections::BTreeSet;

use futures::{StreamExt, stream};
use serde_json::json;

use super::{AT_ONCE, Members, TargetError};
use crate::{
    cluster::{Cluster, Error, Query},
    helm::check_release_name,
    object::{Gvk, Object, annotation::HELM_HOOK},
    revision::record::{self, Record},
};

/// The newest revision, whatever its status. `None` if there is no such release.
pub async fn latest(cluster: &Cluster, namespace: &str, name: &str) -> Result<Option<Record>, TargetError> {
    if check_release_name(name).is_err() {
        return Ok(None);
    }
    let holders = holders(cluster, Some(namespace), &record::selector(name)).await?;
    let Some(newest) = holders.iter().max_by_key(|it| record::revision_of(it)) else { return Ok(None) };
    Ok(cluster.get(&newest.reference()).await?.as_ref().map(Record::decode).transpose()?)
}

/// Each with its namespace first.
pub async fn names(
    cluster: &Cluster,
    namespace: Option<&str>,
    labels: Option<&str>,
) -> Result<BTreeSet<(String, String)>, Error> {
    let selector: Vec<_> = ["owner=helm,status notin (superseded,uninstalled)"].into_iter().chain(labels).collect();
    let holders = holders(cluster, namespace, &selector.join(",")).await?;
    Ok(holders.iter().filter_map(|it| Some((it.namespace()?.to_owned(), it.label("name")?.to_owned()))).collect())
}

/// Without their data. Nobody has told this command which of its two drivers Helm used.
async fn holders(cluster: &Cluster, namespace: Option<&str>, selector: &str) -> Result<Vec<Object>, Error> {
    let (mut holders, mut refusal) = (Vec::new(), None);
    for kind in ["Secret", "ConfigMap"] {
        let query = Query::new(Gvk::new("v1", kind), namespace).labels(selector).metadata_only();
        let typed = |it: Object| json!({"apiVersion": "v1", "kind": kind, "metadata": it.value()["metadata"]});
        match cluster.list(&query, |it| holders.push(typed(it).into())).await {
            Err(error) if error.is_forbidden() => refusal = refusal.or((kind == "Secret").then_some(error)),
            listed => drop(listed?),
        }
    }
    refusal.filter(|_| holders.is_empty()).map_or(Ok(holders), Err)
}

/// With the hooks that Helm has left in place, since one of them may be why it failed.
pub async fn members(cluster: &Cluster, namespace: &str, release: &Record) -> Result<Members, TargetError> {
    let is_test = |hook: &Object| hook.annotation(HELM_HOOK).is_some_and(|events| events.starts_with("test"));
    let hooks =
        release.hooks.iter().flat_map(|hook| &hook.objects).filter(|hook| !is_test(hook) && !hook.name().is_empty());
    let all = release.objects.iter().map(|it| (it, true)).chain(hooks.map(|it| (it, false)));
    let reads = all.map(async |(object, is_required)| {
        let reference = record::reference(object, namespace);
        // Such a Job goes by itself when it is done.
        let is_required = is_required && object.at("/spec/ttlSecondsAfterFinished").is_none();
        (cluster.get(&reference).await, reference, is_required)
    });
    let mut members = Members::default();
    for (read, reference, is_required) in stream::iter(reads).buffered(AT_ONCE).collect::<Vec<_>>().await {
        match read {
            Ok(Some(object)) => members.objects.push(object),
            Err(error) if error.is_forbidden() => members.notes.push(format!("{reference} may not be read")),
            Err(error) if !error.is_unknown_kind() => return Err(error.into()),
            Ok(None) | Err(_) => members.absent.extend(is_required.then_some(reference)),
        }
    }
    Ok(members)
}
