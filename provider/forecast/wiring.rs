//! Objects that miss each other: a Service and its Pods, a probe and its port, an Ingress and its backend, an autoscaler
//! and its target.

use serde_json::Value;

use super::{Change, Code, Forecast, Lookup, PlannedCluster, about, ports, references, side_effects};
use crate::{
    diagnosis::{
        network::service::near_miss,
        pod::probe,
        reference::missing_object,
        wording::{items, list, plain, text},
    },
    object::{Gvk, Labels, Object, ObjectRef, Selector, scope::Scope, template},
    property::value::contains_unknown,
    readiness::{Finding, Level, backend, pod},
};

/// Parts of the labels that a controller gives its Pods, and that no template shows.
const ADDED_LABELS: [&str; 5] = ["pod-name", "pod-index", "-hash", "job-", "controller-uid"];

pub(super) fn of_service(service: &Object, cluster: &PlannedCluster<'_>) -> Option<Vec<Forecast>> {
    let mut wanted = service.at("/spec/selector").filter(|it| !contains_unknown(it))?.as_object()?.clone();
    wanted.retain(|key, _| !ADDED_LABELS.iter().any(|part| key.contains(part)));
    if wanted.is_empty() || service.str_at("/spec/type") == Some("ExternalName") || !cluster.is_whole {
        return None;
    }
    let (wanted, namespace) = (Value::Object(wanted), service.namespace());
    let selector = Selector::from_labels(Labels::new(&wanted));
    // What the run declares settles most Services without a request.
    let kinds =
        template::WORKLOADS.iter().chain(&[("v1", "Pod"), ("apps/v1", "ReplicaSet"), ("v1", "ReplicationController")]);
    let planned = kinds.flat_map(|(version, kind)| cluster.planned.of_kind(&Gvk::new(version, kind), namespace));
    let planned: Vec<_> = planned.flat_map(|it| [&*it.object].into_iter().chain(it.admitted())).collect();
    let is_meshed = cluster.planned.namespace(namespace).is_some_and(|it| ports::gets_sidecar(&it.object));
    let judge =
        |pods: &[Object]| ports::findings(service, pods).map(|found| if is_meshed { Vec::new() } else { found });
    let is_open = |it: &&Object| {
        template::of(it).is_none_or(|it| {
            !it.is_object() || !it["metadata"].is_object() || contains_unknown(&it["metadata"]["labels"])
        })
    };
    if planned.iter().any(is_open) || judge(&selected(&planned, &selector)).is_some_and(|it| it.is_empty()) {
        return None;
    }
    let any_pod = ObjectRef::new(Gvk::new("v1", "Pod"), namespace, "");
    if cluster.planned.hides_pods(namespace) || side_effects::may_create(cluster.planned, &any_pod) {
        return None;
    }
    let lists: Vec<_> =
        template::WORKLOADS.iter().map(|(version, kind)| cluster.list(version, kind, namespace)).collect();
    let (pods, mut all) = (cluster.live("v1", "Pod", namespace), planned.clone());
    let is_replaced =
        |pod: &Object| planned.iter().any(|it| cluster.pods_of(it).iter().any(|own| own.name() == pod.name()));
    // A running Pod may have been given labels that its template lacks.
    let is_selected = |pod: &&Object| pod::is_live(pod) && selector.matches(pod.labels());
    let running: Vec<_> = pods?.into_iter().filter(is_selected).collect();
    let is_relabelled = selected(&planned, &selector).is_empty();
    all.extend(running.into_iter().filter(|pod| is_relabelled || !is_replaced(pod)));
    all.extend(lists.into_iter().collect::<Option<Vec<_>>>()?.concat());
    if let Some(findings) = judge(&selected(&all, &selector)) {
        return Some(about(service, Code::ServicePort, "serve", findings));
    }
    let nearby = selected(&all, &Selector::default());
    let cause = format!("no Pod in namespace \"{}\" matches the selector {selector}", namespace.unwrap_or_default());
    let finding = match near_miss(Labels::new(&wanted), &nearby.iter().collect::<Vec<_>>()) {
        Some((labels, _)) => Finding::new(Level::Stuck, format!("{cause}. Did you mean {labels}?"))
            .next("correct the selector, or the labels of the Pod template"),
        // They may be another stack's.
        None => Finding::new(Level::Warning, format!("{cause}, and this run declares none that does"))
            .next("declare its Pods, or correct the selector"),
    };
    (!side_effects::may_update(cluster.planned, &any_pod))
        .then(|| about(service, Code::ServiceSelector, "serve", [finding]))
}

/// The templates that match, each as a Pod.
fn selected(workloads: &[&Object], selector: &Selector) -> Vec<Object> {
    let templates = workloads.iter().filter_map(|it| template::of(it));
    templates.filter(|it| selector.matches(Labels::new(&it["metadata"]["labels"]))).cloned().map(Object::new).collect()
}

pub(super) fn of_probes(workload: &Object) -> Vec<Finding> {
    // A Job is done when its Pods end, whether or not they were ever ready.
    let gate = if workload.gvk().group == "batch" { Level::Warning } else { Level::Stuck };
    let mut found = Vec::new();
    for container in template::containers(template::spec(workload)).filter(|it| !contains_unknown(&it["ports"])) {
        // A liveness probe that cannot run is passed over, and the others never pass.
        for (kind, level) in [("startup", gate), ("readiness", gate), ("liveness", Level::Warning)] {
            let is_known = !contains_unknown(&container[format!("{kind}Probe")]);
            found.extend(probe::unknown_port(container, kind).filter(|_| is_known).map(|it| Finding { level, ..it }));
        }
    }
    found
}

pub(super) fn of_ingress(change: &Change, cluster: &PlannedCluster<'_>) -> Vec<Forecast> {
    let ingress = &*change.object;
    let backends = backend::all(ingress).filter_map(|it| of_backend(it, ingress.namespace(), cluster));
    let mut found = about(ingress, Code::IngressBackend, "serve", backends);
    let (pointer, version) = ("/spec/ingressClassName", "networking.k8s.io/v1");
    let name = ingress.str_at(pointer).filter(|_| change.changes(pointer)).unwrap_or_default();
    // Some controllers serve a class that has no object.
    let is_served =
        |it: &&Object| it.str_at(pointer) == Some(name) && !it.list_at("/status/loadBalancer/ingress").is_empty();
    let class = references::class(cluster, (version, "IngressClass"), "ingressClassName", name).filter(|_| {
        cluster.live(version, "Ingress", ingress.namespace()).is_some_and(|all| !all.iter().any(is_served))
    });
    found.extend(about(ingress, Code::MissingClass, "serve", class));
    found
}

fn of_backend(backend: &Value, namespace: Option<&str>, cluster: &PlannedCluster<'_>) -> Option<Finding> {
    let name = backend["name"].as_str().filter(|_| !contains_unknown(backend))?;
    let service = match cluster.get("v1", "Service", namespace, name) {
        Lookup::Unknown => return None,
        Lookup::Found(service) => service,
        Lookup::Absent => {
            let beside = cluster.planned.of_kind(&Gvk::new("v1", "Service"), namespace);
            let finding = missing_object("Service", name, "a backend", beside.iter().map(|it| it.object.name()));
            return Some(Finding { cause: backend::absence(backend), ..finding });
        }
    };
    let ports = service.at("/spec/ports").filter(|it| !contains_unknown(it)).map(items)?;
    let describe = |it: &Value| match it["name"].as_str() {
        Some(name) => format!("\"{name}\" ({})", plain(&it["port"])),
        None => plain(&it["port"]),
    };
    let finding = Finding::new(Level::Stuck, backend::lacking_port(backend, service)?);
    Some(finding.next(format!("use a port that it has: {}", list(ports.iter().map(describe)))))
}

pub(super) fn of_autoscaler(autoscaler: &Object, cluster: &PlannedCluster<'_>) -> Option<Finding> {
    let target = autoscaler.at("/spec/scaleTargetRef").filter(|it| !contains_unknown(it))?;
    let [version, kind, name] = ["apiVersion", "kind", "name"].map(|key| text(&target[key]));
    let (gvk, namespace) = (Gvk::new(version, kind), autoscaler.namespace());
    if kind == "DaemonSet" && Scope::built_in(&gvk).is_some() {
        return Some(Finding::new(Level::Stuck, "a DaemonSet has no replicas to scale").next("remove the autoscaler"));
    }
    matches!(cluster.get(version, kind, namespace, name), Lookup::Absent).then(|| {
        let beside = cluster.planned.of_kind(&gvk, namespace);
        missing_object(kind, name, "scaleTargetRef", beside.iter().map(|it| it.object.name()))
    })
}
