"""A small Kubernetes client: what a test does and sees behind the provider's back, at a fraction of kubectl's cost."""

import base64
import copy
import http.client
import json
import ssl
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlencode, urlsplit

from harness.values import Json

PATCH_TYPES = {
    "apply": "application/apply-patch+yaml",
    "json": "application/json-patch+json",
    "merge": "application/merge-patch+json",
    "strategic": "application/strategic-merge-patch+json",
}
DISCOVERY = ",".join(
    f"application/json;g=apidiscovery.k8s.io;v={it};as=APIGroupDiscoveryList" for it in ("v2", "v2beta1")
)


class ApiError(Exception):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(f"{status}: {message}")
        self.status = status


class Api:
    """A `kind` is "Deployment", or "example.com/v1/Widget" where the short name is not unique."""

    def __init__(self, kubeconfig: Path) -> None:
        config = json.loads(kubeconfig.read_text())
        cluster = config["clusters"][0]["cluster"]
        self.server: str = cluster["server"]
        self.token: str = config["users"][0]["user"]["token"]
        self.namespace: str = config["contexts"][0]["context"].get("namespace", "default")
        self.tls = ssl.create_default_context(cadata=base64.b64decode(cluster["certificate-authority-data"]).decode())
        # Python's strict mode refuses the authorities of several common distributions.
        self.tls.verify_flags &= ~ssl.VERIFY_X509_STRICT
        self._kinds: dict[str, tuple[str, str, bool]] = {}

    def within(self, namespace: str) -> "Api":
        """The same client with another default namespace."""
        api = copy.copy(self)
        api.namespace = namespace
        return api

    def request(self, method: str, path: str, body: Any = None, headers: Json | None = None, **query: Any) -> Any:
        with self._send(method, path, body, headers, query) as reply:
            text = reply.read().decode()
        return json.loads(text) if "json" in reply.getheader("Content-Type", "") else text

    def watch(self, kind: str, namespace: str | None = None, fields: str | None = None) -> Iterator[tuple[str, Json]]:
        """Events, beginning with an "ADDED" for each object that exists. It ends after a minute."""
        query = {"watch": "true", "resourceVersion": "0", "timeoutSeconds": 60, "fieldSelector": fields}
        with self._send("GET", self.path(kind, None, namespace), None, None, query) as reply:
            for event in map(json.loads, reply):
                yield event["type"], event["object"]

    def path(self, kind: str, name: str | None = None, namespace: str | None = None) -> str:
        """The namespace "*" stands for all of them."""
        if kind not in self._kinds:
            self._discover()
        if kind not in self._kinds:
            raise ApiError(404, f"the cluster has no kind {kind}")
        root, plural, namespaced = self._kinds[kind]
        scope = f"/namespaces/{namespace or self.namespace}" if namespaced and namespace != "*" else ""
        return f"{root}{scope}/{plural}" + (f"/{quote(name, safe='')}" if name else "")

    def serves(self, kind: str) -> bool:
        """For use with `eventually`, after creating a CustomResourceDefinition."""
        self._discover()
        return kind in self._kinds

    def get(self, kind: str, name: str, namespace: str | None = None) -> Any:
        """The object, or None."""
        return self._unless_absent("GET", kind, name, namespace)

    def list(
        self, kind: str, namespace: str | None = None, labels: str | None = None, fields: str | None = None
    ) -> Sequence[Json]:
        reply = self.request("GET", self.path(kind, None, namespace), labelSelector=labels, fieldSelector=fields)
        return list(reply["items"])

    def create(self, manifest: Json, manager: str = "test") -> Any:
        return self.request("POST", self._path_of(manifest, None), manifest, fieldManager=manager)

    def apply(self, manifest: Json, manager: str = "test", force: bool = True) -> Any:
        path = self._path_of(manifest, manifest["metadata"]["name"])
        headers = {"Content-Type": PATCH_TYPES["apply"]}
        return self.request("PATCH", path, manifest, headers, fieldManager=manager, force=str(force).lower())

    def patch(
        self,
        kind: str,
        name: str,
        patch: Any,
        namespace: str | None = None,
        subresource: str | None = None,
        type: str = "merge",
        manager: str = "test",
    ) -> Any:
        path = self.path(kind, name, namespace) + (f"/{subresource}" if subresource else "")
        return self.request("PATCH", path, patch, {"Content-Type": PATCH_TYPES[type]}, fieldManager=manager)

    def delete(self, kind: str, name: str, namespace: str | None = None, **options: Any) -> None:
        """Does not wait, and does not mind if the object is gone already."""
        self._unless_absent("DELETE", kind, name, namespace, options or None)

    @contextmanager
    def _send(
        self, method: str, path: str, body: Any, headers: Json | None, query: Json
    ) -> Iterator[http.client.HTTPResponse]:
        query = {name: value for name, value in query.items() if value is not None}
        server = urlsplit(self.server)
        with closing(http.client.HTTPSConnection(server.netloc, context=self.tls, timeout=120)) as connection:
            connection.request(
                method,
                server.path.rstrip("/") + path + (f"?{urlencode(query)}" if query else ""),
                None if body is None else json.dumps(body),
                {"Authorization": f"Bearer {self.token}", "Content-Type": "application/json", **(headers or {})},
            )
            reply = connection.getresponse()
            if reply.status >= 400:
                raise ApiError(reply.status, reply.read().decode())
            yield reply

    def _unless_absent(self, method: str, kind: str, name: str, namespace: str | None, body: Any = None) -> Any:
        path = self.path(kind, name, namespace)
        try:
            return self.request(method, path, body)
        except ApiError as error:
            if error.status != 404:
                raise
            return None

    def _path_of(self, manifest: Json, name: str | None) -> str:
        return self.path(f"{manifest['apiVersion']}/{manifest['kind']}", name, manifest["metadata"].get("namespace"))

    def _discover(self) -> None:
        kinds: dict[str, tuple[str, str, bool]] = {}
        for root in ("/api", "/apis"):
            for group in self.request("GET", root, headers={"Accept": DISCOVERY})["items"]:
                for version in group["versions"]:
                    api_version = f"{group['metadata'].get('name', '')}/{version['version']}".lstrip("/")
                    for resource in version.get("resources", []):
                        kind = resource.get("responseKind", {}).get("kind")
                        place = (f"{root}/{api_version}", resource["resource"], resource["scope"] == "Namespaced")
                        kinds.setdefault(kind, place)
                        kinds[f"{api_version}/{kind}"] = place
        self._kinds.update(kinds)
