//! Create.

use std::time::Duration;

use serde_json::json;
use tokio::time;

use super::{dropped_fields, operation::Operation, refusal, succession::Predecessor};
use crate::{
    call::Call,
    cluster::{Cluster, Error, Patch, WriteOptions},
    forecast::Obstacle,
    lifecycle::{CreateRequest, Created, Failure},
    object::{Object, annotation::AUTONAMED},
    ownership::{ADOPTION, declaration::Stage},
    plan::naming,
    preview::{Write, WriteKind},
    property::{Properties, value},
    provider::Provider,
    write::{
        create::{CreateError, LAST_LOOK, Method, generate_name},
        random_name,
    },
};

pub async fn create(provider: &Provider, call: &Call, request: CreateRequest) -> Result<Created, Failure> {
    let mut operation = Operation::new(provider, call, request.inputs, None, request.preview);
    Box::pin(dropped_fields::check_write(&mut operation, None)).await?;
    if request.preview {
        return Ok(Created { id: String::new(), state: Box::pin(preview(operation)).await? });
    }
    operation.require_known()?;
    let mut object = operation.body(&operation.inputs.object);
    generate_name(&mut object);
    let (id, state) = create_and_wait(operation, object, request.timeout).await?;
    Ok(Created { id, state })
}

pub async fn create_and_wait(
    operation: Operation<'_>,
    object: Object,
    timeout: Option<Duration>,
) -> Result<(String, Properties), Failure> {
    let cluster = operation.cluster()?;
    let _announcement = operation.provider.waiter()?.announce(&object);
    let writer = operation.writer(&cluster);
    let written = match writer.create(&object, operation.method(), timeout).await {
        Ok(written) => written,
        Err(CreateError::Cluster(error)) if error.is_uncertain() => {
            return Err(unconfirmed(&operation, object, &error));
        }
        Err(CreateError::Cluster(error)) => {
            if let Some(predecessor) = Box::pin(Predecessor::find(&operation, &cluster, &error)).await {
                return predecessor.update(operation, timeout).await;
            }
            if error.is_already_exists() {
                operation.declare(Stage::Blocked, &object);
            }
            return Err(refusal::explain(&operation, &cluster, &object.reference(), "created", &error).await);
        }
        Err(CreateError::Predecessor(incomplete)) => {
            let (object, cause) = (object.reference(), incomplete.text);
            return Err(Failure::Plain(format!("{object} was not created, because the old one has not gone. {cause}")));
        }
    };
    drop(object);
    let is_adopted = !written.created && operation.upserts();
    if written.created && operation.is_patch {
        operation.call.reporter.warn(format!(
            "{} did not exist, so this Patch has created it\n  next:  if the name or the namespace is wrong, correct it, \
             and delete this object by hand, since a Patch deletes none. If something else is to make the object, have \
             the Patch depend on that",
            written.object.reference()
        ));
    }
    let mut live = operation.received(written);
    if is_adopted && operation.provider.settings.upserts_by_version {
        operation.call.reporter.warn(format!(
            "{} existed, and is taken over, as with any SDK before 4.29: it is deleted with this resource. Set \
             upsertExistingObjects on the provider, to true to accept that or to false to refuse it",
            live.reference()
        ));
    }
    if is_adopted {
        live = writer.until_cancelled(mark_adopted(&cluster, &live, Some(&random_name("upsert")))).await.map_err(
            |error| {
                let reason = format!("{} was taken over, but could not be marked as such: {error}", live.reference());
                Failure::partial(live.reference().id(), operation.state(live.clone()), vec![reason])
            },
        )?;
    }
    if let Err(error) = operation.remove_nulled(&cluster, &mut live).await {
        let reason = format!("{} keeps the entries that are set to null: {error}", live.reference());
        return Err(Failure::partial(live.reference().id(), operation.state(live), vec![reason]));
    }
    operation.replace_stuck_pods(&cluster, &live, false).await;
    let reference = live.reference();
    let finished = operation.finish(live, timeout).await;
    // Kubernetes deletes some objects itself, such as a token Secret without its account. In the stack, such a
    // resource would get updates that can only fail.
    if let Err(Failure::Partial(failed)) = &finished
        && !writer.call.cancel.is_cancelled()
        && matches!(time::timeout(LAST_LOOK, Box::pin(cluster.get(&reference))).await, Ok(Ok(None)))
    {
        return Err(Failure::Plain(failed.reasons.join("\n")));
    }
    finished
}

/// Nobody else would pick a random name, so such an object goes into the stack, and the next update settles whether it
/// exists. One with a chosen name may be someone else's.
fn unconfirmed(operation: &Operation<'_>, object: Object, error: &Error) -> Failure {
    let reference = object.reference();
    let reason = format!("cannot tell whether {reference} was created: {error}");
    let is_random = object.flag(AUTONAMED) && naming::is_suffixed(object.name(), operation.call.urn.name());
    if is_random || operation.inputs.object.name().is_empty() || operation.is_patch {
        Failure::partial(reference.id(), operation.state(object), vec![reason])
    } else if operation.upserts() {
        Failure::Plain(reason)
    } else {
        Failure::Plain(format!(
            "{reason}\n  next:  if it exists, run: {}",
            refusal::import_command(operation, &reference)
        ))
    }
}

/// Tells the resource that had the object before, in whichever process deletes it, that it is no longer its own.
pub async fn mark_adopted(cluster: &Cluster, live: &Object, mark: Option<&str>) -> Result<Object, Error> {
    let patch = json!({"metadata": {"annotations": {ADOPTION: mark}}});
    let options = WriteOptions { manager: Some("pulumi-adoption".to_owned()), ..WriteOptions::default() };
    Ok(cluster.patch(&live.reference(), Patch::Merge, &patch, &options).await?.object)
}

async fn preview(mut operation: Operation<'_>) -> Result<Properties, Failure> {
    let (provider, call) = (operation.provider, operation.call);
    if operation.inputs.object.name().is_empty() {
        operation.inputs.object.set(&["metadata", "name"], value::unknown());
    }
    let Tried { live, is_taken, obstacle } = dry_run(&operation).await?;
    if let Some(previewer) = provider.previewer() {
        let kind = match is_taken {
            _ if operation.is_patch => WriteKind::Patch,
            _ if operation.upserts() => WriteKind::Update,
            is_taken => WriteKind::Create(is_taken, obstacle.as_ref()),
        };
        let write = Write { before: None, object: &operation.inputs.object, live_replicas: None, kind };
        previewer.check(call, &[write], Vec::new()).await?;
    }
    Ok(match live {
        Some(live) => operation.state(live),
        None => operation.inputs_as_outputs(),
    })
}

/// As far as the server tells.
#[derive(Default)]
struct Tried {
    /// The object as it would be.
    live: Option<Object>,
    is_taken: Option<bool>,
    obstacle: Option<Obstacle>,
}

/// With client-side apply the Go provider tries nothing, so only a review does.
async fn dry_run(operation: &Operation<'_>) -> Result<Tried, Failure> {
    let provider = operation.provider;
    let may_try = (provider.settings.server_side_apply || provider.review().is_some()) && !operation.is_patch;
    let Some(cluster) = operation.cluster_for_dry_run().filter(|_| may_try) else { return Ok(Tried::default()) };
    let (writer, object) = (operation.writer(&cluster), &operation.body(&operation.inputs.object));
    let result = match writer.send(object, &operation.method()).await {
        // An upsert has met the object that it replaces. A POST tells whether the new one is valid by itself.
        Err(error) if error.is_invalid() && operation.upserts() => writer.send(object, &Method::Post).await,
        result => result,
    };
    match result {
        Ok(written) => {
            let mut live = operation.received(written);
            live.remove(&["status"]);
            Ok(Tried { live: Some(live), is_taken: Some(false), obstacle: None })
        }
        Err(error) if Box::pin(Predecessor::find(operation, &cluster, &error)).await.is_some() => {
            Ok(Tried { is_taken: Some(false), ..Tried::default() })
        }
        Err(error) if refusal::is_inconclusive(operation, &error) => {
            // The server looks at a Service's ports and address before its name.
            let is_taken = (!error.says("already allocated")).then(|| error.is_already_exists());
            Ok(Tried { live: None, is_taken, obstacle: crate::preview::obstacle(&error) })
        }
        Err(error) => Err(refusal::explain(operation, &cluster, &object.reference(), "created", &error).await),
    }
}
