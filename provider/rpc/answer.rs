//! Whether an answer can hold a secret that only another provider was given.

use serde_json::Value;

use crate::{
    lifecycle::Failure,
    property::{INPUTS, Properties, value},
    secrets::Markable,
};

/// What the API server itself sets in every object. The keys in `managedFields` are those of the other fields.
const SERVER_METADATA: [&str; 5] = ["creationTimestamp", "generation", "managedFields", "resourceVersion", "uid"];

pub fn may_hold_copies<T: Markable>(answer: &mut Result<T, Failure>) -> bool {
    answer.as_mut().map_or(true, |answer| !answer.live_properties().iter().all(|state| has_only_its_inputs(state)))
}

fn has_only_its_inputs(state: &Properties) -> bool {
    let Some(inputs) = state.get(INPUTS) else { return false };
    state.0.iter().all(|(key, live)| match (key.as_str(), live) {
        // Our own notes, and the default of a Secret.
        _ if key.starts_with("__") || (key == "type" && live == "Opaque") => true,
        ("metadata", Value::Object(metadata)) => metadata.iter().all(|(field, live)| {
            SERVER_METADATA.contains(&field.as_str()) || is_given_or_marked(live, &inputs[key][field])
        }),
        _ => is_given_or_marked(live, &inputs[key]),
    })
}

fn is_given_or_marked(live: &Value, given: &Value) -> bool {
    match live {
        _ if value::is_secret(live) || live == given => true,
        Value::Object(map) => map.iter().all(|(key, it)| given.get(key).is_some_and(|to| is_given_or_marked(it, to))),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::object::json::overlay;

    #[test]
    fn only_what_others_have_put_in_an_object_can_be_a_copy() {
        let inputs = json!({"kind": "Secret", "metadata": {"name": "a", "labels": {"app": "web"}}});
        for (added, may_hold) in [
            (json!({"type": "Opaque", "metadata": {"uid": "1"}, "data": value::secret(json!({"a": "b"}))}), false),
            (json!({"metadata": {"labels": {"app": "changed"}}}), true),
            (json!({"metadata": {"labels": {"added": value::secret(json!("b"))}}}), true),
            (json!({"metadata": {"annotations": {"a": "b"}}}), true),
            (json!({"status": {"message": "b"}}), true),
        ] {
            let mut state = json!({INPUTS: inputs});
            [inputs.clone(), added.clone()].into_iter().for_each(|it| overlay(&mut state, it));
            assert_eq!(may_hold_copies(&mut Ok(Properties::from_value(state))), may_hold, "{added}");
        }
        assert!(may_hold_copies(&mut Ok(Properties::from_value(inputs))));
    }
}
