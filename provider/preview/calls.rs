//! What the checks of a preview need to know of the calls that are not a previewed write.

use super::Previewer;
use crate::{
    call::Call,
    lifecycle::{Diff, Failure},
    object::ObjectRef,
    ownership::declaration::{Declaration, Stage},
    register::Previewed,
    review::{Finding, Kind},
};

/// A resource that is checked as new, after it was checked with its old inputs, is being replaced.
pub fn checked_as_new(previewer: Option<Previewer<'_>>, call: &Call) {
    if let Some(previewer) = previewer
        && let Some(earlier) = previewer.register.declaration(&call.urn).filter(|it| it.stage == Stage::Kept)
    {
        previewer.may_replace(&call.urn, owned(earlier));
    }
}

/// `stored` is what the state declares.
pub fn diffed(previewer: Option<Previewer<'_>>, call: &Call, stored: Declaration, diff: &Diff) {
    let Some(previewer) = previewer else { return };
    // Without a Check, the engine is asking whether it goes with something that is deleted first.
    let is_checked = previewer.register.declaration(&call.urn).is_some_and(|it| it.stage == Stage::Kept);
    if diff.replaces() || !is_checked {
        previewer.may_replace(&call.urn, owned(stored));
    } else if diff.changes.is_empty() && !stored.is_patch {
        previewer.leaves(&stored.objects);
    }
}

fn owned(declaration: Declaration) -> Vec<ObjectRef> {
    if declaration.is_patch { Vec::new() } else { declaration.objects }
}

/// Under a review a write that the preview refuses is a finding, and the engine goes on to show the rest.
pub fn unless_noted(previewer: Option<Previewer<'_>>, call: &Call, failure: Failure) -> Result<(), Failure> {
    let under_review = previewer.and_then(|it| Some((it, it.preview.review.as_ref()?)));
    let (Some((previewer, review)), Failure::Plain(text)) = (under_review, &failure) else { return Err(failure) };
    let patched = previewer.register.declaration(&call.urn).map(|it| it.objects).unwrap_or_default();
    let object = patched.first().filter(|it| !it.gvk.is("helm.sh", "Release")).cloned();
    match &object {
        Some(object) => {
            previewer.preview.planned.write().blur(object);
            previewer.register.tell_previewed(call.urn.as_str(), Previewed { patched, ..Previewed::default() });
        }
        None => previewer.cannot_see(call.urn.as_str(), None),
    }
    review.add(Finding::new(Kind::PreviewFailed, object, text).of(&call.urn));
    Ok(())
}

/// After a failure the engine stops, and may never show the rest of the program.
pub fn failed(previewer: Option<Previewer<'_>>, urn: &str) {
    previewer.into_iter().for_each(|previewer| previewer.see_part(urn));
}
