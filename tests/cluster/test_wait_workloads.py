"""The rules for the kinds that run Pods, on the real controllers and kubelet."""

import time
from datetime import datetime

import pytest

from harness import RpcFailure, background, deployment, eventually, pod_template
from harness.annotations import annotated
from harness.manifests import PROBE

OLD, NEW = "localhost/web:1", "localhost/web:2"


def workload(kind, image=OLD, name=None, **spec):
    name = name or kind.lower()
    manifest = deployment(name, image, readinessProbe=PROBE) | {"kind": kind}
    if kind == "DaemonSet":
        del manifest["spec"]["replicas"]
    if kind == "ReplicationController":
        manifest["apiVersion"], manifest["spec"]["selector"] = "v1", {"app": name}
    manifest["spec"] |= spec
    return manifest


def pod(name="web", **container):
    template = pod_template(name, **container)
    return {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name}, "spec": template["spec"]}


def job(name, *command, **spec):
    template = pod_template(name, command=list(command))
    template["spec"]["restartPolicy"] = "Never"
    spec = {"template": template, "backoffLimit": 0, **spec}
    return {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": name}, "spec": spec}


def condition(manifest, type):
    return next((c for c in manifest["status"].get("conditions", []) if c["type"] == type), {})


def ready_images(api, app):
    pods = [p for p in api.list("Pod", labels=f"app={app}") if "deletionTimestamp" not in p["metadata"]]
    return [p["spec"]["containers"][0]["image"] for p in pods if condition(p, "Ready").get("status") == "True"]


def notes(resource):
    return "\n".join(m.text for m in resource.messages if not m.ephemeral)


def all_of(*calls):
    return [future.result() for future in [background(call) for call in calls]]


def test_a_write_returns_once_its_own_pods_are_ready(plugin, api):
    def roll(kind):
        resource = plugin.create(workload(kind))
        assert ready_images(api, resource.name) == [OLD]
        resource.update(workload(kind, NEW))
        assert ready_images(api, resource.name) == [NEW]
        assert resource.outputs["status"]["observedGeneration"] == 2

    def scale(kind):
        resource = plugin.create(workload(kind, replicas=0))
        resource.update(workload(kind))
        assert ready_images(api, resource.name) == [OLD]

    rolls = [background(roll, kind) for kind in ("Deployment", "StatefulSet", "DaemonSet")]
    for future in rolls + [background(scale, kind) for kind in ("ReplicaSet", "ReplicationController")]:
        future.result()


@pytest.mark.disruptive
@pytest.mark.parametrize("seconds", [3, pytest.param(30, marks=pytest.mark.slow)])
def test_a_stateful_set_update_outwaits_a_stopped_controller_and_min_ready_seconds(sandbox, cluster, api, seconds):
    def manifest(name, image):
        strategy = {"rollingUpdate": {"partition": 0}}
        spec = {"minReadySeconds": seconds, "revisionHistoryLimit": 0, "updateStrategy": strategy}
        return workload("StatefulSet", image, name, **spec)

    def update(resource):
        resource.update(manifest(resource.name, NEW))
        return time.time()

    plugins = {"server-side": sandbox.plugin(), "client-side": sandbox.plugin(enableServerSideApply=False)}
    sets = [future.result() for future in [background(p.create, manifest(name, OLD)) for name, p in plugins.items()]]
    with cluster.paused("controllers"):
        updates = [background(update, resource) for resource in sets]
        for resource in sets:
            resource.wait_for_message("its controller is down")
        assert not any(future.done() for future in updates)
    for resource, future in zip(sets, updates, strict=True):
        returned = future.result()
        assert ready_images(api, resource.name) == [NEW]
        ready = condition(api.get("Pod", f"{resource.name}-0"), "Ready")["lastTransitionTime"]
        assert returned >= datetime.fromisoformat(ready).timestamp() + seconds


def test_what_the_spec_rules_out_is_not_waited_for(plugin, api):
    def changed(kind, name, **spec):
        return plugin.create(workload(kind, OLD, name, **spec)).update(workload(kind, NEW, name, **spec))

    on_delete = {"updateStrategy": {"type": "OnDelete"}}
    upper_only = {
        "replicas": 2,
        "podManagementPolicy": "Parallel",
        "updateStrategy": {"rollingUpdate": {"partition": 1}},
    }
    cases = {
        "The partition is 1": lambda: changed("StatefulSet", "partition", **upper_only),
        "OnDelete, so 1 Pod of": lambda: changed("DaemonSet", "on-delete", **on_delete),
        "keep the old image": lambda: changed("ReplicaSet", "replicas"),
        "is paused": lambda: changed("Deployment", "paused", paused=True),
        "is suspended": lambda: plugin.create(job("suspended", "true", suspend=True)),
    }
    for said, resource in zip(cases, all_of(*cases.values()), strict=True):
        assert said in notes(resource)
    assert ready_images(api, "partition") == [OLD, NEW]


def test_a_deployment_without_a_progress_deadline_rolls_out(plugin, api):
    endless = {"progressDeadlineSeconds": 2**31 - 1}
    plugin.create(workload("Deployment", replicas=0, **endless)).update(workload("Deployment", NEW, **endless))
    assert ready_images(api, "deployment") == [NEW]


@pytest.mark.containers
@pytest.mark.disruptive
def test_a_container_without_a_probe_must_stay_up(plugin, api):
    crashing = plugin.resource(deployment("crashing", command=["sh", "-c", "sleep 1; exit 1"]))
    crash = background(crashing.create)
    unheld = background(plugin.create, annotated(deployment("unheld"), minUptimeSeconds="0"))

    steady = plugin.create(deployment("steady"))
    assert time.monotonic() - steady.wait_for_message("stay up for 3s").at > 2.5
    assert not any("stay up" in message.text for message in unheld.result().messages)

    crashing.wait_for_message("exits with code 1")
    plugin.cancel()
    assert isinstance(crash.exception(), RpcFailure)


def slow(seconds, **spec):
    manifest = deployment("slow", readinessProbe=PROBE | {"initialDelaySeconds": seconds})
    manifest["spec"] |= spec
    return manifest


@pytest.mark.containers
def test_a_rollout_may_outlast_its_progress_deadline(plugin):
    late = plugin.create(slow(6, progressDeadlineSeconds=2))
    assert any("progress deadline of 2s has passed" in message.text for message in late.messages)


@pytest.mark.containers
def test_a_job_that_something_else_suspends_is_waited_for(plugin, api):
    queued = plugin.resource(job("queued", "sleep", "5"))
    create = background(queued.create)
    queued.wait_for_message("Waiting for Job")
    api.patch("Job", "queued", {"spec": {"suspend": True}})
    queued.wait_for_message("to be resumed")
    api.patch("Job", "queued", {"spec": {"suspend": False}})
    assert condition(create.result().outputs, "Complete")["status"] == "True"


@pytest.mark.containers
def test_a_replica_set_that_is_stuck_passes_with_a_warning(plugin):
    stuck = plugin.create(workload("ReplicaSet", "localhost/absent:1"), timeout=60)
    assert any("no longer waited for" in message.text for message in stuck.messages)


@pytest.mark.containers
def test_what_cannot_heal_fails_long_before_the_timeout(plugin):
    never = pod("never", command=["false"], readinessProbe=PROBE)
    never["spec"]["restartPolicy"] = "Never"
    policy = {"rules": [{"action": "FailJob", "onExitCodes": {"operator": "In", "values": [1]}}]}
    cases = {
        "Pod {}/never has failed": never,
        "BackoffLimitExceeded": job("failing", "false"),
        "PodFailurePolicy": job("policy", "false", backoffLimit=6, podFailurePolicy=policy),
        'invalid image name "No Such:Image"': deployment("invalid", "No Such:Image"),
        "progress deadline of 2s": annotated(slow(3600, progressDeadlineSeconds=2), failFast="true"),
        "localhost/absent:2": annotated(deployment("fast", "localhost/absent:2"), failFast="true"),
    }
    creates = {said: background(plugin.create, manifest, timeout=300) for said, manifest in cases.items()}
    for said, create in creates.items():
        failure = create.exception()
        assert "has failed" in failure.text
        assert said.format(failure.partial.id.partition("/")[0]) in failure.text


@pytest.mark.containers
def test_a_job_that_deletes_itself_is_judged_by_its_last_status(plugin, api):
    failing = background(plugin.create, job("failing", "false", ttlSecondsAfterFinished=0))
    done = plugin.create(job("done", "true", ttlSecondsAfterFinished=0))
    assert condition(done.outputs, "Complete")["status"] == "True"
    assert "BackoffLimitExceeded" in failing.exception().text
    eventually(lambda: not api.list("Job"))


@pytest.mark.containers
def test_a_pod_patched_to_a_new_image_is_not_ready_on_the_old_container(plugin, api):
    plugin.create(pod(readinessProbe=PROBE))
    patch = annotated({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "web"}}, patchForce="true")
    patch["spec"] = {"containers": [{"name": "main", "image": NEW}]}
    patched = plugin.create(patch, name="patch", type="kubernetes:core/v1:PodPatch")
    [container] = patched.outputs["status"]["containerStatuses"]
    assert (container["image"], container["ready"]) == (NEW, True)


def test_wait_for_replaces_the_rule_on_create_and_on_refresh(plugin, api):
    manifest = workload("StatefulSet", replicas=2, minReadySeconds=600)
    resource = plugin.create(annotated(manifest, waitFor="jsonpath={.status.readyReplicas}=1"))
    assert resource.outputs["status"]["readyReplicas"] == 1
    assert resource.refresh().init_errors == []

    api.patch("StatefulSet", resource.name, {"spec": {"replicas": 0, "minReadySeconds": 0}})
    eventually(lambda: "readyReplicas" not in api.get("StatefulSet", resource.name)["status"])
    assert resource.refresh().init_errors == []
    resource.wait_for_message("jsonpath={.status.readyReplicas}=1 does not hold")


def test_a_refresh_tells_work_in_progress_from_ill_health(plugin):
    running = plugin.create(annotated(job("running", "sleep", "600"), skipAwait="true"))
    del running.inputs["metadata"]["annotations"]
    broken = plugin.resource(annotated(deployment("broken", "localhost/absent:1"), failFast="true"))
    with pytest.raises(RpcFailure):
        broken.create()
    assert running.refresh().init_errors == []
    assert "localhost/absent:1" in "\n".join(broken.refresh().init_errors)
