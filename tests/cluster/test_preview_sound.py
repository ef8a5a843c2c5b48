"""Programs that come close to one of the preview's checks. Each gets no warning, and deploys."""

from collections.abc import Callable
from dataclasses import dataclass, field

import pytest

from cluster.broken import claim, deployment, manifest, pod, shell, template, workload
from cluster.doomed import (
    ENFORCE,
    HTTP,
    NEEDY,
    daemon,
    limit_range,
    new_namespace,
    on_host_port,
    quota,
    reserved,
    sized,
    static_volume,
)
from cluster.previewing import deploy, prepare, preview, warnings_of_preview
from harness import UNKNOWN, eventually, service
from harness.manifests import PROBE
from harness.values import Json

pytestmark = pytest.mark.containers


@dataclass
class Sound:
    """Each takes the test's namespace."""

    program: Callable[[str], list[Json]]
    existing: Callable[[str], list[Json]] = lambda _: []
    deployed: Callable[[str], list[Json]] = lambda _: []
    namespace_labels: Json = field(default_factory=dict)


def with_metadata(made, **fields):
    return made | {"metadata": made["metadata"] | fields}


def with_spec(made, **fields):
    return made | {"spec": made["spec"] | fields}


def cron_job(job=None, **spec):
    made = {"spec": {"template": template("report", NEEDS, restartPolicy="Never"), **(job or {})}}
    return manifest("batch/v1", "CronJob", "report", spec={"schedule": "0 0 1 1 *", "jobTemplate": made, **spec})


def agent(cpu):
    return workload("DaemonSet", "agent", {"resources": {"requests": {"cpu": cpu}}})


def pair(cpu, partition):
    spec = {
        "replicas": 2,
        "podManagementPolicy": "Parallel",
        "updateStrategy": {"rollingUpdate": {"partition": partition}},
    }
    return workload("StatefulSet", "db", {"resources": {"requests": {"cpu": cpu}}}, spec)


def serving(**main):
    return [deployment("web", {"ports": [{"containerPort": 9443}], **main}), service()]


NEEDS = {"envFrom": [{"secretRef": {"name": "login"}}]}
SIDECAR = {"name": "proxy", "image": "localhost/web:1", "restartPolicy": "Always", **HTTP}
UNAWAITED = {"annotations": {"pulumi.com/skipAwait": "true"}}

SOUND = {
    "nothing-starts": Sound(
        lambda _: [
            with_spec(NEEDY, paused=True),
            cron_job(suspend=True),
            with_metadata(cron_job({"suspend": True}), name="queued"),
            workload("DaemonSet", "for-windows", NEEDS, nodeSelector={"kubernetes.io/os": "windows"}),
        ]
    ),
    "services-without-endpoints": Sound(
        lambda _: [
            service("outside", type="ExternalName", externalName="db.example.com"),
            deployment("web", HTTP),
            service(clusterIP="None", ports=[{"port": 1234}]),
        ]
    ),
    "no-declared-ports": Sound(lambda _: [deployment("web"), service()]),
    "a-probed-port": Sound(lambda _: serving(readinessProbe=PROBE)),
    "a-port-in-a-flag": Sound(lambda _: serving(command=[*shell("exec httpd -f -p ${0#*:}"), "--bind-address=:8080"])),
    "a-port-in-a-variable": Sound(lambda _: serving(env=[{"name": "PORT", "value": "8080"}])),
    "a-port-of-a-sidecar": Sound(
        lambda _: [
            deployment("web", {"command": ["sleep", "999"]}, initContainers=[SIDECAR]),
            service(ports=[{"port": 80, "targetPort": "http"}]),
        ]
    ),
    "a-volume-that-a-claim-template-replaces": Sound(
        lambda namespace: [
            workload(
                "StatefulSet",
                "db",
                spec={"volumeClaimTemplates": [claim("data", storageClassName=namespace)]},
                volumes=[{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}],
            )
        ],
        existing=lambda namespace: [static_volume(namespace, "ReadWriteOnce")],
    ),
    "a-reserved-volume-of-another-class": Sound(
        lambda namespace: [reserved(namespace, "data", storageClassName=namespace), claim("data")]
    ),
    "a-label-for-a-pod-that-fills-its-quota": Sound(
        lambda _: [with_metadata(pod("web"), labels={"tier": "front"})],
        existing=lambda _: [quota(pods="1")],
        deployed=lambda _: [pod("web")],
    ),
    "a-smaller-default": Sound(
        lambda _: [limit_range(defaultRequest={"cpu": "1m"}), sized(replicas=2)],
        existing=lambda _: [quota(requests_cpu="5m")],
        deployed=lambda _: [limit_range(defaultRequest={"cpu": "4m"})],
    ),
    "a-new-quota-with-defaults": Sound(
        lambda _: [limit_range(defaultRequest={"cpu": "1m"}), quota(requests_cpu="5m"), sized()]
    ),
    "a-daemon-set-that-makes-room": Sound(
        lambda _: [agent("1m"), sized(requests={"cpu": "3m"})],
        existing=lambda _: [quota(requests_cpu="5m")],
        deployed=lambda _: [agent("4m")],
    ),
    "a-partition": Sound(
        lambda _: [pair("3m", partition=1)],
        existing=lambda _: [quota(requests_cpu="5m")],
        deployed=lambda _: [pair("1m", partition=0)],
    ),
}


@pytest.mark.parametrize("name", SOUND)
def test_no_false_alarm(sandbox, name):
    case = SOUND[name]
    deployed, program = prepare(sandbox, case), case.program(sandbox.namespace)
    assert warnings_of_preview(sandbox, deployed, program)[0] == []
    deploy(sandbox, deployed, program)


def test_a_daemon_set_replaces_a_broken_pod_before_it_surges(sandbox, api, namespace):
    deployed = {("DaemonSet", "web"): sandbox.plugin().create(with_metadata(daemon(namespace, 404, 1), **UNAWAITED))}
    eventually(lambda: any(it["spec"].get("nodeName") for it in api.list("Pod")))
    assert warnings_of_preview(sandbox, deployed, [daemon(namespace, 2, 1)])[0] == []
    deploy(sandbox, deployed, [daemon(namespace, 2, 1)])


def test_what_is_not_known_yet_may_be_sound(sandbox, namespace):
    web = sandbox.plugin().create(on_host_port(namespace, 1))
    web.plugin = sandbox.plugin()
    web.preview(with_spec(on_host_port(namespace, 2), strategy=UNKNOWN))
    elsewhere = with_metadata(limit_range(max={"memory": "1Mi"}), namespace=UNKNOWN)
    hidden = deployment("hidden", containers=[UNKNOWN])
    strict = new_namespace(namespace, {ENFORCE: "restricted"}, hidden)
    assert preview(web.plugin, elsewhere, sized("large", limits={"memory": "1Gi"}), *strict) == []


def test_a_mesh_brings_ports_to_a_new_namespace(plugin, namespace):
    program = [deployment("web", HTTP), service(ports=[{"port": 15090, "targetPort": "http-envoy-prom"}])]
    assert preview(plugin, *new_namespace(namespace, {"istio-injection": "enabled"}, *program)) == []
