//! Where these rules ask for more than `helm --wait` does. A Release fails for that only with good reason.

use jiff::SignedDuration;
use serde_json::Value;

use crate::{
    object::{Object, annotation::WAIT_FOR},
    readiness::{Conclusion, Goal, annotations, goal::timestamp, pod, workload},
    settings::WaitSettings,
};

/// A container that ended with an error this long before the wait began is still crashing.
const RECENT: SignedDuration = SignedDuration::from_secs(15);

/// Whether the user has opted in to these rules for an object of a Release.
pub fn asks_for_more(object: &Object, settings: WaitSettings) -> bool {
    let has = |key| object.annotation(key).is_some_and(|text| !text.is_empty());
    settings.await_all
        || annotations::fail_fast(object).unwrap_or(settings.fail_fast)
        || object.flag(annotations::WAIT_FOR_ENDPOINTS)
        || object.flag(annotations::AWAIT)
        || has(WAIT_FOR)
        || has(annotations::FAIL_IF)
        || has(annotations::MIN_UPTIME_SECONDS)
}

/// Whether Helm is sure to go on waiting for this object while none of its new Pods is ready.
pub fn is_held_up_by(object: &Object) -> bool {
    let is_on_delete = object.str_at("/spec/updateStrategy/type") == Some("OnDelete");
    let needs_one = |count: &str, unavailable: &str| {
        let count = object.int_at(count).unwrap_or(0);
        count > allowed(object.at(unavailable), count)
    };
    match object.kind() {
        "Deployment" => {
            object.bool_at("/spec/paused") != Some(true)
                && needs_one("/spec/replicas", "/spec/strategy/rollingUpdate/maxUnavailable")
        }
        "DaemonSet" => {
            !is_on_delete
                && needs_one("/status/desiredNumberScheduled", "/spec/updateStrategy/rollingUpdate/maxUnavailable")
        }
        "StatefulSet" => !is_on_delete,
        kind => matches!(kind, "Job" | "PersistentVolumeClaim" | "Pod" | "ReplicaSet" | "ReplicationController"),
    }
}

/// `maxUnavailable` as a number, rounded down as for a Deployment.
fn allowed(unavailable: Option<&Value>, count: i64) -> i64 {
    let percent = |it: &Value| it.as_str()?.strip_suffix('%')?.parse::<i64>().ok();
    unavailable.and_then(|it| it.as_i64().or_else(|| Some(percent(it)?.saturating_mul(count) / 100))).unwrap_or(0)
}

/// Whether a container of the object's current Pods has crashed lately.
pub fn is_crashing(goal: &Goal, conclusion: &Conclusion) -> bool {
    let is_recent_failure = |run: &Value| {
        let ended = timestamp(run["terminated"]["finishedAt"].as_str());
        run["terminated"]["exitCode"] != 0 && ended.is_some_and(|ended| goal.began.duration_since(ended) < RECENT)
    };
    workload::current_pods(&conclusion.seen).into_iter().flat_map(pod::with_status).any(|(_, status)| {
        status["state"]["waiting"]["reason"] == "CrashLoopBackOff"
            || is_recent_failure(&status["state"])
            || is_recent_failure(&status["lastState"])
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn helm_passes_a_workload_that_may_have_all_its_pods_unavailable() {
        let rolling = |unavailable: Value| json!({"rollingUpdate": {"maxUnavailable": unavailable}});
        for (kind, spec, nodes, expected) in [
            ("Deployment", json!({"replicas": 1, "strategy": rolling("25%".into())}), 0, true),
            ("Deployment", json!({"replicas": 1, "strategy": rolling(1.into())}), 0, false),
            ("Deployment", json!({"replicas": 1, "strategy": {"type": "Recreate"}}), 0, true),
            ("DaemonSet", json!({"updateStrategy": rolling(1.into())}), 50, true),
            ("DaemonSet", json!({"updateStrategy": rolling(1.into())}), 1, false),
            ("StatefulSet", json!({"updateStrategy": {"type": "OnDelete"}}), 0, false),
            ("Ingress", json!({}), 0, false),
        ] {
            let object = Object::new(json!({"kind": kind, "spec": spec, "status": {"desiredNumberScheduled": nodes}}));
            assert_eq!(is_held_up_by(&object), expected, "{kind} {spec}");
        }
    }
}
