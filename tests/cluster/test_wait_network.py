"""The rules for Service and Ingress. No controller publishes addresses here, so the tests do."""

import time

import pytest

from harness import RpcFailure, background, deployment, eventually, service
from harness.annotations import annotated
from harness.holding import held_deployment, release
from harness.manifests import ADDRESS, ingress
from harness.paths import OLDEST_PULUMI


def warnings(resource):
    return [m.text for m in resource.messages if m.severity == "warning" and not m.ephemeral]


def test_a_service_waits_for_its_first_ready_endpoint_and_no_longer(plugin, api, deployer):
    rollout = background(plugin.create, held_deployment())
    eventually(lambda: api.list("Pod"))
    web = plugin.resource(service())
    create = background(web.create)
    web.wait_for_message("Finding Pods to direct traffic to")
    release(api)
    create.result()
    [slice] = api.list("EndpointSlice")
    assert slice["endpoints"][0]["conditions"]["ready"] and not warnings(web)

    rollout.result()
    api.apply(deployment(image="localhost/absent:1") | {"metadata": {"name": "broken"}})
    eventually(lambda: len(api.list("Pod")) == 2)
    deployer.forget_requests()
    web.update(service(sessionAffinity="ClientIP"))
    assert {r.resource for r in deployer.requests()} <= {"services", "endpointslices", "pods"}
    assert not warnings(web)


def test_a_deployment_that_depends_on_its_own_service_deploys(stack, api):
    stack.program(
        """
        web = k8s.core.v1.Service("web", spec=SERVICE["spec"])
        annotations = {"service": web.spec.cluster_ip, "pulumi.com/minUptimeSeconds": "0"}
        k8s.apps.v1.Deployment("web", metadata={"annotations": annotations}, spec=DEPLOYMENT["spec"])
        """,
        SERVICE=service(),
        DEPLOYMENT=deployment(),
    )
    assert stack.up().warnings() == ""
    assert api.list("Deployment")[0]["status"]["availableReplicas"] == 1


def test_a_service_in_front_of_stuck_pods_finishes_and_gives_their_cause(plugin, api):
    api.apply(deployment(image="localhost/absent:1"))
    assert "localhost/absent:1" in warnings(plugin.create(service(), timeout=120))[0]


def test_the_annotation_makes_endpoints_mandatory(plugin):
    with pytest.raises(RpcFailure, match="it selects no Pods"):
        plugin.create(annotated(service(), waitForEndpoints="true"), timeout=3)


def test_a_service_that_routes_to_no_selected_pods_costs_only_its_write(plugin, deployer):
    external = service("external", type="ExternalName", externalName="db.example.com")
    for manifest in (external, service("headless", clusterIP="None"), service("manual", selector={})):
        plugin.create(manifest)
    assert all(request.writes for request in deployer.requests())


def test_a_load_balancer_waits_for_its_address(plugin, api):
    web = plugin.resource(service(type="LoadBalancer", selector={}))
    create = background(web.create)
    web.wait_for_message("no address yet | Waiting for the load balancer to get an address")
    api.patch("Service", "web", ADDRESS, subresource="status")
    assert create.result().outputs["status"]["loadBalancer"]["ingress"][0]["ip"] == "192.0.2.1"


@pytest.mark.disruptive
def test_an_ingress_returns_as_its_address_arrives_and_warns_of_a_missing_backend(plugin, api):
    delays = []
    for name in ("first", "second", "third", "fourth", "fifth"):
        resource = plugin.resource(ingress(name))
        create = background(lambda resource: (resource.create(), time.monotonic()), resource)
        resource.wait_for_message('Service "absent" does not exist')
        api.patch("Ingress", name, ADDRESS, subresource="status")
        published = time.monotonic()
        delays.append(create.result()[1] - published)
        assert warnings(resource) == ['the backend Service "absent" does not exist']
    # The best of five, since a busy machine delays any one of them.
    assert min(delays) < 0.1


@pytest.mark.parametrize("fields", [{"inputs": {}}, {"name": "web", "properties": {}}], ids=["3.260", "3.277"])
def test_a_get_that_ends_without_an_address_warns_and_succeeds(plugin, api, namespace, fields):
    api.create(ingress())
    resource = plugin.resource(ingress())
    get = background(plugin.call, "Read", {"id": f"{namespace}/web", "urn": resource.urn, **fields})
    resource.wait_for_message("Waiting for the Ingress to get an address")
    plugin.cancel()
    assert get.result()["id"] == f"{namespace}/web"
    assert "it has no address" in str(warnings(resource))


@pytest.mark.parametrize("fields", [{"properties": {}}, {"name": "web"}], ids=["3.125", "3.260"])
def test_an_import_does_not_wait_for_an_address(plugin, api, namespace, fields):
    api.create(ingress())
    resource = plugin.resource(ingress())
    assert plugin.call("Read", {"id": f"{namespace}/web", "urn": resource.urn, **fields})["id"] == f"{namespace}/web"
    assert resource.messages == []


def test_a_get_waits_for_a_young_address_but_import_and_refresh_do_not(stack, api, namespace):
    # A current engine's import cannot be told from a `.get`.
    stack.use(OLDEST_PULUMI)
    api.create(ingress("late"))
    api.create(ingress("never"))
    stack.program(
        """
        late = k8s.networking.v1.Ingress.get("late", f"{NAMESPACE}/late")
        pulumi.export("ip", late.status.load_balancer.ingress[0].ip)
        """,
        NAMESPACE=namespace,
    )
    up = stack.start("up")
    up.wait_for_message("Waiting for the Ingress to get an address")
    api.patch("Ingress", "late", ADDRESS, subresource="status")
    up.finish()
    assert stack.outputs()["ip"] == "192.0.2.1"

    api.patch("Ingress", "late", {"status": {"loadBalancer": None}}, subresource="status")
    type = "kubernetes:networking.k8s.io/v1:Ingress"
    imported = stack.start("import", "--generate-code=false", type, "never", f"{namespace}/never").finish()
    assert "to get an address" not in imported.output + stack.refresh().output
