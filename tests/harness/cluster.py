"""The cluster that tools/cluster started, and identities in it."""

import json
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import pytest

from harness.api import Api
from harness.paths import ROOT
from harness.values import Json
from harness.waiting import eventually

PINNED = 34
RBAC = "rbac.authorization.k8s.io"


class Cluster:
    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self.kubeconfig = directory / "admin.kubeconfig"
        self.api = Api(self.kubeconfig)
        #: "kubelet", "simulated" or "existing".
        self.node = (directory / "node").read_text().strip()
        #: Whether it was started for this run alone.
        self.private = (directory / "private").exists()
        self.audit_log = directory / "audit.jsonl"

    @cached_property
    def minor(self) -> int:
        """34 for Kubernetes 1.34."""
        return int(self.api.request("GET", "/version")["gitVersion"].split(".")[1])

    def require_version(self, minor: int, why: str) -> None:
        if self.minor < minor:
            pytest.skip(f"needs Kubernetes 1.{minor}: {why}")

    def require_kind(self, kind: str) -> None:
        """On the pinned version it skips nothing."""
        if self.minor < PINNED and ".k8s.io/" in kind and not self.api.serves(kind):
            self.require_version(PINNED, f"this one lacks {kind}")

    def require_local(self, why: str) -> None:
        if self.node == "existing":
            pytest.skip(f"needs the local cluster: {why}")

    def restart(self, part: str = "apiserver") -> None:
        """Kills it and starts it again. The API server is ready on return. For disruptive tests only."""
        self._control("restart", part)

    @contextmanager
    def paused(self, part: str = "controllers") -> Iterator[None]:
        """Freezes "controllers", "scheduler" or "apiserver". For disruptive tests only."""
        self._control("signal", part, "STOP")
        try:
            yield
        finally:
            self._control("signal", part, "CONT")

    def _control(self, verb: str, *arguments: str) -> None:
        assert self.private, "this would disturb others: mark the test as disruptive"
        subprocess.run([ROOT / "tools/cluster", verb, self.directory, *arguments], check=True)


@dataclass(frozen=True)
class Request:
    """One line of the audit log. `resource` is empty for discovery, OpenAPI and /version."""

    verb: str
    resource: str
    subresource: str
    namespace: str
    name: str
    uri: str

    @property
    def writes(self) -> bool:
        return self.verb not in ("get", "list", "watch") and "dryRun=All" not in self.uri

    @property
    def identifies(self) -> bool:
        return (self.verb, self.resource, self.name) == ("get", "namespaces", "kube-system")


class Account:
    """A service account of one test's own, so that its rights and its lines in the audit log are that test's alone.

    It starts without rights. It lives outside the test's namespace, which is the default of its kubeconfig.
    """

    HOME = "pulumi-test-accounts"

    def __init__(self, cluster: Cluster, name: str, namespace: str, directory: Path) -> None:
        self.name = name
        self.username = f"system:serviceaccount:{self.HOME}:{name}"
        self._cluster = cluster
        self._api = cluster.api.within(namespace)
        self._owned = [("ServiceAccount", name)]
        self.forget_requests()

        self._api.apply({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": self.HOME}})
        metadata = {"name": name, "namespace": self.HOME}
        self._api.create({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata})
        path = self._api.path("ServiceAccount", name, self.HOME) + "/token"
        self.token: str = self._api.request("POST", path, {"spec": {"expirationSeconds": 14400}})["status"]["token"]

        #: The kubeconfig's content, for tests that make variants of it.
        self.config: Json = json.loads(cluster.kubeconfig.read_text())
        self.config["users"][0]["user"]["token"] = self.token
        self.config["contexts"][0]["context"]["namespace"] = namespace
        self.kubeconfig = directory / f"{name}.kubeconfig"
        self.kubeconfig.write_text(json.dumps(self.config))
        self.kubeconfig.chmod(0o600)

    def grant(self, verbs: Sequence[str], resources: Sequence[str], everywhere: bool = False) -> None:
        """Allows the verbs on the resources ("pods", "pods/log") of any group, and returns once that is in force."""
        name = f"{self.name}-{len(self._owned)}"
        role = "ClusterRole" if everywhere else "Role"
        head = {"apiVersion": f"{RBAC}/v1", "metadata": {"name": name}}
        self._api.create(head | {"kind": role, "rules": [{"apiGroups": ["*"], "resources": resources, "verbs": verbs}]})
        subject = {"kind": "ServiceAccount", "name": self.name, "namespace": self.HOME}
        reference = {"apiGroup": RBAC, "kind": role, "name": name}
        self._api.create(head | {"kind": f"{role}Binding", "subjects": [subject], "roleRef": reference})
        self._owned += [(role, name), (f"{role}Binding", name)]

        resource, _, subresource = resources[0].partition("/")
        attributes = {"verb": verbs[0], "resource": resource, "subresource": subresource}
        review = {"user": self.username, "resourceAttributes": attributes | {"namespace": self._api.namespace}}
        path = "/apis/authorization.k8s.io/v1/subjectaccessreviews"
        eventually(lambda: self._api.request("POST", path, {"spec": review})["status"]["allowed"], "the grant")

    def requests(self) -> list[Request]:
        """What the API server has received from this account, in order, since `forget_requests`, but for the one
        read by which each provider identifies the cluster."""
        return [it for it in self._audited() if not it.identifies]

    def identity_reads(self) -> int:
        return sum(it.identifies for it in self._audited())

    def _audited(self) -> list[Request]:
        self._cluster.require_local("it reads the audit log")
        marker = f'"username":"{self.username}"'.encode()
        with self._cluster.audit_log.open("rb") as log:
            log.seek(self._audit_offset)
            events = [json.loads(line) for line in log if marker in line and line.endswith(b"\n")]
        fields = ("resource", "subresource", "namespace", "name")
        return [
            Request(
                event["verb"], uri=event["requestURI"], **{f: event.get("objectRef", {}).get(f, "") for f in fields}
            )
            for event in events
        ]

    def forget_requests(self) -> None:
        log = self._cluster.audit_log
        self._audit_offset = log.stat().st_size if log.exists() else 0

    def close(self) -> None:
        for kind, name in self._owned:
            self._api.delete(kind, name, self.HOME if kind == "ServiceAccount" else None)
