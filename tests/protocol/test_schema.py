"""The package schema, beside the stock SDK that programs generated from it import."""

import json
import re
import subprocess
from pathlib import Path

import pytest

from harness import Plugin, RpcFailure
from harness.paths import PULUMI, ROOT, environment
from harness.stock_sdk import Property, StockSdk

pytestmark = pytest.mark.xdist_group("schema")

OUR_SETTINGS = {"awaitAll", "skipAwait", "failFast", "rollbackOnFailure", "fullCrdOutputs", "rollOnConfigChange"}
OUR_SETTINGS |= {"rejectUnknownResources", "removeReleaseDrift"}
BUILT_IN = {"pulumi.json#/Any": "any", "pulumi.json#/Json": "any", "pulumi.json#/Asset": "asset"}
OUR_SETTINGS |= {"upgradeHelmCrds"}
# What SDK 4.35 has added to the installed one.
NEWER_INPUTS = {
    "kubernetes:helm.sh/v4:Chart": {
        "kubeVersion": Property("string", False),
        "skipSchemaValidation": Property("boolean", False),
    }
}
# The one group that k8s-openapi has and the stock SDK lacks.
INTERNAL = "internal.apiserver.k8s.io"


@pytest.fixture(scope="module")
def schema(tmp_path_factory):
    plugin = Plugin(tmp_path_factory.mktemp("schema"))
    try:
        return json.loads(plugin.call("GetSchema")["schema"])
    finally:
        plugin.close()


@pytest.fixture(scope="module")
def stock():
    return StockSdk()


def spell(spec):
    if "const" in spec:
        return f"={spec['const']}"
    if "$ref" in spec:
        return BUILT_IN.get(spec["$ref"], spec["$ref"].removeprefix("#/types/"))
    if "oneOf" in spec:
        return "|".join(map(spell, spec["oneOf"]))
    if spec["type"] == "array":
        return f"list<{spell(spec['items'])}>"
    return f"map<{spell(spec['additionalProperties'])}>" if spec["type"] == "object" else spec["type"]


def properties(spec, members="properties", required="required"):
    return {name: Property(spell(it), name in spec.get(required, [])) for name, it in spec[members].items()}


def differences(label, ours, theirs, may_be_optional=True):
    """The stock SDK goes on requiring the inputs that Kubernetes has made optional."""
    for name in sorted(ours.keys() | theirs.keys()):
        relaxed = may_be_optional and name in theirs and ours.get(name) == Property(theirs[name].type, False)
        if ours.get(name) != theirs.get(name) and not relaxed:
            yield f"{label}.{name}: {ours.get(name)} here, {theirs.get(name)} in the SDK"


def test_it_has_every_stable_token_of_the_stock_sdk(schema, stock):
    stable = {token for token in stock.tokens if re.search(r"/v\d:", token)}
    assert len(stable) == 201
    assert stable - set(schema["resources"]) == set()


def test_resources_have_the_properties_of_the_stock_sdk(schema, stock):
    found = []
    for token in stock.tokens & set(schema["resources"]):
        resource = schema["resources"][token]
        inputs = stock.inputs(token) | NEWER_INPUTS.get(token, {})
        found += differences(token, properties(resource, "inputProperties", "requiredInputs"), inputs)
        found += differences(f"{token} output", properties(resource), stock.outputs(token), may_be_optional=False)
    assert not found, "\n".join(found)


def test_types_have_the_properties_of_the_stock_sdk(schema, stock):
    types = {token: spec for token, spec in schema["types"].items() if "enum" not in spec and INTERNAL not in token}
    assert len(types) > 1000
    found = [line for token in types for line in differences(token, properties(types[token]), stock.object_type(token))]
    assert not found, "\n".join(found)


def test_the_provider_takes_the_stock_settings_and_its_own(schema, stock):
    settings = properties(schema["provider"], "inputProperties")
    others = {"getTimeoutSeconds": Property("integer", False), "helmPath": Property("string", False)}
    others |= {"acceptCluster": Property("string", False)}
    others["previewChecks"] = others["podLogs"] = Property("string", False)
    assert settings == stock.settings | others | dict.fromkeys(OUR_SETTINGS, Property("boolean", False))
    assert set(schema["config"]["variables"]) == {*settings, "strictMode"}


def test_the_settings_name_the_variables_that_the_provider_reads(schema):
    declared = set(re.findall(r"PULUMI_K8S_\w+", json.dumps(schema)))
    read = set(re.findall(r"PULUMI_K8S_\w+", (ROOT / "provider/settings/mod.rs").read_text()))
    assert declared == read - {"PULUMI_K8S_KUSTOMIZE_HELM", "PULUMI_K8S_ALLOW_DATA_LOSS"}


def test_aliases_cover_those_of_the_stock_sdk(schema, stock):
    for token in stock.tokens & set(schema["resources"]):
        ours = {alias["type"] for alias in schema["resources"][token].get("aliases", [])}
        assert token.endswith("List") or ours >= stock.aliases(token), token
        assert token not in ours


def test_modules_are_where_the_stock_sdks_have_them(schema, stock):
    languages = schema["language"]
    folders = {module: stock.folder(module) for token in stock.tokens for module in token.split(":")[1:2]}
    for language, key in [("python", "moduleNameOverrides"), ("nodejs", "moduleToPackage"), ("go", "moduleToPackage")]:
        ours = {module: folder for module, folder in languages[language][key].items() if INTERNAL not in module}
        assert "apps/v1" in ours and ours.items() <= folders.items()
    assert languages["go"]["packageImportAliases"][f"{languages['go']['importBasePath']}/apps/v1"] == "appsv1"
    assert languages["csharp"]["namespaces"]["apiextensions.k8s.io/v1"] == "ApiExtensions.V1"
    assert languages["csharp"]["namespaces"]["resource.k8s.io/v1beta2"] == "Resource.V1Beta2"


def test_the_data_of_a_secret_is_secret(schema):
    for form in ("Secret", "SecretPatch"):
        for side in ("properties", "inputProperties"):
            members = schema["resources"][f"kubernetes:core/v1:{form}"][side]
            assert {name for name, spec in members.items() if spec.get("secret")} == {"data", "stringData"}


def test_it_has_every_kind_that_k8s_openapi_can_list(schema):
    """After a bump of the dependency, this names what to add to sdk-schema/generator/kinds.rs."""
    command = ["cargo", "metadata", "--offline", "--format-version=1", "--filter-platform=host-tuple"]
    packages = json.loads(subprocess.check_output(command, cwd=ROOT))["packages"]
    crate = next(package for package in packages if package["name"] == "k8s-openapi")
    sources = Path(crate["manifest_path"]).parent / "src" / crate["features"]["latest"][0]
    tokens = set()
    for text in (file.read_text() for file in sources.rglob("*.rs")):
        if "impl crate::ListableResource" in text:
            named = dict(re.findall(r"const (GROUP|VERSION|KIND): &'static str = \"(.*)\"", text))
            tokens.add(f"kubernetes:{named['GROUP'] or 'core'}/{named['VERSION']}:{named['KIND']}")
    assert tokens - set(schema["resources"]) == {"kubernetes:core/v1:ComponentStatus"}


def test_the_engine_binds_it(schema, tmp_path):
    env = environment(tmp_path, {"PULUMI_SKIP_UPDATE_CHECK": "true"})
    file = tmp_path / "schema.json"
    file.write_text(json.dumps(schema))
    checked = subprocess.run([PULUMI, "schema", "check", file], env=env, capture_output=True, text=True)
    assert (checked.returncode, checked.stderr) == (0, "")


def test_another_format_version_is_refused(start_plugin):
    with pytest.raises(RpcFailure, match="unsupported schema version 1"):
        start_plugin().call("GetSchema", version=1)
