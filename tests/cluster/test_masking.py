"""What is hidden, and what is not: the rule of docs/secrets.md."""

import json

import pytest

from charts import BOTH_HELMS, CHART, RELEASE, construct, job, write_chart
from harness import RpcFailure, background, config_map, deployment, eventually, is_secret, secret, service
from harness.manifests import definition, of_kind
from harness.paths import GO_PROVIDER, PROVIDER
from harness.plugin import urn
from harness.values import exposed

CANARY = "c4n4ry-Sw0rdf1sh"
PATCH = "kubernetes:apps/v1:DeploymentPatch"
LABEL = {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "web", "labels": {"team": "shop"}}}


def all_said(resource, action, *arguments, **fields):
    with pytest.raises(RpcFailure) as failure:
        action(*arguments, **fields)
    return "\n".join([failure.value.text, *(message.text for message in resource.messages)])


def all_said_of_a_missing_image(resource):
    creation = background(resource.create, timeout=120)
    resource.wait_for_message("cannot be pulled")
    resource.plugin.cancel()
    return all_said(resource, creation.result)


def with_variable(value):
    return deployment(replicas=0, env=[{"name": "TOKEN", "value": value}])


@BOTH_HELMS
def test_helm_quotes_an_object_with_a_long_secret(sandbox, helm):
    key = "".join(f"k{number:05}" for number in range(400))
    login = of_kind("v1/Secret", "login", stringData={"key": "{{ .Values.key }}"})
    chart = write_chart(sandbox.directory / "chart", login)
    inputs = {"name": "shop", "chart": "./chart", "values": {"key": secret(key)}}
    shop = sandbox.plugin(env=helm).create(inputs, "shop", RELEASE)
    write_chart(chart, login | {"stringData": {"key": "{{ .Values.key }}1", "port": 5432}})
    said = all_said(shop, shop.update)
    assert "k00" not in said and "stringData" in said and ("expected string" in said or "of type string" in said)


def test_a_secret_that_the_server_escapes_is_masked(plugin):
    web = plugin.resource(service(clusterIP=secret("correct\u00a0horse")))
    said = all_said(web, web.create)
    assert 'Invalid value: "[secret]"' in said and "horse" not in said


def test_the_secret_of_a_deployment_is_masked_for_its_service(plugin):
    web, front = plugin.resource(deployment(image=secret(f"localhost/{CANARY.lower()}:1"))), plugin.resource(service())
    rollout = background(web.create, timeout=60)
    web.wait_for_message('image "[secret]"')
    waiting = background(front.create, timeout=60)
    front.wait_for_message("image")
    plugin.cancel()
    rollout.exception(), waiting.exception()
    assert not [message.text for message in plugin.messages if CANARY.lower() in message.text]


@pytest.mark.parametrize("value", [CANARY, "42"])
def test_a_patch_keeps_the_secret_of_its_object(sandbox, value):
    web = sandbox.plugin().create(with_variable(secret(value)))
    # A later run, in which the Deployment is unchanged.
    web.plugin = sandbox.plugin()
    web.diff()
    patch = web.plugin.resource(LABEL, "label", PATCH)
    created, previewed = patch.create().outputs, patch.preview()
    # A run that knows nothing of the Deployment.
    patch.plugin = sandbox.plugin()
    for outputs in (previewed, created, patch.refresh().outputs, patch.update().outputs):
        assert f'"value": "{value}"' in json.dumps(outputs) and f'"{value}"' not in json.dumps(exposed(outputs))
        assert exposed(outputs["metadata"]) == outputs["metadata"] and outputs["spec"]["replicas"] == 0


def test_the_providers_of_a_run_know_each_others_secrets(sandbox, plugin, api):
    plugin.create(with_variable(secret(CANARY)))
    other = sandbox.plugin().beside(plugin)
    outputs = other.create(LABEL, "label", PATCH).outputs
    assert CANARY in json.dumps(outputs) and CANARY not in json.dumps(exposed(outputs))
    with pytest.raises(RpcFailure, match=r"Invalid value: .*\[secret\]") as failure:
        other.create(service(clusterIP=CANARY))
    assert CANARY not in failure.value.text


def test_an_object_and_a_get_keep_the_secret_of_a_patch(plugin, api, namespace):
    web = plugin.create(deployment(replicas=0))
    containers = [{"name": "main", "env": [{"name": "TOKEN", "value": secret(CANARY)}]}]
    plugin.create(LABEL | {"spec": {"template": {"spec": {"containers": containers}}}}, "token", PATCH)
    sets = eventually(lambda: [it for it in api.list("ReplicaSet") if CANARY in json.dumps(it)])
    got = [
        plugin.call("Read", id=f"{namespace}/{name}", urn=urn(f"kubernetes:apps/v1:{kind}", "got"), inputs={})
        for kind, name in [("Deployment", "web"), ("ReplicaSet", sets[0]["metadata"]["name"])]
    ]
    for answer in (web.refresh().outputs, *got):
        assert CANARY in json.dumps(answer) and CANARY not in json.dumps(exposed(answer))


def test_a_map_of_values_that_is_secret_as_a_whole_hides_only_what_can_be_a_credential(sandbox, plugin):
    web = deployment(image="{{ .Values.image }}", env=[{"name": "TOKEN", "value": "{{ .Values.token }}"}])
    front = service("front", ports=[{"port": 80}])
    front["metadata"]["labels"] = {"replicas": "{{ .Values.replicaCount }}", "stage": "{{ .Values.stage }}"}
    write_chart(sandbox.directory / "chart", [web, front], {"values.yaml": {"image": "localhost/missing:1"}})
    values = {"replicaCount": 1, "image": "localhost/missing:1", "stage": "production", "token": CANARY}
    made = construct(plugin, CHART, {"chart": "chart", "values": secret(values)})

    assert exposed(made["front"]) == made["front"]
    [container] = made["web"]["spec"]["template"]["spec"]["containers"]
    assert is_secret(container["env"][0]["value"]) and not is_secret(container["image"])
    child = plugin.resource(made["web"])
    said = all_said_of_a_missing_image(child)
    assert "0 of 1 Pod is available" in said and "[secret]" not in said
    assert exposed(child.outputs["metadata"]) == child.outputs["metadata"]


def test_our_counts_and_names_are_not_masked(plugin, namespace):
    variables = [{"name": f"V{at}", "value": secret(word)} for at, word in enumerate(("1", "0", "web"))]
    web = plugin.resource(deployment(image="localhost/missing:2", env=variables))
    said = all_said_of_a_missing_image(web)
    assert f"Deployment {namespace}/web is not ready" in said and "0 of 1 Pod is available" in said
    assert "[secret]" not in said


@pytest.mark.parametrize("value", ["63", "more", "characters"])
def test_a_secret_is_masked_in_the_servers_own_sentence(plugin, value):
    metadata = {"name": "a", "labels": {"a": "x" * 64}}
    settings = plugin.resource(config_map(pin=secret(value)) | {"metadata": metadata})
    assert "must be no more than 63 characters".replace(value, "[secret]") in all_said(settings, settings.create)


def test_a_number_is_masked_in_what_helm_says(sandbox, plugin):
    write_chart(sandbox.directory / "chart", '{{ fail (print "wrong code " .Values.pin) }}')
    shop = plugin.resource({"chart": "./chart", "values": {"pin": secret("42")}}, "shop", RELEASE)
    assert "wrong code [secret]" in all_said(shop, shop.create)


def test_a_number_is_masked_in_what_a_controller_says(sandbox, plugin, namespace):
    sandbox.own(definition(f"{namespace}.test"))
    status = {"conditions": [{"type": "Ready", "status": "False", "message": "login failed with code 42"}]}
    widget = of_kind(f"{namespace}.test/v1/Widget", "a", spec={"pin": secret("42")}, status=status)
    widget["metadata"]["annotations"] = {"pulumi.com/await": "true"}
    eventually(lambda: sandbox.api.serves(f"{namespace}.test/v1/Widget"))
    resource = plugin.resource(widget)
    said = all_said(resource, resource.create, timeout=1)
    assert "login failed with code [secret]" in said and "code 42" not in said


@pytest.mark.containers
def test_a_log_keeps_the_short_values_of_a_secret(plugin):
    plugin.create(of_kind("v1/Secret", "settings", stringData={"HOST": "db", "DEBUG": "1", "PASSWORD": "hunter2"}))
    manifest = job("work", script="echo no route to $HOST, attempt $DEBUG, with $PASSWORD; exit 3")
    manifest["spec"]["template"]["spec"]["containers"][0]["envFrom"] = [{"secretRef": {"name": "settings"}}]
    work = plugin.resource(manifest)
    assert "no route to db, attempt 1, with [secret]" in all_said(work, work.create)


def test_the_credentials_of_the_kubeconfig_are_masked(sandbox, deployer):
    token = deployer.config["users"][0]["user"]["token"]
    settings = sandbox.plugin().resource(config_map() | {"metadata": {"name": "a", "labels": {"a": f"{token[-30:]}!"}}})
    said = all_said(settings, settings.create)
    assert "[secret]" in said and token[-30:] not in said


def test_a_credential_in_a_controllers_status_is_masked(sandbox, plugin, namespace):
    sandbox.own(definition(f"{namespace}.test"))
    status = {"conditions": [{"type": "Ready", "status": "False", "message": "no login for app:{}@tcp(db)"}]}
    widget = of_kind(f"{namespace}.test/v1/Widget", "a", status=json.loads(json.dumps(status).replace("{}", CANARY)))
    widget["metadata"]["annotations"] = {"pulumi.com/await": "true"}
    eventually(lambda: sandbox.api.serves(f"{namespace}.test/v1/Widget"))
    resource = plugin.resource(widget)
    said = all_said(resource, resource.create, timeout=1)
    assert "no login for app:[secret]@tcp(db)" in said and CANARY not in said


def test_another_stacks_credentials_are_marked_by_their_names(plugin, api, namespace):
    env = [{"name": "DB_PASSWORD", "value": "48151623"}, {"name": "DB_HOST", "value": "db"}]
    api.apply(deployment(replicas=0, env=env, args=["--token", CANARY]))
    patch = plugin.resource(LABEL, "label", PATCH)
    got = plugin.call("Read", id=f"{namespace}/web", urn=urn("kubernetes:apps/v1:Deployment", "got"), inputs={})
    for answer in (patch.create().outputs, patch.preview(), patch.refresh().outputs, got):
        whole, plain = json.dumps(answer), json.dumps(exposed(answer))
        assert all(it in whole and it not in plain for it in ("48151623", CANARY)), plain
    assert exposed(patch.outputs["metadata"]) == patch.outputs["metadata"] and "DB_HOST" in json.dumps(exposed(got))
    assert patch.diff()["changes"] == "DIFF_NONE"


@pytest.mark.parametrize("server_side", [True, False])
def test_a_credential_that_the_program_gives_in_plain_text_stays_plain(sandbox, server_side):
    web = deployment(replicas=0, env=[{"name": "DB_PASSWORD", "value": CANARY}], args=["--password=hunter2"])
    made = sandbox.plugin(enableServerSideApply=server_side).create(web).refresh()
    assert exposed([made.inputs, made.outputs]) == [made.inputs, made.outputs]


LOOKUP = "(lookup `v1` `Secret` .Release.Namespace `foreign`)"


@pytest.mark.parametrize(
    "found",
    [f"{LOOKUP} | dig `data` `key` `` | b64dec", f"{LOOKUP}.data.key | b64dec"],
    ids=["optional", "required"],
)
def test_what_a_chart_reads_from_a_secret_is_marked(sandbox, plugin, api, found):
    api.apply(of_kind("v1/Secret", "foreign", stringData={"key": CANARY}))
    data = {"url": f"db://app/{{{{ {found} }}}}", "mode": "{{ .Values.mode }}", "roll": "{{ randAlpha 9 }}"}
    write_chart(sandbox.directory / "chart", [config_map(**data), service()])
    made = construct(plugin, CHART, {"chart": "chart", "values": {"mode": "fast"}})
    assert [key for key, value in made["settings"]["data"].items() if is_secret(value)] == ["url"]
    assert exposed(made["web"]) == made["web"]
    outputs = plugin.create(made["settings"]).outputs
    assert CANARY in json.dumps(outputs) and CANARY not in json.dumps(exposed(outputs))


def test_the_preview_of_a_release_hides_what_it_no_longer_looks_up(sandbox, plugin, api):
    api.apply(of_kind("v1/Secret", "foreign", stringData={"key": "battery-staple"}))
    found = f"{{{{ {LOOKUP}.data.key | b64dec }}}}"
    chart = write_chart(sandbox.directory / "chart", config_map(url=found, gone=found, mode="slow"))
    shop = plugin.create({"name": "shop", "chart": "./chart"}, "shop", RELEASE)
    write_chart(chart, config_map(url="none", mode="fast"))
    shop.preview()
    said = "\n".join(message.text for message in shop.messages)
    assert "battery" not in said and "- data.gone: [looked up]" in said and "data.mode: slow => fast" in said


@BOTH_HELMS
@pytest.mark.parametrize("place", ["chart", "subchart"])
@pytest.mark.parametrize(
    "found", [f"{LOOKUP} | dig `data` `key` ``", f"{LOOKUP}.data.key"], ids=["optional", "required"]
)
def test_an_old_looked_up_value_is_hidden_although_the_chart_has_its_words(sandbox, api, helm, found, place):
    def write(**data):
        kept = config_map("kept", user="walrus", length=f"{{{{ {found} | len }}}}")
        objects, mode = [config_map(**data), kept], config_map("mode", mode="{{ .Values.mode }}")
        chart = write_chart(sandbox.directory / "chart", [mode, *objects] if place == "chart" else [mode])
        if place == "subchart":
            write_chart(chart / "charts/db", objects, name="db")

    api.apply(of_kind("v1/Secret", "foreign", stringData={"key": "walrus"}))
    write(copy=f"{{{{ {found} | b64dec }}}}", gone=f"{{{{ {found} | b64dec }}}}-db")
    inputs = {"name": "shop", "chart": "./chart"}
    shop = sandbox.plugin(env=helm).create(inputs | {"values": {"mode": "slow"}}, "shop", RELEASE)
    shop.update(inputs | {"values": {"mode": "steady"}})
    write(copy="none")
    shop.preview(inputs | {"values": {"mode": "fast"}})
    said = "\n".join(message.text for message in shop.messages)
    assert "walrus" not in said and "data.copy: [looked up] => " in said and "- data.gone: [looked up]" in said
    if "dig" in found:
        assert "data.copy: [looked up] => none" in said and "data.mode: steady => fast" in said


def test_the_credentials_of_a_v3_chart_are_marked_by_their_names(sandbox, stack):
    data = {"login": "app/{{ .Values.auth.password }}", "pin": "{{ .Values.pin }}", "mode": "{{ .Values.mode }}"}
    chart = write_chart(sandbox.directory / "chart", config_map(**data))
    program = """
        values = {"auth": {"password": pulumi.Output.secret(password)}, "pin": "x7Qz!", "mode": "fast"}
        k8s.helm.v3.Chart("shop", k8s.helm.v3.LocalChartOpts(path=chart, namespace=namespace, values=values))
    """
    given = {"chart": str(chart), "namespace": sandbox.namespace}
    stack.program(program, password=CANARY, **given).up()
    assert stack.preview().steps == []
    shown = stack.program(program, password=f"new-{CANARY}", **given).preview("--diff")
    assert shown.steps and "login" in shown.output
    for text in (shown.output, stack.checkpoint.read_text()):
        assert CANARY not in text and "x7Qz!" not in text
    [settings] = [it for it in stack.state() if it["type"].endswith(":ConfigMap")]
    assert settings["outputs"]["data"]["mode"] == "fast"


@pytest.mark.go_provider
def test_marks_that_the_program_has_not_asked_for_plan_nothing_after_a_switch(sandbox, stack, api):
    api.apply(of_kind("v1/Secret", "foreign", stringData={"key": f"found-{CANARY}"}))
    for name, value in [("old", "{{ .Values.password }}"), ("new", f"{{{{ {LOOKUP}.data.key | b64dec }}}}")]:
        web = deployment(name, replicas=0, env=[{"name": "LOGIN", "value": value}])
        write_chart(stack.directory / name, [config_map(name, login=value), web])
    program = """
        k8s.helm.v3.Chart("old", k8s.helm.v3.LocalChartOpts(path="old", namespace=namespace, values=values))
        k8s.helm.v4.Chart("new", chart="./new", namespace=namespace)
    """
    stack.program(program, namespace=sandbox.namespace, values={"password": f"given-{CANARY}"})
    stack.under(GO_PROVIDER).up()
    assert all(f"{it}-{CANARY}" in stack.checkpoint.read_text() for it in ("found", "given"))
    stack.under(PROVIDER).up("--expect-no-changes")
    stack.refresh()
    assert CANARY not in stack.checkpoint.read_text()
    stack.preview("--expect-no-changes")
