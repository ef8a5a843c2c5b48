//! Diff. It compares inputs with state, and asks the cluster only for what neither can tell.

use super::{
    delete::is_orphaning,
    dropped_fields,
    workloads::{
        killed,
        rollout::{config, workload},
        volumes,
    },
};
use crate::{
    call::Call,
    kinds::replacement::is_config,
    lifecycle::{Change, ChangeKind, Diff, DiffRequest, Failure},
    object::{
        Object, ObjectRef,
        annotation::{AUTONAMED, REPLACE_UNREADY},
    },
    plan::{self, diff::Plan, inputs::Inputs, state::State},
    property::{PropertyPath, value::contains_unknown},
    provider::Provider,
    readiness::workload::job_failure,
    review::effects,
};

pub async fn diff(provider: &Provider, call: &Call, request: DiffRequest) -> Result<Diff, Failure> {
    let (state, mut inputs) = (State::new(request.state), Inputs::new(request.news));
    Box::pin(dropped_fields::check_change(provider, call, &state, &mut inputs.object)).await?;
    // A mark that the program has not asked for is no reason for an update. The next one or a refresh stores it.
    inputs.secrets = inputs.secrets.without(&call.reporter.secrets().inferred_marks(inputs.object.value()));
    let is_patch = inputs.is_patch(&call.urn);
    let (stored, new) = (state.live.reference(), inputs.object.reference());
    let keeps_name = !inputs.object.flag(AUTONAMED) && new.id() == stored.id();
    let replaces_failed = inputs.object.flag(REPLACE_UNREADY) && new.gvk.is("batch", "Job") && !is_patch;

    let templates = volumes::Templates::new(&state.live, &inputs.object);
    let may_roll = [&inputs.object, &state.live].iter().all(|it| it.bool_at("/immutable") != Some(true));
    // A Patch that leaves the Pod template alone has no say in the Pods.
    let has_pods = !is_patch || inputs.object.at("/spec/template").is_some();
    let restarts =
        config::is_unfinished(provider, call, &state) | (has_pods && workload::must_restart(provider, call, &state));
    let runs_again = !is_patch && Box::pin(workload::must_run_again(provider, call, &state)).await;
    let is_behind = killed::has_unrecorded_write(provider, call, &state).await;

    let replacement = (!is_patch && provider.review().is_none() && effects::keeps_pods(&state.live))
        .then(|| (state.live.clone(), inputs.object.clone()));

    let Plan { mut diff, notes } =
        plan::diff::diff(state, inputs, is_patch, &request.ignore_changes, &provider.settings);
    notes.iter().for_each(|note| call.reporter.warn(note.to_string()));
    if is_behind && diff.changes.is_empty() {
        call.reporter.info("it has a write that the state lacks, as after a killed run, so it is written again");
    } else if diff.forced && diff.changes.is_empty() {
        call.reporter.info("a value is now secret, so only the state is rewritten");
    }
    diff.forced |= restarts || is_behind;
    templates.amend(call, &mut diff)?;
    replacement.iter().for_each(|(live, wanted)| warn_of_outage(provider, call, live, wanted, &diff));
    if let (true, Ok(cluster)) = (diff.delete_before_replace && is_config(&stored.gvk), provider.cluster()) {
        let is_data =
            |path: &PropertyPath| ["data", "binaryData"].iter().any(|key| PropertyPath::of_keys(&[key]).covers(path));
        let may_roll = may_roll && diff.changes.iter().all(|(path, change)| !change.replaces || is_data(path));
        config::warn_of_outage(provider, call, cluster, &stored, may_roll).await;
    }
    let reason: &[&str] = if runs_again {
        &["spec"]
    } else if replaces_failed && has_failed(provider, call, &stored).await {
        &["metadata", "annotations", REPLACE_UNREADY]
    } else {
        return Ok(diff);
    };
    let change = Change { kind: ChangeKind::Update, replaces: true, input_diff: true };
    diff.changes.insert(PropertyPath::of_keys(reason), change);
    diff.delete_before_replace = keeps_name;
    Ok(diff)
}

/// For a workload. A review has this from the engine, which also knows the resource's options.
fn warn_of_outage(provider: &Provider, call: &Call, live: &Object, wanted: &Object, diff: &Diff) {
    // Without a Check, the engine is asking whether it goes with something that is deleted first.
    let is_dependent = provider.register.declaration(&call.urn).is_none() && contains_unknown(wanted.value());
    let is_known = |path: &PropertyPath| !path.get(wanted.value()).is_some_and(contains_unknown);
    let replacing = diff.changes.iter().filter(|(path, it)| it.replaces && (is_dependent || is_known(path)));
    let reasons: Vec<_> = replacing.map(|(path, _)| path.to_string()).collect();
    if !reasons.is_empty() && (diff.delete_before_replace || is_dependent) && !is_orphaning(&live.gvk(), live) {
        effects::deleted_first(live, &reasons).into_iter().for_each(|outage| provider.tell(call, outage));
    }
}

/// A Job that is still running is waited for.
async fn has_failed(provider: &Provider, call: &Call, job: &ObjectRef) -> bool {
    let Ok(cluster) = provider.cluster() else { return false };
    let found = cluster.get(job).await;
    let found = found.inspect_err(|error| call.reporter.warn(format!("cannot tell whether {job} has failed: {error}")));
    found.ok().flatten().is_some_and(|job| job_failure(&job).is_some())
}
