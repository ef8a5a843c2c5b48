//! Hands fields to a resource's own manager before an apply. Otherwise the apply would conflict with those who wrote
//! them first, and would not remove what is to go.

use serde_json::{Map, Value, json};

use crate::{
    kinds::api_types::Field,
    object::{Object, json::text},
    ownership::{
        entries,
        field_set::{self, ITSELF, is_leaf},
        is_creator, is_direct, is_own, is_person, owners,
    },
    property::PropertyPath,
};

pub struct Migration<'a> {
    pub manager: &'a str,
    /// A Patch takes nothing from anyone.
    pub is_patch: bool,
    pub old_inputs: &'a Object,
    pub new_inputs: &'a Object,
    /// What the apply sends. It lacks the fields that are left to others.
    pub body: &'a Object,
    /// Fields of the live object that go although the program never had them.
    pub discarded: &'a [PropertyPath],
    /// A field that the program has dropped and that stays as it is. An apply leaves alone what nobody owns.
    pub released: Option<&'a PropertyPath>,
}

impl Migration<'_> {
    /// The managers whose fields the resource may take.
    pub fn predecessors<'a>(&self, live: &'a Object) -> Vec<&'a str> {
        let giving = entries(live).iter().filter(|entry| self.split(entry, live).is_some());
        giving.map(|entry| text(&entry["manager"])).collect()
    }

    /// A JSON patch, if there is anything to hand over. It touches only the entries concerned, and fails if those have
    /// changed, so it is safe to make from a stored copy while a controller writes the status.
    pub fn patch(&self, live: &Object) -> Option<Value> {
        let (mut patch, mut removals, mut fields) = (Vec::new(), Vec::new(), self.unowned(live));
        let (mut is_needed, mut api_version) = (!fields.is_empty(), live.api_version());
        for (index, entry) in entries(live).iter().enumerate() {
            let (taken, rest) = match self.split(entry, live) {
                Some(sets) => sets,
                None if is_own(entry, self.manager) => (entry["fieldsV1"].clone(), json!({})),
                None => continue,
            };
            let path = format!("/metadata/managedFields/{index}");
            for key in ["manager", "operation", "fieldsV1"] {
                patch.push(json!({"op": "test", "path": format!("{path}/{key}"), "value": entry[key]}));
            }
            if is_leaf(&rest) {
                removals.push(json!({"op": "remove", "path": path}));
            } else {
                patch.push(json!({"op": "replace", "path": format!("{path}/fieldsV1"), "value": rest}));
            }
            fields.push(taken);
            is_needed |= !is_own(entry, self.manager);
            api_version = text(&entry["apiVersion"]);
        }
        patch.extend(removals.into_iter().rev());
        let mut fields = field_set::union(&fields);
        is_needed |= self.released.and_then(|path| field_set::take(&mut fields, live.value(), &path.0)).is_some();
        let own = json!({
            "manager": self.manager, "operation": "Apply", "apiVersion": api_version, "fieldsType": "FieldsV1",
            "fieldsV1": fields,
        });
        patch.push(json!({"op": "add", "path": "/metadata/managedFields/-", "value": own}));
        is_needed.then(|| patch.into())
    }

    /// What the resource takes of another's entry, and what that keeps. All that its own create wrote is its own. Of
    /// what kubectl wrote, only the program's fields are.
    fn split(&self, entry: &Value, live: &Object) -> Option<(Value, Value)> {
        let manager = text(&entry["manager"]);
        let gives_way = manager.starts_with("kubectl") || manager == "before-first-apply";
        if self.is_patch || !is_direct(entry) || is_own(entry, self.manager) {
            return None;
        }
        if is_creator(entry) {
            return Some((entry["fieldsV1"].clone(), json!({})));
        }
        let mut rest = Some(entry).filter(|_| gives_way || is_person(manager))?["fieldsV1"].clone();
        let mut taken: Vec<_> =
            self.discarded.iter().filter_map(|it| field_set::take(&mut rest, live.value(), &it.0)).collect();
        if gives_way {
            let values = [self.old_inputs, self.new_inputs, self.body].map(Object::value);
            taken.push(take_declared(&mut rest, values, Field::root(&live.gvk())));
        }
        Some((field_set::union(&taken), rest)).filter(|(taken, _)| !is_leaf(taken))
    }

    /// An apply removes only what its manager owns, and nobody owns what the server has filled in after one.
    fn unowned(&self, live: &Object) -> Vec<Value> {
        let known = || field_set::union(entries(live).iter().map(|entry| &entry["fieldsV1"]));
        let unowned = self.discarded.iter().filter(|path| owners(live, path).is_empty());
        unowned.filter_map(|path| field_set::single(&known(), live.value(), &path.0)).collect()
    }
}

/// Takes out of the set, and returns, the fields that the body has or that the program has dropped.
fn take_declared(fields: &mut Value, values: [&Value; 3], field: Field) -> Value {
    let mut taken = Map::new();
    let Some(set) = fields.as_object_mut() else { return taken.into() };
    set.retain(|key, below| {
        let inner @ [old, new, body] =
            values.map(|value| if key == ITSELF { value } else { field_set::part(key, value) });
        let inner_field = key.strip_prefix("f:").map_or(field.item(), |name| field.child(name));
        let is_dropped = !old.is_null() && new.is_null();
        if body.is_null() && !is_dropped {
            return true;
        }
        // Others' labels stay when the program drops its last one. Their half of a probe could not.
        if is_leaf(below) || (is_dropped && !inner_field.is_collection()) {
            taken.insert(key.clone(), below.take());
            return false;
        }
        let within = take_declared(below, inner, inner_field);
        taken.extend(Some((key.clone(), within)).filter(|(_, within)| !is_leaf(within)));
        !is_leaf(below)
    });
    taken.into()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn entry(manager: &str, operation: &str, fields: Value) -> Value {
        json!({"manager": manager, "operation": operation, "apiVersion": "v1", "fieldsV1": fields})
    }

    fn managed(entries: Vec<Value>) -> Object {
        json!({"metadata": {"managedFields": entries}}).into()
    }

    fn migration<'a>(manager: &'a str, old_inputs: &'a Object, new_inputs: &'a Object) -> Migration<'a> {
        Migration { manager, is_patch: false, old_inputs, new_inputs, body: new_inputs, discarded: &[], released: None }
    }

    fn own_fields(patch: &Value) -> &Value {
        &patch.as_array().unwrap().last().unwrap()["value"]["fieldsV1"]
    }

    #[test]
    fn predecessors_are_matched_by_prefix_and_operation() {
        let mut scale = entry("kubectl", "Update", json!({"f:a": {}}));
        scale["subresource"] = "scale".into();
        let live = managed(vec![
            entry("pulumi-kubernetes.exe", "Update", json!({"f:a": {}})),
            entry("pulumi-kubernetes-0123abcd", "Apply", json!({"f:patch": {}})),
            entry("kubectl-client-side-apply", "Update", json!({"f:a": {"f:b": {}}})),
            entry("own", "Apply", json!({"f:c": {}})),
            scale,
        ]);
        let inputs = json!({"a": {"b": 1}, "patch": 1}).into();
        let migration = migration("own", &inputs, &inputs);
        assert_eq!(migration.predecessors(&live), ["pulumi-kubernetes.exe", "kubectl-client-side-apply"]);
        assert_eq!(own_fields(&migration.patch(&live).unwrap()), &json!({"f:a": {".": {}, "f:b": {}}, "f:c": {}}));
    }

    #[test]
    fn a_resource_named_like_kubectl_does_not_migrate_from_itself() {
        let (live, inputs) = (managed(vec![entry("kubectl", "Apply", json!({"f:a": {}}))]), json!({"a": 1}).into());
        assert_eq!(migration("kubectl", &inputs, &inputs).patch(&live), None);
    }

    #[test]
    fn kubectl_keeps_what_the_program_never_had() {
        let labels = |labels| json!({"f:metadata": {"f:labels": labels}});
        let live = managed(vec![entry("kubectl-edit", "Update", labels(json!({"f:dropped": {}, "f:theirs": {}})))]);
        let (old, new) = (json!({"metadata": {"labels": {"dropped": ""}}}).into(), json!({"metadata": {}}).into());
        let patch = migration("own", &old, &new).patch(&live).unwrap();
        assert_eq!(
            (own_fields(&patch), &patch[3]["value"]),
            (&labels(json!({"f:dropped": {}})), &labels(json!({"f:theirs": {}})))
        );
        assert_eq!(migration("own", &new, &new).patch(&live), None);
    }
}
