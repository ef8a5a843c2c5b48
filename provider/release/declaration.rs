//! What a Release declares: the release itself, and each of its objects.

use serde_json::Value;

use super::{history::storage::Storage, state::CRDS};
use crate::{
    object::{Gvk, Object, ObjectRef, json},
    ownership::declaration::{Declaration, Stage},
    property::{Properties, Urn},
    revision::record::{self, Record},
};

/// A release as if it were an object, so that its Namespace is kept for it.
pub fn reference(namespace: &str, name: &str) -> ObjectRef {
    ObjectRef::new(Gvk::new("helm.sh/v3", "Release"), Some(namespace), name)
}

/// From inputs, which name only the release, or from state.
pub fn declaration(urn: &Urn, stage: Stage, properties: &Properties) -> Declaration {
    let [namespace, name] = ["namespace", "name"].map(|key| properties.text(key).unwrap_or_default());
    let names = properties.0.get("resourceNames").cloned().map(crate::property::value::plain).unwrap_or_default();
    let mut objects = Vec::new();
    for (key, ids) in names.as_object().into_iter().flatten() {
        let Some((kind, api_version)) = key.split_once('/') else { continue };
        let gvk = Gvk::new(api_version, kind.split('.').next().unwrap_or(kind));
        let identify = |id| Object::identifying(&ObjectRef::from_id(gvk.clone(), json::text(id)));
        objects.extend(json::items(ids).iter().map(identify));
    }
    let crds = properties.get(CRDS).map_or(&[][..], json::items).iter().filter_map(Value::as_str);
    objects.extend(crds.map(crd));
    of(urn, stage, (namespace, name), &objects)
}

/// For a revision that this run has made. Its hooks can have the names of a Chart's children too.
pub fn written(storage: &Storage<'_>, stored: &Record, crds: &[String]) -> Declaration {
    let urn = &storage.call.urn;
    let crds: Vec<_> = crds.iter().map(|name| crd(name)).collect();
    let objects = stored.objects.iter().chain(stored.hooks.iter().flat_map(|hook| &hook.objects)).chain(&crds);
    let witness = Some((stored.holder.reference(), stored.holder.uid().to_owned())).filter(|(_, uid)| !uid.is_empty());
    Declaration { witness, ..of(urn, Stage::Written, (storage.namespace, storage.name), objects) }
}

pub fn of<'a>(
    urn: &Urn,
    stage: Stage,
    (namespace, name): (&str, &str),
    objects: impl IntoIterator<Item = &'a Object>,
) -> Declaration {
    let release = reference(namespace, name);
    let manager = Some(release.id());
    let objects = [release].into_iter().chain(objects.into_iter().map(|it| record::reference(it, namespace)));
    Declaration { manager, ..Declaration::new(urn, stage, objects.collect()) }
}

fn crd(name: &str) -> Object {
    Object::identifying(&ObjectRef::new(Gvk::new("apiextensions.k8s.io/v1", "CustomResourceDefinition"), None, name))
}
