"""Patch resources, which own some fields of an object and never the object."""

import pytest

from harness import RpcFailure, config_map, deployment
from harness.manifests import definition

PATCH = "kubernetes:core/v1:ConfigMapPatch"


def test_two_patches_keep_out_of_each_others_way(plugin, api):
    api.apply(config_map(theirs="kept"), manager="kubectl")
    first, second = (plugin.create(config_map(**{key: "1"}), name=key, type=PATCH) for key in ("first", "second"))
    assert "replaces" not in first.diff(config_map(first="2"))
    first.update(config_map(first="2"))
    second.delete()
    assert api.get("ConfigMap", "settings")["data"] == {"theirs": "kept", "first": "2"}


def test_deleting_a_patch_never_deletes_even_under_client_side_apply(sandbox, plugin, api, deployer):
    api.apply(config_map(theirs="kept"))
    patch = plugin.create(config_map(ours="1"), type=PATCH)
    patch.plugin = sandbox.plugin(enableServerSideApply=False)
    patch.refresh().delete()
    assert api.get("ConfigMap", "settings")["data"] == {"theirs": "kept"}
    assert "delete" not in {request.verb for request in deployer.requests()}


def test_deleting_a_patch_does_not_bring_its_object_back(plugin, api):
    api.apply(config_map(theirs="kept"))
    patch = plugin.create(config_map(ours="1"), type=PATCH)
    api.delete("ConfigMap", "settings")
    patch.delete()
    assert api.get("ConfigMap", "settings") is None


def test_deleting_a_patch_keeps_the_count_that_it_alone_has_set(plugin, api):
    web = deployment(replicas=0)
    web["spec"]["paused"] = True
    del web["spec"]["replicas"]
    api.apply(web)
    metadata = {"name": "web", "labels": {"patched": "yes"}}
    patch = web | {"metadata": metadata, "spec": {"replicas": 3}}
    patch["metadata"]["annotations"] = {"pulumi.com/skipAwait": "true"}
    plugin.create(patch, type="kubernetes:apps/v1:DeploymentPatch").delete()
    live = api.get("Deployment", "web")
    assert live["spec"]["replicas"] == 3 and "patched" not in live["metadata"].get("labels", {})
    assert not any(it["manager"].startswith("pulumi") for it in live["metadata"]["managedFields"])


def test_a_patch_that_holds_a_required_field_says_so(plugin, api):
    api.apply(deployment(replicas=0))
    metadata = {"name": "web", "annotations": {"pulumi.com/patchForce": "true"}}
    spec = {"template": {"spec": {"containers": [{"name": "main", "image": "localhost/web:2"}]}}}
    patch = plugin.create(
        deployment() | {"metadata": metadata, "spec": spec}, type="kubernetes:apps/v1:DeploymentPatch"
    )
    with pytest.raises(
        RpcFailure, match="(?s)^this Patch resource is currently managing a required field.*retainOnDelete"
    ):
        patch.delete()


def test_a_patch_of_a_definition_leaves_the_rest_of_it(sandbox, plugin, api, namespace):
    crd = definition(f"{namespace}.test")
    before = sandbox.own(crd)["spec"]

    def program(value):
        return {
            "apiVersion": crd["apiVersion"],
            "kind": crd["kind"],
            "metadata": crd["metadata"] | {"labels": {"a": value}},
        }

    patch = plugin.create(program("1"), type="kubernetes:apiextensions.k8s.io/v1:CustomResourceDefinitionPatch")
    patch.update(program("2"))
    live = api.get(crd["kind"], crd["metadata"]["name"])
    assert (live["spec"], live["metadata"]["labels"]) == (before, {"a": "2"})


def test_a_renamed_patch_keeps_the_fields_of_its_named_manager(sandbox, plugin, api):
    api.apply(config_map(theirs="kept"))
    program = config_map(ours="1")
    program["metadata"]["annotations"] = {"pulumi.com/patchFieldManager": "tuning"}
    before = sandbox.plugin().create(program, name="before", type=PATCH)
    after = plugin.create(program, name="after", type=PATCH)
    before.plugin = plugin
    before.delete()
    assert api.get("ConfigMap", "settings")["data"] == {"theirs": "kept", "ours": "1"}
    after.delete()
    assert api.get("ConfigMap", "settings")["data"] == {"theirs": "kept"}


def test_a_null_removes_an_entry_whoever_has_set_it(stack, api):
    def labels(**given):
        stack.program("k8s.core.v1.ConfigMapPatch('p', metadata={'name': 'settings', 'labels': given})", given=given)
        stack.up()
        return api.get("ConfigMap", "settings")["metadata"]["labels"]

    api.apply(config_map() | {"metadata": {"name": "settings", "labels": {"first": "x", "second": "x"}}})
    assert labels(ours="1", empty="", first=None, absent=None) == {"ours": "1", "empty": "", "second": "x"}
    assert labels(ours=None, empty="", first=None, second=None) == {"empty": ""}
    stack.up("--refresh", "--expect-no-changes")


def test_a_null_that_was_stored_as_an_empty_string_is_no_change(plugin, api):
    api.apply(config_map(theirs="kept"))
    patch = plugin.create(config_map(ours=""), type=PATCH)
    assert patch.diff(config_map(ours=None))["changes"] == "DIFF_SOME"
    del patch.outputs["__wholeInputs"]
    assert patch.diff(config_map(ours=None))["changes"] == "DIFF_NONE"


def test_an_imported_patch_owns_nothing(plugin, api, namespace):
    api.apply(config_map(theirs="kept"))
    found = plugin.call("Read", id=f"{namespace}/settings", urn=plugin.resource(config_map(), type=PATCH).urn)
    assert set(found["inputs"]) == {"apiVersion", "kind", "metadata"}


def test_a_patch_says_when_its_object_does_not_exist(plugin, api):
    api.apply(config_map(theirs="kept"))
    assert plugin.create(config_map(ours="1"), type=PATCH).messages == []
    [warning] = plugin.create(config_map("setings", ours="1"), type=PATCH).messages
    assert warning.severity == "warning" and "setings did not exist, so this Patch has created it" in warning.text
    with pytest.raises(RpcFailure, match="it does not exist, so there is nothing to patch"):
        plugin.create(deployment("wbe") | {"spec": {"replicas": 2}}, type="kubernetes:apps/v1:DeploymentPatch")
