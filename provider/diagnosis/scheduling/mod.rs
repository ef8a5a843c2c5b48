//! Why a Pod has no node.

pub mod demand;
pub mod detail;
pub mod device;
pub mod neighbours;
pub mod nodes;
pub mod placement;

use std::time::Duration;

use serde_json::Value;

use super::{
    scheduling::{
        detail::{Detail, with_details},
        nodes::Nodes,
    },
    storage::{claim, volume},
    walk::Walk,
    wording::{list, plain, quoted, text},
};
use crate::{
    object::{Labels, Object, Selector, template},
    readiness::{Finding, Level, pod::containers},
};

const PATIENCE_WITH_SCHEDULER: Duration = Duration::from_secs(3);
/// A large cluster's list of nodes is megabytes long.
const PATIENCE_BEFORE_NODES: Duration = Duration::from_secs(5);
/// An autoscaler looks for such Pods every 10 seconds.
const PATIENCE_WITH_AUTOSCALER: Duration = Duration::from_secs(15);

/// The signs of a reason in the scheduler's message, and how to find what is behind it.
type Explanation<'a> = (&'a [&'a str], &'a dyn Fn() -> Option<Detail>);

pub(crate) fn findings(walk: &Walk<'_>, pod: &Object) -> Vec<Finding> {
    if let Some(finding) = gated(&pod.value()["spec"]) {
        return walk.seen.lingering().then_some(finding).into_iter().collect();
    }
    let refusal = pod.condition("PodScheduled").filter(|it| !it.is_true()).map(|it| it.message);
    let devices = device::of_pod(walk, pod, refusal);
    if !devices.is_empty() {
        return devices;
    }
    // The scheduler is silent while it waits for a volume to be provisioned.
    let is_overlooked = refusal.is_none() && walk.has_paused(PATIENCE_WITH_SCHEDULER);
    let blames_claim = refusal.is_some_and(|message| message.to_lowercase().contains("volume"));
    if is_overlooked || (blames_claim && walk.seen.lingering()) {
        let claims = claim::of_pod(walk, pod);
        if !claims.is_empty() {
            return claims;
        }
    }
    match refusal {
        // A claim that is fine is unbound for a moment too.
        Some(_) if blames_claim && !walk.seen.lingering() => Vec::new(),
        Some(message) => vec![unschedulable(walk, pod, message, blames_claim)],
        None if is_overlooked && !is_new(walk, pod) => vec![overlooked(pod)],
        None => Vec::new(),
    }
}

pub(crate) fn gated(pod_spec: &Value) -> Option<Finding> {
    let gates = pod_spec["schedulingGates"].as_array().filter(|it| !it.is_empty())?;
    let cause = format!("scheduling gate {} holds the Pod back", quoted(gates.iter().map(|it| text(&it["name"]))));
    Some(Finding::new(Level::Warning, cause).next("check the controller that removes that gate"))
}

/// A last look can fall on a Pod that has only just taken the place of one that failed.
fn is_new(walk: &Walk<'_>, pod: &Object) -> bool {
    let age = walk.goal.age(walk.seen, pod.str_at("/metadata/creationTimestamp"));
    walk.is_last_look() && age.is_some_and(|age| age < PATIENCE_WITH_SCHEDULER)
}

fn overlooked(pod: &Object) -> Finding {
    let scheduler = pod.str_at("/spec/schedulerName").unwrap_or("default-scheduler");
    let correct = if scheduler == "default-scheduler" { "" } else { "correct schedulerName, or " };
    Finding::new(Level::Warning, format!("scheduler \"{scheduler}\" has not placed the Pod or said why"))
        .next(format!("{correct}check that this scheduler is running"))
}

fn unschedulable(walk: &Walk<'_>, pod: &Object, message: &str, blames_claim: bool) -> Finding {
    // What follows the first sentence is about preemption and other attempts that did not help.
    let reason = message.split_once(". ").map_or(message, |(first, _)| first).trim_end_matches('.');
    let mut cause = format!("no node fits: {reason}");
    let mut next = "kubectl describe nodes".to_owned();
    let requests = requests(pod, reason);
    if !requests.is_empty() {
        cause += &format!("; the Pod requests {}", list(requests));
        next = "lower the request or add capacity; kubectl describe nodes shows what is free".to_owned();
    }
    if let Some(selection) = node_selection(pod).filter(|_| reason.contains("node affinity/selector")) {
        cause += &format!("; the Pod needs a node with {selection}");
        next = "kubectl get nodes --show-labels".to_owned();
    }
    let events = if walk.seen.lingering() { walk.events(pod) } else { Vec::new() };
    let is_scaling = events.iter().any(|event| matches!(event.reason, "TriggeredScaleUp" | "Nominated"));
    if is_scaling {
        cause += "; the autoscaler is adding a node";
    }
    // The wait may have stood still long before this Pod was made.
    let since = pod.condition("PodScheduled").and_then(|it| it.raw["lastTransitionTime"].as_str());
    let age = walk.goal.age(walk.seen, since.or(pod.str_at("/metadata/creationTimestamp")));
    let is_overdue = walk.has_paused(PATIENCE_WITH_AUTOSCALER) && age.is_none_or(|age| age > PATIENCE_WITH_AUTOSCALER);
    let may_scale = !is_overdue && events.iter().all(|event| event.reason != "NotTriggerScaleUp");
    let may_pass = is_scaling || may_scale || blames_claim || pod.at("/status/nominatedNodeName").is_some();
    let is_worth_a_look = walk.seen.lingering() && (!is_scaling || walk.is_last_look());
    let details = if is_worth_a_look { details(walk, pod, reason) } else { Vec::new() };
    let host_ports = neighbours::host_ports(pod);
    if reason.contains("free ports") && !details.iter().any(|it| it.fact.contains(&host_ports)) {
        cause += &format!("; the Pod needs {host_ports}");
    }
    with_details(Finding::new(if may_pass { Level::Warning } else { Level::Stuck }, cause).next(next), details)
}

/// What is behind each of the scheduler's reasons. Taints come last: most clusters have nodes that are not meant for
/// the Pod.
fn details(walk: &Walk<'_>, pod: &Object, reason: &str) -> Vec<Detail> {
    let nodes = walk.has_paused(PATIENCE_BEFORE_NODES).then(|| Nodes::read(walk)).flatten();
    let nodes = nodes.as_ref();
    let explanations: [Explanation<'_>; 10] = [
        (&["free ports"], &|| neighbours::host_port(walk, pod, nodes)),
        (&["ReadWriteOncePod"], &|| neighbours::exclusive_claim(walk, pod)),
        (&["anti-affinity"], &|| neighbours::anti_affinity(walk, pod, nodes)),
        (&["pod affinity"], &|| neighbours::affinity(walk, pod, nodes)),
        (&["topology spread"], &|| neighbours::spread(walk, pod, nodes)),
        (&["volume node affinity", "Volume's node affinity", "volumes to bind"], &|| volume::tied_to_nodes(walk, pod)),
        (&["Insufficient "], &|| lacking(reason).find_map(|resource| nodes?.shortage(walk, pod, resource))),
        (&["node affinity/selector"], &|| nodes?.unmet_selection(&pod.value()["spec"])),
        (&["were unschedulable"], &|| nodes?.cordoned()),
        (&["untolerated taint"], &|| nodes?.taints(template::spec(walk.seen.subject()), &pod.value()["spec"])),
    ];
    let relevant = explanations.iter().filter(|(signs, _)| signs.iter().any(|sign| reason.contains(sign)));
    relevant.filter_map(|(_, explain)| explain()).collect()
}

fn lacking(reason: &str) -> impl Iterator<Item = &str> {
    reason.split("Insufficient ").skip(1).filter_map(|rest| rest.split([',', ' ']).next())
}

/// Those that the scheduler found no room for, as each container has them: `cpu 2 + 500m`.
fn requests(pod: &Object, reason: &str) -> Vec<String> {
    lacking(reason)
        .filter_map(|resource| {
            let of = |holder: &Value| holder["resources"]["requests"].get(resource).map(plain);
            let amounts =
                of(&pod.value()["spec"]).map_or_else(|| containers(pod).filter_map(of).collect(), |it| vec![it]);
            (!amounts.is_empty()).then(|| format!("{resource} {}", amounts.join(" + ")))
        })
        .collect()
}

fn node_selection(pod: &Object) -> Option<String> {
    let labels = Selector::from_labels(Labels::new(&pod.value()["spec"]["nodeSelector"]));
    let terms =
        pod.list_at("/spec/affinity/nodeAffinity/requiredDuringSchedulingIgnoredDuringExecution/nodeSelectorTerms");
    let terms: Vec<_> = terms.iter().filter_map(|term| Selector::from_label_selector(term).ok()).collect();
    let any_term: Vec<_> = terms.iter().filter(|term| !term.is_empty()).map(Selector::to_string).collect();
    let parts: Vec<_> = [labels.to_string(), any_term.join(" or ")].into_iter().filter(|it| !it.is_empty()).collect();
    (!parts.is_empty()).then(|| parts.join(" and "))
}
