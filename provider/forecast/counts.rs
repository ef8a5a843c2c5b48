//! A ResourceQuota that the run itself brings, and the other objects that it declares. No dry run meets such a quota.

use serde_json::Value;

use super::PlannedCluster;
use crate::{
    diagnosis::scheduling::demand::nanos,
    object::{Object, Quantity, template},
    readiness::{Finding, Level},
};

/// What comes before the quota gets in, so this is not certain.
pub(super) fn finding(quota: &Object, cluster: &PlannedCluster<'_>) -> Option<Finding> {
    let is_scoped = ["/spec/scopes", "/spec/scopeSelector"].iter().any(|it| quota.at(it).is_some());
    let limits = quota.at("/spec/hard").filter(|_| cluster.is_whole && !is_scoped)?.as_object()?;
    let beside = cluster.planned.all().filter(|it| it.object.namespace() == quota.namespace());
    let beside: Vec<_> = beside.collect();
    limits.iter().find_map(|(resource, hard)| {
        let hard = Quantity::from_value(hard).ok()?;
        let shares = beside.iter().map(|it| (share(&it.object, resource), it.before.is_none()));
        let (total, grows) = shares.fold((0_i128, false), |(total, grows), (share, is_new)| {
            (total.saturating_add(share), grows || (is_new && share > 0))
        });
        let cause =
            format!("the run declares {resource}={} in its namespace, and it allows {hard}", hard.with_nanos(total));
        (grows && total > hard.nanos())
            .then(|| Finding::new(Level::Warning, cause).next("ask for less, or raise the quota"))
    })
}

/// Pods are counted with their workloads.
fn share(object: &Object, resource: &str) -> i128 {
    let (gvk, one) = (object.gvk(), nanos(&1.into()));
    let size = |claim: &Value| nanos(&claim["spec"]["resources"]["requests"]["storage"]);
    let templates = object.list_at("/spec/volumeClaimTemplates");
    let for_each_pod = |each: i128| each.saturating_mul(template::replicas(object).into());
    let name = resource.strip_prefix("count/").unwrap_or(resource);
    let (plural, group) = name.split_once('.').unwrap_or((name, ""));
    match name {
        "requests.storage" if gvk.is("", "PersistentVolumeClaim") => size(object.value()),
        "requests.storage" => for_each_pod(templates.iter().map(size).fold(0, i128::saturating_add)),
        "persistentvolumeclaims" if !templates.is_empty() => for_each_pod(templates.iter().map(|_| one).sum()),
        "services.loadbalancers" if object.str_at("/spec/type") == Some("LoadBalancer") => one,
        "services.nodeports" if object.str_at("/spec/type") == Some("NodePort") => {
            object.list_at("/spec/ports").iter().map(|_| one).sum()
        }
        "pods" => 0,
        _ if group == gvk.group && matches!(plural.strip_prefix(&gvk.kind.to_lowercase()), Some("s" | "es")) => one,
        _ => 0,
    }
}
