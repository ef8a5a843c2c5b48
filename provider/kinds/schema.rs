//! Which fields an OpenAPI schema has: the cluster's own for a built-in kind, or that of a CustomResourceDefinition.

use serde_json::Value;

use super::lint::UnknownField;
use crate::{
    object::{Gvk, Object},
    property::{PropertyPath, Segment},
};

/// The schema of a kind in an OpenAPI v3 document.
pub fn in_document<'a>(document: &'a Value, gvk: &Gvk) -> Option<&'a Value> {
    let describes_kind = |schema: &&Value| {
        let mut kinds = schema["x-kubernetes-group-version-kind"].as_array().into_iter().flatten();
        kinds.any(|it| it["group"] == *gvk.group && it["version"] == *gvk.version && it["kind"] == *gvk.kind)
    };
    document["components"]["schemas"].as_object()?.values().find(describes_kind)
}

/// The schema by which a CRD prunes the objects of a kind.
pub fn in_definition<'a>(crd: &'a Object, gvk: &Gvk) -> Option<&'a Value> {
    let is_of_kind = gvk.is(crd.str_at("/spec/group")?, crd.str_at("/spec/names/kind")?);
    let prunes = is_of_kind && crd.bool_at("/spec/preserveUnknownFields") != Some(true);
    let version = crd.list_at("/spec/versions").iter().find(|it| prunes && it["name"] == *gvk.version)?;
    version["schema"].get("openAPIV3Schema")
}

/// Whether an OpenAPI v3 document has the field. A cluster can be newer than the built-in table.
pub fn is_declared(document: &Value, gvk: &Gvk, path: &PropertyPath) -> bool {
    let schemas = &document["components"]["schemas"];
    let found = path.0.iter().fold(in_document(document, gvk), |schema, segment| {
        let schema = schema?;
        let schema = reference(schema).and_then(|it| it.rsplit('/').next()).map_or(schema, |name| &schemas[name]);
        match segment {
            Segment::Key(key) => schema["properties"].get(key).or(schema.get("additionalProperties")),
            Segment::Index(_) | Segment::Any => schema.get("items"),
        }
    });
    found.is_some()
}

fn reference(schema: &Value) -> Option<&str> {
    schema["$ref"].as_str().or(schema["allOf"][0]["$ref"].as_str())
}

/// What the server would prune from a custom resource, outside its metadata and its status.
pub fn pruned(schema: &Value, object: &Object) -> Vec<UnknownField> {
    let mut found = Vec::new();
    // A kind that publishes no fields at all keeps every one.
    if schema["properties"].is_object() {
        visit(schema, object.value(), &PropertyPath::default(), &mut found);
    }
    found
}

fn visit(schema: &Value, value: &Value, path: &PropertyPath, found: &mut Vec<UnknownField>) {
    // Only an aggregated API has references, and it prunes by rules of its own.
    if !schema.is_object() || reference(schema).is_some() {
        return;
    }
    let keeps_all = schema["x-kubernetes-preserve-unknown-fields"] == true;
    let is_resource = path.0.is_empty() || schema["x-kubernetes-embedded-resource"] == true;
    match value {
        Value::Array(items) if !keeps_all => {
            for (at, item) in items.iter().enumerate() {
                visit(&schema["items"], item, &path.join(Segment::Index(at)), found);
            }
        }
        Value::Object(map) if schema["type"] == "object" => {
            let is_exempt = |key: &str| {
                (is_resource && matches!(key, "apiVersion" | "kind" | "metadata"))
                    || (path.0.is_empty() && key == "status")
            };
            for (key, item) in map.iter().filter(|(key, _)| !is_exempt(key)) {
                let path = path.join(Segment::Key(key.clone()));
                match schema["properties"].get(key).or(schema.get("additionalProperties")) {
                    Some(inner) => visit(inner, item, &path, found),
                    None if keeps_all => {}
                    None => {
                        let known = schema["properties"].as_object().into_iter().flat_map(|it| it.keys());
                        found.push(UnknownField::new(path, key, known.map(String::as_str)));
                    }
                }
            }
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_newer_cluster_can_vouch_for_a_field() {
        let document = json!({"components": {"schemas": {
            "Deployment": {
                "x-kubernetes-group-version-kind": [{"group": "apps", "version": "v1", "kind": "Deployment"}],
                "properties": {"spec": {"allOf": [{"$ref": "#/components/schemas/Spec"}]}},
            },
            "Spec": {"properties": {"novelty": {"type": "string"}}},
        }}});
        let declared = |path: &str| is_declared(&document, &Gvk::new("apps/v1", "Deployment"), &path.parse().unwrap());
        assert!(declared("spec.novelty"));
        assert!(!declared("spec.replcas"));
    }

    #[test]
    fn a_custom_resource_loses_what_its_schema_neither_names_nor_preserves() {
        let sized = json!({"type": "object", "properties": {"size": {"type": "integer"}}});
        let with = |key: &str| json!({"type": "object", key: true, "properties": {"known": sized}});
        let (preserving, embedding) =
            (with("x-kubernetes-preserve-unknown-fields"), with("x-kubernetes-embedded-resource"));
        for (schema, spec, expected) in [
            (sized.clone(), json!({"size": 1, "szie": 1}), vec!["spec.szie"]),
            (json!({"type": "object"}), json!({"a": 1}), vec!["spec.a"]),
            (json!({"type": "array", "items": sized}), json!([{"size": 1}, {"a": 1}]), vec!["spec[1].a"]),
            (json!({"type": "object", "additionalProperties": sized}), json!({"x": {"a": 1}}), vec!["spec.x.a"]),
            (json!({"type": "object", "additionalProperties": true}), json!({"x": 1}), vec![]),
            (preserving, json!({"free": {"a": 1}, "known": {"a": 1}}), vec!["spec.known.a"]),
            (embedding, json!({"kind": "Pod", "metadata": {"name": "a"}, "a": 1}), vec!["spec.a"]),
            (json!({"allOf": [{"$ref": "#/components/schemas/Spec"}]}), json!({"a": 1}), vec![]),
        ] {
            let root = json!({"type": "object", "properties": {"spec": schema}});
            let object = json!({"kind": "Widget", "metadata": {"name": "a"}, "spec": spec, "status": {}}).into();
            let found: Vec<_> = pruned(&root, &object).iter().map(|it| it.path.to_string()).collect();
            assert_eq!(found, expected, "{schema}");
        }
    }
}
