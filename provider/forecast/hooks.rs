//! A hook that needs an object of its own release, which Helm creates only when the hook is done.

use super::{
    Change, Lookup, PlannedCluster,
    side_effects::{self, Maker},
};
use crate::{
    diagnosis::reference::after_hook,
    object::{pod_needs, template},
    readiness::{Finding, Level},
};

pub(super) fn finding(hook: &Change, cluster: &PlannedCluster<'_>) -> Option<Finding> {
    // Helm waits for no other kind.
    if hook.precedes.is_empty() || !matches!(hook.object.kind(), "Job" | "Pod") {
        return None;
    }
    let (needed, maker) = pod_needs::required(template::spec(&hook.object)).into_iter().find_map(|it| {
        let target = it.target(hook.object.namespace());
        let is_late =
            hook.precedes.contains(&target) && !it.is_pull_secret() && matches!(cluster.read(&target), Lookup::Absent);
        let maker = is_late.then(|| side_effects::creator(cluster, &hook.object, &target))?;
        (maker != Some(Maker::Certain)).then_some((it, maker))
    })?;
    let finding = after_hook(&needed);
    Some(Finding { level: if maker.is_some() { Level::Warning } else { finding.level }, ..finding })
}
