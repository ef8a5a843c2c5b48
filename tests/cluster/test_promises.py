"""What worked with the release 0.1.0 still works. tests/promises/record runs these tests against that release too."""

import copy
import json
import socket
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from charts import CHART, RELEASE, construct, hook, invoke, job, write_chart, write_files
from harness import PROVIDER, RpcFailure, config_map, deployment, eventually, service
from harness.manifests import definition, of_kind
from harness.paths import ROOT, TOOLS
from harness.plugin import PROVIDER_URN, CheckFailed
from harness.takeover import Takeover, read_lines, writes


def test_its_stack_opens_with_no_change_and_goes_on_as_it_did(sandbox):
    taken = Takeover(sandbox, "released", ROOT / "tests/promises")
    stack = taken.stack
    eventually(lambda: taken.api.get("Deployment", "web")["status"].get("availableReplicas"), "its Pod", timeout=120)

    sandbox.deployer.forget_requests()
    assert stack.preview("--expect-no-changes").warnings() == ""
    stack.up("--expect-no-changes")
    stack.refresh()
    stack.preview("--expect-no-changes")
    assert [request for request in sandbox.deployer.requests() if request.writes] == []
    assert {it["urn"] for it in stack.state()} == {it["urn"] for it in read_lines(taken.recording / "state.jsonl")}

    taken.use("program-2.py")
    # That release deleted a named ConfigMap, and made it again.
    in_place = {name: ["update"] for name in ("v4:released/v4", "released/v3", "group:released/grouped")}
    assert writes(stack.up()) == taken.recorded_changes | in_place
    levels = {it["metadata"]["name"]: it["data"].get("level") for it in taken.api.list("ConfigMap")}
    assert [levels[name] for name in ("mutable", "installed", "v3", "v4", "grouped")] == ["debug"] * 5
    assert "made-up-password" not in stack.checkpoint.read_text()


def passes(action, *arguments, **options):
    try:
        action(*arguments, **options)
    except (RpcFailure, CheckFailed):
        return False
    return True


def warns(resource):
    resource.check()
    return any(message.severity == "warning" for message in resource.messages)


def annotated(manifest, **annotations):
    annotations = {f"pulumi.com/{key}": value for key, value in annotations.items()}
    return manifest | {"metadata": manifest["metadata"] | {"annotations": annotations}}


def stuck(name):
    manifest = deployment(name)
    manifest["spec"]["template"]["spec"]["schedulingGates"] = [{"name": "example.com/hold"}]
    return manifest


# Each of these tells whether a switch is in force. `start` gives a provider, and `name` is free for an object.


def applies_client_side(start, api, name):
    start().create(config_map(name))
    return "app.kubernetes.io/managed-by" in api.get("ConfigMap", name)["metadata"].get("labels", {})


def takes_over_a_field(start, api, name, **annotations):
    plugin, manifest = start(), annotated(config_map(name, level="ours"), **annotations)
    api.apply(config_map(name, level="theirs"), manager="other")
    return passes(plugin.create, manifest, type="kubernetes:core/v1:ConfigMapPatch")


def takes_over_an_object(start, api, name):
    api.create(config_map(name))
    return passes(start().create, config_map(name))


def replaces_a_config_map(start, api, name):
    return "replaces" in start().create(config_map(name, level="1")).diff(config_map(name, level="2"))


def replaces_a_secret(start, api, name):
    old, new = (of_kind("v1/Secret", name, stringData={"level": level}) for level in "12")
    return "replaces" in start().create(old).diff(new)


def rejects_an_unknown_field(start, api, name):
    return not passes(start().resource(config_map(name) | {"dta": {}}).check)


def is_silent_on_a_deprecated_api(start, api, name):
    return not warns(start().resource(of_kind("networking.k8s.io/v1beta1/ServiceCIDR", name)))


def is_silent_on_a_hook(start, api, name):
    return not warns(start().resource(hook(config_map(name), "pre-install")))


def renders_every_time(start, api, name):
    return start(renderYamlToDirectory=name).create(config_map(name)).diff()["changes"] == "DIFF_SOME"


def refuses_a_provider_without_a_context(start, api, name):
    plugin = start()
    return "failures" in plugin.call("CheckConfig", urn=f"{PROVIDER_URN}-own", news=plugin.given)


def skips_the_wait(start, api, name, **annotations):
    return passes(start().create, annotated(stuck(name), **annotations), timeout=1)


def waits_for_a_custom_resource(start, api, name):
    stalled = {"conditions": [{"type": "Ready", "status": "False"}]}
    return not passes(
        start().create, of_kind(f"{api.namespace}.example.com/v1/Widget", name, status=stalled), timeout=1
    )


def keeps_a_definitions_schema(start, api, name):
    plugin = start()
    resource = plugin.create(definition(f"{name}.{api.namespace}.example.com"))
    schema = resource.outputs["spec"]["versions"][0]["schema"]["openAPIV3Schema"]
    resource.delete()
    return "sha256:" not in json.dumps(schema)


def inflates_a_chart_in_a_kustomization(start, api, name):
    return passes(invoke, start(), "kustomize:directory", directory="app")


#: The key, the variable, the value, and the effect that it has.
SWITCHES = [
    ("enableServerSideApply", "ENABLE_SERVER_SIDE_APPLY", "false", applies_client_side),
    ("enablePatchForce", "ENABLE_PATCH_FORCE", "true", takes_over_a_field),
    ("upsertExistingObjects", "UPSERT_EXISTING_OBJECTS", "true", takes_over_an_object),
    ("enableConfigMapMutable", "ENABLE_CONFIGMAP_MUTABLE", "false", replaces_a_config_map),
    ("enableSecretMutable", "ENABLE_SECRET_MUTABLE", "false", replaces_a_secret),
    ("rejectUnknownResources", "REJECT_UNKNOWN_RESOURCES", "true", rejects_an_unknown_field),
    ("suppressDeprecationWarnings", "SUPPRESS_DEPRECATION_WARNINGS", "true", is_silent_on_a_deprecated_api),
    ("suppressHelmHookWarnings", "SUPPRESS_HELM_HOOK_WARNINGS", "true", is_silent_on_a_hook),
    ("alwaysRender", None, "true", renders_every_time),
    ("strictMode", None, "true", refuses_a_provider_without_a_context),
    ("skipAwait", "SKIP_AWAIT", "true", skips_the_wait),
    ("awaitAll", "AWAIT_ALL", "true", waits_for_a_custom_resource),
    ("fullCrdOutputs", "FULL_CRD_OUTPUTS", "true", keeps_a_definitions_schema),
    (None, "KUSTOMIZE_HELM", "true", inflates_a_chart_in_a_kustomization),
]


def starter(sandbox, env=None, **settings):
    def start(**more):
        plugin = sandbox.plugin(env=env, **settings, **more)
        plugin.given = settings
        return plugin

    return start


def both_ways(sandbox, key, variable, value):
    """A provider's starter for each way to give a setting."""
    by_key = [starter(sandbox, **{key: value})] if key else []
    return by_key + ([starter(sandbox, {f"PULUMI_K8S_{variable}": value})] if variable else [])


@pytest.fixture(scope="module")
def prepared(module_sandbox):
    module_sandbox.own(definition(f"{module_sandbox.namespace}.example.com"))
    eventually(lambda: module_sandbox.api.serves(f"{module_sandbox.namespace}.example.com/v1/Widget"))
    write_files(module_sandbox.directory, {"app/kustomization.yaml": {"helmCharts": [{"name": "shop"}]}})
    write_chart(module_sandbox.directory / "app/charts/shop", config_map(), {"values.yaml": "{}"})
    return module_sandbox


@pytest.mark.parametrize(("key", "variable", "value", "effect"), SWITCHES, ids=[it[0] or it[1] for it in SWITCHES])
def test_a_switch_works_by_its_key_and_by_its_variable(prepared, key, variable, value, effect):
    if effect is is_silent_on_a_deprecated_api:
        prepared.cluster.require_version(34, "the API was not deprecated before")
    starters = [starter(prepared), *both_ways(prepared, key, variable, value)]
    name = effect.__name__.replace("_", "-")
    seen = [effect(start, prepared.api, f"{name}-{index}") for index, start in enumerate(starters)]
    assert seen == [False] + [True] * (len(starters) - 1)


def test_the_settings_that_choose_and_limit_a_connection(sandbox, api, deployer):
    config = copy.deepcopy(deployer.config)
    context, cluster = config["contexts"][0], config["clusters"][0]
    config["contexts"].append({"name": "other", "context": context["context"] | {"cluster": "gone", "namespace": "no"}})
    chosen = {"context": "other", "cluster": cluster["name"], "namespace": sandbox.namespace}
    label = {"PULUMI_KUBERNETES_MANAGED_BY_LABEL": "us"}
    plugin = sandbox.plugin(env=label, kubeconfig=json.dumps(config), enableServerSideApply="false", **chosen)
    resource = plugin.create(config_map())
    assert api.get("ConfigMap", "settings")["metadata"]["labels"] == {"app.kubernetes.io/managed-by": "us"}

    by_variables = {"PULUMI_K8S_CLIENT_QPS": "5", "PULUMI_K8S_CLIENT_BURST": "1"}
    for resource.plugin in (
        sandbox.plugin(kubeClientSettings={"qps": 5, "burst": 1}),
        sandbox.plugin(env=by_variables),
    ):
        began = time.monotonic()
        for _ in range(4):
            resource.refresh()
        assert time.monotonic() - began >= 0.6


def test_the_settings_for_a_cluster_that_is_gone(sandbox, plugin, deployer):
    created, config = plugin.create(config_map(level="1")), copy.deepcopy(deployer.config)
    closed = sandbox.enter_context(socket.socket())
    closed.bind(("127.0.0.1", 0))
    config["clusters"][0]["cluster"]["server"] = f"https://127.0.0.1:{closed.getsockname()[1]}"

    def refreshed(start):
        resource = copy.copy(created)
        resource.plugin = start(kubeconfig=json.dumps(config))
        return resource.refresh().id

    dropping = both_ways(sandbox, "deleteUnreachable", "DELETE_UNREACHABLE", "true")
    skipping = both_ways(sandbox, "skipUpdateUnreachable", "SKIP_UPDATE_UNREACHABLE", "true")
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(refreshed, dropping + skipping)) == ["", "", created.id, created.id]

    olds, news = ({"kubeconfig": json.dumps(it), "clusterIdentifier": "shop"} for it in (deployer.config, config))
    assert "replaces" not in plugin.call("DiffConfig", urn=PROVIDER_URN, olds=olds, news=news)


def test_helms_settings_take_effect(sandbox, api):
    names = {
        "driver": ("DRIVER", "HELM_DRIVER", "configmap"),
        "pluginsPath": ("PLUGINS_PATH", "HELM_PLUGINS", "my-plugins"),
        "registryConfigPath": ("REGISTRY_CONFIG_PATH", "HELM_REGISTRY_CONFIG", "my-logins"),
        "repositoryConfigPath": ("REPOSITORY_CONFIG_PATH", "HELM_REPOSITORY_CONFIG", "my-repositories"),
        "repositoryCache": ("REPOSITORY_CACHE", "HELM_REPOSITORY_CACHE", "my-cache"),
    }
    noting = f'#!/bin/sh\n[ "$1" != template ] || env >seen\nexec {TOOLS / "bin/helm"} "$@"'
    (write_files(sandbox.directory / "bin", {"helm": noting}) / "helm").chmod(0o755)
    write_chart(sandbox.directory / "chart", config_map())
    path = {"PATH": f"{sandbox.directory / 'bin'}:/usr/bin:/bin"}
    by_keys = sandbox.plugin(env=path, helmReleaseSettings={key: value for key, (_, _, value) in names.items()})
    by_variables = sandbox.plugin(env=path | {f"PULUMI_K8S_HELM_{own}": value for own, _, value in names.values()})
    passed = {f"{variable}={value}" for key, (_, variable, value) in names.items() if key != "driver"}
    for plugin in (by_keys, by_variables):
        construct(plugin, CHART, {"chart": "chart"})
        seen = sandbox.directory / "seen"
        assert passed <= set(seen.read_text().splitlines())
        shop = plugin.create({"name": "shop", "chart": "./chart"}, "shop", RELEASE)
        assert api.get("ConfigMap", "sh.helm.release.v1.shop.v1")
        shop.delete()
        seen.unlink()


def failure_of(plugin, manifest, **options):
    with pytest.raises(RpcFailure) as failure:
        plugin.create(manifest, **options)
    return failure.value.text


def test_fail_fast_ends_a_wait_long_before_its_deadline(sandbox):
    def broken(name):
        return deployment(name, image="localhost/web:404")

    cases = [
        (start(), broken(f"web-{n}")) for n, start in enumerate(both_ways(sandbox, "failFast", "FAIL_FAST", "true"))
    ]
    cases.append((sandbox.plugin(), annotated(broken("annotated"), failFast="true")))
    began = time.monotonic()
    with ThreadPoolExecutor(3) as pool:
        assert all("localhost/web:404" in text for text in pool.map(lambda it: failure_of(*it, timeout=300), cases))
    assert time.monotonic() - began < 200


@pytest.mark.containers
def test_a_failed_job_shows_its_log_unless_told_not_to_and_can_be_replaced(sandbox):
    starters = [starter(sandbox), *both_ways(sandbox, "podLogs", "POD_LOGS", "false")]
    jobs = [annotated(job(f"job-{n}", script="echo $((6 * 7))nd; exit 1"), replaceUnready="true") for n in range(3)]
    resources = [start().resource(manifest) for start, manifest in zip(starters, jobs, strict=True)]

    def shows_log(resource):
        with pytest.raises(RpcFailure) as failure:
            resource.create()
        return any("42nd" in text for text in [failure.value.text, *(it.text for it in resource.messages)])

    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(shows_log, resources)) == [True, False, False]
    assert resources[0].diff()["replaces"]
    assert "42nd" in sandbox.run(PROVIDER, "explain", "job/job-0").stdout
    quiet = sandbox.run(PROVIDER, "explain", "job/job-0", "--no-logs").stdout
    assert "job-0" in quiet and "42nd" not in quiet


def test_the_annotations_of_a_wait(sandbox, plugin):
    assert skips_the_wait(lambda: plugin, sandbox.api, "skipped", skipAwait="true")
    assert not passes(plugin.create, annotated(stuck("late"), timeoutSeconds="1"))
    for name, wanted in [("met", "1"), ("unmet", "2")]:
        manifest = annotated(config_map(name, level="1"), waitFor=f"jsonpath={{.data.level}}={wanted}")
        assert passes(plugin.create, manifest, timeout=60 if name == "met" else 1) == (name == "met")
    assert passes(plugin.create, service("headless", clusterIP="None"))
    assert not passes(
        plugin.create, annotated(service("awaited", clusterIP="None"), waitForEndpoints="true"), timeout=1
    )
    began = time.monotonic()
    plugin.create(annotated(deployment(), minUptimeSeconds="10"))
    assert time.monotonic() - began >= 9


def test_the_annotations_of_a_write(sandbox, plugin, api):
    assert takes_over_a_field(lambda: plugin, api, "forced", patchForce="true", patchFieldManager="ours")
    assert "ours" in [it["manager"] for it in api.get("ConfigMap", "forced")["metadata"]["managedFields"]]

    owner = plugin.create(annotated(config_map("owner"), deletionPropagationPolicy="orphan"))
    reference = {"apiVersion": "v1", "kind": "ConfigMap", "name": "owner", "uid": owner.outputs["metadata"]["uid"]}
    api.create(config_map() | {"metadata": {"name": "dependent", "ownerReferences": [reference]}})
    owner.delete()
    assert api.get("ConfigMap", "dependent")


def test_the_flags_of_its_commands(sandbox, api, deployer):
    api.create(config_map(level="1"))
    api.create(stuck("web"))
    context, cluster, user = (deployer.config[key][0]["name"] for key in ("contexts", "clusters", "users"))
    connection = ["--kubeconfig", deployer.kubeconfig, "--context", context, "--cluster", cluster, "--user", user]
    connection += ["--namespace", sandbox.namespace, "--request-timeout", "60s", "--no-logs"]
    connection += ["--as", "someone", "--as-group", "system:masters"]

    def run(*arguments):
        done = sandbox.run(PROVIDER, *arguments, env={"KUBECONFIG": None})
        return done.returncode, done.stdout

    code, answer = run("explain", "deploy/web", "--output", "json", *connection)
    assert code == 1
    assert {"apiVersion", "kind", "namespace", "name", "state", "message", "causes", "notes"} <= set(json.loads(answer))
    assert run("explain", "deploy/absent", *connection)[0] == 4
    assert (
        run("wait", "cm/settings", "--for", "jsonpath={.data.level}=1", "--quiet", "--fail-fast", *connection)[0] == 0
    )
    assert run("wait", "cm/absent", "--for", "delete", *connection)[0] == 0
    short = ["-q", "-o", "json", "-n", sandbox.namespace, "--kubeconfig", deployer.kubeconfig]
    code, answer = run("wait", "deploy/web", "--timeout", "1s", *short)
    assert (code, json.loads(answer)[0]["name"]) == (1, "web")

    assert [run(verb, "v4.30.0")[0] for verb in ("status", "install", "status", "uninstall", "status")] == [
        1,
        0,
        0,
        0,
        1,
    ]
    for flag in ("--stack", "-s"):
        assert "--stack needs a project" in sandbox.run(PROVIDER, "status", flag, "dev").stderr
