"""A real image registry on loopback, and a door to it that wants a login."""

import base64
import hashlib
import json
import socket
import subprocess
from contextlib import ExitStack, closing
from http.client import HTTPConnection, HTTPResponse

from harness.manifests import of_kind
from harness.paths import TOOLS
from harness.stand_ins import JsonHandler, Server
from harness.values import Json
from harness.waiting import eventually

OCI = "application/vnd.oci.image"


class Registry(ExitStack):
    def __init__(self) -> None:
        super().__init__()
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port: int = free.getsockname()[1]
        self.host = f"127.0.0.1:{self.port}"
        command = [str(TOOLS / "bin/crane"), "registry", "serve", "--address", self.host]
        self.callback(self.enter_context(subprocess.Popen(command, stderr=subprocess.DEVNULL)).kill)
        eventually(self._is_listening)

    def upload(self, name: str, *architectures: str, layer: bytes = b"") -> None:
        """`name` is `repository:tag`. Several architectures make an index. `layer` is a tar archive."""
        repository, tag = name.split(":")
        blobs = f"/v2/{repository}/blobs/uploads/?digest={{}}"
        layers = [self._put("POST", blobs, f"{OCI}.layer.v1.tar", layer)] if layer else []
        images: list[Json] = []
        for architecture in architectures:
            platform = {"os": "linux", "architecture": architecture}
            described = platform | {"rootfs": {"type": "layers", "diff_ids": [it["digest"] for it in layers]}}
            config = self._put("POST", blobs, f"{OCI}.config.v1+json", json.dumps(described).encode())
            image = {"schemaVersion": 2, "mediaType": f"{OCI}.manifest.v1+json", "config": config, "layers": layers}
            images.append(self._put_manifest(repository, tag, image) | {"platform": platform})
        if len(images) > 1:
            index = {"schemaVersion": 2, "mediaType": f"{OCI}.index.v1+json", "manifests": images}
            self._put_manifest(repository, tag, index)

    def behind(self, login: str) -> str:
        """The host of a door that gives a token for `user:password`, as the large registries do."""
        door = Door(self, login)
        self.callback(door.close)
        return f"{door.host}:{door.port}"

    def request(self, method: str, path: str, body: bytes = b"", media_type: str = "") -> tuple[HTTPResponse, bytes]:
        with closing(HTTPConnection(self.host)) as connection:
            connection.request(method, path, body, {"Content-Type": media_type})
            reply = connection.getresponse()
            return reply, reply.read()

    def _is_listening(self) -> bool:
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def _put_manifest(self, repository: str, tag: str, manifest: Json) -> Json:
        return self._put(
            "PUT", f"/v2/{repository}/manifests/{tag}", manifest["mediaType"], json.dumps(manifest).encode()
        )

    def _put(self, method: str, path: str, media_type: str, body: bytes) -> Json:
        digest = f"sha256:{hashlib.sha256(body).hexdigest()}"
        reply, answer = self.request(method, path.format(digest), body, media_type)
        assert reply.status == 201, answer
        return {"mediaType": media_type, "digest": digest, "size": len(body)}


def pull_secret(name: str, host: str, login: str) -> Json:
    auths = {host: {"auth": base64.b64encode(login.encode()).decode()}}
    data = {".dockerconfigjson": json.dumps({"auths": auths})}
    return of_kind("v1/Secret", name, type="kubernetes.io/dockerconfigjson", stringData=data)


class Door(Server):
    def __init__(self, registry: Registry, login: str) -> None:
        self.registry, self.login = registry, f"Basic {base64.b64encode(login.encode()).decode()}"
        super().__init__(Door.Handler, None)

    class Handler(JsonHandler):
        def handle(self) -> None:
            # A client tries TLS first.
            if self.connection.recv(1, socket.MSG_PEEK) != b"\x16":
                super().handle()

        def do_GET(self) -> None:
            given = self.headers.get("Authorization")
            if self.path.startswith("/token") and given == self.server.login:
                self.answer(200, {"token": "granted"})
            elif given == "Bearer granted":
                reply, body = self.server.registry.request(self.command, self.path)
                self.send_response_only(reply.status)
                for name, value in reply.getheaders():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(body)
            else:
                self.send_response(401)
                self.send_header("WWW-Authenticate", f'Bearer realm="{self.server.url}/token",service="door"')
                self.send_header("Content-Length", "0")
                self.end_headers()

        def do_POST(self) -> None:
            """containerd asks for its token in this way first."""
            self.rfile.read(int(self.headers["Content-Length"]))
            self.answer(404, {})

        do_HEAD = do_GET
