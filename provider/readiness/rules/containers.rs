//! What the containers of a Pod have to say about readiness.

use std::time::Duration;

use jiff::SignedDuration;
use serde_json::Value;

use super::tally::number;
use crate::{
    object::{Object, template},
    readiness::{
        Goal, Snapshot, Stable, State, Verdict,
        goal::timestamp,
        pod::{has_ended, is_ready, with_status},
    },
};

/// Timestamps in a Pod's status are cut to the second.
const ROUNDING: Duration = Duration::from_secs(1);

/// No retry can pull an image whose name does not parse.
pub(super) fn invalid_image(pods: &[&Object]) -> Option<Verdict> {
    pods.iter().flat_map(|pod| with_status(pod)).find_map(|(spec, status)| {
        let (name, image, waiting) = (spec["name"].as_str()?, spec["image"].as_str()?, &status["state"]["waiting"]);
        // The status can still be about the image that a patch has just replaced.
        let quotes_image = || waiting["message"].as_str().is_some_and(|text| text.contains(&format!("{image:?}")));
        (waiting["reason"] == "InvalidImageName" && (status["image"] == image || quotes_image()))
            .then(|| Verdict::failed(format!("container {name:?} has the invalid image name {image:?}")))
    })
}

/// Whether the Pods of this object have a container that counts as ready merely for having started.
pub(super) fn must_hold(goal: &Goal, object: &Object) -> bool {
    !goal.min_uptime.is_zero() && template::lasting_containers(template::spec(object)).any(is_unprobed)
}

/// The verdict on Pods that their owner's status calls available: their new, unprobed containers must stay up.
pub(super) fn hold(goal: &Goal, seen: &Snapshot, pods: &[&Object], expected: i64) -> Verdict {
    let seconds = goal.min_uptime.as_secs_f64();
    let live: Vec<_> = pods.iter().filter(|pod| !has_ended(pod)).collect();
    let up = (expected - number(live.iter().filter(|pod| !is_ready(pod)))).max(0);
    let verdict = |state| {
        Verdict::new(
            state,
            format!("Waiting for new containers without a readiness probe to stay up for {seconds}s"),
            format!("its containers have no readiness probe, and have not stayed up for {seconds}s"),
        )
        .counting(format!("{up}/{expected} up, watching {seconds}s"))
    };
    if live.iter().any(|pod| !is_ready(pod)) {
        return verdict(State::Waiting);
    }
    let mut runs: Vec<_> = live.iter().flat_map(|pod| unproven_runs(goal, pod)).collect();
    // Pods that are hidden from us, or that the cache has yet to show, are held on the word of the status alone.
    if i64::try_from(live.len()).is_ok_and(|shown| shown < expected) {
        runs.push(format!("generation {:?}", seen.subject().generation()));
    }
    if runs.is_empty() {
        return Verdict::ready();
    }
    runs.sort();
    verdict(State::ReadyIfStable { hold: goal.min_uptime, of: Stable::Evidence(runs.join(" ")) })
}

/// Names each run of an unprobed container that is not yet known to have lasted. A restart changes the name.
fn unproven_runs<'a>(goal: &'a Goal, pod: &'a Object) -> impl Iterator<Item = String> + 'a {
    let ready_at = pod.condition("Ready").and_then(|ready| timestamp(ready.raw["lastTransitionTime"].as_str()));
    let known_up_at = ready_at.map_or(goal.began, |ready_at| ready_at.max(goal.began));
    let enough = SignedDuration::try_from(goal.min_uptime + ROUNDING).unwrap_or(SignedDuration::MAX);
    with_status(pod).filter(|(spec, _)| is_unprobed(spec)).filter_map(move |(_, status)| {
        let started = timestamp(status["state"]["running"]["startedAt"].as_str())?;
        (known_up_at.duration_since(started) < enough)
            .then(|| format!("{}/{}#{}", pod.uid(), status["name"], status["restartCount"]))
    })
}

fn is_unprobed(container: &Value) -> bool {
    container["readinessProbe"].is_null() && container["startupProbe"].is_null()
}
