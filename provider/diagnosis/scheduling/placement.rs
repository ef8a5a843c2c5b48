//! What a Pod's spec says of where it may run, and of what it keeps other Pods from.

use std::{cmp::Ordering, collections::BTreeSet};

use serde_json::Value;

use crate::{
    diagnosis::wording::{items, text},
    object::{Labels, Object, Selector, template},
};

const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";

/// With their protocols. In a template, the ports of the host's network are not yet copied to `hostPort`.
pub(crate) fn host_ports(pod_spec: &Value) -> BTreeSet<(i64, &str)> {
    let field = if pod_spec["hostNetwork"] == true { "containerPort" } else { "hostPort" };
    let ports = template::lasting_containers(pod_spec).flat_map(|it| items(&it["ports"]));
    ports
        .filter_map(|it| Some((it[field].as_i64().filter(|port| *port > 0)?, it["protocol"].as_str().unwrap_or("TCP"))))
        .collect()
}

pub(crate) fn is_for_one_pod(claim: &Object) -> bool {
    claim.list_at("/spec/accessModes").iter().any(|mode| mode == "ReadWriteOncePod")
}

/// The required terms of `podAffinity` or `podAntiAffinity`. One without a selector matches no Pod.
pub(crate) fn pod_terms<'a>(pod_spec: &'a Value, kind: &str) -> impl Iterator<Item = (&'a Value, Selector)> + use<'a> {
    let required = items(&pod_spec["affinity"][kind][REQUIRED]).iter();
    required.filter_map(|term| Some((term, Selector::from_label_selector(term.get("labelSelector")?).ok()?)))
}

/// Those of the required node affinity, of which one must hold.
pub(crate) fn node_terms(pod_spec: &Value) -> &[Value] {
    items(&pod_spec["affinity"]["nodeAffinity"][REQUIRED]["nodeSelectorTerms"])
}

/// Whether a term of a Pod's affinity is about other namespaces too.
pub(crate) fn looks_elsewhere(term: &Value) -> bool {
    !items(&term["namespaces"]).is_empty() || !term["namespaceSelector"].is_null()
}

pub(crate) fn hard_spreads(pod_spec: &Value) -> impl Iterator<Item = &Value> + Clone {
    items(&pod_spec["topologySpreadConstraints"]).iter().filter(|it| it["whenUnsatisfiable"] == "DoNotSchedule")
}

/// By its node selector and affinity. In doubt it does.
pub(crate) fn selects(pod_spec: &Value, node: &Object) -> bool {
    Selector::from_labels(Labels::new(&pod_spec["nodeSelector"])).matches(node.labels())
        && (node_terms(pod_spec).is_empty() || node_terms(pod_spec).iter().any(|term| term_holds(term, node)))
}

/// For a term of a Pod's or a volume's node affinity.
pub(crate) fn term_holds(term: &Value, node: &Object) -> bool {
    let holds = |rule: &Value, found: Option<&str>| {
        let values = items(&rule["values"]);
        let order = || Some(found?.parse::<i64>().ok()?.cmp(&text(values.first()?).parse().ok()?));
        match text(&rule["operator"]) {
            "In" => values.iter().any(|it| it.as_str() == found),
            "NotIn" => values.iter().all(|it| it.as_str() != found),
            "Exists" => found.is_some(),
            "DoesNotExist" => found.is_none(),
            "Gt" => order() == Some(Ordering::Greater),
            "Lt" => order() == Some(Ordering::Less),
            _ => true,
        }
    };
    items(&term["matchExpressions"]).iter().all(|it| holds(it, node.label(text(&it["key"]))))
        && items(&term["matchFields"]).iter().all(|it| holds(it, Some(node.name())))
}

/// By its name, its labels and its taints.
pub(crate) fn admits(pod_spec: &Value, node: &Object) -> bool {
    let is_open = match text(&pod_spec["nodeName"]) {
        "" => repelling(pod_spec, node).next().is_none(),
        name => name == node.name() && repelling(pod_spec, node).all(|it| it["effect"] != "NoExecute"),
    };
    is_open && selects(pod_spec, node)
}

/// The node's taints that keep the Pod off it.
pub(crate) fn repelling<'a>(pod_spec: &'a Value, node: &'a Object) -> impl Iterator<Item = &'a Value> {
    let is_tolerated = |taint| items(&pod_spec["tolerations"]).iter().any(|it| tolerates(it, taint));
    node.list_at("/spec/taints").iter().filter(move |it| it["effect"] != "PreferNoSchedule" && !is_tolerated(it))
}

/// Kubernetes itself sets such a taint, for a state of the node that may pass.
pub(crate) fn is_of_ill_health(taint: &Value) -> bool {
    text(&taint["key"]).starts_with("node.kubernetes.io/")
}

fn tolerates(toleration: &Value, taint: &Value) -> bool {
    let fits = |field: &str| text(&toleration[field]).is_empty() || toleration[field] == taint[field];
    let is_by_value = matches!(text(&toleration["operator"]), "" | "Equal");
    fits("key") && fits("effect") && (!is_by_value || text(&toleration["value"]) == text(&taint["value"]))
}

/// Whether it holds what it has on a node.
pub(crate) fn is_placed(pod: &Object) -> bool {
    pod.at("/spec/nodeName").is_some() && !crate::readiness::pod::has_ended(pod)
}
