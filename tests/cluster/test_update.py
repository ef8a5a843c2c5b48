"""Update: field ownership, both apply modes, and ignoreChanges."""

import pytest

from harness import RpcFailure, config_map, deployment, eventually, service
from harness.manifests import definition, of_kind

BOTH_MODES = pytest.mark.parametrize("server_side", [True, False], ids=["server-side", "client-side"])


def labelled(manifest, **labels):
    return manifest | {"metadata": manifest["metadata"] | {"labels": labels}}


def annotated(manifest, annotations):
    return manifest | {"metadata": manifest["metadata"] | {"annotations": annotations}}


def labels(api, kind="ConfigMap", name="settings"):
    found = api.get(kind, name)["metadata"].get("labels", {})
    return {key: value for key, value in found.items() if key != "app.kubernetes.io/managed-by"}


def managers(api, kind="ConfigMap", name="settings"):
    entries = api.get(kind, name)["metadata"]["managedFields"]
    return {(entry["manager"], entry["operation"]) for entry in entries if not entry.get("subresource")}


@BOTH_MODES
def test_the_first_update_changes_and_drops_fields_but_keeps_those_of_others(sandbox, api, server_side):
    resource = sandbox.plugin(enableServerSideApply=server_side).create(labelled(config_map(), a="1", dropped="x"))
    api.patch("ConfigMap", "settings", {"metadata": {"labels": {"theirs": "kept"}}}, manager="operator")
    changed = labelled(config_map(), a="2")
    assert resource.preview(changed)["metadata"]["labels"].keys() & {"a", "dropped", "theirs"} == {"a", "theirs"}
    assert labels(api)["a"] == "1"
    manager = resource.outputs["__fieldManager"]
    resource.update(changed)
    assert labels(api) == {"a": "2", "theirs": "kept"}
    assert resource.outputs["__fieldManager"] == manager
    assert managers(api) == {(manager, "Apply" if server_side else "Update"), ("operator", "Update")}
    assert resource.diff()["changes"] == "DIFF_NONE"


@pytest.mark.parametrize("edit", [{"a": "edited"}, {"added": "x"}], ids=["conflicting", "added"])
def test_what_kubectl_has_edited_since_is_taken_over_if_the_program_sets_it(plugin, api, edit):
    resource = plugin.create(labelled(config_map(), a="1")).update(labelled(config_map(), a="2"))
    api.patch("ConfigMap", "settings", {"metadata": {"labels": edit}}, manager="kubectl-edit")
    resource.preview(labelled(config_map(), a="3"))
    resource.update(labelled(config_map(), a="3"))
    assert labels(api) == edit | {"a": "3"}


def test_a_conflict_fails_the_preview_and_the_update_until_it_is_forced(sandbox, plugin, api):
    resource = plugin.create(labelled(config_map(), a="1"))
    api.patch("ConfigMap", "settings", {"metadata": {"labels": {"a": "theirs"}}}, manager="operator")
    for attempt in (resource.preview, resource.update):
        with pytest.raises(RpcFailure, match='metadata.labels.a is owned by "operator"') as failure:
            attempt(labelled(config_map(), a="2"))
        assert failure.value.partial is None
    resource.update(annotated(labelled(config_map(), a="2"), {"pulumi.com/patchForce": "true"}))
    api.patch("ConfigMap", "settings", {"metadata": {"labels": {"a": "theirs"}}}, manager="operator")
    resource.plugin = sandbox.plugin(env={"PULUMI_K8S_ENABLE_PATCH_FORCE": "true"})
    resource.update(annotated(labelled(config_map(), a="3"), {"pulumi.com/patchForce": "false"}))
    assert labels(api) == {"a": "3"}


@BOTH_MODES
def test_one_member_of_a_union_can_replace_another_from_the_first_preview_on(sandbox, api, server_side):
    plugin = sandbox.plugin(enableServerSideApply=server_side)
    resource = plugin.create(deployment(replicas=0, readinessProbe={"httpGet": {"port": 8080}}))
    changed = deployment(replicas=0, readinessProbe={"tcpSocket": {"port": 8080}})
    changed["spec"]["strategy"] = {"type": "Recreate"}
    for outputs in (resource.preview(changed), resource.update(changed).outputs):
        assert outputs["spec"]["strategy"] == {"type": "Recreate"}
        assert "httpGet" not in outputs["spec"]["template"]["spec"]["containers"][0]["readinessProbe"]


@pytest.mark.parametrize("manager", [{}, {"pulumi.com/patchFieldManager": "own"}], ids=["default", "named"])
def test_a_map_or_a_list_of_a_custom_resource_can_be_emptied(sandbox, plugin, api, manager):
    def of(**properties):
        return {"type": "object", "properties": properties}

    number = {"type": "integer"}
    ports = {"type": "array", "items": of(port=number) | {"required": ["port"]}}
    ports |= {"x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["port"]}
    schema = of(spec=of(size=number, limits=of(cpu=number), ports=ports) | {"required": ["limits", "ports"]})
    group = f"{sandbox.namespace}.test"
    sandbox.own(definition(group, schema=schema))
    eventually(lambda: api.serves(f"{group}/v1/Widget"))

    def widget(**spec):
        return annotated(of_kind(f"{group}/v1/Widget", "widget", spec=spec), manager)

    full = widget(size=1, limits={"cpu": 1}, ports=[{"port": 80}])
    resource = plugin.create(full)
    for emptied in (widget(size=2, limits={}, ports=[{"port": 80}]), widget(limits={"cpu": 1}, ports=[])):
        assert resource.preview(emptied)["spec"] == emptied["spec"]
        assert resource.update(emptied).outputs["spec"] == emptied["spec"]
        assert resource.refresh().diff(emptied)["changes"] == "DIFF_NONE"
        assert resource.update(full).outputs["spec"] == full["spec"]


def test_a_rejected_update_names_the_field_and_leaves_the_state_as_it_was(plugin):
    resource = plugin.create(deployment(replicas=0))
    with pytest.raises(RpcFailure) as failure:
        resource.update(deployment(replicas=-1))
    assert failure.value.partial is None
    assert (
        "was not updated: the API server rejected it\n  cause: spec.replicas: Invalid value: -1" in failure.value.text
    )
    assert resource.diff(deployment(replicas=-1))["changes"] == "DIFF_SOME"


@BOTH_MODES
def test_an_object_that_is_gone_is_not_created_again(sandbox, api, server_side):
    resource = sandbox.plugin(enableServerSideApply=server_side).create(config_map(a="1")).update()
    api.delete("ConfigMap", "settings")
    with pytest.raises(RpcFailure, match="no longer exists in the cluster. Run `pulumi refresh`"):
        resource.update(labelled(config_map(a="1"), b="2"))
    assert api.get("ConfigMap", "settings") is None


def test_an_object_that_was_restored_with_another_uid_is_updated_and_deleted(plugin, api):
    resource = plugin.create(labelled(config_map(), a="1")).update()
    api.delete("ConfigMap", "settings")
    api.create(labelled(config_map(), a="1"), manager="kubectl-create")
    stale = resource.outputs
    resource.update(labelled(config_map(), a="2"))
    assert labels(api) == {"a": "2"}
    resource.outputs = stale
    resource.delete()
    assert api.get("ConfigMap", "settings") is None


@BOTH_MODES
@pytest.mark.parametrize("way", ["made again", "upserted", "adopted by Helm"])
def test_an_object_that_someone_else_has_by_now_is_not_updated(sandbox, api, server_side, way):
    resource = sandbox.plugin(enableServerSideApply=server_side).create(config_map(a="1"))
    if way == "adopted by Helm":
        marks = {"meta.helm.sh/release-name": "shop", "meta.helm.sh/release-namespace": "prod"}
        api.patch("ConfigMap", "settings", {"metadata": {"annotations": marks}}, manager="helm")
    else:
        if way == "made again":
            api.delete("ConfigMap", "settings")
        sandbox.plugin(upsertExistingObjects=way == "upserted").create(config_map(a="1"))
    theirs = api.get("ConfigMap", "settings")
    for attempt in (resource.preview, resource.update, lambda program: resource.refresh().update(program)):
        with pytest.raises(RpcFailure, match="settings is not updated, because .* has taken it over"):
            attempt(labelled(config_map(a="1"), b="2"))
    assert api.get("ConfigMap", "settings") == theirs


@pytest.mark.parametrize("road", ["server-side", "client-side", "Patch"])
def test_a_workload_keeps_its_count_when_replicas_leaves_the_program(sandbox, api, road):
    def program(replicas, edition="1"):
        manifest = annotated(labelled(deployment(), edition=edition), {"pulumi.com/skipAwait": "true"})
        spec = {key: value for key, value in manifest["spec"].items() if key != "replicas" and road != "Patch"}
        return manifest | {"spec": spec | {"paused": True} | ({"replicas": replicas} if replicas else {})}

    plugin, type = sandbox.plugin(enableServerSideApply=road != "client-side"), None
    if road == "Patch":
        type, spec = "kubernetes:apps/v1:DeploymentPatch", deployment()["spec"] | {"paused": True}
        api.apply(deployment() | {"spec": {key: value for key, value in spec.items() if key != "replicas"}})
    resource = plugin.create(program(3), type=type)
    assert resource.preview(program(None))["spec"]["replicas"] == 3
    for edition in "12":
        assert resource.update(program(None, edition)).outputs["spec"]["replicas"] == 3
    assert resource.refresh().diff()["changes"] == "DIFF_NONE" and resource.wait_for_message("keeps its 3")
    assert resource.update(program(1)).outputs["spec"]["replicas"] == 1


def test_an_object_without_managed_fields_is_updated(plugin, api):
    resource = plugin.create(labelled(config_map(), a="1", dropped="x"))
    api.patch("ConfigMap", "settings", {"metadata": {"managedFields": [{}]}})
    resource.refresh().update(labelled(config_map(), a="2"))
    assert labels(api) == {"a": "2"}


@BOTH_MODES
def test_ignored_fields_keep_what_a_controller_has_set(sandbox, api, server_side):
    def program(edition):
        return annotated(labelled(deployment(replicas=0), edition=edition), {"pulumi.com/skipAwait": "true"})

    resource = sandbox.plugin(enableServerSideApply=server_side).create(program("1"))
    theirs = {
        "minReadySeconds": 7,
        "template": {"spec": {"containers": [{"name": "main", "image": "localhost/web:3"}]}},
    }
    api.patch("Deployment", "web", {"spec": theirs | {"paused": True, "replicas": 2}}, type="strategic")
    ignored = ["spec.replicas", "spec.template.spec.containers[*].image"]
    assert resource.refresh().diff(program("1"), ignoreChanges=ignored)["changes"] == "DIFF_NONE"
    resource.update(program("2"), ignoreChanges=ignored)
    spec = api.get("Deployment", "web")["spec"]
    assert (spec["replicas"], spec["template"]["spec"]["containers"][0]["image"]) == (2, "localhost/web:3")
    assert labels(api, "Deployment", "web") == {"edition": "2"}
    with pytest.raises(RpcFailure, match="ignoreChanges: invalid property path"):
        resource.diff(ignoreChanges=["spec["])


def test_a_changed_field_manager_gives_up_its_fields(plugin, api):
    resource = plugin.create(labelled(config_map(), a="1", dropped="x")).update()
    resource.update(annotated(labelled(config_map(), a="1"), {"pulumi.com/patchFieldManager": "named"}))
    assert labels(api) == {"a": "1"}
    assert managers(api) == {("named", "Apply")}


def test_a_stack_moves_from_client_side_to_server_side_apply_and_back(sandbox, plugin, api):
    client_side = sandbox.plugin(enableServerSideApply=False, env={"PULUMI_KUBERNETES_MANAGED_BY_LABEL": "us"})
    resource = client_side.create(labelled(config_map(), a="1", b="1", c="1"))
    assert api.get("ConfigMap", "settings")["metadata"]["labels"]["app.kubernetes.io/managed-by"] == "us"
    resource.plugin = plugin
    resource.update(labelled(config_map(), a="2", b="1"))
    assert (labels(api), resource.outputs["__fieldManager"]) == ({"a": "2", "b": "1"}, "pulumi-kubernetes")
    resource.plugin = client_side
    resource.update(labelled(config_map(), a="3"))
    assert labels(api) == {"a": "3"}


def test_client_side_apply_keeps_injected_items_and_both_protocols_of_a_port(sandbox, api):
    ports = [{"name": protocol.lower(), "port": 53, "protocol": protocol} for protocol in ("TCP", "UDP")]
    resource = sandbox.plugin(enableServerSideApply=False).create(service(selector=None, ports=ports))
    theirs = {"name": "theirs", "port": 9}
    api.patch("Service", "web", [{"op": "add", "path": "/spec/ports/-", "value": theirs}], type="json")
    resource.update(service(selector=None, ports=[ports[0], ports[1] | {"targetPort": 54}]))
    found = [(port["name"], port["targetPort"]) for port in api.get("Service", "web")["spec"]["ports"]]
    assert found == [("tcp", 53), ("udp", 54), ("theirs", 9)]


def test_another_api_version_is_an_update_in_place(plugin, api):
    def scaler(version, **spec):
        target = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}
        kind = {"apiVersion": f"autoscaling/{version}", "kind": "HorizontalPodAutoscaler"}
        return kind | {"metadata": {"name": "web"}, "spec": {"scaleTargetRef": target, **spec}}

    resource = plugin.create(scaler("v1", maxReplicas=2, minReplicas=2))
    uid = resource.outputs["metadata"]["uid"]
    resource.urn = resource.urn.replace("/v1:", "/v2:")
    assert "replaces" not in resource.diff(scaler("v2", maxReplicas=3))
    outputs = resource.update(scaler("v2", maxReplicas=3)).outputs
    assert (outputs["apiVersion"], outputs["__initialApiVersion"]) == ("autoscaling/v2", "autoscaling/v1")
    assert (outputs["metadata"]["uid"], outputs["spec"]["maxReplicas"], outputs["spec"]["minReplicas"]) == (uid, 3, 1)


def test_a_preview_works_with_read_only_credentials(sandbox, plugin, limited):
    resource = plugin.create(labelled(config_map(), a="1"))
    limited.grant(["get", "list", "watch"], ["configmaps"])
    resource.plugin = sandbox.plugin(account=limited)
    assert resource.preview(labelled(config_map(), a="2"))["metadata"]["labels"] == {"a": "2"}


def test_a_job_is_replaced_on_request_once_it_has_failed_and_never_while_it_runs(plugin, api):
    template = deployment()["spec"]["template"]
    template["spec"]["restartPolicy"] = "Never"
    job = {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "a"}, "spec": {"template": template}}
    template["spec"]["nodeSelector"] = {"no": "node"}
    flags = {"pulumi.com/replaceUnready": "true", "pulumi.com/skipAwait": "true"}
    resource = plugin.create(annotated(job, flags))
    eventually(lambda: api.get("Job", "a")["status"].get("active"))
    assert resource.diff()["changes"] == "DIFF_NONE"
    api.patch("Job", "a", {"spec": {"activeDeadlineSeconds": 1}})
    eventually(lambda: api.get("Job", "a")["status"].get("conditions"))
    diff = resource.diff()
    assert diff["replaces"] == ['metadata.annotations["pulumi.com/replaceUnready"]']
    assert diff["deleteBeforeReplace"]


@pytest.mark.parametrize("shape", ["inputs-and-live", "no-inputs", "no-manager", "not-normalised"])
def test_older_state_opens(plugin, api, shape):
    def program(**labels):
        return labelled(
            {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "a"}, "stringData": {"k": "v"}}, **labels
        )

    resource = plugin.create(program(a="1"))
    live = {key: value for key, value in resource.outputs.items() if not key.startswith("__")}
    live["metadata"] = api.get("Secret", "a")["metadata"]
    raw = program(a="1") | {"metadata": resource.inputs["metadata"] | {"resourceVersion": "1"}}
    resource.outputs = {
        "inputs-and-live": {"inputs": resource.inputs, "live": live},
        "no-inputs": live,
        "no-manager": live | {"__inputs": resource.inputs},
        "not-normalised": resource.outputs | {"__inputs": raw},
    }[shape]
    assert resource.diff()["changes"] == "DIFF_NONE"
    old = resource.outputs
    assert resource.refresh().diff()["changes"] == "DIFF_NONE"
    resource.outputs = old
    resource.update(program(b="2"))
    assert labels(api, "Secret", "a") == {"b": "2"}
    assert resource.outputs["__initialApiVersion"] == "v1"
    resource.outputs = old
    resource.delete()
    assert api.get("Secret", "a") is None


def test_a_refused_update_of_state_that_names_no_manager_does_not_block_the_next(plugin, api):
    resource = plugin.create(deployment(replicas=0))
    del resource.outputs["__fieldManager"]
    with pytest.raises(RpcFailure, match="Invalid value: -1"):
        resource.update(deployment(replicas=-1))
    resource.update(deployment(replicas=0, image="localhost/web:2"))
    assert api.get("Deployment", "web")["spec"]["template"]["spec"]["containers"][0]["image"] == "localhost/web:2"
