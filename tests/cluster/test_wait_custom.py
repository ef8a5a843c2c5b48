"""Custom resources: the wait that is asked for, the look without one, and a `.get` that waits."""

import json
import time

import pytest

from harness import PROVIDER, RpcFailure, background, config_map, eventually, reveal
from harness.manifests import definition, of_kind
from harness.paths import CURRENT_PULUMI

BROKEN = {"phase": "Failed", "message": "the disk is full"}


@pytest.fixture
def widget(sandbox, api, namespace):
    """Builds a Widget. Its CRD has no status subresource, so a manifest can bring its status along."""
    group = f"{namespace}.example.com"
    sandbox.own(definition(group))
    eventually(lambda: api.serves(f"{group}/v1/Widget"))

    def widget(name, status, **annotations):
        metadata = {"name": name, "annotations": {f"pulumi.com/{key}": value for key, value in annotations.items()}}
        return {"apiVersion": f"{group}/v1", "kind": "Widget", "metadata": metadata, "status": status}

    widget.kind, widget.crd = f"{group}/v1/Widget", f"widgets.{group}"
    return widget


def warnings(resource):
    return [message.text for message in resource.messages if "is not ready" in message.text]


def test_fail_fast_ends_the_wait_for_a_failed_phase(plugin, widget):
    with pytest.raises(RpcFailure, match=r'has failed: its phase is "Failed" \(the disk is full\)'):
        plugin.create(widget("broken", BROKEN, failFast="true", **{"await": "true"}), timeout=6)


def test_annotations_on_a_crd_hold_for_all_of_its_kind(plugin, api, widget):
    annotations = {"pulumi.com/await": "true", "pulumi.com/instancesFailIf": "jsonpath={.status.phase}=Failed"}
    api.patch("CustomResourceDefinition", widget.crd, {"metadata": {"annotations": annotations}})

    def create(name, status):
        resource = plugin.resource(widget(name, {"phase": "Creating"}))
        created = background(resource.create)
        resource.wait_for_message('its phase is "Creating"')
        api.patch(widget.kind, name, {"status": status})
        return created

    assert create("good", {"phase": "Running"}).result().outputs["status"] == {"phase": "Running"}
    assert "the disk is full" in create("bad", BROKEN).exception().text
    assert plugin.create(widget("optional", BROKEN, **{"await": "false"})).outputs["status"] == BROKEN


def test_the_end_of_a_run_warns_of_what_is_failing_and_of_nothing_else(plugin, api, widget):
    failing, mended, starting, skipped = (
        plugin.create(widget("failing", BROKEN)),
        plugin.create(widget("mended", BROKEN)),
        plugin.create(widget("starting", {"phase": "Creating"})),
        plugin.create(widget("skipped", BROKEN, skipAwait="true")),
    )
    api.create(widget("planned", BROKEN))
    planned = plugin.resource(widget("planned", BROKEN))
    planned.check()
    api.patch(widget.kind, "mended", {"status": {"phase": "Running"}})
    plugin.cancel()
    [warning] = warnings(failing)
    assert 'failing is not ready: its phase is "Failed" (the disk is full)' in warning
    assert [warnings(it) for it in (mended, starting, skipped, planned)] == [[], [], [], []]


@pytest.mark.slow
def test_an_update_shows_the_warning_for_an_object_of_a_release(stack, widget, namespace, tmp_path):
    chart = tmp_path / "shop"
    (chart / "templates").mkdir(parents=True)
    (chart / "Chart.yaml").write_text("apiVersion: v2\nname: shop\nversion: 1.0.0\n")
    (chart / "templates" / "widget.yaml").write_text(json.dumps(widget("failing", BROKEN)))
    program = 'k8s.helm.v3.Release("shop", chart=CHART, namespace=NAMESPACE)'
    stack.use(CURRENT_PULUMI).program(program, CHART=str(chart), NAMESPACE=namespace)
    assert "the disk is full" in stack.up().output


def test_explain_finds_that_an_autoscaler_has_no_target(sandbox, api):
    target = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "absent"}
    api.create(of_kind("autoscaling/v2/HorizontalPodAutoscaler", spec={"scaleTargetRef": target, "maxReplicas": 2}))
    done = sandbox.run(PROVIDER, "explain", "hpa/web")
    assert done.returncode == 1 and 'cause: Deployment "absent" does not exist' in done.stdout


def get(plugin, manifest, namespace, **fields):
    resource = plugin.resource(manifest)
    request = {"id": f"{namespace}/{manifest['metadata']['name']}", "urn": resource.urn, "name": "it"}
    return resource, background(plugin.call, "Read", request | {"properties": {}, "inputs": {}}, **fields)


def test_a_get_waits_until_the_object_exists_and_is_ready(sandbox, api, widget, namespace):
    plugin = sandbox.plugin(getTimeoutSeconds="120")
    plugin.create(config_map())
    login = of_kind("v1/Secret", "login", stringData={"password": "made by an operator"})
    resource, read = get(plugin, login, namespace)
    resource.wait_for_message("to exist")
    api.create(login)
    assert reveal(read.result()["properties"])["data"].keys() == {"password"}

    resource, read = get(plugin, api.create(widget("late", {"phase": "Creating"})), namespace)
    resource.wait_for_message("Creating")
    api.patch(widget.kind, "late", {"status": {"phase": "Running"}})
    assert read.result()["properties"]["status"] == {"phase": "Running"}


def test_a_get_ends_at_its_limit_and_a_refresh_does_not_wait(sandbox, api, widget, namespace):
    plugin = sandbox.plugin(getTimeoutSeconds="600")
    settings = plugin.create(config_map())
    assert not get(plugin, config_map("never"), namespace, timeout=1)[1].result().get("id")
    with pytest.raises(RpcFailure, match="the disk is full"):
        get(plugin, api.create(widget("broken", BROKEN)), namespace, timeout=1)[1].result()

    api.delete("ConfigMap", "settings")
    began = time.monotonic()
    assert settings.refresh().id == "" and time.monotonic() - began < 60
