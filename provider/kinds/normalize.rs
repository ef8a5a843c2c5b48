//! Brings inputs into the form in which the API server returns them, so that spelling alone is never a diff.

use base64::{Engine, engine::general_purpose::STANDARD};
use serde_json::{Map, Value};

use super::api_types::{Field, Shape, Zero};
use crate::{
    object::{Object, Quantity},
    property::value::{is_unknown, unknown},
};

const SERVER_METADATA: [&str; 8] = [
    "creationTimestamp",
    "deletionGracePeriodSeconds",
    "deletionTimestamp",
    "generation",
    "managedFields",
    "resourceVersion",
    "selfLink",
    "uid",
];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Form {
    /// As the server would print it. The Go provider stores inputs in this form.
    Stored,
    /// Without anything that means the same as its absence.
    Comparable,
    /// That, and without fields that the API type lacks.
    Strict,
}

/// The form in which inputs are stored and sent.
pub fn normalize(object: &mut Object) {
    let gvk = object.gvk();
    remove_server_metadata(object);
    if gvk.is_crd() {
        object.remove(&["status"]);
        if object.bool_at("/spec/preserveUnknownFields") == Some(false) {
            object.remove(&["spec", "preserveUnknownFields"]);
        }
        return;
    }
    if gvk.is("", "Secret") {
        encode_string_data(object);
    }
    rewrite(object.value_mut(), Shape::of(&gvk), Form::Stored);
}

/// A form in which two objects are equal exactly when the server takes them to be.
pub fn comparable(mut object: Object) -> Object {
    normalize(&mut object);
    let shape = Field::root(&object.gvk()).shape;
    rewrite(object.value_mut(), shape, Form::Comparable);
    object
}

/// What the server would keep of one part of an object.
pub fn essence(value: &mut Value, shape: Shape) {
    rewrite(value, shape, Form::Strict);
}

pub fn remove_server_metadata(object: &mut Object) {
    for key in SERVER_METADATA {
        object.remove(&["metadata", key]);
    }
}

/// The server never returns `stringData`: it moves each entry into `data`.
fn encode_string_data(secret: &mut Object) {
    match secret.remove(&["stringData"]) {
        Some(Value::Object(entries)) if entries.values().all(|it| it.is_string() || it.is_null()) => {
            for (key, text) in entries {
                let encoded =
                    STANDARD.encode(crate::object::literal::unescaped_text(text.as_str().unwrap_or_default()));
                secret.set(&["data", &key], if is_unknown(&text) { text } else { encoded.into() });
            }
        }
        Some(whole) if is_unknown(&whole) => secret.set(&["data"], unknown()),
        None | Some(Value::Null) => {}
        // It is malformed, and the server says how.
        Some(other) => secret.set(&["stringData"], other),
    }
}

fn rewrite(value: &mut Value, shape: Shape, form: Form) {
    match (shape, &mut *value) {
        (Shape::Any | Shape::Scalar, _) => {}
        (Shape::Quantity | Shape::Amount, _) => {
            if let Ok(quantity) = Quantity::from_value(value) {
                let rounded = matches!(shape, Shape::Amount) && form != Form::Stored;
                *value = if rounded { quantity.rounded_to_milli() } else { quantity }.to_string().into();
            }
        }
        (Shape::Bytes, Value::String(text)) if text.contains(['\r', '\n']) => {
            let joined = text.replace(['\r', '\n'], "");
            if STANDARD.decode(&joined).is_ok() {
                *text = joined;
            }
        }
        (Shape::List(_), Value::Array(items)) => {
            let item_shape = shape.item();
            items.iter_mut().for_each(|item| rewrite(item, item_shape, form));
        }
        (Shape::Map(_), Value::Object(map)) => rewrite_fields(map, shape, form),
        (Shape::Struct(type_), Value::Object(map)) => {
            rewrite_fields(map, shape, form);
            if form != Form::Stored {
                settle_empty_fields(map, type_.name());
            }
        }
        (Shape::Custom, Value::Object(map)) => {
            let metadata = Field { shape, ..Field::OPAQUE }.child("metadata");
            map.get_mut("metadata").into_iter().for_each(|value| rewrite(value, metadata.shape, form));
        }
        _ => {}
    }
}

fn rewrite_fields(map: &mut Map<String, Value>, shape: Shape, form: Form) {
    map.retain(|key, value| {
        let Some(field) = shape.field(key) else { return form != Form::Strict };
        if value.is_null() {
            // The server reads a null entry of a map of strings as an empty one.
            let is_text_entry = matches!((shape, field.shape), (Shape::Map(_), Shape::Scalar | Shape::Bytes));
            *value = "".into();
            return is_text_entry;
        }
        rewrite(value, field.shape, form);
        match field.zero {
            Zero::Distinct => true,
            Zero::Written if form == Form::Stored => true,
            Zero::Written | Zero::Omitted => !is_zero(value, field.shape),
        }
    });
}

/// What the server makes of an empty value, where its type does not tell.
fn settle_empty_fields(map: &mut Map<String, Value>, type_name: &str) {
    if type_name == "RoleRef" {
        map.entry("apiGroup").or_insert_with(|| "rbac.authorization.k8s.io".into());
    }
    let discarded = match type_name {
        "Container" => "restartPolicy",
        "PodSpec" => "hostnameOverride",
        "ServiceSpec" => "sessionAffinityConfig",
        _ => return,
    };
    if map.get(discarded).is_some_and(|it| it == "" || it.as_object().is_some_and(Map::is_empty)) {
        map.remove(discarded);
    }
}

fn is_zero(value: &Value, shape: Shape) -> bool {
    match (value, shape) {
        (Value::Bool(flag), Shape::Scalar) => !flag,
        (Value::Number(number), Shape::Scalar | Shape::Any) => number.as_f64() == Some(0.0),
        (Value::String(text), Shape::Scalar | Shape::Bytes) => text.is_empty(),
        (Value::Array(items), Shape::List(_)) => items.is_empty(),
        (Value::Object(map), Shape::Map(_) | Shape::Struct(_)) => map.is_empty(),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::property::value::UNKNOWN;

    fn normalized(value: Value) -> Value {
        let mut object = Object::new(value);
        normalize(&mut object);
        object.into_value()
    }

    fn pod(spec: Value) -> Value {
        json!({"apiVersion": "v1", "kind": "Pod", "spec": spec})
    }

    #[test]
    fn quantities_are_canonical_and_only_meaningless_zeros_go() {
        let given = pod(json!({
            "hostNetwork": false, "automountServiceAccountToken": false, "volumes": [], "securityContext": {},
            "containers": [{"env": [{"name": "A", "value": ""}], "resources": {"limits": {"cpu": 0.5, "memory": "1024Mi"}}}],
        }));
        let wanted = pod(json!({
            "automountServiceAccountToken": false, "securityContext": {},
            "containers": [{"env": [{"name": "A"}], "resources": {"limits": {"cpu": "500m", "memory": "1Gi"}}}],
        }));
        assert_eq!(normalized(given), wanted);
    }

    #[test]
    fn an_unknown_does_not_keep_the_rest_from_being_normalized() {
        let given =
            pod(json!({"hostname": UNKNOWN, "volumes": UNKNOWN, "overhead": {"cpu": "1000m", "memory": UNKNOWN}}));
        let wanted = pod(json!({"hostname": UNKNOWN, "volumes": UNKNOWN, "overhead": {"cpu": "1", "memory": UNKNOWN}}));
        assert_eq!(normalized(given), wanted);
    }

    #[test]
    fn string_data_becomes_data() {
        let given = json!({
            "apiVersion": "v1", "kind": "Secret", "metadata": {"uid": "u"},
            "data": {"a": "b2xk", "wrapped": "YW\nJj\n", "bad": "!\n"}, "stringData": {"a": "new", "later": UNKNOWN},
        });
        let data = json!({"a": "bmV3", "wrapped": "YWJj", "bad": "!\n", "later": UNKNOWN});
        assert_eq!(normalized(given), json!({"apiVersion": "v1", "kind": "Secret", "metadata": {}, "data": data}));
    }

    #[test]
    fn a_custom_resource_keeps_its_spelling() {
        let given =
            json!({"apiVersion": "example.com/v1", "kind": "Pod", "spec": {"volumes": [], "cpu": 0.5}, "status": {}});
        assert_eq!(normalized(given.clone()), given);
    }
}
