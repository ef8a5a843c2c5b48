//! The Go provider left the null entries of an object's inputs out before 4.30. Since then they reach the server, which
//! makes one in a map of strings an empty string.

use serde_json::Value;

use crate::{
    kinds::api_types::{Field, Shape},
    object::Object,
    property::{PropertyPath, Segment},
};

/// Takes out of a Patch the null entries of its maps of strings, such as labels. It removes those from its object.
pub fn take_removals(patch: &mut Object) -> Vec<PropertyPath> {
    fn take(value: &mut Value, field: Field, path: &PropertyPath, found: &mut Vec<PropertyPath>) {
        let Value::Object(map) = value else { return };
        map.retain(|key, item| {
            let (inner, path) = (field.child(key), path.join(Segment::Key(key.clone())));
            take(item, inner, &path, found);
            let is_entry = matches!((field.shape, inner.shape), (Shape::Map(_), Shape::Scalar | Shape::Bytes));
            let is_removal = is_entry && item.is_null();
            found.extend(is_removal.then_some(path));
            !is_removal
        });
    }
    let (root, mut found) = (Field::root(&patch.gvk()), Vec::new());
    take(patch.value_mut(), root, &PropertyPath::default(), &mut found);
    let string_data = Segment::Key("stringData".to_owned());
    found.iter_mut().filter(|it| it.0[0] == string_data).for_each(|it| it.0[0] = Segment::Key("data".to_owned()));
    found
}

/// Sets the entry at one of those paths.
pub fn set(object: &mut Object, path: &PropertyPath, value: Value) {
    let keys = path.0.iter().filter_map(|it| if let Segment::Key(key) = it { Some(key.as_str()) } else { None });
    object.set(&keys.collect::<Vec<_>>(), value);
}

/// Leaves out the nulls that the resource has done without so far, and with an old SDK every new one too.
pub fn leave_out(new: &mut Object, old: Option<&Object>, is_old_sdk: bool) {
    if old.is_some() || is_old_sdk {
        walk(new.value_mut(), old.map_or(&Value::Null, Object::value), is_old_sdk);
    }
}

fn walk(new: &mut Value, old: &Value, is_old_sdk: bool) {
    match new {
        Value::Object(map) => map.retain(|key, item| {
            // A Secret's `stringData` is stored as `data`.
            let stored = old.get(key).or_else(|| old.get("data").filter(|_| key == "stringData"));
            walk(item, stored.unwrap_or(&Value::Null), is_old_sdk);
            !item.is_null() || stored.is_some_and(|stored| !is_old_sdk || stored.is_null() || stored == "")
        }),
        Value::Array(items) => items.iter_mut().enumerate().for_each(|(at, item)| walk(item, &old[at], is_old_sdk)),
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn checked(old: Option<Value>, is_old_sdk: bool) -> Value {
        let mut new = Object::new(json!({"stringData": {"a": null}, "list": [{"b": null}, null]}));
        leave_out(&mut new, old.map(Object::new).as_ref(), is_old_sdk);
        new.into_value()
    }

    #[test]
    fn a_null_stays_what_it_has_been_and_otherwise_follows_the_sdk() {
        let kept = json!({"stringData": {"a": null}, "list": [{"b": null}, null]});
        let left_out = json!({"stringData": {}, "list": [{}, null]});
        for (is_old_sdk, by_sdk) in [(false, &kept), (true, &left_out)] {
            assert_eq!(checked(Some(json!({"list": [{}]})), is_old_sdk), left_out);
            assert_eq!(checked(Some(json!({"data": {"a": ""}, "list": [{"b": null}]})), is_old_sdk), kept);
            assert_eq!(checked(Some(json!({"data": {"a": "x"}, "list": [{"b": 1}]})), is_old_sdk), *by_sdk);
            assert_eq!(checked(None, is_old_sdk), *by_sdk);
        }
    }
}
