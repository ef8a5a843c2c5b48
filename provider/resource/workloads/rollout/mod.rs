//! A named ConfigMap or Secret changes in place, and the workloads that need it restart.
//!
//! A workload that the engine has yet to reach restarts in its own update, together with whatever else changes in it.
//! The ConfigMap's update restarts the others. Each side tells the register before it asks, so one of them acts.

pub mod config;
pub mod workload;

use crate::{ownership::rollouts::ConfigChange, plan::state::State, provider::Provider};

/// Whether an update has a restart to make or to wait for.
pub fn is_due(provider: &Provider, state: &State) -> bool {
    state.rollouts.change.as_ref().is_some_and(ConfigChange::is_open) || !workload::owed(provider, state).is_empty()
}
