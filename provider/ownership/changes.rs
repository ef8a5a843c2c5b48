//! What a run has changed that bears on going back. `plan::rollback` decides on it.

use std::{collections::BTreeSet, fmt};

use serde::{Deserialize, Serialize};

use crate::object::ObjectRef;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Change {
    /// Of a ConfigMap or a Secret that has kept its name. Without `keys`, any may have changed.
    Data { config: ObjectRef, keys: Option<BTreeSet<String>> },
    /// With the URN of the resource that has run it, where that is known.
    Job(ObjectRef, String),
    /// A workload has a new Pod template. Its last fate counts.
    Template(ObjectRef, Fate),
    /// A workload has gone back to a template that names these objects.
    Back(ObjectRef, Vec<ObjectRef>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Fate {
    Stays,
    MayGoBack,
    GoesBack,
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Data { config: object, .. } | Self::Template(object, _) => write!(f, "{object} has changed"),
            Self::Back(workload, _) => write!(f, "{workload} has gone back"),
            Self::Job(job, _) => write!(f, "{job} has run"),
        }
    }
}
