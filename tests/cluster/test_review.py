"""`review`: the engine's steps, joined with what the providers find."""

import hashlib
import json
import os
import shutil
import signal
import subprocess

import pytest

from charts import hook, job, write_chart
from cluster.broken import deployment, manifest, reading, workload
from cluster.doomed import DEAD_ENDS
from harness import GO_PROVIDER, PROVIDER, config_map, eventually, service
from harness.archives import NAME, PLATFORM
from harness.generated import generate
from harness.manifests import definition
from harness.paths import CURRENT_PULUMI, OLDEST_PULUMI, ROOT
from harness.processes import descendants
from harness.public_sets import SETS, declare_set, needs_public_sets
from harness.review import review
from harness.taken_along import bind, claim, with_metadata

PASSWORD = "correct-horse-battery"
UNAWAITED = {"kubernetes:skipAwait": "true"}
ALLOWED = "pulumi.com/allowDataLoss"
GRAVE = ("failure", "loss", "outage")

#: A resource for each of `objects`, with its entry of `options`, and a Release if there is a chart.
PROGRAM = """
import os
for name, it in objects.items():
    version = it["apiVersion"] if "/" in it["apiVersion"] else "core/v1"
    opts = pulumi.ResourceOptions(version="4.34.2", **options.get(name, {}))
    pulumi.CustomResource(f"kubernetes:{version}:{it['kind']}", name, it, opts)
if os.path.exists("shop"):
    k8s.helm.v3.Release("shop", name="shop", chart="./shop", skip_await=True)
"""


@pytest.fixture(params=[OLDEST_PULUMI, pytest.param(CURRENT_PULUMI, marks=pytest.mark.slow)], ids=["oldest", "current"])
def either(request, stack):
    return stack.use(request.param)


@pytest.fixture
def current(stack):
    return stack.use(CURRENT_PULUMI)


def declare(stack, *objects, **options):
    named = {it["metadata"]["name"]: it for it in objects}
    return stack.configure(UNAWAITED).program(PROGRAM, objects=named, options=options)


def secret(name="login", password=PASSWORD):
    return manifest("v1", "Secret", name, stringData={"password": password})


def using(name, source="login", key="password"):
    return reading(name, secretKeyRef={"name": source, "key": key})


def reselected(name):
    made = deployment(name)
    for labels in (made["spec"]["selector"]["matchLabels"], made["spec"]["template"]["metadata"]["labels"]):
        labels["tier"] = "front"
    return made


def imaged(name, tag):
    return deployment(name, {"image": f"localhost/web:{tag}"})


def bind_for_good(sandbox):
    """To a volume that goes with the claim."""
    bind(sandbox)
    policy = {"spec": {"persistentVolumeReclaimPolicy": "Delete"}}
    sandbox.api.patch("PersistentVolume", f"{sandbox.namespace}-data", policy)


def writes(deployer):
    return [it.uri for it in deployer.requests() if it.verb not in ("get", "list", "watch") and "dryRun" not in it.uri]


def test_one_update_with_a_finding_of_each_category(sandbox, either, kubectl, deployer):
    staying = [using("api"), using("keeper", "kept"), reading("reader", configMapKeyRef={"name": "cm", "key": "a"})]
    dropped = [secret(), secret("kept"), claim(), claim("retained")]
    before = [config_map("cm", a="1"), deployment("front"), deployment("allowed"), imaged("web", 1), imaged("fixed", 1)]
    declare(either, *staying, *dropped, *before, kept={"retain_on_delete": True}).up()
    bind_for_good(sandbox)
    bind(sandbox, "retained")
    kubectl("set", "image", "deployment/fixed", "main=localhost/web:3")
    assert review(either, status=0).findings == []

    accepting = with_metadata(reselected("allowed"), annotations={"pulumi.com/accept": "job, deleted-first"})
    labelled = with_metadata(imaged("fixed", 1), labels={"team": "a"})
    rejected = service("odd", ports=[{"port": 700000}])
    after = [config_map("cm", a="2"), reselected("front"), accepting, imaged("web", 2), labelled, job("migrate")]
    declare(either, *staying, *after, rejected)
    state = either.checkpoint.read_text()
    deployer.forget_requests()
    found = review(either, status=1)

    assert writes(deployer) == [] and either.checkpoint.read_text() == state
    assert [(it["category"], it["code"], it["object"]["name"], it["accepted"]) for it in found.findings] == [
        ("failure", "preview-failed", "odd", False),
        ("failure", "removed-object", "api", False),
        ("loss", "data-loss", "data", False),
        ("outage", "deleted-first", "front", False),
        ("outage", "deleted-first", "allowed", True),
        ("restart", "new-template", "fixed", False),
        ("restart", "new-data", "reader", False),
        ("restart", "new-template", "web", False),
        ("run", "job", "migrate", False),
        ("revert", "hand-edit", "fixed", False),
    ]
    assert 'changed: spec.template.spec.containers[0].image, by "kubectl-set"' in found.message("hand-edit", "fixed")
    assert "for a change of spec.selector" in found.message("deleted-first", "front")
    assert found.answer["verdict"] == "fail" and found.answer["changes"]["replace"] == 2

    plain = declare(either, *staying, *after).preview()
    assert "front is deleted before it is made again, for a change of spec.selector" in plain.warnings("front")
    assert 'containers[0].image, by "kubectl-set"' in plain.output and plain.warnings("fixed") == ""
    update = either.up()
    assert f"new Pods of Deployment {sandbox.namespace}/api cannot start without it" in update.warnings("login")
    assert "keeper" not in update.warnings() and either.preview().warnings() == ""
    assert "web:1" in kubectl("get", "deployment/fixed", "--output=jsonpath={..image}")


ROTATION = """
login = k8s.core.v1.Secret("login", metadata={"name": "login"}, string_data={"password": password}, immutable=True)
spec["template"]["spec"]["containers"][0]["envFrom"] = [{"secretRef": {"name": login.metadata.name}}]
k8s.apps.v1.StatefulSet("db", metadata={"name": "db"}, spec=spec)
"""


def test_a_rotation_that_deletes_the_database(sandbox, either, kubectl):
    spec = workload("StatefulSet", "db", spec={"serviceName": "db"})["spec"]
    either.configure(UNAWAITED).program(ROTATION, password="the-old-password", spec=spec).up()
    either.program(ROTATION, password=PASSWORD, spec=spec)
    outage = f"StatefulSet {sandbox.namespace}/db is deleted before it is made again"
    assert outage in either.preview().warnings("db")

    comment = review(either, form="markdown", status=1).text
    assert comment.startswith("### The review fails") and f"| Goes down | ` deleted-first ` | ` {outage}" in comment
    assert outage in review(either, "--fail-on", "loss", form="text", status=0).text
    kubectl("annotate", "statefulset/db", "pulumi.com/accept=deleted-first")
    assert [it["accepted"] for it in review(either, status=0).findings if it["category"] == "outage"] == [True]


def test_the_objects_of_a_release(sandbox, either, kubectl, deployer):
    def chart(*objects):
        hooks = [hook(job("migrate"), "pre-upgrade"), hook(job("backup"), "pre-delete")]
        write_chart(either.directory / "shop", [*objects, *hooks, imaged("fixed", 1), using("api")])

    chart(secret(), claim(), imaged("web", 1))
    declare(either).up()
    bind_for_good(sandbox)
    kubectl("set", "image", "deployment/fixed", "main=localhost/web:3")
    chart(imaged("web", 2))
    deployer.forget_requests()

    assert review(either, status=1).found() == {
        ("removed-object", "api"),
        ("delete-refused", "data"),
        ("new-template", "fixed"),
        ("new-template", "web"),
        ("hook", "migrate"),
        ("hand-edit", "fixed"),
    }
    assert review(either, "--destroy", status=1).found() == {("data-loss", "data"), ("hook", "backup")}
    assert writes(deployer) == []
    assert 'containers[0].image, by "kubectl-set"' in either.preview().output


def test_a_destroy_is_refused_only_for_what_stays(sandbox, either, api, namespace, deployer):
    home, group = f"{namespace}-home", f"{namespace}.test"
    sandbox.delete_later("Namespace", home)
    sandbox.delete_later("CustomResourceDefinition", f"widgets.{group}")
    containers = [manifest("v1", "Namespace", home), definition(group)]
    inside = [with_metadata(it, namespace=home) for it in (secret(), manifest(f"{group}/v1", "Widget", "own"))]
    declare(either, *containers, *inside, login={"protect": True}).up()
    deployer.forget_requests()

    spared = review(either, "--destroy", "--", "--exclude-protected", status=1)
    assert spared.found() == {("delete-refused", home)} and "/login" in spared.message("delete-refused", home)
    assert review(either, "--destroy", status=1).found("failure") == {("preview-failed", "login")}
    either.pulumi("state", "unprotect", "--all", "--yes")
    state = either.checkpoint.read_text()
    assert review(either, "--destroy", status=0).findings == []

    api.create(manifest(f"{group}/v1", "Widget", "theirs"))
    api.patch("CustomResourceDefinition", f"widgets.{group}", {"metadata": {"annotations": {ALLOWED: "true"}}})
    lost = review(either, "--destroy", status=1)
    assert "Widget" in lost.message("data-loss", f"widgets.{group}") and "/own" not in lost.text
    assert writes(deployer) == [] and either.checkpoint.read_text() == state


def storing(size):
    template = claim()
    template["spec"]["resources"]["requests"]["storage"] = size
    return workload("StatefulSet", "db", spec={"serviceName": "db", "volumeClaimTemplates": [template]})


def test_the_guards_of_an_update(sandbox, stack, api, namespace):
    home = f"{namespace}-home"
    sandbox.delete_later("Namespace", home)
    staying = [with_metadata(secret(), namespace=home), config_map("taken", a="1")]
    replaced = [claim(), config_map("renamed")]
    declare(stack, manifest("v1", "Namespace", home), storing("1Gi"), *staying, *replaced).up()
    bind(sandbox)
    eventually(lambda: api.get("PersistentVolumeClaim", "data-db-0"))
    bind(sandbox, "data-db-0")
    api.patch("ConfigMap", "taken", {"metadata": {"annotations": {"pulumi.com/adoption": "upsert-by-another"}}})

    objects = {"login": staying[0], "taken": config_map("taken", a="2"), "db": storing("2Gi")}
    objects |= {"data": claim(mode="ReadWriteMany"), "other-name": config_map("renamed")}
    found = review(stack.program(PROGRAM, objects=objects, options={}), status=1)
    assert found.found(*GRAVE) == {
        ("delete-refused", home),
        ("delete-refused", "data"),
        ("growth-refused", "data-db-0"),
        ("taken-over", "taken"),
        ("name-taken", "renamed"),
    }
    assert "which the program still declares" in found.message("delete-refused", home)


def test_an_identity_that_only_reads_is_told_what_it_could_not_check(sandbox, stack, limited):
    declare(stack, secret(), imaged("web", 1)).up()
    limited.grant(["get", "list"], ["deployments", "statefulsets", "daemonsets", "cronjobs", "serviceaccounts"])
    declare(stack, imaged("web", 2)).env["KUBECONFIG"] = str(limited.kubeconfig)
    found = review(stack, status=0)
    # The state tells which Secret goes, so its delete is not among what could not be checked.
    assert found.found() == {("new-template", "web"), ("unchecked", "web")}
    assert "could not be tried" in found.message("unchecked", "web")


def test_a_secret_in_use_that_leaves_is_found_by_an_identity_that_may_not_read_it(stack, limited):
    declare(stack, secret(), using("api")).up()
    limited.grant(["get", "list"], ["deployments", "statefulsets", "daemonsets", "cronjobs", "serviceaccounts"])
    declare(stack, using("api")).env["KUBECONFIG"] = str(limited.kubeconfig)
    assert review(stack, status=1).found(*GRAVE) == {("removed-object", "api")}


def test_a_release_that_leaves_the_program_takes_a_secret_in_use(either, namespace):
    write_chart(either.directory / "shop", [secret(), using("own")])
    declare(either, using("api")).up()
    shutil.rmtree(either.directory / "shop")
    for arguments in ([], ["--refresh"]):
        assert review(either, "--", *arguments, status=1).found() == {("removed-object", "api")}
    assert f"new Pods of Deployment {namespace}/api cannot start without it" in either.up().warnings("shop")


@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGKILL], ids=["ctrl-c", "killed"])
def test_no_provider_outlasts_a_review(stack, sent):
    stack.program("k8s.core.v1.ConfigMap('a').urn.apply(lambda _: (open('begun', 'w'), __import__('time').sleep(60)))")
    with subprocess.Popen([PROVIDER, "review"], cwd=stack.directory, env=stack.env, process_group=0) as command:
        eventually((stack.directory / "begun").exists)
        started = descendants(command.pid)
        providers = [it for it in started if it.runs(PROVIDER)]
        try:
            os.killpg(command.pid, sent) if sent == signal.SIGINT else command.kill()
            assert command.wait() == (130 if sent == signal.SIGINT else -sent) and len(providers) >= 2
            eventually(lambda: not any(it.alive for it in providers))
        finally:
            for process in started:
                process.kill()


TWO_CLUSTERS = """
for name, kubeconfig in kubeconfigs.items():
    provider = k8s.Provider(name, kubeconfig=pulumi.Output.secret(kubeconfig))
    k8s.core.v1.Namespace(name, metadata={"name": home}, opts=pulumi.ResourceOptions(provider=provider))
k8s.core.v1.ConfigMap("settings", metadata={"name": "settings"})
"""


def test_each_delete_is_judged_in_its_own_providers_cluster(sandbox, either, second_cluster, deployer, namespace):
    home = f"{namespace}-home"
    sandbox.delete_later("Namespace", home)
    kubeconfigs = {it: second_cluster.kubeconfig(deployer, it).read_text() for it in "ba"}
    either.env["KUBECONFIG"] = str(second_cluster.kubeconfig(deployer, "a"))
    either.program(TWO_CLUSTERS, kubeconfigs=kubeconfigs, home=home).up()
    sandbox.run("kubectl", "--context=b", "-n", home, "create", "secret", "generic", "theirs", env=either.env)

    [refusal] = review(either, "--destroy", status=1).findings
    assert (refusal["code"], refusal["urn"][-3:]) == ("delete-refused", "::b") and "theirs" in refusal["message"]
    second_cluster.kubeconfig(deployer, "b")
    assert review(either, "--destroy", status=1).found() == {("delete-refused", home), ("wrong-cluster", "settings")}
    assert review(either, status=1).found(*GRAVE) == {("wrong-cluster", "settings")}


def test_a_target_hides_no_object_and_a_demanded_replacement_is_in_its_own_way(either):
    declare(either, secret(), using("api")).up()
    urns = {name: it["urn"] for name, it in either.resources().items()}
    declare(either, using("api"))
    assert review(either, "--", "--target", urns["api"], status=0).findings == []
    declare(either, secret(), using("api"))
    assert review(either, "--", "--replace", urns["login"], status=1).found() == {("name-taken", "login")}
    assert "already exists" in either.up("--replace", urns["login"], fails=True).output


@pytest.mark.slow
def test_a_taint_and_a_move_are_no_mistakes(current):
    declare(current, secret(), config_map(), using("api"), settings={"delete_before_replace": True}).up()
    urns = {name: it["urn"] for name, it in current.resources().items()}
    current.pulumi("stack", "init", "other", "--no-select")
    current.pulumi("state", "move", "--dest", "other", "--yes", urns["login"])
    current.pulumi("state", "taint", "--yes", urns["settings"])
    declare(current, config_map(), using("api"), settings={"delete_before_replace": True})

    plain = current.preview()
    assert ("replace", "settings") in plain.steps and plain.warnings() == ""
    assert review(current, status=0).findings == []


HIDDEN = """
login = k8s.core.v1.Secret("login", string_data={"password": password})
later = k8s.Provider("later", context=login.id)
k8s.core.v1.ConfigMap("elsewhere", opts=pulumi.ResourceOptions(provider=later))
k8s.core.v1.ConfigMap("copy", metadata={"name": "copy"}, data={"of": login.id})
k8s.helm.v3.Release("shop", chart="./shop", values={"of": login.id})
k8s.core.v1.ConfigMap("leak", metadata={"name": "leak", "labels": {"a": login.metadata.name.apply(lambda _: leak)}})
k8s.yaml.v2.ConfigGroup("group", objs=[job])
"""


def test_what_cannot_be_checked_is_listed_and_a_secret_is_masked(either):
    write_chart(either.directory / "shop", config_map())
    either.program(HIDDEN, password=PASSWORD, leak=f"{PASSWORD} !", job=job("seed"))
    found = review(either, status=1)
    assert found.found("unchecked") == {("unchecked", name) for name in ("later", "copy", "shop")}
    assert found.found("run") == {("job", "seed")}
    assert "[secret]" in found.message("preview-failed", "leak") and PASSWORD not in found.text


def test_what_a_dry_run_meets_counts_unless_the_run_clears_it(sandbox, either, api, namespace):
    port = api.create(service("theirs", type="NodePort"))["spec"]["ports"][0]["nodePort"]
    sandbox.delete_later("Namespace", absent := f"{namespace}-absent")
    lost = with_metadata(config_map("lost"), namespace=absent)
    rival = service("rival", type="NodePort", selector=None, ports=[{"port": 80, "nodePort": port}])
    widget = f"k8s.apiextensions.CustomResource('w', '{namespace}.test/v1', 'Widget', metadata={{'name': 'w'}})"
    either.configure(UNAWAITED).program(PROGRAM + widget, objects={"lost": lost, "rival": rival}, options={})
    found = review(either, status=1)
    assert found.found() == {("missing-object", "lost"), ("missing-object", "w"), ("object-rejected", "rival")}
    assert "no kind Widget" in found.message("missing-object", "w")
    assert "already allocated" in found.message("object-rejected", "rival")

    objects = {"lost": lost, "home": manifest("v1", "Namespace", absent), "kind": definition(f"{namespace}.test")}
    assert review(either.program(PROGRAM + widget, objects=objects, options={}), status=0).findings == []


@pytest.mark.parametrize("creates", [False, True], ids=["missing", "created"])
def test_a_release_is_told_once_that_its_namespace_is_missing(current, namespace, creates):
    write_chart(current.directory / "shop", [config_map("a"), config_map("b")])
    program = "k8s.helm.v3.Release('shop', chart='./shop', namespace=absent, create_namespace=creates)"
    found = review(current.program(program, absent=f"{namespace}-absent", creates=creates), status=int(not creates))
    assert [it["code"] for it in found.findings] == ([] if creates else ["missing-object"])


def test_client_side_apply_is_tried_too(current):
    declare(current, service("odd", ports=[{"port": 700000}])).configure({"kubernetes:enableServerSideApply": "false"})
    assert review(current, status=1).found() == {("preview-failed", "odd")}


UNRENDERED = """
token = k8s.core.v1.Secret("token")
k8s.helm.v3.Release("later", chart="./later", namespace=home, create_namespace=True, values={"of": token.id})
"""


@pytest.mark.parametrize("is_near", [False, True], ids=["elsewhere", "here"])
def test_a_release_that_cannot_be_rendered_hides_only_its_namespace(current, namespace, is_near):
    write_chart(current.directory / "later", config_map())
    declare(current, secret(), using("api")).up()
    objects = {"api": using("api"), "web": using("web", "absent")}
    current.program(PROGRAM + UNRENDERED, objects=objects, options={}, home=namespace if is_near else "monitoring")
    found = review(current, status=int(not is_near))
    assert found.found("failure") == (set() if is_near else {("removed-object", "api")})
    assert found.found("warning") == (set() if is_near else {("missing-object", "web")})


@pytest.mark.containers
def test_a_releases_failed_job_counts_if_the_upgrade_waits_for_it(current, api):
    write_chart(current.directory / "shop", job("migrate", script="false"))
    program = "k8s.helm.v3.Release('shop', name='shop', chart='./shop', values={'a': a}, wait_for_jobs=waits)"
    current.program(program, a=1, waits=False).up()
    eventually(lambda: "Failed" in [it["type"] for it in api.get("Job", "migrate")["status"].get("conditions", [])])
    assert review(current.program(program, a=2, waits=False), status=0).findings == []
    assert review(current.program(program, a=2, waits=True), status=1).found() == {("failed-job", "migrate")}
    current.up(fails=True)


def test_a_review_that_cannot_be_made_does_not_pass(stack, sandbox, tmp_path):
    declare(stack, config_map())
    assert "no stack named" in review(stack, "--", "--stack", "absent", status=5).answer["error"]
    assert "only previews" in review(stack, "--destroy", "--", "--preview-only=false", status=2).text
    assert "saves nothing" in review(stack, "--", "-c", "a=b", status=2).text
    stack.env["KUBECONFIG"] = str(tmp_path / "absent")
    assert "unreachable" in review(stack, status=5).answer["error"]
    stack.program("raise ValueError('half way')")
    assert "half way" in review(stack, form="text", status=1).text


@pytest.mark.go_provider
def test_the_go_provider_does_not_pass(either):
    declare(either, config_map()).under(GO_PROVIDER)
    assert "has loaded the Go provider" in review(either, form="markdown", status=5).text


@pytest.mark.slow
def test_a_yaml_program_through_the_launcher(current):
    """The launcher finds the pinned archive in its cache."""
    checksum = hashlib.sha256(b"archive").hexdigest()
    cached = current.directory / ".home/kubernetes-provider" / checksum
    cached.mkdir(parents=True)
    (cached / NAME).symlink_to(PROVIDER)
    current.write("launcher/archives.txt", f"{PLATFORM} {checksum} file:///absent\n")
    launcher = current.directory / "launcher" / NAME
    shutil.copy(ROOT / "provider/install/launcher/launcher.sh", launcher)
    launcher.chmod(0o755)
    web = using("web", "absent")
    resources = {"web": {"type": "kubernetes:apps/v1:Deployment", "properties": {"spec": web["spec"]}}}
    plugins = {"providers": [{"name": "kubernetes", "path": "launcher"}]}
    current.write(
        "Pulumi.yaml", json.dumps({"name": "test", "runtime": "yaml", "plugins": plugins, "resources": resources})
    )
    current.env["PULUMI_HOME"] = str(current.directory / ".home")

    [finding] = review(current, "--", "--stack", "dev", by=launcher, status=1).findings
    assert finding["code"] == "missing-object" and 'will not start: Secret "absent"' in finding["message"]


def alarms(stack):
    """The warnings that a plain preview gives too are another test's."""
    found = review(stack).findings
    return [
        it["message"] for it in found if it["category"] in (*GRAVE, "warning", "revert") and it["code"] != "warning"
    ]


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(1, 1 + int(os.environ.get("TEST_SWITCH_PROGRAMS", 1))))
def test_a_generated_program_gets_no_false_finding(sandbox, current, seed):
    generate(sandbox, current, seed, edition=1, objects=24, charts=3)
    assert [it for it in alarms(current) if not DEAD_ENDS.search(it)] == []
    current.up()
    assert review(current, status=0).found(*GRAVE, "restart", "run", "revert") == set()
    assert review(current, "--destroy", status=0).found(*GRAVE) == set()
    generate(sandbox, current, seed, edition=2, objects=24, charts=3)
    found = review(current)
    # An edit may well replace a named Service, but the update then does just that.
    update = current.up()
    assert found.found("failure", "loss", "revert") == set()
    assert {it["urn"].split("::", 3)[-1] for it in found.findings if it["code"] == "deleted-first"} <= {
        name for operation, name in update.steps if operation == "delete-replaced"
    }


@pytest.mark.slow
@needs_public_sets
@pytest.mark.parametrize("name", SETS)
def test_a_public_set_gets_no_false_finding(sandbox, current, name):
    assert alarms(declare_set(sandbox, current, name)) == []
