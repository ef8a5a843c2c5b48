//! States that a one-node test cluster cannot be brought into, or not at a chosen moment. The rest is in
//! `tests/cluster/broken.py`.

mod controller;
mod deletion;
mod jobs;
mod layout;
mod network;
mod output;
mod pods;
mod probes;
mod refusals;
mod requests;
mod scheduling;
mod storage;

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use serde_json::{Value, json};

use super::Causes;
use crate::{
    object::{Object, watch::trim},
    readiness::Diagnose,
    readiness::{Finding, Goal, Need, Snapshot, Until, View, workload},
};

const BEGAN: &str = "2026-01-01T12:00:00Z";
const LATER: &str = "2026-01-01T12:01:00Z";
const LONG_BEFORE: &str = "2026-01-01T11:48:00Z";

/// A cluster that answers every need at once. Its first object is the awaited one.
struct Scene {
    objects: Vec<Arc<Object>>,
    until: Until,
    pause: Duration,
    forbidden: &'static [&'static str],
}

impl Scene {
    fn new(objects: impl IntoIterator<Item = Value>) -> Self {
        let objects: Vec<_> = objects.into_iter().map(|value| Arc::new(Object::new(value))).collect();
        let until = if objects[0].is_terminating() { Until::Gone } else { Until::Ready };
        Self { objects, until, pause: Duration::from_secs(60), forbidden: &[] }
    }

    fn paused(self, pause: Duration) -> Self {
        Self { pause, ..self }
    }

    fn forbidding(self, forbidden: &'static [&'static str]) -> Self {
        Self { forbidden, ..self }
    }

    fn goal(&self) -> Goal {
        Goal::new(self.objects[0].clone(), self.until.clone(), Duration::from_secs(120), BEGAN.parse().unwrap())
    }

    fn view(&self, need: &Need) -> View {
        if self.forbidden.contains(&need.gvk.kind.as_str()) {
            return View::Unavailable;
        }
        let is_in_scope = |it: &Object| need.namespace.is_none() || need.namespace.as_deref() == it.namespace();
        let found = self.objects.iter().filter(|it| it.gvk() == need.gvk && is_in_scope(it) && need.filter.matches(it));
        View::Synced(found.map(|it| trim(Object::clone(it))).collect())
    }

    /// The snapshot once nothing more is asked for, and what was asked for beyond a workload's own Pods.
    fn settle(&self) -> (Snapshot, BTreeSet<Need>) {
        let own = workload::needs(&self.objects[0]);
        let mut seen = Snapshot::new(self.objects[0].clone()).paused(self.pause);
        let (mut asked, mut new) = (BTreeSet::new(), own.clone());
        loop {
            for need in new {
                seen = seen.with(need.clone(), self.view(&need));
                asked.insert(need);
            }
            new = Causes.diagnose(&self.goal(), &seen).needs.into_iter().filter(|need| !asked.contains(need)).collect();
            if new.is_empty() {
                asked.retain(|need| !own.contains(need));
                return (seen, asked);
            }
        }
    }

    fn findings(&self) -> Vec<Finding> {
        Causes.diagnose(&self.goal(), &self.settle().0).findings
    }

    /// A line of `cause => next` for each finding.
    fn said(&self) -> String {
        let line = |it: Finding| format!("{} => {}", it.cause, it.next.unwrap_or_default());
        self.findings().into_iter().map(line).collect::<Vec<_>>().join("\n")
    }

    fn causes(&self) -> Vec<String> {
        self.findings().into_iter().map(|finding| finding.cause).collect()
    }
}

fn merged(mut base: Value, more: Value) -> Value {
    match (base.as_object_mut(), more) {
        (Some(fields), Value::Object(more)) => {
            for (key, value) in more {
                let old = fields.remove(&key).unwrap_or_default();
                fields.insert(key, merged(old, value));
            }
            base
        }
        (_, more) => more,
    }
}

fn global(api_version: &str, kind: &str, name: &str, more: Value) -> Value {
    let metadata = json!({"name": name, "uid": format!("uid-{name}"), "creationTimestamp": BEGAN});
    merged(json!({"apiVersion": api_version, "kind": kind, "metadata": metadata}), more)
}

fn object(api_version: &str, kind: &str, name: &str, more: Value) -> Value {
    merged(global(api_version, kind, name, json!({"metadata": {"namespace": "shop"}})), more)
}

/// A workload named `api`, which owns every [`pod`].
fn controller(kind: &str, more: Value) -> Value {
    let spec = json!({"replicas": 1, "selector": {"matchLabels": {"app": "api"}}, "template": {}});
    let status = json!({"observedGeneration": 1, "updateRevision": "new"});
    merged(object("apps/v1", kind, "api", json!({"metadata": {"generation": 1}, "spec": spec, "status": status})), more)
}

fn replica_set() -> Value {
    controller("ReplicaSet", json!({}))
}

/// A Deployment with one old Pod. Its new ReplicaSet owns every [`pod`].
fn rollout(max_unavailable: Value, old_spec: Value, new_set: Value) -> [Value; 4] {
    let revision = |number: &str| json!({"deployment.kubernetes.io/revision": number});
    let strategy =
        json!({"type": "RollingUpdate", "rollingUpdate": {"maxSurge": 1, "maxUnavailable": max_unavailable}});
    let deployment =
        json!({"metadata": {"uid": "uid-top", "annotations": revision("2")}, "spec": {"strategy": strategy}});
    let set = |name: &str, number: &str| {
        let metadata =
            json!({"labels": {"app": "api"}, "annotations": revision(number), "ownerReferences": [{"uid": "uid-top"}]});
        object("apps/v1", "ReplicaSet", name, json!({"metadata": metadata}))
    };
    let old = json!({"metadata": {"ownerReferences": [{"uid": "uid-old"}]}, "spec": old_spec});
    let old = merged(pod("old-a", json!({}), running(true)), old);
    [controller("Deployment", deployment), set("old", "1"), merged(set("api", "2"), new_set), old]
}

/// One that is scheduled, with the fields of its one container's spec and status.
fn pod(name: &str, container: Value, status: Value) -> Value {
    let labels = json!({"app": "api", "controller-revision-hash": "new"});
    let phase =
        if status["state"]["waiting"].is_object() && status["lastState"].is_null() { "Pending" } else { "Running" };
    let ready = json!({"type": "Ready", "status": if status["ready"] == true { "True" } else { "False" }});
    let container = merged(json!({"name": "main", "image": "shop/api:2"}), container);
    let status = merged(json!({"name": "main", "ready": false, "restartCount": 0}), status);
    let fields = json!({
        "metadata": {"labels": labels, "ownerReferences": [{"uid": "uid-api"}]},
        "spec": {"nodeName": "node", "containers": [container]},
        "status": {"phase": phase, "conditions": [ready], "containerStatuses": [status]},
    });
    object("v1", "Pod", name, fields)
}

fn waiting(reason: &str, message: &str) -> Value {
    json!({"state": {"waiting": {"reason": reason, "message": message}}})
}

fn running(ready: bool) -> Value {
    json!({"state": {"running": {"startedAt": BEGAN}}, "ready": ready, "started": true})
}

fn crashed(code: i64, restarts: i64) -> Value {
    let exit = json!({"exitCode": code, "reason": "Error", "startedAt": BEGAN, "finishedAt": BEGAN});
    merged(waiting("CrashLoopBackOff", ""), json!({"lastState": {"terminated": exit}, "restartCount": restarts}))
}

fn unschedulable(name: &str, message: &str, spec: Value) -> Value {
    let condition = json!({"type": "PodScheduled", "status": "False", "reason": "Unschedulable", "message": message});
    let status = json!({"phase": "Pending", "conditions": [condition], "containerStatuses": []});
    merged(pod(name, json!({}), json!({})), json!({"spec": merged(json!({"nodeName": null}), spec), "status": status}))
}

fn warning(about: &str, reason: &str, message: &str) -> Value {
    let involved = json!({"uid": format!("uid-{about}"), "fieldPath": "spec.containers{main}"});
    let fields = json!({"type": "Warning", "reason": reason, "message": message, "involvedObject": involved, "lastTimestamp": LATER});
    object("v1", "Event", &format!("{about}.{reason}"), fields)
}

fn normal(about: &str, reason: &str, message: &str) -> Value {
    merged(warning(about, reason, message), json!({"type": "Normal"}))
}

fn node(ready: &str, message: &str) -> Value {
    global(
        "v1",
        "Node",
        "node",
        json!({"status": {"conditions": [{"type": "Ready", "status": ready, "message": message}]}}),
    )
}
