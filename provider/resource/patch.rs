//! A Patch sets some fields of an object that is someone else's. It never deletes the object, whatever the apply mode is.

use super::apply::release_fields;
use crate::{
    call::Call,
    cluster::Error,
    lifecycle::{DeleteRequest, Failure},
    ownership::declaration::Deleter,
    plan::state::State,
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
