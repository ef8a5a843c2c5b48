"""The checks of a preview on the objects of a Helm Release."""

import pytest

from charts import RELEASE, hook, job, write_chart
from cluster.broken import manifest, mounting
from cluster.doomed import LOGIN, MISSPELT, NEEDY, quota, sized
from cluster.previewing import preview
from harness import UNKNOWN, RpcFailure, background, config_map, eventually, service
from harness.manifests import definition
from harness.paths import PROVIDER


def release(plugin, **given):
    return plugin.resource({"name": "shop", "chart": "shop", **given}, "shop", RELEASE)


def foreseen(sandbox, shop, *objects):
    """The warnings of a preview of the Release with these objects. It is left ready for the update."""
    write_chart(sandbox.directory / "shop", list(objects))
    shop.plugin = sandbox.plugin()
    inputs = shop.check()
    if shop.id:
        shop.plugin.call("Diff", shop._change(inputs))
    shop.plugin.call(*shop._write(inputs), preview=True)
    found = preview(shop.plugin)
    shop.plugin = sandbox.plugin()
    return found


@pytest.mark.parametrize("is_new", [False, True], ids=["old-namespace", "new-namespace"])
def test_the_objects_of_a_release(sandbox, api, namespace, is_new):
    api.create(config_map("taken"))
    place = {"namespace": f"{namespace}-new", "createNamespace": True} if is_new else {}
    needy_hook = hook(job("migrate"), "pre-install")
    needy_hook["spec"]["template"]["spec"]["containers"][0]["envFrom"] = [{"configMapRef": {"name": "absent"}}]
    objects = [LOGIN, NEEDY, service(ports=[{"port": 700000, "targetPort": 8080}]), config_map("taken"), needy_hook]
    write_chart(sandbox.directory / "shop", objects)
    plugin = sandbox.plugin()
    release(plugin, **place).preview()
    found = "\n".join(preview(plugin))
    assert MISSPELT in found and 'migrate may not start: ConfigMap "absent" does not exist' in found
    assert "web will not be created: the API server rejects it: spec.ports[0].port: Invalid value: 700000" in found
    assert ("taken will not be created: it exists already, and is no part of this release" in found) != is_new

    write_chart(sandbox.directory / "shop", objects[2])
    with pytest.raises(RpcFailure, match="700000"):
        release(sandbox.plugin(), **place).create()
    sandbox.delete_later("Namespace", f"{namespace}-new")


@pytest.mark.containers
def test_an_upgrade_that_drops_what_a_workload_uses_or_changes_what_cannot_change(sandbox):
    web, front = mounting("web", configMap={"name": "settings"}), service("front", selector=None)
    write_chart(sandbox.directory / "shop", [config_map(), web, front])
    shop = release(sandbox.plugin(), skipAwait=True).create()

    assert foreseen(sandbox, shop, config_map(mode="new"), web, front) == []
    [warning] = foreseen(sandbox, shop, web, front)
    assert 'web will not start new Pods: the program no longer has ConfigMap "settings"' in warning
    shop.update()
    sandbox.kubectl("delete", "pods", "--all", "--wait=false")
    eventually(lambda: 'ConfigMap "settings" does not exist' in sandbox.run(PROVIDER, "explain", "deploy/web").stdout)

    [warning] = foreseen(sandbox, shop, config_map(), web, service("front", selector=None, clusterIP="None"))
    assert "front will not be updated: the API server rejects it: spec.clusterIPs[0]" in warning
    with pytest.raises(RpcFailure, match=r"spec.clusterIPs\[0\]"):
        shop.update()


def test_a_renamed_release_lacks_an_alias(sandbox):
    write_chart(sandbox.directory / "shop", config_map())
    shop = release(sandbox.plugin()).create()
    renamed = sandbox.plugin().resource(shop.program, "store", RELEASE)
    renamed.preview()
    [warning] = preview(renamed.plugin)
    assert 'will not be created: this stack installed it under the name "shop"\n  next:  an alias is missing' in warning
    renamed.plugin = sandbox.plugin()
    with pytest.raises(RpcFailure, match='under the name "shop"'):
        renamed.create()
    adopter = sandbox.plugin(upsertExistingObjects=True)
    adopter.resource(shop.program, "store", RELEASE).preview()
    assert preview(adopter) == []


def test_a_chart_that_cannot_be_rendered_yet_may_hold_anything(sandbox, plugin):
    write_chart(sandbox.directory / "shop", config_map())
    release(plugin, values={"password": UNKNOWN}).preview()
    assert preview(plugin, NEEDY) == []


@pytest.mark.parametrize("owner", ["nobody", "another-release"])
def test_a_name_that_is_taken(sandbox, plugin, api, owner):
    if owner == "nobody":
        api.create(config_map())
    else:
        write_chart(sandbox.directory / "first", config_map())
        assert sandbox.run("helm", "install", "first", "./first").returncode == 0
        [warning] = preview(sandbox.plugin(), config_map())
        assert "will not be created: it exists already, in the Helm release" in warning
        with pytest.raises(RpcFailure, match="already exists"):
            plugin.create(config_map())
    [warning] = foreseen(sandbox, shop := release(plugin), config_map())
    assert ("is no part of this release" if owner == "nobody" else "it belongs to the Helm release") in warning
    with pytest.raises(RpcFailure, match="exists"):
        shop.create()
    assert foreseen(sandbox, shop, config_map("other")) == []
    shop.update()


def test_a_release_that_someone_else_has_installed(sandbox, plugin):
    write_chart(sandbox.directory / "shop", config_map())
    assert sandbox.run("helm", "install", "shop", "./shop").returncode == 0
    [warning] = foreseen(sandbox, shop := release(plugin), config_map())
    assert "will not be created: its name is still in use" in warning
    with pytest.raises(RpcFailure, match="in use"):
        shop.create()


@pytest.mark.containers
def test_a_hook_that_needs_an_object_of_its_own_release(sandbox, plugin):
    def migration(events):
        made = hook(job("migrate"), events)
        made["spec"]["template"]["spec"]["containers"][0]["envFrom"] = [{"secretRef": {"name": "login"}}]
        return made

    [warning] = foreseen(sandbox, shop := release(plugin), LOGIN, migration("pre-install"))
    assert 'migrate will not start: Secret "login" does not exist until this hook is done' in warning
    install = background(shop.create)
    shop.wait_for_message('Secret "login" does not exist')
    shop.plugin.cancel()
    assert isinstance(install.exception(), RpcFailure)

    twin = release(plugin, name="twin")
    assert foreseen(sandbox, twin, hook(LOGIN, "pre-install", weight=-1), migration("pre-install")) == []
    assert foreseen(sandbox, twin, LOGIN, migration("post-install,pre-upgrade")) == []
    twin.create()
    assert foreseen(sandbox, twin, LOGIN, config_map(), migration("post-install,pre-upgrade")) == []


def widgets(namespace, *fields):
    spec = {"type": "object", "properties": {name: {"type": "integer"} for name in fields}}
    return definition(f"{namespace}.test", schema={"type": "object", "properties": {"spec": spec}})


def test_a_field_that_the_crd_lacks(sandbox, plugin, api, namespace):
    crd, kind = sandbox.plugin().create(widgets(namespace, "size")), f"{namespace}.test/v1/Widget"
    sandbox.delete_later("CustomResourceDefinition", crd.name)
    eventually(lambda: api.serves(kind))

    def widget(name, field):
        return manifest(f"{namespace}.test/v1", "Widget", name, spec={field: 1})

    with pytest.raises(RpcFailure, match=r'unknown field spec.sise \(did you mean "size"'):
        preview(plugin, widget("plain", "sise"))
    assert sandbox.plugin(rejectUnknownResources=False).create(widget("plain", "sise")).outputs["spec"] == {}
    assert preview(sandbox.plugin(), widget("sound", "size")) == []

    shop = release(plugin)
    [warning] = foreseen(sandbox, shop, widget("charted", "sise"))
    assert 'may not be as meant: its CRD has no field "spec.sise"' in warning
    with pytest.raises(RpcFailure, match="would drop part of it.*\n.*unknown field spec.sise"):
        shop.create()
    assert foreseen(sandbox, shop, widget("charted", "size")) == []
    shop.update()

    # The engine may come to the CRD after the Release. Only a current engine lets the warning wait for the end.
    write_chart(sandbox.directory / "shop", widget("charted", "depth"))
    shop.plugin = crd.plugin = sandbox.plugin()
    shop.plugin.call("Handshake", sends_old_outputs_to_check=True)
    shop.plugin.configure()
    shop.preview()
    crd.preview(widgets(namespace, "size", "depth"))
    assert preview(shop.plugin) == []


@pytest.mark.containers
def test_the_replicas_that_an_autoscaler_has_set_count(sandbox, plugin, api):
    def web(tag):
        made = sized(image=f"localhost/web:{tag}")
        del made["spec"]["replicas"]
        made["spec"]["strategy"] = {"rollingUpdate": {"maxUnavailable": 0}}
        return made

    plugin.create(quota(pods="2"))
    assert foreseen(sandbox, shop := release(plugin), web(1)) == []
    shop.create()
    api.patch("Deployment", "web", {"spec": {"replicas": 2}}, subresource="scale")
    eventually(lambda: len(api.list("Pod")) == 2)
    [warning] = foreseen(sandbox, shop, web(2))
    assert 'will not roll out: the new Pod needs the pods of ResourceQuota "budget"' in warning
    shop.update(shop.program | {"skipAwait": True})
    eventually(lambda: "which an old Pod holds" in sandbox.run(PROVIDER, "explain", "deploy/web").stdout)
