"""After a failed update a workload goes back to the last inputs that were seen ready."""

import copy
import itertools
import json
import re

import pytest

from charts import write_chart
from charts.building import hook, job
from charts.releases import RELEASE, inputs
from cluster.broken import shell, workload
from cluster.test_stateful_sets import provide, requested, storing
from harness import RpcFailure, background, config_map, deployment, eventually, is_secret, secret
from harness.exchange import status
from harness.manifests import PROBE
from harness.paths import PULUMI, TOOLS
from harness.relay import refuse

pytestmark = pytest.mark.containers

GOOD, INVALID = "localhost/web:1", "localhost/Not:valid"
ANNOTATION = "pulumi.com/rollbackOnFailure"
GONE_BACK = "back:  it has gone back to the last inputs that were seen ready, and is ready"
KINDS = ["Deployment", "StatefulSet", "DaemonSet"]
#: The container, and what the error must say.
FAULTS = {
    "image": ({"image": "localhost/web:404"}, "localhost/web:404"),
    "crash": ({"command": shell("echo no database; exit 3")}, "exits with code 3"),
    "probe": ({"readinessProbe": PROBE | {"httpGet": {"port": 9}}}, "readiness probe"),
}
BOTH_ENGINES = pytest.mark.parametrize(
    "cli", [PULUMI, pytest.param(TOOLS / "bin/pulumi-current", marks=pytest.mark.slow)], ids=["old", "new"]
)
FROM_SETTINGS = {"envFrom": [{"configMapRef": {"name": "settings"}}]}


def annotated(manifest, **annotations):
    manifest["metadata"]["annotations"] = {f"pulumi.com/{key}": value for key, value in annotations.items()}
    return manifest


def idle(name="web", **container):
    """Ready at once."""
    return deployment(name, replicas=0, **container)


def invalid(name="web", **container):
    """It fails as soon as a kubelet sees it."""
    return deployment(name, INVALID, **container)


def failure(resource, program=None, **fields):
    with pytest.raises(RpcFailure) as raised:
        resource.update(program, **fields)
    return raised.value


def image(api, name="web", kind="Deployment"):
    return api.get(kind, name)["spec"]["template"]["spec"]["containers"][0]["image"]


def is_due(resource, program):
    return resource.diff(program)["changes"] == "DIFF_SOME"


SHOP = """
settings = k8s.core.v1.ConfigMap("settings", data={"edition": edition})
manifests["deployment-probe"]["spec"]["template"]["spec"]["containers"][0]["envFrom"] = [
    {"configMapRef": {"name": settings.metadata.name}}
]
k8s.yaml.v2.ConfigGroup("group", objs=[manifests.pop("deployment-image")])
for name, it in manifests.items():
    getattr(k8s.apps.v1, it["kind"])(name, metadata=it["metadata"], spec=it["spec"])
"""


@BOTH_ENGINES
def test_three_kinds_go_back_from_three_faults_and_the_engine_keeps_the_old_state(cli, stack, api, namespace):
    stack.use(cli)
    cases = {f"{kind.lower()}-{fault}": (kind, fault) for kind, fault in itertools.product(KINDS, FAULTS)}

    def shop(is_broken):
        manifests = {"sound": idle("sound", image="localhost/web:2" if is_broken else GOOD)}
        for name, (kind, fault) in cases.items():
            # Without a probe a crashing container is ready now and then.
            main = ({} if fault == "crash" else {"readinessProbe": PROBE}) | (FAULTS[fault][0] if is_broken else {})
            spec = {"serviceName": name, "replicas": 2} if kind == "StatefulSet" else {}
            # A busy kubelet can take longer than the default uptime to report a crash.
            limits = {"timeoutSeconds": "45", "minUptimeSeconds": "20"} if is_broken else {"timeoutSeconds": "150"}
            manifests[name] = annotated(workload(kind, name, main, spec), **limits)
        return stack.program(SHOP, manifests=manifests, edition=str(is_broken))

    def templates():
        return {name: api.get(kind, name)["spec"]["template"] for name, (kind, _) in cases.items()}

    def planned(run):
        return {re.sub(".*/", "", name) for _, name in run.steps}

    shop(False).configure({"kubernetes:rollbackOnFailure": "true"}).up()
    before, stored = templates(), stack.resources()
    up = shop(True).up("--continue-on-error", fails=True)

    assert templates() == before
    for name, (kind, fault) in cases.items():
        [resource] = [it for it in stored if it.endswith(name)]
        errors = up.errors(resource)
        assert FAULTS[fault][1] in errors and GONE_BACK in errors, errors
        assert (fault == "crash") == ("log:   no database" in errors)
        assert re.search(f"these stay new: Deployment {namespace}/sound$", errors, re.MULTILINE), errors
        assert " logs " not in errors and "describe pod" not in errors
        assert stack.resources()[resource] == stored[resource]
        pods = [it for it in api.list("Pod", labels=f"app={name}") if "deletionTimestamp" not in it["metadata"]]
        assert [it["status"]["containerStatuses"][0]["ready"] for it in pods] == [True] * (1 + (kind == "StatefulSet"))
    # The old Pods' ConfigMap is still there, although the run has replaced it.
    source = before["deployment-probe"]["spec"]["containers"][0]["envFrom"][0]["configMapRef"]
    assert api.get("ConfigMap", source["name"])["data"] == {"edition": "False"}
    assert planned(stack.preview()) >= set(cases)
    # Only what has stayed new, and the one that takes the name of a ConfigMap that is replaced again.
    assert planned(shop(False).up()) == {"sound", "settings", "deployment-probe"}
    assert len([it for it in api.list("ConfigMap") if "edition" in it["data"]]) == 1


@pytest.mark.parametrize("server_side", [True, False], ids=["server-side", "client-side"])
def test_a_reverted_program_plans_nothing_whatever_others_have_written(sandbox, api, server_side):
    def run():
        web.plugin = sandbox.plugin(enableServerSideApply=server_side)
        return web

    web = sandbox.plugin(enableServerSideApply=server_side).create(idle())
    bad = annotated(invalid(env=[{"name": "ADDED", "value": "1"}]), rollbackOnFailure="true")
    api.patch("Deployment", "web", {"spec": {"minReadySeconds": 1}})
    spec = api.get("Deployment", "web")["spec"]
    for _ in range(2):
        failed = failure(run(), bad)
        assert failed.partial is None and "invalid image name" in failed.text and GONE_BACK in failed.text
        assert api.get("Deployment", "web")["spec"] == spec
    assert is_due(run(), bad) and not is_due(web, idle())
    assert not is_due(run().refresh(), idle())
    run().update(idle(image="localhost/web:2"))
    assert image(api) == "localhost/web:2" and "__lastReady" not in web.outputs


@pytest.mark.parametrize("advice", ["program", "annotation"])
def test_without_the_setting_the_error_says_how_to_go_back(sandbox, api, advice):
    good = idle(env=[{"name": "KEY", "value": secret("was-secret")}])
    web = sandbox.plugin().create(good)
    failure(web, invalid())
    text = failure(web, invalid(args=["again"])).text
    assert "back:  put the program back as it was, and run `pulumi up`" in text and image(api) == INVALID
    assert is_secret(web.outputs["__lastReady"]["inputs"]["spec"]["template"]["spec"]["containers"])

    web.plugin = sandbox.plugin()
    web.refresh()
    if advice == "program":
        web.update(good)
    else:
        bad = invalid()
        bad["metadata"]["annotations"] = dict(re.findall(r'annotation (\S+): "(\w+)"', text))
        assert GONE_BACK in failure(web, bad).text
    assert image(api) == GOOD and "was-secret" in json.dumps(api.get("Deployment", "web")["spec"])


def test_inputs_that_became_ready_after_their_timeout_are_the_ones_to_go_back_to(sandbox, api):
    web = sandbox.plugin(rollbackOnFailure=True).create(idle())
    late = annotated(deployment(image="localhost/web:2", readinessProbe=PROBE), rollbackOnFailure="false")
    assert failure(web, late, timeout=0.05).partial
    eventually(lambda: api.get("Deployment", "web")["status"].get("availableReplicas"))
    web.plugin = sandbox.plugin(rollbackOnFailure=True)
    assert GONE_BACK in failure(web, invalid()).text and image(api) == "localhost/web:2"


def test_a_create_is_never_undone_and_leaves_nothing_to_go_back_to(sandbox, api):
    web = sandbox.plugin(rollbackOnFailure=True).resource(invalid())
    failed = failure(web)
    assert failed.partial and "back:" not in failed.text and image(api) == INVALID
    failed = failure(web, deployment(image=INVALID + "2"))
    assert failed.partial and "no earlier inputs were seen ready" in failed.text and image(api) == INVALID + "2"


def test_ctrl_c_does_not_start_it(sandbox, api):
    web = sandbox.plugin(rollbackOnFailure=True).create(idle())
    update = background(failure, web, deployment(image="localhost/web:404"))
    web.wait_for_message("0/1")
    web.plugin.cancel()
    assert update.result().partial and "has not gone back, because the run was cancelled" in update.result().text
    assert image(api) == "localhost/web:404"


def test_old_inputs_that_fail_too_give_a_partial_failure_with_both_causes(sandbox, api):
    api.create(config_map(mode="one"))
    good = annotated(deployment(readinessProbe=PROBE, **FROM_SETTINGS), failFast="true", timeoutSeconds="150")
    good["spec"]["strategy"] = {"type": "Recreate"}
    web = sandbox.plugin(rollbackOnFailure=True).create(good)
    api.delete("ConfigMap", "settings")
    bad = invalid()
    bad["spec"]["strategy"] = good["spec"]["strategy"]
    first, second = failure(web, bad).partial.reasons
    assert "invalid image name" in first and "were put back, but are not ready now" in first
    assert second.startswith("After going back, Deployment") and 'ConfigMap "settings"' in second
    assert image(api) == GOOD == web.outputs["__inputs"]["spec"]["template"]["spec"]["containers"][0]["image"]


def test_a_write_that_is_refused_gives_a_partial_failure_with_both_causes(sandbox, relay, api):
    web = sandbox.plugin(env=relay.env, rollbackOnFailure=True).create(idle())
    relay.choose = lambda it: refuse(403, "Forbidden") if it.method == "PATCH" and GOOD.encode() in it.body else None
    text = failure(web, invalid()).partial.reasons[0]
    assert "invalid image name" in text and f"it could not go back: {status(403, 'Forbidden')['message']}" in text
    assert web.outputs["spec"]["template"]["spec"]["containers"][0]["image"] == INVALID == image(api)


def test_claims_that_have_grown_stay_so_and_the_state_says_it(sandbox, api):
    storage_class = provide(sandbox, expands=True)
    db = sandbox.plugin(rollbackOnFailure=True).create(storing("1Gi", storage_class))
    bad = storing("2Gi", storage_class)
    bad["spec"]["template"]["spec"]["containers"][0]["image"] = INVALID
    assert GONE_BACK in failure(db, bad).partial.reasons[0]
    assert (image(api, "db", "StatefulSet"), requested(api)) == (GOOD, "2Gi")
    assert db.outputs["metadata"]["uid"] == api.get("StatefulSet", "db")["metadata"]["uid"]


def test_it_declines_for_a_changed_config_map_in_later_runs_too_unless_told_otherwise(sandbox, api, namespace):
    plugin = sandbox.plugin()
    settings = plugin.create(config_map(mode="one", kept="same"))
    variable = {"name": "KEPT", "valueFrom": {"configMapKeyRef": {"name": "settings", "key": "kept"}}}
    web = plugin.create(deployment(readinessProbe=PROBE, **FROM_SETTINGS))
    unaffected = plugin.create(idle("unaffected", env=[variable]))

    web.plugin = unaffected.plugin = sandbox.plugin(rollbackOnFailure=True)
    settings.plugin = sandbox.plugin().beside(web.plugin, enableConfigMapMutable=True)
    settings.update(config_map(mode="two", kept="same"))
    assert GONE_BACK in failure(unaffected, invalid("unaffected")).text
    for _ in range(2):
        text = failure(web, invalid()).partial.reasons[0]
        assert f"old template may no longer work: ConfigMap {namespace}/settings has changed" in text
        assert f"the old Pods get the new data of ConfigMap {namespace}/settings at their next start" in text
        web.plugin = sandbox.plugin(rollbackOnFailure=True)
    assert image(api) == INVALID and f'{ANNOTATION}: "always"' in text
    assert GONE_BACK in failure(web, annotated(invalid(), rollbackOnFailure="always")).text and image(api) == GOOD


@BOTH_ENGINES
def test_it_declines_for_a_job_that_it_depends_on_and_for_no_other(cli, stack, api):
    stack.use(cli)

    def app(edition, make):
        program = """
            migrate = k8s.batch.v1.Job("migrate", spec=job)
            for name, it in manifests.items():
                after = pulumi.ResourceOptions(depends_on=[migrate] if name == "dependent" and edition == "2" else [])
                # Neither is registered before the Job is done.
                def register(_, name=name, it=it, after=after):
                    k8s.apps.v1.Deployment(name, metadata=it["metadata"], spec=it["spec"], opts=after)
                migrate.id.apply(register)
        """
        manifests = {name: make(name) for name in ("dependent", "independent")}
        return stack.program(
            program, edition=edition, job=job("migrate", script=f": {edition}")["spec"], manifests=manifests
        )

    stack.env["PULUMI_K8S_ROLLBACK_ON_FAILURE"] = "true"
    app("1", idle).up()
    up = app("2", invalid).up("--continue-on-error", fails=True)
    assert re.search(r"has not gone back, .*: Job \S+/migrate-\w+ has run", up.errors("dependent")), up.output
    assert GONE_BACK in up.errors("independent"), up.output
    assert (image(api, "dependent"), image(api, "independent")) == (INVALID, GOOD)


def test_it_declines_for_the_hook_and_the_config_map_of_a_release(sandbox, api, namespace):
    def chart(mode):
        migration = hook(job("migrate"), "pre-upgrade")
        write_chart(sandbox.directory / "chart", [config_map(mode=mode), migration])

    chart("one")
    shop = sandbox.plugin().create(inputs(), "shop", RELEASE)
    web = shop.plugin.create(idle(**FROM_SETTINGS))
    chart("two")
    web.plugin = shop.plugin = sandbox.plugin(rollbackOnFailure=True)
    shop.update()
    text = failure(web, invalid()).text
    assert f"Job {namespace}/migrate has run and ConfigMap {namespace}/settings has changed" in text


def database(image=GOOD):
    return workload("StatefulSet", "db", {"image": image, "readinessProbe": PROBE}, {"serviceName": "db"})


#: The request that the provider is killed at, before the API server hears of it.
STEPS = {
    "waiting": lambda it: it.method == "WATCH" and "/pods" in it.path,
    "writing": lambda it: it.method == "PATCH" and GOOD.encode() in it.body,
    "replacing the Pod": lambda it: it.method == "DELETE",
}


@pytest.mark.parametrize(
    ("step", "program"), [*itertools.product(STEPS, ["reverted"]), ("writing", "same"), ("replacing the Pod", "same")]
)
def test_a_kill_at_any_step_converges_in_one_update(sandbox, relay, api, step, program):
    async def kill(exchange):
        killed.process.kill()
        exchange.connection.reset()

    db = sandbox.plugin().create(database())
    db.plugin = killed = sandbox.plugin(env=relay.env, rollbackOnFailure=True)
    relay.choose = lambda exchange: kill if STEPS[step](exchange) else None
    assert failure(db, database(INVALID)).code == "UNAVAILABLE"

    db.plugin = sandbox.plugin(rollbackOnFailure=True)
    if program == "same":
        assert GONE_BACK in failure(db, database(INVALID)).text
    else:
        assert is_due(db, database())
        db.update(database())
    pod = api.get("Pod", "db-0")
    assert pod["spec"]["containers"][0]["image"] == GOOD and pod["status"]["containerStatuses"][0]["ready"]
    db.plugin = sandbox.plugin()
    assert not is_due(db, database())


def test_it_declines_for_what_a_killed_run_has_changed(sandbox, api, namespace):
    plugin = sandbox.plugin(enableConfigMapMutable=True)
    settings, web = plugin.create(config_map(mode="one")), plugin.create(idle(**FROM_SETTINGS))
    stored = copy.deepcopy((web.inputs, web.outputs))
    # This also lets a second pass, to which the server dates a write.
    plugin.create(job("earlier", script="sleep 1"))
    settings.update(config_map(mode="two"))
    plugin.create(job("migrate"))
    failure(web, invalid())
    web.inputs, web.outputs = stored

    web.plugin = sandbox.plugin(rollbackOnFailure=True)
    text = failure(web, invalid()).text
    assert f"Job {namespace}/migrate has run" in text and f"ConfigMap {namespace}/settings has changed" in text
    assert image(api) == INVALID


@pytest.mark.parametrize("owner", ["its own update", "the ConfigMap's update", "a Release"])
def test_the_error_of_a_bad_edit_says_that_the_old_pods_get_it_too(sandbox, api, namespace, owner):
    def objects(mode):
        # It is ready only with the right port.
        main = {"command": shell("exec httpd -f -p $PORT -h /"), "readinessProbe": {"tcpSocket": {"port": 8080}}}
        main["readinessProbe"]["periodSeconds"] = 1
        web = deployment(**main, **FROM_SETTINGS, args=[mode] if owner == "a Release" else [])
        return config_map(PORT=mode), web

    settings, web = objects("8080")
    if owner == "a Release":
        write_chart(sandbox.directory / "chart", [settings, web])
        shop = sandbox.plugin().create(inputs(), "shop", RELEASE)
        write_chart(sandbox.directory / "chart", list(objects("9")))
        shop.plugin = sandbox.plugin()
        text = failure(shop, inputs(timeout=15)).text
    else:
        settings = sandbox.plugin().create(settings)
        web = settings.plugin.create(web)
        settings.plugin = web.plugin = sandbox.plugin(rollbackOnFailure=True)
        if owner == "its own update":
            settings.update(objects("9")[0])
            text = failure(web, timeout=15).text
        else:
            web.diff()
            text = failure(settings, objects("9")[0], timeout=15).text
        assert "it has not gone back, because its own inputs have not changed" in text
    assert "1 old Pod still serves" in text
    assert f"the old Pods get the new data of ConfigMap {namespace}/settings at their next start" in text


def test_an_annotation_that_can_do_nothing_is_warned_of(plugin):
    for manifest, warning in [
        (annotated(idle(), rollbackOnFailure="yes"), '"yes" is not "true", "false" or "always"'),
        (annotated(config_map(), rollbackOnFailure="true"), "only a Deployment, a StatefulSet or a DaemonSet"),
    ]:
        resource = plugin.resource(manifest)
        resource.check()
        assert [warning in it.text for it in resource.messages] == [True]
