//! Kubernetes objects as raw JSON, and the small languages found inside them.

pub mod annotation;
mod gvk;
pub mod json;
pub mod list;
pub mod literal;
pub mod pod_needs;
mod quantity;
mod raw;
pub mod scope;
mod selector;
pub mod template;
pub mod watch;
pub mod yaml;

pub use gvk::{Gvk, ObjectRef};
pub use quantity::{Quantity, QuantityError};
pub use raw::{Condition, FOREGROUND_FINALIZER, Object, OwnerReference};
pub use selector::{Labels, Selector, SelectorError};
