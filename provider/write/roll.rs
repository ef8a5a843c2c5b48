//! Restarts the workloads that read a ConfigMap or a Secret whose data has changed, or leaves that to their own updates.

use std::{collections::BTreeSet, time::Duration};

use futures::future::join_all;

use super::{
    Writer,
    users::{self, listed},
};
use crate::{
    object::{Object, ObjectRef, annotation::ROLL_ON_CONFIG_CHANGE},
    ownership::{rollouts::ConfigChange, stack_state::StackState, takeover},
    plan::{
        rollback,
        rollout::{self, Need},
    },
    provider::Provider,
    readiness,
    review::effects,
};

/// Whether a change still has workloads to restart that will not do it by themselves.
pub fn is_unfinished(provider: &Provider, change: &ConfigChange) -> bool {
    change.pending.is_none() || !provider.register.rollouts(|uid, it| change.is_owed_by(uid, &it.done)).is_empty()
}

pub struct Roll<'a> {
    pub writer: &'a Writer<'a>,
    pub config: ObjectRef,
    /// Someone else's workloads restart too, and those that would reload.
    pub is_eager: bool,
    /// A replacement of its resource would have replaced those that take its outputs.
    pub has_dependents: bool,
    /// The ID of the release that has it, and that restarts its own workloads.
    pub release: Option<&'a str>,
    pub waits: bool,
    pub timeout: Option<Duration>,
}

impl Roll<'_> {
    /// Returns what is left of the change, and why it is not finished.
    pub async fn run(&self, change: ConfigChange) -> (ConfigChange, Vec<String>) {
        let mut rolling = Rolling { roll: self, change, stack: None };
        let reasons = rolling.run().await;
        (rolling.change, reasons)
    }

    pub fn need(&self, workload: &Object, keys: Option<&BTreeSet<String>>) -> Need {
        match self.release {
            Some(id) if takeover::release_of(workload).as_deref() == Some(id) => Need::No,
            _ => rollout::need(workload, &self.config, keys, self.is_eager),
        }
    }
}

struct Rolling<'a> {
    roll: &'a Roll<'a>,
    change: ConfigChange,
    /// Read only if some workload may be this stack's.
    stack: Option<&'a StackState>,
}

impl Rolling<'_> {
    async fn run(&mut self) -> Vec<String> {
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
        let results = join_all(ours.iter().map(|user| self.restart_and_wait(user))).await;
        let restarted: Vec<_> =
            ours.iter().zip(&results).filter(|(_, it)| it.is_ok()).map(|(it, _)| it.uid()).collect();
        self.change.retain(|uid| !restarted.contains(&uid));
        self.tell();
        results.into_iter().filter_map(Result::err).flatten().collect()
    }

    /// Settles which workloads have yet to restart, and returns them.
    async fn find_users(&mut self) -> Result<Vec<Object>, String> {
        let Roll { writer: Writer { provider, call, cluster, dry_run }, config, has_dependents, .. } = self.roll;
        let need = |it: &Object| match self.change.pending {
            None => self.roll.need(it, self.change.keys.as_ref()),
            Some(_) => Need::No,
        };
        let is_user = |it: &Object| need(it) != Need::No || self.change.token_for(it.uid()).is_some();
        let (found, errors) = users::find(provider, cluster, config, is_user).await;
        if let Some(error) = errors.first() {
            let reason = format!("cannot tell which workloads must restart for the new data: {error}");
            if *dry_run || self.roll.is_eager || errors.iter().any(|it| !it.is_forbidden()) {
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
            Need::IfDependent => *has_dependents && is_to_come(it) && is_dependent(it),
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
            None => takeover::is_of_a_resource(user) || release.is_some() && !self.roll.is_eager,
        }
    }

    fn tell(&self) {
        self.roll.writer.provider.register.tell_change(&self.roll.writer.call.urn, self.change.clone());
    }

    /// A resource of this stack that the engine has not shown yet restarts in its own update.
    fn restarts_here(&self, user: &Object) -> bool {
        let provider = self.roll.writer.provider;
        match users::told(provider, user) {
            Some(workload) => self.change.is_owed_by(user.uid(), &workload.done),
            None => users::has_no_diff(provider, user) || (self.roll.is_eager && !self.may_be_ours(user)),
        }
    }

    fn announce(&self, ours: &[&Object], others: &[&Object]) {
        let Roll { writer: Writer { provider, call, .. }, config, .. } = self.roll;
        let reporter = &call.reporter;
        let unshown = others
            .iter()
            .copied()
            .filter(|it| self.change.token_for(it.uid()) == Some(&self.change.token) && !users::is_shown(provider, it));
        let (resources, foreign): (Vec<_>, Vec<_>) = unshown.partition(|it| self.may_be_ours(it));
        for user in ours {
            provider.note(call, || effects::new_data(&user.reference(), config));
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
                 `kubectl rollout restart` on them. To have later changes do that, give {config} the annotation \
                 {ROLL_ON_CONFIG_CHANGE}: \"true\""
            ));
        }
    }

    async fn restart_and_wait(&self, user: &Object) -> Result<(), Vec<String>> {
        let Roll { writer: writer @ Writer { provider, call, dry_run, .. }, config, waits, timeout, .. } = self.roll;
        let Some(token) = self.change.token_for(user.uid()).filter(|_| !dry_run) else { return Ok(()) };
        let waiter = provider.waiter().map_err(|error| vec![error.to_string()])?;
        let _announcement = waiter.announce(user);
        let written = match writer.restart(user, token).await {
            Ok(written) => written,
            // The run may be replacing it, and the new one has the new data.
            Err(error) if error.is_not_found() || error.says("metadata.uid") => return Ok(()),
            Err(error) => return Err(vec![format!("{} was not restarted: {error}", user.reference())]),
        };
        let goal = waiter.goal(user, written, readiness::timeout(user, *timeout));
        let Some(goal) = goal.await.filter(|_| *waits) else {
            return Ok(());
        };
        waiter.run_for(call, goal).await.map(drop).map_err(|incomplete| {
            incomplete.logs.iter().for_each(|logs| call.reporter.error(logs));
            let policy = rollback::Policy::of(user, provider.settings.rollback_on_failure);
            let note = rollback::note_on_restart(policy, config.clone(), &incomplete.object);
            incomplete.reasons.into_iter().map(|reason| reason + &note).collect()
        })
    }
}
