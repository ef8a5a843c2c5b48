//! The side of the workload.

use crate::{
    call::Call,
    cluster::{self, Cluster},
    object::Object,
    ownership::rollouts::ConfigChange,
    plan::{
        config_use::{Use, use_of},
        rollout,
        state::State,
    },
    provider::Provider,
    register::Note,
    report::shell_word,
    resource::operation::Operation,
    review::effects,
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
        provider.note(call, || effects::new_data(&state.live.reference(), config));
        rollouts.done.insert(config.clone(), token.clone());
        provider.register.tell_rollouts(&call.urn, &state.live, rollouts.clone());
    }
    !owed.is_empty()
}

/// In the Diff of a Job or a Pod: whether it must be replaced, as it would have been along with the ConfigMap.
pub async fn must_run_again(provider: &Provider, call: &Call, state: &State) -> bool {
    let own = state.live.reference();
    if !rollout::runs_once(&own.gvk) || rollout::is_left_alone(&state.inputs) {
        return false;
    }
    for note in provider.register.notes() {
        let Note::NewData { urn, object: config, keys } = note else { continue };
        let (Ok(source), Ok(cluster)) = (urn.parse(), provider.cluster()) else { continue };
        match provider.stack_state(call).await {
            Some(stack) if stack.takes_outputs_of(&own, &source) => {
                let is_due = match cluster.get(&own).await {
                    Ok(Some(live)) => rollout::runs_again(&live, &config, keys.as_ref()),
                    // As after its `ttlSecondsAfterFinished`.
                    Ok(None) => true,
                    Err(_) => rollout::runs_again(&state.live, &config, keys.as_ref()),
                };
                if is_due {
                    call.reporter.info(format!("it runs again, because {config} has changed"));
                    return true;
                }
            }
            None if config.namespace == own.namespace && use_of(&state.live, &config, None) > Use::None => {
                call.reporter.warn(format!(
                    "{config} has changed, and this does not run again: `pulumi stack export` has failed, and only that \
                     tells whether it takes the outputs\n  next:  if it should run again: pulumi up --replace {}",
                    shell_word(call.urn.as_str())
                ));
            }
            _ => {}
        }
    }
    false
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
