"""One test's share of the cluster: a namespace, identities, and providers that use them."""

import re
import secrets
import subprocess
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from typing import Any

from harness.cluster import Account, Cluster
from harness.paths import PROVIDER, TOOLS, Variables, environment
from harness.plugin import Plugin
from harness.relay import Relay
from harness.stack import Stack
from harness.values import Json


class Sandbox(ExitStack):
    """All that it makes goes away when it is closed. Its `namespace` is unique, so it also serves to name cluster-wide
    objects, such as a CustomResourceDefinition's group."""

    def __init__(self, cluster: Cluster, label: str, directory: Path, binary: Path = PROVIDER) -> None:
        super().__init__()
        self.cluster = cluster
        self.directory = directory
        self.namespace = f"{re.sub('[^a-z0-9]+', '-', label.lower())[:24].strip('-')}-{secrets.token_hex(3)}"
        self.api = cluster.api.within(self.namespace)
        self._binary = binary
        self.own({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": self.namespace}})
        # Pods are refused until this exists, and the controller that makes it may be slow or paused.
        self.api.apply({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "default"}})

    def own(self, manifest: Json) -> Any:
        """Applies a cluster-wide object, and deletes it at the end."""
        self.cluster.require_kind(kind := f"{manifest['apiVersion']}/{manifest['kind']}")
        self.delete_later(kind, manifest["metadata"]["name"])
        return self.api.apply(manifest)

    def delete_later(self, kind: str, name: str) -> None:
        self.callback(self.api.delete, kind, name)

    def account(self) -> Account:
        """A new identity without rights."""
        account = Account(self.cluster, f"{self.namespace}-{secrets.token_hex(2)}", self.namespace, self.directory)
        self.callback(account.close)
        return account

    @cached_property
    def deployer(self) -> Account:
        """The identity with all rights that providers use unless told otherwise."""
        account = self.account()
        account.grant(["*"], ["*"], everywhere=True)
        return account

    def plugin(
        self, account: Account | None = None, env: Variables | None = None, binary: Path | None = None, **config: Any
    ) -> Plugin:
        """A configured provider process."""
        plugin = Plugin(self.directory, self._variables(account, env), binary=binary or self._binary)
        self.callback(plugin.close)
        return plugin.configure(**config)

    def stack(self, account: Account | None = None, env: Variables | None = None) -> Stack:
        stack = Stack(self.directory / f"stack-{secrets.token_hex(2)}", self._variables(account, env), self._binary)
        self.callback(stack.close)
        return stack

    def relay(self) -> Relay:
        """A relay in front of the API server. Providers use it when given `env=relay.env`."""
        self.cluster.require_local("the relay borrows the API server's certificate")
        relay = Relay(self.cluster, self.deployer)
        self.callback(relay.close)
        return relay

    def run(self, *command: str | Path, input: str | None = None, env: Variables | None = None) -> Any:
        """Runs a program, such as helm or the provider's own commands, as the deployer. Returns a CompletedProcess."""
        variables = environment(self.directory, self._variables(None, env))
        return subprocess.run(command, input=input, cwd=self.directory, env=variables, capture_output=True, text=True)

    def kubectl(self, *arguments: str | Path, input: str | None = None) -> str:
        """Runs kubectl in the namespace, as the administrator. It must succeed. Returns its stdout."""
        env = {"KUBECONFIG": self.cluster.kubeconfig, "KUBECACHEDIR": self.cluster.directory / "cache"}
        done = self.run(TOOLS / "bin/kubectl", "--namespace", self.namespace, *arguments, input=input, env=env)
        assert done.returncode == 0, done.stderr
        return str(done.stdout)

    def _variables(self, account: Account | None, env: Variables | None) -> Variables:
        return {"KUBECONFIG": (account or self.deployer).kubeconfig, **(env or {})}
