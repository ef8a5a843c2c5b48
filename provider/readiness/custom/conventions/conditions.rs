//! What conditions say, by their types and reasons alone.

use serde_json::Value;

use super::{
    super::vocabulary::{Meaning, is_excuse, is_listed, meaning, words},
    Sign,
};
use crate::object::{Condition, Object, json::items};

/// Conditions about the whole object, after `Ready`.
const OVERALL: &str = "available complete completed established healthy programmed succeeded successful";
/// Conditions about a step that the whole object has to take. Its parts can still be down.
const STEPS: &str = "accepted admitted applied deployed installed reconciled resolvedrefs synced valid";
/// Those that count even beside a true `Ready`. Crossplane, for one, stays ready while it fails to apply a change.
const OVER_READY: &str = "accepted applied available healthy programmed reconciled synced valid";
/// Words that leave a type about the whole object, as in `ReconcileError`, and not about a part, as in `BackupFailed`.
const OF_WHOLE: &str = "apply config configuration deploy deployment has in install is occurred out reconcile \
                        reconciliation rollout spec sync up update upgrade validation";
/// Conditions that are false when all is well, though their names tell of nothing bad.
const HARMLESS: &str = "deleted deprecated disabled drifted enabled expired hibernated limited locked paused stopped \
                        suspended terminated throttled upgradeable";
/// Lists with an entry, and conditions, for each controller or parent that has taken the object on.
const PER_PARENT: [&str; 3] = ["/status/ancestors", "/status/parents", "/status/ingress"];

pub(super) struct Conditions<'a> {
    all: Vec<Condition<'a>>,
    is_task: bool,
}

impl<'a> Conditions<'a> {
    pub fn of(object: &'a Object, is_task: bool) -> Self {
        Self { all: all(object).collect(), is_task }
    }

    pub fn of_part(part: &'a Value) -> Self {
        Self { all: listed(part).collect(), is_task: false }
    }

    pub fn is_empty(&self) -> bool {
        self.all.is_empty()
    }

    pub fn has_ready(&self) -> bool {
        self.all.iter().any(is_ready)
    }

    /// Some operators say with `Ready` no more than that their loop has run without an error.
    pub fn is_only_reconciled(&self) -> bool {
        self.all.iter().any(|it| is_ready(it) && it.reason.starts_with("Reconcil"))
    }

    pub fn vouch_for_whole(&self) -> bool {
        self.all.iter().any(|it| is_among(OVERALL, it) && it.is_true())
    }

    pub fn vouch_for_step(&self) -> bool {
        self.all.iter().any(|it| is_among(STEPS, it) && it.is_true())
    }

    pub fn beside_ready(&self) -> Option<Sign> {
        if let Some(sign) = self.find(|it| is_ready(it) && !it.is_true()) {
            return Some(Sign { is_error: sign.is_error || self.all.iter().any(is_alarm), ..sign });
        }
        let is_denied = |it: &Condition<'_>| it.status == "False" && is_among(OVER_READY, it) && !is_excuse(it.reason);
        // A `Progressing` with no more to say is often just left true.
        let is_plain = |it: &Condition<'_>| it.type_ != "Progressing" || meaning(it.reason) != Meaning::None;
        self.find(|it| is_denied(it) || (is_alarm(it) && is_of_whole(it)) || (self.is_under_way(it) && is_plain(it)))
    }

    pub fn alarm(&self) -> Option<Sign> {
        self.find(is_alarm)
    }

    /// One about the whole object, or about a step of it.
    pub fn unmet(&self) -> Option<Sign> {
        self.find(|it| ((is_among(OVERALL, it) || is_among(STEPS, it)) && !it.is_true()) || self.is_under_way(it))
    }

    /// One that should be true, such as `DatabaseReady`, or whose reason says that something keeps it from that.
    pub fn part(&self, only_if_false: bool) -> Option<Sign> {
        self.find(|it| {
            let last = words(it.type_).pop().unwrap_or_default();
            let is_wanted = meaning(&last) == Meaning::Good && !["active", "running"].contains(&last.as_str());
            let is_held = meaning(it.reason) == Meaning::Bad
                || (meaning(it.reason) == Meaning::Busy && !only_if_false && !is_listed(HARMLESS, &last));
            let is_unmet = if only_if_false { it.status == "False" } else { !it.is_true() && !it.status.is_empty() };
            is_unmet && meaning(it.type_) < Meaning::Busy && (is_wanted || is_held) && !is_excuse(it.reason)
        })
    }

    /// Where nothing at all is true, a type such as `Adopted` or `Discoverable` names what has yet to happen.
    pub fn unreached(&self) -> Option<Sign> {
        let is_goal = |it: &Condition<'_>| {
            let last = words(it.type_).pop().unwrap_or_default();
            let is_state = (last.ends_with("ed") || last.ends_with("able")) && !is_listed(HARMLESS, &last);
            let is_open = it.status == "Unknown" || (it.status == "False" && is_state && !is_excuse(it.reason));
            is_open && meaning(it.type_) < Meaning::Busy
        };
        self.find(is_goal).filter(|_| !self.all.iter().any(Condition::is_true))
    }

    pub fn in_part(&self, path: &str) -> Option<Sign> {
        let is_needed = |it: &Condition<'_>| is_ready(it) || is_among(OVER_READY, it);
        let sign = self.find(|it| (is_needed(it) && !it.is_true()) || is_alarm(it))?;
        Some(Sign { said: format!("its {path} has {}", sign.said), ..sign })
    }

    fn find(&self, test: impl Fn(&Condition<'_>) -> bool) -> Option<Sign> {
        self.all.iter().find(|it| test(it)).map(Sign::of_condition)
    }

    fn is_under_way(&self, condition: &Condition<'_>) -> bool {
        let reason = meaning(condition.reason);
        let is_busy = match (condition.type_, condition.status) {
            // A Deployment's, which some operators copy, stays true when it is done and turns false when it fails.
            ("Progressing", "False") => return reason == Meaning::Bad,
            ("Progressing", "True") => reason != Meaning::Good,
            ("Progressing", "Unknown") => !self.has_ready(),
            // Operators that are built on Ansible say that their playbook is running.
            ("Running", "True") => {
                self.is_task || condition.message == "Running reconciliation" || starts_busy(condition.message)
            }
            (type_, "True") => meaning(type_) == Meaning::Busy && is_of_whole(condition) && reason != Meaning::Good,
            _ => false,
        };
        is_busy && !self.is_superseded(condition)
    }

    /// Some operators keep a history, in which each stage stays true.
    fn is_superseded(&self, stage: &Condition<'_>) -> bool {
        let mut ends = self.all.iter().filter(|it| it.is_true() && (is_ready(it) || is_among(OVERALL, it)));
        let is_final = |end: &Condition<'_>| self.is_task && stage.type_ == "Running" && !is_ready(end);
        let is_later = |end: &Condition<'_>| since(stage).is_some() && since(end) > since(stage);
        ends.any(|end| is_final(end) || (is_later(end) && stage.type_ != "Progressing"))
    }
}

pub(in super::super) fn all(object: &Object) -> impl Iterator<Item = Condition<'_>> {
    let entries = PER_PARENT.iter().flat_map(|pointer| object.list_at(pointer));
    std::iter::once(&object.value()["status"]).chain(entries).flat_map(listed)
}

/// They may be a list or a map by type, and spell their status in any case. One that names an error may have none.
fn listed(node: &Value) -> impl Iterator<Item = Condition<'_>> {
    let by_type = node["conditions"].as_object().into_iter().flatten().filter(|(_, raw)| raw.is_object());
    let by_type = by_type.map(|(type_, raw)| Condition { type_, ..Condition::new(raw) });
    items(&node["conditions"]).iter().map(Condition::new).chain(by_type).map(|condition| {
        let status = ["True", "False", "Unknown"].into_iter().find(|it| it.eq_ignore_ascii_case(condition.status));
        let is_just_there = condition.status.is_empty() && meaning(condition.type_) == Meaning::Bad;
        Condition { status: status.unwrap_or(if is_just_there { "True" } else { condition.status }), ..condition }
    })
}

pub(super) fn silent_parent(object: &Object) -> Option<Sign> {
    let mut entries = PER_PARENT[..2].iter().flat_map(|pointer| object.list_at(pointer));
    entries
        .any(|entry| {
            entry.get("controllerName").is_some() && !listed(entry).any(|it| meaning(it.type_) == Meaning::Good)
        })
        .then(|| Sign::of_missing("Accepted"))
}

fn since<'a>(condition: &Condition<'a>) -> Option<&'a str> {
    condition.raw["lastTransitionTime"].as_str()
}

fn starts_busy(message: &str) -> bool {
    message.split(' ').next().is_some_and(|word| meaning(word) == Meaning::Busy)
}

fn is_ready(condition: &Condition<'_>) -> bool {
    condition.type_.eq_ignore_ascii_case("Ready")
}

fn is_among(types: &str, condition: &Condition<'_>) -> bool {
    is_listed(types, &condition.type_.to_ascii_lowercase())
}

fn is_of_whole(condition: &Condition<'_>) -> bool {
    words(condition.type_).iter().all(|word| meaning(word) >= Meaning::Busy || is_listed(OF_WHOLE, word))
}

/// One that is true when something is wrong, such as `Degraded` or `NotReady`, or a `Complete` for the reason `Failed`.
fn is_alarm(condition: &Condition<'_>) -> bool {
    let is_about_now = !["Last", "OnFailure"].iter().any(|start| condition.type_.starts_with(start));
    condition.is_true()
        && is_about_now
        && (meaning(condition.type_) == Meaning::Bad || condition.type_ == "NotReady" || has_ended_badly(condition))
}

fn has_ended_badly(condition: &Condition<'_>) -> bool {
    is_among("complete completed done finished", condition) && meaning(condition.reason) == Meaning::Bad
}
