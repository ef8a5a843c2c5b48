"""The same program under the Go provider and under this one, in both directions. docs/testing.md has the variables."""

import json
import os
import re

import pytest

from harness import GO_PROVIDER, PROVIDER, Sandbox, background
from harness.generated import generate
from harness.paths import CURRENT_PULUMI
from harness.public_sets import SETS, declare_set, make_way, needs_public_sets
from harness.switch import Difference, Switch
from harness.takeover import RECORDINGS, read_lines

pytestmark = [pytest.mark.go_provider, pytest.mark.timeout(3600)]

FIRST_SEED = int(os.environ.get("TEST_SWITCH_SEED", 1))
SEEDS = range(FIRST_SEED, FIRST_SEED + int(os.environ.get("TEST_SWITCH_PROGRAMS", 2)))
OBJECTS = int(os.environ.get("TEST_SWITCH_OBJECTS", 24))
CHARTS = int(os.environ.get("TEST_SWITCH_CHARTS", 3))

both_ways = pytest.mark.parametrize("first", [GO_PROVIDER, PROVIDER], ids=["from-go", "to-go"])


def assert_none(differences):
    assert not differences, "\n".join(f"{it.stage}: {it.resource}: {it.what}" for it in differences)


def leaves(value, path=""):
    if not isinstance(value, dict | list) or not value:
        return {path: value}
    items = value.items() if isinstance(value, dict) else enumerate(value)
    return {place: leaf for key, item in items for place, leaf in leaves(item, f"{path}.{key}").items()}


ASSIGNED = re.compile(
    r"\.status|\.metadata\.(uid|resourceVersion|generation|creationTimestamp|managedFields)|\.spec\.clusterIP"
    r"|.*(controller-uid|deployment.kubernetes.io/revision|daemonset.template.generation)$"
)


def contents(switch):
    """Each field of each object, apart from what the server or chance decides."""
    objects = switch.objects()
    for kind in ("ConfigMap", "Secret", "Deployment"):
        for live in switch.sandbox.api.list(kind, labels="app.kubernetes.io/managed-by=Helm"):
            objects[f"{kind} {live['metadata']['name']} of a Release"] = live
    text = json.dumps(objects).replace(switch.sandbox.namespace, "NAMESPACE")
    text = re.sub(r'\b(o\d+)-(?:[0-9a-f]{8}|[0-9a-z]{5})"', r'\1-RANDOM"', text)
    return {
        name: {path: leaf for path, leaf in leaves(live).items() if not ASSIGNED.match(path)}
        for name, live in json.loads(text).items()
    }


def compare(stage, by_go, by_us):
    theirs, ours = contents(by_go), contents(by_us)
    for name in sorted(theirs.keys() | ours.keys()):
        if name not in theirs or name not in ours:
            yield Difference(stage, name, f"exists only under {'Go' if name in theirs else 'this provider'}")
            continue
        for path in sorted(theirs[name].keys() | ours[name].keys()):
            go, us = theirs[name].get(path, "absent"), ours[name].get(path, "absent")
            if go != us:
                yield Difference(stage, name, f"{path} is {us!r}, and under Go {go!r}")


def together(*steps):
    for error in [future.exception() for future in [background(step) for step in steps]]:
        if error:
            raise error


@pytest.mark.parametrize("seed", SEEDS)
def test_a_generated_program(sandbox, seed):
    """A twin stack is created by this provider and updated by Go, so that the objects can be compared too."""
    (directory := sandbox.directory / "twin").mkdir()
    from_go = Switch(sandbox, GO_PROVIDER)
    twin_sandbox = sandbox.enter_context(Sandbox(sandbox.cluster, "twin", directory))
    twin = Switch(twin_sandbox, PROVIDER)

    def write(edition):
        for switch in (from_go, twin):
            generate(switch.sandbox, switch.stack, seed, edition, OBJECTS, CHARTS)

    found = []
    try:
        write(edition=1)
        together(from_go.deploy, twin.deploy)
        found += compare("as created", from_go, twin)
        together(from_go.take_over, twin.take_over)
        write(edition=2)
        from_go.compare_plans()
        together(from_go.update, twin.update)
        found += compare("as updated", twin, from_go)
        together(from_go.destroy, twin.destroy)
    finally:
        assert_none(found + from_go.differences + twin.differences)


#: One recording is of a deploy that fails, which test_takeover.py covers.
SCENARIOS = sorted(it.name for it in RECORDINGS.iterdir() if it.is_dir() and it.name != "failed-rollout")
#: The second programs of these two fail on purpose.
UNEDITED = ("get-and-import", "patch")


@both_ways
@pytest.mark.parametrize("scenario", SCENARIOS)
def test_a_recorded_program(sandbox, scenario, first):
    switch, recording, namespace = Switch(sandbox, first), RECORDINGS / scenario, f"{sandbox.namespace}-own"
    sandbox.delete_later("Namespace", namespace)

    def renamed(text):
        return re.sub(rf'(?<=["/ ]){scenario}(?=["/}}\n])', namespace, text).replace("example.com", f"{namespace}.test")

    for file in recording.rglob("*"):
        if file.suffix in (".py", ".yaml", ".txt") and "rendered" not in file.parts:
            switch.stack.write(str(file.relative_to(recording)), renamed(file.read_text()))
    if scenario in UNEDITED:  # They work on objects that are there already.
        for live in json.loads(renamed(json.dumps(read_lines(recording / "live.jsonl")))):
            metadata = {
                key: live["metadata"][key] for key in ("name", "namespace", "labels") if key in live["metadata"]
            }
            sandbox.api.apply(live | {"metadata": metadata}, manager="other")

    if scenario == "get-and-import":  # The oldest engine refuses an import under Go, which adds defaults.
        switch.stack.use(CURRENT_PULUMI)
    if scenario == "render-yaml":  # Go 4.24 refuses it beside renderYamlToDirectory.
        del switch.stack.env["KUBECONFIG"]
        switch.go_can_refresh = False

    program = switch.stack.directory / "__main__.py"
    (switch.stack.directory / "program.py").rename(program)
    switch.deploy()
    if first == GO_PROVIDER and not switch.go_can_refresh:  # Without a cluster it fails on its own stack too.
        assert "unreachable" in switch.stack.refresh(fails=True).output
    switch.take_over()
    if (edited := switch.stack.directory / "program-2.py").exists() and scenario not in UNEDITED:
        edited.rename(program)
        if scenario != "custom-resource":  # Go cannot preview a field whose CRD gets it in the same update.
            switch.compare_plans()
        switch.update()
    switch.destroy()
    if (scenario, first) == (
        "get-and-import",
        PROVIDER,
    ):  # docs/switching.md lists it: the program spells a default out.
        stage = "from this provider: the first preview, by Go"
        switch.differences.remove(Difference(stage, "Deployment web", "update ['spec.replicas']"))
    assert_none(switch.differences)


@both_ways
@pytest.mark.disruptive
@needs_public_sets
@pytest.mark.parametrize("name", SETS)
def test_a_public_set(sandbox, name, first):
    make_way(sandbox)
    switch = Switch(sandbox, first)
    declare_set(sandbox, switch.stack, name, skip_await=True)
    switch.deploy()
    switch.take_over()
    switch.destroy()
    assert_none(switch.differences)
