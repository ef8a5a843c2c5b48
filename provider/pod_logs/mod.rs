//! Fetches the logs that a failed wait shows, and the Secrets to mask in them.

mod excerpt;
pub mod pod_secrets;
mod saved;

use std::time::Duration;

use futures::future::join_all;
pub use saved::Saved;

use crate::{
    cluster::Cluster,
    diagnosis::{Excerpt, Report},
    secrets::Redactor,
};

/// Gives each cause that has a log its last lines. It takes no longer than `budget`, however the cluster behaves.
pub async fn add_logs(cluster: &Cluster, report: &mut Report, saved: &Saved, secrets: &Redactor, budget: Duration) {
    let fetches = report.shown_mut().map(|cause| async move {
        let Some(source) = &cause.source else { return };
        let read = async {
            match excerpt::read(cluster, source, secrets).await {
                Some(lines @ Excerpt::Lines(_)) => Some(lines),
                other => saved.get(source).await.or(other),
            }
        };
        let excerpt = tokio::time::timeout(budget, read).await;
        cause.log = excerpt.unwrap_or_else(|_| Some(Excerpt::Withheld("it was not read in time".to_owned())));
    });
    join_all(fetches.collect::<Vec<_>>()).await;
}
