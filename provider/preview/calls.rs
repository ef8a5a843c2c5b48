//! What the checks of a preview need to know of the calls that are not a previewed write.

use super::Previewer;
use crate::{
    call::Call,
    lifecycle::{Diff, Failure},
    object::ObjectRef,
    ownership::declaration::{Declaration, Stage},
    preview::uses,
    property::Properties,
};

/// A resource that is checked as new, after it was checked with its old inputs, is being replaced.
pub fn checked_as_new(previewer: Option<Previewer<'_>>, call: &Call) {
    if let Some(previewer) = previewer
        && let Some(earlier) = previewer.register.declaration(&call.urn).filter(|it| it.stage == Stage::Kept)
    {
        previewer.may_replace(&call.urn, owned(earlier));
    }
}

/// `stored` is what the state declares, and `uses` what it lists.
pub fn diffed(previewer: Option<Previewer<'_>>, call: &Call, stored: Declaration, uses: Vec<ObjectRef>, diff: &Diff) {
    let Some(previewer) = previewer else { return };
    // Without a Check, the engine is asking whether it goes with something that is deleted first.
    let is_checked = previewer.register.declaration(&call.urn).is_some_and(|it| it.stage == Stage::Kept);
    if diff.replaces() || !is_checked {
        previewer.may_replace(&call.urn, owned(stored));
    } else if diff.changes.is_empty() && !stored.is_patch {
        previewer.leaves(&stored.objects);
    }
    if is_checked {
        previewer.remember_uses(&call.urn, uses);
    }
}

fn owned(declaration: Declaration) -> Vec<ObjectRef> {
    if declaration.is_patch { Vec::new() } else { declaration.objects }
}

/// Before an object is written.
pub fn writing(previewer: Option<Previewer<'_>>, call: &Call, inputs: &Properties) {
    previewer.into_iter().for_each(|previewer| previewer.remember_uses(&call.urn, uses::of_inputs(inputs)));
}

/// `state` picks the state out of a write's answer.
pub fn written<T>(
    previewer: Option<Previewer<'_>>,
    call: &Call,
    mut result: Result<T, Failure>,
    state: impl FnOnce(&mut T) -> &mut Properties,
) -> Result<T, Failure> {
    let stored = match &mut result {
        Ok(answer) => Some(state(answer)),
        Err(Failure::Partial(partial)) => Some(&mut partial.state),
        Err(Failure::Plain(_)) => None,
    };
    if let Some((previewer, state)) = previewer.zip(stored)
        && !previewer.register.declaration(&call.urn).is_some_and(|it| it.is_patch)
    {
        previewer.store_uses(&call.urn, state);
    }
    result
}

/// After a failure the engine stops, and may never show the rest of the program.
pub fn failed(previewer: Option<Previewer<'_>>, urn: &str) {
    previewer.into_iter().for_each(|previewer| previewer.cannot_see(urn));
}
