//! What the API server knows of each built-in kind.

pub mod api_types;
pub mod defaults;
pub mod extension_keys;
pub mod lint;
pub mod normalize;
pub mod replacement;
pub mod schema;
