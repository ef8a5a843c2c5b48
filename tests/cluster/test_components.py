"""Each manifest, kustomization and chart resource through its whole life, with the real engine and SDK."""

import pytest

from charts import HELMS, hook, job, write_chart, write_files
from harness import config_map, deployment, eventually, service
from harness.manifests import definition
from harness.public_sets import SETS, declare_set, make_way, needs_public_sets

PROGRAM = """
values = {"mode": mode, "password": pulumi.Output.secret("correct-horse")}
k8s.yaml.v2.ConfigFile("file", file="file.yaml")
k8s.yaml.v2.ConfigGroup("group", files=["group/*.yaml"])
k8s.kustomize.v2.Directory("directory", directory="directory")
chart = k8s.helm.v4.Chart("chart", chart="./chart", values=values)
release = k8s.helm.v3.Release("release", chart="./chart", values=values)
k8s.yaml.ConfigFile("old-file", file="old-file.yaml")
k8s.kustomize.Directory("old-directory", directory="old-directory")
k8s.helm.v3.Chart("old-chart", k8s.helm.v3.LocalChartOpts(path="./chart", values={"mode": mode, "password": "x"}))
pulumi.export("names", chart.resources.apply(lambda children: [child.metadata.name for child in children]))
pulumi.export("revision", release.status.revision)
"""


def names(api, kind):
    return {it["metadata"]["name"] for it in api.list(kind)} - {"kube-root-ca.crt"}


def test_every_resource_through_preview_up_change_refresh_and_destroy(stack, api):
    def program(mode):
        files = {f"{name}.yaml": config_map(name, mode=mode) for name in ("file", "old-file")}
        files["group/a.yaml"] = config_map("group", mode=mode)
        for name in ("directory", "old-directory"):
            files |= {
                f"{name}/kustomization.yaml": "resources: [a.yaml]",
                f"{name}/a.yaml": config_map(name, mode=mode),
            }
        write_files(stack.directory, files)
        stack.program(PROGRAM, mode=mode)

    def modes():
        return [it["data"]["mode"] for it in api.list("ConfigMap") if "mode" in it["data"]]

    template = config_map("{{ .Release.Name }}", mode="{{ .Values.mode }}", url="db://{{ .Values.password }}")
    write_chart(stack.directory / "chart", template)
    program("one")
    preview = stack.preview()
    assert "+ ConfigMap release-" in preview.output and not names(api, "ConfigMap")
    assert stack.up().changes == preview.changes
    assert modes() == ["one"] * 8
    assert stack.outputs() == {"names": ["chart"], "revision": 1}
    assert "correct-horse" not in stack.checkpoint.read_text()

    program("two")
    stack.up()
    assert modes() == ["two"] * 8 and stack.outputs()["revision"] == 2

    for name in names(api, "ConfigMap"):
        api.delete("ConfigMap", name)
    stack.refresh()
    stack.up()
    assert modes() == ["two"] * 8
    stack.preview("--expect-no-changes")

    stack.destroy()
    assert not names(api, "ConfigMap") and not names(api, "Secret")


def test_crds_lists_and_generated_names_in_one_update(sandbox, api):
    stack = sandbox.stack(env=HELMS[3]).configure({"kubernetes:namespace": "default"})
    for version in ("v3", "v4"):
        crd = definition(f"{version}.{sandbox.namespace}.example.com")
        crd["status"] = {"acceptedNames": {"kind": "", "plural": ""}, "conditions": [], "storedVersions": []}
        sandbox.delete_later("CustomResourceDefinition", crd["metadata"]["name"])
        widget = {"apiVersion": f"{crd['spec']['group']}/v1", "kind": "Widget", "metadata": {"name": "first"}}
        listed = {"apiVersion": "v1", "kind": "List", "items": [config_map(f"listed-{version}")]}
        nameless = [config_map(None, n=n) | {"metadata": {"generateName": f"run-{version}-"}} for n in "12"]
        write_chart(stack.directory / version, [widget, listed, *nameless], {"crds/crd.yaml": crd})
    stack.program(
        """
        k8s.helm.v3.Chart("old", k8s.helm.v3.LocalChartOpts(path="v3", namespace=namespace))
        k8s.helm.v4.Chart("new", chart="v4", namespace=namespace)
        """,
        namespace=sandbox.namespace,
    )
    stack.preview()
    stack.up()
    found = names(api, "ConfigMap")
    assert {"listed-v3", "listed-v4"} < found and sum(name.startswith("run-v") for name in found) == 4
    assert all(api.get(f"{version}.{sandbox.namespace}.example.com/v1/Widget", "first") for version in ("v3", "v4"))
    stack.up("--expect-no-changes")


def test_a_custom_object_keeps_its_identity_once_its_scope_is_known(sandbox, stack, api):
    group = f"{sandbox.namespace}.example.com"
    crds = [definition(group), definition(group, "Region")]
    crds[1]["spec"]["scope"] = "Cluster"
    objects = [
        {"apiVersion": f"{group}/v1", "kind": kind, "metadata": {"name": "first"}} for kind in ("Widget", "Region")
    ]
    stack.program("k8s.yaml.v2.ConfigGroup('app', objs=objects)", objects=objects)

    # As when another tool installs the CRDs while the update runs.
    first = stack.start("up")
    first.wait_for_message("Unable to determine whether the following kinds are namespaced")
    for crd in crds:
        sandbox.own(crd)
    first.finish()
    before = [api.get(f"{group}/v1/{kind}", "first")["metadata"]["uid"] for kind in ("Widget", "Region")]

    assert {operation for operation, _ in stack.up().steps} <= {"update"}
    assert [api.get(f"{group}/v1/{kind}", "first")["metadata"]["uid"] for kind in ("Widget", "Region")] == before
    assert set(stack.resources()) == {"app", f"app:{sandbox.namespace}/first", "app:first"}


@pytest.mark.containers
def test_included_hooks_run_around_the_objects_and_again_when_they_change(stack, api):
    def write(script):
        hooks = [hook(job("before", script=script), "pre-install,pre-upgrade"), hook(job("after"), "post-install")]
        write_chart(stack.directory / "chart", [deployment(), service("front", selector={"app": "web"}), *hooks])

    def uids():
        return [api.get(*it)["metadata"]["uid"] for it in [("Job", "before"), ("Deployment", "web"), ("Job", "after")]]

    write("sleep 2")
    stack.program("k8s.helm.v4.Chart('app', chart='./chart', include_hooks=True)")
    assert stack.up().warnings(f"app:{api.namespace}/before") == ""
    before, web, after = api.get("Job", "before"), api.get("Deployment", "web"), api.get("Job", "after")
    available = next(it["lastTransitionTime"] for it in web["status"]["conditions"] if it["type"] == "Available")
    assert before["status"]["completionTime"] <= web["metadata"]["creationTimestamp"]
    assert available <= after["metadata"]["creationTimestamp"] and after["status"]["succeeded"] == 1

    first = uids()
    write("true")
    stack.up()
    assert [old == new for old, new in zip(first, uids(), strict=True)] == [False, True, True]


def test_options_of_a_component_reach_its_children(sandbox, stack, api):
    program = """
        provider = k8s.Provider("explicit", namespace=namespace)
        k8s.yaml.v2.ConfigGroup("app", objs=[settings], opts=pulumi.ResourceOptions(provider=provider, protect=True))
    """
    stack.configure({"kubernetes:namespace": "default"})
    stack.program(program, namespace=sandbox.namespace, settings=config_map()).up()
    child = stack.resources()[f"app:{sandbox.namespace}/settings"]
    assert child["protect"] and "::explicit::" in child["provider"] and api.get("ConfigMap", "settings")


def test_a_release_is_imported_and_survives_ctrl_c(sandbox, stack):
    write_chart(stack.directory / "shop", deployment("web", "{{ .Values.image }}"))
    install = sandbox.run("helm", "install", "shop", stack.directory / "shop", "--set", "image=localhost/web:1")
    assert install.returncode == 0, install.stderr
    program = """
        options = pulumi.ResourceOptions(import_=id)
        k8s.helm.v3.Release("shop", name="shop", chart="shop", values={"image": image}, opts=options)
    """
    imported = stack.program(program, id=f"{sandbox.namespace}/shop", image="localhost/web:1").up()
    assert imported.steps == [("import", "shop")]

    run = stack.program(program, id=None, image="localhost/missing:1").start("up")
    run.wait_for_message("waiting for Deployment web")
    run.interrupt()
    run.finish(fails=True)
    status = stack.resources()["shop"]["outputs"]["status"]
    assert (status["status"], status["revision"]) == ("failed", 2)


@pytest.mark.slow
@pytest.mark.disruptive
@needs_public_sets
@pytest.mark.parametrize("name", SETS)
def test_a_public_set_goes_up_shows_no_diff_and_is_destroyed(sandbox, stack, name):
    make_way(sandbox)
    # Writing megabytes of CRDs after every step would take the engine minutes.
    stack.env |= {"PULUMI_EXPERIMENTAL": "true", "PULUMI_SKIP_CHECKPOINTS": "true"}
    declare_set(sandbox, stack, name, skip_await=True)
    stack.up()
    children = [it["outputs"] for it in stack.state() if "ConfigGroup$" in it["urn"]]
    assert len(children) == SETS[name]
    stack.preview("--expect-no-changes")

    stack.destroy()
    places = [
        (f"{it['apiVersion']}/{it['kind']}", it["metadata"]["name"], it["metadata"].get("namespace")) for it in children
    ]
    eventually(lambda: not any(sandbox.api.serves(place[0]) and sandbox.api.get(*place) for place in places))
