//! Tells what an install or an upgrade would do to the chart's objects, and which hooks it would run.

use super::{
    Error,
    deploy::{crds::Crds, fields, prune},
    forecast,
    history::storage::Storage,
    moving, new_data,
    next::Next,
    rehearsal,
    spec::Spec,
};
use crate::{
    call::Call,
    helm::chart::random::may_be_random,
    kinds::api_types::is_built_in,
    property::Properties,
    provider::Provider,
    review::{Finding, Kind, effects},
    revision::{
        history::History,
        hook::{self, Action},
        preview::{Contents, Preview},
        record::{self, Record},
    },
};

/// `state` is empty for an install. Of what is wrong with the chart, only what is certain to fail the update is an
/// error: a template can fail now for want of something that the update creates first.
pub async fn describe(provider: &Provider, call: &Call, spec: &Spec, state: &Properties) -> Result<(), Error> {
    if spec.inputs.unknown_keys().next().is_none() {
        match Box::pin(tell(provider, call, spec, state)).await {
            Ok(()) => return Ok(()),
            Err(Error::Chart(error)) if error.is_certain() => return Err(error.into()),
            Err(error @ (Error::StoredVersion { .. } | Error::Foreseen(_) | Error::DroppedFields(_))) => {
                return Err(error);
            }
            Err(Error::Unconfigured(_)) => {}
            Err(Error::Cluster(error)) if error.is_unreachable() => {}
            Err(error) => call.reporter.warn(format!("The objects of the release cannot be previewed: {error}")),
        }
    }
    forecast::cannot_see(provider, call, spec);
    Ok(())
}

async fn tell(provider: &Provider, call: &Call, spec: &Spec, state: &Properties) -> Result<(), Error> {
    let storage = &Storage::new(provider, call, spec.namespace(), spec.name())?;
    let history = async {
        match state.is_empty() && !super::adopts(provider) {
            // So that Helm is not started for a cluster that is not there.
            true => Ok(storage.cluster.version().await.map(|_| History::default())?),
            false => storage.history().await,
        }
    };
    let (history, chart) = tokio::try_join!(history, spec.chart(provider))?;
    let next = &Next::new(storage, spec, history, state, chart).await?;
    // The checks have to know which CRDs the update changes.
    let review = async {
        let crds = Crds::review(next).await?;
        crds.announce(storage).await.map(|()| crds)
    };
    let crds = review.await.or_else(|error| match error {
        Error::StoredVersion { .. } => Err(error),
        error => {
            call.reporter.warn(format!("The CRDs of the release cannot be previewed: {error}"));
            Ok(Crds::default())
        }
    })?;
    let preview = render(next, crds.coming_apis()).await?;
    let (Contents { objects, hooks }, events) = (&preview.new, next.events());
    // A provider is not told whether `deleteBeforeReplace` is set.
    if state.is_empty()
        && let Err(moving) = moving::check(next, objects).await
    {
        match provider.review() {
            Some(review) => review.add_unless_deleted_first(Finding::new(Kind::NameTaken, None, moving).of(&call.urn)),
            None => {
                call.reporter.warn(format!("Unless the old release is deleted first, the update will fail. {moving}"))
            }
        }
    }
    call.reporter.info(text(next, &preview, state));
    let hooks: Vec<_> =
        hooks.iter().filter(|it| events.iter().any(|event| hook::runs_on(it, event))).cloned().collect();
    // Another resource may be about to change a CRD, so custom kinds are left to the forecasts.
    let built_in: Vec<_> = objects.iter().chain(&hooks).filter(|it| is_built_in(&it.gvk())).collect();
    fields::check(next, &built_in, [&[], &[]]).await?;
    let mut dropped = next.history.members(storage.namespace);
    dropped.retain(|old| !objects.iter().any(|new| record::reference(new, storage.namespace).is_same(&old.reference)));
    if provider.review().is_some() {
        Box::pin(rehearsal::prune(storage, &dropped)).await?;
    } else if let Err(Error::Refused(refusal)) =
        async { prune::check(storage, &prune::survey(storage, &dropped).await?, true).await }.await
    {
        call.reporter.warn(format!("As things are now, the update will be refused. {refusal}"));
    }
    if next.action == Action::Upgrade && !state.is_empty() {
        Box::pin(rehearsal::upgrade(next, objects, state)).await;
        let revision = new_data::of(storage, &next.history, objects);
        revision.restarts().iter().for_each(|(workload, config)| storage.announce_restart(workload, config));
        // The update says so if it cannot list them either.
        Box::pin(new_data::roll(storage, revision, true, &next.options)).await.ok();
    }
    for (event, hook) in events.iter().flat_map(|event| hooks.iter().map(move |it| (event, it))) {
        if hook::runs_on(hook, event) {
            provider.note(call, || effects::hook_run(&record::placed(hook, storage.namespace), event));
        }
    }
    let first_event = events.first().map(String::as_str);
    forecast::check(provider, call, spec, &preview.old.objects, [objects, &hooks], crds.coming().collect(), first_event)
        .await
}

async fn render(next: &Next<'_>, coming_apis: Vec<String>) -> Result<Preview, Error> {
    let members = next.history.members(next.storage.namespace);
    let old = Contents {
        objects: members.iter().filter_map(|it| it.manifests.last().copied().cloned()).collect(),
        hooks: next.history.latest().map(Record::hook_objects).unwrap_or_default(),
    };
    // A dry run knows only the APIs that are there.
    let new = if next.chart.contents.api_mentions.iter().any(|it| coming_apis.contains(it)) {
        next.render_with(next.capabilities().await?.0, coming_apis).await?
    } else {
        next.render().await?.into()
    };
    let mut preview =
        Preview { old, has_base: next.history.latest().is_some(), new, again: None, blind: None, old_blind: None };
    if preview.has_base && preview.has_changes() {
        if may_be_random(&next.chart, &next.values)? {
            preview.again = Some(next.render().await?.into());
        }
        preview.blind = next.render_blind().await.map(Contents::from);
        preview.old_blind = Box::pin(super::old_side::blind(next)).await?;
    }
    Ok(preview)
}

fn text(next: &Next<'_>, preview: &Preview, state: &Properties) -> String {
    let (Next { storage, spec, history, .. }, (stored, stored_marks)) = (next, state.clone().split());
    let wording = preview.wording(&storage.call.reporter.secrets());
    for marks in [&spec.inputs.secrets("values"), stored_marks.field("values")] {
        let of_base = history.base.iter().map(|it| &it.values);
        [&spec.values(), &stored["values"]].into_iter().chain(of_base).for_each(|it| wording.hide(it, marks));
    }
    preview.text(&storage.id, storage.namespace, &next.events(), &wording)
}
