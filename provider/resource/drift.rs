//! What a refresh makes of the changes that others have made to an object.

use crate::{
    call::Call,
    cluster::{Patch, WriteOptions},
    fields::merge,
    kinds::normalize::normalize,
    object::{Object, annotation::REMOVE_DRIFT},
    ownership::additions::additions,
    plan::{
        drift,
        edit::{Editor, unwanted},
        inputs::Inputs,
        state::State,
        unrecorded,
    },
    provider::Provider,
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
    old.has_unrecorded_write = is_managed && unrecorded::has_write(&old, &live);
    let state = drift::follow(old, given.object.clone(), live);
    if is_managed && !is_patch {
        warn_of_additions(call, state.declared.as_ref().unwrap_or(&given.object), &state.live);
    }
    let secrets = given.secrets.carried_over(given.object.value(), state.inputs.value());
    let inputs =
        Inputs { object: state.inputs.clone(), secrets: secrets.union(state.secrets.outside(given.object.value())) };
    (state, inputs)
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
