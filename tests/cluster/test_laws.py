"""The four laws of an update (docs/resources.md), in seeded histories of each kind.

A history mixes edits of the program with a webhook, a controller and kubectl at work. What the object should be comes
from the server: a dry run that creates the same program under another name.
"""

import copy
import os
import random
import re
import secrets

import pytest

from cluster.kinds import CASES, CLAIM, ONCE, changed, on
from harness import ApiError, RpcFailure, eventually, reveal
from harness.manifests import definition, of_kind
from harness.webhook import mutate

SEED = os.environ.get("TEST_LAWS_SEED", "1")
STEPS = int(os.environ.get("TEST_LAWS_STEPS", "4"))

TOLERATION = {"key": "injected", "operator": "Exists"}
EVENT = {"reason": "Tested", "type": "Normal"}
RESTARTED = "kubectl.kubernetes.io/restartedAt"
PARTS = {"type": "array", "items": {"type": "object", "properties": {"name": {"type": "string"}}, "required": ["name"]}}
WIDGET = {
    "size": {"type": "integer"},
    "colour": {"type": "string", "default": "grey"},
    "filled": {"type": "string"},
    "parts": PARTS | {"x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["name"]},
    "steps": PARTS,
}
ATTACHMENT = {"attacher": "a.test", "nodeName": "absent", "source": {"persistentVolumeName": "absent"}}
MORE = [
    ("v1/ConfigMap", {"data": {"a": "1"}}, {"data.a": "2", "data.b": ""}),
    ("v1/Secret", {"data": {"a": "MQ=="}}, {"data.a": "Mg==", "type": "example.com/a"}),
    ("v1/Pod", {"spec": ONCE["spec"]}, {"spec.hostname": "h"}),
    ("v1/PersistentVolumeClaim", {"spec": CLAIM | {"storageClassName": "rewritten"}}, {}),
    ("v1/Namespace", {}, {}),
    ("v1/Event", EVENT | {"involvedObject": {"namespace": "{namespace}"}}, {"message": "m"}),
    (
        "events.k8s.io/v1/Event",
        EVENT
        | {"action": "Test", "reportingController": "a.test/a", "reportingInstance": "a"}
        | {"eventTime": "2026-01-01T00:00:00.000000Z", "regarding": {"namespace": "{namespace}"}},
        {},
    ),
    ("storage.k8s.io/v1/VolumeAttachment", {"spec": ATTACHMENT}, {}),
    ("networking.k8s.io/v1/IPAddress", {"spec": {"parentRef": {"group": "a.test", "resource": "as", "name": "a"}}}, {}),
    (
        "apiextensions.k8s.io/v1/CustomResourceDefinition",
        {"spec": definition("{name}.test")["spec"]},
        {"spec.names.categories": ["tested"]},
    ),
    (
        "{namespace}.test/v1/Widget",
        {"spec": {"size": 1}},
        {"spec.size": 2, "spec.colour": "red", "spec.parts": [{"name": "a"}], "spec.steps": [{"name": "a"}]},
    ),
]
#: Other tests would meet a node, an address range or an API that is not real.
DISRUPTIVE = [
    ("v1/Node", {"spec": {"unschedulable": True}}, {"spec.providerID": "test://a"}),
    ("networking.k8s.io/v1/ServiceCIDR", {"spec": {"cidrs": ["198.51.100.0/28"]}}, {}),
    (
        "apiregistration.k8s.io/v1/APIService",
        {"spec": {"group": "{name}.test", "version": "v1", "groupPriorityMinimum": 1, "versionPriority": 1}},
        {"spec.versionPriority": 2},
    ),
]
NAMES = {"CustomResourceDefinition": "widgets.{name}.test", "APIService": "v1.{name}.test"}
POD_CHANGES = {
    "serviceAccountName": "default",
    "volumes": [{"name": "a"}, {"name": "b", "configMap": {"name": "b"}}],
    "tolerations": [{"key": "own", "operator": "Exists"}],
}
EXTRA_CHANGES = {
    "Deployment": {"spec.strategy": {"type": "Recreate"}},
    "StatefulSet": {"spec.updateStrategy": {"type": "OnDelete"}},
    "NetworkPolicy": {"spec.egress": [{"ports": [{"port": 53}]}]},
}
SCALABLE = {"Deployment", "ReplicaSet", "ReplicationController", "StatefulSet"}
RESTARTABLE = {"DaemonSet", "Deployment", "StatefulSet"}
#: What the server allocates for each object and then keeps, and what the node controller writes.
ALLOCATED = {"clusterIP", "clusterIPs", "ipFamilyPolicy", "nodePort", "healthCheckNodePort", "taints"}
REQUESTER = {"username", "uid", "groups", "extra"}


def pod_spec(manifest):
    spec = manifest.get("spec", manifest)
    spec = spec.get("jobTemplate", {}).get("spec", spec)
    return spec if manifest["kind"] == "Pod" else spec.get("template", {}).get("spec")


def admit(manifest, operation):
    annotations = manifest["metadata"].setdefault("annotations", {})
    annotations |= {"injected": "yes", "rewritten": annotations.get("rewritten", "").upper()}
    if manifest["kind"] == "PersistentVolumeClaim" and manifest["spec"].get("storageClassName") == "rewritten":
        manifest["spec"]["storageClassName"] = "gold" if operation == "CREATE" else "rewritten"
    pod = pod_spec(manifest)
    if pod and (operation == "CREATE" or manifest["kind"] not in ("Job", "Pod")):
        if all(container["name"] != "sidecar" for container in pod["containers"]):
            pod["containers"].insert(0, {"name": "sidecar", "image": "localhost/web:2"})
        for container in pod["containers"]:
            container["image"] = container["image"].replace(
                "localhost/", "localhost/mirror-", "mirror" not in container["image"]
            )
        if TOLERATION not in pod.setdefault("tolerations", []):
            pod["tolerations"].insert(0, TOLERATION)


@pytest.fixture(scope="module")
def admitted(module_sandbox):
    """The labels of the objects that the webhook sees."""
    schema = {"type": "object", "properties": {"spec": {"type": "object", "properties": WIDGET}}}
    module_sandbox.own(definition(f"{module_sandbox.namespace}.test", schema=schema))
    eventually(lambda: module_sandbox.api.serves(f"{module_sandbox.namespace}.test/v1/Widget"))
    return mutate(module_sandbox, admit)


@pytest.fixture(scope="module", params=[True, False], ids=["server-side", "client-side"])
def provider(request, module_sandbox):
    return module_sandbox.plugin(enableServerSideApply=request.param)


def filled_in(value, **names):
    if isinstance(value, dict):
        return {key: filled_in(item, **names) for key, item in value.items()}
    return value.format(**names) if isinstance(value, str) else value


def leaves(value, path=()):
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from leaves(item, (*path, key))
    else:
        yield path, value


class History:
    def __init__(self, sandbox, provider, labels, case, chance):
        self.sandbox, self.api, self.provider, self.chance = sandbox, sandbox.api, provider, chance
        self.kind, self.body, changes = case
        self.kind = self.kind.format(namespace=sandbox.namespace)
        self.short = self.kind.rpartition("/")[2]
        self.changes = changes | EXTRA_CHANGES.get(self.short, {}) | {"metadata.labels.extra": "1"}
        if self.short in SCALABLE | RESTARTABLE:
            self.changes |= {f"spec.template.spec.{key}": value for key, value in POD_CHANGES.items()}
        self.labels, self.chosen, self.log = labels, set(), []
        self.token, self.twin_token = (f"laws-{secrets.token_hex(4)}" for _ in range(2))
        self.create()

    def program(self, chosen, token):
        name = NAMES.get(self.short, "{name}").format(name=token)
        if self.short == "IPAddress":
            name = f"2001:db8::1:{int(token[5:9], 16):x}:{int(token[9:], 16):x}"
        body = filled_in(copy.deepcopy(self.body), name=token, namespace=self.sandbox.namespace)
        if self.short in SCALABLE:
            del body["spec"]["replicas"]
        annotations = {"pulumi.com/skipAwait": "true", "pulumi.com/deletionPropagationPolicy": "background"}
        metadata = {"name": name, "labels": self.labels | {"own": "1"}, "annotations": annotations | {"rewritten": "a"}}
        manifest = of_kind(self.kind, **body) | {"metadata": metadata}
        for path in sorted(chosen):
            manifest = changed(manifest, path, self.changes[path])
        return manifest

    def create(self):
        self.resource = self.provider.create(self.program(self.chosen, self.token))
        self.sandbox.delete_later(self.kind, self.resource.name)
        #: What others have written, which no update may touch.
        self.theirs = {}

    def write(self, manager, patch, **options):
        self.log.append((manager, patch))
        self.api.patch(self.kind, self.resource.name, patch, manager=manager, **options)
        self.theirs |= dict(leaves(patch))

    def others_work(self, step):
        self.write("operator", {"metadata": {"annotations": {f"filled-{step}": "x"}}})
        actions = [("kubectl-edit", {"metadata": {"labels": {f"by-hand-{step}": "x"}}}, {})]
        if self.short == "Widget":
            actions.append(("operator", {"spec": {"filled": f"{step}"}}, {}))
        if self.short in SCALABLE:
            actions.append(("kubectl", {"spec": {"replicas": 0}}, {"subresource": "scale"}))
        if self.short in RESTARTABLE:
            restart = {"spec": {"template": {"metadata": {"annotations": {RESTARTED: f"{step}"}}}}}
            actions.append(("kubectl-rollout", restart, {}))
        for manager, patch, options in actions:
            if self.chance.random() < 0.6:
                self.write(manager, patch, **options)

    def drift(self):
        """Someone changes what the program sets. That is an update, whatever the kind."""
        patch = {"metadata": {"labels": {"own": self.chance.choice(["edited", None])}}}
        if self.short in ("ConfigMap", "Secret"):
            patch["data"] = {"a": self.chance.choice(["Mw==", None])}
        self.log.append(("drift", patch))
        self.api.patch(self.kind, self.resource.name, patch, manager="kubectl-edit")
        diff = self.resource.refresh().diff()
        assert diff["changes"] == "DIFF_SOME" and "replaces" not in diff, "law 4"
        self.resource.update()

    def edit_program(self):
        toggled = self.chance.sample(sorted(self.changes), min(self.chance.randint(1, 3), len(self.changes)))
        chosen = self.chosen ^ set(toggled)
        try:
            self.twin(chosen)
        except ApiError as error:
            assert error.status == 422, "each change is valid, but not each combination"
            return
        program = self.program(chosen, self.token)
        self.log.append(("program", sorted(chosen)))
        diff = self.resource.diff(program)
        assert diff["changes"] == "DIFF_SOME"
        for path in diff["detailedDiff"]:
            assert any(path.startswith(it) or it.startswith(path) for it in toggled), "law 1"
        if "replaces" in diff:
            self.resource.delete()
            eventually(lambda: self.api.get(self.kind, program["metadata"]["name"]) is None)
            self.chosen = chosen
            return self.create()
        try:
            self.resource.preview(program)
        except RpcFailure as failure:
            assert "so it is not replaced unasked" in failure.text
            return
        self.resource.update(program)
        self.chosen = chosen

    def twin(self, chosen):
        manifest = self.program(chosen, self.twin_token)
        return self.api.request("POST", self.api.path(self.kind), manifest, dryRun="All")

    def substance(self, stored, token):
        """Its fields, without those that are different in each object."""
        own = {key: stored["metadata"][key] for key in ("labels", "annotations")}
        fields = dict(leaves(stored | {"metadata": own, "status": {}}))
        for path, value in list(fields.items()):
            is_bookkeeping = path[0] == "metadata" and re.search(r"kubernetes\.io/|deprecated\.", path[-1])
            is_requester = self.short == "CertificateSigningRequest" and REQUESTER & set(path)
            if is_bookkeeping or is_requester or ALLOCATED & set(path):
                del fields[path]
            elif isinstance(value, str):
                fields[path] = value.replace(stored["metadata"]["uid"], "").replace(token, "")
        return fields

    def assert_laws(self):
        assert self.resource.diff()["changes"] == "DIFF_NONE", "law 1"
        live = self.api.get(self.kind, self.resource.name)
        found, wanted = self.substance(live, self.token), self.substance(self.twin(self.chosen), self.twin_token)
        assert {path: found.get(path) for path in self.theirs} == self.theirs, "law 2"
        assert found == wanted | self.theirs, "laws 2 and 3"
        if self.chance.random() < 0.5:
            self.log.append("refresh")
            assert self.resource.refresh().diff()["changes"] == "DIFF_NONE", "law 1"
            assert reveal(self.resource.inputs) == reveal(self.resource.check()), "law 1"


def cases():
    for case in CASES + MORE + DISRUPTIVE:
        marks = [pytest.mark.disruptive] if case in DISRUPTIVE else []
        yield pytest.param(case, id=case[0].rpartition("/")[2], marks=marks)


@pytest.mark.parametrize("case", list(cases()))
def test_the_laws_hold(module_sandbox, provider, admitted, case, request):
    chance = random.Random(f"{SEED} {request.node.name.partition('@')[0]}")
    case = (*case[:2], on(module_sandbox.cluster, case[0], case[2]), *case[3:])
    history = History(module_sandbox, provider, admitted, case, chance)
    try:
        history.assert_laws()
        for step in range(STEPS):
            history.others_work(step)
            history.drift() if chance.random() < 0.25 else history.edit_program()
            history.assert_laws()
    finally:
        print(*history.log, sep="\n")
        history.api.delete(history.kind, history.resource.program["metadata"]["name"])


def test_each_kind_that_the_cluster_stores_has_a_case(api):
    covered = {kind for kind, *_ in CASES + MORE + DISRUPTIVE}
    groups = [group["preferredVersion"]["groupVersion"] for group in api.request("GET", "/apis")["groups"]]
    built_in = [group for group in groups if re.fullmatch(r"([a-z]+|.*(?<!metrics)\.k8s\.io)/v\d+", group)]
    # Another test's Gateway API comes and goes meanwhile.
    for version in ["v1", *(group for group in built_in if "gateway" not in group)]:
        for resource in api.request("GET", "/api/v1" if version == "v1" else f"/apis/{version}")["resources"]:
            if {"create", "patch"} <= set(resource["verbs"]) and "/" not in resource["name"]:
                assert f"{version}/{resource['kind']}" in covered
