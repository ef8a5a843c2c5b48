//! The objects that a Helm release stands for, by the record that Helm keeps in the cluster.

use futures::{StreamExt, stream};

use super::{AT_ONCE, Members, TargetError};
use crate::{
    cluster::{Cluster, Query},
    helm::check_release_name,
    object::{Gvk, Object, annotation::HELM_HOOK},
    revision::record::{self, Record},
};

/// The newest revision, whatever its status. `None` if there is no such release in the default namespace.
pub async fn latest(cluster: &Cluster, name: &str) -> Result<Option<Record>, TargetError> {
    if check_release_name(name).is_err() {
        return Ok(None);
    }
    // Nobody has told this command which of its two drivers Helm used.
    for kind in ["Secret", "ConfigMap"] {
        let query = Query::new(Gvk::new("v1", kind), Some(cluster.default_namespace()));
        let mut holders = Vec::new();
        let listed = cluster.list(&query.labels(record::selector(name)), |it| holders.push(it)).await;
        if let Some(error) = listed.err().filter(|error| kind == "Secret" || !error.is_forbidden()) {
            return Err(error.into());
        }
        if let Some(newest) = holders.iter().max_by_key(|it| record::revision_of(it)) {
            return Ok(Some(Record::decode(newest)?));
        }
    }
    Ok(None)
}

/// With the hooks that Helm has left in place, since one of them may be why it failed.
pub async fn members(cluster: &Cluster, release: &Record) -> Result<Members, TargetError> {
    let is_test = |hook: &Object| hook.annotation(HELM_HOOK).is_some_and(|events| events.starts_with("test"));
    let hooks =
        release.hooks.iter().flat_map(|hook| &hook.objects).filter(|hook| !is_test(hook) && !hook.name().is_empty());
    let all = release.objects.iter().map(|it| (it, true)).chain(hooks.map(|it| (it, false)));
    let reads = all.map(async |(object, is_required)| {
        let reference = record::reference(object, cluster.default_namespace());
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
