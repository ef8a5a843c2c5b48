//! The digests that stand for a CustomResourceDefinition's schemas in its state.

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::{
    kinds::{api_types::Shape, normalize},
    object::Object,
};

const DIGEST_PREFIX: &str = "Left out of the outputs. sha256:";

fn is_digest(schema: &Value) -> bool {
    schema["openAPIV3Schema"]["description"].as_str().is_some_and(|text| text.starts_with(DIGEST_PREFIX))
}

pub fn has_digests(crd: &Object) -> bool {
    crd.gvk().is_crd() && crd.list_at("/spec/versions").iter().any(|version| is_digest(&version["schema"]))
}

/// Puts a digest in the place of each schema, because the engine's time follows the bytes that it is given. The digest
/// is itself a valid schema, which the typed SDKs can read. Other kinds stay as they are.
pub fn digest_schemas(crd: &mut Object) {
    let gvk = crd.gvk();
    let Some(Value::Array(versions)) = crd.value_mut().pointer_mut("/spec/versions").filter(|_| gvk.is_crd()) else {
        return;
    };
    let field = |shape: Shape, key| shape.field(key).map_or(Shape::Any, |field| field.shape);
    let shape = field(field(field(Shape::of(&gvk), "spec"), "versions").item(), "schema");
    for schema in versions.iter_mut().filter_map(|version| version.get_mut("schema")) {
        if schema.is_object() && !is_digest(schema) {
            normalize::essence(schema, shape);
            numbers_as_doubles(schema);
            let digest = hex::encode(Sha256::digest(schema.to_string()));
            *schema = json!({"openAPIV3Schema": {"description": format!("{DIGEST_PREFIX}{digest}")}});
        }
    }
}

/// Numbers that have been through the engine are doubles, and the server's are not.
fn numbers_as_doubles(value: &mut Value) {
    match value {
        Value::Number(number) => *value = number.as_f64().into(),
        Value::Array(items) => items.iter_mut().for_each(numbers_as_doubles),
        Value::Object(map) => map.values_mut().for_each(numbers_as_doubles),
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn digested(schema: Value) -> Object {
        let mut crd = Object::new(json!({
            "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
            "spec": {"versions": [{"name": "v1", "schema": {"openAPIV3Schema": schema}}]},
        }));
        digest_schemas(&mut crd);
        crd
    }

    #[test]
    fn a_digest_follows_what_the_server_keeps() {
        let plain = digested(json!({"type": "object", "properties": {"n": {"maximum": 3}}}));
        let spelled =
            json!({"type": "object", "required": [], "properties": {"n": {"maximum": 3.0, "nullable": false}}});
        assert!(has_digests(&plain));
        assert_eq!(digested(spelled).value(), plain.value());
        assert_ne!(digested(json!({"type": "object", "properties": {"n": {"maximum": 4}}})).value(), plain.value());
    }

    /// Stacks hold these digests, so a change of the method would update every CRD.
    #[test]
    fn the_digest_is_stable() {
        let digest = digested(json!({"type": "object", "maxProperties": 3}));
        assert_eq!(
            digest.list_at("/spec/versions")[0]["schema"]["openAPIV3Schema"]["description"].as_str().unwrap(),
            "Left out of the outputs. sha256:584f21f5df526dc35b5399941786aa1d023d0953b9efc778c19ed93492c64fc0"
        );
    }
}
