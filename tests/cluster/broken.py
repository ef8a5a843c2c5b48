"""Deployments that are broken in ordinary ways. Each case is a list of objects, of which the last is awaited."""

import re
from typing import Any

from harness import config_map, pod_template, service
from harness.manifests import PROBE, ingress
from harness.values import Json


def steady(text: str, namespace: str) -> str:
    """A diagnosis without what differs from run to run, or with what other tests have in the cluster."""
    for pattern, replacement in [
        (namespace, "shop"),
        (
            r"(logs|pod|Pod) (\"?(?:shop/)?[a-z-]+?)(-[b-df-hj-np-tv-z2-9]{6,10})?-[b-df-hj-np-tv-z2-9]{5}\b(?![a-z-])",
            r"\1 \2-xxxxx",
        ),
        (r", \d+( to \d+)? restarts?( each)?\)", ")"),
        (" --previous", ""),
        (r"(the largest node has \w+) \w+", r"\1 N"),
        (r"(set \w+ClassName to |install an? (storage|ingress) ).*", "<choose a class>"),
        (r"tcp://[\d.]+:", "tcp://ADDRESS:"),
    ]:
        text = re.sub(pattern, replacement, text)
    return text.strip()


def manifest(api_version: str, kind: str, name: str, **fields: Any) -> Json:
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": name}, **fields}


def shell(script: str) -> list[str]:
    return ["sh", "-c", script]


def template(name: str, main: Json | None = None, **pod: Any) -> Json:
    made = pod_template(name, **(main or {}))
    made["spec"] |= pod
    return made


def workload(kind: str, name: str, main: Json | None = None, spec: Json | None = None, **pod: Any) -> Json:
    selector = {"matchLabels": {"app": name}}
    return manifest(
        "apps/v1", kind, name, spec={"selector": selector, "template": template(name, main, **pod), **(spec or {})}
    )


def deployment(name: str, main: Json | None = None, replicas: int = 1, **pod: Any) -> Json:
    return workload("Deployment", name, main, {"replicas": replicas}, **pod)


def job(name: str, main: Json, **spec: Any) -> Json:
    return manifest("batch/v1", "Job", name, spec={"template": template(name, main, restartPolicy="Never"), **spec})


def pod(name: str, main: Json | None = None, **spec: Any) -> Json:
    made = template(name, main, **spec)
    return {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name, **made["metadata"]}, "spec": made["spec"]}


def claim_spec(**fields: Any) -> Json:
    return {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}, **fields}


def claim(name: str, **fields: Any) -> Json:
    return manifest("v1", "PersistentVolumeClaim", name, spec=claim_spec(**fields))


def mounting(name: str, **source: Any) -> Json:
    main = {"volumeMounts": [{"name": "data", "mountPath": "/data"}]}
    return deployment(name, main, volumes=[{"name": "data", **source}])


def reading(name: str, **source: Any) -> Json:
    return deployment(name, {"env": [{"name": "VALUE", "valueFrom": source}]})


def probed(name: str, kind: str, **probe: Any) -> Json:
    return deployment(name, {kind: {"periodSeconds": 1, "timeoutSeconds": 60, **probe}})


SETTINGS = config_map("settings", database_url="db:5432")
CREDENTIALS = manifest("v1", "Secret", "credentials", stringData={"password": "correct-horse-battery"})
MIGRATION = {"name": "migrate", "image": "localhost/web:1", "command": shell("echo no such table; exit 2")}
QUOTA = manifest("v1", "ResourceQuota", "cards", spec={"hard": {"requests.example.com/card": "1"}})
BY_RACK = {"topologyKey": "example.com/rack", "maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule", "labelSelector": {}}
PAIR = [
    {"name": "work", "image": "localhost/web:1", "command": ["true"]},
    {"name": "proxy", "image": "localhost/web:1"},
]
# Without a probe, a container is ready for the moment that it runs.
UNREADY = {"readinessProbe": {**PROBE, "initialDelaySeconds": 600}}


def running(command: list[str], **fields: Any) -> Json:
    return {"command": command, **UNREADY, **fields}


def serving_after(name: str, script: str, main: Json | None = None, **pod: Any) -> Json:
    return deployment(name, running(shell(f"{script} && {SERVE}"), **(main or {})), **pod)


SERVE = "exec httpd -f -p 8080 -h /www"
DATA = {"volumeMounts": [{"name": "data", "mountPath": "/data"}]}
SCRIPTS = config_map("scripts", **{"run.sh": "#!/bin/sh\ntrue"})
CRASH = running(shell("echo starting; echo 'connect db:5432: connection refused'; exit 3"))

CASES: dict[str, list[Json]] = {
    "unknown-tag": [deployment("unknown-tag", {"image": "localhost/web:404"}, replicas=2)],
    "never-pull": [deployment("never-pull", {"image": "localhost/web:404", "imagePullPolicy": "Never"})],
    "always-pull": [deployment("always-pull", {"imagePullPolicy": "Always"})],
    "invalid-image": [deployment("invalid-image", {"image": "localhost/Web::1"})],
    "pull-secret": [
        deployment("pull-secret", {"image": "localhost/private:1"}, imagePullSecrets=[{"name": "registry"}])
    ],
    "crash": [deployment("crash", CRASH, replicas=2)],
    "stack-trace": [
        deployment("stack-trace", running(shell("echo ERROR no licence; yes ' at shop.start' | head -n 300; exit 1")))
    ],
    "init-crash": [deployment("init-crash", initContainers=[MIGRATION])],
    "init-hang": [
        deployment("init-hang", initContainers=[MIGRATION | {"command": shell("echo waiting for db; sleep 999")}])
    ],
    "failed-job": [job("failed-job", {"command": shell("echo 'row 7 is malformed'; exit 4")}, backoffLimit=0)],
    "exits-zero": [deployment("exits-zero", running(["true"]))],
    "out-of-memory": [
        serving_after(
            "out-of-memory",
            "sleep 1; dd if=/dev/zero of=/dev/null bs=48M count=1",
            {"resources": {"limits": {"memory": "16Mi"}}},
        )
    ],
    "no-command": [deployment("no-command", {"command": ["serve", "--port=80"]})],
    "no-command-in-shell": [deployment("no-command-in-shell", running(shell("serve")))],
    "runs-as-root": [deployment("runs-as-root", {"securityContext": {"runAsNonRoot": True}})],
    "failed-hook": [
        deployment("failed-hook", {**UNREADY, "lifecycle": {"postStart": {"exec": {"command": ["false"]}}}})
    ],
    "env-config-map": [deployment("env-config-map", {"envFrom": [{"configMapRef": {"name": "absent"}}]})],
    "env-secret": [reading("env-secret", secretKeyRef={"name": "absent", "key": "password"})],
    "env-key": [SETTINGS, reading("env-key", configMapKeyRef={"name": "settings", "key": "database-url"})],
    "volume-config-map": [mounting("volume-config-map", configMap={"name": "absent"})],
    "volume-secret": [mounting("volume-secret", secret={"secretName": "absent"})],
    "volume-key": [
        CREDENTIALS,
        mounting("volume-key", secret={"secretName": "credentials", "items": [{"key": "token", "path": "token"}]}),
    ],
    "host-path": [mounting("host-path", hostPath={"path": "/no/such/directory", "type": "Directory"})],
    "service-links": [
        service("cache", selector=None),
        deployment("service-links", running(shell("exec httpd -f -p ${CACHE_PORT:-8080} -h /www"))),
    ],
    "misspelt-variable": [
        serving_after(
            "misspelt-variable", "set -u; : $DATABASE_URL", {"env": [{"name": "DATABASE_ULR", "value": "db"}]}
        )
    ],
    "read-only-root": [
        serving_after("read-only-root", "touch /tmp/pid", {"securityContext": {"readOnlyRootFilesystem": True}})
    ],
    "mount-path": [
        serving_after(
            "mount-path",
            "cat /config/database_url",
            DATA,
            volumes=[{"name": "data", "configMap": {"name": "settings"}}],
        )
    ],
    "script-mode": [
        SCRIPTS,
        serving_after(
            "script-mode", "/data/run.sh", DATA, volumes=[{"name": "data", "configMap": {"name": "scripts"}}]
        ),
    ],
    "private-file": [
        serving_after(
            "private-file",
            "wc /data/password",
            DATA,
            securityContext={"runAsUser": 1000},
            volumes=[{"name": "data", "secret": {"secretName": "credentials", "defaultMode": 0o400}}],
        )
    ],
    "service-account": [deployment("service-account", serviceAccountName="absent")],
    "priority-class": [deployment("priority-class", priorityClassName="absent")],
    "quota": [QUOTA, deployment("quota", {"resources": {"limits": {"example.com/card": "2"}}})],
    "job-account": [
        manifest(
            "batch/v1",
            "Job",
            "job-account",
            spec={
                "template": template(
                    "job-account", {"command": ["true"]}, restartPolicy="Never", serviceAccountName="absent"
                )
            },
        )
    ],
    "too-large": [deployment("too-large", {"resources": {"requests": {"cpu": "500", "memory": "1Mi"}}}, replicas=3)],
    "node-selector": [deployment("node-selector", nodeSelector={"disk": "ssd"})],
    "spread-label": [deployment("spread-label", topologySpreadConstraints=[BY_RACK])],
    "device-template": [
        deployment("device-template", resourceClaims=[{"name": "card", "resourceClaimTemplateName": "absent"}])
    ],
    "milli-memory": [
        deployment("milli-memory", {"resources": {"limits": {"memory": "128m"}}}, automountServiceAccountToken=True)
    ],
    "sidecar": [
        manifest(
            "batch/v1", "Job", "sidecar", spec={"template": template("sidecar", restartPolicy="Never", containers=PAIR)}
        )
    ],
    "hanging-hook": [deployment("hanging-hook", {"lifecycle": {"postStart": {"exec": {"command": ["sleep", "999"]}}}})],
    "probe-port-name": [probed("probe-port-name", "readinessProbe", httpGet={"port": "http"})],
    "scheduling-gate": [deployment("scheduling-gate", schedulingGates=[{"name": "example.com/budget"}])],
    "other-scheduler": [deployment("other-scheduler", schedulerName="absent")],
    "readiness-gate": [deployment("readiness-gate", readinessGates=[{"conditionType": "example.com/registered"}])],
    "readiness-path": [probed("readiness-path", "readinessProbe", httpGet={"path": "/healthz", "port": 8080})],
    "readiness-port": [
        deployment(
            "readiness-port",
            {"ports": [{"containerPort": 8080}], "readinessProbe": {"periodSeconds": 1, "tcpSocket": {"port": 80}}},
        )
    ],
    "readiness-host": [probed("readiness-host", "readinessProbe", tcpSocket={"host": "127.0.0.1", "port": 8080})],
    "readiness-timeout": [
        probed("readiness-timeout", "readinessProbe", timeoutSeconds=1, exec={"command": ["sleep", "2"]})
    ],
    "readiness-command": [probed("readiness-command", "readinessProbe", exec={"command": ["cat", "/tmp/ready"]})],
    "startup-probe": [probed("startup-probe", "startupProbe", failureThreshold=900, tcpSocket={"port": 9000})],
    "liveness-probe": [
        deployment(
            "liveness-probe",
            {**UNREADY, "livenessProbe": {"periodSeconds": 1, "httpGet": {"port": 9000}}},
        )
    ],
    "absent-claim": [mounting("absent-claim", persistentVolumeClaim={"claimName": "absent"})],
    "absent-class": [
        claim("on-absent-class", storageClassName="absent"),
        mounting("absent-class", persistentVolumeClaim={"claimName": "on-absent-class"}),
    ],
    "no-default-class": [claim("no-default-class")],
    "claim-template": [
        workload(
            "StatefulSet",
            "claim-template",
            spec={
                "volumeClaimTemplates": [{"metadata": {"name": "data"}, "spec": claim_spec(storageClassName="absent")}]
            },
        )
    ],
    "daemon-set": [workload("DaemonSet", "daemon-set", {"image": "localhost/web:404"})],
    "bare-pod": [pod("bare-pod", CRASH, restartPolicy="Never")],
    "load-balancer": [service("load-balancer", selector=None, type="LoadBalancer")],
    "ingress-class": [
        service("backend", selector=None),
        ingress("ingress-class", "backend", ingressClassName="absent"),
    ],
}
