//! Diff. It needs the cluster only for `replaceUnready`, and to warn of an outage.

use super::workloads::{
    rollout::{config, workload},
    volumes,
};
use crate::{
    call::Call,
    lifecycle::{Change, ChangeKind, Diff, DiffRequest, Failure},
    object::annotation::{AUTONAMED, REPLACE_UNREADY},
    plan::{self, diff::Plan, inputs::Inputs, state::State},
    property::PropertyPath,
    provider::Provider,
    readiness,
};

pub async fn diff(provider: &Provider, call: &Call, request: DiffRequest) -> Result<Diff, Failure> {
    let settings = &provider.settings;
    let (state, inputs) = (State::new(request.state), Inputs::new(request.news));
    let is_patch = inputs.is_patch(&call.urn);
    let (stored, new) = (state.live.reference(), inputs.object.reference());
    let keeps_name = !inputs.object.flag(AUTONAMED) && new.id() == stored.id();
    let replaces_unready = inputs.object.flag(REPLACE_UNREADY) && new.gvk.is("batch", "Job") && !is_patch;

    let templates = volumes::Templates::new(&state.live, &inputs.object);
    let may_roll = inputs.object.bool_at("/immutable") != Some(true);
    let restarts = config::is_unfinished(provider, call, &state) | workload::must_restart(provider, call, &state);

    let Plan { mut diff, notes } = plan::diff::diff(state, inputs, is_patch, &request.ignore_changes, settings);
    notes.iter().for_each(|note| call.reporter.warn(note.to_string()));
    if diff.forced && diff.changes.is_empty() {
        call.reporter.info("a value is now secret, so only the state is rewritten");
    }
    diff.forced |= restarts;
    templates.amend(call, &mut diff)?;
    if let (true, Ok(cluster)) =
        (diff.delete_before_replace && crate::kinds::replacement::is_config(&stored.gvk), provider.cluster())
    {
        let is_data =
            |path: &PropertyPath| ["data", "binaryData"].iter().any(|key| PropertyPath::of_keys(&[key]).covers(path));
        let may_roll = may_roll && diff.changes.iter().all(|(path, change)| !change.replaces || is_data(path));
        config::warn_of_outage(call, cluster, &stored, may_roll).await;
    }
    if replaces_unready && let Ok(cluster) = provider.cluster() {
        match cluster.get(&stored).await {
            Ok(Some(job)) if readiness::is_ready(&job) == Some(false) => {
                let change = Change { kind: ChangeKind::Update, replaces: true, input_diff: true };
                diff.changes.insert(PropertyPath::of_keys(&["metadata", "annotations", REPLACE_UNREADY]), change);
                diff.delete_before_replace = keeps_name;
            }
            Ok(_) => {}
            Err(error) => call.reporter.warn(format!("cannot tell whether {stored} is ready: {error}")),
        }
    }
    Ok(diff)
}
