//! A hook that needs an object of its own release, which Helm creates only when the hook is done.

use super::{Change, Lookup, PlannedCluster, side_effects};
use crate::{
    diagnosis::reference::after_hook,
    object::{pod_needs, template},
    readiness::Finding,
};

pub(super) fn finding(hook: &Change, cluster: &PlannedCluster<'_>) -> Option<Finding> {
    // Helm waits for no other kind.
    if hook.precedes.is_empty() || !matches!(hook.object.kind(), "Job" | "Pod") {
        return None;
    }
    let needed = pod_needs::required(template::spec(&hook.object)).into_iter().find(|it| {
        let target = it.target(hook.object.namespace());
        hook.precedes.contains(&target)
            && !it.is_pull_secret()
            && matches!(cluster.read(&target), Lookup::Absent)
            && !side_effects::may_create(cluster.planned, &target)
    })?;
    Some(after_hook(&needed))
}
