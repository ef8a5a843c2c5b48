//! `helm.sh/v3` Release: a real Helm release. Helm applies the chart, and the await engine follows its objects.

mod advice;
mod attempt;
mod awaited;
mod caveats;
mod check;
mod crds;
mod declaration;
mod delete;
mod deploy;
mod diff;
mod drift;
mod dropped_nulls;
mod error;
mod foresee;
mod import;
mod interrupted;
mod labels;
mod lease;
mod liveness;
mod moving;
mod outcome;
mod plan;
mod preview;
mod progress;
mod read;
mod recovery;
mod removal;
mod render;
mod restore;
mod sparing;
mod spec;
mod state;
mod storage;
mod upcoming;
mod validation;
pub mod views;

pub use check::check;
pub use declaration::declaration;
pub use delete::delete;
pub use deploy::create;
pub use diff::diff;
use error::Error;
pub use read::read;
pub use restore::update;

use crate::{
    call::Call,
    cluster::Cluster,
    lifecycle::Failure,
    property::Properties,
    provider::{Provider, Unreachable},
};

pub const TYPE: &str = "kubernetes:helm.sh/v3:Release";

fn cluster(provider: &Provider, call: &Call) -> Result<Cluster, Unreachable> {
    Ok(provider.cluster()?.with_reporter(call.reporter.clone()))
}

/// Whether a create takes over a release that exists. The Go provider never did, so an old SDK does not imply it.
fn adopts(provider: &Provider) -> bool {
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
