"""The ways in which a program declares objects: classes, manifests, names, providers and options."""

import yaml

from harness.generated.draw import ABSENT, Draw, hidden, plain
from harness.generated.kinds import CLUSTER_WIDE, NAMESPACED, NOT_AWAITED
from harness.manifests import definition
from harness.values import Json

KINDS = NAMESPACED | CLUSTER_WIDE


def provider(draw: Draw) -> str:
    """One of those in program.py."""
    return str(draw.fixed("default", "default", "client-side", "mutable"))


def metadata(draw: Draw, kind: str, is_namespaced: bool) -> Json:
    annotations = {
        "pulumi.com/skipAwait": "true" if kind in NOT_AWAITED else draw.rarely("true", "false"),
        "pulumi.com/timeoutSeconds": draw.rarely("300"),
        "pulumi.com/patchForce": draw.rarely("true"),
        "pulumi.com/patchFieldManager": draw.rarely("own-manager"),
        "pulumi.com/deletionPropagationPolicy": draw.rarely("background"),
        "example.test/note": draw.or_null(draw.sometimes(draw.text())),
    }
    if kind in NOT_AWAITED:
        # With skipAwait the Go provider does not wait for a delete, and its replacement can meet the dying object.
        annotations["pulumi.com/deletionPropagationPolicy"] = "background"
    return {
        "name": draw.fixed(draw.name, f"{draw.name}-a") if is_namespaced else f"{draw.namespace}-{draw.name}",
        "namespace": draw.fixed(draw.namespace, ABSENT) if is_namespaced else ABSENT,
        "labels": draw.sometimes({}, None, {"tier": draw.varied("a", "b", "")}, {"app.kubernetes.io/managed-by": "x"}),
        "annotations": annotations,
        "finalizers": draw.rarely([]),
        "creationTimestamp": draw.rarely(None),
    }


def options(draw: Draw) -> Json:
    return {
        "ignore_changes": draw.rarely(["metadata.labels"], ['metadata.annotations["example.test/note"]']),
        "delete_before_replace": draw.rarely(True),
        "additional_secret_outputs": draw.rarely(["spec", "data"]),
    }


def kind_of(index: int) -> str:
    """Kinds take turns, so that a small program has them all."""
    return list(KINDS)[index % len(KINDS)]


def object_resource(draw: Draw, index: int) -> Json:
    token = kind_of(index)
    api_version, _, kind = token.rpartition("/")
    body = KINDS[token](draw) | {"metadata": metadata(draw, kind, token in NAMESPACED)}
    manifest = {"apiVersion": api_version, "kind": kind} | body
    resource = {"name": draw.name, "provider": provider(draw)}
    match draw.fixed("class", "class", "class", "objs", "yaml", "older"):
        case "objs":
            return resource | {"class": "yaml.v2.ConfigGroup", "arguments": {"objs": [manifest]}}
        case "yaml":
            return resource | {"class": "yaml.v2.ConfigGroup", "arguments": {"yaml": yaml.safe_dump(plain(manifest))}}
        case "older":
            return resource | {"class": "yaml.ConfigGroup", "arguments": {"yaml": [yaml.safe_dump(plain(manifest))]}}
    if token in NAMESPACED and draw.fixed(True, False):
        body["metadata"]["name"] = ABSENT
        if resource["provider"] == "client-side":
            body["metadata"]["generateName"] = draw.rarely(f"{draw.name}-")
    group, _, version = api_version.rpartition("/")
    module = f"{group.split('.')[0] or 'core'}.{version}"
    return resource | {"class": f"{module}.{kind}", "arguments": body, "options": options(draw)}


def custom_resources(draw: Draw, count: int) -> list[Json]:
    """A CustomResourceDefinition, and objects of its kind."""
    fields = {
        "size": {"type": "integer", "maximum": draw.varied(1e15, 2e15), "nullable": draw.rarely(False)},
        "color": {"type": "string", "default": "blue", "description": draw.sometimes("Its color.")},
        "port": {"x-kubernetes-int-or-string": True},
        "free": {"type": "object", "x-kubernetes-preserve-unknown-fields": True},
    }
    schema = {"type": "object", "properties": {"spec": {"type": "object", "properties": fields}}}
    crd = definition(f"{draw.namespace}.test", schema=schema)
    crd["spec"]["preserveUnknownFields"] = draw.rarely(False)
    resources = [{"name": draw.name, "class": "yaml.v2.ConfigGroup", "arguments": {"objs": [crd]}}]
    for part in (draw.part(str(index)) for index in range(count)):
        free = {
            "text": part.text(),
            "empty": part.or_null(part.sometimes([], {}, 0, False)),
            "ratio": part.sometimes(0.1, 1.0),
        }
        # No edit empties a map, which the Go provider cannot apply.
        spec = {
            "size": part.sometimes(0, 3, 12_345_678_901),
            "color": part.or_null(part.sometimes("", "red", hidden(part.password))),
            "port": part.varied(80, "80"),
            "free": part.sometimes(*part.fixed([{}], [free, {"list": [free, {"a": []}]}])),
        }
        kind = {"api_version": f"{draw.namespace}.test/v1", "kind": "Widget"}
        arguments = kind | {"metadata": metadata(part, "Widget", True), "spec": spec}
        head = {"name": part.name, "class": "apiextensions.CustomResource", "provider": provider(part)}
        resources.append(head | {"arguments": arguments, "options": options(part), "after": draw.name})
    return resources


def patches(draw: Draw, count: int) -> list[Json]:
    """A ConfigMap, and Patches that each have keys of their own in it."""
    target = {"metadata": {"name": draw.name}, "data": {"owner": "a"}}
    resources: list[Json] = [{"name": draw.name, "class": "core.v1.ConfigMap", "arguments": target}]
    for part in (draw.part(str(index)) for index in range(count)):
        arguments = {
            "metadata": {"name": draw.name, "labels": part.sometimes({}, {part.name: part.varied("a", "")})},
            "data": {part.name: part.text(), f"{part.name}.more": part.sometimes("x")},
        }
        head = {"name": part.name, "class": "core.v1.ConfigMapPatch"}
        resources.append(head | {"arguments": arguments, "after": draw.name})
    return resources
