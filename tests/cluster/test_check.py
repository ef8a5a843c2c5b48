"""Check, where the cluster or the engine has a part. The rest is in tests/protocol/test_check.py."""

import pytest

from harness import UNKNOWN, RpcFailure, config_map, secret
from harness.manifests import definition
from harness.plugin import CheckFailed


def warnings(resource):
    return [message.text for message in resource.messages if message.severity == "warning"]


def test_only_namespaced_kinds_get_the_default_namespace(sandbox, plugin, namespace):
    def checked(manifest, plugin=plugin):
        return plugin.resource(manifest).check()["metadata"].get("namespace")

    assert checked(config_map()) == namespace
    assert checked(config_map(), sandbox.plugin(namespace="chosen")) == "chosen"
    assert checked(config_map() | {"metadata": {"name": "a", "namespace": UNKNOWN}}) == UNKNOWN
    assert checked({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "a"}}) is None
    custom = {"apiVersion": f"{namespace}.test/v1", "kind": "Widget", "metadata": {"name": "a"}}
    assert checked(custom) == namespace
    crd = definition(f"{namespace}.test")
    crd["spec"]["scope"] = "Cluster"
    checked(crd)
    assert checked(custom) is None


def test_an_unknown_can_stand_anywhere_and_never_reaches_the_cluster(plugin, deployer):
    for part in ({"metadata": UNKNOWN}, {"metadata": {"name": UNKNOWN, "labels": UNKNOWN}}, {"data": secret(UNKNOWN)}):
        resource = plugin.resource(config_map("a"), name="a")
        assert UNKNOWN in str(resource.preview(config_map("a") | part))
        with pytest.raises(RpcFailure, match="not known yet"):
            resource.update(config_map("a") | part)
    # The preview asks whether the one name that is known is taken.
    assert [(it.verb, it.name) for it in deployer.requests()] == [("get", "a")]


def test_a_removed_api_names_its_successor_and_fails_at_once(sandbox):
    budget = {"apiVersion": "policy/v1beta1", "kind": "PodDisruptionBudget", "metadata": {"name": "a"}}
    resource = sandbox.plugin(suppressDeprecationWarnings="true").resource(budget)
    text = (
        'apiVersion "policy/v1beta1/PodDisruptionBudget" was removed in Kubernetes 1.25. '
        'Use "policy/v1/PodDisruptionBudget" instead.'
    )
    with pytest.raises(RpcFailure) as failure:
        resource.create()
    assert text in failure.value.message
    assert [message.text for message in resource.messages] == [text]


def test_a_deprecated_api_is_warned_of_unless_that_is_suppressed(sandbox, plugin):
    sandbox.cluster.require_version(34, "the API was not deprecated before")
    cidr = {"apiVersion": "networking.k8s.io/v1beta1", "kind": "ServiceCIDR", "metadata": {"name": "a"}}
    loud, quiet = plugin.resource(cidr), sandbox.plugin(suppressDeprecationWarnings="true").resource(cidr)
    loud.check(), quiet.check()
    [warning] = warnings(loud)
    assert warning.startswith("networking.k8s.io/v1beta1/ServiceCIDR is deprecated by networking.k8s.io/v1/ServiceCIDR")
    assert warnings(quiet) == []


def test_a_malformed_wait_for_fails_before_any_write(plugin, deployer):
    manifest = config_map() | {"metadata": {"name": "a", "annotations": {"pulumi.com/waitFor": "jsonpath=.data"}}}
    with pytest.raises(CheckFailed, match="pulumi.com/waitFor"):
        plugin.create(manifest)
    assert deployer.requests() == []
