//! The one differ: where two values differ, for objects and for a Release's inputs alike.

use std::collections::BTreeSet;

use serde_json::Value;

use super::pairing::pair;
use crate::{
    kinds::api_types::Field,
    lifecycle::ChangeKind,
    object::{Gvk, json::text},
    property::{PropertyPath, Segment},
};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Nulls {
    /// As in an object.
    Absent,
    /// As in a chart's values, where a null drops the default.
    Significant,
}

/// The paths of what is deleted are those in `old`, and all others those in `new`. A Kubernetes object is told by its
/// `apiVersion` and `kind`, and its lists are then compared by their merge keys.
pub fn compare(old: &Value, new: &Value, nulls: Nulls) -> Vec<(PropertyPath, ChangeKind)> {
    let mut differ = Differ { nulls, path: PropertyPath::default(), found: Vec::new() };
    differ.visit(Some(old), Some(new), Field::root(&Gvk::new(text(&new["apiVersion"]), text(&new["kind"]))));
    differ.found
}

struct Differ {
    nulls: Nulls,
    path: PropertyPath,
    found: Vec<(PropertyPath, ChangeKind)>,
}

impl Differ {
    fn visit(&mut self, old: Option<&Value>, new: Option<&Value>, field: Field) {
        let is_present = |value: &&Value| self.nulls == Nulls::Significant || !value.is_null();
        let kind = match (old.filter(is_present), new.filter(is_present)) {
            (Some(Value::Object(old)), Some(Value::Object(new))) => {
                let keys = old.keys().chain(new.keys().filter(|key| !old.contains_key(*key)));
                return keys.for_each(|key| {
                    self.descend(Segment::Key(key.clone()), old.get(key), new.get(key), field.child(key))
                });
            }
            (Some(Value::Array(old)), Some(Value::Array(new))) => {
                let (moved_from, moved_to) = moved(old, new, field).unwrap_or_default();
                return (0..old.len().max(new.len())).for_each(|at| {
                    let old = old.get(at).filter(|_| !moved_from.contains(&at));
                    self.descend(
                        Segment::Index(at),
                        old,
                        new.get(at).filter(|_| !moved_to.contains(&at)),
                        field.item(),
                    );
                });
            }
            (Some(Value::Number(old)), Some(Value::Number(new))) if old.as_f64() == new.as_f64() => return,
            (old, new) if old == new => return,
            (None, _) => ChangeKind::Add,
            (_, None) => ChangeKind::Delete,
            _ => ChangeKind::Update,
        };
        self.found.push((self.path.clone(), kind));
    }

    fn descend(&mut self, segment: Segment, old: Option<&Value>, new: Option<&Value>, field: Field) {
        self.path.0.push(segment);
        self.visit(old, new, field);
        self.path.0.pop();
    }
}

/// The old and the new places of the items that only make room for others, or close up.
///
/// `None` leaves it to the positions. A new order is a change, as among init containers, and one path could not name
/// both places of an item that moves and changes.
fn moved(old: &[Value], new: &[Value], field: Field) -> Option<(BTreeSet<usize>, BTreeSet<usize>)> {
    field.merge_key?;
    let places = pair(new, old, field).into_iter().enumerate();
    let kept: Vec<_> = places.filter_map(|(to, from)| Some((from?, to))).collect();
    let moved = kept.iter().copied().filter(|(from, to)| from != to);
    (kept.is_sorted() && moved.clone().all(|(from, to)| old[from] == new[to])).then(|| moved.unzip())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn changes(old: &[(&str, &str)], new: &[(&str, &str)]) -> Vec<String> {
        let pod = |env: &[(&str, &str)]| {
            let env: Value = env.iter().map(|(name, value)| json!({"name": name, "value": value})).collect();
            json!({"apiVersion": "v1", "kind": "Pod", "spec": {"containers": [{"env": env}]}})
        };
        let found = compare(&pod(old), &pod(new), Nulls::Absent).into_iter();
        found.map(|(path, kind)| format!("{kind:?} {}", PropertyPath(path.0[3..].to_vec()))).collect()
    }

    #[test]
    fn items_that_only_move_up_or_down_are_no_change() {
        let (a, b, c) = (("A", "1"), ("B", "1"), ("C", "1"));
        assert_eq!(changes(&[b, c], &[a, b, c]), ["Add env[0]"]);
        assert_eq!(changes(&[a, b, c], &[("A", "2"), c]), ["Update env[0].value", "Delete env[1]"]);
        assert_eq!(changes(&[a, b], &[b, c]), ["Delete env[0]", "Add env[1]"]);
    }

    #[test]
    fn a_new_order_is_one() {
        assert_eq!(
            changes(&[("A", ""), ("B", "")], &[("B", ""), ("A", "")]),
            ["Update env[0].name", "Update env[1].name"]
        );
    }
}
