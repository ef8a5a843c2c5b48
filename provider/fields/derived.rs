//! Fields that the server fills in from others once, and then keeps whatever becomes of those.

use serde_json::{Value, json};

use super::pairing::{Part, items, parts};
use crate::{
    kinds::api_types::{Field, Shape},
    object::Object,
    property::{PropertyPath, Segment},
};

/// The fields of `live` that were derived from what the program no longer says. Once they are gone, the server
/// derives them anew.
pub fn stale(old: &Object, new: &Object, live: &Object) -> Vec<PropertyPath> {
    let mut found = Vec::new();
    visit([live, old, new].map(Object::value), Field::root(&live.gvk()), &PropertyPath::default(), &mut found);
    found
}

fn visit([live, old, new]: [&Value; 3], field: Field, path: &PropertyPath, found: &mut Vec<PropertyPath>) {
    if old == new || new.is_null() {
        return;
    }
    if let Shape::Struct(type_) = field.shape {
        let keys = stale_keys(type_.name(), [live, old, new]).into_iter();
        let present = keys.filter(|key| new[key].is_null() && !live[key].is_null());
        found.extend(present.map(|key| path.join(Segment::Key(key.to_owned()))));
    }
    for Part { segment, field, value, others: [old, new] } in parts(live, [old, new], field) {
        visit([value, old, new], field, &path.join(segment), found);
    }
}

fn stale_keys(type_name: &str, [live, old, new]: [&Value; 3]) -> Vec<&'static str> {
    let is_changed = |key: &str| old[key] != new[key];
    let candidates: &[(&str, bool)] = match type_name {
        "DaemonSetUpdateStrategy" | "DeploymentStrategy" | "StatefulSetUpdateStrategy" => {
            &[("rollingUpdate", new["type"].as_str().is_some_and(|it| it != "RollingUpdate"))]
        }
        // Each of the two is filled in from the other.
        "PodSpec" => &[
            ("serviceAccount", is_changed("serviceAccountName")),
            ("serviceAccountName", is_changed("serviceAccount")),
        ],
        "NetworkPolicySpec" => {
            let types = |spec: &Value| {
                if items(&spec["egress"]).is_empty() { json!(["Ingress"]) } else { json!(["Ingress", "Egress"]) }
            };
            &[("policyTypes", live["policyTypes"] == types(old) && types(old) != types(new))]
        }
        "CustomResourceDefinitionNames" => {
            let kind = old["kind"].as_str().unwrap_or_default();
            &[
                ("listKind", is_changed("kind") && live["listKind"] == format!("{kind}List")),
                ("singular", is_changed("kind") && live["singular"] == kind.to_lowercase()),
            ]
        }
        "Volume" => &[("emptyDir", new.as_object().is_some_and(|volume| volume.len() > 1))],
        "ReplicationControllerSpec" => {
            let [before, after] = [old, new].map(|spec| &spec["template"]["metadata"]["labels"]);
            let is_kept = |(key, value): (&String, &Value)| after[key] == *value;
            &[("selector", live["selector"] == *before && !before.as_object().into_iter().flatten().all(is_kept))]
        }
        _ => &[],
    };
    candidates.iter().filter(|(_, is_stale)| *is_stale).map(|(key, _)| *key).collect()
}
