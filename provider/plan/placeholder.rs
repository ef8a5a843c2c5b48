//! Empty values that a program sets only so that someone else can fill them, as in a TLS Secret or a `caBundle`.

use serde_json::Value;

use super::state::State;
use crate::{
    fields::pairing::{locate, parts},
    kinds::api_types::Field,
    object::{Object, json::text},
    ownership::{is_ours, is_person, is_written_by_pulumi, owning_entries},
    property::{PropertyPath, Segment},
};

/// A line break in base64, which manifests put where an empty `caBundle` would be refused.
const EMPTY_BUNDLE: &str = "Cg==";

pub struct Placeholder {
    pub in_inputs: PropertyPath,
    pub in_live: PropertyPath,
}

/// The placeholders of `inputs` that others have filled. What a person has typed over an empty value is drift like
/// any other, unless it may be a credential.
pub fn filled(inputs: &Object, live: &Object, state: &State) -> Vec<Placeholder> {
    let (root, mut paths) = (Field::root(&live.gvk()), Vec::new());
    visit(inputs.value(), live.value(), root, &PropertyPath::default(), &mut paths);
    // All of an imported object is someone else's, and its program may mean to empty a value.
    let (manager, declared) = (state.manager(), state.declared().value());
    paths.retain(|path| path.get(declared) == path.get(inputs.value()) || is_written_by_pulumi(live, Some(manager)));
    let placeholder = |in_inputs: PropertyPath| {
        let in_live = locate(&in_inputs, inputs.value(), live.value(), root)?;
        let owners = owning_entries(live, live.value(), &in_live);
        (!owners.is_empty()
            && owners.iter().all(|(entry, _)| !is_ours(entry, manager) && may_fill(live, &in_live, entry)))
        .then_some(Placeholder { in_inputs, in_live })
    };
    paths.into_iter().filter_map(placeholder).collect()
}

/// Whether what the manager of this entry has put into a placeholder is there by design.
pub fn may_fill(live: &Object, path: &PropertyPath, entry: &Value) -> bool {
    live.gvk().is("", "Secret") || is_bundle(path) || !is_person(text(&entry["manager"]))
}

pub fn is_bundle(path: &PropertyPath) -> bool {
    matches!(path.0.last(), Some(Segment::Key(key)) if key == "caBundle")
}

fn visit(given: &Value, live: &Value, field: Field, path: &PropertyPath, found: &mut Vec<PropertyPath>) {
    if given == live || live.is_null() {
        return;
    }
    if given == "" || (given == EMPTY_BUNDLE && is_bundle(path)) {
        found.push(path.clone());
    }
    for part in parts(given, [live], field) {
        visit(part.value, part.others[0], part.field, &path.join(part.segment), found);
    }
}
