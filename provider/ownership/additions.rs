//! What people have added to an object: drift that a comparison of the program's own fields cannot show.

use std::fmt;

use serde_json::Value;

use super::{BOOKKEEPING, PROTECTION_FINALIZERS, entries, field_set::Reach, is_direct, is_person, owning_entries};
use crate::{
    fields::pairing::{items, pair},
    kinds::{
        api_types::{Field, Shape},
        defaults::remove_defaults,
        normalize::comparable,
    },
    object::{Object, json::text},
    property::{PropertyPath, Segment},
};

/// kubectl notes down the command that made a change.
const CHANGE_CAUSE: &str = "kubernetes.io/change-cause";

#[derive(Debug, PartialEq, Eq)]
pub struct Addition {
    /// In the live object.
    pub path: PropertyPath,
    /// The name of a list item that has one. No other value is shown, since it may be secret.
    pub name: Option<String>,
    pub manager: String,
}

impl fmt::Display for Addition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = self.name.as_ref().map(|name| format!(" ({name})")).unwrap_or_default();
        write!(f, "{}{name}, by \"{}\"", self.path, self.manager)
    }
}

/// The fields and items of `live` that `wanted` lacks and that only people own. Controllers, webhooks, other resources
/// and the server's defaults add theirs by design.
pub fn additions(wanted: &Object, live: &Object) -> Vec<Addition> {
    if !entries(live).iter().any(is_by_hand) {
        return Vec::new();
    }
    let mut plain = live.clone();
    plain.remove(&["status"]);
    remove_defaults(&mut plain);
    let mut finder = AdditionFinder { live, found: Vec::new() };
    let (plain, wanted) = (comparable(plain), comparable(wanted.clone()));
    finder.visit(plain.value(), wanted.value(), Field::root(&live.gvk()), &PropertyPath::default());
    finder.found
}

fn is_by_hand(entry: &Value) -> bool {
    is_direct(entry) && is_person(text(&entry["manager"]))
}

struct AdditionFinder<'a> {
    live: &'a Object,
    found: Vec<Addition>,
}

impl AdditionFinder<'_> {
    fn visit(&mut self, live: &Value, wanted: &Value, field: Field, path: &PropertyPath) {
        match (live, wanted) {
            (Value::Object(map), Value::Object(_) | Value::Null) => {
                for (key, value) in
                    map.iter().filter(|(key, _)| *key != CHANGE_CAUSE && !BOOKKEEPING.contains(&key.as_str()))
                {
                    let (inner, path) = (field.child(key), path.join(Segment::Key(key.clone())));
                    // Within an atomic value nothing tells a person's field from a default.
                    let may_be_default = !matches!(field.shape, Shape::Map(_));
                    if !wanted[key].is_null()
                        || inner.is_collection()
                        || key == "metadata"
                        || !self.note(value, &path, may_be_default)
                    {
                        self.visit(value, &wanted[key], inner, &path);
                    }
                }
            }
            (Value::Array(list), Value::Array(_) | Value::Null) => {
                let places = pair(items(wanted), list, field);
                for (at, item) in
                    list.iter().enumerate().filter(|(_, item)| !PROTECTION_FINALIZERS.contains(&text(item)))
                {
                    let path = path.join(Segment::Index(at));
                    match places.iter().position(|place| *place == Some(at)) {
                        Some(ours) => self.visit(item, &wanted[ours], field.item(), &path),
                        None => drop(self.note(item, &path, false)),
                    }
                }
            }
            _ => {}
        }
    }

    /// Records the value if it is an addition, and says whether there is no more to find in it.
    fn note(&mut self, value: &Value, path: &PropertyPath, may_be_default: bool) -> bool {
        let owners = owning_entries(self.live, self.live.value(), path);
        let Some((entry, reach)) = owners.first().filter(|_| owners.iter().all(|(entry, _)| is_by_hand(entry))) else {
            return owners.is_empty();
        };
        if !(may_be_default && *reach == Reach::Around) {
            let name = value["name"].as_str().filter(|_| matches!(path.0.last(), Some(Segment::Index(_))));
            let manager = text(&entry["manager"]).to_owned();
            self.found.push(Addition { path: path.clone(), name: name.map(str::to_owned), manager });
        }
        true
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn found(wanted: Value, mut live: Value, owners: &[(&str, Value)]) -> Vec<String> {
        let entries = owners.iter().map(|(manager, fields)| json!({"manager": manager, "fieldsV1": fields}));
        live["metadata"]["managedFields"] = entries.collect();
        additions(&wanted.into(), &live.into()).iter().map(ToString::to_string).collect()
    }

    #[test]
    fn an_item_of_an_atomic_list_is_found_wherever_it_stands_and_its_defaults_are_not() {
        let binding = |subjects| json!({"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "RoleBinding", "subjects": subjects});
        let wanted = binding(json!([{"kind": "User", "name": "ours"}]));
        let live =
            binding(json!([{"kind": "User", "name": "theirs"}, {"kind": "User", "name": "ours", "apiGroup": "a"}]));
        let by = |manager| found(wanted.clone(), live.clone(), &[(manager, json!({"f:subjects": {}}))]);
        assert_eq!(by("kubectl-edit"), ["subjects[0] (theirs), by \"kubectl-edit\""]);
        assert!(by("rbac-manager").is_empty());
    }

    #[test]
    fn a_label_counts_unless_a_controller_owns_it_too() {
        let labelled =
            |labels| json!({"apiVersion": "example.com/v1", "kind": "Widget", "metadata": {"labels": labels}});
        let owning = |labels| json!({"f:metadata": {"f:labels": labels}});
        let owners = [("k9s", owning(json!({"f:a": {}, "f:b": {}}))), ("operator", owning(json!({"f:b": {}})))];
        assert_eq!(
            found(labelled(json!({})), labelled(json!({"a": "", "b": ""})), &owners),
            ["metadata.labels.a, by \"k9s\""]
        );
    }
}
