//! Reads what the notes on a ready object are made from.

use super::Inspector;
use crate::{
    cluster::Query,
    diagnosis::notes,
    object::{Gvk, Object, watch::selector_of},
};

impl Inspector {
    pub(super) async fn notes(&self, object: &Object) -> Vec<String> {
        let (gvk, now) = (object.gvk(), self.cluster.now());
        let notes = match (gvk.group.as_str(), object.kind()) {
            ("", "PersistentVolumeClaim") => vec![notes::not_grown(object)],
            ("", "Pod") => vec![notes::crashes(std::slice::from_ref(object), now)],
            ("batch", "CronJob") => vec![notes::failed_run(object, &self.beside(object, "batch/v1", "Job").await)],
            ("apps", "StatefulSet") => {
                let (pods, claims) =
                    tokio::join!(self.beside(object, "v1", "Pod"), self.beside(object, "v1", "PersistentVolumeClaim"));
                vec![notes::crashes(&pods, now), claims.iter().find_map(notes::not_grown)]
            }
            ("apps", "DaemonSet" | "Deployment" | "ReplicaSet") | ("", "ReplicationController") => {
                vec![notes::crashes(&self.beside(object, "v1", "Pod").await, now)]
            }
            _ => Vec::new(),
        };
        notes.into_iter().flatten().collect()
    }

    /// Those of its namespace that it selects, or all if it has no selector. None if they cannot be listed.
    async fn beside(&self, object: &Object, api_version: &str, kind: &str) -> Vec<Object> {
        let query = Query::new(Gvk::new(api_version, kind), object.namespace());
        let (query, mut found) = (Query { labels: selector_of(object).map(|it| it.to_string()), ..query }, Vec::new());
        self.cluster.list(&query, |it| found.push(it)).await.ok();
        found
    }
}
