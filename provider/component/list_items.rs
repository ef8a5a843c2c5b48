//! The namespace of the items of a `kind: List`. The Go provider gives them none, so they land in the provider's.
//!
//! The SDK names a child after its namespace, so giving one to an item that exists would delete it and make it again.

use super::Error;
use crate::{
    cluster::{self, Cluster},
    helm::chart::deployed,
    object::{Object, ObjectRef},
    ownership,
    provider::Provider,
    report::Reporter,
};

/// Where both namespaces are the same, only this tells an item that was given one from an item that was not.
const MARK: &str = "pulumi.com/namespacedListItem";
/// Charts put the release's name in these.
const INSTANCE_LABELS: [&str; 2] = ["app.kubernetes.io/instance", "release"];

/// Gives `namespace` to each item, unless the Go provider has deployed it. `others` are the objects outside of lists.
pub async fn place(
    provider: &Provider,
    reporter: &Reporter,
    items: Vec<&mut Object>,
    others: &[ObjectRef],
    namespace: &str,
) -> Result<(), Error> {
    let cluster = provider.destination_cluster().ok().flatten();
    let (home, mut staying) = (provider.namespace_or_default(), Vec::new());
    for item in items {
        if let Some(cluster) = cluster {
            match is_deployed_without(cluster, item, others, [namespace, home]).await {
                // Nothing can be deployed now, and most stacks with such items are the Go provider's.
                Err(error) if error.cannot_connect() => continue,
                Err(error) => return Err(error.into()),
                Ok(true) => {
                    staying.push(item.reference().to_string());
                    continue;
                }
                Ok(false) if home == namespace => item.set(&["metadata", "annotations", MARK], "true"),
                Ok(false) => {}
            }
        }
        item.set(&["metadata", "namespace"], namespace);
    }
    if !staying.is_empty() && home != namespace {
        reporter.warn(format!(
            "These items of a List stay in the namespace {home:?}, where the Go provider put them: {}. To move one to \
             {namespace:?}, set its `metadata.namespace` in the chart or in a transformation. That deletes it and makes \
             it again.",
            staying.join(", ")
        ));
    }
    Ok(())
}

async fn is_deployed_without(
    cluster: &Cluster,
    item: &Object,
    others: &[ObjectRef],
    [namespace, home]: [&str; 2],
) -> Result<bool, cluster::Error> {
    let is_this_item = |live: &Object| {
        // An object with nothing but a name has no managers.
        (ownership::is_written_by_pulumi(live, None) || !ownership::is_tracked(live))
            && INSTANCE_LABELS.iter().all(|key| item.label(key).is_none_or(|own| live.label(key) == Some(own)))
    };
    if let Some(live) = deployed::get(cluster, item.reference(), namespace).await?.filter(is_this_item) {
        return Ok(home == namespace && !live.flag(MARK) && !ownership::was_created_here(&live));
    }
    if home == namespace || deployed::get(cluster, item.reference(), home).await?.filter(is_this_item).is_none() {
        return Ok(false);
    }
    // Unless the rest of the chart is there too, it is another stack's.
    Ok(others.is_empty() || !deployed::sample(cluster, others, namespace).await?.is_empty())
}
