//! Whether a Service has a Pod to send traffic to, or can expect one.

use std::time::Duration;

use serde_json::Value;

use super::{count, is_true};
use crate::{
    object::{Labels, Object, Selector, template, watch::selector_of},
    readiness::{
        Filter, Goal, Need, Snapshot, View,
        pod::{self, with_status},
        workload,
    },
};

/// A Pod that has not started by this age is taken to be stuck, unless an operation is waiting for it.
const STARTUP: Duration = Duration::from_secs(120);
/// A readiness probe never gives up, so programs leave its numbers low even for a container that is slow to start.
const PROBE_FLOOR: Duration = Duration::from_secs(30);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Prospect {
    /// A Pod that matches the current selector is a ready endpoint.
    Serving,
    /// There is a ready endpoint, but we may not see whose.
    Unverified,
    /// There is one, but not for every port.
    LacksPort,
    Coming,
    /// Something means to make working Pods, and is not getting anywhere.
    Doubtful,
    Stuck,
    /// The same, for a reason that is only looked for once the wait has stalled, such as a volume that cannot mount.
    Blocked,
    Nothing,
    /// We may see neither Pods nor endpoints.
    Hidden,
}

pub(crate) fn needs(seen: &Snapshot) -> Vec<Need> {
    let service = seen.subject();
    let mut needs = vec![Need::endpoint_slices_of(service)];
    if let Some(pods) = Need::pods_of(service) {
        let has_no_pods = seen.is_synced(&pods) && live(seen, &pods).next().is_none();
        if has_no_pods && (announced(seen).next().is_none() || seen.lingering()) {
            needs.extend(workload_needs(service));
        }
        needs.push(pods);
    }
    needs
}

pub(super) fn prospect(goal: &Goal, seen: &Snapshot) -> Prospect {
    let service = seen.subject();
    let slices = Need::endpoint_slices_of(service);
    let hidden = |need: &Need| matches!(seen.view(need), View::Unavailable);
    let endpoints: Vec<_> = seen.objects(&slices).flat_map(|slice| endpoints(service, slice)).collect();
    let ready: Vec<_> = endpoints.iter().filter(|endpoint| endpoint["conditions"]["ready"] != false).collect();
    let pods = match Need::pods_of(service) {
        Some(pods) if !hidden(&pods) => pods,
        _ if hidden(&slices) => return Prospect::Hidden,
        None if !ready.is_empty() => return Prospect::Serving,
        _ if !ready.is_empty() => return Prospect::Unverified,
        _ if announced(seen).next().is_some() => return Prospect::Coming,
        _ if !endpoints.is_empty() => return Prospect::Doubtful,
        _ => return Prospect::Nothing,
    };
    let pods: Vec<_> = live(seen, &pods).collect();
    let is_endpoint = |pod: &&Object| match hidden(&slices) {
        true => pod::is_ready(pod) && has_a_port(service, pod),
        false => ready.iter().any(|endpoint| endpoint["targetRef"]["uid"] == pod.uid()),
    };
    if pods.iter().any(is_endpoint) {
        let is_served = |port: &Value| pods.iter().any(|pod| has_port(pod, port));
        return if service.list_at("/spec/ports").iter().all(is_served) {
            Prospect::Serving
        } else {
            Prospect::LacksPort
        };
    }
    if pods.is_empty() { prospect_without_pods(seen) } else { prospect_of_unready(goal, seen, &pods) }
}

/// Whether any Pod has got as far as being an endpoint, ready or not.
pub(super) fn has_endpoints(seen: &Snapshot) -> bool {
    seen.objects(&Need::endpoint_slices_of(seen.subject())).any(|slice| !endpoints(seen.subject(), slice).is_empty())
}

fn prospect_of_unready(goal: &Goal, seen: &Snapshot, pods: &[&Object]) -> Prospect {
    let is_worked_on = announced(seen).next().is_some();
    let is_hopeful = |pod: &&Object| {
        has_a_port(seen.subject(), pod)
            && !seen.causes.is_some_and(|it| it.is_stuck(pod))
            && (is_worked_on || !is_overdue(goal, seen, pod))
    };
    let hopeful: Vec<_> = pods.iter().copied().filter(is_hopeful).collect();
    match hopeful.as_slice() {
        [] if !is_worked_on => Prospect::Stuck,
        hopeful if !hopeful.iter().all(|pod| seen.causes.is_some_and(|it| it.is_blocked(goal, seen, pod))) => {
            Prospect::Coming
        }
        _ if is_worked_on => Prospect::Doubtful,
        _ => Prospect::Blocked,
    }
}

fn prospect_without_pods(seen: &Snapshot) -> Prospect {
    let needs = workload_needs(seen.subject());
    let existing = needs.iter().flat_map(|need| seen.objects(need)).filter(|it| makes_pods_for(seen.subject(), it));
    let (refused, others): (Vec<_>, Vec<_>) = existing.partition(|workload| is_true(workload, "ReplicaFailure"));
    let is_held_back = |workload: &Object| {
        workload::is_observed(workload)
            && workload.kind() == "DaemonSet"
            && count(workload, "desiredNumberScheduled") == 0
    };
    match (announced(seen).next().is_some(), refused.is_empty()) {
        (true, true) => Prospect::Coming,
        (true, false) => Prospect::Doubtful,
        _ if others.iter().any(|workload| !is_held_back(workload)) => Prospect::Doubtful,
        _ => Prospect::Nothing,
    }
}

/// A slice without ports routes nothing: its Pods lack the named target ports.
fn endpoints<'a>(service: &Object, slice: &'a Object) -> &'a [Value] {
    let of_predecessor = slice.owners().any(|owner| owner.kind == "Service" && owner.uid != service.uid());
    let routes_nothing = slice.list_at("/ports").is_empty() && !service.list_at("/spec/ports").is_empty();
    if of_predecessor || routes_nothing { &[] } else { slice.list_at("/endpoints") }
}

fn live<'a>(seen: &'a Snapshot, pods: &Need) -> impl Iterator<Item = &'a Object> + use<'a> {
    seen.objects(pods).filter(|pod| pod::is_live(pod))
}

fn announced(seen: &Snapshot) -> impl Iterator<Item = &Object> {
    seen.announced.iter().map(AsRef::as_ref).filter(|workload| makes_pods_for(seen.subject(), workload))
}

fn workload_needs(service: &Object) -> [Need; 3] {
    ["Deployment", "StatefulSet", "DaemonSet"]
        .map(|kind| Need::new("apps/v1", kind, service.namespace(), Filter::All).once())
}

fn makes_pods_for(service: &Object, workload: &Object) -> bool {
    let selects = |selector: Selector| {
        template::of(workload).is_some_and(|pod| selector.matches(Labels::new(&pod["metadata"]["labels"])))
    };
    workload.namespace() == service.namespace()
        && workload.int_at("/spec/replicas") != Some(0)
        && !workload::is_suspended(workload)
        && selector_of(service).is_some_and(selects)
}

fn has_a_port(service: &Object, pod: &Object) -> bool {
    let ports = service.list_at("/spec/ports");
    ports.is_empty() || ports.iter().any(|port| has_port(pod, port))
}

/// Any Pod has a port that is given by number.
fn has_port(pod: &Object, service_port: &Value) -> bool {
    let Some(name) = service_port["targetPort"].as_str() else { return true };
    pod::ports(pod).any(|port| port["name"] == name)
}

/// Whether an unready Pod has had all the time that its own probes allow for starting.
fn is_overdue(goal: &Goal, seen: &Snapshot, pod: &Object) -> bool {
    if pod.str_at("/status/phase") != Some("Running") {
        return goal.age(seen, pod.str_at("/metadata/creationTimestamp")) > Some(STARTUP);
    }
    let mut unready = with_status(pod).filter(|(_, status)| status["ready"] != true).peekable();
    if unready.peek().is_none() {
        // Only a readiness gate is missing, or the endpoint itself.
        return !pod::is_ready(pod) && goal.age(seen, pod.str_at("/status/startTime")) > Some(STARTUP);
    }
    unready.any(|(spec, status)| {
        let allowed = allowance(&spec["startupProbe"]) + allowance(&spec["readinessProbe"]);
        goal.age(seen, status["state"]["running"]["startedAt"].as_str()) > Some(allowed.max(PROBE_FLOOR))
    })
}

fn allowance(probe: &Value) -> Duration {
    let field = |key: &str| probe[key].as_u64().unwrap_or(0).min(u64::from(u16::MAX));
    Duration::from_secs(field("initialDelaySeconds") + field("periodSeconds") * field("failureThreshold"))
}
