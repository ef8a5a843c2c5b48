"""A Release whose records are in PostgreSQL."""

import json
import subprocess
import tempfile

import pytest

from charts import BOTH_HELMS, hook, write_chart
from charts.releases import SETTINGS, inputs, is_due, mode, records, release, run_helm, said, unschedulable
from harness import RpcFailure, config_map, eventually
from harness.paths import TOOLS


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
    return f"host={sockets} user=helm dbname=postgres sslmode=disable"


@pytest.mark.slow
@BOTH_HELMS
def test_the_sql_driver_is_left_to_helm(sandbox, api, postgres, helm):
    chart = sandbox.directory / "chart"
    env = helm | {"PULUMI_K8S_HELM_DRIVER": "sql", "HELM_DRIVER_SQL_CONNECTION_STRING": postgres}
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
