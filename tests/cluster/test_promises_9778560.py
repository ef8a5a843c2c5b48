"""A stack of the release 9778560, with views, rolled workloads and a Release whose upgrade was killed, opens whole."""

import json

import pytest

from harness import eventually
from harness.paths import CURRENT_PULUMI, ROOT
from harness.takeover import Takeover, writes

# Only the current engine has views, and the recording names its namespace.
pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("released-9778560")]


@pytest.fixture
def taken(sandbox):
    taken = Takeover(sandbox, "released-9778560", ROOT / "tests/promises", CURRENT_PULUMI)
    taken.stack.configure(json.loads((taken.recording / "config.json").read_text()))
    assert len(views(taken.stack)) == 5 and history(taken.api, "pending") == ["deployed", "pending-upgrade"]
    return taken


def views(stack):
    return [it for it in stack.state() if it.get("viewOf")]


def history(api, release):
    records = sorted(api.list("Secret", labels=f"owner=helm,name={release}"), key=lambda it: it["metadata"]["name"])
    return [it["metadata"]["labels"]["status"] for it in records]


def own_writes(run):
    """Without the steps of views, whose names start with their Release's."""
    return {name: done for name, done in writes(run).items() if ":" not in name}


def tokens(api):
    templates = [api.get("Deployment", name)["spec"]["template"] for name in ("web", "viewed")]
    return [it["metadata"]["annotations"]["pulumi.com/rolledFor"] for it in templates]


def assert_destroys(taken):
    taken.stack.destroy()
    assert taken.stack.state() == []
    eventually(lambda: taken.api.get("Namespace", "released-9778560") is None, "the namespace to go")


def test_an_update_drops_the_views_and_mends_the_release_and_changes_nothing_else(taken, deployer):
    stack, api, rolled_for = taken.stack, taken.api, tokens(taken.api)
    resources = {it["urn"] for it in stack.state() if "viewOf" not in it}
    eventually(lambda: api.get("Deployment", "web")["status"].get("availableReplicas"), "its Pod", timeout=120)

    planned = {"viewed": ["update"], "pending": ["update"]}
    assert own_writes(stack.preview()) == planned
    assert own_writes(stack.up()) == planned
    own = ("pending", "sh.helm.release.v1.pending.")
    written = [(it.verb, it.resource, it.name) for it in deployer.requests() if it.writes]
    # The audit log has no name for a create, and this one is of the new record.
    assert [it for it in written if not it[2].startswith(own)] == [("create", "secrets", "")]
    assert {it["urn"] for it in stack.state()} == resources

    # The program never had the killed revision's values, so all that it wrote is undone.
    assert history(api, "pending")[-1] == "deployed" and "pending-upgrade" not in history(api, "pending")
    assert api.get("ConfigMap", "pending")["data"] == {"level": "info"}
    eventually(lambda: api.get("Deployment", "pending") is None, "the killed revision's Deployment to go")
    assert history(api, "viewed") == ["deployed"] and tokens(api) == rolled_for

    # The engine checks the state's integrity at the start of each command.
    taken.assert_no_diff()

    taken.use("program-2.py")
    edited = own_writes(stack.up())
    assert edited["settings"] == edited["login"] == ["update"]
    assert all(new != old for new, old in zip(tokens(api), rolled_for, strict=True))
    assert "made-up-password" not in stack.checkpoint.read_text()
    assert_destroys(taken)


def test_a_refresh_loses_nothing(taken):
    resources = {it["urn"] for it in taken.stack.state() if "viewOf" not in it}
    taken.stack.refresh()
    taken.stack.up()
    assert {it["urn"] for it in taken.stack.state()} == resources
    assert history(taken.api, "pending")[-1] == "deployed"
    assert taken.api.get("ConfigMap", "pending")["data"] == {"level": "info"}


def test_a_destroy_needs_no_update_first(taken):
    assert_destroys(taken)
