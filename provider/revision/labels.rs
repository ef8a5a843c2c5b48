//! The labels on a revision's record, which say who made it. Later revisions inherit them, whoever makes those.

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::{
    hook::Action,
    lease::{self, Lease},
    record::Record,
};
use crate::property::Urn;

/// Helm's own, which no revision inherits.
const HELMS: [&str; 6] = ["name", "owner", "status", "version", "createdAt", "modifiedAt"];

const STACK: &str = "pulumi.com/stack";
const RESOURCE: &str = "pulumi.com/resource";

/// The attempt that installed the release. It tells one from a later one of the same name.
const INSTALL: &str = "pulumi.com/install";
/// Before the attempt, where a create took over a release that was there.
const ADOPTED: &str = "adopted.";

/// A digest of the URN, until the engine is given the result of the create. Such a release is in nobody's state. The
/// other labels do not tell that: stacks in two backends can have one name.
const UNFINISHED: &str = "pulumi.com/unfinished";
const FINISHED: &str = "no";

pub struct Labels {
    urn: String,
    stack: String,
    resource: String,
    attempt: String,
    identity: String,
}

impl Labels {
    /// `attempt` is new for each operation, and `identity` is that of its process.
    pub fn new(urn: &Urn, attempt: String, identity: String) -> Self {
        let digest = |text: &str| hex::encode(&Sha256::digest(text)[..8]);
        let name = urn.name();
        let is_edge = |it: char| it.is_ascii_alphanumeric();
        let is_label = name.len() <= 63
            && name.starts_with(is_edge)
            && name.ends_with(is_edge)
            && name.chars().all(|it| is_edge(it) || "-_.".contains(it));
        Self {
            urn: digest(urn.as_str()),
            stack: crate::ownership::contents::stack_digest(urn),
            // Helm takes the value `null` for a request to remove the label.
            resource: if is_label && name != "null" { name.to_owned() } else { format!("sha256.{}", digest(name)) },
            attempt,
            identity,
        }
    }

    pub fn lease(&self, revision: u64) -> Lease {
        Lease { revision, attempt: self.attempt.clone(), process: self.identity.clone() }
    }

    /// Those of a new revision, apart from Helm's own. It inherits from `earlier`, which for a rollback is the target.
    /// `is_create` is about the resource, which can come to a release by an upgrade.
    pub fn of_revision(&self, revision: u64, action: Action, is_create: bool, earlier: Option<&Record>) -> Value {
        let Self { urn, stack, resource, attempt, .. } = self;
        let inherited = earlier.into_iter().flat_map(|it| it.holder.labels().iter());
        let mut labels = json!({lease::LABEL: self.lease(revision).to_string()});
        inherited
            .filter(|(key, _)| !HELMS.contains(key) && *key != lease::LABEL)
            .for_each(|(key, it)| labels[key] = it.into());
        match action {
            Action::Rollback => return labels,
            // An install that is tried again stays the one that the state has.
            Action::Install if labels.get(INSTALL).is_some() => {}
            Action::Install => labels[INSTALL] = json!(attempt),
            Action::Upgrade if is_create => labels[INSTALL] = json!(format!("{ADOPTED}{attempt}")),
            Action::Upgrade => {}
        }
        for (key, value) in
            [(STACK, &**stack), (RESOURCE, resource), (UNFINISHED, if is_create { urn } else { FINISHED })]
        {
            labels[key] = value.into();
        }
        labels
    }

    /// Whether a create of this resource made the revision, and its result never reached the engine.
    pub fn left_unfinished(&self, record: &Record) -> bool {
        record.label(UNFINISHED) == Some(&self.urn) && Lease::of(record).is_some()
    }

    pub fn unfinished_selector(&self) -> String {
        format!("{UNFINISHED}={}", self.urn)
    }

    /// The resource that made the record, as a message names it.
    pub fn maker(&self, record: &Record) -> String {
        let stack = if record.label(STACK) == Some(&self.stack) { "a stack of this name" } else { "another stack" };
        match record.label(RESOURCE).filter(|it| !it.starts_with("sha256.")) {
            Some(name) => format!("the resource \"{name}\" of {stack}"),
            None => stack.to_owned(),
        }
    }

    /// Whether a resource of this name, in a stack of this name, made the record.
    pub fn is_maker_of(&self, record: &Record) -> bool {
        record.label(STACK) == Some(&self.stack) && record.label(RESOURCE) == Some(&self.resource)
    }

    /// Whether the release was uninstalled, and another resource has installed one of its name. `known` is the install
    /// that the state has: the Go provider stores none.
    pub fn is_of_another(&self, known: Option<&str>, record: &Record) -> bool {
        let is_ours = || self.is_maker_of(record);
        install(record)
            .is_some_and(|found| known.map_or_else(|| !is_ours() || found.starts_with(ADOPTED), |known| known != found))
    }

    /// The other resource of this stack that made the record, as a message names it.
    pub fn sibling(&self, record: &Record) -> Option<String> {
        let name =
            record.label(RESOURCE).filter(|it| *it != self.resource && record.label(STACK) == Some(&self.stack))?;
        Some(if name.starts_with("sha256.") { "another name".to_owned() } else { format!("the name \"{name}\"") })
    }
}

pub fn install(record: &Record) -> Option<&str> {
    record.label(INSTALL)
}

pub fn is_unfinished(record: &Record) -> bool {
    record.label(UNFINISHED).is_some_and(|it| it != FINISHED) && Lease::of(record).is_some()
}

/// The patch of a record that says that its release is in a state.
pub fn finished() -> Value {
    json!({"metadata": {"labels": {UNFINISHED: FINISHED}}})
}

#[cfg(test)]
mod tests {
    use super::*;

    fn labels(stack: &str, attempt: &str) -> Labels {
        let urn = format!("urn:pulumi:{stack}::shop::kubernetes:helm.sh/v3:Release::db").parse().unwrap();
        Labels::new(&urn, attempt.into(), String::new())
    }

    fn record(labels: &Labels, action: Action) -> Record {
        let mut record = Record::default();
        record.holder.set(&["metadata", "labels"], labels.of_revision(1, action, action == Action::Install, None));
        record
    }

    #[test]
    fn a_release_is_anothers_only_if_another_has_installed_it() {
        let (ours, theirs) = (labels("dev", "a"), labels("prod", "b"));
        let installed = record(&ours, Action::Install);
        assert!(!ours.is_of_another(install(&installed), &installed) && !ours.is_of_another(None, &installed));
        assert!(ours.is_of_another(install(&installed), &record(&labels("dev", "c"), Action::Install)));
        assert!(ours.is_of_another(None, &record(&theirs, Action::Install)));
        assert!(!ours.is_of_another(None, &record(&theirs, Action::Upgrade)));
        assert!(!ours.is_of_another(install(&installed), &Record::default()));
    }
}
