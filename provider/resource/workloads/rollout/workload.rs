//! The side of the workload.

use super::is_child;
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
    for (config, token) in &owed {
        call.reporter.info(format!("its Pods restart, because {config} has changed"));
        rollouts.done.insert(config.clone(), token.clone());
        provider.register.tell_rollouts(&call.urn, &state.live, rollouts.clone());
    }
    !owed.is_empty()
}

/// In the Diff of a Job or a Pod: whether it must be replaced. A child names its ConfigMap as text, and never was.
pub fn must_run_again(provider: &Provider, call: &Call, state: &State) -> bool {
    if !rollout::runs_once(&state.live.gvk()) || is_child(call) {
        return false;
    }
    let names_it = |change: &ConfigChange| change.reruns.iter().any(|uid| uid == state.live.uid());
    let configs = provider.register.rollouts(|_, config| config.change.as_ref().is_some_and(names_it));
    for change in configs.iter().filter_map(|(_, config)| config.change.as_ref()) {
        call.reporter.info(format!("it runs again, because {} has changed", change.config));
    }
    !configs.is_empty()
}

/// Each ConfigMap or Secret that the workload has yet to restart for, with the token.
pub(super) fn owed(provider: &Provider, state: &State) -> Vec<(String, String)> {
    if !rollout::is_workload(&state.live.gvk()) {
        return Vec::new();
    }
    let is_owed = |change: &ConfigChange| change.is_owed_by(state.live.uid(), &state.rollouts.done);
    let configs = provider.register.rollouts(|_, config| config.change.as_ref().is_some_and(is_owed));
    let changes = configs.into_iter().filter_map(|(_, config)| config.change);
    changes.filter_map(|it| Some((it.config.clone(), it.token_for(state.live.uid())?.clone()))).collect()
}

/// The restart that an update owes.
pub struct Restart {
    changes: Vec<(String, String)>,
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
        if changes.is_empty() || operation.inputs.object.at("/spec/template").is_none() {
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
        if let Some((_, token)) = self.changes.last().filter(|_| !is_restarting) {
            *live = operation.writer(cluster).restart(live, token).await?;
        }
        operation.rollouts.done.extend(self.changes);
        Ok(())
    }
}
