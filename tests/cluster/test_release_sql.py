"""A Release whose records are in PostgreSQL."""

import json
import subprocess
import tempfile

import pytest

from charts import BOTH_HELMS, hook, write_chart
from charts.releases import SETTINGS, inputs, is_due, mode, records, release, run_helm, said, unschedulable
from harness import RpcFailure, config_map, deployment, eventually
from harness.manifests import of_kind
from harness.paths import TOOLS
from harness.taken_along import CLAIM, bind, claim, stays


@pytest.fixture
def postgres(sandbox):
    """It refuses to run as root, so it gets another number in a user namespace of its own."""
    programs, data = TOOLS / "postgres/bin", sandbox.directory / "database"
    stranger = ["unshare", "--user", "--map-user=1000", "--map-group=1000"]
    subprocess.run(
        [*stranger, programs / "initdb", "-D", data, "-U", "helm", "--no-sync"], check=True, capture_output=True
    )
    # A socket's path is short, and a port could be taken.
    sockets = sandbox.enter_context(tempfile.TemporaryDirectory())
    options = ["-D", data, "-k", sockets, "-c", "listen_addresses=", "-c", "fsync=off"]
    server = sandbox.enter_context(
        subprocess.Popen([*stranger, programs / "postgres", *options], stderr=subprocess.DEVNULL)
    )
    sandbox.callback(server.terminate)
    eventually(lambda: sandbox.run(programs / "pg_isready", "-h", sockets).returncode == 0, "PostgreSQL")
    address = f"host={sockets} user=helm dbname=postgres sslmode=disable"
    return {"PULUMI_K8S_HELM_DRIVER": "sql", "HELM_DRIVER_SQL_CONNECTION_STRING": address}


@pytest.mark.slow
@BOTH_HELMS
def test_the_sql_driver_is_left_to_helm(sandbox, api, postgres, helm):
    chart = sandbox.directory / "chart"
    env = helm | postgres
    write_chart(chart, [SETTINGS, config_map("dropped"), hook(config_map("hook"), "post-upgrade")])
    shop = release(sandbox, env, values={"mode": "one"}).create()
    assert mode(api) == "one" and not records(api) and not is_due(shop.refresh())
    assert shop.outputs["resourceNames"] == {"ConfigMap/v1": ["dropped", "settings"]}

    write_chart(chart, [SETTINGS, unschedulable()])
    with pytest.raises(RpcFailure):
        shop.update(inputs(values={"mode": "bad"}, atomic=True, timeout=2))
    assert mode(api) == "one" and is_due(shop)

    write_chart(chart, SETTINGS)
    api.patch("ConfigMap", "dropped", {"metadata": {"annotations": {"meta.helm.sh/release-name": "other"}}})
    with pytest.raises(RpcFailure, match="Helm would delete ConfigMap .*dropped"):
        shop.update(inputs(values={"mode": "two"}))
    api.delete("ConfigMap", "dropped")
    shop.preview(inputs(values={"mode": "two"}))
    assert "~ data.mode: one => two" in said(shop)
    assert not is_due(shop.update(inputs(values={"mode": "two"}))) and mode(api) == "two"

    run_helm(sandbox, "rollback", "shop", "1", env=env | {"HELM_DRIVER": "sql"})
    assert is_due(shop)
    shop.delete()
    assert not api.get("ConfigMap", "settings")
    assert json.loads(run_helm(sandbox, "list", "--output=json", env=env | {"HELM_DRIVER": "sql"})) == []


@pytest.mark.slow
@pytest.mark.parametrize("way_out", ["no hook", "allowDataLoss"])
def test_helm_does_not_get_to_make_a_bound_claim_again(sandbox, api, postgres, way_out):
    chart, volume = sandbox.directory / "chart", hook(claim(), "pre-install,pre-upgrade")
    write_chart(chart, [SETTINGS, volume])
    shop = release(sandbox, postgres, values={"mode": "one"}).create()
    bind(sandbox)
    uid = api.get(CLAIM, "data")["metadata"]["uid"]
    with pytest.raises(RpcFailure, match="Helm would delete PersistentVolumeClaim .*data to make it again"):
        shop.update(inputs(values={"mode": "two"}))
    assert mode(api) == "one" and stays(api, CLAIM, "data")

    volume["metadata"]["annotations"]["pulumi.com/allowDataLoss"] = "true"
    write_chart(chart, [SETTINGS] if way_out == "no hook" else [SETTINGS, volume])
    shop.update(inputs(values={"mode": "two"}))
    assert mode(api) == "two" and (api.get(CLAIM, "data")["metadata"]["uid"] == uid) == (way_out == "no hook")


@pytest.mark.slow
@pytest.mark.parametrize("event", ["pre-install", "pre-delete"])
def test_helm_does_not_get_to_put_a_hook_in_the_place_of_another_stacks_object(sandbox, api, postgres, event):
    login = of_kind("v1/Secret", "login", stringData={"a": "b"})
    theirs = sandbox.plugin().create(login).outputs["metadata"]["uid"]
    write_chart(sandbox.directory / "chart", [SETTINGS, hook(login, event)])
    shop = release(sandbox, postgres)
    pytest.raises(RpcFailure, shop.create if event == "pre-install" else shop.create().delete).match("manages it")
    assert api.get("Secret", "login")["metadata"]["uid"] == theirs


@pytest.mark.slow
def test_new_data_restarts_its_readers_after_helm(sandbox, api, postgres):
    def restarts():
        return [api.get("Deployment", it)["metadata"]["generation"] - 1 for it in ("reader", "other")]

    reader = deployment("reader", replicas=0, envFrom=[{"configMapRef": {"name": "settings"}}])
    write_chart(sandbox.directory / "chart", [SETTINGS, reader, deployment("other", replicas=0)])
    shop = release(sandbox, postgres, values={"mode": "one"}).create()
    shop.update(inputs(values={"mode": "two"}))
    assert restarts() == [1, 0]
    shop.update(inputs(values={"mode": "two", "unused": 1}))
    assert restarts() == [1, 0] and not is_due(shop)
