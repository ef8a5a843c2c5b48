"""What a user would do about the `next:` of each case in broken.py."""

import copy
import shlex
from collections.abc import Callable
from typing import Any

from cluster.broken import CASES, CREDENTIALS, PAIR, SERVE, UNREADY, manifest, shell
from harness import Resource, Sandbox, config_map, eventually
from harness.manifests import ADDRESS, PROBE
from harness.values import Json

IMAGE = "localhost/web:1"


def merge(target: Json, patch: Json) -> None:
    for key, value in patch.items():
        if value is None:
            target.pop(key, None)
        elif isinstance(value, dict) and isinstance(target.get(key), dict):
            merge(target[key], value)
        else:
            target[key] = value


class Repair:
    """Changes to one case's program, and to the cluster."""

    def __init__(self, sandbox: Sandbox, name: str, resource: Resource) -> None:
        self.sandbox, self.name, self.resource = sandbox, name, resource
        self.program = copy.deepcopy(CASES[name][-1])
        #: What is done by hand once the second update has begun.
        self.meanwhile: Callable[[], object] = lambda: None

    @property
    def template(self) -> Json:
        return dict(self.program["spec"].get("template", self.program))

    def spec(self, **fields: Any) -> "Repair":
        merge(self.program["spec"], fields)
        return self

    def pod(self, **fields: Any) -> "Repair":
        merge(self.template["spec"], fields)
        return self

    def main(self, **fields: Any) -> "Repair":
        container = self.template["spec"]["containers"][0]
        # That probe only keeps the broken container from looking ready.
        if container.get("readinessProbe") == UNREADY["readinessProbe"]:
            container["readinessProbe"] = PROBE
        merge(container, fields)
        return self

    def create(self, needed: Json) -> "Repair":
        """New Pods spare the test the back-off of the old ones."""
        self.sandbox.api.apply(needed)
        self.template["metadata"]["annotations"] = {"attempt": "2"}
        return self

    def storage_class(self) -> str:
        """One that exists, with a volume to spare."""
        name = f"{self.sandbox.namespace}-{self.name}"
        self.sandbox.own(
            manifest("storage.k8s.io/v1", "StorageClass", name, provisioner="kubernetes.io/no-provisioner")
        )
        volume = {"capacity": {"storage": "1Gi"}, "accessModes": ["ReadWriteOnce"], "hostPath": {"path": "/tmp"}}
        self.sandbox.own(manifest("v1", "PersistentVolume", name, spec=volume | {"storageClassName": name}))
        return name

    def as_controller(self, patch: Json, **options: Any) -> None:
        """Does what the controller that the advice points to has failed to."""
        [pod] = self.sandbox.api.list("Pod", labels=f"app={self.name}")
        self.sandbox.api.patch("Pod", pod["metadata"]["name"], patch, **options)

    def update(self) -> Resource:
        if self.resource.diff(self.program).get("replaces"):
            self.resource.delete()
        return self.resource.update(self.program, timeout=300)


def absent_class(it: Repair) -> None:
    claim = copy.deepcopy(CASES[it.name][0])
    claim["spec"]["storageClassName"] = it.storage_class()
    it.sandbox.api.delete("PersistentVolumeClaim", claim["metadata"]["name"])
    eventually(lambda: not it.sandbox.api.get("PersistentVolumeClaim", claim["metadata"]["name"]))
    it.create(claim)


def claim_template(it: Repair) -> None:
    it.program["spec"]["volumeClaimTemplates"][0]["spec"]["storageClassName"] = it.storage_class()

    def delete_the_claim() -> None:
        it.resource.wait_for_message("was made from an earlier volumeClaimTemplate")
        said = it.sandbox.run(it.resource.plugin.binary, "explain", f"sts/{it.name}").stdout
        it.sandbox.kubectl(*shlex.split(said.partition("next:  kubectl")[2].splitlines()[0]))

    it.meanwhile = delete_the_claim


def ingress_class(it: Repair) -> None:
    name = it.sandbox.namespace
    it.sandbox.own(manifest("networking.k8s.io/v1", "IngressClass", name, spec={"controller": "example.com/ingress"}))
    it.spec(ingressClassName=name)

    def publish_an_address() -> None:
        it.resource.wait_for_message('ingress controller "example.com/ingress"')
        it.sandbox.api.patch("Ingress", it.name, ADDRESS, subresource="status")

    it.meanwhile = publish_an_address


def priority_class(it: Repair) -> None:
    it.sandbox.own(manifest("scheduling.k8s.io/v1", "PriorityClass", it.sandbox.namespace, value=0))
    it.pod(priorityClassName=it.sandbox.namespace)


def secret(name: str, **data: str) -> Json:
    return manifest("v1", "Secret", name, stringData=data)


ACCOUNT = manifest("v1", "ServiceAccount", "absent")
NO_DEVICES = manifest("resource.k8s.io/v1", "ResourceClaimTemplate", "absent", spec={"spec": {"devices": {}}})
REGISTERED = {"status": {"conditions": [{"type": "example.com/registered", "status": "True"}]}}
HOSTNAME = "kubernetes.io/hostname"

#: A case whose advice is to read the log has none here.
REPAIRS: dict[str, Callable[[Repair], object]] = {
    "unknown-tag": lambda it: it.main(image=IMAGE),
    "never-pull": lambda it: it.main(image=IMAGE),
    "always-pull": lambda it: it.main(imagePullPolicy="IfNotPresent"),
    "invalid-image": lambda it: it.main(image=IMAGE),
    # The cluster has no registry to sign in to, so the image is changed as well.
    "pull-secret": lambda it: it.create(secret("registry")).main(image=IMAGE),
    "init-hang": lambda it: it.pod(
        initContainers=[it.template["spec"]["initContainers"][0] | {"restartPolicy": "Always"}]
    ),
    "exits-zero": lambda it: it.main(command=shell(SERVE)),
    "out-of-memory": lambda it: it.main(resources={"limits": {"memory": "128Mi"}}),
    "no-command": lambda it: it.main(command=shell(SERVE)),
    "runs-as-root": lambda it: it.main(securityContext={"runAsUser": 1000}),
    "failed-hook": lambda it: it.main(lifecycle={"postStart": {"exec": {"command": ["true"]}}}),
    "env-config-map": lambda it: it.create(config_map("absent")),
    "env-secret": lambda it: it.create(secret("absent", password=CREDENTIALS["stringData"]["password"])),
    "env-key": lambda it: merge(
        it.template["spec"]["containers"][0]["env"][0]["valueFrom"], {"configMapKeyRef": {"key": "database_url"}}
    ),
    "volume-config-map": lambda it: it.pod(volumes=[{"name": "data", "configMap": {"name": "settings"}}]),
    "volume-secret": lambda it: it.pod(volumes=[{"name": "data", "secret": {"secretName": "credentials"}}]),
    "volume-key": lambda it: merge(it.template["spec"]["volumes"][0]["secret"]["items"][0], {"key": "password"}),
    "host-path": lambda it: it.pod(volumes=[{"name": "data", "hostPath": {"path": "/tmp", "type": "Directory"}}]),
    "service-links": lambda it: it.main().pod(enableServiceLinks=False),
    "misspelt-variable": lambda it: it.main(env=[{"name": "DATABASE_URL", "value": "db"}]),
    "read-only-root": lambda it: it.main(volumeMounts=[{"name": "tmp", "mountPath": "/tmp"}]).pod(
        volumes=[{"name": "tmp", "emptyDir": {}}]
    ),
    "mount-path": lambda it: it.main(volumeMounts=[{"name": "data", "mountPath": "/config"}]),
    "script-mode": lambda it: merge(it.main().template["spec"]["volumes"][0], {"configMap": {"defaultMode": 493}}),
    "private-file": lambda it: it.main().pod(securityContext={"fsGroup": 1000}),
    "service-account": lambda it: it.create(ACCOUNT),
    "priority-class": priority_class,
    "quota": lambda it: it.main(resources=None),
    "job-account": lambda it: it.pod(serviceAccountName="default"),
    "too-large": lambda it: it.main(resources={"requests": {"cpu": "5m"}}),
    "node-selector": lambda it: it.pod(nodeSelector={"disk": None, "kubernetes.io/os": "linux"}),
    "spread-label": lambda it: merge(it.template["spec"]["topologySpreadConstraints"][0], {"topologyKey": HOSTNAME}),
    "device-template": lambda it: it.create(NO_DEVICES),
    "milli-memory": lambda it: it.main(resources={"limits": {"memory": "128Mi"}}),
    "sidecar": lambda it: it.pod(containers=PAIR[:1], initContainers=[PAIR[1] | {"restartPolicy": "Always"}]),
    "hanging-hook": lambda it: it.main(lifecycle={"postStart": {"exec": {"command": ["true"]}}}),
    "probe-port-name": lambda it: it.main(ports=[{"name": "http", "containerPort": 8080}]),
    "scheduling-gate": lambda it: it.as_controller({"spec": {"schedulingGates": None}}),
    "other-scheduler": lambda it: it.pod(schedulerName="default-scheduler"),
    "readiness-gate": lambda it: it.as_controller(REGISTERED, subresource="status", type="strategic"),
    "readiness-path": lambda it: it.main(readinessProbe={"httpGet": {"path": "/"}}),
    "readiness-port": lambda it: it.main(readinessProbe={"tcpSocket": {"port": 8080}}),
    "readiness-host": lambda it: it.main(readinessProbe={"tcpSocket": {"host": None}}),
    "readiness-command": lambda it: it.main(readinessProbe={"exec": {"command": ["cat", "/www/index.html"]}}),
    "readiness-timeout": lambda it: it.main(readinessProbe={"timeoutSeconds": 60}),
    "startup-probe": lambda it: it.main(startupProbe={"tcpSocket": {"port": 8080}}),
    "liveness-probe": lambda it: it.main(livenessProbe={"httpGet": {"port": 8080}}),
    "absent-claim": lambda it: it.create(
        manifest(
            "v1",
            "PersistentVolumeClaim",
            "absent",
            spec=CASES["no-default-class"][0]["spec"] | {"storageClassName": it.storage_class()},
        )
    ),
    "absent-class": absent_class,
    "no-default-class": lambda it: it.spec(storageClassName=it.storage_class()),
    "claim-template": claim_template,
    "daemon-set": lambda it: it.main(image=IMAGE),
    "load-balancer": lambda it: it.spec(type="ClusterIP"),
    "ingress-class": ingress_class,
}
