"""Failures whose first symptom points away from their cause, and that take more than one manifest to bring about."""

import json
import secrets

import pytest

from cluster.broken import claim, deployment, job, manifest, shell, steady
from harness import RpcFailure, background, config_map, eventually, service
from harness.manifests import PROBE
from harness.paths import PROVIDER

pytestmark = pytest.mark.containers


def diagnosis(resource, namespace, operation, once_said):
    """Cancels the operation once its status line has some text."""
    future = background(operation)
    resource.wait_for_message(once_said)
    resource.plugin.cancel()
    return steady(future.exception().partial.reasons[0], namespace)


def failure_of(resource, namespace):
    """The logs and then the reasons, as the engine prints them."""
    with pytest.raises(RpcFailure) as failure:
        resource.update()
    logs = [message.text for message in resource.messages if message.severity == "error"]
    return steady("\n".join(logs + failure.value.partial.reasons), namespace)


def warnings(resource, namespace):
    return [steady(message.text, namespace) for message in resource.messages if message.severity == "warning"]


def static_volume(sandbox, mode="ReadWriteOnce"):
    spec = {"capacity": {"storage": "1Gi"}, "accessModes": [mode], "hostPath": {"path": "/tmp"}}
    spec["storageClassName"] = sandbox.namespace
    sandbox.own(manifest("v1", "PersistentVolume", sandbox.namespace, spec=spec))


def test_a_static_volume_that_is_too_small(sandbox, plugin, namespace):
    static_volume(sandbox)
    resource = plugin.resource(claim("data", storageClassName=namespace, resources={"requests": {"storage": "5Gi"}}))
    assert diagnosis(resource, namespace, resource.create, "too small").splitlines()[1:] == [
        '  cause: no PersistentVolume of its class fits: "shop" is too small, with 1Gi for a request of 5Gi',
        "  next:  request less storage, or add a volume that is large enough",
    ]


def host_port(sandbox):
    return {"ports": [{"containerPort": 8080, "hostPort": 20_000 + secrets.randbelow(9_000)}]}, {}


def anti_affinity(sandbox):
    term = {"topologyKey": "kubernetes.io/hostname", "labelSelector": {"matchLabels": {"app": "web"}}}
    return {}, {"affinity": {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}}


def exclusive_claim(sandbox):
    static_volume(sandbox, "ReadWriteOncePod")
    sandbox.api.apply(claim("data", storageClassName=sandbox.namespace, accessModes=["ReadWriteOncePod"]))
    return {}, {"volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]}


def quota(sandbox):
    sandbox.api.apply(manifest("v1", "ResourceQuota", "one", spec={"hard": {"pods": "1"}}))
    eventually(lambda: sandbox.api.get("ResourceQuota", "one").get("status", {}).get("used"))
    return {}, {}


@pytest.mark.parametrize("scarce", [host_port, anti_affinity, exclusive_claim, quota])
def test_a_rollout_in_its_own_way_names_a_strategy_that_works(scarce, sandbox, plugin, namespace):
    main, pod = scarce(sandbox)
    old, new = (
        deployment("web", {"image": f"localhost/web:{n}", "readinessProbe": PROBE, **main}, **pod) for n in "12"
    )
    resource = plugin.create(old)
    _, cause, advice = diagnosis(resource, namespace, lambda: resource.update(new), "an old Pod holds").splitlines()
    assert "which an old Pod holds until the new one is ready" in cause
    assert "maxUnavailable" in advice and "Recreate" in advice

    if scarce is host_port:
        resource.plugin = sandbox.plugin()
        new["spec"]["strategy"] = {"rollingUpdate": {"maxUnavailable": 1}}
        assert resource.update(new).outputs["status"]["updatedReplicas"] == 1


def test_pods_that_the_node_refused_come_before_the_quota_that_they_filled(plugin, api, namespace):
    api.apply(manifest("v1", "ResourceQuota", "few", spec={"hard": {"count/pods": "2"}}))
    eventually(lambda: api.get("ResourceQuota", "few").get("status", {}).get("used"))
    resource = plugin.resource(
        deployment("web", securityContext={"sysctls": [{"name": "kernel.msgmax", "value": "1"}]})
    )
    creating = background(resource.create)
    eventually(lambda: "exceeded quota" in str(api.list("ReplicaSet")))
    resource.wait_for_message("SysctlForbidden")
    plugin.cancel()
    _, cause, advice, *_ = creating.exception().partial.reasons[0].splitlines()
    assert cause.startswith("  cause: the node ended the Pod (SysctlForbidden)") and "remove that sysctl" in advice


@pytest.mark.parametrize(
    ("script", "policy", "spec", "cause"),
    [
        ("sleep 2; exit 4", "OnFailure", {"backoffLimit": 1}, "exits with code 4"),
        ("sleep 999", "Never", {"activeDeadlineSeconds": 20}, "was still running at the Job's deadline of 20s"),
    ],
    ids=["restarts", "deadline"],
)
def test_a_job_that_deletes_its_pod_still_shows_its_output(script, policy, spec, cause, plugin, namespace):
    manifest = job("migrate", {"command": shell(f"echo row 7 is locked; {script}")}, **spec)
    manifest["spec"]["template"]["spec"]["restartPolicy"] = policy
    shown = failure_of(plugin.resource(manifest), namespace)
    assert "  log:   row 7 is locked\n" in shown and f'  cause: container "main" {cause} (1 Pod)' in shown


def test_a_job_that_failed_before_says_so_and_how_to_run_it_again(plugin, namespace):
    manifest = job("migrate", {"command": ["false"]}, backoffLimit=0)
    resource = plugin.resource(manifest)
    assert "before this update" not in failure_of(resource, namespace)
    again = failure_of(resource, namespace)
    assert "has failed: it failed before this update, and was not run again: BackoffLimitExceeded" in again
    assert again.endswith('set the annotation pulumi.com/replaceUnready: "true"')
    manifest["metadata"]["annotations"] = {"pulumi.com/replaceUnready": "true"}
    assert resource.diff(manifest)["replaces"]


def test_only_explain_tries_whether_anything_listens_on_a_target_port(sandbox, plugin, limited, namespace):
    two_servers = shell("httpd -p 8081 -h /www; exec httpd -f -p 8080 -h /www")
    main = {"command": two_servers, "ports": [{"containerPort": 8080}], "readinessProbe": PROBE}
    plugin.create(deployment("web", main))

    def tried():
        return [it for it in sandbox.deployer.requests() if it.subresource == "proxy"]

    def notes(port, **options):
        answer = sandbox.run(PROVIDER, "explain", f"svc/to-{port}", "--output=json", **options).stdout
        return [steady(it, namespace) for it in json.loads(answer)["notes"]]

    for port in (8080, 8081, 9090):
        made = plugin.create(service(f"to-{port}", selector={"app": "web"}, ports=[{"port": 80, "targetPort": port}]))
        assert warnings(made, namespace) == []
    assert sandbox.run(PROVIDER, "wait", "svc/to-9090").returncode == 0
    assert notes(8080) == [] and not tried()
    assert notes(8081) == [] and tried()
    assert notes(9090) == [
        'nothing listens on its target port 9090: Pod "web-xxxxx" refuses the connection '
        "(next: correct the Service's targetPort: the Pod has port 8080)"
    ]
    limited.grant(["*"], ["services", "pods", "endpointslices"])
    assert notes(9090, env={"KUBECONFIG": limited.kubeconfig}) == []


def test_the_hooks_of_one_chart_are_warned_of_once(plugin):
    for name, chart in [("a", "ingress"), ("b", "ingress"), ("c", "ingress"), ("d", "other")]:
        metadata = {"name": name, "labels": {"helm.sh/chart": chart}, "annotations": {"helm.sh/hook": "pre-install"}}
        plugin.resource(config_map() | {"metadata": metadata}).check()
    assert [it.urn.rpartition("::")[2] for it in plugin.messages if "Helm hooks" in it.text] == ["a", "d"]
