//! Values that no process can be given in its environment. Nothing here quotes one.

use std::collections::BTreeMap;

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Map, Value};

use super::container::Container;
use crate::{
    diagnosis::{
        walk::{Lookup, Walk},
        wording::{items, text},
    },
    object::Object,
    readiness::{Finding, Level},
};

/// Linux's limit on one string of an environment, with pages of 4 KiB.
const MOST_BYTES: usize = 128 << 10;

const NUL: &str = "holds a NUL byte";
pub(crate) const NOT_TEXT: &str = "is not UTF-8";
const TOO_LONG: &str = "is longer than 128 KiB";
/// The kubelet reads variables only from `data`.
const BINARY: &str = "is in binaryData";

/// The [`summary`] of a ConfigMap or a Secret of the Pod's namespace, by kind and name.
pub(crate) type Contents<'a> = &'a dyn Fn(&str, &str) -> Option<Map<String, Value>>;

/// Each key of a ConfigMap or a Secret, with what keeps its value from being a variable, or else an empty text.
pub(crate) fn summary(config: &Object) -> Map<String, Value> {
    let mut all = Map::new();
    for field in ["data", "binaryData", "stringData"] {
        for (key, value) in config.value()[field].as_object().into_iter().flatten() {
            let found = match field {
                "binaryData" => BINARY,
                "data" if config.kind() == "Secret" => BASE64_STANDARD.decode(text(value)).map_or("", |it| flaw(&it)),
                _ => flaw(text(value).as_bytes()),
            };
            all.insert(key.clone(), found.into());
        }
    }
    all
}

fn flaw(value: &[u8]) -> &'static str {
    match value {
        _ if value.contains(&0) => NUL,
        _ if str::from_utf8(value).is_err() => NOT_TEXT,
        _ if value.len() >= MOST_BYTES => TOO_LONG,
        _ => "",
    }
}

pub(super) fn read(walk: &Walk<'_>, pod: &Object, kind: &str, name: &str) -> Option<Map<String, Value>> {
    if let Lookup::Found(config) = walk.find(kind, pod.namespace(), name) { Some(summary(config)) } else { None }
}

/// The variable behind what the kubelet or the runtime has said, which names none.
pub(super) fn behind(walk: &Walk<'_>, container: &Container<'_>, message: &str) -> Option<Finding> {
    let is_about_one =
        ["environment variable", "invalid UTF-8", "argument list too long"].iter().any(|it| message.contains(it));
    is_about_one.then(|| of_live(walk, container))?
}

/// runc has reported the start by the time that Linux refuses a value for its length, and exits with 255.
pub(super) fn behind_exit(walk: &Walk<'_>, container: &Container<'_>, exit: &Value) -> Option<Finding> {
    (exit["exitCode"] == 255).then(|| of_live(walk, container))?
}

fn of_live(walk: &Walk<'_>, container: &Container<'_>) -> Option<Finding> {
    unfit(container.spec, &|kind, name| read(walk, container.pod, kind, name))
}

pub(crate) fn unfit(container: &Value, contents: Contents<'_>) -> Option<Finding> {
    // A later source of a variable takes the place of an earlier one.
    let mut flaws = BTreeMap::new();
    let origin = |kind: &str, name: &str, key: &str| format!(", from key \"{key}\" of {kind} \"{name}\",");
    for source in items(&container["envFrom"]) {
        for (kind, field) in [("ConfigMap", "configMapRef"), ("Secret", "secretRef")] {
            let Some(name) = source[field]["name"].as_str() else { continue };
            for (key, flaw) in contents(kind, name).into_iter().flatten().filter(|(_, flaw)| flaw != BINARY) {
                let variable = format!("{}{key}", text(&source["prefix"]));
                flaws.insert(variable, (origin(kind, name, &key), text(&flaw).to_owned()));
            }
        }
    }
    for variable in items(&container["env"]) {
        let sources = [("ConfigMap", "configMapKeyRef"), ("Secret", "secretKeyRef")];
        let referred = sources.into_iter().find_map(|(kind, field)| {
            let source = variable["valueFrom"].get(field)?;
            let (name, key) = (source["name"].as_str()?, source["key"].as_str()?);
            let flaw = contents(kind, name)?.remove(key).filter(|it| it != BINARY || source["optional"] != true)?;
            Some((origin(kind, name, key), text(&flaw).to_owned()))
        });
        let literal = || (String::new(), flaw(text(&variable["value"]).as_bytes()).to_owned());
        flaws.insert(text(&variable["name"]).to_owned(), referred.unwrap_or_else(literal));
    }
    let (variable, (origin, flaw)) = flaws.into_iter().find(|(_, (_, flaw))| !flaw.is_empty())?;
    let cause = format!("variable \"{variable}\" of container {}{origin} {flaw}", container["name"]);
    Some(Finding::new(Level::Stuck, cause).next("mount such a value as a file, and keep it out of env and envFrom"))
}
