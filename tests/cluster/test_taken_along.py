"""What goes with a Namespace, a CRD or a claim. Each `sandbox.plugin()` stands for a run of its own."""

import json

import pytest

from charts import RELEASE, hook, write_chart
from harness import RpcFailure, background, config_map, eventually, pod_template
from harness.manifests import definition, of_kind
from harness.taken_along import CLAIM, bind, claim, stays, with_metadata

ALLOWED = {"metadata": {"annotations": {"pulumi.com/allowDataLoss": "true"}}}
ALLOWING = {"PULUMI_K8S_ALLOW_DATA_LOSS": "true"}
#: Without it, the delete of a Namespace waits ten seconds for Kubernetes.
UNAWAITED = {"pulumi.com/skipAwait": "true"}


@pytest.fixture
def inner(sandbox):
    sandbox.delete_later("Namespace", name := f"{sandbox.namespace}-inner")
    return name


@pytest.fixture
def group(sandbox):
    sandbox.delete_later("CustomResourceDefinition", f"widgets.{sandbox.namespace}.test")
    return f"{sandbox.namespace}.test"


def container(name):
    return with_metadata(of_kind("v1/Namespace", name), annotations=UNAWAITED)


def secret(namespace, name="login", **metadata):
    return with_metadata(of_kind("v1/Secret", name, stringData={"a": "b"}), namespace=namespace, **metadata)


def warnings(resource):
    return "\n".join(it.text for it in resource.messages if it.severity == "warning" and not it.ephemeral)


def drop(resource, plugin):
    resource.plugin = plugin
    resource.delete()


@pytest.mark.parametrize("override", ["annotation", "variable"])
def test_a_namespace_does_not_take_along_what_others_have_made(sandbox, plugin, api, inner, override):
    resource = plugin.create(container(inner))
    api.create(with_metadata(claim(), namespace=inner), manager="kubectl-create")
    api.create(with_metadata(config_map("synced", a="1"), namespace=inner), manager="argocd-controller")
    sandbox.plugin().create(secret(inner))
    write_chart(sandbox.directory / "shop", config_map("charted"))
    assert sandbox.run("helm", "install", "shop", "./shop", "--namespace", inner).returncode == 0

    with pytest.raises(RpcFailure) as refusal:
        drop(resource, sandbox.plugin())
    for line in [
        f"{CLAIM} {inner}/data, made by hand",
        f"ConfigMap {inner}/synced, managed by Argo CD",
        f'ConfigMap {inner}/charted, part of the Helm release "{inner}/shop"',
        f"Secret {inner}/login, managed by a Pulumi resource",
        f"kubectl annotate namespace {inner} pulumi.com/allowDataLoss=true",
    ]:
        assert line in refusal.value.text
    assert stays(api, "Namespace", inner)

    if override == "annotation":
        api.patch("Namespace", inner, ALLOWED)
    drop(resource, sandbox.plugin(env=ALLOWING if override == "variable" else None))
    assert not stays(api, "Namespace", inner)


def test_a_namespace_goes_with_what_its_workloads_hooks_and_operators_left(sandbox, plugin, api, inner, group):
    resource = plugin.create(container(inner))
    template = {"metadata": {"name": "data"}, "spec": claim()["spec"]}
    spec = {"selector": {"matchLabels": {"app": "web"}}, "template": pod_template(), "volumeClaimTemplates": [template]}
    kept = secret(inner, "kept", annotations={"helm.sh/resource-policy": "keep"})
    database = of_kind("apps/v1/StatefulSet", spec=spec | {"serviceName": "web"})
    write_chart(sandbox.directory / "shop", [database, kept, hook(secret(inner, "hooked"), "pre-install")])
    shop = plugin.create({"name": "shop", "chart": "shop", "namespace": inner, "skipAwait": True}, "shop", RELEASE)
    eventually(lambda: api.get(CLAIM, "data-web-0", inner))
    api.patch(CLAIM, "data-web-0", {"metadata": {"labels": {"a": "b"}}}, inner, manager="kubectl-label")
    sandbox.own(definition(group))
    eventually(lambda: api.serves(f"{group}/v1/Widget"))
    for left in (secret(inner), of_kind(f"{group}/v1/Widget", spec={}), of_kind("coordination.k8s.io/v1/Lease")):
        api.create(with_metadata(left, namespace=inner), manager="operator")
    api.create(with_metadata(config_map("notes"), namespace=inner), manager="kubectl-create")

    destroy = sandbox.plugin()
    drop(shop, destroy)
    assert all(api.get("Secret", name, inner) for name in ("kept", "hooked"))
    drop(resource, destroy)
    assert not stays(api, "Namespace", inner) and warnings(resource) == ""


def test_a_namespace_waits_for_the_deletes_beside_it(sandbox, plugin, api, inner):
    resource, login = plugin.create(container(inner)), plugin.create(secret(inner))
    resource.plugin = login.plugin = sandbox.plugin()
    for deleting in [background(resource.delete), background(login.delete)]:
        deleting.result()
    assert not stays(api, "Namespace", inner) and warnings(resource) == ""


@pytest.mark.parametrize("apart", [False, True], ids=["one provider", "two providers"])
def test_a_namespace_that_comes_first_goes_after_its_last_resource(sandbox, plugin, api, inner, apart):
    write_chart(sandbox.directory / "shop", config_map())
    resource, login = plugin.create(container(inner)), plugin.create(secret(inner))
    shop = plugin.create({"name": "shop", "chart": "shop", "namespace": inner}, "shop", RELEASE)
    first = sandbox.plugin()
    second = sandbox.plugin().beside(first) if apart else first
    for earlier, provider in [(resource, first), (login, second)]:
        drop(earlier, provider)
        assert stays(api, "Namespace", inner)
    drop(shop, second)
    assert not stays(api, "Namespace", inner)


OWN_NAMESPACE = """
# With a dependency of its own, the Namespace is deleted before what names it as text.
base = k8s.core.v1.ConfigMap("base")
space = k8s.core.v1.Namespace("space", metadata=metadata, opts=pulumi.ResourceOptions(depends_on=[base]))
k8s.core.v1.Secret("login", metadata={"name": "login", "namespace": inner}, opts=pulumi.ResourceOptions(**options))
"""


def test_an_ordinary_destroy_finishes_one_delete_at_a_time(stack, api, inner):
    stack.program(OWN_NAMESPACE, metadata={"name": inner}, inner=inner, options={}).up()
    run = stack.destroy("--parallel", "1")
    assert run.finished.index("space") < run.finished.index("login")
    assert api.get("Namespace", inner) is None and stack.resources() == {}


def test_a_namespace_stays_for_a_protected_resource_and_is_taken_back(stack, api, inner):
    stack.program(OWN_NAMESPACE, metadata=container(inner)["metadata"], inner=inner, options={"protect": True}).up()
    run = stack.destroy("--exclude-protected")
    assert f"Secret {inner}/login, managed by a Pulumi resource" in run.warnings("space")
    assert stays(api, "Secret", "login", inner) and stays(api, "Namespace", inner)
    assert stack.preview().warnings() == ""
    stack.up()
    assert "space" in stack.resources()
    assert api.get("Namespace", inner)["metadata"]["annotations"] == UNAWAITED


def test_a_namespace_stays_for_a_retained_resource_and_for_that_of_a_stack_of_the_same_name(sandbox, stack, api, inner):
    options = {"retain_on_delete": True}
    stack.program(OWN_NAMESPACE, metadata=container(inner)["metadata"], inner=inner, options=options).up()
    sandbox.plugin().create(secret(inner, "theirs"))
    errors = stack.destroy(fails=True).errors("space")
    assert f"Secret {inner}/theirs, made by a Pulumi resource that this stack does not have" in errors
    assert f"Secret {inner}/login" in errors and "space" in stack.resources()
    assert stays(api, "Secret", "login", inner) and stays(api, "Namespace", inner)


def test_a_namespace_stays_for_a_protected_import_which_shows_no_mark(stack, api, inner):
    program = """
k8s.core.v1.Namespace("space", metadata=metadata)
for name in names:
    options = pulumi.ResourceOptions(import_=f"{inner}/{name}", protect=True)
    k8s.core.v1.ConfigMap(name, metadata={"name": name, "namespace": inner}, data={"a": "1"}, opts=options)
"""
    makers = {"by-hand": "kubectl-create", "by-script": "python"}
    stack.program(program, metadata=container(inner)["metadata"], inner=inner, names=[]).up()
    for name, manager in makers.items():
        api.create(with_metadata(config_map(name, a="1"), namespace=inner), manager=manager)
    stack.program(program, metadata=container(inner)["metadata"], inner=inner, names=list(makers)).up()
    warnings = stack.destroy("--exclude-protected").warnings("space")
    assert stays(api, "Namespace", inner) and all(f"ConfigMap {inner}/{name}" in warnings for name in makers)


def test_a_definition_that_comes_before_its_stacks_objects_goes_after_them(stack, api, group):
    program = """
base = k8s.core.v1.ConfigMap("base")
k8s.apiextensions.v1.CustomResourceDefinition(
    "kind", metadata=crd["metadata"], spec=crd["spec"], opts=pulumi.ResourceOptions(depends_on=[base])
)
k8s.apiextensions.CustomResource("db", api_version=f"{group}/v1", kind="Widget", spec={})
"""
    stack.program(program, crd=definition(group), group=group).up()
    run = stack.destroy("--parallel", "1")
    assert run.finished.index("kind") < run.finished.index("db")
    assert api.get("CustomResourceDefinition", f"widgets.{group}") is None and stack.resources() == {}


def test_a_namespace_stays_for_another_stacks_secret_and_only_its_resource_takes_it_back(sandbox, plugin, api, inner):
    manifest = with_metadata(container(inner), labels={"edition": "1"})
    resource = plugin.create(manifest).update(with_metadata(manifest, labels={"edition": "2"}))
    sandbox.plugin().create(secret(inner))
    drop(resource, sandbox.plugin())
    assert stays(api, "Namespace", inner) and f"Secret {inner}/login" in warnings(resource)
    with pytest.raises(RpcFailure, match="already exists"):
        sandbox.plugin().create(manifest, "stranger")
    assert sandbox.plugin().create(manifest).outputs["metadata"]["labels"]["edition"] == "1"


def test_what_cannot_be_listed_is_said(sandbox, plugin, api, inner, limited):
    limited.grant(["get", "delete"], ["namespaces"], everywhere=True)
    drop(resource := plugin.create(container(inner)), sandbox.plugin(limited))
    assert "is deleted without a look" in warnings(resource) and not stays(api, "Namespace", inner)


@pytest.mark.parametrize("maker", ["stack", "person", "owner", "operator"])
def test_a_definition_does_not_take_along_the_objects_of_others(sandbox, plugin, api, namespace, group, maker):
    resource, widget = plugin.create(definition(group)), of_kind(f"{group}/v1/Widget", "db", spec={})
    eventually(lambda: api.serves(f"{group}/v1/Widget"))
    if maker == "owner":
        sandbox.own(definition(group, "Shop"))
        owner = sandbox.plugin().create(of_kind(f"{group}/v1/Shop")).outputs
        reference = {"apiVersion": f"{group}/v1", "kind": "Shop", "name": "web", "uid": owner["metadata"]["uid"]}
        widget = with_metadata(widget, ownerReferences=[reference])
    if maker == "stack":
        sandbox.plugin().create(widget)
    else:
        api.create(widget, manager="kubectl-client-side-apply" if maker == "person" else "operator")

    resource.plugin = sandbox.plugin()
    if maker != "operator":
        with pytest.raises(RpcFailure, match=f"would also delete:\n    Widget {namespace}/db, "):
            resource.delete()
        assert stays(api, f"{group}/v1/Widget", "db")
        api.delete(f"{group}/v1/Widget", "db")
    resource.delete()
    assert api.get("CustomResourceDefinition", f"widgets.{group}") is None


def test_a_bound_claim_is_not_replaced_but_can_be_deleted(sandbox, plugin, api):
    resource, edit = plugin.create(claim()), claim(mode="ReadWriteMany")
    resource.plugin = sandbox.plugin()
    assert resource.diff(edit)["replaces"]
    bind(sandbox)
    with pytest.raises(RpcFailure, match="is not deleted as a side effect"):
        resource.diff(edit)
    # As for `--replace`, which asks for no diff.
    resource.check(olds={})
    with pytest.raises(RpcFailure, match="is not deleted as a side effect"):
        resource.delete()
    assert stays(api, CLAIM, "data")

    resource.plugin = sandbox.plugin(env=ALLOWING)
    assert resource.diff(edit)["replaces"]
    drop(resource, sandbox.plugin())
    assert not stays(api, CLAIM, "data")


def test_a_namespace_is_not_replaced_with_a_stateful_sets_bound_claim_in_it(sandbox, plugin, api, inner):
    resource, renamed = plugin.create(container(inner)), container(f"{inner}-2")
    api.create(with_metadata(claim(), namespace=inner), manager="kube-controller-manager")
    resource.plugin = sandbox.plugin()
    assert resource.diff(renamed)["replaces"]
    bind(sandbox, namespace=inner)
    for step in (lambda: resource.diff(renamed), resource.delete):
        pytest.raises(RpcFailure, step).match(f"would also delete:\n    {CLAIM} {inner}/data")
    assert stays(api, "Namespace", inner)
    drop(resource, sandbox.plugin())
    assert not stays(api, "Namespace", inner)


@pytest.mark.parametrize("policy", ["Delete", "Retain"])
def test_a_stateful_set_is_not_replaced_if_its_claims_would_go(sandbox, plugin, api, policy):
    spec = {
        "selector": {"matchLabels": {"app": "web"}},
        "template": pod_template(),
        "volumeClaimTemplates": [{"metadata": {"name": "data"}, "spec": claim()["spec"]}],
        "persistentVolumeClaimRetentionPolicy": {"whenDeleted": policy},
    }
    manifest = with_metadata(of_kind("apps/v1/StatefulSet"), annotations=UNAWAITED)
    resource = plugin.create(manifest | {"spec": spec | {"serviceName": "one"}})
    eventually(
        lambda: (it := api.get(CLAIM, "data-web-0")) and (policy == "Retain" or it["metadata"].get("ownerReferences"))
    )
    bind(sandbox, "data-web-0")
    edit, resource.plugin = manifest | {"spec": spec | {"serviceName": "two"}}, sandbox.plugin()
    if policy == "Retain":
        assert resource.diff(edit)["replaces"]
    else:
        with pytest.raises(RpcFailure, match=f"would also delete:\n    {CLAIM} .*/data-web-0"):
            resource.diff(edit)


@pytest.mark.parametrize(
    "chart",
    ["k8s.helm.v4.Chart(name, chart='./shop')", "k8s.helm.v3.Chart(name, k8s.helm.v3.LocalChartOpts('./shop'))"],
    ids=["v4", "v3"],
)
def test_a_chart_does_not_drop_a_bound_claim_unless_it_goes_itself(sandbox, stack, api, chart):
    write_chart(stack.directory / "shop", claim("{{ .Release.Name }}-data"))
    stack.program(chart, name="shop").up()
    bind(sandbox, "shop-data")
    write_chart(stack.directory / "shop", claim("{{ .Release.Name }}-renamed"))
    assert "is not deleted as a side effect" in stack.up(fails=True).errors() and stays(api, CLAIM, "shop-data")
    stack.program(chart, name="other").up()
    assert not stays(api, CLAIM, "shop-data")


@pytest.mark.parametrize(
    "component",
    [
        "k8s.yaml.v2.ConfigFile('app', file='base/app.yaml')",
        "k8s.yaml.ConfigFile('app', file='base/app.yaml')",
        "k8s.kustomize.v2.Directory('app', directory='overlay')",
        "k8s.kustomize.Directory('app', directory='overlay')",
    ],
)
def test_a_file_that_has_become_empty_deletes_nothing(stack, api, component):
    stack.write("base/app.yaml", json.dumps(config_map()))
    stack.write("base/kustomization.yaml", "resources: [app.yaml]")
    stack.write("overlay/kustomization.yaml", "resources: [../base]")
    stack.program(component).up()
    stack.write("base/app.yaml", "")
    assert "is empty" in stack.up(fails=True).errors() and api.get("ConfigMap", "settings")
    stack.write("base/app.yaml", "# Nothing is left.\n")
    stack.up()
    assert api.get("ConfigMap", "settings") is None


def test_a_delete_is_refused_if_the_providers_cannot_hear_each_other(sandbox, api, inner):
    broken = {"TMPDIR": sandbox.directory / "absent"}
    run = sandbox.plugin(env=broken)
    resource = run.create(container(inner))
    with pytest.raises(RpcFailure, match="cannot hear each other"):
        resource.delete()
    assert stays(api, "Namespace", inner)
    drop(resource, sandbox.plugin(env=broken | ALLOWING))
    assert not stays(api, "Namespace", inner)


def test_what_a_killed_provider_has_declared_still_counts(sandbox, plugin, api):
    old, run = plugin.create(config_map(), "old"), sandbox.plugin()
    new = sandbox.plugin().beside(run).resource(config_map(), "new")
    new.id = old.id
    new.refresh().diff()
    new.plugin.process.kill()
    new.plugin.process.wait()
    drop(old, run)
    assert api.get("ConfigMap", "settings")


@pytest.mark.parametrize("route", ["object", "release"])
def test_a_namespace_is_refused_for_what_shows_another_stacks_name(sandbox, plugin, api, inner, route):
    resource = plugin.create(container(inner))
    write_chart(sandbox.directory / "shop", config_map())
    given = (secret(inner),) if route == "object" else ({"chart": "shop", "namespace": inner}, "shop", RELEASE)
    theirs = sandbox.plugin().resource(*given)
    theirs.urn = theirs.urn.replace(":dev::", ":prod::")
    theirs.create()
    with pytest.raises(RpcFailure, match="is not deleted, because"):
        resource.delete()
    theirs.delete()
    resource.delete()
    assert not stays(api, "Namespace", inner)


def test_an_imported_namespace_stays_for_what_may_have_been_imported_with_it(plugin, api, inner):
    imported = [plugin.resource(it) for it in (container(inner), with_metadata(config_map(a="1"), namespace=inner))]
    for resource, id in zip(imported, (inner, f"{inner}/settings"), strict=True):
        api.create(resource.program, manager="kubectl-create")
        resource.id = id
        resource.refresh()
    for resource in imported:
        assert stays(api, "Namespace", inner)
        resource.delete()
    assert not stays(api, "Namespace", inner)
