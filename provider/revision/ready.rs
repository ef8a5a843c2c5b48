//! What `helm --wait` accepts, which is less than our rules ask for. A Release fails for the rest only with good reason.

use std::{sync::Arc, time::Duration};

use jiff::{SignedDuration, Timestamp};
use serde_json::Value;

use crate::{
    object::{Object, annotation::WAIT_FOR},
    readiness::{
        Conclusion, Goal, Need, Snapshot, State, Until, Verdict, annotations, goal::timestamp, liveness, pod,
        rules::Rule, status::is_true, workload,
    },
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

/// Helm's wait for an object, or for a hook. `None` if it has none.
pub fn goal(live: Object, is_hook: bool, timeout: Duration, settings: WaitSettings, now: Timestamp) -> Option<Goal> {
    is_accepted(&Snapshot::new(live.clone()), is_hook)?;
    let mut goal = Goal::new(live, Until::Ready, timeout, now).under(settings);
    goal.rule = Arc::new(AsHelm { own: goal.rule, is_hook });
    Some(goal)
}

/// Helm decides on success. Our own rule says what is missing, and when waiting is in vain.
#[derive(Debug)]
struct AsHelm {
    own: Arc<dyn Rule>,
    is_hook: bool,
}

impl Rule for AsHelm {
    fn needs(&self, goal: &Goal, seen: &Snapshot) -> Vec<Need> {
        match seen.subject().kind() {
            "ReplicaSet" | "ReplicationController" => workload::needs(seen.subject()),
            _ if is_accepted(seen, self.is_hook) == Some(true) => Vec::new(),
            "Deployment" => workload::needs(seen.subject()),
            _ => self.own.needs(goal, seen),
        }
    }

    fn judge(&self, goal: &Goal, seen: &Snapshot) -> Verdict {
        if is_accepted(seen, self.is_hook) == Some(true) {
            return Verdict::ready();
        }
        let own = self.own.judge(goal, seen);
        // A release's timeout may be longer than a Deployment's own deadline.
        let is_slow = seen.subject().conditions().any(|condition| condition.reason == "ProgressDeadlineExceeded");
        match own.state {
            State::Failed if !is_slow => own,
            State::Waiting => Verdict { is_good_enough: false, ..own },
            State::Failed => Verdict { state: State::Waiting, progress: own.summary.clone(), ..own },
            _ if self.is_hook => Verdict {
                findings: own.findings,
                ..Verdict::waiting("Waiting for it to finish", "it has not finished")
            },
            _ => Verdict {
                findings: own.findings,
                ..Verdict::waiting("Waiting as Helm does", "Helm's wait does not accept it")
            },
        }
    }

    fn outlives_object(&self) -> bool {
        self.is_hook || self.own.outlives_object()
    }
}

/// `None` for a kind that Helm does not wait for.
fn is_accepted(seen: &Snapshot, is_hook: bool) -> Option<bool> {
    let (object, gvk) = (seen.subject(), seen.subject().gvk());
    let count = |pointer| object.int_at(pointer).unwrap_or(0);
    let (is_observed, phase) = (workload::is_observed(object), object.str_at("/status/phase"));
    let is_on_delete = object.str_at("/spec/updateStrategy/type") == Some("OnDelete");
    Some(match (gvk.group.as_str(), gvk.kind.as_str()) {
        ("batch", "Job") if is_hook => is_true(object, "Complete"),
        ("", "Pod") => phase == Some("Succeeded") || !is_hook && pod::is_ready(object),
        _ if is_hook => return None,
        ("batch", "Job") => {
            workload::job_failure(object).is_none() && count("/status/succeeded") >= count("/spec/completions")
        }
        ("", "PersistentVolumeClaim") => phase == Some("Bound"),
        ("", "Service") => {
            object.str_at("/spec/type") != Some("LoadBalancer")
                || ["/spec/externalIPs", "/status/loadBalancer/ingress"].iter().any(|it| !object.list_at(it).is_empty())
        }
        ("apiextensions.k8s.io", "CustomResourceDefinition") => {
            is_true(object, "Established") || object.condition("NamesAccepted").is_some_and(|it| !it.is_true())
        }
        ("apps", "Deployment") => {
            object.bool_at("/spec/paused") == Some(true) || is_observed && has_enough_new_pods(seen)
        }
        ("apps", "DaemonSet") => {
            let nodes = count("/status/desiredNumberScheduled");
            let spare = share(object.at("/spec/updateStrategy/rollingUpdate/maxUnavailable"), nodes, true);
            is_observed
                && (is_on_delete
                    || count("/status/updatedNumberScheduled") == nodes
                        && count("/status/numberReady") >= nodes - spare)
        }
        ("apps", "StatefulSet") => {
            let (replicas, partition) = (count("/spec/replicas"), workload::partition(object));
            let is_rolled_out = count("/status/updatedReplicas") >= replicas - partition
                && (partition > 0 || object.at("/status/currentRevision") == object.at("/status/updateRevision"));
            is_observed && (is_on_delete || is_rolled_out && count("/status/readyReplicas") == replicas)
        }
        ("apps", "ReplicaSet") | ("", "ReplicationController") => {
            is_observed && workload::selected_pods(seen).all(pod::is_ready)
        }
        _ => return None,
    })
}

fn has_enough_new_pods(seen: &Snapshot) -> bool {
    let deployment = seen.subject();
    let count = |pointer| deployment.int_at(pointer).unwrap_or(0);
    let (replicas, rolling) = (count("/spec/replicas"), deployment.at("/spec/strategy/rollingUpdate"));
    let spare = rolling.map_or(0, |it| {
        let (unavailable, surge) =
            (share(it.get("maxUnavailable"), replicas, false), share(it.get("maxSurge"), replicas, true));
        unavailable.max((surge == 0).into())
    });
    let counter = workload::current_replica_set(seen)
        .or((count("/status/replicas") == count("/status/updatedReplicas")).then_some(deployment));
    counter.and_then(|it| it.int_at("/status/readyReplicas")).unwrap_or(0) >= replicas - spare
}

/// A number, or a percentage of the whole.
fn share(amount: Option<&Value>, whole: i64, rounds_up: bool) -> i64 {
    let hundredths = |it: &Value| Some(it.as_str()?.strip_suffix('%')?.parse::<i64>().ok()?.saturating_mul(whole));
    let part = |it: &Value| Some(hundredths(it)?.saturating_add(if rounds_up { 99 } else { 0 }) / 100);
    amount.and_then(|it| it.as_i64().or_else(|| part(it))).unwrap_or(0)
}

/// Whether a container of the object's current Pods has crashed lately, or its new liveness probe is about to kill it.
pub fn is_crashing(goal: &Goal, conclusion: &Conclusion) -> bool {
    let is_recent_failure = |run: &Value| {
        let ended = timestamp(run["terminated"]["finishedAt"].as_str());
        run["terminated"]["exitCode"] != 0 && ended.is_some_and(|ended| goal.began.duration_since(ended) < RECENT)
    };
    let has_crashed = |status: &Value| {
        status["state"]["waiting"]["reason"] == "CrashLoopBackOff"
            || is_recent_failure(&status["state"])
            || is_recent_failure(&status["lastState"])
    };
    workload::current_pods(&conclusion.seen).into_iter().any(|it| {
        pod::with_status(it).any(|(_, status)| has_crashed(status))
            || liveness::checks(goal, &conclusion.seen, it).iter().any(|(_, check)| *check == liveness::Check::Failing)
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn helm_accepts_a_workload_with_as_many_pods_unavailable_as_it_allows() {
        let rolling = |unavailable: Value| json!({"rollingUpdate": {"maxUnavailable": unavailable, "maxSurge": 1}});
        let pods = |all, new, ready| json!({"replicas": all, "updatedReplicas": new, "readyReplicas": ready});
        let nodes =
            |all, ready| json!({"desiredNumberScheduled": all, "updatedNumberScheduled": all, "numberReady": ready});
        for (kind, spec, mut status, expected) in [
            ("Deployment", json!({"replicas": 1, "strategy": rolling("25%".into())}), pods(1, 1, 0), false),
            ("Deployment", json!({"replicas": 4, "strategy": rolling("25%".into())}), pods(4, 4, 3), true),
            ("Deployment", json!({"replicas": 1, "strategy": rolling("25%".into())}), pods(2, 1, 1), false),
            ("Deployment", json!({"replicas": 1, "strategy": rolling(1.into())}), pods(1, 1, 0), true),
            ("Deployment", json!({"replicas": 2, "strategy": {"type": "Recreate"}}), pods(2, 2, 1), false),
            ("Deployment", json!({"replicas": 2, "paused": true}), pods(0, 0, 0), true),
            ("DaemonSet", json!({"updateStrategy": rolling(1.into())}), nodes(50, 48), false),
            ("DaemonSet", json!({"updateStrategy": rolling("10%".into())}), nodes(1, 0), true),
            ("StatefulSet", json!({"replicas": 2}), pods(2, 2, 1), false),
            (
                "StatefulSet",
                json!({"replicas": 2, "updateStrategy": {"rollingUpdate": {"partition": 1}}}),
                pods(2, 1, 2),
                true,
            ),
            ("StatefulSet", json!({"replicas": 2, "updateStrategy": {"type": "OnDelete"}}), pods(2, 0, 0), true),
        ] {
            status["observedGeneration"] = 1.into();
            let object = json!({"apiVersion": "apps/v1", "kind": kind, "metadata": {"generation": 1}, "spec": spec, "status": status});
            assert_eq!(
                is_accepted(&Snapshot::new(Object::new(object)), false),
                Some(expected),
                "{kind} {spec} {status}"
            );
        }
    }
}
