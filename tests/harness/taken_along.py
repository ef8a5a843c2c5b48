"""For the tests of what a delete takes along. A claim stays unbound until a test binds it."""

from harness.api import Api
from harness.manifests import of_kind
from harness.sandbox import Sandbox
from harness.values import Json
from harness.waiting import eventually

CLAIM = "PersistentVolumeClaim"


def with_metadata(manifest: Json, **metadata: object) -> Json:
    return manifest | {"metadata": manifest["metadata"] | metadata}


def claim(name: str = "data", mode: str = "ReadWriteOnce") -> Json:
    spec = {"accessModes": [mode], "resources": {"requests": {"storage": "1Gi"}}, "storageClassName": ""}
    return with_metadata(of_kind(f"v1/{CLAIM}", name, spec=spec), annotations={"pulumi.com/skipAwait": "true"})


def bind(sandbox: Sandbox, name: str = "data", namespace: str | None = None) -> None:
    api = sandbox.api.within(namespace or sandbox.namespace)
    spec = {
        "accessModes": ["ReadWriteOnce"],
        "capacity": {"storage": "1Gi"},
        "hostPath": {"path": "/unused"},
        "claimRef": {"namespace": namespace or sandbox.namespace, "name": name},
    }
    sandbox.own(of_kind("v1/PersistentVolume", f"{sandbox.namespace}-{name}", spec=spec))
    # A change makes the controller look now, and not at its next round.
    api.patch(CLAIM, name, {"metadata": {"labels": {"volume": "made"}}})
    eventually(lambda: api.get(CLAIM, name)["status"]["phase"] == "Bound")


def stays(api: Api, kind: str, name: str, namespace: str | None = None) -> bool:
    """Whether it exists, and is not being deleted."""
    found = api.get(kind, name, namespace)
    return bool(found) and "deletionTimestamp" not in found["metadata"]
