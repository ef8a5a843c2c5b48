//! A StatefulSet's controller never replaces a Pod that is not ready, so a bad revision outlives its correction.

use std::{convert::Infallible, future::pending, time::Duration};

use futures::future::BoxFuture;
use jiff::{SignedDuration, Timestamp};
use serde_json::Value;
use tokio::time;

use super::Writer;
use crate::{
    cluster::{self, DeleteOptions, Query},
    object::{Gvk, Object, Selector, annotation::REPLACE_UNREADY},
    readiness::{pod, workload},
};

/// For the controller to name the new revision. If it is not running, the wait that follows says so.
const PATIENCE: Duration = Duration::from_secs(30);
/// A Pod can crash again without a change in its StatefulSet's status.
const RECHECK: Duration = Duration::from_secs(3);
const REVISION: &str = "controller-revision-hash";

impl Writer<'_> {
    /// After a write of any object. `has_failed` says that an earlier run saw it fail to become ready.
    pub async fn replace_stuck_pods(&self, written: &Object, has_failed: bool) {
        let (call, Ok(waiter)) = (self.call, self.provider.waiter()) else { return };
        let is_wanted = written.annotation(REPLACE_UNREADY) != Some("false") && (has_unready(written) || has_failed);
        if self.dry_run || !written.gvk().is("apps", "StatefulSet") || !is_wanted {
            return;
        }
        let observed = async {
            let mut copies = waiter.copies(&written.reference());
            loop {
                let set = copies.next().await;
                if set.uid() == written.uid() && set.generation() >= written.generation() && workload::is_observed(&set)
                {
                    break self.delete_stuck_pods(&set, has_failed).await;
                }
            }
        };
        let outcome = call.cancel.run_until_cancelled(time::timeout(PATIENCE, Box::pin(observed))).await;
        if let Some(Ok(Err(error))) = outcome {
            call.reporter.warn(format!("cannot replace the Pods that are stuck on an older revision: {error}"));
        }
    }

    /// The same for as long as the wait lasts, because a crashing Pod is spared while any of its revision looks ready.
    /// A rollout that starts from ready Pods, and follows no failure, has none to replace.
    pub fn keep_replacing_stuck_pods(&self, written: &Object, has_failed: bool) -> BoxFuture<'_, Infallible> {
        let is_due = written.gvk().is("apps", "StatefulSet") && (has_failed || has_unready(written));
        let (true, Ok(waiter)) = (is_due, self.provider.waiter()) else { return Box::pin(pending()) };
        let mut set = written.clone();
        Box::pin(async move {
            let mut copies = waiter.copies(&set.reference());
            loop {
                match time::timeout(RECHECK, copies.next()).await {
                    Ok(copy) if copy.uid() != set.uid() || copy.generation() > set.generation() => pending().await,
                    Ok(copy) if copy.generation() == set.generation() => set = copy,
                    _ => {}
                }
                self.replace_stuck_pods(&set, has_failed).await;
            }
        })
    }

    async fn delete_stuck_pods(&self, set: &Object, has_failed: bool) -> Result<(), cluster::Error> {
        let Ok(selector) = Selector::from_label_selector(&set.value()["spec"]["selector"]) else { return Ok(()) };
        loop {
            let (query, mut pods) = (Query::new(Gvk::new("v1", "Pod"), set.namespace()).labels(&selector), Vec::new());
            self.cluster.list(&query, |pod| pods.extend(pod.is_owned_by(set.uid()).then_some(pod))).await?;
            let mut has_changed = false;
            for pod in pods.iter().filter(|pod| is_stuck(set, pod, &pods, has_failed)) {
                // It may have become ready since, or been replaced.
                let options =
                    DeleteOptions { propagation: None, resource_version: Some(pod.resource_version().to_owned()) };
                match self.cluster.delete(&pod.reference(), &options).await {
                    Ok(_) => self.call.reporter.info(format!(
                        "{} is deleted, because it is of an older revision and not ready",
                        pod.reference()
                    )),
                    Err(error) if error.is_conflict() => has_changed = true,
                    Err(error) => return Err(error),
                }
            }
            if !has_changed {
                return Ok(());
            }
        }
    }
}

fn has_unready(set: &Object) -> bool {
    set.int_at("/status/readyReplicas").unwrap_or(0) < set.int_at("/status/replicas").unwrap_or(0)
}

/// Below the partition a Pod is meant to have an older revision. One of a revision that has worked may be recovering its
/// data, and is replaced only on request.
fn is_stuck(set: &Object, pod: &Object, all: &[Object], has_failed: bool) -> bool {
    let revision = pod.label(REVISION);
    let blocks = set.str_at("/status/updateRevision").zip(revision).is_some_and(|(wanted, its)| wanted != its)
        && pod::ordinal(pod) >= Some(workload::first_updated_ordinal(set))
        && !pod::is_ready(pod)
        && !pod.is_terminating();
    // A set's first revision counts as current, and so does one whose crashing Pods were once ready for a moment.
    let is_bad = revision != set.str_at("/status/currentRevision")
        || cannot_run(pod)
        || (has_failed && (!was_ever_ready(pod) || pod::statuses(pod).any(|it| has_crashed(&it["lastState"]))));
    let serves = all.iter().any(|it| it.label(REVISION) == revision && pod::is_ready(it));
    let is_on_delete = set.str_at("/spec/updateStrategy/type") == Some("OnDelete");
    blocks && (set.flag(REPLACE_UNREADY) || (is_bad && !serves && !is_on_delete))
}

fn cannot_run(pod: &Object) -> bool {
    let is_held = |state: &Value| {
        state["waiting"]["reason"].as_str().is_some_and(|it| !matches!(it, "ContainerCreating" | "PodInitializing"))
    };
    pod.condition("PodScheduled").is_some_and(|it| it.status == "False")
        || pod::statuses(pod).any(|it| is_held(&it["state"]) || has_crashed(&it["state"]))
}

fn has_crashed(state: &Value) -> bool {
    state["terminated"]["exitCode"].as_i64().is_some_and(|code| code != 0)
}

/// Of a Pod that is not ready now. Its condition keeps the time at which the kubelet first set it.
fn was_ever_ready(pod: &Object) -> bool {
    let time = |text: Option<&str>| text?.parse::<Timestamp>().ok();
    let changed = time(pod.condition("Ready").and_then(|it| it.raw["lastTransitionTime"].as_str()));
    let times = changed.zip(time(pod.str_at("/status/startTime")));
    times.is_some_and(|(changed, started)| changed.duration_since(started) > SignedDuration::from_secs(1))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn pod(name: &str, revision: &str, state: &str) -> Object {
        let since = if state == "was ready" { "2027-01-01T09:00:00Z" } else { "2027-01-01T00:00:00Z" };
        let ready = json!({"type": "Ready", "status": state == "ready", "lastTransitionTime": since});
        let container = json!({"state": {"waiting": {"reason": (state == "crashing").then_some("CrashLoopBackOff")}}});
        let status =
            json!({"startTime": "2027-01-01T00:00:00Z", "conditions": [ready], "containerStatuses": [container]});
        json!({"metadata": {"name": name, "labels": {REVISION: revision}}, "status": status}).into()
    }

    #[test]
    fn a_pod_is_stuck_on_a_revision_that_never_worked_and_that_the_set_has_left() {
        for (name, revision, state, circumstance, expected) in [
            ("db-1", "bad", "starting", "", true),
            ("db-1", "bad", "ready", "", false),
            ("db-0", "bad", "crashing", "", false),
            ("db-1", "new", "crashing", "", false),
            ("db-1", "bad", "crashing", "another serves", false),
            ("db-1", "bad", "crashing", "OnDelete", false),
            ("db-1", "current", "crashing", "", true),
            ("db-1", "current", "starting", "", false),
            ("db-1", "current", "starting", "failed", true),
            ("db-1", "current", "was ready", "failed", false),
            ("db-1", "current", "was ready", "true", true),
        ] {
            let set = Object::new(json!({
                "metadata": {"annotations": {REPLACE_UNREADY: circumstance}},
                "spec": {"updateStrategy": {"type": circumstance, "rollingUpdate": {"partition": 1}}},
                "status": {"currentRevision": "current", "updateRevision": "new"},
            }));
            let other = pod("db-2", revision, if circumstance == "another serves" { "ready" } else { "starting" });
            let found = is_stuck(&set, &pod(name, revision, state), &[other], circumstance == "failed");
            assert_eq!(found, expected, "{name} of {revision}, {state}, {circumstance}");
        }
    }
}
