//! PersistentVolume: it is available or bound.

use super::Rule;
use crate::readiness::{Goal, Snapshot, Verdict};

#[derive(Debug)]
pub(super) struct Volume;

impl Rule for Volume {
    fn judge(&self, _goal: &Goal, seen: &Snapshot) -> Verdict {
        let volume = seen.subject();
        let waiting =
            || Verdict::waiting("not available yet | Waiting for the volume to be available", "it is not available");
        match volume.str_at("/status/phase") {
            Some("Available" | "Bound") => Verdict::ready(),
            // Clearing the claim is how a released or failed volume is put back to use.
            _ if volume.at("/spec/claimRef/uid").is_none() => waiting(),
            Some("Released") => Verdict::excused("The volume's claim is gone, and it stays released until reclaimed"),
            Some("Failed") => Verdict::failed(volume.str_at("/status/message").unwrap_or("its phase is Failed")),
            _ => waiting(),
        }
    }
}
