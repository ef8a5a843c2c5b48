//! A resource's inputs as a plain object, with their secret marks kept aside.

use serde_json::Value;

use super::crd;
use crate::{
    kinds::extension_keys,
    object::{Gvk, Object},
    property::{Properties, Secrets, Urn, value},
    secrets::Redactor,
};

#[derive(Clone, Debug, Default)]
pub struct Inputs {
    /// Unknowns stay in it as sentinels.
    pub object: Object,
    pub secrets: Secrets,
}

impl Inputs {
    /// A Secret's data is secret whether or not the program says so.
    pub fn new(properties: Properties) -> Self {
        let mut wrapped = properties.into_value();
        extension_keys::dash(&mut wrapped);
        let (plain, secrets) = Properties::from_value(wrapped).split();
        let object = Object::new(plain);
        Self { secrets: secrets.union(inherent_secrets(&object)), object }
    }

    pub fn has_unknowns(&self) -> bool {
        value::contains_unknown(self.object.value())
    }

    pub fn is_patch(&self, urn: &Urn) -> bool {
        is_patch(urn, self.object.kind())
    }

    /// Spelled as outputs are.
    pub fn into_outputs(mut self, full_crds: bool) -> Properties {
        if !full_crds {
            crd::digest_schemas(&mut self.object);
        }
        let mut outputs = self.into_properties().into_value();
        extension_keys::underscore(&mut outputs);
        Properties::from_value(outputs)
    }

    pub fn into_properties(self) -> Properties {
        let mut wrapped = self.object.into_value();
        self.secrets.apply_exactly(&mut wrapped);
        Properties::from_value(wrapped)
    }
}

/// A Patch has the kind that it patches, so a custom kind that ends in `Patch` is none.
pub fn is_patch(urn: &Urn, kind: &str) -> bool {
    Gvk::from_token(urn.type_token()).is_some_and(|declared| declared.kind.strip_suffix("Patch") == Some(kind))
}

/// What is secret about an object by its kind. kubectl's annotation repeats the data.
pub fn inherent_secrets(object: &Object) -> Secrets {
    if object.kind() != "Secret" {
        return Secrets::None;
    }
    let last_applied = ["metadata", "annotations", crate::object::annotation::LAST_APPLIED];
    let annotation = object.annotation(last_applied[2]).map_or(Secrets::None, |_| Secrets::at(&last_applied));
    Secrets::at(&["data"]).union(Secrets::at(&["stringData"])).union(annotation)
}

/// The values of a Secret.
pub fn inherent_values(object: &Object) -> Redactor {
    let values = Redactor::default();
    if object.kind() == "Secret" {
        ["/data", "/stringData"].iter().for_each(|path| values.add_all("", object.at(path).unwrap_or(&Value::Null)));
    }
    values
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_patch_is_told_by_its_token_and_its_kind_together() {
        let is_patch = |token: &str, kind: &str| {
            let urn = format!("urn:pulumi:s::p::kubernetes:example.com/v1:{token}::n").parse().unwrap();
            Inputs::new(Properties::from_value(json!({"kind": kind}))).is_patch(&urn)
        };
        assert!(is_patch("GadgetPatch", "Gadget"));
        assert!(is_patch("EnvoyPatchPatch", "EnvoyPatch"));
        assert!(!is_patch("EnvoyPatch", "EnvoyPatch"));
    }
}
