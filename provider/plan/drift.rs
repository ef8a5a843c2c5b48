//! Tells what others have changed in an object from what admission made of the resource's own write.
//!
//! A state's inputs are the program's, with each field that someone has since changed at its live value. Where they
//! still differ from the live object, admission is the cause. The Go provider also stores the inputs of an update that
//! was refused, so only a state that says so can be trusted with that.

use serde_json::Value;

use super::{placeholder, state::State};
use crate::{
    fields::{
        pairing::{contains, items, locate_roughly, parts},
        prune::{Admission, prune},
    },
    kinds::{
        api_types::{Field, Shape},
        replacement,
    },
    object::Object,
    ownership::{our_fields, owning_entries},
    property::PropertyPath,
};

/// The fields of the inputs that the live object has otherwise or not at all, and the atomic lists that it has longer.
pub fn altered(inputs: &Object, live: &Object) -> Vec<PropertyPath> {
    let mut found = Vec::new();
    visit(inputs.value(), live.value(), Field::root(&inputs.gvk()), &mut PropertyPath::default(), &mut found);
    found
}

fn visit(given: &Value, live: &Value, field: Field, path: &mut PropertyPath, found: &mut Vec<PropertyPath>) {
    match (given, live) {
        _ if given == live => {}
        (Value::Array(_), _) if field.merge_key.is_none() && items(given).len() != items(live).len() => {
            found.push(path.clone())
        }
        (Value::Object(_), Value::Object(_)) | (Value::Array(_), Value::Array(_)) => {
            for part in parts(given, [live], field) {
                path.0.push(part.segment);
                visit(part.value, part.others[0], part.field, path, found);
                path.0.pop();
            }
        }
        _ if contains(live, given, field) => {}
        _ => found.push(path.clone()),
    }
}

/// The fields of a custom resource that the server dropped because its CRD lacked them. A webhook's would be owned.
pub fn undeclared(state: &State) -> Vec<PropertyPath> {
    let State { inputs, live, .. } = state;
    if !matches!(Shape::of(&inputs.gvk()), Shape::Any) || live.uid().is_empty() {
        return Vec::new();
    }
    let is_dropped = |path: &PropertyPath| {
        let is_typed = ["metadata", "status"].iter().any(|key| PropertyPath::of_keys(&[key]).covers(path));
        !is_typed && path.get(live.value()).is_none() && owning_entries(live, inputs.value(), path).is_empty()
    };
    altered(inputs, live).into_iter().filter(is_dropped).collect()
}

/// Whether sending the stored inputs again might change the stored object. Only the server can tell then.
pub fn is_in_doubt(state: &State) -> bool {
    if state.is_admitted {
        return !undeclared(state).is_empty();
    }
    // The Go provider replaces for these, so none of them comes from a refused update.
    let replacing = replacement::expected_fields(&state.live, &state.inputs);
    altered(&state.inputs, &state.live).iter().any(|path| !replacing.iter().any(|field| field.covers(path)))
}

/// Whether two copies of an object have the same at each of these paths of the inputs.
pub fn agree(inputs: &Object, paths: &[PropertyPath], copies: [&Object; 2]) -> bool {
    paths.iter().all(|path| {
        let place = |copy: &Object| locate_roughly(path, inputs.value(), copy.value(), Field::root(&inputs.gvk()));
        let [one, other] = copies.map(|copy| place(copy).and_then(|it| it.get(copy.value())));
        one == other
    })
}

/// `given`, with the value of `live` in each field that someone has changed since the state's write.
pub fn applied_to(given: &Object, live: &Object, state: &State) -> Object {
    let is_plain = state.is_admitted || altered(&state.inputs, &state.live).is_empty();
    let owned = (!is_plain).then(|| our_fields(&state.live, state.manager()));
    let admission = Admission { sent: state.inputs.value(), stored: owned.as_ref().unwrap_or(state.live.value()) };
    prune(live.value(), given.value(), admission, Field::root(&given.gvk())).into()
}

/// Brings a state up to a newer copy of its object. `given` are the inputs that the engine has for it.
pub fn follow(state: State, given: Object, live: Object) -> State {
    // The engine has the inputs that the last refresh returned, unless the program has since come to agree with them.
    let declared = state.declared.clone().filter(|_| altered(&state.inputs, &given).is_empty()).unwrap_or(given);
    let mut unfilled = None;
    for filled in placeholder::filled(&declared, &live, &state) {
        let copy: &mut Object = unfilled.get_or_insert_with(|| live.clone());
        if let Some((empty, value)) =
            filled.in_inputs.get(declared.value()).zip(filled.in_live.get_mut(copy.value_mut()))
        {
            *value = empty.clone();
        }
    }
    let mut inputs = applied_to(&declared, unfilled.as_ref().unwrap_or(&live), &state);
    // A cluster-scoped object whose scope was unknown at first has a namespace in its inputs alone.
    if let (None, Some(namespace)) = (live.namespace(), declared.namespace()) {
        inputs.set(&["metadata", "namespace"], namespace);
    }
    let is_needed = replacement::holds(&live.gvk()).is_some() && !live.gvk().is_crd();
    let declared = Some(declared).filter(|it| is_needed && !altered(it, &inputs).is_empty());
    State { live, inputs, declared, is_admitted: true, ..state }
}
