"""Helm reaches the cluster as the provider does, with credentials that only the provider obtains."""

import base64
import copy
import json
import time

import pytest
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import padding

from charts import BOTH_HELMS, RELEASE, write_chart, write_files
from harness import background, config_map, eventually
from harness.pki import Certificate, encoded, issue
from harness.stand_ins import Issuer, id_token

V1 = "client.authentication.k8s.io/v1"


def script(path, text):
    write_files(path.parent, {path.name: f"#!/bin/sh\n{text}\n"})
    path.chmod(0o755)


def release(sandbox, kubeconfig, helm=None, **inputs):
    write_chart(sandbox.directory / "chart", [config_map()])
    plugin = sandbox.plugin(env=helm, kubeconfig=kubeconfig)
    return plugin.resource({"name": "shop", "chart": "./chart"} | inputs, "shop", RELEASE)


def expiring(cluster, token, at):
    """The same service account's token with another end, which the API server would not issue."""

    def text(data):
        return base64.urlsafe_b64encode(data).decode().rstrip("=")

    head, claims, _ = token.split(".")
    claims = json.loads(base64.urlsafe_b64decode(claims + "==")) | {"exp": at}
    signed = f"{head}.{text(json.dumps(claims).encode())}"
    key = serialization.load_pem_private_key((cluster.directory / "accounts.key").read_bytes(), None)
    return f"{signed}.{text(key.sign(signed.encode(), padding.PKCS1v15(), hashes.SHA256()))}"


@pytest.mark.parametrize("form", ["text", "path"])
def test_relative_paths_start_from_the_project_and_a_plugin_runs_once_for_all(sandbox, cluster, api, form):
    cluster.require_local("it signs with the cluster's authority")
    authority = Certificate.load(cluster.directory / "ca.crt", cluster.directory / "ca.key")
    client = issue(sandbox.namespace, authority)
    sandbox.kubectl("create", "rolebinding", "client", "--clusterrole=admin", f"--user={sandbox.namespace}")
    certificate = {"clientCertificateData": client.pem, "clientKeyData": client.key_pem()}
    status = certificate if form == "text" else {"token": sandbox.deployer.token}
    credential = json.dumps({"apiVersion": V1, "kind": "ExecCredential", "status": status})
    script(sandbox.directory / "token.sh", "echo run >> ~/runs; cat ~/credential")

    config = copy.deepcopy(sandbox.deployer.config)
    server = config["clusters"][0]["cluster"]["server"]
    config["clusters"][0]["cluster"] = {"server": server, "certificate-authority": "ca.pem"}
    config["users"][0]["user"] = {"exec": {"apiVersion": V1, "command": "./token.sh", "interactiveMode": "Never"}}
    write_files(sandbox.directory, {"ca.pem": authority.pem, "credential": credential, "far/config": config})

    release(sandbox, json.dumps(config) if form == "text" else "far/config").create()
    assert api.get("ConfigMap", "settings")
    assert (sandbox.directory / "runs").read_text() == "run\n"


@BOTH_HELMS
def test_an_oidc_token_that_ends_during_an_install_is_renewed_for_helm(sandbox, cluster, helm):
    cluster.require_local("it signs with the cluster's key")
    authority, successor = issue("authority", authority=True), sandbox.account()
    successor.grant(["*"], ["*"], everywhere=True)
    issuer = Issuer(issue("issuer", authority, hosts=("127.0.0.1",)).serving(sandbox.directory))
    sandbox.callback(issuer.close)
    held, go = sandbox.directory / "held", sandbox.directory / "go"
    # Helm starts with the kubeconfig of the first token, and reads the cluster only after that one's end.
    wait = f'[ "$1" != install ] || {{ touch {held}; until [ -e {go} ]; do sleep 0.05; done; }}'
    script(sandbox.directory / "hold", f'{wait}\nexec helm "$@"')

    # The provider takes a token to be over 10 s before its end, so each of these lasts two seconds.
    ends = []

    def mint():
        if go.exists():
            return successor.token
        ends.append(int(time.time()) + 2)
        return expiring(cluster, sandbox.deployer.token, ends[-1] + 10)

    issuer.mint = mint
    oidc = {"client-id": "cli", "idp-issuer-url": issuer.url, "id-token": id_token("ada", 0)}
    oidc |= {"refresh-token": "refresh-0", "idp-certificate-authority-data": encoded(authority.pem)}
    config = copy.deepcopy(sandbox.deployer.config)
    config["users"][0]["user"] = {"auth-provider": {"name": "oidc", "config": oidc}}

    shop = release(sandbox, json.dumps(config), helm | {"PULUMI_K8S_HELM_PATH": "./hold"})
    write_chart(sandbox.directory / "chart", '{{ $_ := lookup "v1" "Namespace" "" "default" }}')
    installing = background(shop.create)
    eventually(held.exists, "Helm to be under way")
    eventually(lambda: time.time() > ends[-1], "the token's end")
    go.touch()
    installing.result()
    assert shop.outputs["status"]["status"] == "deployed"
    assert ("get", "namespaces") in {(request.verb, request.resource) for request in successor.requests()}
