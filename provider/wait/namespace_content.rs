//! The objects that keep a Namespace from going. Its conditions only count them.

use futures::future::join_all;

use crate::{
    cluster::{ApiResource, Cluster, Query},
    diagnosis::{Remaining, leftover, remaining_types},
    object::Object,
    readiness::{Finding, Level},
};

const MOST_OF_A_KIND: u32 = 50;

/// One finding for each kind, those with finalizers first.
pub async fn leftovers(cluster: &Cluster, namespace: &Object) -> Vec<Finding> {
    let remaining = remaining_types(namespace);
    if remaining.is_empty() {
        return Vec::new();
    }
    let served = cluster.api_resources().await.unwrap_or_default();
    let lists = join_all(remaining.iter().map(|type_| list(cluster, namespace, &served, type_))).await;
    let mut found: Vec<_> = remaining.iter().zip(lists).collect();
    let has_finalizers = |object: &Object| !object.list_at("/metadata/finalizers").is_empty();
    found.sort_by_key(|(_, objects)| !objects.iter().flatten().any(has_finalizers));
    found
        .into_iter()
        .filter_map(|(type_, objects)| match objects {
            Some(objects) => leftover(&objects.iter().collect::<Vec<_>>()),
            None => Some(unlisted(namespace, type_)),
        })
        .collect()
}

async fn list(
    cluster: &Cluster,
    namespace: &Object,
    served: &[ApiResource],
    type_: &Remaining<'_>,
) -> Option<Vec<Object>> {
    let resource = served.iter().find(|it| it.plural == type_.plural && it.gvk.group == type_.group)?;
    let query = Query::new(resource.gvk.clone(), Some(namespace.name()));
    Some(cluster.list_page(&query, MOST_OF_A_KIND, None).await.ok()?.items)
}

fn unlisted(namespace: &Object, Remaining { plural, group }: &Remaining<'_>) -> Finding {
    let name = [*plural, *group].join(".");
    let name = name.trim_end_matches('.');
    let finalizers = namespace.condition("NamespaceFinalizersRemaining").filter(|it| it.is_true());
    let finalizers = finalizers.map(|it| format!(". {}", it.message)).unwrap_or_default();
    Finding::new(Level::Warning, format!("it still has {name}, which cannot be listed{finalizers}"))
        .next(format!("kubectl -n {} get {name}", namespace.name()))
}
