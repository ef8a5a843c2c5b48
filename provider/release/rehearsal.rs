//! What an upgrade or an uninstall would do to what is running, found with no write.

use super::{
    Error, declaration,
    deploy::{
        objects,
        prune::{self, Doomed},
        wait,
    },
    drift::restore,
    history::storage::Storage,
    identity,
    next::Next,
    spec::Spec,
    state,
};
use crate::{
    call::Call,
    forecast,
    object::{Object, json::overlay},
    plan::{replicas, volumes},
    property::Properties,
    provider::{OperationError, Provider},
    readiness::Goal,
    review::{
        Finding, Kind,
        effects::{self, Update},
    },
    revision::{
        history::Member,
        objects::{Standing, marked, patch, standing},
        record,
    },
    write::{Writer, delete::Removal, rehearsal::Condemned},
};

/// Helm's patch puts back all that the chart sets, also in an object that the revision does not change. So each is read.
pub async fn upgrade(next: &Next<'_>, wanted: &[Object], stored: &Properties) {
    let Next { storage, history, options, .. } = next;
    let (provider, call) = (storage.provider, storage.call);
    if provider.previewer().is_none() {
        return;
    }
    if let Some(latest) = history.latest().filter(|it| state::is_of_another(storage, stored, it)) {
        provider.note(call, || Finding::new(Kind::TakenOver, None, super::deploy::taken_over(storage, latest)));
    }
    let members = history.members(storage.namespace);
    let with_base = |new: &Object| {
        let new = marked(new, storage.namespace, storage.name);
        Some((members.iter().find(|it| it.was_deployed && it.reference.is_same(&new.reference()))?, new))
    };
    let kept: Vec<_> = wanted.iter().filter_map(with_base).collect();
    let references: Vec<_> = kept.iter().map(|(_, new)| new.reference()).collect();
    // Such an update lists its drift by itself.
    let is_listed = restore::is_watched(provider, stored) || state::has_drift(stored);
    for ((member, mut new), live) in kept.into_iter().zip(objects::survey(storage, &references).await) {
        let edit = match live {
            Err(_) => None,
            Ok(None) if new.gvk().is("batch", "Job") => {
                effects::run(&new).into_iter().for_each(|run| provider.note(call, || run));
                None
            }
            Ok(None) => Some(effects::hand_edit(new.reference(), None)),
            Ok(Some(live)) => {
                let olds: Vec<_> = member.manifests.iter().map(|&it| it.clone()).collect();
                volumes::keep_grown(&mut new, &live, &olds);
                if let (Standing::Foreign(owner), false) =
                    (standing(&storage.id, &live, true, false), options.take_ownership)
                {
                    let refusal = Error::Foreign { object: live.reference().to_string(), owner };
                    provider.note(call, || Finding::new(Kind::TakenOver, Some(live.reference()), refusal));
                    continue;
                }
                if new.gvk().is("batch", "Job")
                    && wait::is_awaited(&new, options)
                    && !Goal::is_skipped(&new, provider.settings.wait)
                {
                    forecast::of_release_job(&live).iter().for_each(|it| provider.tell(call, it.into()));
                }
                if provider.review().is_some() && wanted.iter().all(|it| it.kind() != "StorageClass") {
                    Writer { dry_run: true, ..Writer::clone(storage) }.check_growth(&live, &new).await.ok();
                }
                update(storage, member, &new, &live)
            }
        };
        edit.filter(|_| !is_listed).into_iter().for_each(|edit| provider.tell(call, edit));
    }
}

/// Notes a restart, and returns the hand edits that are undone.
fn update(storage: &Storage<'_>, member: &Member<'_>, new: &Object, live: &Object) -> Option<Finding> {
    let olds: Vec<_> = member.manifests.iter().map(|old| replicas::merge_base(old, new, live)).collect();
    let mut written = live.clone();
    overlay(written.value_mut(), patch(&olds, new, live)?);
    let update = Update { before: member.manifests.first()?, live, written: &written };
    update.restart().into_iter().for_each(|restart| storage.provider.note(storage.call, || restart));
    let undone = update.undone(None);
    (!undone.is_empty()).then(|| effects::hand_edit(live.reference(), Some(&undone)))
}

/// For a review: what the guards say of each object that an upgrade drops.
pub async fn prune(storage: &Storage<'_>, dropped: &[Member<'_>]) -> Result<(), Error> {
    let mut doomed = prune::survey(storage, dropped).await?;
    let along = prune::references(&doomed);
    let removal = Removal { is_side_effect: true, release: Some(&storage.id), along: &along, run: None };
    // What only a failed revision has is left, if data would go with it.
    doomed.retain(|it| dropped.iter().any(|member| member.was_deployed && member.reference == it.reference));
    for live in unspared(storage, doomed).await? {
        storage.rehearse_delete(&live, &removal).await?;
    }
    Ok(())
}

pub async fn condemn(
    provider: &Provider,
    call: &Call,
    id: &str,
    state: &Properties,
) -> Result<Condemned, OperationError> {
    let (namespace, name) = identity(provider, id, state);
    let storage = &Storage::new(provider, call, namespace, name)?;
    let (subject, release) = (format!("Helm release {:?}", storage.id), declaration::reference(namespace, name));
    let history = storage.history().await?;
    let is_adopted =
        super::adopts(provider) && provider.register.declarers(&release).iter().any(|it| it.urn != call.urn.as_str());
    if is_adopted
        || storage.holder(storage.deleter(), &Object::identifying(&release), &subject).await?.is_some()
        || history.latest().is_none_or(|it| state::is_of_another(storage, state, it))
    {
        return Ok(Condemned::default());
    }
    if let Some(latest) =
        history.latest().filter(|_| Spec::new(state).is_ok_and(|it| !it.options(provider, None, None).no_hooks))
    {
        for event in ["pre-delete", "post-delete"] {
            let hooks = latest.hooks.iter().filter(|it| it.runs_on(event)).flat_map(|it| &it.objects);
            hooks.for_each(|it| provider.note(call, || effects::hook_run(&record::placed(it, namespace), event)));
        }
    }
    let objects = unspared(storage, prune::survey(storage, &history.members(namespace)).await?).await?;
    let is_side_effect = provider.register.has(&call.urn);
    Ok(Condemned { objects, release: Some(storage.id.clone()), is_side_effect, is_orphaning: false })
}

async fn unspared(storage: &Storage<'_>, doomed: Vec<Doomed>) -> Result<Vec<Object>, Error> {
    let mut found = Vec::new();
    for it in doomed {
        let spared = storage.note_refusal(&it.reference, prune::spared(storage, &it).await)?;
        found.extend(matches!(spared, Some(None)).then_some(it.live));
    }
    Ok(found)
}
