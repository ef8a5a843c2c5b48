//! The objects that a namespace or a selector stands for.

use std::collections::{BTreeMap, BTreeSet};

use futures::{StreamExt, stream};

use super::AT_ONCE;
use crate::{
    cluster::{ApiResource, Cluster, Error, Query},
    object::{Gvk, Object, ObjectRef, OwnerReference},
    readiness,
};

/// The built-in kinds in a namespace that can be unready, beside those that `has_status_to_judge` knows.
const KINDS: [(&str, &[&str]); 4] = [
    ("", &["PersistentVolumeClaim", "Pod", "ReplicationController", "Service"]),
    ("apps", &["DaemonSet", "Deployment", "ReplicaSet", "StatefulSet"]),
    ("batch", &["Job"]),
    ("networking.k8s.io", &["Ingress"]),
];
/// From a Pod to its ReplicaSet, and on to the Deployment.
const MOST_OWNERS: usize = 2;

#[derive(Default)]
pub struct Members {
    pub objects: Vec<Object>,
    /// What should be among them, and does not exist.
    pub absent: Vec<ObjectRef>,
    /// What could not be looked at.
    pub notes: Vec<String>,
}

/// Without a namespace, in all of them.
pub async fn list(
    cluster: &Cluster,
    served: &[ApiResource],
    namespace: Option<&str>,
    labels: Option<&str>,
) -> Result<Members, Error> {
    let mut kinds = BTreeSet::new();
    // Discovery lists a kind's preferred version first.
    let wanted = served.iter().filter(|it| it.namespaced && is_judged(&it.gvk));
    let wanted = wanted.filter(|it| kinds.insert((it.gvk.group.clone(), it.gvk.kind.clone())));
    let lists = wanted.map(async |resource| {
        let query = Query { labels: labels.map(str::to_owned), ..Query::new(resource.gvk.clone(), namespace) };
        let mut objects = Vec::new();
        (resource, cluster.list(&query, |object| objects.push(object)).await.map(|_| objects))
    });
    let (mut found, mut unread, mut refusal) = (Vec::new(), Vec::new(), None);
    for (resource, listed) in stream::iter(lists).buffered(AT_ONCE).collect::<Vec<_>>().await {
        match listed {
            Ok(objects) => found.push(objects),
            // A kind that cannot be listed, or has just been removed, has no objects.
            Err(error) if matches!(error.code(), Some(404 | 405)) || error.is_unknown_kind() => {}
            Err(error) if error.is_forbidden() || readiness::has_status_to_judge(&resource.gvk) => {
                unread.push(resource.plural.as_str());
                refusal.get_or_insert(error);
            }
            Err(error) => return Err(error),
        }
    }
    if let Some(error) = refusal.filter(|_| found.is_empty() && (labels.is_some() || namespace.is_none())) {
        return Err(error);
    }
    let notes =
        (!unread.is_empty()).then(|| format!("these could not be listed, and are not judged: {}", unread.join(", ")));
    let objects = by_workload(cluster, found.into_iter().flatten().collect()).await;
    Ok(Members { objects: without_earlier_runs(objects), absent: Vec::new(), notes: notes.into_iter().collect() })
}

fn is_judged(gvk: &Gvk) -> bool {
    readiness::has_status_to_judge(gvk) && !gvk.group.ends_with("metrics.k8s.io") || is_listed(gvk)
}

fn is_listed(gvk: &Gvk) -> bool {
    KINDS.iter().any(|(group, kinds)| *group == gvk.group && kinds.contains(&gvk.kind.as_str()))
}

/// The built-in workload that speaks for a Pod or a ReplicaSet.
fn workload_of(object: &Object) -> Option<OwnerReference<'_>> {
    let is_part = object.gvk().is("", "Pod") || object.gvk().is("apps", "ReplicaSet");
    object.owners().find(|owner| is_part && owner.controller && is_listed(&Gvk::new(owner.api_version, owner.kind)))
}

/// Puts each workload in the place of its parts. A selector often matches only the Pods' labels.
async fn by_workload(cluster: &Cluster, mut objects: Vec<Object>) -> Vec<Object> {
    // The ReplicaSet of an earlier revision does not bring its Deployment in.
    objects.retain(|it| workload_of(it).is_none() || it.int_at("/spec/replicas") != Some(0));
    let mut known: BTreeSet<_> = objects.iter().map(|it| it.uid().to_owned()).collect();
    for _ in 0..MOST_OWNERS {
        let unknown: BTreeMap<_, _> = objects
            .iter()
            .filter_map(|it| Some((workload_of(it).filter(|owner| !known.contains(owner.uid))?, it.namespace())))
            .map(|(it, namespace)| (it.uid, ObjectRef::new(Gvk::new(it.api_version, it.kind), namespace, it.name)))
            .collect();
        let reads = stream::iter(unknown.values()).map(|owner| cluster.get(owner));
        let owners: Vec<_> = reads.buffered(AT_ONCE).collect().await;
        objects.extend(owners.into_iter().flatten().flatten().filter(|owner| known.insert(owner.uid().to_owned())));
    }
    objects.retain(|it| workload_of(it).is_none_or(|owner| !known.contains(owner.uid)));
    objects
}

/// Of a CronJob's Jobs, only the latest says how it is doing.
fn without_earlier_runs(mut objects: Vec<Object>) -> Vec<Object> {
    objects.sort_by(|a, b| b.str_at("/metadata/creationTimestamp").cmp(&a.str_at("/metadata/creationTimestamp")));
    let mut schedules = BTreeSet::new();
    objects.retain(|it| it.owners().filter(|it| it.kind == "CronJob").all(|it| schedules.insert(it.uid.to_owned())));
    objects
}
