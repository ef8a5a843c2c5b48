//! How much of a resource a Pod asks for, as the scheduler and a ResourceQuota count it. Amounts are in billionths.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::object::{Quantity, json::items, template};

/// Sums of amounts up to this cannot overflow.
const MOST: i128 = 1 << 96;

/// Zero for what is no amount.
pub(crate) fn nanos(quantity: &Value) -> i128 {
    Quantity::from_value(quantity).map_or(0, Quantity::nanos)
}

/// `resource` is a key of a quota, such as `limits.cpu`.
pub(crate) fn share(pod_spec: &Value, resource: &str) -> i128 {
    match resource.split_once('.') {
        _ if matches!(resource, "pods" | "count/pods") => nanos(&1.into()),
        Some(("limits", name)) => total(pod_spec, &["limits"], name),
        Some(("requests", name)) => requested(pod_spec, name),
        _ => requested(pod_spec, resource),
    }
}

/// In a template, a limit stands in for a request that is absent.
pub(crate) fn requested(pod_spec: &Value, resource: &str) -> i128 {
    total(pod_spec, &["requests", "limits"], resource)
}

/// Those of which it asks for some.
pub(crate) fn resources(pod_spec: &Value) -> BTreeSet<&str> {
    let holders = template::containers(pod_spec).chain([pod_spec]);
    let amounts = holders.flat_map(|it| ["requests", "limits"].map(|side| it["resources"][side].as_object()));
    amounts.flatten().flatten().filter(|(_, amount)| nanos(amount) > 0).map(|(name, _)| name.as_str()).collect()
}

fn total(pod_spec: &Value, sides: &[&str], resource: &str) -> i128 {
    let given = |holder: &Value, sides: &[&str]| {
        sides.iter().find_map(|side| holder["resources"][side].get(resource)).map_or(0, |it| nanos(it).clamp(0, MOST))
    };
    // An init container runs beside the sidecars that come before it.
    let (mut sidecars, mut peak) = (0, 0);
    for container in items(&pod_spec["initContainers"]) {
        match container["restartPolicy"] == "Always" {
            true => sidecars += given(container, sides),
            false => peak = peak.max(sidecars + given(container, sides)),
        }
    }
    let main: i128 = items(&pod_spec["containers"]).iter().map(|it| given(it, sides)).sum();
    let of_containers = peak.max(sidecars + main);
    // The Pod's own limit stands in for its request only if no container has one.
    let own = given(pod_spec, if of_containers == 0 { sides } else { sides.get(..1).unwrap_or(sides) });
    of_containers.max(own)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn sidecars_add_up_and_init_containers_take_turns() {
        let asking = |cpu: i64| json!({"resources": {"requests": {"cpu": cpu}}});
        let sidecar = json!({"restartPolicy": "Always", "resources": {"limits": {"cpu": 2}}});
        for (pod, expected) in [
            (json!({"containers": [asking(1), asking(3)], "initContainers": [asking(3), asking(3)]}), 4),
            (json!({"containers": [asking(1)], "initContainers": [sidecar]}), 3),
            (json!({"containers": [asking(1)], "initContainers": [sidecar, asking(4)]}), 6),
            (json!({"containers": [asking(1)], "initContainers": [asking(4), sidecar]}), 4),
            (json!({"containers": [asking(1)], "resources": {"requests": {"cpu": 5}}}), 5),
            (json!({"containers": [asking(1)], "resources": {"limits": {"cpu": 5}}}), 1),
            (json!({"containers": [{}], "resources": {"limits": {"cpu": 5}}}), 5),
        ] {
            assert_eq!(share(&pod, "requests.cpu"), nanos(&expected.into()), "{pod}");
        }
    }
}
