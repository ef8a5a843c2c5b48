"""When a Release fails, when it is undone, and what a switch from the Go provider leaves alone."""

import json

import pytest

from charts import RELEASE, asset, write_chart
from harness import GO_PROVIDER, RpcFailure, background, config_map, deployment, is_secret, secret
from harness.holding import held_deployment
from harness.holding import release as let_go
from harness.manifests import ingress, of_kind, pod_template
from harness.relay import refuse

SETTINGS = config_map(mode="{{ .Values.mode | default `none` }}")
NEVER_READY = {"readinessProbe": {"tcpSocket": {"port": 1}}}


@pytest.fixture
def chart(sandbox):
    return sandbox.directory / "shop"


def inputs(**given):
    return {"name": "shop", "chart": "shop"} | given


def release(plugin, **given):
    return plugin.resource(inputs(**given), "shop", RELEASE)


def warnings(resource):
    return "\n".join(it.text for it in resource.messages if it.severity == "warning")


def revisions(api):
    return sorted(it["metadata"]["labels"]["version"] for it in api.list("Secret", labels="owner=helm"))


def on_delete(name, **container):
    spec = {"serviceName": name, "selector": {"matchLabels": {"app": name}}, "updateStrategy": {"type": "OnDelete"}}
    return of_kind("apps/v1/StatefulSet", name, spec=spec | {"template": pod_template(name, **container)})


def test_atomic_keeps_a_good_release_that_cannot_be_recorded(sandbox, api, relay, chart):
    write_chart(chart, [SETTINGS, deployment(replicas=0)])
    relay.choose = lambda it: refuse(403, "Forbidden") if it.method != "GET" and "/secrets/" in it.path else None
    shop = release(sandbox.plugin(env=relay.env), atomic=True)
    with pytest.raises(RpcFailure, match="all was written, but that could not be recorded"):
        shop.create()
    assert shop.outputs["status"]["status"] == "pending-install" and api.get("ConfigMap", "settings")


@pytest.mark.containers
def test_what_helm_accepts_passes_with_a_warning(plugin, api, chart):
    template = pod_template("agent", **NEVER_READY)
    agent = of_kind(
        "apps/v1/DaemonSet", "agent", spec={"selector": {"matchLabels": {"app": "agent"}}, "template": template}
    )
    write_chart(chart, [on_delete("vault", **NEVER_READY), agent, ingress("front")])
    shop = release(plugin, atomic=True, timeout=3600).create()
    for kind, name in [("DaemonSet", "agent"), ("Ingress", "front"), ("StatefulSet", "vault")]:
        assert api.get(kind, name)
    assert "DaemonSet" in warnings(shop) and "Ingress" in warnings(shop) and "awaitAll" in warnings(shop)


@pytest.mark.containers
def test_a_crashing_container_fails_what_helm_accepts(plugin, chart):
    crashing = deployment("crashing", command=["sh", "-c", "exit 3"], **NEVER_READY)
    crashing["spec"]["strategy"] = {"rollingUpdate": {"maxUnavailable": 1}}
    write_chart(chart, crashing)
    with pytest.raises(RpcFailure, match="(?s)It was uninstalled.*exits with code 3"):
        release(plugin, atomic=True, timeout=25).create()
    assert not any("code 3" in it.text for it in plugin.messages if it.severity == "error"), "it is said once"


def test_a_release_waits_on_watches(sandbox, api, chart, relay):
    idle = [deployment(f"idle-{index}", replicas=0) for index in range(10)]
    write_chart(chart, [held_deployment("a-stuck"), *idle])
    shop = release(sandbox.plugin(env=relay.env))
    creating = background(shop.create)
    shop.wait_for_message("10/11 objects ready")
    let_go(api, "a-stuck")
    creating.result()
    # One to see that it is not there, and one after Helm's wait.
    assert len(relay.seen("GET", "/deployments/a-stuck")) == 2 and len(relay.watches("/deployments")) <= 2


def test_values_go_only_when_the_program_drops_them(sandbox, plugin, api, chart):
    write_chart(chart, SETTINGS)
    shop = release(plugin).create()
    assert sandbox.run("helm", "upgrade", "shop", "./shop", "--set", "mode=by-hand").returncode == 0
    for program, mode in [({"description": "second"}, "by-hand"), ({"values": {"mode": "own"}}, "own"), ({}, "none")]:
        shop.update(inputs(**program))
        assert api.get("ConfigMap", "settings")["data"] == {"mode": mode}


def test_a_changed_release_is_skipped_while_its_cluster_is_down(sandbox, plugin, chart, deployer):
    write_chart(chart, SETTINGS)
    shop, config = release(plugin).create(), json.loads(json.dumps(deployer.config))
    config["clusters"][0]["cluster"]["server"] = "https://127.0.0.1:1"
    shop.plugin = sandbox.plugin(kubeconfig=json.dumps(config), skipUpdateUnreachable=True)
    assert shop.diff(inputs(values={"mode": "two"}))["changes"] == "DIFF_NONE"
    assert "skipUpdateUnreachable" in warnings(shop)


@pytest.mark.go_provider
def test_a_secret_values_file_of_the_go_provider_changes_only_the_state(sandbox, api, chart):
    write_chart(chart, SETTINGS)
    shop = release(sandbox.plugin(binary=GO_PROVIDER), valueYamlFiles=[secret(asset(text="mode: battery-staple"))])
    shop.create().plugin = sandbox.plugin()
    shop.update()
    assert is_secret(shop.outputs["values"]["mode"]) and revisions(api) == ["1"]
    assert shop.diff()["changes"] == "DIFF_NONE"


def test_the_state_names_a_release_that_was_imported_by_its_bare_name(sandbox, plugin, api, chart, namespace):
    write_chart(chart, SETTINGS)
    inner = f"{namespace}-inner"
    sandbox.delete_later("Namespace", inner)
    namesake, shop = release(plugin).create(), release(sandbox.plugin(), namespace=inner, createNamespace=True).create()
    shop.id = "shop"
    assert shop.refresh().outputs["status"]["namespace"] == inner and shop.id == "shop"
    shop.delete()
    assert api.get("ConfigMap", "settings", inner) is None and api.get("ConfigMap", "settings")
    assert namesake.refresh().id
