//! An uninstall without Helm, for a release in which there is nothing to do but to delete. It saves a process, and a
//! deletion that hangs gets its cause named.

use std::time::Duration;

use futures::{StreamExt, future::join_all, stream};
use tokio_util::sync::CancellationToken;

use super::{Error, storage::Storage};
use crate::{
    call::Call,
    cluster::{DeleteOptions, Deletion, Propagation},
    object::{Object, ObjectRef},
    revision::record::{self, Record},
};

/// Helm's order, in which what serves requests goes before what it needs. Other kinds follow by their names.
const KIND_ORDER: &str = "APIService Ingress IngressClass Service CronJob Job StatefulSet HorizontalPodAutoscaler \
    Deployment ReplicaSet ReplicationController Pod DaemonSet RoleBinding Role ClusterRoleBinding ClusterRole \
    CustomResourceDefinition PersistentVolumeClaim PersistentVolume StorageClass ConfigMap Secret ServiceAccount \
    PodDisruptionBudget PodSecurityPolicy LimitRange ResourceQuota NetworkPolicy Namespace PriorityClass";
const CONCURRENT_DELETES: usize = 16;

/// Hooks, and which objects a resource policy keeps, are left to Helm.
pub fn suffices(storage: &Storage<'_>, latest: &Record) -> bool {
    storage.is_editable() && !latest.has_delete_hooks && !latest.has_resource_policy
}

/// As with Helm, the record stays if a deletion is refused, and goes if one has only outlasted the `wait`.
pub async fn remove(
    call: &Call,
    storage: &Storage<'_>,
    latest: &Record,
    wait: Option<Duration>,
    cancel: &CancellationToken,
) -> Result<(), Error> {
    let begin = async { Ok::<_, Error>((storage.history().await?, delete_objects(storage, latest).await?)) };
    let (history, deleting) = cancel.run_until_cancelled(begin).await.ok_or(Error::Cancelled)??;
    let mut left = Vec::new();
    if let Some(timeout) = wait {
        let waiter = storage.provider.waiter()?;
        let waits = join_all(deleting.into_iter().map(|object| waiter.until_gone(call, object, timeout))).await;
        left.extend(waits.into_iter().filter_map(Result::err).map(|incomplete| incomplete.text));
    }
    // The newest goes last, so that an interrupted run never leaves an older revision as the release.
    for holder in &history {
        let options = DeleteOptions::default();
        cancel.run_until_cancelled(storage.cluster.delete(holder, &options)).await.ok_or(Error::Cancelled)??;
    }
    if left.is_empty() { Ok(()) } else { Err(Error::Lingering { id: storage.id(), causes: left.join("\n") }) }
}

/// Returns those that are not gone yet. One refusal does not keep the others from being tried.
async fn delete_objects(storage: &Storage<'_>, latest: &Record) -> Result<Vec<Object>, Error> {
    let options = &DeleteOptions { propagation: Some(Propagation::Background), resource_version: None };
    let (mut deleting, mut refusals) = (Vec::new(), Vec::new());
    for batch in in_order(latest, storage.namespace).chunk_by(|a, b| a.gvk.kind == b.gvk.kind) {
        let deletes: Vec<_> = batch.iter().map(|it| storage.cluster.delete_in_any_version(it, options)).collect();
        let results: Vec<_> = stream::iter(deletes).buffered(CONCURRENT_DELETES).collect().await;
        for (object, result) in batch.iter().zip(results) {
            match result {
                Ok(Deletion::Pending(object)) => deleting.push(object),
                Ok(Deletion::Absent | Deletion::Gone) => {}
                Err(error) if error.status().is_none() => return Err(error.into()),
                Err(error) => refusals.push(format!("  {object}: {error}")),
            }
        }
    }
    if refusals.is_empty() {
        Ok(deleting)
    } else {
        Err(Error::Undeleted { id: storage.id(), causes: refusals.join("\n") })
    }
}

/// The objects of an uninstalled revision may be someone else's by now.
fn in_order(latest: &Record, namespace: &str) -> Vec<ObjectRef> {
    let named = latest.objects.iter().filter(|it| latest.status != "uninstalled" && !it.name().is_empty());
    let mut objects: Vec<_> = named.map(|it| record::reference(it, namespace)).collect();
    let rank = |kind: &str| KIND_ORDER.split(' ').position(|listed| listed == kind).unwrap_or(usize::MAX);
    objects.sort_by_cached_key(|it| (rank(&it.gvk.kind), it.gvk.kind.clone()));
    objects
}
