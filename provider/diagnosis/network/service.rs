//! From a Service to the Pods that it selects, or to those that it may have been meant to.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use serde_json::Value;

use super::address;
use crate::{
    diagnosis::{
        controller, group, pod,
        walk::Walk,
        wording::{count, is_similar, is_typo, kubectl, list, plain, quoted},
    },
    object::{Labels, Object, Selector, template, watch::selector_of},
    readiness::{
        Filter, Finding, Level, Need, Until,
        pod::{is_live, is_ready, ports},
    },
};

const NEW_FOR: Duration = Duration::from_secs(60);

pub(crate) fn findings(walk: &Walk<'_>, service: &Object) -> Vec<Finding> {
    let mut found = address::of_load_balancer(walk, service);
    let wanted = Labels::new(&service.value()["spec"]["selector"]);
    let has_backends = wanted.iter().next().is_some() && service.str_at("/spec/type") != Some("ExternalName");
    if !has_backends || matches!(walk.goal.until, Until::Address) || !walk.seen.lingering() {
        return found;
    }
    let Some(mut pods) = Need::pods_of(service).and_then(|need| walk.look(need)) else { return found };
    pods.retain(|pod| is_live(pod));
    if pods.is_empty() {
        found.push(nothing_selected(walk, service, wanted));
        return found;
    }
    found.extend(unknown_ports(service, &pods));
    if !pods.iter().any(|pod| is_ready(pod)) {
        let mut broken = group::by_cause(service, &pods, |pod| pod::symptoms(walk, pod));
        broken.iter_mut().for_each(|finding| finding.cause.insert_str(0, "no selected Pod is ready: "));
        found.extend(broken);
    } else if found.is_empty() {
        found.extend(unlisted(walk, service));
    }
    found
}

/// Some Pods are ready, and no EndpointSlice has them.
fn unlisted(walk: &Walk<'_>, service: &Object) -> Option<Finding> {
    let slices = Need::endpoint_slices_of(service);
    let is_ready = |endpoint: &Value| endpoint["conditions"]["ready"] != false;
    let is_served = walk.seen.objects(&slices).any(|slice| slice.list_at("/endpoints").iter().any(is_ready));
    (walk.seen.is_synced(&slices) && !is_served && walk.has_paused(controller::PATIENCE))
        .then(|| controller::silent(service, "its Pods are ready, but no controller has made them its endpoints"))
}

/// A question, because the Pods may well be created after the Service.
fn nothing_selected(walk: &Walk<'_>, service: &Object, wanted: Labels<'_>) -> Finding {
    let selector = Selector::from_labels(wanted);
    let namespace = service.namespace().unwrap_or_default();
    let elsewhere = walk.look(Need::new("v1", "Pod", None, Filter::Labels(selector.clone())).once());
    let elsewhere: Vec<_> = elsewhere.into_iter().flatten().filter(|pod| is_live(pod)).collect();
    let namespaces: BTreeSet<_> =
        elsewhere.iter().filter_map(|pod| pod.namespace()).filter(|it| *it != namespace).collect();
    let mut nearby = walk.list("v1", "Pod", service.namespace()).unwrap_or_default();
    nearby.retain(|pod| pod.label("job-name").is_none());
    let services = walk.list("v1", "Service", service.namespace()).unwrap_or_default();
    let schedules = walk.list("batch/v1", "CronJob", service.namespace()).unwrap_or_default();
    let is_selected =
        |it: &&Object| template::of(it).is_some_and(|it| selector.matches(Labels::new(&it["metadata"]["labels"])));
    if let Some(schedule) = schedules.into_iter().find(is_selected) {
        return Finding::new(Level::Note, format!("it has Pods only while CronJob \"{}\" runs", schedule.name()));
    }
    let near = near_miss(wanted, &nearby, &services);
    // The workload of a new Service may be waiting for a migration, or for the Service.
    let is_new =
        walk.goal.age(walk.seen, service.str_at("/metadata/creationTimestamp")).is_some_and(|age| age < NEW_FOR);
    let is_usual = is_new && !walk.goal.endpoints_required && !near.as_ref().is_some_and(|it| it.is_typo);

    let mut questions = Vec::new();
    if let Some(NearMiss { labels, pods, .. }) = near {
        questions.push(format!("Did you mean {labels} ({})?", count(pods, "Pod")));
    }
    if !namespaces.is_empty() {
        let namespaces = quoted(namespaces);
        questions.push(format!("Should the Service be in namespace {namespaces}, where Pods have these labels?"));
    }
    if questions.is_empty() {
        questions.push("Are its Pods yet to be created?".to_owned());
    }
    let cause = format!("no Pod in namespace \"{namespace}\" matches the selector {selector}. {}", questions.join(" "));
    Finding::new(if is_usual { Level::Note } else { Level::Warning }, cause)
        .next(kubectl(service, "get pods --show-labels"))
}

pub(crate) struct NearMiss {
    /// The selector as it would have to be.
    pub labels: String,
    pub pods: usize,
    /// It is only misspelt.
    pub is_typo: bool,
}

/// The selector that takes the fewest corrections to match some Pods. Those that another of the `services` tells apart
/// by the very labels that differ, as a canary's are, were not meant.
pub(crate) fn near_miss(wanted: Labels<'_>, pods: &[&Object], services: &[&Object]) -> Option<NearMiss> {
    let mut candidates = BTreeMap::<_, usize>::new();
    for actual in pods.iter().filter(|pod| is_live(pod)).map(|pod| pod.labels()) {
        let Some((rank, labels)) = corrected(wanted, actual) else { continue };
        let differing = || wanted.iter().filter(|(key, value)| actual.get(key) != Some(value));
        let is_misspelt = differing().all(|(key, value)| {
            actual
                .iter()
                .any(|(name, found)| (name == key && is_typo(found, value)) || (found == value && is_typo(name, key)))
        });
        let has_own_service = services.iter().any(|other| {
            selector_of(other).is_some_and(|it| it.matches(actual))
                && differing().all(|(key, _)| other.value()["spec"]["selector"].get(key).is_some())
        });
        if is_misspelt || !has_own_service {
            *candidates.entry((!is_misspelt, rank, labels)).or_default() += 1;
        }
    }
    candidates.into_iter().next().map(|((is_other, _, labels), pods)| NearMiss { labels, pods, is_typo: !is_other })
}

/// The selector as it would have to be for these labels, with a rank. `None` unless it is close already.
fn corrected(wanted: Labels<'_>, actual: Labels<'_>) -> Option<((usize, usize), String)> {
    let (mut exact, mut slips, mut others) = (0, 0, 0);
    let mut pairs = Vec::new();
    for (key, value) in wanted.iter() {
        let other_value = actual.get(key).map(|found| (key, found));
        let other_key = actual.iter().find(|(name, found)| *found == value && is_similar(name, key));
        let slip = other_value.filter(|(_, found)| is_similar(found, value)).or(other_key);
        match slip {
            Some(pair) if pair == (key, value) => exact += 1,
            Some(_) => slips += 1,
            None => others += 1,
        }
        pairs.extend(slip.or(other_value).map(|(key, value)| format!("{key}={value}")));
    }
    let is_close = (others == 0 && slips > 0) || (others == 1 && slips == 0 && exact > 0);
    is_close.then(|| ((others, slips), pairs.join(",")))
}

/// A Pod without the named port is left out of that port's endpoints, however ready it is.
pub(crate) fn unknown_ports(service: &Object, pods: &[&Object]) -> Vec<Finding> {
    let ports: Vec<&Value> = pods.iter().flat_map(|pod| ports(pod)).collect();
    let describe = |port: &&Value| match port["name"].as_str() {
        Some(name) => format!("\"{name}\" ({})", plain(&port["containerPort"])),
        None => plain(&port["containerPort"]),
    };
    let existing: BTreeSet<_> = ports.iter().map(describe).collect();
    let existing = if existing.is_empty() { "none".to_owned() } else { list(existing) };
    let names = service.list_at("/spec/ports").iter().filter_map(|port| port["targetPort"].as_str());
    names
        .filter(|name| !ports.iter().any(|port| port["name"] == *name))
        .map(|name| {
            Finding::new(Level::Stuck, format!("no selected Pod has a port named \"{name}\"; they have {existing}"))
                .next("correct the Service's targetPort, or give the container's port that name")
        })
        .collect()
}
