"""What every wait has in common: its deadline, deletion, missing rights, and the watch cache."""

import json
import time

import pytest

from harness import RpcFailure, background, config_map, deployment, eventually, pod_template
from harness.annotations import annotated
from harness.holding import held_deployment, release
from harness.manifests import PROBE
from harness.plugin import CheckFailed
from harness.relay import refuse

WRITE_AND_GET = ["create", "patch", "update", "delete", "get"]


def flag(name="flag", **data):
    """It is ready when its `state` is "up"."""
    return annotated(config_map(name, **data), waitFor="jsonpath={.data.state}=up")


def started(resource):
    create = background(resource.create)
    resource.wait_for_message("Waiting for")
    return create


def warnings(plugin):
    return [m.text for m in plugin.messages if m.severity == "warning" and not m.ephemeral]


def test_the_deadline_holds_in_a_busy_namespace(plugin, api):
    def pod(name):
        spec = pod_template(image="localhost/absent:1")["spec"]
        return {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name}, "spec": spec}

    api.create(pod("noisy"))
    stuck = plugin.resource(annotated(pod("stuck"), timeoutSeconds="3s"))
    create = started(stuck)
    began = time.monotonic()

    def make_noise():
        for name in ("noisy", "stuck"):
            api.patch("Pod", name, {"metadata": {"annotations": {"noise": str(time.monotonic())}}})
        return create.done()

    eventually(make_noise)
    assert "is not ready after 3s" in create.exception().text
    assert time.monotonic() - began < 10


def test_a_malformed_wait_for_fails_in_check_and_a_nonsense_timeout_warns(plugin, deployer):
    with pytest.raises(CheckFailed, match="should be wrapped in brackets"):
        plugin.create(annotated(config_map(), waitFor="jsonpath=.data.state=up"))
    assert deployer.requests() == []
    plugin.create(annotated(config_map(), timeoutSeconds="soon"))
    assert "using 600s" in warnings(plugin)[0]


def test_a_setting_switches_waiting_off(sandbox, deployer):
    sandbox.plugin(env={"PULUMI_K8S_SKIP_AWAIT": "true"}).create(held_deployment())
    assert [request.writes for request in deployer.requests()] == [True]


def test_an_object_that_someone_deletes_is_reported_as_deleted(plugin, api):
    create = started(plugin.resource(held_deployment()))
    api.delete("Deployment", "web")
    assert "was deleted by someone else" in create.exception().text


def test_a_state_that_lasts_only_a_moment_is_not_skipped(plugin, api):
    create = started(plugin.resource(flag()))
    for state in ("up", "down"):
        api.patch("ConfigMap", "flag", {"data": {"state": state}})
    assert create.result().outputs["data"] == {"state": "up"}


def test_the_outputs_are_the_whole_object_as_last_seen(plugin, api):
    create = started(plugin.resource(flag()))
    live = api.patch("ConfigMap", "flag", {"data": {"state": "up"}})
    outputs = create.result().outputs
    assert [entry.pop("fieldsV1") for entry in live["metadata"]["managedFields"]] == json.loads(outputs["__fields"])
    assert outputs["metadata"] == live["metadata"]


def test_a_delete_waits_for_its_own_uid_and_not_for_a_successor(sandbox, limited, api):
    # A provider that polls is unlikely to see the name vacant.
    limited.grant(WRITE_AND_GET, ["configmaps"])
    held = config_map("held")
    held["metadata"]["finalizers"] = ["example.com/hold"]
    resource = sandbox.plugin(limited).create(held)
    delete = background(resource.delete)
    resource.wait_for_message("Resource scheduled for deletion")
    assert not delete.done()
    api.patch("ConfigMap", "held", {"metadata": {"finalizers": None}})
    successor = api.create(config_map("held"))
    delete.result()
    assert api.get("ConfigMap", "held") == successor


@pytest.mark.parametrize("more", [[], ["list"]], ids=["get", "get-and-list"])
def test_an_identity_that_may_not_watch_is_polled_with_one_warning(sandbox, limited, api, more):
    limited.grant(WRITE_AND_GET + more, ["deployments"])
    plugin = sandbox.plugin(limited)
    unprobed = background(plugin.create, annotated(deployment("unprobed"), minUptimeSeconds="1"))
    web = plugin.create(deployment(readinessProbe=PROBE))
    assert web.outputs["status"]["availableReplicas"] == unprobed.result().outputs["status"]["availableReplicas"] == 1
    web.delete()
    assert api.get("Deployment", "web") is None
    [warning] = warnings(plugin)
    assert "poll" in warning and "forbidden" in warning


def test_a_watch_that_keeps_breaking_gives_way_to_polling(sandbox, relay, api):
    relay.choose = lambda exchange: refuse(500, "InternalError") if exchange.method == "WATCH" else None
    plugin = sandbox.plugin(env=relay.env)
    create = started(plugin.resource(flag()))
    eventually(lambda: relay.seen("GET", "/configmaps/flag"))
    api.patch("ConfigMap", "flag", {"data": {"state": "up"}})
    assert create.result().outputs["data"] == {"state": "up"}


def test_a_failed_read_does_not_end_a_wait(sandbox, relay, api):
    relay.on("WATCH", "/configmaps", refuse(410, "Expired"))
    relay.on("GET", "/configmaps", refuse(500, "InternalError"), times=2)
    create = started(sandbox.plugin(env=relay.env).resource(flag()))
    eventually(lambda: relay.unspent == 0)
    api.patch("ConfigMap", "flag", {"data": {"state": "up"}})
    assert create.result().outputs["data"] == {"state": "up"}


def test_a_kind_without_a_rule_starts_no_watch(plugin, deployer):
    plugin.create(config_map()).delete()
    assert [request.writes for request in deployer.requests()] == [True, True]


def test_waits_read_nothing_but_the_one_watch_that_they_share(plugin, deployer):
    resources = [plugin.create(deployment(f"web-{index}", replicas=0)) for index in range(5)]
    reads = [(r.verb, r.resource) for r in deployer.requests() if not r.writes and r.resource == "deployments"]
    assert reads == [("watch", "deployments")]

    deployer.forget_requests()
    for resource in resources:
        resource.refresh()
    assert [request.verb for request in deployer.requests()] == ["get"] * 5


@pytest.mark.containers
def test_a_wait_that_joins_a_running_watch_sees_the_pods_that_came_before_it(plugin, api):
    first = started(plugin.resource(held_deployment("first")))
    late = plugin.create(annotated(deployment("late", "No Such:Image"), skipAwait="true"))
    eventually(lambda: "InvalidImageName" in str(api.list("Pod", labels="app=late")))
    with pytest.raises(RpcFailure, match="invalid image name"):
        late.update(deployment("late", "No Such:Image"))
    release(api, "first")
    first.result()


@pytest.mark.disruptive
def test_the_last_cancel_is_answered_within_the_time_that_the_engine_allows(sandbox, relay):
    plugin = sandbox.plugin(env=relay.env)
    plugin.resource(deployment(envFrom=[{"secretRef": {"name": "absent"}}])).preview()
    plugin.create(annotated(deployment("unawaited", replicas=0), skipAwait="true"))
    relay.silence()
    plugin.channel.unary_unary("/pulumirpc.ResourceProvider/Cancel")(b"", timeout=3)
