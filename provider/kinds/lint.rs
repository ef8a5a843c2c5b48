//! Mistakes in inputs that the API server would let pass, or report too late.

use std::{collections::HashSet, fmt};

use serde_json::Value;

use super::api_types::{Field, Shape};
use crate::{
    object::Object,
    property::{PropertyPath, Segment, value::contains_unknown},
};

/// A field that the kind does not have.
#[derive(Debug, PartialEq, Eq)]
pub struct UnknownField {
    pub path: PropertyPath,
    pub nearest: Option<&'static str>,
}

impl fmt::Display for UnknownField {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "unknown field {}", self.path)?;
        self.nearest.map_or(Ok(()), |nearest| write!(f, " (did you mean \"{nearest}\"?)"))
    }
}

/// A list item with the same key as an earlier one. A create accepts it, and server-side apply does not.
#[derive(Debug, PartialEq, Eq)]
pub struct Duplicate {
    pub path: PropertyPath,
    pub key: &'static str,
    pub value: String,
}

impl fmt::Display for Duplicate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { path, key, value } = self;
        write!(
            f,
            "{path} repeats the {key} {value}; remove one of the two, because a later update can be refused for it"
        )
    }
}

#[derive(Debug, Default)]
pub struct Lints {
    pub unknown_fields: Vec<UnknownField>,
    pub duplicates: Vec<Duplicate>,
}

impl Lints {
    /// Finds nothing in a custom resource.
    pub fn of(object: &Object) -> Self {
        let mut lints = Self::default();
        lints.visit(object.value(), Field::root(&object.gvk()), &mut PropertyPath::default());
        lints
    }

    fn visit(&mut self, value: &Value, field: Field, path: &mut PropertyPath) {
        match (field.shape, value) {
            (Shape::List(_), Value::Array(items)) => {
                self.find_duplicates(items, field, path);
                let item_field = field.item();
                for (index, item) in items.iter().enumerate() {
                    path.0.push(Segment::Index(index));
                    self.visit(item, item_field, path);
                    path.0.pop();
                }
            }
            (Shape::Map(_) | Shape::Struct(_), Value::Object(map)) => {
                for (key, item) in map {
                    path.0.push(Segment::Key(key.clone()));
                    match field.shape.field(key) {
                        Some(inner) => self.visit(item, inner, path),
                        None => self
                            .unknown_fields
                            .push(UnknownField { path: path.clone(), nearest: nearest(key, field.shape) }),
                    }
                    path.0.pop();
                }
            }
            _ => {}
        }
    }

    fn find_duplicates(&mut self, items: &[Value], field: Field, path: &PropertyPath) {
        let Some(key) = field.merge_key.filter(|key| !key.is_empty()) else { return };
        let mut seen = HashSet::new();
        for (index, item) in
            items.iter().enumerate().filter(|(_, item)| !item[key].is_null() && !contains_unknown(&item[key]))
        {
            // Ports and topology constraints have a second key.
            let second = item["whenUnsatisfiable"].as_str().or(item["protocol"].as_str()).unwrap_or("TCP");
            if !seen.insert((item[key].to_string(), second)) {
                self.duplicates.push(Duplicate {
                    path: path.join(Segment::Index(index)),
                    key,
                    value: item[key].to_string(),
                });
            }
        }
    }
}

fn nearest(key: &str, shape: Shape) -> Option<&'static str> {
    let Shape::Struct(type_) = shape else { return None };
    let likeness = |name: &str| strsim::normalized_damerau_levenshtein(&key.to_lowercase(), &name.to_lowercase());
    let best = type_.fields().iter().map(|field| (likeness(field.name), field.name)).max_by(|a, b| a.0.total_cmp(&b.0));
    best.filter(|(likeness, _)| *likeness >= 0.5).map(|(_, name)| name)
}

/// Whether an OpenAPI v3 document has the field. A cluster can be newer than the built-in table.
pub fn is_declared(document: &Value, object: &Object, path: &PropertyPath) -> bool {
    let (schemas, gvk) = (&document["components"]["schemas"], object.gvk());
    let describes_kind = |schema: &&Value| {
        let mut kinds = schema["x-kubernetes-group-version-kind"].as_array().into_iter().flatten();
        kinds.any(|it| it["group"] == *gvk.group && it["version"] == *gvk.version && it["kind"] == *gvk.kind)
    };
    let root = schemas.as_object().and_then(|all| all.values().find(describes_kind));
    let found = path.0.iter().fold(root, |schema, segment| {
        let schema = schema?;
        let reference = schema["$ref"].as_str().or(schema["allOf"][0]["$ref"].as_str());
        let schema = reference.and_then(|it| it.rsplit('/').next()).map_or(schema, |name| &schemas[name]);
        match segment {
            Segment::Key(key) => schema["properties"].get(key).or(schema.get("additionalProperties")),
            Segment::Index(_) | Segment::Any => schema.get("items"),
        }
    });
    found.is_some()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn deployment(spec: Value) -> Object {
        json!({"apiVersion": "apps/v1", "kind": "Deployment", "spec": spec}).into()
    }

    #[test]
    fn a_misspelt_field_is_named_with_the_nearest_one() {
        let lints = Lints::of(&deployment(json!({"replcas": 3, "template": {"spec": {"containers": [{"zzz": 1}]}}})));
        let found: Vec<_> = lints.unknown_fields.iter().map(ToString::to_string).collect();
        assert_eq!(
            found,
            [
                "unknown field spec.replcas (did you mean \"replicas\"?)",
                "unknown field spec.template.spec.containers[0].zzz"
            ]
        );
    }

    #[test]
    fn a_repeated_name_is_found_but_one_port_in_two_protocols_is_not() {
        let container = json!({
            "env": [{"name": "A"}, {"name": "B"}, {"name": "A"}],
            "ports": [{"containerPort": 53}, {"containerPort": 53, "protocol": "UDP"}],
        });
        let lints = Lints::of(&deployment(json!({"template": {"spec": {"containers": [container]}}})));
        let found: Vec<_> = lints.duplicates.iter().map(|it| it.path.to_string()).collect();
        assert_eq!(found, ["spec.template.spec.containers[0].env[2]"]);
    }

    #[test]
    fn a_newer_cluster_can_vouch_for_a_field() {
        let document = json!({"components": {"schemas": {
            "Deployment": {
                "x-kubernetes-group-version-kind": [{"group": "apps", "version": "v1", "kind": "Deployment"}],
                "properties": {"spec": {"allOf": [{"$ref": "#/components/schemas/Spec"}]}},
            },
            "Spec": {"properties": {"novelty": {"type": "string"}}},
        }}});
        let declared = |path: &str| is_declared(&document, &deployment(json!({})), &path.parse().unwrap());
        assert!(declared("spec.novelty"));
        assert!(!declared("spec.replcas"));
    }
}
