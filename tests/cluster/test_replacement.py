"""The table of immutable fields against the real server, in both directions."""

import shlex

import pytest

from cluster.kinds import CASES, CLAIM, changed, manifest_of, on
from harness import RpcFailure, service

#: The server refuses these, and a replacement would lose an address or devices.
LEFT_TO_THE_USER = {("v1/Service", "spec.loadBalancerClass"), ("resource.k8s.io/v1/ResourceClaim", "spec.devices")}


@pytest.mark.parametrize(("kind", "body", "changes"), CASES, ids=[case[0].rpartition("/")[2] for case in CASES])
def test_a_change_is_a_replacement_exactly_when_the_server_will_not_make_it(
    module_sandbox, shared, kind, body, changes
):
    api, changes = module_sandbox.api, on(module_sandbox.cluster, kind, changes)
    name = f"{module_sandbox.namespace}-{[case[1] is body for case in CASES].index(True)}"
    base = manifest_of(kind, name, body)
    module_sandbox.delete_later(kind, name)
    resource = shared.create(base)
    for path, value in changes.items():
        variant = changed(base, path, value)
        api.request("POST", api.path(kind), changed(variant, "metadata.name", f"{name}-new"), dryRun="All")
        try:
            # The state says whether the server has taken the change, or dropped it without a word.
            in_place = "__admitted" not in resource.preview(variant)
        except RpcFailure as failure:
            assert "the API server rejected it" in failure.message
            in_place = False
        diff = resource.diff(variant)
        assert diff["changes"] == "DIFF_SOME"
        is_left = (kind, path) in LEFT_TO_THE_USER
        assert ("replaces" not in diff) == (in_place or is_left) and not (in_place and is_left), path


@pytest.fixture(scope="module")
def shared(module_sandbox):
    return module_sandbox.plugin()


def test_a_kind_that_holds_data_is_not_replaced_and_the_refusal_is_explained(plugin):
    claim = manifest_of("v1/PersistentVolumeClaim", "data", {"spec": CLAIM})
    resource, block = plugin.create(claim), changed(claim, "spec.volumeMode", "Block")
    assert "replaces" not in resource.diff(block)
    for attempt in (resource.preview, resource.update):
        with pytest.raises(
            RpcFailure, match="(?s)immutable.*can hold data, so it is not replaced unasked.*up --replace"
        ):
            attempt(block)


def test_the_engine_replaces_a_named_object_by_deleting_it_first(sandbox, stack, api, namespace):
    def program(value):
        return {"high": manifest_of("scheduling.k8s.io/v1/PriorityClass", namespace, {"value": value})}

    sandbox.delete_later("PriorityClass", namespace)
    stack.manifests(program(1)).up()
    assert stack.manifests(program(2)).up().steps[0] == ("delete-replaced", "high")
    assert api.get("PriorityClass", namespace)["value"] == 2


def test_the_advice_on_a_refused_change_works(stack, api):
    claim = manifest_of("v1/PersistentVolumeClaim", "data", {"spec": CLAIM})
    block = changed(claim, "spec.volumeMode", "Block")
    stack.manifests({"data": claim}).up()
    advice = stack.manifests({"data": block}).up(fails=True).errors()
    command = advice.partition("set the resource option deleteBeforeReplace, and run: ")[2].splitlines()[0]
    stack.manifests({"data": block}, delete_before_replace=True).up(*shlex.split(command)[2:])
    assert api.get("PersistentVolumeClaim", "data")["spec"]["volumeMode"] == "Block"


@pytest.mark.parametrize(
    ("kind", "setting"), [("ConfigMap", "enableConfigMapMutable"), ("Secret", "enableSecretMutable")]
)
def test_data_replaces_only_if_a_setting_asks_for_that(sandbox, plugin, kind, setting):
    manifest = manifest_of(f"v1/{kind}", "data", {"data": {"a": "MQ=="}})
    resource, edited = plugin.create(manifest), changed(manifest, "data.a", "Mg==")
    assert "replaces" not in resource.diff(edited)
    resource.plugin = sandbox.plugin(**{setting: False})
    assert resource.diff(edited)["replaces"]
    resource.plugin = sandbox.plugin(**{setting: True})
    assert "replaces" not in resource.diff(edited)


def test_a_secret_that_pulumi_once_wrote_is_not_replaced_for_a_default_that_its_import_left_out(plugin, namespace):
    manifest = manifest_of("v1/Secret", "data", {"type": "Opaque", "data": {"a": "MQ=="}})
    resource = plugin.create(manifest)
    found = plugin.call("Read", id=f"{namespace}/data", urn=resource.urn)
    resource.inputs, resource.outputs = found["inputs"], found["properties"]
    assert "type" not in resource.inputs and "replaces" not in resource.diff(manifest)


@pytest.mark.parametrize(
    ("path", "value"), [("spec.loadBalancerClass", "example.com/b"), ("spec.healthCheckNodePort", 30001)]
)
def test_a_load_balancer_is_not_replaced_unasked(plugin, api, path, value):
    spec = service(type="LoadBalancer", loadBalancerClass="example.com/a", externalTrafficPolicy="Local")["spec"]
    balancer = manifest_of("v1/Service", "web", {"spec": spec})
    resource, edited = plugin.create(balancer), changed(balancer, path, value)
    assert "replaces" not in resource.diff(edited)
    for attempt in (resource.preview, resource.update):
        with pytest.raises(RpcFailure, match="(?s)can hold an address, so it is not replaced unasked.*up --replace"):
            attempt(edited)


def test_a_replacement_that_the_go_provider_lacks_says_why(sandbox, plugin, namespace):
    sandbox.delete_later("StorageClass", namespace)
    manifest = manifest_of("storage.k8s.io/v1/StorageClass", namespace, {"provisioner": "example.com/a"})
    resource = plugin.create(manifest)
    assert resource.diff(changed(manifest, "provisioner", "example.com/b"))["replaces"] and not resource.messages
    assert resource.diff(changed(manifest, "reclaimPolicy", "Retain"))["replaces"]
    [message] = resource.messages
    assert message.text == "it is replaced, because the API server does not let reclaimPolicy change in place"


def test_the_history_limit_of_a_stateful_set_changes_in_place_where_the_server_lets_it(cluster, plugin):
    [(kind, body, _)] = [case for case in CASES if case[0] == "apps/v1/StatefulSet"]
    resource = plugin.create(manifest := manifest_of(kind, "web", body))
    uid, edited = resource.outputs["metadata"]["uid"], changed(manifest, "spec.revisionHistoryLimit", 2)
    assert "replaces" not in resource.diff(edited)
    if cluster.minor < 33:
        with pytest.raises(RpcFailure, match="(?s)cannot be updated.*Undo the change.*up --replace"):
            resource.preview(edited)
        return
    outputs = resource.update(edited).outputs
    assert (outputs["metadata"]["uid"], outputs["spec"]["revisionHistoryLimit"]) == (uid, 2)
