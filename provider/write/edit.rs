//! Brings one object to what a release wants of it, although others write to it too.

use serde_json::Value;

use super::{
    Writer,
    create::{CreateError, Method},
    retry::{self, Attempt, Reason, Write},
};
use crate::{
    cluster::{Error, Patch, WriteOptions},
    object::{Object, ObjectRef},
    plan::rollback,
    revision::drift::HELM,
};

pub enum Edit {
    /// The object as it is.
    Nothing(Object),
    Create(Object),
    Patch(Value),
    Replace(Object),
}

pub struct Edited {
    pub object: Object,
    pub is_created: bool,
}

/// For a release's record, objects and CRDs. What a Pulumi manager has written is taken for the work of the Go provider,
/// or of an ordinary resource.
pub fn as_helm(dry_run: bool) -> WriteOptions {
    WriteOptions { manager: Some(HELM.into()), dry_run, ..WriteOptions::default() }
}

impl Writer<'_> {
    /// One write, under Helm's field manager.
    pub async fn edit(&self, target: &ObjectRef, edit: Edit) -> Result<Edited, CreateError> {
        let (cluster, options, is_created) = (&self.cluster, as_helm(self.dry_run), matches!(edit, Edit::Create(_)));
        let written = match edit {
            Edit::Nothing(object) => return Ok(Edited { object, is_created }),
            Edit::Create(object) => self.create(&object, Method::PostAsHelm, None).await?,
            Edit::Patch(patch) => self.until_cancelled(cluster.patch(target, Patch::Merge, &patch, &options)).await?,
            Edit::Replace(object) => self.until_cancelled(cluster.replace(&object, &options)).await?,
        };
        Ok(Edited { object: written.object, is_created })
    }

    /// `decide` is given `live`, and a newer copy whenever that proves stale.
    pub async fn converge<E: From<CreateError> + Send>(
        &self,
        target: &ObjectRef,
        live: Option<Object>,
        decide: impl Fn(Option<Object>) -> Result<Edit, E> + Send + Sync,
    ) -> Result<Edited, E> {
        let convergence = Convergence { writer: self, target, live: Some(live), decide };
        Box::pin(retry::until_done(self.call, None, convergence)).await
    }
}

/// Whether a write failed because the object is no longer as it was read.
pub fn is_stale(error: &CreateError, was_create: bool) -> bool {
    let is_stale = |it: &Error| if was_create { it.is_already_exists() } else { it.is_conflict() || it.is_not_found() };
    matches!(error, CreateError::Cluster(error) if is_stale(error))
}

struct Convergence<'a, F> {
    writer: &'a Writer<'a>,
    target: &'a ObjectRef,
    /// `None` once it has been used.
    live: Option<Option<Object>>,
    decide: F,
}

impl<E: From<CreateError> + Send, F: Fn(Option<Object>) -> Result<Edit, E> + Send + Sync> Write for Convergence<'_, F> {
    type Output = Edited;
    type Error = E;

    async fn attempt(&mut self) -> Result<Attempt<Edited, E>, E> {
        let Self { writer, target, .. } = *self;
        let live = match self.live.take() {
            Some(live) => live,
            None => writer.until_cancelled(writer.cluster.get(target)).await.map_err(CreateError::from)?,
        };
        let before = live.as_ref().filter(|it| rollback::is_of_interest(it)).cloned();
        let edit = (self.decide)(live)?;
        let is_create = matches!(edit, Edit::Create(_));
        match writer.edit(target, edit).await {
            Ok(edited) => {
                before.iter().for_each(|before| writer.note_write(Some(before), &edited.object));
                Ok(Attempt::Done(edited))
            }
            Err(error) if is_stale(&error, is_create) => Ok(Attempt::Again(Reason::Stale, error.into())),
            Err(error) => Err(error.into()),
        }
    }
}
