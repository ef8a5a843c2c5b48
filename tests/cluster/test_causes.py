"""Every broken deployment of broken.py, in one update. broken.txt has the exact text for each, and advice.py
follows its advice in a second update."""

import shlex
from pathlib import Path

import pytest

from cluster.advice import REPAIRS, Repair
from cluster.broken import CASES, steady
from harness import RpcFailure, background, eventually
from harness.paths import PROVIDER

pytestmark = pytest.mark.containers

BLOCKS = Path(__file__).with_name("broken.txt").read_text().strip().split("\n\n")
EXPECTED = {block.split()[1].removeprefix("shop/"): block for block in BLOCKS}


def first_cause(name):
    """Without what only the log tells, which follows the count of Pods."""
    return "".join(EXPECTED[name].splitlines()[1].removeprefix("  cause: ").partition("Pod)")[:2])


def require_support(name, sandbox):
    if name == "device-template":
        sandbox.cluster.require_version(34, "devices are behind a feature gate")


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

    eventually(lambda: not silent(), silent, timeout=240)
    plugin.cancel()
    return {name: (resources[name], create.exception()) for name, create in creates.items()}


@pytest.fixture(scope="module")
def explained(update, module_sandbox):
    """A cancelled wait may skip the logs in order to end at once, so the whole text is taken from `explain`."""
    return {name: module_sandbox.run(PROVIDER, "explain", f"{CASES[name][-1]['kind']}/{name}") for name in CASES}


@pytest.fixture(scope="module")
def second_update(update, explained, module_sandbox):
    plugin = module_sandbox.plugin()

    def follow(name):
        repair = Repair(module_sandbox, name, update[name][0])
        repair.resource.plugin = plugin
        REPAIRS[name](repair)
        by_hand = background(repair.meanwhile)
        repair.update()
        by_hand.result()
        return repair.resource

    return {name: background(follow, name) for name in REPAIRS}


@pytest.mark.parametrize("name", CASES)
def test_the_cause_is_named(name, update, explained, module_sandbox):
    require_support(name, module_sandbox)
    _, failure = update[name]
    assert isinstance(failure, RpcFailure)
    [reason] = failure.partial.reasons
    assert steady(reason, module_sandbox.namespace).splitlines()[1].startswith(f"  cause: {first_cause(name)}")
    assert steady(explained[name].stdout, module_sandbox.namespace) == EXPECTED[name], explained[name].stderr
    assert explained[name].returncode == (3 if " has failed: " in EXPECTED[name] else 1)


@pytest.mark.parametrize("name", [it for it in CASES if it not in REPAIRS])
def test_the_command_for_the_log_prints_it(name, update, module_sandbox):
    first_line = EXPECTED[name].partition("  log:   ")[2].splitlines()[0].removesuffix(" [...]")

    def log():
        """A restart between the two commands moves the log."""
        said = module_sandbox.run(PROVIDER, "explain", f"{CASES[name][-1]['kind']}/{name}").stdout
        return module_sandbox.run(*shlex.split(said.partition("  next:  ")[2])).stdout

    eventually(lambda: first_line in log(), log)


@pytest.mark.parametrize("name", REPAIRS)
def test_the_advice_works(name, second_update, module_sandbox):
    require_support(name, module_sandbox)
    assert second_update[name].result().init_errors == []
