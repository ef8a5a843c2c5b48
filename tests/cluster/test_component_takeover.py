"""Stacks of the Go provider that have components or a Release, with nothing swapped but the binary."""

import json

from charts import write_files
from harness import config_map
from harness.takeover import Takeover, read_lines, writes
from harness.values import SIGNATURE


def image(taken, name):
    return taken.api.get("Deployment", name)["spec"]["template"]["spec"]["containers"][0]["image"]


def plain(value):
    """Exported state holds a secret as JSON text."""
    if isinstance(value, dict):
        return plain(json.loads(value["plaintext"])) if SIGNATURE in value else {k: plain(v) for k, v in value.items()}
    return value


def children(resources):
    """What the engine keeps of each child, without the stack and the project in URNs."""

    def short(urn):
        return urn.split("::", 2)[2]

    return {
        short(it["urn"]): (plain(it["inputs"]), sorted(map(short, it.get("dependencies", []))))
        for it in resources
        if "$kubernetes:" in it["urn"]
    }


def take_over(sandbox, scenario):
    taken = Takeover(sandbox, scenario)
    taken.assert_no_diff()
    return taken


def test_manifests(sandbox):
    taken = take_over(sandbox, "yaml-v2")
    taken.stack.up("--expect-no-changes")
    recorded = children(read_lines(taken.recording / "state.jsonl"))
    assert len(recorded) == 6 and children(taken.stack.state(show_secrets=True)) == recorded
    taken.use("program-2.py")
    # The Go provider deleted the named ConfigMap, and made it again.
    assert writes(taken.stack.up()) == taken.recorded_changes | {"yaml-v2/extra": ["update"]}
    assert taken.api.get("ConfigMap", "extra")["data"] == {"mode": "two"}


def test_a_kustomization(sandbox):
    taken = take_over(sandbox, "kustomize-v2")
    taken.assert_recorded_changes()
    assert image(taken, "web") == "localhost/web:2"


def test_a_v3_chart(sandbox):
    sandbox.cluster.require_version(34, "the recorded chart prints the version")
    taken = take_over(sandbox, "chart-v3")
    taken.assert_recorded_changes()
    assert image(taken, "shop-web") == "localhost/web:2"


def test_a_v4_chart(sandbox):
    sandbox.cluster.require_version(34, "the recorded chart prints the version")
    taken = take_over(sandbox, "chart-v4")
    assert "ConfigMap shop-before" in taken.assert_recorded_changes().warnings("shop")
    assert image(taken, "shop-web") == "localhost/web:2"


def test_a_release(sandbox):
    taken = take_over(sandbox, "release")
    taken.stack.up("--expect-no-changes")

    # That update has stored the chart's digest, so from now on an edit shows.
    write_files(taken.stack.directory, {"chart/templates/new.yaml": config_map()})
    assert taken.stack.preview().steps == [("update", "shop")]
    program = (taken.recording / "program.py").read_text()
    ignoring = 'chart="./chart", opts=pulumi.ResourceOptions(ignore_changes=["checksum"]),'
    taken.stack.write("__main__.py", program.replace('chart="./chart",', ignoring))
    taken.stack.preview("--expect-no-changes")
    (taken.stack.directory / "chart/templates/new.yaml").unlink()

    taken.assert_recorded_changes()
    assert image(taken, "shop-web") == "localhost/web:2"
    [theirs] = [it["outputs"] for it in read_lines(taken.recording / "state.jsonl") if it["type"].endswith("Release")]
    [ours] = [it["outputs"] for it in taken.stack.state(show_secrets=True) if it["type"].endswith("Release")]
    assert ours["values"]["password"] == theirs["values"]["password"] and SIGNATURE in ours["__inputs"]

    expected, found = plain(theirs), plain(ours)
    expected["status"]["revision"] = 2
    for properties, own in [(expected, found), (expected["__inputs"], found["__inputs"])]:
        properties["values"]["tag"] = "2"
        assert own.pop("checksum").startswith("sha256:")
    assert found.pop("__cluster")["uid"] == taken.api.get("Namespace", "kube-system")["metadata"]["uid"]
    assert found == expected
