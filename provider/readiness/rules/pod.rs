//! Pod: it has succeeded, or it is ready with the containers that its spec now names.

use std::time::Duration;

use serde_json::Value;

use super::{Rule, containers, is_true, new_probes, tally, unobserved};
use crate::{
    object::{Object, json::text},
    readiness::{
        Goal, Need, Snapshot, Stable, State, Verdict,
        pod::{is_outdated, statuses, with_status},
        workload,
    },
};

/// How long a kubelet may take, beyond the grace period, to stop a container whose image has changed.
const KUBELET_DELAY: Duration = Duration::from_secs(10);

#[derive(Debug)]
pub(super) struct Pod;

impl Rule for Pod {
    fn needs(&self, goal: &Goal, seen: &Snapshot) -> Vec<Need> {
        if is_true(seen.subject(), "Ready") { new_probes::needs(goal, seen.subject()) } else { Vec::new() }
    }

    fn judge(&self, goal: &Goal, seen: &Snapshot) -> Verdict {
        let pod = seen.subject();
        match pod.str_at("/status/phase") {
            Some("Succeeded") => return Verdict::ready(),
            Some("Failed") => return Verdict::failed(failure(pod)),
            _ => {}
        }
        if let Some(verdict) = containers::invalid_image(&[pod]) {
            return verdict;
        }
        if is_outdated(pod) {
            return Verdict { summary: unobserved(pod).summary, ..waiting(pod, "updated") };
        }
        let stages = [("PodScheduled", "scheduled"), ("Initialized", "initialized"), ("Ready", "ready")];
        if let Some((_, stage)) = stages.into_iter().find(|(condition, _)| !is_true(pod, condition)) {
            return waiting(pod, stage);
        }
        if let Some(resize) = pod.condition("PodResizePending").or(pod.condition("PodResizeInProgress")) {
            return match resize.reason {
                "Infeasible" => Verdict::failed(format!("it cannot be resized ({})", resize.explanation())),
                _ => waiting(pod, "resized"),
            };
        }
        if let Some(verdict) = awaiting_restart(goal, pod) {
            return verdict;
        }
        let held = containers::must_hold(goal, pod).then(|| containers::hold(goal, seen, &[pod], 1));
        new_probes::judge(goal, seen, &[pod], 1, held.unwrap_or_else(Verdict::ready))
    }
}

fn waiting(pod: &Object, stage: &str) -> Verdict {
    let summary =
        if stage == "ready" { "its containers are not all ready".into() } else { format!("it is not {stage}") };
    let ready = pod.list_at("/status/containerStatuses").iter().filter(|it| it["ready"] == true).count();
    let state = tally::trouble(pod).map(str::to_owned).or_else(|| (stage != "ready").then(|| format!("not {stage}")));
    let state = state.map(|it| format!(", {it}")).unwrap_or_default();
    Verdict::waiting(format!("Waiting for Pod {:?} to be {stage}", pod.reference().id()), summary)
        .counting(format!("{ready}/{} ready{state}", pod.list_at("/spec/containers").len()))
}

fn failure(pod: &Object) -> String {
    let parts: Vec<_> = ["/status/reason", "/status/message"].into_iter().filter_map(|it| pod.str_at(it)).collect();
    if parts.is_empty() { "its phase is Failed".to_owned() } else { parts.join(": ") }
}

/// After a change of image, the old container stays ready until the kubelet has stopped it. A runtime may also report
/// an image under another of its tags, so a container that outlasts the grace period is taken to be the right one.
fn awaiting_restart(goal: &Goal, pod: &Object) -> Option<Verdict> {
    let written = &goal.status_at_write;
    if written.at("/status/observedGeneration").is_some() && workload::is_observed(written) {
        return None;
    }
    let ran_before = |status: &Value| statuses(written).any(|earlier| earlier["containerID"] == status["containerID"]);
    let (_, outdated) = with_status(pod)
        .find(|(spec, status)| status["state"]["running"].is_object() && ran_before(status) && !runs(spec, status))?;
    let grace = pod.at("/spec/terminationGracePeriodSeconds").and_then(Value::as_u64).unwrap_or(30);
    let hold = Duration::from_secs(grace.min(u64::from(u32::MAX))) + KUBELET_DELAY;
    let state = State::ReadyIfStable { hold, of: Stable::Evidence(outdated["containerID"].to_string()) };
    let summary = format!("container {} still runs {}", outdated["name"], outdated["image"]);
    Some(Verdict { state, summary, ..waiting(pod, "updated") })
}

/// Runtimes complete a name with the default registry and tag.
fn runs(spec: &Value, status: &Value) -> bool {
    let [wanted, image, id] = [&spec["image"], &status["image"], &status["imageID"]].map(text);
    match wanted.split_once('@') {
        Some((_, digest)) => image.ends_with(digest) || id.ends_with(digest),
        None => [image, image.trim_end_matches(":latest")]
            .iter()
            .any(|image| *image == wanted || image.ends_with(&format!("/{}", wanted.trim_start_matches("docker.io/")))),
    }
}
