"""The rules for storage, quotas, tokens and definitions, and the generic rule."""

import pytest

from harness import RpcFailure, background, eventually
from harness.manifests import definition

AWAIT_ALL = {"PULUMI_K8S_AWAIT_ALL": "true"}


def manifest(api_version, kind, name, **fields):
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": name}, **fields}


def claim(storage_class):
    spec = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Mi"}}}
    return manifest("v1", "PersistentVolumeClaim", "data", spec=spec | {"storageClassName": storage_class})


def late_class(sandbox):
    fields = {"provisioner": "example.com/disks", "volumeBindingMode": "WaitForFirstConsumer"}
    sandbox.own(manifest("storage.k8s.io/v1", "StorageClass", sandbox.namespace, **fields))
    return sandbox.namespace


def conditions(**statuses):
    return {"status": {"conditions": [{"type": type, "status": status} for type, status in statuses.items()]}}


def test_a_claim_waits_until_a_volume_binds_it(sandbox, plugin, api, namespace):
    data = plugin.resource(claim(namespace))
    create = background(data.create)
    data.wait_for_message("Waiting for the claim to be bound")
    spec = {"accessModes": ["ReadWriteOnce"], "capacity": {"storage": "1Mi"}, "hostPath": {"path": "/nonexistent"}}
    sandbox.delete_later("PersistentVolume", namespace)
    volume = plugin.create(manifest("v1", "PersistentVolume", namespace, spec=spec | {"storageClassName": namespace}))
    assert volume.outputs["status"]["phase"] in ("Available", "Bound")
    # The controller would otherwise look at the claim again only after 15 s.
    api.patch("PersistentVolumeClaim", "data", {"metadata": {"labels": {"look": "again"}}})
    assert create.result().outputs["status"]["phase"] == "Bound"


def test_a_claim_that_binds_on_first_use_is_not_waited_for(sandbox, plugin):
    data = plugin.create(claim(late_class(sandbox)))
    assert data.outputs["status"]["phase"] == "Pending"
    data.wait_for_message("when a Pod first uses it")


def test_a_claim_that_binds_on_first_use_is_not_waited_for_when_its_class_may_not_be_read(sandbox, limited):
    limited.grant(["*"], ["persistentvolumeclaims"])
    assert sandbox.plugin(limited).create(claim(late_class(sandbox))).outputs["status"]["phase"] == "Pending"


def test_a_quota_returns_with_its_limits_in_force(plugin):
    def quota(**hard):
        return manifest("v1", "ResourceQuota", "limits", spec={"hard": hard})

    limits = plugin.create(quota())
    assert limits.update(quota(memory="1024Mi")).outputs["status"]["hard"] == {"memory": "1Gi"}


def test_a_token_secret_returns_with_its_token(plugin, api):
    def token(account):
        secret = manifest("v1", "Secret", account, type="kubernetes.io/service-account-token")
        secret["metadata"]["annotations"] = {"kubernetes.io/service-account.name": account}
        return secret

    assert "token" in str(plugin.create(token("default")).outputs["data"])
    early = plugin.resource(token("late"))
    with pytest.raises(RpcFailure, match='its ServiceAccount, "late", does not exist'):
        early.create()
    api.create(manifest("v1", "ServiceAccount", "late"))
    assert "token" in str(early.update().outputs["data"])


def test_a_definition_returns_established_and_a_name_conflict_fails(sandbox, plugin, namespace):
    group = f"{namespace}.example.com"
    rival = definition(group, "Gadget")
    rival["spec"]["names"]["kind"] = "Widget"
    for name in ("widgets", "gadgets"):
        sandbox.delete_later("CustomResourceDefinition", f"{name}.{group}")

    status = plugin.create(definition(group)).outputs["status"]
    assert {c["type"]: c["status"] for c in status["conditions"]}["Established"] == "True"
    gadgets = plugin.resource(rival)
    with pytest.raises(RpcFailure, match="its names are not accepted"):
        gadgets.create()
    assert gadgets.update(definition(group, "Gadget")).outputs["status"]["acceptedNames"]["kind"] == "Gadget"


def test_await_all_follows_a_custom_resource_to_ready_or_stalled(sandbox, api, namespace):
    group = f"{namespace}.example.com"
    sandbox.own(definition(group))
    kind = f"{group}/v1/Widget"
    eventually(lambda: api.serves(kind))
    plugin = sandbox.plugin(env=AWAIT_ALL)

    def create(name, status):
        resource = plugin.resource(manifest(f"{group}/v1", "Widget", name, **conditions(Ready="False")))
        future = background(resource.create)
        resource.wait_for_message("Ready=False")
        api.patch(kind, name, status)
        return future

    assert create("good", conditions(Ready="True")).result().outputs["status"] == conditions(Ready="True")["status"]
    assert "has failed: Stalled=True" in create("bad", conditions(Stalled="True")).exception().text


@pytest.mark.disruptive
def test_await_all_waits_for_an_api_service(sandbox, namespace):
    """Nothing serves its group, so other tests would meet an API that is not real."""
    group = f"{namespace}.example.com"
    spec = {"group": group, "version": "v1", "groupPriorityMinimum": 1, "versionPriority": 1}
    sandbox.delete_later("APIService", f"v1.{group}")
    local = manifest("apiregistration.k8s.io/v1", "APIService", f"v1.{group}", spec=spec)
    [available] = sandbox.plugin(env=AWAIT_ALL).create(local).outputs["status"]["conditions"]
    assert (available["type"], available["status"]) == ("Available", "True")


def test_await_all_waits_until_a_gateway_is_programmed(sandbox, api):
    group = "gateway.networking.k8s.io"
    kind = f"{group}/v1/Gateway"
    if api.serves(kind):
        pytest.skip("the cluster has a Gateway API of its own")
    gateways = definition(group, "Gateway")
    gateways["metadata"]["annotations"] = {"api-approved.kubernetes.io": "unapproved, for a test"}
    sandbox.own(gateways)
    eventually(lambda: api.serves(kind))

    edge = sandbox.plugin(env=AWAIT_ALL).resource(manifest(f"{group}/v1", "Gateway", "edge"))
    create = background(edge.create)
    edge.wait_for_message("Waiting for condition Accepted")
    api.patch(kind, "edge", conditions(Accepted="True"))
    edge.wait_for_message("Waiting for condition Programmed")
    api.patch(kind, "edge", conditions(Accepted="True", Programmed="True"))
    assert len(create.result().outputs["status"]["conditions"]) == 2
