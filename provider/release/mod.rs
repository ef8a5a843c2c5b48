//! `helm.sh/v3` Release: a real Helm release. Helm renders the chart, and the provider writes it and its record.

mod advice;
mod check;
mod declaration;
mod delete;
mod deploy;
mod diff;
mod drift;
mod dropped_nulls;
mod error;
mod forecast;
mod history;
mod import;
mod moving;
mod new_data;
mod next;
mod old_side;
mod preview;
mod read;
mod rehearsal;
mod spec;
mod state;
mod update;

pub use check::check;
pub use declaration::declaration;
pub use delete::{check_replacement, delete};
pub use diff::diff;
use error::Error;
pub use read::{exists, read};
pub use rehearsal::condemn;
pub use state::VIEWS;
pub use update::{create, update};

use crate::{call::Call, lifecycle::Failure, property::Properties, provider::Provider};

pub const TYPE: &str = "kubernetes:helm.sh/v3:Release";

/// How many objects of one kind are written at once.
const AT_ONCE: usize = 16;

/// Whether a create takes over a release that exists. The Go provider never did, so an old SDK does not imply it.
pub fn adopts(provider: &Provider) -> bool {
    provider.settings.upsert_existing_objects && !provider.settings.upserts_by_version
}

/// For work that changes nothing, and so can stop anywhere.
async fn until_cancelled<T>(call: &Call, work: impl Future<Output = Result<T, Error>>) -> Result<T, Failure> {
    Ok(call.cancel.run_until_cancelled(work).await.ok_or(Error::Cancelled)??)
}

/// The namespace and the name. The state decides, because the Go provider leaves an imported ID as it was typed.
fn identity<'a>(provider: &'a Provider, id: &'a str, state: &'a Properties) -> (&'a str, &'a str) {
    let (namespace, name) = id.split_once('/').unwrap_or((provider.namespace_or_default(), id));
    let stored = |key| state.text(key).filter(|text| !text.is_empty());
    (stored("namespace").unwrap_or(namespace), stored("name").unwrap_or(name))
}
