"""A Release named "shop", of the chart in ./chart, and its records."""

import base64
import gzip
import json
from typing import Any

from harness import Api, Resource, Sandbox, config_map, deployment
from harness.paths import Variables
from harness.values import Json

RELEASE = "kubernetes:helm.sh/v3:Release"
SETTINGS = config_map(mode="{{ .Values.mode | default `none` }}")


def inputs(**given: Any) -> Json:
    return {"name": "shop", "chart": "./chart"} | given


def release(sandbox: Sandbox, env: Variables | None = None, **given: Any) -> Resource:
    return sandbox.plugin(env=env).resource(inputs(**given), "shop", RELEASE)


def run_helm(sandbox: Sandbox, *arguments: str, env: Variables | None = None) -> str:
    done = sandbox.run("helm", *arguments, env=env)
    assert done.returncode == 0, done.stderr
    return str(done.stdout)


def records(api: Api) -> list[Json]:
    """The Secrets, oldest first."""
    return sorted(api.list("Secret", labels="owner=helm"), key=lambda it: int(it["metadata"]["labels"]["version"]))


def history(api: Api) -> list[str]:
    return [it["metadata"]["labels"]["status"] for it in records(api)]


def decoded(record: Json) -> Any:
    return json.loads(gzip.decompress(base64.b64decode(base64.b64decode(record["data"]["release"]))))


def encoded(release: Json) -> str:
    return base64.b64encode(base64.b64encode(gzip.compress(json.dumps(release).encode()))).decode()


def said(resource: Resource) -> str:
    return "\n".join(message.text for message in resource.messages if not message.ephemeral)


def is_due(resource: Resource, program: Json | None = None) -> bool:
    return bool(resource.diff(program)["changes"] == "DIFF_SOME")


def unschedulable() -> Json:
    manifest = deployment()
    manifest["spec"]["template"]["spec"]["nodeSelector"] = {"no": "such"}
    return manifest


def mode(api: Api) -> str:
    """The value in the live object of `SETTINGS`."""
    return str(api.get("ConfigMap", "settings")["data"]["mode"])
