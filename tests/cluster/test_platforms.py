"""The limits of other platforms, as far as Linux can be made to have them."""

import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from charts import CHART, construct, invoke, write_chart
from harness import PROVIDER, RpcFailure, background, config_map, eventually
from harness.manifests import definition, of_kind
from harness.paths import TOOLS


def script(path, text, shell="/bin/sh"):
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"#!{shell}\n{text}\n")
    path.chmod(0o755)
    return path


@pytest.fixture
def without_sh(sandbox):
    """Starts the provider where /bin/sh cannot be run. Scripts use bash there."""
    hide = "mount --bind /dev/null /bin/sh"
    if subprocess.run(["unshare", "--map-root-user", "--mount", "bash", "-c", f"{hide} && bash -c :"]).returncode:
        pytest.skip("needs a mount namespace, and a /bin/sh that is not bash")
    inside = f'{hide} && exec {PROVIDER} "$@"'
    return script(sandbox.directory / "provider", f"exec unshare --map-root-user --mount bash -c '{inside}' - \"$@\"")


@pytest.mark.parametrize("limit", ["-S -n 256", "-n 256"], ids=["soft limit", "hard limit"])
def test_many_slow_programs_run_with_few_descriptors(sandbox, limit):
    limited = script(sandbox.directory / "provider", f'ulimit {limit} && exec {PROVIDER} "$@"')
    answer = "echo '{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}'"
    script(sandbox.directory / "bin/kustomize", f'[ "$1" = version ] && echo v5.8.1 && exit\nsleep 1; {answer}')
    plugin = sandbox.plugin(env={"PATH": f"{sandbox.directory / 'bin'}:/usr/bin:/bin"}, binary=limited)
    (sandbox.directory / "kustomization.yaml").write_text("resources: []")
    with ThreadPoolExecutor(60) as pool:
        built = list(pool.map(lambda _: invoke(plugin, "kustomize:directory", directory="."), range(60)))
    assert [objects[0]["metadata"]["name"] for objects in built] == ["a"] * 60


def test_without_a_shell_a_program_is_still_asked_to_end(sandbox, without_sh):
    started, asked = sandbox.directory / "started", sandbox.directory / "asked"
    # Helm writes only under the sql driver. Its other commands do without a database here.
    helm = f"""
    [ "$HELM_DRIVER" != sql ] || [ "$1" = install ] || HELM_DRIVER=secret
    [ "$HELM_DRIVER" = sql ] || exec {TOOLS / "bin/helm"} "$@"
    trap 'touch {asked}; exit 1' TERM; touch {started}; sleep 600 & wait"""
    path = str(script(sandbox.directory / "helm", helm, "/bin/bash"))
    plugin = sandbox.plugin(binary=without_sh, helmPath=path, helmReleaseSettings={"driver": "sql"})
    write_chart(sandbox.directory / "chart", config_map())
    release = plugin.resource({"name": "shop", "chart": "./chart"}, "shop", "kubernetes:helm.sh/v3:Release")
    creating = background(release.create)
    eventually(started.exists)
    plugin.cancel()
    with pytest.raises(RpcFailure):
        creating.result()
    assert asked.exists()


def test_without_a_shell_helm_4_looks_up_beside_a_crd_that_is_not_installed(sandbox, api, without_sh):
    api.create(config_map("old", password="kept"))
    group = f"{sandbox.namespace}.example.com"
    found = '{{ (lookup "v1" "ConfigMap" .Release.Namespace "old").data.password }}'
    files = {"crds/crd.yaml": definition(group), "templates/widget.yaml": of_kind(f"{group}/v1/Widget", "first")}
    write_chart(sandbox.directory / "chart", config_map(password=found), files)
    (temporary := sandbox.directory / "a $pace").mkdir()
    plugin = sandbox.plugin(env={"TMPDIR": temporary}, binary=without_sh)
    assert construct(plugin, CHART, {"chart": "chart"})["settings"]["data"] == {"password": "kept"}
