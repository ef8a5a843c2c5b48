//! Which Pods a ResourceQuota counts.

use serde_json::Value;

use crate::{
    diagnosis::scheduling::demand::requested,
    object::{
        Object,
        json::{items, text},
    },
    property::value::contains_unknown,
};

/// In doubt they do not: a LimitRange or a default PriorityClass can move a Pod into another scope.
pub(super) fn cover(quota: &Object, pod_spec: &Value) -> bool {
    let named = quota.list_at("/spec/scopes").iter().map(|name| (text(name), &Value::Null));
    let selected = quota.list_at("/spec/scopeSelector/matchExpressions").iter().map(|it| (text(&it["scopeName"]), it));
    let is_known = ["scopes", "scopeSelector"].iter().all(|it| !contains_unknown(&quota.value()["spec"][it]));
    is_known && named.chain(selected).all(|(scope, rule)| holds(scope, rule, pod_spec))
}

fn holds(scope: &str, rule: &Value, pod_spec: &Value) -> bool {
    let (deadline, class) = (&pod_spec["activeDeadlineSeconds"], &pod_spec["priorityClassName"]);
    match scope {
        "Terminating" => deadline.is_number(),
        "NotTerminating" => deadline.is_null(),
        "NotBestEffort" => ["cpu", "memory"].iter().any(|it| requested(pod_spec, it) > 0),
        "PriorityClass" if !text(class).is_empty() && !contains_unknown(class) => match text(&rule["operator"]) {
            "In" => items(&rule["values"]).contains(class),
            "NotIn" => !items(&rule["values"]).contains(class),
            operator => operator != "DoesNotExist",
        },
        _ => false,
    }
}
