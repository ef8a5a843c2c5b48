//! Images that cannot be pulled, or take long to.

use std::time::Duration;

use super::container::Container;
use crate::{
    diagnosis::{
        event::Event,
        walk::{Lookup, Walk},
        wording::{between, quoted, text},
    },
    readiness::{Finding, Level},
};

const PATIENCE_WITH_PULL: Duration = Duration::from_secs(10);

const RATE_LIMITS: [&str; 3] = ["toomanyrequests", "too many requests", "qps exceeded"];
/// A registry or a network that the next attempt may find well.
const HICCUPS: [&str; 9] = [
    "timeout",
    "deadline exceeded",
    "connection reset",
    "unexpected eof",
    ": eof",
    "internal server error",
    "bad gateway",
    "service unavailable",
    "server misbehaving",
];

pub(crate) fn failure(walk: &Walk<'_>, container: &Container<'_>) -> Finding {
    let image = text(&container.spec["image"]);
    let message = container.waiting_message();
    let stuck = |problem: String| Finding::new(Level::Stuck, format!("image \"{image}\" of {container} {problem}"));
    match container.waiting_reason() {
        "InvalidImageName" => {
            return stuck(format!("is not a valid name: {}", innermost(message, image)))
                .next("correct the image's name");
        }
        "ErrImageNeverPull" => {
            return stuck("is not on the node, and its imagePullPolicy is Never".to_owned())
                .next("correct the image's name, load it onto the node, or change imagePullPolicy");
        }
        _ => {}
    }
    // Before Kubernetes 1.32 the status forgets the error while the kubelet backs off.
    let has_error = container.waiting_reason() != "ImagePullBackOff" || message.contains("\": ");
    let has_pull_secrets = !container.pod.list_at("/spec/imagePullSecrets").is_empty();
    let events = if has_pull_secrets || !has_error { walk.events(container.pod) } else { Vec::new() };
    let is_error =
        |event: &&Event<'_>| event.message.starts_with("Failed to pull") && event.is_about_container(container.name);
    let error = if has_error { Some(message) } else { events.iter().find(is_error).map(|event| event.message) };
    let error = error.map(|error| innermost(error, image));
    let finding = stuck(format!("cannot be pulled{}", error.map(|error| format!(": {error}")).unwrap_or_default()));

    let about_secrets = events.iter().find(|event| event.reason == "FailedToRetrieveImagePullSecret");
    match about_secrets.and_then(|event| between(event.message, "(", ")")) {
        Some(names) => {
            let next = format!("create image pull Secret {}, which does not exist", quoted(names.split(", ")));
            finding.next(next).often_heals(true)
        }
        None => {
            let error = error.unwrap_or_default().to_lowercase();
            let finding = finding.often_heals(RATE_LIMITS.iter().chain(&HICCUPS).any(|it| error.contains(it)));
            if !is_pulled_needlessly(walk, container) {
                return finding.next(advice(&error));
            }
            let cause = format!("{}; the node has it, but its imagePullPolicy is Always", finding.cause);
            Finding { cause, ..finding }.next(format!("set imagePullPolicy: IfNotPresent, or {}", advice(&error)))
        }
    }
}

/// The policy is also `Always` by default, for the tag `latest`.
fn is_pulled_needlessly(walk: &Walk<'_>, container: &Container<'_>) -> bool {
    let is_always = container.spec["imagePullPolicy"] == "Always" && walk.seen.lingering();
    let node = container.pod.str_at("/spec/nodeName").filter(|_| is_always).map(|it| walk.find("Node", None, it));
    let Some(Lookup::Found(node)) = node else { return false };
    let image = text(&container.spec["image"]);
    let tag = if image.rsplit('/').next().is_some_and(|name| name.contains(':')) { "" } else { ":latest" };
    let names = ["", "docker.io/", "docker.io/library/"].map(|registry| format!("{registry}{image}{tag}"));
    node.list_at("/status/images").iter().any(|has| names.iter().any(|name| has == name))
}

fn advice(error: &str) -> &'static str {
    let says = |signs: &[&str]| signs.iter().any(|sign| error.contains(sign));
    if says(&["no match for platform", "no matching manifest"]) {
        "build the image for the node's architecture"
    } else if says(&RATE_LIMITS) {
        "the pulls are rate-limited: wait, or sign in to the registry with imagePullSecrets"
    } else if says(&["unauthorized", "denied", "forbidden", "authoriz", "credentials"]) {
        "check the image's name, and the Pod's imagePullSecrets if it is private"
    } else if says(&["not found", "manifest unknown"]) {
        "check the image's name and tag, and that it was pushed"
    } else if says(&["x509", "tls:", "http response to https"]) {
        "make the node trust the registry's certificate"
    } else {
        "check the image's name, and that the node can reach its registry"
    }
}

/// Each layer of the runtime wraps the error and names the image again.
fn innermost<'a>(message: &'a str, image: &str) -> &'a str {
    let mut rest = message.trim_end();
    loop {
        let plain = ["ErrImagePull: ", "Error response from daemon: ", "failed to do request: "];
        let naming =
            ["back-off pulling image \"", "failed to pull", "failed to resolve", "failed to apply", "couldn't parse"];
        let inner = if rest.starts_with("rpc error: ") {
            rest.split_once("desc = ").map(|(_, inner)| inner)
        } else if naming.iter().any(|it| rest.get(..it.len()).is_some_and(|start| start.eq_ignore_ascii_case(it))) {
            rest.split_once("\": ").map(|(_, inner)| inner)
        } else {
            let in_full = rest.split_once(": ").filter(|(name, _)| name.ends_with(image) && !name.contains(' '));
            plain.iter().find_map(|it| rest.strip_prefix(it)).or(in_full.map(|(_, inner)| inner))
        };
        match inner {
            Some(inner) => rest = inner,
            None => return rest,
        }
    }
}

pub(crate) fn slow_pull(walk: &Walk<'_>, events: &[Event<'_>]) -> Option<Finding> {
    let mut started = events.iter().filter(|event| event.reason == "Pulling");
    let is_done = |image: &str| events.iter().any(|event| event.reason == "Pulled" && event.message.contains(image));
    let image =
        started.find_map(|event| event.message.strip_prefix("Pulling image ").filter(|image| !is_done(image)))?;
    let finding = Finding::new(Level::Warning, format!("image {image} is still being pulled"));
    walk.has_paused(PATIENCE_WITH_PULL).then(|| finding.next("allow more time with pulumi.com/timeoutSeconds"))
}
