//! Pods that the API server will refuse. A dry run of one tells, as long as the run leaves alone what has refused it.

use serde_json::{Value, json};

use super::{Change, Lookup, PlannedCluster, limit_ranges::Limits, pod_security, scopes, side_effects, trim};
use crate::{
    diagnosis::{ground::Ground, refusal::refused, wording::text},
    object::{Gvk, Object, ObjectRef, json::items, template},
    property::value::{contains_unknown, is_unknown_text},
    readiness::{Finding, Level},
};

const ADMISSION: &str = "admissionregistration.k8s.io";

#[derive(Clone, Debug)]
pub enum Trial {
    /// The Pod's trimmed copy, with its defaults and what was injected.
    Admitted(Object),
    Refused {
        message: String,
        /// Nothing in the Pod was unknown or left out.
        is_exact: bool,
    },
}

/// A Pod as its controller would make it, for a dry run.
pub struct TrialPod {
    pub pod: Object,
    is_exact: bool,
}

impl TrialPod {
    pub fn of(workload: &Object) -> Option<Self> {
        let (given, namespace) = (template::of(workload)?, workload.namespace().filter(|it| !is_unknown_text(it))?);
        let contexts = template::containers(&given["spec"]).chain([&given["spec"]]).map(|it| &it["securityContext"]);
        if workload.kind() == "Pod" || !given["spec"].is_object() || contexts.into_iter().any(contains_unknown) {
            return None;
        }
        let mut pod = Object::new(json!({"apiVersion": "v1", "kind": "Pod", "spec": given["spec"]}));
        ["labels", "annotations"].iter().for_each(|key| pod.set(&["metadata", key], given["metadata"][key].clone()));
        pod.set(&["metadata", "namespace"], namespace);
        pod.set(&["metadata", "generateName"], format!("{}-", workload.name().chars().take(50).collect::<String>()));
        // Policies forbid Pods that have no controller.
        let (version, kind) = match workload.kind() {
            "Deployment" => ("apps/v1", "ReplicaSet"),
            "CronJob" => ("batch/v1", "Job"),
            kind => (workload.api_version(), kind),
        };
        let name = Some(workload.name()).filter(|it| !it.is_empty()).unwrap_or("unnamed");
        let uid = "00000000-0000-0000-0000-000000000000";
        let owner = json!({"apiVersion": version, "kind": kind, "name": name, "uid": uid, "controller": true});
        pod.set(&["metadata", "ownerReferences"], vec![owner]);
        let claims: Vec<_> =
            workload.list_at("/spec/volumeClaimTemplates").iter().map(|it| &it["metadata"]["name"]).collect();
        let own = items(&given["spec"]["volumes"]).iter().filter(|it| !claims.contains(&&it["name"])).cloned();
        let claimed = claims.iter().map(|name| json!({"name": name, "persistentVolumeClaim": {"claimName": name}}));
        pod.set(&["spec", "volumes"], own.chain(claimed).collect::<Vec<_>>());
        Some(Self {
            is_exact: !contains_unknown(given) && !contains_unknown(&workload.value()["spec"]["volumeClaimTemplates"]),
            pod,
        })
    }

    /// Leaves out a reference that was refused, which the run may yet create. Returns whether there was one.
    pub fn leave_out(&mut self, refusal: &str) -> bool {
        let fields: &[&str] = match Ground::of(refusal) {
            Ground::NoAccount(_) => &["serviceAccountName", "serviceAccount"],
            Ground::NoPriorityClass => &["priorityClassName"],
            Ground::NoRuntimeClass => &["runtimeClassName"],
            _ => return false,
        };
        self.is_exact = false;
        fields.iter().filter_map(|field| self.pod.remove(&["spec", field])).count() > 0
    }

    pub fn admitted(reply: &Object) -> Trial {
        Trial::Admitted(trim(reply))
    }

    pub fn refused(self, message: &str) -> Trial {
        Trial::Refused { message: message.to_owned(), is_exact: self.is_exact }
    }
}

pub(super) fn finding(change: &Change, cluster: &PlannedCluster<'_>) -> Option<Finding> {
    let workload = &*change.object;
    let tried = match &change.trial {
        Some(Trial::Refused { message, is_exact }) => lasting(workload, message, *is_exact, cluster),
        _ => None,
    };
    tried
        .or_else(|| by_new_label(workload, cluster))
        .or_else(|| by_new_limits(workload, cluster))
        .or_else(|| by_new_quota(change, cluster))
}

fn lasting(workload: &Object, message: &str, is_exact: bool, cluster: &PlannedCluster<'_>) -> Option<Finding> {
    let namespace = workload.namespace();
    let stays = |kind| !cluster.planned.touches(&Gvk::new("v1", kind), namespace);
    let exists = |kind| cluster.has_any(kind, namespace);
    // The Pod's name is random.
    let finding = refused(workload, message.split_once("\" is invalid: ").map_or(message, |(_, reason)| reason));
    let holds = match Ground::of(message) {
        Ground::PodSecurity => relabelled(workload, cluster) == Some(false),
        Ground::OutOfRange => stays("LimitRange") && exists("LimitRange"),
        Ground::Unstated(_) => {
            stays("LimitRange") && stays("ResourceQuota") && exists("ResourceQuota") && (cluster.is_whole || is_exact)
        }
        _ if !is_exact || may_lift_policy(workload, cluster) => false,
        Ground::Policy(name) => {
            // The controller asks under another identity than the preview does.
            let policy = cluster.get(&format!("{ADMISSION}/v1"), "ValidatingAdmissionPolicy", None, name);
            let text = if let Lookup::Found(policy) = policy { policy.value().to_string() } else { return None };
            let is_adjustable =
                text.contains("paramKind") && cluster.planned.all().any(|it| it.object.kind() == "ConfigMap");
            !text.contains("userInfo") && !text.contains("authorizer") && !is_adjustable
        }
        Ground::Webhook if message.contains("denied the request") => {
            return Some(Finding { level: Level::Warning, ..finding });
        }
        _ => message.contains("\" is invalid: ") && stays("LimitRange"),
    };
    // A new webhook may mend the Pod.
    let may_be_mended = matches!(Ground::of(message), Ground::Policy(_) | Ground::Other)
        && cluster.planned.all().any(|it| may_bear_on_policy(&it.object, workload));
    holds.then_some(Finding { level: if may_be_mended { Level::Warning } else { finding.level }, ..finding })
}

/// A change to a policy, to what an operator enforces, or to the labels that select the namespace.
fn may_lift_policy(workload: &Object, cluster: &PlannedCluster<'_>) -> bool {
    cluster.planned.namespace(workload.namespace()).is_some()
        || cluster.planned.all().any(|it| it.before.is_some() && may_bear_on_policy(&it.object, workload))
}

fn may_bear_on_policy(object: &Object, workload: &Object) -> bool {
    object.gvk().group == ADMISSION
        || (side_effects::has_operator(object) && side_effects::is_near(object, workload.namespace()))
}

/// Whether the run changes what Pod Security enforces in its namespace.
fn relabelled(workload: &Object, cluster: &PlannedCluster<'_>) -> Option<bool> {
    let name = workload.namespace()?;
    let Lookup::Found(namespace) = cluster.get("v1", "Namespace", None, name) else { return None };
    let Some(change) = cluster.planned.namespace(Some(name)) else {
        return Some(false);
    };
    let before = change.before.as_deref();
    Some(pod_security::LABELS.iter().any(|key| before.and_then(|it| it.label(key)) != namespace.label(key)))
}

/// No dry run can ask a namespace that is yet to be made or labelled.
fn by_new_label(workload: &Object, cluster: &PlannedCluster<'_>) -> Option<Finding> {
    let namespace = &cluster.planned.namespace(workload.namespace())?.object;
    let violation = pod_security::violation(namespace, template::spec(workload))
        .filter(|_| relabelled(workload, cluster) == Some(true))?;
    // A mutating webhook may mend it, and the cluster may exempt it.
    Some(Finding { level: Level::Warning, ..refused(workload, &violation) })
}

fn by_new_limits(workload: &Object, cluster: &PlannedCluster<'_>) -> Option<Finding> {
    let limits = Limits::brought(cluster, workload.namespace())?;
    let spec = template::spec(workload);
    // Until the plan is whole, another LimitRange may bring other defaults.
    let reason = limits.violation(&if cluster.is_whole { limits.defaulted(spec)? } else { spec.clone() })?;
    Some(refused(workload, &reason))
}

pub(super) fn of_claim(claim: &Value, namespace: Option<&str>, cluster: &PlannedCluster<'_>) -> Option<Finding> {
    let reason = Limits::brought(cluster, namespace)?.violation_by_claim(&claim["spec"])?;
    // One that comes before the LimitRange gets in.
    Some(
        Finding::new(Level::Warning, format!("its claim is refused: {reason}"))
            .next("change the size, or the LimitRange"),
    )
}

/// A quota on CPU or memory makes every container state its amount.
fn by_new_quota(change: &Change, cluster: &PlannedCluster<'_>) -> Option<Finding> {
    let workload = &*change.object;
    let spec = template::spec(change.admitted().unwrap_or(workload));
    let is_open = |it: &Value| !it.is_object() || contains_unknown(&it["resources"]);
    if !cluster.is_whole || !spec["resources"].is_null() || template::containers(template::spec(workload)).any(is_open)
    {
        return None;
    }
    let mut quotas = written_beside(workload, "ResourceQuota", cluster).into_iter();
    let reason = quotas.find_map(|quota| {
        quota.at("/spec/hard").filter(|_| scopes::cover(quota, spec))?.as_object()?.keys().find_map(|key| {
            let (side, name) = key.split_once('.').unwrap_or(("requests", key));
            let lacks = |it: &&Value| [side, "limits"].iter().all(|side| it["resources"][side][name].is_null());
            let container = template::containers(spec).find(lacks).filter(|_| matches!(name, "cpu" | "memory"))?;
            Some(format!("failed quota: {}: must specify {key} for: {}", quota.name(), text(&container["name"])))
        })
    })?;
    let any_range = ObjectRef::new(Gvk::new("v1", "LimitRange"), workload.namespace(), "");
    let may_get_defaults = !cluster.list("v1", "LimitRange", workload.namespace())?.is_empty()
        || cluster.planned.touches(&any_range.gvk, workload.namespace())
        || side_effects::creator(cluster, workload, &any_range) >= Some(side_effects::Maker::Likely);
    // A Pod that comes before the quota gets in.
    (!may_get_defaults).then(|| Finding { level: Level::Warning, ..refused(workload, &reason) })
}

/// Those of a core kind that the run is known to write to the workload's namespace, as they are to be.
fn written_beside<'a>(workload: &Object, kind: &str, cluster: &PlannedCluster<'a>) -> Vec<&'a Object> {
    let namespace = workload.namespace().filter(|it| !is_unknown_text(it));
    let all = cluster.planned.of_kind(&Gvk::new("v1", kind), namespace).into_iter().map(|it| &*it.object);
    all.filter(|it| it.namespace() == namespace && !cluster.planned.is_vague(&it.reference())).collect()
}
