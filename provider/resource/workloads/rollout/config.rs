//! The side of the ConfigMap or the Secret.

use std::time::Duration;

use futures::future::{join_all, try_join_all};

use super::restart;
use crate::{
    call::Call,
    cluster::{self, Cluster, Query},
    object::{Gvk, Object, ObjectRef, annotation::ROLL_ON_CONFIG_CHANGE},
    ownership::{rollouts::ConfigChange, takeover},
    plan::{
        rollout::{self, WORKLOADS},
        state::State,
    },
    provider::Provider,
    readiness::{self, Goal},
    resource::operation::Operation,
    write::random_name,
};

const MOST_NAMED: usize = 10;

/// In a Diff: whether an earlier change still has workloads to restart that will not do it by themselves.
pub fn is_unfinished(provider: &Provider, call: &Call, state: &State) -> bool {
    let Some(change) = &state.rollouts.change else { return false };
    provider.register.tell_rollouts(&call.urn, &state.live, state.rollouts.clone());
    change.pending.is_none() || !provider.register.rollouts(|uid, it| change.is_owed_by(uid, &it.done)).is_empty()
}

/// In a Diff that deletes it before it is made again.
pub async fn warn_of_outage(call: &Call, cluster: &Cluster, config: &ObjectRef, may_roll: bool) {
    let Some(Ok(users)) = call.cancel.run_until_cancelled(users(cluster, config)).await else { return };
    let next = match may_roll {
        true => format!(
            "to change it in place and restart them one Pod at a time, set kubernetes:rollOnConfigChange, or give it the \
             annotation {ROLL_ON_CONFIG_CHANGE}: \"true\""
        ),
        false => "give it a new name, or none, so that the new one is made first".to_owned(),
    };
    if !users.is_empty() {
        call.reporter.warn(format!(
            "{config} is deleted and made again, and it is used by {}. A workload that takes the name from this \
             resource's outputs is deleted first, which is an outage. Any other is not restarted for the new data\n  \
             next:  {next}",
            listed(users.iter())
        ));
    }
}

/// In the preview of an update.
pub async fn announce(operation: &mut Operation<'_>, cluster: &Cluster, old: &State) {
    if let Err(error) = plan(operation, cluster, old).await {
        operation.call.reporter.warn(format!("cannot tell which workloads would restart: {error}"));
    }
}

/// After the write of an update. Returns why it is not finished.
pub async fn roll(
    operation: &mut Operation<'_>,
    cluster: &Cluster,
    old: &State,
    timeout: Option<Duration>,
) -> Vec<String> {
    let users = match plan(operation, cluster, old).await {
        Ok(users) => users,
        Err(error) => return vec![format!("cannot tell which workloads must restart: {error}")],
    };
    let Some(mut change) = operation.rollouts.change.clone().filter(|_| !users.is_empty()) else { return Vec::new() };
    let (provider, call) = (operation.provider, operation.call);
    let others = provider.register.rollouts(|uid, _| users.iter().any(|user| user.uid() == uid));
    let restarts_itself = |user: &Object| match others.iter().find(|(uid, _)| uid == user.uid()) {
        Some((uid, workload)) => !change.is_owed_by(uid, &workload.done),
        None => takeover::is_of_a_resource(user),
    };
    let ours: Vec<_> = users.iter().filter(|user| !restarts_itself(user)).collect();
    let shared = &*operation;
    let results =
        join_all(ours.iter().map(|user| restart_and_wait(shared, cluster, user, &change.token, timeout))).await;

    let restarted: Vec<_> =
        ours.iter().zip(&results).filter(|(_, it)| it.is_ok()).map(|(user, _)| user.uid()).collect();
    change.pending.iter_mut().for_each(|pending| pending.retain(|uid| !restarted.contains(&uid.as_str())));
    operation.rollouts.change = Some(change);
    provider.register.tell_rollouts(&call.urn, &old.live, operation.rollouts.clone());
    results.into_iter().filter_map(Result::err).flatten().collect()
}

/// Settles which workloads have yet to restart, and tells the register and the user.
async fn plan(operation: &mut Operation<'_>, cluster: &Cluster, old: &State) -> Result<Vec<Object>, cluster::Error> {
    let (provider, call, inputs) = (operation.provider, operation.call, &operation.inputs.object);
    let change = &mut operation.rollouts.change;
    if !crate::kinds::replacement::rolls_on_change(inputs, &provider.settings) {
        *change = None;
    } else if rollout::has_new_data(&old.inputs, inputs) {
        *change = Some(ConfigChange::new(&old.live, random_name("change")));
    }
    let Some(change) = change.as_mut().filter(|it| it.pending.as_ref().is_none_or(|it| !it.is_empty())) else {
        return Ok(Vec::new());
    };
    let is_new = change.pending.is_none();
    let mut users = users(cluster, &old.live.reference()).await?;
    users.retain(|user| change.pending.as_ref().is_none_or(|pending| pending.iter().any(|uid| uid == user.uid())));
    let (operated, users): (Vec<_>, Vec<_>) =
        users.into_iter().partition(|user| takeover::controller_of(user).is_some());
    change.pending = Some(users.iter().map(|user| user.uid().to_owned()).collect());
    if is_new && !users.is_empty() {
        call.reporter.info(format!("These restart for the new data: {}", listed(users.iter())));
    }
    if !operated.is_empty() {
        call.reporter.warn(format!(
            "These use it and are not restarted, because an operator owns them: {}. Restart them as it documents",
            listed(operated.iter())
        ));
    }
    provider.register.tell_rollouts(&call.urn, &old.live, operation.rollouts.clone());
    Ok(users)
}

async fn restart_and_wait(
    operation: &Operation<'_>,
    cluster: &Cluster,
    user: &Object,
    token: &str,
    timeout: Option<Duration>,
) -> Result<(), Vec<String>> {
    let Operation { provider, call, inputs, .. } = operation;
    let waiter = provider.waiter().map_err(|error| vec![error.to_string()])?;
    let _announcement = waiter.announce(user);
    let written = match operation.writer(cluster).until_cancelled(restart(cluster, user, token)).await {
        Ok(written) => written,
        Err(error) if error.is_not_found() => return Ok(()),
        Err(error) => return Err(vec![format!("{} was not restarted: {error}", user.reference())]),
    };
    let goal = waiter.goal(user, written, readiness::timeout(user, timeout));
    let Some(goal) = goal.await.filter(|_| !Goal::is_skipped(&inputs.object, provider.settings.wait)) else {
        return Ok(());
    };
    waiter.run_for(call, goal).await.map(drop).map_err(|incomplete| {
        incomplete.logs.iter().for_each(|logs| call.reporter.error(logs));
        incomplete.reasons
    })
}

async fn users(cluster: &Cluster, config: &ObjectRef) -> Result<Vec<Object>, cluster::Error> {
    let lists = WORKLOADS.map(|kind| async move {
        let (query, mut found) = (Query::new(Gvk::new("apps/v1", kind), config.namespace.as_deref()), Vec::new());
        cluster
            .list(&query, |it| found.extend((rollout::uses(&it, config) && !it.is_terminating()).then_some(it)))
            .await?;
        Ok::<_, cluster::Error>(found)
    });
    Ok(try_join_all(lists).await?.into_iter().flatten().collect())
}

fn listed<'a>(users: impl ExactSizeIterator<Item = &'a Object>) -> String {
    let more = users.len().checked_sub(MOST_NAMED).filter(|more| *more > 0).map(|more| format!("{more} more"));
    users.take(MOST_NAMED).map(|user| user.reference().to_string()).chain(more).collect::<Vec<_>>().join(", ")
}
