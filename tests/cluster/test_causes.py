"""Every broken deployment of broken.py, in one update. broken.txt has the exact text for each."""

from pathlib import Path

import pytest

from cluster.broken import CASES, steady
from harness import RpcFailure, background, eventually
from harness.paths import PROVIDER

pytestmark = pytest.mark.containers

BLOCKS = Path(__file__).with_name("broken.txt").read_text().strip().split("\n\n")
EXPECTED = {block.split()[1].removeprefix("shop/"): block for block in BLOCKS}


def first_cause(name):
    return EXPECTED[name].splitlines()[1].removeprefix("  cause: ")


@pytest.fixture(scope="module")
def update(module_sandbox):
    """Waits until every status line has its cause, and then cancels, as Ctrl-C does."""
    plugin = module_sandbox.plugin()
    for *needed, _ in CASES.values():
        for manifest in needed:
            module_sandbox.api.apply(manifest)
    resources = {name: plugin.resource(objects[-1]) for name, objects in CASES.items()}
    creates = {name: background(resource.create) for name, resource in resources.items()}

    def status(name):
        lines = [message.text for message in resources[name].messages if message.ephemeral]
        return steady(lines[-1], module_sandbox.namespace) if lines else ""

    def silent():
        return {it: status(it) for it in CASES if not (creates[it].done() or first_cause(it) in status(it))}

    eventually(lambda: not silent(), silent)
    plugin.cancel()
    return {name: create.exception() for name, create in creates.items()}


@pytest.mark.parametrize("name", CASES)
def test_the_cause_is_named(name, update, module_sandbox):
    if name == "device-template":
        module_sandbox.cluster.require_version(34, "devices are behind a feature gate")
    assert isinstance(update[name], RpcFailure)
    [reason] = update[name].partial.reasons
    assert steady(reason, module_sandbox.namespace).splitlines()[1] == f"  cause: {first_cause(name)}"

    # A cancelled wait may skip the logs in order to end at once, so the whole text is taken from `explain`.
    explained = module_sandbox.run(PROVIDER, "explain", f"{CASES[name][-1]['kind']}/{name}")
    assert steady(explained.stdout, module_sandbox.namespace) == EXPECTED[name], explained.stderr
    assert explained.returncode == (3 if " has failed: " in EXPECTED[name] else 1)
