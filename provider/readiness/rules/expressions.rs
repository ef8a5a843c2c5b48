//! `pulumi.com/waitFor`: the given expressions, and nothing else.

use std::time::Duration;

use super::{Rule, generic};
use crate::readiness::{Finding, Goal, Level, Snapshot, Stable, State, Verdict, WaitFor, wait_for::Unmet};

/// The Go provider compares only the first node that a path selects. The others get this long to follow it.
const OTHER_NODES: Duration = Duration::from_secs(30);

#[derive(Debug)]
pub(super) struct Expressions(pub Vec<WaitFor>);

impl Rule for Expressions {
    fn judge(&self, goal: &Goal, seen: &Snapshot) -> Verdict {
        let unmet = self.0.iter().filter_map(|it| Some((it, it.check(seen.subject()).err()?)));
        let worst = unmet.min_by_key(|(_, unmet)| match unmet {
            Unmet::Never(_) => 0,
            Unmet::NotYet(_) => 1,
            Unmet::Partly(_) => 2,
        });
        let Some((expression, unmet)) = worst else { return Verdict::ready() };
        let why = unmet.why();
        let waiting =
            Verdict::waiting(format!("{why} | Waiting for {expression}"), format!("{expression} does not hold: {why}"));
        match unmet {
            Unmet::Never(_) => Verdict::failed(format!("{expression} cannot hold: {why}")),
            Unmet::NotYet(_) => Verdict { reports_error: generic::reports_error(seen.subject()), ..waiting },
            Unmet::Partly(_) => {
                let of = Stable::Evidence(waiting.summary.clone());
                let cause = format!("{expression} holds for the first node that it selects, but not for all: {why}");
                Verdict { state: State::ReadyIfStable { hold: goal.courtesy(OTHER_NODES), of }, ..waiting }
                    .good_enough_if(true)
                    .with(Finding::new(Level::Warning, cause).next("select one node, with an index or a filter"))
            }
        }
    }

    fn outlives_object(&self) -> bool {
        true
    }
}
