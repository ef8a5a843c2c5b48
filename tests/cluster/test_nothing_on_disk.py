"""No credential is ever in a temporary file, so a kill of every process leaves none."""

import base64
import copy
import json
import os
import signal
import stat
from pathlib import Path

import pytest

from charts import BOTH_HELMS, CHART, RELEASE, FileServer, asset, construct, write_chart, write_files
from harness import background, config_map, deployment, eventually, secret
from harness.manifests import definition
from harness.pki import Certificate, encoded, issue

CANARY = "canary-7f3a9c41e5"
LOOKUP = '{{ $_ := lookup "v1" "ConfigMap" .Release.Namespace "settings" }}'
# What a kill would leave, just before and just after each run of Helm. Other files come and go during the copy.
COPYING = """#!/bin/sh
copy() { cp -a "$TMPDIR" "$(mktemp -d ~/copies/XXXXXX)" 2>/dev/null; }
copy; helm "$@"; status=$?; copy; exit $status
"""


def files_with(directory, *texts):
    files = [path for path in directory.rglob("*") if stat.S_ISREG(path.lstat().st_mode)]
    assert files
    return sorted({path.name for path in files if any(text.encode() in path.read_bytes() for text in texts)})


@pytest.fixture
def start(sandbox):
    """Starts a provider with a temporary directory of its own, and with this script as its Helm."""

    def start(helm=None, script=COPYING, **config):
        for name in ("tmp", "copies"):
            (sandbox.directory / name).mkdir()
        write_files(sandbox.directory, {"wrapper": script})
        (sandbox.directory / "wrapper").chmod(0o755)
        env = {"TMPDIR": sandbox.directory / "tmp", "PULUMI_K8S_HELM_PATH": "./wrapper"}
        return sandbox.plugin(env=env | (helm or {}), **config)

    return start


def test_a_kill_of_every_process_during_a_release_leaves_no_token(sandbox, start):
    write_chart(sandbox.directory / "chart", [config_map()])
    plugin = start(script='#!/bin/sh\n[ "$1" != install ] || { touch ~/held; exec sleep 600; }\nexec helm "$@"\n')
    creating = background(plugin.create, {"name": "shop", "chart": "./chart"}, "shop", RELEASE)
    eventually((sandbox.directory / "held").exists)

    plugin.process.send_signal(signal.SIGSTOP)
    for children in Path(f"/proc/{plugin.process.pid}/task").glob("*/children"):
        for child in children.read_text().split():
            os.kill(int(child), signal.SIGKILL)
    plugin.process.kill()
    assert creating.exception()
    assert "kubeconfig" in {path.name for path in (sandbox.directory / "tmp").rglob("*")}, "something cleaned up"
    assert files_with(sandbox.directory / "tmp", sandbox.deployer.token) == []


@BOTH_HELMS
def test_a_client_key_and_reused_values(sandbox, cluster, api, start, helm):
    cluster.require_local("it signs with the cluster's authority")
    client = issue(sandbox.namespace, Certificate.load(cluster.directory / "ca.crt", cluster.directory / "ca.key"))
    sandbox.kubectl("create", "rolebinding", "client", "--clusterrole=admin", f"--user={sandbox.namespace}")
    config, key = copy.deepcopy(sandbox.deployer.config), encoded(client.key_pem())
    config["users"][0]["user"] = {"client-certificate-data": encoded(client.pem), "client-key-data": key}
    settings = config_map(password="{{ .Values.password }}", size="{{ .Values.size }}")
    write_chart(sandbox.directory / "chart", [settings], {"templates/lookup.yaml": LOOKUP})

    inputs = {"name": "shop", "chart": "./chart", "reuseValues": True}
    plugin = start(helm, kubeconfig=json.dumps(config))
    shop = plugin.create(inputs | {"values": {"password": secret(CANARY), "size": "small"}}, "shop", RELEASE)
    shop.update(inputs | {"values": {"size": "large"}})
    assert api.get("ConfigMap", "settings")["data"] == {"password": CANARY, "size": "large"}
    assert files_with(sandbox.directory / "copies", CANARY, key) == []


def test_what_helm_4_renders_before_its_crd_exists(sandbox, start):
    group = f"{sandbox.namespace}.example.com"
    widget = {"apiVersion": f"{group}/v1", "kind": "Widget", "metadata": {"name": "first"}}
    files = {"crds/crd.yaml": definition(group), "templates/lookup.yaml": LOOKUP}
    write_chart(sandbox.directory / "chart", [config_map(password="{{ .Values.password }}"), widget], files)
    made = construct(start(), CHART, {"chart": "chart", "values": {"password": secret(CANARY)}})
    assert made["settings"]["data"] == {"password": secret(CANARY)}
    assert files_with(sandbox.directory / "copies", CANARY, sandbox.deployer.token) == []
    assert {request.verb for request in sandbox.deployer.requests()} <= {"get", "list"}


@BOTH_HELMS
def test_the_login_and_the_key_for_a_repository_or_a_registry(sandbox, start, helm):
    authority = issue("authority", authority=True)
    client, own = issue("robot", authority), issue("server", authority, hosts=("127.0.0.1",))
    write_files(sandbox.directory, {"server.crt": own.pem, "server.key": own.key_pem()})
    tls = (sandbox.directory / "server.crt", sandbox.directory / "server.key")
    texts = {"caFile": authority.pem, "certFile": client.pem, "keyFile": client.key_pem()}
    options = {"username": "robot", "password": CANARY} | {name: asset(text=text) for name, text in texts.items()}
    plugin = start(helm)
    with FileServer(f"robot:{CANARY}", tls) as server:
        server.publish(write_chart(sandbox.directory / "chart", [config_map()]))
        server.files[f"/shop-1.0.0.tgz?signature={CANARY}"] = server.files["/shop-1.0.0.tgz"]
        for chart, more in [
            ("shop", {"repo": server.url}),
            (f"oci://{server.host}/charts/shop", {}),
            (f"{server.url}/shop-1.0.0.tgz?signature={CANARY}", {}),
        ]:
            assert construct(plugin, CHART, {"chart": chart, "repositoryOpts": options | more})["settings"]
    login = base64.b64encode(f"robot:{CANARY}".encode()).decode()
    assert files_with(sandbox.directory / "copies", CANARY, login, "PRIVATE KEY") == []


def test_what_a_preview_tells_the_other_providers(sandbox, start):
    plugin = start()
    login = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "login"}, "stringData": {"password": CANARY}}
    web = deployment(env=[{"name": "PASSWORD", "value": "plain-8d2b"}], args=["--token=plain-8d2b"])
    for manifest in (login, web, config_map(token=secret(CANARY))):
        plugin.resource(manifest).preview()
    assert files_with(sandbox.directory / "tmp", '"containers"') == ["declarations.jsonl"]
    assert files_with(sandbox.directory / "tmp", CANARY, encoded(CANARY), "plain-8d2b") == []
