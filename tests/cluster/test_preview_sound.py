"""Programs that come close to one of the preview's checks, where a dry run or a running Pod decides.

Each gets no warning, and deploys. Those that need no cluster are in provider/forecast/tests/twins/.
"""

import pytest

from cluster.broken import deployment
from cluster.doomed import (
    ENFORCE,
    HTTP,
    daemon,
    limit_range,
    new_namespace,
    on_host_port,
    quota,
    sized,
)
from cluster.previewing import deploy, preview, warnings_of_preview
from harness import UNKNOWN, eventually, service

pytestmark = pytest.mark.containers


def with_metadata(made, **fields):
    return made | {"metadata": made["metadata"] | fields}


def with_spec(made, **fields):
    return made | {"spec": made["spec"] | fields}


UNAWAITED = {"annotations": {"pulumi.com/skipAwait": "true"}}


def test_a_smaller_default_makes_room_in_a_quota(sandbox, api):
    api.create(quota(requests_cpu="5m"))
    eventually(lambda: api.get("ResourceQuota", "budget")["status"].get("used"))
    deployed = {("LimitRange", "limits"): sandbox.plugin().create(limit_range(defaultRequest={"cpu": "4m"}))}
    program = [limit_range(defaultRequest={"cpu": "1m"}), sized(replicas=2)]
    assert warnings_of_preview(sandbox, deployed, program)[0] == []
    deploy(sandbox, deployed, program)


def test_a_daemon_set_replaces_a_broken_pod_before_it_surges(sandbox, api, namespace):
    deployed = {("DaemonSet", "web"): sandbox.plugin().create(with_metadata(daemon(namespace, 404, 1), **UNAWAITED))}
    eventually(lambda: any(it["spec"].get("nodeName") for it in api.list("Pod")))
    assert warnings_of_preview(sandbox, deployed, [daemon(namespace, 2, 1)])[0] == []
    deploy(sandbox, deployed, [daemon(namespace, 2, 1)])


def test_what_is_not_known_yet_may_be_sound(sandbox, namespace):
    web = sandbox.plugin().create(on_host_port(namespace, 1))
    web.plugin = sandbox.plugin()
    web.preview(with_spec(on_host_port(namespace, 2), strategy=UNKNOWN))
    elsewhere = with_metadata(limit_range(max={"memory": "1Mi"}), namespace=UNKNOWN)
    hidden = deployment("hidden", containers=[UNKNOWN])
    strict = new_namespace(namespace, {ENFORCE: "restricted"}, hidden)
    assert preview(web.plugin, elsewhere, sized("large", limits={"memory": "1Gi"}), *strict) == []


def test_a_mesh_brings_ports_to_a_new_namespace(plugin, namespace):
    program = [deployment("web", HTTP), service(ports=[{"port": 15090, "targetPort": "http-envoy-prom"}])]
    assert preview(plugin, *new_namespace(namespace, {"istio-injection": "enabled"}, *program)) == []
