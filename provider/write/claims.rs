//! Grows a StatefulSet's claims, and makes it again around its running Pods.

use std::time::Duration;

use serde_json::json;

use super::Writer;
use crate::{
    cluster::{self, DeleteOptions, Deletion, Patch, Propagation, Query, WriteOptions},
    object::{Gvk, Object, ObjectRef},
    plan::volumes::{self, Growth},
    provider::Unreachable,
    readiness,
    review::{Finding, Kind},
};

/// The server's own records of who owns which field are put back afterwards.
const MANAGER: &str = "pulumi-volume-expansion";

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(
        "{claim} cannot grow, so nothing was changed: {source}\n  next:  it must be bound, and its StorageClass must \
         have allowVolumeExpansion"
    )]
    Refused { claim: String, source: Box<cluster::Error> },
    #[error("{claim} did not grow: {source}. The next update goes on from here")]
    Interrupted { claim: String, source: Box<cluster::Error> },
    #[error("{set} cannot be made again with larger claim templates, so nothing was changed: {source}")]
    Inadmissible { set: String, source: Box<cluster::Error> },
    #[error("{set} cannot be made again with larger claim templates: {source}. The next update goes on from here")]
    Recreation { set: String, source: Box<cluster::Error> },
    #[error("{0}")]
    Undeleted(String),
    #[error(transparent)]
    Cluster(#[from] cluster::Error),
    #[error(transparent)]
    Unreachable(#[from] Unreachable),
}

impl Writer<'_> {
    /// Before a write of any object. `set` is the live one, or the last copy of one that a killed run has left deleted.
    /// Returns whether it is made again. A dry run only tries the claims, and the write itself cannot be tried then.
    pub async fn grow_claims(&self, set: &Object, wanted: &Object, timeout: Option<Duration>) -> Result<bool, Error> {
        let growth = volumes::growth(set, wanted);
        if growth.is_empty() {
            return Ok(false);
        }
        let (Self { call, cluster, .. }, reference) = (self, set.reference());
        let regrown = volumes::regrown(set, &growth);
        let claims = match self.small_claims(set, &growth).await {
            Err(error) if self.dry_run && error.is_forbidden() => return Ok(true),
            claims => claims?,
        };
        self.try_out(&regrown, &claims).await?;
        let names: Vec<_> = claims.iter().map(|(claim, _)| claim.name.as_str()).collect();
        let grown = match names.is_empty() {
            true => "No claim has to grow".to_owned(),
            false => format!("These claims grow: {}", names.join(", ")),
        };
        call.reporter.info(format!("{grown}. {reference} is made again, and its Pods keep running."));
        if self.dry_run {
            return Ok(true);
        }
        self.resize(&claims, false).await?;
        let orphaning = DeleteOptions { propagation: Some(Propagation::Orphan), resource_version: None };
        if let Deletion::Pending(deleting) = cluster.delete(&reference, &orphaning).await? {
            let gone = self.provider.waiter()?.until_gone(call, deleting, readiness::timeout(wanted, timeout)).await;
            gone.map_err(|incomplete| Error::Undeleted(incomplete.text))?;
        }
        let failed = |source| Error::Recreation { set: reference.to_string(), source: Box::new(source) };
        cluster.create(&regrown, &options(false)).await.map_err(failed)?;
        let owners = json!({"metadata": {"managedFields": set.value()["metadata"]["managedFields"]}});
        cluster.patch(&reference, Patch::Merge, &owners, &options(false)).await.map_err(failed)?;
        Ok(true)
    }

    /// Whether [`Self::grow_claims`] would be refused, for a caller that has other objects to write before it.
    pub async fn check_growth(&self, set: &Object, wanted: &Object) -> Result<(), Error> {
        let growth = volumes::growth(set, wanted);
        if growth.is_empty() {
            return Ok(());
        }
        self.try_out(&volumes::regrown(set, &growth), &self.small_claims(set, &growth).await?).await
    }

    async fn try_out(&self, regrown: &Object, claims: &[(ObjectRef, &Growth)]) -> Result<(), Error> {
        // Admission may refuse today what it let in earlier, and the set would then be gone.
        if !self.dry_run
            && let Err(error) = self.cluster.create(regrown, &options(true)).await
            && !error.is_already_exists()
        {
            return Err(Error::Inadmissible { set: regrown.reference().to_string(), source: Box::new(error) });
        }
        self.resize(claims, true).await
    }

    async fn small_claims<'a>(
        &self,
        set: &Object,
        growth: &'a [Growth],
    ) -> Result<Vec<(ObjectRef, &'a Growth)>, cluster::Error> {
        let mut found = Vec::new();
        let each = |claim: Object| {
            found.extend(growth.iter().find(|it| it.is_owed_by(set, &claim)).map(|it| (claim.reference(), it)))
        };
        self.cluster.list(&Query::new(Gvk::new("v1", "PersistentVolumeClaim"), set.namespace()), each).await?;
        Ok(found)
    }

    async fn resize(&self, claims: &[(ObjectRef, &Growth)], dry_run: bool) -> Result<(), Error> {
        for (claim, grown) in claims {
            let patch = json!({"spec": {"resources": {"requests": {"storage": grown.size}}}});
            let Err(error) = self.cluster.patch(claim, Patch::Merge, &patch, &options(dry_run)).await else { continue };
            let (object, claim, source) = (Some(claim.clone()), claim.to_string(), Box::new(error));
            match (self.dry_run, dry_run) {
                // A preview may have no right to write, and the same update may change the class.
                (true, _) if source.says("is forbidden: User ") => {}
                (true, _) => {
                    let text = format!("{claim} cannot grow as things are, and the update would fail: {source}");
                    self.provider.tell(self.call, Finding::new(Kind::GrowthRefused, object, text));
                }
                (false, true) => return Err(Error::Refused { claim, source }),
                (false, false) => return Err(Error::Interrupted { claim, source }),
            }
        }
        Ok(())
    }
}

fn options(dry_run: bool) -> WriteOptions {
    WriteOptions { manager: Some(MANAGER.to_owned()), dry_run, force: false }
}
