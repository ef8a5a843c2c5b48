"""What others change in the objects of a Release."""

import base64

import pytest

from charts import BOTH_HELMS, RELEASE, hook, write_chart
from harness import RpcFailure, config_map, deployment, eventually
from harness.manifests import definition, of_kind, service
from harness.webhook import mutate

OPTED_IN = {"PULUMI_K8S_REMOVE_RELEASE_DRIFT": "true"}
IMAGE = "spec.template.spec.containers[0].image"


def release(sandbox, objects, env=None, **given):
    write_chart(sandbox.directory / "chart", objects)
    inputs = {"name": "shop", "chart": "./chart", "skipAwait": True} | given
    return sandbox.plugin(env=env).create(inputs, "shop", RELEASE)


def said_by(resource, operation):
    earlier = len(resource.messages)
    operation()
    return "\n".join(it.text for it in resource.messages[earlier:] if not it.ephemeral)


def is_due(resource):
    return resource.diff()["changes"] == "DIFF_SOME"


def with_metadata(manifest, **more):
    return manifest | {"metadata": manifest["metadata"] | more}


def container(api):
    return api.get("Deployment", "web")["spec"]["template"]["spec"]["containers"][0]


def widgets(sandbox, schema=None):
    group = f"{sandbox.namespace}.test"
    sandbox.own(definition(group, schema=schema))
    eventually(lambda: sandbox.api.serves(f"{group}/v1/Widget"))
    return f"{group}/v1/Widget"


def test_a_refresh_names_each_field_and_its_author_and_whoever_opts_out_keeps_them(sandbox, api, kubectl):
    env = [{"name": "A", "value": "1"}, {"name": "B", "value": "2"}]
    shop = release(sandbox, [deployment(replicas=0, env=env), config_map(mode="one")])
    kubectl("set", "image", "deployment/web", "main=localhost/web:2")
    kubectl("set", "env", "deployment/web", "B-", "TOKEN=battery-staple")
    api.patch("ConfigMap", "settings", {"data": {"mode": None, "other": "x"}}, manager="k9s")
    assert not is_due(shop), "without a refresh nobody looks"
    stored, shop.plugin = shop.outputs, sandbox.plugin(removeReleaseDrift=False)
    *lines, advice = said_by(shop, shop.refresh).splitlines()
    assert lines == [
        "The cluster differs from the release's manifest:",
        "ConfigMap settings",
        "  removed: data.mode",
        '  added: data.other, by "k9s"',
        "Deployment web",
        "  removed: spec.template.spec.containers[0].env[1] (B)",
        f'  changed: {IMAGE}, by "kubectl-set"',
        '  added: spec.template.spec.containers[0].env[1] (TOKEN), by "kubectl-set"',
    ]
    assert "removeReleaseDrift" in advice and shop.outputs == stored
    assert not is_due(shop) and container(api)["image"] == "localhost/web:2"

    # By default what the chart sets comes back, and what people have added stays.
    shop.plugin = sandbox.plugin()
    assert is_due(shop.refresh()) and not is_due(shop.update().refresh())
    assert container(api)["image"] == "localhost/web:1"
    assert sorted(it["name"] for it in container(api)["env"]) == ["A", "B", "TOKEN"]


@BOTH_HELMS
def test_one_update_puts_everything_back_without_a_refresh_or_a_hook(sandbox, api, kubectl, helm):
    kind, web = widgets(sandbox), deployment(replicas=0, args=["a"], env=[{"name": "A", "value": "1"}])
    web["spec"]["strategy"] = {"type": "Recreate"}
    objects = [web, config_map(mode="{{ .Values.mode }}"), of_kind(kind, spec={"size": 1, "tags": ["a"]})]
    objects += [of_kind("v1/Secret", "login", stringData={"a": "b"}), hook(config_map("hook"), "pre-upgrade")]
    shop = release(sandbox, objects, helm | OPTED_IN)

    def everything():
        found = [api.get(*it) for it in [("Deployment", "web"), (kind, "web"), ("Secret", "login")]]
        return [(it.get("spec"), it.get("data"), it["metadata"]["labels"]) for it in found]

    before = everything()
    edited = {"name": "main", "image": "other", "args": ["a", "b"], "env": [{"name": "B", "value": "2"}]}
    spec = {"strategy": {"type": "RollingUpdate"}, "template": {"spec": {"containers": [edited]}}}
    api.patch("Deployment", "web", {"spec": spec}, manager="kubectl-edit")
    api.patch(kind, "web", {"spec": {"size": 2, "tags": None, "colour": "red"}}, manager="kubectl-edit")
    kubectl("label", "secret", "login", "debug=true")
    api.patch("Secret", "login", {"stringData": {"a": "c"}}, manager="vault")
    api.delete("ConfigMap", "settings")

    assert is_due(shop)
    preview = said_by(shop, shop.preview)
    assert "Drift that the update puts back:" in preview and "ConfigMap settings\n  deleted" in preview
    assert 'changed: data.a, by "vault"' in preview and "Hooks" not in preview and everything() != before
    shop.update()
    assert everything() == before and api.get("ConfigMap", "settings") and api.get("ConfigMap", "hook") is None
    assert not is_due(shop) and said_by(shop, shop.refresh) == "" and shop.outputs["status"]["revision"] == 1

    # An upgrade alone would leave this as it is, and it must take the new ConfigMap for its own.
    api.patch(kind, "web", {"spec": {"size": 2, "colour": "red"}}, manager="kubectl-edit")
    shop.update(shop.program | {"values": {"mode": "two"}})
    assert everything() == before and api.get("ConfigMap", "settings")["data"] == {"mode": "two"}
    assert not is_due(shop)


@BOTH_HELMS
def test_what_the_cluster_does_by_design_is_never_drift(sandbox, api, kubectl, helm):
    def admit(manifest, operation):
        pod = manifest.get("spec", {}).get("template", {}).get("spec")
        if pod and operation == "CREATE":
            pod["containers"][0]["image"] = "mirror/web:1"
            pod["containers"].insert(0, {"name": "proxy", "image": "proxy"})
            pod["tolerations"].append({"key": "injected", "operator": "Exists"})
            del pod["hostname"]

    web = with_metadata(deployment(replicas=0, resources={"limits": {"cpu": 0.5}}), labels=mutate(sandbox, admit))
    web["spec"]["template"]["spec"] |= {"hostname": "a", "tolerations": [{"key": "a", "operator": "Exists"}]}
    web["spec"] |= {"paused": True, "minReadySeconds": 0, "progressDeadlineSeconds": None}
    web["status"] = {"replicas": 7}
    scaled, by_hand = (deployment(name, replicas=0) for name in ("scaled", "by-hand"))
    for it in (scaled, by_hand):
        it["spec"]["paused"] = True
    target = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "by-hand"}
    autoscaler = of_kind("autoscaling/v2/HorizontalPodAutoscaler", spec={"scaleTargetRef": target, "maxReplicas": 5})
    spec = {"type": "object", "properties": {"size": {"type": "integer"}, "caBundle": {"type": "string"}}}
    kind = widgets(sandbox, {"type": "object", "properties": {"spec": spec}})
    objects = [web, scaled, by_hand, autoscaler, service(clusterIP=""), config_map(mode="one", patched="one")]
    objects += [of_kind(kind, spec={"size": 1, "caBundle": "b2xk", "undeclared": 1})]
    objects += [of_kind("v1/Secret", "tls", data={"tls.crt": ""})]
    shop = release(sandbox, objects, helm | OPTED_IN, disableOpenapiValidation=True)

    api.patch("Deployment", "scaled", {"spec": {"replicas": 2}}, subresource="scale", manager="autoscaler")
    kubectl("scale", "deployment/by-hand", "--replicas=2")
    api.patch(kind, "web", {"spec": {"caBundle": "bmV3"}}, manager="cainjector")
    api.patch("Secret", "tls", {"data": {"tls.crt": base64.b64encode(b"issued").decode()}}, manager="issuer")
    api.apply(config_map(patched="two"), manager="pulumi-kubernetes-1234")
    api.patch("Service", "web", {"metadata": {"labels": {"seen": "yes"}}}, manager="operator")
    kubectl("annotate", "service/web", "helm.sh/resource-policy=keep")
    assert said_by(shop, shop.refresh) == "" and not is_due(shop)

    # Putting real drift back leaves all that as it is.
    api.patch("Deployment", "scaled", {"spec": {"template": {"spec": {"hostname": "b"}}}}, manager="kubectl-edit")
    api.patch("Deployment", "web", {"spec": {"template": {"metadata": {"labels": {"a": "b"}}}}}, manager="k9s")
    api.patch(kind, "web", {"spec": {"size": 2}}, manager="kubectl-edit")
    admitted = api.get("Deployment", "web")["spec"]["template"]["spec"]
    assert is_due(shop) and not is_due(shop.update())
    assert api.get("Deployment", "scaled")["spec"]["replicas"] == 2
    assert api.get("Deployment", "web")["spec"]["template"]["spec"] == admitted
    assert api.get(kind, "web")["spec"] == {"size": 1, "caBundle": "bmV3"}


def test_annotations_opt_one_object_in_and_exempt_a_path(sandbox, api, kubectl):
    annotations = {"pulumi.com/removeDrift": "true", "pulumi.com/ignoreDrift": 'data.free, data["a.b"]'}
    data = {"mode": "one", "free": "one", "a.b": "one", "live": "one"}
    shop = release(sandbox, [with_metadata(config_map(**data), annotations=annotations), config_map("other", **data)])
    for name in ("settings", "other"):
        api.patch("ConfigMap", name, {"data": dict.fromkeys(data, "two")}, manager="kubectl-edit")
    assert is_due(shop) and not is_due(shop.update())
    assert api.get("ConfigMap", "settings")["data"] == {"mode": "one", "free": "two", "a.b": "two", "live": "one"}
    assert set(api.get("ConfigMap", "other")["data"].values()) == {"two"}

    kubectl("annotate", "configmap/other", "pulumi.com/ignoreDrift=data")
    assert said_by(shop, shop.refresh) == ""
    kubectl("annotate", "--overwrite", "configmap/other", "pulumi.com/ignoreDrift=data[")
    assert "ConfigMap other is not checked for drift" in said_by(shop, shop.refresh)


def test_a_field_that_cannot_be_put_back_is_a_warning_and_no_lasting_change(sandbox, api):
    shop = release(sandbox, [with_metadata(config_map(mode="one"), labels={"tier": "a"})], OPTED_IN)
    edit = {"metadata": {"labels": {"tier": "b"}}, "data": {"mode": "two"}, "immutable": True}
    api.patch("ConfigMap", "settings", edit, manager="kubectl-edit")
    assert is_due(shop) and not is_due(shop.update())
    assert api.get("ConfigMap", "settings")["metadata"]["labels"]["tier"] == "a"
    warning = said_by(shop, shop.refresh)
    assert 'changed: data.mode, by "kubectl-edit"' in warning and "immutable" in warning and "tier" not in warning


def test_a_workload_that_is_put_back_is_waited_for(sandbox, api, kubectl):
    shop = release(sandbox, [deployment(image="localhost/UPPER:1")], OPTED_IN)
    # As if it had been deployed with a wait.
    for properties in (shop.program, shop.inputs, shop.outputs, shop.outputs["__inputs"]["value"]):
        properties["skipAwait"] = False
    kubectl("set", "image", "deployment/web", "main=localhost/OTHER:1")
    with pytest.raises(RpcFailure, match="localhost/UPPER:1") as failure:
        shop.update()
    assert failure.value.partial and shop.outputs["status"]["revision"] == 1


def test_pulumi_up_alone_converges(sandbox, api, kubectl):
    stack = sandbox.stack().configure({"kubernetes:removeReleaseDrift": "true"})
    write_chart(stack.directory / "chart", [deployment(replicas=0)])
    stack.program('k8s.helm.v3.Release("shop", chart="./chart")').up()
    kubectl("set", "image", "deployment/web", "main=localhost/web:2")
    assert stack.up().steps == [("update", "shop")]
    assert container(api)["image"] == "localhost/web:1"
    stack.preview("--expect-no-changes")
