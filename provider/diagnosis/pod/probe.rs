//! Probes that keep a container unready, or get it killed.

use std::time::Duration;

use serde_json::Value;

use super::{
    container::Container,
    exit,
    probe_setting::{NO_ANSWER, NO_COMMAND, REFUSED},
};
use crate::{
    diagnosis::{
        event::{Event, time},
        group::Symptom,
        walk::Walk,
        wording::{between, items, list, plain, quoted, text},
    },
    object::Object,
    readiness::{
        Finding, Level,
        liveness::{self, Check},
    },
};

/// For the first probe's result to reach the Pod's status.
const MARGIN: Duration = Duration::from_secs(1);
const RECOVERY: Duration = Duration::from_secs(20);
/// Most programs fail their first probes. Until they have had this long, that is no cause, unless a setting is wrong.
const ORDINARY_START: Duration = Duration::from_secs(30);

pub(super) struct Probe<'a> {
    /// `readiness`, `liveness` or `startup`.
    pub kind: &'static str,
    pub spec: &'a Value,
    pub container: &'a Container<'a>,
}

/// What a probe or a hook does. Arguments and queries are left out: they can be the secret inputs of another resource
/// than the one that is being diagnosed.
pub(crate) fn action(handler: &Value) -> String {
    if let Some(http) = handler.get("httpGet") {
        let scheme = if http["scheme"] == "HTTPS" { "HTTPS " } else { "" };
        let path = http["path"].as_str().and_then(|path| path.split('?').next()).unwrap_or("/");
        format!("{scheme}GET {path} on port {}", plain(&http["port"]))
    } else if let Some(tcp) = handler.get("tcpSocket") {
        format!("TCP port {}", plain(&tcp["port"]))
    } else if let Some(grpc) = handler.get("grpc") {
        format!("gRPC on port {}", plain(&grpc["port"]))
    } else {
        format!("command \"{}\"", program(items(&handler["exec"]["command"])))
    }
}

/// The port of a probe that connects to one.
pub(crate) fn port(probe: &Value) -> Option<&Value> {
    ["httpGet", "tcpSocket", "grpc"].into_iter().find_map(|handler| probe[handler].get("port"))
}

/// The kubelet looks a port's name up in the probe's own container, and cannot run the probe without it.
pub(crate) fn unknown_port(container: &Value, kind: &str) -> Option<Finding> {
    let name = port(&container[format!("{kind}Probe")])?.as_str()?;
    let names: Vec<_> = items(&container["ports"]).iter().filter_map(|it| it["name"].as_str()).collect();
    if names.contains(&name) || name.parse::<u16>().is_ok() {
        return None;
    }
    let cause = format!("container \"{}\" has no port named \"{name}\" for its {kind} probe", text(&container["name"]));
    Some(Finding::new(Level::Stuck, cause).next(match names.is_empty() {
        true => "give the probe a port number, or declare a port of that name".to_owned(),
        false => format!("use a port that it has: {}", quoted(names)),
    }))
}

pub(crate) fn check_port(declared: impl IntoIterator<Item = impl std::fmt::Display>) -> String {
    format!("check the probe's port: the container declares {}", list(declared))
}

fn program(command: &[Value]) -> &str {
    let line = match command {
        [shell, flags, script, ..] if text(shell).ends_with("sh") && text(flags).ends_with('c') => text(script),
        _ => command.first().map_or("", text),
    };
    first_word(line)
}

pub(crate) fn first_word(line: &str) -> &str {
    line.trim_start().split(|it: char| it.is_whitespace() || it == '=').next().unwrap_or_default()
}

/// A running container that has not passed its startup or readiness probe.
pub(crate) fn unready(walk: &Walk<'_>, container: &Container<'_>) -> Option<Finding> {
    let probe = Probe::awaited(container)?;
    if let Some(finding) = unknown_port(container.spec, probe.kind).filter(|_| walk.seen.lingering()) {
        return Some(finding);
    }
    if !probe.has_had_a_chance(walk) {
        return None;
    }
    let uptime = uptime(walk, container);
    let delay = probe.seconds("initialDelaySeconds", 0);
    let is_starting = !walk.is_last_look() && uptime.is_some_and(|it| it < delay.saturating_add(ORDINARY_START));
    match probe.failures(walk).first() {
        Some(failure) if is_starting && probe.wrong_setting(&probe.reason(said(failure))).is_none() => None,
        Some(failure) => Some(probe.finding(Level::Warning, "fails", failure, None)),
        None if walk.is_last_look() => {
            let cause = format!("{container} has not passed its {} probe ({})", probe.kind, action(probe.spec));
            if uptime.is_some_and(|uptime| uptime < delay) {
                let cause = format!("{cause}, which is first tried after {}s", delay.as_secs());
                let next = "lower initialDelaySeconds, or allow more time with pulumi.com/timeoutSeconds";
                return Some(Finding::new(Level::Warning, cause).next(next));
            }
            Some(Finding::new(Level::Warning, cause).log(container.log(false, None)))
        }
        None => None,
    }
}

/// A container that has run for a good while since its last crash is held up by its probe, not by the crash.
pub(crate) fn unready_since_restart(walk: &Walk<'_>, container: &Container<'_>) -> Option<Finding> {
    let probe = Probe::awaited(container)?;
    let recovered = time(&container.status["state"]["running"]["startedAt"])?.checked_add(RECOVERY).ok();
    let failure = probe.failures(walk).into_iter().next().filter(|failure| failure.last_seen >= recovered)?;
    Some(probe.finding(Level::Warning, "fails", &failure, None))
}

/// The kubelet ended this run because a probe kept failing. The exit code alone would blame the program.
pub(crate) fn killed(walk: &Walk<'_>, container: &Container<'_>, exit: &Value) -> Option<Finding> {
    ["liveness", "startup"].into_iter().filter_map(|kind| Probe::of(container, kind)).find_map(|probe| {
        let failures = probe.failures(walk);
        let failure = failures.first()?;
        let notice = format!("failed {} probe", probe.kind);
        let is_notice = |event: &Event<'_>| event.is_about_container(container.name) && event.message.contains(&notice);
        let notice = walk.events(container.pod).into_iter().find(is_notice);
        // The notice is not a warning, so it is not always among the Events, and the kubelet rations them.
        let was_signalled = matches!(exit["exitCode"].as_i64(), Some(0 | 137 | 143));
        let has_failed_enough = failures.iter().map(|event| event.count).fold(0, i64::saturating_add)
            >= probe.spec["failureThreshold"].as_i64().unwrap_or(3);
        let was_killed = notice.is_some_and(|notice| notice.last_seen >= time(&exit["startedAt"]))
            || (was_signalled && has_failed_enough);
        let lasted = time(&exit["finishedAt"]).zip(time(&exit["startedAt"]));
        let lasted = lasted.map(|(end, start)| end.duration_since(start).as_secs());
        let mut finding = was_killed.then(|| probe.finding(Level::Stuck, "is killed for failing", failure, lasted))?;
        finding.log.iter_mut().for_each(|log| log.previous = container.is_running());
        Some(finding)
    })
}

/// The containers of a ready Pod that the wait has seen fail their liveness probe.
pub(crate) fn failing_liveness(walk: &Walk<'_>, pod: &Object) -> Vec<Symptom> {
    let checks = liveness::checks(walk.goal, walk.seen, pod);
    let failing = Container::all(pod).filter(|it| checks.contains(&(it.name, Check::Failing)));
    let symptom = |container: Container<'_>| {
        let probe = Probe::of(&container, "liveness")?;
        let failure = probe.failures(walk).into_iter().next()?;
        if container.last_exit().is_some_and(|exit| killed(walk, &container, exit).is_some()) {
            return exit::symptom(walk, &container);
        }
        let uptime = uptime(walk, &container).and_then(|it| i64::try_from(it.as_secs()).ok());
        // One failure of a program that is not up yet kills nothing.
        let is_starting = failure.count == 1 && probe.wrong_setting(&probe.reason(said(&failure))).is_none();
        (!is_starting || walk.is_last_look()).then(|| probe.finding(Level::Warning, "fails", &failure, uptime).into())
    };
    failing.filter_map(symptom).collect()
}

fn uptime(walk: &Walk<'_>, container: &Container<'_>) -> Option<Duration> {
    walk.goal.age(walk.seen, container.status["state"]["running"]["startedAt"].as_str())
}

fn said<'a>(failure: &Event<'a>) -> &'a str {
    failure.message.split_once(':').map_or("", |(_, said)| said.trim())
}

impl<'a> Probe<'a> {
    fn of(container: &'a Container<'a>, kind: &'static str) -> Option<Self> {
        Some(Self { kind, spec: container.spec.get(format!("{kind}Probe"))?, container })
    }

    /// The one that stands between a running container and readiness.
    fn awaited(container: &'a Container<'a>) -> Option<Self> {
        let startup = Self::of(container, "startup").filter(|_| container.status["started"] != true);
        startup.or_else(|| Self::of(container, "readiness"))
    }

    fn seconds(&self, field: &str, default: u64) -> Duration {
        Duration::from_secs(self.spec[field].as_u64().unwrap_or(default))
    }

    /// Until then there is no failure to read about. The kubelet tries a readiness probe that has no delay at once, and
    /// any other on the first tick of its period after the delay.
    fn has_had_a_chance(&self, walk: &Walk<'_>) -> bool {
        let delay = self.seconds("initialDelaySeconds", 0);
        if self.kind == "readiness" && delay.is_zero() {
            return walk.seen.lingering();
        }
        walk.has_paused(delay.saturating_add(self.seconds("periodSeconds", 10)).saturating_add(MARGIN))
    }

    /// The latest first. Probes that raced with the container's start or end come last.
    fn failures<'w>(&self, walk: &Walk<'w>) -> Vec<Event<'w>> {
        let mut events = walk.events(self.container.pod);
        events.retain(|event| {
            let is_this_kind =
                event.message.get(..self.kind.len()).is_some_and(|it| it.eq_ignore_ascii_case(self.kind));
            event.reason == "Unhealthy" && event.is_about_container(self.container.name) && is_this_kind
        });
        let is_repeated = events.iter().any(|event| event.count > 2);
        events.sort_by_key(|event| is_repeated && event.count == 1);
        events
    }

    /// `uptime` is how many seconds the run has lasted, if the probe is one that ends it.
    fn finding(&self, level: Level, verb: &str, failure: &Event<'_>, uptime: Option<i64>) -> Finding {
        let Self { kind, spec, container } = self;
        let (said, cause) = (said(failure), format!("{container} {verb} its {kind} probe ({})", action(spec)));
        let reason = self.reason(said);
        let next = self.wrong_setting(&reason).or_else(|| self.wrong_timing(&reason, uptime));
        let next = next.or_else(|| self.either_side(&reason).map(str::to_owned));
        let finding = match reason.as_str() {
            "" => Finding::new(level, cause).log(container.log(false, Some(said))),
            reason => Finding::new(level, format!("{cause}: {reason}")).log(container.log(false, None)),
        };
        Finding { next, ..finding }
    }

    /// Without the Pod's address, which would keep equal Pods apart. It is empty for what a command has printed, since
    /// that can hold secrets as a log can.
    fn reason(&self, said: &str) -> String {
        let no_answer = || format!("{NO_ANSWER} {}s", self.seconds("timeoutSeconds", 1).as_secs());
        if self.spec.get("exec").is_some() {
            let is_absent = said.contains("exec: \"") && (said.contains("not found") || said.contains("no such file"));
            return match said {
                _ if said.starts_with("command ") && said.contains("timed out") => no_answer(),
                _ if is_absent => NO_COMMAND.to_owned(),
                _ => String::new(),
            };
        }
        if let Some((_, rest)) = said.split_once("statuscode: ") {
            // A response's body may follow, and is the program's own output.
            return format!("status {}", rest.split_whitespace().next().unwrap_or_default());
        }
        if ["deadline exceeded", "timeout", "timed out"].iter().any(|sign| said.contains(sign)) {
            return no_answer();
        }
        let known = [REFUSED, "connection reset by peer"].into_iter().find(|it| said.contains(it));
        let after_url = between(said, "Get \"", "\": ").and_then(|_| Some(said.split_once("\": ")?.1));
        known.or(after_url).unwrap_or(said).to_owned()
    }
}
