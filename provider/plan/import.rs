//! The inputs that a person would have written for a live object.

use serde_json::Value;

use crate::{
    kinds::{defaults::remove_defaults, normalize},
    object::Object,
    ownership,
    ownership::{BOOKKEEPING, PROTECTION_FINALIZERS},
    property::{PropertyPath, Segment},
};

pub fn inputs_of(live: &Object) -> Object {
    let mut inputs = live.clone();
    inputs.remove(&["status"]);
    for key in BOOKKEEPING {
        inputs.remove(&["metadata", "annotations", key]);
        inputs.remove(&["spec", "template", "metadata", "annotations", key]);
    }
    if let Some(Value::Array(finalizers)) = inputs.value_mut().pointer_mut("/metadata/finalizers") {
        finalizers.retain(|name| !PROTECTION_FINALIZERS.iter().any(|it| name == it));
    }
    remove_unwritten(inputs.value_mut(), &mut PropertyPath::default(), live);
    remove_defaults(&mut inputs);
    normalize::comparable(inputs)
}

/// Removes what only Kubernetes' own controllers have set, such as a claim's volume, and allocated node ports.
fn remove_unwritten(value: &mut Value, path: &mut PropertyPath, live: &Object) {
    match value {
        Value::Array(items) => {
            for (index, item) in items.iter_mut().enumerate() {
                path.0.push(Segment::Index(index));
                remove_unwritten(item, path, live);
                path.0.pop();
            }
        }
        // A schema is large, and owned whole.
        Value::Object(map) if !map.contains_key("openAPIV3Schema") => map.retain(|key, item| {
            path.0.push(Segment::Key(key.clone()));
            let owners = ownership::owners(live, path);
            let is_allocated =
                matches!(key.as_str(), "nodePort" | "healthCheckNodePort") && live.gvk().is("", "Service");
            let by_controller =
                owners.iter().all(|owner| matches!(*owner, "kube-controller-manager" | "kube-scheduler" | "k3s"));
            let keep = if owners.is_empty() { !is_allocated } else { path.0.len() == 1 || !by_controller };
            remove_unwritten(item, path, live);
            path.0.pop();
            keep
        }),
        _ => {}
    }
}
