//! Tries the target ports of a ready Service that are in doubt.

use std::time::Duration;

use futures::future::join_all;
use tokio::time::timeout;

use crate::{cluster::Cluster, diagnosis::Doubt, readiness::Finding};

/// A refusal takes one round trip. A port that is slow to answer is open, or out of reach.
const PATIENCE: Duration = Duration::from_secs(2);

pub(super) async fn closed_ports(cluster: &Cluster, namespace: &str, doubts: &[Doubt]) -> Vec<Finding> {
    let tries: Vec<_> = doubts.iter().map(|doubt| timeout(PATIENCE, closed(cluster, namespace, doubt))).collect();
    join_all(tries).await.into_iter().filter_map(|answer| answer.ok().flatten()).collect()
}

async fn closed(cluster: &Cluster, namespace: &str, doubt: &Doubt) -> Option<Finding> {
    if cluster.is_listening(namespace, &doubt.pod, doubt.port).await? {
        return None;
    }
    // The program may have opened both ports between the two tries.
    if let Some(witness) = doubt.witness
        && (!cluster.is_listening(namespace, &doubt.pod, witness).await?
            || cluster.is_listening(namespace, &doubt.pod, doubt.port).await?)
    {
        return None;
    }
    Some(doubt.finding())
}
