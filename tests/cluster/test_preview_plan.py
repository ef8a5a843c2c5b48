"""How the checks of a preview see the whole plan: engines, charts, other providers, `--target`, and the setting."""

import json
import os
import re

import pytest

from charts import RELEASE, hook, job, write_chart
from cluster.broken import deployment, manifest, mounting, reading
from cluster.doomed import ENFORCE, HTTP, privileged, secret
from harness import UNKNOWN, RpcFailure, config_map, eventually, service
from harness.generated import generate
from harness.manifests import definition, ingress
from harness.paths import CURRENT_PULUMI
from harness.public_sets import MANIFESTS, SETS

NEEDY = reading("web", secretKeyRef={"name": "login", "key": "pasword"})
LOGIN = secret(password="correct-horse")
MISSPELT = 'will not start: Secret "login" has no key "pasword", and container "main" needs it'


def warnings(plugin):
    return [it.text for it in plugin.messages if it.severity == "warning"]


def preview(plugin, *manifests):
    for index, it in enumerate(manifests):
        plugin.resource(it, f"resource-{index}").preview()
    plugin.cancel()
    return warnings(plugin)


def release(plugin, **given):
    return plugin.resource({"name": "shop", "chart": "shop", **given}, "shop", RELEASE)


@pytest.fixture
def current(sandbox):
    return sandbox.stack().use(CURRENT_PULUMI)


CERTIFICATE = manifest("cert-manager.io/v1", "Certificate", "web", spec={"secretName": "login"})
CREATOR = {"apiGroups": [""], "resources": ["secrets"], "verbs": ["create"]}
MAKERS = {
    "a-certificate": CERTIFICATE,
    "an-unknown-operator": manifest("databases.test/v1", "Database", "db", spec={}),
    "a-role": manifest("rbac.authorization.k8s.io/v1", "Role", "issuer", rules=[CREATOR]),
    "an-ingress": ingress(defaultBackend=None, rules=[{"host": "shop.test"}], tls=[{"secretName": "login"}]),
    "an-unknown-name": secret(UNKNOWN),
    "unknown-data": manifest("v1", "Secret", "login", stringData=UNKNOWN),
}


@pytest.mark.parametrize("maker", MAKERS)
def test_what_the_run_may_bring_about_is_not_missed(plugin, maker):
    assert preview(plugin, NEEDY, MAKERS[maker]) == []


def test_a_certificate_excuses_only_its_own_secret(plugin):
    [warning] = preview(plugin, NEEDY, CERTIFICATE | {"spec": {"secretName": "tls"}})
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
    assert len(reads) == len(set(reads)) <= 4


def test_a_port_that_no_container_declares(sandbox):
    [warning] = preview(sandbox.plugin(), deployment("web", HTTP), service(ports=[{"port": 80}]))
    assert "may not serve: no selected container declares port 80; they have 8080" in warning
    assert preview(sandbox.plugin(), deployment("web"), service(ports=[{"port": 80}])) == []


def test_one_port_name_of_two(plugin):
    ports = [
        {"name": "http", "port": 80, "targetPort": "http"},
        {"name": "metrics", "port": 81, "targetPort": "metrics"},
    ]
    [warning] = preview(plugin, deployment("web", HTTP), service(ports=ports))
    assert 'may not serve: no selected Pod has a port named "metrics"' in warning


def test_a_port_that_the_backend_lacks(plugin):
    [warning] = preview(plugin, ingress(backend="web"), service(selector=None, ports=[{"port": 8080}]))
    assert 'Service "web" has no port 80\n  next:  use a port that it has: 8080' in warning


@pytest.mark.parametrize("sound", [False, True])
def test_pod_security_in_a_namespace_that_the_run_creates(plugin, namespace, sound):
    home = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": f"{namespace}-new"}}
    home["metadata"]["labels"] = {ENFORCE: "baseline"}
    web = privileged(sound)
    web["metadata"]["namespace"] = home["metadata"]["name"]
    found = preview(plugin, home, web)
    assert ['violates PodSecurity "baseline": privileged' in it for it in found] == ([] if sound else [True])


def test_a_field_that_the_crd_lacks(sandbox, plugin, api, namespace):
    spec = {"type": "object", "properties": {"size": {"type": "integer"}}}
    sandbox.own(definition(f"{namespace}.test", schema={"type": "object", "properties": {"spec": spec}}))
    eventually(lambda: api.serves(f"{namespace}.test/v1/Widget"))
    widget = manifest(f"{namespace}.test/v1", "Widget", "one", spec={"sise": 1})
    write_chart(sandbox.directory / "shop", widget | {"metadata": {"name": "two"}})
    release(plugin).preview()
    of_release, of_object = preview(plugin, widget)
    assert 'its CRD has no field "spec.sise"' in of_release and 'unknown field "spec.sise"' in of_object


def test_two_resources_of_one_name(plugin):
    [warning] = preview(plugin, config_map(), config_map())
    assert 'will not be created: the resource "resource-0" of this program declares it too' in warning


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


@pytest.mark.parametrize("is_new", [False, True], ids=["old-namespace", "new-namespace"])
def test_the_objects_of_a_release(sandbox, api, namespace, is_new):
    api.create(config_map("taken"))
    place = {"namespace": f"{namespace}-new", "createNamespace": True} if is_new else {}
    needy_hook = hook(job("migrate"), "pre-install")
    needy_hook["spec"]["template"]["spec"]["containers"][0]["envFrom"] = [{"configMapRef": {"name": "absent"}}]
    objects = [LOGIN, NEEDY, service(ports=[{"port": 700000, "targetPort": 8080}]), config_map("taken"), needy_hook]
    write_chart(sandbox.directory / "shop", objects)
    plugin = sandbox.plugin()
    release(plugin, **place).preview()
    found = "\n".join(preview(plugin))
    assert MISSPELT in found and 'migrate will not start: ConfigMap "absent" does not exist' in found
    assert "web will not be created: the API server rejects it: spec.ports[0].port: Invalid value: 700000" in found
    assert ("taken will not be created: it exists already, and is no part of this release" in found) != is_new

    write_chart(sandbox.directory / "shop", objects[2])
    with pytest.raises(RpcFailure, match="700000"):
        release(sandbox.plugin(), **place).create()
    sandbox.delete_later("Namespace", f"{namespace}-new")


def test_an_upgrade_that_drops_what_a_workload_uses_or_changes_what_cannot_change(sandbox):
    web, front = mounting("web", configMap={"name": "settings"}), service("front", selector=None)
    write_chart(sandbox.directory / "shop", [config_map(), web, front])
    shop = release(sandbox.plugin(), skipAwait=True).create()

    def upgrade(*objects):
        write_chart(sandbox.directory / "shop", list(objects))
        shop.plugin = sandbox.plugin()
        inputs = shop.check()
        shop.plugin.call("Diff", shop._change(inputs))
        shop.plugin.call(*shop._write(inputs), preview=True)
        return preview(shop.plugin)

    assert upgrade(config_map(mode="new"), web, front) == []
    [warning] = upgrade(web, front)
    assert 'web will not start new Pods: the program no longer has ConfigMap "settings"' in warning
    [warning] = upgrade(config_map(), web, service("front", selector=None, clusterIP="None"))
    assert "front will not be updated: the API server rejects it: spec.clusterIPs[0]" in warning


def test_a_renamed_release_lacks_an_alias(sandbox):
    write_chart(sandbox.directory / "shop", config_map())
    shop = release(sandbox.plugin()).create()
    renamed = sandbox.plugin().resource(shop.program, "store", RELEASE)
    renamed.preview()
    [warning] = preview(renamed.plugin)
    assert 'will not be created: this stack installed it under the name "shop"\n  next:  an alias is missing' in warning
    renamed.plugin = sandbox.plugin()
    with pytest.raises(RpcFailure, match='under the name "shop"'):
        renamed.create()
    adopter = sandbox.plugin(upsertExistingObjects=True)
    adopter.resource(shop.program, "store", RELEASE).preview()
    assert preview(adopter) == []


def test_a_chart_that_cannot_be_rendered_yet_may_hold_anything(sandbox, plugin):
    write_chart(sandbox.directory / "shop", config_map())
    release(plugin, values={"password": UNKNOWN}).preview()
    assert preview(plugin, NEEDY) == []


def test_the_oldest_engine_gets_what_is_certain_at_once(stack, api):
    api.create(LOGIN)
    later = mounting("later", configMap={"name": "settings"})
    run = stack.manifests({"web": NEEDY, "later": later, "settings": config_map()}).preview()
    assert run.warnings().count("will not") == 1 and MISSPELT in run.warnings("web")


@pytest.mark.slow
def test_the_current_engine_shows_the_last_word_under_its_resource(current, namespace):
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
    assert deployer.requests() == []

    renamed = current.manifests(program | {"settings": config_map(address="db")}).preview()
    assert 'web will not start new Pods: ConfigMap "settings" has no key "url"' in renamed.warnings("web")
    dropped = current.manifests({"web": web}).preview()
    assert 'web will not start new Pods: the program no longer has ConfigMap "settings"' in dropped.warnings("web")

    current.up()
    assert 'web will not start new Pods: ConfigMap "settings" does not exist' in current.preview().warnings("web")
    web["spec"]["replicas"] = 2
    web["metadata"]["annotations"] = {"pulumi.com/failFast": "true"}
    assert 'ConfigMap "settings" does not exist' in current.manifests({"web": web}).up(fails=True).output


@pytest.mark.slow
def test_a_renamed_resource_lacks_an_alias_and_a_replacement_does_not(current):
    current.manifests({"settings": config_map(mode="a")}, delete_before_replace=True).up()
    assert current.preview("--replace", current.resources()["settings"]["urn"]).warnings() == ""
    assert current.manifests({"settings": config_map(mode="b")}).preview().warnings() == ""
    current.manifests({"renamed": config_map(mode="a")})
    assert "will not be created" in (warning := current.preview().warnings("renamed"))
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
def test_a_generated_program_gets_no_warning(sandbox, current, seed):
    generate(sandbox, current, seed, edition=1, objects=24, charts=3)
    assert forecasts(current) == []


@pytest.mark.slow
@pytest.mark.skipif(not MANIFESTS.is_dir(), reason=f"the public manifests are not in {MANIFESTS}; set TEST_MANIFESTS")
@pytest.mark.parametrize("name", SETS)
def test_a_public_set_gets_no_warning(current, name):
    files = sorted(str(file) for file in (MANIFESTS / name).rglob("*.yaml"))
    assert forecasts(current.program("k8s.yaml.v2.ConfigGroup('set', files=files)", files=files)) == []
