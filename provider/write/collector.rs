//! Ends a foreground deletion that only waits for the garbage collector to learn of a new kind.

use std::{convert::Infallible, future, time::Duration};

use futures::{StreamExt, TryStreamExt, stream};
use jiff::SignedDuration;
use serde_json::{Value, json};
use tokio::time;

use super::{Writer, contents::CONCURRENT_LISTS};
use crate::{
    cluster::{Error, Patch, Query, WriteOptions},
    kinds::api_types::is_built_in,
    object::{FOREGROUND_FINALIZER, Object},
};

/// The collector looks for new kinds this often, and until then ignores their objects.
const RESYNC: SignedDuration = SignedDuration::from_secs(30);
/// Most deletes are over by then, and have cost no request.
const PATIENCE: Duration = Duration::from_millis(300);

impl Writer<'_> {
    /// Runs beside the wait for `dying`. If anything fails, the collector still comes to it.
    pub async fn stand_in_for_collector(&self, dying: &Object) -> Infallible {
        let is_in_foreground = finalizers(dying).iter().any(|it| it == FOREGROUND_FINALIZER);
        if is_in_foreground && !is_built_in(&dying.gvk()) && self.is_new(dying) {
            time::sleep(PATIENCE).await;
            if let Err(error) = self.release_if_childless(dying).await {
                tracing::debug!(code = error.code(), "a deletion is left to the garbage collector");
            }
        }
        future::pending().await
    }

    async fn release_if_childless(&self, dying: &Object) -> Result<(), Error> {
        let is_new_kind = self.cluster.definition(&dying.gvk()).await?.is_some_and(|crd| self.is_new(&crd));
        if !is_new_kind || self.has_dependents(dying).await? {
            return Ok(());
        }
        let reference = dying.reference();
        if let Some(live) = self.cluster.get(&reference).await?.filter(|it| it.uid() == dying.uid()) {
            let others: Vec<_> = finalizers(&live).iter().filter(|it| *it != FOREGROUND_FINALIZER).collect();
            let patch = json!({"metadata": {"resourceVersion": live.resource_version(), "finalizers": others}});
            self.cluster.patch(&reference, Patch::Merge, &patch, &WriteOptions::default()).await?;
        }
        Ok(())
    }

    /// What a namespaced object owns is in its namespace.
    async fn has_dependents(&self, owner: &Object) -> Result<bool, Error> {
        let kinds = self.stored_kinds(owner.namespace().is_some()).await?;
        let queries = kinds.into_iter().map(|gvk| Query::new(gvk, owner.namespace()).metadata_only());
        let list = |query| self.provider.memory.list(&self.cluster, query, |it| it.is_owned_by(owner.uid()));
        let lists: Vec<_> = queries.map(list).collect();
        let found: Vec<_> = stream::iter(lists).buffer_unordered(CONCURRENT_LISTS).try_concat().await?;
        Ok(!found.is_empty())
    }

    fn is_new(&self, object: &Object) -> bool {
        object.created().is_some_and(|created| self.cluster.now().duration_since(created) < RESYNC)
    }
}

fn finalizers(object: &Object) -> &[Value] {
    object.list_at("/metadata/finalizers")
}
