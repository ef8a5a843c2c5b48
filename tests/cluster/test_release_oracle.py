"""Seeded charts go through the real Helm 3 and through the provider, which must write the same in the same order.

The seeds keep clear of the differences that docs/switching.md lists. test_release_faults.py has those.
"""

import difflib
import itertools
import json
import os
import random

import pytest

from charts import BOTH_HELMS, HELMS, hook, job, write_chart
from charts.releases import decoded, history, inputs, is_due, records, release, run_helm
from harness import RpcFailure, Sandbox, config_map, deployment, eventually, service
from harness.manifests import definition, of_kind

FIRST = int(os.environ.get("TEST_ORACLE_SEED", 1))
SEEDS = range(FIRST, FIRST + int(os.environ.get("TEST_ORACLE_CHARTS", 8)))
KEEP = {"helm.sh/resource-policy": "keep"}
EVENTS = [f"{phase}-{verb}" for verb in ("install", "upgrade", "rollback", "delete") for phase in ("pre", "post")]
POLICIES = [None, "before-hook-creation", "hook-succeeded", "before-hook-creation,hook-succeeded,hook-failed"]
FLAGS = {"atomic": "--atomic", "forceUpdate": "--force", "cleanupOnFail": "--cleanup-on-fail"}
FLAGS |= {"takeOwnership": "--take-ownership", "reuseValues": "--reuse-values"}
#: Each seed meets the next of these.
FAULTS = ["refused hook", "failed hook", "refused object", "timeout"]


def some(draw, **choices):
    return {key: draw.choice(values) for key, values in choices.items() if draw.random() < 0.7}


def objects(draw, widget):
    def fields():
        return some(draw, a=["1", "2"], b=["{{ .Values.b }}"], revision=["r{{ .Release.Revision }}"])

    def worker(name):
        env = [{"name": key.upper(), "value": value} for key, value in fields().items()]
        manifest = deployment(name, replicas=0, env=env, resources={"limits": some(draw, cpu=[0.5, "1"])})
        manifest["spec"] |= some(draw, strategy=[{"type": "Recreate"}], minReadySeconds=[0, 3])
        return manifest

    ports = [{"name": f"p{port}", "port": port} for port in draw.sample([80, 81, 82], draw.randint(1, 3))]
    every = [config_map(name, **fields()) for name in ("one", "two", "adopted")]
    every += [worker("web"), worker("jobs"), service(ports=ports), of_kind("v1/ServiceAccount")]
    every += [of_kind("v1/Secret", "login", stringData={"user": "ada"} | some(draw, b=["{{ .Values.b }}"]))]
    every += [of_kind(widget, spec=fields() | {"tags": draw.sample("abc", 2)})]
    every += [of_kind("rbac.authorization.k8s.io/v1/Role", rules=[])]
    for manifest in every:
        manifest["metadata"]["labels"] = some(draw, tier=["front", "back"])
    kept = config_map("kept", **fields())
    kept["metadata"]["annotations"] = KEEP
    return [it for it in [*every, kept] if draw.random() < 0.75]


def hooks(draw):
    def one(name):
        events = ",".join(draw.sample(EVENTS, 3))
        return hook(config_map(name, at="r{{ .Release.Revision }}"), events, draw.randint(-1, 1), draw.choice(POLICIES))

    return [one(f"hook-{letter}") for letter in draw.sample("abcd", 4)]


def faulty(fault):
    if fault == "refused hook":
        return hook(config_map("bad", **{"no key": "x"}), "post-upgrade", -9)
    if fault == "refused object":
        return of_kind("v1/Endpoints", "Bad_Name")
    held = job("bad") if fault == "failed hook" else deployment("bad")
    held["spec"]["template"]["spec"]["schedulerName"] = "none"
    if fault == "failed hook":
        held["spec"]["activeDeadlineSeconds"] = 1
        return hook(held, "pre-upgrade", -9, "hook-failed")
    return held


def steps(seed, widget):
    """Each has the templates, the inputs, and whether it fails."""
    draw = random.Random(seed)
    chart_hooks, fault = hooks(draw), FAULTS[seed % len(FAULTS)]

    def step(**given):
        return [*objects(draw, widget), *chart_hooks], {"values": some(draw, b=["x", "y"])} | given

    yield *step(), False
    sound, given = step(**some(draw, forceUpdate=[True], description=["second"]))
    yield sound, given, False
    # Helm's rollback fails on an object that the failed revision has dropped, and that is still there.
    sound = [*sound, config_map("extra")]
    given = {"values": {"b": "z"}, "atomic" if seed // len(FAULTS) % 2 else "cleanupOnFail": True}
    yield [*sound, faulty(fault)], given | {"timeout": 3 if fault == "timeout" else 60}, True
    yield sound, {"values": {"c": "1"}, "reuseValues": draw.random() < 0.5}, False
    templates, given = step(takeOwnership=True, maxHistory=3)
    yield [*templates, config_map("foreign", a="ours")], given, False


class Side:
    """One of the two, in a namespace of its own."""

    def __init__(self, sandbox, widget):
        self.sandbox, self.api = sandbox, sandbox.api
        self.kinds = ["ConfigMap", "Deployment", "Job", "Role", "Secret", "Service", "ServiceAccount", widget]
        marks = {"meta.helm.sh/release-name": "shop", "meta.helm.sh/release-namespace": sandbox.namespace}
        metadata = {"name": "adopted", "labels": {"app.kubernetes.io/managed-by": "Helm"}, "annotations": marks}
        self.api.create(config_map(own="stays") | {"metadata": metadata})
        self.api.create(config_map("foreign", a="theirs", own="stays"))

    def tamper(self):
        """What an operator may do between two revisions."""
        for kind, name, edit in [(self.kinds[-1], "web", "spec"), ("ConfigMap", "one", "data")]:
            if self.api.get(kind, name):
                self.api.patch(kind, name, {edit: {"a": "tampered", "own": "stays"}}, manager="operator")

    def plain(self, value):
        return json.loads(json.dumps(value).replace(self.sandbox.namespace, "NAMESPACE"))

    def objects(self):
        found = {}
        for kind, it in ((each, found) for each in self.kinds for found in self.api.list(each)):
            metadata = it.pop("metadata")
            if metadata.get("labels", {}).get("owner") != "helm" and metadata["name"] != "kube-root-ca.crt":
                metadata.get("annotations", {}).pop("deployment.kubernetes.io/revision", None)
                for key in ("clusterIP", "clusterIPs"):
                    it.get("spec", {}).pop(key, None)
                it |= {"status": None, "apiVersion": None, "kind": None} | {
                    key: metadata.get(key) or {} for key in ("labels", "annotations")
                }
                found[f"{kind} {metadata['name']}"] = it
        return self.plain(found)

    def records(self):
        def essence(record):
            stored, labels = decoded(record), record["metadata"]["labels"]
            info, chart = stored.pop("info"), stored.pop("chart")
            for it in stored.get("hooks", []):
                it["last_run"] = it["last_run"]["phase"]
            return stored | {
                "type": record["type"],
                "labels": {key: labels[key] for key in ("name", "owner", "status", "version")},
                "info": [info["status"], info["description"].partition(" failed")[0], info["notes"]],
                "chart": [chart["metadata"], chart["values"], [(it["name"], it["data"]) for it in chart["templates"]]],
            }

        return self.plain([essence(it) for it in records(self.api)])

    def writes(self):
        """What was created and deleted since this was last asked: deleted hooks by name, and the others by kind."""
        requests = [it for it in self.sandbox.deployer.requests() if it.writes and "sh.helm.release" not in it.name]
        self.sandbox.deployer.forget_requests()
        # Helm cleans up even what it has failed to create.
        requests = [it for it in requests if it.name != "Bad_Name"]
        named = (f"{it.verb} {it.resource} {it.name if it.name.startswith(('hook', 'bad')) else ''}" for it in requests)
        return [key for key, _ in itertools.groupby(it for it in named if it.startswith(("create", "delete")))]

    def seen(self):
        hooks = sorted(
            (int(it["metadata"]["resourceVersion"]), it["metadata"]["name"]) for it in self.api.list("ConfigMap")
        )
        everything = {"writes": self.writes(), "hooks": [name for _, name in hooks if name.startswith("hook")]}
        everything |= {"objects": self.objects(), "records": self.records()}
        return json.dumps(everything, indent=1, sort_keys=True).splitlines()


def differences(ours, helms):
    return "\n".join(difflib.unified_diff(helms.seen(), ours.seen(), "Helm", "the provider", n=8, lineterm=""))


def by_helm(sandbox, given):
    (sandbox.directory / "values.json").write_text(json.dumps(given["values"]))
    command = ["upgrade", "--reset-values"] if records(sandbox.api) else ["install"]
    command = ["upgrade"] if given.get("reuseValues") else command
    command += ["shop", "./chart", "--values=values.json", "--wait", f"--timeout={given.get('timeout', 60)}s"]
    command += [flag for key, flag in FLAGS.items() if given.get(key)]
    command += [f"--description={given['description']}"] if "description" in given else []
    command += [f"--history-max={given.get('maxHistory', 0)}"] if command[0] == "upgrade" else []
    return sandbox.run("helm", *command, env=HELMS[3])


@pytest.mark.parametrize("seed", SEEDS)
def test_the_provider_writes_what_helm_writes(sandbox, cluster, seed):
    cluster.require_local("it reads the audit log")
    group = f"oracle-{os.urandom(4).hex()}.test"
    sandbox.own(definition(group))
    widget = f"{group}/v1/Widget"
    eventually(lambda: sandbox.api.serves(widget))
    (sandbox.directory / "helms").mkdir()
    other = sandbox.enter_context(Sandbox(cluster, "oracle", sandbox.directory / "helms"))
    ours, helms = Side(sandbox, widget), Side(other, widget)
    shop = release(sandbox, HELMS[3 + seed // 2 % 2])

    for number, (templates, given, fails) in enumerate(steps(seed, widget)):
        for side in (ours, helms):
            write_chart(side.sandbox.directory / "chart", templates, {"templates/NOTES.txt": "{{ .Release.Revision }}"})
            side.tamper()
        done = by_helm(other, given)
        assert bool(done.returncode) == fails, done.stderr
        if fails:
            with pytest.raises(RpcFailure):
                shop.update(inputs(**given))
        else:
            shop.update(inputs(**given))
        assert not (found := differences(ours, helms)), f"step {number}\n{found}"

    run_helm(other, "uninstall", "shop", "--wait", env=HELMS[3])
    shop.delete()
    assert not (found := differences(ours, helms)), found


@BOTH_HELMS
def test_helm_and_the_provider_take_turns_on_one_release(sandbox, api, helm):
    def chart(*names):
        settings = [config_map(name, revision="{{ .Release.Revision }}") for name in names]
        write_chart(sandbox.directory / "chart", [*settings, hook(config_map("hook"), "pre-upgrade,pre-rollback")])

    def live():
        return {
            it["metadata"]["name"]: it["data"]["revision"]
            for it in api.list("ConfigMap", labels="app.kubernetes.io/managed-by")
        }

    chart("a", "b")
    shop = release(sandbox, helm).create()
    chart("b", "c")
    run_helm(sandbox, "upgrade", "shop", "./chart", env=helm)
    assert live() == {"b": "2", "c": "2"}
    chart("c", "d")
    shop.update()
    assert live() == {"c": "3", "d": "3"} and not is_due(shop)
    run_helm(sandbox, "rollback", "shop", "1", env=helm)
    assert live() == {"a": "1", "b": "1"} and is_due(shop)
    shop.update()
    assert live() == {"c": "5", "d": "5"}
    listed = json.loads(run_helm(sandbox, "history", "shop", "--output=json", env=helm))
    assert [it["status"] for it in listed] == history(api) == ["superseded"] * 4 + ["deployed"]
    run_helm(sandbox, "uninstall", "shop", env=helm)
    assert not live() and not records(api) and is_due(shop)
