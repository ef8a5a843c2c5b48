//! Hands the objects of a previewed revision to the checks that ordinary resources get.

use super::{Error, declaration, history::storage::Storage, spec::Spec};
use crate::{
    call::Call,
    object::{Object, ObjectRef, scope::Scope},
    preview::{Write, WriteKind},
    provider::Provider,
    readiness::{Finding, Level},
    revision::{hook, record},
};

/// `old` are the objects of the current revision, and `hooks` only those that will run: those of `first_event` before
/// the objects are written. `crds` are those of its `crds` directories that it writes.
pub async fn check(
    provider: &Provider,
    call: &Call,
    spec: &Spec,
    old: &[Object],
    [objects, hooks]: [&[Object]; 2],
    crds: Vec<&Object>,
    first_event: Option<&str>,
) -> Result<(), Error> {
    let Some(previewer) = provider.previewer() else { return Ok(()) };
    let placed = |all: &[Object]| {
        all.iter().filter(|it| !it.kind().is_empty()).map(|it| record::placed(it, spec.namespace())).collect::<Vec<_>>()
    };
    let [old, objects, hooks] = [old, objects, hooks].map(placed);
    let is_same = |a: &Object, b: &Object| a.name() == b.name() && a.reference().is_same(&b.reference());
    let templated = objects.iter().filter(|it| it.gvk().is_crd() && !old.contains(it));
    let defined: Vec<_> = templated.filter_map(Scope::declared_by).collect();
    let (id, adopts) = (spec.id(), spec.inputs.flag("takeOwnership"));
    let may_create = spec.inputs.flag("createNamespace").then(|| spec.namespace());

    let (kept, changed): (Vec<_>, Vec<_>) = objects.iter().partition(|it| old.contains(it));
    previewer.leaves(&kept.into_iter().map(Object::reference).collect::<Vec<_>>());
    let is_new = |it: &&&Object| !old.iter().chain(&hooks).any(|other| is_same(other, it));
    let created: Vec<_> = changed.iter().filter(is_new).map(|it| it.reference()).collect();
    let writes = changed.into_iter().chain(&hooks).chain(crds).map(|object| {
        let gvk = object.gvk();
        let is_tried = !gvk.is_crd()
            && !provider.is_crd_changing(&gvk)
            && !defined.iter().any(|(group, kind, _)| gvk.is(group, kind));
        let before = old.iter().find(|it| is_same(it, object));
        let is_early = first_event.is_some_and(|event| hook::runs_on(object, event));
        let precedes = if is_early { &created[..] } else { &[] };
        let kind = WriteKind::Release { id: &id, adopts, is_tried, may_create, precedes };
        Write { before, object, live_replicas: None, kind }
    });
    let is_dropped = |it: &&Object| !objects.iter().any(|new| is_same(it, new)) && !record::is_kept(it);
    let dropped: Vec<ObjectRef> = old.iter().filter(is_dropped).map(Object::reference).collect();
    Ok(previewer.check(call, &writes.collect::<Vec<_>>(), dropped).await?)
}

/// For an install. Only a release that someone else has finished installing is sure to be in the way.
pub async fn check_name(provider: &Provider, call: &Call, spec: &Spec) -> Result<(), Error> {
    let is_open = spec.inputs.any_unknown(&["name", "namespace"]) || super::adopts(provider);
    let Some(previewer) = provider.previewer().filter(|_| !is_open) else { return Ok(()) };
    let storage = Storage::new(provider, call, spec.namespace(), spec.name())?;
    let (Ok(Some(latest)), labels) = (storage.latest().await, &storage.labels) else { return Ok(()) };
    if latest.status != "deployed" || labels.is_maker_of(&latest) {
        return Ok(());
    }
    let finding = match labels.sibling(&latest) {
        Some(old_name) => Finding::new(Level::Stuck, format!("this stack installed it under {old_name}"))
            .next("an alias is missing: give this resource one to that old name"),
        None => Finding::new(Level::Stuck, "its name is still in use").next(
            "if this resource was renamed or moved, give it an alias to its old name. Otherwise import the release, or \
             set upsertExistingObjects on the provider",
        ),
    };
    Ok(previewer.refuse_name(call, declaration::reference(spec.namespace(), spec.name()), finding).await?)
}

/// For a revision that cannot be rendered yet, and so may hold anything.
pub fn cannot_see(provider: &Provider, call: &Call, spec: &Spec) {
    let namespace = (!spec.inputs.any_unknown(&["namespace"])).then(|| spec.namespace());
    provider.previewer().into_iter().for_each(|previewer| previewer.cannot_see(call.urn.as_str(), namespace));
}
