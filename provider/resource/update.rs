//! Update. It also comes with no change at all, after a partial failure, and must then wait again.

use tokio::time;

use super::{
    apply::{Applied, Applier, ApplyError, release_fields},
    create::create_and_wait,
    drift, dropped_fields, marks,
    operation::Operation,
    refusal,
    workloads::{
        killed,
        rollback::Rollback,
        rollout::{self, config, workload::Restart},
        volumes,
    },
};
use crate::{
    call::Call,
    cluster::Cluster,
    kinds::{normalize::normalize, replacement::is_config},
    lifecycle::{Failure, UpdateRequest},
    object::{Object, ObjectRef},
    ownership::{changes::Change, takeover},
    plan::{inputs::inherent_values, rollout::changed_keys, state::State},
    preview::{Write, WriteKind},
    property::{Properties, PropertyPath},
    provider::Provider,
    readiness,
    write::{dropped_fields::REGISTRATION_GRACE, retry},
};

#[derive(Debug, thiserror::Error)]
#[error("{0} no longer exists in the cluster. Run `pulumi refresh`, and the next update creates it again")]
struct Gone(ObjectRef);

/// The stored side of an update.
struct Previous {
    state: State,
    target: ObjectRef,
    ignored: Vec<PropertyPath>,
}

impl Previous {
    async fn apply(&self, operation: &Operation<'_>, cluster: &Cluster) -> Result<Applied, ApplyError> {
        let Self { state, target, ignored } = self;
        let applier = Applier { operation, cluster, target, old: state, ignored, stored: Some(&state.live) };
        Box::pin(retry::until_done(operation.call, None, applier)).await
    }

    /// Nobody could tell whether its create happened.
    fn is_unconfirmed(&self) -> bool {
        self.state.live.uid().is_empty()
    }
}

pub async fn update(provider: &Provider, call: &Call, request: UpdateRequest) -> Result<Properties, Failure> {
    let UpdateRequest { id, state, old_inputs, news, ignore_changes: ignored, timeout, preview: is_preview } = request;
    drop(old_inputs);
    let mut state = State::new(state);
    normalize(&mut state.inputs);
    call.reporter.hide(&inherent_values(&state.live));
    let mut operation = Operation::new(provider, call, news, Some(&state), is_preview);
    if marks::differ_alone(&operation, &state, &ignored)
        && !rollout::is_due(provider, &state)
        && !killed::has_unrecorded_write(provider, call, &state).await
    {
        return Box::pin(marks::rewrite(operation, state, timeout)).await;
    }
    Box::pin(dropped_fields::check_write(&mut operation, Some(&state))).await?;
    let target = ObjectRef { gvk: operation.inputs.object.gvk(), ..state.reference(&id) };
    let mut old = Previous { state, target, ignored };
    if is_preview {
        return Box::pin(preview(operation, old)).await;
    }
    operation.require_known()?;
    let cluster = operation.cluster()?;
    let mut rollback = Box::pin(Rollback::prepare(&mut operation, &cluster, &old.state, &old.ignored)).await;
    if Box::pin(volumes::expand(&operation, &cluster, &old.state, timeout)).await?
        && let Some(regrown) = cluster.get(&old.target).await?
    {
        old.state.live.set(&["metadata", "uid"], regrown.uid());
    }
    Box::pin(config::resume(&mut operation, &cluster, &old.state)).await?;
    let restart = Box::pin(Restart::owed(&operation, &cluster, &old.state)).await?;
    let _announcement = provider.waiter()?.announce(&operation.inputs.object);

    let Applied { written, sent } = match old.apply(&operation, &cluster).await {
        Ok(applied) => applied,
        Err(ApplyError::Gone) if old.is_unconfirmed() => {
            let mut object = operation.body(&operation.inputs.object);
            object.set(&["metadata", "name"], old.target.name);
            return Ok(Box::pin(create_and_wait(operation, object, timeout)).await?.1);
        }
        Err(ApplyError::Gone) => return Err(Gone(old.target).into()),
        Err(ApplyError::TakenOver(refusal)) => return Err(refusal.into()),
        // The engine then calls Update again, even if the program goes back to what it was.
        Err(ApplyError::Cluster(error)) if error.is_uncertain() => {
            let reason = format!("cannot tell whether {} was updated: {error}", old.target);
            old.state.field_manager = Some(operation.manager);
            return Err(Failure::partial(
                id,
                old.state.into_properties(provider.settings.full_crd_outputs),
                vec![reason],
            ));
        }
        Err(ApplyError::Cluster(error)) => {
            return Err(refusal::explain(&operation, &cluster, &old.target, "updated", &error).await);
        }
    };
    let mut live = operation.received(written);
    report(&operation, &cluster, &old, &live);
    operation.inputs.object = sent;
    note_new_data(&operation, &old);

    let removal = operation.remove_nulled(&cluster, &mut live).await;
    let mut reasons = Box::pin(config::roll(&mut operation, &cluster, (&old.state, &old.ignored), timeout)).await;
    reasons
        .extend(removal.err().map(|error| format!("{} keeps the entries that are set to null: {error}", old.target)));
    if let Some(restart) = restart
        && let Err(error) = Box::pin(restart.make(&mut operation, &cluster, &mut live)).await
    {
        reasons.push(format!("{} was not restarted: {error}", old.target));
    }
    if !reasons.is_empty() {
        return Err(Failure::partial(id, operation.state(live), reasons));
    }
    rollback.iter_mut().for_each(|rollback| rollback.written(&operation, &old.state.live, &live));
    // With `skipAwait` the state has no status of its revision, and so no evidence.
    let last = &old.state.live;
    let has_failed = readiness::workload::is_observed(last) && readiness::is_ready(last) == Some(false);
    operation.replace_stuck_pods(&cluster, &live, has_failed).await;

    // The wait can be long, and there can be hundreds at once.
    let previous_manager = old.state.field_manager.take();
    drop(old);
    if let Some(previous) =
        previous_manager.filter(|it| *it != operation.manager && provider.settings.server_side_apply)
    {
        match release_fields(&cluster, &live, &previous).await {
            Ok(released) => live = released.unwrap_or(live),
            Err(error) => {
                call.reporter.warn(format!("the previous field manager \"{previous}\" keeps its fields: {error}"))
            }
        }
    }
    let (writer, has_pods) = (operation.writer(&cluster), operation.inputs.object.at("/spec/template").is_some());
    let stuck_pods = writer.keep_replacing_stuck_pods(&live, false);
    let waited = tokio::select! {
        biased;
        waited = operation.wait(live, timeout) => waited?,
        never = stuck_pods, if has_pods => match never {},
    };
    match (waited, rollback) {
        (Ok((_, state)), rollback) => {
            rollback.iter().for_each(|rollback| rollback.stays(&operation));
            Ok(state)
        }
        (Err(unready), Some(rollback)) => Err(Box::pin(rollback.run(&operation, &cluster, *unready, timeout)).await),
        (Err(unready), None) => Err(unready.into_failure(provider, "")),
    }
}

/// A workload that reads it does not go back in this run.
fn note_new_data(operation: &Operation<'_>, old: &Previous) {
    let keys = is_config(&old.target.gvk).then(|| changed_keys(&old.state, &operation.inputs.object, &old.ignored));
    if let Some(keys) = keys.filter(|keys| keys.as_ref().is_none_or(|keys| !keys.is_empty())) {
        operation.provider.register.note_change(Change::Data { config: old.target.clone(), keys });
    }
}

async fn preview(mut operation: Operation<'_>, old: Previous) -> Result<Properties, Failure> {
    let mut live = None;
    if let (Some(Applied { written, sent }), Ok(cluster)) = (dry_run(&operation, &old).await?, operation.cluster()) {
        let live = live.insert(operation.received(written));
        report(&operation, &cluster, &old, live);
        operation.remove_nulled(&cluster, live).await?;
        operation.inputs.object = sent;
    }
    if let Ok(cluster) = operation.cluster() {
        Box::pin(drift::foresee(&operation, &cluster, (&old.state, &old.ignored), live.as_ref())).await;
        // The dry run has said what it can of a cluster that does not answer.
        Box::pin(config::resume(&mut operation, &cluster, &old.state)).await.ok();
        let reasons = Box::pin(config::roll(&mut operation, &cluster, (&old.state, &old.ignored), None)).await;
        reasons.iter().for_each(|reason| operation.call.reporter.warn(reason));
    }
    if let Some(previewer) = operation.provider.previewer() {
        let write = Write {
            before: Some(&old.state.inputs),
            object: &operation.inputs.object,
            live_replicas: old.state.live.int_at("/spec/replicas"),
            kind: if operation.is_patch { WriteKind::Patch } else { WriteKind::Update },
        };
        previewer.check(operation.call, &[write], Vec::new()).await?;
    }
    Ok(match live {
        Some(live) => operation.state(live),
        None => operation.inputs_as_outputs(),
    })
}

/// `None` if the server cannot tell yet.
async fn dry_run(operation: &Operation<'_>, old: &Previous) -> Result<Option<Applied>, Failure> {
    let Some(cluster) = operation.cluster_for_dry_run() else { return Ok(None) };
    if volumes::expand(operation, &cluster, &old.state, None).await? {
        return Ok(None);
    }
    let result = old.apply(operation, &cluster).await;
    if matches!(&result, Err(ApplyError::Cluster(error)) if error.is_undeclared_field()) {
        operation.call.cancel.run_until_cancelled(time::sleep(REGISTRATION_GRACE)).await;
    }
    match result {
        Ok(applied) => Ok(Some(applied)),
        Err(ApplyError::Gone) if old.is_unconfirmed() => Ok(None),
        Err(ApplyError::Gone) => Err(Gone(old.target.clone()).into()),
        Err(ApplyError::TakenOver(refusal)) => Err(refusal.into()),
        Err(ApplyError::Cluster(error)) if refusal::is_inconclusive(operation, &error) => Ok(None),
        Err(ApplyError::Cluster(error)) => {
            Err(refusal::explain(operation, &cluster, &old.target, "updated", &error).await)
        }
    }
}

/// What is to be said of the object that a write has returned.
fn report(operation: &Operation<'_>, cluster: &Cluster, old: &Previous, live: &Object) {
    operation.writer(cluster).announce_kept_count(&old.state.inputs, &operation.inputs.object, live);
    if let Some(warning) = takeover::deletion_warning(live) {
        operation.call.reporter.warn(warning);
    }
}
