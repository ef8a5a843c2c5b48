//! Tries the target ports of a ready Service that no probe covers.

use std::time::Duration;

use futures::future::join_all;
use tokio::time::timeout;

use crate::{cluster::Cluster, diagnosis::PortCheck, readiness::Finding};

/// A refusal takes one round trip. A port that is slow to answer is open, or out of reach.
const PATIENCE: Duration = Duration::from_secs(2);

pub(super) async fn closed_ports(cluster: &Cluster, namespace: &str, checks: &[PortCheck]) -> Vec<Finding> {
    let tries: Vec<_> = checks.iter().map(|check| timeout(PATIENCE, closed(cluster, namespace, check))).collect();
    join_all(tries).await.into_iter().filter_map(|answer| answer.ok().flatten()).collect()
}

async fn closed(cluster: &Cluster, namespace: &str, check: &PortCheck) -> Option<Finding> {
    if cluster.is_listening(namespace, &check.pod, check.port).await? {
        return None;
    }
    // The program may have opened both ports between the two tries.
    if let Some(witness) = check.witness
        && (!cluster.is_listening(namespace, &check.pod, witness).await?
            || cluster.is_listening(namespace, &check.pod, check.port).await?)
    {
        return None;
    }
    Some(check.finding())
}
