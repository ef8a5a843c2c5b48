"""What the preview of a Release shows."""

import pytest

from charts import BOTH_HELMS, CHART, RELEASE, construct, hook, job, write_chart
from harness import config_map, deployment, secret
from harness.manifests import definition, of_kind


@pytest.fixture
def chart(sandbox):
    return sandbox.directory / "chart"


def inputs(**given):
    return {"name": "shop", "chart": "./chart", "skipAwait": True} | given


def release(sandbox, helm=None, **given):
    return sandbox.plugin(env=helm).resource(inputs(**given), "shop", RELEASE)


def previewed(resource, program=None):
    earlier = len(resource.messages)
    resource.preview(program)
    return "\n".join(it.text for it in resource.messages[earlier:] if it.severity == "info" and not it.ephemeral)


@BOTH_HELMS
def test_old_and_new_values_show_and_spelling_does_not(sandbox, chart, helm):
    def web(image, cpu, **more):
        return deployment(image=image, replicas=0, resources={"limits": {"cpu": cpu}}, **more)

    revision = config_map(revision="r{{ .Release.Revision }}")
    write_chart(chart, [web("web:1", 0.5, tty=False), revision])
    shop = release(sandbox, helm).create()
    write_chart(chart, [web("web:2", "500m", env=[{"name": "MODE", "value": "fast"}]), revision], version="2.0.0")
    assert previewed(shop).splitlines() == [
        f'Objects of the release "{shop.id}":',
        "~ ConfigMap settings",
        "    ~ data.revision: r1 => r2",
        "~ Deployment web",
        "    ~ spec.template.spec.containers[0].image: web:1 => web:2",
        '    + spec.template.spec.containers[0].env: [{"name":"MODE","value":"fast"}]',
    ]


@BOTH_HELMS
def test_the_hooks_that_will_run_show_when_nothing_else_changes(sandbox, chart, helm):
    def write(image):
        hooks = [hook(job("migrate", image), "pre-upgrade", 2), hook(job("backup"), "pre-upgrade,post-upgrade", 1)]
        write_chart(chart, [config_map(), *hooks, hook(config_map("seed"), "post-install"), hook(job("t"), "test")])

    write("db:1")
    shop = release(sandbox, helm)
    assert previewed(shop).endswith("+ ConfigMap settings\nHooks that will run:\npost-install: ConfigMap seed")
    shop.create()
    write("db:2")
    assert previewed(shop).splitlines() == [
        "Hooks that will run:",
        "pre-upgrade: Job backup",
        "pre-upgrade: Job migrate",
        "    ~ spec.template.spec.containers[0].image: db:1 => db:2",
        "post-upgrade: Job backup",
    ]
    assert previewed(shop, inputs(disableCRDHooks=True)) == f'No object of the release "{shop.id}" would change.'


def test_no_secret_shows_and_a_random_value_is_called_so(sandbox, chart):
    data = {
        "file": "user: app\npassword: {{ .Values.password }}\n",
        "pin": "{{ .Values.hidden.pin }}",
        "sum": "{{ .Values.password | sha256sum }}",
        "copy": "{{ .Values.open }}-of-the-chart",
        "nonce": "{{ randAlpha 20 }}",
    }
    held = {"made": "{{ .Values.open }}-of-the-chart", "short": "{{ .Values.open }}"}
    write_chart(chart, [config_map(**data), of_kind("v1/Secret", "login", stringData=held)])

    def program(password, pin, open):
        return inputs(values={"password": secret(password), "hidden": secret({"pin": pin}), "open": open})

    shop = release(sandbox, **program("battery-staple", 4711, "one")).create()
    # A new process knows the old secrets only from the state.
    shop.plugin = sandbox.plugin()
    assert previewed(shop, program("correct-horse", 1234, "two")).splitlines()[1:] == [
        "~ ConfigMap settings",
        "    ~ data.copy: [secret] => [secret]",
        "    ~ data.file: [secret] => [secret]",
        "    ~ data.nonce: [random], which is new at each upgrade",
        "    ~ data.pin: [secret] => [secret]",
        "    ~ data.sum: [hash] => [hash]",
        "~ Secret login",
        "    ~ data.made: [secret] => [secret]",
        "    ~ data.short: [secret] => [secret]",
    ]


def test_the_word_lookup_alone_does_not_make_a_chart_read_its_objects(sandbox, plugin, chart, deployer):
    crd = definition(f"{sandbox.namespace}.test", schema={"type": "object", "description": "For a DNS lookup."})
    comments = "# No lookup here.\n{{- /* Nor a lookup here. */ -}}\n"
    write_chart(chart, config_map(), {"crds/crd.yaml": crd, "templates/_notes.tpl": comments})
    made = construct(plugin, CHART, {"chart": "chart", "values": {"mode": "lookup"}}, preview=True)
    assert "settings" in made.children
    assert [it.uri for it in deployer.requests() if it.resource] == []


@BOTH_HELMS
@pytest.mark.parametrize("guard", ["", "{{ if .Release.IsUpgrade }}{{ required `none` $data.key }}{{ end }}"])
def test_what_a_chart_looks_up_does_not_show(sandbox, api, chart, helm, guard):
    def rotate(key):
        api.apply(of_kind("v1/Secret", "foreign", stringData={"key": key}))

    lookup = "{{ $data := (lookup `v1` `Secret` .Release.Namespace `foreign`).data | default dict }}"
    url = lookup + "db://app/{{ $data.key | default `` | b64dec }}"
    write_chart(chart, config_map(mode="{{ .Values.mode }}", url=url, zone=guard))
    rotate("battery-staple")
    shop = release(sandbox, helm, values={"mode": "slow"}).create()
    rotate("correct-horse")
    shown = previewed(shop, inputs(values={"mode": "fast"}))
    assert shown.splitlines()[2:4] == ["    ~ data.mode: slow => fast", "    ~ data.url: [looked up] => [looked up]"]
