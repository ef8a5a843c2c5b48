//! Makes objects cheap to hold. Every map of a parsed object takes over 600 bytes, however little is in it.

use std::sync::Arc;

use serde_json::Value;

use crate::object::{Object, annotation::LAST_APPLIED, json};

/// Drops from a related object what no rule or diagnosis reads.
pub fn trim(mut object: Object) -> Arc<Object> {
    object.remove(&["metadata", "managedFields"]);
    object.remove(&["metadata", "annotations", LAST_APPLIED]);
    let gvk = object.gvk();
    if gvk.is("apps", "ReplicaSet") {
        object.remove(&["spec"]);
    } else if gvk.is("", "Pod") {
        trim_pod(&mut object);
    } else if gvk.is("", "Node") {
        // Of its images, only the tagged names stay, as one list of text.
        let names = object.list_at("/status/images").iter().flat_map(|image| json::items(&image["names"]));
        let tagged: Vec<_> = names.filter(|name| !json::text(name).contains('@')).cloned().collect();
        object.set(&["status", "images"], tagged);
    }
    Arc::new(object)
}

fn trim_pod(pod: &mut Object) {
    pod.remove(&["spec", "tolerations"]);
    pod.remove(&["status", "hostIPs"]);
    pod.remove(&["status", "podIPs"]);
    for list in ["/status/containerStatuses", "/status/initContainerStatuses"] {
        for status in items(pod, list).filter_map(Value::as_object_mut) {
            status
                .retain(|key, _| !["allocatedResources", "resources", "user", "volumeMounts"].contains(&key.as_str()));
        }
    }
    // Kubernetes adds this volume to nearly every Pod, and it is a third of a small one.
    let is_token = |volume: &Value| volume["name"].as_str().is_some_and(|name| name.starts_with("kube-api-access-"));
    if let Some(Value::Array(volumes)) = pod.value_mut().pointer_mut("/spec/volumes") {
        volumes.retain(|volume| !is_token(volume));
    }
}

/// Loses nothing of an awaited object, but holds its field sets, which are most of its maps, as text.
pub fn pack(mut object: Object) -> Arc<Object> {
    for fields in field_sets(&mut object).filter(|fields| fields.is_object()) {
        *fields = fields.to_string().into();
    }
    Arc::new(object)
}

/// A packed object, as the server sent it.
pub fn unpack(mut object: Object) -> Object {
    for fields in field_sets(&mut object) {
        if let Some(parsed) = fields.as_str().and_then(|text| json::parse(text.as_bytes()).ok()) {
            *fields = parsed;
        }
    }
    object
}

fn field_sets(object: &mut Object) -> impl Iterator<Item = &mut Value> {
    items(object, "/metadata/managedFields").filter_map(|entry| entry.get_mut("fieldsV1"))
}

fn items<'a>(object: &'a mut Object, pointer: &str) -> impl Iterator<Item = &'a mut Value> + use<'a> {
    object.value_mut().pointer_mut(pointer).and_then(Value::as_array_mut).into_iter().flatten()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn packing_loses_nothing() {
        let entry = json!({"manager": "a", "fieldsV1": {"f:spec": {"k:{\"name\":\"main\"}": {".": {}}}}});
        let object = Object::new(json!({"metadata": {"managedFields": [entry, {"manager": "b"}]}}));
        let packed = Arc::unwrap_or_clone(pack(object.clone()));
        assert!(packed.list_at("/metadata/managedFields")[0]["fieldsV1"].is_string());
        assert_eq!(unpack(packed), object);
    }
}
