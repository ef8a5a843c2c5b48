"""Helm's validation is left out only where it can find nothing, so a malformed chart still changes nothing."""

import json

import pytest

from charts import BOTH_HELMS, RELEASE, write_chart, write_files
from harness import RpcFailure, config_map, eventually
from harness.manifests import definition, of_kind

SETTINGS = config_map(mode="{{ .Values.mode }}")
HEADLESS = "kind: Service\nmetadata: {name: web}\nspec: {ports: [{port: 80}]}\n"
HEAD = "apiVersion: v1\n"
MISSING = "apiVersion not set"
LOOKUP = '{{ $_ := lookup "v1" "Secret" "a" "b" }}'
AGGREGATED = {"service": {"namespace": "shop", "name": "api"}}
#: The second template, what is given beside it, and Helm's complaint.
MALFORMED = {
    "no apiVersion": (HEADLESS, {}, MISSING),
    "under a condition": ("{{ if .Values.old }}" + HEAD + "{{ end }}" + HEADLESS, {}, MISSING),
    "joined to a comment": ("# The service\n{{- if true -}}\n" + HEAD + HEADLESS + "{{ end }}", {}, MISSING),
    "from the values": ("{{ .Values.more }}", {"values": {"more": HEADLESS}}, MISSING),
    "a document in a value": (
        HEAD + "kind: Secret\nmetadata: {name: a}\n{{ .Values.more }}",
        {"values": {"more": f"---\n{HEADLESS}"}},
        MISSING,
    ),
    "from a post-renderer": (HEAD + HEADLESS, {"postrender": "./behead"}, MISSING),
    "in a list": ({"apiVersion": "v1", "kind": "List", "items": [config_map("b") | {"dta": {}}]}, {}, '"dta"'),
}


def read_openapi(sandbox):
    """Since this was last asked."""
    found = any(request.uri.startswith("/openapi") for request in sandbox.deployer.requests())
    sandbox.deployer.forget_requests()
    return found


def release(sandbox, env=None, **inputs):
    return sandbox.plugin(env=env).resource({"name": "shop", "chart": "./chart"} | inputs, "shop", RELEASE)


@BOTH_HELMS
def test_the_chart_that_helm_creates_needs_no_validation(sandbox, api, helm):
    assert sandbox.run("helm", "create", "chart", env=helm).returncode == 0
    # It has a template for an HTTPRoute, a kind that another test may have installed.
    route = sandbox.directory / "chart/templates/httproute.yaml"
    route.write_text(route.read_text().replace("gateway.networking.k8s.io", f"{sandbox.namespace}.example.com"))
    shop = release(sandbox, helm, values={"replicaCount": 0}).create()
    shop.update(shop.program | {"values": {"replicaCount": 0, "service": {"port": 81}}})
    assert api.get("Service", "shop-chart")["spec"]["ports"][0]["port"] == 81
    assert not read_openapi(sandbox)


@BOTH_HELMS
@pytest.mark.parametrize(("template", "inputs", "complaint"), MALFORMED.values(), ids=MALFORMED)
def test_a_malformed_chart_is_refused_before_any_write(sandbox, api, helm, template, inputs, complaint):
    write_files(sandbox.directory, {"behead": "#!/bin/sh\ngrep -v ^apiVersion\n"})
    (sandbox.directory / "behead").chmod(0o755)
    write_chart(sandbox.directory / "good", SETTINGS)
    write_chart(sandbox.directory / "chart", SETTINGS, {"templates/second.yaml": template})
    shop = release(sandbox, helm, **inputs)
    malformed = shop.program
    with pytest.raises(RpcFailure, match=complaint):
        shop.create()
    assert not any(request.writes for request in sandbox.deployer.requests())

    shop = release(sandbox, helm, chart="./good", values={"mode": "a"}).create()
    sandbox.deployer.forget_requests()
    with pytest.raises(RpcFailure, match=complaint):
        shop.update(malformed)
    assert not any(request.writes for request in sandbox.deployer.requests())


@BOTH_HELMS
def test_a_chart_that_computes_its_kinds_needs_no_validation(sandbox, api, helm):
    write_chart(sandbox.directory / "chart", "{{ toYaml .Values.object }}")
    shop = release(sandbox, helm, values={"object": config_map(mode="a")}).create()
    shop.update(shop.program | {"values": {"object": config_map(mode="b")}})
    assert api.get("ConfigMap", "settings")["data"] == {"mode": "b"}
    assert not read_openapi(sandbox)


@BOTH_HELMS
def test_a_chart_that_looks_up_is_refused_for_what_it_finds(sandbox, api, helm):
    api.create(config_map("more", text=HEADLESS))
    # Without the cluster it prints nothing, and so looks sound.
    found = '{{ lookup "v1" "ConfigMap" .Release.Namespace "more" | dig "data" "text" "" }}'
    write_chart(sandbox.directory / "chart", SETTINGS, {"templates/second.yaml": found})
    with pytest.raises(RpcFailure, match=MISSING):
        release(sandbox, helm).create()
    assert not any(request.writes for request in sandbox.deployer.requests())


@pytest.mark.parametrize(
    ("answer", "validates"),
    [
        (None, False),
        ((200, {"apiVersion": "apiregistration.k8s.io/v1", "kind": "APIService", "spec": AGGREGATED}), True),
        ((403, {"apiVersion": "v1", "kind": "Status", "code": 403, "reason": "Forbidden"}), True),
    ],
    ids=["a CRD", "an aggregated API", "no right to ask"],
)
def test_a_custom_kind_is_validated_unless_a_crd_serves_it(sandbox, api, relay, answer, validates):
    group = f"{sandbox.namespace}.example.com"
    sandbox.own(definition(group))
    eventually(lambda: group in str(api.request("GET", "/openapi/v3")), "the kind's schema")
    relay.choose = lambda it: (lambda _: it.answer(*answer)) if answer and "/apiservices/" in it.path else None
    write_chart(sandbox.directory / "chart", of_kind(f"{group}/v1/Widget"))
    release(sandbox, relay.env).create()
    assert read_openapi(sandbox) == validates


@BOTH_HELMS
@pytest.mark.parametrize("kind", ["Service", "Widget"])
@pytest.mark.parametrize("spec", [{"prots": 1}, {"ports": "many"}], ids=["an unknown field", "a wrong type"])
def test_a_wrong_field_fares_the_same_with_and_without_validation(sandbox, api, helm, kind, spec):
    group = f"{sandbox.namespace}.example.com"
    ports = {"type": "array", "items": {"type": "object", "properties": {"port": {"type": "integer"}}}}
    fields = {"type": "object", "properties": {"ports": ports}}
    sandbox.own(definition(group, schema={"type": "object", "properties": {"spec": fields}}))
    eventually(lambda: group in str(api.request("GET", "/openapi/v3")), "the kind's schema")
    head = "v1" if kind == "Service" else f"{group}/v1"

    def outcome(name, first_line):
        template = f"{first_line}\napiVersion: {head}\nkind: {kind}\nmetadata: {{name: {name}}}\n"
        write_chart(sandbox.directory / name, template + f"spec: {json.dumps({'ports': [{'port': 80}]} | spec)}\n")
        try:
            release(sandbox, helm, name=name, chart=f"./{name}").create()
        except RpcFailure as failure:
            return str(failure).replace(name, "NAME")

    validated = outcome("validated", LOOKUP)
    assert read_openapi(sandbox)
    assert outcome("trusted", "") == validated
    assert not read_openapi(sandbox)


@pytest.mark.parametrize(("minor", "validates"), [(26, True), (27, False)])
def test_a_server_that_may_not_check_fields_is_validated_for(sandbox, relay, minor, validates):
    version = {"major": "1", "minor": str(minor), "gitVersion": f"v1.{minor}.0"}
    relay.choose = lambda it: (lambda _: it.answer(200, version)) if it.path.startswith("/version") else None
    write_chart(sandbox.directory / "chart", config_map())
    release(sandbox, relay.env).create()
    assert read_openapi(sandbox) == validates


def test_the_input_turns_off_the_validation_of_an_install_alone(sandbox):
    write_chart(sandbox.directory / "chart", SETTINGS, {"templates/second.yaml": LOOKUP})
    shop = release(sandbox, disableOpenapiValidation=True).create()
    assert not read_openapi(sandbox)
    shop.update(shop.program | {"values": {"mode": "b"}})
    assert read_openapi(sandbox)
