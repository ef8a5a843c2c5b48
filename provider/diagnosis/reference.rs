//! Objects, keys and classes that are referred to and are not there, as a wait and a preview both word them.

use serde_json::Value;

use super::{
    walk::{Lookup, Walk},
    wording::{between, is_similar, items, quoted, text},
};
use crate::{
    object::{Object, annotation::HELM_HOOK, pod_needs, template},
    readiness::{Finding, Goal, Level},
};

pub(crate) struct Missing<'a> {
    kind: &'static str,
    name: &'a str,
    key: Option<&'a str>,
}

impl<'a> Missing<'a> {
    /// From the kubelet's complaint. About a volume's key it does not say whose, so that is read from the volume.
    pub fn named_in(message: &'a str, volume: Option<&'a Value>) -> Option<Self> {
        [("ConfigMap", "configMap", "config key: "), ("Secret", "secret", "secret key: ")].into_iter().find_map(
            |(kind, source, before_key)| {
                if let Some(name) = between(message, &format!("{} \"", kind.to_lowercase()), "\" not found") {
                    return Some(Self { kind, name, key: None });
                }
                if let Some(key) = between(message, "couldn't find key ", &format!(" in {kind} ")) {
                    return Some(Self { kind, name: message.rsplit('/').next()?, key: Some(key) });
                }
                let key = message.split_once(before_key)?.1.split([',', ']']).next()?;
                let volume = volume?;
                let mut sources =
                    [volume].into_iter().chain(items(&volume["projected"]["sources"])).map(|it| &it[source]);
                let source = sources.find(|source| items(&source["items"]).iter().any(|item| item["key"] == key))?;
                Some(Self { kind, name: text(source.get("secretName").unwrap_or(&source["name"])), key: Some(key) })
            },
        )
    }

    /// Nothing if it has turned up since, which the kubelet can take two minutes to notice.
    pub fn finding(&self, walk: &Walk<'_>, pod: &Object, user: &str) -> Option<Finding> {
        let Self { kind, name, key } = *self;
        let keys = match walk.find(kind, pod.namespace(), name) {
            Lookup::Found(object) => Some(keys(object)),
            Lookup::Absent | Lookup::Unknown => None,
        };
        let finding = match (key, keys) {
            (None, Some(_)) => return None,
            (None, None) => missing_object(kind, name, user, []),
            (Some(key), Some(keys)) if keys.contains(&key) => return None,
            (Some(key), keys) => missing_key(kind, name, key, &keys.unwrap_or_default(), user),
        };
        Some(finding.often_heals(true))
    }
}

/// `others` are the names of its kind in the namespace, as far as they are at hand.
pub(crate) fn missing_object<'a>(
    kind: &str,
    name: &str,
    user: &str,
    others: impl IntoIterator<Item = &'a str>,
) -> Finding {
    let next = match others.into_iter().find(|it| is_similar(it, name)) {
        Some(other) => format!("use \"{other}\", which the program has, or create it in this namespace"),
        None => "create it in this namespace, or correct the name".to_owned(),
    };
    Finding::new(Level::Stuck, format!("{kind} \"{name}\" does not exist, and {user} needs it")).next(next)
}

pub(crate) fn missing_key(kind: &str, name: &str, key: &str, keys: &[&str], user: &str) -> Finding {
    let next = match keys.iter().find(|it| is_similar(it, key)) {
        Some(other) => format!("use \"{other}\", which it has"),
        None if keys.is_empty() => "add the key, or correct its name".to_owned(),
        None => format!("add the key, or use one that it has: {}", quoted(keys)),
    };
    Finding::new(Level::Stuck, format!("{kind} \"{name}\" has no key \"{key}\", and {user} needs it")).next(next)
}

const BEFORE_HOOK: &str =
    "make that object a hook too, of a lower weight, or run this one after the release's objects are written";

/// For an object that a hook needs, and that the hook's own release has.
pub(crate) fn after_hook(needed: &pod_needs::Reference<'_>) -> Finding {
    let pod_needs::Reference { kind, name, user, .. } = needed;
    let cause = format!("{kind} \"{name}\" does not exist until this hook is done, and {user} needs it");
    Finding::new(Level::Stuck, cause).next(BEFORE_HOOK)
}

/// To create by hand what a hook lacks would fail the release later, when it comes to create that object itself.
pub(super) fn mind_hook(goal: &Goal, subject: &Object, finding: &mut Finding) {
    let events = subject.annotation(HELM_HOOK).unwrap_or_default();
    if !(events.contains("pre-install") || events.contains("pre-upgrade") || events.contains("pre-rollback")) {
        return;
    }
    let is_missed =
        |it: &pod_needs::Reference<'_>| finding.cause.contains(&format!("{} \"{}\" does not exist", it.kind, it.name));
    let Some(needed) = pod_needs::required(template::spec(subject)).into_iter().find(is_missed) else { return };
    if goal.precedes.contains(&needed.target(subject.namespace())) {
        *finding = after_hook(&needed);
    } else if let Some(next) = finding.next.as_mut().filter(|_| goal.precedes.is_empty()) {
        *next = format!("if its chart has it, {BEFORE_HOOK}; otherwise {next}");
    }
}

/// `field` is where the class is named.
pub(crate) fn missing_class(kind: &str, field: &str, name: &str, classes: &[&Object]) -> Finding {
    Finding::new(Level::Stuck, format!("{kind} \"{name}\" does not exist")).next(choose_class(kind, field, classes))
}

pub(crate) fn choose_class(kind: &str, field: &str, classes: &[&Object]) -> String {
    match (classes, kind) {
        ([], "StorageClass") => "install a storage provisioner: the cluster has no StorageClass".to_owned(),
        ([], "IngressClass") => "install an ingress controller: the cluster has no IngressClass".to_owned(),
        ([], _) => format!("create it, or remove {field}"),
        _ => format!("set {field} to one that exists: {}", quoted(classes.iter().map(|class| class.name()))),
    }
}

pub(crate) fn keys(object: &Object) -> Vec<&str> {
    let maps = ["/data", "/binaryData"].into_iter().filter_map(|pointer| object.at(pointer)?.as_object());
    maps.flat_map(|map| map.keys().map(String::as_str)).collect()
}
