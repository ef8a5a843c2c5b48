//! What a wait asks of the search for causes, which builds on this module.

use std::fmt::Debug;

use super::{Finding, Goal, Need, Snapshot};
use crate::object::Object;

pub struct Diagnosis {
    /// What is wrong now, causes before symptoms.
    pub findings: Vec<Finding>,
    /// What else is worth seeing. A wait that goes well gets nothing.
    pub needs: Vec<Need>,
}

pub trait Diagnose: Debug + Sync {
    fn diagnose(&self, goal: &Goal, seen: &Snapshot) -> Diagnosis;

    /// Whether a Pod's own status shows that it will not become ready unless something changes.
    fn is_stuck(&self, pod: &Object) -> bool;

    /// Whether what has been read beyond that status shows it.
    fn is_blocked(&self, goal: &Goal, seen: &Snapshot, pod: &Object) -> bool;
}
