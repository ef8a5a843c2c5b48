"""Deploys the programs in one folder with TEST_PROVIDER, and saves what it stored. The script `record` runs this."""

import json
import os
import re
import shutil
import signal
import sys
import tempfile
from pathlib import Path

from harness import PROVIDER, Cluster, Sandbox, eventually
from harness.paths import CURRENT_PULUMI
from harness.processes import descendants
from harness.takeover import writes

RECORDING = Path(__file__).parent / sys.argv[1]
OF_HELM = "app.kubernetes.io/managed-by=Helm"


def save(sandbox, stack):
    api = sandbox.api.within(RECORDING.name)

    def write(name, values):
        text = "".join(json.dumps(value, separators=(",", ":")) + "\n" for value in values)
        text = text.replace(str(sandbox.deployer.kubeconfig), "/project/kubeconfig")
        # A lease has then run out, whatever the clock of the machine that opens the stack.
        text = re.sub(r'"time":"[^"]+"', '"time":"2020-01-01T00:00:00Z"', text)
        (RECORDING / name).write_text(text.replace(str(stack.directory), "/project"))

    state = stack.state(show_secrets=True)
    noise = ("created", "modified", "sourcePosition", "stackTrace")
    write("state.jsonl", [{key: it[key] for key in it if key not in noise} for it in state])
    outputs = [it["outputs"] for it in state if it.get("id") and "kind" in it.get("outputs", {}) and "viewOf" not in it]
    live = [api.get(f"{it['apiVersion']}/{it['kind']}", it["metadata"]["name"]) for it in outputs]
    # Helm's records of the Releases, and their objects.
    kinds = [("v1", "ConfigMap", OF_HELM), ("v1", "Secret", OF_HELM), ("apps/v1", "Deployment", OF_HELM)]
    for version, kind, labels in [("v1", "Secret", "owner=helm"), *kinds]:
        live += [{"apiVersion": version, "kind": kind} | it for it in api.list(kind, labels=labels)]
    write("live.jsonl", {it["metadata"]["uid"]: it for it in live}.values())


def first_release(sandbox, stack):
    shutil.copy(RECORDING / "program.py", stack.directory / "__main__.py")
    stack.up()
    save(sandbox, stack)
    shutil.copy(RECORDING / "program-2.py", stack.directory / "__main__.py")
    (RECORDING / "changes.json").write_text(json.dumps(writes(stack.up()), sort_keys=True) + "\n")


def second_release(sandbox, stack):
    """The second update rolls the workloads, and the third is killed while Helm waits."""
    stack.use(CURRENT_PULUMI).configure(json.loads((RECORDING / "config.json").read_text()))

    def declaring(arguments):
        return stack.program(f"from resources import declare\ndeclare({arguments})")

    declaring("level='warn'").up()
    declaring("level='info'").up()
    run, api = declaring("level='info', is_held=True").start("up"), sandbox.api.within(RECORDING.name)
    eventually(lambda: api.get("Deployment", "pending"), "Helm's wait")
    eventually(lambda: api.list("Secret", labels="status=pending-upgrade,pulumi.com/lease"), "the lease")
    [provider, *_] = [it for it in descendants(run.process.pid) if it.runs(PROVIDER)]
    # Its children go first, and get no time to record a failure. Nor does it.
    os.kill(provider.pid, signal.SIGSTOP)
    for process in [*descendants(provider.pid), provider]:
        process.kill()
    run.finish(fails=True)
    save(sandbox, stack)


if __name__ == "__main__":
    cluster = Cluster(Path(os.environ["TEST_CLUSTER"]))
    with tempfile.TemporaryDirectory() as folder, Sandbox(cluster, "record", Path(folder)) as sandbox:
        stack = sandbox.stack()
        shutil.copytree(RECORDING, stack.directory, dirs_exist_ok=True)
        sandbox.callback(stack.destroy)
        {"released": first_release, "released-9778560": second_release}[RECORDING.name](sandbox, stack)
