//! What the calls of a run tell each other, beside what it declares.

use std::{
    collections::{BTreeSet, HashSet},
    sync::atomic::{AtomicU64, Ordering},
};

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::{Register, journal::Line};
use crate::{
    object::{Gvk, Object, ObjectRef},
    ownership::changes::Change,
    property::Urn,
};

#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Note {
    /// A Namespace or a CRD that is to go after the resources in it, which are of these kinds.
    PutOff { container: ObjectRef, uid: String, kinds: Vec<Gvk> },
    /// These keys of a ConfigMap or a Secret have changed in place. `None` for all.
    NewData { urn: String, object: ObjectRef, keys: Option<BTreeSet<String>> },
    /// The program has this Chart, so a child that goes was dropped by an upgrade.
    Chart(Parent),
    /// The same for a `v3` Chart with this release name, which the URNs of its children do not show.
    ChartV3(String),
    /// The component has read a file with nothing in it, which is what a failed export leaves.
    EmptyFile(Parent, String),
    /// There are many, so only [`Register::changes`] returns these.
    Change(Change),
}

impl Note {
    /// Whether it is of the Chart that has rendered this object.
    pub fn is_chart_of(&self, child: &Urn, object: &Object) -> bool {
        match self {
            Self::Chart(chart) => chart.has(child),
            Self::ChartV3(release) => {
                let label = object.label("app.kubernetes.io/instance").or(object.label("release"));
                let is_named = || format!("{}-", object.name()).starts_with(&format!("{release}-"));
                Parent { type_token: "kubernetes:helm.sh/v3:Chart".to_owned(), prefix: String::new() }.has(child)
                    && label.map_or_else(is_named, |it| it == release)
            }
            Self::PutOff { .. } | Self::NewData { .. } | Self::EmptyFile(..) | Self::Change(_) => false,
        }
    }
}

/// A component, as the URNs of its children show it.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Parent {
    pub type_token: String,
    pub prefix: String,
}

impl Parent {
    pub fn has(&self, child: &Urn) -> bool {
        let is_named = |rest: &str| self.prefix.is_empty() || rest.starts_with(':');
        child.as_str().contains(&format!("{}${}::", self.type_token, child.type_token()))
            && child.name().strip_prefix(&self.prefix).is_some_and(is_named)
    }
}

impl Register {
    pub fn note(&self, note: Note) {
        let mut contents = self.contents.lock();
        if !contents.notes.contains(&note) {
            contents.append(&Line::Note(note.clone()));
            contents.notes.push(note);
        }
    }

    /// Of all the run's processes. If they cannot be heard, [`Self::objection`] says so.
    pub fn notes(&self) -> Vec<Note> {
        let mut contents = self.contents.lock();
        let mut found = contents.notes.clone();
        if let Some(Ok(journal)) = contents.journal.as_mut() {
            found.extend(journal.notes().into_iter().flatten().filter(|it| !matches!(it, Note::Change(_))).cloned());
        }
        found
    }
}

/// The resources that this process is deleting.
#[derive(Default)]
pub struct Deletes {
    running: Mutex<HashSet<Urn>>,
    ended: AtomicU64,
}

impl Deletes {
    pub async fn during<T>(&self, urn: &Urn, delete: impl Future<Output = T>) -> T {
        self.running.lock().insert(urn.clone());
        let result = delete.await;
        self.end(urn);
        result
    }

    pub fn end(&self, urn: &Urn) {
        self.ended.fetch_add(self.running.lock().remove(urn).into(), Ordering::Relaxed);
    }

    pub fn any(&self) -> bool {
        !self.running.lock().is_empty()
    }

    pub fn ended(&self) -> u64 {
        self.ended.load(Ordering::Relaxed)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_child_is_known_by_its_parents_type_and_prefix() {
        let chart = Parent { type_token: "kubernetes:helm.sh/v4:Chart".into(), prefix: "db".into() };
        for (types, name, is_child) in [
            ("app:x:Shop$kubernetes:helm.sh/v4:Chart$", "db:shop/data", true),
            ("kubernetes:helm.sh/v4:Chart$", "db2:shop/data", false),
            ("kubernetes:yaml/v2:ConfigFile$", "db:shop/data", false),
            ("", "db:shop/data", false),
        ] {
            let urn = format!("urn:pulumi:dev::shop::{types}kubernetes:core/v1:Secret::{name}").parse().unwrap();
            assert_eq!(chart.has(&urn), is_child, "{urn}");
        }
    }
}
