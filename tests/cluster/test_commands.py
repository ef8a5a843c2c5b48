"""The `explain` and `wait` subcommands."""

import json
import signal
import subprocess

import pytest

from cluster.broken import manifest, steady
from harness import config_map, deployment, eventually, service
from harness.holding import held_deployment, release
from harness.manifests import definition
from harness.paths import PROVIDER, environment

GATE = 'scheduling gate "example.com/hold" holds the Pod back (1 Pod)'
ADVICE = "check the controller that removes that gate"


@pytest.fixture
def run(sandbox):
    def run(*arguments, **options):
        done = sandbox.run(PROVIDER, *arguments, **options)
        return done.returncode, steady(done.stdout, sandbox.namespace), steady(done.stderr, sandbox.namespace)

    return run


@pytest.fixture
def start_waiting(sandbox):
    """Starts `wait`, and returns once its progress has some text."""

    def start(*arguments, until_said):
        env = environment(sandbox.directory, {"KUBECONFIG": sandbox.deployer.kubeconfig})
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        process = sandbox.enter_context(subprocess.Popen([PROVIDER, "wait", *arguments], env=env, text=True, **pipes))
        sandbox.callback(process.kill)
        assert any(until_said in line for line in process.stderr)
        return process

    return start


def held(api):
    api.apply(held_deployment())
    eventually(lambda: api.list("Pod") and api.get("Deployment", "web")["status"].get("updatedReplicas"))


def test_explain_answers_in_text_and_json_and_only_reads(run, api, deployer, namespace):
    held(api)
    headline = "Deployment shop/web is not ready: 0 of 1 Pod is available"
    assert run("explain", "deploy/web") == (1, f"{headline}\n  cause: {GATE}\n  next:  {ADVICE}", "")

    code, answer, _ = run("explain", "deploy/web", "-o", "json")
    identity = {"apiVersion": "apps/v1", "kind": "Deployment", "namespace": "shop", "name": "web"}
    causes = [{"cause": GATE, "log": [], "next": ADVICE}]
    assert code == 1
    assert json.loads(answer) == identity | {"state": "notReady", "message": headline, "causes": causes, "notes": []}
    assert {request.verb for request in deployer.requests()} == {"get", "list"}


def test_kinds_are_named_as_in_kubectl(run, sandbox, api, namespace):
    api.apply(deployment(replicas=0))
    crd = definition(f"{namespace}.example.com")
    crd["spec"]["names"]["shortNames"] = ["wdg"]
    sandbox.own(crd)
    eventually(lambda: api.serves(f"{namespace}.example.com/v1/Widget"))
    ready = {"conditions": [{"type": "Ready", "status": "True"}]}
    api.apply(manifest(f"{namespace}.example.com/v1", "Widget", "first", status=ready))

    kinds = ["Deployment", "deployments", "deploy", "deployment.apps", "deployments.v1.apps"]
    targets = [*(f"{kind}/web" for kind in kinds), f"wdg.{namespace}.example.com/first", f"ns/{namespace}"]
    code, answers, _ = run("wait", "--quiet", *targets)
    expected = ["Deployment shop/web is ready"] * len(kinds) + ["Namespace shop is ready", "Widget shop/first is ready"]
    assert (code, sorted(answers.splitlines())) == (0, expected)


def test_each_way_of_failing_has_its_exit_code(run, sandbox):
    assert run("explain", "deploy/absent") == (4, "", "error: Deployment shop/absent does not exist")
    # A kind without a group is looked for in every group, so this is one that no test defines.
    assert run("explain", "unheard/web") == (4, "", 'error: unheard/web: the cluster has no kind "unheard"')
    code, _, error = run("explain", "deploy/web", "--context", "absent")
    assert code == 5 and 'no context "absent"' in error
    code, _, error = run("explain", "deploy/web", "--as", "nobody")
    assert code == 5 and 'User "nobody" cannot get' in error
    for arguments, complaint in [
        (["explain", "deploy", "svc/web"], "expected KIND/NAME"),
        (["explain", "deploy", "web", "-A"], "use -n in place of -A"),
        (["wait", "--stack", "dev", "--context", "other"], "cannot be used with"),
        (["wait"], "<KIND/NAME>"),
        (["wait", "deploy/web", "--timeout", "soon"], "such as 90s"),
        (["wait", "deploy/web", "--for", "ready?"], "condition="),
    ]:
        code, _, error = run(*arguments)
        assert code == 2 and complaint in error
    for command in ("explain", "wait"):
        code, help, _ = run(command, "--help")
        assert code == 0 and "--kubeconfig" in help and "Exit codes" in help


def test_flags_choose_the_kubeconfig_and_the_namespace(run, cluster, api, namespace):
    api.apply(config_map())
    flags = ["--kubeconfig", cluster.kubeconfig, "-n", namespace]
    assert run("explain", "cm/settings", *flags, env={"KUBECONFIG": "absent"}) == (
        0,
        "ConfigMap shop/settings is ready",
        "",
    )


def test_explain_passes_on_the_warnings_about_a_ready_object(run, api, namespace):
    api.apply(service(selector={"app": namespace}))
    code, answer, _ = run("explain", "svc/web")
    assert (code, answer.splitlines()) == (
        0,
        [
            "Service shop/web is ready",
            '  note:  no Pod in namespace "shop" matches the selector app=shop. Are its Pods yet to be created? '
            "(next: kubectl -n shop get pods --show-labels)",
        ],
    )


def test_wait_shows_progress_and_ends_when_all_are_ready(start_waiting, api, namespace):
    held(api)
    api.apply(config_map())
    process = start_waiting("deploy/web", "cm/settings", until_said=GATE)
    release(api)
    assert (
        steady(process.communicate()[0], namespace) == "ConfigMap shop/settings is ready\nDeployment shop/web is ready"
    )
    assert process.returncode == 0


def test_wait_times_out_and_answers_for_every_object(run, api):
    held(api)
    api.apply(config_map())
    code, answers, _ = run("wait", "deploy/web", "cm/settings", "cm/absent", "--timeout", "1s", "-o", "json")
    assert (code, [answer["state"] for answer in json.loads(answers)]) == (4, ["timedOut", "ready", "notFound"])


def test_an_interrupted_wait_gives_the_cause(start_waiting, api):
    held(api)
    process = start_waiting("deploy/web", until_said=GATE)
    process.send_signal(signal.SIGINT)
    assert f"\n  cause: {GATE}\n" in process.communicate()[0]
    assert process.returncode == 130


def test_wait_can_fail_fast(run, api):
    manifest = deployment("refused")
    manifest["spec"]["template"]["spec"]["serviceAccountName"] = "absent"
    api.apply(manifest)
    code, answer, _ = run("wait", "deploy/refused", "--fail-fast", "--timeout", "8s")
    assert code == 3 and 'ServiceAccount "absent" does not exist' in answer


def test_wait_for_an_expression_and_for_deletion(run, start_waiting, api, namespace):
    api.apply(config_map(stage="one") | {"metadata": {"name": "settings", "finalizers": ["example.com/hold"]}})
    assert run("wait", "cm/settings", "--for", "jsonpath={.data.stage}=one")[0] == 0
    api.delete("ConfigMap", "settings")
    code, answer, _ = run("explain", "cm/settings")
    assert code == 1 and 'it is held by finalizer "example.com/hold"' in answer

    process = start_waiting("cm/settings", "cm/absent", "--for", "delete", until_said="deletion")
    api.patch("ConfigMap", "settings", {"metadata": {"finalizers": None}})
    answers = steady(process.communicate()[0], namespace)
    assert (process.returncode, answers) == (0, "ConfigMap shop/absent is deleted\nConfigMap shop/settings is deleted")
