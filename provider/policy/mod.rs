//! What holds for every type of resource, before its own code runs: whether it goes to a cluster or to a directory,
//! whether that is its own cluster, what an unreachable one means, and what the run declares and keeps secret.

mod declaring;
pub mod ending;
mod exists;
pub mod review;
mod right_cluster;
mod unreachable;

use std::path::Path;

use right_cluster::Guard;
use serde_json::json;

use crate::{
    call::Call,
    lifecycle::{
        CheckRequest, Checked, CreateRequest, Created, DeleteRequest, Diff, DiffRequest, Failure, Found, ReadRequest,
        UpdateRequest,
    },
    object::Object,
    ownership::declaration::Stage,
    plan::inputs::is_patch,
    preview::calls,
    property::{Properties, value},
    provider::Provider,
    register::{Note, Refusal},
    release,
    resource::{self, rendered},
    settings::Destination,
    write::Writer,
};

#[derive(Debug, thiserror::Error)]
#[error(
    "a Helm Release cannot be rendered, and its provider has renderYamlToDirectory: it would be installed into the \
     kubeconfig's current context\n  next:  use a helm.sh/v4 Chart, or give the Release a provider with a cluster"
)]
struct RenderedRelease;

/// Which code serves a resource.
#[derive(Clone, Copy)]
enum Route<'a> {
    Object,
    Patch,
    Rendered(&'a Path),
    Release,
}

impl<'a> Route<'a> {
    /// `properties` are the resource's inputs or its state.
    fn of(provider: &'a Provider, call: &Call, properties: &Properties) -> Self {
        let kind = properties.text("kind").unwrap_or_default();
        match &provider.settings.destination {
            _ if call.urn.type_token() == release::TYPE => Self::Release,
            Destination::Cluster if is_patch(&call.urn, kind) => Self::Patch,
            Destination::Cluster => Self::Object,
            Destination::Directory(directory) => Self::Rendered(directory),
        }
    }

    /// The Go provider installs a Release whatever its provider renders to. Those that it has installed go on.
    fn admit(self, provider: &Provider, call: &Call, is_new: bool) -> Result<(), RenderedRelease> {
        match (self, &provider.settings.destination) {
            (Self::Release, Destination::Directory(_)) if is_new => return Err(RenderedRelease),
            (Self::Release, Destination::Directory(_)) => call.reporter.warn(
                "renderYamlToDirectory does not apply to a Helm Release: this one is in the cluster of the kubeconfig's \
                 current context, and is updated there. Use a helm.sh/v4 Chart, or give it a provider with a cluster.",
            ),
            _ => {}
        }
        Ok(())
    }
}

pub async fn check(provider: &Provider, call: &Call, request: CheckRequest) -> Result<Checked, Failure> {
    let (route, is_new) = (Route::of(provider, call, &request.news), request.olds.is_empty());
    // A replacement is refused before anything is deleted: in its second Check, or in its Diff if the user demands it.
    let is_replacement = is_new && declaring::is_at(provider, call, Stage::Kept);
    if is_replacement || !is_new {
        route.admit(provider, call, is_replacement)?;
    }
    let checked = match route {
        Route::Rendered(_) => rendered::check(provider, call, request).await?,
        _ if !is_new && unreachable::skips_update(provider, call).await => {
            Checked { inputs: request.olds, failures: Vec::new() }
        }
        Route::Object | Route::Patch => resource::check(provider, call, request).await?,
        Route::Release => Box::pin(release::check(provider, call, request)).await?,
    };
    provider.register.share_secrets(&checked.inputs);
    if !checked.failures.is_empty() {
        calls::failed(provider.previewer(), call.urn.as_str());
    } else if is_new {
        calls::checked_as_new(provider.previewer(), call);
    }
    declaring::checked(provider, call, route, &checked.inputs, is_new);
    Ok(checked)
}

pub async fn diff(provider: &Provider, call: &Call, mut request: DiffRequest) -> Result<Diff, Failure> {
    let route = Route::of(provider, call, &request.news);
    if declaring::is_at(provider, call, Stage::Planned) {
        route.admit(provider, call, true)?;
    }
    let guard = Guard::new(provider, call, route, &mut request.state);
    guard.before_diff().await?;
    let stored = declaring::describe(call, route, Stage::Kept, &request.state);
    // An unchecked resource with unknown inputs goes with one that is deleted first. A checked one may yet stay.
    let is_sure = declaring::is_at(provider, call, Stage::Kept) != request.news.contains_unknown();
    let metadata =
        request.old_inputs.get("metadata").map(|it| Object::new(json!({"metadata": value::plain(it.clone())})));
    // Its successor may take the claims over.
    let may_inherit = request.news.get("takeOwnership").is_some_and(|it| *it == true);
    let diff = match route {
        Route::Object | Route::Patch => resource::diff(provider, call, request).await?,
        Route::Rendered(_) => rendered::diff(provider, call, request),
        Route::Release => Box::pin(release::diff(provider, call, request)).await?,
    };
    guard.after_diff(&diff).await?;
    if !diff.replaces() {
        declaring::stored(provider, call, &stored);
    } else if let (Route::Object, true, [object]) = (route, is_sure, &stored.objects[..]) {
        Box::pin(resource::check_replacement(provider, call, object, metadata.as_ref())).await?;
    } else if let (Route::Release, true, [release, ..]) = (route, is_sure && !may_inherit, &stored.objects[..]) {
        Box::pin(release::check_replacement(provider, call, release)).await?;
    }
    calls::diffed(provider.previewer(), call, stored, &diff);
    Ok(diff)
}

pub async fn create(provider: &Provider, call: &Call, request: CreateRequest) -> Result<Created, Failure> {
    let route = Route::of(provider, call, &request.inputs);
    route.admit(provider, call, true)?;
    provider.register.fetch_secrets().await;
    let (is_preview, guard) = (request.preview, Guard::new(provider, call, route, &mut Properties::default()));
    guard.before_create(is_preview).await?;
    let planned = provider.review().map(|_| request.inputs.clone()).unwrap_or_default();
    let result = match route {
        Route::Object => resource::take_back::create(provider, call, request).await,
        Route::Patch => Box::pin(resource::create(provider, call, request)).await,
        Route::Rendered(directory) => Box::pin(rendered::create(provider, call, directory, request)).await,
        Route::Release => Box::pin(release::create(provider, call, request)).await,
    };
    if is_preview {
        let unmade = |()| Created { id: String::new(), state: planned };
        return result.or_else(|failure| calls::unless_noted(provider.previewer(), call, failure).map(unmade));
    }
    guard.record(result, |it| Some(&mut it.state))
}

pub async fn update(provider: &Provider, call: &Call, mut request: UpdateRequest) -> Result<Properties, Failure> {
    provider.register.fetch_secrets().await;
    let (route, is_preview) = (Route::of(provider, call, &request.news), request.preview);
    let guard = Guard::new(provider, call, route, &mut request.state);
    if !is_preview {
        guard.before_update().await?;
    }
    let planned = provider.review().map(|_| request.news.clone()).unwrap_or_default();
    let result = match route {
        Route::Object | Route::Patch => resource::update(provider, call, request).await,
        Route::Rendered(directory) => Box::pin(rendered::update(provider, call, directory, request)).await,
        Route::Release => Box::pin(release::update(provider, call, request)).await,
    };
    if is_preview {
        return result.or_else(|failure| calls::unless_noted(provider.previewer(), call, failure).map(|()| planned));
    }
    guard.record(result, |state| Some(state))
}

pub async fn read(provider: &Provider, call: &Call, mut request: ReadRequest) -> Result<Option<Found>, Failure> {
    if exists::is_asked(call, &request) {
        return Box::pin(exists::answer(provider, call, request)).await;
    }
    provider.register.share_secrets(&request.inputs);
    let (route, is_refresh) = (Route::of(provider, call, &request.state), request.is_refresh());
    let subject = subject(call, route, &request.id, &request.state);
    provider.register.fetch_secrets().await;
    let unchanged = || Found { id: request.id.clone(), state: request.state.clone(), inputs: request.inputs.clone() };
    let fallback = (is_refresh && provider.settings.skip_update_unreachable).then(unchanged);
    if matches!(route, Route::Rendered(_)) && is_refresh {
        return Ok(Some(unchanged()));
    }
    let guard = Guard::new(provider, call, route, &mut request.state);
    // Only a resource that was merely read has no inputs of its own.
    let owns_nothing =
        matches!(route, Route::Patch) || matches!(route, Route::Object) && request.inputs.get("metadata").is_none();
    let read = async {
        match route {
            Route::Object | Route::Patch | Route::Rendered(_) => {
                Box::pin(resource::read(provider, call, request)).await
            }
            Route::Release => Box::pin(release::read(provider, call, request)).await,
        }
    };
    let result = guard.around_read(is_refresh, owns_nothing, read).await;
    let found = result.or_else(|error| unreachable::settle(provider, call, error, ("read", &subject), fallback))?;
    if let Some(found) = found.as_ref().filter(|_| !is_refresh) {
        declaring::read(provider, call, route, &found.state);
    }
    Ok(found)
}

pub async fn delete(provider: &Provider, call: &Call, mut request: DeleteRequest) -> Result<(), Failure> {
    let route = Route::of(provider, call, &request.state);
    let subject = subject(call, route, &request.id, &request.state);
    provider.register.fetch_secrets().await;
    let guard = Guard::new(provider, call, route, &mut request.state);
    let (objects, timeout) = (declaring::describe(call, route, Stage::Kept, &request.state).objects, request.timeout);
    let delete = async {
        refuse_for_empty_file(provider, call, &subject).map_err(Failure::from)?;
        guard.before_delete().await?;
        match route {
            Route::Object => resource::delete(provider, call, request).await,
            Route::Patch => resource::patch::delete(provider, call, request).await,
            Route::Rendered(directory) => Box::pin(rendered::delete(provider, call, directory, request)).await,
            Route::Release => Box::pin(release::delete(provider, call, request)).await,
        }
    };
    let result = provider.register.deletes.during(&call.urn, Box::pin(delete)).await;
    if result.is_ok()
        && !matches!(route, Route::Rendered(_))
        && let Ok(writer) = Writer::new(provider, call, false)
    {
        Box::pin(writer.finish_put_off(&objects, timeout)).await;
    }
    result.or_else(|error| unreachable::settle(provider, call, error, ("delete", &subject), None).map(drop))
}

fn refuse_for_empty_file(provider: &Provider, call: &Call, subject: &str) -> Result<(), Refusal> {
    let origin = provider.register.notes().into_iter().find_map(|note| match note {
        Note::EmptyFile(parent, origin) if parent.has(&call.urn) => Some(origin),
        _ => None,
    });
    match origin.filter(|_| !provider.settings.allow_data_loss && !provider.register.has(&call.urn)) {
        Some(origin) => Err(Refusal::EmptyFile { subject: subject.to_owned(), origin }),
        None => Ok(()),
    }
}

/// As messages name a resource's object.
fn subject(call: &Call, route: Route<'_>, id: &str, state: &Properties) -> String {
    let kind = state.text("kind").or_else(|| call.urn.type_token().rsplit(':').next()).unwrap_or_default();
    if matches!(route, Route::Release) { format!("Helm release {id:?}") } else { format!("{kind} {id}") }
}
