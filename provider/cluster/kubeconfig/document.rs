//! One kubeconfig, or several merged. kube's own reader refuses files that kubectl takes, and quotes them in errors.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use kube::config::{AuthInfo, Kubeconfig, NamedAuthInfo, NamedCluster, NamedContext};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::error::{ConfigError, Origin, Unreadable, Unusable};
use super::paths;
use crate::object::yaml;

#[derive(Default)]
pub struct Document {
    pub config: Kubeconfig,
    pub origins: Vec<Origin>,
    /// Where each user is defined, which is where its renewed OIDC tokens are saved.
    user_origins: BTreeMap<String, Origin>,
}

impl Document {
    pub fn new(config: Kubeconfig, origin: Origin) -> Self {
        let user_origins = config.auth_infos.iter().map(|user| (user.name.clone(), origin.clone())).collect();
        Self { config, origins: vec![origin], user_origins }
    }

    /// Relative paths in it start from its own directory.
    pub fn read(path: &Path) -> Result<Self, ConfigError> {
        Self::read_preferring(path, None)
    }

    /// The same, except for those that name a file under `preferred`.
    pub fn read_preferring(path: &Path, preferred: Option<&Path>) -> Result<Self, ConfigError> {
        let path = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
        let config = std::fs::read(&path).map_err(|error| Unreadable::Io(error.into())).and_then(|text| decode(&text));
        Self::anchored(config, Origin::File(path.clone()), path.parent().unwrap_or(&path), preferred)
    }

    /// Relative paths in it start from the working directory.
    pub fn inline(text: &str) -> Result<Self, ConfigError> {
        Self::anchored(decode(text.as_bytes()), Origin::Inline, Path::new("."), None)
    }

    fn anchored(
        config: Result<Kubeconfig, Unreadable>,
        origin: Origin,
        directory: &Path,
        preferred: Option<&Path>,
    ) -> Result<Self, ConfigError> {
        let mut config = config.map_err(|cause| ConfigError::Unreadable { origin: origin.clone(), cause })?;
        paths::make_absolute(&mut config, directory, preferred);
        Ok(Self::new(config, origin))
    }

    /// Adds what a later file defines and this one does not.
    pub fn merge(self, later: Self) -> Result<Self, ConfigError> {
        let origins = [self.origins, later.origins].concat();
        let config = self
            .config
            .merge(later.config)
            .map_err(|error| ConfigError::unusable(&origins, Unusable::Merge(error.into())))?;
        Ok(Self { config, origins, user_origins: later.user_origins.into_iter().chain(self.user_origins).collect() })
    }

    pub fn is_empty(&self) -> bool {
        self.config.current_context.is_none() && self.config.contexts.is_empty() && self.config.clusters.is_empty()
    }

    pub fn user(&self, name: &str) -> Option<(AuthInfo, Origin)> {
        let user = self.config.auth_infos.iter().find(|user| user.name == name)?;
        user.auth_info.clone().zip(self.user_origins.get(name).cloned())
    }
}

fn decode(text: &[u8]) -> Result<Kubeconfig, Unreadable> {
    let documents = yaml::read(text).map_err(|error| Unreadable::Syntax(error.into()))?;
    let mut root = documents.into_iter().next().unwrap_or_else(|| json!({}));
    if !root.is_object() {
        return Err(Unreadable::NotAMapping);
    }
    normalize(&mut root);
    if root.get("kind").is_some_and(|kind| kind != "Config") {
        return Err(Unreadable::WrongKind);
    }
    let other = BTreeMap::new;
    Ok(Kubeconfig {
        current_context: field(root.get("current-context"), "current-context")?,
        clusters: entries(&root, "cluster", |name, cluster| NamedCluster { name, cluster, other: other() })?,
        contexts: entries(&root, "context", |name, context| NamedContext { name, context, other: other() })?,
        auth_infos: entries(&root, "user", |name, auth_info| NamedAuthInfo { name, auth_info, other: other() })?,
        ..Kubeconfig::default()
    })
}

/// To kubectl an empty value is an absent one, and base64 may be wrapped.
fn normalize(value: &mut Value) {
    match value {
        Value::Object(members) => members.retain(|key, member| {
            match member {
                Value::String(text) if key.ends_with("-data") => text.retain(|c| !c.is_ascii_whitespace()),
                _ if key == "extension" => return true,
                _ => normalize(member),
            }
            !member.is_null() && member != ""
        }),
        Value::Array(items) => items.iter_mut().for_each(normalize),
        _ => {}
    }
}

fn entries<T: Default + Serialize + DeserializeOwned, N>(
    root: &Value,
    key: &str,
    named: impl Fn(String, Option<T>) -> N,
) -> Result<Vec<N>, Unreadable> {
    let (list, mut names) = (format!("{key}s"), BTreeSet::new());
    let entry = |(index, item): (usize, &Value)| {
        let name: String = field(item.get("name"), &format!("{list}[{index}].name"))?;
        if !names.insert(name.clone()) {
            return Err(Unreadable::RepeatedName { list: list.clone(), index });
        }
        Ok(named(name, Some(field(item.get(key), &format!("{list}[{index}].{key}"))?)))
    };
    field::<Vec<Value>>(root.get(&list), &list)?.iter().enumerate().map(entry).collect()
}

/// Every member is optional. The error names a bad one and no more: serde's message quotes it, and deeper keys are data.
fn field<T: Default + Serialize + DeserializeOwned>(value: Option<&Value>, path: &str) -> Result<T, Unreadable> {
    let Some(mut value) = value.cloned() else { return Ok(T::default()) };
    if let (Value::Object(members), Ok(Value::Object(mut all))) = (&mut value, serde_json::to_value(T::default())) {
        all.append(members);
        *members = all;
    }
    serde_path_to_error::deserialize(value).map_err(|error| {
        let member = error.path().iter().next().map(|member| format!(".{member}"));
        Unreadable::WrongType(format!("{path}{}", member.unwrap_or_default()))
    })
}
