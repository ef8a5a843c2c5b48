"""What SDK 4.35 has added: two inputs of a Chart, and the `Exists` functions."""

import pytest

from charts import BOTH_HELMS, CHART, RELEASE, construct, write_chart
from charts.releases import release, said
from harness import RpcFailure, config_map, service
from harness.paths import CURRENT_PULUMI
from harness.plugin import PROVIDER_URN, urn

VERSION = "{{ .Capabilities.KubeVersion.Version }} {{ .Capabilities.KubeVersion.Minor }}"
SCHEMA = {"values.schema.json": '{"properties": {"size": {"type": "integer"}}}'}


@BOTH_HELMS
def test_a_chart_takes_a_kube_version_and_can_skip_its_schema(sandbox, tmp_path, helm):
    plugin = sandbox.plugin(env=helm)
    inputs = {"chart": "./chart", "values": {"size": "large"}, "kubeVersion": "1.27.3"}
    for found in ("no lookup", "{{ (lookup `v1` `ServiceAccount` .Release.Namespace `default`).kind }}"):
        write_chart(tmp_path / "chart", config_map(version=VERSION, found=found), SCHEMA)
        made = construct(plugin, CHART, inputs | {"skipSchemaValidation": True})
        assert (made["settings"]["data"]["version"], made.warnings) == ("v1.27.3 27", "")
    assert made["settings"]["data"]["found"] == "ServiceAccount"
    with pytest.raises(RpcFailure, match="schema"):
        construct(plugin, CHART, inputs)


def test_an_input_that_the_schema_lacks_gets_a_warning(sandbox, plugin, tmp_path):
    write_chart(tmp_path / "chart", config_map())
    made = construct(plugin, CHART, {"chart": "./chart", "fromTheFuture": True})
    assert made.warnings.startswith("this provider does not know the input fromTheFuture, and ignores it")
    shop = release(sandbox, repositoryOpts={"token": "t"}, compat="true")
    shop.check()
    assert said(shop).count("does not know") == 1 and "the input repositoryOpts.token," in said(shop)
    plugin.call("CheckConfig", urn=PROVIDER_URN, news={"version": "4.35.2", "contxt": "prod"})
    [warning] = [it.text for it in plugin.messages if it.urn == PROVIDER_URN]
    assert 'use "context"' in warning


def test_exists_answers_at_once_whatever_the_objects_health(sandbox, api, namespace, tmp_path, limited):
    plugin = sandbox.plugin(getTimeoutSeconds=600)

    def exists(type, name, by=plugin):
        request = {"urn": urn(type, "__exists__1"), "name": "__exists__1", "properties": {}}
        return bool(by.call("Read", request, id=f"{namespace}/{name}").get("properties"))

    api.create(service(type="LoadBalancer"))
    write_chart(tmp_path / "chart", config_map())
    release(sandbox).create()
    assert exists("kubernetes:core/v1:Service", "web") and exists(RELEASE, "shop")
    assert not exists("kubernetes:core/v1:Service", "absent") and not exists(RELEASE, "absent")
    assert not exists(f"kubernetes:{namespace}.test/v1:Widget", "web")
    assert plugin.messages == []
    with pytest.raises(RpcFailure, match=f"cannot tell whether Service {namespace}/web exists: .*forbidden"):
        exists("kubernetes:core/v1:Service", "web", by=sandbox.plugin(account=limited))


@pytest.mark.slow
def test_exists_through_the_engine(stack, api, namespace):
    api.create(service(type="LoadBalancer"))
    program = """
        from pulumi.runtime.resource import exists_resource
        for name in ("web", "absent"):
            id = f"{namespace}/{name}"
            pulumi.export(name, exists_resource(None, "kubernetes:core/v1:Service", id, {}, pulumi.ResourceOptions()))
    """
    stack.use(CURRENT_PULUMI).configure({"kubernetes:getTimeoutSeconds": "600"})
    assert stack.program(program, namespace=namespace).up().warnings() == ""
    assert stack.outputs() == {"web": True, "absent": False}
