//! Which children of a component wait for which, and the order in which they are listed.

use std::{
    collections::{BTreeSet, HashMap},
    fmt,
};

use serde_json::Value;

use super::{hooks, operators};
use crate::{
    manifest::Manifest,
    object::{Gvk, Object, ObjectRef, scope::Scope, yaml},
    property::value,
};

const DEPENDS_ON: &str = "config.kubernetes.io/depends-on";
const MUTATION: &str = "config.kubernetes.io/apply-time-mutation";

/// Programs index `resources`, so this order is part of the interface. `*` stands for every other kind.
const KIND_ORDER: &str = "Namespace ResourceQuota StorageClass CustomResourceDefinition MutatingWebhookConfiguration \
    ServiceAccount PodSecurityPolicy Role ClusterRole RoleBinding ClusterRoleBinding ConfigMap Secret Service \
    LimitRange PriorityClass Deployment StatefulSet CronJob PodDisruptionBudget * ValidatingWebhookConfiguration";

#[derive(Debug, thiserror::Error)]
pub enum DependencyError {
    #[error(
        "{place}: {DEPENDS_ON} takes <group>/<Kind>/<name> or <group>/namespaces/<namespace>/<Kind>/<name>: expected 3 \
         or 5 fields, found {fields} in {entry:?}"
    )]
    Malformed { place: String, entry: String, fields: usize },
    #[error("{place}: {MUTATION} must be a list whose entries each have a sourceRef with a kind and a name")]
    Mutation { place: String },
    #[error("{place}: external dependency: {from} -> {to}, which is not an object of this component")]
    External { place: String, from: String, to: String },
    #[error("{place}: duplicate dependency: {from} -> {to}")]
    Duplicate { place: String, from: String, to: String },
    #[error("cyclic dependency: {0}")]
    Cycle(String),
}

/// A manifest, with the positions of those that it waits for.
pub struct Ordered {
    pub manifest: Manifest,
    pub dependencies: Vec<usize>,
}

/// An object without its API version. It prints as in a `depends-on` annotation.
#[derive(Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
struct Key(ObjectRef);

impl Key {
    fn new(group: &str, kind: &str, namespace: &str, name: &str) -> Self {
        Self(ObjectRef::new(Gvk::new(&format!("{group}/"), kind), Some(namespace), name))
    }

    fn of(object: &Object) -> Self {
        Self(object.reference().unversioned())
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ObjectRef { gvk: Gvk { group, kind, .. }, namespace, name } = &self.0;
        match namespace {
            None => write!(f, "{group}/{kind}/{name}"),
            Some(namespace) => write!(f, "{group}/namespaces/{namespace}/{kind}/{name}"),
        }
    }
}

/// Of two manifests of one object, the last counts. Unless `is_complete`, a dependency may be among those missing.
pub fn sort(manifests: Vec<Manifest>, is_complete: bool) -> Result<Vec<Ordered>, DependencyError> {
    let manifests = without_twin_hooks(manifests);
    let mut seen = BTreeSet::new();
    let is_last = |it: &Manifest| it.generate_name().is_some() || seen.insert(Key::of(&it.object));
    let mut manifests: Vec<_> = manifests.into_iter().rev().filter(is_last).collect();
    manifests.reverse();

    let mut edges = edges(&manifests, is_complete)?;
    for (from, to) in hooks::edges(&manifests) {
        edges[from].insert(to);
    }
    let depths = depths(&edges).map_err(|cycle| {
        let keys: Vec<_> = cycle.into_iter().map(|at| Key::of(&manifests[at].object).to_string()).collect();
        DependencyError::Cycle(keys.join(" -> "))
    })?;

    // These have no say in the order of the list.
    operators::delete_last(&manifests, &depths, &mut edges);

    let rank = |kind: &str| KIND_ORDER.split(' ').position(|listed| listed == kind);
    let mut sorted: Vec<_> = manifests.into_iter().enumerate().collect();
    sorted.sort_by_cached_key(|(at, it)| (depths[*at], rank(it.object.kind()).or(rank("*")), Key::of(&it.object)));
    let moved: HashMap<_, _> = sorted.iter().enumerate().map(|(now, (before, _))| (*before, now)).collect();
    let ordered = |(at, manifest): (usize, Manifest)| {
        let dependencies: BTreeSet<_> = edges[at].iter().map(|to| moved[to]).collect();
        Ordered { manifest, dependencies: dependencies.into_iter().collect() }
    };
    Ok(sorted.into_iter().map(ordered).collect())
}

/// A chart can have one object both as a hook and as one of its own.
fn without_twin_hooks(manifests: Vec<Manifest>) -> Vec<Manifest> {
    let (hooks, mut kept): (Vec<_>, Vec<_>) = manifests.into_iter().partition(|it| it.hook.is_some());
    let own = kept.len();
    for hook in hooks {
        let key = hook.generate_name().is_none().then(|| Key::of(&hook.object));
        match kept[..own].iter_mut().rfind(|it| Some(Key::of(&it.object)) == key) {
            Some(object) => hooks::stand_in(object, &hook),
            None => kept.push(hook),
        }
    }
    kept
}

fn edges(manifests: &[Manifest], is_complete: bool) -> Result<Vec<BTreeSet<usize>>, DependencyError> {
    let objects = || manifests.iter().map(|manifest| &manifest.object).zip(0_usize..);
    // The namespace of a custom kind can be a guess, and its dependents may know better.
    let guessed = objects().filter(|(_, at)| manifests[*at].implied_namespace.is_some());
    let guessed = guessed.map(|(object, at)| (Key(ObjectRef { namespace: None, ..Key::of(object).0 }), at));
    let positions: HashMap<_, _> = guessed.chain(objects().map(|(object, at)| (Key::of(object), at))).collect();
    let crds: HashMap<_, _> = objects()
        .filter(|(object, _)| object.gvk().is_crd())
        .filter_map(|(crd, at)| Scope::declared_by(crd).map(|(group, kind, _)| ((group, kind), at)))
        .collect();

    let of = |manifest: &Manifest| {
        let from = Key::of(&manifest.object);
        let namespace = positions.get(&Key::new("", "Namespace", "", manifest.object.namespace().unwrap_or_default()));
        let crd = crds.get(&(from.0.gvk.group.as_str(), from.0.gvk.kind.as_str()));
        let mut edges: BTreeSet<_> =
            namespace.filter(|_| from.0.namespace.is_some()).into_iter().chain(crd).copied().collect();
        for to in named_dependencies(manifest)?.into_iter().chain(mutation_sources(manifest)?) {
            match positions.get(&to) {
                Some(at) => drop(edges.insert(*at)),
                None if is_complete => {
                    let place = manifest.place.clone();
                    return Err(DependencyError::External { place, from: from.to_string(), to: to.to_string() });
                }
                None => {}
            }
        }
        Ok(edges)
    };
    manifests.iter().map(of).collect()
}

fn known_annotation<'a>(manifest: &'a Manifest, key: &str) -> Option<&'a str> {
    manifest.object.annotation(key).filter(|text| !text.trim().is_empty() && !value::is_unknown_text(text))
}

fn named_dependencies(manifest: &Manifest) -> Result<Vec<Key>, DependencyError> {
    let mut keys = Vec::new();
    for entry in known_annotation(manifest, DEPENDS_ON).into_iter().flat_map(|list| list.split(',')).map(str::trim) {
        let place = manifest.place.clone();
        let key = match entry.split('/').collect::<Vec<_>>()[..] {
            [group, kind, name] => Key::new(group, kind, "", name),
            [group, "namespaces", namespace, kind, name] => Key::new(group, kind, namespace, name),
            ref fields => return Err(DependencyError::Malformed { place, entry: entry.into(), fields: fields.len() }),
        };
        if keys.contains(&key) {
            let from = Key::of(&manifest.object).to_string();
            return Err(DependencyError::Duplicate { place, from, to: key.to_string() });
        }
        keys.push(key);
    }
    Ok(keys)
}

fn mutation_sources(manifest: &Manifest) -> Result<Vec<Key>, DependencyError> {
    let Some(text) = known_annotation(manifest, MUTATION) else { return Ok(Vec::new()) };
    let source = |substitution: &Value| {
        let text = |key: &str| substitution["sourceRef"][key].as_str();
        let group = text("group").or_else(|| Some(text("apiVersion")?.split_once('/')?.0)).unwrap_or_default();
        Some(Key::new(group, text("kind")?, text("namespace").unwrap_or_default(), text("name")?))
    };
    let sources = || yaml::read(text.as_bytes()).ok()?.first()?.as_array()?.iter().map(source).collect::<Option<_>>();
    sources().ok_or_else(|| DependencyError::Mutation { place: manifest.place.clone() })
}

/// The length of the longest chain of dependencies below each node, or a cycle.
fn depths(edges: &[BTreeSet<usize>]) -> Result<Vec<usize>, Vec<usize>> {
    let mut dependents = vec![Vec::new(); edges.len()];
    for (from, targets) in edges.iter().enumerate() {
        targets.iter().for_each(|to| dependents[*to].push(from));
    }
    let mut waiting: Vec<_> = edges.iter().map(BTreeSet::len).collect();
    let mut free: Vec<_> = (0..edges.len()).filter(|at| waiting[*at] == 0).collect();
    let mut depths = vec![0; edges.len()];
    while let Some(at) = free.pop() {
        for &dependent in &dependents[at] {
            depths[dependent] = depths[dependent].max(depths[at] + 1);
            waiting[dependent] -= 1;
            free.extend((waiting[dependent] == 0).then_some(dependent));
        }
    }

    // Whatever still waits, waits for another such node, so following them leads into a cycle.
    let mut path = Vec::new();
    let mut next = waiting.iter().position(|count| *count > 0);
    while let Some(at) = next {
        let visited = path.iter().position(|earlier| *earlier == at);
        path.push(at);
        if let Some(start) = visited {
            return Err(path.split_off(start));
        }
        next = edges[at].iter().copied().find(|to| waiting[*to] > 0);
    }
    Ok(depths)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::manifest::flatten;

    fn object(kind: &str, name: &str, annotations: Value) -> Value {
        json!({"apiVersion": "v1", "kind": kind, "metadata": {"name": name, "annotations": annotations}})
    }

    fn order(objects: &[Value]) -> Result<Vec<String>, String> {
        let sorted = sort(flatten("f".into(), json!({"items": objects})), true).map_err(|error| error.to_string())?;
        Ok(sorted.iter().map(|it| format!("{} {:?}", it.manifest.object.name(), it.dependencies)).collect())
    }

    #[test]
    fn depth_comes_before_kind_and_kind_before_name() {
        let mutation = "- sourceRef: {apiVersion: v1, kind: Secret, name: late}";
        let objects = [
            object("ConfigMap", "last", json!({MUTATION: mutation})),
            object("Secret", "late", json!({DEPENDS_ON: "/Pod/other, /Service/b"})),
            object("ValidatingWebhookConfiguration", "hook", json!({})),
            object("Pod", "other", json!({})),
            object("Service", "b", json!({})),
            object("Service", "a", json!({})),
        ];
        assert_eq!(order(&objects).unwrap(), ["a []", "b []", "other []", "hook []", "late [1, 2]", "last [4]"]);
    }

    #[test]
    fn a_custom_resource_is_deeper_than_its_operator_and_does_not_wait_for_it() {
        let placed = |api_version: &str, kind: &str, name: &str| json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name, "namespace": "system"}});
        let mut crd = object("CustomResourceDefinition", "crd", json!({}));
        crd["apiVersion"] = "apiextensions.k8s.io/v1".into();
        crd["spec"] = json!({"group": "example.com", "names": {"kind": "Widget"}});
        let [home, widget] = [object("Namespace", "system", json!({})), placed("example.com/v1", "Widget", "widget")];
        let [operator, mut account] =
            [placed("apps/v1", "Deployment", "operator"), placed("v1", "ServiceAccount", "sa")];

        let with_crd = [home.clone(), crd, operator.clone(), widget.clone()];
        assert_eq!(order(&with_crd).unwrap(), ["system []", "crd [0]", "operator [0]", "widget [0, 1]"]);
        let with_account = [home.clone(), account.clone(), operator.clone(), widget.clone()];
        assert_eq!(order(&with_account).unwrap(), ["system []", "sa [0]", "operator [0]", "widget [0, 1]"]);
        let alone = [home.clone(), account.clone(), widget.clone()];
        assert_eq!(order(&alone).unwrap(), ["system []", "sa [0]", "widget [0]"]);
        account["metadata"]["annotations"] = json!({DEPENDS_ON: "example.com/namespaces/system/Widget/widget"});
        assert_eq!(order(&[home, account, operator, widget]).unwrap()[2..], ["widget [0]", "sa [0, 2]"]);
    }

    #[test]
    fn the_last_manifest_of_an_object_counts() {
        let first = object("Pod", "a", json!({DEPENDS_ON: "broken"}));
        assert_eq!(order(&[first, object("Pod", "a", json!({}))]).unwrap(), ["a []"]);
    }

    #[test]
    fn bad_dependencies_are_named() {
        let error = |list: &str| {
            let b = object("Pod", "b", json!({DEPENDS_ON: "/Pod/a"}));
            order(&[object("Pod", "a", json!({DEPENDS_ON: list})), b]).unwrap_err()
        };
        assert!(error("Pod/b").contains("expected 3 or 5 fields, found 2"));
        assert!(error("/namespaces/x/Pod/b").contains("item 1: external dependency: /Pod/a -> /namespaces/x/Pod/b"));
        assert!(error("/Pod/b,/Pod/b").contains("duplicate dependency: /Pod/a -> /Pod/b"));
        assert_eq!(error("/Pod/b"), "cyclic dependency: /Pod/a -> /Pod/b -> /Pod/a");
    }
}
