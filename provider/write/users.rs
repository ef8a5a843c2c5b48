//! The workloads that use a ConfigMap or a Secret, and what the run has shown of them.

use futures::future::join_all;

use crate::{
    cluster::{Cluster, Error, Query},
    object::{Gvk, Object, ObjectRef},
    ownership::{
        declaration::{Declaration, Stage},
        rollouts::Rollouts,
    },
    plan::rollout::WORKLOADS,
    provider::Provider,
    terminal::some_of,
};

const MOST_NAMED: usize = 10;

/// With the errors of the kinds that could not be listed.
pub async fn find(
    provider: &Provider,
    cluster: &Cluster,
    config: &ObjectRef,
    is_user: impl Fn(&Object) -> bool + Sync,
) -> (Vec<Object>, Vec<Error>) {
    let query = |kind| Query::new(Gvk::new("apps/v1", kind), config.namespace.as_deref());
    let lists = WORKLOADS.map(|kind| provider.memory.list(cluster, query(kind), &is_user));
    let (mut users, mut errors) = (Vec::new(), Vec::new());
    for list in join_all(lists).await {
        match list {
            Ok(found) => users.extend(found),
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

pub fn listed<'a>(users: impl IntoIterator<Item = &'a Object>) -> Option<String> {
    Some(some_of(users.into_iter().map(Object::reference), MOST_NAMED)).filter(|it| !it.is_empty())
}
