//! An SDK's `Exists` function, which the engine turns into a Read of a resource that it makes up.

use serde_json::json;

use super::{Route, subject};
use crate::{
    call::Call,
    lifecycle::{Failure, Found, ReadRequest},
    property::Properties,
    provider::{OperationError, Provider},
    release, resource,
};

pub fn is_asked(call: &Call, request: &ReadRequest) -> bool {
    let number = call.urn.name().strip_prefix("__exists__");
    number.is_some_and(|it| it.parse::<u64>().is_ok()) && request.state.is_empty()
}

/// It waits for nothing, and declares nothing. A cluster that cannot be asked is an error whatever the settings say,
/// since a program acts on a "no".
pub async fn answer(provider: &Provider, call: &Call, request: ReadRequest) -> Result<Option<Found>, Failure> {
    let (route, id) = (Route::of(provider, call, &request.state), request.id);
    let exists = async {
        match route {
            Route::Release => release::exists(provider, call, &id).await,
            _ => resource::exists(provider, call, &id).await,
        }
    };
    let cause = match OperationError::unless_cancelled(call, exists).await {
        Ok(exists) => {
            // The engine looks only at whether there is a state, and takes an empty one for "not known yet".
            let state = Properties::from_value(json!({"id": id}));
            return Ok(exists.then(|| Found { id, state, inputs: Properties::default() }));
        }
        Err(OperationError::Failed(failure)) => return Err(failure),
        Err(OperationError::Config(error)) => error.to_string(),
        Err(OperationError::Cluster(error)) => error.to_string(),
        Err(OperationError::Cancelled) => "the operation was cancelled".to_owned(),
    };
    Err(Failure::Plain(format!("cannot tell whether {} exists: {cause}", subject(call, route, &id, &request.state))))
}
