//! With the storage driver `sql`, Helm does the operation once the checks have passed. It cannot be made to spare an
//! object, and there is no status line and no recovery.

use super::{
    Request,
    objects::Changes,
    prune::{self, Doomed, Fate},
};
use crate::{
    helm::Options,
    lifecycle::Failure,
    property::Properties,
    release::{Error, declaration, history::storage::Storage, next::Next},
    revision::{history::History, lease, record},
};

pub async fn deploy(
    request: &Request<'_>,
    next: &Next<'_>,
    changes: &Changes,
    crds: &[String],
) -> Result<Properties, Failure> {
    let (&Request { storage, inputs, old_state, .. }, revision) = (request, next.history.next_revision());
    let fates = prune::check(storage, &changes.dropped, true).await?;
    refuse_sparing(storage, &changes.dropped, &fates, |it| record::is_kept(&it.live))?;
    let mut labels = storage.labels.of_revision(revision, next.action, old_state.is_empty(), None);
    labels.as_object_mut().map(|labels| labels.remove(lease::LABEL));
    let database = storage.database().await?;
    let applied =
        database.apply(next.action, (&next.chart, &next.values, &labels), &next.options, &storage.call.cancel).await;

    let latest = storage.latest().await;
    let stored = latest.as_ref().ok().and_then(Option::as_ref).filter(|it| it.revision >= revision);
    stored.iter().for_each(|it| storage.provider.register.declare(declaration::written(storage, it, crds)));
    let state = request.state(stored.unwrap_or(&Default::default()), inputs, crds);
    let error = match (applied, stored.is_some(), latest) {
        (Ok(()), _, Ok(_)) => return Ok(state),
        (Err(error), false, Ok(_)) => return Err(Failure::Plain(format!("Helm release {:?}: {error}", storage.id))),
        (Err(error), ..) => error.into(),
        (Ok(()), _, Err(error)) => error,
    };
    Err(Failure::partial(storage.id.clone(), state, request.reasons(next.action, &error)))
}

pub async fn uninstall(
    storage: &Storage<'_>,
    history: &History,
    doomed: &[Doomed],
    fates: &[Fate],
    options: &Options,
) -> Result<(), Error> {
    let kept = history.latest().map_or(&[][..], |it| &it.kept);
    refuse_sparing(storage, doomed, fates, |it| {
        kept.iter().any(|kept| kept.name == it.reference.name && kept.gvk == it.reference.gvk)
    })?;
    if !history.entries.is_empty() {
        storage.database().await?.uninstall(options, &storage.call.cancel).await?;
    }
    Ok(())
}

fn refuse_sparing(
    storage: &Storage<'_>,
    doomed: &[Doomed],
    fates: &[Fate],
    helm_keeps: impl Fn(&Doomed) -> bool,
) -> Result<(), Error> {
    let spared = doomed.iter().zip(fates).find(|(it, fate)| **fate != Fate::Deleted && !helm_keeps(it));
    spared.map_or(Ok(()), |(it, _)| Err(Error::Unsparable { id: storage.id.clone(), object: it.reference.to_string() }))
}
