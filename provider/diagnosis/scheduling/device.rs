//! The ResourceClaims of a Pod that has no node. The scheduler does not even look at it until they exist.

use std::collections::BTreeSet;

use crate::{
    diagnosis::{
        walk::Walk,
        wording::{between, quoted, text},
    },
    object::Object,
    readiness::{Finding, Level},
};

/// Clusters before 1.34 serve only a beta.
const VERSIONS: [&str; 3] = ["resource.k8s.io/v1", "resource.k8s.io/v1beta2", "resource.k8s.io/v1beta1"];

pub(crate) fn of_pod(walk: &Walk<'_>, pod: &Object, refusal: Option<&str>) -> Vec<Finding> {
    let wanted = pod.list_at("/spec/resourceClaims");
    if wanted.is_empty() || !walk.seen.lingering() {
        return Vec::new();
    }
    let sources = [("ResourceClaimTemplate", "resourceClaimTemplateName"), ("ResourceClaim", "resourceClaimName")];
    let named = wanted.iter().flat_map(|it| sources.map(|(kind, field)| Some((kind, field, it[field].as_str()?))));
    let mut found: Vec<_> =
        named.flatten().filter_map(|(kind, field, name)| missing(walk, kind, pod.namespace(), name, field)).collect();
    if found.is_empty() {
        found.extend(refusal.map_or_else(|| not_created(walk, pod), |refusal| not_allocated(walk, refusal)));
    }
    found
}

fn list<'a>(walk: &Walk<'a>, kind: &str, namespace: Option<&str>) -> Option<Vec<&'a Object>> {
    // All are asked for at once, since a last look has no time for one after the other.
    VERSIONS.map(|version| walk.list_whole(version, kind, namespace)).into_iter().flatten().next()
}

fn missing(walk: &Walk<'_>, kind: &str, namespace: Option<&str>, name: &str, field: &str) -> Option<Finding> {
    // A claim that was made for another Pod is no alternative.
    let is_shared = |it: &&Object| it.name() == name || it.owners().all(|owner| owner.kind != "Pod");
    let names: Vec<_> = list(walk, kind, namespace)?.into_iter().filter(is_shared).map(Object::name).collect();
    let next = match (names.is_empty(), namespace) {
        (true, Some(_)) => format!("create it in this namespace, or correct {field}"),
        (true, None) => format!("install its driver, or correct {field}"),
        (false, _) => format!("create it, or set {field} to one that exists: {}", quoted(&names)),
    };
    let finding = Finding::new(Level::Stuck, format!("{kind} \"{name}\" does not exist"));
    (!names.contains(&name)).then(|| finding.next(next).often_heals(true))
}

/// Such as for a quota. The warning that a template was missing stays after it has come.
fn not_created(walk: &Walk<'_>, pod: &Object) -> Option<Finding> {
    let event = walk.events(pod).into_iter().find(|event| event.reason == "FailedResourceClaimCreation")?;
    let is_current = pod.list_at("/status/resourceClaimStatuses").is_empty() && !event.message.ends_with("not found");
    is_current.then(|| Finding::new(Level::Warning, format!("its ResourceClaim cannot be made: {}", event.message)))
}

fn not_allocated(walk: &Walk<'_>, refusal: &str) -> Option<Finding> {
    if let Some(class) = between(refusal, "device class ", " does not exist") {
        return missing(walk, "DeviceClass", None, class, "deviceClassName");
    }
    let slices = refusal.contains("cannot allocate all claims").then(|| list(walk, "ResourceSlice", None))??;
    let drivers: BTreeSet<_> = slices.iter().map(|it| text(&it.value()["spec"]["driver"])).collect();
    Some(if drivers.is_empty() {
        Finding::new(Level::Warning, "its ResourceClaim cannot be allocated: no driver has published any device")
            .next("install the device's driver, or add a node that has the device")
    } else {
        let cause = format!("its ResourceClaim cannot be allocated: no free device of {} matches", quoted(drivers));
        Finding::new(Level::Warning, cause)
            .next("compare the claim's requests with: kubectl get resourceslices -o yaml")
    })
}
