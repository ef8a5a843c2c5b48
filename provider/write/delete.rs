//! What every delete asks first.

use super::{
    Writer,
    contents::{is_container, is_namespace},
    loss::Loss,
};
use crate::{
    cluster::{self, Query},
    object::{Gvk, Object, ObjectRef, annotation::ALLOW_DATA_LOSS},
    ownership::{
        contents::{Sign, Stack, is_claim, is_custom, sign},
        declaration::Deleter,
        takeover,
    },
    provider::OperationError,
    register::Refusal,
    review::{Finding, Kind, messages::Going},
    revision::record,
    terminal::some_of,
};

/// Why an object is to be deleted, and what with.
#[derive(Clone, Copy, Default)]
pub struct Removal<'a> {
    /// A replacement, an upgrade or a rollback, not a delete that was asked for.
    pub is_side_effect: bool,
    /// `namespace/name`, if a Release deletes it.
    pub release: Option<&'a str>,
    /// What the same operation deletes too.
    pub along: &'a [ObjectRef],
    /// What the run's other deletes remove. Only a review knows that, and a delete waits for them.
    pub run: Option<&'a Going>,
}

impl Removal<'_> {
    /// Whether the delete of an object of this kind can lose more than the program is able to make again.
    pub fn may_lose_data(&self, gvk: &Gvk) -> bool {
        let may_have_claims = is_claim(gvk) || gvk.is("apps", "StatefulSet") || is_custom(gvk);
        is_container(gvk) || self.is_side_effect && may_have_claims
    }

    /// A release leaves what is to be kept, and what has become someone else's.
    pub(super) fn deletes(&self, object: &Object) -> bool {
        let is_uninstalled = |run: &Going| match sign(object) {
            Sign::OfRelease(id) => Some(&*id) != self.release && run.releases.iter().any(|(_, it)| *it == id),
            _ => false,
        };
        if self.run.is_some_and(|run| run.uids.contains(object.uid()) || is_uninstalled(run)) {
            return true;
        }
        if self.release.is_some_and(|id| record::is_kept(object) || takeover::of_release_object(id, object).is_some()) {
            return false;
        }
        let (gvk, namespace) = (object.gvk(), object.namespace());
        // A chart can give a namespace to a kind that has none.
        self.along.iter().any(|it| {
            it.name == object.name()
                && it.gvk.is(&gvk.group, &gvk.kind)
                && (namespace.is_none() || it.namespace.as_deref() == namespace)
        })
    }
}

#[derive(Debug, thiserror::Error)]
pub enum DeleteError {
    #[error(transparent)]
    Loss(#[from] Loss),
    #[error(transparent)]
    Refused(#[from] Refusal),
    #[error(transparent)]
    Cluster(#[from] cluster::Error),
}

impl From<DeleteError> for OperationError {
    fn from(error: DeleteError) -> Self {
        match error {
            DeleteError::Cluster(error) => Self::Cluster(error),
            refused => Self::Failed(refused.into()),
        }
    }
}

impl Writer<'_> {
    /// The resource of this run that has the object too, and with which it stays. `subject` names it in a refusal.
    pub async fn holder(
        &self,
        deleter: Deleter<'_>,
        object: &Object,
        subject: &str,
    ) -> Result<Option<String>, DeleteError> {
        let Self { provider, call, cluster, .. } = self;
        let objection = provider.register.objection(Some(cluster), &call.reporter, deleter, object).await?;
        Ok(objection.map(|it| Refusal::unless_held(it, subject, &call.urn)).transpose()?)
    }

    /// Refuses a delete that would take something along. It makes no request for a kind that holds nothing.
    pub async fn check_loss(
        &self,
        deleter: Deleter<'_>,
        live: &Object,
        context: &Removal<'_>,
    ) -> Result<(), DeleteError> {
        self.clear(deleter, live, context, false).await.map(drop)
    }

    /// The same, but `false` for a Namespace or a CRD that the caller must leave: it goes by itself after the resources in it.
    pub async fn may_delete_now(
        &self,
        deleter: Deleter<'_>,
        live: &Object,
        context: &Removal<'_>,
    ) -> Result<bool, DeleteError> {
        self.clear(deleter, live, context, true).await
    }

    /// The part of that which no other delete of the run can change: a side effect takes no bound claim along.
    pub async fn check_claims(&self, live: &Object, context: &Removal<'_>) -> Result<(), DeleteError> {
        if !context.is_side_effect || self.allows_loss(live) || live.is_terminating() {
            return Ok(());
        }
        // Whatever has a keeper is guarded as such, and an ephemeral volume ends with its Pod anyway.
        let is_unguarded = |claim: &Object| match sign(claim) {
            Sign::OwnedBy(owner) => !owner.gvk.is("", "Pod"),
            sign => sign == Sign::Leftover && !claim.is_terminating(),
        };
        let mut claims = Box::pin(self.bound_claims(live, context)).await?;
        claims.retain(|it| !is_namespace(&live.gvk()) || is_unguarded(it));
        let claims: Vec<_> = claims.iter().map(Object::reference).collect();
        if claims.is_empty() { Ok(()) } else { Err(Loss::of_claims(&live.reference(), &claims, context).into()) }
    }

    /// After the delete of a resource's object. A replacement leaves its users to the new one.
    pub async fn warn_if_in_use(&self, object: &ObjectRef) {
        if let Some(previewer) = self.provider.previewer().filter(|_| !self.provider.register.has(&self.call.urn)) {
            Box::pin(previewer.warn_if_in_use(self.call, object)).await;
        }
    }

    pub(super) fn allows_loss(&self, live: &Object) -> bool {
        self.provider.settings.allow_data_loss || live.flag(ALLOW_DATA_LOSS)
    }

    async fn clear(
        &self,
        deleter: Deleter<'_>,
        live: &Object,
        context: &Removal<'_>,
        may_put_off: bool,
    ) -> Result<bool, DeleteError> {
        let object = live.reference();
        if self.allows_loss(live) || live.is_terminating() || !context.may_lose_data(&object.gvk) {
            return Ok(true);
        }
        self.check_claims(live, context).await?;
        if !is_container(&object.gvk) {
            return Ok(true);
        }
        let found = Box::pin(self.settled_contents(live, context)).await?;
        if found.kept.is_empty() {
            self.warn_of_unchecked(&object, &found.unchecked);
            return Ok(true);
        }
        // Its replacement could not be made.
        let is_replaced = self.provider.register.declaration(deleter.urn).is_some_and(|it| it.names(&object));
        // A Namespace often holds what names it as text. A CRD waits only for what is surely about to go.
        let least = if is_namespace(&object.gvk) { Stack::Unsure } else { Stack::This };
        let is_sure = found.kept.iter().any(|(keeper, _)| keeper.stack() < least);
        if !may_put_off || is_sure || is_replaced && context.release.is_none() {
            return Err(Loss::of_contents(&object, &found, context, deleter.urn).into());
        }
        self.warn_of_unchecked(&object, &found.unchecked);
        Ok(!Box::pin(self.put_off(live, &found, context)).await?)
    }

    /// The object itself, or those that it owns or holds and that have no delete of their own.
    pub(super) async fn bound_claims(
        &self,
        live: &Object,
        context: &Removal<'_>,
    ) -> Result<Vec<Object>, cluster::Error> {
        let is_bound = |claim: &Object| claim.str_at("/status/phase") == Some("Bound");
        let gvk = live.gvk();
        if is_claim(&gvk) {
            return Ok(Vec::from_iter(is_bound(live).then(|| live.clone())));
        }
        let deletes_claims = live.str_at("/spec/persistentVolumeClaimRetentionPolicy/whenDeleted") == Some("Delete");
        let namespace = match is_namespace(&gvk) {
            true => Some(live.name()),
            false => live.namespace().filter(|_| is_custom(&gvk) || deletes_claims),
        };
        let mut found = Vec::new();
        if namespace.is_some() {
            let query = Query::new(Gvk::new("v1", "PersistentVolumeClaim"), namespace);
            let goes_along = |it: &Object| is_namespace(&gvk) || it.is_owned_by(live.uid());
            let is_lost = |it: &Object| goes_along(it) && is_bound(it) && !context.deletes(it);
            match self.cluster.list(&query, |claim| found.extend(Some(claim).filter(is_lost))).await {
                Err(error) if error.is_forbidden() && deletes_claims => {
                    self.warn_of_unchecked(&live.reference(), &[query.gvk])
                }
                // Few custom objects own a claim, and a Namespace's own check says what it may not list.
                Err(error) if error.is_forbidden() => {}
                listed => drop(listed?),
            }
        }
        Ok(found)
    }

    fn warn_of_unchecked(&self, object: &ObjectRef, kinds: &[Gvk]) {
        if !kinds.is_empty() {
            let text = format!(
                "{object} is deleted without a look at what goes with it of the kinds {}\n  next:  for that check, \
                 allow this identity to list them",
                some_of(kinds.iter().map(|it| &it.kind), 5)
            );
            match self.provider.review() {
                Some(_) => self.provider.note(self.call, || Finding::new(Kind::Unchecked, Some(object.clone()), text)),
                None => self.call.reporter.warn(text),
            }
        }
    }
}
