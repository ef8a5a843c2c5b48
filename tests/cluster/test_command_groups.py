"""`explain` and `wait` on a namespace, a selector and a Helm release."""

import json

import pytest

from cluster.broken import deployment, manifest, steady
from harness import config_map, eventually, service
from harness.holding import held_deployment
from harness.paths import PROVIDER, TOOLS

CLAIM = {
    "accessModes": ["ReadWriteOnce"],
    "storageClassName": "",
    "volumeName": "absent",
    "resources": {"requests": {"storage": "1Gi"}},
}


@pytest.fixture(scope="module")
def shop(module_sandbox):
    """A release with one sound Deployment and one that waits, and beside it one that is stuck."""
    api, chart = module_sandbox.api, module_sandbox.directory / "chart"
    (chart / "templates").mkdir(parents=True)
    (chart / "Chart.yaml").write_text("apiVersion: v2\nname: site\nversion: 1.0.0\n")
    for index, object in enumerate([deployment("idle", replicas=0), held_deployment("held"), config_map()]):
        (chart / f"templates/{index}.yaml").write_text(json.dumps(object))
    installed = module_sandbox.run(TOOLS / "bin/helm", "install", "site", chart)
    assert installed.returncode == 0, installed.stderr
    api.delete("ConfigMap", "settings")
    api.apply(deployment("stuck", serviceAccountName="absent"))
    api.apply(service("outside", selector=None, type="ExternalName", externalName="example.com"))
    eventually(lambda: api.list("Pod") and "ReplicaFailure" in str(api.get("Deployment", "stuck")))

    def run(*arguments):
        done = module_sandbox.run(PROVIDER, *arguments)
        return done.returncode, steady(done.stdout + done.stderr, module_sandbox.namespace)

    return run


def headlines(text):
    return [line for line in text.splitlines() if line and not line.startswith(" ")]


def test_a_namespace_is_not_ready_while_something_in_it_is_not(shop, module_sandbox):
    code, text = shop("explain", f"ns/{module_sandbox.namespace}")
    assert code == 1 and 'cause: Pods are refused: ServiceAccount "absent" does not exist' in text
    assert headlines(text) == [
        "Namespace shop is not ready: 2 of its 4 objects are not",
        "Deployment shop/stuck is not ready: 0 of 1 Pod is available",
        "Deployment shop/held is not ready: 0 of 1 Pod is available",
    ]


def test_a_wait_answers_for_each_object_of_a_namespace(shop, module_sandbox):
    code, text = shop("wait", f"ns/{module_sandbox.namespace}", "--timeout", "1s", "--quiet", "-o", "json")
    [answer] = json.loads(text)
    assert (code, answer["kind"], answer["state"]) == (1, "Namespace", "timedOut")
    states = [(it["name"], it["state"]) for it in answer["objects"]]
    assert states == [("stuck", "timedOut"), ("held", "timedOut"), ("idle", "ready"), ("outside", "ready")]
    assert shop("wait", "-q", f"ns/{module_sandbox.namespace}", "--for", "jsonpath={.status.phase}=Active")[0] == 0


def test_a_selector_finds_a_workload_by_the_labels_of_its_pods(shop):
    code, text = shop("explain", "-l", "app in (stuck,held)")
    assert code == 1 and [line.split()[1] for line in headlines(text)[1:]] == ["shop/stuck", "shop/held"]
    assert shop("wait", "-l", "app=none") == (
        4,
        'error: LabelSelector/app=none: nothing in namespace "shop" matches it',
    )
    assert shop("wait", "-l", "app=none", "--for", "delete")[0] == 0


def test_targets_are_taken_as_kubectl_takes_them(shop):
    def names(*arguments):
        return [line.split()[1] for line in headlines(shop(*arguments)[1]) if line.startswith("Deployment")]

    assert shop("explain", "deploy", "idle") == shop("wait", "deploy", "idle") == (0, "Deployment shop/idle is ready")
    worst_first = ["shop/stuck", "shop/held", "shop/idle"]
    assert names("explain", "deploy", "idle", "held", "stuck") == worst_first
    assert names("explain", "deploy/idle", "deploy/held", "-l", "app=stuck") == worst_first
    assert names("explain", "deployments") == names("wait", "deploy,svc", "--timeout=1s", "-q") == worst_first[:2]
    code, text = shop("explain", "deploy/idle", "svc/outside", "-o", "json")
    assert (code, [it["name"] for it in json.loads(text)]) == (0, ["idle", "outside"])
    assert shop("explain", "web") == (4, 'error: List/web: the cluster has no kind "web"')
    assert headlines(shop("explain", "releases")[1])[0].startswith("Helm release shop/site is not ready")


def test_all_namespaces(shop, module_sandbox, sandbox):
    mark = {"test": module_sandbox.namespace}
    for each in (sandbox, module_sandbox):
        claim = manifest("v1", "PersistentVolumeClaim", "data", spec=CLAIM)
        claim["metadata"]["labels"] = mark
        each.api.apply(claim)
    for arguments in (["explain"], ["explain", "pvc"], ["wait", "pvc", "--timeout=1s", "-q"]):
        done = sandbox.run(PROVIDER, *arguments, "-A", "-l", f"test={mark['test']}")
        assert done.returncode == 1 and "in the cluster is not ready: 2 of its 2 objects" in done.stdout, done.stderr
    module_sandbox.api.delete("PersistentVolumeClaim", "data")
    eventually(lambda: not module_sandbox.api.get("PersistentVolumeClaim", "data"))
    done = sandbox.run(PROVIDER, "explain", "release", "-A")
    assert f"Helm release {module_sandbox.namespace}/site is not ready" in done.stdout


def test_a_release_stands_for_its_own_objects_and_misses_one_that_is_gone(shop):
    code, text = shop("explain", "release/site")
    assert code == 1 and headlines(text) == [
        "Helm release shop/site is not ready: 2 of its 3 objects are not",
        "ConfigMap shop/settings does not exist",
        "Deployment shop/held is not ready: 0 of 1 Pod is available",
    ]
    assert shop("wait", "release.helm.sh/site", "--timeout", "1s")[0] == 1
    assert shop("explain", "release/other") == (4, 'error: release/other: namespace "shop" has no such Helm release')


def test_kinds_that_may_not_be_listed_are_named(sandbox, limited, namespace):
    limited.grant(["get"], ["namespaces"], everywhere=True)
    done = sandbox.run(PROVIDER, "explain", f"ns/{namespace}", env={"KUBECONFIG": limited.kubeconfig})
    assert done.returncode == 0 and "note:  these could not be listed, and are not judged: " in done.stdout
