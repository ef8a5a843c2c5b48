//! Uninstalls a release, unless it is no longer this resource's.

use super::{
    Error, declaration,
    deploy::{prune, uninstall::uninstall},
    history::{recovery, storage::Storage},
    identity,
    spec::Spec,
    state,
};
use crate::{
    call::Call,
    lifecycle::{DeleteRequest, Failure},
    object::{Object, ObjectRef},
    ownership::takeover::Takeover,
    provider::{OperationError, Provider},
    register,
    revision::record::Record,
    write::delete::DeleteError,
};

pub async fn delete(provider: &Provider, call: &Call, request: DeleteRequest) -> Result<(), OperationError> {
    let (namespace, name) = identity(provider, &request.id, &request.state);
    let storage = Storage::new(provider, call, namespace, name)?;
    let (subject, release) = (format!("Helm release {:?}", storage.id), declaration::reference(namespace, name));
    provider.register.withdraw(storage.deleter(), &release);
    provider.releases.forget_listing(&storage.id);

    let work = async {
        let holder = storage.holder(storage.deleter(), &Object::identifying(&release), &subject).await;
        let is_of_another = |it: &Record| state::is_of_another(&storage, &request.state, it);
        let history =
            recovery::idle(&storage, |it| matches!(holder, Ok(None)) && it.is_pending() && !is_of_another(it)).await?;
        if history.entries.is_empty() {
        } else if let Some(holder) = holder? {
            call.reporter.info(register::stays_with(&subject, &holder));
        } else if history.latest().is_some_and(is_of_another) {
            call.reporter.warn(Takeover::Resource.warning(&subject));
        } else {
            if provider.register.has(&call.urn) {
                prune::check_replacement(&storage, &history).await?;
            }
            uninstall(&storage, history, &Spec::new(&request.state)?.options(provider, None, request.timeout), &[])
                .await?;
        }
        Ok::<_, Error>(())
    };
    let result = OperationError::unless_cancelled(call, async { Ok(Box::pin(work).await?) }).await;
    call.reporter.clear_status();
    result
}

/// Refuses a replacement that would lose data before its successor is installed. A review asks once it has seen the rest.
pub async fn check_replacement(provider: &Provider, call: &Call, release: &ObjectRef) -> Result<(), Failure> {
    let check = async {
        let storage = Storage::new(provider, call, release.namespace.as_deref().unwrap_or_default(), &release.name)?;
        prune::check_replacement(&storage, &storage.history().await?).await
    };
    if provider.review().is_none()
        && let Some(Err(Error::Refused(DeleteError::Loss(loss)))) = call.cancel.run_until_cancelled(check).await
    {
        return Err(loss.into());
    }
    // Whatever else is wrong, the delete meets again.
    Ok(())
}
