"""Stacks of the Go provider, with nothing swapped but the binary."""

import json

import pytest

from harness import reveal
from harness.plugin import RpcFailure
from harness.takeover import RECORDINGS, Takeover, read_lines, writes


def container(api):
    return api.get("Deployment", "web")["spec"]["template"]["spec"]["containers"][0]


def shapes(resources):
    return sorted((it["type"], sorted(it["outputs"])) for it in resources if it["type"].startswith("kubernetes"))


def test_typed_resources(sandbox):
    taken = Takeover(sandbox, "basics")
    recorded = shapes(read_lines(taken.recording / "state.jsonl"))
    uid = taken.api.get("Deployment", "web")["metadata"]["uid"]
    taken.assert_no_diff()
    taken.use("program-2.py")
    # The Go provider deleted the named Secret, and made it again.
    assert writes(taken.stack.up()) == taken.recorded_changes | {"login": ["update"]}
    assert container(taken.api)["image"] == "localhost/web:2"
    assert taken.api.get("Deployment", "web")["metadata"]["uid"] == uid
    assert [it["data"] for it in taken.api.list("ConfigMap") if "mode" in it["data"]] == [{"mode": "two"}]
    state = taken.stack.state()
    # The keys of this provider's own, which the Go provider passes over.
    assert any([it.get("outputs", {}).pop("__wholeInputs", None) for it in state])
    assert any([it.get("outputs", {}).pop("__cluster", None) for it in state])
    assert any([it.get("outputs", {}).pop("__fields", None) for it in state])
    assert shapes(state) == recorded


def test_client_side_apply(sandbox):
    taken = Takeover(sandbox, "client-side-apply")
    taken.assert_no_diff()
    taken.assert_recorded_changes()
    labels = taken.api.get("ConfigMap", "settings")["metadata"]["labels"]
    assert labels == {"tier": "b", "app.kubernetes.io/managed-by": "pulumi"}
    assert container(taken.api)["env"] == [{"name": "A", "value": "1"}]


def test_patches(sandbox):
    taken = Takeover(sandbox, "patch")
    taken.assert_no_diff()
    taken.use("program-2.py")
    run = taken.stack.up("--continue-on-error", fails=True)
    assert 'data.theirs is owned by "other"' in run.errors("take-key")
    assert {name: done for name, done in writes(run).items() if name != "take-key"} == taken.recorded_changes
    assert taken.api.get("ConfigMap", "shared")["data"] == {"ours": "two", "theirs": "kept"}
    assert "team" not in taken.api.get("Namespace", "patch")["metadata"]["labels"]


def test_a_custom_resource_and_a_new_field_in_its_definition(sandbox):
    taken = Takeover(sandbox, "custom-resource")
    taken.assert_no_diff()
    taken.use("program-2.py")
    preview = taken.stack.preview()
    assert writes(preview) == taken.recorded_changes
    assert preview.warnings("widget") == ""
    taken.assert_recorded_changes()
    assert taken.api.get("example.com/v1/Widget", "first")["spec"] == {"color": "blue", "shape": "round", "size": 2}


@pytest.mark.containers
def test_a_failed_rollout(sandbox):
    taken = Takeover(sandbox, "failed-rollout")

    def diffs():
        """The engine plans an update for the stored errors alone, so what counts is that no property changes."""
        run = taken.stack.preview()
        steps = [event["resourcePreEvent"]["metadata"] for event in run.events if "resourcePreEvent" in event]
        assert run.steps in ([("update", "web")], [])
        return [step for step in steps if step.get("detailedDiff") or step.get("diffs")]

    assert diffs() == []
    taken.stack.refresh()
    assert diffs() == []
    taken.assert_recorded_changes()
    assert "command" not in container(taken.api)
    assert "initErrors" not in taken.stack.resources()["web"]


def test_resources_that_were_read_and_imported(sandbox):
    taken = Takeover(sandbox, "get-and-import")
    taken.assert_no_diff()
    taken.use("program-2.py")
    assert "resource 'get-and-import/absent' does not exist" in taken.stack.preview(fails=True).output


def test_a_provider_whose_kubeconfig_comes_from_a_resource(sandbox):
    Takeover(sandbox, "unknown-config").assert_no_diff()


def test_rendered_yaml(sandbox):
    taken = Takeover(sandbox, "render-yaml")
    rendered = taken.stack.directory / "rendered"

    def files():
        return {path.name: path.read_text() for path in rendered.rglob("*.yaml")}

    before = files()
    taken.assert_no_diff()
    taken.assert_recorded_changes()
    assert files() == {name: text.replace("web:1", "web:2") for name, text in before.items()}


@pytest.mark.parametrize("calls", sorted(RECORDINGS.glob("*/calls.jsonl")), ids=lambda path: path.parent.name)
def test_check_and_diff_answer_as_recorded(sandbox, api, calls):
    server_side = calls.parent.name != "client-side-apply"
    # The recorded objects were in another cluster.
    here = api.get("Namespace", "kube-system")["metadata"]["uid"]
    settings = {"enableServerSideApply": server_side, "rollOnConfigChange": False, "acceptCluster": here}
    plugin = sandbox.plugin(namespace="default", **settings)
    for call in read_lines(calls):
        request, recorded = call["request"], call["response"]
        try:
            answer = plugin.call(call["method"], request)
        except RpcFailure as failure:
            pytest.fail(f"{request['urn']}: {failure}")
        if call["method"] == "Check":
            ours, theirs = json.dumps(answer["inputs"], sort_keys=True), json.dumps(recorded["inputs"], sort_keys=True)
            names = [reveal(it["inputs"])["metadata"] for it in (answer, recorded)]
            if not request["olds"] and "pulumi.com/autonamed" in ours:
                assert len(names[0]["name"]) == len(names[1]["name"])
                ours = ours.replace(names[0]["name"], names[1]["name"])
            # The Go provider puts the default namespace in the place of an unknown one, and normalises nothing then.
            if "04da6b54" not in json.dumps(request["news"]):
                assert ours == theirs
        elif calls.parent.name != "get-and-import":
            for key in ("changes", "detailedDiff", "deleteBeforeReplace"):
                assert answer.get(key) == recorded.get(key), request["urn"]
            assert sorted(answer.get("replaces", [])) == sorted(recorded.get("replaces", []))
