"""A Helm Release, driven over gRPC, with both versions of Helm."""

import json

import pytest

from charts import BOTH_HELMS, RELEASE, asset, hook, job, write_chart, write_files
from charts.releases import SETTINGS, inputs, release, run_helm, said
from harness import RpcFailure, background, config_map, deployment, is_secret, reveal, secret
from harness.manifests import definition
from harness.plugin import CheckFailed
from harness.values import exposed

WORKER = deployment("worker", "{{ .Values.image }}")
GOOD, BAD = {"image": "localhost/web:1"}, {"image": "localhost/missing:1"}
INVALID = {"image": "localhost/UPPER:1"}


@pytest.fixture
def chart(sandbox):
    return sandbox.directory / "chart"


def status(resource):
    return resource.outputs["status"]["status"], resource.outputs["status"]["revision"]


def changes(resource, program=None):
    diff = resource.diff(program)
    return set(diff.get("detailedDiff", {})) if diff["changes"] == "DIFF_SOME" else None


def failure_of(operation, *arguments):
    with pytest.raises(RpcFailure) as failure:
        operation(*arguments)
    return failure.value


@BOTH_HELMS
def test_values_templates_and_objects_are_kept_as_the_program_says(sandbox, api, chart, helm):
    write_chart(chart, [SETTINGS, config_map("random", value="{{ randAlpha 8 }}")])
    shop = release(sandbox, helm, values={"mode": "one"}).create()
    assert (shop.id, status(shop)) == (f"{sandbox.namespace}/shop", ("deployed", 1))
    assert shop.outputs["resourceNames"] == {"ConfigMap/v1": ["random", "settings"]}
    assert changes(shop) is None

    # Helm keeps the old values when it is given none.
    assert changes(shop, inputs()) == {"values.mode"}
    shop.update(inputs())
    assert api.get("ConfigMap", "settings")["data"] == {"mode": "none"}

    write_chart(chart, [config_map(mode="edited"), config_map("added")])
    assert changes(shop) == {"checksum"}
    shop.preview()
    assert "+ ConfigMap added\n- ConfigMap random\n~ ConfigMap settings\n    ~ data.mode: none => edited" in said(shop)
    assert api.get("ConfigMap", "added") is None
    shop.update()

    api.delete("ConfigMap", "settings")
    assert changes(shop.refresh()) == set()
    assert "ConfigMap settings\n  deleted\nnext:  `pulumi up` puts it back" in said(shop)
    shop.update()
    assert api.get("ConfigMap", "settings")["data"] == {"mode": "edited"}
    assert changes(shop) is None

    shop.delete()
    assert api.get("ConfigMap", "settings") is None and not api.list("Secret")


def test_outside_changes_show_after_a_refresh(sandbox, chart):
    write_chart(chart, SETTINGS)
    shop = release(sandbox, values={"mode": "one"}).create()
    run_helm(sandbox, "upgrade", "shop", "./chart", "--set", "mode=two,other=1")
    assert changes(shop.refresh()) == {"values.mode"}
    assert (shop.outputs["values"], status(shop)) == ({"mode": "two", "other": 1}, ("deployed", 2))

    run_helm(sandbox, "uninstall", "shop")
    stale = shop.outputs
    shop.plugin.call("Delete", id=shop.id, urn=shop.urn, properties=stale)
    assert shop.refresh().id == ""


def test_secrets_of_a_values_file_stay_secret(sandbox, api, chart):
    write_chart(chart, SETTINGS)
    files = [secret(asset(text="mode: battery-staple")), asset(text="open: hello")]
    shop = release(sandbox, valueYamlFiles=files).create()
    assert api.get("ConfigMap", "settings")["data"] == {"mode": "battery-staple"}
    assert shop.outputs["values"] == {"mode": secret("battery-staple"), "open": "hello"}
    assert "battery" not in str(exposed([shop.inputs, shop.outputs]))

    shop.update(inputs(reuseValues=True)).refresh()
    assert is_secret(shop.outputs["values"]["mode"])


@BOTH_HELMS
def test_values_that_the_schema_rejects_fail_the_preview(sandbox, chart, helm):
    schema = {"properties": {"replicas": {"type": "integer"}}}
    write_chart(chart, SETTINGS, {"values.schema.json": json.dumps(schema)})
    with pytest.raises(CheckFailed, match="(?s)values: .*schema.*replicas"):
        release(sandbox, helm, values={"replicas": "two"}).preview()


@BOTH_HELMS
def test_a_timeout_shows_progress_and_says_why(sandbox, chart, helm):
    write_chart(chart, [deployment("idle", replicas=0), WORKER])
    shop = release(sandbox, helm, values=BAD, timeout=20)
    failure = failure_of(shop.create)

    assert "timed out after 20s, and 1 object is not ready" in failure.text
    assert "worker" in failure.text and "localhost/missing:1" in failure.text and "context deadline" not in failure.text
    assert any(
        it.ephemeral and it.text.startswith("1/2 objects ready | waiting for Deployment worker: ")
        for it in shop.messages
    )
    assert status(shop) == ("failed", 1)
    assert status(shop.update(inputs(values=GOOD))) == ("deployed", 2)


@BOTH_HELMS
@pytest.mark.containers
def test_atomic_diagnoses_first_and_records_the_restored_revision(sandbox, api, chart, helm):
    write_chart(chart, WORKER)
    shop = release(sandbox, helm, values=GOOD, atomic=True).create()
    failure = failure_of(shop.update, inputs(values=INVALID, atomic=True))

    assert INVALID["image"] in failure.text and "rolled back to revision 1" in failure.text
    assert api.get("Deployment", "worker")["spec"]["template"]["spec"]["containers"][0]["image"] == GOOD["image"]
    assert (status(shop), shop.outputs["values"]) == (("deployed", 3), GOOD)
    assert "values.image" in changes(shop)


def test_an_ingress_is_awaited_and_a_failed_atomic_install_leaves_nothing(sandbox, api, chart):
    backend = {"service": {"name": "web", "port": {"number": 80}}}
    ingress = {"apiVersion": "networking.k8s.io/v1", "kind": "Ingress", "metadata": {"name": "front"}}
    write_chart(chart, ingress | {"spec": {"defaultBackend": backend}})
    opted_in = {"PULUMI_K8S_AWAIT_ALL": "true"}
    shop = release(sandbox, opted_in, atomic=True, timeout=5)
    failure = failure_of(shop.create)
    assert "Ingress" in failure.text and "It was uninstalled" in failure.text
    assert failure.partial is None and api.get("Ingress", "front") is None

    shop = release(sandbox, opted_in)
    creating = background(shop.create)
    shop.wait_for_message("waiting for Ingress front")
    api.patch(
        "Ingress", "front", {"status": {"loadBalancer": {"ingress": [{"ip": "192.0.2.1"}]}}}, subresource="status"
    )
    assert status(creating.result()) == ("deployed", 1)


@BOTH_HELMS
@pytest.mark.containers
def test_a_failed_hook_is_diagnosed(sandbox, api, chart, helm):
    write_chart(chart, [WORKER, hook(job("migrate", script="echo no such table; exit 3"), "pre-install")])
    shop = release(sandbox, helm, values=GOOD)
    failure = failure_of(shop.create)
    assert "migrate" in failure.text and "code 3" in failure.text and "worker" not in failure.text
    assert "no such table" in said(shop) and "no such table" not in failure.text
    assert api.get("Deployment", "worker") is None


@pytest.mark.parametrize("failing", ["pre-install", "objects", "post-install"])
def test_the_update_after_a_failed_install_runs_the_install_hooks_that_are_left(sandbox, api, chart, failing):
    def write(edition, is_mended=True):
        stuck = job("stuck")
        stuck["spec"]["suspend"] = True
        if failing == "objects":
            fault = config_map("mended" if is_mended else "Invalid")
        else:
            # Helm would leave it behind, and stumble over it.
            fault = hook(config_map("stuck") if is_mended else stuck, failing, -1, "hook-succeeded")
        seeds = [hook(config_map(it, edition=edition), it) for it in ("pre-install", "post-install")]
        write_chart(chart, [SETTINGS, fault, *seeds])

    def editions():
        return [api.get("ConfigMap", it)["data"]["edition"] for it in ("pre-install", "post-install")]

    write("first", is_mended=False)
    shop = release(sandbox, timeout=1)
    assert failure_of(shop.create).partial and not api.get("ConfigMap", "post-install")
    assert "exists" not in failure_of(shop.update).text
    write("second")
    shop.preview(inputs())
    assert "post-install: ConfigMap" in said(shop)
    assert status(shop.update(inputs())) == ("deployed", 3)
    # What a hook has made for the objects, such as a password, is not made anew once they are written.
    made = ["second" if failing == "pre-install" else "first", "second"]
    assert editions() == made
    write("third")
    assert status(shop.update(inputs())) == ("deployed", 4) and editions() == made


@pytest.mark.containers
def test_only_a_failure_of_the_new_revision_ends_the_wait_early(sandbox, chart):
    write_chart(chart, [WORKER, hook(job("slow", script="sleep 3"), "pre-upgrade")])
    shop = release(sandbox, values=INVALID, timeout=3600)
    assert "1 object is not ready" in failure_of(shop.create).message and status(shop) == ("failed", 1)
    # While the hook runs, the Deployment is still the failed one.
    assert status(shop.update(inputs(values=GOOD))) == ("deployed", 2)


@BOTH_HELMS
def test_cancel_leaves_the_release_failed_and_in_state(sandbox, chart, helm):
    write_chart(chart, WORKER)
    shop = release(sandbox, helm, values=BAD, atomic=True)
    creating = background(shop.create)
    shop.wait_for_message("waiting for Deployment worker")
    shop.plugin.cancel()
    assert "cancelled" in creating.exception().text
    assert (shop.id, status(shop)) == (f"{sandbox.namespace}/shop", ("failed", 1))


def test_a_release_of_someone_else_is_imported_and_never_adopted(sandbox, chart):
    write_chart(sandbox.directory / "shop", SETTINGS)
    run_helm(sandbox, "install", "shop", "./shop", "--set", "mode=one")
    shop = release(sandbox, chart="shop", values={"mode": "one"})
    failure = failure_of(shop.create)
    assert failure.partial is None
    assert f"pulumi import {RELEASE} shop {sandbox.namespace}/shop" in failure.message

    found = shop.plugin.call("Read", id=f"{sandbox.namespace}/shop", urn=shop.urn)
    shop.id, shop.inputs, shop.outputs = found["id"], found["inputs"], found["properties"]
    assert reveal(shop.outputs["__inputs"]) == shop.inputs
    assert (shop.inputs["chart"], shop.inputs["version"], shop.inputs["values"]) == ("shop", "1.0.0", {"mode": "one"})
    assert changes(shop) is None
    assert "id" not in shop.plugin.call("Read", id=f"{sandbox.namespace}/other", urn=shop.urn)


@BOTH_HELMS
def test_options_reach_helm(sandbox, api, chart, helm):
    kept = config_map("kept")
    kept["metadata"]["annotations"] = {"helm.sh/resource-policy": "keep"}
    write_chart(chart, [config_map(mode="before"), kept, hook(config_map("hook"), "pre-install,pre-upgrade")])
    filter = write_files(sandbox.directory, {"my filter": "#!/bin/sh\nsed s/before/after/"}) / "my filter"
    filter.chmod(0o755)
    api.create(config_map(mode="someone else's"))
    options = {"postrender": "./my filter", "takeOwnership": True, "description": "--first", "disableWebhooks": True}
    plugin = sandbox.plugin(env=helm, helmReleaseSettings=json.dumps({"driver": "configmap"}))
    shop = plugin.resource(inputs(**options), "shop", RELEASE).create()
    assert api.get("ConfigMap", "settings")["data"] == {"mode": "after"} and api.get("ConfigMap", "hook") is None

    shop.update(inputs(**options, maxHistory=1, forceUpdate=True, cleanupOnFail=True, lint=True))
    history = json.loads(run_helm(sandbox, "history", "shop", "-o", "json", env={"HELM_DRIVER": "configmap"}))
    assert history[-1]["description"] == "--first" and api.get("ConfigMap", "hook")

    write_chart(chart, "kind: [")
    assert "malformed chart or values" in failure_of(shop.update).message
    shop.delete()
    assert "kept" in said(shop) and api.get("ConfigMap", "kept") and not api.get("ConfigMap", "settings")


@BOTH_HELMS
def test_a_release_that_someone_else_installs_at_the_same_time_is_left_to_them(sandbox, api, chart, helm):
    write_chart(chart, SETTINGS)
    # A post-renderer runs after the name was found free, and before the release is recorded.
    install = f"helm install shop {chart} --namespace {sandbox.namespace} --set mode=theirs"
    rival = write_files(sandbox.directory, {"rival": f"#!/bin/sh\ncat\n{install} >&2 </dev/null"}) / "rival"
    rival.chmod(0o755)
    failure = failure_of(release(sandbox, helm, atomic=True, postrender="./rival").create)
    assert not failure.partial and "already exists" in failure.message
    assert api.get("ConfigMap", "settings")["data"] == {"mode": "theirs"}


def test_a_malformed_annotation_in_a_chart_gets_a_warning(sandbox, chart):
    settings = config_map()
    settings["metadata"]["annotations"] = {"pulumi.com/waitFor": "whenever"}
    write_chart(chart, [settings])
    [warning] = [line for line in said(release(sandbox).create()).splitlines() if "pulumi.com/waitFor" in line]
    assert "settings" in warning and "whenever" in warning and warning.endswith("the rule of its kind is used instead")


def test_a_release_that_cannot_be_read_is_not_taken_for_gone(sandbox, chart, limited):
    write_chart(chart, SETTINGS)
    shop = release(sandbox).create()
    shop.plugin = sandbox.plugin(limited)
    assert "forbidden" in failure_of(shop.refresh).message
    assert "forbidden" in failure_of(shop.delete).message


def test_a_value_that_becomes_secret_is_hidden_by_the_next_update(sandbox, chart):
    write_chart(chart, SETTINGS)
    shop, hidden = release(sandbox, values={"mode": "battery-staple"}).create(), {"mode": secret("battery-staple")}
    assert changes(shop, inputs(values=hidden)) == set()
    shop.update(inputs(values=hidden)).refresh()
    assert changes(shop) is None and "battery" not in str(exposed([shop.inputs, shop.outputs]))


def test_a_command_for_the_user_names_the_providers_cluster(sandbox, chart, deployer):
    write_chart(chart, SETTINGS)
    run_helm(sandbox, "install", "shop", "./chart")
    copy = write_files(sandbox.directory, {"my config": json.dumps(deployer.config)}) / "my config"
    server = deployer.config["clusters"][0]["cluster"]["server"]
    for kubeconfig, shown in [(str(copy), copy), (copy.read_text(), f"<a file with the kubeconfig for {server}>")]:
        shop = sandbox.plugin(kubeconfig=kubeconfig).resource(inputs(), "shop", RELEASE)
        assert failure_of(shop.create).message.endswith(f"--namespace {sandbox.namespace} --kubeconfig '{shown}'")


@pytest.mark.containers
def test_a_release_makes_its_namespace_skips_its_crds_and_waits_for_its_jobs(sandbox, api, chart):
    inner, crd = f"{sandbox.namespace}-inner", definition(f"{sandbox.namespace}.test")
    sandbox.delete_later("Namespace", inner)
    write_chart(chart, job("work", script="sleep 2"), {"crds/crd.yaml": crd})
    release(sandbox, namespace=inner, createNamespace=True, skipCrds=True, waitForJobs=True).create()
    assert api.get("Job", "work", inner)["status"]["succeeded"] == 1
    assert api.get(crd["kind"], crd["metadata"]["name"]) is None


def test_a_release_that_has_vanished_is_installed_again(sandbox, api, chart):
    write_chart(chart, SETTINGS)
    shop = release(sandbox).create()
    run_helm(sandbox, "uninstall", "shop")
    assert status(shop.update(inputs(values={"mode": "again"}))) == ("deployed", 1)
    assert "no longer exists" in said(shop) and api.get("ConfigMap", "settings")["data"] == {"mode": "again"}


def test_a_release_without_a_cluster_stays_in_state_unless_told_otherwise(sandbox, chart, start_plugin):
    write_chart(chart, SETTINGS)
    shop = release(sandbox).create()
    shop.plugin, stored = start_plugin().configure(), shop.outputs
    assert all("unreachable" in failure_of(action).message for action in (shop.refresh, shop.delete))
    shop.plugin = start_plugin().configure(skipUpdateUnreachable=True)
    assert shop.refresh().outputs == stored
    shop.plugin = start_plugin().configure(deleteUnreachable=True)
    shop.delete()
    assert "is dropped from the stack" in said(shop)
