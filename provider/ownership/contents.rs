//! Whose the objects in a Namespace, or of a CRD, are. Only their metadata is read.

use std::fmt;

use serde_json::Value;
use sha2::{Digest, Sha256};

use super::{
    CREATOR, entries, is_direct, is_person,
    stack_state::{StackState, Stored},
    takeover::release_of,
};
use crate::object::{
    Gvk, Object, ObjectRef,
    annotation::{HELM_HOOK, PATCH_FIELD_MANAGER},
    json::text,
    scope::Scope,
};
use crate::property::Urn;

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
    OtherStack,
    /// The stack's state does not have it, so it is another stack's, or was retained.
    NotInStack,
    Release {
        id: String,
        stack: Stack,
    },
    /// It holds no data and was made by hand, like its Namespace. An import leaves no mark.
    PossibleImport,
    Resource(Stack),
}

/// Whether this run may be about to delete a resource.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stack {
    Other,
    /// The stack's state cannot be read, or it protects the resource.
    Unsure,
    This,
}

impl Stack {
    fn of(stored: &Stored) -> Self {
        if stored.is_protected { Self::Unsure } else { Self::This }
    }
}

impl Keeper {
    pub fn stack(&self) -> Stack {
        match self {
            Self::Resource(stack) | Self::Release { stack, .. } => *stack,
            Self::PossibleImport => Stack::Unsure,
            Self::Person | Self::Tool(_) | Self::OtherStack | Self::NotInStack => Stack::Other,
        }
    }
}

impl fmt::Display for Keeper {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Person | Self::PossibleImport => f.write_str("made by hand"),
            Self::OtherStack => f.write_str("made by another Pulumi stack"),
            Self::Tool(tool) => write!(f, "managed by {tool}"),
            Self::Release { id, .. } => write!(f, "part of the Helm release {id:?}"),
            Self::NotInStack => f.write_str("made by a Pulumi resource that this stack does not have"),
            Self::Resource(_) => f.write_str("managed by a Pulumi resource"),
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
    if object.is_terminating() {
        return Sign::Leftover;
    }
    if managers(object).any(|it| it.starts_with(CREATOR) || Some(it) == object.annotation(PATCH_FIELD_MANAGER)) {
        return Sign::Kept(Keeper::Resource(Stack::Unsure));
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
    match tool_of(object) {
        _ if is_hook => Sign::Leftover,
        Some(tool) => Sign::Kept(Keeper::Tool(tool)),
        None if makers.contains(&GO_BINARY) => Sign::Kept(Keeper::Resource(Stack::Unsure)),
        None if holds_data(&gvk) && is_by_hand(&makers) => Sign::Kept(Keeper::Person),
        None if makers.iter().any(|it| WHOLE_WRITES.contains(it)) => Sign::Kept(Keeper::PossibleImport),
        None => Sign::Leftover,
    }
}

/// The deployment tool that writes or tracks the object.
pub(super) fn tool_of(object: &Object) -> Option<&'static str> {
    let is_copy = object.gvk().is("", "Endpoints") || makers(object).contains(&"kube-controller-manager");
    let has_mark = |key: &&str| !is_copy && object.label(key).or(object.annotation(key)).is_some();
    let writes = |names: &[&str]| managers(object).any(|it| names.contains(&it));
    TOOLS.iter().find(|(_, names, marks)| writes(names) || marks.iter().any(has_mark)).map(|(tool, ..)| *tool)
}

fn managers(object: &Object) -> impl Iterator<Item = &str> {
    entries(object).iter().filter(|it| is_direct(it)).map(|it| text(&it["manager"]))
}

/// Whether a leftover may be a resource all the same, since an import leaves no mark.
pub fn may_be_imported(object: &Object) -> bool {
    let is_default_account = object.gvk().is("", "ServiceAccount") && object.name() == "default";
    let is_of_the_cluster = makers(object) == ["kube-controller-manager"] && !is_claim(&object.gvk());
    !object.is_terminating() && !is_default_account && !is_of_the_cluster
}

/// The ID of the release of which this object holds a revision.
pub fn recorded_release(object: &Object) -> Option<String> {
    let is_record = matches!(object.kind(), "Secret" | "ConfigMap") && object.label("owner") == Some("helm");
    Some(format!("{}/{}", object.namespace()?, object.label("name").filter(|_| is_record)?))
}

/// What the objects in a Namespace, or of a CRD, are compared with.
pub struct Container<'a> {
    /// The digests of the stack's name as it is now, and as it was when it made the container.
    stacks: Vec<String>,
    is_by_hand: bool,
    state: Option<&'a StackState>,
}

impl<'a> Container<'a> {
    pub fn new(live: &Object, deleter: &Urn, state: Option<&'a StackState>) -> Self {
        Self {
            state,
            stacks: [stack_digest(deleter)].into_iter().chain(stack_of(live).map(str::to_owned)).collect(),
            is_by_hand: entries(live).iter().any(|it| WHOLE_WRITES.contains(&text(&it["manager"]))),
        }
    }

    /// The resource of this stack that has the object, whatever the object shows.
    pub fn resource(&self, object: &Object) -> Option<Keeper> {
        Some(Keeper::Resource(Stack::of(self.state?.resource_of(object)?)))
    }

    /// For an object that shows this keeper.
    pub fn keeper(&self, object: &Object, shown: Keeper) -> Option<Keeper> {
        match (shown, self.state.map(|it| it.has(&object.reference()))) {
            (Keeper::Resource(_), None | Some(false)) if self.is_of_another_stack(object) => Some(Keeper::OtherStack),
            (Keeper::Resource(_), Some(false)) => Some(Keeper::NotInStack),
            (Keeper::PossibleImport, _) if !self.is_by_hand => None,
            (shown, _) => Some(shown),
        }
    }

    /// By the object that holds the newest revision, if that can be seen. `None` once the release is uninstalled.
    pub fn release_keeper(&self, id: &str, newest: Option<&Object>) -> Option<Keeper> {
        let is_of_pulumi =
            |it: &Object| stack_of(it).is_some() || entries(it).iter().any(|it| it["manager"] == GO_BINARY);
        let stack = match self.state {
            Some(state) => state.release(id).map_or(Stack::Other, Stack::of),
            None if newest.is_none_or(|it| is_of_pulumi(it) && !self.is_of_another_stack(it)) => Stack::Unsure,
            None => Stack::Other,
        };
        let is_installed = newest.is_none_or(|it| it.label("status") != Some("uninstalled"));
        is_installed.then(|| Keeper::Release { id: id.to_owned(), stack })
    }

    /// The same name proves nothing, since stacks in two backends can have one.
    fn is_of_another_stack(&self, object: &Object) -> bool {
        stack_of(object).is_some_and(|its| !self.stacks.iter().any(|ours| ours == its))
    }
}

/// Of the names of the stack and the project.
pub fn stack_digest(urn: &Urn) -> String {
    hex::encode(&Sha256::digest(urn.as_str().split("::").take(2).collect::<Vec<_>>().join("::"))[..8])
}

/// From the label of a release's record, or from the stamp of a create, `create-<stack>-<random>`, while it lasts.
fn stack_of(object: &Object) -> Option<&str> {
    let claims = entries(object).iter().filter_map(|it| it["fieldsV1"]["f:metadata"]["f:annotations"].as_object());
    let mut stamps = claims.flat_map(|it| it.keys()).filter_map(|key| key.strip_prefix("f:pulumi.com/create-"));
    object.label("pulumi.com/stack").or_else(|| Some(stamps.next()?.split_once('-')?.0))
}

pub fn is_claim(gvk: &Gvk) -> bool {
    gvk.is("", "PersistentVolumeClaim")
}

pub fn is_custom(gvk: &Gvk) -> bool {
    Scope::built_in(gvk).is_none()
}

pub fn holds_data(gvk: &Gvk) -> bool {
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
            ("Pod", &[("kubectl-run", data)], false),
        ] {
            let expected = if is_kept { Sign::Kept(Keeper::Person) } else { Sign::Leftover };
            assert_eq!(sign(&object(kind, managers, json!({}))), expected, "{kind} {managers:?}");
        }
    }

    #[test]
    fn a_stamp_shows_another_stack_and_only_an_imported_namespace_may_hold_imports() {
        let urn = |stack: &str| format!("urn:pulumi:{stack}::shop::a:b:C::d").parse::<Urn>().unwrap();
        let stamped = |stack: &str| {
            let mut found = object("ConfigMap", &[], json!({}));
            crate::ownership::stamp(&mut found, &format!("create-{}-1a2b3c4d", stack_digest(&urn(stack))));
            found
        };
        let by_hand = object("ConfigMap", &[("kubectl-create", &json!({"f:data": {}}))], json!({}));
        for (case, container, inside, expected) in [
            ("the same stack", stamped("dev"), stamped("dev"), Some(Keeper::Resource(Stack::Unsure))),
            ("a stack that was renamed", stamped("old"), stamped("old"), Some(Keeper::Resource(Stack::Unsure))),
            ("another stack", stamped("dev"), stamped("prod"), Some(Keeper::OtherStack)),
            ("the stack's own Namespace", stamped("dev"), by_hand.clone(), None),
            ("an imported Namespace", by_hand.clone(), by_hand, Some(Keeper::PossibleImport)),
        ] {
            let Sign::Kept(shown) = sign(&inside) else { panic!("{case}") };
            assert_eq!(Container::new(&container, &urn("dev"), None).keeper(&inside, shown), expected, "{case}");
        }
    }

    #[test]
    fn whatever_a_tool_manages_is_kept_and_a_copy_of_its_marks_is_not() {
        let helm = json!({RELEASE_NAME: "db", RELEASE_NAMESPACE: "data"});
        let owned = json!({"annotations": helm, "ownerReferences": [{"apiVersion": "v1", "kind": "Pod", "name": "a"}]});
        let flux = json!({"labels": {"kustomize.toolkit.fluxcd.io/name": "apps"}});
        let (resource, owner) =
            (Sign::Kept(Keeper::Resource(Stack::Unsure)), ObjectRef::from_id(Gvk::new("v1", "Pod"), "shop/a"));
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
