//! Helm charts as a library: a chart and its values go in, and the objects of a revision come out.

pub mod crds;
pub mod deployed;
pub mod disabled;
mod error;
pub mod locate;
pub(super) mod open;
pub mod parity;
pub mod random;
mod render;
mod tree;
pub mod unknown;
pub mod values;

pub use error::Error;
pub use render::{ORIGIN, Rendered, discover, post_render, render};
