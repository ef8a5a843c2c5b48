"""Each check of the preview: the update then meets that very failure, and a sound twin gets no warning and deploys."""

import pytest

from cluster.doomed import CASES
from cluster.previewing import deploy, prepare, run, warnings_of_preview
from harness import RpcFailure, background, eventually


@pytest.mark.containers
@pytest.mark.parametrize("name", CASES)
def test_the_update_fails_as_the_preview_said(sandbox, name):
    case = CASES[name]
    deployed, program = prepare(sandbox, case), case.program(False, sandbox.namespace)
    [warning], urn = warnings_of_preview(sandbox, deployed, program)
    assert case.words in warning.text and case.advice in warning.text.partition("next:")[2]
    assert warning.urn == urn and not any(it.writes for it in sandbox.deployer.requests() if not deployed)

    if case.succeeds:
        said = deploy(sandbox, deployed, program)
        assert eventually(lambda: case.shown_by(sandbox.api)) if case.shown_by else (case.then or case.words) in said
        return
    plugin, (*others, last) = run(sandbox, deployed, program)
    for resource in others:
        resource.update()
    update, words = background(last.update), case.then or case.words
    eventually(lambda: update.done() or any(words in it.text for it in last.messages), lambda: last.messages)
    plugin.cancel()
    assert isinstance(failure := update.exception(), RpcFailure)
    assert words in "\n".join([failure.text, *(it.text for it in last.messages)])
    assert not case.shown_by or eventually(lambda: case.shown_by(sandbox.api))


@pytest.mark.containers
@pytest.mark.parametrize("name", CASES)
def test_a_sound_twin_gets_no_warning(sandbox, name):
    case = CASES[name]
    deployed, program = prepare(sandbox, case), case.program(True, sandbox.namespace)
    assert warnings_of_preview(sandbox, deployed, program)[0] == []
    assert (case.then or case.words) not in deploy(sandbox, deployed, program)
    assert not (case.shown_by and case.shown_by(sandbox.api))
