//! The `x-kubernetes-*` keys of a schema, which the SDKs spell with underscores.

use serde_json::Value;

const EXTENSIONS: [&str; 7] = [
    "embedded_resource",
    "int_or_string",
    "list_map_keys",
    "list_type",
    "map_type",
    "preserve_unknown_fields",
    "validations",
];

pub fn dash(value: &mut Value) {
    respell(value, "x_kubernetes_", ("_", "-"));
}

pub fn underscore(value: &mut Value) {
    respell(value, "x-kubernetes-", ("-", "_"));
}

fn respell(value: &mut Value, prefix: &str, (from, to): (&str, &str)) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| respell(item, prefix, (from, to))),
        Value::Object(map) => {
            let is_extension = |rest: &str| EXTENSIONS.iter().any(|it| it.replace('_', from) == rest);
            let keys: Vec<_> =
                map.keys().filter(|key| key.strip_prefix(prefix).is_some_and(is_extension)).cloned().collect();
            for key in keys {
                map.remove(&key).and_then(|item| map.insert(key.replace(from, to), item));
            }
            map.values_mut().for_each(|item| respell(item, prefix, (from, to)));
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn extension_keys_are_respelled_in_both_directions() {
        let sdk = json!({"a": [{"x_kubernetes_list_type": "map", "x_kubernetes_other": 1}]});
        let mut value = sdk.clone();
        dash(&mut value);
        assert_eq!(value, json!({"a": [{"x-kubernetes-list-type": "map", "x_kubernetes_other": 1}]}));
        underscore(&mut value);
        assert_eq!(value, sdk);
    }
}
