//! Uninstalls a release, unless it is no longer this resource's.

use tokio_util::sync::CancellationToken;

use super::{Error, declaration, identity, recovery, removal, sparing, spec::Spec, state, storage::Storage};
use crate::{
    call::Call,
    helm::Options,
    lifecycle::DeleteRequest,
    object::Object,
    ownership::{declaration::Deleter, takeover::Takeover},
    provider::{OperationError, Provider},
    register::{self, Refusal},
    revision::record::{self, Record},
};

pub async fn delete(provider: &Provider, call: &Call, request: DeleteRequest) -> Result<(), OperationError> {
    let (namespace, name) = identity(provider, &request.id, &request.state);
    let storage = Storage::new(provider, super::cluster(provider, call)?, namespace, name)?;
    let (id, release) = (storage.id(), declaration::reference(namespace, name));
    let (subject, deleter) = (format!("Helm release {id:?}"), Deleter { urn: &call.urn, manager: Some(&id) });
    provider.register.withdraw(deleter, &release);

    let ask = async {
        let release = Object::identifying(&release);
        let objection = provider.register.objection(Some(&storage.cluster), &call.reporter, deleter, &release).await?;
        let mut latest = storage.latest().await?;
        if let Some(own) =
            latest.as_ref().filter(|it| objection.is_none() && !state::is_of_another(&call.urn, &request.state, it))
            && recovery::refuse_if_running(call, &storage, own).await?
        {
            latest = storage.latest().await?;
        }
        Ok((objection, latest))
    };
    let (objection, Some(latest)) = OperationError::unless_cancelled(call, ask).await? else { return Ok(()) };
    if let Some(objection) = objection {
        let holder = Refusal::unless_held(objection, &subject, &call.urn).map_err(Error::from)?;
        call.reporter.info(register::stays_with(&subject, &holder));
    } else if state::is_of_another(&call.urn, &request.state, &latest) {
        call.reporter.warn(Takeover::Resource.warning(&subject));
    } else {
        let options = Spec::new(&request.state)?.options(provider, None, request.timeout);
        uninstall(call, &storage, &latest, options, &call.cancel).await?;
    }
    Ok(())
}

pub async fn uninstall(
    call: &Call,
    storage: &Storage<'_>,
    latest: &Record,
    options: Options,
    cancel: &CancellationToken,
) -> Result<(), Error> {
    let spare = async {
        let protected = sparing::protected(call, storage, &sparing::survey(storage, latest).await).await?;
        sparing::spare(call, storage, latest, protected, &[]).await
    };
    let spared = cancel.run_until_cancelled(spare).await.ok_or(Error::Cancelled)??;
    let wait = options.wait.then_some(options.timeout);
    if removal::suffices(storage, latest) {
        let mut own = latest.clone();
        own.objects.retain(|it| !spared.contains(&record::reference(it, storage.namespace)));
        removal::remove(call, storage, &own, wait, cancel).await?;
    } else {
        let skips_hooks = !spared.is_empty() && !options.no_hooks && latest.has_delete_hooks;
        if skips_hooks {
            call.reporter.warn(
                "The chart's delete hooks are skipped, because they could destroy what stays in the cluster. If \
                 something of the release is left over, delete it with kubectl.",
            );
        }
        let release = cancel.run_until_cancelled(storage.helm()).await.ok_or(Error::Cancelled)??;
        let notes =
            release.uninstall(&Options { no_hooks: options.no_hooks || skips_hooks, ..options }, cancel).await?;
        if !notes.is_empty() {
            call.reporter.warn(format!("Helm uninstall returned information: {notes}"));
        }
    }
    if wait.is_none() {
        storage.provider.register.note_going(latest.objects.iter().map(|it| record::reference(it, storage.namespace)));
    }
    Ok(())
}
