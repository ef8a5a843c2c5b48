"""Check: names, and the mistakes that it warns of or refuses."""

import base64
import re

import pytest

from harness import RpcFailure, config_map, deployment, reveal
from harness.manifests import definition
from harness.plugin import CheckFailed


@pytest.fixture
def plugin(start_plugin):
    return start_plugin().configure()


def warnings(resource):
    return [message.text for message in resource.messages if message.severity == "warning"]


def test_a_name_is_made_from_the_seed_once_and_then_kept(plugin):
    resource = plugin.resource(config_map(None), name="settings")
    seed = base64.b64encode(b"s" * 32).decode()
    first = resource.check(randomSeed=seed)
    assert re.fullmatch("settings-[0-9a-f]{8}", first["metadata"]["name"])
    assert first["metadata"]["annotations"] == {"pulumi.com/autonamed": "true"}
    assert resource.check(randomSeed=seed) == first != resource.check()
    assert resource.check(olds=first) == first


def test_the_engines_autonaming_modes_are_followed(plugin):
    resource = plugin.resource(config_map(None))
    for mode in ("PROPOSE", "ENFORCE"):
        assert resource.check(autonaming={"mode": mode, "proposed_name": "exact"})["metadata"]["name"] == "exact"
    with pytest.raises(RpcFailure, match="autonaming is disabled, resource requires the .metadata.name"):
        resource.check(autonaming={"mode": "DISABLE"})


def test_unknown_fields_can_be_made_errors(start_plugin):
    with pytest.raises(CheckFailed, match=r'dta: unknown field dta \(did you mean "data"\?\)'):
        start_plugin().configure(rejectUnknownResources="true").resource(config_map() | {"dta": {}}).check()


def test_a_repeated_env_name_is_warned_of(plugin):
    resource = plugin.resource(deployment(env=[{"name": "A", "value": "1"}, {"name": "A", "value": "2"}]))
    resource.check()
    [warning] = warnings(resource)
    assert warning.startswith('spec.template.spec.containers[0].env[1] repeats the name "A"')


def test_a_helm_hook_is_warned_of_unless_it_is_a_test(start_plugin, plugin):
    def warned(plugin, event):
        resource = plugin.resource(config_map() | {"metadata": {"name": event, "annotations": {"helm.sh/hook": event}}})
        resource.check()
        return any("contains Helm hooks" in text for text in warnings(resource))

    assert warned(plugin, "pre-install")
    assert not warned(plugin, "test")
    assert not warned(start_plugin().configure(suppressHelmHookWarnings="true"), "pre-install")


def test_annotations_that_cannot_work_are_warned_of(plugin):
    annotations = {"pulumi.com/autonamed": "true", "pulumi.com/replaceUnready": "true"}
    resource = plugin.resource(config_map() | {"metadata": {"name": "a", "annotations": annotations}})
    resource.check()
    own, unsupported = warnings(resource)
    assert "is the provider's own annotation" in own and "replaceUnready annotation is not supported" in unsupported


@pytest.mark.parametrize(
    ("token", "manifest", "config", "error"),
    [
        ("core/v1:ConfigMapList", config_map() | {"kind": "ConfigMapList"}, {}, "list resources exist for"),
        ("v1:ConfigMap", config_map(), {}, "does not have both a group and a version"),
        ("core/v1:ConfigMapPatch", config_map(None), {}, "require the `.metadata.name` field"),
        ("core/v1:ConfigMapPatch", config_map(), {"enableServerSideApply": "false"}, "require Server-Side Apply"),
        ("core/v1:ConfigMap", config_map() | {"metadata": ["a"]}, {}, "`metadata` must be a map"),
        ("apiextensions.k8s.io/v1:CustomResourceDefinition", definition("a") | {"spec": {}}, {}, "needs spec.group"),
    ],
)
def test_impossible_resources_are_refused(start_plugin, token, manifest, config, error):
    with pytest.raises(RpcFailure, match=re.escape(error)):
        start_plugin().configure(**config).resource(manifest, name="a", type=f"kubernetes:{token}").check()


def test_a_custom_kind_may_end_in_list(start_plugin):
    manifest = {"apiVersion": "example.com/v1", "kind": "AllowList", "metadata": {"name": "a"}}
    assert reveal(start_plugin().configure().resource(manifest).check()) == manifest
