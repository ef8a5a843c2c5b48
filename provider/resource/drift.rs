//! What a refresh and an update make of the changes that others have made to an object.

use super::operation::Operation;
use crate::{
    call::Call,
    cluster::{Cluster, Patch, WriteOptions},
    fields::merge,
    kinds::normalize::normalize,
    object::{Object, annotation::REMOVE_DRIFT},
    ownership::additions::additions,
    plan::{
        drift,
        edit::{Editor, unwanted},
        ignore::keep_live_values,
        inputs::Inputs,
        last_ready::LastReady,
        state::State,
        unrecorded,
    },
    property::PropertyPath,
    provider::Provider,
    review::effects::{self, Update},
    terminal::{one_line, some_lines},
};

const MAX_ADDITIONS: usize = 10;

/// The new state, and the inputs with the live value in each field that has drifted.
pub async fn follow(provider: &Provider, call: &Call, mut old: State, given: Inputs, live: Object) -> (State, Inputs) {
    normalize(&mut old.inputs);
    // A resource that was only read has no inputs of its own, and a Patch answers for its own fields alone.
    let is_managed = given.object.at("/metadata").is_some();
    let is_patch = given.is_patch(&call.urn);
    if is_managed && drift::is_in_doubt(&old) && !is_admission(provider, call, &old, &given.object).await {
        old.inputs = Object::default();
    }
    let is_ahead = is_managed && unrecorded::has_write(&old, &live) && !unrecorded::is_settled(&old, &live);
    old.last_ready = LastReady::after_refresh(&old, &live, is_ahead).filter(|_| is_managed && !is_patch);
    old.has_unrecorded_write = is_ahead;
    let state = drift::follow(old, given.object.clone(), live);
    if is_managed && !is_patch {
        warn_of_additions(call, state.declared.as_ref().unwrap_or(&given.object), &state.live);
    }
    let secrets = given.secrets.carried_over(given.object.value(), state.inputs.value());
    let inputs =
        Inputs { object: state.inputs.clone(), secrets: secrets.union(state.secrets.outside(given.object.value())) };
    (state, inputs)
}

/// In the preview of an update: the hand edits that it undoes, and for a review whether Pods restart. `tried` is the
/// answer to its dry run.
pub async fn foresee(
    operation: &Operation<'_>,
    cluster: &Cluster,
    (old, ignored): (&State, &[PropertyPath]),
    tried: Option<&Object>,
) {
    let Operation { provider, call, inputs, is_patch, manager, .. } = operation;
    let read;
    let live = match tried {
        _ if provider.previewer().is_none() => return,
        // A dry run answers with the version that it has met.
        Some(tried) if tried.resource_version() == old.live.resource_version() => &old.live,
        // The dry run may have found that the cluster does not answer.
        None if !inputs.has_unknowns() && provider.review().is_none() => return,
        _ => {
            let Some(Ok(Some(live))) = call.cancel.run_until_cancelled(cluster.get(&old.live.reference())).await else {
                return;
            };
            read = live;
            &read
        }
    };
    let merged = || {
        let mut wanted = inputs.object.clone();
        keep_live_values(&mut wanted, live, ignored, None);
        merge::merged(&old.inputs, &wanted, live, &[])
    };
    let written = &tried.cloned().unwrap_or_else(merged);
    let update = Update { before: &old.inputs, live, written };
    if let Some(restart) = provider.review().and_then(|_| update.restart()) {
        provider.note(call, || restart);
    }
    let mut undone = update.undone(Some(&inputs.object).filter(|_| !is_patch));
    undone.retain(|it| it.manager.as_ref().is_none_or(|its| its != manager && its != old.manager()));
    if !undone.is_empty() {
        provider.tell(call, effects::hand_edit(live.reference(), Some(&undone)));
    }
}

/// Whether a dry run shows that writing the inputs again would leave the stored object as it is.
async fn is_admission(provider: &Provider, call: &Call, old: &State, given: &Object) -> bool {
    let Ok(cluster) = provider.cluster() else { return false };
    let editor = Editor { old, manager: old.manager(), is_patch: false, is_server_side: false, ignored: &[] };
    let merged = merge::merged(given, &editor.edit(given, &old.live).body, &old.live, &[]);
    let mut patch = Object::new(merge::patch(&old.live, &merged));
    patch.remove(&["metadata", "resourceVersion"]);
    let (target, options) = (old.live.reference(), WriteOptions { dry_run: true, ..WriteOptions::default() });
    let tried = call.cancel.run_until_cancelled(cluster.patch(&target, Patch::Merge, &patch, &options)).await;
    let altered = drift::altered(&old.inputs, &old.live);
    tried.and_then(Result::ok).is_some_and(|written| drift::agree(&old.inputs, &altered, [&old.live, &written.object]))
}

fn warn_of_additions(call: &Call, inputs: &Object, live: &Object) {
    let found = additions(inputs, live);
    if found.is_empty() {
        return;
    }
    let lines =
        some_lines("\n  ", found.iter().map(|it| format!("added: {}", one_line(&it.to_string()))), MAX_ADDITIONS);
    let next = match (inputs.flag(REMOVE_DRIFT), unwanted(inputs, live, &[]).len() == found.len()) {
        (true, true) => format!("the next update removes what ignoreChanges does not name, because of {REMOVE_DRIFT}"),
        (true, false) => "add it to the program. What cannot change in place stays otherwise".to_owned(),
        (false, _) => {
            format!("add it to the program, or have updates remove it with the annotation {REMOVE_DRIFT}: \"true\"")
        }
    };
    call.reporter.warn(format!("{} has what the program does not{lines}\n  next:  {next}", live.reference()));
}
