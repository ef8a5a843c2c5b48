//! A new name or namespace makes a new release, and Pulumi installs it while the old one is there. That cannot be if
//! both have one object, as they do whatever is cluster-wide and has a fixed name.

use super::{Error, history::storage::Storage, next::Next};
use crate::{
    object::{Object, ObjectRef, scope::Scope},
    revision::record,
};

const MAX_NAMED: usize = 5;

/// Fails if the release that this one replaces is still there, and has an object that it needs.
pub async fn check(next: &Next<'_>, wanted: &[Object]) -> Result<(), Error> {
    let Next { storage, spec, .. } = next;
    let Some((namespace, name)) = storage.provider.releases.note(&storage.call.urn).stored else { return Ok(()) };
    let Ok(old) = Storage::new(storage.provider, storage.call, &namespace, &name) else { return Ok(()) };
    if old.id == storage.id || spec.inputs.flag("takeOwnership") {
        return Ok(());
    }
    let Ok(Some(stored)) = old.latest().await else { return Ok(()) };
    let mut shared: Vec<(&Object, ObjectRef)> = Vec::new();
    for object in stored.objects.iter().filter(|it| wanted.iter().any(|new| new.name() == it.name())) {
        let mut reference = record::reference(object, &namespace);
        if storage.provider.scope(&reference.gvk).await == Some(Scope::Cluster) {
            reference.namespace = None;
        }
        let is_wanted = match reference.namespace {
            Some(_) => wanted.iter().any(|it| record::reference(it, storage.namespace).is_same(&reference)),
            None => wanted
                .iter()
                .any(|it| it.name() == reference.name && it.gvk().is(&reference.gvk.group, &reference.gvk.kind)),
        };
        if is_wanted && matches!(storage.cluster.get(&reference).await, Ok(Some(_))) {
            shared.push((object, reference));
        }
    }
    if shared.is_empty() {
        return Ok(());
    }
    let objects = crate::terminal::some_of(shared.iter().map(|(_, it)| it), MAX_NAMED);
    let other_way = if shared.iter().any(|(it, _)| record::is_kept(it)) {
        "deleteBeforeReplace does not help, because an uninstall keeps some of them"
    } else if shared.iter().any(|(it, _)| it.gvk().is_crd()) {
        "Or set the option deleteBeforeReplace, which deletes them first, and with a CRD every object of its kind"
    } else {
        "Or set the option deleteBeforeReplace, which deletes them first"
    };
    Err(Error::Moving { id: storage.id.clone(), old: old.id.clone(), objects, other_way })
}
