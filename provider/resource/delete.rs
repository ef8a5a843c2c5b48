//! Delete.

use serde_json::json;

use crate::{
    call::Call,
    cluster::{self, DeleteOptions, Deletion, Patch, Propagation, WriteOptions},
    kinds::api_types::is_built_in,
    lifecycle::{DeleteRequest, Failure},
    object::{Gvk, Object, ObjectRef, annotation::DELETION_PROPAGATION_POLICY, pod_needs},
    ownership::{self, ADOPTION, contents::is_claim, declaration::Deleter, takeover::Takeover},
    plan::state::State,
    property::Properties,
    provider::{OperationError, Provider},
    register::{self, Note},
    write::{
        Writer,
        delete::{DeleteError, Removal},
        rehearsal::Condemned,
    },
};

/// The built-in kinds whose controllers make other objects.
const OWNERS: [&str; 9] = [
    "CronJob",
    "DaemonSet",
    "Deployment",
    "Job",
    "Pod",
    "ReplicaSet",
    "ReplicationController",
    "Service",
    "StatefulSet",
];

pub async fn delete(provider: &Provider, call: &Call, request: DeleteRequest) -> Result<(), OperationError> {
    let old = State::new(request.state);
    let target = old.reference(&request.id);
    let deleter = Deleter { urn: &call.urn, manager: old.field_manager.as_deref() };
    if pod_needs::KINDS.contains(&target.gvk.kind.as_str()) {
        provider.register.require_unneeded(&target).map_err(Failure::from)?;
    }
    provider.register.withdraw(deleter, &target);

    let (writer, waiter) = (Writer::new(provider, call, false)?, provider.waiter()?);
    let _announcement = waiter.announce(&Object::identifying(&target));
    let context = Removal { is_side_effect: is_side_effect(provider, call, &old, &target), ..Removal::default() };
    let removal = Delete { writer, deleter, context, target: &target, old: &old };
    let result = OperationError::unless_cancelled(call, Box::pin(removal.delete())).await;
    call.reporter.clear_status();
    if let Deletion::Pending(deleting) = result? {
        let gone = tokio::select! {
            biased;
            gone = waiter.gone(call, &old.inputs, deleting.clone(), request.timeout) => gone,
            never = Box::pin(removal.writer.stand_in_for_collector(&deleting)) => match never {},
        };
        gone.map_err(|incomplete| Failure::Plain(incomplete.text))?;
    }
    Ok(())
}

/// For a review: the object that [`delete`] would go on to remove.
pub async fn condemn(
    provider: &Provider,
    call: &Call,
    id: &str,
    state: Properties,
) -> Result<Condemned, OperationError> {
    let old = State::new(state);
    let (target, deleter) = (old.reference(id), Deleter { urn: &call.urn, manager: old.field_manager.as_deref() });
    let writer = Writer::new(provider, call, true)?;
    let delete = Delete { writer, deleter, context: Removal::default(), target: &target, old: &old };
    let live = match delete.writer.note_refusal(&target, delete.holder().await)? {
        Some(None) => delete.live().await?,
        _ => None,
    };
    Ok(Condemned {
        objects: Vec::from_iter(live.filter(|it| old.takeover(it).is_none())),
        release: None,
        is_side_effect: is_side_effect(provider, call, &old, &target),
        is_orphaning: !Removal::default().may_lose_data(&target.gvk) && is_orphaning(&target.gvk, &old.inputs),
    })
}

/// Refuses a replacement that would lose data before the engine has deleted whatever depends on the resource.
pub async fn check_replacement(
    provider: &Provider,
    call: &Call,
    stored: &ObjectRef,
    inputs: Option<&Object>,
) -> Result<(), Failure> {
    let context = Removal { is_side_effect: true, ..Removal::default() };
    let is_orphaning = inputs.is_some_and(|it| is_orphaning(&stored.gvk, it));
    let Ok(writer) = Writer::new(provider, call, true) else { return Ok(()) };
    // A review asks once it has seen the rest.
    if provider.review().is_some() || is_orphaning || !context.may_lose_data(&stored.gvk) || stored.gvk.is_crd() {
        return Ok(());
    }
    let check = async {
        let Some(live) = writer.cluster.get_in_any_version(stored).await? else { return Ok(()) };
        writer.check_claims(&live, &context).await
    };
    match call.cancel.run_until_cancelled(check).await {
        Some(Err(DeleteError::Loss(loss))) => Err(loss.into()),
        // The delete asks again.
        _ => Ok(()),
    }
}

/// Whether the program still has the resource, or the Chart that had it.
fn is_side_effect(provider: &Provider, call: &Call, old: &State, target: &ObjectRef) -> bool {
    let is_own_chart = |note: &Note| note.is_chart_of(&call.urn, &old.live);
    Removal { is_side_effect: true, ..Removal::default() }.may_lose_data(&target.gvk)
        && !is_orphaning(&target.gvk, &old.inputs)
        && (provider.register.has(&call.urn) || provider.register.notes().iter().any(is_own_chart))
}

/// Whether the claims that the object owns stay.
pub(super) fn is_orphaning(gvk: &Gvk, inputs: &Object) -> bool {
    !is_claim(gvk) && propagation(gvk, inputs) == Propagation::Orphan
}

struct Delete<'a> {
    writer: Writer<'a>,
    context: Removal<'a>,
    deleter: Deleter<'a>,
    target: &'a ObjectRef,
    old: &'a State,
}

impl Delete<'_> {
    /// After a rename with an upsert or an import, two resources have one object, and the old one is deleted last.
    async fn delete(&self) -> Result<Deletion, OperationError> {
        let Self { writer: Writer { call, cluster, .. }, target, old, .. } = self;
        let holder = self.holder().await?;
        let mut options =
            DeleteOptions { propagation: Some(propagation(&target.gvk, &old.inputs)), resource_version: None };
        // Nobody can have taken it over if it is as it was last seen. That saves a read.
        let needs_look = holder.is_some() || old.is_taken_over || self.context.may_lose_data(&target.gvk);
        if !needs_look && !old.live.resource_version().is_empty() {
            options.resource_version = Some(old.live.resource_version().to_owned());
            match cluster.delete_in_any_version(target, &options).await {
                Err(error) if error.is_conflict() => options.resource_version = None,
                result => return Ok(self.deleted(result?).await),
            }
        }
        let Some(live) = self.live().await? else { return Ok(Deletion::Absent) };
        let takeover = old.takeover(&live);
        // The mark of this resource's own upsert would make the release spare the object in its turn.
        let has_own_mark = !old.is_taken_over && live.annotation(ADOPTION) == old.live.annotation(ADOPTION);
        let unmarks =
            matches!(takeover, Some(Takeover::Release(_))) && has_own_mark && live.annotation(ADOPTION).is_some();
        match (holder, takeover) {
            (None, None) if self.writer.may_delete_now(self.deleter, &live, &self.context).await? => {
                return Ok(self.deleted(cluster.delete_in_any_version(target, &options).await?).await);
            }
            (None, None) => {}
            (Some(holder), _) => call.reporter.info(register::stays_with(target, &holder)),
            (None, Some(heir)) => call.reporter.warn(heir.warning(target)),
        }
        if let Some(patch) = self.deleter.manager.and_then(|manager| ownership::handover(&live, manager)) {
            cluster.patch(&live.reference(), Patch::Json, &patch, &WriteOptions::default()).await?;
        }
        if unmarks {
            let patch = json!({"metadata": {"annotations": {ADOPTION: null}}});
            cluster.patch(&live.reference(), Patch::Merge, &patch, &WriteOptions::default()).await?;
        }
        Ok(Deletion::Gone)
    }

    async fn live(&self) -> Result<Option<Object>, cluster::Error> {
        match self.writer.cluster.get_in_any_version(self.target).await {
            // An identity that may not read the object has only the stored copy to go by.
            Err(error) if error.is_forbidden() => Ok(Some(self.old.live.clone())),
            result => result,
        }
    }

    async fn deleted(&self, deletion: Deletion) -> Deletion {
        if !matches!(deletion, Deletion::Absent) {
            self.writer.warn_if_in_use(self.target).await;
        }
        deletion
    }

    /// The resource of this run that has the object too.
    async fn holder(&self) -> Result<Option<String>, DeleteError> {
        let Self { writer, deleter, target, old, .. } = self;
        // The oldest states lack the name, and only a CRD's spec matters here.
        let mut object = Object::identifying(target);
        for key in ["group", "names", "scope"].into_iter().filter(|_| target.gvk.is_crd()) {
            object.set(&["spec", key], old.live.value()["spec"][key].clone());
        }
        writer.holder(*deleter, &object, &target.to_string()).await
    }
}

/// Foreground deletion goes through the garbage collector, which only an object with dependents needs.
fn propagation(gvk: &Gvk, inputs: &Object) -> Propagation {
    match inputs.annotation(DELETION_PROPAGATION_POLICY).map(str::to_lowercase).as_deref() {
        Some("orphan") => Propagation::Orphan,
        Some("background") => Propagation::Background,
        Some("foreground") => Propagation::Foreground,
        _ if is_built_in(gvk) && !OWNERS.contains(&gvk.kind.as_str()) => Propagation::Background,
        _ => Propagation::Foreground,
    }
}
