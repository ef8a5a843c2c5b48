"""A mutating admission webhook on loopback, for one sandbox's own objects."""

import base64
import json
import ssl
import threading
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from harness.manifests import config_map, of_kind
from harness.sandbox import Sandbox
from harness.values import Json
from harness.waiting import eventually

#: Changes the object in place. The second argument is "CREATE" or "UPDATE".
type Mutation = Callable[[Json, str], None]


class Denial(Exception):
    """Raised by a mutation, it refuses the write with its text."""


def mutate(sandbox: Sandbox, mutation: Mutation) -> Json:
    """Has `mutation` see each write of an object with the labels that this returns."""
    sandbox.cluster.require_local("the API server must reach the webhook")
    labels = {"mutated-for": sandbox.namespace}
    is_in_force = threading.Event()

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def do_POST(self) -> None:
            review = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            request = review.pop("request")
            is_in_force.set()
            answer: Json = {"uid": request["uid"], "allowed": True}
            try:
                mutation(request["object"], request["operation"])
            except Denial as denial:
                answer |= {"allowed": False, "status": {"message": str(denial)}}
            patch = [{"op": "add", "path": f"/{key}", "value": value} for key, value in request["object"].items()]
            encoded = base64.b64encode(json.dumps(patch).encode()).decode()
            review["response"] = answer | {"patchType": "JSONPatch", "patch": encoded}
            body = json.dumps(review).encode()
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_: Any) -> None:
            pass

    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(sandbox.cluster.directory / "server.crt", sandbox.cluster.directory / "server.key")
    server = sandbox.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), Handler))
    server.socket = tls.wrap_socket(server.socket, server_side=True)
    threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
    sandbox.callback(server.shutdown)
    authority = sandbox.deployer.config["clusters"][0]["cluster"]["certificate-authority-data"]
    webhook = {
        "name": "mutation.example.com",
        "clientConfig": {"url": f"https://127.0.0.1:{server.server_port}", "caBundle": authority},
        "objectSelector": {"matchLabels": labels},
        "rules": [{"apiGroups": ["*"], "apiVersions": ["*"], "operations": ["CREATE", "UPDATE"], "resources": ["*"]}],
        "admissionReviewVersions": ["v1"],
        "sideEffects": "None",
        "timeoutSeconds": 30,
    }
    kind = "admissionregistration.k8s.io/v1/MutatingWebhookConfiguration"
    sandbox.own(of_kind(kind, sandbox.namespace, webhooks=[webhook]))
    trial = config_map() | {"metadata": {"name": "trial", "labels": labels}}
    path = sandbox.api.path("ConfigMap")
    eventually(lambda: sandbox.api.request("POST", path, trial, dryRun="All") and is_in_force.is_set())
    return labels
