"""An uninstall. test_release_oracle.py compares more of them with Helm's."""

import pytest

from charts import HELMS, RELEASE, hook, write_chart
from harness import RpcFailure, background, config_map, deployment, eventually
from harness.manifests import definition, ingress, of_kind, service

INPUTS = {"name": "shop", "chart": "./chart"}
HOLD = {"metadata": {"finalizers": ["example.com/hold"]}}


def install(sandbox, objects, account=None, **given):
    write_chart(sandbox.directory / "chart", objects)
    return sandbox.plugin(account, env=HELMS[3]).create(INPUTS | given, "shop", RELEASE)


def records(api):
    return api.list("Secret", labels="owner=helm")


def test_it_deletes_what_helm_deletes_in_the_same_order(sandbox, api, deployer):
    role = of_kind("rbac.authorization.k8s.io/v1/Role", rules=[])
    policy = of_kind("networking.k8s.io/v1/NetworkPolicy", spec={"podSelector": {}})
    others = [of_kind("coordination.k8s.io/v1/Lease"), of_kind("v1/Endpoints", "own"), of_kind("v1/ServiceAccount")]
    listed = {"apiVersion": "v1", "kind": "List", "items": [of_kind("v1/Secret", "listed")]}
    objects = [config_map(), role, policy, *others, service(), ingress(), deployment(replicas=0)]
    objects.append(hook(config_map("seed"), "post-install"))

    def deletes(objects, uninstall):
        shop = install(sandbox, objects, skipAwait=True).update(INPUTS | {"skipAwait": True, "description": "second"})
        deployer.forget_requests()
        uninstall(shop)
        assert not records(api) and api.get("ConfigMap", "seed")
        return [(it.resource, it.name) for it in deployer.requests() if it.verb == "delete"]

    def by_helm(_):
        assert sandbox.run("helm", "uninstall", "shop", env=HELMS[3]).returncode == 0

    assert deletes(objects, lambda shop: shop.delete()) == deletes(objects, by_helm)
    assert ("secrets", "listed") in deletes([listed], lambda shop: shop.delete())


def test_delete_hooks_run_and_a_resource_policy_holds_even_on_a_list(sandbox, api):
    install(sandbox, [config_map(), hook(config_map("farewell"), "post-delete")]).delete()
    assert api.get("ConfigMap", "farewell") and not api.get("ConfigMap", "settings")

    kept = {"apiVersion": "v1", "kind": "List", "items": [config_map("kept")]}
    kept["metadata"] = {"annotations": {"helm.sh/resource-policy": "keep"}}
    install(sandbox, [config_map(), kept]).delete()
    assert api.get("ConfigMap", "kept") and not api.get("ConfigMap", "settings") and not records(api)


def test_it_waits_for_the_objects_and_names_what_holds_one_up(sandbox, api):
    shop = install(sandbox, config_map())
    api.patch("ConfigMap", "settings", HOLD)
    deleting = background(shop.delete)
    shop.wait_for_message("example.com/hold")
    assert records(api) and not deleting.done()
    api.patch("ConfigMap", "settings", {"metadata": {"finalizers": None}})
    deleting.result()
    assert not records(api)

    shop = install(sandbox, config_map())
    api.patch("ConfigMap", "settings", HOLD)
    with pytest.raises(RpcFailure, match="(?s)not all of its objects have gone.*example.com/hold"):
        shop.delete(timeout=2)
    api.patch("ConfigMap", "settings", {"metadata": {"finalizers": None}})
    shop.delete()


def test_a_refused_delete_leaves_a_release_that_an_update_restores(sandbox, api):
    account = sandbox.account()
    account.grant(["get", "list", "watch", "create", "update", "patch"], ["configmaps", "secrets", "serviceaccounts"])
    account.grant(["delete"], ["serviceaccounts", "secrets"])
    shop = install(sandbox, [config_map(), of_kind("v1/ServiceAccount")], account)
    with pytest.raises(RpcFailure, match="(?s)stays, because.*ConfigMap.*settings.*forbidden"):
        shop.delete()
    assert records(api) and not api.get("ServiceAccount", "web")
    shop.refresh().update()
    assert api.get("ServiceAccount", "web")


def test_an_object_whose_crd_is_gone_is_no_obstacle(sandbox, api):
    group = f"{sandbox.namespace}.test"
    sandbox.own(definition(group))
    eventually(lambda: api.serves(f"{group}/v1/Widget"))
    shop = install(sandbox, [config_map(), of_kind(f"{group}/v1/Widget")], skipAwait=True)
    api.delete("CustomResourceDefinition", f"widgets.{group}")
    eventually(lambda: "Widget" not in sandbox.run("kubectl", "api-resources", f"--api-group={group}").stdout)
    # Helm fails unless its cache still has the kind, and the Go provider keeps no such cache.
    uncached = HELMS[3] | {"KUBECACHEDIR": sandbox.directory / "empty-cache"}
    assert sandbox.run("helm", "uninstall", "shop", env=uncached).returncode and records(api)
    shop.delete()
    assert not records(api) and not api.get("ConfigMap", "settings")
