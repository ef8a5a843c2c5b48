//! A Pod that has a node and no container yet. Volumes, the sandbox, image pulls and hooks all show as
//! `ContainerCreating`, and fail only in Events.

use std::time::Duration;

use super::{
    PATIENCE_WITH_KUBELET,
    container::{Container, SECCOMP_ADVICE},
    image, probe,
};
use crate::{
    diagnosis::{
        event::Event,
        reference, rollout,
        scheduling::detail::with_details,
        storage::claim,
        walk::Walk,
        wording::{advice, between, text},
    },
    object::{Object, pod_needs::claims},
    readiness::{Finding, Level, pod, status::is_true},
};

const PATIENCE_WITH_HOOK: Duration = Duration::from_secs(10);

/// A sign in the kubelet's message, and what to do about it.
const SANDBOX_ADVICE: [(&str, &str); 9] = [
    ("no runtime for", "correct the RuntimeClass's handler, or select the nodes that have that runtime"),
    SECCOMP_ADVICE,
    ("FQDN", "shorten the Pod's hostname or subdomain, or turn setHostnameAsFQDN off"),
    ("sysctl", "correct securityContext.sysctls"),
    ("/proc/sys/", "correct securityContext.sysctls"),
    ("OOM-killed", "raise resources.limits.memory"),
    ("user namespace", "remove hostUsers: false, or select nodes that support user namespaces"),
    ("IP address", "the node or its subnet has run out of Pod addresses: free some, or add a node or a subnet"),
    ("network", "check the network plugin on the Pod's node"),
];
const MOUNT_ADVICE: [(&str, &str); 6] = [
    ("hostPath type check failed", "create that path on the node, or correct hostPath's path or type"),
    ("registered CSI drivers", "install that CSI driver on the node, or correct the driver's name"),
    ("already used by pod", "stop that Pod, or use a volume that is ReadWriteMany"),
    ("exclusively attached", "wait until the other node lets go of it; kubectl get volumeattachments"),
    ("does not exist", "create it, or correct the volume"),
    ("mount failed", "check the volume's server, path and options, and that the node can mount its type"),
];

pub(crate) fn findings(walk: &Walk<'_>, pod: &Object) -> Vec<Finding> {
    let is_pending = pod.str_at("/status/phase") == Some("Pending") && !Container::all(pod).any(|it| it.is_running());
    let has_sandbox = is_true(pod, "PodReadyToStartContainers");
    let is_worth_a_look = if !has_sandbox && has_volume_that_can_fail(pod) {
        walk.seen.lingering()
    } else {
        walk.has_paused(PATIENCE_WITH_KUBELET)
    };
    if !(is_pending && is_worth_a_look) {
        return Vec::new();
    }
    let events = walk.events(pod);
    if let Some(finding) = image::slow_pull(walk, &events).or_else(|| hanging_hook(walk, pod, &events)) {
        return vec![finding];
    }
    let is_past_set_up = has_sandbox || events.iter().any(|event| matches!(event.reason, "Pulling" | "Pulled"));
    let warnings = events.iter().filter(|event| event.is_warning && !is_past_set_up);
    let mut volumes = Vec::new();
    let mut found = Vec::new();
    for event in warnings {
        let reason = event.message.split_once("desc = ").map_or(event.message, |(_, reason)| reason);
        match event.reason {
            // The sandbox comes after the volumes, so those that failed before it have healed.
            "FailedCreatePodSandBox" | "NetworkNotReady" | "FailedCreatePodContainer" if volumes.is_empty() => {
                let cause = format!("the Pod's sandbox cannot be set up: {}", without_sandbox_id(reason));
                return vec![Finding::new(Level::Warning, cause).next(advice(&SANDBOX_ADVICE, reason, pod))];
            }
            "FailedPrepareDynamicResources" if volumes.is_empty() => {
                let cause = format!("the Pod's devices cannot be prepared: {reason}");
                return vec![Finding::new(Level::Warning, cause).next("check the devices' driver on the Pod's node")];
            }
            "FailedMount" | "FailedAttachVolume" | "FailedMapVolume" => {
                let volume = between(event.message, "for volume \"", "\"");
                if let Some(volume) = volume.filter(|volume| !volumes.contains(volume)) {
                    volumes.push(volume);
                    found.extend(volume_failure(walk, pod, volume, event.message));
                }
            }
            _ => {}
        }
    }
    if found.is_empty() && !is_past_set_up {
        // With `nodeName` in its spec, a Pod is past the scheduler without its claims.
        found = claim::of_pod(walk, pod);
    }
    if found.is_empty() && volumes.is_empty() && walk.is_last_look() {
        // Such as a block device that is mounted as a directory, which names no volume in the usual way.
        let latest = events.first().filter(|event| event.is_warning && event.reason != "FailedScheduling");
        found.extend(latest.map(|it| Finding::new(Level::Warning, format!("{}: {}", it.reason, it.message))));
    }
    found.sort_by(|a, b| a.cause.cmp(&b.cause));
    found
}

/// The kubelet reports nothing more about a Pod until the hook has returned.
fn hanging_hook(walk: &Walk<'_>, pod: &Object, events: &[Event<'_>]) -> Option<Finding> {
    Container::all(pod).filter(|_| walk.has_paused(PATIENCE_WITH_HOOK)).find_map(|container| {
        let hook = container.spec["lifecycle"].get("postStart")?;
        // Events of one second have no order.
        let mut latest =
            events.iter().take_while(|it| Some(it.last_seen) == events.first().map(|first| first.last_seen));
        let started = latest.find(|it| it.reason == "Started" && it.is_about_container(container.name));
        let cause = format!("{container} has started, but its postStart hook ({}) has not ended", probe::action(hook));
        started.map(|_| Finding::new(Level::Warning, cause).next("make lifecycle.postStart return"))
    })
}

fn has_volume_that_can_fail(pod: &Object) -> bool {
    pod.list_at("/spec/volumes").iter().any(|volume| {
        let is_always_there = ["emptyDir", "downwardAPI"].iter().any(|source| volume.get(source).is_some());
        !is_always_there && !text(&volume["name"]).starts_with("kube-api-access-")
    })
}

fn volume_failure(walk: &Walk<'_>, pod: &Object, volume: &str, message: &str) -> Option<Finding> {
    let reason = message.split_once(&format!("\"{volume}\"")).map_or(message, |(_, rest)| rest);
    let reason = reason.trim_start_matches([' ', ':']);
    let user = format!("volume \"{volume}\"");
    let spec = pod.list_at("/spec/volumes").iter().find(|it| it["name"] == volume);
    if let Some(missing) = reference::Missing::named_in(reason, spec) {
        return missing.finding(walk, pod, &user);
    }
    let finding = Finding::new(Level::Warning, format!("{user} cannot be mounted: {reason}"));
    let holds = |old: &Object| {
        message.starts_with("Multi-Attach")
            && claims(pod::spec(old)).any(|it| claims(pod::spec(pod)).any(|ours| ours == it))
    };
    let detail = rollout::held_by_old_pod(walk, "this volume", holds);
    Some(with_details(finding.next(advice(&MOUNT_ADVICE, reason, pod)), detail))
}

/// Each attempt has a new one, which would keep equal Pods apart.
fn without_sandbox_id(reason: &str) -> String {
    let id = between(reason, "sandbox \"", "\"").or_else(|| between(reason, "sandbox container \"", "\""));
    id.map_or_else(|| reason.to_owned(), |id| reason.replace(&format!(" \"{id}\""), ""))
}
