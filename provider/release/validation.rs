//! Helm's own validation takes a third of a small release's time, so it is left out where it can find nothing.
//!
//! For each object, Helm parses an OpenAPI document only to learn that the server validates fields itself. It then asks
//! no more than that the object has an `apiVersion` and a `kind`.

use futures::future::join_all;

use super::render::Next;
use crate::{
    chart::kinds,
    cluster::{Cluster, Error},
    object::{Gvk, scope::Scope},
};

/// From here on, validation of fields by the server cannot be turned off.
const VALIDATING_SERVER: (u32, u32) = (1, 27);

/// Whether the validation is sure to pass. In any doubt Helm validates, and says what is wrong.
pub async fn is_idle(next: &Next<'_>) -> bool {
    if next.spec.inputs.given("postrender").is_some() || next.may_look_up() {
        return false;
    }
    let Some(kinds) = next.chart.files().ok().and_then(|files| kinds::spelled_out(&files, &next.all_values())) else {
        return false;
    };
    let cluster = &next.storage.cluster;
    let (version, left) = tokio::join!(cluster.version(), join_all(kinds.iter().map(|it| is_left_to(cluster, it))));
    version.is_ok_and(|it| (it.major, it.minor) >= VALIDATING_SERVER) && left.into_iter().all(|is_left| is_left)
}

/// Helm checks the fields itself for a list, and for an aggregated API that cannot. A kind that is not served is
/// refused with or without validation, unless it is that of a CRD in the chart.
async fn is_left_to(cluster: &Cluster, kind: &Gvk) -> bool {
    Scope::built_in(kind).is_some()
        || !kind.kind.ends_with("List") && matches!(cluster.resolve(kind).await, Err(Error::UnknownKind(_)))
}
