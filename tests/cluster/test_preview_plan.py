"""How the checks of a preview see the whole plan: engines, charts, other providers, `--target`, and the setting."""

import json
import os
import re

import pytest

from cluster.broken import deployment, manifest, mounting, reading
from cluster.doomed import DEAD_ENDS, LOGIN, MISSPELT, NEEDY, new_namespace, quota, secret, sized
from cluster.previewing import deploy, preview
from harness import RpcFailure, background, config_map, service
from harness.generated import generate
from harness.manifests import PROBE, definition
from harness.paths import CURRENT_PULUMI
from harness.public_sets import SETS, declare_set, needs_public_sets
from harness.webhook import Denial, mutate


@pytest.fixture
def current(sandbox):
    return sandbox.stack().use(CURRENT_PULUMI)


CERTIFICATE = manifest("cert-manager.io/v1", "Certificate", "web", spec={"secretName": "login"})


def test_a_certificate_excuses_only_its_own_secret(sandbox, plugin):
    crd = definition("cert-manager.io", "Certificate")
    assert preview(sandbox.plugin(), crd, NEEDY, CERTIFICATE) == []
    [warning] = preview(plugin, crd, NEEDY, CERTIFICATE | {"spec": {"secretName": "tls"}})
    assert 'Secret "login" does not exist' in warning


def test_a_patch_may_add_the_key(sandbox, plugin, api):
    api.create(LOGIN)
    plugin.resource(secret(pasword="x"), type="kubernetes:core/v1:SecretPatch").preview()
    assert preview(plugin, NEEDY) == []


def test_no_pods_no_checks(plugin, deployer):
    assert preview(plugin, NEEDY | {"spec": NEEDY["spec"] | {"replicas": 0}}, service()) == []
    assert {it.resource for it in deployer.requests() if it.resource} == {"deployments", "services"}


def test_a_forbidden_read_is_no_absence(sandbox, limited):
    limited.grant(["*"], ["deployments", "services"])
    assert preview(sandbox.plugin(limited), NEEDY, service("other")) == []


def test_reads_are_shared(plugin, deployer):
    assert len(preview(plugin, *(mounting(f"web-{n}", configMap={"name": "settings"}) for n in range(8)))) == 8
    reads = [it.uri for it in deployer.requests() if it.verb in ("get", "list")]
    assert len(reads) == len(set(reads)) <= 5


def test_two_resources_of_one_name(sandbox, plugin):
    [warning] = preview(plugin, config_map(), config_map())
    assert 'will not be created: the resource "resource-0" of this program declares it too' in warning
    assert preview(sandbox.plugin(), config_map(), config_map("other")) == []
    plugin = sandbox.plugin()
    plugin.create(config_map(), "first")
    with pytest.raises(RpcFailure, match="already exists"):
        plugin.create(config_map(), "second")


def test_an_object_is_missed_once_however_often_it_is_used(plugin):
    def reads(name, key):
        return {"name": f"{name}_{key}", "valueFrom": {"secretKeyRef": {"name": name, "key": key}}}

    web = deployment("web", {"env": [reads("login", "user"), reads("token", "id"), reads("login", "password")]})
    assert [it.split('"')[1] for it in preview(plugin, web)] == ["login", "token"]


def test_a_namespace_may_ask_for_a_copy_by_a_label(sandbox, namespace):
    for labels in [{}, {"example.com/copy-login": "true"}]:
        [warning] = preview(sandbox.plugin(), *new_namespace(namespace, labels, NEEDY))
        assert 'Secret "login" does not exist' in warning and ("the namespace's labels" in warning) == bool(labels)


@pytest.mark.containers
def test_of_two_workloads_that_a_quota_cannot_both_hold_either_may_start(sandbox, plugin):
    sandbox.plugin().create(quota(pods="1"))
    first, second = sized("first"), sized("second")
    assert ["may not start: Pods are refused: exceeded quota" in it for it in preview(plugin, first, second)] == [
        True
    ] * 2
    plugin = sandbox.plugin()
    plugin.create(first)
    update = background((loser := plugin.resource(second)).create)
    loser.wait_for_message("exceeded quota: budget")
    plugin.cancel()
    assert isinstance(update.exception(), RpcFailure)


def webhook_for_pods(sandbox, mutation):
    """Returns a Deployment whose Pods go through it."""
    labels = mutate(sandbox, lambda it, _: it["kind"] == "Pod" and mutation(it["spec"]["containers"]))

    def made(main):
        web = deployment("web", main)
        web["spec"]["template"]["metadata"]["labels"] |= labels
        return web

    return made


@pytest.mark.containers
def test_a_webhook_that_refuses_the_pod(sandbox):
    def retire(containers):
        if containers[0]["image"].endswith(":1"):
            raise Denial("tag 1 is retired")

    made = webhook_for_pods(sandbox, retire)
    [warning] = preview(sandbox.plugin(), made({}))
    assert "may not start: Pods are refused: admission webhook" in warning and "tag 1 is retired" in warning
    assert preview(sandbox.plugin(), made({"image": "localhost/web:2"})) == []
    web = sandbox.plugin(failFast=True).resource(made({}))
    with pytest.raises(RpcFailure, match="tag 1 is retired"):
        web.create()
    web.update(made({"image": "localhost/web:2"}))


@pytest.mark.containers
def test_a_port_of_an_injected_sidecar(sandbox):
    proxy = {"name": "proxy", "image": "localhost/web:1", "command": ["sleep", "999"]}
    made = webhook_for_pods(
        sandbox, lambda it: it.append(proxy | {"ports": [{"name": "admin", "containerPort": 8080}]})
    )
    program = [made({"readinessProbe": PROBE}), service(ports=[{"port": 80, "targetPort": "admin"}])]
    assert preview(sandbox.plugin(), *program) == []
    assert deploy(sandbox, {}, program) == ""


def test_another_provider_may_declare_it_and_end_first(sandbox, plugin):
    other = sandbox.plugin().beside(plugin)
    plugin.resource(NEEDY).preview()
    other.resource(LOGIN).preview()
    other.cancel()
    other.process.kill()
    other.process.wait()
    [warning] = preview(plugin)
    assert MISSPELT in warning


def test_a_ctrl_c_or_a_failure_leaves_the_plan_unfinished(sandbox):
    interrupted, failed = sandbox.plugin(), sandbox.plugin()
    for plugin in (interrupted, failed):
        plugin.resource(NEEDY).preview()
    interrupted.channel.unary_unary("/pulumirpc.ResourceProvider/Cancel")(b"", timeout=30)
    with pytest.raises(RpcFailure):
        failed.resource(service(ports=[{"port": 700000}])).preview()
    assert preview(interrupted) == preview(failed) == []


def test_the_setting(sandbox, deployer):
    assert preview(sandbox.plugin(previewChecks="off"), LOGIN, NEEDY) == []
    assert {it.resource for it in deployer.requests() if it.resource} == {"deployments", "secrets"}
    with pytest.raises(RpcFailure, match=MISSPELT):
        preview(sandbox.plugin(env={"PULUMI_K8S_PREVIEW_CHECKS": "error"}), LOGIN, NEEDY)
    [late] = preview(sandbox.plugin(previewChecks="error"), NEEDY)
    assert 'Secret "login" does not exist' in late
    with pytest.raises(RpcFailure, match='must be "warn", "error" or "off"'):
        sandbox.plugin(previewChecks="fail")


def test_the_oldest_engine_gets_what_is_certain_at_once(stack, api):
    api.create(LOGIN)
    later = mounting("later", configMap={"name": "settings"})
    run = stack.manifests({"web": NEEDY, "later": later, "settings": config_map()}).preview()
    assert run.warnings().count("will not") == 1 and MISSPELT in run.warnings("web")


@pytest.mark.slow
def test_the_current_engine_shows_the_final_warnings_under_its_resource(current, namespace):
    current.write("all.json", json.dumps(NEEDY))
    program = """
        group = k8s.yaml.v2.ConfigFile("app", file="all.json")
        other = k8s.Provider("other")
        options = pulumi.ResourceOptions(depends_on=[group], provider=other)
        k8s.core.v1.Secret("login", metadata={"name": "login"}, string_data={"password": "correct-horse"}, opts=options)
    """
    run = current.program(program).preview()
    expected = f'Deployment {namespace}/web {MISSPELT}\n  next:  use "password", which it has'
    assert run.warnings() == run.warnings(f"app:{namespace}/web") == expected
    assert run.output.partition("Diagnostics:")[2].count("pasword") == 1 and "correct-horse" not in run.output


@pytest.mark.slow
def test_what_the_program_takes_from_a_workload(current, deployer, api):
    web = reading("web", configMapKeyRef={"name": "settings", "key": "url"})
    program = {"settings": config_map(url="db"), "web": web}
    current.manifests(program).up()
    current.refresh()
    deployer.forget_requests()
    assert current.preview("--expect-no-changes").warnings() == ""
    assert current.preview("--target", current.resources()["web"]["urn"]).warnings() == ""
    # Only what a Diff lists to find the write of a killed run.
    listed = sorted((it.verb, it.resource) for it in deployer.requests())
    assert listed == [("list", "configmaps"), ("list", "deployments"), ("list", "deployments")]

    renamed = current.manifests(program | {"settings": config_map(address="db")}).preview()
    assert 'web will not start new Pods: ConfigMap "settings" has no key "url"' in renamed.warnings("web")
    # Only a review is told of a resource that has left the program.
    assert current.manifests({"web": web}).preview().warnings() == ""
    assert "web cannot start without it" in current.up().warnings("settings")
    web["spec"]["replicas"] = 2
    web["metadata"]["annotations"] = {"pulumi.com/failFast": "true"}
    assert 'ConfigMap "settings" does not exist' in current.manifests({"web": web}).up(fails=True).output


@pytest.mark.slow
def test_a_renamed_resource_lacks_an_alias_and_a_replacement_does_not(current):
    current.manifests({"settings": config_map(mode="a")}, delete_before_replace=True).up()
    assert current.preview("--replace", current.resources()["settings"]["urn"]).warnings() == ""
    assert current.manifests({"settings": config_map(mode="b")}).preview().warnings() == ""
    current.manifests({"renamed": config_map(mode="a")})
    assert "may not be created" in (warning := current.preview().warnings("renamed"))
    assert "an alias is missing" in warning
    assert "already exists" in current.up(fails=True).output


def forecasts(stack):
    return re.findall(r"(?m)^\w+ \S+ (?:will|may) not .*", stack.preview().warnings())


@pytest.mark.slow
@pytest.mark.parametrize("example", ["web", "statefulset", "custom-resource"])
def test_an_example_gets_no_warning(current, namespace, example):
    current.example(example).configure(
        {"image": "localhost/web:1", "group": f"{namespace}.test", "password": "swordfish"}
    )
    assert forecasts(current) == []


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(1, 1 + int(os.environ.get("TEST_SWITCH_PROGRAMS", 1))))
def test_a_generated_program_gets_no_false_warning(sandbox, current, seed):
    generate(sandbox, current, seed, edition=1, objects=24, charts=3)
    assert [it for it in forecasts(current) if not DEAD_ENDS.search(it)] == []


@pytest.mark.slow
@needs_public_sets
@pytest.mark.parametrize("name", SETS)
def test_a_public_set_gets_no_warning(sandbox, current, name):
    assert forecasts(declare_set(sandbox, current, name)) == []
