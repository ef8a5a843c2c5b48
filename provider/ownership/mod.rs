//! Whose an object or a field is. This file reads `metadata.managedFields`.

pub mod additions;
pub mod changes;
pub mod cluster_identity;
pub mod contents;
pub mod declaration;
pub mod field_set;
pub mod packing;
pub mod rollouts;
pub mod stack_state;
pub mod takeover;

use serde_json::{Value, json};

use crate::{
    object::annotation::{LAST_APPLIED, ROLLED_FOR},
    object::{Object, json::text},
    ownership::field_set::Reach,
    property::PropertyPath,
};

/// The manager of every create, and of client-side apply. A resource's own manager adds a random suffix.
pub const CREATOR: &str = "pulumi-kubernetes";
/// The annotation that an upsert changes when it takes an existing object over.
pub const ADOPTION: &str = "pulumi.com/adoption";

/// Written by kubectl and by the server, under whichever manager made the request.
pub const BOOKKEEPING: [&str; 7] = [
    ROLLED_FOR,
    LAST_APPLIED,
    ADOPTION,
    "deployment.kubernetes.io/revision",
    "deprecated.daemonset.template.generation",
    "kubectl.kubernetes.io/restartedAt",
    "batch.kubernetes.io/job-tracking",
];
pub const PROTECTION_FINALIZERS: [&str; 2] = ["kubernetes.io/pvc-protection", "kubernetes.io/pv-protection"];

/// How the field managers of the tools that people edit objects with begin. A browser goes by its user agent.
const HAND_TOOLS: [&str; 8] = ["kubectl", "k9s", "headlamp", "lens", "freelens", "node-fetch", "mozilla", "curl"];

pub fn entries(object: &Object) -> &[Value] {
    object.list_at("/metadata/managedFields")
}

pub fn is_tracked(object: &Object) -> bool {
    !entries(object).is_empty()
}

pub fn has_applied(object: &Object, manager: &str) -> bool {
    entries(object).iter().any(|entry| is_own(entry, manager))
}

/// Whether a Pulumi provider has ever written the object.
pub fn is_written_by_pulumi(object: &Object, manager: Option<&str>) -> bool {
    entries(object)
        .iter()
        .map(|entry| text(&entry["manager"]))
        .any(|it| it.starts_with("pulumi-") || Some(it) == manager)
}

pub fn is_person(manager: &str) -> bool {
    matches!(manager, "oc" | "dashboard") || HAND_TOOLS.iter().any(|it| manager.to_lowercase().starts_with(it))
}

/// Whether the entry is for the object itself, and not for its status or its scale.
pub fn is_direct(entry: &Value) -> bool {
    text(&entry["subresource"]).is_empty()
}

pub fn is_own(entry: &Value, manager: &str) -> bool {
    entry["manager"] == manager && entry["operation"] == "Apply" && is_direct(entry)
}

/// Whether the entry is that of a create, of client-side apply, or of a resource that had the object before.
pub fn is_creator(entry: &Value) -> bool {
    let is_pulumi = [CREATOR, "pulumi-resource-kubernetes"].iter().any(|it| text(&entry["manager"]).starts_with(it));
    is_pulumi && entry["operation"] == "Update" && is_direct(entry)
}

/// Whether the resource with this manager wrote the entry's fields.
pub fn is_ours(entry: &Value, manager: &str) -> bool {
    is_creator(entry) || (entry["manager"] == manager && is_direct(entry))
}

/// The fields that nobody has changed since the resource with this manager wrote them.
pub fn our_fields(live: &Object, manager: &str) -> Value {
    let ours = entries(live).iter().filter(|entry| is_ours(entry, manager));
    field_set::extract(&field_set::union(ours.map(|entry| &entry["fieldsV1"])), live.value())
}

/// A JSON patch that turns a resource's entry into a predecessor's, for the next resource that updates the object.
pub fn handover(live: &Object, manager: &str) -> Option<Value> {
    let index = entries(live).iter().position(|entry| is_own(entry, manager) && manager.starts_with(CREATOR))?;
    let path = format!("/metadata/managedFields/{index}");
    Some(json!([
        {"op": "test", "path": format!("{path}/manager"), "value": manager},
        {"op": "replace", "path": format!("{path}/operation"), "value": "Update"},
    ]))
}

/// The entries that own the field at `path` of `value`, something in it, or an atomic value around it.
pub fn owning_entries<'a>(live: &'a Object, value: &Value, path: &PropertyPath) -> Vec<(&'a Value, Reach)> {
    let reached = |entry: &'a Value| Some((entry, field_set::reach(&entry["fieldsV1"], value, &path.0)?));
    let mut owners: Vec<_> = entries(live).iter().filter_map(reached).collect();
    // A map that has lost all its entries to others looks like an atomic value in its first owner's set.
    if owners.iter().any(|(_, reach)| *reach != Reach::Around) {
        owners.retain(|(_, reach)| *reach != Reach::Around);
    }
    owners
}

/// The managers of [`owning_entries`].
pub fn owners<'a>(live: &'a Object, path: &PropertyPath) -> Vec<&'a str> {
    owning_entries(live, live.value(), path).into_iter().map(|(entry, _)| text(&entry["manager"])).collect()
}

/// Makes an object that is about to be created recognisable, in case the reply is lost. The creator's entry claims
/// an annotation that does not exist, so nothing shows on the object, and the first apply drops the claim.
pub fn stamp(object: &mut Object, token: &str) {
    let fields = json!({"f:metadata": {"f:annotations": {stamp_key(token): {}}}});
    let entry = json!({
        "manager": CREATOR, "operation": "Update", "apiVersion": object.api_version(), "fieldsType": "FieldsV1", "fieldsV1": fields,
    });
    object.set(&["metadata", "managedFields"], vec![entry]);
}

pub fn has_stamp(live: &Object, token: &str) -> bool {
    entries(live).iter().any(|entry| entry["fieldsV1"]["f:metadata"]["f:annotations"].get(stamp_key(token)).is_some())
}

/// Whether this provider, and not the Go provider, created the object. It cannot be told after an update.
pub fn was_created_here(live: &Object) -> bool {
    entries(live).iter().any(|entry| stamp_of(entry).is_some())
}

fn stamp_of(entry: &Value) -> Option<&String> {
    let claims = entry["fieldsV1"]["f:metadata"]["f:annotations"].as_object()?;
    claims.keys().find(|key| key.starts_with(&stamp_key("create-")))
}

fn stamp_key(token: &str) -> String {
    format!("f:pulumi.com/{token}")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn entry(manager: &str, operation: &str, fields: Value) -> Value {
        json!({"manager": manager, "operation": operation, "apiVersion": "v1", "fieldsV1": fields})
    }

    fn managed(entries: Vec<Value>) -> Object {
        json!({"metadata": {"managedFields": entries}, "spec": {"ports": [{"port": 1, "name": "a"}], "args": ["x"]}})
            .into()
    }

    #[test]
    fn owners_are_found_through_keyed_and_atomic_lists() {
        let live = managed(vec![
            entry(
                "a",
                "Apply",
                json!({"f:spec": {"f:ports": {"k:{\"port\":1}": {".": {}, "f:port": {}}}, "f:args": {}}}),
            ),
            entry("b", "Apply", json!({"f:spec": {"f:ports": {"k:{\"port\":1}": {"f:name": {}}}}})),
        ]);
        let of = |path: &str| owners(&live, &path.parse().unwrap());
        assert_eq!(
            (of("spec.ports[0].name"), of("spec.args[0]"), of("spec.ports")),
            (vec!["b"], vec!["a"], vec!["a", "b"])
        );
    }
}
