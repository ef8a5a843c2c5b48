//! `pulumi.com/replaceUnready` on a StatefulSet. Its controller never replaces a Pod that is not ready, so a bad
//! revision outlives its correction.

use std::time::Duration;

use tokio::time;

use crate::{
    call::Call,
    cluster::{self, Cluster, DeleteOptions, Query},
    object::{Gvk, Object, Selector, annotation::REPLACE_UNREADY},
    readiness::{pod, workload},
    resource::operation::Operation,
};

/// For the controller to name the new revision. If it is not running, the wait that follows says so.
const PATIENCE: Duration = Duration::from_secs(30);

/// After the write of an update.
pub async fn replace(operation: &Operation<'_>, cluster: &Cluster, written: &Object) {
    let (call, Ok(waiter)) = (operation.call, operation.provider.waiter()) else { return };
    if !(written.gvk().is("apps", "StatefulSet") && operation.inputs.object.flag(REPLACE_UNREADY)) {
        return;
    }
    let observed = async {
        let mut copies = waiter.copies(&written.reference());
        loop {
            let set = copies.next().await;
            if set.uid() == written.uid() && set.generation() >= written.generation() && workload::is_observed(&set) {
                break delete(call, cluster, &set).await;
            }
        }
    };
    if let Some(Ok(Err(error))) = call.cancel.run_until_cancelled(time::timeout(PATIENCE, observed)).await {
        call.reporter.warn(format!("{REPLACE_UNREADY} could not delete the Pods of older revisions: {error}"));
    }
}

async fn delete(call: &Call, cluster: &Cluster, set: &Object) -> Result<(), cluster::Error> {
    let Ok(selector) = Selector::from_label_selector(&set.value()["spec"]["selector"]) else { return Ok(()) };
    loop {
        let (query, mut stuck) = (Query::new(Gvk::new("v1", "Pod"), set.namespace()).labels(&selector), Vec::new());
        cluster.list(&query, |pod| stuck.extend(is_stuck(set, &pod).then_some(pod))).await?;
        let mut has_changed = false;
        for pod in stuck {
            // It may have become ready since, or been replaced.
            let options =
                DeleteOptions { propagation: None, resource_version: Some(pod.resource_version().to_owned()) };
            match cluster.delete(&pod.reference(), &options).await {
                Ok(_) => call
                    .reporter
                    .info(format!("{} is deleted, because it is of an older revision and not ready", pod.reference())),
                Err(error) if error.is_conflict() => has_changed = true,
                Err(error) => return Err(error),
            }
        }
        if !has_changed {
            return Ok(());
        }
    }
}

/// Below the partition a Pod is meant to have an older revision.
fn is_stuck(set: &Object, pod: &Object) -> bool {
    let revisions = set.str_at("/status/updateRevision").zip(pod.label("controller-revision-hash"));
    pod.is_owned_by(set.uid())
        && revisions.is_some_and(|(wanted, its)| wanted != its)
        && pod::ordinal(pod) >= Some(workload::first_updated_ordinal(set))
        && !pod::is_ready(pod)
        && !pod.is_terminating()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_an_unready_pod_of_an_older_revision_is_stuck() {
        let spec = json!({"updateStrategy": {"rollingUpdate": {"partition": 1}}});
        let set = Object::new(json!({"metadata": {"uid": "db"}, "spec": spec, "status": {"updateRevision": "new"}}));
        for (name, owner, revision, ready, expected) in [
            ("db-1", "db", "old", "False", true),
            ("db-1", "db", "old", "True", false),
            ("db-1", "db", "new", "False", false),
            ("db-0", "db", "old", "False", false),
            ("db-1", "other", "old", "False", false),
        ] {
            let labels = json!({"controller-revision-hash": revision});
            let metadata = json!({"name": name, "labels": labels, "ownerReferences": [{"uid": owner}]});
            let status = json!({"phase": "Running", "conditions": [{"type": "Ready", "status": ready}]});
            let pod = Object::new(json!({"metadata": metadata, "status": status}));
            assert_eq!(is_stuck(&set, &pod), expected, "{name} of {owner}, {revision}, {ready}");
        }
    }
}
