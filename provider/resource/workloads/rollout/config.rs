//! The side of the ConfigMap or the Secret.

use std::time::Duration;

use futures::future::join_all;

use super::users;
use crate::{
    call::Call,
    cluster::{self, Cluster},
    kinds::replacement::{OnNewData, is_config},
    object::{Object, ObjectRef, annotation::ROLL_ON_CONFIG_CHANGE},
    ownership::{
        rollouts::{ConfigChange, Rollouts},
        stack_state::StackState,
        takeover,
    },
    plan::{
        config_use::{Use, use_of},
        rollback,
        rollout::{self, Need},
        state::State,
    },
    property::PropertyPath,
    provider::Provider,
    readiness::{self, Goal},
    register::Note,
    resource::{operation::Operation, workloads::killed},
    review::effects,
    terminal::some_of,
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
        rollouts.change = Some(ConfigChange::after(rollouts.change.take(), &live, random_name("change"), Some(keys)));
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
        change = Some(ConfigChange::after(change, &old.live, random_name("change"), keys));
    }
    let Some(change) = change.filter(ConfigChange::is_open) else { return Vec::new() };
    let is_eager = policy == OnNewData::RollAll;
    let mut roll = Roll { operation, cluster, config: &old.live, change, is_eager, stack: None };
    let reasons = roll.run(timeout).await;
    operation.rollouts.change = Some(roll.change).filter(ConfigChange::is_open);
    reasons
}

struct Roll<'a> {
    operation: &'a Operation<'a>,
    cluster: &'a Cluster,
    config: &'a Object,
    change: ConfigChange,
    /// Someone else's workloads restart too, and those that would reload.
    is_eager: bool,
    /// Read only if some workload may be this stack's.
    stack: Option<&'a StackState>,
}

impl Roll<'_> {
    async fn run(&mut self, timeout: Option<Duration>) -> Vec<String> {
        let is_new = self.change.pending.is_none();
        let users = match self.find_users().await {
            Ok(found) => found,
            Err(reason) => return vec![reason],
        };
        self.tell();
        let (ours, others): (Vec<_>, Vec<_>) = users.iter().partition(|user| self.restarts_here(user));
        if is_new {
            self.announce(&ours, &others);
        }
        let results = join_all(ours.iter().map(|user| self.restart_and_wait(user, timeout))).await;
        let restarted: Vec<_> =
            ours.iter().zip(&results).filter(|(_, it)| it.is_ok()).map(|(it, _)| it.uid()).collect();
        self.change.retain(|uid| !restarted.contains(&uid));
        self.tell();
        results.into_iter().filter_map(Result::err).flatten().collect()
    }

    /// Settles which workloads have yet to restart, and returns them.
    async fn find_users(&mut self) -> Result<Vec<Object>, String> {
        let (Operation { provider, call, preview, is_patch, .. }, config) = (self.operation, self.config.reference());
        let need = |it: &Object| match self.change.pending {
            None => rollout::need(it, &config, self.change.keys.as_ref(), self.is_eager),
            Some(_) => Need::No,
        };
        let is_user = |it: &Object| need(it) != Need::No || self.change.token_for(it.uid()).is_some();
        let (found, errors) = users::find(provider, self.cluster, &config, is_user).await;
        if let Some(error) = errors.first() {
            let reason = format!("cannot tell which workloads must restart for the new data: {error}");
            if *preview || self.is_eager || errors.iter().any(|it| !it.is_forbidden()) {
                return Err(reason);
            }
            call.reporter.warn(format!("{reason}\n  next:  run `kubectl rollout restart` on any such that reads it"));
        }
        let (operated, found): (Vec<_>, Vec<_>) =
            found.into_iter().partition(|it| takeover::controller_of(it).is_some());
        if let Some(operated) = listed(operated.iter().filter(|it| need(it) == Need::Yes)) {
            call.reporter.warn(format!(
                "These use it and are not restarted, because an operator owns them: {operated}. Restart them as it \
                 documents"
            ));
        }
        // The engine holds back whatever takes this resource's outputs.
        let is_to_come = |it: &Object| !users::is_shown(provider, it);
        let stack = if found.iter().any(is_to_come) { provider.stack_state(call).await } else { None };
        // In doubt it rolls, which does less harm than old data.
        let is_dependent = |it: &Object| {
            stack.map_or(takeover::is_of_a_resource(it), |stack| stack.takes_outputs_of(&it.reference(), &call.urn))
        };
        let is_due = |it: &&Object| match need(it) {
            Need::IfDependent => !is_patch && is_to_come(it) && is_dependent(it),
            need => need == Need::Yes,
        };
        let due: Vec<_> = found.iter().filter(is_due).map(|it| it.uid().to_owned()).collect();

        self.stack = stack;
        self.change.keys = None;
        self.change.pending.get_or_insert(due);
        self.change.retain(|uid| found.iter().any(|it| it.uid() == uid));
        Ok(found.into_iter().filter(|it| self.change.token_for(it.uid()).is_some()).collect())
    }

    /// Whether a resource or a Release of this stack has it, or may have.
    fn may_be_ours(&self, user: &Object) -> bool {
        let release = takeover::release_of(user);
        match self.stack {
            Some(stack) => stack.has(&user.reference()) || release.is_some_and(|id| stack.release(&id).is_some()),
            None => takeover::is_of_a_resource(user) || release.is_some() && !self.is_eager,
        }
    }

    fn tell(&self) {
        let rollouts = Rollouts { change: Some(self.change.clone()), ..Rollouts::default() };
        self.operation.provider.register.tell_rollouts(&self.operation.call.urn, self.config, rollouts);
    }

    /// A resource of this stack that the engine has not shown yet restarts in its own update.
    fn restarts_here(&self, user: &Object) -> bool {
        let provider = self.operation.provider;
        match users::told(provider, user) {
            Some(workload) => self.change.is_owed_by(user.uid(), &workload.done),
            None => users::has_no_diff(provider, user) || (self.is_eager && !self.may_be_ours(user)),
        }
    }

    fn announce(&self, ours: &[&Object], others: &[&Object]) {
        let reporter = &self.operation.call.reporter;
        let unshown = others.iter().copied().filter(|it| {
            self.change.token_for(it.uid()) == Some(&self.change.token) && !users::is_shown(self.operation.provider, it)
        });
        let (resources, foreign): (Vec<_>, Vec<_>) = unshown.partition(|it| self.may_be_ours(it));
        for user in ours {
            self.operation.provider.note(self.operation.call, || effects::new_data(user, self.config.reference()));
        }
        if let Some(ours) = listed(ours.iter().copied()) {
            reporter.info(format!("These restart for the new data: {ours}"));
        }
        if let Some(resources) = listed(resources) {
            reporter.info(match self.stack {
                Some(_) => format!("These restart in their own update: {resources}"),
                None => format!(
                    "If this stack has them, these restart in their own update: {resources}. Any other is not \
                     restarted: run `kubectl rollout restart` on it"
                ),
            });
        }
        if let Some(foreign) = listed(foreign) {
            reporter.warn(format!(
                "These read the changed data only when a Pod starts, and are not restarted: {foreign}\n  next:  run \
                 `kubectl rollout restart` on them. To have later changes do that, give this {} the annotation \
                 {ROLL_ON_CONFIG_CHANGE}: \"true\"",
                self.config.kind()
            ));
        }
    }

    async fn restart_and_wait(&self, user: &Object, timeout: Option<Duration>) -> Result<(), Vec<String>> {
        let Operation { provider, call, inputs, preview, .. } = self.operation;
        let Some(token) = self.change.token_for(user.uid()).filter(|_| !preview) else { return Ok(()) };
        let waiter = provider.waiter().map_err(|error| vec![error.to_string()])?;
        let _announcement = waiter.announce(user);
        let writer = self.operation.writer(self.cluster);
        let written = match writer.restart(user, token).await {
            Ok(written) => written,
            // The run may be replacing it, and the new one has the new data.
            Err(error) if error.is_not_found() || error.says("metadata.uid") => return Ok(()),
            Err(error) => return Err(vec![format!("{} was not restarted: {error}", user.reference())]),
        };
        let goal = waiter.goal(user, written, readiness::timeout(user, timeout));
        let Some(goal) = goal.await.filter(|_| !Goal::is_skipped(&inputs.object, provider.settings.wait)) else {
            return Ok(());
        };
        waiter.run_for(call, goal).await.map(drop).map_err(|incomplete| {
            incomplete.logs.iter().for_each(|logs| call.reporter.error(logs));
            let policy = rollback::Policy::of(user, provider.settings.rollback_on_failure);
            let note = rollback::note_on_restart(policy, self.config.reference(), &incomplete.object);
            incomplete.reasons.into_iter().map(|reason| reason + &note).collect()
        })
    }
}

fn listed<'a>(users: impl IntoIterator<Item = &'a Object>) -> Option<String> {
    Some(some_of(users.into_iter().map(Object::reference), MOST_NAMED)).filter(|it| !it.is_empty())
}
