"""After a killed run the next update goes on by itself, and it never takes over from a run that is alive."""

import os
import shutil
import signal
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from charts import BOTH_HELMS, RELEASE, hook, job, write_chart
from charts.releases import history, inputs, records, said
from harness import RpcFailure, background, config_map, deployment, eventually
from harness.processes import descendants

# No Pod of it is ever scheduled, so a release waits for as long as it has one.
WORKER = """
apiVersion: apps/v1
kind: Deployment
metadata: {name: worker}
spec:
  replicas: {{ if .Values.held }}1{{ else }}0{{ end }}
  selector: {matchLabels: {app: worker}}
  template:
    metadata: {labels: {app: worker}}
    spec: {schedulerName: none, containers: [{name: main, image: localhost/web:1}]}
"""
HELD = {"held": True}
OTHER_STACK = f"urn:pulumi:prod::test::{RELEASE}::shop"


@pytest.fixture(autouse=True)
def chart(sandbox):
    return write_chart(sandbox.directory / "chart", WORKER)


def release(plugin, **given):
    return plugin.resource(inputs(**given), "shop", RELEASE)


def until_held(api):
    eventually(lambda: (it := api.get("Deployment", "worker")) and it["spec"]["replicas"] == 1, "the wait")


def let_go(api):
    api.patch("Deployment", "worker", {"spec": {"replicas": 0}})


def command_line(process):
    with suppress(OSError):
        return Path(f"/proc/{process.pid}/cmdline").read_text()
    return ""


def lose_machine(plugin):
    """Nothing gets the time to record a failure."""
    family = descendants(plugin.process.pid)
    os.kill(plugin.process.pid, signal.SIGSTOP)
    for process in family:
        process.kill()
    plugin.process.kill()
    plugin.process.wait()


def move_to_another_machine(api, silent_for=0):
    """Makes the newest record one that a run has written whose processes cannot be seen from here."""
    metadata = records(api)[-1]["metadata"]
    lease = f"{metadata['labels']['version']}.{os.urandom(8).hex()}.elsewhere"
    api.patch("Secret", metadata["name"], {"metadata": {"labels": {"pulumi.com/lease": lease}}})
    return backdate(api, silent_for)


def backdate(api, silent_for):
    """As a clock that is wrong would make the newest record look."""
    record = records(api)[-1]
    metadata = record["metadata"]
    then = f"{datetime.now(UTC) - timedelta(seconds=silent_for):%Y-%m-%dT%H:%M:%SZ}"
    # The server ignores a change of the times alone.
    entries = [
        entry | {"time": then, "manager": f"{entry['manager']}-far"} for entry in record["metadata"]["managedFields"]
    ]
    api.patch("Secret", metadata["name"], {"metadata": {"managedFields": entries}})
    return metadata["name"]


@pytest.mark.parametrize("victim", ["provider", "machine"])
def test_one_update_recovers_from_a_killed_install_and_a_killed_upgrade(sandbox, api, victim):
    shop = release(sandbox.plugin())
    for _ in ("install", "upgrade"):
        killed = background(shop.update, inputs(values=HELD))
        until_held(api)
        if victim == "provider":
            shop.plugin.process.kill()
        else:
            lose_machine(shop.plugin)
        assert killed.exception()
        shop.plugin = sandbox.plugin()
        shop.update(inputs(values={"held": False}))
        assert shop.outputs["status"]["status"] == "deployed"
        assert api.get("Deployment", "worker")["spec"]["replicas"] == 0
    assert history(api)[1:] == ["superseded", "failed", "deployed"]
    shop.delete()
    assert not records(api) and not api.get("Deployment", "worker")


@BOTH_HELMS
def test_one_up_recovers_from_a_killed_engine_and_finds_the_automatic_name(sandbox, api, chart, helm):
    write_chart(chart, WORKER, {"templates/hook.yaml": hook(config_map("seeded"), "post-install")})
    stack = sandbox.stack(env=helm)
    program = "k8s.helm.v3.Release('shop', chart=chart, values={'held': True}, skip_await=skip)"
    up = stack.program(program, chart=str(chart), skip=False).start("up")
    until_held(api)
    hosts = [it for it in descendants(up.process.pid) if "python" in command_line(it)]
    up.process.kill()
    for host in hosts:
        host.kill()
    # The lock of a file backend is the engine's own affair.
    shutil.rmtree(stack.checkpoint.parents[2] / "locks")
    assert not stack.resources() and not api.get("ConfigMap", "seeded")

    stack.program(program, chart=str(chart), skip=True).up()
    name = stack.resources()["shop"]["outputs"]["name"]
    assert {it["metadata"]["labels"]["name"] for it in records(api)} == {name}
    assert history(api)[-1] == "deployed" and api.get("ConfigMap", "seeded")


def test_a_release_that_was_deployed_when_the_provider_died_is_taken_up(sandbox, api, chart):
    waited_for = config_map()
    waited_for["metadata"]["annotations"] = {"pulumi.com/waitFor": "jsonpath={.data.done}"}
    write_chart(chart, waited_for)
    shop = release(sandbox.plugin())
    killed = background(shop.create)
    eventually(lambda: history(api) == ["deployed"])
    shop.plugin.process.kill()
    assert killed.exception()
    api.patch("ConfigMap", "settings", {"data": {"done": "yes"}})

    stranger = release(sandbox.plugin())
    stranger.urn = OTHER_STACK
    with pytest.raises(RpcFailure, match="still in use"):
        stranger.create()
    assert "Recovering" in said(release(sandbox.plugin()).create())


def test_a_killed_atomic_rollback_is_recovered(sandbox, api, chart):
    stuck = job("stuck")
    stuck["spec"]["suspend"] = True
    write_chart(chart, WORKER, {"templates/hook.yaml": hook(stuck, "pre-rollback")})
    shop = release(sandbox.plugin()).create()
    killed = background(shop.update, inputs(values=HELD, atomic=True, timeout=8))
    eventually(lambda: api.get("Job", "stuck"))
    lose_machine(shop.plugin)
    assert killed.exception() and history(api)[-1] == "pending-rollback"
    shop.plugin = sandbox.plugin()
    assert shop.update(inputs()).outputs["status"]["status"] == "deployed"


@pytest.mark.containers
def test_the_hook_of_a_killed_run_may_finish_and_is_then_out_of_the_way(sandbox, api, chart):
    migrate = hook(job("migrate", script="sleep {{ .Values.seconds }}"), "pre-install", delete="hook-succeeded")
    write_chart(chart, [config_map(), migrate])
    shop = release(sandbox.plugin(), values={"seconds": 8})
    killed = background(shop.create)
    eventually(lambda: (it := api.get("Job", "migrate")) and it["status"].get("ready"))
    lose_machine(shop.plugin)
    assert killed.exception()
    first = api.get("Job", "migrate")["metadata"]["uid"]

    release(sandbox.plugin(), values={"seconds": 0}).create()
    completed = {it["involvedObject"]["uid"] for it in api.list("Event", fields="reason=Completed")}
    assert first in completed and api.get("ConfigMap", "settings")


def test_a_run_that_is_alive_is_never_taken_over_whatever_the_clocks_say(sandbox, api):
    shop = release(sandbox.plugin(), values=HELD)
    creating = background(shop.create)
    until_held(api)
    backdate(api, 600)
    with pytest.raises(RpcFailure, match=rf"is running on this machine \(process {shop.plugin.process.pid}\)"):
        release(sandbox.plugin(upsertExistingObjects=True)).create()
    let_go(api)
    creating.result()
    assert history(api) == ["deployed"]


def test_a_killed_uninstall_is_finished_or_undone_by_the_next_run(sandbox, api):
    shop = release(sandbox.plugin()).create()
    for go_on in (shop.update, shop.delete):
        api.patch("Deployment", "worker", {"metadata": {"finalizers": ["example.com/hold"]}})
        killed = background(shop.delete)
        shop.wait_for_message("example.com/hold")
        lose_machine(shop.plugin)
        assert killed.exception() and history(api)[-1] == "uninstalling"
        api.patch("Deployment", "worker", {"metadata": {"finalizers": None}})
        shop.plugin = sandbox.plugin()
        assert shop.diff()["changes"] == "DIFF_SOME"
        go_on()
        assert bool(api.get("Deployment", "worker")) == bool(records(api)) == (go_on == shop.update)


def test_a_run_on_another_machine_is_alive_for_as_long_as_it_renews_its_lease(sandbox, api):
    shop = release(sandbox.plugin()).create()
    killed = background(shop.update, inputs(values=HELD))
    until_held(api)
    eventually(lambda: "pulumi.com/renewed" in records(api)[-1]["metadata"].get("annotations", {}), "a renewal")
    lose_machine(shop.plugin)
    assert killed.exception()

    record, shop.plugin = move_to_another_machine(api, silent_for=20), sandbox.plugin()
    refused = [background(shop.update, inputs()), background(shop.delete)]
    shop.wait_for_message("is still running")

    def renew():
        api.patch("Secret", record, {"metadata": {"annotations": {"pulumi.com/renewed": str(datetime.now(UTC))}}})
        return all(it.done() for it in refused)

    eventually(renew)
    assert all('resource "shop" of a stack of this name is running elsewhere' in it.exception().text for it in refused)
    assert history(api) == ["deployed", "pending-upgrade"]

    move_to_another_machine(api, silent_for=91)
    assert background(shop.update, inputs()).result(timeout=80).outputs["status"]["status"] == "deployed"


def test_a_run_that_has_lost_its_lease_stops_and_undoes_nothing(sandbox, api):
    creating = background(release(sandbox.plugin(), values=HELD, atomic=True).create)
    until_held(api)
    eventually(lambda: "pulumi.com/renewed" in records(api)[-1]["metadata"].get("annotations", {}), "a renewal")
    move_to_another_machine(api)
    failure = creating.exception()
    assert "has taken the release over" in failure.text and not failure.partial and api.get("Deployment", "worker")


def test_an_operation_of_the_helm_command_is_never_taken_over(sandbox, api):
    shop = release(sandbox.plugin(upsertExistingObjects=True)).create()
    by_hand = background(sandbox.run, "helm", "upgrade", "shop", "./chart", "--set", "held=true", "--wait=legacy")
    until_held(api)
    with pytest.raises(RpcFailure, match='(?si)pending-upgrade.*last written at .* by "helm"') as failure:
        shop.update()
    assert failure.value.message.endswith(f"helm rollback shop 1 --namespace {sandbox.namespace}")
    let_go(api)
    assert by_hand.result().returncode == 0


@pytest.mark.parametrize("same_name", [True, False], ids=["namesakes", "strangers"])
def test_of_two_stacks_that_race_one_owns_the_release(sandbox, api, same_name):
    rivals = [release(sandbox.plugin(), atomic=True) for _ in range(2)]
    if not same_name:
        rivals[1].urn = OTHER_STACK
    failures = [it.exception() for it in [background(rival.create) for rival in rivals]]
    [loser] = [rival for rival in rivals if not rival.id]
    assert failures.count(None) == 1
    with pytest.raises(RpcFailure, match="still in use"):
        loser.create()
    assert history(api) == ["deployed"] and api.get("Deployment", "worker")


def test_of_two_runs_that_recover_one_release_one_gets_it(sandbox, api):
    shop = release(sandbox.plugin(), values=HELD)
    killed = background(shop.create)
    until_held(api)
    lose_machine(shop.plugin)
    assert killed.exception()
    rivals = [background(release(sandbox.plugin()).create) for _ in range(2)]
    assert [it.exception() for it in rivals].count(None) == 1 and len(records(api)) == 2


def test_a_release_of_someone_else_is_adopted_only_when_the_program_asks_for_it(sandbox, api, chart):
    write_chart(chart, [deployment(replicas=0), config_map(mode="{{ .Values.mode | default `none` }}")])
    theirs = release(sandbox.plugin(), values={"mode": "theirs"}).create()
    # An SDK of this age implies upserts of objects.
    with pytest.raises(RpcFailure, match="(?s)still in use.*upsertExistingObjects"):
        release(sandbox.plugin(version="4.28.0")).create()

    ours = release(sandbox.plugin(upsertExistingObjects=True)).create()
    assert api.get("ConfigMap", "settings")["data"] == {"mode": "none"}
    # As in a state of the Go provider.
    del theirs.outputs["__install"]
    theirs.delete()
    assert "stays in the cluster" in said(theirs) and api.get("ConfigMap", "settings")
    ours.delete()
    assert not records(api)


def test_a_lease_needs_no_right_that_helm_does_not(sandbox, api, chart, limited):
    write_chart(chart, config_map())
    limited.grant(["get", "list", "create", "update", "delete"], ["secrets", "configmaps"])
    release(sandbox.plugin(limited)).create()
    assert records(api)[0]["metadata"]["labels"]["pulumi.com/unfinished"] == "no"
