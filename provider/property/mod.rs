//! Pulumi property values: JSON in which secrets, unknowns, assets and references have a special form.

pub mod exported;
mod path;
mod properties;
mod secrets;
mod urn;
pub mod value;

pub use path::{PathError, PropertyPath, Segment};
pub use properties::{INPUTS, Properties};
pub use secrets::Secrets;
pub use urn::{Urn, UrnError};
