//! How a workload's Pods take up new data in a ConfigMap or a Secret.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::object::{
    Object, ObjectRef,
    json::{items, text},
    template,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Use {
    /// They read none of the changed keys.
    None,
    /// A variable or an argument is its name, so they may read it through the API.
    Named,
    /// The kubelet changes their files.
    Mounted,
    /// A running Pod never sees the change.
    AtStart,
}

/// `keys` are those that have changed, or `None` for all. A pull secret is read anew for each pull.
pub fn use_of(workload: &Object, config: &ObjectRef, keys: Option<&BTreeSet<String>>) -> Use {
    let (pod, change) = (template::spec(workload), Change { config, keys });
    let by_containers = template::containers(pod).map(|container| change.in_container(container));
    let by_volumes = items(&pod["volumes"]).iter().flat_map(|volume| {
        let sources = [volume].into_iter().chain(items(&volume["projected"]["sources"]));
        sources.filter_map(|it| change.source(it, "")).map(|source| change.in_volume(pod, &volume["name"], source))
    });
    by_containers.chain(by_volumes).max().unwrap_or(Use::None)
}

struct Change<'a> {
    config: &'a ObjectRef,
    keys: Option<&'a BTreeSet<String>>,
}

impl Change<'_> {
    fn has(&self, key: &str) -> bool {
        self.keys.is_none_or(|keys| keys.contains(key))
    }

    /// The field of `holder` that names the object, such as `secretKeyRef`.
    fn source<'a>(&self, holder: &'a Value, suffix: &str) -> Option<&'a Value> {
        let kind = if self.config.gvk.kind == "Secret" { "secret" } else { "configMap" };
        let source = &holder[format!("{kind}{suffix}")];
        ["name", "secretName"].iter().any(|key| source[key] == *self.config.name).then_some(source)
    }

    fn in_container(&self, container: &Value) -> Use {
        let variables = items(&container["env"]);
        let mut single = variables.iter().filter_map(|it| self.source(&it["valueFrom"], "KeyRef"));
        let has_all = items(&container["envFrom"]).iter().any(|it| self.source(it, "Ref").is_some());
        if has_all || single.any(|it| self.has(text(&it["key"]))) {
            return Use::AtStart;
        }
        let mut words = variables.iter().map(|it| &it["value"]).chain(items(&container["args"]));
        let is_name = |word| text(word).rsplit('=').next() == Some(&self.config.name);
        if words.any(is_name) { Use::Named } else { Use::None }
    }

    fn in_volume(&self, pod: &Value, volume: &Value, source: &Value) -> Use {
        let listed = items(&source["items"]);
        let changed: Vec<_> =
            listed.iter().filter(|it| self.has(text(&it["key"]))).map(|it| text(&it["path"])).collect();
        if !listed.is_empty() && changed.is_empty() {
            return Use::None;
        }
        let has_changed = |path: &str| match listed.is_empty() {
            true => self.has(path),
            false => {
                changed.iter().any(|it| it.strip_prefix(path).is_some_and(|it| it.is_empty() || it.starts_with('/')))
            }
        };
        let by_mount = |container: &Value, mount: &Value| match text(&mount["subPath"]).trim_end_matches('/') {
            _ if !text(&mount["subPathExpr"]).is_empty() => Use::AtStart,
            "" if template::lasting_containers(pod).any(|it| it["name"] == container["name"]) => Use::Mounted,
            path if path.is_empty() || has_changed(path) => Use::AtStart,
            _ => Use::None,
        };
        let uses = template::containers(pod).flat_map(|container| {
            let mounts = items(&container["volumeMounts"]).iter().filter(|mount| mount["name"] == *volume);
            mounts.map(|mount| by_mount(container, mount))
        });
        uses.max().unwrap_or(Use::Mounted)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::object::Gvk;

    fn mounting(list: &str, source: Value, sub_path: &str) -> Value {
        let container = json!({"name": "main", "volumeMounts": [{"name": "files", "subPath": sub_path}]});
        let mut volume = source;
        volume["name"] = "files".into();
        json!({list: [container], "volumes": [volume]})
    }

    #[test]
    fn only_a_changed_key_counts_and_only_a_whole_mount_follows_it() {
        let variable =
            |key| json!({"containers": [{"env": [{"valueFrom": {"secretKeyRef": {"name": "login", "key": key}}}]}]});
        let whole = json!({"secret": {"secretName": "login"}});
        let listing = |key| json!({"secret": {"secretName": "login", "items": [{"key": key, "path": "dir/file"}]}});
        let projected = json!({"projected": {"sources": [{"secret": {"name": "login"}}]}});
        for (pod, expected) in [
            (variable("changed"), Use::AtStart),
            (variable("same"), Use::None),
            (json!({"initContainers": [{"envFrom": [{"secretRef": {"name": "login"}}]}]}), Use::AtStart),
            (json!({"containers": [{"envFrom": [{"configMapRef": {"name": "login"}}]}]}), Use::None),
            (json!({"containers": [{"envFrom": [{"secretRef": {"name": "other"}}]}]}), Use::None),
            (json!({"containers": [{"args": ["--secret=login"]}]}), Use::Named),
            (json!({"imagePullSecrets": [{"name": "login"}]}), Use::None),
            (mounting("containers", whole.clone(), ""), Use::Mounted),
            (mounting("containers", projected, ""), Use::Mounted),
            (mounting("initContainers", whole.clone(), ""), Use::AtStart),
            (mounting("containers", whole.clone(), "changed"), Use::AtStart),
            (mounting("containers", whole, "same"), Use::None),
            (mounting("containers", listing("changed"), "dir"), Use::AtStart),
            (mounting("containers", listing("changed"), "di"), Use::None),
            (mounting("containers", listing("same"), ""), Use::None),
        ] {
            let workload = Object::new(json!({"spec": {"template": {"spec": pod}}}));
            let config = ObjectRef::new(Gvk::new("v1", "Secret"), None, "login");
            assert_eq!(use_of(&workload, &config, Some(&["changed".to_owned()].into())), expected, "{pod}");
        }
    }
}
