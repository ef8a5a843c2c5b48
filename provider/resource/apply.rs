//! The three ways to change an existing object: server-side apply, client-side apply, and writing a CRD whole.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::{operation::Operation, refusal};
use crate::{
    cluster::{Cluster, Error, Patch, WriteOptions, Written},
    fields::merge,
    kinds::api_types::is_built_in,
    object::{Object, ObjectRef, annotation::REMOVE_DRIFT},
    ownership::{self, CREATOR},
    plan::{
        edit::{Edit, Editor},
        ignore::keep_live_values,
        migration::Migration,
        replicas,
        state::State,
        unrecorded,
    },
    property::PropertyPath,
    write::{
        retry::{self, Reason, Write},
        takeover::TakenOver,
    },
};

#[derive(Debug)]
pub enum ApplyError {
    Gone,
    TakenOver(TakenOver),
    Cluster(Error),
}

impl From<Error> for ApplyError {
    fn from(error: Error) -> Self {
        Self::Cluster(error)
    }
}

pub struct Applied {
    pub written: Written,
    /// The inputs, after `ignoreChanges`.
    pub sent: Object,
}

type Attempt = retry::Attempt<Applied, ApplyError>;

pub struct Applier<'a> {
    pub operation: &'a Operation<'a>,
    pub cluster: &'a Cluster,
    pub target: &'a ObjectRef,
    pub old: &'a State,
    pub ignored: &'a [PropertyPath],
    /// Server-side apply starts from the stored copy where it can, which saves a read.
    pub stored: Option<&'a Object>,
}

impl Write for Applier<'_> {
    type Output = Applied;
    type Error = ApplyError;

    async fn attempt(&mut self) -> Result<Attempt, ApplyError> {
        let (operation, stored) = (self.operation, self.stored.take());
        match operation.writer(self.cluster).until_cancelled(self.apply(stored)).await {
            Err(ApplyError::Cluster(error))
                if (error.is_undeclared_field() || error.is_unknown_kind())
                    && operation.provider.is_crd_changing(&self.target.gvk) =>
            {
                Ok(Attempt::Again(Reason::OldSchema, error.into()))
            }
            result => result,
        }
    }
}

impl Applier<'_> {
    async fn apply(&self, stored: Option<&Object>) -> Result<Attempt, ApplyError> {
        let is_server_side = self.operation.provider.settings.server_side_apply;
        let is_whole = self.target.gvk.is_crd() && !self.operation.is_patch;
        if let Some(stored) = stored.filter(|it| is_server_side && !is_whole && self.is_enough(it)) {
            // Nobody can have taken it over if it is as it was last seen.
            let version = Some(stored.resource_version()).filter(|it| !it.is_empty() && !self.operation.is_patch);
            match self.server_side(stored, version).await {
                Ok(Attempt::Again(..)) => {}
                Err(error) if matches!(error.code(), Some(404 | 409 | 422)) => {}
                result => return Ok(result?),
            }
        }
        let live = self.cluster.get(self.target).await?.ok_or(ApplyError::Gone)?;
        let takeover = self.operation.takeover(self.old, &live);
        self.operation.writer(self.cluster).require_own(self.target, takeover).map_err(ApplyError::TakenOver)?;
        Ok(match (is_whole, is_server_side) {
            (true, _) => self.whole(&live).await?,
            (false, true) => match self.server_side(&live, None).await {
                // The server looks for conflicts first. The next apply takes the fields back from the creator.
                Err(error)
                    if error.may_be_for_emptying() && !is_built_in(&self.target.gvk) && !self.operation.is_patch =>
                {
                    self.client_side(&live, CREATOR).await?
                }
                result => result?,
            },
            (false, false) => self.client_side(&live, &self.operation.manager).await?,
        })
    }

    /// What was left to others may be theirs no longer, and a forced apply would not notice what they have written.
    fn is_enough(&self, stored: &Object) -> bool {
        let inputs = &self.operation.inputs.object;
        self.ignored.is_empty()
            && (self.operation.is_patch || !self.old.is_taken_over)
            && ownership::is_tracked(stored)
            && (self.operation.is_patch || !self.operation.options().force)
            && !inputs.flag(REMOVE_DRIFT)
            && self.edit(stored, true).1.body == self.operation.body(inputs)
    }

    /// The inputs after `ignoreChanges`, and what to send for them.
    fn edit(&self, live: &Object, is_server_side: bool) -> (Object, Edit) {
        let Operation { manager, is_patch, inputs, .. } = self.operation;
        let mut inputs = inputs.object.clone();
        keep_live_values(&mut inputs, live, self.ignored, Some(manager.as_str()).filter(|_| is_server_side));
        let editor = Editor { old: self.old, manager, is_patch: *is_patch, is_server_side, ignored: self.ignored };
        let edit = editor.edit(&self.operation.body(&inputs), live);
        (inputs, edit)
    }

    /// The inputs for the very object that was seen. With its UID an apply cannot create one that is gone.
    fn addressed(&self, inputs: &Object, live: &Object) -> Object {
        let mut body = inputs.clone();
        body.set(&["metadata", "name"], self.target.name.as_str());
        if !live.uid().is_empty() {
            body.set(&["metadata", "uid"], live.uid());
        }
        body
    }

    /// Inputs can name a namespace that a cluster-scoped object has not got, or lack the one that it has.
    fn settled(&self, inputs: &Object, live: &Object) -> Object {
        let mut body = self.addressed(inputs, live);
        body.set(&["metadata", "namespace"], live.at("/metadata/namespace").cloned().unwrap_or_default());
        body
    }

    fn kept_count(&self, live: &Object) -> Option<i64> {
        replicas::kept_count(&self.old.inputs, &self.operation.inputs.object, live)
    }

    /// With a `version`, it writes only to the object at that `resourceVersion`.
    async fn server_side(&self, live: &Object, version: Option<&str>) -> Result<Attempt, Error> {
        let (sent, Edit { body, discarded }) = self.edit(live, true);
        let released = self.kept_count(live).map(|_| PropertyPath::of_keys(&["spec", "replicas"]));
        let migration = Migration {
            manager: &self.operation.manager,
            is_patch: self.operation.is_patch,
            old_inputs: &self.old.inputs,
            new_inputs: &self.operation.inputs.object,
            body: &body,
            discarded: &discarded,
            released: released.as_ref(),
        };
        if self.operation.preview {
            return self.server_side_preview(live, version, &migration, sent).await;
        }
        let migrated = match self.migrate(live, version, &migration).await {
            Ok(migrated) => migrated,
            Err(error) if error.is_invalid() || error.is_uncertain() => {
                return Ok(Attempt::Again(Reason::Stale, error.into()));
            }
            Err(error) => return Err(error),
        };
        let version = version.map(|it| migrated.as_ref().map_or(it, Object::resource_version));
        let mut written = self.send_apply(&body, live, version, false).await?;
        // The reply can show a predecessor that the copy did not. Its fields stay until it is migrated too.
        if let Ok(Some(_)) = self.migrate(&written.object, None, &Migration { discarded: &[], ..migration }).await {
            written = self.send_apply(&body, &written.object, None, false).await.unwrap_or(written);
        }
        Ok(Attempt::Done(Applied { written, sent }))
    }

    /// A preview cannot migrate, so it allows for what the migration would settle.
    async fn server_side_preview(
        &self,
        live: &Object,
        version: Option<&str>,
        migration: &Migration<'_>,
        sent: Object,
    ) -> Result<Attempt, Error> {
        let (predecessors, would_migrate) = (migration.predecessors(live), migration.patch(live).is_some());
        let is_settled =
            |rivals: BTreeSet<&str>| !rivals.is_empty() && rivals.iter().all(|it| predecessors.contains(it));
        let result = match self.send_apply(migration.body, live, version, false).await {
            Err(error) if is_settled(refusal::rivals(&error)) => {
                self.send_apply(migration.body, live, version, true).await
            }
            result => result,
        };
        match result {
            // A field that is to go is still there, and may clash with what replaces it.
            Err(error) if error.is_invalid() && would_migrate => self.client_side(live, migration.manager).await,
            Ok(_) if would_migrate && !migration.discarded.is_empty() => {
                self.client_side(live, migration.manager).await
            }
            Ok(mut written) => {
                if would_migrate {
                    merge::remove_dropped(
                        &self.old.inputs,
                        &self.settled(migration.new_inputs, live),
                        &mut written.object,
                    );
                }
                self.kept_count(live).into_iter().for_each(|count| written.object.set(&["spec", "replicas"], count));
                Ok(Attempt::Done(Applied { written, sent }))
            }
            Err(error) => Err(error),
        }
    }

    /// `None` if there was nothing to migrate.
    async fn migrate(
        &self,
        live: &Object,
        version: Option<&str>,
        migration: &Migration<'_>,
    ) -> Result<Option<Object>, Error> {
        let Some(Value::Array(mut patch)) = migration.patch(live) else { return Ok(None) };
        patch.splice(..0, version.map(|it| json!({"op": "test", "path": "/metadata/resourceVersion", "value": it})));
        Ok(Some(self.cluster.patch(self.target, Patch::Json, &patch, &self.operation.options()).await?.object))
    }

    async fn send_apply(
        &self,
        body: &Object,
        live: &Object,
        version: Option<&str>,
        force: bool,
    ) -> Result<Written, Error> {
        let (mut body, mut options) = (self.addressed(body, live), self.operation.options());
        version.into_iter().for_each(|version| body.set(&["metadata", "resourceVersion"], version));
        // With no record of ownership, every field would count as someone else's.
        options.force |= force || !ownership::is_tracked(live);
        self.cluster.patch(self.target, Patch::Apply, &body, &options).await
    }

    /// The inputs after `ignoreChanges`, and the live object as they would leave it.
    fn merged(&self, live: &Object) -> (Object, Object) {
        let (sent, Edit { body, discarded }) = self.edit(live, false);
        let (old, new) = (replicas::merge_base(&self.old.inputs, &body, live), self.settled(&body, live));
        (sent, merge::merged(&old, &new, &unrecorded::undone(self.old, &new, live), &discarded))
    }

    async fn client_side(&self, live: &Object, manager: &str) -> Result<Attempt, Error> {
        let (sent, merged) = self.merged(live);
        let options = WriteOptions { manager: Some(manager.to_owned()), ..self.operation.options() };
        optimistic(self.cluster.patch(self.target, Patch::Merge, &merge::patch(live, &merged), &options).await, sent)
    }

    /// The merged object has the `resourceVersion` of the live one.
    async fn whole(&self, live: &Object) -> Result<Attempt, Error> {
        let (sent, merged) = self.merged(live);
        optimistic(self.cluster.replace(&merged, &self.operation.options()).await, sent)
    }
}

fn optimistic(result: Result<Written, Error>, sent: Object) -> Result<Attempt, Error> {
    match result {
        Ok(written) => Ok(Attempt::Done(Applied { written, sent })),
        Err(error) if error.is_conflict() => Ok(Attempt::Again(Reason::Stale, error.into())),
        Err(error) => Err(error),
    }
}

/// Gives up a manager's fields, by applying none. The server removes those that nobody else owns.
pub async fn release_fields(cluster: &Cluster, live: &Object, manager: &str) -> Result<Option<Object>, Error> {
    if !ownership::has_applied(live, manager) {
        return Ok(None);
    }
    let mut nothing = Object::identifying(&live.reference());
    nothing.set(&["metadata", "uid"], live.uid());
    let options = WriteOptions { manager: Some(manager.to_owned()), ..WriteOptions::default() };
    Ok(Some(cluster.patch(&live.reference(), Patch::Apply, &nothing, &options).await?.object))
}
