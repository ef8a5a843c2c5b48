//! ResourceQuota: the limits in force are those of the spec.

use serde_json::Value;

use super::Rule;
use crate::readiness::{Goal, Snapshot, Verdict};

#[derive(Debug)]
pub(super) struct Quota;

impl Rule for Quota {
    fn judge(&self, _goal: &Goal, seen: &Snapshot) -> Verdict {
        // The server writes both in canonical form, so equal quantities are equal text.
        let limits = |path| seen.subject().at(path).and_then(Value::as_object).filter(|limits| !limits.is_empty());
        if limits("/spec/hard") == limits("/status/hard") {
            return Verdict::ready();
        }
        Verdict::waiting("not in force yet | Waiting for the quota to take effect", "its limits are not in force")
    }
}
