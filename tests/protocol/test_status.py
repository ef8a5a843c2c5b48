"""What `status` says of a project's stacks. Their states are imported, so that no cluster is needed."""

import json
import shutil
import subprocess

import pytest

from harness.paths import HELM3, PROVIDER, TOOLS
from harness.stack import Stack
from harness.values import SECRET, SIGNATURE

CANARY = "made-up-canary"
HIDDEN = {SIGNATURE: SECRET, "plaintext": json.dumps(CANARY)}
RELEASE, CHART, DIRECTORY = "helm.sh/v3:Release", "helm.sh/v4:Chart", "kustomize/v2:Directory"


def urn(type, name):
    return f"urn:pulumi:dev::test::{type}::{name}"


def provider(name, version, **inputs):
    type = "pulumi:providers:kubernetes"
    return {"urn": urn(type, name), "type": type, "custom": True, "id": "1", "inputs": inputs | {"version": version}}


def resource(type, name, inputs, outputs=None, by="default_4_32_0", parent=None):
    own = f"kubernetes:{type}"
    return {
        "urn": urn(f"kubernetes:{parent[0]}${own}" if parent else own, name),
        "type": own,
        "custom": True,
        "id": name,
        "inputs": inputs,
        "outputs": inputs | (outputs or {}),
        "provider": urn("pulumi:providers:kubernetes", by) + "::1",
    } | ({"parent": urn(f"kubernetes:{parent[0]}", parent[1])} if parent else {})


def component(type, name, data):
    head = {"urn": urn(f"kubernetes:{type}", name), "type": f"kubernetes:{type}", "custom": False}
    return [head, resource("core/v1:ConfigMap", f"{name}:a", {"data": data}, parent=(type, name))]


def workload(name, annotations=None, **container):
    spec = {"template": {"spec": {"containers": [{"name": "main", **container}]}}}
    return resource("apps/v1:Deployment", name, {"metadata": {"annotations": annotations or {}}, "spec": spec})


def typed(kind, name, annotations=None, **body):
    api_version, _, short = kind.rpartition("/")
    inputs = {"apiVersion": api_version, "kind": short, "metadata": {"name": name, "annotations": annotations or {}}}
    return resource(f"{api_version if '/' in api_version else 'core/v1'}:{short}", name, inputs | body)


OPTED_OUT = {f"pulumi.com/{key}": "false" for key in ("rollOnConfigChange", "expandVolumes", "replaceUnready")}
CLAIMING = {"volumeClaimTemplates": [{}]}
DIGESTED = {"versions": [{"schema": {"openAPIV3Schema": {"description": "Left out of the outputs. sha256:0"}}}]}
CRD = {"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "spec": DIGESTED}
STATE = [
    provider("default_4_32_0", "4.32.0"),
    provider("old", "4.24.1"),
    provider("decided", "4.24.1", upsertExistingObjects="false"),
    provider("client-side", "4.24.1", enableServerSideApply="false"),
    provider("between", "4.29.0"),
    resource(RELEASE, "dropping", {"chart": "repo/a", "values": {"password": HIDDEN}}, by="between"),
    resource(RELEASE, "allowing", {"chart": "repo/a", "allowNullValues": True}, by="old"),
    resource(RELEASE, "failed", {"chart": "repo/a", "recreatePods": True}, {"status": {"status": "failed"}}),
    resource(RELEASE, "local", {"chart": "./a"}, {"status": {"status": "deployed"}}),
    resource("core/v1:ConfigMap", "exposed", {"data": {"a": HIDDEN}}, {"data": {"a": CANARY}}),
    resource("core/v1:ConfigMap", "hidden", {"data": {"a": HIDDEN}}, {"data": HIDDEN}),
    resource("apiextensions.k8s.io/v1:CustomResourceDefinition", "widgets", CRD),
    workload("unprobed"),
    workload("probed", readinessProbe={}),
    workload("skipped", {"pulumi.com/skipAwait": "true"}),
    typed("v1/Secret", "named", data=HIDDEN),
    typed("v1/ConfigMap", "replaced", OPTED_OUT),
    typed("v1/ConfigMap", "automatic", {"pulumi.com/autonamed": "true"}),
    typed("apps/v1/StatefulSet", "claiming", spec=CLAIMING | {"replicas": 3}),
    typed("apps/v1/StatefulSet", "decided", OPTED_OUT, spec=CLAIMING | {"replicas": 1}),
    typed("batch/v1/Job", "rerun", {"pulumi.com/replaceUnready": "true"}),
    typed("batch/v1/Job", "once"),
    typed("v1/Service", "misspelt", spec={"prots": []}),
    typed("v1/Service", "sound", spec=HIDDEN),
    *component(CHART, "unmarked", {"a": CANARY}),
    *component(CHART, "marked", {"a": HIDDEN}),
    *component(DIRECTORY, "overlay", {}),
]


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    stack = Stack(tmp_path_factory.mktemp("status")).program("")
    stack.load(STATE)
    return stack


@pytest.fixture
def status(stack, tmp_path):
    """Runs with only the given programs on PATH. Returns the resources' names by what is said of them."""

    def run(*programs, exits=0, **env):
        for program in (TOOLS / "bin/pulumi", TOOLS / "bin/pulumi-language-python", *programs):
            (tmp_path / program.name).unlink(missing_ok=True)
            (tmp_path / program.name).symlink_to(program)
        variables = stack.env | {"PATH": str(tmp_path)} | env
        done = subprocess.run([PROVIDER, "status"], cwd=stack.directory, env=variables, capture_output=True, text=True)
        assert done.returncode == exits, done.stdout + done.stderr
        assert CANARY not in done.stdout + done.stderr
        notes = [note.splitlines() for note in done.stdout.split("\n\nStack dev: ")[1:]]
        return {text: [line.split()[1] for line in lines] for text, *lines in notes}

    return run


def named(notes, words):
    return [name for text, names in notes.items() if words in text for name in names]


def test_each_difference_names_the_resources_that_it_applies_to(status):
    notes = status(HELM3, TOOLS / "bin/kustomize")
    expected = {
        "before 4.29": ["old"],
        "before 4.30": ["dropping"],
        "have a secret input": ["exposed"],
        "are given a secret value": ["unmarked"],
        "not `deployed`": ["failed"],
        "local chart": ["local"],
        "puts it back": ["dropping", "allowing", "failed", "local"],
        "without a readiness probe": ["unprobed"],
        "New data no longer replaces": ["named"],
        "A larger claim template": ["claiming"],
        "stuck on an older revision": ["claiming"],
        "only once they have failed": ["rerun"],
        "When an upgrade changes a ConfigMap": ["dropping", "allowing", "failed", "local"],
        "keep their count": ["claiming"],
        "a field that their kind lacks": ["misspelt"],
    }
    assert {words: named(notes, words) for words in expected} == expected
    assert len(notes) == len(expected)


def test_a_missing_helm_or_kustomize_fails(status):
    notes = status(exits=1)
    assert named(notes, "error: Helm charts need Helm") == [
        "dropping",
        "allowing",
        "failed",
        "local",
        "unmarked",
        "marked",
    ]
    assert named(notes, "error: building a kustomization needs Kustomize") == ["overlay"]


def test_another_helm_is_named_and_the_setting_counts_before_any_update(stack, status):
    stack.configure({"kubernetes:helmPath": "./helm3"})
    (stack.directory / "helm3").symlink_to(HELM3)
    try:
        notes = status(TOOLS / "bin/helm", TOOLS / "bin/kubectl")
        assert named(notes, "on Helm 4") == ["dropping", "allowing"], "these have explicit providers"
    finally:
        stack.configure({"kubernetes:helmPath": None})
    assert "failed" in named(status(), "on Helm 4")


def test_going_back_names_the_crds_and_the_command(stack, status):
    stack.under(TOOLS / "bin/helm")
    try:
        assert named(status(HELM3, TOOLS / "bin/kustomize", exits=1), "pulumi refresh --target") == ["widgets"]
    finally:
        stack.under(PROVIDER)


def test_helm_counts_where_the_provider_that_pulumi_loads_will_look(stack, status, tmp_path_factory):
    folder = tmp_path_factory.mktemp("archive")
    (folder / "helm").symlink_to(HELM3)
    stack.under(shutil.copy(PROVIDER, folder / PROVIDER.name))
    try:
        assert named(status(TOOLS / "bin/kustomize"), "Helm") == []
    finally:
        stack.under(PROVIDER)
