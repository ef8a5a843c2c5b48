"""What leaves one provider is masked with all that the run's other providers know at that moment."""

import json
import signal

import pytest

from cluster.broken import job, shell
from harness import RpcFailure, background, config_map, eventually, secret
from harness.values import exposed

# Nothing but the other provider's word makes this a secret.
LATE = "tangerine-walrus"


def printing_later():
    """A Job that starts once the ConfigMap exists, and prints its value."""
    env = [{"name": "LATE", "valueFrom": {"configMapKeyRef": {"name": "settings", "key": "late"}}}]
    return job("leaky", {"command": shell("echo I saw $LATE; exit 1"), "env": env}, backoffLimit=0)


def shown_by(resource, creating):
    assert isinstance(failure := creating.exception(), RpcFailure)
    return "\n".join([failure.text, *(message.text for message in resource.messages)])


@pytest.mark.containers
def test_a_secret_that_another_provider_meets_during_the_wait_is_masked(sandbox, plugin):
    other, leaky = sandbox.plugin().beside(plugin), plugin.resource(printing_later())
    creating = background(leaky.create)
    eventually(lambda: leaky.messages)
    other.create(config_map(late=secret(LATE)))
    shown = shown_by(leaky, creating)
    assert "I saw [secret]" in shown and LATE not in shown


@pytest.mark.containers
@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGSTOP], ids=["killed", "hanging"])
def test_the_command_replaces_a_log_if_the_secrets_of_another_provider_cannot_be_had(sandbox, plugin, api, ending):
    other, leaky = sandbox.plugin().beside(plugin), plugin.resource(printing_later())
    other.create(config_map(late=secret(LATE)))
    other.process.send_signal(ending)
    shown = shown_by(leaky, background(leaky.create))
    assert "(not shown: the secrets of another provider cannot be had" in shown and LATE not in shown
    assert f"kubectl -n {sandbox.namespace} logs leaky-" in shown


@pytest.mark.containers
def test_a_provider_that_has_ended_without_secrets_costs_no_log(sandbox, plugin):
    other = sandbox.plugin().beside(plugin)
    other.create(config_map(late=LATE))
    plugin.create(config_map("unrelated"))
    other.process.kill()
    leaky = plugin.resource(printing_later())
    assert f"I saw {LATE}" in shown_by(leaky, background(leaky.create))


def test_every_provider_masks_the_secrets_of_every_other_even_when_the_oldest_has_gone(sandbox, plugin):
    plugins = [plugin, *(sandbox.plugin().beside(plugin) for _ in range(3))]
    words = ["marmalade", "porcupine", "artichoke", "trombonist"]
    for each, word in zip(plugins, words, strict=True):
        each.resource(config_map(word=secret(word))).check()

    def refusal(each):
        with pytest.raises(RpcFailure) as failure:
            each.resource(config_map(**{"_".join(words) + "!": "a"})).create()
        return failure.value.text

    for each in plugins:
        assert "[secret]_[secret]_[secret]_[secret]" in refusal(each)
    late = sandbox.plugin().beside(plugin)
    plugin.process.kill()
    assert "_[secret]_[secret]_[secret]" in refusal(late)


def test_a_copy_of_a_secret_that_another_provider_meets_during_the_wait_is_marked(sandbox, plugin, api):
    other, manifest = sandbox.plugin().beside(plugin), config_map("awaited")
    manifest["metadata"]["annotations"] = {"pulumi.com/waitFor": "jsonpath={.data.copy}"}
    creating = background(plugin.create, manifest)
    eventually(lambda: api.get("ConfigMap", "awaited"))
    other.create(config_map(late=secret(LATE)))
    sandbox.kubectl("patch", "configmap", "awaited", "--patch", json.dumps({"data": {"copy": LATE}}))
    outputs = creating.result().outputs
    assert LATE in json.dumps(outputs) and LATE not in json.dumps(exposed(outputs))
