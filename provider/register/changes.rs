//! What the run has changed so far, for a workload that is about to go back.

use super::{Note, Refusal, Register, journal::Line};
use crate::{object::ObjectRef, ownership::changes::Change};

impl Register {
    pub fn note_change(&self, change: Change) {
        let mut contents = self.contents.lock();
        contents.append(&Line::Note(Note::Change(change.clone())));
        contents.changes.push(change);
    }

    /// With `--continue-on-error` the engine goes on to delete what only the new template could do without.
    pub fn require_unneeded(&self, object: &ObjectRef) -> Result<(), Refusal> {
        let needs_it = |it: &Change| matches!(it, Change::Back(_, needs) if needs.iter().any(|it| it.is_same(object)));
        match self.changes(needs_it).pop() {
            Some(Change::Back(workload, _)) => {
                Err(Refusal::Needed { subject: object.to_string(), workload: workload.to_string() })
            }
            _ => Ok(()),
        }
    }

    /// Those of each process are in order.
    pub fn changes(&self, is_wanted: impl Fn(&Change) -> bool) -> Vec<Change> {
        let mut contents = self.contents.lock();
        let mut found: Vec<_> = contents.changes.iter().filter(|it| is_wanted(it)).cloned().collect();
        if let Some(Ok(journal)) = contents.journal.as_mut() {
            found.extend(journal.notes().into_iter().flatten().filter_map(|note| match note {
                Note::Change(change) if is_wanted(change) => Some(change.clone()),
                _ => None,
            }));
        }
        found
    }
}
