//! A rollout in its own way: the new Pod must be ready before an old one goes, and needs what the old one holds.

use std::collections::BTreeSet;

use serde_json::Value;

use super::{Change, Lookup, PlannedCluster, scheduling::is_provisioned};
use crate::{
    diagnosis::{
        rollout::in_own_way,
        scheduling::placement::{self, host_ports},
    },
    object::{Object, json::text, pod_needs::claims, template},
    property::value::contains_unknown,
    readiness::{Finding, Level, pod},
};

pub(super) fn finding(change: &Change, cluster: &PlannedCluster<'_>) -> Option<Finding> {
    let workload = &*change.object;
    if !change.surges() {
        return None;
    }
    if let Some(claim) = single_pod_claim(workload, cluster) {
        return Some(in_own_way(workload, &claim));
    }
    let finding = in_own_way(workload, &every_node_taken(change, cluster)?);
    let nodes = cluster.live("v1", "Node", None)?;
    let is_in_cloud = |node: &&Object| {
        node.str_at("/spec/providerID").is_some_and(|id| !["kind:", "k3s:"].iter().any(|local| id.starts_with(local)))
    };
    // An autoscaler adds a node for a Pod that fits on none.
    match workload.kind() {
        "Deployment" if is_provisioned(&nodes) => None,
        "Deployment" if nodes.iter().any(is_in_cloud) => {
            let cause = format!("unless a node is added, {}", finding.cause);
            Some(Finding { level: Level::Warning, cause, ..finding })
        }
        _ => Some(finding),
    }
}

/// The old Pods that keep what they have on a node until a new one is ready.
fn lasting_pods<'a>(workload: &Object, cluster: &PlannedCluster<'a>) -> Vec<&'a Object> {
    let mut pods = cluster.pods_of(workload);
    pods.retain(|it| placement::is_placed(it));
    if workload.kind() == "DaemonSet" {
        // It replaces a Pod that is not ready at once.
        pods.retain(|it| pod::is_ready(it));
    } else if usize::try_from(template::replicas(workload)).is_ok_and(|replicas| pods.len() > replicas) {
        // Those that are too many go first, and make room.
        pods.clear();
    }
    pods
}

fn single_pod_claim(workload: &Object, cluster: &PlannedCluster<'_>) -> Option<String> {
    let name = claims(template::spec(workload)).find(|name| {
        matches!(cluster.get("v1", "PersistentVolumeClaim", workload.namespace(), name), Lookup::Found(claim)
            if placement::is_for_one_pod(claim))
            && lasting_pods(workload, cluster).iter().any(|old| claims(template::spec(old)).any(|it| it == *name))
    })?;
    Some(format!("the ReadWriteOncePod claim \"{name}\""))
}

/// By a host port or by anti-affinity, on each node that the new Pod may run on.
fn every_node_taken(change: &Change, cluster: &PlannedCluster<'_>) -> Option<String> {
    let workload = &*change.object;
    let spec = template::spec(change.admitted().unwrap_or(workload));
    let is_plain =
        |term: &Value| ["matchLabelKeys", "namespaces", "namespaceSelector"].iter().all(|it| term[it].is_null());
    let terms: Vec<_> = placement::pod_terms(spec, "podAntiAffinity").filter(|(term, _)| is_plain(term)).collect();
    let ports = host_ports(spec);
    let is_open =
        ["affinity", "hostNetwork", "tolerations"].iter().any(|it| contains_unknown(&template::spec(workload)[it]));
    if is_open || (ports.is_empty() && terms.is_empty()) {
        return None;
    }
    let (old, nodes) = (lasting_pods(workload, cluster), cluster.live("v1", "Node", None)?);
    let node_of = |pod: &Object| nodes.iter().find(|node| pod.str_at("/spec/nodeName") == Some(node.name()));
    let fitting: Vec<_> = nodes.iter().filter(|node| may_run_on(spec, node)).collect();
    // A DaemonSet's new Pod goes to the very node of the old one.
    let blocks = |is_taken: &dyn Fn(&Object) -> bool| {
        fitting.iter().any(|node| is_taken(node))
            && (workload.kind() == "DaemonSet" || fitting.iter().all(|node| is_taken(node)))
    };
    let by_port = ports.iter().find(|port| {
        blocks(&|node| {
            let is_there = |pod: &Object| pod.str_at("/spec/nodeName") == Some(node.name());
            old.iter().any(|pod| is_there(pod) && host_ports(template::spec(pod)).contains(port))
        })
    });
    let by_affinity = || {
        terms.iter().find_map(|(term, selector)| {
            let key = text(&term["topologyKey"]);
            let repelling = old.iter().filter(|pod| selector.matches(pod.labels()));
            let taken: BTreeSet<_> = repelling.filter_map(|pod| node_of(pod)?.label(key)).collect();
            blocks(&|node| node.label(key).is_some_and(|it| taken.contains(it)))
                .then(|| format!("an anti-affinity slot ({key})"))
        })
    };
    by_port.map(|(port, _)| format!("host port {port}")).or_else(by_affinity)
}

/// In doubt it may.
fn may_run_on(pod_spec: &Value, node: &Object) -> bool {
    placement::selects(pod_spec, node) && placement::repelling(pod_spec, node).all(placement::is_of_ill_health)
}
