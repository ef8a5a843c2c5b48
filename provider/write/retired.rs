//! API versions that a cluster has deprecated or no longer serves.

use crate::{call::Call, cluster::Cluster, kinds::api_types::Retirement, object::Gvk, provider::Provider};

/// What to say of a built-in version that is removed in the cluster's release of Kubernetes.
pub async fn removal(cluster: &Cluster, gvk: &Gvk) -> Option<String> {
    let Retirement { removed, successor, .. } = Retirement::of(gvk)?;
    let advice = successor.map_or("It has no successor.".to_owned(), |it| format!("Use \"{it}\" instead."));
    (cluster.version().await.ok()?.minor >= removed)
        .then(|| format!("apiVersion \"{gvk}\" was removed in Kubernetes 1.{removed}. {advice}"))
}

/// Asks the cluster only about a version that is known to end.
pub async fn warn(provider: &Provider, call: &Call, gvk: &Gvk) {
    let (Some(retirement), Ok(cluster)) = (Retirement::of(gvk), provider.cluster()) else { return };
    let Some(Ok(version)) = call.cancel.run_until_cancelled(cluster.version()).await else { return };
    if let Some(text) = removal(cluster, gvk).await {
        call.reporter.warn(text);
    } else if version.minor >= retirement.deprecated && !provider.settings.suppress_deprecation_warnings {
        let by = retirement.successor.map(|successor| format!(" by {successor}")).unwrap_or_default();
        call.reporter.warn(format!("{gvk} is deprecated{by}, and is removed in Kubernetes 1.{}.", retirement.removed));
    }
}
