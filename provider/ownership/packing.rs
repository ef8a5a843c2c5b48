//! A state holds its `fieldsV1` as one line of text. As a tree they are much of its size, and an engine with a
//! self-managed backend writes the whole state at each step.

use serde_json::Value;

use crate::{
    object::json,
    property::{Properties, Secrets, value},
};

const KEY: &str = "__fields";

/// After the state's secrets are marked: a set with one among its keys stays as it is.
pub fn pack(state: &mut Properties) {
    let take = |entry: &mut Value| {
        let is_plain = Secrets::of(entry) == Secrets::None;
        entry.as_object_mut().filter(|_| is_plain).and_then(|it| it.remove("fieldsV1")).unwrap_or_default()
    };
    let entries = state.0.get_mut("metadata").and_then(|it| it.get_mut("managedFields")?.as_array_mut());
    let sets: Vec<_> = entries.into_iter().flatten().map(take).collect();
    if sets.iter().any(Value::is_object) {
        state.0.insert(KEY.to_owned(), Value::Array(sets).to_string().into());
    }
}

pub fn unpack(mut state: Properties) -> Properties {
    let sets = state.0.remove(KEY).and_then(|it| json::parse(value::unwrapped(&it).as_str()?.as_bytes()).ok());
    // `additionalSecretOutputs` can have marked it since.
    let metadata =
        state.0.get_mut("metadata").and_then(|it| if value::is_secret(it) { it.get_mut("value") } else { Some(it) });
    let entries = metadata.and_then(|it| it.get_mut("managedFields")?.as_array_mut());
    if let (Some(Value::Array(sets)), Some(entries)) = (sets, entries) {
        for (entry, set) in entries.iter_mut().zip(sets).filter(|(_, set)| set.is_object()) {
            entry.as_object_mut().map(|it| it.entry("fieldsV1").or_insert(set));
        }
    }
    state
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn each_set_returns_to_its_entry_and_a_secret_one_never_leaves_it() {
        let hidden = json!({"manager": "b", "fieldsV1": value::secret(json!({"k:{\"name\":\"hunter2\"}": {}}))});
        let entries = json!([{"manager": "a", "fieldsV1": {"f:data": {}}}, hidden, {"manager": "c"}]);
        let whole = Properties::from_value(json!({"metadata": {"managedFields": entries}}));
        let mut packed = whole.clone();
        pack(&mut packed);
        assert_eq!(packed.0[KEY], r#"[{"f:data":{}},null,null]"#);
        assert_eq!(packed.0["metadata"]["managedFields"], json!([{"manager": "a"}, hidden, {"manager": "c"}]));
        assert_eq!(unpack(packed.clone()).0, whole.0);

        packed.0["metadata"] = value::secret(packed.0["metadata"].take());
        assert_eq!(value::unwrapped(&unpack(packed).0["metadata"]), &whole.0["metadata"]);
    }
}
