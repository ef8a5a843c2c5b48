//! The fields of a resource that the server would drop. They stay in its inputs, by which a later run knows that they
//! are not new, and are left out of what is sent.

use super::{memory::MEMORY, operation::Operation};
use crate::{
    call::Call,
    fields::prune::remove_paths,
    kinds::{
        api_types::is_built_in,
        lint::{Lints, UnknownField},
    },
    object::Object,
    plan::{drift, state::State, strays},
    provider::Provider,
    write::{
        Writer,
        dropped_fields::{DroppedFields, Strictness},
    },
};

fn strictness(call: &Call) -> Strictness<'static> {
    let is_of_chart = call.urn.as_str().split("::").nth(2).is_some_and(|types| types.contains("kubernetes:helm.sh/"));
    if is_of_chart { Strictness::Chart { crds: &[] } } else { Strictness::All }
}

pub fn warn(call: &Call, field: &UnknownField) {
    call.reporter.warn(format!("{field}; it is ignored"));
}

/// In a Diff, which comes before the delete of a replacement. Takes those of a built-in kind out of `new`.
pub async fn check_change(
    provider: &Provider,
    call: &Call,
    old: &State,
    new: &mut Object,
) -> Result<(), DroppedFields> {
    let mut dropped = Vec::new();
    if let (false, Ok(writer)) = (Lints::of(new).unknown_fields.is_empty(), Writer::new(provider, call, true)) {
        dropped = writer.check_fields(Some(&strays::last_declared(old, new)), new, strictness(call)).await?;
    }
    if !dropped.is_empty() || !drift::undeclared(old).is_empty() {
        MEMORY.note_dropped_fields(&call.urn);
    }
    dropped.iter().for_each(|field| warn(call, field));
    remove_paths(new.value_mut(), &dropped.into_iter().map(|it| it.path).collect::<Vec<_>>());
    Ok(())
}

/// Before the write of a Create or an Update, and in its preview.
pub async fn check_write(operation: &mut Operation<'_>, old: Option<&State>) -> Result<(), DroppedFields> {
    let (Operation { provider, call, preview, .. }, new) = (&*operation, &operation.inputs.object);
    let is_custom = !is_built_in(&new.gvk());
    let is_suspect = is_custom || !Lints::of(new).unknown_fields.is_empty();
    let (true, Ok(cluster)) = (is_suspect, operation.cluster()) else { return Ok(()) };
    let before = match old {
        Some(old) => Some(strays::last_declared(old, new)),
        None => MEMORY.had_dropped_fields(&call.urn).then(|| new.clone()),
    };
    let dropped = match operation.writer(&cluster).check_fields(before.as_ref(), new, strictness(call)).await {
        Err(_) if *preview && is_custom && provider.may_change_crd(&new.gvk()) => return Ok(()),
        result => result?,
    };
    // The Diff has spoken of the others.
    let is_news = |field: &&UnknownField| before.is_none() || (is_custom && field.is_added(before.as_ref(), new));
    dropped.iter().filter(is_news).for_each(|field| warn(call, field));
    operation.dropped = dropped.into_iter().map(|it| it.path).collect();
    Ok(())
}
