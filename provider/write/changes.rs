//! Tells the run what a write has changed, for a workload whose update then fails.

use super::Writer;
use crate::{
    object::{Object, ObjectRef},
    ownership::changes::Change,
    plan::rollback,
};

impl Writer<'_> {
    pub(super) fn note_write(&self, before: Option<&Object>, after: &Object) {
        if let Some(change) = rollback::change_by(before, after).filter(|_| !self.dry_run) {
            self.provider.register.note_change(change);
        }
    }

    pub(super) fn note_job(&self, job: ObjectRef) {
        if !self.dry_run {
            self.provider.register.note_change(Change::Job(job, self.call.urn.to_string()));
        }
    }

    /// To add to the text of a failed wait.
    pub fn note_on_old_pods(&self, workload: &Object) -> String {
        let read = self.provider.register.changes(|it| rollback::is_read(it, workload, workload.namespace()));
        rollback::note_on_old_pods(&read, workload)
    }
}
