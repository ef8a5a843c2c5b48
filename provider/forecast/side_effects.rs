//! Objects that no resource declares, and that the run may bring about nevertheless. In doubt, it may.

use serde::Deserialize;
use serde_json::Value;

use super::{Change, Planned};
use crate::{
    object::{
        Object, ObjectRef,
        json::{items, text},
        pod_needs,
        scope::Scope,
        template,
    },
    property::value::{contains_unknown, is_unknown_text},
    readiness::rules,
};

/// What Kubernetes and OpenShift put in each new namespace.
const IN_EVERY_NAMESPACE: [(&str, &str); 3] =
    [("ServiceAccount", "default"), ("ConfigMap", "kube-root-ca.crt"), ("ConfigMap", "openshift-service-ca.crt")];

/// Parts of their annotations' keys.
pub(super) const COPIERS: [&str; 3] = ["reflect", "replicat", "kubed."];

pub(super) fn may_create(planned: &Planned, wanted: &ObjectRef) -> bool {
    IN_EVERY_NAMESPACE.contains(&(wanted.gvk.kind.as_str(), wanted.name.as_str()))
        || planned.all().any(|change| makes(&change.object, wanted) || lets_write(change, wanted, &["create"]))
}

/// Whether something may give a ConfigMap or a Secret more keys, or a Pod more labels.
pub(super) fn may_update(planned: &Planned, wanted: &ObjectRef) -> bool {
    let verbs = ["patch", "update"];
    planned.all().any(|change| makes(&change.object, wanted) || lets_write(change, wanted, &verbs))
}

/// A custom resource that some operator acts on.
pub(super) fn has_operator(object: &Object) -> bool {
    let gvk = object.gvk();
    Scope::built_in(&gvk).is_none() && !rules::row_of(&gvk).is_some_and(|row| row.has_nothing_to_wait_for())
}

fn is_near(object: &Object, wanted: &ObjectRef) -> bool {
    object.namespace().zip(wanted.namespace.as_deref()).is_none_or(|(own, its)| own == its || is_unknown_text(own))
}

fn makes(object: &Object, wanted: &ObjectRef) -> bool {
    let is = |name: &Value| *name == *wanted.name || contains_unknown(name);
    let is_secret = wanted.gvk.is("", "Secret") && is_near(object, wanted);
    match object.kind() {
        _ if Scope::built_in(&object.gvk()).is_none() => has_operator(object) && operator_makes(object, wanted),
        // cert-manager and OpenShift issue a certificate for these two.
        "Ingress" => is_secret && object.list_at("/spec/tls").iter().any(|it| is(&it["secretName"])),
        "Service" => {
            is_secret
                && object.at("/metadata/annotations").and_then(Value::as_object).is_some_and(|it| it.values().any(is))
        }
        // Reflector, kubernetes-replicator and Config Syncer copy one that asks for it to other namespaces.
        kind @ ("ConfigMap" | "Secret") => {
            let mut marks = object.at("/metadata/annotations").and_then(Value::as_object).into_iter().flatten();
            let is_copied = marks.any(|(key, _)| COPIERS.iter().any(|part| key.contains(part)));
            is_copied && kind == wanted.gvk.kind && object.name() == wanted.name
        }
        "StatefulSet" if wanted.gvk.is("", "PersistentVolumeClaim") => {
            let prefix = |claim: &Value| format!("{}-{}-", text(&claim["metadata"]["name"]), object.name());
            object.list_at("/spec/volumeClaimTemplates").iter().any(|it| wanted.name.starts_with(&prefix(it)))
        }
        _ => false,
    }
}

/// Where the catalogue does not say what a kind makes, it may be anything and anywhere, as with a Flux Kustomization.
fn operator_makes(object: &Object, wanted: &ObjectRef) -> bool {
    let made: Vec<ObjectRef> = Deserialize::deserialize(&object.value()["makes"]).unwrap_or_default();
    let only_issues = matches!(object.kind(), "Issuer" | "ClusterIssuer" | "SecretStore" | "ClusterSecretStore");
    let is_listed = |it: &ObjectRef| {
        it.gvk.kind == wanted.gvk.kind
            && (it.name == wanted.name || it.name.contains(crate::property::value::UNKNOWN))
            && it.namespace.as_deref().is_none_or(|it| is_unknown_text(it) || Some(it) == wanted.namespace.as_deref())
    };
    // One that has a Service runs Pods too, and makes more than is listed, under its own name.
    let is_server = made.iter().any(|it| it.gvk.kind == "Service") && is_near(object, wanted);
    (made.is_empty() && !only_issues)
        || made.iter().any(is_listed)
        || (is_server && (wanted.gvk.kind == "Pod" || wanted.name.contains(object.name())))
}

/// Rights that the run grants, or a Job that runs with some, are there to be used.
fn lets_write(change: &Change, wanted: &ObjectRef, verbs: &[&str]) -> bool {
    let object = &*change.object;
    let kind = wanted.gvk.kind.to_lowercase();
    let has =
        |list: &Value, is_it: &dyn Fn(&str) -> bool| items(list).iter().map(text).any(|it| it == "*" || is_it(it));
    let grants = |rule: &Value| {
        has(&rule["verbs"], &|verb| verbs.contains(&verb))
            && has(&rule["apiGroups"], &|group| group == wanted.gvk.group)
            && has(&rule["resources"], &|plural| matches!(plural.strip_prefix(&kind), Some("s" | "es")))
            && (items(&rule["resourceNames"]).is_empty() || has(&rule["resourceNames"], &|name| name == wanted.name))
    };
    match object.kind() {
        "ClusterRole" | "Role" => {
            is_near(object, wanted)
                && object.at("/rules").is_some_and(|it| contains_unknown(it) || items(it).iter().any(grants))
        }
        "ClusterRoleBinding" | "RoleBinding" => {
            let role = object.str_at("/roleRef/name").unwrap_or_default();
            is_near(object, wanted)
                && (matches!(role, "admin" | "cluster-admin" | "edit") || is_unknown_text(role))
                && object.list_at("/subjects").iter().any(|it| it["kind"] == "ServiceAccount")
        }
        "Job" => {
            let account = text(&template::spec(object)["serviceAccountName"]);
            is_near(object, wanted)
                && !matches!(account, "" | "default")
                // It cannot make what it needs in order to start.
                && !pod_needs::required(template::spec(object)).iter().any(|it| it.is_to(wanted))
        }
        _ => false,
    }
}
