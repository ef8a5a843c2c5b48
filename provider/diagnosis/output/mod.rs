//! From what a container has printed to the setting that is behind it.
//!
//! A log is read only when the wait is over, so this adds to a cause that is worded already. The cause is stored in the
//! stack's state: what is added names parts of the Pod's spec and of other objects, and never quotes the log.

mod files;
mod network;
mod variables;

use serde_json::Value;

use super::{
    Excerpt,
    scheduling::detail::Detail,
    walk::{Lookup, Walk},
    wording::items,
};
use crate::{
    object::{Object, pod_needs},
    readiness::{LogSource, pod},
};

/// One line of a container's output.
struct Said<'a> {
    walk: &'a Walk<'a>,
    pod: &'a Object,
    container: &'a Value,
    line: &'a str,
    lower: String,
}

/// Asks for all that [`setting`] may read, while the wait can still fetch it.
pub(super) fn prepare(walk: &Walk<'_>, LogSource { pod, .. }: &LogSource) {
    walk.list("v1", "Service", pod.namespace());
    for needed in pod_needs::all(pod::spec(pod)) {
        match needed.kind {
            "ConfigMap" => _ = walk.find(needed.kind, pod.namespace(), needed.name),
            "PersistentVolumeClaim" => _ = files::volume_of_claim(walk, pod, needed.name),
            _ => {}
        }
    }
}

/// For a container that has stopped, or is getting nowhere.
pub(super) fn setting(walk: &Walk<'_>, source: &LogSource, log: &Excerpt) -> Option<Detail> {
    let readers = [variables::setting, network::setting, files::setting, privileges];
    log.last_words().into_iter().find_map(|line| {
        let said = Said::new(walk, source, line)?;
        readers.iter().find_map(|read| read(&said))
    })
}

/// For a container that refuses the connections of a probe.
pub(super) fn listener(walk: &Walk<'_>, source: &LogSource, log: &Excerpt) -> Option<Detail> {
    let Excerpt::Lines(lines) = log else { return None };
    let said: Vec<_> = lines.iter().filter_map(|line| Said::new(walk, source, line)).collect();
    network::listener(&said)
}

fn privileges(said: &Said<'_>) -> Option<Detail> {
    if said.has(&["exec format error"]) {
        let next = "build the image for the node's architecture, or begin the script with a #! line";
        return Some(Detail::new("the node cannot run its program", next));
    }
    if said.has(&["system:serviceaccount:"]) && said.has(&["forbidden"]) {
        let account = said.pod.str_at("/spec/serviceAccountName").unwrap_or("default");
        let next = "bind a Role with the verb and resource of the log to it, or correct serviceAccountName";
        return Some(Detail::new(format!("its ServiceAccount \"{account}\" lacks a right"), next));
    }
    if !said.has(&["operation not permitted", "eperm", "are you root"]) {
        return None;
    }
    if let Some(user) = said.user().filter(|user| *user != 0) {
        let next = "remove runAsUser, or use an image that is made to run without root";
        return Some(Detail::new(format!("runAsUser makes it user {user}, who has no privileges"), next));
    }
    let drops = !items(&said.container["securityContext"]["capabilities"]["drop"]).is_empty();
    drops.then(|| {
        Detail::new("its securityContext drops capabilities", "name the one that it needs in capabilities.add")
    })
}

impl<'a> Said<'a> {
    fn new(walk: &'a Walk<'a>, source: &'a LogSource, line: &'a str) -> Option<Self> {
        let container = pod::containers(&source.pod).find(|it| it["name"] == source.container)?;
        Some(Self { walk, pod: &source.pod, container, line, lower: line.to_lowercase() })
    }

    /// The signs are in lower case.
    fn has(&self, signs: &[&str]) -> bool {
        signs.iter().any(|sign| self.lower.contains(sign))
    }

    /// Runs of letters, digits and these characters.
    fn words(&self, inner: &'a str) -> impl DoubleEndedIterator<Item = &'a str> + use<'a> {
        let words = self.line.split(move |it: char| !it.is_alphanumeric() && !inner.contains(it));
        words.map(|word| word.trim_end_matches(['.', ':'])).filter(|word| !word.is_empty())
    }

    /// A field of the container's security context, or else of the Pod's.
    fn security(&self, field: &str) -> &'a Value {
        self.container["securityContext"].get(field).unwrap_or(&pod::spec(self.pod)["securityContext"][field])
    }

    fn user(&self) -> Option<i64> {
        self.security("runAsUser").as_i64()
    }

    fn config_map(&self, name: &str) -> Lookup<'a> {
        self.walk.find("ConfigMap", self.pod.namespace(), name)
    }

    fn services(&self) -> Option<Vec<&'a Object>> {
        self.walk.list_whole("v1", "Service", self.pod.namespace())
    }
}
