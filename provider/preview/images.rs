//! The new images of a run, for `review --check-images`.

use std::collections::{BTreeMap, HashMap};

use futures::{StreamExt, stream};

use super::Write;
use crate::{
    cluster::{Cluster, Query},
    forecast::{Forecast, images},
    object::{
        Gvk, Object, ObjectRef,
        json::{items, text},
        template,
    },
    property::Urn,
    registry,
};

/// Registries limit their clients.
const AT_ONCE: usize = 8;

#[derive(Default)]
pub struct Images {
    /// Each with what it was before.
    workloads: Vec<(Urn, Option<Object>, Object)>,
    /// The pull Secrets and the ServiceAccounts that the run writes.
    written: HashMap<ObjectRef, Object>,
}

impl Images {
    pub(super) fn see(&mut self, urn: &Urn, Write { before, object, .. }: &Write<'_>) {
        let is_pull_secret = text(&object.value()["type"]).starts_with("kubernetes.io/docker");
        if is_pull_secret || object.gvk().is("", "ServiceAccount") {
            self.written.insert(object.reference(), (*object).clone());
        } else if !images::new_in(*before, object).is_empty() {
            self.workloads.push((urn.clone(), before.cloned(), (*object).clone()));
        }
    }

    /// Each image is asked for once in a namespace, with each set of pull Secrets.
    pub async fn check(&self, cluster: &Cluster) -> Vec<(&Urn, Forecast)> {
        let mut pulls: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for (urn, before, workload) in &self.workloads {
            let pod = template::spec(workload);
            let login = (workload.namespace(), pod["imagePullSecrets"].to_string(), text(&pod["serviceAccountName"]));
            for container in images::new_in(before.as_ref(), workload) {
                pulls.entry((text(&container["image"]), login.clone())).or_default().push((urn, workload, container));
            }
        }
        if pulls.is_empty() {
            return Vec::new();
        }
        let (mut nodes, query) = (Vec::new(), Query::new(Gvk::new("v1", "Node"), None));
        let nodes = cluster.list(&query, |node| nodes.push(node)).await.ok().map(|_| &*nodes);
        let checks = pulls.into_iter().map(async |((image, _), users)| {
            let Some((_, workload, _)) = users.first() else { return Vec::new() };
            let found = registry::look_up(image, &self.pull_secrets(cluster, workload).await).await;
            let judged =
                users.into_iter().map(|(urn, it, container)| (urn, images::forecast(it, container, &found, nodes)));
            judged.filter_map(|(urn, forecast)| Some((urn, forecast?))).collect()
        });
        stream::iter(checks.collect::<Vec<_>>()).buffered(AT_ONCE).concat().await
    }

    /// A Pod that names none is given those of its ServiceAccount.
    async fn pull_secrets(&self, cluster: &Cluster, workload: &Object) -> Vec<Object> {
        let get = async |kind: &str, name: &str| {
            let object = ObjectRef::new(Gvk::new("v1", kind), workload.namespace(), name);
            match self.written.get(&object) {
                Some(written) => Some(written.clone()),
                None => Box::pin(cluster.get(&object)).await.ok().flatten(),
            }
        };
        let pod = template::spec(workload);
        let mut named = items(&pod["imagePullSecrets"]).to_vec();
        if named.is_empty()
            && let Some(account) = get("ServiceAccount", pod["serviceAccountName"].as_str().unwrap_or("default")).await
        {
            named = account.list_at("/imagePullSecrets").to_vec();
        }
        let mut found = Vec::new();
        for secret in &named {
            found.extend(get("Secret", text(&secret["name"])).await);
        }
        found
    }
}
