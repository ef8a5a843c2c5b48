//! The life of one Kubernetes object as a Pulumi resource, one file for each call.

mod apply;
mod check;
mod create;
mod declaration;
mod delete;
mod diff;
mod drift;
mod dropped_fields;
mod get;
pub mod list;
mod marks;
mod operation;
pub mod patch;
mod read;
mod refusal;
pub mod rendered;
mod succession;
pub mod take_back;
mod update;
mod workloads;

pub use check::check;
pub use create::create;
pub use declaration::declaration;
pub use delete::{check_replacement, condemn, delete};
pub use diff::diff;
pub use read::{exists, read};
pub use update::update;
