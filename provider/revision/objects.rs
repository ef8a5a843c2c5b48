//! How Helm 3 writes the objects of a revision. Server-side apply would bring conflicts that releases do not have.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::{drift::MANAGED_BY, record};
use crate::{
    fields::merge,
    kinds::api_types::is_built_in,
    object::{
        Labels, Object, ObjectRef, Selector,
        annotation::{LAST_APPLIED, RELEASE_NAME, RELEASE_NAMESPACE},
        json::overlay,
    },
    ownership::takeover,
};

/// Helm's order, in which what serves requests goes before what it needs. Other kinds follow by their names.
const UNINSTALL_ORDER: &str = "APIService Ingress IngressClass Service CronJob Job StatefulSet HorizontalPodAutoscaler \
    Deployment ReplicaSet ReplicationController Pod DaemonSet RoleBinding Role ClusterRoleBinding ClusterRole \
    CustomResourceDefinition PersistentVolumeClaim PersistentVolume StorageClass ConfigMap Secret ServiceAccount \
    PodDisruptionBudget PodSecurityPolicy LimitRange ResourceQuota NetworkPolicy Namespace PriorityClass";

/// Why a document is no object that can be sent.
pub fn defect(document: &Object) -> Option<String> {
    let missing =
        ["apiVersion", "kind"].into_iter().find(|key| document.value()[key].as_str().is_none_or(str::is_empty));
    let is_text = |it: &Value| it.is_string() || it.is_null();
    let is_odd = |key: &&str| match &document.value()["metadata"][key] {
        Value::Object(map) => !map.values().all(is_text),
        other => !other.is_null(),
    };
    let is_nameless = document.name().is_empty() && document.str_at("/metadata/generateName").is_none();
    (missing.map(|key| format!("{key} not set")))
        .or(is_nameless.then(|| "metadata.name is not set, or is not text".to_owned()))
        .or(["labels", "annotations"].into_iter().find(is_odd).map(|key| format!("its {key} must all be text")))
}

/// What is sent for a manifest. Without these marks, Helm would take the object for someone else's.
pub fn marked(manifest: &Object, namespace: &str, name: &str) -> Object {
    let mut object = record::placed(manifest, namespace);
    for key in ["/metadata/labels", "/metadata/annotations"] {
        let values = object.value_mut().pointer_mut(key).and_then(Value::as_object_mut).into_iter();
        values.flat_map(|map| map.values_mut()).filter(|it| it.is_null()).for_each(|it| *it = "".into());
    }
    object.set(&["metadata", "labels", MANAGED_BY], "Helm");
    object.set(&["metadata", "annotations", RELEASE_NAME], name);
    object.set(&["metadata", "annotations", RELEASE_NAMESPACE], namespace);
    object
}

/// One for each object. Of two documents of one object, the later wins where they disagree.
pub fn distinct(objects: impl IntoIterator<Item = Object>) -> Vec<Object> {
    let mut found: Vec<(ObjectRef, Object)> = Vec::new();
    for object in objects {
        let reference = object.reference();
        match found.iter_mut().find(|(earlier, _)| earlier.is_same(&reference) && !reference.name.is_empty()) {
            Some((_, earlier)) => overlay(earlier.value_mut(), object.into_value()),
            None => found.push((reference, object)),
        }
    }
    found.into_iter().map(|(_, object)| object).collect()
}

/// Whose a live object is, to a release that has it in its next revision.
#[derive(Debug, PartialEq, Eq)]
pub enum Standing {
    Own,
    /// It has the release's marks, and a resource has taken it over.
    Shared,
    /// With the reason, as a message gives it.
    Foreign(String),
}

/// `was_deployed` says that the last deployed revision has it, and `is_new` that no revision of the base has.
pub fn standing(id: &str, live: &Object, was_deployed: bool, is_new: bool) -> Standing {
    let has_marks = takeover::release_of(live).as_deref() == Some(id) && live.label(MANAGED_BY) == Some("Helm");
    match takeover::of_release_object(id, live) {
        // Whoever has put the release's marks on an object that is new to it hands the object over.
        _ if has_marks && is_new => Standing::Own,
        Some(_) if has_marks => Standing::Shared,
        Some(heir) => Standing::Foreign(format!("{heir} manages it")),
        None if was_deployed || has_marks => Standing::Own,
        None => Standing::Foreign("it lacks the release's label and annotations".to_owned()),
    }
}

/// The Pods that `recreatePods` deletes for an object.
pub fn pods_of(owner: &Object) -> Option<Selector> {
    let selector = owner.at("/spec/selector").filter(|_| is_built_in(&owner.gvk()))?;
    let selector = match owner.kind() {
        "Service" | "ReplicationController" => Selector::from_labels(Labels::new(selector)),
        "DaemonSet" | "Deployment" | "Job" | "ReplicaSet" | "StatefulSet" => {
            Selector::from_label_selector(selector).ok()?
        }
        _ => return None,
    };
    Some(selector).filter(|it| !it.is_empty())
}

/// A JSON merge patch, or `None` if nothing would change. `olds` are the manifests that may have been written, oldest
/// first, and none for an object that is adopted.
pub fn patch(olds: &[Object], new: &Object, live: &Object) -> Option<Value> {
    let gvk = new.gvk();
    let is_two_way = !olds.is_empty() && (!is_built_in(&gvk) || gvk.is("apiregistration.k8s.io", "APIService"));
    let (nothing, mut new) = (Object::default(), new.clone());
    new.set(&["metadata", "namespace"], live.value()["metadata"]["namespace"].clone());
    let mut wanted = live.clone();
    for old in olds.iter().chain(olds.is_empty().then_some(&nothing)) {
        match is_two_way {
            true => apply_change(old.value(), new.value(), wanted.value_mut()),
            false => wanted = merge::merged(&with_added_keys(old, olds.first()), &new, &wanted, &[]),
        }
    }
    if let Some(kubectls) = live.annotation(LAST_APPLIED).filter(|_| new.annotation(LAST_APPLIED).is_none()) {
        wanted.set(&["metadata", "annotations", LAST_APPLIED], kubectls);
    }
    let mut patch = Object::new(merge::patch(live, &wanted));
    for key in ["creationTimestamp"].into_iter().chain(is_two_way.then_some("resourceVersion")) {
        patch.remove(&["metadata", key]);
    }
    let is_empty = |value: &Value| value.as_object().is_some_and(serde_json::Map::is_empty);
    if is_empty(&patch.value()["metadata"]) {
        patch.remove(&["metadata"]);
    }
    Some(patch.into_value()).filter(|patch| !is_empty(patch))
}

/// Only what differs between two manifests reaches a custom resource, so what an operator has changed stays.
fn apply_change(old: &Value, new: &Value, live: &mut Value) {
    match (new, &mut *live) {
        (Value::Object(fields), Value::Object(live)) => {
            live.retain(|key, _| fields.contains_key(key) || old.get(key).is_none());
            for (key, item) in fields.iter().filter(|(key, item)| old.get(key) != Some(item)) {
                match item {
                    Value::Null => drop(live.remove(key)),
                    _ => apply_change(&old[key], item, live.entry(key).or_insert(Value::Null)),
                }
            }
        }
        _ => *live = new.clone(),
    }
}

/// With Helm a key that leaves a Secret's `stringData` stays in its `data`, and charts rely on that for a password that
/// only the install sets. One that only a failed revision added goes.
fn with_added_keys(old: &Object, first: Option<&Object>) -> Object {
    let mut old = old.clone();
    let given = old.at("/stringData").and_then(Value::as_object).cloned().filter(|_| old.gvk().is("", "Secret"));
    let is_added = |key: &&String| first.is_some_and(|first| first.value()["stringData"].get(key).is_none());
    given.unwrap_or_default().keys().filter(is_added).for_each(|key| old.set(&["data", key], ""));
    old
}

/// A webhook that reviews deletions would otherwise lose its Service first, and then refuse all the rest.
pub fn is_webhook_configuration(object: &ObjectRef) -> bool {
    object.gvk.group == "admissionregistration.k8s.io" && object.gvk.kind.ends_with("WebhookConfiguration")
}

/// Whether only a controller, which may be of the same chart, can let the object go.
pub fn needs_its_operator(live: &Object) -> bool {
    !is_built_in(&live.gvk()) && !live.list_at("/metadata/finalizers").is_empty()
}

pub fn uninstall_rank(object: &ObjectRef) -> (usize, String) {
    let kind = &object.gvk.kind;
    (UNINSTALL_ORDER.split(' ').position(|listed| listed == kind).unwrap_or(usize::MAX), kind.clone())
}

/// For the output `resourceNames`. Keys look like `Deployment.apps/apps/v1` and `Service/v1`.
pub fn names(objects: &[Object]) -> Value {
    let mut names: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
    for object in objects.iter().filter(|object| !object.kind().is_empty()) {
        let gvk = object.gvk();
        let dot = if gvk.group.is_empty() { "" } else { "." };
        let key = format!("{}{dot}{}/{}", gvk.kind, gvk.group, gvk.api_version());
        names.entry(key).or_default().insert(object.reference().id());
    }
    json!(names)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn patched((api_version, kind): (&str, &str), olds: &[Value], new: Value, live: Value) -> Value {
        let object = |fields: &Value| {
            let mut object = json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": "a"}});
            overlay(&mut object, fields.clone());
            Object::new(object)
        };
        let olds: Vec<_> = olds.iter().map(object).collect();
        patch(&olds, &object(&new), &object(&live)).unwrap_or_default()
    }

    #[test]
    fn a_built_in_kind_gets_three_ways_and_a_custom_one_two() {
        let data = |data: Value| json!({"data": data});
        let (old, failed) = (data(json!({"same": "1", "dropped": "1"})), data(json!({"same": "1", "bad": "1"})));
        let (new, live) =
            (data(json!({"same": "1"})), data(json!({"same": "2", "dropped": "1", "bad": "1", "own": "1"})));
        let (map, widget) = (("v1", "ConfigMap"), ("example.com/v1", "Widget"));
        for (kind, olds, expected) in [
            (map, vec![old.clone()], data(json!({"same": "1", "dropped": null}))),
            (map, vec![old.clone(), failed.clone()], data(json!({"same": "1", "dropped": null, "bad": null}))),
            (widget, vec![old.clone()], data(json!({"dropped": null}))),
            (widget, vec![old, failed], data(json!({"dropped": null, "bad": null}))),
            (widget, vec![new.clone()], Value::Null),
            (widget, vec![], data(json!({"same": "1"}))),
        ] {
            assert_eq!(patched(kind, &olds, new.clone(), live.clone()), expected, "{kind:?} {olds:?}");
        }
    }

    #[test]
    fn only_the_secret_keys_of_a_failed_revision_go() {
        let olds = [json!({"stringData": {"password": "a"}}), json!({"stringData": {"password": "a", "bad": "b"}})];
        let live = json!({"data": {"password": "YQ==", "bad": "Yg=="}});
        assert_eq!(patched(("v1", "Secret"), &olds, json!({}), live), json!({"data": {"bad": null}}));
    }

    #[test]
    fn an_object_is_the_releases_by_its_marks_or_by_the_last_deployed_revision() {
        let of = |name| marked(&Object::default(), "shop", name);
        let (mut upserted, unmarked) = (of("db"), Object::default());
        upserted.set(&["metadata", "annotations", crate::ownership::ADOPTION], "upsert-1");
        for (live, was_deployed, is_new, expected) in [
            (&of("db"), false, true, "Own"),
            (&unmarked, true, false, "Own"),
            (&unmarked, false, false, "Foreign"),
            (&unmarked, false, true, "Foreign"),
            (&of("other"), true, false, "Foreign"),
            (&upserted, true, false, "Shared"),
            (&upserted, false, true, "Own"),
        ] {
            let found = format!("{:?}", standing("shop/db", live, was_deployed, is_new));
            assert!(found.starts_with(expected), "{found}: {live:?}, {was_deployed}, {is_new}");
        }
    }

    #[test]
    fn a_document_must_name_an_object() {
        for (document, expected) in [
            (json!({"kind": "A", "metadata": {"name": "a"}}), Some("apiVersion not set")),
            (json!({"apiVersion": "v1", "kind": 5}), Some("kind not set")),
            (json!({"apiVersion": "v1", "kind": "A"}), Some("metadata.name is not set, or is not text")),
            (
                json!({"apiVersion": "v1", "kind": "A", "metadata": {"name": "a", "labels": {"a": 1}}}),
                Some("its labels must all be text"),
            ),
            (json!({"apiVersion": "v1", "kind": "A", "metadata": {"generateName": "a", "labels": {"a": null}}}), None),
        ] {
            assert_eq!(defect(&document.into()).as_deref(), expected);
        }
    }
}
