//! Events, which are all that the cluster has to say about some failures.

use jiff::{SignedDuration, Timestamp};
use serde_json::Value;

use super::{walk::Walk, wording};
pub(crate) use crate::readiness::event::Event;
use crate::{
    object::Object,
    readiness::{Finding, Level, goal::timestamp},
};

/// Events have whole seconds, and those of a write can come before its reply.
const CLOCK_SLACK: SignedDuration = SignedDuration::from_secs(2);

pub(crate) fn time(value: &Value) -> Option<Timestamp> {
    timestamp(value.as_str())
}

impl Walk<'_> {
    pub fn is_during_wait(&self, time: Option<Timestamp>) -> bool {
        time.is_some_and(|time| self.goal.began.duration_since(time) <= CLOCK_SLACK)
    }
}

/// What an object's controller last said, if that was a warning. One from before the wait may have been dealt with
/// since, so it is kept for the last look, and given with its age.
pub(crate) fn latest_warning(walk: &Walk<'_>, object: &Object) -> Option<Finding> {
    let warning = walk.events(object).into_iter().find(|event| event.is_warning)?;
    let said = format!("{}: {}", warning.reason, warning.message);
    if walk.is_during_wait(warning.last_seen) {
        return Some(Finding::new(Level::Warning, said));
    }
    let age = wording::duration(walk.goal.began.duration_since(warning.last_seen?).unsigned_abs());
    walk.is_last_look().then(|| Finding::new(Level::Warning, format!("an earlier warning ({age} old): {said}")))
}
