"""The table of API types against the real server, field by field for whole kinds."""

import copy

import pytest

from harness import ApiError, deployment, pod_template, service
from harness.manifests import of_kind

ZEROS = {"string": "", "boolean": False, "integer": 0, "array": [], "object": {}}
# While image volumes are off, the server removes a volume that has `image` altogether, and that is a true diff.
SKIPPED = {"image", "apiVersion", "kind", "status", "name", "namespace", "creationTimestamp", "managedFields"}

TEMPLATE = pod_template(
    env=[{"name": "A"}],
    ports=[{"containerPort": 80}],
    resources={"limits": {"cpu": 0.5, "memory": "1024Mi"}, "requests": {"cpu": "0.0001", "memory": "0.1Gi"}},
    readinessProbe={"httpGet": {"port": 80}},
    securityContext={"capabilities": {}},
    volumeMounts=[{"name": "a", "mountPath": "/a"}],
)
TEMPLATE["spec"] |= {
    "securityContext": {},
    "tolerations": [{"operator": "Exists"}],
    "volumes": [
        {"name": "a", "emptyDir": {"sizeLimit": "1000M"}},
        {"name": "b", "persistentVolumeClaim": {"claimName": "b"}},
    ],
}
CLAIM = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1.5Gi"}}}


KINDS = [
    of_kind("batch/v1/Job", spec={"template": TEMPLATE | {"spec": TEMPLATE["spec"] | {"restartPolicy": "Never"}}}),
    deployment(),
    of_kind(
        "apps/v1/StatefulSet",
        spec=deployment()["spec"] | {"volumeClaimTemplates": [{"metadata": {"name": "data"}, "spec": CLAIM}]},
    ),
    service(),
    of_kind("v1/ResourceQuota", spec={"hard": {"cpu": 2000, "memory": "2048Mi"}}),
    of_kind("networking.k8s.io/v1/NetworkPolicy", spec={"podSelector": {}, "ingress": [{"ports": [{"port": 80}]}]}),
    of_kind("rbac.authorization.k8s.io/v1/Role", rules=[{"apiGroups": [""], "resources": ["pods"], "verbs": ["get"]}]),
]


def absent_fields(schemas, schema, value, path=()):
    """The path and the zero value of each field that the object could have and has not."""

    def resolved(schema):
        reference = schema.get("allOf", [schema])[0].get("$ref")
        return schemas[reference.rpartition("/")[2]] if reference else schema

    schema = resolved(schema)
    if isinstance(value, list):
        for index, item in enumerate(value):
            yield from absent_fields(schemas, schema["items"], item, (*path, index))
    elif isinstance(value, dict):
        for key, field in schema.get("properties", {}).items():
            if key in value:
                yield from absent_fields(schemas, field, value[key], (*path, key))
            elif key not in SKIPPED and resolved(field).get("type") in ZEROS:
                yield (*path, key), ZEROS[resolved(field)["type"]]


def with_field(manifest, path, value):
    manifest = parent = copy.deepcopy(manifest)
    for step in path[:-1]:
        parent = parent[step]
    parent[path[-1]] = value
    return manifest


def is_defaulted(stored, path):
    """Whether the server fills the field in. Spelling that out changes who owns it, so it is an update."""
    *parents, last = path
    for step in parents:
        stored = stored[step]
    return last in stored


def without_noise(stored):
    """What the server makes up anew for each request."""
    text = str({key: value for key, value in stored.items() if key != "metadata"}).replace(
        stored["metadata"]["uid"], ""
    )
    for address in stored.get("spec", {}).get("clusterIPs", []):
        text = text.replace(address, "")
    return text


@pytest.mark.parametrize("base", KINDS, ids=lambda it: it["kind"])
def test_a_zero_value_is_a_diff_exactly_when_the_server_keeps_it(cluster, plugin, api, base):
    kind = f"{base['apiVersion']}/{base['kind']}"
    document = api.request("GET", "/openapi/v3" + api.path(kind).partition("/namespaces/")[0])
    schemas = document["components"]["schemas"]
    [root] = [schema for name, schema in schemas.items() if name.endswith(f".{base['kind']}")]

    def stored(manifest):
        return api.request("POST", api.path(kind), manifest, dryRun="All", fieldManager="pulumi-kubernetes")

    def changes(program, old):
        resource = plugin.resource(old)
        resource.id, resource.inputs = f"{api.namespace}/web", resource.check()
        resource.outputs = stored(resource.inputs) | {"__inputs": resource.inputs}
        return list(resource.diff(program).get("detailedDiff", {}))

    assert changes(base, base) == []
    plain, tried, wrong = without_noise(stored(base)), 0, []
    for path, zero in absent_fields(schemas, root, base):
        variant = with_field(base, path, zero)
        try:
            matters = without_noise(stored(variant)) != plain
        except ApiError:
            continue
        tried += 1
        if matters and not changes(variant, base):
            wrong.append(("a change is missed", path))
        if not (matters or is_defaulted(stored(base), path)) and changes(variant, base):
            wrong.append(("no change is shown as one", path))
        if changes(variant, variant):
            wrong.append(("a diff never ends", path))
    assert tried >= 5
    if cluster.minor < 34:
        # They discard what is behind a feature gate, and some keep any restartPolicy in a StatefulSet.
        wrong = [it for it in wrong if it[0] != "no change is shown as one" and it[1][-1] != "restartPolicy"]
    assert wrong == []
