//! What an interrupted revision leaves for the next one to deal with: hooks that have not run, and hooks that have.

use std::time::Duration;

use super::{Error, labels, render::Next, sparing, storage::Storage};
use crate::{
    call::Call,
    cluster::{DeleteOptions, Deletion, Propagation},
    fields::compare::{Nulls, compare},
    helm::Action,
    object::Object,
    ownership::declaration::Deleter,
    revision::{
        hook,
        record::{self, Record},
    },
};

const DELETE_POLICY: &str = "helm.sh/hook-delete-policy";
const POLL: Duration = Duration::from_secs(1);

/// How a release that was never deployed goes on. Only an install runs the install hooks, but only an upgrade removes
/// what the chart has dropped since.
pub async fn action(call: &Call, next: &Next<'_>, interrupted: &Record) -> Action {
    let is_same = labels::has_chart(interrupted, next.chart)
        && compare(&interrupted.values, next.values, Nulls::Significant).is_empty();
    if is_same || sparing::survey(next.storage, interrupted).await.iter().all(|it| matches!(it.live, Ok(None))) {
        return Action::Install;
    }
    let is_missed = |it: &&Object| hook::runs_on(it, "post-install") && !hook::runs_on(it, "post-upgrade");
    let missed: Vec<_> =
        interrupted.hooks.iter().filter(is_missed).map(|it| format!("{} {}", it.kind(), it.name())).collect();
    if !missed.is_empty() {
        call.reporter.warn(format!(
            "The chart or its values have changed since the install was interrupted, so the release is upgraded, and \
             these post-install hooks may never have run: {}\n  next:  if they are needed, replace the resource",
            missed.join(", ")
        ));
    }
    Action::Upgrade
}

/// Lets the hooks that the killed Helm had started finish, since the next would delete a migration in mid-run. It then
/// deletes those that the killed one would have, and that the next would stumble over.
pub async fn clear_hooks(
    call: &Call,
    storage: &Storage<'_>,
    interrupted: &Record,
    timeout: Duration,
) -> Result<(), Error> {
    let deadline = tokio::time::Instant::now() + timeout;
    for manifest in interrupted.hooks.iter().filter(|it| !it.name().is_empty() && !it.gvk().is_crd()) {
        let policies = hook::entries(manifest, DELETE_POLICY);
        let has = |policy| policies.iter().any(|it| it == policy);
        let is_work = hook::runs_to_completion(manifest);
        let is_in_the_way = !has("before-hook-creation") && (has("hook-succeeded") || is_work && has("hook-failed"));
        let is_due =
            [Action::Install, Action::Upgrade].iter().flat_map(|it| it.events()).any(|it| hook::runs_on(manifest, it));
        if !is_due || !(is_work || is_in_the_way) {
            continue;
        }
        let reference = record::reference(manifest, storage.namespace);
        let is_its_own = |live: &Object| record::created(live) >= interrupted.created;
        let mut has_run = false;
        let live = loop {
            let live = storage.cluster.get(&reference).await.ok().flatten().filter(is_its_own);
            has_run |= is_work && live.as_ref().is_some_and(is_running);
            if !has_run || live.as_ref().is_none_or(has_ended) {
                break live;
            } else if tokio::time::Instant::now() >= deadline {
                call.reporter.warn(format!("The hook {reference} of the interrupted update has not finished in time."));
                break live;
            }
            call.reporter.status(format!("Waiting for the hook {reference} of the interrupted update to finish"));
            tokio::time::sleep(POLL).await;
        };
        if let Some(live) = live.filter(|_| is_in_the_way) {
            remove(call, storage, live, timeout).await?;
        }
    }
    call.reporter.clear_status();
    Ok(())
}

fn is_running(hook: &Object) -> bool {
    match hook.kind() {
        "Pod" => hook.str_at("/status/phase") == Some("Running"),
        // A Pod that cannot start does no work that could be cut short.
        _ => hook.int_at("/status/ready").or(hook.int_at("/status/active")).is_some_and(|pods| pods > 0),
    }
}

fn has_ended(hook: &Object) -> bool {
    matches!(hook.str_at("/status/phase"), Some("Succeeded" | "Failed"))
        || hook.conditions().any(|it| matches!(it.type_, "Complete" | "Failed") && it.is_true())
}

async fn remove(call: &Call, storage: &Storage<'_>, hook: Object, timeout: Duration) -> Result<(), Error> {
    let (provider, id) = (storage.provider, storage.id());
    let deleter = Deleter { urn: &call.urn, manager: Some(&id) };
    if provider.register.objection(Some(&storage.cluster), &call.reporter, deleter, &hook).await?.is_some() {
        return Ok(());
    }
    let options = DeleteOptions { propagation: Some(Propagation::Background), resource_version: None };
    if let Deletion::Pending(dying) = storage.cluster.delete(&hook.reference(), &options).await? {
        let gone = provider.waiter()?.until_gone(call, dying, timeout).await;
        gone.map_err(|incomplete| Error::Hook(incomplete.text))?;
    }
    Ok(())
}
