"""One program that cannot deploy for each check, beside a twin that can. The last object is the one that fails.

The variants of each check are in provider/forecast/tests/twins/.
"""

import base64
import re
import zlib
from collections.abc import Callable
from dataclasses import dataclass, field

from cluster.broken import UNREADY, claim, deployment, manifest, mounting, pod, reading, workload
from harness import PROVIDER, Sandbox, config_map, service
from harness.manifests import PROBE, ingress
from harness.values import Json


@dataclass
class Case:
    #: Takes whether it is to be sound, and the test's namespace.
    program: Callable[[bool, str], list[Json]]
    #: What the preview says, and what the update says too unless `then` is given.
    words: str
    then: str | None = None
    advice: str = ""
    #: What is in the cluster beforehand, and what an earlier update has deployed.
    existing: Callable[[str], list[Json]] = lambda _: []
    deployed: Callable[[str], list[Json]] = lambda _: []
    namespace_labels: Json = field(default_factory=dict)
    #: The update goes through. The harm then shows in its warnings, or in the cluster if `shown_by` is given.
    succeeds: bool = False
    shown_by: Callable[[Sandbox], object] | None = None


def secret(name="login", **data):
    return manifest("v1", "Secret", name, stringData=data)


def sized(name="web", replicas=1, image="localhost/web:1", **resources):
    return deployment(name, {"image": image, "resources": resources}, replicas)


def quota(**hard):
    spec = {"hard": {key.replace("_", "."): amount for key, amount in hard.items()}}
    return manifest("v1", "ResourceQuota", "budget", spec=spec)


def limit_range(**limits):
    return manifest("v1", "LimitRange", "limits", spec={"limits": [{"type": "Container", **limits}]})


def rolling(sound, made):
    if sound:
        made["spec"]["strategy"] = {"rollingUpdate": {"maxUnavailable": 1}}
    return made


def on_host_port(namespace, tag):
    port = 20_000 + zlib.crc32(namespace.encode()) % 9_000
    return deployment("web", {"image": f"localhost/web:{tag}", "ports": [{"containerPort": 8080, "hostPort": port}]})


def alone(tag):
    term = {"labelSelector": {"matchLabels": {"app": "web"}}, "topologyKey": "kubernetes.io/hostname"}
    affinity = {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}
    return deployment("web", {"image": f"localhost/web:{tag}"}, affinity=affinity)


def static_volume(namespace, mode, name=None, **fields):
    spec = {"capacity": {"storage": "1Gi"}, "accessModes": [mode], "storageClassName": namespace, **fields}
    return manifest("v1", "PersistentVolume", name or namespace, spec=spec | {"hostPath": {"path": "/tmp"}})


def reserved(namespace, holder, **fields):
    """No other test's claim can take it."""
    fields = {"storageClassName": "", "claimRef": {"namespace": namespace, "name": holder}, **fields}
    return static_volume(namespace, "ReadWriteOnce", f"{namespace}-{holder}", **fields)


def daemon(namespace, tag, surge):
    strategy = {"rollingUpdate": {"maxSurge": surge, "maxUnavailable": 1 - surge}}
    template = on_host_port(namespace, tag)["spec"]["template"]
    return workload("DaemonSet", "web", spec={"template": template, "updateStrategy": strategy})


def new_namespace(namespace, labels, *objects):
    home = manifest("v1", "Namespace", f"{namespace}-new")
    home["metadata"]["labels"] = labels
    return [home, *(it | {"metadata": it["metadata"] | {"namespace": f"{namespace}-new"}} for it in objects)]


def has_event(text):
    return lambda sandbox: any(text in it["message"] for it in sandbox.api.list("v1/Event"))


def in_a_pod(holds):
    return lambda sandbox: any(holds(it) for it in sandbox.api.list("Pod"))


def with_claim(tag):
    made = mounting("web", persistentVolumeClaim={"claimName": "data"})
    made["spec"]["template"]["spec"]["containers"][0]["image"] = f"localhost/web:{tag}"
    return made


def policy(namespace):
    rule = {"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods"]}
    check = {"expression": "!object.spec.containers[0].image.endsWith(':1')", "message": "tag 1 is retired"}
    here = {"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": namespace}}}
    version = "admissionregistration.k8s.io/v1"
    spec = {"matchConstraints": {"resourceRules": [rule], **here}, "validations": [check]}
    binding = {"policyName": namespace, "validationActions": ["Deny"]}
    return [
        manifest(version, "ValidatingAdmissionPolicy", namespace, spec=spec),
        manifest(version, "ValidatingAdmissionPolicyBinding", namespace, spec=binding),
    ]


def awaited(made):
    made["metadata"]["annotations"] = {"pulumi.com/waitFor": "condition=AbleToScale"}
    return made


def autoscaler(target, kind="Deployment"):
    reference = {"apiVersion": "apps/v1", "kind": kind, "name": target}
    spec = {"scaleTargetRef": reference, "maxReplicas": 2}
    return awaited(manifest("autoscaling/v2", "HorizontalPodAutoscaler", "web", spec=spec))


#: The true findings in a generated program, which names what does not exist so that nothing runs or binds.
DEAD_ENDS = re.compile(r'may not .*(scheduler "none"|"(none|absent)" does not exist|app=none,|ClassName is empty)')
HTTP = {"ports": [{"name": "http", "containerPort": 8080}]}
ENFORCE = "pod-security.kubernetes.io/enforce"


NEEDY = reading("web", secretKeyRef={"name": "login", "key": "pasword"})
LOGIN = secret(password="correct-horse")
MISSPELT = 'will not start: Secret "login" has no key "pasword", and container "main" needs it'


def privileged(sound):
    return deployment("web", {"securityContext": {"privileged": not sound}})


SCRIPTS = manifest("v1", "ConfigMap", "scripts", data={"run.sh": "#!/bin/sh\nexec sleep 999\n"})


def with_scripts(command, folder, **source):
    main = {"command": command, "volumeMounts": [{"name": "scripts", "mountPath": folder}]}
    return [SCRIPTS, deployment("web", main, volumes=[{"name": "scripts", "configMap": {"name": "scripts", **source}}])]


def given(value):
    login = manifest("v1", "Secret", "login", data={"KEY": base64.b64encode(value).decode()})
    return [login, deployment("web", {"envFrom": [{"secretRef": {"name": "login"}}]})]


CASES = {
    "mount-over-the-command": Case(
        lambda sound, _: with_scripts(["/bin/httpd", "-f"], "/etc/web" if sound else "/bin"),
        'the mount of ConfigMap "scripts" at "/bin" hides command "/bin/httpd" of container "main"',
        advice="subPath",
    ),
    "mounted-command": Case(
        lambda sound, _: with_scripts(["/app/run.sh"], "/app", defaultMode=0o755 if sound else 0o644),
        'command "/app/run.sh" of container "main" is not executable: it is a file of ConfigMap "scripts"',
        advice="defaultMode",
    ),
    **{
        f"variable-{name}": Case(
            lambda sound, _, value=value: given(b"correct-horse" if sound else value),
            f'variable "KEY" of container "main", from key "KEY" of Secret "login", {flaw}',
        )
        for name, value, flaw in [
            ("nul", b"correct\0horse", "holds a NUL byte"),
            ("bytes", b"correct\xffhorse", "is not UTF-8"),
            ("long", b"x" * (128 << 10), "is longer than 128 KiB"),
        ]
    },
    "root": Case(
        lambda sound, _: [deployment("web", {"securityContext": {"runAsNonRoot": True, "runAsUser": int(sound)}})],
        'container "main" has runAsNonRoot, but its user is root',
    ),
    "probe-number": Case(
        lambda sound, _: [deployment("web", HTTP | {"readinessProbe": {"tcpSocket": {"port": 8080 if sound else 80}}})],
        'may not be ready: the readiness probe of container "main" asks port 80, which no container has',
        then="connection refused",
    ),
    "node-selector": Case(
        lambda sound, _: [deployment("web", nodeSelector={"kubernetes.io/os" if sound else "disk": "linux"})],
        'may not start: no node fits: no node has the label "disk", which its nodeSelector names',
        then="the Pod needs a node with disk=linux",
    ),
    "node-size": Case(
        lambda sound, _: [sized(requests={"cpu": "1m" if sound else "1000"})],
        "no node fits: the largest node has cpu",
        then="Insufficient cpu",
        advice="without an m",
    ),
    "replicas-apart": Case(
        lambda sound, _: [alone(1) | {"spec": alone(1)["spec"] | {"replicas": 1 if sound else 2}}],
        'gives each of the 2 replicas its own "kubernetes.io/hostname", and the nodes have 1',
        then="anti-affinity",
    ),
    "default-limit-of-the-run": Case(
        lambda sound, _: [
            limit_range(default={"memory": "64Mi"}),
            sized(requests={"memory": "32Mi" if sound else "1Gi"}),
        ],
        "must be less than or equal to memory limit of 64Mi",
    ),
    "secret-key": Case(
        lambda sound, _: [
            secret(password="correct-horse"),
            reading("web", secretKeyRef={"name": "login", "key": "password" if sound else "pasword"}),
        ],
        'Secret "login" has no key "pasword"',
        advice='use "password", which it has',
    ),
    "config-map": Case(
        lambda sound, _: [config_map(), mounting("web", configMap={"name": "settings" if sound else "setings"})],
        'ConfigMap "setings" does not exist, and volume "data" needs it',
        advice='use "settings"',
    ),
    "pull-secret": Case(
        lambda sound, _: [
            *([manifest("v1", "Secret", "registry")] if sound else []),
            deployment(
                "web",
                {"image": f"localhost/{'web' if sound else 'private'}:1"},
                imagePullSecrets=[{"name": "registry"}],
            ),
        ],
        'pull Secret "registry" will not exist',
        then="cannot be pulled",
    ),
    "service-account": Case(
        lambda sound, _: [
            manifest("v1", "ServiceAccount", "web"),
            deployment("web", serviceAccountName="web" if sound else "api"),
        ],
        'ServiceAccount "api" does not exist',
    ),
    "storage-class": Case(
        lambda sound, namespace: [claim("data", storageClassName=namespace if sound else "fastest")],
        'StorageClass "fastest" does not exist',
        existing=lambda namespace: [static_volume(namespace, "ReadWriteOnce")],
    ),
    "default-class": Case(
        lambda sound, namespace: [*([reserved(namespace, "data")] if sound else []), claim("data")],
        "it names no StorageClass, and the cluster has no default",
        existing=lambda namespace: [reserved(namespace, "other")],
    ),
    "priority-class": Case(
        lambda sound, namespace: [
            manifest("scheduling.k8s.io/v1", "PriorityClass", namespace, value=0),
            deployment("web", priorityClassName=namespace if sound else "urgent"),
        ],
        'PriorityClass "urgent" does not exist',
        then="urgent",
    ),
    "ingress-class": Case(
        lambda sound, namespace: [
            manifest("networking.k8s.io/v1", "IngressClass", namespace, spec={"controller": "example.com/ingress"}),
            ingress(backend="web", ingressClassName=namespace if sound else "ngnix"),
        ],
        'IngressClass "ngnix" does not exist',
        existing=lambda _: [service(selector=None)],
    ),
    "pod-security": Case(
        lambda sound, _: [privileged(sound)],
        'Pods are refused: violates PodSecurity "baseline:latest": privileged',
        namespace_labels={ENFORCE: "baseline"},
    ),
    "pod-security-of-the-run": Case(
        lambda sound, namespace: new_namespace(namespace, {ENFORCE: "baseline"}, privileged(sound)),
        'may not start: Pods are refused: violates PodSecurity "baseline": privileged',
        then='violates PodSecurity "baseline:latest": privileged',
    ),
    "default-limit": Case(
        lambda sound, _: [sized(requests={"memory": "32Mi" if sound else "128Mi"})],
        "must be less than or equal to memory limit of 64Mi",
        advice="LimitRange's default",
        existing=lambda _: [limit_range(default={"memory": "64Mi"})],
    ),
    "limit-range": Case(
        lambda sound, _: [sized(limits={"memory": "32Mi" if sound else "1Gi"})],
        "Pods are refused: maximum memory usage per Container is 64Mi, but limit is 1Gi",
        existing=lambda _: [limit_range(max={"memory": "64Mi"})],
    ),
    "limit-range-of-the-run": Case(
        lambda sound, _: [limit_range(max={"memory": "64Mi"}), sized(limits={"memory": "32Mi" if sound else "1Gi"})],
        "Pods are refused: maximum memory usage per Container is 64Mi, but limit is 1Gi",
    ),
    "policy": Case(
        lambda sound, _: [sized(image=f"localhost/web:{2 if sound else 1}")], "tag 1 is retired", existing=policy
    ),
    "quota-wants-a-request": Case(
        lambda sound, _: [sized(requests={"cpu": "1m"} if sound else {})],
        "must specify requests.cpu",
        existing=lambda _: [quota(requests_cpu="1")],
    ),
    "quota-of-all-replicas": Case(
        lambda sound, _: [quota(requests_cpu="5m"), sized(replicas=2 if sound else 3, requests={"cpu": "2m"})],
        "exceeded quota: budget: 3 Pods would need requests.cpu=6m, and 5m of its 5m is left for them",
        then="exceeded quota: budget",
    ),
    "quota-of-the-run-wants-a-request": Case(
        lambda sound, _: [quota(requests_cpu="1"), sized(limits={"cpu": "500m"} if sound else {})],
        "failed quota: budget: must specify requests.cpu for: main",
    ),
    "port-number": Case(
        lambda sound, _: [
            deployment("web", HTTP | {"readinessProbe": PROBE}),
            service(ports=[{"port": 8080 if sound else 80}]),
        ],
        "may not serve: no selected container declares port 80; they have 8080",
        succeeds=True,
        shown_by=lambda it: "nothing listens on its target port 80" in it.run(PROVIDER, "explain", "svc/web").stdout,
    ),
    "selector": Case(
        lambda sound, _: [deployment("web"), service(selector={"app": "web" if sound else "webb"})],
        "matches the selector app=webb. Did you mean app=web",
    ),
    "port-name": Case(
        lambda sound, _: [
            deployment("web", HTTP),
            service(ports=[{"port": 80, "targetPort": "http" if sound else "web"}]),
        ],
        'no selected Pod has a port named "web"; they have "http" (8080)',
    ),
    "probe-port": Case(
        lambda sound, _: [
            deployment("web", HTTP | {"readinessProbe": {"httpGet": {"port": "http" if sound else "htp"}}})
        ],
        'container "main" has no port named "htp" for its readiness probe',
        then="htp",
    ),
    "backend": Case(
        lambda sound, _: [ingress(backend="web" if sound else "api")],
        'may not serve: the backend Service "api" does not exist',
        then='the backend Service "api" does not exist',
        existing=lambda _: [service(selector=None)],
        succeeds=True,
    ),
    "backend-port": Case(
        lambda sound, _: [service(selector=None, ports=[{"port": 80 if sound else 8080}]), ingress(backend="web")],
        'the backend Service "web" has no port 80',
        advice="use a port that it has: 8080",
        succeeds=True,
    ),
    "liveness-port": Case(
        lambda sound, _: [
            deployment("web", HTTP | {"livenessProbe": PROBE | {"httpGet": {"port": "http" if sound else "htp"}}})
        ],
        'may not run as meant: container "main" has no port named "htp" for its liveness probe',
        succeeds=True,
        shown_by=has_event("Liveness probe errored"),
    ),
    "autoscaler-of-a-daemon-set": Case(
        lambda sound, _: [
            workload(kind := "Deployment" if sound else "DaemonSet", "web"),
            autoscaler("web", kind),
        ],
        "will not scale: a DaemonSet has no replicas to scale",
        then="FailedGetScale",
    ),
    "autoscaler": Case(
        lambda sound, _: [deployment("web"), autoscaler("web" if sound else "api")],
        'Deployment "api" does not exist',
        then='"api"',
    ),
    "name-taken": Case(
        lambda sound, _: [config_map("other" if sound else "settings")],
        "it exists already, and this stack does not have it",
        then="already exists in the cluster, and this stack does not have it",
        existing=lambda _: [config_map()],
    ),
    "milli-memory": Case(
        lambda sound, _: [sized(limits={"memory": "128M" if sound else "128m"})],
        'the memory limit of container "main" is 128m, which is 0.128 bytes',
        advice="write 128M or 128Mi",
    ),
    "milli-ephemeral-storage": Case(
        # The kubelet evicts on a timer, before or after a Pod gets ready. One that stays unready has a single outcome.
        lambda sound, _: [
            pod(
                "web",
                {"resources": {"limits": {"ephemeral-storage": "128M" if sound else "128m"}}}
                | ({} if sound else UNREADY),
            )
        ],
        'may not keep running: the ephemeral-storage limit of container "main" is 128m',
        then="Evicted: Pod ephemeral local storage usage exceeds the total limit of containers 128m",
        shown_by=in_a_pod(lambda it: it["status"].get("reason") == "Evicted"),
    ),
    "milli-storage": Case(
        lambda sound, namespace: [
            claim("data", storageClassName=namespace, resources={"requests": {"storage": "500M" if sound else "500m"}})
        ],
        "may not get the storage that was meant: the storage request is 500m, which is 0.5 bytes",
        existing=lambda namespace: [
            static_volume(namespace, "ReadWriteOnce"),
            static_volume(namespace, "ReadWriteOnce", f"{namespace}-tiny", capacity={"storage": "1Ki"}),
        ],
        succeeds=True,
        shown_by=lambda it: it.api.get("PersistentVolumeClaim", "data")["status"]["capacity"] == {"storage": "1Ki"},
    ),
    "own-host-port": Case(
        lambda sound, namespace: [rolling(sound, on_host_port(namespace, 2))],
        "the new Pod needs host port",
        advice="maxUnavailable",
        deployed=lambda namespace: [on_host_port(namespace, 1)],
    ),
    "own-anti-affinity": Case(
        lambda sound, _: [rolling(sound, alone(2))],
        "the new Pod needs an anti-affinity slot",
        advice="Recreate",
        deployed=lambda _: [alone(1)],
    ),
    "own-claim": Case(
        lambda sound, _: [rolling(sound, with_claim(2))],
        'the new Pod needs the ReadWriteOncePod claim "data"',
        existing=lambda namespace: [
            static_volume(namespace, "ReadWriteOncePod"),
            claim("data", storageClassName=namespace, accessModes=["ReadWriteOncePod"]),
        ],
        deployed=lambda _: [with_claim(1)],
    ),
    "own-quota": Case(
        lambda sound, _: [rolling(sound, sized(image="localhost/web:2"))],
        'the new Pod needs the pods of ResourceQuota "budget"',
        then="budget",
        advice="maxUnavailable",
        existing=lambda _: [quota(pods="1")],
        deployed=lambda _: [sized()],
    ),
}
