"""A field that the API server would drop: an error if the run adds it, and a warning if it was dropped before."""

import json

import pytest

from charts import hook, write_chart
from charts.releases import release
from harness import RpcFailure, background, config_map, deployment, eventually
from harness.manifests import definition, of_kind, service

CHILD_OF_CHART = "kubernetes:helm.sh/v4:Chart$kubernetes:apps/v1:Deployment"
LENIENT = {"PULUMI_K8S_REJECT_UNKNOWN_RESOURCES": "false"}


def policy(key):
    return of_kind("networking.k8s.io/v1/NetworkPolicy", spec={"ingress": [{key: [{"podSelector": {}}]}]})


def web(image="localhost/web:1", **spec):
    manifest = deployment(image=image, replicas=0)
    return manifest | {"spec": manifest["spec"] | spec}


def test_a_misspelt_field_fails_the_preview_and_the_update_before_any_write(stack, api):
    stack.program("k8s.yaml.v2.ConfigFile('app', file='web.json')").write("web.json", json.dumps(policy("form")))
    for run in (stack.preview(fails=True), stack.up(fails=True)):
        assert 'unknown field spec.ingress[0].form (did you mean "from"?)' in run.errors()
    assert api.get("NetworkPolicy", "web") is None


def test_it_is_refused_in_a_change_and_in_a_patch(plugin, api):
    resource = plugin.create(policy("from"))
    before = api.get("NetworkPolicy", "web")
    patch = plugin.resource(policy("form"), "patch", "kubernetes:networking.k8s.io/v1:NetworkPolicyPatch")
    for attempt in (resource.diff, resource.update, patch.update):
        with pytest.raises(RpcFailure, match="the API server would drop part of it"):
            attempt(policy("form"))
    assert api.get("NetworkPolicy", "web") == before


def test_a_field_that_the_server_is_too_old_for_is_refused_by_a_create_and_an_update_alike(
    sandbox, cluster, plugin, api
):
    def edition(number, **spec):
        manifest = service(**spec)
        annotations = {"pulumi.com/skipAwait": "true", "edition": number}
        return manifest | {"metadata": manifest["metadata"] | {"annotations": annotations}}

    recent = {"trafficDistribution": "PreferClose"}
    if cluster.minor >= 30:
        resource = plugin.create(edition("1", **recent)).update(edition("2", **recent))
        assert not [it for it in resource.messages if it.severity == "warning"]
        return
    with pytest.raises(RpcFailure, match="unknown field spec.trafficDistribution"):
        plugin.create(edition("1", **recent))
    resource = plugin.create(edition("1"))
    for attempt in (resource.diff, resource.update):
        with pytest.raises(RpcFailure, match="unknown field spec.trafficDistribution"):
            attempt(edition("1", **recent))
    resource.delete()

    # Once it has been let pass, it stays a warning.
    resource = sandbox.plugin(env=LENIENT).create(edition("1", **recent))
    resource.plugin = sandbox.plugin()
    assert resource.diff()["changes"] == resource.refresh().diff()["changes"] == "DIFF_NONE"
    assert resource.update(edition("2", **recent)).outputs["metadata"]["annotations"]["edition"] == "2"


@pytest.mark.parametrize("stored", ["with the field", "without it"])
def test_a_field_that_was_dropped_before_stays_a_warning(sandbox, plugin, api, stored):
    resource = sandbox.plugin(env=LENIENT).create(web(replcas=3) if stored == "with the field" else web())
    del resource.outputs["__wholeInputs"]
    resource.plugin, resource.program = plugin, web(replcas=3)
    assert resource.diff()["changes"] == resource.refresh().diff()["changes"] == "DIFF_NONE"
    assert resource.wait_for_message('unknown field spec.replcas (did you mean "replicas"?); it is ignored')
    resource.update(web("localhost/web:2", replcas=3))
    assert resource.refresh().diff()["changes"] == "DIFF_NONE" and "web:2" in str(api.get("Deployment", "web"))
    with pytest.raises(RpcFailure, match="unknown field spec.pasued"):
        resource.diff(web("localhost/web:2", replcas=3, pasued=True))
    # As in a replacement.
    resource.delete()
    resource.create()


def test_a_chart_may_have_a_stray_field_but_no_near_miss(plugin):
    child = plugin.create(web(serviceName="web"), type=CHILD_OF_CHART)
    assert child.wait_for_message("unknown field spec.serviceName").severity == "warning"
    child.update(web("localhost/web:2", serviceName="web", updateStrategy={"type": "RollingUpdate"}))
    with pytest.raises(RpcFailure, match="unknown field spec.pasued"):
        child.update(web(pasued=True))


@pytest.mark.parametrize("road", ["hook", "own definition"])
def test_a_release_is_refused_for_a_near_miss_that_the_cluster_cannot_be_asked_about(sandbox, api, namespace, road):
    spec = {"type": "object", "properties": {"size": {"type": "integer"}}}
    crd = definition(f"{namespace}.test", schema={"type": "object", "properties": {"spec": spec}})
    sandbox.delete_later("CustomResourceDefinition", crd["metadata"]["name"])

    def chart(is_sound):
        widget = of_kind(f"{namespace}.test/v1/Widget", spec={"size" if is_sound else "szie": 1})
        objects = [hook(policy("from" if is_sound else "form"), "pre-install")] if road == "hook" else [crd, widget]
        write_chart(sandbox.directory / "chart", [config_map(), *objects])
        return release(sandbox)

    pytest.raises(RpcFailure, chart(False).create).match("unknown field .*(form|szie)")
    assert api.get("ConfigMap", "settings") is None
    assert not [it for it in chart(True).create().messages if it.severity == "warning"]


@pytest.mark.parametrize("server_side", [True, False], ids=["server-side", "client-side"])
def test_a_custom_resource_is_held_to_its_definition_as_it_is_now(sandbox, api, namespace, server_side):
    def define(*fields):
        spec = {"type": "object", "properties": {name: {"type": "integer"} for name in fields}}
        return definition(f"{namespace}.test", schema={"type": "object", "properties": {"spec": spec}})

    kind, plugin = f"{namespace}.test/v1/Widget", sandbox.plugin(enableServerSideApply=server_side)
    sandbox.own(define("size"))
    eventually(lambda: api.serves(kind))
    widget = plugin.resource(of_kind(kind, spec={"szie": 1}))
    with pytest.raises(RpcFailure, match=r'unknown field spec.szie \(did you mean "size"\?\)'):
        widget.create()
    assert api.get(kind, "web") is None
    widget.update(of_kind(kind, spec={"size": 1}))
    with pytest.raises(RpcFailure, match="unknown field spec.count"):
        widget.update(of_kind(kind, spec={"size": 1, "count": 2}))

    api.apply(define("size", "count"))
    eventually(lambda: api.request("POST", api.path(kind), of_kind(kind, "a", spec={"count": 1}), dryRun="All")["spec"])
    assert widget.update(of_kind(kind, spec={"size": 1, "count": 2})).outputs["spec"] == {"size": 1, "count": 2}

    older = sandbox.plugin(env=LENIENT, enableServerSideApply=server_side).create(of_kind(kind, "a", spec={"stray": 1}))
    older.plugin = plugin
    assert older.update(of_kind(kind, "a", spec={"stray": 1, "size": 2})).outputs["spec"] == {"size": 2}


def test_an_object_that_comes_just_before_its_definition_is_checked_too(sandbox, plugin, namespace):
    crd = definition(f"{namespace}.test", schema={"type": "object", "properties": {"size": {"type": "integer"}}})
    sandbox.delete_later(crd["kind"], crd["metadata"]["name"])
    creation = background(plugin.resource(of_kind(f"{namespace}.test/v1/Widget", szie=1)).create)
    plugin.create(crd)
    assert "unknown field szie" in str(creation.exception())


def test_a_sound_object_costs_no_request(plugin, deployer):
    plugin.create(config_map(a="1")).diff()
    assert not any("openapi" in request.uri for request in deployer.requests())
