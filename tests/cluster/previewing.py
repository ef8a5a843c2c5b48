"""Previews and deploys a program of manifests over gRPC, as the engine would."""

import re

from harness import background, eventually
from harness.manifests import ADDRESS

CLUSTER_WIDE = ("PersistentVolume", "Class", "Policy", "PolicyBinding", "Namespace")
#: The API server's warnings, which the provider passes on.
SERVERS_OWN = re.compile(r"fractional byte value|would violate PodSecurity")


def prepare(sandbox, case):
    """Returns the resources that are deployed already, by kind and name."""
    api, namespace = sandbox.api, sandbox.namespace
    api.patch("Namespace", namespace, {"metadata": {"labels": case.namespace_labels}})
    for existing in case.existing(namespace):
        (sandbox.own if existing["kind"].endswith(CLUSTER_WIDE) else api.apply)(existing)
        if existing["kind"] == "ResourceQuota":
            eventually(lambda: api.get("ResourceQuota", "budget")["status"].get("used"))
        if existing["kind"].endswith("PolicyBinding"):
            probe = ["run", "probe", "--image=localhost/web:1", "--dry-run=server"]
            eventually(lambda probe=probe: "retired" in sandbox.run("kubectl", *probe).stderr)
    plugin = sandbox.plugin()
    return {(it["kind"], it["metadata"]["name"]): plugin.create(it) for it in case.deployed(namespace)}


def run(sandbox, deployed, program):
    """The program's resources in a new process, as in each run of the engine."""
    plugin, resources = sandbox.plugin(), []
    for manifest in program:
        kind, name = manifest["kind"], manifest["metadata"]["name"]
        resource = deployed.get((kind, name)) or plugin.resource(manifest)
        resource.plugin, resource.program = plugin, manifest
        resources.append(resource)
        if kind.endswith(CLUSTER_WIDE):
            sandbox.delete_later(kind, name)
    return plugin, resources


def warnings_of_preview(sandbox, deployed, program):
    plugin, resources = run(sandbox, deployed, program)
    # What an object needs may be declared after it.
    for resource in reversed(resources):
        resource.preview()
    plugin.cancel()
    warnings = [it for it in plugin.messages if it.severity == "warning" and not SERVERS_OWN.search(it.text)]
    return warnings, resources[-1].urn


def deploy(sandbox, deployed, program):
    """Returns the warnings. It plays the ingress controller, which the cluster lacks."""
    plugin, resources = run(sandbox, deployed, program)
    for resource in resources:
        update, name = background(resource.update), resource.program["metadata"]["name"]
        if resource.program["kind"] == "Ingress":
            eventually(lambda name=name: sandbox.api.get("Ingress", name))
            sandbox.api.patch("Ingress", name, ADDRESS, subresource="status")
        update.result()
    return "\n".join(it.text for it in plugin.messages if it.severity == "warning")


def preview(plugin, *manifests):
    for index, it in enumerate(manifests):
        plugin.resource(it, f"resource-{index}").preview()
    plugin.cancel()
    return [it.text for it in plugin.messages if it.severity == "warning"]
