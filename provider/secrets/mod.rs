//! What a request tells of the run's secrets, and where they turn up in an answer.

mod copies;
pub mod fields;
mod kubeconfig;
pub mod lookup;
mod redactor;
mod shapes;
mod url;

pub use self::url::learn_url;
pub use copies::{Copies, Markable};
pub use kubeconfig::learn_kubeconfig;
pub use redactor::{Outgoing, Redactor, is_credential_name};
use serde_json::{Map, Value};
pub use shapes::names_credential;

use crate::{
    object::{
        json::{items, text},
        yaml,
    },
    property::{INPUTS, Properties, value},
};

/// From the inputs or the state of a resource, or the arguments of a component or a function.
pub fn learn(secrets: &Redactor, properties: &Properties) {
    let get = |key| properties.get(key).unwrap_or(&Value::Null);
    for key in ["name", "namespace"] {
        secrets.add_name(text(get(key)));
        secrets.add_name(text(value::unwrapped(&get("metadata")[key])));
    }
    // `__inputs` repeats the inputs, and a Release marks all of it.
    for (key, item) in properties.0.iter().filter(|(key, _)| *key != INPUTS) {
        match key.as_str() {
            "data" | "stringData" if get("kind") == "Secret" => secrets.add_all("", item),
            "metadata" if value::is_secret(item) => secrets.add_all(key, value::unwrapped(item)),
            _ => secrets.add_marked(item),
        }
    }
    if let Some(object) = copies::identity(properties).filter(|_| get("kind") != "Secret") {
        properties
            .0
            .iter()
            .for_each(|(top, item)| copies::learn_fields(secrets, &format!("{object} {top}"), top, item));
    }
    let repository = get("repositoryOpts");
    secrets.add(text(value::unwrapped(&repository["password"])));
    let locations = [get("chart"), get("file"), get("directory"), value::unwrapped(&repository["repo"])];
    locations
        .into_iter()
        .chain(items(get("files")).iter().map(value::unwrapped))
        .for_each(|it| learn_url(secrets, text(it)));
}

/// As much of checked inputs as [`learn`] needs: the secrets, and what names their object. `None` without any.
pub fn essentials(inputs: &Properties) -> Option<Value> {
    let mut kept: Map<_, _> = inputs.0.iter().filter_map(|(key, it)| Some((key.clone(), only_secrets(it)?))).collect();
    if kept.is_empty() {
        return None;
    }
    kept.extend(inputs.0.get_key_value("kind").map(|(key, kind)| (key.clone(), kind.clone())));
    let name = inputs.get("metadata").map(|metadata| metadata["name"].clone());
    if let (Some(name), Some(metadata)) = (name, kept.entry("metadata").or_insert(Map::new().into()).as_object_mut()) {
        metadata.entry("name").or_insert(name);
    }
    Some(kept.into())
}

fn only_secrets(wrapped: &Value) -> Option<Value> {
    let kept: Value = match wrapped {
        _ if value::is_secret(wrapped) => return Some(wrapped.clone()),
        Value::Array(items) => items.iter().filter_map(only_secrets).collect(),
        Value::Object(map) => map.iter().filter_map(|(key, item)| Some((key, only_secrets(item)?))).collect(),
        _ => return None,
    };
    (!items(&kept).is_empty() || kept.as_object().is_some_and(|map| !map.is_empty())).then_some(kept)
}

/// From a provider's configuration. Of a kubeconfig only the credentials count: errors must name the server.
pub fn learn_config(secrets: &Redactor, config: &Properties) {
    config.0.iter().filter(|(key, _)| *key != "kubeconfig").for_each(|(_, item)| secrets.add_marked(item));
    let kubeconfig = config.get("kubeconfig").cloned().map(value::plain).unwrap_or_default();
    let documents = yaml::read(text(&kubeconfig).as_bytes()).unwrap_or_default();
    documents.iter().chain([&kubeconfig]).for_each(|document| learn_kubeconfig(secrets, document));
}
