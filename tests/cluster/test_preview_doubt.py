"""What the preview says beside things that could make a missing object, and where it cannot look."""

import pytest
import yaml

from cluster.broken import claim, deployment, job, manifest, mounting, pod, reading, shell, template
from cluster.doomed import HTTP, LOGIN, NEEDY, new_namespace, sized
from cluster.previewing import deploy, preview
from harness import RpcFailure, config_map, service
from harness.manifests import definition
from harness.paths import CURRENT_PULUMI
from harness.public_sets import MANIFESTS, needs_public_sets

RBAC = "rbac.authorization.k8s.io/v1"
ABSENT = 'web may not start: Secret "login" does not exist'


def test_a_job_casts_doubt_only_with_the_right_to_make_the_object(sandbox, api):
    api.create(manifest("v1", "ServiceAccount", "setup"))
    setup = job("setup", {})
    setup["spec"]["template"]["spec"]["serviceAccountName"] = "setup"
    [warning] = preview(sandbox.plugin(), setup, NEEDY)
    assert ABSENT in warning and "unless" not in warning

    rule = {"apiGroups": [""], "resources": ["secrets"], "verbs": ["create"]}
    api.create(manifest(RBAC, "Role", "setup", rules=[rule]))
    grant = {"roleRef": {"kind": "Role", "name": "setup"}, "subjects": [{"kind": "ServiceAccount", "name": "setup"}]}
    api.create(manifest(RBAC, "RoleBinding", "setup", **grant))
    [warning] = preview(sandbox.plugin(), setup, NEEDY)
    assert ABSENT in warning and f"unless Job {sandbox.namespace}/setup provides it" in warning
    setup["spec"]["template"]["spec"]["containers"][0]["args"] = ["--write-secret=login"]
    assert preview(sandbox.plugin(), setup, NEEDY) == []


@pytest.mark.parametrize("is_current", [False, True], ids=["old-engine", "current-engine"])
def test_a_preview_that_may_only_view_says_once_what_it_could_not_check(sandbox, api, limited, namespace, is_current):
    api.create(LOGIN)
    subject = {"kind": "ServiceAccount", "name": limited.name, "namespace": limited.HOME}
    api.create(
        manifest(RBAC, "RoleBinding", "view", roleRef={"kind": "ClusterRole", "name": "view"}, subjects=[subject])
    )
    limited.grant(["get"], ["configmaps"])
    plugin = sandbox.plugin(limited)
    if is_current:
        plugin.call("Handshake", sends_old_outputs_to_check=True)
        plugin.configure()
    assert preview(plugin, NEEDY, reading("api", secretKeyRef={"name": "login", "key": "user"})) == []
    [said] = [it.text for it in plugin.messages if "could not check" in it.text]
    assert said.count(f'it cannot read Secret objects in namespace "{namespace}"') == 1


@pytest.mark.containers
def test_a_job_that_has_failed_and_is_unchanged(sandbox):
    migration = sandbox.plugin().resource(job("migrate", {"command": shell("exit 3")}, backoffLimit=0))
    with pytest.raises(RpcFailure):
        migration.create()
    migration.plugin = sandbox.plugin()
    migration.preview()
    [warning] = preview(migration.plugin)
    assert "migrate will not complete: it has failed, and a Job runs only once" in warning
    migration.plugin = sandbox.plugin()
    with pytest.raises(RpcFailure, match="it failed before this update"):
        migration.update()


@pytest.mark.slow
def test_what_an_apply_makes_is_never_said_to_be_missing_for_certain(sandbox):
    program = """
        first = k8s.core.v1.ConfigMap("first")
        first.id.apply(lambda _: k8s.core.v1.ConfigMap("settings", metadata={"name": "settings"}))
        k8s.apps.v1.Deployment("web", spec=WEB["spec"])
    """
    stack = sandbox.stack().use(CURRENT_PULUMI).program(program, WEB=mounting("web", configMap={"name": "settings"}))
    said = stack.preview().warnings()
    assert 'may not start: ConfigMap "settings" does not exist' in said and "will not" not in said


def test_a_namespace_that_nothing_creates(sandbox, namespace):
    home, web = new_namespace(namespace, {}, deployment("web"))
    assert preview(sandbox.plugin(), home, web) == []
    [warning] = preview(sandbox.plugin(), web)
    assert f'may not be created: Namespace "{namespace}-new" does not exist' in warning


@pytest.mark.containers
def test_an_idle_canary_is_not_told_to_select_the_stable_track(sandbox):
    web = deployment("web")
    web["spec"]["template"]["metadata"]["labels"]["track"] = "stable"
    program = [web, *(service(it, selector={"app": "web", "track": it}) for it in ("stable", "canary"))]
    [warning] = preview(sandbox.plugin(), *program)
    assert "canary may not serve" in warning and "Did you mean" not in warning
    assert deploy(sandbox, {}, program) == ""


@pytest.mark.containers
def test_a_service_before_its_pods_gets_no_warning(sandbox, api):
    spec = {"template": template("report", restartPolicy="Never")}
    report = manifest("batch/v1", "CronJob", "report", spec={"schedule": "0 0 1 1 *", "jobTemplate": {"spec": spec}})
    api.create(job("web-migrate", {}))
    program = [report, service("report", selector={"app": "report"}), service(), deployment("web")]
    assert preview(sandbox.plugin(), *program) == []
    assert deploy(sandbox, {}, program) == ""


#: Each is the last of its objects. None is a near miss, which no doubt would silence.
MISTAKES = {
    'Secret "login" does not exist': [NEEDY],
    'ConfigMap "absent" does not exist': [mounting("files", configMap={"name": "absent"})],
    'has no key "port"': [config_map(url="db"), reading("keyed", configMapKeyRef={"name": "settings", "key": "port"})],
    'ServiceAccount "nobody" does not exist': [deployment("runner", serviceAccountName="nobody")],
    'PersistentVolumeClaim "disk" does not exist': [mounting("store", persistentVolumeClaim={"claimName": "disk"})],
    "matches the selector app=storefront": [service("astray", selector={"app": "storefront"})],
    "no selected container declares port 81": [
        deployment("api", HTTP),
        service("api", selector={"app": "api"}, ports=[{"port": 81}]),
    ],
}


def required(kind, value):
    return {"affinity": {kind: {"requiredDuringSchedulingIgnoredDuringExecution": value}}}


def test_many_breakages_in_one_program_are_each_foreseen(plugin, namespace):
    def beside(app):
        return [{"labelSelector": {"matchLabels": {"app": app}}, "topologyKey": "kubernetes.io/hostname"}]

    gpu = {"nodeSelectorTerms": [{"matchExpressions": [{"key": "gpu", "operator": "Exists"}]}]}
    spread = {"topologyKey": "rack", "maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule", "labelSelector": {}}
    broken = [
        *(each[-1] for each in MISTAKES.values()),
        pod("selective", nodeSelector={"disktype": "ssd"}),
        pod("drawn", **required("nodeAffinity", gpu)),
        pod("lonely", **required("podAffinity", beside("cache"))),
        pod("pinned", nodeName="worker-9"),
        pod("hungry", {"resources": {"requests": {"memory": "900Ti"}}}),
        pod("trainer", {"resources": {"limits": {"nvidia.com/gpu": "1"}}}),
        pod("batch", schedulerName="batch-scheduler"),
        pod("idle", {"command": shell("echo up && sleep 999"), "livenessProbe": {"httpGet": {"port": 8080}}}),
        deployment("apart", replicas=2, **required("podAntiAffinity", beside("apart"))),
        deployment("spread", topologySpreadConstraints=[spread]),
        deployment("ported", {"ports": [{"containerPort": 80, "hostPort": 19_999}]}, replicas=2),
        deployment("many", {"resources": {"requests": {"cpu": "500m"}}}, replicas=200),
        deployment("sandboxed", runtimeClassName="absent"),
        deployment("urgent", priorityClassName="absent"),
        claim("slow", storageClassName="absent"),
    ]
    migration = job("migrate", {})
    del migration["spec"]["template"]["metadata"]
    operated = manifest(f"{namespace}.test/v1", "Database", "db", spec={})
    sound = [it for each in MISTAKES.values() for it in each[:-1]]
    sound += [migration, definition(f"{namespace}.test", "Database"), operated]
    sound += [sized("modest", requests={"cpu": "1m"})]
    found = [it for it in preview(plugin, *sound, *broken) if " will not " in it or " may not " in it]
    expected = [[it["kind"], f"{namespace}/{it['metadata']['name']}"] for it in broken]
    assert sorted(it.split()[:2] for it in found) == sorted(expected), found


class Loader(yaml.SafeLoader):
    """A bare `=` is text to Kubernetes."""


Loader.add_constructor("tag:yaml.org,2002:value", Loader.construct_yaml_str)


@pytest.mark.slow
@needs_public_sets
@pytest.mark.parametrize(
    ("name", "home"), [("argo-cd", "argocd"), ("ingress-nginx", "ingress-nginx"), ("kube-prometheus", "monitoring")]
)
def test_plain_mistakes_are_reported_beside_a_public_set(sandbox, namespace, name, home):
    def placed(it, place):
        return it | {"metadata": {"namespace": place} | it["metadata"]}

    files = [it for it in sorted((MANIFESTS / name).rglob("*.yaml")) if "CustomResourceDefinition" not in it.name]
    documents = [it for file in files for it in yaml.load_all(file.read_text(), Loader) if it]
    objects = [it for each in documents for it in each.get("items", [each])]
    objects = [placed(it, home) for it in objects if it["kind"] not in ("CustomResourceDefinition", "Namespace")]
    ours = [placed(it, place) for place in (home, namespace) for each in MISTAKES.values() for it in each]
    said = preview(sandbox.plugin(), manifest("v1", "Namespace", home), *objects, *ours)
    found = [it for it in said if " will not " in it or " may not " in it]
    for words, (*_, last) in MISTAKES.items():
        subjects = {it.split()[1] for it in found if words in it}
        assert subjects == {f"{place}/{last['metadata']['name']}" for place in (home, namespace)}, found
    assert len(found) == 2 * len(MISTAKES), found
