//! The values that the API server fills in.

use serde_json::{Map, Value};

use super::api_types::Shape;
use crate::object::Object;

/// By API type: its fields with a constant default, as JSON.
const CONSTANT: &[(&str, &str)] = &[
    (
        "CSIDriverSpec",
        r#"{"attachRequired":true,"fsGroupPolicy":"ReadWriteOnceWithFSType","podInfoOnMount":false,"requiresRepublish":false,"seLinuxMount":false,"storageCapacity":false,"volumeLifecycleModes":["Persistent"]}"#,
    ),
    ("ConfigMapVolumeSource", r#"{"defaultMode":420}"#),
    ("Container", r#"{"terminationMessagePath":"/dev/termination-log","terminationMessagePolicy":"File"}"#),
    ("ContainerPort", r#"{"protocol":"TCP"}"#),
    (
        "CronJobSpec",
        r#"{"concurrencyPolicy":"Allow","failedJobsHistoryLimit":1,"successfulJobsHistoryLimit":3,"suspend":false}"#,
    ),
    ("CustomResourceDefinitionSpec", r#"{"conversion":{"strategy":"None"}}"#),
    (
        "DaemonSetSpec",
        r#"{"revisionHistoryLimit":10,"updateStrategy":{"rollingUpdate":{"maxSurge":0,"maxUnavailable":1},"type":"RollingUpdate"}}"#,
    ),
    (
        "DeploymentSpec",
        r#"{"progressDeadlineSeconds":600,"replicas":1,"revisionHistoryLimit":10,"strategy":{"rollingUpdate":{"maxSurge":"25%","maxUnavailable":"25%"},"type":"RollingUpdate"}}"#,
    ),
    ("DownwardAPIVolumeSource", r#"{"defaultMode":420}"#),
    ("EndpointPort", r#"{"protocol":"TCP"}"#),
    ("GRPCAction", r#"{"service":""}"#),
    ("HTTPGetAction", r#"{"scheme":"HTTP"}"#),
    ("HorizontalPodAutoscalerSpec", r#"{"minReplicas":1}"#),
    ("HostPathVolumeSource", r#"{"type":""}"#),
    (
        "JobSpec",
        r#"{"backoffLimit":6,"completionMode":"NonIndexed","manualSelector":false,"podReplacementPolicy":"TerminatingOrFailed","suspend":false}"#,
    ),
    (
        "MutatingWebhook",
        r#"{"failurePolicy":"Fail","matchPolicy":"Equivalent","namespaceSelector":{},"objectSelector":{},"reinvocationPolicy":"Never","timeoutSeconds":10}"#,
    ),
    ("NamespaceSpec", r#"{"finalizers":["kubernetes"]}"#),
    ("NetworkPolicyPort", r#"{"protocol":"TCP"}"#),
    ("ObjectFieldSelector", r#"{"apiVersion":"v1"}"#),
    ("PersistentVolumeClaim", r#"{"status":{"phase":"Pending"}}"#),
    ("PersistentVolumeClaimSpec", r#"{"volumeMode":"Filesystem"}"#),
    ("PersistentVolumeSpec", r#"{"persistentVolumeReclaimPolicy":"Retain","volumeMode":"Filesystem"}"#),
    (
        "PodSpec",
        r#"{"dnsPolicy":"ClusterFirst","enableServiceLinks":true,"preemptionPolicy":"PreemptLowerPriority","priority":0,"restartPolicy":"Always","schedulerName":"default-scheduler","securityContext":{},"terminationGracePeriodSeconds":30}"#,
    ),
    ("PriorityClass", r#"{"preemptionPolicy":"PreemptLowerPriority"}"#),
    ("Probe", r#"{"failureThreshold":3,"periodSeconds":10,"successThreshold":1,"timeoutSeconds":1}"#),
    ("ProjectedVolumeSource", r#"{"defaultMode":420}"#),
    ("ReplicaSetSpec", r#"{"replicas":1}"#),
    ("ReplicationControllerSpec", r#"{"replicas":1}"#),
    ("ResourceFieldSelector", r#"{"divisor":"0"}"#),
    ("RuleWithOperations", r#"{"scope":"*"}"#),
    ("Secret", r#"{"type":"Opaque"}"#),
    ("SecretVolumeSource", r#"{"defaultMode":420}"#),
    ("ServicePort", r#"{"protocol":"TCP"}"#),
    ("ServiceReference", r#"{"port":443}"#),
    (
        "ServiceSpec",
        r#"{"allocateLoadBalancerNodePorts":true,"externalTrafficPolicy":"Cluster","internalTrafficPolicy":"Cluster","ipFamilyPolicy":"SingleStack","sessionAffinity":"None","type":"ClusterIP"}"#,
    ),
    (
        "StatefulSetSpec",
        r#"{"persistentVolumeClaimRetentionPolicy":{"whenDeleted":"Retain","whenScaled":"Retain"},"podManagementPolicy":"OrderedReady","replicas":1,"revisionHistoryLimit":10,"updateStrategy":{"rollingUpdate":{"partition":0},"type":"RollingUpdate"}}"#,
    ),
    ("StorageClass", r#"{"reclaimPolicy":"Delete","volumeBindingMode":"Immediate"}"#),
    (
        "ValidatingWebhook",
        r#"{"failurePolicy":"Fail","matchPolicy":"Equivalent","namespaceSelector":{},"objectSelector":{},"timeoutSeconds":10}"#,
    ),
];

/// Labels that the server derives from a name or a UID.
const DERIVED_LABELS: [&str; 5] = [
    "kubernetes.io/metadata.name",
    "batch.kubernetes.io/controller-uid",
    "batch.kubernetes.io/job-name",
    "controller-uid",
    "job-name",
];

/// Removes each field that the server would fill in again if the object were created without it.
pub fn remove_defaults(object: &mut Object) {
    let gvk = object.gvk();
    let is_plain_job = gvk.is("batch", "Job") && object.bool_at("/spec/manualSelector") != Some(true);
    if is_plain_job || gvk.is("", "Namespace") {
        object.remove(&["spec", "selector"]);
        for label in DERIVED_LABELS {
            object.remove(&["metadata", "labels", label]);
            object.remove(&["spec", "template", "metadata", "labels", label]);
        }
    }
    if let Some(Value::Array(claims)) = object.value_mut().pointer_mut("/spec/volumeClaimTemplates") {
        for claim in claims.iter_mut().filter_map(Value::as_object_mut).filter(|_| gvk.is("apps", "StatefulSet")) {
            claim.retain(|key, _| key != "apiVersion" && key != "kind");
        }
    }
    visit(object.value_mut(), Shape::of(&gvk));
}

fn visit(value: &mut Value, shape: Shape) {
    match (shape, value) {
        (Shape::List(_), Value::Array(items)) => items.iter_mut().for_each(|item| visit(item, shape.item())),
        (Shape::Struct(type_), value) => {
            let derived = derived(type_.name(), value);
            let Value::Object(map) = value else { return };
            let constants = CONSTANT.iter().find(|(name, _)| *name == type_.name());
            let constants: Value = constants.and_then(|(_, json)| serde_json::from_str(json).ok()).unwrap_or_default();
            map.retain(|key, item| constants.get(key) != Some(item) && !derived.contains(&key.as_str()));
            visit_fields(map, shape);
        }
        _ => {}
    }
}

fn visit_fields(map: &mut Map<String, Value>, shape: Shape) {
    for (key, item) in map {
        visit(item, shape.field(key).map_or(Shape::Any, |field| field.shape));
    }
}

/// The fields of a value that hold what the server derives from its other fields, or allocates.
fn derived(type_name: &str, it: &Value) -> Vec<&'static str> {
    let lower_kind = it["kind"].as_str().unwrap_or_default().to_lowercase();
    let single_stack = it["ipFamilyPolicy"] == "SingleStack";
    let candidates: &[(&str, bool)] = match type_name {
        "Container" => {
            &[("imagePullPolicy", it["imagePullPolicy"] == pull_policy(it["image"].as_str().unwrap_or_default()))]
        }
        "CustomResourceDefinitionNames" => &[
            ("singular", it["singular"] == *lower_kind),
            ("listKind", it["listKind"].as_str().and_then(|name| name.strip_suffix("List")) == it["kind"].as_str()),
        ],
        "JobSpec" => &[
            ("parallelism", it["parallelism"] == 1),
            ("completions", it["parallelism"] == 1 && it["completions"] == 1),
        ],
        "PodSpec" => &[("serviceAccount", it["serviceAccount"] == it["serviceAccountName"])],
        "ServicePort" => &[("targetPort", it["targetPort"] == it["port"])],
        "ServiceSpec" => {
            &[("clusterIP", it["clusterIP"] != "None"), ("clusterIPs", true), ("ipFamilies", single_stack)]
        }
        _ => &[],
    };
    candidates.iter().filter(|(_, is_derived)| *is_derived).map(|(key, _)| *key).collect()
}

fn pull_policy(image: &str) -> &'static str {
    let (name, digest) = image.split_once('@').unwrap_or((image, ""));
    let tag = name.rsplit('/').next().and_then(|last| last.split_once(':')).map(|(_, tag)| tag);
    if tag == Some("latest") || (tag.is_none() && digest.is_empty()) { "Always" } else { "IfNotPresent" }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_table_is_json() {
        for (name, json) in CONSTANT {
            assert!(serde_json::from_str::<Map<_, _>>(json).is_ok(), "{name}");
        }
    }

    #[test]
    fn the_pull_policy_follows_the_tag() {
        assert_eq!(
            ["r:5000/a", "a:latest", "a:1", "a@sha256:0"].map(pull_policy),
            ["Always", "Always", "IfNotPresent", "IfNotPresent"]
        );
    }
}
