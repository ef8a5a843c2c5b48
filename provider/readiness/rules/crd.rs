//! CustomResourceDefinition: its objects are served, under the names that it asks for.

use super::{Rule, is_true};
use crate::readiness::{Finding, Goal, Level, Snapshot, Verdict};

#[derive(Debug)]
pub(super) struct Crd;

impl Rule for Crd {
    fn judge(&self, goal: &Goal, seen: &Snapshot) -> Verdict {
        let crd = seen.subject();
        let conflict = crd.condition("NamesAccepted").filter(|accepted| accepted.status == "False");
        // The API server itself judges names, so a conflict that an update has resolved is gone at once.
        if let Some(conflict) = conflict.filter(|conflict| !goal.inherits(conflict) || seen.lingering()) {
            let summary = format!("its names are not accepted ({})", conflict.explanation());
            if is_true(crd, "Established") {
                let cause = format!("it is served under its earlier names, because {summary}");
                return Verdict::ready().with(Finding::new(Level::Warning, cause).next("correct spec.names"));
            }
            return Verdict::failed(summary);
        }
        if is_true(crd, "Established") && crd.at("/status/acceptedNames") == crd.at("/spec/names") {
            return Verdict::ready();
        }
        Verdict::waiting(
            "not served yet | Waiting for the CustomResourceDefinition to be established",
            "it is not established",
        )
    }
}
