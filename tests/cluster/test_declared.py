"""Nothing that a program declares, or that another resource manages, is deleted. Each `plugin` stands for one run."""

import json

import pytest

from charts import BOTH_HELMS, CHART, RELEASE, construct, hook, job, write_chart
from harness import RpcFailure, background, config_map, eventually
from harness.api import DISCOVERY
from harness.manifests import definition, of_kind

HELD = {"finalizers": ["example.com/held"]}


@pytest.fixture
def chart(sandbox):
    return sandbox.directory / "shop"


def release(plugin, resource="shop", **given):
    return plugin.resource({"name": "shop", "chart": "shop"} | given, resource, RELEASE)


def said(resource, severity="warning"):
    return "\n".join(it.text for it in resource.messages if it.severity == severity and not it.ephemeral)


def uid(api, name="settings", kind="ConfigMap"):
    return (api.get(kind, name) or {}).get("metadata", {}).get("uid")


def unchanged(resource, plugin):
    """As the engine shows a resource that the program still has."""
    resource.plugin = plugin
    assert resource.diff()["changes"] == "DIFF_NONE"


def drop(resource, plugin):
    resource.plugin = plugin
    resource.delete()


def held(manifest):
    return manifest | {"metadata": manifest["metadata"] | HELD}


def test_a_release_that_is_renamed_by_import_stays(stack, api, namespace):
    write_chart(stack.directory / "shop", config_map())
    program = "k8s.helm.v3.Release(title, name='shop', chart='shop')"
    stack.program(program, title="old").up()
    before = uid(api)
    error = stack.program(program, title="new").up("--continue-on-error", fails=True).errors("new")
    assert 'under the name "old"' in error and "alias" in error and uid(api) == before

    stack.start("import", RELEASE, "new", f"{namespace}/shop", "--protect=false", "--generate-code=false").finish()
    stack.up()
    assert list(stack.resources()) == ["new"] and uid(api) == before
    stack.destroy()
    assert uid(api) is None


def test_a_chart_becomes_a_release_with_its_objects_and_crds(sandbox, stack, api, namespace):
    crd = definition(f"{namespace}.test")
    sandbox.delete_later(crd["kind"], crd["metadata"]["name"])
    write_chart(stack.directory / "shop", config_map(), {"crds/crd.yaml": crd})
    stack.program("k8s.helm.v4.Chart('shop', chart='./shop')").up()
    before = uid(api), uid(api, crd["metadata"]["name"], crd["kind"])
    stack.program("k8s.helm.v3.Release('shop', name='shop', chart='./shop', take_ownership=True)").up()
    assert list(stack.resources()) == ["shop"]
    assert (uid(api), uid(api, crd["metadata"]["name"], crd["kind"])) == before


def test_a_rename_by_import_into_an_explicit_provider_keeps_the_object(stack, api, namespace):
    program = """
        options = pulumi.ResourceOptions(provider=k8s.Provider(title), import_=imported)
        k8s.core.v1.ConfigMap(title, metadata={"name": "settings"}, data={"a": "1"}, opts=options)
    """
    stack.program(program, title="old", imported=None).up()
    before = uid(api)
    stack.program(program, title="new", imported=f"{namespace}/settings").up()
    assert list(stack.resources()) == ["new"] and uid(api) == before


def test_providers_of_one_run_know_one_cluster_by_two_addresses(sandbox, plugin, api, relay):
    old, first = plugin.create(config_map(a="1"), "old"), sandbox.plugin()
    new = sandbox.plugin(env=relay.env).beside(first).resource(config_map(a="1"), "new")
    new.id = old.id
    unchanged(new.refresh(), new.plugin)
    drop(old, first)
    assert uid(api)


def test_an_object_of_the_same_name_somewhere_else_spares_nothing(sandbox, plugin, api, namespace):
    old = plugin.create(config_map(), "old")
    elsewhere = sandbox.plugin().beside(plugin, renderYamlToDirectory=str(sandbox.directory / "rendered"))
    elsewhere.create(config_map() | {"metadata": {"name": "settings", "namespace": namespace}}, "new")
    old.delete()
    assert uid(api) is None


def test_a_create_that_found_its_name_taken_keeps_the_old_resource(plugin, api):
    old = plugin.create(config_map(), "old")
    with pytest.raises(RpcFailure, match="already exists"):
        plugin.create(config_map(), "new")
    with pytest.raises(RpcFailure, match='give "new" an alias'):
        old.delete()
    assert uid(api)


@pytest.mark.parametrize("apart", [False, True], ids=["one provider", "two providers"])
def test_a_namespace_does_not_take_a_release_along(sandbox, plugin, chart, namespace, apart):
    inner = f"{namespace}-inner"
    sandbox.delete_later("Namespace", inner)
    write_chart(chart, config_map())
    container, shop = plugin.create(of_kind("v1/Namespace", inner)), release(plugin, namespace=inner).create()
    run = sandbox.plugin()
    unchanged(shop, sandbox.plugin().beside(run) if apart else run)
    with pytest.raises(RpcFailure, match=f"would also delete .* {inner}/.* which the program still declares"):
        drop(container, run)


def test_a_release_does_not_take_declared_objects_along(sandbox, plugin, api, chart, namespace):
    crd = definition(f"{namespace}.test")
    sandbox.delete_later(crd["kind"], crd["metadata"]["name"])
    write_chart(chart, [crd, config_map()])
    shop = release(plugin).create()
    plugin.create(of_kind(f"{namespace}.test/v1/Widget", "a"))
    shop.update({"name": "shop", "chart": "shop", "description": "keeps the CRD"})
    write_chart(chart, config_map())
    for operation in (shop.update, shop.delete):
        with pytest.raises(RpcFailure, match=f"would also delete Widget {namespace}/a"):
            operation()
    assert api.get(f"{namespace}.test/v1/Widget", "a")


@BOTH_HELMS
@pytest.mark.parametrize("same_run", [True, False], ids=["same run", "later run"])
def test_helm_leaves_what_others_have_taken_over(sandbox, api, chart, helm, same_run):
    names = ["upserted", "adopted", "dropped", "own"]
    write_chart(chart, [*map(config_map, names), hook(config_map("farewell"), "pre-delete")])
    write_chart(sandbox.directory / "other", config_map("adopted"))
    run = sandbox.plugin(env=helm, upsertExistingObjects=True)
    shop = release(run).create()
    before = [uid(api, name) for name in names]
    run.create(config_map("upserted"))
    run.create(config_map("dropped"))
    release(run, "other", name="other", chart="other", takeOwnership=True).create()

    shop.plugin = run if same_run else sandbox.plugin(env=helm)
    write_chart(chart, [*map(config_map, ["upserted", "adopted", "own"]), hook(config_map("farewell"), "pre-delete")])
    shop.update({"name": "shop", "chart": "shop", "takeOwnership": True})
    release(run, "other", name="other2", chart="other", takeOwnership=True).create()
    shop.delete()
    assert [uid(api, name) for name in names] == [*before[:3], None]
    assert "delete hooks are skipped" in said(shop) and uid(api, "farewell") is None


@pytest.mark.parametrize("refreshed", [False, True], ids=["at once", "after a refresh"])
@pytest.mark.parametrize("how", ["created", "upserted", "installed"])
def test_what_another_stack_manages_by_now_is_left(sandbox, api, chart, how, refreshed):
    write_chart(chart, config_map())
    ours = sandbox.plugin().create(config_map())
    if how == "created":
        api.delete("ConfigMap", "settings")
    other = sandbox.plugin(upsertExistingObjects=how == "upserted")
    theirs = release(other, takeOwnership=True).create() if how == "installed" else other.create(config_map())
    if refreshed:
        ours.refresh().refresh()
    drop(ours, sandbox.plugin())
    assert uid(api) and "stays in the cluster" in said(ours)
    theirs.delete()
    assert uid(api) is None


def test_an_object_that_was_restored_from_a_backup_is_deleted(plugin, api):
    resource = plugin.create(config_map(a="1"))
    backup = api.get("ConfigMap", "settings")
    api.delete("ConfigMap", "settings")
    api.create(config_map(a="1"))
    api.patch("ConfigMap", "settings", {"metadata": {"managedFields": backup["metadata"]["managedFields"]}})
    resource.delete()
    assert uid(api) is None


def test_a_release_that_another_stack_has_installed_since_is_left(sandbox, api, chart):
    write_chart(chart, config_map())
    ours = release(sandbox.plugin()).create()
    assert sandbox.run("helm", "uninstall", "shop").returncode == 0
    theirs = release(sandbox.plugin()).create()
    ours.refresh().delete()
    assert uid(api) and "stays in the cluster" in said(ours)
    theirs.delete()
    assert uid(api) is None


@pytest.mark.disruptive
@pytest.mark.parametrize("asked", ["v1", "v1/Meter"])
def test_an_api_that_is_down_is_not_absent(sandbox, plugin, api, chart, namespace, asked):
    """While an API is down, no Namespace can go, and whatever lists every kind may meet it."""
    group = f"{namespace}.test"
    condition = f'{{{{ if .Capabilities.APIVersions.Has "{group}/{asked}" }}}}'
    write_chart(chart, f"{condition}\n{json.dumps(config_map())}\n{{{{ end }}}}")
    sandbox.own(definition(group, "Meter"))
    eventually(lambda: api.serves(f"{group}/v1/Meter"))
    shop = release(plugin).create()
    assert uid(api)

    backend = {"service": {"namespace": namespace, "name": "absent"}, "insecureSkipTLSVerify": True}
    spec = {"group": group, "version": "v1", "groupPriorityMinimum": 100, "versionPriority": 100} | backend
    service = of_kind("apiregistration.k8s.io/v1/APIService", f"v1.{group}", spec=spec)
    # With this label Kubernetes would put its own, local one back.
    api.patch("APIService", f"v1.{group}", {"metadata": {"labels": None}, "spec": spec})
    sandbox.own(service)
    listing = {"Accept": DISCOVERY}
    groups = lambda: api.request("GET", "/apis", headers=listing)["items"]  # noqa: E731
    eventually(lambda: any(it["metadata"]["name"] == group and "Stale" in str(it) for it in groups()))

    made = construct(sandbox.plugin(), CHART, {"chart": "./shop"})
    assert list(made.children) == ["settings"] and f"{group}/v1 is not available" in made.warnings
    with pytest.raises(RpcFailure, match="would delete ConfigMap"):
        shop.update({"name": "shop", "chart": "shop", "description": "again"})
    assert uid(api)


def test_a_create_waits_for_its_predecessor_to_go(plugin, api):
    manifest = job("work", script="sleep 600")
    manifest["metadata"] |= HELD | {"annotations": {"pulumi.com/skipAwait": "true"}}
    resource = plugin.create(manifest)
    before = uid(api, "work", "Job")
    resource.delete()
    creating = background(resource.create)
    resource.wait_for_message("example.com/held")
    api.patch("Job", "work", {"metadata": {"finalizers": None}})
    assert creating.result().outputs["metadata"]["uid"] == uid(api, "work", "Job") != before
    api.patch("Job", "work", {"metadata": {"finalizers": None}})


def test_an_update_of_a_dying_object_warns_and_an_upsert_waits(sandbox, api):
    plugin = sandbox.plugin(upsertExistingObjects=True)
    old = plugin.create(held(config_map()), "old")
    api.delete("ConfigMap", "settings")
    old.update(held(config_map()) | {"metadata": HELD | {"name": "settings", "labels": {"a": "b"}}})
    assert "is being deleted, and only example.com/held holds it" in said(old)

    new = plugin.resource(config_map(), "new")
    creating = background(new.create)
    new.wait_for_message("example.com/held")
    api.patch("ConfigMap", "settings", {"metadata": {"finalizers": None}})
    assert creating.result().outputs["metadata"]["uid"] == uid(api) != old.outputs["metadata"]["uid"]


def test_an_install_waits_for_what_its_predecessor_left_dying(plugin, api, chart):
    write_chart(chart, config_map())
    shop = release(plugin, skipAwait=True).create()
    before = api.patch("ConfigMap", "settings", {"metadata": HELD})["metadata"]["uid"]
    shop.delete()
    creating = background(shop.create)
    shop.wait_for_message("example.com/held")
    api.patch("ConfigMap", "settings", {"metadata": {"finalizers": None}})
    creating.result()
    assert uid(api) not in (None, before)


def test_a_provider_that_renders_installs_no_new_release(sandbox, api, chart):
    write_chart(chart, config_map(mode="{{ .Values.mode }}"))
    renderer = sandbox.plugin(renderYamlToDirectory=str(sandbox.directory / "rendered"))
    with pytest.raises(RpcFailure, match="cannot be rendered"):
        release(renderer, values={"mode": "one"}).create()
    assert uid(api) is None

    shop = release(sandbox.plugin(), values={"mode": "one"}).create()
    shop.plugin = renderer
    shop.update({"name": "shop", "chart": "shop", "values": {"mode": "two"}})
    assert api.get("ConfigMap", "settings")["data"] == {"mode": "two"} and "does not apply" in said(shop)
    # The engine checks a replacement as new, before it deletes anything.
    shop.check()
    with pytest.raises(RpcFailure, match="cannot be rendered"):
        shop.check(olds={})
