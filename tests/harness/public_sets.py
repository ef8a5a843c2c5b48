"""Public manifests, which are no part of the project. TEST_MANIFESTS names their folder."""

import os
from pathlib import Path

import pytest

from harness.paths import ROOT
from harness.sandbox import Sandbox
from harness.stack import Stack
from harness.waiting import eventually

MANIFESTS = Path(os.environ.get("TEST_MANIFESTS", ROOT / "tests/public-manifests"))
#: Each public set, with the number of its objects.
SETS = {
    "argo-cd": 59,
    "gateway-api": 15,  # of 17 documents: two examples share a Gateway and its class
    "ingress-nginx": 19,
    "kube-prometheus": 131,
    "podinfo": 11,
    "traefik-crds": 10,
}
needs_public_sets = pytest.mark.skipif(
    not MANIFESTS.is_dir(), reason=f"the public manifests are not in {MANIFESTS}; set TEST_MANIFESTS"
)


def declare_set(sandbox: Sandbox, stack: Stack, name: str, skip_await: bool | None = None) -> Stack:
    """Makes the set the stack's program."""
    if name == "gateway-api":
        sandbox.cluster.require_version(31, "its CRDs call isIP")
    files = sorted(str(file) for file in (MANIFESTS / name).rglob("*.yaml"))
    return stack.program("k8s.yaml.v2.ConfigGroup('set', files=files, skip_await=skip)", files=files, skip=skip_await)


def make_way(sandbox: Sandbox) -> None:
    """A set's APIService never answers, and so would hold a Namespace that is still going."""
    eventually(lambda: not sandbox.api.list("Namespace", fields="status.phase=Terminating"))
    forbid_pods(sandbox)


def forbid_pods(sandbox: Sandbox) -> None:
    """So that no image is pulled."""
    rule = {"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods"]}
    common = {"apiVersion": "admissionregistration.k8s.io/v1", "metadata": {"name": sandbox.namespace}}
    policy = {"matchConstraints": {"resourceRules": [rule]}, "validations": [{"expression": "false"}]}
    binding = {"policyName": sandbox.namespace, "validationActions": ["Deny"]}
    sandbox.own(common | {"kind": "ValidatingAdmissionPolicy", "spec": policy})
    sandbox.own(common | {"kind": "ValidatingAdmissionPolicyBinding", "spec": binding})
    probe = ["run", "probe", "--image=localhost/web:1", "--dry-run=server"]
    eventually(lambda: "ValidatingAdmissionPolicy" in sandbox.run("kubectl", *probe).stderr)
