//! Deletes objects of a release, but none that is to be kept, or that is no longer the release's alone.

use futures::{StreamExt, stream};

use super::objects::{self, Changes};
use crate::{
    cluster::{DeleteOptions, Deletion, Propagation},
    object::{Object, ObjectRef},
    ownership::takeover::{self, Takeover},
    register,
    release::{AT_ONCE, Error, history::storage::Storage},
    revision::{
        history::{History, Member},
        objects::is_webhook_configuration,
        record,
    },
    terminal::{one_line, some_of},
    write::delete::{DeleteError, Removal},
};

const MAX_NAMED: usize = 20;

/// An object that exists, and that the release is done with.
#[derive(Clone)]
pub struct Doomed {
    pub reference: ObjectRef,
    pub live: Object,
    /// By a manifest.
    is_kept: bool,
    was_deployed: bool,
}

#[derive(Clone, PartialEq, Eq)]
pub enum Fate {
    Deleted,
    /// By the resource policy.
    Kept,
    /// By the resource of this run that is named.
    Held(String),
    Taken(Takeover),
    /// A Namespace or a CRD, which goes after the last resource in it.
    PutOff,
    /// Only a failed revision has it, but data would go with it.
    Left,
}

/// What a series of deletes has come to.
#[derive(Default)]
pub struct Pruned {
    /// Those that have not gone yet.
    pub deleting: Vec<Object>,
    /// A line for each that the server has refused.
    pub refusals: Vec<String>,
}

pub async fn survey(storage: &Storage<'_>, members: &[Member<'_>]) -> Result<Vec<Doomed>, Error> {
    let (references, mut found) = (members.iter().map(|it| it.reference.clone()).collect::<Vec<_>>(), Vec::new());
    for (member, live) in members.iter().zip(objects::survey(storage, &references).await) {
        let live = match live {
            Err(error) if error.status().is_none() && !error.is_invalid_name() => return Err(error.into()),
            // An identity that may delete an object but not read it has only the manifest to go by.
            Err(_) => {
                member.manifests.last().filter(|_| member.was_deployed).map(|it| record::placed(it, storage.namespace))
            }
            Ok(live) => live.filter(|it| member.was_deployed || takeover::release_of(it).as_ref() == Some(&storage.id)),
        };
        found.extend(live.map(|live| Doomed {
            reference: member.reference.clone(),
            live,
            is_kept: member.is_kept,
            was_deployed: member.was_deployed,
        }));
    }
    Ok(found)
}

/// The fate of each, before anything is written. It fails if a delete would be refused.
pub async fn check(storage: &Storage<'_>, doomed: &[Doomed], is_side_effect: bool) -> Result<Vec<Fate>, Error> {
    let (along, mut fates) = (references(doomed), Vec::new());
    for it in doomed {
        fates.push(
            judge(storage, it, &Removal { is_side_effect, release: Some(&storage.id), along: &along, run: None })
                .await?,
        );
    }
    Ok(fates)
}

/// A Release that is replaced starts with empty volumes, so its uninstall is a side effect too.
pub async fn check_replacement(storage: &Storage<'_>, history: &History) -> Result<(), Error> {
    let mut members = history.members(storage.namespace);
    let along: Vec<_> = members.iter().map(|it| it.reference.clone()).collect();
    let removal = Removal { is_side_effect: true, release: Some(&storage.id), along: &along, run: None };
    members.retain(|it| removal.may_lose_data(&it.reference.gvk));
    for doomed in survey(storage, &members).await? {
        if spared(storage, &doomed).await?.is_none() {
            storage.check_claims(&doomed.live, &removal).await?;
        }
    }
    Ok(())
}

/// As with Helm, a delete that the server refuses does not fail an upgrade.
pub async fn dropped(storage: &Storage<'_>, changes: &Changes, written: &[Object]) -> Result<(), Error> {
    let is_written = |it: &Doomed| written.iter().any(|new| new.uid() == it.live.uid());
    let mut doomed: Vec<_> = changes.dropped.iter().filter(|it| !is_written(it)).cloned().collect();
    doomed.sort_by_key(|it| !is_webhook_configuration(&it.reference));
    for refusal in delete(storage, &doomed, &references(&doomed), true).await?.refusals {
        storage.call.reporter.warn(format!("{refusal}\n  next:  it has left the chart, so delete it with kubectl"));
    }
    Ok(())
}

/// For `cleanupOnFail`.
pub async fn created(storage: &Storage<'_>, changes: &Changes) -> Result<(), Error> {
    let doomed = changes.created.iter().map(|it| Doomed {
        reference: it.reference(),
        live: it.clone(),
        is_kept: false,
        was_deployed: false,
    });
    let doomed: Vec<_> = doomed.collect();
    let refusals = delete(storage, &doomed, &references(&doomed), true).await?.refusals;
    if refusals.is_empty() { Ok(()) } else { Err(Error::Unwritten(refusals)) }
}

pub fn references(doomed: &[Doomed]) -> Vec<ObjectRef> {
    doomed.iter().map(|it| it.reference.clone()).collect()
}

/// In this order, and those of a kind at once. One that the server refuses does not keep the others from being tried.
pub async fn delete(
    storage: &Storage<'_>,
    doomed: &[Doomed],
    along: &[ObjectRef],
    is_side_effect: bool,
) -> Result<Pruned, Error> {
    let (removal, reporter) =
        (Removal { is_side_effect, release: Some(&storage.id), along, run: None }, &storage.call.reporter);
    let (mut pruned, mut kept) = (Pruned::default(), Vec::new());
    for kind in doomed.chunk_by(|a, b| a.reference.gvk.kind == b.reference.gvk.kind) {
        let deletes: Vec<_> = kind.iter().map(|it| delete_one(storage, it.clone(), &removal)).collect();
        for (result, Doomed { reference, .. }) in
            stream::iter(deletes).buffered(AT_ONCE).collect::<Vec<_>>().await.into_iter().zip(kind)
        {
            match result {
                Ok((Fate::Deleted, deleting)) => {
                    pruned.deleting.extend(deleting);
                    storage.warn_if_in_use(reference).await;
                }
                Ok((Fate::PutOff, _)) => {}
                Ok((Fate::Left, _)) => reporter.warn(format!(
                    "{reference} is from a revision that failed, and stays, because data could go with it\n  next:  if nothing \
                     needs it, delete it with kubectl"
                )),
                Ok((Fate::Kept, _)) => kept.push(reference),
                Ok((Fate::Held(holder), _)) => reporter.info(register::stays_with(reference, &holder)),
                Ok((Fate::Taken(heir), _)) => reporter.warn(heir.warning(reference)),
                Err(Error::Cluster(error)) if error.status().is_some() => {
                    pruned.refusals.push(format!("{reference} was not deleted: {}", one_line(&error.to_string())));
                }
                Err(error) => return Err(error),
            }
        }
    }
    if !kept.is_empty() {
        reporter.info(format!("These were kept due to the resource policy: {}", some_of(kept, MAX_NAMED)));
    }
    Ok(pruned)
}

/// It asks again just before the delete, since others may have come to the object meanwhile.
async fn delete_one(
    storage: &Storage<'_>,
    mut doomed: Doomed,
    removal: &Removal<'_>,
) -> Result<(Fate, Option<Object>), Error> {
    let mut unchanged_since = Some(doomed.live.resource_version().to_owned()).filter(|it| !it.is_empty());
    loop {
        let fate = judge(storage, &doomed, removal).await?;
        if fate != Fate::Deleted {
            return Ok((fate, None));
        }
        let options =
            DeleteOptions { propagation: Some(Propagation::Background), resource_version: unchanged_since.take() };
        match storage.until_cancelled(storage.cluster.delete_in_any_version(&doomed.reference, &options)).await {
            Err(error) if error.is_conflict() && options.resource_version.is_some() => {
                let Some(live) = storage.cluster.get_in_any_version(&doomed.reference).await? else {
                    return Ok((fate, None));
                };
                doomed.live = live;
            }
            Ok(Deletion::Pending(deleting)) => return Ok((fate, Some(deleting))),
            result => return Ok(result.map(|_| (fate, None))?),
        }
    }
}

/// Why it stays, whatever would go with it.
pub async fn spared(
    storage: &Storage<'_>,
    Doomed { reference, live, is_kept, .. }: &Doomed,
) -> Result<Option<Fate>, DeleteError> {
    if *is_kept || record::is_kept(live) {
        return Ok(Some(Fate::Kept));
    }
    let subject = format!("{reference} of the Helm release {:?}", storage.id);
    let holder = storage.holder(storage.deleter(), live, &subject).await?;
    Ok(holder.map(Fate::Held).or_else(|| takeover::of_release_object(&storage.id, live).map(Fate::Taken)))
}

async fn judge(storage: &Storage<'_>, doomed: &Doomed, removal: &Removal<'_>) -> Result<Fate, Error> {
    let Doomed { live, was_deployed, .. } = doomed;
    if let Some(fate) = spared(storage, doomed).await? {
        return Ok(fate);
    }
    if removal.is_side_effect {
        match storage.check_loss(storage.deleter(), live, removal).await {
            // What a failed revision has added must not stand in the way of going back.
            Err(refusal) if !was_deployed && !matches!(refusal, DeleteError::Cluster(_)) => return Ok(Fate::Left),
            checked => checked?,
        }
    } else if !storage.may_delete_now(storage.deleter(), live, removal).await? {
        return Ok(Fate::PutOff);
    }
    Ok(Fate::Deleted)
}
