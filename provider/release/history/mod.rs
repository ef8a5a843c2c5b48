//! A release's records: where they are, who may write them, and what a killed run leaves in them.

pub mod lease;
mod liveness;
pub mod recovery;
pub mod storage;
