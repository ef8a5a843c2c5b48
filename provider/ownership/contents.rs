//! Whose the objects in a Namespace, or of a CRD, are. Only their metadata is read.

use std::fmt;

use serde_json::Value;

use super::{CREATOR, entries, is_direct, is_person, takeover::release_of};
use crate::object::{
    Gvk, Object, ObjectRef,
    annotation::{HELM_HOOK, PATCH_FIELD_MANAGER},
    json::text,
    scope::Scope,
};

/// The Go provider's Helm writes under the name of its binary, and so did its oldest resources.
const GO_BINARY: &str = "pulumi-resource-kubernetes";

/// Each tool with its field managers, and the labels or annotations by which it tracks its objects.
const TOOLS: [(&str, &[&str], &[&str]); 6] = [
    (
        "Argo CD",
        &["argocd-controller", "argocd-application-controller"],
        &["argocd.argoproj.io/tracking-id", "argocd.argoproj.io/instance"],
    ),
    ("Flux", &["kustomize-controller"], &["kustomize.toolkit.fluxcd.io/name"]),
    ("Fleet", &["fleetagent"], &[]),
    ("Config Sync", &["configsync.gke.io"], &["configmanagement.gke.io/managed"]),
    ("kapp", &["kapp"], &[]),
    ("Terraform", &["Terraform", "HashiCorp"], &[]),
];

/// The managers of the kubectl commands that write a whole object.
const WHOLE_WRITES: [&str; 4] = ["kubectl", "kubectl-create", "kubectl-client-side-apply", "kubectl-replace"];

/// Who would lose an object.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Keeper {
    Person,
    Tool(&'static str),
    Release { id: String, is_of_pulumi: bool },
    Resource,
}

impl Keeper {
    /// The cluster does not show which stack has a resource, so this run may be about to delete it.
    pub fn may_be_this_stack(&self) -> bool {
        matches!(self, Self::Resource | Self::Release { is_of_pulumi: true, .. })
    }
}

impl fmt::Display for Keeper {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Person => f.write_str("made by hand"),
            Self::Tool(tool) => write!(f, "managed by {tool}"),
            Self::Release { id, .. } => write!(f, "part of the Helm release {id:?}"),
            Self::Resource => f.write_str("managed by a Pulumi resource"),
        }
    }
}

/// What an object shows of itself.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Sign {
    Kept(Keeper),
    /// It is a leftover unless the release with this ID is still installed.
    OfRelease(String),
    /// It is worth as much as its owner.
    OwnedBy(ObjectRef),
    /// A workload, a hook or an operator has left it, or it holds no data.
    Leftover,
}

pub fn sign(object: &Object) -> Sign {
    let managers = || entries(object).iter().filter(|it| is_direct(it)).map(|it| text(&it["manager"]));
    if object.is_terminating() {
        return Sign::Leftover;
    }
    if managers().any(|it| it.starts_with(CREATOR) || Some(it) == object.annotation(PATCH_FIELD_MANAGER)) {
        return Sign::Kept(Keeper::Resource);
    }
    // Before any label or annotation, which controllers copy to what they make.
    if let Some(owner) = object.owners().max_by_key(|it| it.controller) {
        return Sign::OwnedBy(ObjectRef::new(Gvk::new(owner.api_version, owner.kind), object.namespace(), owner.name));
    }
    if let Some(id) = recorded_release(object).or_else(|| release_of(object)) {
        return Sign::OfRelease(id);
    }
    let (gvk, is_hook) = (object.gvk(), object.annotation(HELM_HOOK).is_some());
    let makers = makers(object);
    let is_copy = gvk.is("", "Endpoints") || makers.contains(&"kube-controller-manager");
    let has_mark = |key: &&str| !is_copy && object.label(key).or(object.annotation(key)).is_some();
    match TOOLS.iter().find(|(_, names, marks)| managers().any(|it| names.contains(&it)) || marks.iter().any(has_mark))
    {
        _ if is_hook => Sign::Leftover,
        Some((tool, ..)) => Sign::Kept(Keeper::Tool(tool)),
        None if makers.contains(&GO_BINARY) => Sign::Kept(Keeper::Resource),
        None if holds_data(&gvk) && is_by_hand(&makers) => Sign::Kept(Keeper::Person),
        None => Sign::Leftover,
    }
}

/// The ID of the release of which this object holds a revision.
pub fn recorded_release(object: &Object) -> Option<String> {
    let is_record = matches!(object.kind(), "Secret" | "ConfigMap") && object.label("owner") == Some("helm");
    Some(format!("{}/{}", object.namespace()?, object.label("name").filter(|_| is_record)?))
}

/// By the object that holds the newest revision. `None` once the release is uninstalled.
pub fn release_keeper(id: &str, newest: &Object) -> Option<Keeper> {
    let is_of_pulumi =
        newest.label("pulumi.com/stack").is_some() || entries(newest).iter().any(|it| it["manager"] == GO_BINARY);
    (newest.label("status") != Some("uninstalled")).then(|| Keeper::Release { id: id.to_owned(), is_of_pulumi })
}

pub fn is_claim(gvk: &Gvk) -> bool {
    gvk.is("", "PersistentVolumeClaim")
}

pub fn is_custom(gvk: &Gvk) -> bool {
    Scope::built_in(gvk).is_none()
}

fn holds_data(gvk: &Gvk) -> bool {
    gvk.is("", "Secret") || is_claim(gvk) || is_custom(gvk)
}

/// The managers of the object's substance, and not those who have only labelled, bound or resized it.
fn makers(object: &Object) -> Vec<&str> {
    let is_claim = is_claim(&object.gvk());
    let has_substance = |entry: &&Value| match entry["fieldsV1"].as_object() {
        _ if is_claim => entry["fieldsV1"]["f:spec"].get("f:accessModes").is_some(),
        fields => fields.is_some_and(|it| it.keys().any(|key| key != "f:metadata" && key != "f:status")),
    };
    let direct = || entries(object).iter().filter(|it| is_direct(it));
    let is_bare = !direct().any(|it| has_substance(&it));
    direct().filter(|it| is_bare || has_substance(it)).map(|it| text(&it["manager"])).collect()
}

/// An object that names no manager may be anybody's.
fn is_by_hand(makers: &[&str]) -> bool {
    makers.iter().all(|it| is_person(it)) || makers.iter().any(|it| WHOLE_WRITES.contains(it))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::object::annotation::{RELEASE_NAME, RELEASE_NAMESPACE};

    fn object(kind: &str, managers: &[(&str, &Value)], metadata: Value) -> Object {
        let api_version = if kind == "Database" { "db.test/v1" } else { "v1" };
        let mut object = Object::new(json!({"apiVersion": api_version, "kind": kind, "metadata": metadata}));
        let entries = managers.iter().map(|(manager, fields)| json!({"manager": manager, "fieldsV1": fields}));
        object.set(&["metadata", "managedFields"], entries.collect::<Value>());
        object.set(&["metadata", "namespace"], "shop");
        object
    }

    #[test]
    fn only_what_holds_data_is_kept_for_the_person_who_made_it() {
        let (data, label) = (&json!({"f:data": {}}), &json!({"f:metadata": {}}));
        let (modes, size) = (&json!({"f:spec": {"f:accessModes": {}}}), &json!({"f:spec": {"f:resources": {}}}));
        let (claim, controllers) = ("PersistentVolumeClaim", "kube-controller-manager");
        for (kind, managers, is_kept) in [
            ("Secret", &[("kubectl-create", data)][..], true),
            ("Secret", &[("kubectl-create", data), ("operator", data)], true),
            ("Secret", &[("k9s", data), ("operator", label)], true),
            ("Secret", &[], true),
            ("Secret", &[("operator", data)], false),
            ("Secret", &[("operator", data), ("kubectl-label", label), ("kubectl-edit", data)], false),
            ("Database", &[("kubectl-client-side-apply", label)], true),
            ("Database", &[("operator", data)], false),
            (claim, &[("kubectl-create", modes), (controllers, size)], true),
            (claim, &[(controllers, modes), ("kubectl", size), ("pulumi-volume-expansion", size)], false),
            ("ConfigMap", &[("kubectl-create", data)], false),
            ("Pod", &[("kubectl-run", data)], false),
        ] {
            let expected = if is_kept { Sign::Kept(Keeper::Person) } else { Sign::Leftover };
            assert_eq!(sign(&object(kind, managers, json!({}))), expected, "{kind} {managers:?}");
        }
    }

    #[test]
    fn whatever_a_tool_manages_is_kept_and_a_copy_of_its_marks_is_not() {
        let helm = json!({RELEASE_NAME: "db", RELEASE_NAMESPACE: "data"});
        let owned = json!({"annotations": helm, "ownerReferences": [{"apiVersion": "v1", "kind": "Pod", "name": "a"}]});
        let flux = json!({"labels": {"kustomize.toolkit.fluxcd.io/name": "apps"}});
        let (resource, owner) = (Sign::Kept(Keeper::Resource), ObjectRef::from_id(Gvk::new("v1", "Pod"), "shop/a"));
        for (manager, metadata, expected) in [
            (CREATOR, json!({}), resource.clone()),
            ("pulumi-kubernetes-1a2b3c4d", owned.clone(), resource.clone()),
            ("platform", json!({"annotations": {PATCH_FIELD_MANAGER: "platform"}}), resource.clone()),
            (GO_BINARY, json!({}), resource),
            (GO_BINARY, json!({"annotations": {HELM_HOOK: "pre-install"}}), Sign::Leftover),
            (GO_BINARY, json!({"annotations": helm}), Sign::OfRelease("data/db".into())),
            ("Helm", json!({"labels": {"owner": "helm", "name": "web"}}), Sign::OfRelease("shop/web".into())),
            (CREATOR, json!({"deletionTimestamp": "2026-01-01T00:00:00Z"}), Sign::Leftover),
            ("operator", owned, Sign::OwnedBy(owner)),
            ("argocd-controller", json!({}), Sign::Kept(Keeper::Tool("Argo CD"))),
            ("restore", flux.clone(), Sign::Kept(Keeper::Tool("Flux"))),
            ("kube-controller-manager", flux, Sign::Leftover),
        ] {
            let found = sign(&object("ConfigMap", &[(manager, &json!({"f:data": {}}))], metadata.clone()));
            assert_eq!(found, expected, "{manager} {metadata}");
        }
    }
}
