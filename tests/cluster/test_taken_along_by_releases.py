"""What goes with the CRD, the Namespace or the claim that a Release drops."""

import pytest

from charts import RELEASE, hook, job, write_chart
from harness import RpcFailure, background, config_map, eventually
from harness.manifests import definition, of_kind
from harness.taken_along import CLAIM, bind, claim, stays, with_metadata

SHOP = {"name": "shop", "chart": "shop", "skipAwait": True}
REFUSED = "is not deleted.* would also delete"


@pytest.fixture
def chart(sandbox):
    return lambda *objects: write_chart(sandbox.directory / "shop", [config_map(a=str(len(objects))), *objects])


@pytest.fixture(params=["definition", "namespace"])
def nest(request, sandbox):
    """A container, and an object for it."""
    name = f"{sandbox.namespace}-inner"
    if request.param == "definition":
        container, inside = definition(f"{name}.test"), of_kind(f"{name}.test/v1/Widget", "db", spec={})
    else:
        container, inside = of_kind("v1/Namespace", name), of_kind("v1/Secret", "db", stringData={"a": "b"})
    sandbox.delete_later(container["kind"], container["metadata"]["name"])
    return container, with_metadata(inside, namespace=name if request.param == "namespace" else sandbox.namespace)


def is_there(api, manifest):
    metadata = manifest["metadata"]
    return stays(api, f"{manifest['apiVersion']}/{manifest['kind']}", metadata["name"], metadata.get("namespace"))


def forecast(release):
    release.preview()
    return "\n".join(it.text for it in release.messages if "the update will be refused" in it.text)


def make_by_hand(api, manifest):
    eventually(lambda: api.serves(f"{manifest['apiVersion']}/{manifest['kind']}"))
    api.create(manifest, manager="kubectl-create")


@pytest.mark.parametrize("operation", ["upgrade", "uninstall"])
def test_what_a_person_made_is_not_taken_along_and_nothing_is_written(sandbox, plugin, api, chart, nest, operation):
    container, inside = nest
    chart(container)
    shop = plugin.create(SHOP, "shop", RELEASE)
    make_by_hand(api, inside)
    chart()
    sandbox.deployer.forget_requests()
    shop.plugin = sandbox.plugin()
    step = shop.update if operation == "upgrade" else shop.delete
    if operation == "upgrade":
        assert "/db, made by hand" in forecast(shop)
    with pytest.raises(RpcFailure, match=f"{REFUSED}:\n.*/db, made by hand"):
        step()
    assert is_there(api, inside) and not any(it.writes for it in sandbox.deployer.requests())

    allowed = {"metadata": {"annotations": {"pulumi.com/allowDataLoss": "true"}}}
    api.patch(container["kind"], container["metadata"]["name"], allowed)
    step()
    assert not is_there(api, container)


@pytest.mark.parametrize("operation", ["upgrade", "uninstall"])
@pytest.mark.parametrize("is_kept", [False, True], ids=["dropped", "kept"])
def test_its_own_object_goes_along_unless_it_is_to_be_kept(plugin, api, chart, nest, operation, is_kept):
    container, inside = nest
    chart(container)
    shop = plugin.create(SHOP, "shop", RELEASE)
    eventually(lambda: api.serves(f"{inside['apiVersion']}/{inside['kind']}"))
    chart(container, with_metadata(inside, annotations={"helm.sh/resource-policy": "keep"} if is_kept else {}))
    shop.update()
    chart()
    step = shop.update if operation == "upgrade" else shop.delete
    if is_kept:
        pytest.raises(RpcFailure, step).match(REFUSED)
    else:
        step()
    assert is_there(api, container) == is_kept


def test_a_rollback_does_not_take_along_what_was_made_meanwhile(sandbox, plugin, api, chart, nest):
    container, inside = nest
    chart()
    shop = plugin.create(SHOP, "shop", RELEASE)
    chart(container, hook(job("check", script="sleep 600"), "post-upgrade"))
    upgrade = background(shop.update, SHOP | {"atomic": True, "skipAwait": False})
    eventually(lambda: api.get("Job", "check"))
    make_by_hand(api, inside)
    api.patch("Job", "check", {"spec": {"activeDeadlineSeconds": 1}})
    assert "It was rolled back" in upgrade.exception().text and is_there(api, inside) and is_there(api, container)
    assert any("data could go with it" in it.text for it in shop.messages if it.severity == "warning")


def test_an_uninstall_puts_its_namespace_off_for_a_resource_that_comes_later(sandbox, plugin, api, chart, namespace):
    container = of_kind("v1/Namespace", f"{namespace}-inner")
    sandbox.delete_later("Namespace", f"{namespace}-inner")
    chart(container)
    shop = plugin.create(SHOP, "shop", RELEASE)
    inside = plugin.create(with_metadata(config_map(), namespace=f"{namespace}-inner"))
    shop.plugin = inside.plugin = sandbox.plugin(skipAwait=True)
    for resource in (shop, inside):
        assert is_there(api, container)
        resource.delete()
    assert not is_there(api, container)


def test_an_upgrade_does_not_drop_a_bound_claim_and_an_uninstall_does(sandbox, plugin, api, chart):
    chart(claim("unbound"))
    shop = plugin.create(SHOP, "shop", RELEASE)
    chart(claim())
    shop.update()
    assert not stays(api, CLAIM, "unbound")
    bind(sandbox)
    chart(claim("renamed"))
    assert "would also delete its volume" in forecast(shop)
    with pytest.raises(RpcFailure, match=REFUSED):
        shop.update()
    assert stays(api, CLAIM, "data") and api.get(CLAIM, "renamed") is None
    shop.delete()
    assert not stays(api, CLAIM, "data")


@pytest.mark.parametrize("is_kept", [False, True], ids=["lost", "kept"])
def test_a_release_is_not_replaced_if_its_bound_claim_would_go(sandbox, plugin, api, chart, is_kept):
    chart(with_metadata(claim(), annotations={"helm.sh/resource-policy": "keep"} if is_kept else {}))
    shop, renamed = plugin.create(SHOP, "shop", RELEASE), SHOP | {"name": "store"}
    shop.plugin = sandbox.plugin()
    assert shop.diff(renamed)["replaces"]
    bind(sandbox)
    for step in (lambda: shop.diff(renamed), shop.delete):
        if is_kept:
            step()
        else:
            pytest.raises(RpcFailure, step).match(f"{REFUSED} its volume")
    assert stays(api, CLAIM, "data") and stays(api, "ConfigMap", "settings") != is_kept


@pytest.mark.parametrize("is_scratch", [False, True], ids=["data", "scratch"])
def test_a_hook_that_is_a_bound_claim_outlasts_an_upgrade(sandbox, plugin, api, chart, is_scratch):
    volume = hook(claim(), "pre-install,pre-upgrade")
    volume["metadata"]["annotations"]["pulumi.com/allowDataLoss"] = str(is_scratch).lower()
    chart(volume)
    shop = plugin.create(SHOP, "shop", RELEASE)
    bind(sandbox)
    uid = api.get(CLAIM, "data")["metadata"]["uid"]
    shop.update(SHOP | {"values": {"a": 1}})
    assert (api.get(CLAIM, "data")["metadata"]["uid"] != uid) == is_scratch
    assert any("would delete its volume" in it.text for it in shop.messages) != is_scratch


def test_a_hook_does_not_take_the_place_of_another_stacks_object(sandbox, plugin, api, chart):
    login = of_kind("v1/Secret", "login", stringData={"a": "b"})
    theirs = sandbox.plugin().create(login).outputs["metadata"]["uid"]
    chart(hook(login, "pre-install"))
    shop = plugin.resource(SHOP, "shop", RELEASE)
    pytest.raises(RpcFailure, shop.create).match("another resource manages it")
    assert api.get("Secret", "login")["metadata"]["uid"] == theirs
    shop.update(SHOP | {"takeOwnership": True})
    assert api.get("Secret", "login")["metadata"]["uid"] != theirs


def test_an_object_that_a_gitops_tool_has_made_again_is_neither_overwritten_nor_deleted(sandbox, plugin, api, chart):
    chart()
    shop, own = plugin.create(SHOP, "shop", RELEASE), plugin.create(config_map("own"))
    for name in ("settings", "own"):
        api.delete("ConfigMap", name)
        api.create(config_map(name, a="theirs"), manager="argocd-controller")
    shop.plugin = own.plugin = sandbox.plugin()
    pytest.raises(RpcFailure, shop.update, SHOP | {"values": {"a": 1}}).match("Argo CD")
    pytest.raises(RpcFailure, own.update, config_map("own", a="2")).match("Argo CD")
    shop.plugin = own.plugin = sandbox.plugin()
    shop.delete()
    own.delete()
    assert [api.get("ConfigMap", it)["data"] for it in ("settings", "own")] == [{"a": "theirs"}] * 2
