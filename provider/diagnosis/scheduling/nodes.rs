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
        wording::{is_similar, is_typo, items, list, plain, quoted, text},
    },
    object::{Labels, Object},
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

    pub fn new(nodes: Vec<&'a Object>) -> Self {
        Self(nodes)
    }

    pub fn named(&self, name: &str) -> Option<&'a Object> {
        self.0.iter().copied().find(|node| node.name() == name)
    }

    /// Nothing if there is no such node.
    pub fn such(&self, holds: impl Fn(&Object) -> bool) -> Option<Self> {
        Some(Self(self.0.iter().copied().filter(|node| holds(node)).collect())).filter(|it| !it.0.is_empty())
    }

    /// Those that a Pod may run on by their names, labels and taints, or why there is none.
    pub fn admitting(&self, pod_spec: &Value) -> Result<Self, Detail> {
        let name = text(&pod_spec["nodeName"]);
        let named = self.such(|node| name.is_empty() || node.name() == name).ok_or_else(|| {
            let names = quoted(self.0.iter().map(|node| node.name()));
            Detail::new(format!("node \"{name}\" does not exist"), format!("remove nodeName, or name one of {names}"))
        })?;
        let unmet = || {
            Detail::new("no node meets all of its nodeSelector and node affinity", "kubectl get nodes --show-labels")
        };
        let selected = named.such(|node| placement::selects(pod_spec, node));
        let selected = selected.ok_or_else(|| named.unmet_selection(pod_spec).unwrap_or_else(unmet))?;
        selected.such(|node| placement::admits(pod_spec, node)).ok_or_else(|| {
            let cordoned =
                selected.cordoned().filter(|_| selected.such(|it| it.at("/spec/unschedulable").is_none()).is_none());
            cordoned.or_else(|| selected.taints(pod_spec, pod_spec)).unwrap_or_else(unmet)
        })
    }

    /// Whether the Pod asks for a label that no node has, and that is a slip for one that some node has.
    pub fn is_slip(&self, pod_spec: &Value) -> bool {
        wanted_labels(pod_spec).into_iter().any(|(key, values, _)| {
            let present = self.values_of(key);
            let mut keys = self.0.iter().flat_map(|node| node.labels().iter()).map(|(key, _)| key);
            let is_misspelt = |value: &&str| present.iter().any(|it| is_typo(it, value));
            match present.is_empty() {
                true => keys.any(|it| is_typo(it, key)),
                false => !values.iter().any(|it| present.contains(it)) && values.iter().any(is_misspelt),
            }
        })
    }

    /// Nothing unless each of them tells.
    pub fn most_pods(&self) -> Option<i64> {
        let of = |node: &&Object| node.str_at("/status/allocatable/pods")?.parse::<u32>().ok().map(i64::from);
        self.0.iter().map(of).sum()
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
    pub fn unmet_selection(&self, pod_spec: &Value) -> Option<Detail> {
        wanted_labels(pod_spec).into_iter().find_map(|(key, values, user)| {
            self.absent_label(key, user).or_else(|| {
                let present = self.values_of(key);
                let is_met = values.is_empty() || values.iter().any(|value| present.contains(value));
                let fact = format!("the nodes' label \"{key}\" is {}", quoted(present));
                (!is_met).then(|| Detail::new(fact, format!("correct the {user}, or add such a node")))
            })
        })
    }

    /// Newer schedulers no longer name the taint. The tolerations are those of `template`: related Pods are trimmed.
    pub fn taints(&self, template: &Value, pod_spec: &Value) -> Option<Detail> {
        let candidates = self.0.iter().filter(|node| placement::selects(pod_spec, node));
        let found: Vec<_> = candidates.flat_map(|node| placement::repelling(template, node)).collect();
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
        let holds = |old: &Object| wanted > 0 && requested(spec(old), resource) >= wanted;
        self.too_small(spec(pod), resource)
            .or_else(|| rollout::held_by_old_pod(walk, &format!("that much {resource}"), holds))
    }

    pub fn too_small(&self, pod_spec: &Value, resource: &str) -> Option<Detail> {
        let wanted = requested(pod_spec, resource);
        let sizes = self.0.iter().filter_map(|node| node.value()["status"]["allocatable"].get(resource));
        let Some(largest) = sizes.max_by_key(|size| nanos(size)).filter(|size| nanos(size) > 0) else {
            let next = "correct the resource's name, or add a node that has it, with its device plugin";
            return Some(Detail::new(format!("no node has any {resource}"), next));
        };
        let next = if resource == "cpu" && wanted >= IMPLAUSIBLE_CPUS * 1_000_000_000 {
            "lower the request: without an m, as in 500m, it counts whole CPUs"
        } else {
            "lower the request, or add a larger node"
        };
        (nanos(largest) < wanted)
            .then(|| Detail::new(format!("the largest node has {resource} {}", plain(largest)), next))
    }
}

/// Each key, with the values of which it must have one, and the field that says so.
fn wanted_labels(pod_spec: &Value) -> Vec<(&str, Vec<&str>, &'static str)> {
    let selector = Labels::new(&pod_spec["nodeSelector"]).iter();
    let mut wanted: Vec<_> = selector.map(|(key, value)| (key, vec![value], "nodeSelector")).collect();
    for rule in placement::node_terms(pod_spec).iter().flat_map(|term| items(&term["matchExpressions"])) {
        if matches!(text(&rule["operator"]), "In" | "Exists") {
            wanted.push((text(&rule["key"]), items(&rule["values"]).iter().map(text).collect(), "node affinity"));
        }
    }
    wanted
}
