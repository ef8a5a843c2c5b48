"""How much the provider asks of the API server, by its audit log. Each step is a new process, as under the engine."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import background, config_map, eventually
from harness.holding import held_deployment
from harness.manifests import assorted

COUNT = 50
DEPLOYMENTS = COUNT // 5
#: For what a process asks once, however many objects it has: a list and a watch of each kind that it waits on.
SHARED = 10


@pytest.fixture(scope="module")
def requests(module_sandbox):
    steps = {
        "preview": lambda resource, name: resource.preview(),
        "create": lambda resource, name: resource.create(),
        "no change": lambda resource, name: resource.diff(),
        "update": lambda resource, name: resource.update(assorted(COUNT, "b")[name]),
        "second update": lambda resource, name: resource.update(assorted(COUNT, "c")[name]),
        "refresh": lambda resource, name: resource.refresh(),
        "destroy": lambda resource, name: resource.delete(),
    }
    resources, requests = {}, {}
    for step, call in steps.items():
        module_sandbox.deployer.forget_requests()
        plugin = module_sandbox.plugin()
        for name, manifest in assorted(COUNT, "a").items():
            resources.setdefault(name, plugin.resource(manifest)).plugin = plugin
        with ThreadPoolExecutor(32) as pool:
            list(pool.map(call, resources.values(), resources))
        requests[step] = module_sandbox.deployer.requests()
        assert module_sandbox.deployer.identity_reads() <= 1, step
    return requests


def test_an_update_that_changes_nothing_only_lists_what_a_killed_run_may_have_written(requests):
    asked = sorted((it.verb, it.resource) for it in requests["no change"])
    assert asked == [("list", "configmaps"), ("list", "deployments"), ("list", "secrets")]


@pytest.mark.parametrize(
    ("step", "most"),
    [
        ("preview", COUNT),
        ("create", COUNT),
        ("update", 2 * COUNT),
        ("second update", COUNT),
        ("refresh", COUNT),
        ("destroy", COUNT + DEPLOYMENTS),
    ],
)
def test_requests_for_objects(requests, step, most):
    single = [request for request in requests[step] if request.resource and request.verb not in ("list", "watch")]
    assert COUNT <= len(single) <= most, Counter((request.verb, request.resource) for request in single)
    assert len(requests[step]) - len(single) <= SHARED, [it.uri for it in requests[step] if it not in single]


def test_one_config_map_takes_two_requests_at_most_and_no_discovery(plugin, deployer):
    plugin.create(config_map(greeting="hello"))
    assert 1 <= len(deployer.requests()) <= 2
    assert all(request.resource or request.uri.startswith("/version") for request in deployer.requests())


def test_waits_share_their_watches(plugin, deployer, api):
    resources = [plugin.resource(held_deployment(f"web-{index}")) for index in range(25)]
    creates = [background(resource.create) for resource in resources]
    eventually(lambda: len(api.list("Pod")) == len(resources) and all(resource.messages for resource in resources))
    verbs = Counter(request.verb for request in deployer.requests())
    plugin.cancel()

    assert all(create.exception().partial for create in creates)
    assert 1 <= verbs["watch"] <= 10
    # The cache keeps only what is awaited, so a wait that joins late asks for its Deployment, ReplicaSets and Pods.
    assert verbs["list"] + verbs["get"] <= 3 * len(resources) + SHARED
