//! `rollOnConfigChange`: a ConfigMap or a Secret changes in place, and the workloads that use it restart.
//!
//! A workload that the engine has yet to reach restarts in its own update, together with whatever else changes in it.
//! The ConfigMap's update restarts the others. Each side tells the register before it asks, so one of them acts.

pub mod config;
pub mod workload;

use serde_json::json;

use crate::{
    cluster::{self, Cluster, Patch, WriteOptions},
    object::{Object, annotation::ROLLED_FOR},
    ownership::rollouts::ConfigChange,
    plan::state::State,
    provider::Provider,
};

/// Whether an update has a restart to make or to wait for.
pub fn is_due(provider: &Provider, state: &State) -> bool {
    let is_open = |change: &ConfigChange| change.pending.as_ref().is_none_or(|pending| !pending.is_empty());
    state.rollouts.change.as_ref().is_some_and(is_open) || !workload::owed(provider, state).is_empty()
}

/// As `kubectl rollout restart` does it. Under a manager of its own, later applies leave the annotation alone.
async fn restart(cluster: &Cluster, workload: &Object, token: &str) -> Result<Object, cluster::Error> {
    let template = json!({"metadata": {"annotations": {ROLLED_FOR: token}}});
    let patch = json!({"metadata": {"uid": workload.uid()}, "spec": {"template": template}});
    let options = WriteOptions { manager: Some("pulumi-rollout".to_owned()), ..WriteOptions::default() };
    Ok(cluster.patch(&workload.reference(), Patch::Merge, &patch, &options).await?.object)
}
