//! The resource that an object becomes. Its name and inputs are in existing stacks, so they must not change.

use std::collections::{BTreeMap, HashSet};

use serde_json::Value;

use super::order::Ordered;
use crate::{
    object::annotation,
    property::{Properties, Secrets},
    revision::hook,
};

pub struct Child {
    pub type_token: String,
    pub name: String,
    /// Earlier names, such as the one that it had if the scope of its kind was once mistaken.
    pub aliases: Vec<String>,
    /// The types of its kind's other API versions.
    pub type_aliases: Vec<String>,
    pub inputs: Properties,
    /// Positions of other children.
    pub dependencies: Vec<usize>,
    pub retain_on_delete: bool,
    /// Any change deletes and creates it, which makes a hook run again.
    pub runs_again: bool,
    pub ignores_changes: bool,
}

pub(super) struct Naming<'a> {
    pub prefix: &'a str,
    pub skip_await: bool,
    pub type_aliases: &'a BTreeMap<String, Vec<String>>,
}

impl Naming<'_> {
    pub fn children(&self, ordered: Vec<Ordered>) -> Vec<Child> {
        let named = ordered.iter().map(|it| &it.manifest.object).filter(|object| !object.name().is_empty());
        let mut taken: HashSet<_> =
            named.map(|object| (object.gvk().token(), self.name(object.namespace(), object.name()))).collect();
        ordered.into_iter().map(|ordered| self.child(ordered, &mut taken)).collect()
    }

    fn child(&self, Ordered { manifest, dependencies }: Ordered, taken: &mut HashSet<(String, String)>) -> Child {
        let (gvk, namespace) = (manifest.object.gvk(), manifest.object.namespace());
        let own_name = match manifest.generate_name() {
            // Objects that share a prefix are told apart by their order in the file.
            Some(prefix) => (1..)
                .map(|count: usize| if count == 1 { prefix.to_owned() } else { format!("{prefix}{count}") })
                .find(|name| taken.insert((gvk.token(), self.name(namespace, name))))
                .unwrap_or_default(),
            None => manifest.object.name().to_owned(),
        };
        let name = self.name(namespace, &own_name);
        let alias = (manifest.implied_namespace.as_deref())
            .map(|implied| self.name(namespace.is_none().then_some(implied), &own_name))
            .filter(|alias| !taken.contains(&(gvk.token(), alias.clone())));

        let (mut object, mut secrets) = (manifest.object, manifest.secrets);
        object.set(&["apiVersion"], gvk.api_version());
        if self.skip_await {
            object.set(&["metadata", "annotations", annotation::SKIP_AWAIT], "true");
        }
        if gvk.is("", "Secret") {
            secrets = secrets.union(Secrets::at(&["data"])).union(Secrets::at(&["stringData"]));
        }
        let runs_again = manifest.hook.is_some() && hook::runs_to_completion(&object);
        let mut inputs = object.into_value();
        drop_nulls(&mut inputs);
        secrets.apply_exactly(&mut inputs);
        Child {
            type_token: gvk.token(),
            name,
            aliases: alias.into_iter().collect(),
            type_aliases: self.type_aliases.get(&gvk.token()).cloned().unwrap_or_default(),
            inputs: Properties::from_value(inputs),
            dependencies,
            retain_on_delete: manifest.retain_on_delete,
            runs_again,
            ignores_changes: manifest.ignores_changes,
        }
    }

    fn name(&self, namespace: Option<&str>, name: &str) -> String {
        let prefix = if self.prefix.is_empty() { String::new() } else { format!("{}:", self.prefix) };
        namespace.map_or_else(|| format!("{prefix}{name}"), |namespace| format!("{prefix}{namespace}/{name}"))
    }
}

fn drop_nulls(value: &mut Value) {
    match value {
        Value::Object(map) => {
            map.retain(|_, item| !item.is_null());
            map.values_mut().for_each(drop_nulls);
        }
        Value::Array(items) => items.iter_mut().for_each(drop_nulls),
        _ => {}
    }
}
