"""A loopback server of files, which can be a chart repository and an OCI registry."""

import base64
import hashlib
import json
import ssl
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any, Self

import yaml

from charts.building import package

MANIFEST = "application/vnd.oci.image.manifest.v1+json"


def _digest(content: bytes) -> str:
    return f"sha256:{hashlib.sha256(content).hexdigest()}"


class FileServer:
    """With a `login` ("user:password") it demands that. With a certificate and its key it speaks TLS."""

    def __init__(self, login: str | None = None, tls: tuple[Path, Path] | None = None) -> None:
        #: By path: the content, or a status to answer with.
        self.files: dict[str, bytes | int] = {}
        #: How often a chart archive was sent.
        self.downloads = 0
        #: While this is clear, requests go unanswered.
        self.answering = threading.Event()
        self.answering.set()
        self.asked = threading.Event()
        self._versions: list[dict[str, Any]] = []
        self._authorization = login and f"Basic {base64.b64encode(login.encode()).decode()}"
        answer = self._answer

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self) -> None:
                answer(self)

            do_HEAD = do_POST = do_GET

            def log_message(self, format: str, *args: Any) -> None:
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        if tls:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(*tls)
            self._server.socket = context.wrap_socket(self._server.socket, server_side=True)
        self.host = f"127.0.0.1:{self._server.server_port}"
        self.url = f"{'https' if tls else 'http'}://{self.host}"

    def __enter__(self) -> Self:
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.answering.set()
        self._server.shutdown()
        self._server.server_close()

    def publish(self, chart: Path) -> None:
        """Serves a chart in the repository at `url`, and as `oci://<host>/charts/shop`."""
        about, archive = yaml.safe_load((chart / "Chart.yaml").read_text()), package(chart)
        file = f"shop-{about['version']}.tgz"
        self._versions.append(about | {"urls": [file]})
        self.files[f"/{file}"] = archive
        self.files["/index.yaml"] = json.dumps({"apiVersion": "v1", "entries": {"shop": self._versions}}).encode()

        def blob(media_type: str, content: bytes) -> dict[str, Any]:
            self.files[f"/v2/charts/shop/blobs/{_digest(content)}"] = content
            return {
                "mediaType": f"application/vnd.cncf.helm.{media_type}",
                "digest": _digest(content),
                "size": len(content),
            }

        config, layer = blob("config.v1+json", json.dumps(about).encode()), blob("chart.content.v1.tar+gzip", archive)
        manifest = json.dumps({"schemaVersion": 2, "mediaType": MANIFEST, "config": config, "layers": [layer]}).encode()
        for reference in (about["version"], _digest(manifest)):
            self.files[f"/v2/charts/shop/manifests/{reference}"] = manifest
        tags = {"name": "charts/shop", "tags": [entry["version"] for entry in self._versions]}
        self.files["/v2/charts/shop/tags/list"] = json.dumps(tags).encode()
        self.files["/v2/"] = b"{}"

    def _answer(self, request: BaseHTTPRequestHandler) -> None:
        self.asked.set()
        self.answering.wait()
        found = self.files.get(request.path.partition("?")[0], 404)
        if self._authorization and request.headers["Authorization"] != self._authorization:
            found = 401
        status, content = (found, b"") if isinstance(found, int) else (200, found)
        request.send_response(status)
        request.send_header("WWW-Authenticate", 'Basic realm="test"')
        request.send_header("Content-Type", MANIFEST if "/manifests/" in request.path else "application/octet-stream")
        request.send_header("Content-Length", str(len(content)))
        request.send_header("Docker-Content-Digest", _digest(content))
        request.end_headers()
        if request.command == "GET":
            self.downloads += content.startswith(b"\x1f\x8b")
            request.wfile.write(content)


class GitServer(FileServer):
    """Serves the repositories in `root` with `git http-backend`."""

    def __init__(self, root: Path, login: str) -> None:
        super().__init__(login)
        self._root = root

    def _answer(self, request: BaseHTTPRequestHandler) -> None:
        if request.headers["Authorization"] != self._authorization:
            return super()._answer(request)
        path, _, query = request.path.partition("?")
        env = {"GIT_PROJECT_ROOT": str(self._root), "GIT_HTTP_EXPORT_ALL": "1", "PATH": "/usr/bin:/bin"}
        env |= {"REQUEST_METHOD": request.command, "PATH_INFO": path, "QUERY_STRING": query}
        env |= {"CONTENT_TYPE": request.headers["Content-Type"] or "", "GIT_PROTOCOL": "version=2"}
        body = request.rfile.read(int(request.headers["Content-Length"] or 0))
        printed = subprocess.run(["git", "http-backend"], input=body, env=env, capture_output=True, check=True).stdout
        request.send_response(200)
        request.flush_headers()
        request.wfile.write(printed)
