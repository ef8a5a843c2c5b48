//! The first release of this provider took the fields that a built-in kind lacks out of the inputs that it stored.

use serde_json::Value;

use super::state::State;
use crate::{
    fields::pairing::locate_roughly,
    kinds::{api_types::Field, lint::Lints},
    object::Object,
    property::Segment,
};

/// What the program had at the last write. Where the state may lack such a field, the field counts as old, unless the
/// map that holds it is new or has lost another.
pub fn last_declared(state: &State, new: &Object) -> Object {
    let mut old = if state.inputs.kind().is_empty() { new } else { state.declared() }.clone();
    let unknown = if state.has_whole_inputs { Vec::new() } else { Lints::of(new).unknown_fields };
    for mut parent in unknown.into_iter().map(|field| field.path) {
        let place = |parent: &_| locate_roughly(parent, new.value(), old.value(), Field::root(&new.gvk()));
        if let Some(Segment::Key(key)) = parent.0.pop()
            && let Some((now, place)) = parent.get(new.value()).zip(place(&parent))
            && let Some(Value::Object(then)) = place.get_mut(old.value_mut())
            && then.keys().all(|it| now.get(it).is_some())
        {
            then.insert(key.clone(), now[&key].clone());
        }
    }
    old
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_field_that_an_older_state_may_lack_is_old_unless_it_has_taken_the_place_of_another() {
        let policy = |rules| -> Object {
            json!({"apiVersion": "networking.k8s.io/v1", "kind": "NetworkPolicy", "spec": {"ingress": rules}}).into()
        };
        let new = policy(json!([{"form": [{}], "ports": [{}]}]));
        for (stored, has_whole_inputs, is_added) in [
            (json!([{"ports": [{}]}]), false, false),
            (json!([{"ports": [{}]}]), true, true),
            (json!([{"from": [{}], "ports": [{}]}]), false, true),
            (json!([]), false, true),
        ] {
            let state = State { inputs: policy(stored.clone()), has_whole_inputs, ..State::default() };
            let found = Lints::of(&new).unknown_fields[0].is_added(Some(&last_declared(&state, &new)), &new);
            assert_eq!(found, is_added, "{stored} {has_whole_inputs}");
        }
    }
}
