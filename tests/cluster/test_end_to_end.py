"""Unchanged programs, through the real CLI and the stock SDK."""

import secrets

import pytest

from harness import deployment, eventually
from harness.holding import held_deployment, release
from harness.manifests import PROBE
from harness.paths import PROVIDER, ROOT, TOOLS


def live(api, stack):
    """The cluster's object, or None, for each resource in state."""
    objects = {name: entry["outputs"] for name, entry in stack.resources().items()}
    return {
        name: api.get(f"{it['apiVersion']}/{it['kind']}", it["metadata"]["name"], it["metadata"].get("namespace"))
        for name, it in objects.items()
    }


def uids(objects):
    return {name: it["metadata"]["uid"] for name, it in objects.items()}


def serving_images(api, namespace=None):
    return [
        pod["spec"]["containers"][0]["image"]
        for pod in api.list("Pod", namespace)
        for condition in pod["status"].get("conditions", [])
        if (condition["type"], condition["status"]) == ("Ready", "True") and "deletionTimestamp" not in pod["metadata"]
    ]


def test_the_life_of_a_stack(sandbox, stack, api, deployer):
    group, password = f"{sandbox.namespace}.test", secrets.token_hex()
    sandbox.delete_later("CustomResourceDefinition", f"backups.{group}")
    for example in ("web", "custom-resource"):
        stack.write(f"{example}.py", (stack.example(example).directory / "__main__.py").read_text())
    stack.program("import runpy; runpy.run_path('web.py'); runpy.run_path('custom-resource.py')")
    stack.configure({"image": "localhost/web:1", "group": group, "password": password})
    names = {"shop", "settings", "login", "web", "front", "backups", "nightly"}

    preview = stack.preview()
    assert set(preview.steps) == {("create", name) for name in names}
    assert [request for request in deployer.requests() if request.writes] == []

    up = stack.up()
    namespace = stack.outputs()["namespace"]
    sandbox.delete_later("Namespace", namespace)
    assert serving_images(api, namespace) == ["localhost/web:1"] * 2
    created = live(api, stack)
    assert set(created) == names
    assert stack.outputs()["address"] == created["front"]["spec"]["clusterIP"]
    assert created["nightly"]["spec"] == {"schedule": "0 3 * * *"}
    assert preview.warnings() == up.warnings() == ""
    assert any(it[:1].isdigit() and it.endswith(" | Finding Pods to direct traffic to") for it in up.statuses("front"))
    assert up.statuses("front")[-1] == up.statuses("web")[-1] == ""
    for encoded in (password, created["login"]["data"]["PASSWORD"]):
        assert encoded not in preview.output + up.output + stack.checkpoint.read_text()

    deployer.forget_requests()
    assert stack.up().steps == []
    assert [request for request in deployer.requests() if request.writes] == []

    assert stack.configure({"image": "localhost/web:2"}).up().steps == [("update", "web")]
    assert serving_images(api, namespace) == ["localhost/web:2"] * 2

    api.patch("ConfigMap", created["settings"]["metadata"]["name"], {"data": {"GREETING": "drifted"}}, namespace)
    stack.refresh()
    assert stack.resources()["settings"]["outputs"]["data"] == {"GREETING": "drifted"}
    assert uids(live(api, stack)) == uids(created)

    stack.destroy()
    assert stack.resources() == {}
    assert api.get("Namespace", namespace) is None
    assert api.get("CustomResourceDefinition", f"backups.{group}") is None


def test_a_statefulset_deploys_behind_its_auto_named_headless_service(stack, api):
    up = stack.example("statefulset").configure({"image": "localhost/web:1"}).up()

    [service], [statefulset] = api.list("Service"), api.list("StatefulSet")
    assert serving_images(api) == ["localhost/web:1"] * 2
    assert service["metadata"]["name"].startswith("store-")
    assert statefulset["spec"]["serviceName"] == service["metadata"]["name"]
    assert up.warnings() == ""


def assert_repaired_by_the_next_up(stack, api, failed):
    entry = stack.resources()["web"]
    uid = api.get("Deployment", "web")["metadata"]["uid"]
    assert entry["id"] == f"{api.namespace}/web"
    assert entry["outputs"]["metadata"]["uid"] == uid
    assert entry["initErrors"]
    assert "web" in failed.errors("web")

    assert stack.manifests({"web": deployment(readinessProbe=PROBE)}).up().steps == [("update", "web")]
    assert serving_images(api) == ["localhost/web:1"]
    assert api.get("Deployment", "web")["metadata"]["uid"] == uid
    assert "initErrors" not in stack.resources()["web"]


def test_a_rollout_that_times_out_stays_in_state_and_is_repaired(stack, api):
    broken = deployment(image="localhost/web:404")
    broken["metadata"]["annotations"] = {"pulumi.com/timeoutSeconds": "3"}
    assert_repaired_by_the_next_up(stack, api, stack.manifests({"web": broken}).up(fails=True))


def test_a_rollout_that_is_interrupted_stays_in_state_and_is_repaired(stack, api):
    up = stack.manifests({"web": deployment(image="localhost/web:404")}).start("up")
    up.wait_for_message("localhost/web:404", "web")
    up.interrupt()
    assert_repaired_by_the_next_up(stack, api, up.finish(fails=True))


def test_an_unchanged_program_waits_again_after_a_failure(stack, api):
    first = stack.manifests({"web": held_deployment()}).start("up")
    eventually(lambda: first.statuses("web"))
    first.interrupt()
    first.finish(fails=True)

    second = stack.start("up")
    eventually(lambda: second.statuses("web"))
    assert second.finished == []
    release(api)
    assert second.finish().steps == [("update", "web")]
    assert serving_images(api) == ["localhost/web:1"]


def test_the_engine_attaches_to_a_running_provider_again_and_again(start_plugin, deployer, stack, api):
    plugin = start_plugin(arguments=[], env={"KUBECONFIG": deployer.kubeconfig})
    # A provider that the engine started by itself would find no cluster.
    del stack.env["KUBECONFIG"]
    stack.env["PULUMI_DEBUG_PROVIDERS"] = f"kubernetes:{plugin.port}"

    for image in ("localhost/web:1", "localhost/web:2"):
        assert stack.manifests({"web": deployment(image=image, readinessProbe=PROBE)}).up().statuses("web")
        assert serving_images(api) == [image]


@pytest.mark.slow
def test_the_demo_shows_what_it_announces(sandbox, cluster):
    env = {"TEST_CLUSTER": cluster.directory, "TEST_PROVIDER": PROVIDER, "TOOLS": TOOLS}
    demo = sandbox.run(ROOT / "tools/demo", env=env)
    assert demo.returncode == 0, demo.stdout + demo.stderr
    steps = {step.split()[0]: step for step in demo.stdout.split("\n==== ")[1:]}
    assert "warning" not in steps["Deploy"] + steps["Edit"] + steps["Repair"]
    assert "will not start" in steps["Misspell"] and 'has no key "PASWORD"' in steps["Misspell"]
    assert "its Pods restart, because" in steps["Edit"] and "At least 2 Pods were available" in steps["Edit"]
    assert "localhost/web:22" in steps["Roll"].partition("Diagnostics:")[2]
