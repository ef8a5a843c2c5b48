"""One object under two resources: another API version, a rename, and a replacement that the user demands."""

import pytest

from charts import CONFIG_GROUP, construct, write_files
from harness import RpcFailure, config_map, deployment, eventually
from harness.manifests import definition, of_kind
from harness.review import review


def two_versions(group):
    crd = definition(group)
    [stable] = crd["spec"]["versions"]
    crd["spec"]["versions"].append(stable | {"name": "v1beta1", "storage": False})
    return crd


def database(image="localhost/web:1"):
    claim = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    manifest = deployment("db", image, replicas=0) | {"kind": "StatefulSet"}
    manifest["spec"] |= {"serviceName": "db", "volumeClaimTemplates": [{"metadata": {"name": "data"}, "spec": claim}]}
    return manifest


def test_a_child_has_an_alias_for_each_other_version_of_its_kind(sandbox, plugin, api, namespace):
    served, shipped = f"a.{namespace}.test", f"b.{namespace}.test"
    sandbox.own(two_versions(served))
    eventually(lambda: all(api.serves(f"{served}/{version}/Widget") for version in ("v1", "v1beta1")))
    objects = [of_kind(f"{served}/v1/Widget", "served"), of_kind(f"{shipped}/v1/Widget", "shipped"), config_map()]
    objects += [two_versions(shipped), of_kind("policy/v1/PodDisruptionBudget", "budget")]
    children = construct(plugin, CONFIG_GROUP, {"objs": objects}).children

    def types(name):
        return [it["spec"]["type"] for it in children[name].get("aliases", []) if "type" in it["spec"]]

    assert types("served") == [f"kubernetes:{served}/v1beta1:Widget"]
    assert types("shipped") == [f"kubernetes:{shipped}/v1beta1:Widget"]
    assert types("budget") == ["kubernetes:policy/v1beta1:PodDisruptionBudget"]
    assert types("settings") == []


PROGRAM = """
app = k8s.yaml.v2.ConfigFile("app", file="app.yaml")
k8s.apiextensions.CustomResource(
    "plain", api_version=api_version, kind="Widget", metadata={"name": "plain"}, spec=spec,
    opts=pulumi.ResourceOptions(depends_on=[app]),
)
k8s.yaml.ConfigFile("older", file="older.yaml", opts=pulumi.ResourceOptions(depends_on=[app]))
upserting = pulumi.ResourceOptions(provider=k8s.Provider("upserting", upsert_existing_objects=True))
k8s.apps.v1.StatefulSet(database_name, metadata=database["metadata"], spec=database["spec"], opts=upserting)
"""


def test_objects_move_to_another_version_or_name_and_go_before_their_operator(sandbox, stack, api, namespace):
    group, home = f"{namespace}.test", f"{namespace}-system"
    sandbox.delete_later("CustomResourceDefinition", f"widgets.{group}")
    sandbox.delete_later("Namespace", home)

    def program(version, spec, database_name, image):
        operator, widget = deployment("operator", replicas=0), of_kind(f"{group}/{version}/Widget", "child", spec=spec)
        operator["metadata"]["namespace"] = widget["metadata"]["namespace"] = home
        bundle = [of_kind("v1/Namespace", home), two_versions(group), operator, widget]
        older = widget | {"metadata": {"name": "older", "namespace": namespace}}
        write_files(stack.directory, {"app.yaml": bundle, "older.yaml": older})
        variables = {"api_version": f"{group}/{version}", "spec": spec, "database_name": database_name}
        stack.program(PROGRAM, database=database(image), **variables)

    def widgets():
        return api.list(f"{group}/v1/Widget", "*")

    def uids():
        return {it["metadata"]["uid"] for it in [*widgets(), api.get("StatefulSet", "db")]}

    program("v1beta1", {"size": 1, "dropped": True}, "db", "localhost/web:1")
    stack.up()
    before = uids()
    assert len(before) == 4

    program("v1", {"size": 2}, "renamed", "localhost/web:2")
    assert review(stack).findings == []
    moved = stack.up()
    assert [step for step, name in moved.steps if name == f"app:{home}/child"] == ["update"]
    assert uids() == before and [it["spec"] for it in widgets()] == [{"size": 2}] * 3
    assert api.get("StatefulSet", "db")["spec"]["template"]["spec"]["containers"][0]["image"] == "localhost/web:2"
    stack.up("--refresh", "--expect-no-changes")

    order = [
        (kind, event[kind]["metadata"]["urn"].rpartition("/")[2])
        for event in stack.destroy().events
        for kind in ("resourcePreEvent", "resOutputsEvent")
        if kind in event
    ]
    assert order.index(("resOutputsEvent", "child")) < order.index(("resourcePreEvent", "operator"))
    assert api.get("StatefulSet", "db") is None


def test_a_taken_name_is_explained_by_who_has_the_object(stack, api):
    api.create(config_map("theirs"))
    stack.manifests({"before": config_map("a"), "replaced": config_map("b")}).up()
    state = stack.resources()
    stack.manifests({"after": config_map("a"), "replaced": config_map("b"), "new": config_map("theirs")})
    run = stack.up("--continue-on-error", "--replace", state["replaced"]["urn"], fails=True)
    assert f"this stack has it as {state['before']['urn']}" in run.errors("after")
    assert "that this resource is replacing" in run.errors("replaced")
    assert "deleteBeforeReplace" in run.errors("replaced")
    assert "this stack does not have it" in run.errors("new") and "alias" not in run.errors("new")
    assert api.get("ConfigMap", "a") and api.get("ConfigMap", "b")


def test_without_the_state_a_taken_name_claims_only_what_is_known(sandbox, plugin):
    plugin.create(config_map(), "first")
    with pytest.raises(RpcFailure, match='the resource "first" of this program declares it too'):
        plugin.create(config_map(), "second")
    with pytest.raises(RpcFailure, match=r"(?s)already exists in the cluster\.\n.*alias.*deleteBeforeReplace"):
        sandbox.plugin().create(config_map(), "second")


def test_an_upsert_takes_over_what_only_the_servers_defaults_make_differ(sandbox, plugin, api):
    rules = {"podSelector": {}, "ingress": [{"ports": [{"port": 80}]}]}
    for manifest in (database(), of_kind("networking.k8s.io/v1/NetworkPolicy", spec=rules)):
        uid = plugin.create(manifest).outputs["metadata"]["uid"]
        heir = sandbox.plugin(upsertExistingObjects=True).create(manifest, "heir")
        assert heir.outputs["metadata"]["uid"] == uid
    with pytest.raises(RpcFailure, match=r"image is owned by"):
        sandbox.plugin(upsertExistingObjects=True).create(database("localhost/web:2"), "stranger")
