//! What an update does to workloads beyond writing them.

pub mod killed;
pub mod rollback;
pub mod rollout;
pub mod volumes;
