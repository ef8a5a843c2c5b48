"""The binary over gRPC, with a recording engine host and a real cluster."""

import base64
import json
import re
import secrets
import time

import pytest

from harness import RpcFailure, background, config_map, deployment, eventually, secret
from harness.holding import held_deployment, release
from harness.paths import PROVIDER, ROOT


def test_the_life_of_an_object(plugin, api):
    resource = plugin.resource(config_map(None, greeting="hello"), "settings")
    assert resource.preview()["data"] == {"greeting": "hello"}
    assert api.list("ConfigMap", fields="metadata.name!=kube-root-ca.crt") == []

    resource.create()
    assert re.fullmatch(f"{api.namespace}/settings-[0-9a-f]{{8}}", resource.id)
    assert resource.outputs["metadata"]["uid"] == api.get("ConfigMap", resource.name)["metadata"]["uid"]
    assert resource.diff()["changes"] == "DIFF_NONE"

    labelled = resource.program | {"metadata": {"labels": {"tier": "front"}}}
    assert resource.diff(labelled)["changes"] == "DIFF_SOME"
    name = resource.update(labelled).name
    assert api.get("ConfigMap", name)["metadata"]["labels"] == {"tier": "front"}

    api.patch("ConfigMap", name, {"data": {"greeting": "drifted"}})
    assert resource.refresh().inputs["data"] == {"greeting": "drifted"}

    resource.delete()
    assert api.get("ConfigMap", name) is None


def test_progress_is_a_status_line_that_is_cleared_before_the_reply(plugin, api):
    resource = plugin.resource(held_deployment())
    create = background(resource.create)
    eventually(lambda: resource.messages)
    release(api)
    create.result()

    assert all(message.ephemeral for message in resource.messages)
    assert resource.messages[0].text
    assert resource.messages[-1].text == ""


@pytest.mark.disruptive
def test_cancel_ends_every_wait_within_a_second(plugin, api):
    stuck = plugin.create(config_map() | {"metadata": {"name": "stuck", "finalizers": ["example.com/hold"]}})
    changed = plugin.create(deployment("changed", replicas=0))
    created = plugin.resource(held_deployment("created"))
    calls = [
        background(created.create),
        background(changed.update, held_deployment("changed")),
        background(stuck.delete),
    ]
    eventually(lambda: all(len(api.list("Pod", labels=f"app={name}")) == 1 for name in ("created", "changed")))
    eventually(lambda: "deletionTimestamp" in api.get("ConfigMap", "stuck")["metadata"])

    began = time.monotonic()
    plugin.cancel()
    failures = [call.exception() for call in calls]
    assert time.monotonic() - began < 1

    api.patch("ConfigMap", "stuck", {"metadata": {"finalizers": None}})
    assert all(isinstance(failure, RpcFailure) for failure in failures)
    for resource in (created, changed):
        assert resource.init_errors
        assert resource.outputs["metadata"]["uid"] == api.get("Deployment", resource.name)["metadata"]["uid"]


def test_the_fullest_log_holds_no_secret(sandbox, deployer):
    password = secrets.token_hex()
    plugin = sandbox.plugin(env={"RUST_LOG": "trace"}, kubeconfig=secret(json.dumps(deployer.config)))
    login = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "login"}, "stringData": {"key": password}}
    plugin.create(login).refresh().update().delete()
    plugin.create(deployment(replicas=0, env=[{"name": "PASSWORD", "value": secret(password)}])).delete()
    with pytest.raises(RpcFailure):
        plugin.create(config_map() | {"metadata": {"name": "refused", "labels": {"key": secret(f"{password}!")}}})

    log = plugin.stderr
    assert "login" in log
    for text in (password, base64.b64encode(password.encode()).decode(), deployer.token):
        assert text not in log


def test_the_documented_grpcurl_session_creates_an_object(sandbox, api):
    session = re.search(r"over gRPC\n.*?```sh\n(.*?)```", (ROOT / "docs/testing.md").read_text(), re.DOTALL)[1]
    done = sandbox.run("bash", "-euc", f"trap 'kill $!' EXIT\n{session}", env={"PROVIDER": PROVIDER})
    assert done.returncode == 0, done.stderr
    assert f'"id": "{api.namespace}/greeting"' in done.stdout
    assert api.get("ConfigMap", "greeting")["data"] == {"text": "hello"}
