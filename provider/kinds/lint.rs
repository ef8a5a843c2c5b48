//! Mistakes in inputs that the API server would let pass, or report too late.

use std::{collections::HashSet, fmt};

use serde_json::Value;

use super::api_types::{Field, Shape};
use crate::{
    object::Object,
    property::{PropertyPath, Segment, value::contains_unknown},
};

/// A field that the kind does not have.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct UnknownField {
    pub path: PropertyPath,
    pub nearest: Option<String>,
}

impl UnknownField {
    /// `known` are the fields that the type has in the place of `key`.
    pub fn new<'a>(path: PropertyPath, key: &str, known: impl Iterator<Item = &'a str>) -> Self {
        let likeness = |name: &str| strsim::normalized_damerau_levenshtein(&key.to_lowercase(), &name.to_lowercase());
        let best = known.map(|name| (likeness(name), name)).max_by(|a, b| a.0.total_cmp(&b.0));
        Self { path, nearest: best.filter(|(likeness, _)| *likeness >= 0.5).map(|(_, name)| name.to_owned()) }
    }

    /// Whether `new` has it in more places than `old`, wherever the items of their lists stand. A null loses nothing.
    pub fn is_added(&self, old: Option<&Object>, new: &Object) -> bool {
        let any_item = |it: &Segment| if matches!(it, Segment::Index(_)) { Segment::Any } else { it.clone() };
        let pattern = PropertyPath(self.path.0.iter().map(any_item).collect());
        let count = |object: &Object| {
            let is_set = |path: &&PropertyPath| path.get(object.value()).is_some_and(|it| !it.is_null());
            pattern.expand(object.value()).iter().filter(is_set).count()
        };
        count(new) > old.map_or(0, count)
    }

    /// Whether it is a misspelling of a field that the object does not set.
    pub fn is_near_miss(&self, object: &Object) -> bool {
        let (Some((Segment::Key(key), parent)), Some(nearest)) = (self.path.0.split_last(), &self.nearest) else {
            return false;
        };
        let is_set = PropertyPath(parent.to_vec()).get(object.value()).is_some_and(|it| !it[nearest].is_null());
        let slips = if nearest.len() < 10 { 1 } else { 2 };
        !is_set && strsim::damerau_levenshtein(&key.to_lowercase(), &nearest.to_lowercase()) <= slips
    }

    /// Whether it is `""` or `[]`, and like no real field. An empty map can mean something, as in a selector.
    pub fn is_blank(&self, object: &Object) -> bool {
        let is_empty = |it: &Value| it == "" || it.as_array().is_some_and(Vec::is_empty);
        self.nearest.is_none() && self.path.get(object.value()).is_some_and(is_empty)
    }

    pub fn is_in_metadata(&self) -> bool {
        PropertyPath::of_keys(&["metadata"]).covers(&self.path)
    }
}

impl fmt::Display for UnknownField {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "unknown field {}", self.path)?;
        self.nearest.as_ref().map_or(Ok(()), |nearest| write!(f, " (did you mean \"{nearest}\"?)"))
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

fn is_status(path: &PropertyPath) -> bool {
    PropertyPath::of_keys(&["status"]).covers(path)
}

#[derive(Debug, Default)]
pub struct Lints {
    pub unknown_fields: Vec<UnknownField>,
    /// Those that an older cluster lacks.
    pub recent_fields: Vec<UnknownField>,
    pub duplicates: Vec<Duplicate>,
}

impl Lints {
    /// Of a custom resource, only the metadata is known.
    pub fn of(object: &Object) -> Self {
        let mut lints = Self::default();
        lints.visit(object.value(), Field::root(&object.gvk()), &mut PropertyPath::default());
        lints
    }

    /// Whether the server may drop a field.
    pub fn is_doubtful(&self) -> bool {
        !self.unknown_fields.is_empty() || !self.recent_fields.is_empty()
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
            (Shape::Map(_) | Shape::Struct(_) | Shape::Custom, Value::Object(map)) => {
                for (key, item) in map {
                    path.0.push(Segment::Key(key.clone()));
                    match (field.shape.field(key), field.shape) {
                        (Some(inner), shape) => {
                            if matches!(shape, Shape::Struct(type_) if type_.is_recent(key)) && !is_status(path) {
                                self.recent_fields.push(UnknownField { path: path.clone(), nearest: None });
                            }
                            self.visit(item, inner, path);
                        }
                        (None, Shape::Struct(type_)) => {
                            let known = type_.fields().iter().map(|it| it.name);
                            self.unknown_fields.push(UnknownField::new(path.clone(), key, known));
                        }
                        (None, _) => {}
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
    fn a_field_is_added_only_if_there_are_more_like_it_than_before() {
        let with = |containers| deployment(json!({"template": {"spec": {"containers": containers}}}));
        let old = with(json!([{"zzz": 1}]));
        for (containers, expected) in [(json!([{}, {"zzz": 2}]), false), (json!([{"zzz": 1}, {"zzz": 1}]), true)] {
            let new = with(containers);
            assert_eq!(Lints::of(&new).unknown_fields[0].is_added(Some(&old), &new), expected);
        }
    }

    #[test]
    fn a_near_miss_is_a_slip_of_the_pen_and_no_other_word() {
        for (key, expected) in
            [("replcas", true), ("Replicas", true), ("pause", true), ("updateStrategy", false), ("replicaCount", false)]
        {
            let object = deployment(json!({key: 1}));
            assert_eq!(Lints::of(&object).unknown_fields[0].is_near_miss(&object), expected, "{key}");
        }
    }
}
