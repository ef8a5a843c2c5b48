//! Refuses a field of a chart's object that the server would drop, by the rule that ordinary resources have.

use futures::future::join_all;

use crate::{
    object::{Object, scope::Scope},
    release::{Error, next::Next},
    revision::record::{self, Record},
    terminal::some_of,
    write::dropped_fields::Strictness,
};

const MAX_NAMED: usize = 5;

/// For the objects and hooks that are new or changed. `shipped` is what the chart has in `crds`. Where a CRD among its
/// `templated` objects is yet to be written, it judges in the cluster's place.
pub async fn check(next: &Next<'_>, objects: &[&Object], [shipped, templated]: [&[Object]; 2]) -> Result<(), Error> {
    let Next { storage, history, spec, .. } = next;
    if spec.inputs.flag("disableOpenapiValidation") {
        return Ok(());
    }
    let members = history.members(storage.namespace);
    let old_hooks = history.current().map(Record::hook_objects).unwrap_or_default();
    let is_coming =
        |it: &&Object| it.gvk().is_crd() && !members.iter().any(|old| old.was_deployed && old.manifests == [*it]);
    let coming: Vec<_> = templated.iter().filter(is_coming).collect();
    let mut checks = Vec::new();
    for &new in objects {
        let reference = record::reference(new, storage.namespace);
        let member = members.iter().find(|it| it.reference.is_same(&reference));
        let old = member
            .and_then(|it| it.manifests.first().copied())
            .or_else(|| old_hooks.iter().find(|it| record::reference(it, storage.namespace).is_same(&reference)));
        let (crd, strictness) =
            (coming.iter().find(|it| is_defined_by(new, [**it])), Strictness::Chart { crds: shipped });
        checks.extend((old != Some(new)).then_some(async move {
            let ignored = match crd {
                Some(crd) => storage.check_fields_by(crd, old, new)?,
                None => storage.check_fields(old, new, strictness).await?,
            };
            if !ignored.is_empty() {
                let fields = some_of(ignored, MAX_NAMED);
                storage.call.reporter.warn(format!(
                    "The server drops part of {reference}: {fields}\n  next:  correct the chart or its values"
                ));
            }
            Ok(())
        }));
    }
    join_all(checks).await.into_iter().collect()
}

pub fn is_defined_by<'a>(object: &Object, crds: impl IntoIterator<Item = &'a Object>) -> bool {
    let mut defined = crds.into_iter().filter(|it| it.gvk().is_crd()).filter_map(Scope::declared_by);
    defined.any(|(group, kind, _)| object.gvk().is(group, kind))
}
