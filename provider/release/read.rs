//! Refresh, import and `.get`.

use serde_json::Value;

use super::{
    Error, drift,
    dropped_nulls::DROPS_NULLS,
    history::storage::Storage,
    identity, import,
    spec::{CHECKSUM, CHECKSUM_PREFIX},
    state::{self, DRIFT},
};
use crate::{
    call::Call,
    lifecycle::{Found, ReadRequest},
    property::Properties,
    provider::{OperationError, Provider},
};

pub async fn read(provider: &Provider, call: &Call, request: ReadRequest) -> Result<Option<Found>, OperationError> {
    OperationError::unless_cancelled(call, async { Ok(find(provider, call, request).await?) }).await
}

pub async fn exists(provider: &Provider, call: &Call, id: &str) -> Result<bool, OperationError> {
    let nothing = Properties::default();
    let (namespace, name) = identity(provider, id, &nothing);
    Ok(Storage::new(provider, call, namespace, name)?.latest().await?.is_some())
}

async fn find(provider: &Provider, call: &Call, request: ReadRequest) -> Result<Option<Found>, Error> {
    let ReadRequest { id, state: old_state, inputs: mut newer, .. } = request;
    let (namespace, name) = identity(provider, &id, &old_state);
    let storage = Storage::new(provider, call, namespace, name)?;
    let Some(stored) = storage.latest().await? else {
        return Ok(None);
    };
    let Some(mut inputs) = state::inputs_of(&old_state) else {
        let inputs = import::inputs(&storage, &stored).await;
        return Ok(Some(Found { id: storage.id.clone(), state: state::of(&stored, &inputs, &old_state), inputs }));
    };
    if !newer.is_empty() {
        let (mut plain, marks) = inputs.split();
        marks.union(newer.clone().split().1).apply(&mut plain);
        inputs = Properties::from_value(plain);
    }
    // After a takeover these two are only in the engine's inputs, which this answer replaces.
    if !inputs.text(CHECKSUM).is_some_and(|digest| digest.starts_with(CHECKSUM_PREFIX)) {
        inputs.0.extend(newer.0.remove_entry(CHECKSUM));
    }
    inputs.0.extend(newer.0.remove_entry(DROPS_NULLS));
    let mut state = state::refreshed(&storage, &stored, &inputs, &old_state);
    if stored.status != "deployed" {
        call.reporter.warn(format!("Helm release {:?} is {}.", storage.id, stored.status));
    } else if !state::is_of_another(&storage, &old_state, &stored) {
        let due = drift::warn(call, &provider.settings, drift::find(&storage, &stored, Some(&state)).await);
        state.0.extend((!due.is_empty()).then(|| (DRIFT.to_owned(), Value::from(due))));
    }
    Ok(Some(Found { id: id.clone(), state, inputs }))
}
