"""Each check of the preview: the update then meets that very failure, and a sound twin gets no warning."""

import pytest

from cluster.doomed import CASES
from cluster.previewing import deploy, prepare, run, warnings_of_preview
from harness import RpcFailure, background, eventually


@pytest.mark.containers
@pytest.mark.parametrize("name", CASES)
def test_the_update_fails_as_the_preview_said(sandbox, name):
    if name == "variable-bytes":
        sandbox.cluster.require_version(34, "an older kubelet passes the value on")
    case = CASES[name]
    deployed, program = prepare(sandbox, case), case.program(False, sandbox.namespace)
    sandbox.deployer.forget_requests()
    assert warnings_of_preview(sandbox, deployed, case.program(True, sandbox.namespace))[0] == []
    [warning], urn = warnings_of_preview(sandbox, deployed, program)
    assert case.words in warning.text and case.advice in warning.text.partition("next:")[2]
    requests = sandbox.deployer.requests()
    assert warning.urn == urn and requests and [it for it in requests if it.writes] == []

    if case.succeeds:
        said = deploy(sandbox, deployed, program)
        assert eventually(lambda: case.shown_by(sandbox)) if case.shown_by else (case.then or case.words) in said
        return
    plugin, (*others, last) = run(sandbox, deployed, program)
    for resource in others:
        resource.update()
    update, words = background(last.update), case.then or case.words
    eventually(lambda: update.done() or any(words in it.text for it in last.messages), lambda: last.messages)
    plugin.cancel()
    assert isinstance(failure := update.exception(), RpcFailure)
    assert words in "\n".join([failure.text, *(it.text for it in last.messages)])
    assert not case.shown_by or eventually(lambda: case.shown_by(sandbox))
