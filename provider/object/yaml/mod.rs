//! YAML and JSON as Kubernetes reads and writes them.
//!
//! Kubernetes follows YAML 1.1, so `yes` is a boolean and `0640` is octal. A general-purpose reader would give other
//! objects than kubectl does for the same file.

mod dialect;
mod document;
mod encoding;
mod error;
mod quoting;
mod scalar;
mod stream;
#[cfg(test)]
mod tests;
mod writer;

pub use error::{Error, Problem};
use serde_json::Value;
pub use stream::{Document, documents, first_document};
pub use writer::write;

/// The longest input that is read.
pub const MAX_BYTES: usize = 128 << 20;

/// How much memory the aliases of one input may expand to.
const MAX_ALIAS_BYTES: usize = 64 << 20;

/// The value of each document of a YAML or JSON stream. Empty documents are left out.
pub fn read(bytes: &[u8]) -> Result<Vec<Value>, Error> {
    Ok(documents(bytes)?.into_iter().map(|document| document.value).collect())
}
