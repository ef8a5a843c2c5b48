"""A published chart as a Release."""

import subprocess

import pytest

from charts import write_files
from charts.releases import history, records
from harness.paths import ROOT


@pytest.mark.slow
@pytest.mark.disruptive
def test_the_chart_of_cert_manager_is_installed_upgraded_and_uninstalled(sandbox, api, stack):
    """No image of it can be pulled here, so it runs no Pod. Its CRDs and webhooks concern the whole cluster."""
    module = ["go", "list", "-m", "-f", "{{.Dir}}", "github.com/cert-manager/cert-manager"]
    deploy = subprocess.run(module, cwd=ROOT / "tests/cert-manager", check=True, capture_output=True, text=True).stdout
    deploy = ROOT.joinpath(deploy.strip(), "deploy")
    source = deploy / "charts/cert-manager"
    files = {str(it.relative_to(source)): it.read_text() for it in source.rglob("*") if it.is_file()}
    files |= {f"templates/{it.name}": it.read_text() for it in (deploy / "crds").glob("*.yaml")}
    write_files(stack.directory / "chart", files | {"Chart.yaml": files["Chart.template.yaml"]})

    def deployed(level):
        values = {"crds": {"enabled": True, "keep": False}, "startupapicheck": {"enabled": False}, "replicaCount": 0}
        values |= {"global": {"logLevel": level, "leaderElection": {"namespace": sandbox.namespace}}}
        values |= {part: {"replicaCount": 0} for part in ("webhook", "cainjector")}
        stack.program('k8s.helm.v3.Release("shop", name="shop", chart="./chart", values=values)', values=values).up()
        stack.up("--refresh", "--expect-no-changes")
        return api.get("Deployment", "shop-cert-manager")["spec"]["template"]["spec"]["containers"][0]["args"]

    assert "--v=2" in deployed(2) and api.get("CustomResourceDefinition", "issuers.cert-manager.io")
    assert "--v=4" in deployed(4) and history(api) == ["superseded", "deployed"]
    stack.destroy()
    assert not api.get("CustomResourceDefinition", "issuers.cert-manager.io") and not api.list("Deployment")
    assert not api.list("ClusterRole", labels="app.kubernetes.io/instance=shop") and not records(api)
