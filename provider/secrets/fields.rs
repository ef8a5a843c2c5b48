//! The fields of an object that can be marked on suspicion, each with the name that it goes by.

use serde_json::{Map, Value};

use super::shapes;
use crate::{
    object::json::text,
    property::{INPUTS, value},
};

/// What names or selects an object. A mark on one of these would make ordinary outputs secret.
const NAMING: [&str; 9] =
    ["apiVersion", "kind", "labels", "managedFields", "matchLabels", "name", "namespace", "selector", "uid"];

/// Marks each string and number for whose name and text `is_secret` holds.
///
/// A variable's value goes by the variable's name, and an argument by the flag before it.
pub fn mark(object: &mut Value, is_secret: &mut impl FnMut(&str, &str) -> bool) {
    object.as_object_mut().into_iter().for_each(|fields| mark_in(fields, is_secret));
}

pub(super) fn mark_in(object: &mut Map<String, Value>, is_secret: &mut impl FnMut(&str, &str) -> bool) {
    let is_of_secret = match object.get("kind").map_or("", text) {
        "CustomResourceDefinition" => return,
        kind => kind == "Secret",
    };
    for (key, item) in object {
        match (key.as_str(), item) {
            (_, whole) if value::is_secret(whole) || value::is_unknown(whole) => {}
            (INPUTS, inputs) => mark(inputs, is_secret),
            ("data" | "stringData", _) if is_of_secret => {}
            ("data", Value::Object(data)) => data.iter_mut().for_each(|(key, item)| walk(key, item, is_secret)),
            (key, item) if !NAMING.contains(&key) => walk(key, item, is_secret),
            _ => {}
        }
    }
}

/// Visits the same fields.
pub fn each(object: &Value, visit: &mut impl FnMut(&str, &str)) {
    mark(&mut object.clone(), &mut visiting(visit));
}

/// Visits those of a chart's values.
pub fn each_value(values: &Value, visit: &mut impl FnMut(&str, &str)) {
    walk("", &mut values.clone(), &mut visiting(visit));
}

fn visiting(visit: &mut impl FnMut(&str, &str)) -> impl FnMut(&str, &str) -> bool {
    |name, text| {
        visit(name, text);
        false
    }
}

/// Whether the field is a credential by its name, or has one in its text.
pub fn holds_credential(name: &str, text: &str) -> bool {
    is_credential(name, text) || !shapes::evident(text).is_empty()
}

/// A field called `key` is that of a Secret, a label or a toleration.
pub fn is_credential(name: &str, text: &str) -> bool {
    name != "key" && shapes::is_credential(name, text)
}

fn walk(name: &str, item: &mut Value, is_secret: &mut impl FnMut(&str, &str) -> bool) {
    let found = match &mut *item {
        whole if value::is_secret(whole) || value::is_unknown(whole) => false,
        Value::String(text) => is_secret(name, text),
        Value::Number(number) => is_secret(name, &number.to_string()),
        Value::Array(items) => {
            let mut flag = None;
            for item in items {
                let next = item.as_str().filter(|it| it.starts_with('-')).map(str::to_owned);
                let own = flag.filter(|it: &String| next.is_none() && !it.contains('='));
                walk(own.as_deref().unwrap_or(name), item, is_secret);
                flag = next;
            }
            false
        }
        Value::Object(map) => {
            let variable = map.get("value").and(map.get("name")).and_then(Value::as_str).map(str::to_owned);
            for (key, item) in map.iter_mut().filter(|(key, _)| !NAMING.contains(&key.as_str())) {
                walk(variable.as_deref().filter(|_| key == "value").unwrap_or(key), item, is_secret);
            }
            false
        }
        Value::Null | Value::Bool(_) => false,
    };
    if found {
        *item = value::secret(item.take());
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::property::value::secret;

    #[test]
    fn credentials_are_marked_and_what_points_to_them_is_not() {
        let pod = |hidden: fn(Value) -> Value| {
            json!({
                "kind": "Pod",
                "metadata": {
                    "labels": {"password": "rotated"},
                    "annotations": {"checksum/secret": "9f86d081884c7d659a2f", "a.io/auth-secret": "basic-auth"},
                },
                "spec": {
                    "env": [
                        {"name": "DB_PASSWORD", "value": hidden(json!("42"))},
                        {"name": "URL", "value": hidden(json!("amqp://app:x@queue"))},
                        {"name": "DSN", "value": "amqp://app:$(DB_PASSWORD)@queue"},
                        {"name": "PASSWORD_FILE", "value": "/run/password"},
                        {"name": "TOKEN", "valueFrom": {"secretKeyRef": {"name": "login", "key": "oauth2"}}},
                    ],
                    "args": ["--password", hidden(json!("x")), "--port", "80", hidden(json!("--api-key=abc"))],
                    "secretName": "web-tls", "secretKey": "password", "caBundle": "Zx81kQp07LmW3vTb9RfY2cZx81kQp0",
                },
            })
        };
        let mut marked = pod(|it| it);
        mark(&mut marked, &mut holds_credential);
        assert_eq!(marked, pod(secret));
    }
}
