"""The provider or the engine is killed in the middle of an update."""

import re
import shlex
import subprocess
import time

import pytest

from harness import deployment, eventually
from harness.holding import held_deployment, release
from harness.paths import PROVIDER
from harness.processes import descendants


def providers(run):
    return [process for process in descendants(run.process.pid) if process.runs(PROVIDER)]


def start_rollout(stack):
    up = stack.manifests({"web": held_deployment()}).start("up")
    eventually(lambda: up.statuses("web"), lambda: up.output)
    return up


def test_after_the_provider_is_killed_the_next_up_gives_the_import_command(stack, api):
    up = start_rollout(stack)
    for provider in providers(up):
        provider.kill()
    up.finish(fails=True)
    uid = api.get("Deployment", "web")["metadata"]["uid"]
    release(api)

    command = re.search(r"pulumi import [^`\n]+", stack.up(fails=True).errors("web"))[0]
    stack.start(*shlex.split(command)[1:]).finish()
    stack.up()

    assert stack.resources()["web"]["outputs"]["metadata"]["uid"] == uid
    assert [it["metadata"]["uid"] for it in api.list("Deployment")] == [uid]


def test_going_back_after_a_killed_rollout_converges_and_status_says_so(stack, api):
    stack.manifests({"web": deployment(replicas=0)}).up()
    up = start_rollout(stack)
    everyone = descendants(up.process.pid)
    up.process.kill()
    for process in everyone:
        process.kill()
    up.process.wait()
    stack.pulumi("cancel", "--yes")
    status = subprocess.run([PROVIDER, "status"], cwd=stack.directory, env=stack.env, capture_output=True, text=True)
    assert "A run was killed while it updated these" in status.stdout

    assert stack.manifests({"web": deployment(replicas=0)}).up().steps == [("update", "web")]
    assert api.get("Deployment", "web")["spec"]["replicas"] == 0
    stack.preview("--expect-no-changes")


@pytest.mark.parametrize("refreshes", [False, True], ids=["at once", "after a refresh"])
@pytest.mark.parametrize("server_side", [True, False], ids=["server-side", "client-side"])
def test_what_a_killed_run_has_added_goes_and_what_others_have_written_is_no_reason(
    sandbox, api, server_side, refreshes
):
    def next_run():
        resource.plugin = sandbox.plugin(enableServerSideApply=server_side)
        return resource.refresh() if refreshes else resource

    resource = sandbox.plugin(enableServerSideApply=server_side).create(deployment(replicas=0))
    api.patch("Deployment", "web", {"spec": {"minReadySeconds": 1}})
    assert next_run().diff()["changes"] == "DIFF_NONE"

    # The server dates a write to the second.
    created = int(time.time())
    eventually(lambda: int(time.time()) > created)
    stored, bad = (resource.inputs, resource.outputs), deployment(replicas=0)
    bad["spec"]["template"]["spec"]["nodeSelector"] = {"absent": "true"}
    resource.update(bad)
    (resource.inputs, resource.outputs), resource.program = stored, deployment(replicas=0)
    assert next_run().diff()["changes"] == "DIFF_SOME"
    spec = resource.update().outputs["spec"]
    assert "nodeSelector" not in spec["template"]["spec"] and spec["minReadySeconds"] == 1
    assert next_run().diff()["changes"] == "DIFF_NONE"


def test_a_diff_says_nothing_of_a_cluster_that_it_may_not_ask_or_cannot_reach(sandbox, plugin, limited):
    resource, relay = plugin.create(deployment(replicas=0)), sandbox.relay()
    relay.close()
    for resource.plugin in (sandbox.plugin(account=limited), sandbox.plugin(env=relay.env)):
        assert resource.diff()["changes"] == "DIFF_NONE" and resource.messages == []


def kill_engine_and_expect_exit(run, processes):
    assert processes
    # Among them is the program's host, which is not the provider's to end.
    everyone = descendants(run.process.pid)
    run.process.kill()
    try:
        eventually(lambda: not any(process.alive for process in processes), "their exit", timeout=5)
    finally:
        for process in everyone:
            process.kill()


def test_the_provider_exits_when_the_engine_is_killed(stack):
    up = start_rollout(stack)
    kill_engine_and_expect_exit(up, providers(up))


@pytest.mark.parametrize("stubborn", [False, True], ids=["polite", "ignoring SIGTERM"])
def test_the_provider_takes_its_children_along(stack, stubborn):
    started = stack.directory / "started"
    trap = "trap '' TERM" if stubborn else ""
    kustomize = stack.write("bin/kustomize", f"#!/bin/sh\n{trap}\nsleep 600 &\ntouch {started}\nwait\n")
    kustomize.chmod(0o755)
    stack.write("kustomization.yaml", "resources: []")
    stack.env["PATH"] = f"{kustomize.parent}:{stack.env['PATH']}"
    up = stack.program("k8s.kustomize.v2.Directory('app', directory='.')").start("up")
    eventually(started.exists, lambda: up.output)

    family = [process for provider in providers(up) for process in (provider, *descendants(provider.pid))]
    assert len(family) >= 3
    kill_engine_and_expect_exit(up, family)
