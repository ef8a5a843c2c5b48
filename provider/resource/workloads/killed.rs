//! After a killed run the program may go back to what the state has, while the cluster has what that run wrote.

use crate::{
    call::Call,
    kinds::replacement::{is_config, rolls_on_change},
    plan::{rollout::is_workload, state::State, unrecorded},
    provider::Provider,
};

/// It says no if the cluster cannot be asked.
pub async fn has_unrecorded_write(provider: &Provider, call: &Call, state: &State) -> bool {
    let stored = state.live.reference();
    let may_wait = !is_config(&stored.gvk) || rolls_on_change(&state.inputs, &provider.settings);
    let (true, Ok(cluster)) = (may_wait && unrecorded::is_looked_for(&stored.gvk), provider.cluster()) else {
        return false;
    };
    if state.has_unrecorded_write {
        return true;
    }
    let live = call.cancel.run_until_cancelled(Box::pin(provider.memory.writes(cluster, &stored))).await.flatten();
    let has_write = live.is_some_and(|live| unrecorded::has_write(state, &live));
    if !has_write || !is_workload(&stored.gvk) {
        return has_write;
    }
    // A workload that has gone back has two such writes, and nothing to undo.
    let whole = call.cancel.run_until_cancelled(Box::pin(cluster.get(&stored))).await;
    !matches!(whole, Some(Ok(Some(live))) if unrecorded::is_settled(state, &live))
}
