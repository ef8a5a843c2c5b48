"""Failures whose first symptom points away from their cause, and that take more than one manifest to bring about."""

import io
import json
import re
import secrets
import shutil
import tarfile

import pytest

from charts import hook, write_chart
from charts.releases import release
from cluster.broken import DATA, SERVE, claim, deployment, job, manifest, shell, steady, workload
from harness import RpcFailure, background, config_map, eventually, service
from harness.manifests import PROBE
from harness.paths import PROVIDER
from harness.registry import Registry, pull_secret

pytestmark = pytest.mark.containers


def diagnosis(resource, namespace, operation, once_said):
    """Cancels the operation once its status line has some text."""
    future = background(operation)
    resource.wait_for_message(once_said)
    resource.plugin.cancel()
    return steady(future.exception().partial.reasons[0], namespace)


def failure_of(resource, namespace, **fields):
    """The logs and then the reasons, as the engine prints them."""
    with pytest.raises(RpcFailure) as failure:
        resource.update(**fields)
    logs = [message.text for message in resource.messages if message.severity == "error"]
    return steady("\n".join(logs + failure.value.partial.reasons), namespace)


def warnings(resource, namespace):
    return [steady(message.text, namespace) for message in resource.messages if message.severity == "warning"]


def follow(resource, sandbox, program=None):
    """The next update, which has to succeed."""
    resource.plugin = sandbox.plugin()
    if resource.id and resource.diff(program).get("replaces"):
        resource.delete()
    return resource.update(program, timeout=100).outputs


def hasty(program):
    return program | {"metadata": program["metadata"] | {"annotations": {"pulumi.com/failFast": "true"}}}


def static_volume(sandbox, mode="ReadWriteOnce"):
    spec = {"capacity": {"storage": "1Gi"}, "accessModes": [mode], "hostPath": {"path": "/tmp"}}
    spec["storageClassName"] = sandbox.namespace
    sandbox.own(manifest("v1", "PersistentVolume", sandbox.namespace, spec=spec))


def test_a_static_volume_that_is_too_small(sandbox, plugin, namespace):
    static_volume(sandbox)
    resource = plugin.resource(claim("data", storageClassName=namespace, resources={"requests": {"storage": "5Gi"}}))
    assert diagnosis(resource, namespace, resource.create, "too small").splitlines()[1:] == [
        '  cause: no PersistentVolume of its class fits: "shop" is too small, with 1Gi for a request of 5Gi',
        "  next:  request less storage, or add a volume that is large enough; "
        "a claim cannot be edited, so replace this one, which has no data yet",
    ]
    resource.plugin = sandbox.plugin()
    resource.delete()
    assert follow(resource, sandbox, claim("data", storageClassName=namespace))["status"]["phase"] == "Bound"


@pytest.mark.parametrize("named", [True, False], ids=["absent", "not named"])
def test_a_private_image_starts_once_it_has_its_pull_secret(named, sandbox, cluster, plugin, api, namespace):
    cluster.require_local("the node must reach the registry")
    with tarfile.open(fileobj=(layer := io.BytesIO()), mode="w") as archive:
        archive.add(shutil.which("busybox"), "sleep")
    registry, login = sandbox.enter_context(Registry()), "ci:correct-horse"
    architecture = api.get("Node", "node")["metadata"]["labels"]["kubernetes.io/arch"]
    registry.upload("private:1", architecture, layer=layer.getvalue())
    host = registry.behind(login)
    main, secret = {"image": f"{host}/private:1", "command": ["/sleep", "600"]}, {"imagePullSecrets": [{"name": "key"}]}
    advice = 'create image pull Secret "key"' if named else "the Pod's imagePullSecrets if it is private"
    resource = plugin.resource(deployment("web", main, terminationGracePeriodSeconds=0, **(secret if named else {})))
    creating = background(resource.create)
    eventually(lambda: advice in sandbox.run(PROVIDER, "explain", "deploy/web").stdout)
    plugin.cancel()
    assert isinstance(creating.exception(), RpcFailure)
    api.create(pull_secret("key", host, login))
    mended = deployment("web", main, terminationGracePeriodSeconds=0, **secret)
    assert follow(resource, sandbox, mended)["status"]["readyReplicas"] == 1


#: A failure counts for as long as the next check may take, so the timeout bridges an Event that is late.
NEVER_KILLING = {"failureThreshold": 900, "timeoutSeconds": 20}


@pytest.mark.disruptive
def test_a_liveness_probe_that_fails_is_no_success_in_any_update(sandbox, plugin, api, namespace):
    """The Event of the first failure has only two seconds to arrive."""

    def web(path, image="localhost/web:1"):
        probe = {"httpGet": {"path": path, "port": 8080}, "periodSeconds": 4, **NEVER_KILLING}
        return deployment("web", {"image": image, "livenessProbe": probe})

    resource = plugin.resource(web("/healthz"))
    assert diagnosis(resource, namespace, resource.create, "status 404").splitlines()[1:] == [
        '  cause: container "main" fails its liveness probe (GET /healthz on port 8080): status 404 (1 Pod)',
        "  next:  check the probe's path",
    ]
    assert api.get("Deployment", "web")["status"]["availableReplicas"] == 1
    resource.plugin = sandbox.plugin()
    assert "a liveness probe is failing" in failure_of(resource, namespace, timeout=2)
    relabelled = web("/healthz") | {"metadata": {"name": "web", "labels": {"attempt": "3"}}}
    assert "a liveness probe is failing" in failure_of(resource, namespace, program=relabelled, timeout=2)

    follow(resource, sandbox, web("/"))
    assert any("checking liveness" in it.text for it in resource.messages) and warnings(resource, namespace) == []
    follow(resource, sandbox, web("/", "localhost/web:2"))
    assert not any("liveness" in it.text for it in resource.messages)


@pytest.mark.parametrize("path", ["/healthz", "/"], ids=["failing", "sound"])
def test_a_release_waits_for_a_late_liveness_probe_and_its_count_only_grows(sandbox, path):
    probe = {"httpGet": {"path": path, "port": 8080}, "initialDelaySeconds": 15, "periodSeconds": 1, **NEVER_KILLING}
    objects = [deployment("web", {"livenessProbe": probe}), deployment("idle", replicas=0), service(selector=None)]
    write_chart(sandbox.directory / "chart", objects)
    shop = release(sandbox, timeout=60)
    if path == "/":
        shop.create()
    else:
        pytest.raises(RpcFailure, shop.create).match("fails its liveness probe .GET /healthz on port 8080.: status 404")
    lines = "\n".join(it.text for it in shop.messages if it.ephemeral)
    ready, left = ([int(it) for it in re.findall(rf"(?m)^(\d+){end}", lines)] for end in ("/3 objects", " left to"))
    assert ready == sorted(ready) and ready[-1] == 2 and left == sorted(left, reverse=True) and left[-1] == 1


def test_a_slow_starter_that_its_liveness_probe_kills_needs_a_startup_probe(sandbox, plugin, namespace):
    # The advice is for a run that has ended within the probe's times and its grace period, which the trap cuts short.
    script, probe = f"trap 'exit 143' TERM; sleep 20 & wait; {SERVE}", PROBE | {"terminationGracePeriodSeconds": 30}
    main = {"command": shell(script), "ports": [{"containerPort": 8080}], "livenessProbe": probe}
    resource = plugin.resource(hasty(deployment("web", main)))
    assert failure_of(resource, namespace).splitlines()[1:] == [
        '  cause: container "main" is killed for failing its liveness probe (GET / on port 8080): '
        "connection refused (1 Pod)",
        "  next:  if it needs more than 3s to start, add a startupProbe, which holds the liveness probe off",
    ]
    follow(resource, sandbox, deployment("web", main | {"startupProbe": PROBE | {"failureThreshold": 90}}))


@pytest.mark.parametrize("source", ["local", "hostPath"])
def test_a_user_who_may_not_write_to_a_volume_is_told_what_works_for_it(source, sandbox, cluster, plugin, namespace):
    cluster.require_local("the volume is a folder of this machine")
    (folder := sandbox.directory / "volume").mkdir(0o755)
    linux = {"matchExpressions": [{"key": "kubernetes.io/os", "operator": "Exists"}]}
    volume = {"capacity": {"storage": "1Gi"}, "accessModes": ["ReadWriteOnce"], "storageClassName": namespace}
    volume |= {source: {"path": str(folder)}, "nodeAffinity": {"required": {"nodeSelectorTerms": [linux]}}}
    sandbox.own(manifest("v1", "PersistentVolume", namespace, spec=volume))
    sandbox.api.apply(claim("data", storageClassName=namespace))
    eventually(lambda: sandbox.api.get("PersistentVolumeClaim", "data")["status"]["phase"] == "Bound")

    def web(context=None, **pod):
        main = {"command": shell(f"touch /data/db && {SERVE}"), "readinessProbe": PROBE, **DATA}
        volumes = [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]
        return deployment("web", main, volumes=volumes, securityContext={"runAsUser": 1000, **(context or {})}, **pod)

    resource = plugin.resource(hasty(web()))
    advice = failure_of(resource, namespace).splitlines()[-1]
    if source == "local":
        assert advice.startswith("  next:  set the Pod's securityContext.fsGroup to 1000, after scaling to 0")
        follow(resource, sandbox, web(replicas=0))
        eventually(lambda: not sandbox.api.list("Pod"))
        follow(resource, sandbox, web({"fsGroup": 1000}))
    else:
        assert advice == "  next:  chown the volume in an init container that runs as root"
        chown = {"name": "chown", "image": "localhost/web:1", "command": ["chown", "1000", "/data"], **DATA}
        follow(resource, sandbox, web(initContainers=[chown | {"securityContext": {"runAsUser": 0}}]))


def test_a_pod_that_waits_for_a_later_one_names_the_order(sandbox, cluster, plugin, namespace):
    cluster.require_local("the Pods meet in a folder of this machine")
    script = f"touch /data/$HOSTNAME; until [ -e /data/db-1 ]; do echo waiting for db-1; sleep 2; done; {SERVE}"
    main = {"command": shell(script), "readinessProbe": PROBE, **DATA}
    volumes = [{"name": "data", "hostPath": {"path": str(sandbox.directory)}}]
    program = workload("StatefulSet", "db", main, {"replicas": 2}, volumes=volumes)
    resource = plugin.create(program | {"metadata": {"name": "db", "annotations": {"pulumi.com/skipAwait": "true"}}})
    eventually((sandbox.directory / "db-0").exists)
    eventually(lambda: sandbox.api.get("Pod", "db-0")["status"]["phase"] == "Running")
    eventually(lambda: sandbox.api.list("Event", fields="reason=Unhealthy"))
    *_, cause, advice = failure_of(resource, namespace, program=program, timeout=4).splitlines()
    assert cause.endswith('it asks for Pod "db-1", which is not made until this one is ready')
    assert advice == "  next:  set podManagementPolicy: Parallel, which replaces the StatefulSet"
    program["spec"]["podManagementPolicy"] = "Parallel"
    assert follow(resource, sandbox, program)["status"]["readyReplicas"] == 2


def test_a_hook_that_lacks_its_chart_s_account_gets_the_advice_of_the_preview(sandbox, namespace):
    account, migration = manifest("v1", "ServiceAccount", "shop"), job("migrate", {"command": ["true"]})
    migration["spec"]["template"]["spec"]["serviceAccountName"] = "shop"
    write_chart(sandbox.directory / "chart", [account, hook(migration, "pre-install")])
    shop = release(sandbox, env={"PULUMI_K8S_FAIL_FAST": "true"})
    assert failure_of(shop, namespace).splitlines()[-2:] == [
        '  cause: ServiceAccount "shop" does not exist until this hook is done, and the Pod needs it',
        "  next:  make that object a hook too, of a lower weight, or run this one after the release's objects are "
        "written",
    ]
    write_chart(sandbox.directory / "chart", [hook(account, "pre-install", weight=-1), hook(migration, "pre-install")])
    assert follow(shop, sandbox)["status"]["status"] == "deployed"
    assert sandbox.api.get("Job", "migrate")["status"]["succeeded"] == 1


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

    new["spec"]["strategy"] = {"rollingUpdate": {"maxUnavailable": 1}}
    assert follow(resource, sandbox, new)["status"]["updatedReplicas"] == 1


def test_pods_that_the_node_refused_come_before_the_quota_that_they_filled(sandbox, plugin, api, namespace):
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
    # The failed Pods fill the quota until they go with their Deployment.
    resource.plugin = sandbox.plugin()
    resource.delete()
    follow(resource, sandbox, deployment("web", {"readinessProbe": PROBE}))


@pytest.mark.parametrize(
    ("script", "policy", "spec", "cause"),
    [
        ("sleep 2; exit 4", "OnFailure", {"backoffLimit": 1}, "exits with code 4"),
        ("sleep 35", "Never", {"activeDeadlineSeconds": 20}, "was still running at the Job's deadline of 20s"),
    ],
    ids=["restarts", "deadline"],
)
def test_a_job_that_deletes_its_pod_still_shows_its_output(script, policy, spec, cause, plugin, namespace):
    manifest = job("migrate", {"command": shell(f"echo row 7 is locked; {script}")}, **spec)
    manifest["spec"]["template"]["spec"]["restartPolicy"] = policy
    shown = failure_of(resource := plugin.resource(manifest), namespace)
    assert "  log:   row 7 is locked\n" in shown and f'  cause: container "main" {cause} (1 Pod)' in shown
    if policy == "Never":
        assert shown.endswith("raise activeDeadlineSeconds, unless the program hangs")
        resource.delete()
        assert resource.update(manifest | {"spec": manifest["spec"] | {"activeDeadlineSeconds": 200}}).init_errors == []


def test_a_job_that_failed_before_says_so_and_how_to_run_it_again(plugin, namespace):
    manifest = job("migrate", {"command": ["false"]}, backoffLimit=0)
    resource = plugin.resource(manifest)
    assert "before this update" not in failure_of(resource, namespace)
    again = failure_of(resource, namespace)
    assert "has failed: it failed before this update, and was not run again: BackoffLimitExceeded" in again
    assert again.endswith('set the annotation pulumi.com/replaceUnready: "true"')
    manifest["metadata"]["annotations"] = {"pulumi.com/replaceUnready": "true"}
    assert resource.diff(manifest)["replaces"]
    resource.delete()
    assert "before this update" not in failure_of(resource, namespace, program=manifest)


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
