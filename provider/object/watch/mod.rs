//! The terms that the watch cache and the readiness rules share, so that neither imports the other.

mod event;
mod need;
mod reader;
mod trim;

pub use event::{ObjectEvent, ResourceVersion};
pub use need::{Filter, Need, View, class_of_claim, selector_of};
pub use reader::{Lookup, Reader};
pub use trim::{pack, trim, unpack};
