//! A StatefulSet's claim templates cannot change in place, but its claims can grow.

use serde_json::Value;

use crate::{
    object::{Object, Quantity, annotation::EXPAND_VOLUMES, json::text},
    property::{PropertyPath, Segment},
};

pub const TEMPLATES: &str = "/spec/volumeClaimTemplates";
pub const STORAGE: &str = "/spec/resources/requests/storage";

/// A claim template that asks for more than it did.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Growth {
    pub index: usize,
    pub template: String,
    pub size: Value,
}

impl Growth {
    pub fn path(&self) -> PropertyPath {
        let templates = PropertyPath::of_keys(&["spec", "volumeClaimTemplates"]).join(Segment::Index(self.index));
        PropertyPath([templates.0, PropertyPath::of_keys(&["spec", "resources", "requests", "storage"]).0].concat())
    }

    /// Whether this is a claim of the template that is still too small, whatever its ordinal: a set that has been scaled
    /// down has kept its claims.
    pub fn is_owed_by(&self, set: &Object, claim: &Object) -> bool {
        let ordinal = claim.name().strip_prefix(&format!("{}-{}-", self.template, set.name()));
        ordinal.is_some_and(|it| it.parse::<u32>().is_ok()) && size(claim.at(STORAGE)) < size(Some(&self.size))
    }
}

fn size(value: Option<&Value>) -> Option<i128> {
    Some(Quantity::from_value(value?).ok()?.nanos())
}

/// Empty if the program has opted out.
pub fn growth(live: &Object, new: &Object) -> Vec<Growth> {
    if is_opted_out(new) { Vec::new() } else { larger(live, new) }
}

/// The name of a larger template whose claims the program does not want to grow.
pub fn declined(live: &Object, new: &Object) -> Option<String> {
    larger(live, new).into_iter().next().filter(|_| is_opted_out(new)).map(|it| it.template)
}

fn is_opted_out(new: &Object) -> bool {
    new.annotation(EXPAND_VOLUMES) == Some("false")
}

fn larger(live: &Object, new: &Object) -> Vec<Growth> {
    let pairs = live.list_at(TEMPLATES).iter().zip(new.list_at(TEMPLATES)).enumerate();
    let grown = |(index, (live, new)): (usize, (&Value, &Value))| {
        let (name, wanted) = (text(&new["metadata"]["name"]), new.pointer(STORAGE)?);
        let is_larger = live["metadata"]["name"] == name && size(Some(wanted))? > size(live.pointer(STORAGE))?;
        is_larger.then(|| Growth { index, template: name.to_owned(), size: wanted.clone() })
    };
    pairs.filter(|_| new.gvk().is("apps", "StatefulSet")).filter_map(grown).collect()
}

/// A claim cannot shrink, so a release that goes back to a size of its `olds` keeps the larger one.
pub fn keep_grown(wanted: &mut Object, live: &Object, olds: &[Object]) {
    for grown in larger(wanted, live) {
        let path = grown.path();
        if olds.iter().any(|old| path.get(old.value()) == path.get(wanted.value())) {
            path.get_mut(wanted.value_mut()).into_iter().for_each(|size| *size = grown.size.clone());
        }
    }
}

/// The live set, ready to be created again with larger templates. Everything else stays, so its Pods do too.
pub fn regrown(live: &Object, growth: &[Growth]) -> Object {
    let mut set = live.clone();
    crate::kinds::normalize::remove_server_metadata(&mut set);
    set.remove(&["status"]);
    if let Some(Value::Array(finalizers)) = set.value_mut().pointer_mut("/metadata/finalizers") {
        finalizers.retain(|name| name != "orphan");
    }
    for grown in growth {
        grown.path().get_mut(set.value_mut()).into_iter().for_each(|size| *size = grown.size.clone());
    }
    set
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn claim(name: &str, size: &str) -> Value {
        json!({"metadata": {"name": name}, "spec": {"resources": {"requests": {"storage": size}}}})
    }

    fn set(templates: &[Value]) -> Object {
        let spec = json!({"volumeClaimTemplates": templates});
        Object::new(json!({"apiVersion": "apps/v1", "kind": "StatefulSet", "metadata": {"name": "db"}, "spec": spec}))
    }

    #[test]
    fn only_a_larger_template_of_the_same_name_grows() {
        let live = set(&[claim("same", "1Gi"), claim("smaller", "2Gi"), claim("old", "1Gi"), claim("data", "900Mi")]);
        let new = set(&[claim("same", "1024Mi"), claim("smaller", "1Gi"), claim("new", "2Gi"), claim("data", "1Gi")]);
        let found = growth(&live, &new);
        assert_eq!(found, [Growth { index: 3, template: "data".into(), size: "1Gi".into() }]);
        assert!(growth(&regrown(&live, &found), &new).is_empty());
        for (name, size, is_owed) in
            [("data-db-7", "900Mi", true), ("data-db-0", "5Gi", false), ("data-db-replica-0", "900Mi", false)]
        {
            assert_eq!(found[0].is_owed_by(&live, &claim(name, size).into()), is_owed, "{name}");
        }
    }
}
