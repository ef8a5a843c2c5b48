"""Programs and state that worked under the Go provider lead to no step that it would not have taken."""

import pytest

from cluster.kinds import CLAIM, changed, manifest_of
from harness import GO_PROVIDER, RpcFailure, config_map, deployment, is_secret, reveal, secret
from harness.annotations import annotated
from harness.webhook import mutate


def test_an_automatic_name_is_kept_beside_generate_name(sandbox, plugin, tmp_path):
    resource = plugin.create(config_map(None, a="1"))
    program = changed(resource.program, "metadata.generateName", "settings-")
    assert resource.check(program)["metadata"]["name"] == resource.name
    assert "replaces" not in resource.diff(program)
    assert resource.update(program).diff()["changes"] == "DIFF_NONE"
    resource.plugin = sandbox.plugin(renderYamlToDirectory=str(tmp_path / "out"))
    assert resource.check()["metadata"]["name"] == resource.name


@pytest.mark.parametrize("server_side", [True, False], ids=["server-side", "client-side"])
def test_a_new_secret_mark_rewrites_the_state_without_a_write(sandbox, deployer, server_side):
    def program(value):
        return deployment(replicas=0, env=[{"name": "TOKEN", "value": value}])

    resource = sandbox.plugin(enableServerSideApply=server_side).create(program("canary-value"))
    resource.plugin = sandbox.plugin(enableServerSideApply=server_side)
    deployer.forget_requests()
    marked = program(secret("canary-value"))
    assert resource.diff(marked)["changes"] == "DIFF_SOME"
    assert "only the state is rewritten" in resource.messages[-1].text
    for outputs in (resource.preview(marked), resource.update(marked).outputs):
        assert all(is_secret(it["spec"]["template"]["spec"]["containers"]) for it in (outputs, outputs["__inputs"]))
    assert resource.diff()["changes"] == "DIFF_NONE"
    assert [request.verb for request in deployer.requests()] == ["list"]


def test_a_new_secret_mark_does_not_turn_a_failed_wait_into_a_success(plugin, deployer):
    def program(value):
        return annotated(config_map(a=value), waitFor="jsonpath={.data.never}")

    resource = plugin.resource(program("canary-value"))
    with pytest.raises(RpcFailure):
        resource.create(timeout=0.2)
    deployer.forget_requests()
    with pytest.raises(RpcFailure) as failure:
        resource.update(program(secret("canary-value")), timeout=0.2)
    assert is_secret(failure.value.partial.properties["data"]["a"])
    assert not any(request.writes for request in deployer.requests())


def test_a_create_is_an_upsert_for_a_program_from_before_4_29(sandbox, api):
    api.create(config_map(theirs="kept"), manager="installer")
    for config in ({"version": "4.29.0"}, {"version": "4.28.0", "upsertExistingObjects": False}):
        with pytest.raises(RpcFailure, match="already exists"):
            sandbox.plugin(**config).create(config_map(ours="1"))
    resource = sandbox.plugin(version="4.28.0").create(config_map(ours="1"))
    assert resource.outputs["data"] == {"theirs": "kept", "ours": "1"}
    [warning] = [message.text for message in resource.messages if message.severity == "warning"]
    assert "existed, and is taken over" in warning and "upsertExistingObjects" in warning


@pytest.mark.go_provider
def test_what_a_webhook_made_of_the_go_providers_write_is_no_change(sandbox, plugin):
    def admit(manifest, operation):
        manifest["metadata"]["labels"]["rewritten"] = "b"
        if operation == "CREATE" and "spec" in manifest:
            manifest["spec"]["storageClassName"] = "gold"

    labels = mutate(sandbox, admit) | {"rewritten": "a"}
    claim = manifest_of("v1/PersistentVolumeClaim", "data", {"spec": CLAIM | {"storageClassName": "fast"}})
    go = sandbox.plugin(binary=GO_PROVIDER)
    for manifest in (config_map(), claim):
        resource = go.create(changed(manifest, "metadata.labels", labels))
        assert resource.diff()["changes"] == "DIFF_SOME"
        resource.plugin = plugin
        assert resource.diff()["changes"] == "DIFF_NONE"
        assert resource.refresh().diff()["changes"] == "DIFF_NONE"


@pytest.mark.go_provider
def test_the_go_provider_passes_over_the_keys_that_it_lacks(sandbox, plugin, api):
    resource = plugin.create(config_map(a="1", empty="", token=secret("canary-value")))
    api.patch("ConfigMap", "settings", {"data": {"empty": "filled"}}, manager="operator")
    api.patch("ConfigMap", "settings", {"data": {"a": "2"}}, manager="kubectl-edit")
    assert {"__admitted", "__declared"} <= resource.refresh().outputs.keys()
    resource.plugin = sandbox.plugin(binary=GO_PROVIDER, enableConfigMapMutable=True)
    agreeing = config_map(a="2", empty="filled", token=secret("canary-value"))
    assert resource.diff(agreeing)["changes"] == "DIFF_NONE"
    outputs = resource.update(changed(agreeing, "data.a", "3")).outputs
    assert reveal(outputs["data"])["a"] == "3" and not {"__admitted", "__declared"} & outputs.keys()
