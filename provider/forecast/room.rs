//! Whether the nodes have room for all the replicas, beside the Pods that run and the run's other new ones.
//!
//! The whole plan is placed once, the smallest workloads first, so that one that is too large is blamed alone.

use std::collections::BTreeMap;

use serde_json::Value;

use super::{
    Change, PlannedCluster,
    scheduling::{is_for_default_scheduler, no_node_fits, pod_spec},
};
use crate::{
    diagnosis::{
        rollout::in_own_way,
        scheduling::{
            demand::{nanos, requested, resources},
            detail::Detail,
            neighbours,
            nodes::Nodes,
            placement::{self, host_ports, pod_terms},
        },
        wording::{count, text},
    },
    object::{Labels, Object, ObjectRef, Quantity, Selector, template, watch::selector_of},
    readiness::{Finding, Level, pod},
};

/// A larger cluster's Pods take too long to list, so its nodes count as empty.
const MOST_NODES: usize = 50;
const MOST_REPLICAS: i64 = 2000;

pub(super) type Shortfalls = BTreeMap<ObjectRef, Finding>;

pub(super) fn finding(
    change: &Change,
    all: &[&Object],
    fitting: &Nodes<'_>,
    cluster: &PlannedCluster<'_>,
) -> Option<Finding> {
    let (workload, spec) = (&*change.object, pod_spec(change)?);
    if let Some(most) = fitting.most_pods().filter(|most| wanted(workload) > *most) {
        let fact = format!("it has {} replicas, and the nodes hold at most {most} Pods", wanted(workload));
        return Some(no_node_fits(Detail::new(fact, "lower replicas, or add nodes")));
    }
    if !takes_room(spec) {
        return None;
    }
    let pods = (all.len() <= MOST_NODES).then(|| cluster.current("v1", "Pod", None)).flatten();
    if !cluster.is_whole || cluster.is_waiting() {
        return None;
    }
    let shortfalls = cluster.planned.shortfalls.get_or_init(|| place_all(all, &pods.unwrap_or_default(), cluster));
    shortfalls.get(&workload.reference()).cloned()
}

fn takes_room(spec: &Value) -> bool {
    !resources(spec).is_empty()
        || !host_ports(spec).is_empty()
        || pod_terms(spec, "podAntiAffinity").next().is_some()
        || placement::hard_spreads(spec).next().is_some()
}

/// A Job's Pods can take turns.
fn wanted(workload: &Object) -> i64 {
    if workload.gvk().group == "batch" { 1 } else { template::replicas(workload) }
}

/// A Pod, live or to come.
#[derive(Clone, Copy)]
struct Tenant<'a> {
    owner: &'a Object,
    spec: &'a Value,
}

impl<'a> Tenant<'a> {
    fn labels(self) -> Labels<'a> {
        Labels::new(template::of(self.owner).map_or(&Value::Null, |it| &it["metadata"]["labels"]))
    }

    /// Whether a term of its own is about the other.
    fn means(self, term: &Value, selector: &Selector, other: Tenant<'_>) -> bool {
        let is_plain = !placement::looks_elsewhere(term) && term["mismatchLabelKeys"].is_null();
        let is_same = std::ptr::eq(self.owner, other.owner);
        is_plain
            && self.owner.namespace() == other.owner.namespace()
            && (is_same || term["matchLabelKeys"].is_null())
            && selector.matches(other.labels())
    }
}

struct Host<'a> {
    node: &'a Object,
    used: BTreeMap<&'a str, i128>,
    ports: BTreeMap<(i64, &'a str), &'a Object>,
    tenants: Vec<Tenant<'a>>,
    /// Those of them that have an anti-affinity.
    repelling: Vec<Tenant<'a>>,
}

impl<'a> Host<'a> {
    fn take(&mut self, tenant: Tenant<'a>) {
        for resource in resources(tenant.spec) {
            *self.used.entry(resource).or_default() += requested(tenant.spec, resource);
        }
        self.ports.extend(host_ports(tenant.spec).into_iter().map(|it| (it, tenant.owner)));
        self.tenants.push(tenant);
        self.repelling.extend(pod_terms(tenant.spec, "podAntiAffinity").next().map(|_| tenant));
    }

    fn free(&self, resource: &str) -> i128 {
        nanos(&self.node.value()["status"]["allocatable"][resource]) - self.used.get(resource).unwrap_or(&0)
    }
}

fn place_all(nodes: &[&Object], pods: &[&Object], cluster: &PlannedCluster<'_>) -> Shortfalls {
    let host =
        |node| Host { node, used: BTreeMap::new(), ports: BTreeMap::new(), tenants: Vec::new(), repelling: Vec::new() };
    let mut hosts: Vec<_> = nodes.iter().copied().map(host).collect();
    let written: Vec<_> = cluster.planned.all().filter(|it| template::of(&it.object).is_some()).collect();
    let selectors: Vec<_> = written.iter().map(|it| selector_of(&it.object)).collect();
    let mut old = BTreeMap::<ObjectRef, Vec<&Object>>::new();
    // A Job gives its room back.
    for pod in pods.iter().filter(|it| placement::is_placed(it) && pod::is_live(it) && it.label("job-name").is_none()) {
        let owner = written.iter().zip(&selectors).find(|(it, selector)| {
            let is_itself = it.object.kind() == "Pod" && it.object.name() == pod.name();
            it.object.namespace() == pod.namespace()
                && (is_itself || selector.as_ref().is_some_and(|it| it.matches(pod.labels())))
        });
        match (owner, hosts.iter_mut().find(|it| pod.str_at("/spec/nodeName") == Some(it.node.name()))) {
            (Some((owner, _)), _) => old.entry(owner.object.reference()).or_default().push(pod),
            // Its workload may be one that is deleted first.
            (None, Some(host)) if !cluster.planned.removes_pods(pod.namespace()) => {
                host.take(Tenant { owner: pod, spec: template::spec(pod) })
            }
            (None, _) => {}
        }
    }
    let starting = written.into_iter().filter(|it| it.starts_pods).filter_map(|it| Some((it, pod_spec(it)?)));
    let mut starting: Vec<_> = starting.filter(|(_, spec)| is_for_default_scheduler(spec)).collect();
    starting.sort_by_cached_key(|(it, spec)| {
        ["cpu", "memory"].map(|resource| requested(spec, resource).saturating_mul(wanted(&it.object).into()))
    });
    let mut shortfalls = Shortfalls::new();
    for (change, spec) in starting {
        let (workload, reference) = (&*change.object, change.object.reference());
        let tenant = Tenant { owner: workload, spec };
        let blocked = change.surges().then(|| held_by_old_pods(tenant, old.get(&reference)?, &hosts)).flatten();
        match place(tenant, &hosts) {
            Err(detail) => drop(shortfalls.insert(reference, no_node_fits(detail))),
            Ok(places) => {
                shortfalls.extend(blocked.map(|it| (reference, it)));
                for at in places.into_iter().filter(|_| workload.gvk().group != "batch") {
                    hosts.get_mut(at).into_iter().for_each(|host| host.take(tenant));
                }
            }
        }
    }
    shortfalls
}

/// What it asks for. A Pod that has a priority may preempt the others.
fn demands(spec: &Value) -> Vec<(&str, i128)> {
    let may_preempt = !text(&spec["priorityClassName"]).is_empty();
    resources(spec).into_iter().filter(|_| !may_preempt).map(|it| (it, requested(spec, it))).collect()
}

fn held_by_old_pods(tenant: Tenant<'_>, old: &[&Object], hosts: &[Host<'_>]) -> Option<Finding> {
    let is_kept =
        tenant.owner.kind() == "Deployment" && i64::try_from(old.len()).is_ok_and(|it| it <= wanted(tenant.owner));
    let (resource, _) = demands(tenant.spec).into_iter().filter(|_| is_kept).find(|(resource, each)| {
        hosts.iter().filter(|it| placement::admits(tenant.spec, it.node)).all(|host| {
            let there = old.iter().filter(|it| it.str_at("/spec/nodeName") == Some(host.node.name()));
            host.free(resource) - there.map(|it| requested(template::spec(it), resource)).sum::<i128>() < *each
        })
    })?;
    Some(Finding { level: Level::Warning, ..in_own_way(tenant.owner, &format!("that much {resource}")) })
}

/// An anti-affinity or a spread constraint, with the Pods that it counts in each value of its label.
struct Rule<'a> {
    key: &'a str,
    counts: BTreeMap<&'a str, i64>,
    counts_itself: bool,
    /// `None` for an anti-affinity.
    spread: Option<&'a Value>,
    rival: Option<&'a Object>,
}

impl Rule<'_> {
    fn allows(&self, node: &Object) -> bool {
        let here = node.label(self.key).map(|it| self.counts.get(it).copied().unwrap_or(0));
        let Some(spread) = self.spread else { return here.is_none_or(|it| it == 0) };
        let is_short = spread["minDomains"].as_u64().is_some_and(|it| (self.counts.len() as u64) < it);
        let least = self.counts.values().copied().min().filter(|_| !is_short).unwrap_or(0);
        here.is_some_and(|it| it + i64::from(self.counts_itself) - least <= spread["maxSkew"].as_i64().unwrap_or(1))
    }

    fn detail(&self, replicas: i64) -> Detail {
        match (self.spread, self.rival) {
            (Some(spread), _) => neighbours::skewed(spread),
            (None, Some(rival)) => neighbours::repelled(rival.reference()),
            (None, None) => neighbours::too_many_to_part(replicas, self.key, self.counts.len()),
        }
    }
}

fn rules<'a>(tenant: Tenant<'a>, hosts: &[Host<'a>]) -> Vec<Rule<'a>> {
    let mut all = Vec::new();
    let spreads = placement::hard_spreads(tenant.spec);
    let spreads =
        spreads.filter_map(|it| Some((it, Selector::from_label_selector(it.get("labelSelector")?).ok()?, Some(it))));
    for (term, selector, spread) in pod_terms(tenant.spec, "podAntiAffinity").map(|(a, b)| (a, b, None)).chain(spreads)
    {
        let (key, counts_itself) = (text(&term["topologyKey"]), tenant.means(term, &selector, tenant));
        let mut rule = Rule { key, counts: BTreeMap::new(), counts_itself, spread, rival: None };
        let is_counted = |host: &&Host<'_>| {
            spread.is_none()
                || ((term["nodeAffinityPolicy"] == "Ignore" || placement::selects(tenant.spec, host.node))
                    && (term["nodeTaintsPolicy"] != "Honor"
                        || placement::repelling(tenant.spec, host.node).next().is_none()))
        };
        for (host, value) in hosts.iter().filter(is_counted).filter_map(|it| Some((it, it.node.label(key)?))) {
            if spread.is_some() {
                rule.counts.entry(value).or_default();
            }
            for other in host.tenants.iter().filter(|it| tenant.means(term, &selector, **it)) {
                *rule.counts.entry(value).or_default() += 1;
                rule.rival = Some(other.owner);
            }
        }
        all.push(rule);
    }
    for (host, other) in hosts.iter().flat_map(|host| host.repelling.iter().map(move |it| (host, *it))) {
        for (term, _) in pod_terms(other.spec, "podAntiAffinity").filter(|(term, it)| other.means(term, it, tenant)) {
            let key = text(&term["topologyKey"]);
            let counts = host.node.label(key).map(|it| (it, 1)).into_iter().collect();
            all.push(Rule { key, counts, counts_itself: false, spread: None, rival: Some(other.owner) });
        }
    }
    all
}

/// The host of each replica.
fn place(tenant: Tenant<'_>, hosts: &[Host<'_>]) -> Result<Vec<usize>, Detail> {
    let Tenant { owner, spec } = tenant;
    let open: Vec<_> = hosts.iter().enumerate().filter(|(_, it)| placement::admits(spec, it.node)).collect();
    let is_daemon = owner.kind() == "DaemonSet";
    let replicas = if is_daemon { open.len().try_into().unwrap_or(0) } else { wanted(owner) };
    let (demands, ports, mut rules) = (demands(spec), host_ports(spec), rules(tenant, hosts));
    let (mut places, mut mine) = (Vec::new(), BTreeMap::<usize, i128>::new());
    for placed in 0..replicas.min(MOST_REPLICAS) {
        let own = |at: usize| mine.get(&at).copied().unwrap_or(0);
        let mut left: Vec<_> = open.iter().copied().filter(|(at, _)| !is_daemon || own(*at) == 0).collect();
        let Some(&(_, first)) = left.first() else { break };
        if let Some(port) = ports.first() {
            left.retain(|(at, host)| own(*at) == 0 && ports.iter().all(|it| !host.ports.contains_key(it)));
            if left.is_empty() {
                let (port, detail) = match ports.iter().find_map(|it| Some((it.0, first.ports.get(it)?))) {
                    Some((port, holder)) => (port, neighbours::port_taken(holder)),
                    None => (port.0, neighbours::too_many_for_port(replicas, open.len())),
                };
                return Err(Detail::new(format!("the Pod needs host port {port}; {}", detail.fact), detail.next));
            }
        }
        for (resource, each) in &demands {
            let free = |(at, host): &(usize, &Host<'_>)| host.free(resource) - own(*at).saturating_mul(*each);
            let most = left.iter().map(free).max().unwrap_or(0);
            left.retain(|it| free(it) >= *each);
            if left.is_empty() {
                return Err(lack(spec, resource, [*each, most], [placed, replicas]));
            }
        }
        for rule in &rules {
            left.retain(|(_, host)| rule.allows(host.node));
            if left.is_empty() {
                return Err(rule.detail(replicas));
            }
        }
        let Some(&(at, host)) = left.first() else { break };
        for rule in rules.iter_mut().filter(|it| it.counts_itself) {
            host.node.label(rule.key).into_iter().for_each(|it| *rule.counts.entry(it).or_default() += 1);
        }
        *mine.entry(at).or_default() += 1;
        places.push(at);
    }
    Ok(places)
}

fn lack(spec: &Value, resource: &str, amounts: [i128; 2], [placed, replicas]: [i64; 2]) -> Detail {
    let written =
        template::containers(spec).flat_map(|it| ["requests", "limits"].map(|side| &it["resources"][side][resource]));
    let unit = written.filter_map(|it| Quantity::from_value(it).ok()).next();
    let [each, free] = amounts.map(|it| unit.map(|unit| unit.with_nanos(it.max(0)).to_string()).unwrap_or_default());
    let fact = match placed {
        0 => format!("the Pod requests {resource} {each}, and no node has more than {free} free"),
        _ => format!("the nodes have room for {placed} of its {}, at {resource} {each} each", count(replicas, "Pod")),
    };
    Detail::new(fact, "lower the request or add capacity; kubectl describe nodes shows what is free")
}
