"""Where a Release does better than Helm, or must not fall behind it."""

import base64
import json
import time

import pytest

from charts import BOTH_HELMS, HELMS, RELEASE, FileServer, hook, job, write_chart, write_files
from charts.releases import (
    SETTINGS,
    decoded,
    encoded,
    history,
    inputs,
    is_due,
    mode,
    records,
    release,
    run_helm,
    said,
    unschedulable,
)
from harness import RpcFailure, background, config_map, deployment, eventually, service
from harness.manifests import definition, of_kind
from harness.paths import CURRENT_PULUMI
from harness.plugin import urn
from harness.relay import refuse

HEADLESS = "kind: Service\nmetadata: {name: web}\nspec: {ports: [{port: 80}]}\n"
KEEP = {"helm.sh/resource-policy": "keep"}
HOLD = {"metadata": {"finalizers": ["example.com/hold"]}}
LET_GO = {"metadata": {"finalizers": None}}


@pytest.fixture
def chart(sandbox):
    return sandbox.directory / "chart"


@pytest.fixture
def group(sandbox):
    sandbox.delete_later("CustomResourceDefinition", f"widgets.{sandbox.namespace}.test")
    return f"{sandbox.namespace}.test"


def script(sandbox, name, text):
    (write_files(sandbox.directory, {name: f"#!/bin/sh\n{text}\n"}) / name).chmod(0o755)
    return f"./{name}"


def annotated(manifest, annotations):
    return manifest | {"metadata": manifest["metadata"] | {"annotations": annotations}}


def writes(sandbox):
    found = [it for it in sandbox.deployer.requests() if it.writes]
    sandbox.deployer.forget_requests()
    return found


@pytest.mark.parametrize("end", ["failed", "killed"])
def test_what_a_bad_revision_wrote_leaves_with_it(sandbox, api, chart, end):
    write_chart(chart, deployment(replicas=0))
    shop = release(sandbox).create()
    write_chart(chart, [unschedulable(), config_map("added")])
    bad = background(shop.update, timeout=2 if end == "failed" else 600)
    eventually(lambda: api.get("Deployment", "web")["spec"]["replicas"])
    if end == "killed":
        shop.plugin.process.kill()
    assert bad.exception() and api.get("ConfigMap", "added")

    write_chart(chart, deployment(replicas=0))
    shop.plugin = sandbox.plugin()
    assert is_due(shop)
    shop.preview()
    assert "- ConfigMap added" in said(shop) and "nodeSelector" in said(shop)
    shop.update()
    assert "nodeSelector" not in api.get("Deployment", "web")["spec"]["template"]["spec"]
    assert not api.get("ConfigMap", "added") and not is_due(shop)


def test_an_uninstall_takes_what_a_failed_revision_left_and_nothing_that_it_only_named(sandbox, api, chart):
    write_chart(chart, config_map("first"))
    shop = release(sandbox).create()
    refused = hook(config_map("bad", **{"no key": "x"}), "pre-upgrade")
    for templates in ([config_map("second"), of_kind("v1/Service", "Bad_Name")], [config_map("third"), refused]):
        write_chart(chart, templates)
        with pytest.raises(RpcFailure):
            shop.update()
    api.create(config_map("third"))
    shop.delete()
    assert [name for name in ("first", "second", "third") if api.get("ConfigMap", name)] == ["third"]


def test_diff_reads_the_records_of_a_namespace_once_and_only_their_metadata(sandbox, api, chart, relay):
    write_chart(chart, config_map("{{ .Release.Name }}"))
    names, plugin = ["same", "gone", "ahead", "failed"], sandbox.plugin()
    apps = [plugin.create(inputs(name=name), name, RELEASE) for name in names]
    run_helm(sandbox, "uninstall", "gone")
    run_helm(sandbox, "upgrade", "ahead", "./chart")
    api.patch("Secret", "sh.helm.release.v1.failed.v1", {"metadata": {"labels": {"status": "failed"}}})
    plugin = sandbox.plugin(env=relay.env)
    for app in apps:
        app.plugin = plugin
    assert [is_due(app) for app in apps] == [False, True, True, True]
    assert len(relay.seen("GET", "/secrets")) == 1


@pytest.mark.parametrize("engine", ["oldest", pytest.param("current", marks=pytest.mark.slow)])
def test_a_refresh_shows_drift_and_the_next_update_undoes_it(sandbox, api, stack, engine):
    write_chart(stack.directory / "chart", SETTINGS)
    stack = stack.use(CURRENT_PULUMI) if engine == "current" else stack
    stack.program('k8s.helm.v3.Release("shop", name="shop", chart="./chart")').up()
    stack.refresh("--expect-no-changes")
    api.patch("ConfigMap", "settings", {"data": {"mode": "by-hand", "own": "x"}}, manager="kubectl-edit")
    assert "data.mode" in stack.refresh("--expect-no-changes", fails=True).output
    assert ("update", "shop") in stack.up("--refresh").steps
    assert api.get("ConfigMap", "settings")["data"] == {"mode": "none", "own": "x"} and history(api) == ["deployed"]
    stack.up("--refresh", "--expect-no-changes")


@BOTH_HELMS
def test_the_preview_shows_what_is_applied(sandbox, api, chart, helm):
    asks = '{{ .Capabilities.APIVersions.Has "policy/v1beta1" }}'
    write_chart(
        chart,
        config_map(mode="{{ .Values.mode }}", old="is-" + asks, own="{{ .Values.own }}"),
        {"values.yaml": {"mode": "a"}},
    )
    shop = release(sandbox, helm, reuseValues=True, values={"own": "one"}).create()
    write_files(chart, {"values.yaml": {"mode": "b"}})
    program = shop.program | {"values": {"own": "two"}}
    shop.preview(program)
    shop.update(program)
    assert (
        said(shop)
        == f'Objects of the release "{sandbox.namespace}/shop":\n~ ConfigMap settings\n    ~ data.own: one => two'
    )
    assert api.get("ConfigMap", "settings")["data"] == {"mode": "a", "old": "is-false", "own": "two"}


@BOTH_HELMS
def test_a_chart_sees_its_own_crds_in_the_preview_and_in_the_install(sandbox, api, chart, group, helm):
    widget = json.dumps(of_kind(f"{group}/v1/Widget"))
    template = f'{{{{ if .Capabilities.APIVersions.Has "{group}/v1/Widget" }}}}{widget}{{{{ end }}}}'
    write_chart(chart, template, {"crds/widget.yaml": definition(group)})
    shop = release(sandbox, helm, skipAwait=True)
    shop.preview()
    assert "+ Widget web" in said(shop) and not writes(sandbox)
    shop.create()
    assert eventually(lambda: api.serves(f"{group}/v1/Widget")) and api.get(f"{group}/v1/Widget", "web")


def test_a_crd_that_is_served_late_is_waited_for_even_with_skip_await(sandbox, api, chart, group, relay):
    """As with several API servers, each of which takes its time."""
    write_chart(chart, of_kind(f"{group}/v1/Widget"), {"crds/widget.yaml": definition(group)})
    served = []

    def choose(exchange):
        if exchange.method == "POST" and "customresourcedefinitions" in exchange.path:
            served.append(time.monotonic() + 3)
        is_early = f"/apis/{group}" in exchange.path and (not served or time.monotonic() < served[0])
        return refuse(404, "NotFound") if is_early else None

    relay.choose = choose
    release(sandbox, relay.env, skipAwait=True).create()
    assert time.monotonic() > served[0] and eventually(lambda: api.serves(f"{group}/v1/Widget"))
    assert api.get(f"{group}/v1/Widget", "web")


def test_an_object_that_a_resource_declares_stays_whatever_became_of_its_policy(sandbox, api, chart):
    write_chart(chart, [annotated(config_map(), KEEP), config_map("other")])
    plugin = sandbox.plugin(upsertExistingObjects=True)
    shop = plugin.create(inputs(), "shop", RELEASE)
    plugin.create(config_map(), "settings")
    api.patch("ConfigMap", "settings", {"metadata": {"annotations": dict.fromkeys(KEEP)}})
    write_chart(chart, config_map("other"))
    shop.update()
    assert api.get("ConfigMap", "settings")


def test_keep_counts_on_the_live_object_too(sandbox, api, chart):
    write_chart(chart, [config_map(), config_map("other")])
    shop = release(sandbox).create()
    api.patch("ConfigMap", "settings", {"metadata": {"annotations": KEEP}})
    shop.delete()
    assert api.get("ConfigMap", "settings") and not api.get("ConfigMap", "other") and not records(api)


def test_a_destroy_fails_until_the_object_has_gone_and_runs_its_hook_once(sandbox, api, chart):
    write_chart(chart, [config_map(), hook(config_map("farewell"), "pre-delete")])
    shop = release(sandbox).create()
    api.patch("ConfigMap", "settings", HOLD)
    hooks = set()
    for _ in range(2):
        with pytest.raises(RpcFailure, match="(?s)not all of its objects have gone.*example.com/hold"):
            shop.delete(timeout=1)
        hooks.add(api.get("ConfigMap", "farewell")["metadata"]["uid"])
    assert is_due(shop)
    api.patch("ConfigMap", "settings", LET_GO)
    shop.delete()
    assert not records(api) and api.get("ConfigMap", "farewell")["metadata"]["uid"] == hooks.pop() and not hooks


def test_a_webhook_and_what_needs_its_operator_go_before_the_rest(sandbox, api, chart, group):
    kind, widget = "admissionregistration.k8s.io/v1/ValidatingWebhookConfiguration", f"{group}/v1/Widget"
    webhook = {
        "name": "guard.example.com",
        "clientConfig": {"service": {"namespace": sandbox.namespace, "name": "web"}},
        "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": sandbox.namespace}},
        "rules": [{"apiGroups": [""], "apiVersions": ["v1"], "operations": ["DELETE"], "resources": ["configmaps"]}],
        "admissionReviewVersions": ["v1"],
        "sideEffects": "None",
    }
    sandbox.delete_later(kind, sandbox.namespace)
    objects = [config_map(), service(), deployment(replicas=0), of_kind(kind, sandbox.namespace, webhooks=[webhook])]
    write_chart(chart, [*objects, of_kind(widget)], {"crds/widget.yaml": definition(group)})
    shop = release(sandbox, skipAwait=True).create()
    shop.update(inputs())
    eventually(lambda: api.serves(widget))
    api.patch(widget, "web", HOLD)
    deleting = background(shop.delete)
    shop.wait_for_message("example.com/hold")
    assert api.get("Deployment", "web") and not api.get(kind, sandbox.namespace)
    api.patch(widget, "web", LET_GO)
    deleting.result()
    assert not api.get("ConfigMap", "settings")


@pytest.mark.parametrize(
    ("code", "message"),
    [
        (500, 'Internal error occurred: failed calling webhook "a.b"'),
        (409, 'Operation cannot be fulfilled on resourcequotas "budget": the object has been modified'),
    ],
)
def test_a_write_has_the_patience_that_any_object_has(sandbox, api, chart, relay, code, message):
    write_chart(chart, SETTINGS)
    status = {"apiVersion": "v1", "kind": "Status", "code": code, "message": message}
    relay.on("POST", "/configmaps", lambda exchange: exchange.answer(code, status), times=3)
    release(sandbox, relay.env).create()
    assert not relay.unspent and mode(api) == "none"


def test_a_release_that_helm_4_has_applied_is_upgraded_over_a_hand_edit(sandbox, api, chart, kubectl):
    write_chart(chart, [deployment(replicas=0, args=["a"]), SETTINGS])
    run_helm(sandbox, "install", "shop", "./chart", env=HELMS[4])
    assert decoded(records(api)[0])["apply_method"] == "ssa"
    kubectl("scale", "deployment/web", "--replicas=1")
    write_chart(chart, deployment(replicas=0))
    sandbox.plugin(env=HELMS[4], upsertExistingObjects=True).create(inputs(), "shop", RELEASE)
    spec = api.get("Deployment", "web")["spec"]
    assert spec["replicas"] == 0 and "args" not in spec["template"]["spec"]["containers"][0]
    assert not api.get("ConfigMap", "settings")
    run_helm(sandbox, "upgrade", "shop", "./chart", env=HELMS[4])


@BOTH_HELMS
def test_a_post_renderer_gets_what_helm_3_gives_it_and_its_error_is_shown(sandbox, chart, helm):
    account = of_kind("v1/ServiceAccount")
    write_chart(
        chart, [account, hook(account, "pre-install", delete="hook-succeeded")], {"templates/b.yaml": "\n# x\n\n"}
    )
    saving = script(sandbox, "save", "tee given")
    run_helm(sandbox, "template", "shop", "./chart", f"--post-renderer={saving}", env=HELMS[3])
    expected = (sandbox.directory / "given").read_text()
    (sandbox.directory / "given").unlink()
    shop = release(sandbox, helm, postrender=saving).create()
    assert (sandbox.directory / "given").read_text() == expected and not is_due(shop)

    script(sandbox, "save", "echo no kustomization here >&2; exit 1")
    assert is_due(shop)
    with pytest.raises(RpcFailure, match="the post-renderer failed: no kustomization here"):
        shop.update()


@BOTH_HELMS
def test_a_stray_field_in_a_delete_hook_is_no_obstacle(sandbox, api, chart, helm):
    write_chart(chart, [SETTINGS, hook(config_map("farewell") | {"stray": 1}, "pre-delete")])
    release(sandbox, helm).create().delete()
    assert api.get("ConfigMap", "farewell") and not records(api)


MALFORMED = {
    "no apiVersion": (HEADLESS, {}, "apiVersion not set"),
    "a computed separator": ('{{ b64dec "LS0t" }}\n' + HEADLESS, {}, "apiVersion not set"),
    "in a hook": (
        HEADLESS.replace("web}", "web, annotations: {helm.sh/hook: 'post-install,post-upgrade'}}"),
        {},
        "apiVersion not set",
    ),
    "from a post-renderer": ("apiVersion: v1\n" + HEADLESS, {"postrender": "./behead"}, "apiVersion not set"),
    "in a list": ({"apiVersion": "v1", "kind": "List", "items": [of_kind("v1/ConfigMap", dta={"a": "b"})]}, {}, "dta"),
    "a label that is a number": (config_map("b") | {"metadata": {"name": "b", "labels": {"a": 1}}}, {}, "labels"),
    "an unknown kind": (of_kind("nowhere.test/v1/Widget"), {}, 'no matches for kind "Widget"'),
    "someone else's object": (config_map("kube-root-ca.crt"), {}, "cannot be imported into the current release"),
}


@pytest.mark.parametrize(("template", "given", "complaint"), MALFORMED.values(), ids=MALFORMED)
def test_a_chart_that_cannot_be_applied_is_refused_before_any_write(sandbox, api, chart, template, given, complaint):
    eventually(lambda: api.get("ConfigMap", "kube-root-ca.crt"))
    script(sandbox, "behead", "grep -v ^apiVersion")
    write_chart(sandbox.directory / "good", SETTINGS)
    write_chart(chart, SETTINGS, {"templates/second.yaml": template})
    with pytest.raises(RpcFailure, match=complaint):
        release(sandbox, **given).create()
    assert not writes(sandbox)
    shop = release(sandbox, chart="./good").create()
    assert writes(sandbox)
    with pytest.raises(RpcFailure, match=complaint):
        shop.update(inputs(**given))
    assert not writes(sandbox)


def test_a_release_that_was_left_half_installed_can_be_destroyed(sandbox, api, chart):
    write_chart(chart, SETTINGS)
    shop, [record] = release(sandbox).create(), records(api)
    stored = decoded(record)
    stored["manifest"] += f"---\n{HEADLESS}"
    api.patch("Secret", record["metadata"]["name"], {"data": {"release": encoded(stored)}})
    shop.delete()
    assert not api.get("ConfigMap", "settings") and not records(api)


def test_an_upgrade_gets_past_a_version_that_is_no_longer_served(sandbox, api, chart, group):
    crd = definition(group)
    [first] = crd["spec"]["versions"]
    second = first | {"name": "v2", "storage": False}
    api.apply(crd)
    eventually(lambda: api.serves(f"{group}/v1/Widget"))
    write_chart(chart, [of_kind(f"{group}/v1/Widget", name, spec={"size": 1}) for name in ("web", "dropped")])
    shop = release(sandbox).create()
    api.apply(crd | {"spec": crd["spec"] | {"versions": [first | {"served": False}, second]}})
    eventually(lambda: f"{group}/v1\n" not in sandbox.run("kubectl", "api-versions").stdout)
    eventually(lambda: api.serves(f"{group}/v2/Widget"))
    write_chart(chart, of_kind(f"{group}/v2/Widget", spec={"size": 2}))
    shop.plugin = sandbox.plugin()
    shop.update()
    assert [it["spec"] for it in api.list(f"{group}/v2/Widget")] == [{"size": 2}]


def test_create_namespace_needs_no_right_where_the_namespace_exists(sandbox, api, chart, limited):
    write_chart(chart, SETTINGS)
    limited.grant(["*"], ["secrets", "configmaps"])
    limited.grant(["get"], ["namespaces"])
    sandbox.plugin(limited).create(inputs(createNamespace=True), "shop", RELEASE)
    assert mode(api) == "none"


def test_a_long_history_is_read_only_as_metadata(sandbox, api, chart, relay):
    write_chart(chart, SETTINGS)
    shop = release(sandbox).create()
    [record], junk = records(api), base64.b64encode(b"never read").decode()
    api.delete("Secret", record["metadata"]["name"])
    for revision in range(1, 31):
        is_last = revision == 30
        labels = record["metadata"]["labels"] | {
            "version": str(revision),
            "status": "deployed" if is_last else "superseded",
        }
        data = encoded(decoded(record) | {"version": revision}) if is_last else junk
        metadata = {"name": f"sh.helm.release.v1.shop.v{revision}", "labels": labels}
        api.create(of_kind("v1/Secret", type=record["type"], data={"release": data}) | {"metadata": metadata})
    shop.plugin = sandbox.plugin(env=relay.env)
    shop.delete()
    lists = [it for it in relay.seen("GET", "/secrets") if "/secrets/" not in it.path]
    assert lists and all("PartialObjectMetadataList" in it.accept for it in lists)
    assert len(relay.seen("GET", "/secrets/")) == 1 and not records(api)


@pytest.mark.parametrize("source", ["repository", "url"])
def test_a_chart_is_known_by_its_content_and_needs_no_cached_index(sandbox, api, chart, source):
    server = sandbox.enter_context(FileServer())
    write_files(
        sandbox.directory,
        {".config/helm/repositories.yaml": {"repositories": [{"name": "other", "url": "http://127.0.0.1:1"}]}},
    )
    given = {"chart": "shop", "version": "1.0.0", "repositoryOpts": {"repo": server.url}}
    given = given if source == "repository" else {"chart": f"{server.url}/shop-1.0.0.tgz"}
    server.publish(write_chart(chart, config_map(mode="one")))
    shop = release(sandbox, **given).create()
    shop.plugin = sandbox.plugin()
    assert not is_due(shop)
    server.publish(write_chart(chart, config_map(mode="two")))
    shop.plugin = sandbox.plugin()
    assert is_due(shop) and mode(shop.update() and api) == "two"


@BOTH_HELMS
def test_a_dependency_is_never_of_another_version_than_the_chart_asks_for(sandbox, api, chart, helm):
    def publish(version, wanted):
        write_chart(sandbox.directory / "db", config_map(mode=version), name="db", version=version)
        write_chart(chart, "", dependencies=[{"name": "db", "version": wanted, "repository": "file://../db"}])

    publish("1.0.0", "1.x")
    shop = release(sandbox, helm, dependencyUpdate=True).create()
    publish("2.0.0", "2.0.0")
    for operation in (shop.preview, shop.update):
        with pytest.raises(RpcFailure, match="(?s)another version of db.*dependencyUpdate"):
            operation(inputs(values={"a": 1}))
    shop.update(inputs(dependencyUpdate=True))
    assert mode(api) == "2.0.0"


def test_an_input_that_cannot_change_the_release_only_rewrites_the_state(sandbox, api, chart):
    write_chart(chart, [SETTINGS, hook(config_map("hook"), "pre-upgrade")])
    shop = release(sandbox, repositoryOpts={"password": "first-one"}).create()
    chart.rename(sandbox.directory / "moved")
    assert writes(sandbox)
    program = inputs(chart="./moved", repositoryOpts={"password": "second-one"}, timeout=60)
    assert is_due(shop, program) and not is_due(shop.update(program))
    assert not writes(sandbox) and shop.outputs["chart"] == "./moved" and shop.outputs["status"]["revision"] == 1


@pytest.mark.parametrize("env", [{}, {"PULUMI_K8S_REMOVE_RELEASE_DRIFT": "true"}], ids=["default", "opted in"])
def test_a_password_that_the_chart_looks_up_may_be_rotated(sandbox, api, chart, env):
    found = '(lookup "v1" "Secret" .Release.Namespace "login" | dig "data" "password" (randAlpha 9 | b64enc))'
    secret = "apiVersion: v1\nkind: Secret\nmetadata: {name: login}\ndata:\n  user: YWRh\n  password: {{" + found + "}}"
    write_chart(chart, secret)
    shop = release(sandbox, env).create()
    api.patch("Secret", "login", {"data": {"password": "cm90YXRlZA=="}}, manager="vault")
    assert not is_due(shop.refresh()) and not said(shop)
    api.patch("Secret", "login", {"data": {"user": "ZXZl"}}, manager="kubectl-edit")
    assert is_due(shop.refresh()) and not is_due(shop.update())
    assert api.get("Secret", "login")["data"] == {"user": "YWRh", "password": "cm90YXRlZA=="}


@pytest.mark.parametrize("refreshes", [False, True], ids=["at once", "after a refresh"])
def test_with_remove_release_drift_values_that_were_set_by_hand_go(sandbox, api, chart, refreshes):
    write_chart(chart, SETTINGS)
    shop = release(sandbox, {"PULUMI_K8S_REMOVE_RELEASE_DRIFT": "true"}).create()
    run_helm(sandbox, "upgrade", "shop", "./chart", "--set", "mode=by-hand")
    assert is_due(shop.refresh() if refreshes else shop) and not is_due(shop.update())
    assert mode(api) == "none"


def test_what_ignore_changes_leaves_to_others_stays_at_their_revision(sandbox, api, chart):
    write_chart(chart, SETTINGS)
    shop = release(sandbox, values={"mode": "own"}).create()
    run_helm(sandbox, "upgrade", "shop", "./chart", "--set", "mode=by-hand")
    shop.update(ignoreChanges=["values"])
    assert mode(api) == "by-hand" and shop.outputs["status"]["revision"] == 2


def test_an_update_refuses_a_release_or_an_object_that_is_someone_elses_by_now(sandbox, api, chart):
    write_chart(chart, SETTINGS)
    shop, plugin = release(sandbox).create(), sandbox.plugin()
    heir = plugin.create(inputs(name="heir", takeOwnership=True, values={"mode": "heir"}), "heir", RELEASE)
    with pytest.raises(RpcFailure, match=f'the Helm release "{heir.id}" manages it'):
        shop.update(inputs(values={"mode": "two"}))
    assert mode(api) == "heir"

    run_helm(sandbox, "uninstall", "heir", "shop")
    theirs = release(sandbox, values={"mode": "theirs"})
    theirs.urn = urn(RELEASE, "shop").replace("urn:pulumi:", "urn:pulumi:other-")
    theirs.create()
    with pytest.raises(RpcFailure, match='"shop" of another stack has installed'):
        shop.update(inputs(values={"mode": "two"}))
    assert mode(api) == "theirs"


def test_a_misspelt_field_and_one_that_a_stale_crd_lacks_are_refused_before_the_write(sandbox, api, chart, group):
    def write(rule, **spec):
        fields = {"type": "object", "properties": {key: {"type": "integer"} for key in spec}}
        crd = definition(group, schema={"type": "object", "properties": {"spec": fields}})
        policy = of_kind("networking.k8s.io/v1/NetworkPolicy", spec={"podSelector": {}, "ingress": [rule]})
        write_chart(chart, [policy, of_kind(f"{group}/v1/Widget", spec=spec)], {"crds/widget.yaml": crd})

    sound = {"from": [{"podSelector": {}}]}
    write(sound | {"colour": "stray"}, size=1)
    shop = release(sandbox).create()
    assert "colour" in said(shop) and writes(sandbox)
    for rule, spec, complaint in [({"form": sound["from"]}, {}, "form"), (sound, {"shape": 1}, "upgradeHelmCrds")]:
        write(rule, size=1, **spec)
        with pytest.raises(RpcFailure, match=f"(?s)would drop part of it.*{complaint}"):
            shop.update()
        assert not writes(sandbox)
    shop.plugin = sandbox.plugin(upgradeHelmCrds=True)
    shop.update()
    assert eventually(lambda: api.serves(f"{group}/v1/Widget"))
    assert api.get(f"{group}/v1/Widget", "web")["spec"] == {"size": 1, "shape": 1}


def test_a_count_that_leaves_the_chart_is_kept_for_an_autoscaler(sandbox, api, chart):
    web = deployment(replicas=3)
    web["spec"]["paused"] = True
    write_chart(chart, web)
    shop = release(sandbox, skipAwait=True).create()
    del web["spec"]["replicas"]
    write_chart(chart, web)
    shop.update()
    assert api.get("Deployment", "web")["spec"]["replicas"] == 3


@pytest.mark.containers
def test_the_pod_of_a_bad_revision_of_a_stateful_set_is_replaced(sandbox, chart):
    web = deployment(image="{{ .Values.image }}")["spec"]
    spec = {"serviceName": "web", "selector": web["selector"], "template": web["template"]}
    write_chart(chart, of_kind("apps/v1/StatefulSet", spec=spec))
    shop = release(sandbox, values={"image": "localhost/UPPER:1"})
    with pytest.raises(RpcFailure, match="localhost/UPPER:1"):
        shop.create()
    shop.update(inputs(values={"image": "localhost/web:1"}, timeout=100))


@pytest.mark.parametrize("is_install", [True, False], ids=["install", "upgrade"])
def test_atomic_deletes_what_the_revision_has_created_and_not_what_it_has_adopted(sandbox, api, chart, is_install):
    write_chart(chart, config_map("first"))
    shop = release(sandbox) if is_install else release(sandbox).create()
    api.create(config_map("theirs"))
    write_chart(chart, [config_map("theirs"), config_map("added"), unschedulable()])
    with pytest.raises(RpcFailure, match="It was uninstalled" if is_install else "It was rolled back"):
        shop.update(inputs(atomic=True, takeOwnership=True, timeout=2))
    assert api.get("ConfigMap", "theirs") and not api.get("ConfigMap", "added")


def test_a_bound_claim_of_a_failed_revision_stays_and_lets_the_release_go_back(sandbox, api, chart):
    spec = {"accessModes": ["ReadWriteOnce"], "storageClassName": sandbox.namespace}
    volume = spec | {"capacity": {"storage": "1Mi"}, "hostPath": {"path": "/tmp"}}
    sandbox.own(of_kind("v1/PersistentVolume", sandbox.namespace, spec=volume))
    claim = of_kind("v1/PersistentVolumeClaim", "data", spec=spec | {"resources": {"requests": {"storage": "1Mi"}}})
    write_chart(chart, SETTINGS)
    shop = release(sandbox).create()
    write_chart(chart, [SETTINGS, claim, unschedulable()])
    with pytest.raises(RpcFailure):
        shop.update(timeout=1)
    eventually(lambda: api.get("PersistentVolumeClaim", "data")["status"]["phase"] == "Bound")
    write_chart(chart, SETTINGS)
    shop.update()
    assert "deletionTimestamp" not in api.get("PersistentVolumeClaim", "data")["metadata"]
    assert "data could go with it" in said(shop) and not api.get("Deployment", "web")


def test_a_refusal_does_not_show_what_a_secret_of_the_chart_holds(sandbox, chart):
    login = of_kind("v1/Secret", "login", stringData={"password": "battery-staple"})
    write_chart(chart, login)
    shop = release(sandbox).create()
    write_chart(chart, login | {"immutable": "perhaps"})
    with pytest.raises(RpcFailure, match="Secret .*login was not updated") as failure:
        shop.update()
    assert not any(it in failure.value.text for it in ("battery-staple", "YmF0dGVyeS1zdGFwbGU"))


def test_hooks_that_have_succeeded_go_when_a_later_one_fails(sandbox, api, chart):
    """As in Helm 3.20."""
    late = job("late")
    late["spec"]["suspend"] = True
    write_chart(chart, [hook(config_map("early"), "pre-install", -1, "hook-succeeded"), hook(late, "pre-install")])
    with pytest.raises(RpcFailure, match="a pre-install hook timed out after 1s"):
        release(sandbox, timeout=1).create()
    assert not api.get("ConfigMap", "early") and api.get("Job", "late")
