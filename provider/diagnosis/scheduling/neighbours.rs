//! Other Pods that keep a Pod off the nodes: by a host port, a claim, an affinity or a spread constraint.

use std::fmt::Display;

use serde_json::Value;

use super::{
    detail::Detail,
    nodes::Nodes,
    placement::{self, is_placed, pod_terms},
};
use crate::{
    diagnosis::{
        rollout,
        walk::{Lookup, Walk},
        wording::{count, list, quoted, text},
    },
    object::{Object, Selector, pod_needs::claims},
    readiness::{Filter, Need, pod::spec},
};

const PREFER: &str = "make the anti-affinity preferred instead of required, or add nodes";

pub(crate) fn host_port(walk: &Walk<'_>, pod: &Object, nodes: Option<&Nodes<'_>>) -> Option<Detail> {
    let ours = placement::host_ports(spec(pod));
    let clashes = |other: &Object| !ours.is_disjoint(&placement::host_ports(spec(other)));
    let replicas = replicas(walk);
    if let Some(nodes) = nodes.filter(|nodes| replicas > nodes.count()) {
        return Some(too_many_for_port(replicas, nodes.count()));
    }
    rollout::held_by_old_pod(walk, &host_ports(pod), clashes).or_else(|| {
        // A look at every namespace is as dear as one at the nodes, and so is put off as long.
        let all = nodes.and_then(|_| walk.list("v1", "Pod", None))?;
        let holder = all.into_iter().find(|other| is_placed(other) && clashes(other))?;
        Some(port_taken(holder))
    })
}

/// Such as `host port 80`.
pub(crate) fn host_ports(pod: &Object) -> String {
    format!("host port {}", list(placement::host_ports(spec(pod)).into_iter().map(|(port, _)| port)))
}

/// The scheduler does not say which claim is ReadWriteOncePod, or who has it.
pub(crate) fn exclusive_claim(walk: &Walk<'_>, pod: &Object) -> Option<Detail> {
    let is_exclusive = |name: &&str| match walk.find("PersistentVolumeClaim", pod.namespace(), name) {
        Lookup::Found(claim) => placement::is_for_one_pod(claim),
        Lookup::Absent | Lookup::Unknown => false,
    };
    let name = claims(spec(pod)).find(is_exclusive)?;
    let (what, uses) =
        (format!("the ReadWriteOncePod claim \"{name}\""), |it: &Object| claims(spec(it)).any(|it| it == name));
    let replicas = replicas(walk);
    if replicas > 1 && walk.seen.subject().list_at("/spec/volumeClaimTemplates").is_empty() {
        return Some(shared_by_replicas(replicas, name));
    }
    rollout::held_by_old_pod(walk, &what, uses).or_else(|| {
        let holder = walk.list("v1", "Pod", pod.namespace())?.into_iter().find(|it| is_placed(it) && uses(it))?;
        Some(Detail::new(format!("Pod \"{}\" uses {what}", holder.name()), "stop that Pod, or use another claim"))
    })
}

pub(crate) fn anti_affinity(walk: &Walk<'_>, pod: &Object, nodes: Option<&Nodes<'_>>) -> Option<Detail> {
    let replicas = replicas(walk);
    let too_many = pod_terms(spec(pod), "podAntiAffinity").find_map(|(term, selector)| {
        let key = text(&term["topologyKey"]);
        let places = nodes.filter(|_| selector.matches(pod.labels()))?.values_of(key).len();
        (1..replicas).contains(&places).then(|| too_many_to_part(replicas, key, places))
    });
    let repels = |a: &Object, b: &Object| pod_terms(spec(a), "podAntiAffinity").any(|(_, it)| it.matches(b.labels()));
    let clashes = |other: &Object| repels(pod, other) || repels(other, pod);
    too_many.or_else(|| rollout::held_by_old_pod(walk, "an anti-affinity slot", clashes)).or_else(|| {
        let all = walk.list("v1", "Pod", pod.namespace())?;
        let rivals: Vec<_> = all.into_iter().filter(|it| is_placed(it) && clashes(it)).map(Object::name).collect();
        (!rivals.is_empty()).then(|| repelled(format_args!("Pod {}", quoted(rivals))))
    })
}

pub(crate) fn affinity(walk: &Walk<'_>, pod: &Object, nodes: Option<&Nodes<'_>>) -> Option<Detail> {
    pod_terms(spec(pod), "podAffinity").find_map(|(term, selector)| {
        nodes.and_then(|it| it.absent_label(text(&term["topologyKey"]), "pod affinity")).or_else(|| {
            // The first of a group that is drawn to itself may go anywhere.
            if placement::looks_elsewhere(term) || selector.matches(pod.labels()) {
                return None;
            }
            let detail = without_partner(&selector, "in this namespace");
            let found = walk.look(Need::new("v1", "Pod", pod.namespace(), Filter::Labels(selector)).once())?;
            (!found.into_iter().any(is_placed)).then_some(detail)
        })
    })
}

pub(crate) fn spread(walk: &Walk<'_>, pod: &Object, nodes: Option<&Nodes<'_>>) -> Option<Detail> {
    let mut hard = placement::hard_spreads(spec(pod));
    let by_nodes = hard.clone().find_map(|constraint| {
        let (nodes, key) = (nodes?, text(&constraint["topologyKey"]));
        nodes.absent_label(key, "spread constraint").or_else(|| {
            let (least, places) = (constraint["minDomains"].as_u64()?, nodes.values_of(key).len());
            let fact = format!("minDomains is {least}, and the nodes have {} of \"{key}\"", count(places, "value"));
            u64::try_from(places)
                .is_ok_and(|it| it < least)
                .then(|| Detail::new(fact, "lower minDomains, or add nodes"))
        })
    });
    by_nodes.or_else(|| {
        let detail = skewed(hard.next()?);
        let next = "old Pods count too, unless matchLabelKeys has pod-template-hash; or set whenUnsatisfiable to ScheduleAnyway";
        Some(if rollout::old_pods(walk).is_empty() { detail } else { Detail::new(detail.fact, next) })
    })
}

pub(crate) fn too_many_for_port(replicas: impl Display, nodes: usize) -> Detail {
    let fact = format!("each of the {replicas} replicas needs a node of its own, out of {nodes}");
    Detail::new(fact, "lower replicas, or use a Service in place of the host port")
}

pub(crate) fn port_taken(holder: &Object) -> Detail {
    Detail::new(format!("{} has it", holder.reference()), "use another host port, or stop that Pod")
}

pub(crate) fn shared_by_replicas(replicas: usize, claim: &str) -> Detail {
    let fact = format!("the {replicas} replicas share the ReadWriteOncePod claim \"{claim}\"");
    Detail::new(fact, "run one replica, or give each its own claim with a StatefulSet")
}

pub(crate) fn too_many_to_part(replicas: impl Display, key: &str, places: usize) -> Detail {
    let fact = format!(
        "its anti-affinity gives each of the {replicas} replicas its own \"{key}\", and the nodes have {places}"
    );
    Detail::new(fact, format!("lower replicas, {PREFER}"))
}

pub(crate) fn repelled(rival: impl Display) -> Detail {
    Detail::new(format!("it may not be beside {rival}"), PREFER)
}

pub(crate) fn without_partner(selector: &Selector, place: &str) -> Detail {
    let fact = format!("it must be beside a Pod with {selector}, and none runs {place}");
    Detail::new(fact, "start that Pod first, or correct the pod affinity's labelSelector")
}

pub(crate) fn skewed(constraint: &Value) -> Detail {
    let fact = format!("its spread over {} allows a skew of {}", constraint["topologyKey"], constraint["maxSkew"]);
    Detail::new(fact, "make room where it has the fewest Pods, or set whenUnsatisfiable to ScheduleAnyway")
}

fn replicas(walk: &Walk<'_>) -> usize {
    walk.seen.subject().int_at("/spec/replicas").and_then(|it| usize::try_from(it).ok()).unwrap_or(1)
}
