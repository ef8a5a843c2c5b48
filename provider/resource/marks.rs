//! An update in which only secret marks differ. It rewrites the state, and writes nothing to the cluster.

use std::time::Duration;

use super::operation::Operation;
use crate::{
    lifecycle::Failure,
    object::annotation::WAIT_FOR,
    plan::{diff::diff, drift, state::State},
    property::{Properties, PropertyPath},
    readiness,
};

pub fn differ_alone(operation: &Operation<'_>, old: &State, ignored: &[PropertyPath]) -> bool {
    let Operation { inputs, is_patch, provider, .. } = operation;
    !old.secrets.covers(&inputs.secrets, old.live.value())
        && !old.live.uid().is_empty()
        && !drift::is_in_doubt(old)
        && diff(old.clone(), inputs.clone(), *is_patch, ignored, &provider.settings).diff.changes.is_empty()
}

pub async fn rewrite(
    mut operation: Operation<'_>,
    old: State,
    timeout: Option<Duration>,
) -> Result<Properties, Failure> {
    // The fields are still the stored manager's, whatever the settings say by now.
    operation.manager = old.field_manager.unwrap_or(operation.manager);
    operation.is_taken_over = old.is_taken_over;
    // The engine does not say whether the last wait failed, and a success here would forget that it did.
    let was_ready = readiness::is_ready(&old.live) == Some(true)
        && old.last_ready.is_none()
        && old.live.annotation(WAIT_FOR).is_none();
    if operation.preview || was_ready {
        return Ok(operation.state(old.live));
    }
    operation.last_ready = old.last_ready;
    Ok(operation.finish(old.live, timeout).await?.1)
}
