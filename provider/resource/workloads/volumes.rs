//! `pulumi.com/expandVolumes`: grows a StatefulSet's claims, and makes it again around its running Pods.

use std::time::Duration;

use serde_json::json;

use crate::{
    call::Call,
    cluster::{self, Cluster, DeleteOptions, Deletion, Patch, Propagation, Query, WriteOptions},
    lifecycle::{Diff, Failure},
    object::{Gvk, Object, ObjectRef, annotation::EXPAND_VOLUMES},
    plan::volumes::{self, Growth},
    readiness,
    resource::operation::Operation,
};

/// The server's own records of who owns which field are put back afterwards.
const MANAGER: &str = "pulumi-volume-expansion";

#[derive(Debug, thiserror::Error)]
enum Error {
    #[error(
        "{claim} cannot grow, so nothing was changed: {source}\n  next:  it must be bound, and its StorageClass must \
         have allowVolumeExpansion"
    )]
    Refused { claim: String, source: Box<cluster::Error> },
    #[error("{set} cannot be made again with larger claim templates: {source}. The next update goes on from here")]
    Recreation { set: String, source: Box<cluster::Error> },
}

/// Makes an update of a replacement that only larger templates cause, or else says what the replacement does.
pub fn amend(call: &Call, growth: &[Growth], is_opted_in: bool, diff: &mut Diff) {
    let is_growth = |path: &_| growth.iter().any(|it| it.path() == *path);
    let Some(Growth { template, .. }) = growth.first().filter(|_| diff.changes.keys().any(is_growth)) else { return };
    let is_all = diff.changes.iter().all(|(path, change)| !change.replaces || is_growth(path));
    if is_opted_in && is_all {
        diff.changes.values_mut().for_each(|change| change.replaces = false);
        diff.delete_before_replace = false;
    } else if diff.delete_before_replace {
        let first = if is_all { "" } else { "make this change by itself, and " };
        call.reporter.warn(format!(
            "the claim template \"{template}\" is larger, so the StatefulSet and all its Pods are deleted and made again, \
             and no existing claim grows\n  next:  to grow the claims and keep the Pods running, {first}set the \
             annotation {EXPAND_VOLUMES}: \"true\""
        ));
    }
}

/// Before the write of an update. In a preview it only tries the claims. Returns whether the set is made again.
pub async fn expand(
    operation: &Operation<'_>,
    cluster: &Cluster,
    stored: &Object,
    timeout: Option<Duration>,
) -> Result<bool, Failure> {
    let wanted = &operation.inputs.object;
    if operation.is_patch || !wanted.flag(EXPAND_VOLUMES) || volumes::growth(stored, wanted).is_empty() {
        return Ok(false);
    }
    // A run that was killed may have left it deleted, or made again already.
    let (reference, live) = (stored.reference(), cluster.get(&stored.reference()).await?);
    let set = live.as_ref().unwrap_or(stored);
    let growth = volumes::growth(set, wanted);
    if growth.is_empty() {
        return Ok(false);
    }
    let (regrown, claims) = (volumes::regrown(set, &growth), claims(cluster, set, &growth).await?);
    let failed = |source| Error::Recreation { set: reference.to_string(), source: Box::new(source) };
    let options = |dry_run| WriteOptions { manager: Some(MANAGER.to_owned()), dry_run, force: false };
    // Admission may refuse today what it let in earlier, and the set would then be gone.
    match cluster.create(&regrown, &options(true)).await {
        Err(error) if !error.is_already_exists() && !operation.preview => return Err(failed(error).into()),
        _ => {}
    }
    for dry_run in [true].into_iter().chain((!operation.preview).then_some(false)) {
        for (claim, grown) in &claims {
            let patch = json!({"spec": {"resources": {"requests": {"storage": grown.size}}}});
            match cluster.patch(claim, Patch::Merge, &patch, &options(dry_run)).await {
                // The same update may change the class, and a preview may have no right to write.
                Err(error) if operation.preview => operation
                    .call
                    .reporter
                    .warn(format!("{claim} cannot grow as things are, and the update would fail: {error}")),
                Err(error) => return Err(Error::Refused { claim: claim.to_string(), source: Box::new(error) }.into()),
                Ok(_) => {}
            }
        }
    }
    let names: Vec<_> = claims.iter().map(|(claim, _)| claim.name.as_str()).collect();
    let claims = if names.is_empty() {
        "No claim has to grow".to_owned()
    } else {
        format!("These claims grow: {}", names.join(", "))
    };
    operation.call.reporter.info(format!("{claims}. The StatefulSet is made again, and its Pods keep running."));
    if !operation.preview {
        if let Some(live) = &live {
            orphan(operation, cluster, live, timeout).await?;
        }
        cluster.create(&regrown, &options(false)).await.map_err(failed)?;
        let owners = json!({"metadata": {"managedFields": set.value()["metadata"]["managedFields"]}});
        cluster.patch(&reference, Patch::Merge, &owners, &options(false)).await.map_err(failed)?;
    }
    Ok(true)
}

async fn claims<'a>(
    cluster: &Cluster,
    set: &Object,
    growth: &'a [Growth],
) -> Result<Vec<(ObjectRef, &'a Growth)>, cluster::Error> {
    let mut found = Vec::new();
    let each = |claim: Object| {
        found.extend(growth.iter().find(|it| it.is_owed_by(set, &claim)).map(|it| (claim.reference(), it)))
    };
    cluster.list(&Query::new(Gvk::new("v1", "PersistentVolumeClaim"), set.namespace()), each).await?;
    Ok(found)
}

async fn orphan(
    operation: &Operation<'_>,
    cluster: &Cluster,
    set: &Object,
    timeout: Option<Duration>,
) -> Result<(), Failure> {
    let options = DeleteOptions { propagation: Some(Propagation::Orphan), resource_version: None };
    if let Deletion::Pending(deleting) = cluster.delete(&set.reference(), &options).await? {
        let timeout = readiness::timeout(&operation.inputs.object, timeout);
        let gone = operation.provider.waiter()?.until_gone(operation.call, deleting, timeout).await;
        gone.map_err(|incomplete| Failure::Plain(incomplete.text))?;
    }
    Ok(())
}
