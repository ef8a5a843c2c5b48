//! Runs a revision's hooks, one at a time, and follows their delete policies.

use std::time::Duration;

use super::wait;
use crate::{
    cluster::{DeleteOptions, Deletion, Propagation},
    helm::Options,
    object::{Object, ObjectRef, annotation::ALLOW_DATA_LOSS},
    ownership::{contents::is_claim, takeover},
    release::{Error, history::storage::Storage},
    revision::{
        hook::{self, Action, BEFORE_CREATION, Hook, ON_FAILURE, ON_SUCCESS, Phase},
        record::{self, Record},
    },
    write::{
        create::{Method, generate_name},
        delete::{DeleteError, Removal},
    },
};

/// Notes each run in the record. Returns whether the event has any.
pub async fn run(storage: &Storage<'_>, record: &mut Record, event: &str, options: &Options) -> Result<bool, Error> {
    let mut succeeded: Vec<Hook> = Vec::new();
    let later = record.objects.iter().filter(|_| event.starts_with("pre-"));
    let later: Vec<_> = later.map(|it| record::reference(it, storage.namespace)).collect();
    for at in record.hooks_of(event).into_iter().filter(|_| !options.no_hooks) {
        let mut hook = placed(storage, &record.hooks[at]);
        // A hook that finds no room has failed too, so that the next update runs it.
        let mut result = make_room(storage, &mut hook, options).await;
        hook.objects.iter_mut().for_each(generate_name);
        let began = storage.cluster.now();
        if result.is_ok() {
            result = run_one(storage, &hook, event, &later, options.timeout).await;
        }
        record.note_run(
            at,
            if result.is_ok() { Phase::Succeeded } else { Phase::Failed },
            [began, storage.cluster.now()],
        );
        if let Err(error) = result {
            // One that could not be created may be someone else's, and one that was cancelled is still running.
            if matches!(error, Error::Unready { .. }) && !storage.call.cancel.is_cancelled() {
                let due = [(&hook, ON_FAILURE)].into_iter().chain(succeeded.iter().map(|it| (it, ON_SUCCESS)));
                for (hook, policy) in due.collect::<Vec<_>>() {
                    if let Err(error) = delete(storage, hook, policy, options.timeout).await {
                        storage.call.reporter.warn(format!("The hook {} was not deleted: {error}", hook.name));
                    }
                }
            }
            return Err(error);
        }
        succeeded.push(hook);
    }
    for hook in succeeded.iter().rev() {
        delete(storage, hook, ON_SUCCESS, options.timeout).await?;
    }
    Ok(!succeeded.is_empty())
}

fn placed(storage: &Storage<'_>, hook: &Hook) -> Hook {
    Hook { objects: hook.objects.iter().map(|it| record::placed(it, storage.namespace)).collect(), ..hook.clone() }
}

/// Helm deletes whatever has a hook's name, so it is not started if something would have to be spared.
pub async fn check_for_helm(
    storage: &Storage<'_>,
    record: &Record,
    events: [&str; 2],
    options: &Options,
) -> Result<(), Error> {
    for hook in record.hooks_on(&events).filter(|_| !options.no_hooks) {
        let hook = &placed(storage, hook);
        let mut spared = bound_claims(storage, hook, options).await?;
        for object in hook.objects.iter().filter(|it| is_deleted(hook, it, BEFORE_CREATION)) {
            spared.extend((!may_delete(storage, object).await?).then(|| object.reference()));
        }
        if let Some(object) = spared.first() {
            return Err(Error::UnsparableHook { id: storage.id.clone(), object: object.to_string() });
        }
    }
    Ok(())
}

/// Deletes what has the hook's name, unless that is someone else's. A bound claim stays, and serves as the hook.
async fn make_room(storage: &Storage<'_>, hook: &mut Hook, options: &Options) -> Result<(), Error> {
    for claim in bound_claims(storage, hook, options).await? {
        storage.call.reporter.warn(format!(
            "The hook {claim} is not made again, because that would delete its volume\n  next:  to have an empty one in \
             each run, give the hook the annotation {ALLOW_DATA_LOSS}: \"true\""
        ));
        hook.objects.retain(|it| it.reference() != claim);
    }
    delete(storage, hook, BEFORE_CREATION, options.timeout).await
}

/// Those that making room for the hook would lose. Any other loss is an error.
async fn bound_claims(storage: &Storage<'_>, hook: &Hook, options: &Options) -> Result<Vec<ObjectRef>, Error> {
    let is_throwaway = hook.has_policy(ON_SUCCESS) || hook.objects.iter().all(|it| it.flag(ALLOW_DATA_LOSS));
    let removal = Removal { is_side_effect: !is_throwaway, release: Some(&storage.id), ..Removal::default() };
    let mut kept = Vec::new();
    for object in hook.objects.iter().filter(|it| is_deleted(hook, it, BEFORE_CREATION)) {
        let reference = object.reference();
        let live = match storage.until_cancelled(storage.cluster.get_in_any_version(&reference)).await {
            // An identity that may delete an object but not read it has only the manifest to go by.
            Err(error) if error.is_forbidden() => Some(object.clone()),
            live => live?,
        };
        let Some(live) = live else { continue };
        if let Some(heir) = takeover::of_release_object(&storage.id, &live)
            && !(hook::is_hook(&live) || options.take_ownership)
        {
            return Err(Error::Foreign { object: reference.to_string(), owner: format!("{heir} manages it") });
        }
        match storage.check_claims(&live, &removal).await {
            Err(DeleteError::Loss(_)) if is_claim(&reference.gvk) => kept.push(reference),
            checked => checked?,
        }
    }
    Ok(kept)
}

async fn run_one(
    storage: &Storage<'_>,
    hook: &Hook,
    event: &str,
    later: &[ObjectRef],
    timeout: Duration,
) -> Result<(), Error> {
    for object in &hook.objects {
        // One that deletes itself when it is done could otherwise come and go unseen.
        let _announcement =
            hook::runs_to_completion(object).then(|| storage.provider.waiter().map(|it| it.announce(object)));
        let created = storage.create(object, Method::PostAsHelm, None).await.map_err(|error| {
            Error::Unwritten(vec![format!(
                "the {event} hook {} was not created: {}",
                object.reference(),
                Error::from(error)
            )])
        })?;
        wait::for_hook(storage, created.object, event, later, timeout).await?;
    }
    Ok(())
}

/// Lets the hooks that an interrupted revision had started finish, since the next would delete a migration in mid-run.
/// It then deletes those that would have been deleted, and that the next would stumble over.
pub async fn clear(storage: &Storage<'_>, interrupted: &Record, timeout: Duration) -> Result<(), Error> {
    let events = [Action::Install, Action::Upgrade, Action::Rollback].map(Action::events).concat();
    for hook in interrupted.hooks_on(&events) {
        let (mut started, is_work) = (Vec::new(), hook.objects.iter().any(hook::runs_to_completion));
        let policy = [ON_SUCCESS].into_iter().chain(is_work.then_some(ON_FAILURE)).find(|it| hook.has_policy(it));
        for object in hook.objects.iter().filter(|_| is_work || policy.is_some()) {
            let live = storage.cluster.get(&record::reference(object, storage.namespace)).await.ok().flatten();
            started.extend(live.filter(|it| it.created() >= interrupted.holder.created()));
        }
        for live in started.iter().filter(|it| hook::is_running(it)) {
            storage
                .call
                .reporter
                .info(format!("The hook {} of the interrupted update is left to finish first.", live.reference()));
            // How it ends is the interrupted revision's affair.
            wait::for_hook(storage, live.clone(), "interrupted", &[], timeout).await.ok();
        }
        if let Some(policy) = policy.filter(|_| !hook.has_policy(BEFORE_CREATION)) {
            delete(storage, &Hook { objects: started, ..hook.clone() }, policy, timeout).await?;
        }
    }
    Ok(())
}

fn is_deleted(hook: &Hook, object: &Object, policy: &str) -> bool {
    hook.has_policy(policy) && !object.gvk().is_crd() && !object.name().is_empty()
}

/// Not if a resource of the run has taken it over. It is an error if a Namespace would take something along.
async fn may_delete(storage: &Storage<'_>, object: &Object) -> Result<bool, Error> {
    let (reference, removal) = (object.reference(), Removal { release: Some(&storage.id), ..Removal::default() });
    if storage.holder(storage.deleter(), object, &format!("The hook {reference}")).await?.is_some() {
        return Ok(false);
    }
    if reference.gvk.is("", "Namespace")
        && let Some(live) = storage.cluster.get(&reference).await?
    {
        storage.check_loss(storage.deleter(), &live, &removal).await?;
    }
    Ok(true)
}

/// If the hook has this policy. A CRD is never deleted.
async fn delete(storage: &Storage<'_>, hook: &Hook, policy: &str, timeout: Duration) -> Result<(), Error> {
    for object in hook.objects.iter().filter(|it| is_deleted(hook, it, policy)) {
        if !may_delete(storage, object).await? {
            continue;
        }
        let reference = object.reference();
        let options = DeleteOptions { propagation: Some(Propagation::Background), resource_version: None };
        if let Deletion::Pending(dying) =
            storage.until_cancelled(storage.cluster.delete_in_any_version(&reference, &options)).await?
        {
            let gone = storage.provider.waiter()?.until_gone(storage.call, dying, timeout).await;
            gone.map_err(|incomplete| Error::Hook(incomplete.text))?;
        }
    }
    Ok(())
}
