"""The fixtures and markers. docs/testing.md is the guide."""

import os

# Before grpc is imported: its fork handlers and its chatter only get in the way of child processes.
os.environ.update(GRPC_ENABLE_FORK_SUPPORT="0", GRPC_VERBOSITY="NONE")

import signal
from pathlib import Path

import pytest

pytest.register_assert_rewrite("harness")

from harness import GO_PROVIDER, Cluster, Plugin, Sandbox  # noqa: E402
from harness.second_cluster import SecondCluster  # noqa: E402


def pytest_addoption(parser):
    parser.addoption("--slow", action="store_true", help="also run the tests that are marked slow")


def pytest_configure():
    # A shell starts a background job with SIGINT ignored. Children would inherit that, and tests send them Ctrl-C.
    if signal.getsignal(signal.SIGINT) == signal.SIG_IGN:
        signal.signal(signal.SIGINT, lambda *_: None)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if {"module_sandbox", "second_cluster"} & set(item.fixturenames):
            item.add_marker(pytest.mark.xdist_group(item.path.stem))


def pytest_runtest_setup(item):
    if item.get_closest_marker("slow") and not item.config.getoption("--slow"):
        pytest.skip("slow: runs with --slow")
    if item.get_closest_marker("go_provider"):
        if not item.config.getoption("--slow"):
            pytest.skip("needs the Go provider: runs with --slow")
        if not GO_PROVIDER.exists():
            pytest.fail(f"{GO_PROVIDER} is missing: run make slow-test-inputs", pytrace=False)
    if item.get_closest_marker("containers") and find_cluster().node == "simulated":
        pytest.skip("needs real containers, and the node is simulated: run as root for a real kubelet")
    if item.get_closest_marker("disruptive"):
        find_cluster().require_local("it disturbs the whole cluster")
        if not find_cluster().private or "PYTEST_XDIST_WORKER" in os.environ:
            pytest.skip("disturbs the whole cluster: run it without -n, under `tools/cluster with`")


def find_cluster():
    if "TEST_CLUSTER" not in os.environ:
        pytest.fail("needs a cluster: use `make test`, or `tools/cluster with pytest ...`", pytrace=False)
    return Cluster(Path(os.environ["TEST_CLUSTER"]))


@pytest.fixture(scope="session")
def cluster():
    return find_cluster()


@pytest.fixture
def sandbox(cluster, request, tmp_path):
    with Sandbox(cluster, request.node.name.removeprefix("test_"), tmp_path) as sandbox:
        yield sandbox


@pytest.fixture(scope="module")
def module_sandbox(cluster, request, tmp_path_factory):
    """For one update that many tests look at. Those tests all go to the same worker."""
    label = request.path.stem.removeprefix("test_")
    with Sandbox(cluster, label, tmp_path_factory.mktemp(label)) as sandbox:
        yield sandbox


@pytest.fixture(scope="module")
def second_cluster(cluster, tmp_path_factory):
    cluster.require_local("a second one is started in its network namespace")
    with SecondCluster(tmp_path_factory.mktemp("second")) as second:
        yield second


@pytest.fixture
def namespace(sandbox):
    return sandbox.namespace


@pytest.fixture
def api(sandbox):
    return sandbox.api


@pytest.fixture
def kubectl(sandbox):
    return sandbox.kubectl


@pytest.fixture
def deployer(sandbox):
    return sandbox.deployer


@pytest.fixture
def limited(sandbox):
    """An identity that has no rights until the test grants some."""
    return sandbox.account()


@pytest.fixture
def stack(sandbox):
    return sandbox.stack()


@pytest.fixture
def plugin(sandbox):
    """A provider that is configured for the test's namespace."""
    return sandbox.plugin()


@pytest.fixture
def relay(sandbox):
    return sandbox.relay()


@pytest.fixture
def start_plugin(tmp_path):
    """Starts providers that are not configured and know of no cluster. Takes Plugin's `env` and `arguments`."""
    started = []

    def start(**options):
        started.append(Plugin(tmp_path, **options))
        return started[-1]

    yield start
    for plugin in started:
        plugin.close()
