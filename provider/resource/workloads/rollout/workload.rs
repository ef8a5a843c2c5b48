//! The side of the workload.

use super::restart;
use crate::{
    call::Call,
    cluster::{self, Cluster},
    object::Object,
    ownership::rollouts::ConfigChange,
    plan::{rollout, state::State},
    provider::Provider,
    resource::operation::Operation,
};

/// In a Diff: whether it must restart. It then counts as taken care of, and the ConfigMap's update leaves it alone.
pub fn must_restart(provider: &Provider, call: &Call, state: &State) -> bool {
    if !rollout::is_workload(&state.live.gvk()) {
        return false;
    }
    let mut rollouts = state.rollouts.clone();
    provider.register.tell_rollouts(&call.urn, &state.live, rollouts.clone());
    let owed = owed(provider, state);
    for ConfigChange { config, token, .. } in &owed {
        call.reporter.info(format!("its Pods restart, because {config} has changed"));
        rollouts.done.insert(config.clone(), token.clone());
        provider.register.tell_rollouts(&call.urn, &state.live, rollouts.clone());
    }
    !owed.is_empty()
}

pub(super) fn owed(provider: &Provider, state: &State) -> Vec<ConfigChange> {
    if !rollout::is_workload(&state.live.gvk()) {
        return Vec::new();
    }
    let is_owed = |change: &ConfigChange| change.is_owed_by(state.live.uid(), &state.rollouts.done);
    let configs = provider.register.rollouts(|_, config| config.change.as_ref().is_some_and(is_owed));
    configs.into_iter().filter_map(|(_, config)| config.change).collect()
}

/// The restart that an update owes.
pub struct Restart {
    changes: Vec<ConfigChange>,
    before: Option<Object>,
}

impl Restart {
    /// Before the write.
    pub async fn owed(
        operation: &Operation<'_>,
        cluster: &Cluster,
        old: &State,
    ) -> Result<Option<Self>, cluster::Error> {
        let changes = owed(operation.provider, old);
        if changes.is_empty() {
            return Ok(None);
        }
        Ok(Some(Self { changes, before: cluster.get(&old.live.reference()).await? }))
    }

    /// After it. A write that has changed the Pod template has restarted the Pods already.
    pub async fn make(
        self,
        operation: &mut Operation<'_>,
        cluster: &Cluster,
        live: &mut Object,
    ) -> Result<(), cluster::Error> {
        let is_restarting = self.before.is_some_and(|before| before.at("/spec/template") != live.at("/spec/template"));
        if let Some(change) = self.changes.last().filter(|_| !is_restarting) {
            *live = operation.writer(cluster).until_cancelled(restart(cluster, live, &change.token)).await?;
        }
        operation.rollouts.done.extend(self.changes.into_iter().map(|change| (change.config, change.token)));
        Ok(())
    }
}
