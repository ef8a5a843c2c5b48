//! What an update does to workloads beyond writing them.

pub mod rollout;
pub mod stuck_pods;
pub mod volumes;
