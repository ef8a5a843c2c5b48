//! The workloads that use a ConfigMap or a Secret, and what the run has shown of them.

use std::time::Duration;

use futures::future::join_all;
use tokio::time::{self, Instant};

use crate::{
    call::Call,
    cluster::{Cluster, Error, Query},
    object::{Gvk, Object, ObjectRef},
    ownership::{
        declaration::{Declaration, Stage},
        rollouts::Rollouts,
        takeover,
    },
    plan::rollout::{self, WORKLOADS},
    provider::Provider,
};

/// The engine has come to every resource that waits for nothing when it has shown no new workload for this long.
const QUIET: Duration = Duration::from_secs(2);
const LONGEST: Duration = Duration::from_secs(20);
const POLL: Duration = Duration::from_millis(50);

/// With the errors of the kinds that could not be listed.
pub async fn find(
    provider: &Provider,
    cluster: &Cluster,
    config: &ObjectRef,
    with_jobs: bool,
    is_user: impl Fn(&Object) -> bool + Sync,
) -> (Vec<Object>, Vec<Error>) {
    let run_once = [("batch/v1", "Job"), ("v1", "Pod")].into_iter().filter(|_| with_jobs);
    let keeps = |it: &Object| !rollout::runs_once(&it.gvk()) || takeover::is_of_a_resource(it);
    let lists = WORKLOADS.map(|kind| ("apps/v1", kind)).into_iter().chain(run_once).map(|(version, kind)| {
        provider.memory.list(cluster, Query::new(Gvk::new(version, kind), config.namespace.as_deref()), keeps, &is_user)
    });
    let (mut users, mut errors) = (Vec::new(), Vec::new());
    for (at, list) in join_all(lists.collect::<Vec<_>>()).await.into_iter().enumerate() {
        match list {
            Ok(found) => users.extend(found),
            // A role that deploys no Jobs or Pods often has no right to them.
            Err(error) if error.is_forbidden() && at >= WORKLOADS.len() => {}
            Err(error) => errors.push(error),
        }
    }
    (users, errors)
}

/// What a resource that has the workload has told in its Diff.
pub fn told(provider: &Provider, user: &Object) -> Option<Rollouts> {
    provider.register.rollouts(|uid, _| uid == user.uid()).into_iter().next().map(|(_, rollouts)| rollouts)
}

fn declarers(provider: &Provider, user: &Object) -> Vec<Declaration> {
    let mut found = provider.register.declarers(&user.reference());
    found.retain(|it| !it.is_patch && matches!(it.stage, Stage::Kept | Stage::Written));
    found
}

pub fn is_shown(provider: &Provider, user: &Object) -> bool {
    !declarers(provider, user).is_empty() || told(provider, user).is_some()
}

/// Whether it is this stack's, and has no Diff to come that would restart it: it is new, or a Release has it.
pub fn has_no_diff(provider: &Provider, user: &Object) -> bool {
    let is_release = |it: &Declaration| it.objects.first().is_some_and(|first| first.gvk.kind != user.kind());
    declarers(provider, user).iter().any(|it| it.stage == Stage::Written || is_release(it))
}

/// The engine does not say what depends on what. But it holds back a resource that takes this one's outputs until this
/// operation has ended, and shows the others meanwhile.
pub async fn wait_until_shown(provider: &Provider, call: &Call, users: &[&Object], since: Instant) {
    let count = || provider.register.rollouts(|_, _| true).len();
    let (mut seen, mut quiet_since) = (count(), since);
    while users.iter().any(|user| !is_shown(provider, user))
        && quiet_since.elapsed() < QUIET
        && since.elapsed() < LONGEST
        && call.cancel.run_until_cancelled(time::sleep(POLL)).await.is_some()
    {
        if count() > seen {
            (seen, quiet_since) = (count(), Instant::now());
        }
    }
}
