//! What to write and what to store for one object, as pure functions of inputs, state and live objects.

pub mod config_use;
pub mod crd;
pub mod diff;
pub mod drift;
pub mod edit;
pub mod ignore;
pub mod import;
pub mod inputs;
mod judge;
pub mod last_ready;
pub mod managed_by;
pub mod migration;
pub mod naming;
pub mod nulls;
pub mod placeholder;
pub mod replicas;
pub mod rollback;
pub mod rollout;
pub mod state;
pub mod strays;
pub mod unrecorded;
pub mod volumes;
