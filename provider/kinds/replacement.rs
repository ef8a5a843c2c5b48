//! Which changes the API server refuses, so that the object has to be replaced.

use serde_json::Value;

use crate::{
    object::annotation::{AUTONAMED, ROLL_ON_CONFIG_CHANGE},
    object::{Gvk, Object},
    property::PropertyPath,
    settings::Settings,
};

const POD_SPEC: &str = "affinity automountServiceAccountToken dnsConfig dnsPolicy enableServiceLinks hostAliases hostIPC \
    hostNetwork hostPID hostname imagePullSecrets nodeName nodeSelector overhead preemptionPolicy priority \
    priorityClassName readinessGates restartPolicy runtimeClassName schedulerName securityContext serviceAccount \
    serviceAccountName shareProcessNamespace subdomain terminationGracePeriodSeconds volumes";
const CONTAINER: &str = "args command env image imagePullPolicy lifecycle livenessProbe ports readinessProbe resources \
    securityContext stdin stdinOnce terminationMessagePath terminationMessagePolicy tty volumeDevices volumeMounts \
    workingDir";
const VOLUME_SOURCES: &str = "awsElasticBlockStore azureDisk azureFile cephfs cinder csi fc flexVolume flocker \
    gcePersistentDisk glusterfs hostPath iscsi local nfs photonPersistentDisk portworxVolume quobyte rbd scaleIO \
    storageos vsphereVolume";

/// Group, kind, a prefix, and the fields below it that never change in place.
type Row = (&'static str, &'static str, &'static str, &'static str);

/// The Go provider replaces for these too, so programs expect it.
const EXPECTED: &[Row] = &[
    ("", "PersistentVolume", "spec.", VOLUME_SOURCES),
    ("", "PersistentVolumeClaim", "spec.", "accessModes selector"),
    ("", "Pod", "spec.", POD_SPEC),
    ("", "Pod", "spec.containers[*].", CONTAINER),
    ("", "Pod", "spec.initContainers[*].", CONTAINER),
    ("", "ResourceQuota", "spec.", "scopes"),
    ("", "Secret", "", "type"),
    ("apps", "DaemonSet", "spec.", "selector"),
    ("apps", "Deployment", "spec.", "selector"),
    ("apps", "StatefulSet", "spec.", "podManagementPolicy selector serviceName volumeClaimTemplates"),
    ("batch", "Job", "spec.", "selector"),
    ("rbac.authorization.k8s.io", "ClusterRoleBinding", "", "roleRef"),
    ("rbac.authorization.k8s.io", "RoleBinding", "", "roleRef"),
    ("storage.k8s.io", "StorageClass", "", "parameters provisioner"),
];

/// For these it sends an update, which the server refuses. No kind that [`holds`] anything belongs here.
const ADDED: &[Row] = &[
    ("apps", "ControllerRevision", "", "data"),
    ("apps", "ReplicaSet", "spec.", "selector"),
    ("batch", "Job", "spec.", "backoffLimitPerIndex completionMode managedBy podFailurePolicy successPolicy"),
    ("certificates.k8s.io", "CertificateSigningRequest", "spec.", "expirationSeconds request signerName usages"),
    ("certificates.k8s.io", "ClusterTrustBundle", "spec.", "signerName"),
    ("discovery.k8s.io", "EndpointSlice", "", "addressType"),
    ("networking.k8s.io", "IngressClass", "spec.", "controller"),
    ("node.k8s.io", "RuntimeClass", "", "handler"),
    ("resource.k8s.io", "ResourceClaimTemplate", "", "spec"),
    ("resource.k8s.io", "ResourceSlice", "spec.", "driver nodeName pool.name"),
    ("scheduling.k8s.io", "PriorityClass", "", "preemptionPolicy value"),
    ("storage.k8s.io", "CSIDriver", "spec.", "attachRequired volumeLifecycleModes"),
    ("storage.k8s.io", "CSIStorageCapacity", "", "nodeTopology storageClassName"),
    ("storage.k8s.io", "StorageClass", "", "reclaimPolicy volumeBindingMode"),
    ("storage.k8s.io", "VolumeAttributesClass", "", "driverName parameters"),
];

/// A change of these is left for the server to refuse.
const REFUSED: &[Row] = &[
    ("", "PersistentVolume", "spec.", "nodeAffinity volumeMode"),
    ("", "PersistentVolumeClaim", "", "spec"),
    ("", "Pod", "", "spec"),
    ("", "Service", "spec.", "clusterIPs healthCheckNodePort ipFamilies loadBalancerClass"),
    ("networking.k8s.io", "IPAddress", "", "spec"),
    ("networking.k8s.io", "ServiceCIDR", "", "spec"),
    ("resource.k8s.io", "ResourceClaim", "", "spec"),
    ("storage.k8s.io", "VolumeAttachment", "", "spec"),
];

/// What a replacement of such an object would lose. It is replaced only where the program asks for that.
pub fn holds(gvk: &Gvk) -> Option<&'static str> {
    match (gvk.group.as_str(), gvk.kind.as_str()) {
        ("", "ConfigMap" | "Namespace" | "Node" | "PersistentVolume" | "PersistentVolumeClaim" | "Secret")
        | ("apps", "StatefulSet")
        | ("storage.k8s.io", "VolumeAttachment") => Some("data"),
        ("", "Service") | ("networking.k8s.io", "IPAddress" | "ServiceCIDR") => Some("an address"),
        ("resource.k8s.io", "ResourceClaim") => Some("devices"),
        _ => gvk.is_crd().then_some("data"),
    }
}

/// Programs count on these being replaced, as when a new ConfigMap name rolls a Deployment out.
pub fn is_relied_on(gvk: &Gvk) -> bool {
    ["ConfigMap", "Pod", "Secret"].iter().any(|kind| gvk.is("", kind))
}

fn fields_of(table: &[Row], gvk: &Gvk) -> Vec<PropertyPath> {
    // The oldest workload versions let a selector change.
    let is_exempt = gvk.version == "v1beta1" && gvk.is("apps", "Deployment");
    let rows = table.iter().filter(|(group, kind, ..)| gvk.is(group, kind) && !is_exempt);
    let paths = rows.flat_map(|(.., prefix, fields)| fields.split(' ').map(move |field| format!("{prefix}{field}")));
    paths.filter_map(|path| path.parse().ok()).collect()
}

/// The fields in which the server will not turn `live` into `new`, and for which the Go provider replaces it too.
pub fn expected_fields(live: &Object, new: &Object) -> Vec<PropertyPath> {
    let sometimes = conditional(live, new).into_iter().filter(|(_, holds)| *holds);
    fields_of(EXPECTED, &new.gvk()).into_iter().chain(sometimes.filter_map(|(path, _)| path.parse().ok())).collect()
}

/// The fields for which only this provider replaces an object.
pub fn added_fields(gvk: &Gvk) -> Vec<PropertyPath> {
    fields_of(ADDED, gvk)
}

/// The fields that replace nothing, although the server refuses most changes in them.
pub fn refused_fields(gvk: &Gvk) -> Vec<PropertyPath> {
    fields_of(REFUSED, gvk)
}

pub fn is_config(gvk: &Gvk) -> bool {
    gvk.is("", "ConfigMap") || gvk.is("", "Secret")
}

/// What new data does to a ConfigMap or a Secret.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OnNewData {
    Replace,
    /// It changes in place, and nothing restarts.
    Update,
    /// It changes in place, and the stack's workloads restart where they must.
    Roll,
    /// It changes in place, and every workload that reads a changed key restarts.
    RollAll,
}

impl OnNewData {
    /// The replacement of one with an automatic name has another name, which rolls its users.
    pub fn of(config: &Object, settings: &Settings) -> Self {
        let is_named = !config.flag(AUTONAMED) && !config.name().is_empty();
        let annotated = config.annotation(ROLL_ON_CONFIG_CHANGE).map(|text| text == "true");
        let mutable = if config.kind() == "Secret" { settings.secret_mutable } else { settings.config_map_mutable };
        match (annotated.or(settings.roll_on_config_change.filter(|_| is_named)), mutable) {
            _ if !is_config(&config.gvk()) => Self::Update,
            (Some(true), _) => Self::RollAll,
            (_, Some(true)) => Self::Update,
            (None, None) if is_named => Self::Roll,
            _ => Self::Replace,
        }
    }

    pub fn rolls(self) -> bool {
        matches!(self, Self::Roll | Self::RollAll)
    }
}

pub fn rolls_on_change(config: &Object, settings: &Settings) -> bool {
    OnNewData::of(config, settings).rolls()
}

/// The data of a ConfigMap or a Secret, where a change is a replacement although the server may make it.
pub fn conventional_fields(live: &Object, new: &Object, settings: &Settings) -> Vec<PropertyPath> {
    let is_immutable = |object: &Object| object.bool_at("/immutable") == Some(true);
    let replaces = match OnNewData::of(new, settings) {
        OnNewData::Replace => true,
        OnNewData::Update => is_immutable(new),
        OnNewData::Roll | OnNewData::RollAll => is_immutable(live),
    };
    data_fields(&new.gvk()).iter().filter(|_| replaces).map(|field| PropertyPath::of_keys(&[field])).collect()
}

fn data_fields(gvk: &Gvk) -> &'static [&'static str] {
    match (gvk.group.as_str(), gvk.kind.as_str()) {
        ("", "ConfigMap") => &["data", "binaryData"],
        ("", "Secret") => &["data", "stringData"],
        _ => &[],
    }
}

/// Fields that are immutable in some states, and whether they are in this one.
fn conditional(live: &Object, new: &Object) -> Vec<(&'static str, bool)> {
    let gvk = new.gvk();
    let is_set = |path| live.at(path).is_some();
    match (gvk.group.as_str(), gvk.kind.as_str()) {
        ("", "PersistentVolumeClaim") => {
            vec![
                ("spec.storageClassName", is_set("/spec/storageClassName")),
                ("spec.volumeName", is_set("/spec/volumeName")),
            ]
        }
        ("", "Service") => {
            vec![("spec.clusterIP", [live, new].iter().all(|it| it.str_at("/spec/type") != Some("ExternalName")))]
        }
        ("batch", "Job") => {
            let is_elastic = live.str_at("/spec/completionMode") == Some("Indexed")
                && new.at("/spec/completions").is_some_and(|it| Some(it) == new.at("/spec/parallelism"));
            vec![("spec.completions", !is_elastic), ("spec.template", true)]
        }
        _ => {
            let is_locked = [live, new].iter().all(|it| it.bool_at("/immutable") == Some(true));
            data_fields(&gvk).iter().map(|field| (*field, is_locked)).collect()
        }
    }
}

/// Exceptions inside immutable fields.
pub fn mutable_fields(live: &Object) -> Vec<PropertyPath> {
    let is_queued = live.bool_at("/spec/suspend") == Some(true) && live.at("/status/startTime").is_none();
    let paths: &[&str] = match live.kind() {
        // A Job that has never run can still be told where to.
        "Job" if is_queued => &[
            "spec.template.metadata.annotations",
            "spec.template.metadata.labels",
            "spec.template.spec.affinity.nodeAffinity",
            "spec.template.spec.nodeSelector",
            "spec.template.spec.schedulingGates",
            "spec.template.spec.tolerations",
        ],
        "PersistentVolume" if live.at("/spec/csi/controllerExpandSecretRef").is_none_or(Value::is_null) => {
            &["spec.csi.controllerExpandSecretRef"]
        }
        _ => &[],
    };
    paths.iter().filter_map(|path| path.parse().ok()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{kinds::api_types::Shape, property::Segment};

    #[test]
    fn no_replacement_is_added_for_a_kind_that_holds_anything() {
        assert!(ADDED.iter().all(|(group, kind, ..)| holds(&Gvk::new(&format!("{group}/v1"), kind)).is_none()));
    }

    #[test]
    fn every_row_names_real_fields() {
        for (group, kind, prefix, fields) in [EXPECTED, ADDED, REFUSED].concat() {
            let shapes = ["v1", "v1beta1"].map(|version| Shape::of(&Gvk::new(&format!("{group}/{version}"), kind)));
            let root = shapes.into_iter().find(|shape| matches!(shape, Shape::Struct(_))).expect(kind);
            for field in fields.split(' ') {
                let path: PropertyPath = format!("{prefix}{field}").parse().unwrap();
                let shape = path.0.iter().try_fold(root, |shape, segment| match segment {
                    Segment::Key(key) => shape.field(key).map(|field| field.shape),
                    _ => Some(shape.item()),
                });
                assert!(shape.is_some(), "{kind} {path}");
            }
        }
    }
}
