//! What holds an object that is being deleted.

use std::time::Duration;

use super::{
    event, group, pod,
    walk::Walk,
    wording::{argument, describe, items, kubectl, quoted, text},
};
use crate::{
    object::{FOREGROUND_FINALIZER as FOREGROUND, Object, annotation::DELETION_PROPAGATION_POLICY},
    readiness::{Finding, Level, Need},
};

/// Most deletes are over by then, and have cost no request.
const PATIENCE_WITH_DEPENDENTS: Duration = Duration::from_secs(5);

fn finalizers(object: &Object) -> Vec<&str> {
    object.list_at("/metadata/finalizers").iter().map(text).collect()
}

fn held(cause: String) -> Finding {
    Finding::new(Level::Warning, cause)
}

pub(crate) fn findings(walk: &Walk<'_>, object: &Object) -> Vec<Finding> {
    if !(object.is_terminating() && walk.seen.lingering()) {
        return Vec::new();
    }
    let mut found = Vec::new();
    let mut foreign = Vec::new();
    for finalizer in finalizers(object) {
        match finalizer {
            FOREGROUND if object.kind() == "Namespace" => {}
            FOREGROUND => found.extend(dependents(walk, object)),
            "kubernetes.io/pvc-protection" => found.push(claim_in_use(walk, object, finalizer)),
            "kubernetes.io/pv-protection" => found.push(volume_in_use(object, finalizer)),
            "customresourcecleanup.apiextensions.k8s.io" => found.extend(instances(walk, object, finalizer)),
            _ => foreign.push(finalizer),
        }
    }
    if object.gvk().is("", "Namespace") {
        found.extend(namespace_failures(object));
        foreign.extend(object.list_at("/spec/finalizers").iter().map(text).filter(|it| *it != "kubernetes"));
    }
    if !foreign.is_empty() {
        let noun = if foreign.len() == 1 { "finalizer" } else { "finalizers" };
        let names: Vec<_> = foreign.iter().map(|name| format!("\"{name}\"")).collect();
        found.insert(0, held(format!("it is held by {noun} {}", names.join(", "))).next(release(object)));
        if walk.has_paused(PATIENCE_WITH_DEPENDENTS) {
            found.extend(event::latest_warning(walk, object));
        }
    }
    if found.is_empty() && object.gvk().is("", "Pod") {
        found.push(stopping(walk, object));
    }
    found
}

fn release(object: &Object) -> String {
    let edit = kubectl(object, format_args!("edit {}", argument(object)));
    format!("check the controller behind each finalizer; if it is gone for good, remove the finalizer: {edit}")
}

fn dependents(walk: &Walk<'_>, owner: &Object) -> Vec<Finding> {
    let has_pods = owner.at("/spec/template").is_some() && walk.has_paused(PATIENCE_WITH_DEPENDENTS);
    let mut found = of_pods(walk, owner, Need::pods_of(owner).filter(|_| has_pods));
    if found.is_empty() {
        let delete = kubectl(owner, format_args!("delete {}", argument(owner)));
        let next = format!(
            "if a controller keeps making them again: {delete}; the annotation {DELETION_PROPAGATION_POLICY}: \
             \"background\" spares such an object this wait"
        );
        found.push(
            held(format!("finalizer \"{FOREGROUND}\" waits for the objects that it owns to be deleted")).next(next),
        );
    }
    found
}

/// Why a workload's Pods have not gone.
pub(crate) fn of_pods(walk: &Walk<'_>, owner: &Object, pods: Option<Need>) -> Vec<Finding> {
    let mut pods = pods.and_then(|need| walk.look(need)).unwrap_or_default();
    pods.retain(|pod| pod.is_terminating());
    group::by_cause(owner, &pods, |pod| {
        let is_held = finalizers(pod).iter().any(|it| *it != FOREGROUND);
        vec![leftover(&[pod]).filter(|_| is_held).unwrap_or_else(|| stopping(walk, pod)).into()]
    })
}

fn stopping(walk: &Walk<'_>, pod: &Object) -> Finding {
    pod::node_trouble(walk, pod).unwrap_or_else(|| {
        let grace = pod.int_at("/metadata/deletionGracePeriodSeconds").unwrap_or_default();
        held(format!("Pod \"{}\" is still stopping, with a grace period of {grace}s", pod.name())).next(describe(pod))
    })
}

fn claim_in_use(walk: &Walk<'_>, claim: &Object, finalizer: &str) -> Finding {
    let pods = if walk.has_paused(PATIENCE_WITH_DEPENDENTS) { walk.list("v1", "Pod", claim.namespace()) } else { None };
    let mounts = |pod: &&Object| {
        pod.list_at("/spec/volumes").iter().any(|volume| volume["persistentVolumeClaim"]["claimName"] == claim.name())
    };
    let users: Vec<_> = pods.into_iter().flatten().filter(mounts).map(Object::name).collect();
    let users = if users.is_empty() { "a Pod".to_owned() } else { format!("Pod {}", quoted(users)) };
    held(format!("finalizer \"{finalizer}\" holds it while it is used by {users}"))
        .next("delete the workload that uses the claim first")
}

fn volume_in_use(volume: &Object, finalizer: &str) -> Finding {
    let claim = &volume.value()["spec"]["claimRef"];
    let (namespace, name) = (text(&claim["namespace"]), text(&claim["name"]));
    held(format!("finalizer \"{finalizer}\" holds it while it is bound to PersistentVolumeClaim {namespace}/{name}"))
        .next("delete the claim first")
}

fn instances(walk: &Walk<'_>, crd: &Object, finalizer: &str) -> Vec<Finding> {
    let spec = &crd.value()["spec"];
    let version = items(&spec["versions"]).iter().find(|version| version["served"] == true);
    let version = version.filter(|_| walk.has_paused(PATIENCE_WITH_DEPENDENTS)).map(|version| text(&version["name"]));
    let kind = text(&spec["names"]["kind"]);
    let left = version.and_then(|version| walk.list(&format!("{}/{version}", text(&spec["group"])), kind, None));
    let waiting = held(format!("finalizer \"{finalizer}\" waits for every {kind} to be deleted"));
    leftover(&left.unwrap_or_default()).into_iter().chain([waiting]).collect()
}

/// The namespace controller stops when it cannot list or delete some kind, most often for an API that is down.
fn namespace_failures(namespace: &Object) -> impl Iterator<Item = Finding> {
    namespace.conditions().filter(|it| it.is_true() && it.type_.ends_with("Failure")).map(|condition| {
        let finding = held(format!("the namespace cannot be emptied: {}", condition.message));
        let is_discovery = condition.type_ == "NamespaceDeletionDiscoveryFailure";
        if is_discovery {
            finding.next("kubectl get apiservices: mend or delete the one that is not available")
        } else {
            finding
        }
    })
}

/// A type of which a Namespace still has objects.
#[derive(Debug, PartialEq, Eq)]
pub struct Remaining<'a> {
    pub plural: &'a str,
    pub group: &'a str,
}

/// From `Some resources are remaining: pods. has 2 resource instances, widgets.example.com has 1 resource instances`.
pub fn remaining_types(namespace: &Object) -> Vec<Remaining<'_>> {
    let message = namespace.condition("NamespaceContentRemaining").filter(|it| it.is_true()).map(|it| it.message);
    let entries =
        message.and_then(|message| message.split_once(": ")).into_iter().flat_map(|(_, list)| list.split(", "));
    let names = entries.filter_map(|entry| entry.split(' ').next()?.split_once('.'));
    names.map(|(plural, group)| Remaining { plural, group }).collect()
}

/// Objects of one kind that keep a Namespace or their definition from going, with their finalizers.
pub fn leftover(objects: &[&Object]) -> Option<Finding> {
    let first = objects.iter().find(|object| !finalizers(object).is_empty()).or(objects.first())?;
    let mut all: Vec<_> = objects.iter().flat_map(|object| finalizers(object)).collect();
    all.sort_unstable();
    all.dedup();
    let named = format!("{} {}", first.kind(), quoted(objects.iter().map(|object| object.name())));
    let verb = if objects.len() == 1 { "is" } else { "are" };
    Some(match all.len() {
        0 => held(format!("{named} {verb} still being deleted")).next(describe(first)),
        1 => held(format!("{named} {verb} held by finalizer {}", quoted(all))).next(release(first)),
        _ => held(format!("{named} {verb} held by finalizers {}", quoted(all))).next(release(first)),
    })
}
