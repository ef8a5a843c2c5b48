//! A Service's target ports, set against the Pods that it selects.

use std::collections::BTreeSet;

use serde_json::{Map, Value};

use crate::{
    diagnosis::{
        network::service::unknown_ports,
        pod::probe,
        wording::{items, list, text},
    },
    object::{Labels, Object},
    property::value::contains_unknown,
    readiness::{Finding, Level, pod},
};

/// Where a trimmed copy has what [`mentioned`] has found in a container.
pub(super) const MENTIONED: &str = "mentionedPorts";

/// `None` without Pods.
pub(super) fn findings(service: &Object, pods: &[Object]) -> Option<Vec<Finding>> {
    pods.first()?;
    let containers: Vec<_> = pods.iter().flat_map(|it| it.list_at("/spec/containers")).collect();
    let is_open = |it: &Value| !it.is_object() || contains_unknown(&it["ports"]);
    let may_gain_ports = |it: &Object| gets_sidecar(it) || pod::containers(it).any(is_open);
    if containers.is_empty() || pods.iter().any(may_gain_ports) || contains_unknown(&service.value()["spec"]["ports"]) {
        return Some(Vec::new());
    }
    let mut found = unknown_ports(service, &pods.iter().collect::<Vec<_>>());
    // Its other ports serve.
    if found.len() < service.list_at("/spec/ports").len() {
        found.iter_mut().for_each(|finding| finding.level = Level::Warning);
    }
    if containers.iter().all(|it| !items(&it["ports"]).is_empty()) {
        found.extend(undeclared(service, pods));
    }
    Some(found)
}

/// A container can listen on a port that it does not declare, so this holds only if nothing at all matches.
fn undeclared(service: &Object, pods: &[Object]) -> Option<Finding> {
    let targets: BTreeSet<_> = service.list_at("/spec/ports").iter().map(target).collect::<Option<_>>()?;
    let declared: BTreeSet<_> =
        pods.iter().flat_map(pod::ports).filter_map(|it| it["containerPort"].as_i64()).collect();
    let hinted = pods.iter().flat_map(pod::containers).flat_map(|container| items(&container[MENTIONED]));
    let known: BTreeSet<_> = hinted.filter_map(Value::as_i64).chain(declared.iter().copied()).collect();
    let is_slip =
        !targets.is_empty() && targets.is_disjoint(&known) && service.str_at("/spec/clusterIP") != Some("None");
    is_slip.then(|| {
        let cause = format!("no selected container declares port {}; they have {}", list(targets), list(declared));
        Finding::new(Level::Warning, cause).next("correct the Service's targetPort, or declare that port")
    })
}

/// Of one of a Service's ports, unless it is a name.
pub(super) fn target(port: &Value) -> Option<i64> {
    Some(&port["targetPort"]).filter(|it| !it.is_null()).unwrap_or(&port["port"]).as_i64()
}

/// The ports that a container probes, or is told of.
pub(super) fn mentioned(container: &Map<String, Value>) -> Vec<u16> {
    let probes = container.iter().filter(|(key, _)| key.ends_with("Probe"));
    let probed = probes.filter_map(|(_, it)| u16::try_from(probe::port(it)?.as_u64()?).ok());
    told(container).into_iter().chain(probed).collect()
}

/// For a flag or a variable.
pub(super) fn is_about_port(name: &str) -> bool {
    name == "-p" || ["port", "addr", "listen", "bind"].iter().any(|it| name.to_lowercase().contains(it))
}

/// As in `--metrics-bind-address=:8443` and `PORT=3000`.
pub(super) fn told(container: &Map<String, Value>) -> Vec<u16> {
    let list = |key: &str| container.get(key).map_or(&[][..], items).iter();
    let words: Vec<_> = list("command").chain(list("args")).map(text).collect();
    let arguments = words.iter().copied().zip(words.iter().copied().skip(1).chain([""]));
    let variables = list("env").map(|it| (text(&it["name"]), text(&it["value"])));
    let telling = arguments.chain(variables).filter(|(name, _)| is_about_port(name)).flat_map(<[_; 2]>::from);
    telling.flat_map(|it| it.split(|c: char| !c.is_ascii_digit())).filter_map(|it| it.parse().ok()).collect()
}

/// For a Pod or a Namespace. A mesh's sidecar brings ports of its own.
pub(super) fn gets_sidecar(object: &Object) -> bool {
    let marks = ["labels", "annotations"].map(|it| Labels::new(&object.value()["metadata"][it]));
    marks.into_iter().flat_map(Labels::iter).any(|(key, _)| asks_for_sidecar(key))
}

pub(super) fn asks_for_sidecar(key: &str) -> bool {
    key.ends_with("inject") || key.ends_with("injection") || key == "istio.io/rev"
}
