//! Events, which are all that the cluster has to say about some failures.

use jiff::{SignedDuration, Timestamp};
use serde_json::Value;

use super::{walk::Walk, wording};
use crate::{
    object::Object,
    readiness::{Finding, Level, goal::timestamp},
};

/// Events have whole seconds, and those of a write can come before its reply.
const CLOCK_SLACK: SignedDuration = SignedDuration::from_secs(2);

#[derive(Clone, Copy)]
pub(crate) struct Event<'a> {
    pub name: &'a str,
    pub is_warning: bool,
    pub reason: &'a str,
    pub message: &'a str,
    pub count: i64,
    /// The kubelet stops reporting after a burst, so this can be minutes behind a failure that goes on.
    pub last_seen: Option<Timestamp>,
    field_path: &'a str,
}

pub(crate) fn time(value: &Value) -> Option<Timestamp> {
    timestamp(value.as_str())
}

pub(crate) fn created(object: &Object) -> Option<Timestamp> {
    time(object.at("/metadata/creationTimestamp")?)
}

impl<'a> Event<'a> {
    pub fn new(event: &'a Object) -> Self {
        let text = |pointer| event.str_at(pointer).unwrap_or_default();
        let times = ["/series/lastObservedTime", "/lastTimestamp", "/eventTime", "/metadata/creationTimestamp"];
        Self {
            name: event.name(),
            is_warning: text("/type") == "Warning",
            reason: text("/reason"),
            message: text("/message").trim_start_matches("(combined from similar events): ").trim_end(),
            count: event.int_at("/series/count").or(event.int_at("/count")).unwrap_or(1),
            last_seen: times.into_iter().find_map(|pointer| time(event.at(pointer)?)),
            field_path: text("/involvedObject/fieldPath"),
        }
    }

    pub fn is_about_container(&self, name: &str) -> bool {
        self.field_path.strip_suffix('}').and_then(|path| path.split_once('{')).is_some_and(|(_, it)| it == name)
    }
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
