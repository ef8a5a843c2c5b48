"""Editing a named ConfigMap or Secret: it changes in place, and the workloads that need it restart."""

import json
import threading

import pytest

from charts import hook, write_chart
from charts.releases import release
from harness import RpcFailure, config_map, deployment, eventually
from harness.manifests import PROBE, of_kind, pod_template

APP = """
settings = k8s.core.v1.ConfigMap("settings", metadata={"name": "settings"}, data={"mode": mode, "other": "same"})
login = k8s.core.v1.Secret("login", metadata={"name": "login"}, string_data={"password": password})
web["template"]["spec"]["containers"][0]["envFrom"] = [
    {"configMapRef": {"name": settings.metadata.name}}, {"secretRef": {"name": login.metadata.name}}
]
k8s.apps.v1.Deployment("web", metadata={"name": "web"}, spec=web)
# The engine holds these back too, but it would not replace them along with the ConfigMap.
after = pulumi.ResourceOptions(depends_on=[settings])
for name, spec in deployments.items():
    if name == "dependent":
        spec["template"]["spec"]["volumes"][0]["configMap"]["name"] = settings.metadata.name
    k8s.apps.v1.Deployment(name, metadata={"name": name}, spec=spec, opts=after if name == "reloading" else None)
for name, source in (("migrate", settings.metadata.name), ("expired", settings.metadata.name), ("once", "settings")):
    spec = json.loads(json.dumps(job))
    spec["template"]["spec"]["containers"][0]["envFrom"] = [{"configMapRef": {"name": source}}]
    k8s.batch.v1.Job(name, metadata={"name": name}, spec=spec, opts=after)
k8s.helm.v3.Release("shop", name="shop", chart="./shop")
"""
ROLLING = {"PULUMI_K8S_ROLL_ON_CONFIG_CHANGE": "true"}


def user(name, replicas=0, **source):
    manifest = deployment(name, replicas=replicas, readinessProbe=PROBE)
    manifest["spec"]["template"]["spec"]["volumes"] = [
        {"name": "files", **(source or {"configMap": {"name": "settings"}})}
    ]
    return manifest


def reader(name, key=None):
    """It has the ConfigMap's keys, or one of them, in its environment."""
    if key is None:
        return deployment(name, replicas=0, envFrom=[{"configMapRef": {"name": "settings"}}])
    source = {"configMapKeyRef": {"name": "settings", "key": key}}
    return deployment(name, replicas=0, env=[{"name": "VALUE", "valueFrom": source}])


def app(stack, mode="one", password="battery-staple", image="localhost/web:1"):
    write_chart(stack.directory / "shop", reader("released"))
    web = deployment("web", image, readinessProbe=PROBE)["spec"]
    others = [reader("literal"), reader("unaffected", "other"), user("dependent"), user("reloading")]
    job = {"completions": 0, "template": pod_template("job")}
    job["template"]["spec"]["restartPolicy"] = "Never"
    deployments = {it["metadata"]["name"]: it["spec"] for it in others}
    return stack.program(APP, mode=mode, password=password, web=web, deployments=deployments, job=job)


def restarts(api, name):
    return int(api.get("Deployment", name)["metadata"]["annotations"]["deployment.kubernetes.io/revision"]) - 1


def has_ready_pod(api):
    pods = [pod for pod in api.list("Pod", labels="app=web") if "deletionTimestamp" not in pod["metadata"]]
    return any(
        it["type"] == "Ready" and it["status"] == "True" for pod in pods for it in pod["status"].get("conditions", [])
    )


def test_an_edit_is_no_outage_and_restarts_only_what_needs_it(stack, api, deployer):
    def jobs():
        return {it["metadata"]["name"]: it["metadata"]["uid"] for it in api.list("Job")}

    app(stack).up()
    api.create(reader("foreign"))
    api.patch("Secret", "login", {"stringData": {"token": "theirs"}}, manager="operator")
    before = jobs()
    api.delete("Job", "expired")
    eventually(lambda: api.get("Job", "expired") is None)
    preview = app(stack, "two", "correct-horse", "localhost/web:2").preview()
    assert {("update", name) for name in ("settings", "login", "web", "dependent")} <= set(preview.steps)
    assert {name for step, name in preview.steps if step != "update"} == {"migrate", "expired"}
    assert "/released" in preview.output
    assert "not restarted: Deployment" in preview.warnings("settings") and "/foreign" in preview.warnings("settings")

    samples, done = [], threading.Event()

    def poll():
        while not done.wait(0.1):
            samples.append(has_ready_pod(api))

    client = threading.Thread(target=poll)
    client.start()
    try:
        stack.up()
    finally:
        done.set()
        client.join()
    assert samples and all(samples)
    # The new image and both edits come to one rollout, and it has been waited for.
    assert [restarts(api, name) for name in ("web", "literal", "released", "dependent")] == [1, 1, 1, 1]
    assert [restarts(api, name) for name in ("unaffected", "reloading", "foreign")] == [0, 0, 0]
    assert [name for name, uid in jobs().items() if uid != before[name]] == ["expired", "migrate"]
    assert api.get("Secret", "login")["data"].keys() == {"password", "token"}
    status = api.get("Deployment", "web")["status"]
    assert (status["replicas"], status["updatedReplicas"], status["availableReplicas"]) == (1, 1, 1)
    assert "correct-horse" not in json.dumps([api.list("Deployment"), stack.state()])

    deployer.forget_requests()
    stack.up("--expect-no-changes")
    assert not any(request.writes for request in deployer.requests())


def test_a_child_that_mounts_it_whole_reloads_and_one_that_has_it_in_its_environment_restarts(stack, api):
    for mode in ("one", "two"):
        objects = [config_map(mode=mode), user("reloading"), reader("reading")]
        stack.program("k8s.yaml.v2.ConfigGroup('app', objs=objects)", objects=objects).up()
    assert [restarts(api, name) for name in ("reloading", "reading")] == [0, 1]


def test_another_stacks_workload_is_named_and_restarts_only_on_request(sandbox, stack, api):
    program = 'k8s.core.v1.ConfigMap("settings", metadata={"name": "settings"}, data={"mode": mode})'
    stack.program(program, mode="one").up()
    sandbox.plugin().create(reader("elsewhere"))
    warnings = stack.program(program, mode="two").up().warnings("settings")
    assert (
        f"are not restarted: Deployment {sandbox.namespace}/elsewhere" in warnings and restarts(api, "elsewhere") == 0
    )
    stack.env |= ROLLING
    run = stack.program(program, mode="three").up()
    assert "These restart for the new data" in run.output and not run.warnings() and restarts(api, "elsewhere") == 1


def test_without_the_stacks_state_a_job_does_not_run_again_and_says_so(plugin):
    template = pod_template("job", envFrom=[{"configMapRef": {"name": "settings"}}])
    template["spec"]["restartPolicy"] = "Never"
    settings = plugin.create(config_map(mode="one"))
    job = plugin.create(of_kind("batch/v1/Job", spec={"completions": 0, "template": template}))
    settings.update(config_map(mode="two"))
    assert job.diff()["changes"] == "DIFF_NONE" and job.wait_for_message("pulumi up --replace").severity == "warning"


def test_on_request_every_reader_of_a_changed_key_restarts_and_one_of_an_unknown_stack_is_named(sandbox, api):
    for manifest in (user("mounting"), reader("reading", "mode"), reader("unaffected", "other")):
        api.create(manifest)
    sandbox.plugin().create(reader("elsewhere"))
    settings = sandbox.plugin(env=ROLLING).create(config_map(mode="one", other="same"))
    settings.update(config_map(mode="two", other="same"))
    assert [restarts(api, name) for name in ("mounting", "reading", "unaffected", "elsewhere")] == [1, 1, 0, 0]
    assert "/elsewhere" not in settings.wait_for_message("These restart for the new data").text
    assert "/elsewhere" in settings.wait_for_message("Any other is not restarted").text


def test_the_older_settings_keep_their_meaning_and_the_advice_works_with_any_provider(sandbox, api):
    mutable = sandbox.plugin(enableConfigMapMutable=True)
    settings, web = mutable.create(config_map(mode="one")), mutable.create(reader("web"))
    settings.update(config_map(mode="two"))
    assert web.diff()["changes"] == "DIFF_NONE" and restarts(api, "web") == 0

    settings.plugin, edited = sandbox.plugin(rollOnConfigChange=False), config_map(mode="three")
    assert settings.diff(edited)["replaces"]
    warning = settings.wait_for_message('give it the annotation pulumi.com/rollOnConfigChange: "true"').text
    assert "/web" in warning and "kubernetes:" not in warning
    edited["metadata"]["annotations"] = {"pulumi.com/rollOnConfigChange": "true"}
    assert "replaces" not in settings.diff(edited)


def test_a_patch_of_the_data_restarts_the_stacks_reader(plugin, api):
    api.apply(config_map(theirs="kept"))
    patch = plugin.create(config_map(mode="one"), type="kubernetes:core/v1:ConfigMapPatch")
    plugin.create(reader("web", "mode"))
    patch.update(config_map(mode="two"))
    assert restarts(api, "web") == 1


def test_an_edit_passes_without_the_right_to_list_workloads_and_says_so(sandbox, limited):
    limited.grant(["*"], ["configmaps"])
    settings = sandbox.plugin(account=limited).create(config_map(mode="one")).update(config_map(mode="two"))
    assert settings.wait_for_message("cannot tell which workloads must restart").severity == "warning"
    assert settings.diff()["changes"] == "DIFF_NONE"


def test_data_that_someone_else_has_changed_restarts_nothing_by_itself(plugin, api):
    settings = plugin.create(config_map(mode="one"))
    api.patch("ConfigMap", "settings", {"data": {"mode": "two"}}, manager="operator")
    assert settings.refresh().diff(config_map(mode="two"))["changes"] == "DIFF_NONE"


@pytest.mark.parametrize("first", ["config", "workload"])
def test_a_run_that_ends_between_the_edit_and_the_restart_is_finished_by_the_next(sandbox, api, first):
    run = sandbox.plugin(env=ROLLING)
    resources = {"config": run.create(config_map(mode="one")), "workload": run.create(user("web"))}

    def next_run(order):
        plugin, updated = sandbox.plugin(env=ROLLING), []
        for name in order:
            resources[name].plugin = plugin
            if resources[name].diff()["changes"] == "DIFF_SOME":
                updated.append(resources[name].update() and name)
        return updated

    resources["config"].program = config_map(mode="two")
    assert next_run(["config"]) == ["config"] and restarts(api, "web") == 0
    order = sorted(resources, key=lambda name: name != first)
    assert next_run(order) == order[1:] and restarts(api, "web") == 1
    assert next_run(order) == next_run(order[::-1]) == []

    # Its own next update keeps the Pods.
    resources["workload"].refresh().update(user("web") | {"metadata": {"name": "web", "labels": {"a": "b"}}})
    assert restarts(api, "web") == 1 and next_run(order) == []


def test_going_back_after_a_killed_edit_restores_the_data_and_restarts_its_reader(sandbox, plugin, api):
    settings, web = plugin.create(config_map(mode="one")), plugin.create(reader("web", "mode"))
    stored = settings.inputs, settings.outputs
    settings.update(config_map(mode="bad", added="bad"))
    settings.inputs, settings.outputs = stored
    settings.plugin = web.plugin = sandbox.plugin()
    assert web.diff()["changes"] == "DIFF_NONE" and settings.diff(config_map(mode="one"))["changes"] == "DIFF_SOME"
    assert settings.update(config_map(mode="one")).outputs["data"] == {"mode": "one"} and restarts(api, "web") == 2
    assert settings.diff()["changes"] == "DIFF_NONE"


def test_an_edit_that_never_reached_the_state_restarts_after_a_refresh(sandbox, api):
    api.create(user("web"))
    settings = sandbox.plugin(env=ROLLING).create(config_map(mode="one"))
    api.patch("ConfigMap", "settings", {"data": {"mode": "two"}}, manager="pulumi-kubernetes")
    assert settings.refresh().diff(config_map(mode="two"))["changes"] == "DIFF_SOME"
    assert settings.update(config_map(mode="two")).diff()["changes"] == "DIFF_NONE"
    assert restarts(api, "web") == 1


def test_the_same_data_gets_another_token_and_a_failed_restart_is_waited_for_again(plugin, api):
    def login(password):
        metadata = {"name": "login", "annotations": {"pulumi.com/rollOnConfigChange": "true"}}
        return of_kind("v1/Secret", stringData={"password": password}) | {"metadata": metadata}

    def token():
        return api.get("Deployment", "web")["spec"]["template"]["metadata"]["annotations"]["pulumi.com/rolledFor"]

    api.create(user("web", secret={"secretName": "login"}))
    resource, tokens = plugin.create(login("one")), set()
    for password in ("two", "one", "two"):
        tokens.add(resource.update(login(password)) and token())
    assert len(tokens) == 3

    api.patch(
        "Deployment", "web", {"spec": {"replicas": 1, "template": {"spec": {"nodeSelector": {"absent": "true"}}}}}
    )
    with pytest.raises(RpcFailure, match="Deployment .*/web is not ready"):
        resource.update(login("three"), timeout=2)
    failed = token()
    api.patch("Deployment", "web", {"spec": {"replicas": 0}})
    assert resource.update().init_errors == [] and token() == failed


def test_a_release_that_depends_on_it_restarts_once_and_makes_no_revision(stack, api):
    write_chart(stack.directory / "shop", reader("released"))
    program = """
settings = k8s.core.v1.ConfigMap("settings", metadata={"name": "settings"}, data={"mode": mode})
k8s.helm.v3.Release("shop", name="shop", chart="./shop", values={"settings": settings.metadata.name})
"""
    stack.program(program, mode="one").up()
    assert ("update", "shop") in stack.program(program, mode="two").preview().steps
    assert restarts(api, "released") == 0
    assert not stack.up().warnings("settings")
    assert restarts(api, "released") == 1
    stack.up("--expect-no-changes")
    assert restarts(api, "released") == 1 and len(api.list("Secret", labels="owner=helm")) == 1


def test_a_releases_own_data_restarts_its_readers_in_an_upgrade_and_in_a_rollback(sandbox, api):
    objects = [config_map(mode="{{ .Values.mode }}", other="same"), reader("stale"), reader("unaffected", "other")]
    write_chart(sandbox.directory / "chart", [*objects, user("reloading")])
    shop = release(sandbox, values={"mode": "one"}).create()
    shop.preview(shop.program | {"values": {"mode": "two"}})
    assert "/stale restarts, because ConfigMap" in "".join(it.text for it in shop.messages)
    shop.update(shop.program | {"values": {"mode": "two"}})
    assert [restarts(api, it) for it in ("stale", "unaffected", "reloading")] == [1, 0, 0]
    shop.update(shop.program | {"values": {"mode": "two", "unused": 1}})
    assert restarts(api, "stale") == 1

    write_chart(sandbox.directory / "chart", [*objects, hook(config_map("no name"), "post-upgrade")])
    pytest.raises(RpcFailure, shop.update, shop.program | {"values": {"mode": "bad"}, "atomic": True})
    assert api.get("ConfigMap", "settings")["data"]["mode"] == "two" and restarts(api, "stale") == 3


OUTSIDE = """
shop = k8s.helm.v3.Release("shop", name="shop", chart="./shop", values={"mode": mode})
for name, spec in deployments.items():
    opts = pulumi.ResourceOptions(depends_on=[shop] if name == "later" else [])
    k8s.apps.v1.Deployment(name, metadata={"name": name}, spec=spec, opts=opts)
"""


def test_a_releases_data_restarts_the_stacks_other_readers_once_and_names_anothers(stack, api):
    write_chart(stack.directory / "shop", config_map(mode="{{ .Values.mode }}"))
    deployments = {name: reader(name)["spec"] for name in ("beside", "later")}
    stack.program(OUTSIDE, mode="one", deployments=deployments).up()
    api.create(reader("foreign"))
    assert ("update", "later") in stack.program(OUTSIDE, mode="two", deployments=deployments).preview().steps
    assert "/foreign" in stack.up("--target", "**::shop").warnings("shop") and restarts(api, "later") == 0
    stack.up()
    stack.up("--expect-no-changes")
    assert [restarts(api, it) for it in ("beside", "later", "foreign")] == [1, 1, 0]
