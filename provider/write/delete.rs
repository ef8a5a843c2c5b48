//! What every delete asks first.

use super::Writer;
use crate::{
    cluster,
    object::{Object, ObjectRef},
    ownership::declaration::Deleter,
    provider::OperationError,
    register::Refusal,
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
}

#[derive(Debug, thiserror::Error)]
pub enum DeleteError {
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
        let object = live.reference();
        if object.gvk.is_crd() || object.gvk.is("", "Namespace") {
            let subject =
                context.release.map_or_else(|| object.to_string(), |id| format!("{object} of the Helm release {id:?}"));
            self.holder(deleter, live, &subject).await?;
        }
        Ok(())
    }
}
