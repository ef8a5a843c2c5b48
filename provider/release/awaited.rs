//! One hook or object of a revision that there is something to wait for, and what has been seen of it.

use parking_lot::{Mutex, MutexGuard};

use crate::{
    object::{Object, ObjectRef},
    revision::record,
    wait::Incomplete,
};

pub struct Awaited {
    pub reference: ObjectRef,
    pub manifest: Object,
    /// The hook events of this operation that it runs on. Empty for an ordinary object.
    pub events: Vec<&'static str>,
    seen: Mutex<Seen>,
}

#[derive(Default)]
pub struct Seen {
    pub is_ready: bool,
    /// The status line of its wait, while there is one.
    pub waiting: Option<String>,
    /// Kept because Helm may delete what failed before anyone else looks.
    pub failure: Option<Box<Incomplete>>,
}

/// Why one object is not ready.
pub struct Unready {
    /// These are stored, so they hold no logs.
    pub reasons: Vec<String>,
    pub logs: Option<String>,
    /// It may well be ready.
    pub is_uncertain: bool,
}

impl Unready {
    pub fn uncertain(text: String) -> Self {
        Self { is_uncertain: true, ..text.into() }
    }
}

/// The UID and the generation of an object, one of which changes when Helm gives it new work.
pub type Generation = (String, Option<i64>);

pub fn generation(object: &Object) -> Generation {
    (object.uid().to_owned(), object.generation())
}

impl Awaited {
    pub fn new(object: &Object, default_namespace: &str, events: Vec<&'static str>) -> Self {
        let reference = record::reference(object, default_namespace);
        Self { reference, manifest: object.clone(), events, seen: Mutex::default() }
    }

    pub fn is_hook(&self) -> bool {
        !self.events.is_empty()
    }

    pub fn seen(&self) -> MutexGuard<'_, Seen> {
        self.seen.lock()
    }

    pub fn label(&self) -> String {
        format!("{}{} {}", if self.is_hook() { "hook " } else { "" }, self.reference.gvk.kind, self.reference.name)
    }

    /// For one that is gone: why it was not ready when it was last seen, if it was not.
    pub fn last_word(&self) -> Option<Unready> {
        let Seen { waiting, failure, .. } = std::mem::take(&mut *self.seen());
        failure.map(Unready::from).or_else(|| Some(format!("{} was not ready: {}", self.label(), waiting?).into()))
    }
}

/// Such as `7 of 9 ready; waiting for Deployment worker: …`.
pub fn status_line(awaited: &[Awaited]) -> String {
    let objects = || awaited.iter().filter(|it| !it.is_hook());
    let (ready, all) = (objects().filter(|it| it.seen().is_ready).count(), objects().count());
    // Helm's order puts a workload after the Service that waits for it, and before an Ingress.
    let mut by_interest: Vec<_> = awaited.iter().collect();
    by_interest.sort_by_key(|it| it.reference.gvk.is("", "Service"));
    let waiting = |it: &Awaited| Some(format!("waiting for {}: {}", it.label(), it.seen().waiting.as_ref()?));
    let parts = [(all > 0).then(|| format!("{ready} of {all} ready")), by_interest.into_iter().find_map(waiting)];
    parts.into_iter().flatten().collect::<Vec<_>>().join("; ")
}

impl From<Box<Incomplete>> for Unready {
    fn from(incomplete: Box<Incomplete>) -> Self {
        Self { reasons: incomplete.reasons, logs: incomplete.logs, is_uncertain: false }
    }
}

impl From<String> for Unready {
    fn from(text: String) -> Self {
        Self { reasons: vec![text], logs: None, is_uncertain: false }
    }
}
