//! Whether a running container passes its liveness probe. Its status does not tell until it has been killed, and the
//! kubelet reports no success, so a probe has passed once a check was due and no Event has come of it.

use std::{collections::BTreeSet, time::Duration};

use serde_json::Value;

use super::{Filter, Goal, Need, Snapshot, event::Event, goal::timestamp, pod};
use crate::object::{Object, json::text, template};

/// The longest, in seconds, that a ready container is held for a first check.
const LONGEST_HOLD: i64 = 30;
/// Timestamps are cut to the second, and a check that gets no answer takes another.
const MARGIN: i64 = 2;
/// The status shows a killed container as running until the kubelet has pulled its image and started the next run.
const RESTART: i64 = 15;
/// The kubelet reports 25 Events of a Pod, and then one in five minutes. After this many failures it may have stopped.
const RATIONED: i64 = 12;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Check {
    /// Or it comes too late to wait for.
    Passed,
    Due,
    Failing,
}

/// The containers of a manifest whose liveness probe is not that of the manifest `before`.
pub fn new_probes(before: Option<&Object>, manifest: &Object) -> BTreeSet<String> {
    let is_kept = |container: &Value| {
        let mut earlier = before.into_iter().flat_map(|it| template::containers(template::spec(it)));
        earlier.any(|it| it["name"] == container["name"] && it["livenessProbe"] == container["livenessProbe"])
    };
    let containers = template::lasting_containers(template::spec(manifest));
    containers.filter(|it| !it["livenessProbe"].is_null() && !is_kept(it)).map(|it| text(&it["name"]).into()).collect()
}

/// How long a wait for this manifest may be held for its new probes.
pub fn longest_hold(goal: &Goal, manifest: &Object) -> Duration {
    let is_held = template::lasting_containers(template::spec(manifest)).any(|it| is_watched(goal, it));
    Duration::from_secs(if is_held { LONGEST_HOLD.unsigned_abs() } else { 0 })
}

/// Whether the wait has to see this container's probe pass, which being ready does not show.
pub(super) fn is_watched(goal: &Goal, container: &Value) -> bool {
    let probe = &container["livenessProbe"];
    goal.new_probes.contains(text(&container["name"]))
        && !probe.is_null()
        && !["readinessProbe", "startupProbe"].iter().any(|other| implies(&container[other], probe, container))
}

fn implies(passed: &Value, probe: &Value, container: &Value) -> bool {
    let address = |handler: &Value| {
        let mut declared = container["ports"].as_array().into_iter().flatten();
        let named = declared.find(|it| it.get("name") == Some(&handler["port"])).map(|it| &it["containerPort"]);
        (handler["host"].clone(), named.unwrap_or(&handler["port"]).clone())
    };
    if let Some(socket) = probe.get("tcpSocket") {
        let mut handlers = ["tcpSocket", "httpGet", "grpc"].into_iter().filter_map(|it| passed.get(it));
        return handlers.any(|it| address(it) == address(socket));
    }
    let is_same_request = address(&passed["httpGet"]) == address(&probe["httpGet"])
        && ["path", "scheme", "httpHeaders"].iter().all(|it| passed["httpGet"][it] == probe["httpGet"][it]);
    let timeout = |probe: &Value| probe["timeoutSeconds"].as_i64().unwrap_or(1);
    is_same_request && timeout(passed) <= timeout(probe) && ["exec", "grpc"].iter().all(|it| passed[it] == probe[it])
}

/// The failed probes of a namespace, which all its waits share.
pub(super) fn need(subject: &Object) -> Need {
    Need::new("v1", "Event", subject.namespace(), Filter::Field("reason", "Unhealthy".to_owned()))
}

fn events<'a>(seen: &'a Snapshot, pod: &'a Object) -> impl Iterator<Item = Event<'a>> {
    let all = seen.objects(&need(seen.subject()));
    all.filter(|event| event.str_at("/involvedObject/uid") == Some(pod.uid())).map(Event::new)
}

/// Each watched container of a Pod, by name.
pub(crate) fn checks<'a>(goal: &Goal, seen: &Snapshot, pod: &'a Object) -> Vec<(&'a str, Check)> {
    let watched = pod::with_status(pod).filter(|(spec, _)| is_watched(goal, spec));
    watched
        .map(|(spec, status)| (text(&spec["name"]), check(goal, seen, pod, spec, status).unwrap_or(Check::Due)))
        .collect()
}

/// The kubelet takes a probe that it cannot run for one that passes.
pub(super) fn cannot_run(seen: &Snapshot, pod: &Object, container: &str) -> bool {
    let is_lasting = |message: &str| ["not found", "no such file", "strconv"].iter().any(|it| message.contains(it));
    events(seen, pod).any(|it| {
        it.is_about_container(container) && it.message.starts_with("Liveness probe errored") && is_lasting(it.message)
    })
}

/// All times are in seconds. `None` for a container that is not running.
fn check(goal: &Goal, seen: &Snapshot, pod: &Object, spec: &Value, status: &Value) -> Option<Check> {
    let second = |stamp: Option<&str>| timestamp(stamp).map(|it| it.as_second());
    let (now, started) = (goal.now(seen)?.as_second(), second(status["state"]["running"]["startedAt"].as_str())?);
    let ready = pod.condition("Ready").and_then(|it| second(it.raw["lastTransitionTime"].as_str())).unwrap_or(started);
    let timing = Timing::of(spec, pod);
    let restarts = status["restartCount"].as_i64().unwrap_or(0);
    let first_check = match second(pod.str_at("/status/startTime")) {
        _ if !spec["startupProbe"].is_null() => ready.max(started + timing.delay) + timing.period,
        Some(accepted) if restarts == 0 => started + timing.first_check(started - accepted),
        _ => started + timing.delay + timing.period,
    } + MARGIN;

    let is_failure =
        |it: &Event<'_>| it.is_about_container(text(&spec["name"])) && it.message.starts_with("Liveness probe failed");
    let count = |events: &mut dyn Iterator<Item = Event<'_>>| events.map(|it| it.count).fold(0, i64::saturating_add);
    let Some(last) = events(seen, pod).filter(is_failure).filter_map(|it| it.last_seen).max() else {
        let limit = ready + LONGEST_HOLD;
        let is_due = started + timing.delay < limit && now < first_check.min(limit);
        return Some(if is_due { Check::Due } else { Check::Passed });
    };
    // A container that is being stopped stays ready, and is no longer probed.
    let may_be_stopping = count(&mut events(seen, pod).filter(is_failure)) >= timing.threshold;
    let (interval, stopping) = (timing.period.max(timing.timeout), timing.grace + RESTART);
    let next_sign = interval + if may_be_stopping { stopping } else { 0 } + MARGIN;
    let mut proven = if last.as_second() >= started { last.as_second() + next_sign } else { first_check };
    if restarts > 1 || count(&mut events(seen, pod)) >= RATIONED {
        proven = proven.max(first_check + interval * (timing.threshold - 1) + stopping);
    }
    Some(if now < proven { Check::Failing } else { Check::Passed })
}

/// In seconds.
pub(crate) struct Timing {
    pub delay: i64,
    pub period: i64,
    pub timeout: i64,
    pub threshold: i64,
    pub grace: i64,
}

impl Timing {
    fn of(container: &Value, pod: &Object) -> Self {
        Self::new(&container["livenessProbe"], pod)
    }

    pub fn new(probe: &Value, pod: &Object) -> Self {
        let field = |name: &str, default: i64| probe[name].as_i64().unwrap_or(default).clamp(0, 1 << 30);
        let grace = pod.int_at("/spec/terminationGracePeriodSeconds").unwrap_or(30);
        Self {
            delay: field("initialDelaySeconds", 0),
            period: field("periodSeconds", 10).max(1),
            timeout: field("timeoutSeconds", 1),
            threshold: field("failureThreshold", 3).max(1),
            grace: field("terminationGracePeriodSeconds", grace),
        }
    }

    /// How long after its start a container that never passes is stopped, at the latest.
    pub fn allowance(&self) -> i64 {
        self.delay + self.period * self.threshold
    }

    /// How long after the start it comes at the latest. The periods count from some moment of the Pod's `set_up`.
    fn first_check(&self, set_up: i64) -> i64 {
        let periods = (self.delay + set_up.max(0) + self.period) / self.period;
        (periods * self.period).min(self.delay + self.period)
    }
}
