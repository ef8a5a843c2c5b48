//! What a look at other objects adds to a refusal by the scheduler or the API server.

use crate::readiness::Finding;

pub(crate) struct Detail {
    /// A clause that can follow the refusal.
    pub fact: String,
    pub next: String,
}

impl Detail {
    pub fn new(fact: impl Into<String>, next: impl Into<String>) -> Self {
        Self { fact: fact.into(), next: next.into() }
    }
}

/// All the facts, and the advice of the first.
pub(crate) fn with_details(mut finding: Finding, details: impl IntoIterator<Item = Detail>) -> Finding {
    for (index, Detail { fact, next }) in details.into_iter().enumerate() {
        finding.cause += &format!("; {fact}");
        if index == 0 {
            finding.next = Some(next);
        }
    }
    finding
}
