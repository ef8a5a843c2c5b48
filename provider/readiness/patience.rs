//! When a wait gives up before its deadline, on a state that could still heal.

use std::time::Duration;

use super::{Finding, Goal, Level, State, Verdict};

/// Enough for the kubelet's first retry of a pull, and for an object that the same run is about to create.
const GRACE: Duration = Duration::from_secs(20);
/// How long an advisory wait puts up with nothing happening.
const STANDSTILL: Duration = Duration::from_secs(60);

#[derive(Debug, Default)]
pub(super) struct Patience {
    /// Since when something has been stuck without a break.
    stuck_since: Option<Duration>,
}

impl Patience {
    /// To call at each step. `still_for` is the time since anything changed.
    pub fn has_run_out(&mut self, goal: &Goal, verdict: &Verdict, now: Duration, still_for: Duration) -> bool {
        let is_waiting = verdict.state == State::Waiting;
        let stuck: Vec<&Finding> =
            verdict.findings.iter().filter(|it| is_waiting && it.level == Level::Stuck).collect();
        // An operator may try again, or may have yet to see the write, so its error too gets the grace.
        let is_stuck = !stuck.is_empty() || (is_waiting && verdict.reports_error);
        self.stuck_since = is_stuck.then(|| self.stuck_since.unwrap_or(now));
        let is_grace_over = self.stuck_since.is_some_and(|since| now >= since + goal.courtesy(GRACE));
        let is_lasting = is_grace_over || stuck.iter().any(|finding| !finding.often_heals);
        if goal.is_advisory {
            is_lasting || (is_waiting && still_for >= STANDSTILL)
        } else {
            goal.fail_fast && is_lasting
        }
    }
}
