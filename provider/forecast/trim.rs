//! As much of an object as the checks read. It has the keys of a Secret, and no value.

use serde_json::{Map, Value, json};

use super::{ports, side_effects::COPIERS};
use crate::{
    diagnosis::pod::{probe, variables},
    object::{Object, json::items, scope::Scope, template},
    property::value::is_unknown,
    readiness::{custom, pod},
};

/// Parts of the annotations' keys that a check reads.
const ANNOTATIONS: [&str; 4] = ["-class", "secret-name", "inject", "autogenerate"];
const MANAGED: &str = "managed";
const SETTLED: &str = "settled";
const UNSETTLED: &str = "unsettled";
const WITH_SPEC: [&str; 8] = [
    "HorizontalPodAutoscaler",
    "Ingress",
    "LimitRange",
    "Node",
    "PersistentVolume",
    "PersistentVolumeClaim",
    "ResourceQuota",
    "Service",
];

pub fn trim(object: &Object) -> Object {
    let (gvk, mut reference) = (object.gvk(), object.reference());
    let scope = Scope::built_in(&gvk);
    reference.namespace.take_if(|_| scope == Some(Scope::Cluster));
    let mut trimmed = Object::identifying(&reference);
    let mut copy = |keys: &[&str]| match keys.iter().fold(object.value(), |node, key| &node[key]) {
        Value::Null => {}
        found => trimmed.set(keys, found.clone()),
    };
    copy(&["metadata", "labels"]);
    copy(&["metadata", "deletionTimestamp"]);
    match gvk.kind.as_str() {
        _ if scope.is_none() => trimmed.set(&["makes"], json!(custom::made_for(object))),
        "ConfigMap" | "Secret" => {
            copy(&["type"]);
            trimmed.set(&["data"], keys(object));
        }
        "ClusterRole" | "Role" => copy(&["rules"]),
        "ClusterRoleBinding" | "RoleBinding" => ["roleRef", "subjects"].iter().for_each(|key| copy(&[key])),
        "StorageClass" => ["provisioner", "allowedTopologies"].iter().for_each(|key| copy(&[key])),
        "ValidatingAdmissionPolicy" => copy(&["spec"]),
        kind if WITH_SPEC.contains(&kind) || template::path(&gvk).is_some() => {
            copy(&["spec"]);
            ["phase", "loadBalancer", "allocatable"].iter().for_each(|key| copy(&["status", key]));
            if kind == "Job" {
                copy(&["status", "conditions"]);
            }
            if kind == "Pod" && pod::is_ready(object) {
                trimmed.set(&["status", "conditions"], json!([{"type": "Ready", "status": "True"}]));
            }
            strip_commands(&mut trimmed);
            drop_replaced_volumes(&mut trimmed);
        }
        _ => {}
    }
    match object.at("/metadata") {
        Some(metadata) if is_unknown(metadata) => {
            ["name", "namespace"].iter().for_each(|key| trimmed.set(&["metadata", key], metadata.clone()));
        }
        _ => {}
    }
    let annotations = object.at("/metadata/annotations").and_then(Value::as_object).into_iter().flatten();
    for (key, value) in annotations.filter(|(key, _)| ANNOTATIONS.iter().chain(&COPIERS).any(|part| key.contains(part)))
    {
        trimmed.set(&["metadata", "annotations", key], value.clone());
    }
    trimmed
}

/// For a live object that Pulumi or Helm has written, so that this run may change it too.
pub fn mark_managed(trimmed: &mut Object, is_settled: bool) {
    trimmed.set(&[MANAGED], if is_settled { SETTLED } else { UNSETTLED });
}

pub(super) fn is_managed(live: &Object) -> bool {
    live.value().get(MANAGED).is_some()
}

pub(super) fn is_unsettled(live: &Object) -> bool {
    live.value()[MANAGED] == UNSETTLED
}

/// Unknown if any of its maps is.
fn keys(config: &Object) -> Value {
    let mut maps = ["/data", "/binaryData", "/stringData"].into_iter().filter_map(|pointer| config.at(pointer));
    maps.find(|it| !it.is_object()).cloned().unwrap_or_else(|| variables::summary(config).into())
}

/// They are most of a Pod's size, and where its secrets are.
fn strip_commands(trimmed: &mut Object) {
    let Some(path) = template::path(&trimmed.gvk()) else { return };
    let place = [path, &["metadata", "annotations"]].concat();
    let annotations = trimmed.remove(&place).unwrap_or_default();
    for key in annotations.as_object().into_iter().flat_map(Map::keys).filter(|key| ports::asks_for_sidecar(key)) {
        trimmed.set(&[&place[..], &[key.as_str()]].concat(), "");
    }
    let spec = path.iter().chain(&["spec"]).try_fold(trimmed.value_mut(), |node, key| node.get_mut(key));
    let lists = spec.and_then(Value::as_object_mut).into_iter().flatten();
    let lists = lists.filter(|(key, _)| matches!(key.as_str(), "containers" | "initContainers"));
    for container in lists.filter_map(|(_, list)| list.as_array_mut()).flatten().filter_map(Value::as_object_mut) {
        let mentioned = ports::mentioned(container);
        container.insert(ports::MENTIONED.to_owned(), mentioned.into());
        container.retain(|key, _| !matches!(key.as_str(), "args" | "command" | "lifecycle"));
        for probe in container.iter_mut().filter(|(key, _)| key.ends_with("Probe")).map(|(_, probe)| probe) {
            *probe = json!({"tcpSocket": {"port": probe::port(probe)}});
        }
        if let Some(env) = container.get_mut("env") {
            *env = items(env).iter().filter(|it| it.get("valueFrom").is_some()).cloned().collect();
        }
    }
}

/// A StatefulSet puts the claim of a template in the place of a volume of the same name.
fn drop_replaced_volumes(trimmed: &mut Object) {
    let templates = trimmed.list_at("/spec/volumeClaimTemplates").iter();
    let replaced: Vec<_> = templates.map(|it| it["metadata"]["name"].clone()).collect();
    if let Some(Value::Array(volumes)) = trimmed.value_mut().pointer_mut("/spec/template/spec/volumes") {
        volumes.retain(|it| !replaced.contains(&it["name"]));
    }
}
