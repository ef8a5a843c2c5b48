//! Compares and merges two values, field by field.

pub mod compare;
pub mod derived;
pub mod merge;
pub mod pairing;
pub mod prune;
