//! One container of a Pod, init containers included, and why it is not ready.

use std::{fmt, sync::Arc, time::Duration};

use serde_json::Value;

use super::{exit, image, probe, variables};
use crate::{
    diagnosis::{
        group::Symptom,
        reference::Missing,
        walk::Walk,
        wording::{self, between, logs, text},
    },
    object::Object,
    readiness::{Finding, Level, LogSource, pod::with_status},
};

/// The reasons for waiting that every container passes through.
const ON_ITS_WAY: [&str; 3] = ["", "ContainerCreating", "PodInitializing"];

/// Those that only follow from its last exit.
const AFTER_EXIT: [&str; 4] = ["", "CrashLoopBackOff", "RunContainerError", "PostStartHookError"];

/// Init containers often loop until some other service is up.
const PATIENCE_WITH_INIT: Duration = Duration::from_secs(10);

pub(crate) const SECCOMP_ADVICE: (&str, &str) =
    ("seccomp", "put the seccomp profile on the node, or use the type RuntimeDefault");

/// A sign in the runtime's message, and what to do about it.
const RUNTIME_ADVICE: [(&str, &str); 12] = [
    ("memory limit", "raise resources.limits.memory"),
    ("no command specified", "give the container a command: its image has none"),
    SECCOMP_ADVICE,
    ("apparmor", "load that profile on the node, or remove appArmorProfile"),
    ("chdir to cwd", "correct workingDir, or run as a user who may enter it"),
    ("subPath", "correct the mount's subPath or subPathExpr"),
    ("missing value for", "define the variable that subPathExpr names"),
    (
        "not a directory",
        "mount a file on a file and a directory on a directory; a subPath that the volume lacks is a directory",
    ),
    ("read-only file system", "do not mount one volume inside another that is read-only, such as a ConfigMap's"),
    ("error mounting", "correct the container's volumeMounts"),
    ("no users found", "use a user that the image has, or set securityContext.runAsUser"),
    ("argument list too long", "mount large values as files, or set enableServiceLinks: false"),
];

/// It prints as `container "main"`.
pub(crate) struct Container<'a> {
    pub pod: &'a Object,
    pub name: &'a str,
    pub spec: &'a Value,
    pub status: &'a Value,
    pub is_init: bool,
}

impl<'a> Container<'a> {
    /// Those that the kubelet has reported on, in the order in which they start.
    pub fn all(pod: &'a Object) -> impl Iterator<Item = Self> {
        with_status(pod).map(move |(spec, status)| {
            let is_init = pod.list_at("/spec/initContainers").iter().any(|it| it["name"] == spec["name"]);
            Self { pod, name: text(&spec["name"]), spec, status, is_init }
        })
    }

    fn is_sidecar(&self) -> bool {
        self.is_init && self.spec["restartPolicy"] == "Always"
    }

    pub fn is_running(&self) -> bool {
        self.status["state"]["running"].is_object()
    }

    pub fn waiting_reason(&self) -> &'a str {
        text(&self.status["state"]["waiting"]["reason"])
    }

    pub fn waiting_message(&self) -> &'a str {
        text(&self.status["state"]["waiting"]["message"])
    }

    pub fn restarts(&self) -> i64 {
        self.status["restartCount"].as_i64().unwrap_or(0)
    }

    /// How its latest finished run ended.
    pub fn last_exit(&self) -> Option<&'a Value> {
        self.status["state"].get("terminated").or_else(|| self.status["lastState"].get("terminated"))
    }

    /// Whether even a clean exit is followed by a restart. That goes for sidecars too.
    pub fn must_keep_running(&self) -> bool {
        match self.spec["restartPolicy"].as_str() {
            Some(policy) => policy == "Always" && (!self.is_init || self.pod_restart_policy() == "Always"),
            None => !self.is_init && self.pod_restart_policy() == "Always",
        }
    }

    pub fn is_restarted(&self) -> bool {
        self.pod_restart_policy() != "Never"
    }

    fn pod_restart_policy(&self) -> &str {
        self.pod.str_at("/spec/restartPolicy").unwrap_or("Always")
    }

    /// Whether it cannot start, or has stopped when it should not have.
    pub fn is_failing(&self) -> bool {
        // A Job's sidecars are killed when its work is over.
        let is_dismissed = self.is_sidecar() && self.main_container_has_run();
        let exit = self.status["state"].get("terminated").filter(|_| !is_dismissed);
        !ON_ITS_WAY.contains(&self.waiting_reason())
            || exit.is_some_and(|exit| exit["exitCode"] != 0 || self.must_keep_running())
    }

    fn main_container_has_run(&self) -> bool {
        let statuses = self.pod.list_at("/status/containerStatuses");
        self.pod_restart_policy() != "Always" && statuses.iter().any(|it| it["state"]["terminated"].is_object())
    }

    pub fn still_running(&self, level: Level) -> Finding {
        Finding::new(level, format!("{self} is still running")).log(self.log(false, None))
    }

    /// Its log, or in its place something else that the program wrote.
    pub fn log(&self, previous: bool, output: Option<&str>) -> LogSource {
        let output = output.filter(|text| !text.trim().is_empty()).map(str::to_owned);
        LogSource { pod: Arc::new(self.pod.clone()), container: self.name.to_owned(), previous, output }
    }
}

impl fmt::Display for Container<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}container \"{}\"", if self.is_init { "init " } else { "" }, self.name)
    }
}

/// What holds it up now, and then the crash that this would hide.
pub(crate) fn symptoms(walk: &Walk<'_>, container: &Container<'_>) -> Vec<Symptom> {
    let is_held_up =
        !container.is_running() && container.is_failing() && !AFTER_EXIT.contains(&container.waiting_reason());
    let has_crashed = container.last_exit().is_some_and(|exit| exit["exitCode"] != 0);
    let earlier = if is_held_up && has_crashed { exit::symptom(walk, container) } else { None };
    let earlier = earlier.map(|Symptom { finding, restarts }| {
        let finding = Finding { level: Level::Warning, cause: format!("before that, {}", finding.cause), ..finding };
        Symptom { finding, restarts }
    });
    symptom(walk, container).into_iter().chain(earlier).collect()
}

fn symptom(walk: &Walk<'_>, container: &Container<'_>) -> Option<Symptom> {
    if container.is_running() {
        return running(walk, container);
    }
    if !container.is_failing() {
        return None;
    }
    match container.waiting_reason() {
        "ErrImagePull"
        | "ImagePullBackOff"
        | "ErrImageNeverPull"
        | "InvalidImageName"
        | "ImageInspectError"
        | "RegistryUnavailable"
        | "SignatureValidationFailed" => Some(image::failure(walk, container).into()),
        reason if AFTER_EXIT.contains(&reason) && container.last_exit().is_some() => exit::symptom(walk, container),
        _ => not_created(walk, container).map(Symptom::from),
    }
}

fn running(walk: &Walk<'_>, container: &Container<'_>) -> Option<Symptom> {
    if container.status["ready"] == true {
        return None;
    }
    if container.last_exit().is_none() {
        if container.is_init && !container.is_sidecar() {
            return walk.has_paused(PATIENCE_WITH_INIT).then(|| unfinished_init(container).into());
        }
        return probe::unready(walk, container).map(Symptom::from);
    }
    probe::unready_since_restart(walk, container).map(Symptom::from).or_else(|| exit::symptom(walk, container))
}

fn unfinished_init(container: &Container<'_>) -> Finding {
    let finding = container.still_running(Level::Warning);
    let sidecar = "(if it is meant to keep running, give it restartPolicy: Always)";
    Finding { next: finding.log.as_ref().map(|log| format!("{} {sidecar}", logs(log))), ..finding }
}

/// For what the runtime says when it cannot create or start a container.
pub(crate) fn advice(container: &Container<'_>, message: &str) -> String {
    wording::advice(&RUNTIME_ADVICE, message, container.pod)
}

fn not_created(walk: &Walk<'_>, container: &Container<'_>) -> Option<Finding> {
    let message = container.waiting_message();
    if let Some(missing) = Missing::named_in(message, None) {
        return missing.finding(walk, container.pod, &format!("the environment of {container}"));
    }
    if let Some(finding) = variables::behind(walk, container, message) {
        return Some(finding);
    }
    if message.contains("runAsNonRoot") || message.contains("breaks non-root policy") {
        let user = between(message, "non-numeric user (", ")").map(|name| format!("\"{name}\", which is not a number"));
        return Some(as_root(container, user.as_deref().unwrap_or("root")));
    }
    let level = if message.contains("timed out") { Level::Warning } else { Level::Stuck };
    let reason = if message.is_empty() { container.waiting_reason() } else { message };
    Some(Finding::new(level, format!("{container} cannot be created: {reason}")).next(advice(container, reason)))
}

pub(crate) fn as_root(container: impl fmt::Display, user: &str) -> Finding {
    Finding::new(Level::Stuck, format!("{container} has runAsNonRoot, but its user is {user}"))
        .next("set securityContext.runAsUser to a number above 0")
}
