"""An update changes what the program changed and nothing else: the cases that users have run into."""

import copy
import json
import re

import pytest

from cluster.kinds import CLAIM, ONCE, ROLE, RULES, changed, manifest_of
from harness import RpcFailure, background, config_map, deployment, eventually, reveal, secret, service
from harness.manifests import definition, of_kind
from harness.pki import encoded, issue
from harness.plugin import urn
from harness.values import exposed
from harness.webhook import mutate

RBAC = "rbac.authorization.k8s.io/v1"
POD = "spec.template.spec"


@pytest.fixture(params=[True, False], ids=["server-side", "client-side"])
def provider(request, sandbox):
    return sandbox.plugin(enableServerSideApply=request.param)


def relabelled(resource, edition="2"):
    """Previews and makes an update of one label."""
    program = copy.deepcopy(resource.program)
    program["metadata"].setdefault("labels", {})["edition"] = edition
    assert {path.partition(".")[0] for path in resource.diff(program)["detailedDiff"]} == {"metadata"}
    resource.preview(program)
    return resource.update(program)


def assert_settled(resource):
    """Before and after a refresh."""
    assert resource.diff()["changes"] == "DIFF_NONE"
    assert resource.refresh().diff()["changes"] == "DIFF_NONE"


def as_older_state(resource):
    """As the Go provider and earlier versions of this one write it."""
    resource.outputs = {
        key: value for key, value in resource.outputs.items() if key not in ("__admitted", "__declared")
    }
    return resource


def web(**pod):
    manifest = deployment(replicas=0)
    manifest["spec"]["template"]["spec"] |= pod
    return manifest


def pod_of(api):
    return api.get("Deployment", "web")["spec"]["template"]["spec"]


def test_a_patch_that_adds_an_item_to_a_list_leaves_no_diff_in_either_resource(plugin, api):
    owner = plugin.create(web(volumes=[{"name": name, "emptyDir": {}} for name in "ab"]))
    addition = of_kind("apps/v1/Deployment", spec={"template": {"spec": {"volumes": [{"name": "c", "emptyDir": {}}]}}})
    patch = plugin.create(addition, name="patch", type="kubernetes:apps/v1:DeploymentPatch")
    for resource in (patch, as_older_state(copy.copy(patch)), relabelled(owner), patch):
        assert_settled(resource)
    assert sorted(volume["name"] for volume in pod_of(api)["volumes"]) == ["a", "b", "c"]


def test_an_item_that_the_program_inserts_is_one_change(plugin):
    def program(names):
        return deployment(replicas=0, env=[{"name": name, "value": name} for name in names])

    resource, env = plugin.create(program("AC")), f"{POD}.containers[0].env"
    assert list(resource.diff(program("ABC"))["detailedDiff"]) == [f"{env}[1]"]
    assert list(resource.diff(program("C"))["detailedDiff"]) == [f"{env}[0]"]
    assert resource.diff(program("CA"))["changes"] == "DIFF_SOME", "a variable can refer to an earlier one"


def test_an_empty_api_group_in_a_role_reference_is_no_change(provider):
    binding = of_kind(f"{RBAC}/RoleBinding", roleRef=ROLE | {"apiGroup": ""}, subjects=[{"kind": "User", "name": "a"}])
    resource = provider.create(binding)
    assert_settled(relabelled(resource))
    resource.outputs["__inputs"]["roleRef"] = ROLE  # as the Go provider's refresh leaves it
    assert as_older_state(resource).diff()["changes"] == "DIFF_NONE"


@pytest.mark.parametrize("is_older", [False, True], ids=["own-state", "older-state"])
@pytest.mark.parametrize("kind", ["PersistentVolumeClaim", "StatefulSet"])
def test_a_claim_whose_class_a_webhook_rewrote_is_kept(sandbox, provider, kind, is_older):
    def claim_of(manifest):
        return manifest["spec"].get("volumeClaimTemplates", [manifest])[0]["spec"]

    def admit(manifest, operation):
        if operation == "CREATE" and manifest["kind"] == kind:
            claim_of(manifest)["storageClassName"] = "gold"

    spec = CLAIM | {"storageClassName": "fast"}
    templates = {"volumeClaimTemplates": [{"metadata": {"name": "data"}, "spec": spec}]}
    manifest = manifest_of(f"v1/{kind}", "data", {"spec": spec})
    if kind == "StatefulSet":
        manifest = manifest_of(f"apps/v1/{kind}", "data", {"spec": web()["spec"] | templates})
    resource = provider.create(changed(manifest, "metadata.labels", mutate(sandbox, admit)))
    if is_older:
        assert_settled(as_older_state(copy.copy(resource)))
        as_older_state(resource)
    assert_settled(relabelled(resource))
    assert claim_of(resource.outputs)["storageClassName"] == "gold"
    for name, replaces in [("gold", False), ("slow", True)]:
        claim_of(program := copy.deepcopy(resource.program))["storageClassName"] = name
        assert ("replaces" in resource.diff(program)) == replaces


def test_older_state_tells_a_webhook_from_an_update_that_was_refused(sandbox, provider):
    def admit(manifest, _):
        manifest["metadata"]["labels"]["rewritten"] = "b"

    labels = mutate(sandbox, admit) | {"rewritten": "a", "plain": "1"}
    resource = as_older_state(provider.create(changed(config_map(), "metadata.labels", labels)))
    assert_settled(copy.copy(resource))
    # The Go provider stores the new inputs even then.
    resource.program = changed(resource.program, "metadata.labels.plain", "2")
    resource.inputs = resource.outputs["__inputs"] = resource.check()
    assert "metadata.labels.plain" in resource.refresh().diff()["detailedDiff"]


def test_a_claim_that_was_restored_with_another_class_is_not_replaced(provider, api):
    manifest = manifest_of("v1/PersistentVolumeClaim", "data", {"spec": CLAIM | {"storageClassName": "fast"}})
    resource = provider.create(manifest)
    api.delete("PersistentVolumeClaim", "data")
    eventually(lambda: api.get("PersistentVolumeClaim", "data") is None)
    api.create(changed(manifest, "spec.storageClassName", "gold") | {"metadata": resource.inputs["metadata"]})
    assert resource.refresh().refresh().diff()["changes"] == "DIFF_NONE"
    assert "spec.storageClassName differs from the program, and cannot change" in resource.messages[-1].text
    assert relabelled(resource).outputs["spec"]["storageClassName"] == "gold"


@pytest.mark.parametrize("manager", ["issuer", "kubectl-patch"])
@pytest.mark.parametrize("refreshes", [True, False], ids=["refreshed", "stale"])
def test_the_filled_placeholders_of_a_secret_stay(provider, api, manager, refreshes):
    resource = provider.create(of_kind("v1/Secret", type="kubernetes.io/tls", data={"tls.crt": "", "tls.key": ""}))
    filled = {"tls.crt": encoded("certificate"), "tls.key": encoded("key")}
    api.patch("Secret", "web", {"data": filled}, manager=manager)
    if refreshes:
        assert_settled(resource)
    for edition in "23":
        assert_settled(relabelled(resource, edition))
        assert api.get("Secret", "web")["data"] == filled
    resource.outputs["__inputs"]["data"] = filled  # as the Go provider's refresh leaves it
    assert as_older_state(resource).diff()["changes"] == "DIFF_NONE"


def test_force_does_not_empty_a_filled_placeholder(sandbox, api):
    resource = sandbox.plugin(enablePatchForce=True).create(config_map(bundle="")).update()
    api.patch("ConfigMap", "settings", {"data": {"bundle": "filled"}}, manager="injector")
    assert relabelled(resource).outputs["data"] == {"bundle": "filled"}


def test_drift_in_data_is_undone_in_place_and_stays_secret(provider, api):
    program = config_map(a="1", empty="", token=secret("canary-value"))
    program["metadata"]["annotations"] = {"pulumi.com/rollOnConfigChange": "false"}
    resource = provider.create(program)
    api.patch("ConfigMap", "settings", {"data": {"a": "2", "empty": "typed", "token": None}}, manager="kubectl-edit")
    diff = resource.refresh().refresh().diff()
    assert set(diff["detailedDiff"]) == {"data.a", "data.empty", "data.token"} and "replaces" not in diff
    assert "canary-value" not in json.dumps(exposed([resource.inputs, resource.outputs]))
    assert resource.diff(changed(resource.program, "data.a", "3"))["replaces"] == ["data.a"]
    assert reveal(resource.update().outputs["data"]) == {"a": "1", "empty": "", "token": "canary-value"}


def test_what_kubectl_has_added_outlasts_an_update(provider, api, kubectl):
    resource = provider.create(deployment(replicas=0, env=[{"name": "OWN", "value": "1"}]))
    kubectl("rollout", "restart", "deployment/web")
    kubectl("set", "env", "deployment/web", "DEBUG=1")
    before = api.get("Deployment", "web")["spec"]
    for edition in "23":
        assert relabelled(resource, edition).outputs["spec"] == before
    resource.update(deployment(replicas=0))
    assert pod_of(api)["containers"][0]["env"] == [{"name": "DEBUG", "value": "1"}]


@pytest.mark.parametrize("placeholder", [{}, {"caBundle": ""}, {"caBundle": "Cg=="}], ids=["absent", "empty", "break"])
def test_the_injected_bundle_of_a_conversion_webhook_stays(sandbox, provider, api, namespace, placeholder):
    crd = definition(f"{namespace}.test")
    # No object of the kind is ever made, so nothing calls the webhook.
    client = {"service": {"namespace": namespace, "name": "absent"}} | placeholder
    crd["spec"]["conversion"] = {
        "strategy": "Webhook",
        "webhook": {"conversionReviewVersions": ["v1"], "clientConfig": client},
    }
    kind, name, bundle = crd["kind"], crd["metadata"]["name"], encoded(issue("authority", authority=True).pem)
    sandbox.delete_later(kind, name)
    resource = provider.create(changed(crd, "metadata.annotations", {"pulumi.com/skipAwait": "true"}))
    injected = {"conversion": {"webhook": {"clientConfig": {"caBundle": bundle}}}}
    api.patch(kind, name, {"metadata": {"labels": {"theirs": "kept"}}, "spec": injected}, manager="injector")
    assert_settled(relabelled(resource))
    live = api.get(kind, name)
    assert live["spec"]["conversion"]["webhook"]["clientConfig"]["caBundle"] == bundle
    assert live["metadata"]["labels"]["theirs"] == "kept"
    assert resource.update(definition(f"{namespace}.test")).outputs["spec"]["conversion"] == {"strategy": "None"}


def test_the_aggregated_rules_of_a_cluster_role_stay(sandbox, provider, api, namespace):
    kind, labels = f"{RBAC}/ClusterRole", {"part-of": namespace}
    sandbox.own(of_kind(kind, rules=RULES) | {"metadata": {"name": f"{namespace}-part", "labels": labels}})
    sandbox.delete_later(kind, namespace)
    rule = {"clusterRoleSelectors": [{"matchLabels": labels}]}
    resource = provider.create(of_kind(kind, namespace, aggregationRule=rule, rules=[]))
    eventually(lambda: api.get(kind, namespace)["rules"])
    for edition in "23":
        assert relabelled(resource, edition).outputs["rules"] == RULES
        assert_settled(resource)


EGRESS = [{"ports": [{"port": 53}]}]
POLICY = of_kind("networking.k8s.io/v1/NetworkPolicy", spec={"podSelector": {}})
STATEFUL = web() | {"kind": "StatefulSet"}
DERIVED = {
    "strategy": (web(), changed(web(), "spec.strategy", {"type": "Recreate"})),
    "stateful-strategy": (STATEFUL, changed(STATEFUL, "spec.updateStrategy", {"type": "OnDelete"})),
    "account-dropped": (web(serviceAccountName="admin"), web()),
    "older-account-dropped": (web(serviceAccount="admin"), web()),
    "older-account-changed": (web(serviceAccount="admin"), web(serviceAccount="viewer")),
    "volume": (web(volumes=[{"name": "a"}]), web(volumes=[{"name": "a", "configMap": {"name": "a"}}])),
    "egress-dropped": (changed(POLICY, "spec.egress", EGRESS), POLICY),
    "egress-added": (POLICY, changed(POLICY, "spec.egress", EGRESS)),
    "affinity": (service(selector=None, sessionAffinity="ClientIP"), service(selector=None)),
    "node-port": (service(selector=None, type="NodePort"), service(selector=None)),
}


@pytest.mark.parametrize(("before", "after"), DERIVED.values(), ids=DERIVED)
def test_what_the_server_derived_from_a_field_goes_with_it(provider, api, before, after):
    def spec(stored):
        return {key: value for key, value in stored["spec"].items() if not key.startswith("clusterIP")}

    fresh = api.request("POST", api.path(f"{after['apiVersion']}/{after['kind']}"), after, dryRun="All")
    resource = relabelled(provider.create(before))
    assert spec(resource.preview(after)) == spec(fresh)
    assert spec(resource.update(after).outputs) == spec(fresh)


def test_an_empty_value_that_the_server_discards_is_no_change(plugin):
    job = manifest_of("batch/v1/Job", "once", {"spec": {"template": ONCE}})
    assert plugin.create(job).diff(changed(job, f"{POD}.hostnameOverride", ""))["changes"] == "DIFF_NONE"


def test_a_change_that_someone_makes_during_the_wait_is_drift(plugin, api):
    manifest = changed(config_map(), "metadata.annotations", {"pulumi.com/waitFor": "jsonpath={.data.done}", "a": "1"})
    creating = background(plugin.create, manifest)
    eventually(lambda: api.get("ConfigMap", "settings"))
    api.patch("ConfigMap", "settings", {"metadata": {"annotations": {"a": "2"}}, "data": {"done": "yes"}})
    assert list(creating.result().diff()["detailedDiff"]) == ["metadata.annotations.a"]


def test_the_items_of_others_stay_in_a_keyed_list_of_a_custom_resource(sandbox, provider, api, namespace):
    item = {"type": "object", "required": ["name"], "properties": {key: {"type": "string"} for key in ("name", "id")}}
    parts = {"type": "array", "items": item, "x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["name"]}
    sandbox.own(definition(f"{namespace}.test", schema={"type": "object", "properties": {"parts": parts}}))
    resource = provider.create(of_kind(kind := f"{namespace}.test/v1/Widget", parts=[{"name": "a"}, {"name": "b"}]))
    theirs, filled = {"name": "theirs"}, {"name": "a", "id": "filled"}
    api.patch(kind, "web", {"parts": [theirs, filled, {"name": "b"}]}, manager="operator")
    assert_settled(resource)
    resource.update(of_kind(kind, parts=[{"name": "a"}, {"name": "c"}]))
    assert sorted(resource.outputs["parts"], key=lambda part: part["name"]) == [filled, {"name": "c"}, theirs]
    assert_settled(resource)


def sized(namespace, *fields):
    spec = {"type": "object", "properties": {field: {"type": "integer"} for field in fields}}
    return definition(f"{namespace}.test", schema={"type": "object", "properties": {"spec": spec}})


def test_a_field_that_the_definition_lacked_is_sent_once_it_has_it(sandbox, provider, api, namespace):
    sandbox.own(sized(namespace, "size"))
    widget = of_kind(kind := f"{namespace}.test/v1/Widget", spec={"size": 1, "depth": 2})
    resource = sandbox.plugin(rejectUnknownResources=False).create(widget)
    resource.plugin = provider
    assert_settled(resource)
    assert "the API server dropped spec.depth" in resource.messages[-1].text
    api.apply(sized(namespace, "size", "depth"))
    trial = changed(widget, "metadata.name", "trial")
    eventually(lambda: "depth" in api.request("POST", api.path(kind), trial, dryRun="All")["spec"])
    assert list(resource.refresh().diff()["detailedDiff"]) == ["spec.depth"]
    assert resource.update().outputs["spec"] == widget["spec"]


@pytest.mark.parametrize("is_in_stack", [False, True], ids=["elsewhere", "unchanged-in-the-stack"])
def test_a_field_that_the_definition_lacks_fails_the_preview(sandbox, plugin, namespace, is_in_stack):
    crd = sized(namespace, "size")
    sandbox.own(crd)
    resource = plugin.create(of_kind(f"{namespace}.test/v1/Widget", spec={"size": 1}))
    if is_in_stack:
        plugin.resource(crd).check()
    with pytest.raises(RpcFailure, match="(?s)would drop part of it.*unknown field spec.depth"):
        resource.preview(changed(resource.program, "spec.depth", 2))


def test_it_only_warns_if_a_release_of_the_run_may_bring_the_field(sandbox, plugin, namespace):
    sandbox.own(sized(namespace, "size"))
    resource = plugin.create(of_kind(f"{namespace}.test/v1/Widget", spec={"size": 1}))
    old = {"name": "operator", "namespace": namespace, "chart": "operator", "version": "1.0.0"}
    change = {"olds": old | {"__inputs": old}, "old_inputs": old, "news": old | {"version": "2.0.0"}}
    plugin.call("Diff", change, id=f"{namespace}/operator", urn=urn("kubernetes:helm.sh/v3:Release", "operator"))
    assert resource.preview(changed(resource.program, "spec.depth", 2))["spec"]["depth"] == 2
    assert "the update may fail" in resource.messages[-1].text


def test_a_delete_that_waits_for_dependents_in_vain_names_the_way_out(sandbox, plugin, api, kubectl, namespace):
    sandbox.own(definition(f"{namespace}.test"))
    resource = plugin.create(of_kind(kind := f"{namespace}.test/v1/Widget"))
    owner = {key: resource.outputs[key] for key in ("apiVersion", "kind")}
    owner |= {"name": "web", "uid": resource.outputs["metadata"]["uid"], "blockOwnerDeletion": True}
    # To the garbage collector, a dependent that never goes is like one that is always made again.
    api.create(config_map() | {"metadata": {"name": "part", "ownerReferences": [owner], "finalizers": ["a.test/a"]}})
    sandbox.callback(api.patch, "ConfigMap", "part", {"metadata": {"finalizers": None}})
    with pytest.raises(RpcFailure) as failure:
        resource.delete(timeout=3)
    said = "\n".join([failure.value.text, *(message.text for message in resource.messages)])
    assert "pulumi.com/deletionPropagationPolicy" in said
    kubectl(*re.search(r"kubectl -n \S+ (delete [^;]+);", said)[1].split())
    assert api.get(kind, "web") is None
