//! Puts drift back, for those who ask for that.
//!
//! It writes the objects itself. An upgrade would run the hooks and reset an autoscaler's replicas, and would miss
//! what has been added, and with Helm 3 all drift in a custom resource.

use std::time::Duration;

use futures::future::join_all;

use super::{
    Error, deploy,
    diff::{ignoring, is_settled},
    drift::{self, Drift},
    identity,
    sparing::{self, Surveyed},
    spec::Spec,
    state,
    storage::{Storage, as_helm},
    until_cancelled, views,
};
use crate::{
    call::Call,
    cluster::{self, Patch},
    lifecycle::{Failure, UpdateRequest},
    object::{
        Object,
        annotation::{RELEASE_NAME, RELEASE_NAMESPACE},
    },
    ownership::declaration::Stage,
    property::Properties,
    provider::Provider,
    revision::{
        drift::{Comparison, MANAGED_BY},
        record::Record,
    },
    wait::Incomplete,
};

/// A patch of a list names the version that it was made from, and a controller may write the status in between.
const ATTEMPTS: usize = 5;

fn is_asked_for(provider: &Provider, state: &Properties) -> bool {
    provider.settings.helm.remove_drift == Some(true) || state.get(state::REMOVES_DRIFT).is_some()
}

/// Whether a release whose inputs are unchanged needs an update. Without the opt-in, this makes no request.
pub async fn is_due(provider: &Provider, call: &Call, state: &Properties) -> bool {
    // The engine refuses an import that shows a change.
    let is_import = provider.register.declaration(&call.urn).is_some_and(|it| it.stage != Stage::Kept);
    !is_import
        && (views::are_due(provider, state) || is_asked_for(provider, state) && has_drift(provider, call, state).await)
}

async fn has_drift(provider: &Provider, call: &Call, state: &Properties) -> bool {
    let look = async {
        let storage = storage(provider, call, state)?;
        let Some(stored) = storage.latest().await?.filter(|it| it.status != "uninstalled") else { return Ok(true) };
        let objects = survey(call, &storage, state, &stored).await;
        Ok::<_, Error>(!find(call, &storage, &objects).await.is_empty())
    };
    call.cancel.run_until_cancelled(look).await.unwrap_or(Ok(false)).unwrap_or_else(|error| {
        if !matches!(error, Error::Unconfigured(_)) {
            call.reporter.warn(format!("The release cannot be checked for drift: {error}"));
        }
        false
    })
}

/// Update. Where drift or views are all that there is to see to, Helm does not run.
pub async fn update(provider: &Provider, call: &Call, request: UpdateRequest) -> Result<Properties, Failure> {
    let (inputs, is_preview) =
        (ignoring(request.news.clone(), &request.state, &request.ignore_changes), request.preview);
    let options = Spec::new(&inputs)?.options(provider, None, request.timeout);
    let wait = options.wait.then_some(options.timeout);
    let (is_asked, are_views_due) = (is_asked_for(provider, &request.state), views::are_due(provider, &request.state));
    if is_asked || are_views_due {
        if is_settled(&request.state, &request.old_inputs, &inputs) && !provider.releases.note(&call.urn).has_due_crds {
            let state = state::remarked(&request.state, &inputs);
            if is_asked && restore(provider, call, &state, is_preview, wait).await? || are_views_due {
                return Ok(state);
            }
        } else if is_asked && is_preview {
            // The preview of the upgrade says what is wrong with the cluster.
            restore(provider, call, &request.state, true, None).await.ok();
        }
    }
    let state = deploy::update(provider, call, request).await?;
    if !is_preview && is_asked_for(provider, &state) {
        restore(provider, call, &state, false, wait).await.map_err(|failure| match failure {
            Failure::Plain(reason) => Failure::partial(id(provider, &state), state.clone(), vec![reason]),
            partial => partial,
        })?;
    }
    Ok(state)
}

/// Returns whether there was any drift.
async fn restore(
    provider: &Provider,
    call: &Call,
    state: &Properties,
    is_preview: bool,
    wait: Option<Duration>,
) -> Result<bool, Failure> {
    let storage = storage(provider, call, state)?;
    let Some(stored) = until_cancelled(call, storage.latest()).await? else { return Ok(false) };
    let objects = until_cancelled(call, async { Ok(survey(call, &storage, state, &stored).await) }).await?;
    let drifts = until_cancelled(call, async { Ok(find(call, &storage, &objects).await) }).await?;
    if drifts.is_empty() {
        return Ok(false);
    }
    let list = drift::listed(&drifts.iter().collect::<Vec<_>>());
    if is_preview {
        call.reporter.info(format!("Drift that the update puts back:{list}"));
        return Ok(true);
    }
    let mut reasons = Vec::new();
    for drift in &drifts {
        let refusal = until_cancelled(call, async { Ok(put_back(call, &storage, drift).await.err()) }).await?;
        reasons.extend(refusal.map(|error| format!("cannot put {} back: {error}", drift.label)));
    }
    if !reasons.is_empty() {
        return Err(Failure::Plain(reasons.join("\n")));
    }
    call.reporter.info(format!("Drift that was put back:{list}"));
    let Some(timeout) = wait else { return Ok(true) };
    let waits: Vec<_> = objects.iter().map(|it| until_ready(call, &storage, it, timeout)).collect();
    for incomplete in join_all(waits).await.into_iter().flatten() {
        incomplete.logs.iter().for_each(|logs| call.reporter.error(logs));
        reasons.extend(incomplete.reasons);
    }
    if reasons.is_empty() { Ok(true) } else { Err(Failure::partial(storage.id(), state.clone(), reasons)) }
}

fn storage<'a>(provider: &'a Provider, call: &Call, state: &'a Properties) -> Result<Storage<'a>, Error> {
    let (namespace, name) = identity(provider, "", state);
    Storage::new(provider, super::cluster(provider, call)?, namespace, name)
}

fn id(provider: &Provider, state: &Properties) -> String {
    let (namespace, name) = identity(provider, "", state);
    format!("{namespace}/{name}")
}

/// The objects that the opt-in covers. A revision that is under way, has failed or is someone else's has none.
async fn survey<'a>(call: &Call, storage: &Storage<'_>, state: &Properties, stored: &'a Record) -> Vec<Surveyed<'a>> {
    if stored.status != "deployed" || state::is_of_another(&call.urn, state, stored) {
        return Vec::new();
    }
    let mut objects = sparing::survey(storage, stored).await;
    objects.retain(|it| drift::is_opted_in(it.manifest, &storage.provider.settings));
    objects
}

async fn find<'a>(call: &Call, storage: &Storage<'_>, objects: &'a [Surveyed<'a>]) -> Vec<Drift<'a>> {
    let mut drifts = drift::find(call, storage, objects).await;
    drift::warn_of_stuck(call, &drifts);
    drifts.retain(Drift::can_be_undone);
    drifts
}

/// One write can bring more drift to light: a pull policy that was the default for the wrong image is none any more.
async fn put_back(call: &Call, storage: &Storage<'_>, drift: &Drift<'_>) -> Result<(), cluster::Error> {
    let Surveyed { manifest, reference, .. } = drift.object;
    let mut result = write(storage, drift).await;
    for _ in 1..ATTEMPTS {
        let live = match result {
            Ok(written) => Some(written),
            Err(error) if error.is_conflict() || error.is_already_exists() => storage.cluster.get(reference).await?,
            Err(error) => return Err(error),
        };
        let object = Surveyed { manifest, reference: reference.clone(), live: Ok(live) };
        let Some(drift) = drift::examine(call, storage, &object).await.filter(Drift::can_be_undone) else {
            return Ok(());
        };
        result = write(storage, &drift).await;
    }
    result.map(drop)
}

async fn write(storage: &Storage<'_>, drift: &Drift<'_>) -> Result<Object, cluster::Error> {
    let Surveyed { manifest, reference, live } = drift.object;
    if let (Some(fields), Ok(Some(live))) = (&drift.fields, live) {
        let patch = Comparison::new(manifest, live).patch(fields);
        return storage
            .cluster
            .patch(reference, Patch::Merge, &patch, &as_helm(false))
            .await
            .map(|written| written.object);
    }
    // Without these marks, Helm would take the object for someone else's.
    let mut object = Object::clone(manifest);
    object.set(&["metadata", "labels", MANAGED_BY], "Helm");
    object.set(&["metadata", "annotations", RELEASE_NAME], storage.name);
    object.set(&["metadata", "annotations", RELEASE_NAMESPACE], storage.namespace);
    if let Some(namespace) = &reference.namespace {
        object.set(&["metadata", "namespace"], namespace.as_str());
    }
    storage.cluster.create(&object, &as_helm(false)).await.map(|written| written.object)
}

/// For the workloads that Helm would wait for, and the objects for which the user has asked for more.
async fn until_ready(
    call: &Call,
    storage: &Storage<'_>,
    object: &Surveyed<'_>,
    timeout: Duration,
) -> Option<Box<Incomplete>> {
    let asks_for_more = crate::revision::ready::asks_for_more(object.manifest, storage.provider.settings.wait);
    (asks_for_more || object.reference.gvk.group == "apps").then_some(())?;
    let live = storage.cluster.get(&object.reference).await.ok()??;
    (asks_for_more || crate::revision::ready::is_held_up_by(&live)).then_some(())?;
    let waiter = storage.provider.waiter().ok()?;
    // A malformed annotation got its warning when the chart was deployed.
    let goal = waiter.goal_after_write(call, object.manifest, live, Some(timeout)).await.ok()??;
    waiter.run_for(call, goal).await.err()
}
