//! A Job that has failed, and that the run will wait for again without running it again.

use super::{Change, Code, Forecast, Lookup, PlannedCluster};
use crate::{
    object::{
        Object,
        annotation::{REPLACE_UNREADY, SKIP_AWAIT, WAIT_FOR},
    },
    readiness::{Finding, Level, workload::job_failure},
};

/// Pulumi updates a resource whose last wait has failed, even if it has not changed.
pub(super) fn is_kept(change: &Change) -> bool {
    let job = change.declared();
    let is_awaited = !job.flag(SKIP_AWAIT) && job.annotation(WAIT_FOR).is_none() && !change.is_by_helm;
    job.gvk().is("batch", "Job") && change.before.is_some() && !change.starts_pods && is_awaited
}

pub(super) fn finding(change: &Change, cluster: &PlannedCluster<'_>) -> Option<Finding> {
    let Lookup::Found(live) = cluster.read_current(&change.object.reference()) else { return None };
    let next = format!("to run it again, change its template or set the annotation {REPLACE_UNREADY}: \"true\"");
    Some(failure(live)?.next(next))
}

/// For a Job that an upgrade keeps, and waits for.
pub fn of_release_job(live: &Object) -> Option<Forecast> {
    let finding = failure(live)?.next("to run it again, delete it with kubectl before the update");
    Some(Forecast::new(live.reference(), Code::FailedJob, "complete", finding))
}

fn failure(live: &Object) -> Option<Finding> {
    let cause = format!("it has failed, and a Job runs only once: {}", job_failure(live)?.explanation());
    Some(Finding::new(Level::Stuck, cause))
}
