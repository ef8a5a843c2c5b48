//! The side of the ConfigMap or the Secret.

use std::time::Duration;

use crate::{
    call::Call,
    cluster::{self, Cluster},
    kinds::replacement::{OnNewData, is_config},
    object::{ObjectRef, annotation::ROLL_ON_CONFIG_CHANGE},
    ownership::rollouts::ConfigChange,
    plan::{
        config_use::{Use, use_of},
        rollout,
        state::State,
    },
    property::PropertyPath,
    provider::Provider,
    readiness::Goal,
    register::Note,
    resource::{operation::Operation, workloads::killed},
    write::{
        random_name,
        roll::{self, Roll},
        users::{self, listed},
    },
};

/// In a Diff: whether an earlier change still has workloads to restart that will not do it by themselves.
pub fn is_unfinished(provider: &Provider, call: &Call, state: &State) -> bool {
    let Some(change) = &state.rollouts.change else { return false };
    provider.register.tell_rollouts(&call.urn, &state.live, state.rollouts.clone());
    roll::is_unfinished(provider, change)
}

/// In a Diff that deletes it before it is made again.
pub async fn warn_of_outage(provider: &Provider, call: &Call, cluster: &Cluster, config: &ObjectRef, may_roll: bool) {
    let found = users::find(provider, cluster, config, |it| use_of(it, config, None) > Use::Named);
    let Some((users, _)) = call.cancel.run_until_cancelled(Box::pin(found)).await else { return };
    // The stack's configuration does not reach an explicit provider, and the annotation works with any.
    let next = match may_roll {
        true => format!(
            "to change it in place and restart them one Pod at a time, give it the annotation {ROLL_ON_CONFIG_CHANGE}: \
             \"true\""
        ),
        false => "give it a new name, or none, so that the new one is made first".to_owned(),
    };
    if let Some(users) = listed(&users) {
        call.reporter.warn(format!(
            "{config} is deleted and made again, and it is used by {users}. A workload that takes the name from this \
             resource's outputs is deleted first, which is an outage. Any other is not restarted for the new data\n  \
             next:  {next}"
        ));
    }
}

/// Before the write of an update. Workloads may have restarted for the data of a killed run, which the state lacks.
pub async fn resume(operation: &mut Operation<'_>, cluster: &Cluster, old: &State) -> Result<(), cluster::Error> {
    let Operation { provider, call, inputs, rollouts, .. } = operation;
    if is_config(&old.live.gvk())
        && killed::has_unrecorded_write(provider, call, old).await
        && let Some(live) = cluster.get(&old.live.reference()).await?
        && let keys = rollout::undone_keys(old, &inputs.object, &live)
        && !keys.is_empty()
    {
        rollouts.change =
            Some(ConfigChange::after(rollouts.change.take(), live.reference(), random_name("change"), Some(keys)));
    }
    Ok(())
}

/// After the write of an update, and in its preview. Returns why it is not finished.
pub async fn roll(
    operation: &mut Operation<'_>,
    cluster: &Cluster,
    (old, ignored): (&State, &[PropertyPath]),
    timeout: Option<Duration>,
) -> Vec<String> {
    let (inputs, mut change) = (&operation.inputs.object, operation.rollouts.change.take());
    let policy = OnNewData::of(inputs, &operation.provider.settings);
    if !policy.rolls() {
        return Vec::new();
    }
    let keys = rollout::changed_keys(old, inputs, ignored);
    if keys.as_ref().is_none_or(|keys| !keys.is_empty()) {
        let (urn, object) = (operation.call.urn.to_string(), old.live.reference());
        // Nothing was ever replaced along with a Patch.
        if !operation.is_patch {
            operation.provider.register.note(Note::NewData { urn, object, keys: keys.clone() });
        }
        change = Some(ConfigChange::after(change, old.live.reference(), random_name("change"), keys));
    }
    let Some(change) = change.filter(ConfigChange::is_open) else { return Vec::new() };
    let is_eager = policy == OnNewData::RollAll;
    let waits = !Goal::is_skipped(inputs, operation.provider.settings.wait);
    let (writer, config, has_dependents) = (&operation.writer(cluster), old.live.reference(), !operation.is_patch);
    let roll = Roll { writer, config, is_eager, has_dependents, release: None, waits, timeout };
    let (change, reasons) = roll.run(change).await;
    operation.rollouts.change = Some(change).filter(ConfigChange::is_open);
    reasons
}
