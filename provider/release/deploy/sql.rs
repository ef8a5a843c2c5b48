//! With the storage driver `sql`, Helm does the operation once the checks have passed. It cannot be made to spare an
//! object, and there is no status line and no recovery.

use super::{
    Request, hooks,
    objects::{self, Changes},
    prune::{self, Doomed, Fate},
    wait,
};
use crate::{
    helm::Options,
    lifecycle::Failure,
    property::Properties,
    release::{Error, declaration, history::storage::Storage, new_data, next::Next},
    revision::{
        history::History,
        lease,
        record::{self, Record},
    },
};

pub async fn deploy(
    request: &Request<'_>,
    next: &Next<'_>,
    record: &Record,
    changes: &Changes,
    crds: &[String],
) -> Result<Properties, Failure> {
    let (&Request { storage, inputs, old_state, .. }, revision) = (request, next.history.next_revision());
    let fates = prune::check(storage, &changes.dropped, true).await?;
    refuse_sparing(storage, &changes.dropped, &fates, |it| record::is_kept(&it.live))?;
    let [before, after] = next.action.events();
    hooks::check_for_helm(storage, record, [&before, &after], &next.options).await?;
    let mut labels = storage.labels.of_revision(revision, next.action, old_state.is_empty(), None);
    labels.as_object_mut().map(|labels| labels.remove(lease::LABEL));
    let database = storage.database().await?;
    let applied =
        database.apply(next.action, (&next.chart, &next.values, &labels), &next.options, &storage.call.cancel).await;

    let restarted = if applied.is_ok() { restart_readers(next, record, changes).await } else { Ok(()) };

    let latest = storage.latest().await;
    let stored = latest.as_ref().ok().and_then(Option::as_ref).filter(|it| it.revision >= revision);
    stored.iter().for_each(|it| storage.provider.register.declare(declaration::written(storage, it, crds)));
    let state = request.state(stored.unwrap_or(&Default::default()), inputs, crds);
    let error = match (applied, stored.is_some(), latest.and(restarted)) {
        (Ok(()), _, Ok(())) => return Ok(state),
        (Err(error), false, Ok(())) => return Err(Failure::Plain(format!("Helm release {:?}: {error}", storage.id))),
        (Err(error), ..) => error.into(),
        (Ok(()), _, Err(error)) => error,
    };
    Err(Failure::partial(storage.id.clone(), state, request.reasons(next.action, &error)))
}

/// Those of the revision's new data, in the release and outside it.
async fn restart_readers(next: &Next<'_>, record: &Record, changes: &Changes) -> Result<(), Error> {
    let (Next { storage, history, options, .. }, due) = (next, &changes.restarts);
    let read = objects::survey(storage, &Vec::from_iter(due.keys().cloned())).await;
    let mut workloads = read.into_iter().filter_map(Result::transpose).collect::<Result<Vec<_>, _>>()?;
    storage.restart_due(&mut workloads, due).await?;
    wait::as_helm(storage, workloads, options).await?;
    new_data::roll(storage, new_data::of(storage, history, &record.objects), false, options).await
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
    if let Some(latest) = history.latest() {
        hooks::check_for_helm(storage, latest, ["pre-delete", "post-delete"], options).await?;
    }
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
