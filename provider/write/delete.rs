//! What every delete asks first.

use super::Writer;
use crate::{cluster, object::Object, ownership::declaration::Deleter, provider::OperationError, register::Refusal};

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
}
