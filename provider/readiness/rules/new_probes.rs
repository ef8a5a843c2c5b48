//! Pods that are ready have still to pass a new liveness probe, which would otherwise kill them after the wait.

use std::time::Duration;

use super::tally::number;
use crate::{
    object::{Object, json::text, template},
    readiness::{
        Finding, Goal, Level, Need, Snapshot, Stable, State, Verdict,
        liveness::{self, Check},
        pod, workload,
    },
};

/// The hold gives way this long before the deadline, since nothing is known to be wrong.
const LAST_MOMENT: Duration = Duration::from_millis(600);

fn watched<'a>(goal: &Goal, object: &'a Object) -> Vec<&'a str> {
    let containers = template::lasting_containers(template::spec(object));
    containers.filter(|it| liveness::is_watched(goal, it)).map(|it| text(&it["name"])).collect()
}

/// For an object whose status is ready.
pub(super) fn needs(goal: &Goal, object: &Object) -> Vec<Need> {
    if watched(goal, object).is_empty() {
        return Vec::new();
    }
    let pods = if object.kind() == "Pod" { Vec::new() } else { workload::needs(object) };
    pods.into_iter().chain([liveness::need(object)]).collect()
}

/// `verdict` is that of all else. A probe that one Pod has passed is taken to be sound.
pub(super) fn judge(goal: &Goal, seen: &Snapshot, pods: &[&Object], expected: i64, mut verdict: Verdict) -> Verdict {
    let (names, needs) = (watched(goal, seen.subject()), needs(goal, seen.subject()));
    let (hold, of) = match verdict.state.clone() {
        _ if names.is_empty() || !needs.iter().all(|need| seen.is_synced(need)) => return verdict,
        State::Ready => (Duration::ZERO, Stable::Evidence("liveness".to_owned())),
        State::ReadyIfStable { hold, of } => (hold, of),
        State::Waiting | State::Failed => return verdict,
    };
    let live: Vec<_> = pods.iter().filter(|it| !pod::has_ended(it)).collect();
    let checks: Vec<_> = live.iter().map(|it| liveness::checks(goal, seen, it)).collect();
    let failing = number(checks.iter().filter(|of_pod| of_pod.iter().any(|(_, check)| *check == Check::Failing)));
    let progress = "Waiting for the new liveness probe to pass";
    if failing > 0 {
        let tally = format!("{}/{expected} alive, {failing} failing", (expected - failing).max(0));
        return Verdict::waiting(progress, "a liveness probe is failing").counting(tally);
    }
    let broken = names.iter().filter(|name| live.iter().any(|it| liveness::cannot_run(seen, it, name)));
    verdict.findings.extend(broken.map(|name| {
        let cause = format!("the liveness probe of container \"{name}\" cannot be run, so it checks nothing");
        Finding::new(Level::Warning, cause)
            .next("give it a command that the image has, or a port that the container has")
    }));
    if goal.is_single_look || seen.waited + LAST_MOMENT >= goal.timeout {
        return verdict;
    }
    // A webhook may have taken the probe out of the Pods.
    let is_proven = |name: &&str| {
        let own: Vec<_> = checks.iter().flatten().filter(|(it, _)| it == name).collect();
        own.iter().any(|(_, check)| *check == Check::Passed)
            || (own.is_empty() && live.iter().any(|it| pod::is_ready(it)))
    };
    if names.iter().all(is_proven) && verdict.state != State::Ready {
        return verdict;
    }
    let longest = liveness::longest_hold(goal, seen.subject());
    let state = State::ReadyIfStable { hold: if names.iter().all(is_proven) { hold } else { hold.max(longest) }, of };
    let held = Verdict::new(state, progress, "its new liveness probe has not been tried");
    Verdict { findings: verdict.findings, ..held.counting(format!("{expected}/{expected} up, checking liveness")) }
}
