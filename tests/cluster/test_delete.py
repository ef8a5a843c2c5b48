"""Delete, and the objects that it must leave."""

import pytest

from harness import RpcFailure, config_map, deployment, eventually
from harness.manifests import definition, of_kind

UPSERT = {"kubernetes:upsertExistingObjects": "true"}


def test_a_workload_is_deleted_in_the_foreground_and_waited_for(plugin, api):
    plugin.create(deployment(readinessProbe={"httpGet": {"port": 8080}, "periodSeconds": 1})).delete()
    assert (api.get("Deployment", "web"), api.list("ReplicaSet"), api.list("Pod")) == (None, [], [])


def test_a_kind_without_dependents_does_not_wait_for_the_garbage_collector(plugin, api, deployer):
    resource = plugin.create(config_map())
    deployer.forget_requests()
    resource.delete()
    assert api.get("ConfigMap", "settings") is None
    assert [request.verb for request in deployer.requests()] == ["delete"]


@pytest.mark.disruptive
@pytest.mark.parametrize("scope", ["Namespaced", "Cluster"])
def test_an_object_of_a_new_kind_waits_for_the_garbage_collector_only_if_it_owns_something(
    sandbox, cluster, plugin, api, scope
):
    group = f"{sandbox.namespace}.test"
    crd, kind = definition(group), f"{group}/v1/Widget"
    crd["spec"]["scope"] = scope
    with cluster.paused("controllers"):
        sandbox.own(crd)
        eventually(lambda: api.serves(kind))
        childless, held, owner = (plugin.create(of_kind(kind, name)) for name in ("childless", "held", "owner"))
        api.patch(kind, "held", {"metadata": {"finalizers": ["example.com/hold"]}})
        reference = {"apiVersion": f"{group}/v1", "kind": "Widget", "name": "owner", "blockOwnerDeletion": True}
        owned = config_map("owned")
        owned["metadata"]["ownerReferences"] = [reference | {"uid": owner.outputs["metadata"]["uid"]}]
        api.create(owned)

        childless.delete(timeout=60)
        assert api.get(kind, "childless") is None
        for resource, name, finalizer in ((held, "held", "example.com/hold"), (owner, "owner", "foregroundDeletion")):
            with pytest.raises(RpcFailure, match=finalizer):
                resource.delete(timeout=3)
            assert api.get(kind, name)["metadata"]["finalizers"] == [finalizer]
    api.patch(kind, "held", {"metadata": {"finalizers": None}})


def test_an_object_that_has_changed_is_deleted_even_without_the_right_to_read_it(sandbox, plugin, api, limited):
    limited.grant(["delete"], ["configmaps"])
    for deleter in (plugin, sandbox.plugin(limited)):
        resource = plugin.create(config_map(a="1"))
        api.patch("ConfigMap", "settings", {"data": {"a": "2"}})
        resource.plugin = deleter
        resource.delete()
        assert api.get("ConfigMap", "settings") is None


def test_background_deletion_does_not_wait_for_dependents(plugin, api):
    annotations = {"pulumi.com/deletionPropagationPolicy": "background"}
    resource = plugin.create(deployment(replicas=0) | {"metadata": {"name": "web", "annotations": annotations}})
    [dependent] = eventually(lambda: api.list("ReplicaSet"))
    name = dependent["metadata"]["name"]
    api.patch("ReplicaSet", name, {"metadata": {"finalizers": ["example.com/held"]}})
    resource.delete()
    assert api.get("Deployment", "web") is None and api.get("ReplicaSet", name)
    api.patch("ReplicaSet", name, {"metadata": {"finalizers": None}})


def test_dependents_can_be_orphaned(plugin, api):
    annotations = {"pulumi.com/deletionPropagationPolicy": "Orphan"}
    resource = plugin.create(deployment(replicas=0) | {"metadata": {"name": "web", "annotations": annotations}})
    eventually(lambda: api.list("ReplicaSet"))
    resource.delete()
    assert api.get("Deployment", "web") is None
    assert len(api.list("ReplicaSet")) == 1


def test_a_rename_under_upsert_keeps_the_object_and_hands_it_over(stack, api):
    def program(name, edition):
        return {name: config_map(a="1") | {"metadata": {"name": "settings", "labels": {"edition": edition}}}}

    stack.configure(UPSERT).manifests(program("before", "1")).up()
    uid = api.get("ConfigMap", "settings")["metadata"]["uid"]
    assert stack.manifests(program("after", "1")).up().steps == [("create", "after"), ("delete", "before")]
    stack.manifests(program("after", "2")).up()
    metadata = api.get("ConfigMap", "settings")["metadata"]
    assert (metadata["uid"], metadata["labels"]) == (uid, {"edition": "2"})
    stack.destroy()
    assert api.get("ConfigMap", "settings") is None


@pytest.mark.parametrize("name", ["before", "after"], ids=["replaced", "renamed"])
def test_an_upsert_by_another_provider_process_keeps_the_object(sandbox, api, name):
    old = sandbox.plugin().create(config_map(a="1"), name="before")
    new = sandbox.plugin(upsertExistingObjects=True).create(config_map(a="1"), name=name)
    old.delete()
    assert api.get("ConfigMap", "settings")["data"] == {"a": "1"}
    new.delete()
    assert api.get("ConfigMap", "settings") is None


def test_a_rename_by_import_keeps_the_object(stack, api, namespace):
    stack.manifests({"before": config_map(a="1")}).up()
    stack.manifests({"after": config_map(a="1")}, import_=f"{namespace}/settings").up()
    assert list(stack.resources()) == ["after"]
    assert api.get("ConfigMap", "settings")["data"] == {"a": "1"}


def test_a_namespace_or_a_definition_does_not_take_declared_objects_with_it(sandbox, plugin, api, namespace):
    inner, group = f"{namespace}-inner", f"{namespace}.test"
    sandbox.delete_later("Namespace", inner)
    sandbox.delete_later("CustomResourceDefinition", f"widgets.{group}")
    containers = [
        plugin.create({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": inner}}),
        plugin.create(definition(group)),
    ]
    widget = plugin.create(
        {"apiVersion": f"{group}/v1", "kind": "Widget", "metadata": {"name": "a", "namespace": inner}}
    )
    for container in containers:
        with pytest.raises(RpcFailure, match=f"would also delete Widget {inner}/a, which the program still declares"):
            container.delete()
    widget.delete()
    containers[1].delete()
    assert api.get("CustomResourceDefinition", f"widgets.{group}") is None


def test_an_object_or_a_kind_that_is_gone_counts_as_deleted(sandbox, plugin, api, namespace):
    group = f"{namespace}.test"
    sandbox.own(definition(group))
    widgets = [plugin.create({"apiVersion": f"{group}/v1", "kind": "Widget", "metadata": {"name": it}}) for it in "ab"]
    settings = plugin.create(config_map())
    api.delete("ConfigMap", "settings")
    api.delete("CustomResourceDefinition", f"widgets.{group}")
    eventually(lambda: api.get("CustomResourceDefinition", f"widgets.{group}") is None)
    assert widgets[0].refresh().id == ""
    for resource in (widgets[1], settings):
        resource.delete()
        assert resource.id == ""


def test_an_object_outlives_the_api_version_that_it_was_written_in(plugin, api):
    budget = {"apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "metadata": {"name": "a"}}
    resource = plugin.create(budget | {"spec": {"minAvailable": 1}})
    old = {"apiVersion": "policy/v1beta1"}
    inputs, outputs = resource.inputs | old, resource.outputs | old
    resource.inputs, resource.outputs = inputs, outputs
    assert resource.refresh().outputs["apiVersion"] == "policy/v1"
    resource.inputs, resource.outputs = inputs, outputs
    resource.delete()
    assert api.get("PodDisruptionBudget", "a") is None
