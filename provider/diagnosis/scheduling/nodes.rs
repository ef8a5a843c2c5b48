//! What the nodes have, set against what a Pod asks of them.

use std::collections::BTreeSet;

use serde_json::Value;

use super::{
    demand::{nanos, requested},
    detail::Detail,
    placement,
};
use crate::{
    diagnosis::{
        rollout,
        walk::Walk,
        wording::{is_similar, items, list, plain, quoted, text},
    },
    object::{Labels, Object, template},
    readiness::pod::spec,
};

/// A request of this many CPUs has more likely lost its `m`.
const IMPLAUSIBLE_CPUS: i128 = 50;

/// Every node of the cluster.
pub(crate) struct Nodes<'a>(Vec<&'a Object>);

impl<'a> Nodes<'a> {
    pub fn read(walk: &Walk<'a>) -> Option<Self> {
        walk.list_whole("v1", "Node", None).filter(|nodes| !nodes.is_empty()).map(Self)
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }

    pub fn values_of(&self, label: &str) -> BTreeSet<&'a str> {
        self.0.iter().filter_map(|node| node.label(label)).collect()
    }

    /// `user` is the field that names the label.
    pub fn absent_label(&self, label: &str, user: &str) -> Option<Detail> {
        if !self.values_of(label).is_empty() {
            return None;
        }
        let keys = self.0.iter().flat_map(|node| node.labels().iter()).map(|(key, _)| key);
        let similar: BTreeSet<_> = keys.filter(|key| is_similar(key, label)).collect();
        let next = if similar.is_empty() {
            format!("label the nodes, or correct the {user}; kubectl get nodes --show-labels")
        } else {
            format!("label the nodes, or correct the {user}: they have {}", quoted(similar))
        };
        Some(Detail::new(format!("no node has the label \"{label}\", which its {user} names"), next))
    }

    /// The first requirement of its node selector or affinity that no node meets, even taken by itself.
    pub fn unmet_selection(&self, pod: &Object) -> Option<Detail> {
        let selector = Labels::new(&pod.value()["spec"]["nodeSelector"]).iter();
        let mut wanted: Vec<_> = selector.map(|(key, value)| (key, vec![value], "nodeSelector")).collect();
        for rule in placement::node_terms(spec(pod)).iter().flat_map(|term| items(&term["matchExpressions"])) {
            if matches!(text(&rule["operator"]), "In" | "Exists") {
                wanted.push((text(&rule["key"]), items(&rule["values"]).iter().map(text).collect(), "node affinity"));
            }
        }
        wanted.into_iter().find_map(|(key, values, user)| {
            self.absent_label(key, user).or_else(|| {
                let present = self.values_of(key);
                let is_met = values.is_empty() || values.iter().any(|value| present.contains(value));
                let fact = format!("the nodes' label \"{key}\" is {}", quoted(present));
                (!is_met).then(|| Detail::new(fact, format!("correct the {user}, or add such a node")))
            })
        })
    }

    /// Newer schedulers no longer name the taint. Only the subject has its tolerations: related Pods are trimmed.
    pub fn taints(&self, subject: &Object, pod: &Object) -> Option<Detail> {
        let candidates = self.0.iter().filter(|node| placement::selects(spec(pod), node));
        let found: Vec<_> = candidates.flat_map(|node| placement::repelling(template::spec(subject), node)).collect();
        let describe = |taint: &&Value| {
            let value = taint["value"].as_str().map(|value| format!("={value}")).unwrap_or_default();
            format!("{}{value}:{}", text(&taint["key"]), text(&taint["effect"]))
        };
        let taints: BTreeSet<_> = found.iter().map(describe).collect();
        let next = if found.into_iter().all(placement::is_of_ill_health) {
            "mend the nodes: Kubernetes sets such a taint on one that is unwell; kubectl get nodes"
        } else {
            "add a toleration if the Pod belongs on those nodes, or else make room on the others"
        };
        (!taints.is_empty()).then(|| Detail::new(format!("it does not tolerate {}", list(&taints)), next))
    }

    pub fn cordoned(&self) -> Option<Detail> {
        let cordoned = self.0.iter().filter(|node| node.bool_at("/spec/unschedulable") == Some(true));
        let names: Vec<_> = cordoned.map(|node| node.name()).collect();
        let next = format!("when its maintenance is over: kubectl uncordon {}", names.first()?);
        let verb = if names.len() == 1 { "is" } else { "are" };
        Some(Detail::new(format!("node {} {verb} cordoned", quoted(names)), next))
    }

    /// Whether even an empty node is too small, or else whether the Pod's predecessor has the room.
    pub fn shortage(&self, walk: &Walk<'_>, pod: &Object, resource: &str) -> Option<Detail> {
        let wanted = requested(spec(pod), resource);
        let sizes = self.0.iter().filter_map(|node| node.value()["status"]["allocatable"].get(resource));
        match sizes.max_by_key(|size| nanos(size)).filter(|size| nanos(size) > 0) {
            None => Some(Detail::new(
                format!("no node has any {resource}"),
                "correct the resource's name, or add a node that has it, with its device plugin",
            )),
            Some(largest) if nanos(largest) < wanted => {
                let next = if resource == "cpu" && wanted >= IMPLAUSIBLE_CPUS * 1_000_000_000 {
                    "lower the request: without an m, as in 500m, it counts whole CPUs"
                } else {
                    "lower the request, or add a larger node"
                };
                Some(Detail::new(format!("the largest node has {resource} {}", plain(largest)), next))
            }
            Some(_) => {
                let holds = |old: &Object| wanted > 0 && requested(spec(old), resource) >= wanted;
                rollout::held_by_old_pod(walk, &format!("that much {resource}"), holds)
            }
        }
    }
}
