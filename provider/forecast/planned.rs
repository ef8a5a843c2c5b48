//! What a preview would create, change and remove.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::{Arc, OnceLock},
};

use serde_json::Value;

use super::{Obstacle, Trial, room::Shortfalls, side_effects, trim};
use crate::{
    diagnosis::rollout::starts_new_pod_first,
    object::{Gvk, Object, ObjectRef, pod_needs, template},
    property::value::{contains_unknown, is_unknown_text},
};

/// One object that is to be written.
#[derive(Clone, Debug)]
pub struct Change {
    /// Its trimmed copy.
    pub object: Arc<Object>,
    /// The trimmed copy of what it was declared as before, unless it is to be created.
    pub before: Option<Arc<Object>>,
    /// It replaces Pods that run now.
    pub rolls: bool,
    pub starts_pods: bool,
    /// What the API server made of one of its Pods.
    pub trial: Option<Trial>,
    /// Of a Helm hook: the objects that its release creates after it.
    pub precedes: Vec<ObjectRef>,
    pub obstacle: Option<Obstacle>,
    pub is_by_helm: bool,
    /// A namespace that is no object of its release, and that Helm may create for it.
    pub may_create: Option<String>,
    /// All of a workload or of an operator's resource. It can hold secrets, so it stays in this process.
    whole: Option<Arc<Object>>,
}

impl Change {
    /// `live_replicas` stays in force unless the program changes the count.
    pub fn new(before: Option<&Object>, object: &Object, live_replicas: Option<i64>) -> Self {
        let mut own = trim(object);
        let is_same = |pointer| before.is_some_and(|before| before.at(pointer) == object.at(pointer));
        if let Some(replicas) = live_replicas.filter(|_| is_same("/spec/replicas")) {
            own.set(&["spec", "replicas"], replicas);
        }
        let has_new_template = before.is_none_or(|before| template::of(before) != template::of(object));
        let grows = before.is_some_and(|before| template::replicas(before) < template::replicas(object));
        // A Pod is changed in place, and was let in long ago.
        let is_running = before.is_some() && object.kind() == "Pod";
        let starts_pods = template::replicas(&own) > 0 && (has_new_template || grows) && !is_running;
        Self {
            object: own.into(),
            before: before.map(|it| trim(it).into()),
            rolls: starts_pods && has_new_template && before.is_some(),
            starts_pods,
            trial: None,
            precedes: Vec::new(),
            obstacle: None,
            is_by_helm: false,
            may_create: None,
            whole: (template::path(&object.gvk()).is_some() || side_effects::has_operator(object))
                .then(|| object.clone().into()),
        }
    }

    /// As another provider has told it, which judges it too.
    pub fn of_trimmed(before: Option<Object>, object: Object) -> Self {
        Self {
            may_create: object.namespace().map(str::to_owned),
            object: object.into(),
            before: before.map(Arc::new),
            rolls: false,
            starts_pods: false,
            trial: None,
            precedes: Vec::new(),
            obstacle: None,
            is_by_helm: false,
            whole: None,
        }
    }

    /// With its commands and values, unless another provider has told it.
    pub(super) fn declared(&self) -> &Object {
        self.whole.as_ref().unwrap_or(&self.object)
    }

    /// One of its Pods, with its defaults and what was injected.
    pub(super) fn admitted(&self) -> Option<&Object> {
        if let Some(Trial::Admitted(pod)) = &self.trial { Some(pod) } else { None }
    }

    /// Whether it is known to start a new Pod before it stops an old one.
    pub(super) fn surges(&self) -> bool {
        let is_known = |field: &&str| !contains_unknown(&self.object.value()["spec"][field]);
        self.rolls && ["strategy", "updateStrategy"].iter().all(is_known) && starts_new_pod_first(&self.object)
    }

    pub(super) fn changes(&self, pointer: &str) -> bool {
        self.before.as_ref().is_none_or(|before| before.at(pointer) != self.object.at(pointer))
    }

    /// The keys that a ConfigMap or a Secret has had, and is no longer given.
    pub fn dropped_keys(&self) -> impl Iterator<Item = &str> {
        let before = self.before.as_deref().and_then(keys).into_iter().flatten();
        before.filter(|key| keys(&self.object).is_some_and(|keys| !keys.contains(key)))
    }
}

/// Of a trimmed copy. `None` if they are not known yet.
pub(super) fn keys(config: &Object) -> Option<Vec<&str>> {
    Some(config.at("/data").and_then(Value::as_object)?.keys().map(String::as_str).collect())
}

fn key(object: &ObjectRef) -> ObjectRef {
    object.clone().unversioned()
}

fn has_workload(keys: &BTreeSet<ObjectRef>, namespace: Option<&str>) -> bool {
    keys.iter().any(|it| template::path(&it.gvk).is_some() && it.namespace.as_deref() == namespace)
}

#[derive(Default)]
pub struct Planned {
    changes: BTreeMap<ObjectRef, Arc<Change>>,
    /// Those whose name or namespace is not known yet.
    unnamed: Vec<Arc<Change>>,
    elsewhere: Vec<Arc<Change>>,
    removed: BTreeSet<ObjectRef>,
    /// Patched, or written through a provider that may lead to another cluster.
    vague: BTreeSet<ObjectRef>,
    pub(super) has_ended: bool,
    /// Once it has: the namespaces in which more may be written, or `None` for all.
    hidden: Option<BTreeSet<String>>,
    /// It follows from the whole plan, and so is worked out once.
    pub(super) shortfalls: OnceLock<Shortfalls>,
}

impl Planned {
    /// No more of it will be shown, whether or not it is whole.
    pub fn end(&mut self, hidden: Option<BTreeSet<String>>) {
        (self.has_ended, self.hidden) = (true, hidden);
    }

    /// Whether a part of the plan that is hidden may well write there. Any chart can have objects without a namespace.
    pub(super) fn may_hide(&self, namespace: Option<&str>) -> bool {
        self.hidden.as_ref().zip(namespace).is_none_or(|(hidden, it)| hidden.contains(it))
    }

    pub fn add(&mut self, change: Arc<Change>) {
        let object = change.object.reference();
        if object.name.is_empty()
            || is_unknown_text(&object.name)
            || object.namespace.as_deref().is_some_and(is_unknown_text)
        {
            self.unnamed.push(change);
        } else {
            self.changes.insert(key(&object), change);
        }
    }

    /// For a provider that may lead to another cluster.
    pub fn add_elsewhere(&mut self, change: Arc<Change>) {
        self.blur(&change.object.reference());
        self.elsewhere.push(change);
    }

    pub fn remove(&mut self, object: &ObjectRef) {
        self.removed.insert(key(object));
    }

    pub fn blur(&mut self, object: &ObjectRef) {
        self.vague.insert(key(object));
    }

    pub fn change(&self, object: &ObjectRef) -> Option<&Change> {
        self.changes.get(&key(object)).map(AsRef::as_ref)
    }

    pub fn is_removed(&self, object: &ObjectRef) -> bool {
        self.removed.contains(&key(object))
    }

    /// Whether a Patch or another provider writes this very object.
    pub(super) fn is_blurred(&self, object: &ObjectRef) -> bool {
        self.vague.contains(&key(object))
    }

    /// Whether the run may write it in a way that is not known.
    pub(super) fn is_vague(&self, object: &ObjectRef) -> bool {
        let may_be = |given: Option<&str>, wanted| given == wanted || given.is_some_and(is_unknown_text);
        self.vague.contains(&key(object))
            || self.unnamed.iter().chain(&self.elsewhere).map(|it| &it.object).any(|it| {
                it.gvk().is(&object.gvk.group, &object.gvk.kind)
                    && may_be(Some(it.name()), Some(&object.name))
                    && may_be(it.namespace(), object.namespace.as_deref())
            })
    }

    pub(super) fn all(&self) -> impl Iterator<Item = &Change> {
        self.changes.values().chain(&self.unnamed).chain(&self.elsewhere).map(AsRef::as_ref)
    }

    /// Those that are in the namespace, or may turn out to be.
    pub(super) fn of_kind(&self, gvk: &Gvk, namespace: Option<&str>) -> Vec<&Change> {
        let start = key(&ObjectRef::new(gvk.clone(), namespace, ""));
        let is_there = |(it, _): &(&ObjectRef, _)| it.gvk == start.gvk && it.namespace == start.namespace;
        let named = self.changes.range(start.clone()..).take_while(is_there).map(|(_, change)| change);
        let unnamed = self.unnamed.iter().filter(|it| {
            it.object.gvk().is(&gvk.group, &gvk.kind)
                && (it.object.namespace() == namespace || it.object.namespace().is_some_and(is_unknown_text))
        });
        named.chain(unnamed).map(AsRef::as_ref).collect()
    }

    /// Whether the run writes or removes any such object.
    pub(super) fn touches(&self, gvk: &Gvk, namespace: Option<&str>) -> bool {
        let is_such = |it: &ObjectRef| gvk.is(&it.gvk.group, &it.gvk.kind) && it.namespace.as_deref() == namespace;
        !self.of_kind(gvk, namespace).is_empty() || self.removed.iter().chain(&self.vague).any(is_such)
    }

    /// Whether the run changes or removes such an object that exists, in any namespace.
    pub(super) fn alters_any(&self, gvk: &Gvk) -> bool {
        let is_such = |it: &Gvk| gvk.is(&it.group, &it.kind);
        self.all().any(|it| it.before.is_some() && is_such(&it.object.gvk()) && it.changes("/spec"))
            || self.removed.iter().chain(&self.vague).any(|it| is_such(&it.gvk))
    }

    /// Whether the run writes a CRD of its group, so that today's schema proves nothing.
    pub fn redefines(&self, gvk: &Gvk) -> bool {
        let is_of_group = |crd: &Object| crd.name().split_once('.').is_some_and(|(_, group)| group == gvk.group);
        self.all().any(|it| it.object.gvk().is_crd() && is_of_group(&it.object))
    }

    pub(super) fn namespace(&self, name: Option<&str>) -> Option<&Change> {
        self.change(&ObjectRef::new(Gvk::new("v1", "Namespace"), None, name?))
    }

    /// Whether something may make Pods there, with labels that are not known.
    pub(super) fn hides_pods(&self, namespace: Option<&str>) -> bool {
        has_workload(&self.vague, namespace)
    }

    pub(super) fn removes_pods(&self, namespace: Option<&str>) -> bool {
        has_workload(&self.removed, namespace)
    }

    /// The namespaces in which something that Pods use goes or loses a key, and no update of theirs is hidden.
    pub fn namespaces_with_losses(&self) -> BTreeSet<String> {
        let shrinking = self.changes.iter().filter(|(_, it)| it.dropped_keys().next().is_some()).map(|(key, _)| key);
        let is_used = |it: &&ObjectRef| it.gvk.group.is_empty() && pod_needs::KINDS.contains(&it.gvk.kind.as_str());
        let namespaces = shrinking.chain(&self.removed).filter(is_used).filter_map(|it| it.namespace.clone());
        namespaces.filter(|it| !self.may_hide(Some(it))).collect()
    }
}
