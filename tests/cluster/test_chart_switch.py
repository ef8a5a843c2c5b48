"""Charts that the Go provider has deployed stay as they are."""

import json

import pytest
import yaml

from charts import CHART, HELMS, RELEASE, asset, construct, hook, invoke, job, write_chart
from harness import config_map, eventually
from harness.paths import GO_PROVIDER, PROVIDER

SETTINGS = """
apiVersion: v1
kind: ConfigMap
metadata: {name: "{{ .Release.Name }}-{{ .Chart.Name }}"}
data: {config: {{ toYaml .Values.config | quote }}, helm: "{{ .Capabilities.HelmVersion.Version }}"}
"""
DEFAULTS = {"config": {"token": None, "level": "info", "hosts": ["a"], "size": 1}}
PROGRAM = """
    files = [pulumi.FileAsset("two.yaml")]
    k8s.helm.v3.Chart("old", k8s.helm.v3.LocalChartOpts(path="lacking", namespace=other))
    k8s.helm.v3.Chart("here", k8s.helm.v3.LocalChartOpts(path="lacking", namespace=namespace))
    k8s.helm.v4.Chart("new", chart="./chart", value_yaml_files=files, values={"config": {"size": None}})
    k8s.helm.v4.Chart("hooked", chart="./hooked", include_hooks=True, values=hooked)
    k8s.helm.v3.Release("release", name="release", chart="./chart", value_yaml_files=files, **release)
    k8s.helm.v3.Release("empty", name="empty", chart="./chart", values={"config": {"hosts": []}})
"""


def listed(name):
    return {"apiVersion": "v1", "kind": "List", "items": [config_map(name)]}


def with_subchart(directory, **dependency):
    write_chart(directory / "charts/db", SETTINGS, {"values.yaml": DEFAULTS}, name="db")
    dependencies = [{"name": "db", "version": "1.0.0"}, *([dependency] if dependency else [])]
    values = DEFAULTS | {"db": {"config": {"level": None}}, "cache": {"enabled": False}}
    files = {"values.yaml": values} | (
        {"templates/list.yaml": listed("{{ .Release.Name }}-item")} if dependency else {}
    )
    return write_chart(directory, SETTINGS, files, dependencies=dependencies)


def writes(account):
    return [it for it in account.requests() if it.verb not in ("get", "list", "watch") and "dryRun" not in it.uri]


@pytest.mark.slow
def test_a_switch_to_helm_4_writes_nothing_and_a_later_change_only_what_it_says(sandbox, api):
    other = f"{sandbox.namespace}-other"
    sandbox.own({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": other}})
    stack = sandbox.stack(env=HELMS[4])
    with_subchart(stack.directory / "chart")
    with_subchart(stack.directory / "lacking", name="cache", version="1.0.0", condition="cache.enabled")
    hooks = [hook(job("seed"), "pre-install"), hook(config_map("migration"), "pre-install,pre-upgrade")]
    write_chart(stack.directory / "hooked", [config_map("hooked"), *hooks])
    stack.write("two.yaml", "config: {level: first, hosts: null}\n---\nconfig: {level: second}\n")

    def program(hooked, **release):
        return stack.program(PROGRAM, namespace=sandbox.namespace, other=other, hooked=hooked, release=release)

    def configs():
        return [api.get("ConfigMap", f"release-{name}")["data"] for name in ("shop", "db")]

    program({}).under(GO_PROVIDER).up()
    before = configs()
    sandbox.deployer.forget_requests()
    switch = stack.under(PROVIDER).up("--expect-no-changes")
    assert writes(sandbox.deployer) == []
    for warning in ("first document of two.yaml", "ConfigMap old-item", "Job seed (pre-install)", "`allowNullValues`"):
        assert warning in switch.warnings()
    assert "here-item" not in switch.warnings()

    changed = program({"any": 1}, description="upgraded").up()
    assert sorted(changed.steps) == [("create", f"hooked:{sandbox.namespace}/migration"), ("update", "release")]
    assert configs() == before and "token" not in stack.resources()["release"]["outputs"]["values"]["config"]

    assert program({"any": 1}, description="upgraded", allow_null_values=True).up().steps == [("update", "release")]
    assert "hosts" in before[0]["config"] and "hosts" not in configs()[0]["config"]


def test_a_release_stores_only_the_users_values_and_a_null_that_is_added_counts(sandbox, api):
    with_subchart(sandbox.directory / "chart")
    inputs = {"name": "shop", "chart": "./chart", "values": {"config": {"size": 2}}}
    shop = sandbox.plugin(env=HELMS[4]).resource(inputs, "shop", RELEASE).create()
    assert api.get("ConfigMap", "shop-shop")["data"]["config"] == "hosts:\n- a\nlevel: info\nsize: 2\ntoken: null"
    assert api.get("ConfigMap", "shop-db")["data"]["config"] == "hosts:\n- a\nsize: 1"
    stored = sandbox.run("helm", "get", "values", "shop", "--output=json").stdout
    assert json.loads(stored) == shop.outputs["values"] == inputs["values"]

    shop.update(inputs | {"values": {"config": {"size": 2, "hosts": None}, "db": {"config": {"level": "own"}}}})
    assert "hosts" not in api.get("ConfigMap", "shop-shop")["data"]["config"]
    shop.update(inputs | {"reuseValues": True, "values": {}})
    assert "level: own" in api.get("ConfigMap", "shop-db")["data"]["config"]


def test_with_an_old_sdk_a_release_drops_nulls_unless_it_has_had_them(sandbox, api):
    with_subchart(sandbox.directory / "chart")
    old, new = sandbox.plugin(version="4.24.1"), sandbox.plugin()

    def inputs(name, **config):
        return {"name": name, "chart": "./chart", "values": {"config": config}}

    def has_hosts(name):
        return "hosts" in api.get("ConfigMap", f"{name}-shop")["data"]["config"]

    shop = old.create(inputs("shop", size=2), "shop", RELEASE).update(inputs("shop", size=3, hosts=None))
    assert has_hosts("shop") and "`allowNullValues`" in shop.messages[0].text and "__dropsNulls" not in shop.inputs

    applied = new.create(inputs("applied", hosts=None), "applied", RELEASE)
    applied.plugin = old
    applied.update(inputs("applied", size=3, hosts=None))
    assert not has_hosts("applied")


@pytest.mark.parametrize("helm", HELMS.values(), ids=["helm3", "helm4"])
def test_where_versions_of_the_go_provider_differ_the_live_objects_decide(sandbox, api, helm):
    with_subchart(sandbox.directory / "chart")
    plugin = sandbox.plugin(env=helm)
    by_older = {"config": "hosts:\n- a\nsize: 1", "helm": "v3.18"}
    assert construct(plugin, CHART, {"chart": "chart"})["app-db"]["data"] == by_older
    by_newer = {"config": "hosts:\n- a\nsize: 1\ntoken: null", "helm": "v3.20"}
    api.apply(config_map("app-db", **by_newer))
    assert construct(plugin, CHART, {"chart": "chart"})["app-db"]["data"] == by_newer


def test_what_follows_the_first_document_of_a_values_file_need_not_be_yaml(sandbox, plugin):
    write_chart(sandbox.directory / "chart", config_map(mode="{{ .Values.mode }}"))
    made = construct(plugin, CHART, {"chart": "chart", "valueYamlFiles": [asset(text="---\nmode: first\n---\n{{ [")]})
    assert made["settings"]["data"] == {"mode": "first"} and "first document of valueYamlFiles[0]" in made.warnings


def test_list_items_of_new_stacks_and_of_this_providers_own_get_the_namespace(sandbox, plugin):
    other = f"{sandbox.namespace}-other"
    sandbox.own({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": other}})
    write_chart(sandbox.directory / "chart", [listed("item"), config_map()])

    def item(namespace):
        objects = invoke(plugin, "helm:template", path="chart", namespace=namespace)
        return next(it["items"][0] for it in objects if "items" in it)

    own = plugin.resource(item(sandbox.namespace)).create()
    own.update(own.inputs | {"metadata": own.inputs["metadata"] | {"labels": {"since": "updated"}}})
    assert item(sandbox.namespace)["metadata"]["namespace"] == sandbox.namespace
    # The item in the provider's namespace is another stack's, since nothing else of this one is deployed.
    assert item(other)["metadata"]["namespace"] == other
    plugin.resource(item(other), "elsewhere").create()
    plugin.resource(config_map() | {"metadata": {"name": "settings", "namespace": other}}).create()
    assert item(other)["metadata"]["namespace"] == other


@pytest.mark.containers
def test_an_install_hook_that_has_run_does_not_run_again(sandbox, stack, api):
    def write(script, *added):
        hooks = [hook(job("seed", script=script), "pre-install"), hook(job("notify", script=script), "post-install")]
        hooks[1]["spec"]["ttlSecondsAfterFinished"] = 0
        write_chart(stack.directory / "chart", [config_map(), *hooks, *added])

    write("true")
    stack.program("k8s.helm.v4.Chart('app', chart='./chart', include_hooks=True)").up()
    write("false", hook(job("added"), "post-install"))
    assert stack.up("--refresh").steps.count(("create", f"app:{api.namespace}/added")) == 0
    assert [api.get("Job", name)["status"]["succeeded"] for name in ("seed", "notify")] == [1, 1]
    assert api.get("Job", "added") is None


def test_hooks_go_on_running_for_a_chart_that_this_provider_installed_without_a_record(sandbox, plugin, api):
    hooks = [hook(job("seed"), "pre-install"), hook(job("migrate"), "pre-upgrade")]
    write_chart(sandbox.directory / "chart", [config_map(), *hooks])
    inputs = {"chart": "chart", "includeHooks": True}
    api.apply(config_map())
    assert set(construct(plugin, CHART, inputs).children) == {"settings"}
    api.delete("ConfigMap", "settings")
    eventually(lambda: not api.get("ConfigMap", "settings"), "the ConfigMap to go")
    plugin.resource(config_map()).create()
    assert set(construct(plugin, CHART, inputs).children) == {"settings", "migrate"}


def test_a_hook_that_only_an_upgrade_renders_runs_at_the_first_change(stack, api):
    migrate = yaml.safe_dump(hook(config_map("migrate", mode="{{ .Values.mode }}"), "pre-upgrade"))
    settings = config_map(mode="{{ .Values.mode }}", upgraded="is-{{ .Release.IsUpgrade }}")
    write_chart(
        stack.directory / "chart",
        settings,
        {"templates/hook.yaml": f"{{{{ if .Release.IsUpgrade }}}}\n{migrate}{{{{ end }}}}"},
    )
    program = 'k8s.helm.v4.Chart("shop", chart="./chart", include_hooks=True, values={"mode": mode})'
    stack.program(program, mode="a").up()
    stack.up("--expect-no-changes")
    assert not api.get("ConfigMap", "migrate")
    stack.program(program, mode="b").up()
    assert api.get("ConfigMap", "migrate")["data"] == {"mode": "b"}
    assert api.get("ConfigMap", "settings")["data"] == {"mode": "b", "upgraded": "is-false"}
    stack.up("--expect-no-changes")
