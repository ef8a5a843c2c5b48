//! What a stack's state says of its Kubernetes resources, and no call of the engine does: which objects the stack has,
//! and what depends on what.

use std::collections::{HashMap, HashSet};

use serde::Deserialize;
use serde_json::value::RawValue;

use super::cluster_identity::ClusterIdentity;
use crate::{
    object::{Gvk, Object, ObjectRef},
    property::Urn,
};

#[derive(Default)]
pub struct StackState {
    /// By the object without its version. A stack can have one name in several clusters, and Patches beside it.
    resources: HashMap<ObjectRef, Vec<Stored>>,
    /// By URN, the resources whose outputs are among a resource's inputs.
    sources: HashMap<String, Vec<String>>,
    /// The same with `dependsOn`, and for resources of any package.
    dependencies: HashMap<String, Vec<String>>,
    parents: HashMap<String, String>,
    /// The resources whose operation is under way. Their dependencies include those that the program has now.
    pending: HashSet<String>,
    /// By a provider's URN, one of its resources that remembers its cluster.
    clusters: HashMap<String, (Urn, ClusterIdentity)>,
}

pub struct Stored {
    pub urn: String,
    uid: Option<String>,
    pub manager: Option<String>,
    pub is_protected: bool,
}

impl Stored {
    /// Without a UID that can be read, it may have an object of the same name in another cluster.
    pub fn is_sure(&self) -> bool {
        self.uid.is_some()
    }
}

/// What `pulumi stack export` prints.
#[derive(Deserialize)]
struct Export<'a> {
    #[serde(borrow)]
    deployment: Deployment<'a>,
}

#[derive(Deserialize)]
struct Deployment<'a> {
    #[serde(borrow)]
    resources: Vec<Entry<'a>>,
    #[serde(borrow)]
    pending_operations: Option<Vec<Pending<'a>>>,
}

#[derive(Deserialize)]
struct Pending<'a> {
    #[serde(borrow)]
    resource: Entry<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Entry<'a> {
    urn: String,
    id: String,
    parent: Option<String>,
    /// Its URN and its ID.
    provider: String,
    external: bool,
    /// It has been replaced.
    delete: bool,
    protect: bool,
    dependencies: Option<Vec<String>>,
    property_dependencies: Option<HashMap<String, Option<Vec<String>>>>,
    #[serde(borrow)]
    outputs: Option<&'a RawValue>,
}

#[derive(Deserialize)]
struct Outputs {
    metadata: Metadata,
    /// Anything but text if it is secret.
    #[serde(default, rename = "__fieldManager")]
    manager: serde_json::Value,
}

#[derive(Deserialize)]
struct Placed {
    #[serde(rename = "__cluster")]
    cluster: ClusterIdentity,
}

#[derive(Deserialize)]
struct Metadata {
    uid: String,
}

impl StackState {
    pub fn new(export: &[u8]) -> Result<Self, serde_json::Error> {
        let mut state = Self::default();
        let Deployment { resources, pending_operations } = serde_json::from_slice::<Export<'_>>(export)?.deployment;
        for Pending { resource } in pending_operations.into_iter().flatten() {
            state.pending.insert(resource.urn.clone());
            state.dependencies.entry(resource.urn).or_default().extend(resource.dependencies.into_iter().flatten());
        }
        let providers = resources.iter().filter(|it| !it.delete && it.urn.contains("pulumi:providers:"));
        let providers: HashMap<_, _> = providers.map(|it| (format!("{}::{}", it.urn, it.id), it.urn.clone())).collect();
        for entry in resources {
            state.parents.extend(entry.parent.map(|parent| (entry.urn.clone(), parent)));
            state.dependencies.entry(entry.urn.clone()).or_default().extend(entry.dependencies.into_iter().flatten());
            let Ok(urn) = entry.urn.parse::<Urn>() else { continue };
            let Some(gvk) = Gvk::from_token(urn.type_token()).filter(|_| !entry.external && !entry.id.is_empty())
            else {
                continue;
            };
            if is_replaced_with_its_sources(&urn, &gvk) {
                let sources = entry.property_dependencies.into_iter().flatten().filter_map(|(_, urns)| urns).flatten();
                state.sources.entry(entry.urn.clone()).or_default().extend(sources);
            }
            if let Some(provider) = providers.get(&entry.provider)
                && !state.clusters.contains_key(provider)
                && let Some(Ok(Placed { cluster })) = entry.outputs.map(|it| serde_json::from_str(it.get()))
            {
                state.clusters.insert(provider.to_owned(), (urn, cluster));
            }
            let outputs = entry.outputs.and_then(|it| serde_json::from_str::<Outputs>(it.get()).ok());
            let manager = outputs.as_ref().and_then(|it| it.manager.as_str()).map(str::to_owned);
            let stored =
                Stored { urn: entry.urn, uid: outputs.map(|it| it.metadata.uid), manager, is_protected: entry.protect };
            state.resources.entry(ObjectRef::from_id(gvk, &entry.id).unversioned()).or_default().push(stored);
        }
        Ok(state)
    }

    /// Whether it is the state of the stack that this resource is in.
    pub fn is_of(&self, urn: &Urn) -> bool {
        self.dependencies.keys().next().is_some_and(|other| urn.shares_stack_with(other))
    }

    /// One resource of the provider with this URN, and the cluster that it remembers.
    pub fn cluster_of(&self, provider: &str) -> Option<&(Urn, ClusterIdentity)> {
        self.clusters.get(provider)
    }

    /// The resource whose delete would remove this very object.
    pub fn resource_of(&self, live: &Object) -> Option<&Stored> {
        self.named(live.reference()).iter().find(|it| it.uid.as_ref().is_none_or(|uid| uid == live.uid()))
    }

    /// Whether a resource or a Patch writes an object of this name.
    pub fn has(&self, object: &ObjectRef) -> bool {
        let mut patch = object.clone();
        patch.gvk.kind.push_str("Patch");
        !self.named(object.clone()).is_empty() || !self.named(patch).is_empty()
    }

    /// Whether this resource has an object, or a release, of this name.
    pub fn gives(&self, object: &ObjectRef, urn: &Urn) -> bool {
        self.named(object.clone()).iter().any(|it| it.urn == urn.as_str())
    }

    /// `id` is `namespace/name`.
    pub fn release(&self, id: &str) -> Option<&Stored> {
        self.named(ObjectRef::from_id(Gvk::new("helm.sh/v3", "Release"), id)).first()
    }

    /// Whether the engine would delete this object first, and make it again, if it had to replace `source` in that way.
    pub fn takes_outputs_of(&self, object: &ObjectRef, source: &Urn) -> bool {
        self.named(object.clone()).iter().any(|it| reaches(&self.sources, &it.urn, source.as_str()))
    }

    /// Whether it is certain that the running operation of `resource` was not held back for `other`. A component's
    /// dependencies count for its children, and to depend on a component is to depend on them.
    pub fn is_independent(&self, resource: &str, other: &str) -> bool {
        let (mut seen, mut open) = (HashSet::new(), vec![resource]);
        while let Some(urn) = open.pop() {
            for dependency in self.with_ancestors(urn).filter_map(|it| self.dependencies.get(it)).flatten() {
                if seen.insert(dependency.as_str()) {
                    let below = self.parents.keys().filter(|it| self.with_ancestors(it).any(|it| it == dependency));
                    open.extend(below.chain([dependency]).map(String::as_str));
                }
            }
        }
        self.pending.contains(resource)
            && self.dependencies.contains_key(other)
            && !self.with_ancestors(other).any(|it| seen.contains(it))
    }

    fn with_ancestors<'a>(&'a self, urn: &'a str) -> impl Iterator<Item = &'a str> {
        std::iter::successors(Some(urn), |it| self.parents.get(*it).map(String::as_str)).take(self.parents.len() + 1)
    }

    fn named(&self, object: ObjectRef) -> &[Stored] {
        self.resources.get(&object.unversioned()).map_or(&[], Vec::as_slice)
    }
}

/// A Release is upgraded. A child has its names as text, though the engine counts each of its dependencies as an input.
fn is_replaced_with_its_sources(urn: &Urn, gvk: &Gvk) -> bool {
    let parent = urn.as_str().split("::").nth(2).and_then(|types| types.rsplit('$').nth(1)).unwrap_or_default();
    let is_child = ["yaml", "kustomize", "helm.sh"].iter().any(|it| parent.starts_with(&format!("kubernetes:{it}")));
    !is_child && !gvk.is("helm.sh", "Release") && !gvk.kind.ends_with("Patch")
}

fn reaches(edges: &HashMap<String, Vec<String>>, from: &str, to: &str) -> bool {
    let (mut seen, mut open) = (HashSet::new(), vec![from]);
    while let Some(urn) = open.pop() {
        open.extend(edges.get(urn).into_iter().flatten().map(String::as_str).filter(|it| seen.insert(*it)));
    }
    seen.contains(to)
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn urn(types: &str, name: &str) -> String {
        format!("urn:pulumi:dev::shop::{types}::{name}")
    }

    fn state(resources: &[Value]) -> StackState {
        StackState::new(json!({"deployment": {"resources": resources}}).to_string().as_bytes()).unwrap()
    }

    #[test]
    fn only_a_running_operation_is_known_to_be_independent() {
        let resources = json!([
            {"urn": "setup"}, {"urn": "migrate", "parent": "setup"}, {"urn": "backup"}, {"urn": "seed"},
            {"urn": "app", "dependencies": ["setup"]}, {"urn": "web", "parent": "app"}, {"urn": "idle"},
        ]);
        let pending = json!([{"resource": {"urn": "web", "dependencies": ["seed"]}}]);
        let export = json!({"deployment": {"resources": resources, "pending_operations": pending}});
        let state = StackState::new(export.to_string().as_bytes()).unwrap();
        let found = ["backup", "migrate", "seed", "unknown"].map(|job| state.is_independent("web", job));
        assert_eq!((found, state.is_independent("idle", "backup")), ([true, false, false, false], false));
    }

    #[test]
    fn only_outputs_make_a_resource_go_with_another() {
        let (config, job) = (urn("kubernetes:core/v1:ConfigMap", "settings"), "kubernetes:batch/v1:Job");
        let entry = |types: &str, name: &str, source: Option<&String>| {
            let inputs = json!({"metadata": null, "spec": Vec::from_iter(source)});
            json!({"urn": urn(types, name), "id": name, "dependencies": [config], "propertyDependencies": inputs})
        };
        let (web, release) = ("kubernetes:apps/v1:Deployment", "kubernetes:helm.sh/v3:Release");
        let state = state(&[
            entry(job, "direct", Some(&config)),
            entry(web, "web", Some(&config)),
            entry(job, "through-web", Some(&urn(web, "web"))),
            entry(job, "ordered", None),
            entry(release, "chart", Some(&config)),
            entry(job, "through-chart", Some(&urn(release, "chart"))),
            entry(&format!("kubernetes:yaml/v2:ConfigFile${job}"), "child", Some(&config)),
        ]);
        let goes = |name: &&str| {
            state.takes_outputs_of(&ObjectRef::from_id(Gvk::new("batch/v1", "Job"), name), &config.parse().unwrap())
        };
        let names = ["direct", "through-web", "ordered", "through-chart", "child", "absent"];
        assert_eq!(Vec::from_iter(names.into_iter().filter(goes)), ["direct", "through-web"]);
    }

    #[test]
    fn a_patch_or_an_older_object_of_the_name_is_no_resource_of_the_live_one() {
        let entry = |kind: &str, name: &str, outputs: Value| json!({"urn": urn(&format!("kubernetes:core/v1:{kind}"), name), "id": format!("a/{name}"), "outputs": outputs});
        let mut read = entry("Secret", "read", json!({}));
        read["external"] = true.into();
        let state = state(&[
            entry("Secret", "same", json!({"metadata": {"uid": "1"}})),
            entry("Secret", "hidden", json!({"metadata": {"ciphertext": "x"}})),
            entry("Secret", "older", json!({"metadata": {"uid": "0"}})),
            entry("SecretPatch", "patched", json!({"metadata": {"uid": "1"}})),
            read,
        ]);
        for (name, expected) in [
            ("same", (true, true)),
            ("hidden", (true, true)),
            ("older", (true, false)),
            ("patched", (true, false)),
            ("read", (false, false)),
        ] {
            let metadata = json!({"name": name, "namespace": "a", "uid": "1"});
            let live = Object::new(json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata}));
            assert_eq!((state.has(&live.reference()), state.resource_of(&live).is_some()), expected, "{name}");
        }
        assert!(state.is_of(&urn("a:b:C", "d").parse().unwrap()));
        assert!(!state.is_of(&urn("a:b:C", "d").replace("dev", "prod").parse().unwrap()));
    }
}
