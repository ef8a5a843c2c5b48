"""How often Helm and a credential plugin run for a Release, and how long Helm may take."""

import copy
import json
from collections import Counter

import pytest

from charts import BOTH_HELMS, RELEASE, hook, job, package, write_chart, write_files
from harness import Resource, RpcFailure, background, config_map
from harness.plugin import urn

V1 = "client.authentication.k8s.io/v1"
SETTINGS = config_map("{{ .Release.Name }}", mode="{{ .Values.mode }}")


@pytest.fixture
def run(sandbox):
    """Starts a provider. Returns it with a function that counts its logins and its runs of Helm, by their verbs."""
    log = sandbox.directory / "runs"
    credential = {"apiVersion": V1, "kind": "ExecCredential", "status": {"token": sandbox.deployer.token}}
    scripts = {"counted": f'echo "$1" >> {log}; exec helm "$@"', "login": f"echo login >> {log}; cat ~/credential"}
    for name, text in scripts.items():
        (write_files(sandbox.directory, {name: f"#!/bin/sh\n{text}\n"}) / name).chmod(0o755)
    write_files(sandbox.directory, {"credential": json.dumps(credential)})
    config = copy.deepcopy(sandbox.deployer.config)
    config["users"][0]["user"] = {"exec": {"apiVersion": V1, "command": "./login", "interactiveMode": "Never"}}

    def start(helm=None):
        log.write_text("")
        plugin = sandbox.plugin(env=helm, kubeconfig=json.dumps(config), helmPath="./counted")
        return plugin, lambda: Counter(log.read_text().split())

    return start


@BOTH_HELMS
def test_helm_runs_once_for_each_release_and_once_for_their_directory(sandbox, run, helm):
    write_chart(sandbox.directory / "chart", SETTINGS)
    apps = [Resource(None, urn(RELEASE, f"app-{at}"), {"chart": "./chart", "values": {"mode": "a"}}) for at in range(3)]
    steps = [
        (lambda it: it.preview(), {"version": 1, "package": 1, "install": 3}),
        (lambda it: it.create(), {"version": 1, "package": 1, "install": 3}),
        (lambda it: it.update(it.program | {"values": {"mode": "b"}}), {"version": 1, "package": 1, "upgrade": 3}),
        (lambda it: it.refresh(), {}),
        (lambda it: it.delete(), {}),
    ]
    for step, expected in steps:
        plugin, counted = run(helm)
        for app in apps:
            app.plugin = plugin
        for done in [background(step, app) for app in apps]:
            done.result()
        assert counted() == expected | {"login": 1}


def test_a_chart_with_a_schema_is_rendered_once_besides(sandbox, run):
    chart = write_chart(sandbox.directory / "chart", SETTINGS, {"values.schema.json": "{}"})
    (sandbox.directory / "shop.tgz").write_bytes(package(chart))
    plugin, counted = run()
    plugin.create({"chart": "shop.tgz", "values": {"mode": "a"}}, "shop", RELEASE)
    assert counted() == {"login": 1, "version": 1, "template": 1, "install": 1}


def test_custom_timeouts_win_over_the_input(sandbox, plugin):
    stuck = job("stuck")
    stuck["spec"]["suspend"] = True
    write_chart(sandbox.directory / "chart", hook(stuck, "post-install,post-upgrade,pre-delete"))
    shop = plugin.resource({"chart": "./chart", "timeout": 3600}, "shop", RELEASE)
    for operation, seconds in [(shop.create, 1.5), (shop.update, 2)]:
        with pytest.raises(RpcFailure, match="hook timed out after 2s"):
            operation(timeout=seconds)
    with pytest.raises(RpcFailure, match="timed out|deadline"):
        shop.delete(timeout=2)
