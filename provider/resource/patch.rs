//! A Patch sets some fields of an object that is someone else's. It never deletes the object, whatever the apply mode is.

use super::apply::release_fields;
use crate::{
    call::Call,
    cluster::{Error, Patch, WriteOptions},
    lifecycle::{DeleteRequest, Failure},
    object::Object,
    ownership::{declaration::Deleter, owners},
    plan::{migration::Migration, replicas::kept_count, state::State},
    property::PropertyPath,
    provider::{OperationError, Provider},
    register::Refusal,
    write::Writer,
};

#[derive(Debug, thiserror::Error)]
#[error(
    "this Patch resource is currently managing a required field, so it cannot be deleted: {0}\n  next:  set \
     retainOnDelete on it, or have another field manager apply that field first"
)]
struct RequiredField(Error);

pub async fn delete(provider: &Provider, call: &Call, request: DeleteRequest) -> Result<(), OperationError> {
    let old = State::new(request.state);
    let (target, deleter) =
        (old.reference(&request.id), Deleter { urn: &call.urn, manager: old.field_manager.as_deref() });
    provider.register.withdraw(deleter, &target);

    let writer = Writer::new(provider, call, false)?;
    let cluster = &writer.cluster;
    let withdraw = async {
        if let (Some(live), Some(manager)) = (cluster.get_in_any_version(&target).await?, deleter.manager) {
            if let Some(objection) =
                provider.register.objection_to_patch(cluster, &call.reporter, deleter, &target).await?
            {
                Refusal::unless_held(objection, format!("the Patch of {target}"), &call.urn).map_err(Failure::from)?;
                return Ok(());
            }
            keep_count(&writer, &old.inputs, &live, manager).await?;
            let written = match release_fields(cluster, &live, manager).await {
                Err(error) if error.is_invalid() => return Err(Failure::from(RequiredField(error)).into()),
                released => released?,
            };
            if let Some(written) = written {
                writer.replace_stuck_pods(&written, false).await;
            }
        }
        Ok(())
    };
    let result = OperationError::unless_cancelled(call, Box::pin(withdraw)).await;
    call.reporter.clear_status();
    result
}

/// As when `replicas` leaves a Patch that stays.
async fn keep_count(writer: &Writer<'_>, old: &Object, live: &Object, manager: &str) -> Result<(), Error> {
    let (nothing, path) = (&Object::identifying(&live.reference()), &PropertyPath::of_keys(&["spec", "replicas"]));
    let released = kept_count(old, nothing, live).filter(|_| owners(live, path) == [manager]).map(|_| path);
    let migration = Migration {
        manager,
        is_patch: true,
        old_inputs: old,
        new_inputs: nothing,
        body: nothing,
        discarded: &[],
        released,
    };
    if let Some(patch) = migration.patch(live) {
        writer.cluster.patch(&live.reference(), Patch::Json, &patch, &WriteOptions::default()).await?;
        writer.announce_kept_count(old, nothing, live);
    }
    Ok(())
}
