//! Helm, Kustomize and post-renderers as child processes. A program is looked up when it is first needed.

mod error;
mod group;
mod guard;
pub mod identity;
mod memory_file;
pub mod program;
pub mod pulumi;
mod run;
mod scratch;
pub mod spawn;

pub use error::Error;
pub use run::Run;
pub use scratch::Scratch;
