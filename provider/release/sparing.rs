//! Keeps Helm from deleting what is no longer the release's alone, in an uninstall, an upgrade or a rollback.

use futures::{StreamExt, stream};

use super::{Error, storage::Storage};
use crate::{
    call::Call,
    cluster,
    object::{Object, ObjectRef, annotation::RESOURCE_POLICY},
    ownership::{
        declaration::{Deleter, Objection},
        takeover::{self, Takeover},
    },
    register::Refusal,
    revision::record::{self, Record},
};

const CONCURRENT_READS: usize = 64;

/// One object of a revision, and what the cluster has under its name.
pub struct Surveyed<'a> {
    pub manifest: &'a Object,
    pub reference: ObjectRef,
    pub live: Result<Option<Object>, cluster::Error>,
}

/// An object that Helm must not delete.
pub struct Protected {
    pub reference: ObjectRef,
    reason: Reason,
}

enum Reason {
    Declared(Objection),
    Taken(Takeover),
}

pub async fn survey<'a>(storage: &Storage<'_>, stored: &'a Record) -> Vec<Surveyed<'a>> {
    let reads = stored.objects.iter().filter(|object| !object.name().is_empty()).map(|manifest| async move {
        let reference = record::reference(manifest, storage.namespace);
        Surveyed { manifest, live: storage.cluster.get_in_any_version(&reference).await, reference }
    });
    stream::iter(reads.collect::<Vec<_>>()).buffered(CONCURRENT_READS).collect().await
}

/// Whether Helm keeps it by itself.
pub fn is_kept(manifest: &Object) -> bool {
    manifest.annotation(RESOURCE_POLICY).is_some_and(|it| it.trim().eq_ignore_ascii_case("keep"))
}

pub async fn protected(call: &Call, storage: &Storage<'_>, objects: &[Surveyed<'_>]) -> Result<Vec<Protected>, Error> {
    let (id, mut found) = (storage.id(), Vec::new());
    let deleter = Deleter { urn: &call.urn, manager: Some(&id) };
    for Surveyed { manifest, reference, live } in objects.iter().filter(|it| !is_kept(it.manifest)) {
        let named = Object::identifying(reference);
        let live = match live {
            Ok(Some(live)) => live,
            Ok(None) => continue,
            Err(error) if error.cannot_connect() => return Err(error.clone().into()),
            Err(_) if reference.namespace.is_none() => manifest,
            Err(_) => &named,
        };
        let objection =
            storage.provider.register.objection(Some(&storage.cluster), &call.reporter, deleter, live).await?;
        let reason =
            objection.map(Reason::Declared).or_else(|| takeover::of_release_object(&id, live).map(Reason::Taken));
        found.extend(reason.map(|reason| Protected { reference: reference.clone(), reason }));
    }
    Ok(found)
}

/// Takes the protected objects that are not among those `staying` out of the revision. Returns them.
pub async fn spare(
    call: &Call,
    storage: &Storage<'_>,
    stored: &Record,
    mut protected: Vec<Protected>,
    staying: &[Object],
) -> Result<Vec<ObjectRef>, Error> {
    protected.retain(|it| !has(staying, &it.reference, storage.namespace));
    let (mut spared, mut notes) = (Vec::new(), Vec::new());
    for Protected { reference, reason } in protected {
        notes.push(match reason {
            Reason::Declared(objection) => {
                let subject = format!("{reference} of the Helm release {:?}", storage.id());
                Ok(Refusal::unless_held(objection, subject, &call.urn)?)
            }
            Reason::Taken(heir) => Err(heir),
        });
        spared.push(reference);
    }
    if !spared.is_empty() {
        storage.disown(stored, &spared).await?;
    }
    for (object, note) in spared.iter().zip(notes) {
        match note {
            Ok(holder) => call.reporter.info(crate::register::stays_with(object, &holder)),
            Err(heir) => call.reporter.warn(heir.warning(object)),
        }
    }
    Ok(spared)
}

/// Whether the objects of a revision include this one, in whichever API version.
pub fn has(objects: &[Object], wanted: &ObjectRef, namespace: &str) -> bool {
    objects
        .iter()
        .filter(|it| it.name() == wanted.name)
        .map(|it| record::reference(it, namespace))
        .any(|it| it.namespace == wanted.namespace && it.gvk.is(&wanted.gvk.group, &wanted.gvk.kind))
}
