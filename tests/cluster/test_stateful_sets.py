"""Growing a StatefulSet's volumes, and one that is stuck on a bad revision."""

import contextlib

import pytest

from charts import RELEASE, hook, write_chart
from charts.releases import history, inputs, release
from harness import RpcFailure, background, config_map, eventually
from harness.manifests import PROBE, of_kind, pod_template

NEVER_READY = PROBE | {"httpGet": {"port": 9}}


def database(annotations=None, image="localhost/web:1", replicas=1, container=None, **spec):
    template = pod_template("db", image, **{"readinessProbe": PROBE} | (container or {}))
    spec |= {
        "serviceName": "db",
        "replicas": replicas,
        "selector": {"matchLabels": {"app": "db"}},
        "template": template,
    }
    return of_kind("apps/v1/StatefulSet", spec=spec) | {"metadata": {"name": "db", "annotations": annotations or {}}}


def storing(size, storage_class, annotations=None):
    spec = {
        "accessModes": ["ReadWriteOnce"],
        "storageClassName": storage_class,
        "resources": {"requests": {"storage": size}},
    }
    return database(
        annotations,
        volumeClaimTemplates=[{"metadata": {"name": "data"}, "spec": spec}],
        persistentVolumeClaimRetentionPolicy={"whenDeleted": "Delete"},
    )


def provide(sandbox, expands):
    """A class with one volume. Both are named after the namespace."""
    name = sandbox.namespace
    sandbox.own(
        of_kind("storage.k8s.io/v1/StorageClass", name, provisioner="example.com/none", allowVolumeExpansion=expands)
    )
    spec = {"accessModes": ["ReadWriteOnce"], "storageClassName": name, "capacity": {"storage": "1Gi"}}
    sandbox.own(of_kind("v1/PersistentVolume", name, spec=spec | {"hostPath": {"path": "/tmp"}}))
    return name


def uid(api, kind, name):
    return api.get(kind, name)["metadata"]["uid"]


def requested(api):
    return api.get("PersistentVolumeClaim", "data-db-0")["spec"]["resources"]["requests"]["storage"]


@pytest.mark.parametrize("killed", [False, True], ids=["at once", "after a killed run"])
def test_claims_grow_and_the_pods_stay(sandbox, plugin, api, kubectl, killed):
    storage_class = provide(sandbox, expands=True)
    db = plugin.create(storing("1Gi", storage_class))
    before, claim = uid(api, "Pod", "db-0"), uid(api, "PersistentVolumeClaim", "data-db-0")
    larger = storing("2Gi", storage_class)
    assert "replaces" not in db.diff(larger)
    db.preview(larger)
    assert requested(api) == "1Gi" and db.wait_for_message("These claims grow: data-db-0")
    if killed:
        kubectl("delete", "statefulset", "db", "--cascade=orphan")
    db.update(larger)
    assert (requested(api), uid(api, "Pod", "db-0")) == ("2Gi", before)
    metadata = api.get("PersistentVolumeClaim", "data-db-0")["metadata"]
    assert metadata["uid"] == claim and "deletionTimestamp" not in metadata
    assert "2Gi" in str(api.get("StatefulSet", "db")["spec"]["volumeClaimTemplates"])
    assert db.diff()["changes"] == db.refresh().diff()["changes"] == "DIFF_NONE"
    db.delete()
    assert api.get("StatefulSet", "db") is None and api.get("Pod", "db-0") is None


def test_a_class_that_cannot_expand_changes_nothing(sandbox, plugin, api):
    storage_class = provide(sandbox, expands=False)
    db = plugin.create(storing("1Gi", storage_class))
    before = uid(api, "StatefulSet", "db")
    db.preview(storing("2Gi", storage_class))
    assert any(it.severity == "warning" and "cannot grow" in it.text for it in db.messages)
    with pytest.raises(RpcFailure, match="(?s)data-db-0 cannot grow.*allowVolumeExpansion"):
        db.update(storing("2Gi", storage_class))
    assert (requested(api), uid(api, "StatefulSet", "db")) == ("1Gi", before)


def test_a_release_whose_claims_cannot_grow_writes_nothing(sandbox, api):
    storage_class, chart = provide(sandbox, expands=False), sandbox.directory / "chart"
    write_chart(chart, [config_map(mode="one"), storing("1Gi", storage_class)])
    shop = release(sandbox).create()
    write_chart(chart, [config_map(mode="two"), storing("2Gi", storage_class)])
    with pytest.raises(RpcFailure, match="data-db-0 cannot grow, so nothing was changed"):
        shop.update()
    assert api.get("ConfigMap", "settings")["data"] == {"mode": "one"} and len(history(api)) == 1


def test_a_releases_claims_stay_grown_when_it_is_rolled_back(sandbox, api):
    storage_class, chart = provide(sandbox, expands=True), sandbox.directory / "chart"
    write_chart(chart, [config_map(mode="one"), storing("1Gi", storage_class)])
    shop = release(sandbox, atomic=True).create()
    before = uid(api, "Pod", "db-0")
    refused = hook(config_map("Bad_Name"), "post-upgrade")
    write_chart(chart, [config_map(mode="two"), storing("2Gi", storage_class), refused])
    with pytest.raises(RpcFailure, match="Bad_Name"):
        shop.update()
    assert api.get("ConfigMap", "settings")["data"] == {"mode": "one"} and history(api)[-1].endswith("deployed")
    for size in ("1Gi", "2Gi"):
        write_chart(chart, [config_map(mode=size), storing(size, storage_class)])
        shop.update()
        assert (requested(api), uid(api, "Pod", "db-0")) == ("2Gi", before)


def test_a_larger_template_replaces_the_set_only_on_request(plugin):
    def idle(size, annotations=None, **spec):
        manifest = storing(size, "none", annotations)
        return manifest | {"spec": manifest["spec"] | {"replicas": 0} | spec}

    db = plugin.create(idle("1Gi"))
    assert db.diff(idle("1Gi", serviceName="other"))["replaces"]
    with pytest.raises(RpcFailure, match="spec.serviceName replaces the StatefulSet, so no existing claim would grow"):
        db.diff(idle("2Gi", serviceName="other"))
    assert db.diff(idle("2Gi", {"pulumi.com/expandVolumes": "false"}))["replaces"]
    assert "all its Pods are deleted" in db.messages[-1].text


def test_only_the_broken_pod_of_an_older_revision_is_replaced(plugin, api):
    db = plugin.create(database(replicas=2))
    healthy = uid(api, "Pod", "db-0")
    with pytest.raises(RpcFailure):
        db.update(database(image="localhost/web:404", replicas=2), timeout=1)
    eventually(lambda: "web:404" in str(api.get("Pod", "db-1")))
    db.update(database(replicas=2), timeout=40)
    assert uid(api, "Pod", "db-0") == healthy and "web:404" not in str(api.get("Pod", "db-1"))
    assert [it.text.split()[1].split("/")[1] for it in db.messages if "older revision" in it.text] == ["db-1"]
    assert not any("not supported" in it.text for it in db.messages)


@pytest.mark.containers
@pytest.mark.parametrize(
    "mistake", [{"command": ["false"]}, {"readinessProbe": NEVER_READY}], ids=["crashing", "never ready"]
)
def test_a_first_revision_that_fails_is_replaced_unless_the_set_opts_out(plugin, api, mistake):
    db = plugin.resource(database(container=mistake))
    with pytest.raises(RpcFailure):
        db.create(timeout=3)
    stuck = eventually(lambda: api.get("Pod", "db-0"))["metadata"]["uid"]
    with pytest.raises(RpcFailure):
        db.update(database({"pulumi.com/replaceUnready": "false"}), timeout=2)
    assert uid(api, "Pod", "db-0") == stuck
    db.update(database(), timeout=40)
    assert uid(api, "Pod", "db-0") != stuck


@pytest.mark.containers
def test_an_unready_pod_of_a_revision_that_has_worked_is_replaced_only_on_request(plugin, api, kubectl):
    probed = {"readinessProbe": {"exec": {"command": ["sh", "-c", "! test -e /dev/shm/busy"]}, "periodSeconds": 1}}
    db = plugin.create(database(container=probed))
    recovering = uid(api, "Pod", "db-0")
    kubectl("exec", "db-0", "--", "touch", "/dev/shm/busy")
    eventually(lambda: not api.get("StatefulSet", "db")["status"].get("readyReplicas"))
    with pytest.raises(RpcFailure):
        db.update(database(image="localhost/web:2"), timeout=2)
    assert uid(api, "Pod", "db-0") == recovering
    db.update(database({"pulumi.com/replaceUnready": "true"}, "localhost/web:2"), timeout=40)
    assert uid(api, "Pod", "db-0") != recovering


@pytest.mark.containers
@pytest.mark.parametrize("route", ["object", "release"])
def test_a_crashing_pod_is_replaced_once_no_other_of_its_revision_looks_ready(sandbox, plugin, api, kubectl, route):
    fragile = {
        "command": ["sh", "-c", "until test -e /dev/shm/broken; do sleep 0.2; done; exit 3"],
        "readinessProbe": {"exec": {"command": ["sh", "-c", "! test -e /dev/shm/broken"]}, "periodSeconds": 1},
    }
    # A slow check must not make db-1 look unready.
    fragile["readinessProbe"]["timeoutSeconds"] = 60

    def crash(pod):
        with contextlib.suppress(AssertionError):  # The container can end before the command has.
            kubectl("exec", pod, "--", "touch", "/dev/shm/broken")

    def program(manifest):
        return manifest if route == "object" else write_chart(sandbox.directory / "chart", manifest) and inputs()

    db = plugin.create(program(database(replicas=2, container=fragile)), type=RELEASE if route == "release" else None)
    crashing = uid(api, "Pod", "db-0")
    crash("db-0")
    eventually(lambda: api.get("StatefulSet", "db")["status"].get("readyReplicas") == 1)
    update = background(db.update, program(database(replicas=2)), timeout=200)
    db.wait_for_message("0/2 new")
    assert uid(api, "Pod", "db-0") == crashing
    crash("db-1")
    update.result()
