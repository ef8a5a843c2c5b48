"""A small object of each built-in kind, with changes to try on it."""

import base64
import copy

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from harness import pod_template, service
from harness.annotations import annotated
from harness.manifests import of_kind

SELECTOR = {"matchLabels": {"app": "web"}}
TEMPLATE = pod_template() | {"metadata": {"labels": {"app": "web", "tier": "a"}}}
TEMPLATE["spec"]["nodeSelector"] = {"no": "node"}
ONCE = TEMPLATE | {"spec": TEMPLATE["spec"] | {"restartPolicy": "Never"}}
CLAIM = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
WORKLOAD = {"selector": SELECTOR, "template": TEMPLATE}
WORKLOAD_CHANGES = {
    "spec.selector.matchLabels.tier": "a",
    "spec.minReadySeconds": 3,
    "spec.template.spec.hostname": "h",
}
ROLE = {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": "absent"}
BINDING_CHANGES = {"roleRef.name": "other", "subjects": [{"apiGroup": ROLE["apiGroup"], "kind": "User", "name": "a"}]}
RULES = [{"apiGroups": [""], "resources": ["pods"], "verbs": ["get"]}]
POLICY_RULE = {"apiGroups": ["example.com"], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["nothings"]}
DEVICES = {"devices": {"requests": [{"name": "a", "exactly": {"deviceClassName": "a"}}]}}
HOOK = {
    "name": "a.example.com",
    "clientConfig": {"url": "https://127.0.0.1:1"},
    "sideEffects": "None",
    "admissionReviewVersions": ["v1"],
}
REQUEST = (
    x509.CertificateSigningRequestBuilder()
    .subject_name(x509.Name([]))
    .sign(ec.generate_private_key(ec.SECP256R1()), hashes.SHA256())
    .public_bytes(serialization.Encoding.PEM)
)

# Each kind with a body, and changes to it that are each valid in a new object.
CASES = [
    ("apps/v1/Deployment", {"spec": WORKLOAD | {"replicas": 0}}, WORKLOAD_CHANGES | {"spec.revisionHistoryLimit": 1}),
    ("apps/v1/ReplicaSet", {"spec": WORKLOAD | {"replicas": 0}}, WORKLOAD_CHANGES),
    ("apps/v1/DaemonSet", {"spec": WORKLOAD}, WORKLOAD_CHANGES | {"spec.updateStrategy": {"type": "OnDelete"}}),
    (
        "apps/v1/StatefulSet",
        {"spec": WORKLOAD | {"replicas": 0, "serviceName": "a"}},
        WORKLOAD_CHANGES
        | {
            "spec.serviceName": "b",
            "spec.podManagementPolicy": "Parallel",
            "spec.revisionHistoryLimit": 1,
            "spec.ordinals": {"start": 1},
            "spec.persistentVolumeClaimRetentionPolicy": {"whenScaled": "Delete"},
            "spec.volumeClaimTemplates": [{"metadata": {"name": "data"}, "spec": CLAIM}],
        },
    ),
    ("apps/v1/ControllerRevision", {"data": {"a": 1}, "revision": 1}, {"data.a": 2, "revision": 2}),
    (
        "v1/ReplicationController",
        {"spec": {"replicas": 0, "selector": {"app": "web"}, "template": TEMPLATE}},
        {"spec.selector.tier": "a"},
    ),
    (
        "batch/v1/Job",
        {"spec": {"template": ONCE, "parallelism": 0, "completions": 2}},
        {
            "spec.parallelism": 2,
            "spec.completions": 3,
            "spec.completionMode": "Indexed",
            "spec.backoffLimit": 1,
            "spec.activeDeadlineSeconds": 999,
            "spec.ttlSecondsAfterFinished": 5,
            "spec.suspend": True,
            "spec.podReplacementPolicy": "Failed",
            "spec.managedBy": "example.com/queue",
            "spec.podFailurePolicy": {
                "rules": [{"action": "FailJob", "onExitCodes": {"operator": "In", "values": [3]}}]
            },
            "spec.template.spec.hostname": "h",
            "spec.template.spec.nodeSelector.no": "other",
        },
    ),
    (
        "batch/v1/Job",
        {"spec": {"template": ONCE, "suspend": True, "completionMode": "Indexed", "parallelism": 3, "completions": 2}},
        {
            "spec.completions": 3,
            "spec.backoffLimitPerIndex": 1,
            "spec.successPolicy": {"rules": [{"succeededCount": 1}]},
            "spec.template.spec.nodeSelector.no": "other",
            "spec.template.metadata.annotations": {"a": "b"},
            "spec.template.spec.hostname": "h",
        },
    ),
    (
        "batch/v1/CronJob",
        {"spec": {"schedule": "0 0 31 2 *", "jobTemplate": {"spec": {"template": ONCE}}}},
        {"spec.schedule": "1 0 31 2 *", "spec.jobTemplate.spec.template.spec.hostname": "h"},
    ),
    ("v1/PodTemplate", {"template": TEMPLATE}, {"template.spec.hostname": "h"}),
    (
        "v1/Service",
        {"spec": service()["spec"]},
        {
            "spec.clusterIP": "None",
            "spec.ipFamilyPolicy": "PreferDualStack",
            "spec.type": "NodePort",
            "spec.selector.a": "b",
        },
    ),
    (
        "v1/Service",
        {"spec": service(type="LoadBalancer", loadBalancerClass="example.com/a")["spec"]},
        {"spec.loadBalancerClass": "example.com/b", "spec.externalTrafficPolicy": "Local"},
    ),
    ("v1/ServiceAccount", {}, {"automountServiceAccountToken": False}),
    ("v1/ResourceQuota", {"spec": {"hard": {"pods": "9"}}}, {"spec.scopes": ["BestEffort"], "spec.hard.pods": "8"}),
    (
        "v1/LimitRange",
        {"spec": {"limits": [{"type": "Pod", "max": {"cpu": "8"}}]}},
        {"spec.limits": [{"type": "Pod", "max": {"cpu": "9"}}]},
    ),
    (
        "v1/PersistentVolumeClaim",
        {"spec": CLAIM},
        {
            "spec.accessModes": ["ReadOnlyMany"],
            "spec.selector": SELECTOR,
            "spec.volumeName": "a",
            "spec.storageClassName": "a",
        },
    ),
    (
        "v1/PersistentVolume",
        {
            "spec": {
                "accessModes": ["ReadWriteOnce"],
                "capacity": {"storage": "1Ki"},
                "hostPath": {"path": "/a"},
                # Without a class it would be a candidate for the claims of other tests.
                "storageClassName": "unclaimed",
            }
        },
        {
            "spec.hostPath.path": "/b",
            "spec.capacity.storage": "2Ki",
            "spec.accessModes": ["ReadOnlyMany"],
            "spec.storageClassName": "unused",
            "spec.persistentVolumeReclaimPolicy": "Recycle",
        },
    ),
    ("v1/Endpoints", {}, {"subsets": [{"addresses": [{"ip": "192.0.2.1"}]}]}),
    (
        "admissionregistration.k8s.io/v1/ValidatingAdmissionPolicy",
        {"spec": {"matchConstraints": {"resourceRules": [POLICY_RULE]}, "validations": [{"expression": "true"}]}},
        {"spec.validations": [{"expression": "1 == 1"}], "spec.failurePolicy": "Ignore"},
    ),
    (
        "flowcontrol.apiserver.k8s.io/v1/PriorityLevelConfiguration",
        {"spec": {"type": "Limited", "limited": {"nominalConcurrencyShares": 1, "limitResponse": {"type": "Reject"}}}},
        {"spec.limited.nominalConcurrencyShares": 2},
    ),
    (
        "policy/v1/PodDisruptionBudget",
        {"spec": {"minAvailable": 1}},
        {"spec.minAvailable": 2, "spec.selector": SELECTOR},
    ),
    ("coordination.k8s.io/v1/Lease", {"spec": {"holderIdentity": "a"}}, {"spec.holderIdentity": "b"}),
    (
        "autoscaling/v2/HorizontalPodAutoscaler",
        {"spec": {"maxReplicas": 2, "scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "a"}}},
        {"spec.maxReplicas": 3, "spec.scaleTargetRef.name": "b"},
    ),
    ("discovery.k8s.io/v1/EndpointSlice", {"addressType": "IPv4"}, {"addressType": "IPv6", "ports": [{"port": 1}]}),
    (
        "networking.k8s.io/v1/NetworkPolicy",
        {"spec": {"podSelector": SELECTOR}},
        {"spec.podSelector.matchLabels.app": "b"},
    ),
    (
        "networking.k8s.io/v1/Ingress",
        {"spec": {"ingressClassName": "a", "rules": [{"host": "a.test"}]}},
        {"spec.ingressClassName": "b", "spec.rules": [{"host": "b.test"}]},
    ),
    (
        "networking.k8s.io/v1/IngressClass",
        {"spec": {"controller": "example.com/a"}},
        {"spec.controller": "example.com/b", "spec.parameters": {"kind": "A", "name": "a"}},
    ),
    ("rbac.authorization.k8s.io/v1/Role", {}, {"rules": RULES}),
    ("rbac.authorization.k8s.io/v1/ClusterRole", {}, {"rules": RULES}),
    ("rbac.authorization.k8s.io/v1/RoleBinding", {"roleRef": ROLE}, BINDING_CHANGES),
    ("rbac.authorization.k8s.io/v1/ClusterRoleBinding", {"roleRef": ROLE}, BINDING_CHANGES),
    ("scheduling.k8s.io/v1/PriorityClass", {"value": 1}, {"value": 2, "preemptionPolicy": "Never", "description": "a"}),
    ("node.k8s.io/v1/RuntimeClass", {"handler": "a"}, {"handler": "b", "overhead": {"podFixed": {"cpu": "1"}}}),
    (
        "storage.k8s.io/v1/StorageClass",
        {"provisioner": "example.com/a"},
        {
            "provisioner": "example.com/b",
            "parameters": {"a": "b"},
            "reclaimPolicy": "Retain",
            "volumeBindingMode": "WaitForFirstConsumer",
            "allowVolumeExpansion": True,
            "mountOptions": ["ro"],
        },
    ),
    (
        "storage.k8s.io/v1/VolumeAttributesClass",
        {"driverName": "a", "parameters": {"a": "1"}},
        {"driverName": "b", "parameters.a": "2"},
    ),
    (
        "storage.k8s.io/v1/CSIDriver",
        {"spec": {"requiresRepublish": False}},
        {
            "spec.attachRequired": False,
            "spec.volumeLifecycleModes": ["Ephemeral"],
            "spec.podInfoOnMount": True,
            "spec.fsGroupPolicy": "None",
            "spec.storageCapacity": True,
            "spec.requiresRepublish": True,
        },
    ),
    (
        "storage.k8s.io/v1/CSIStorageCapacity",
        {"storageClassName": "a"},
        {"storageClassName": "b", "nodeTopology": SELECTOR, "capacity": "1Gi"},
    ),
    (
        "storage.k8s.io/v1/CSINode",
        {"spec": {"drivers": [{"name": "a", "nodeID": "a"}]}},
        {"spec.drivers": [{"name": "b", "nodeID": "b"}]},
    ),
    ("resource.k8s.io/v1/DeviceClass", {"spec": {}}, {"spec.selectors": [{"cel": {"expression": "true"}}]}),
    ("resource.k8s.io/v1/ResourceClaim", {"spec": {}}, {"spec.devices": DEVICES["devices"]}),
    ("resource.k8s.io/v1/ResourceClaimTemplate", {"spec": {"spec": {}}}, {"spec.spec": DEVICES}),
    (
        "resource.k8s.io/v1/ResourceSlice",
        {
            "spec": {
                "driver": "a.test",
                "allNodes": True,
                "pool": {"name": "a", "generation": 1, "resourceSliceCount": 1},
            }
        },
        {"spec.driver": "b.test", "spec.pool.name": "b", "spec.pool.generation": 2},
    ),
    (
        "certificates.k8s.io/v1/CertificateSigningRequest",
        {"spec": {"request": base64.b64encode(REQUEST).decode(), "signerName": "a.test/a", "usages": ["client auth"]}},
        {"spec.signerName": "a.test/b", "spec.usages": ["server auth"], "spec.expirationSeconds": 900},
    ),
    (
        "admissionregistration.k8s.io/v1/ValidatingWebhookConfiguration",
        {"webhooks": [HOOK]},
        {"webhooks": [HOOK | {"name": "b.example.com"}]},
    ),
    (
        "admissionregistration.k8s.io/v1/MutatingWebhookConfiguration",
        {"webhooks": [HOOK]},
        {"webhooks": [HOOK | {"name": "b.example.com"}]},
    ),
    (
        "admissionregistration.k8s.io/v1/ValidatingAdmissionPolicyBinding",
        {"spec": {"policyName": "absent", "validationActions": ["Warn"]}},
        {"spec.policyName": "other"},
    ),
    (
        "flowcontrol.apiserver.k8s.io/v1/FlowSchema",
        {"spec": {"priorityLevelConfiguration": {"name": "a"}}},
        {"spec.priorityLevelConfiguration.name": "b"},
    ),
]


#: The minor version from which the server has the field, or lets it change.
SINCE = {
    ("apps/v1/StatefulSet", "spec.revisionHistoryLimit"): 33,
    ("batch/v1/Job", "spec.managedBy"): 32,
    ("batch/v1/Job", "spec.successPolicy"): 31,
    ("storage.k8s.io/v1/CSIDriver", "spec.fsGroupPolicy"): 30,
    ("storage.k8s.io/v1/CSIDriver", "spec.podInfoOnMount"): 30,
}


def on(cluster, kind, changes):
    """The changes of a case that this version of Kubernetes can show."""
    cluster.require_kind(kind)
    return {path: value for path, value in changes.items() if SINCE.get((kind, path), 0) <= cluster.minor}


def changed(manifest, path, value):
    manifest = parent = copy.deepcopy(manifest)
    *parents, last = path.split(".")
    for key in parents:
        parent = parent[key]
    parent[last] = value
    return manifest


def manifest_of(kind, name, body):
    return annotated(of_kind(kind, name, **body), skipAwait="true")
