"""Against another cluster than its own, a resource writes nothing and forgets nothing."""

import copy
import json
import re
import time

import pytest

from charts import RELEASE, write_chart
from harness import GO_PROVIDER, RpcFailure, config_map
from harness.plugin import PROVIDER_URN

PATCH = "kubernetes:core/v1:ConfigMapPatch"
ANOTHER = "another (at|cluster than)"


@pytest.fixture
def on(sandbox, second_cluster):
    """Starts a provider whose current context is "a" or "b"."""

    def start(context, account=None, env=None, **config):
        kubeconfig = second_cluster.kubeconfig(account or sandbox.deployer, context)
        return sandbox.plugin(env={"KUBECONFIG": kubeconfig} | (env or {}), **config)

    return start


@pytest.fixture
def there(second_cluster, namespace):
    return second_cluster.within(namespace)


def versions(api):
    return {it["metadata"]["name"]: it["metadata"] for kind in ("ConfigMap", "Secret") for it in api.list(kind)}


def deploy(plugin, route, directory, api):
    """A resource, and an edit of it."""
    if route == "release":
        write_chart(directory / "shop", config_map(a="{{ .Values.a }}"))
        inputs, edit = ({"name": "shop", "chart": "shop", "values": {"a": it}} for it in ("one", "two"))
        return plugin.create(inputs, "shop", RELEASE), edit
    if route == "patch":
        api.create(config_map())
    return plugin.create(config_map(a="1"), type=PATCH if route == "patch" else None), config_map(a="2")


def assert_refused(resource, edit, pattern=ANOTHER):
    for operation in (lambda: resource.diff(edit), lambda: resource.update(edit), resource.refresh, resource.delete):
        with pytest.raises(RpcFailure, match=pattern) as refusal:
            operation()
        assert not refusal.value.partial
    return refusal.value.text


def without_identity(resource):
    """As the Go provider and the release 0.1.0 store it."""
    resource.outputs.pop("__cluster", None)
    return resource


@pytest.mark.parametrize("is_empty", [False, True], ids=["same names", "empty"])
@pytest.mark.parametrize("route", ["object", "patch", "release"])
def test_another_cluster_is_refused_and_both_are_named(sandbox, on, api, there, route, is_empty):
    resource, edit = deploy(on("a"), route, sandbox.directory, api)
    if not is_empty:
        deploy(on("b"), route, sandbox.directory, there)
    before, resource.plugin = versions(there), on("b")
    text = assert_refused(resource, edit)
    assert api.server in text and there.server in text and versions(there) == before

    resource.plugin = on("a")
    resource.update(edit).refresh().delete()


def test_a_stack_with_its_children_is_refused_by_every_command(sandbox, second_cluster, api, there):
    stack = sandbox.stack(env={"KUBECONFIG": second_cluster.kubeconfig(sandbox.deployer, "a")})
    stack.program("k8s.yaml.v2.ConfigGroup('group', objs=objects)", objects=[config_map(a="1")]).up()
    there.create(config_map(a="theirs"))
    before, state = versions(there), stack.resources()

    second_cluster.kubeconfig(sandbox.deployer, "b")
    for command in (stack.up, stack.refresh, stack.destroy):
        assert re.search(ANOTHER, command(fails=True).errors())
    assert versions(there) == before and stack.resources().keys() == state.keys()

    second_cluster.kubeconfig(sandbox.deployer, "a")
    stack.destroy()
    assert api.get("ConfigMap", "settings") is None


@pytest.mark.parametrize("is_old", [False, True], ids=["with an identity", "without"])
def test_a_new_resource_goes_where_the_others_are(on, api, there, is_old):
    there.create(config_map())
    first = on("a").create(config_map())
    first.plugin = on("b")
    if is_old:
        assert without_identity(first).diff()["changes"] == "DIFF_NONE"
    else:
        pytest.raises(RpcFailure, first.diff)
    with pytest.raises(RpcFailure, match=ANOTHER):
        first.plugin.create(config_map("new"))
    assert there.get("ConfigMap", "new") is None

    first.plugin = on("a")
    first.diff()
    assert first.plugin.create(config_map("new")) and api.get("ConfigMap", "new")


def test_a_create_that_comes_before_any_diff_is_refused_too(sandbox, second_cluster, api, there):
    stack = sandbox.stack(env={"KUBECONFIG": second_cluster.kubeconfig(sandbox.deployer, "a")})
    program = "k8s.core.v1.ConfigMap(name, metadata={'name': name})"
    stack.program(program, name="old").up()
    second_cluster.kubeconfig(sandbox.deployer, "b")
    assert re.search(ANOTHER, stack.program(program, name="new").up(fails=True).errors())
    assert there.get("ConfigMap", "new") is None

    second_cluster.kubeconfig(sandbox.deployer, "a")
    stack.up()
    assert api.get("ConfigMap", "new")


def test_new_credentials_and_a_new_address_pass_with_one_request(sandbox, plugin, relay, deployer):
    resources, successor = [plugin.create(config_map(name)) for name in "abc"], sandbox.account()
    successor.grant(["*"], ["*"], everywhere=True)
    for moved in (sandbox.plugin(successor), sandbox.plugin(env=relay.env)):
        deployer.forget_requests()
        for resource in resources:
            resource.plugin = moved
            resource.diff()
            resource.update().refresh()
    assert [it.identity_reads() for it in (successor, deployer)] == [1, 1]


def test_only_the_new_identity_accepts_a_move(on, there):
    resource = on("a").create(config_map(a="1"))
    there.create(config_map(a="1"))
    resource.plugin = on("b", acceptCluster="true")
    [name] = re.findall(r"PULUMI_K8S_ACCEPT_CLUSTER=(\S+) pulumi refresh", assert_refused(resource, config_map(a="2")))
    assert name == there.get("Namespace", "kube-system")["metadata"]["uid"]

    resource.plugin = on("b", env={"PULUMI_K8S_ACCEPT_CLUSTER": name})
    resource.refresh().plugin = on("a", acceptCluster=name)
    assert_refused(resource, config_map(a="2"))
    resource.plugin = on("b")
    resource.delete()
    assert there.get("ConfigMap", "settings") is None


def test_a_role_that_is_bound_to_one_namespace_is_protected_too(sandbox, on, api, there, limited, relay):
    limited.grant(["*"], ["configmaps"])
    resource = on("a", limited).create(config_map(a="1"))
    resource.plugin = on("b", limited)
    assert_refused(resource, config_map(a="2"))

    config = copy.deepcopy(limited.config)
    config["clusters"] = json.loads(relay.kubeconfig.read_text())["clusters"]
    resource.plugin = sandbox.plugin(kubeconfig=json.dumps(config))
    resource.update(config_map(a="2")).plugin = on("a", limited)
    resource.refresh().plugin = on("a", limited)
    api.delete("ConfigMap", "settings")
    assert resource.refresh().id == ""


@pytest.mark.parametrize("route", ["object", "release"])
def test_state_without_an_identity_goes_by_its_object(sandbox, on, api, there, route):
    resource, edit = deploy(on("a"), route, sandbox.directory, api)
    deploy(on("b"), route, sandbox.directory, there)
    before, resource.plugin = versions(there), on("b")
    assert_refused(without_identity(resource), edit)
    assert versions(there) == before

    resource.plugin = on("a")
    assert resource.refresh().outputs["__cluster"]["uid"] == api.get("Namespace", "kube-system")["metadata"]["uid"]


def test_state_without_an_identity_may_lose_an_object_in_its_own_cluster(sandbox, plugin, api):
    kept, gone, remade = (without_identity(plugin.create(config_map(name))) for name in ("kept", "gone", "remade"))
    for name in ("gone", "remade"):
        api.delete("ConfigMap", name)
    api.create(config_map("remade"))
    gone.plugin = sandbox.plugin()
    assert gone.refresh().id == ""
    kept.plugin = remade.plugin = sandbox.plugin()
    kept.diff()
    remade.delete()
    assert api.get("ConfigMap", "remade") is None


def test_a_rebuilt_cluster_is_filled_again_by_a_refresh_that_overwrites_nothing(sandbox, second_cluster, on, there):
    stack = sandbox.stack(env={"KUBECONFIG": second_cluster.kubeconfig(sandbox.deployer, "b")})
    stack.manifests({"settings": config_map(a="1")}).up()
    taken = on("b").create(config_map("taken"))
    time.sleep(1)  # The cluster's clock has whole seconds.
    second_cluster.rebuild()
    there = second_cluster.within(there.namespace)
    there.create(config_map("taken"))
    taken.plugin = on("b")

    assert "pulumi up --refresh" in stack.up(fails=True).errors()
    assert stack.up("--refresh").steps[-1] == ("create", "settings") and there.get("ConfigMap", "settings")
    assert_refused(taken, config_map("taken", a="2"))


def test_another_context_replaces_a_provider_that_has_no_kubeconfig(sandbox, second_cluster, on, api, there):
    plugin = on("a")
    for olds, news, replaces in [({}, "b", ["context"]), ({"context": "b"}, "a", ["context"]), ({}, "a", None)]:
        assert (
            plugin.call("DiffConfig", urn=PROVIDER_URN, olds=olds, news={"context": news}).get("replaces") == replaces
        )

    stack = sandbox.stack(env={"KUBECONFIG": second_cluster.kubeconfig(sandbox.deployer, "a")})
    stack.manifests({"settings": config_map()}).up()
    stack.configure({"kubernetes:context": "b"}).up()
    assert there.get("ConfigMap", "settings") and api.get("ConfigMap", "settings") is None


@pytest.mark.go_provider
def test_the_go_providers_state_is_protected_and_goes_back_quietly(sandbox, second_cluster, stack, there):
    ours = stack.directory.parent.joinpath("plugin/pulumi-resource-kubernetes").readlink()
    stack.env["KUBECONFIG"] = str(second_cluster.kubeconfig(sandbox.deployer, "a"))
    write_chart(stack.directory / "shop", config_map("charted"))
    program = """
        k8s.core.v1.ConfigMap("settings", metadata={"name": "settings"})
        k8s.helm.v3.Release("shop", name="shop", chart="./shop")
    """
    stack.under(GO_PROVIDER).program(program).up()
    there.create(config_map())
    second_cluster.kubeconfig(sandbox.deployer, "b")
    stack.under(ours).destroy(fails=True)
    assert there.get("ConfigMap", "settings") and len(stack.resources()) == 2

    second_cluster.kubeconfig(sandbox.deployer, "a")
    stack.refresh("--expect-no-changes")
    assert all("__cluster" in it["outputs"] for it in stack.resources().values())
    stack.under(GO_PROVIDER).preview("--expect-no-changes")
    stack.destroy()
