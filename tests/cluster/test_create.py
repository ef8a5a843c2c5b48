"""Create, and its preview."""

import re
import time

import pytest

from harness import RpcFailure, background, config_map, deployment, eventually, service
from harness.manifests import definition, of_kind


def test_the_state_has_the_go_providers_shape(plugin, api, namespace):
    resource = plugin.create(deployment(replicas=0))
    live = api.get("Deployment", "web")
    assert resource.id == f"{namespace}/web"
    ours = {"__wholeInputs", "__cluster", "__fields"}
    assert set(resource.outputs) == {*live, "__inputs", "__initialApiVersion", "__fieldManager", *ours}
    assert resource.outputs["__inputs"] == resource.inputs
    assert re.fullmatch("pulumi-kubernetes-[0-9a-f]{8}", resource.outputs["__fieldManager"])
    assert (
        "fieldsV1" not in resource.outputs["metadata"]["managedFields"][0] and "f:spec" in resource.outputs["__fields"]
    )
    owners = [(it["manager"], it["operation"]) for it in resource.outputs["metadata"]["managedFields"]]
    assert ("pulumi-kubernetes", "Update") in owners
    assert set(live["metadata"].get("annotations", {})) <= {"deployment.kubernetes.io/revision"}


def test_an_existing_object_is_never_adopted_unasked(plugin, api, namespace):
    api.create(config_map(owner="them"))
    with pytest.raises(RpcFailure) as failure:
        plugin.create(config_map(owner="us"))
    assert failure.value.partial is None
    assert "The resource already exists in the cluster" in failure.value.message
    assert f"pulumi import kubernetes:core/v1:ConfigMap settings {namespace}/settings" in failure.value.message
    assert api.get("ConfigMap", "settings")["data"] == {"owner": "them"}


@pytest.mark.parametrize("server_side", [True, False])
def test_a_generated_name_is_kept(sandbox, api, server_side):
    manifest = config_map(a="1") | {"metadata": {"generateName": "settings-"}}
    resource = sandbox.plugin(enableServerSideApply=server_side).create(manifest)
    assert re.fullmatch("settings-[0-9a-z]{5}", resource.name)
    assert resource.diff()["changes"] == "DIFF_NONE"
    resource.update(manifest | {"metadata": {"generateName": "settings-", "labels": {"b": "2"}}})
    assert api.get("ConfigMap", resource.name)["metadata"]["labels"]["b"] == "2"


def test_a_namespace_or_a_definition_that_comes_late_is_waited_for(sandbox, plugin, namespace):
    late = f"{namespace}-late"
    widget = {"apiVersion": f"{namespace}.test/v1", "kind": "Widget", "metadata": {"name": "a", "namespace": late}}
    resource = plugin.resource(widget)
    creating = background(resource.create)
    assert resource.wait_for_message("has no kind Widget").text.startswith("Retry #0; creation failed: ")
    sandbox.own(definition(f"{namespace}.test"))
    resource.wait_for_message(f'namespaces "{late}" not found')
    sandbox.own({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": late}})
    assert creating.result().id == f"{late}/a"


def test_a_create_that_cannot_succeed_ends_with_its_timeout_or_on_cancel(plugin, namespace):
    widget = {"apiVersion": f"{namespace}.test/v1", "kind": "Widget", "metadata": {"name": "a"}}
    with pytest.raises(RpcFailure, match="Verify that any required CRDs have been created"):
        plugin.create(widget, timeout=1)
    resource = plugin.resource(config_map() | {"metadata": {"name": "b", "namespace": f"{namespace}-absent"}})
    creating = background(resource.create)
    resource.wait_for_message("Retry #1")
    plugin.cancel()
    with pytest.raises(RpcFailure, match="not found"):
        creating.result(timeout=5)


def test_a_preview_is_a_dry_run_with_the_servers_defaults(plugin, api):
    outputs = plugin.resource(deployment()).preview()
    assert outputs["spec"]["revisionHistoryLimit"] == 10
    assert "status" not in outputs
    assert api.get("Deployment", "web") is None


def test_a_preview_fails_for_what_the_server_would_reject(plugin):
    with pytest.raises(RpcFailure, match=r"cannot be created.*\n  cause: spec.replicas: Invalid value: -1"):
        plugin.resource(deployment(replicas=-1)).preview()


def test_a_dry_run_that_cannot_work_is_no_failure(sandbox, plugin, api, limited, namespace):
    api.create(config_map("taken"))
    port = api.create(service(type="NodePort"))["spec"]["ports"][0]
    limited.grant(["get", "list"], ["configmaps"])
    for previewer, manifest in [
        (plugin, config_map("taken")),
        (plugin, service(type="NodePort", ports=[port])),
        (plugin, config_map() | {"metadata": {"name": "a", "namespace": f"{namespace}-absent"}}),
        (plugin, {"apiVersion": f"{namespace}.test/v1", "kind": "Widget", "metadata": {"name": "a"}}),
        (sandbox.plugin(account=limited), config_map(a="1")),
    ]:
        resource = previewer.resource(manifest)
        assert resource.preview() == resource.check()
        exists = manifest["metadata"]["name"] in ("taken", "web")
        assert ["will not be created: it exists already" in it.text for it in resource.messages] == [True] * exists


def test_the_servers_warnings_are_shown_once(sandbox, plugin, api, namespace):
    api.patch("Namespace", namespace, {"metadata": {"labels": {"pod-security.kubernetes.io/warn": "baseline"}}})
    risky = deployment(replicas=0, securityContext={"privileged": True})
    # The admission plugin reads namespaces from a cache.
    eventually(lambda: (probe := plugin.resource(risky, name="probe"), probe.preview()) and probe.messages)
    resource = plugin.create(risky)
    resource.plugin = sandbox.plugin()
    resource.update(deployment(replicas=0, image="localhost/web:2", securityContext={"privileged": True}))
    [warning] = [message.text for message in resource.messages if message.severity == "warning"]
    assert warning.startswith('would violate PodSecurity "baseline:latest": privileged')


def test_an_upsert_previews_the_replacement_of_an_object_with_an_immutable_field(sandbox, api):
    api.apply(deployment(replicas=0))
    other = deployment("other", replicas=0) | {"metadata": {"name": "web"}}
    outputs = sandbox.plugin(upsertExistingObjects=True).resource(other).preview()
    assert outputs["spec"]["selector"] == other["spec"]["selector"]


@pytest.mark.parametrize("upserts", [False, True])
def test_creates_outlast_another_writer_of_the_quota(sandbox, api, deployer, upserts):
    api.create(of_kind("v1/ResourceQuota", "budget", spec={"hard": {"configmaps": "1000"}}))
    eventually(lambda: api.get("ResourceQuota", "budget")["status"].get("used"))
    plugin = sandbox.plugin(upsertExistingObjects=upserts)

    def create_until_one_is_refused():
        for batch in range(90):
            for create in [background(plugin.resource(config_map(f"c-{batch}-{n}")).create) for n in range(10)]:
                create.result()
            if sum(request.writes for request in deployer.requests()) > 10 * (batch + 1):
                return True
        return False

    def write_until_done():
        while not creating.done():
            api.patch("ResourceQuota", "budget", {"metadata": {"annotations": {"noise": str(time.monotonic())}}})

    creating = background(create_until_one_is_refused)
    for writer in [background(write_until_done) for _ in range(2)]:
        writer.result()
    assert creating.result(), "the server has refused nothing"
