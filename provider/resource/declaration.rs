//! What an ordinary resource declares: one object, or for a Patch some of its fields.

use crate::{
    object::{Gvk, ObjectRef, scope::Scope},
    ownership::declaration::{Declaration, Stage},
    plan::{inputs::is_patch, state::FIELD_MANAGER},
    property::{Properties, Urn, value},
};

/// From inputs or from state. It reads only what names the object, since a CRD can be megabytes long.
pub fn declaration(urn: &Urn, stage: Stage, properties: &Properties) -> Declaration {
    let metadata = |key: &str| value::unwrapped(properties.get("metadata")?.get(key)?).as_str();
    let kind = properties.text("kind").unwrap_or_default();
    let gvk = Gvk::new(properties.text("apiVersion").unwrap_or_default(), kind);
    let namespace = metadata("namespace").filter(|_| Scope::built_in(&gvk) != Some(Scope::Cluster));
    let object = metadata("name").map(|name| ObjectRef::new(gvk, namespace, name));
    Declaration {
        is_patch: is_patch(urn, kind),
        manager: properties.text(FIELD_MANAGER).map(str::to_owned),
        witness: object.clone().zip(metadata("uid").map(str::to_owned)),
        ..Declaration::new(urn, stage, object.into_iter().collect())
    }
}
