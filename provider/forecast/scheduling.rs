//! Pods that no node will take, even an empty one. A node can always be added, so none of this is certain.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::{
    Change, Lookup, PlannedCluster, room,
    side_effects::{self, Maker},
};
use crate::{
    diagnosis::{
        scheduling::{self, demand, detail::Detail, neighbours, nodes::Nodes, placement},
        storage::volume,
        wording::{items, text},
    },
    object::{Gvk, Labels, Object, ObjectRef, pod_needs::claims, template, watch::class_of_claim},
    property::value::contains_unknown,
    readiness::{Finding, Level},
};

const PLACING: [&str; 8] = [
    "affinity",
    "hostNetwork",
    "nodeName",
    "nodeSelector",
    "schedulerName",
    "schedulingGates",
    "tolerations",
    "topologySpreadConstraints",
];

pub(super) fn finding(change: &Change, cluster: &PlannedCluster<'_>) -> Option<Finding> {
    let (workload, spec) = (&*change.object, pod_spec(change)?);
    if cluster.planned.touches(&Gvk::new("v1", "Node"), None) {
        return None;
    }
    let all = cluster.current("v1", "Node", None).filter(|it| !it.is_empty())?;
    if !is_for_default_scheduler(spec) {
        return unattended(workload, cluster);
    }
    let is_daemon = workload.kind() == "DaemonSet";
    let (nodes, grows) = (Nodes::new(all.clone()), is_provisioned(&all));
    let detail = match shared_claim(workload, cluster).map_or_else(|| fitting(workload, spec, &nodes, cluster), Err) {
        Err(_) if grows && !nodes.is_slip(spec) => return None,
        Err(_) if is_daemon && all.iter().any(|it| is_only_unwell(spec, it)) => return None,
        Err(detail) => detail,
        Ok(_) if grows => return None,
        Ok(fitting) => return room::finding(change, &all, &fitting, cluster),
    };
    Some(no_node_fits(detail))
}

/// A DaemonSet's controller adds tolerations for most such taints.
fn is_only_unwell(spec: &Value, node: &Object) -> bool {
    placement::selects(spec, node)
        && !placement::admits(spec, node)
        && placement::repelling(spec, node).all(placement::is_of_ill_health)
}

/// A DaemonSet that selects no node is in order, unless a label is misspelt.
pub(super) fn of_idle_daemon_set(daemon_set: &Object, cluster: &PlannedCluster<'_>) -> Option<Finding> {
    let (nodes, spec) = (Nodes::new(cluster.current("v1", "Node", None)?), template::spec(daemon_set));
    nodes.unmet_selection(spec).filter(|_| nodes.is_slip(spec)).map(no_node_fits)
}

pub(super) fn no_node_fits(Detail { fact, next }: Detail) -> Finding {
    Finding::new(Level::Warning, format!("no node fits: {fact}")).next(next)
}

/// Karpenter adds whatever node a Pod needs.
pub(super) fn is_provisioned(nodes: &[&Object]) -> bool {
    nodes.iter().any(|node| node.labels().iter().any(|(key, _)| key.starts_with("karpenter.sh/")))
}

/// With what admission adds. Nothing if its place is not known yet.
pub(super) fn pod_spec(change: &Change) -> Option<&Value> {
    let declared = template::spec(&change.object);
    let is_known = declared.is_object() && PLACING.iter().all(|it| !contains_unknown(&declared[it]));
    is_known.then(|| template::spec(change.admitted().unwrap_or(&change.object)))
}

pub(super) fn is_for_default_scheduler(spec: &Value) -> bool {
    matches!(text(&spec["schedulerName"]), "" | "default-scheduler") && items(&spec["schedulingGates"]).is_empty()
}

/// A gate or a scheduler that the program names, and of whose controller there is no sign.
fn unattended(workload: &Object, cluster: &PlannedCluster<'_>) -> Option<Finding> {
    let spec = template::spec(workload);
    if let Some(finding) = scheduling::gated(spec) {
        let has_passed = cluster.pods_of(workload).into_iter().any(placement::is_placed);
        let is_new = cluster.is_whole
            && !has_passed
            && side_effects::of_pods(cluster, workload, &Value::Null) < Some(Maker::Likely);
        return is_new.then_some(finding);
    }
    let name = spec["schedulerName"].as_str().filter(|it| !matches!(*it, "" | "default-scheduler"))?;
    let shows_it = |pod: &&Object| {
        (placement::is_placed(pod) && pod.str_at("/spec/schedulerName") == Some(name))
            || (placement::is_placed(pod) && pod.name().contains(name))
    };
    let lease = ObjectRef::new(Gvk::new("coordination.k8s.io/v1", "Lease"), Some("kube-system"), name);
    let is_there = matches!(cluster.read_current(&lease), Lookup::Found(_))
        | cluster.current("v1", "Pod", None)?.iter().any(shows_it);
    let binds = |rule: &Value| items(&rule["resources"]).iter().any(|it| it == "bindings" || it == "pods/binding");
    let may_come = cluster.planned.all().map(|it| &it.object).any(|it| {
        it.str_at("/roleRef/name") == Some("system:kube-scheduler") || it.list_at("/rules").iter().any(binds)
    });
    let cause = format!("there is no sign of a scheduler \"{name}\": it has placed no Pod, and has no Lease");
    (cluster.is_whole && !is_there && !may_come).then(|| {
        Finding::new(Level::Warning, cause).next("correct schedulerName, or check that this scheduler is running")
    })
}

/// The nodes that are left after each of the scheduler's filters, or why one leaves none.
fn fitting<'a>(
    workload: &Object,
    spec: &Value,
    all: &Nodes<'a>,
    cluster: &PlannedCluster<'_>,
) -> Result<Nodes<'a>, Detail> {
    let mut nodes = all.admitting(spec)?;
    for (name, terms) in volume_terms(workload, cluster) {
        let reaches = |node: &Object| terms.iter().any(|term| placement::term_holds(term, node));
        nodes = nodes.such(reaches).ok_or_else(|| volume::needs_node(&name, &terms))?;
    }
    if let Some(detail) = demand::resources(spec).into_iter().find_map(|it| nodes.too_small(spec, it)) {
        return Err(detail);
    }
    for constraint in placement::hard_spreads(spec) {
        if let Some(detail) = nodes.absent_label(text(&constraint["topologyKey"]), "spread constraint") {
            return Err(detail);
        }
    }
    for (term, selector) in placement::pod_terms(spec, "podAffinity") {
        let key = text(&term["topologyKey"]);
        if let Some(detail) = nodes.absent_label(key, "pod affinity") {
            return Err(detail);
        }
        let namespace = workload.namespace();
        let may_match = |it: &Object| {
            let labels = template::of(it).map(|it| &it["metadata"]["labels"]);
            labels.is_some_and(|it| contains_unknown(it) || selector.matches(Labels::new(it)))
        };
        let Some(pods) = cluster.current("v1", "Pod", namespace).filter(|_| cluster.is_whole) else { continue };
        let may_come = placement::looks_elsewhere(term)
            || cluster.planned.hides_pods(namespace)
            || cluster.planned.all().any(|it| side_effects::is_near(&it.object, namespace) && may_match(&it.object))
            || side_effects::of_pods(cluster, workload, &term["labelSelector"]["matchLabels"]) >= Some(Maker::Likely);
        if may_come {
            continue;
        }
        let partners = pods.into_iter().filter(|it| placement::is_placed(it) && selector.matches(it.labels()));
        let places: BTreeSet<_> =
            partners.filter_map(|it| all.named(it.str_at("/spec/nodeName")?)?.label(key)).collect();
        nodes = nodes.such(|node| node.label(key).is_some_and(|it| places.contains(it))).ok_or_else(|| {
            neighbours::without_partner(&selector, if places.is_empty() { "in this namespace" } else { "where it may" })
        })?;
    }
    Ok(nodes)
}

fn shared_claim(workload: &Object, cluster: &PlannedCluster<'_>) -> Option<Detail> {
    let replicas =
        usize::try_from(template::replicas(workload)).ok().filter(|it| *it > 1 && workload.gvk().group != "batch")?;
    let name = claims(template::spec(workload)).find(|name| {
        matches!(cluster.get("v1", "PersistentVolumeClaim", workload.namespace(), name), Lookup::Found(it) if placement::is_for_one_pod(it))
    })?;
    Some(neighbours::shared_by_replicas(replicas, name))
}

/// For each claim that only some nodes can reach: what ties it to them, and the terms of which a node must meet one.
fn volume_terms(workload: &Object, cluster: &PlannedCluster<'_>) -> Vec<(String, Vec<Value>)> {
    let start = workload.int_at("/spec/ordinals/start").unwrap_or(0);
    let templates = workload.list_at("/spec/volumeClaimTemplates").iter();
    let first =
        templates.map(|it| (format!("{}-{}-{start}", text(&it["metadata"]["name"]), workload.name()), Some(it)));
    let of_claim = |(name, template): (String, Option<&Value>)| {
        let target = ObjectRef::new(Gvk::new("v1", "PersistentVolumeClaim"), workload.namespace(), &name);
        let declared = cluster.planned.change(&target);
        let claim = match cluster.read_current(&target) {
            Lookup::Found(live) if declared.is_none_or(|it| it.before.is_some()) => live.clone(),
            Lookup::Unknown => return None,
            _ => declared.map(|it| (*it.object).clone()).or_else(|| template.cloned().map(Object::new))?,
        };
        tie(&claim, cluster).filter(|(_, terms)| !terms.is_empty() && !terms.iter().any(contains_unknown))
    };
    claims(template::spec(workload)).map(|it| (it.to_owned(), None)).chain(first).filter_map(of_claim).collect()
}

fn tie(claim: &Object, cluster: &PlannedCluster<'_>) -> Option<(String, Vec<Value>)> {
    let named = |it: &Object| format!("{} \"{}\"", it.kind(), it.name());
    if let Some(name) = claim.str_at("/spec/volumeName").filter(|it| !it.is_empty()) {
        let Lookup::Found(bound) = cluster.get("v1", "PersistentVolume", None, name) else { return None };
        return Some((named(bound), volume::node_terms(bound).to_vec()));
    }
    let name = class_of_claim(claim).filter(|_| cluster.is_whole)?;
    let mut volumes = cluster.list("v1", "PersistentVolume", None)?;
    volumes.retain(|it| volume::misfit(claim, it).is_none());
    match cluster.get("storage.k8s.io/v1", "StorageClass", None, name) {
        Lookup::Found(class) if super::storage::provisions(class) => {
            let term = |it: &Value| {
                let rules = items(&it["matchLabelExpressions"]).iter();
                let rules = rules.map(|it| json!({"key": it["key"], "operator": "In", "values": it["values"]}));
                json!({"matchExpressions": rules.collect::<Vec<_>>()})
            };
            volumes.is_empty().then(|| (named(class), class.list_at("/allowedTopologies").iter().map(term).collect()))
        }
        _ if volumes.iter().any(|it| volume::node_terms(it).is_empty()) => None,
        _ => Some((named(volumes.first()?), volumes.iter().flat_map(|it| volume::node_terms(it)).cloned().collect())),
    }
}
