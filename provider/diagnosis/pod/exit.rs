//! Why a container stopped, or never got to run.

use serde_json::Value;

use super::{
    container::{self, Container},
    mounts::Mounts,
    probe, variables,
};
use crate::{
    diagnosis::{
        event::time,
        group::Symptom,
        walk::Walk,
        wording::{between, plain, text},
    },
    readiness::{Finding, Level},
};

pub(crate) fn symptom(walk: &Walk<'_>, container: &Container<'_>) -> Option<Symptom> {
    let exit = container.last_exit()?;
    let mut finding = match text(&exit["reason"]) {
        "OOMKilled" => out_of_memory(container),
        "StartError" if text(&exit["message"]).contains("OOM-killed") => out_of_memory(container),
        "StartError" | "ContainerCannotRun" => not_started(walk, container, text(&exit["message"])),
        _ => variables::behind_exit(walk, container, exit)
            .or_else(|| failed_hook(walk, container))
            .or_else(|| probe::killed(walk, container, exit))
            .unwrap_or_else(|| exited(container, exit)),
    };
    // A Job tries again, and so does the kubelet: one failure may be the last.
    let is_first = container.restarts() <= i64::from(container.is_running()) && container.is_restarted();
    let is_retried = is_first || walk.seen.subject().kind() == "Job";
    if is_retried && finding.log.is_some() {
        finding.level = Level::Warning;
    }
    Some(Symptom { finding, restarts: container.restarts() })
}

/// For a container that is running again.
pub(crate) fn during_wait(walk: &Walk<'_>, container: &Container<'_>) -> Option<Symptom> {
    let exit = container.last_exit().filter(|_| container.is_running())?;
    if walk.is_during_wait(time(&exit["finishedAt"])) { symptom(walk, container) } else { None }
}

fn exited(container: &Container<'_>, exit: &Value) -> Finding {
    let code = exit["exitCode"].as_i64().unwrap_or_default();
    let meaning = match code {
        0 => ", but has to keep running",
        126 => ", a shell's code for a command that is not executable",
        127 => ", a shell's code for a command that is not found",
        134 => ", after SIGABRT",
        137 => ", after SIGKILL",
        139 => ", after SIGSEGV",
        143 => ", after SIGTERM",
        _ => "",
    };
    // The kubelet keeps one dead container, so `--previous` finds nothing unless a new one is running.
    let log = container.log(container.is_running(), exit["message"].as_str());
    let finding = Finding::new(Level::Stuck, format!("{container} exits with code {code}{meaning}")).log(log);
    if code == 0 { finding.next("run the program in the foreground, or use a Job for work that ends") } else { finding }
}

fn out_of_memory(container: &Container<'_>) -> Finding {
    let Some(limit) = container.spec["resources"]["limits"].get("memory").map(plain) else {
        return Finding::new(Level::Stuck, format!("{container} is OOMKilled, with no memory limit of its own"))
            .next("the node or the Pod ran out of memory: set resources.requests.memory to what the program needs");
    };
    let is_mounted = |name: &Value| {
        container.spec["volumeMounts"].as_array().is_some_and(|all| all.iter().any(|it| it["name"] == *name))
    };
    let mut volumes = container.pod.list_at("/spec/volumes").iter();
    let in_memory = volumes.find(|it| it["emptyDir"]["medium"] == "Memory" && is_mounted(&it["name"]));
    let also = in_memory.map(|it| format!(", which counts the files of volume {}, whose medium is Memory", it["name"]));
    Finding::new(
        Level::Stuck,
        format!("{container} is OOMKilled at its memory limit of {limit}{}", also.unwrap_or_default()),
    )
    .next("raise resources.limits.memory, or make the program use less")
}

fn not_started(walk: &Walk<'_>, container: &Container<'_>, message: &str) -> Finding {
    let image = text(&container.spec["image"]);
    if let Some(expanded) = between(message, "exec: \"", "\"") {
        let problem = match message {
            _ if message.contains("permission denied") => "is not executable",
            _ if message.contains("not found") || message.contains("no such file") => "is not found",
            _ => "cannot be run",
        };
        // The runtime quotes the line after `$(VARIABLES)` are expanded, and those and its arguments can be secret.
        let written = container.spec.get("command").or(container.spec.get("args")).map(|words| text(&words[0]));
        let line = written.filter(|line| line.contains("$(")).unwrap_or(expanded);
        let contents = &|kind: &str, name: &str| variables::read(walk, container.pod, kind, name);
        let mounts = Mounts { pod_spec: &container.pod.value()["spec"], container: container.spec, contents };
        if let Some(finding) = mounts.explain(line) {
            return finding;
        }
        let (command, next) = match probe::first_word(line) {
            word if word.starts_with('-') => {
                (word.to_owned(), "begin command with the program, and keep its flags in args")
            }
            word if word == line => (line.to_owned(), "correct the container's command, or use an image that has it"),
            word => (format!("{word} …"), "give each word as its own item of command, or run the line with sh -c"),
        };
        let cause = format!("command \"{command}\" of {container} {problem} in image \"{image}\"");
        return Finding::new(Level::Stuck, cause).next(next);
    }
    if let Some(finding) = variables::behind(walk, container, message) {
        return finding;
    }
    if message.contains("environment variable") && message.contains("nul") {
        // Some runtimes quote the value, which tends to come from a Secret.
        return Finding::new(
            Level::Stuck,
            format!("{container} cannot start: an environment variable holds a NUL byte"),
        )
        .next("mount binary values as files");
    }
    let wrappers =
        ["error during container init: ", "unable to start container process: ", "OCI runtime create failed: "];
    let reason = wrappers.into_iter().find_map(|mark| Some(message.split_once(mark)?.1)).unwrap_or(message);
    let reason = reason.trim_end_matches(": unknown");
    // The rest is the node's own paths and flags.
    let mount = between(reason, "to rootfs at \"", "\"").zip(reason.rsplit(": ").next());
    let reason = mount.map_or_else(|| reason.to_owned(), |(path, error)| format!("error mounting \"{path}\": {error}"));
    Finding::new(Level::Stuck, format!("{container} cannot start: {reason}"))
        .next(container::advice(container, &reason))
}

fn failed_hook(walk: &Walk<'_>, container: &Container<'_>) -> Option<Finding> {
    let hook = container.spec["lifecycle"].get("postStart")?;
    let events = walk.events(container.pod);
    let has_failed = container.waiting_reason() == "PostStartHookError"
        || events.iter().any(|event| event.reason == "FailedPostStartHook" && event.is_about_container(container.name));
    let cause = format!("{container} is killed because its postStart hook ({}) fails", probe::action(hook));
    has_failed.then(|| Finding::new(Level::Stuck, cause).next("correct lifecycle.postStart"))
}
