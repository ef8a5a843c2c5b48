"""`review --check-images`, against a registry on loopback."""

import pytest

from charts import write_chart
from cluster.broken import deployment, manifest
from harness.registry import Registry, pull_secret
from harness.review import review
from harness.stand_ins import JsonHandler, Server

LOGIN = "ci:correct-horse-battery"
PROGRAM = """
k8s.yaml.v2.ConfigGroup("app", objs=objects, skip_await=True)
k8s.helm.v3.Release("shop", name="shop", chart="./shop", skip_await=True)
"""


class Gateway(JsonHandler):
    """Its 404 says nothing of an image."""

    timeout = 1

    def do_GET(self):
        self.answer(404, {"message": "no such route"})


@pytest.fixture
def registry():
    with Registry() as registry:
        yield registry


def test_only_a_clear_answer_fails_the_review(stack, api, registry):
    ours = api.get("Node", "node")["metadata"]["labels"]["kubernetes.io/arch"]
    for name, architectures in {"web:1": [ours], "web:both": [ours, "s390x"], "web:other": ["s390x"]}.items():
        registry.upload(name, *architectures)
    registry.upload("web:others", "s390x", "ppc64le")
    public, private, gateway = registry.host, registry.behind(LOGIN), Server(Gateway, None)
    registry.callback(gateway.close)
    api.create(pull_secret("live", private, LOGIN))
    pods = {
        "present": (f"{public}/web:1", {}),
        "index": (f"{public}/web:both", {}),
        "tag": (f"{public}/web:2", {}),
        "name": (f"{public}/wbe:1", {}),
        "architecture": (f"{public}/web:other", {}),
        "architectures": (f"{public}/web:others", {}),
        "private": (f"{private}/web:1", {"imagePullSecrets": [{"name": "live"}]}),
        "private-tag": (f"{private}/web:2", {"imagePullSecrets": [{"name": "new"}]}),
        "by-account": (f"{private}/web:2", {"serviceAccountName": "puller"}),
        "no-login": (f"{private}/web:2", {}),
        "gateway": (f"127.0.0.1:{gateway.port}/web:1", {}),
    }
    objects = [deployment(name, {"image": image}, **pod) for name, (image, pod) in pods.items()]
    objects += [
        pull_secret("new", private, LOGIN),
        manifest("v1", "ServiceAccount", "puller", imagePullSecrets=[{"name": "live"}]),
    ]
    write_chart(stack.directory / "shop", deployment("released", {"image": f"{public}/web:3"}))
    stack.program(PROGRAM, objects=objects)

    assert review(stack, status=0).findings == []
    answer = review(stack, "--check-images", status=1)
    missing = ("tag", "name", "architecture", "architectures", "private-tag", "by-account", "released")
    assert answer.found("failure") == {("missing-image", name) for name in missing}
    assert answer.found() - answer.found("failure") == {("unchecked", "no-login"), ("unchecked", "gateway")}
    assert f"is not built for linux/{ours}" in answer.message("missing-image", "architectures")
    assert "correct-horse" not in answer.text
