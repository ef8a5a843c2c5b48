//! A document that is a list stands for its items.

use serde_json::Value;

use super::Object;

pub fn objects(documents: Vec<Value>) -> Vec<Object> {
    documents.into_iter().flat_map(items).map(|(_, object)| object).collect()
}

/// The objects of one document, each with its place there, such as `, item 2`.
pub fn items(document: Value) -> Vec<(String, Object)> {
    let mut object = Object::new(document);
    if is_empty_list(&object) {
        return Vec::new();
    }
    let Some(listed) = object.value_mut().get_mut("items").and_then(Value::as_array_mut).map(std::mem::take) else {
        return vec![(String::new(), object)];
    };
    let item = |(index, item): (usize, Value)| {
        let mut item = Object::new(item);
        // The API server leaves these out of the items of a `PodList`.
        if item.kind().is_empty() && item.api_version().is_empty() {
            item.set(&["kind"], object.kind().strip_suffix("List").unwrap_or_default());
            item.set(&["apiVersion"], object.api_version());
        }
        items(item.into_value()).into_iter().map(move |(within, it)| (format!(", item {}{within}", index + 1), it))
    };
    listed.into_iter().enumerate().filter(|(_, item)| !item.is_null()).flat_map(item).collect()
}

/// What a template leaves of a list when it has nothing to put there.
fn is_empty_list(object: &Object) -> bool {
    let items = object.value().get("items");
    items.map_or(object.kind() == "List", |items| items.is_null() && object.kind().ends_with("List"))
}
