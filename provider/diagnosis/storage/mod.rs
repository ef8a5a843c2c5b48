//! Why a claim has no volume.

pub mod claim;
pub mod volume;
