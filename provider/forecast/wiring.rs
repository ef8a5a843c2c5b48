//! Objects that miss each other: a Service and its Pods, an Ingress and its backend, an autoscaler and its target.

use serde_json::Value;

use super::{
    Change, Code, Forecast, Lookup, PlannedCluster, about,
    absence::{self, Absence},
    ports, references,
    side_effects::{self, Maker},
};
use crate::{
    diagnosis::{
        network::service::near_miss,
        wording::{items, list, plain, text},
    },
    object::{Gvk, Labels, Object, ObjectRef, Selector, scope::Scope, template},
    property::value::{contains_unknown, is_unknown},
    readiness::{Finding, Level, backend, pod},
};

/// Parts of the labels that a controller gives its Pods, and that no template shows.
const ADDED_LABELS: [&str; 5] = ["pod-name", "pod-index", "-hash", "job-", "controller-uid"];

pub(super) fn of_service(service: &Object, cluster: &PlannedCluster<'_>) -> Option<Vec<Forecast>> {
    let mut wanted = service.at("/spec/selector").filter(|it| !contains_unknown(it))?.as_object()?.clone();
    wanted.retain(|key, _| !ADDED_LABELS.iter().any(|part| key.contains(part)));
    if wanted.is_empty()
        || service.str_at("/spec/type") == Some("ExternalName")
        || !(cluster.is_whole || cluster.planned.has_ended)
    {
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
    if judge(&selected(&planned, &selector)).is_some_and(|it| it.is_empty()) {
        return None;
    }
    let may_match = |it: &&Object| {
        let pod = template::of(it).unwrap_or(&it.value()["spec"]);
        let labels = &pod["metadata"]["labels"];
        [pod, &pod["metadata"], labels].into_iter().any(is_unknown)
            || (contains_unknown(labels)
                && Labels::new(&wanted)
                    .iter()
                    .all(|(key, value)| labels[key] == value || contains_unknown(&labels[key])))
    };
    let is_hidden = !cluster.is_whole || planned.iter().any(may_match) || cluster.planned.hides_pods(namespace);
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
        return (!is_hidden).then(|| about(service, Code::ServicePort, "serve", findings));
    }
    all.retain(|it| it.gvk().group != "batch");
    let (nearby, services) = (selected(&all, &Selector::default()), cluster.list("v1", "Service", namespace));
    let near = near_miss(Labels::new(&wanted), &nearby.iter().collect::<Vec<_>>(), &services.unwrap_or_default());
    let maker = side_effects::of_pods(cluster, service, &wanted).max(is_hidden.then_some(Maker::Likely));
    let absence = Absence::unless(maker, near.as_ref().is_some_and(|it| it.is_typo))?;
    let cause = format!("no Pod in namespace \"{}\" matches the selector {selector}", namespace.unwrap_or_default());
    let mut declared = cluster.planned.all().map(|it| &*it.object);
    let astray = declared.find(|it| !selected(&[it], &selector).is_empty()).and_then(Object::namespace);
    let finding = match (near, astray) {
        (Some(near), _) => Finding::new(Level::Stuck, format!("{cause}. Did you mean {}?", near.labels))
            .next("correct the selector, or the labels of the Pod template"),
        (None, Some(other)) => {
            Finding::new(Level::Warning, format!("{cause}, and this run declares such Pods in \"{other}\""))
                .next("put the Service and its Pods in one namespace")
        }
        // They may be another stack's.
        (None, None) => Finding::new(Level::Warning, format!("{cause}, and this run declares none that does"))
            .next("declare its Pods, or correct the selector"),
    };
    Some(vec![absence.forecast(service, Code::ServiceSelector, "serve", finding)])
}

/// The templates that match, each as a Pod.
fn selected(workloads: &[&Object], selector: &Selector) -> Vec<Object> {
    let templates = workloads.iter().filter_map(|it| template::of(it));
    templates.filter(|it| selector.matches(Labels::new(&it["metadata"]["labels"]))).cloned().map(Object::new).collect()
}

pub(super) fn of_ingress(change: &Change, cluster: &PlannedCluster<'_>) -> Vec<Forecast> {
    let ingress = &*change.object;
    let mut found: Vec<_> = backend::all(ingress).filter_map(|it| of_backend(it, ingress, cluster)).collect();
    let (pointer, version) = ("/spec/ingressClassName", "networking.k8s.io/v1");
    let name = ingress.str_at(pointer).filter(|_| change.changes(pointer)).unwrap_or_default();
    // Some controllers serve a class that has no object.
    let is_served =
        |it: &&Object| it.str_at(pointer) == Some(name) && !it.list_at("/status/loadBalancer/ingress").is_empty();
    let class = references::class(cluster, ingress, (version, "IngressClass"), "ingressClassName", name).filter(|_| {
        cluster.live(version, "Ingress", ingress.namespace()).is_some_and(|all| !all.iter().any(is_served))
    });
    found.extend(class.map(|(absence, it)| absence.forecast(ingress, Code::MissingClass, "serve", it)));
    found
}

fn of_backend(backend: &Value, ingress: &Object, cluster: &PlannedCluster<'_>) -> Option<Forecast> {
    let name = backend["name"].as_str().filter(|_| !contains_unknown(backend))?;
    let Lookup::Found(service) = cluster.get("v1", "Service", ingress.namespace(), name) else {
        let target = ObjectRef::new(Gvk::new("v1", "Service"), ingress.namespace(), name);
        let absence = Absence::of(cluster, ingress, &target, || None)?;
        let finding = Finding { cause: backend::absence(backend), ..absence::finding(cluster, &target, "a backend") };
        return Some(absence.forecast(ingress, Code::IngressBackend, "serve", finding));
    };
    let ports = service.at("/spec/ports").filter(|it| !contains_unknown(it)).map(items)?;
    let describe = |it: &Value| match it["name"].as_str() {
        Some(name) => format!("\"{name}\" ({})", plain(&it["port"])),
        None => plain(&it["port"]),
    };
    let finding = Finding::new(Level::Stuck, backend::lacking_port(backend, service)?);
    let finding = finding.next(format!("use a port that it has: {}", list(ports.iter().map(describe))));
    Some(Forecast::new(ingress.reference(), Code::IngressBackend, "serve", finding))
}

pub(super) fn of_autoscaler(autoscaler: &Object, cluster: &PlannedCluster<'_>) -> Option<Forecast> {
    let target = autoscaler.at("/spec/scaleTargetRef").filter(|it| !contains_unknown(it))?;
    let [version, kind, name] = ["apiVersion", "kind", "name"].map(|key| text(&target[key]));
    let target = ObjectRef::new(Gvk::new(version, kind), autoscaler.namespace(), name);
    let finding = if kind == "DaemonSet" && Scope::built_in(&target.gvk).is_some() {
        Finding::new(Level::Stuck, "a DaemonSet has no replicas to scale").next("remove the autoscaler")
    } else if let Some(absence) = Absence::of(cluster, autoscaler, &target, || None) {
        let finding = absence::finding(cluster, &target, "scaleTargetRef");
        return Some(absence.forecast(autoscaler, Code::AutoscalerTarget, "scale", finding));
    } else {
        unrequested(autoscaler, cluster.planned.change(&target)?, cluster)?
    };
    Some(Forecast::new(autoscaler.reference(), Code::AutoscalerTarget, "scale", finding))
}

/// A utilization is a share of what every container requests.
fn unrequested(autoscaler: &Object, target: &Change, cluster: &PlannedCluster<'_>) -> Option<Finding> {
    let metrics = autoscaler.list_at("/spec/metrics").iter().map(|it| &it["resource"]);
    let by_share = metrics.filter(|it| it["target"]["type"] == "Utilization").map(|it| text(&it["name"]));
    let mut resources = by_share.chain(autoscaler.at("/spec/targetCPUUtilizationPercentage").map(|_| "cpu"));
    let spec = template::spec(target.admitted()?);
    let is_open = !spec["resources"].is_null()
        || contains_unknown(template::spec(&target.object))
        || cluster.planned.touches(&Gvk::new("v1", "LimitRange"), autoscaler.namespace());
    resources.find_map(|resource| {
        let lacks = |it: &&Value| it["resources"]["requests"][resource].is_null();
        let container = template::lasting_containers(spec).find(lacks).filter(|_| cluster.is_whole && !is_open)?;
        let cause =
            format!("container {} requests no {resource}, so its utilization cannot be worked out", container["name"]);
        Some(Finding::new(Level::Warning, cause).next(format!("set resources.requests.{resource}")))
    })
}
