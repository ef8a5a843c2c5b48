"""`explain --stack` and `wait --stack`, on one stack with providers for two clusters."""

import json
import subprocess

import pytest

from charts import write_chart
from cluster.broken import deployment, job, shell, steady
from harness import config_map, eventually
from harness.holding import held_deployment
from harness.paths import PROVIDER
from harness.second_cluster import free_port

pytestmark = pytest.mark.containers

# Nothing but the stack's word makes this a secret.
WORD = "tangerine-walrus"
PROGRAM = """
def on(name, **inputs):
    return pulumi.ResourceOptions(provider=k8s.Provider(name, **inputs))

def named(name):
    return {"name": name, "annotations": {"pulumi.com/skipAwait": "true"}}

by_text = on("by-text", kubeconfig=pulumi.Output.secret(open("both").read()), context="b", namespace="elsewhere")
by_path = on("by-path", kubeconfig="both", context="a")
k8s.core.v1.ConfigMap("word", metadata=named("word"), data={"word": pulumi.Output.secret(word)})
k8s.batch.v1.Job("migrate", metadata=named("migrate"), spec=migrate["spec"])
k8s.apps.v1.Deployment("here", metadata=named("idle"), spec=idle["spec"])
k8s.core.v1.ConfigMap("there", metadata=named("word"), opts=by_text)
k8s.core.v1.ConfigMap("gone", metadata=named("gone"), opts=by_text)
k8s.core.v1.ConfigMap("file", metadata=named("file"), opts=on("files", render_yaml_to_directory="rendered"))
k8s.helm.v3.Release("site", name="site", chart="./chart", skip_await=True, opts=by_path)
"""


@pytest.fixture(scope="module")
def stack(module_sandbox, second_cluster):
    stack, there = module_sandbox.stack(), second_cluster.within("elsewhere")
    stack.write("both", second_cluster.kubeconfig(module_sandbox.deployer, "b").read_text())
    write_chart(stack.directory / "chart", [held_deployment("held"), config_map()])
    env = [{"name": "WORD", "valueFrom": {"configMapKeyRef": {"name": "word", "key": "word"}}}]
    migrate = job("migrate", {"command": shell("echo I saw $WORD; exit 3"), "env": env}, backoffLimit=0)
    stack.program(PROGRAM, word=WORD, migrate=migrate, idle=deployment("idle", replicas=0)).up()
    there.delete("ConfigMap", "gone")
    eventually(lambda: "BackoffLimitExceeded" in str(module_sandbox.api.get("Job", "migrate")))
    return stack


@pytest.fixture
def run(stack, module_sandbox):
    def run(*arguments, **variables):
        # From a folder below the project, where the path of the kubeconfig does not lead.
        options = {"cwd": stack.directory / "chart", "env": stack.env | variables}
        done = subprocess.run([PROVIDER, *arguments], capture_output=True, text=True, **options)
        assert WORD not in done.stdout + done.stderr
        return done.returncode, steady(done.stdout + done.stderr, module_sandbox.namespace)

    return run


def headlines(text):
    return [line for line in text.splitlines() if line and not line.startswith(" ")]


def test_each_resource_is_judged_in_its_own_cluster_and_the_worst_comes_first(run, stack, module_sandbox, tmp_path):
    (temporary := tmp_path / "tmp").mkdir()
    code, text = run("explain", "--stack", TMPDIR=str(temporary))
    whole, failed, gone, held = headlines(text)
    assert (code, whole) == (3, "Stack dev is not ready: 3 of its 6 resources are not")
    assert failed.startswith("Job shop/migrate has failed") and "I saw [secret]" in text
    assert gone == 'ConfigMap elsewhere/gone does not exist [provider "by-text"]'
    assert held.startswith("Deployment shop/held is not ready") and held.endswith(
        '[release "site", provider "by-path"]'
    )
    assert 'provider "files" renders to files' in text and not list(temporary.iterdir())


def test_a_wait_answers_for_each_resource(run, second_cluster):
    code, text = run("wait", "--stack", "dev", "--timeout", "1s", "--quiet", "-o", "json")
    [answer] = json.loads(text)
    found = {it["urn"].split("::")[-1]: it for it in answer["objects"]}
    states = {"migrate": "failed", "gone": "notFound", "site": "timedOut"} | dict.fromkeys(
        ["word", "here", "there"], "ready"
    )
    assert code == 3 and {name: it["state"] for name, it in found.items()} == states
    assert found["there"]["cluster"] != found["word"]["cluster"] == found["site"]["cluster"]


def test_without_the_secrets_no_log_is_shown_and_the_rest_is_judged(run):
    code, text = run("explain", "--stack", PULUMI_CONFIG_PASSPHRASE="wrong")
    assert code == 5 and "logs are left out" in text and "I saw" not in text
    assert headlines(text)[1].startswith('Provider "by-text" cannot look at its 2 resources: its settings are secret')
    assert headlines(text)[2].startswith("Job shop/migrate has failed")


def test_a_stack_that_does_not_exist(run):
    code, text = run("explain", "--stack", "absent")
    assert code == 5 and "cannot read the stack" in text and "absent" in text


def test_a_cluster_that_is_down_costs_one_line_and_not_the_others(run, stack, sandbox):
    before = (stack.directory / "both").read_text()
    sandbox.callback(stack.write, "both", before)
    config = json.loads(before)
    config["clusters"][0]["cluster"]["server"] = f"https://127.0.0.1:{free_port()}"
    stack.write("both", json.dumps(config))
    code, text = run("explain", "--stack")
    assert code == 5 and 'Provider "by-path" cannot look at its resource: ' in text
    assert "ConfigMap elsewhere/gone does not exist" in text and "I saw [secret]" in text
