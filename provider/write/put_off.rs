//! A Namespace or a CRD whose turn comes before that of the resources in it.
//!
//! The engine orders deletes only by their dependencies, and a resource that names its Namespace as text has none. So
//! from inside one delete, a resource that is about to go looks like one that stays. The Namespace is marked and left,
//! and whichever delete of the run removes the last of them removes it too.

use std::time::Duration;

use serde_json::json;
use sha2::{Digest, Sha256};

use super::{Writer, contents::Contents, delete::Removal, loss};
use crate::{
    cluster::{DeleteOptions, Deletion, Error, Patch, WriteOptions},
    object::{Gvk, Object, ObjectRef, annotation::LEFT_BY},
    property::Urn,
    register::Note,
};

/// The value of the mark that this resource leaves.
pub fn mark_of(urn: &Urn) -> String {
    hex::encode(&Sha256::digest(urn.as_str())[..8])
}

impl Writer<'_> {
    /// `false` if there is nothing to wait for after all.
    pub(super) async fn put_off(&self, live: &Object, found: &Contents, context: &Removal<'_>) -> Result<bool, Error> {
        if self.dry_run {
            return Ok(true);
        }
        let (container, uid) = (live.reference(), live.uid().to_owned());
        let is_said =
            self.provider.register.notes().iter().any(|it| matches!(it, Note::PutOff { uid: its, .. } if *its == uid));
        self.provider.register.note(Note::PutOff { container: container.clone(), uid, kinds: found.kinds() });
        // A delete that ended before the note was made has not seen it.
        let left = self.contents(live, Some(found.kinds()), context).await?;
        if left.kept.is_empty() {
            return Ok(false);
        }
        match self.set_mark(&container, Some(mark_of(&self.call.urn))).await {
            // Without the mark it can still be imported.
            Err(error) if error.is_forbidden() => {}
            marked => drop(marked?),
        }
        if !is_said {
            self.call.reporter.warn(format!(
                "{container} is not deleted yet, because that would also delete:{}\n  It goes as soon as this run has \
                 deleted those. If they stay, so does it, outside the stack.\n  next:  if it stays, declare it again to \
                 take it back, or delete it by hand once nothing needs it",
                loss::listed(&left)
            ));
        }
        Ok(true)
    }

    pub async fn set_mark(&self, container: &ObjectRef, mark: Option<String>) -> Result<Object, Error> {
        let patch = json!({"metadata": {"annotations": {LEFT_BY: mark}}});
        let options = WriteOptions { manager: Some("pulumi-adoption".to_owned()), ..WriteOptions::default() };
        Ok(self.cluster.patch(container, Patch::Merge, &patch, &options).await?.object)
    }

    /// After these objects were deleted. A failure is only a warning, since their resource has gone whatever happens.
    pub async fn finish_put_off(&self, deleted: &[ObjectRef], timeout: Option<Duration>) {
        for note in self.provider.register.notes() {
            let Note::PutOff { container, uid, kinds } = note else { continue };
            let was_inside = |it: &ObjectRef| match container.gvk.is_crd() {
                true => kinds.iter().any(|kind| it.gvk.is(&kind.group, &kind.kind)),
                false => it.namespace.as_ref() == Some(&container.name),
            };
            if deleted.iter().any(was_inside) {
                let finish = self.call.cancel.run_until_cancelled(self.finish(&container, &uid, kinds, timeout));
                if let Some(Err(error)) = finish.await {
                    self.call.reporter.warn(format!("{container} stays in the cluster: {error}"));
                }
            }
        }
    }

    async fn finish(
        &self,
        container: &ObjectRef,
        uid: &str,
        kinds: Vec<Gvk>,
        timeout: Option<Duration>,
    ) -> Result<(), Error> {
        let Some(live) = self.cluster.get(container).await?.filter(|it| it.uid() == uid && !it.is_terminating()) else {
            return Ok(());
        };
        for kinds in [Some(kinds), None] {
            if !self.contents(&live, kinds, &Removal::default()).await?.kept.is_empty() {
                return Ok(());
            }
        }
        let deletion = self.cluster.delete(container, &DeleteOptions::default()).await?;
        self.call.reporter.info(format!("{container} is deleted now, since this was the last resource in it"));
        if let (Deletion::Pending(deleting), Ok(waiter)) = (deletion, self.provider.waiter())
            && let Err(incomplete) = waiter.gone(self.call, &live, deleting, timeout).await
        {
            self.call.reporter.warn(incomplete.text);
        }
        Ok(())
    }
}
