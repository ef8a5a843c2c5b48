"""Another cluster: only etcd and an API server, on loopback beside the first. Nothing runs in it."""

import json
import secrets
import socket
import subprocess
from contextlib import ExitStack
from pathlib import Path

from harness.api import Api, ApiError
from harness.cluster import Account
from harness.paths import TOOLS
from harness.pki import encoded, issue
from harness.values import Json
from harness.waiting import eventually


def free_port() -> int:
    with socket.socket() as bound:
        bound.bind(("127.0.0.1", 0))
        return int(bound.getsockname()[1])


class SecondCluster(ExitStack):
    def __init__(self, directory: Path) -> None:
        super().__init__()
        self._root, self._port = directory, free_port()
        self.rebuild()

    def rebuild(self) -> None:
        """A new, empty cluster at the same address, with a new certificate authority."""
        self.close()
        self._directory = self._root / secrets.token_hex(4)
        self._directory.mkdir()
        authority, token = issue("second", authority=True), secrets.token_hex(16)
        serving = issue("apiserver", authority, hosts=("127.0.0.1",))
        server = {"server": f"https://127.0.0.1:{self._port}", "certificate-authority-data": encoded(authority.pem)}
        self._entries: Json = {"cluster": server, "user": {"token": token}}
        config = {
            "clusters": [{"cluster": server}],
            "users": [{"user": {"token": token}}],
            "contexts": [{"context": {}}],
        }
        files = {"server.crt": serving.pem, "server.key": serving.key_pem(), "admin.kubeconfig": json.dumps(config)}
        for name, text in (files | {"tokens.csv": f"{token},admin,admin,system:masters\n"}).items():
            (self._directory / name).write_text(text)

        clients, peers = (f"http://127.0.0.1:{free_port()}" for _ in range(2))
        self._start(
            f"etcd --unsafe-no-fsync --listen-client-urls {clients} --advertise-client-urls {clients} "
            f"--listen-peer-urls {peers} --initial-advertise-peer-urls {peers} --initial-cluster default={peers}"
        )
        self._start(
            f"kube-apiserver --etcd-servers {clients} --feature-gates SizeBasedListCostEstimate=false "
            f"--bind-address 127.0.0.1 --secure-port {self._port} --advertise-address 10.99.0.1 "
            "--endpoint-reconciler-type none --service-cluster-ip-range 10.96.0.0/16 --authorization-mode RBAC "
            "--tls-cert-file server.crt --tls-private-key-file server.key --token-auth-file tokens.csv "
            "--service-account-key-file server.crt --service-account-signing-key-file server.key "
            "--service-account-issuer https://kubernetes.default.svc"
        )
        self.api = Api(self._directory / "admin.kubeconfig")
        eventually(self._is_ready, lambda: (self._directory / "kube-apiserver.log").read_text()[-2000:])

    def within(self, namespace: str) -> Api:
        """Makes the namespace. It is never deleted, since no controller would empty it."""
        self.api.apply({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace}})
        return self.api.within(namespace)

    def kubeconfig(self, first: Account, context: str) -> Path:
        """Writes over one file, whose context "a" is the first cluster, and "b" this one."""
        namespace = first.config["contexts"][0]["context"]["namespace"]
        own = {"cluster": first.config["clusters"][0]["cluster"], "user": first.config["users"][0]["user"]}
        both = {"a": own, "b": self._entries}
        config = {f"{key}s": [{"name": name, key: it[key]} for name, it in both.items()] for key in own}
        contexts = [{"name": it, "context": {"cluster": it, "user": it, "namespace": namespace}} for it in both]
        head = {"apiVersion": "v1", "kind": "Config", "current-context": context, "contexts": contexts}
        path = first.kubeconfig.with_suffix(".both")
        path.write_text(json.dumps(head | config))
        return path

    def _start(self, command: str) -> None:
        program, *arguments = command.split()
        with (self._directory / f"{program}.log").open("wb") as log:
            # It must not outlive a test run that is killed.
            words = ["setpriv", "--pdeathsig", "KILL", str(TOOLS / "bin" / program), *arguments]
            process = subprocess.Popen(words, cwd=self._directory, stdout=log, stderr=log)
        self.callback(process.wait)
        self.callback(process.kill)

    def _is_ready(self) -> bool:
        try:
            return bool(self.api.request("GET", "/readyz") and self.api.get("Namespace", "kube-system"))
        except (OSError, ApiError):
            return False
