//! The numbers that a status line begins with. A terminal of 120 columns shows about 25 characters of it.

use std::collections::BTreeMap;

use crate::{
    object::{Object, json::text},
    readiness::{Snapshot, Verdict, pod, workload},
};

/// How far a rollout has got.
pub(super) struct Tally {
    /// The available Pods of the current revision.
    pub new: i64,
    pub wanted: i64,
    /// The available Pods of other revisions, if it is replacing any.
    pub old: Option<i64>,
}

impl Tally {
    pub fn available(new: i64, wanted: i64) -> Self {
        Self { new, wanted, old: None }
    }

    /// A status counts the available Pods of all revisions together, so the Pods have to tell which are the new ones.
    pub fn replacing(seen: &Snapshot, wanted: i64, outdated: i64, available: i64) -> Self {
        let ready = number(workload::current_pods(seen).into_iter().filter(|it| pod::is_ready(it)));
        let outdated = outdated.max(0);
        let new = ready.max(available - outdated).min(available);
        Self { new: new.min(wanted), wanted, old: Some((available - new).min(outdated)) }
    }

    pub fn waiting(&self, progress: impl Into<String>) -> Verdict {
        let Self { new, wanted, old } = *self;
        let (which, pods) = (if old.is_some() { "new " } else { "" }, if wanted == 1 { "Pod is" } else { "Pods are" });
        let share = format!("{new} of {wanted} {which}{pods} available");
        let summary = match old {
            None | Some(..=0) => share,
            Some(1) => format!("{share}; 1 old Pod still serves"),
            Some(old) => format!("{share}; {old} old Pods still serve"),
        };
        Verdict::waiting(progress, summary).counting(match old {
            None => format!("{new}/{wanted} available"),
            Some(old) => format!("{new}/{wanted} new, {} old serving", old.max(0)),
        })
    }
}

/// Adds the commonest trouble of these Pods to the numbers, as in `0/2 available, 2 crashing`.
pub(super) fn with_trouble<'a>(mut verdict: Verdict, pods: impl IntoIterator<Item = &'a Object>) -> Verdict {
    let mut counts = BTreeMap::<_, usize>::new();
    pods.into_iter().filter_map(trouble).for_each(|word| *counts.entry(word).or_default() += 1);
    if let Some((word, count)) = counts.into_iter().max_by_key(|it| it.1).filter(|_| !verdict.tally.is_empty()) {
        verdict.tally += &format!(", {count} {word}");
    }
    verdict
}

/// In a word, what a Pod's own status shows to be wrong.
pub(super) fn trouble(pod: &Object) -> Option<&'static str> {
    if pod::has_ended(pod) {
        return None;
    }
    if pod.condition("PodScheduled").is_some_and(|it| it.reason == "Unschedulable") {
        return Some("unplaced");
    }
    pod::statuses(pod).find_map(|status| match text(&status["state"]["waiting"]["reason"]) {
        "ErrImagePull" | "ImagePullBackOff" | "ErrImageNeverPull" => Some("unpulled"),
        "CreateContainerConfigError" | "CreateContainerError" | "RunContainerError" => Some("blocked"),
        "CrashLoopBackOff" => Some("crashing"),
        _ => status["state"]["terminated"]["exitCode"].as_i64().filter(|code| *code != 0).map(|_| "crashing"),
    })
}

pub(super) fn number<T>(items: impl Iterator<Item = T>) -> i64 {
    items.fold(0, |count, _| count + 1)
}
