"""Where charts and kustomizations come from, and the programs that fetch and render them."""

import stat
import subprocess
from pathlib import Path

import pytest

from charts import (
    BOTH_HELMS,
    CHART,
    CONFIG_GROUP,
    DIRECTORY,
    HELMS,
    RELEASE,
    FileServer,
    GitServer,
    asset,
    construct,
    invoke,
    package,
    write_chart,
    write_files,
)
from harness import UNKNOWN, RpcFailure, background, config_map, eventually, secret
from harness.paths import TOOLS, environment
from harness.plugin import CheckFailed

VERSION = config_map("about", version="{{ .Chart.Version }}")
#: The directory of the register, which lasts as long as its provider and belongs to no operation.
JOURNAL = "pulumi-kubernetes-run-"
LOGIN = {"username": "robot", "password": "hunter2"}


@pytest.fixture
def start(start_plugin, tmp_path):
    """Starts a provider in render mode, whose temporary files are in `tmp_path / "tmp"`."""
    (tmp_path / "tmp").mkdir()
    return lambda env=None: start_plugin(env={"TMPDIR": tmp_path / "tmp"} | (env or {})).configure(
        renderYamlToDirectory=str(tmp_path / "rendered")
    )


def publish(server, tmp_path, *versions):
    for version in versions:
        server.publish(write_chart(tmp_path / "source", VERSION, version=version))


def version(plugin, **inputs):
    return construct(plugin, CHART, inputs)["about"]["data"]["version"]


def certificate(directory):
    files = directory / "server.crt", directory / "server.key"
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    command = [
        "openssl",
        *request.split(),
        "-addext",
        "subjectAltName=IP:127.0.0.1",
        "-out",
        files[0],
        "-keyout",
        files[1],
    ]
    subprocess.run(command, env=environment(directory), capture_output=True, check=True)
    return files


def left_in(directory):
    return [path for path in directory.iterdir() if not path.name.startswith(JOURNAL)]


def processes_using(directory):
    """The command lines that name something in the directory."""
    lines = []
    for file in Path("/proc").glob("[0-9]*/cmdline"):
        try:
            lines.append(file.read_text(errors="replace").replace("\0", " "))
        except OSError:
            continue
    return [line for line in lines if str(directory) in line and JOURNAL not in line]


@BOTH_HELMS
def test_a_repository_with_a_login(start, tmp_path, helm):
    plugin = start(helm)
    with FileServer("robot:hunter2") as server:
        publish(server, tmp_path, "1.0.0", "1.1.0", "2.0.0-rc.1")
        (tmp_path / "shop").mkdir()
        options = {"repo": server.url} | LOGIN
        with pytest.raises(RpcFailure, match=f"cannot read the chart repository {server.url}.*401"):
            version(plugin, chart="shop", repositoryOpts=options | {"password": "wrong"})
        assert version(plugin, chart="shop", repositoryOpts=options) == "1.1.0"
        assert version(plugin, chart="shop", repositoryOpts=options, devel=True) == "2.0.0-rc.1"
        assert version(plugin, chart=f"{server.url}/shop-1.0.0.tgz", repositoryOpts=LOGIN) == "1.0.0"
    assert left_in(tmp_path / "tmp") == []


@BOTH_HELMS
def test_a_registry_with_a_login_and_its_own_authority(start, tmp_path, helm):
    plugin, tls = start(helm), certificate(tmp_path)
    with FileServer("robot:hunter2", tls) as server, FileServer() as plain:
        publish(server, tmp_path, "1.0.0", "1.1.0")
        publish(plain, tmp_path, "3.0.0")
        chart, options = f"oci://{server.host}/charts/shop", LOGIN | {"caFile": asset(path=str(tls[0]))}
        assert version(plugin, chart=chart, version="~1.0", repositoryOpts=options) == "1.0.0"
        assert version(plugin, chart=f"oci://{plain.host}/charts/shop", plainHttp=True) == "3.0.0"
        release = {"chart": chart, "repositoryOpts": LOGIN | {"caFile": str(tls[0])}}
        assert plugin.resource(release, type=RELEASE).check()["version"] == "1.1.0"
    assert not list(tmp_path.glob(".config/helm/registry/*")), "the login was saved"


def test_a_repository_that_helm_knows_by_an_alias(start, tmp_path):
    with FileServer() as server:
        publish(server, tmp_path, "1.0.0")
        add = [TOOLS / "bin/helm", "repo", "add", "mine", server.url]
        subprocess.run(add, env=environment(tmp_path), capture_output=True, check=True)
        plugin = start()
        [about] = invoke(plugin, "helm:template", chart="shop", repo="mine")
        assert about["data"]["version"] == version(plugin, chart="mine/shop") == "1.0.0"
        with pytest.raises(RpcFailure, match='Helm has no repository named "other"'):
            version(plugin, chart="other/shop")


def test_a_chart_is_downloaded_once_in_a_run(start, tmp_path):
    with FileServer() as server:
        publish(server, tmp_path, "1.0.0")
        plugin, inputs = start(), {"chart": "shop", "repositoryOpts": {"repo": server.url}}
        checks = [background(plugin.resource(inputs, name, RELEASE).check) for name in ("one", "two")]
        assert [check.result()["version"] for check in checks] == ["1.0.0", "1.0.0"]
        assert version(plugin, **inputs, version="1.0.0") == "1.0.0"
        assert server.downloads == 1

        publish(server, tmp_path, "1.1.0")
        assert (version(start(), **inputs), server.downloads) == ("1.1.0", 2)


def test_a_mislabelled_chart_is_not_kept_as_the_version_that_it_claims(start, tmp_path):
    with FileServer() as server:
        publish(server, tmp_path, "1.0.0", "2.0.0")
        inputs = {"chart": "shop", "repositoryOpts": {"repo": server.url}}
        server.files["/shop-2.0.0.tgz"] = package(
            write_chart(tmp_path / "source", config_map("other"), version="1.0.0")
        )
        assert list(construct(start(), CHART, inputs | {"version": "2.0.0"}).children) == ["other"]
        assert version(start(), **inputs, version="1.0.0") == "1.0.0"


def test_an_unknown_value_does_not_leave_the_version_unresolved(start, tmp_path):
    write_chart(tmp_path / "chart", VERSION)
    release = start().resource({"chart": "./chart", "values": {"address": UNKNOWN}}, type=RELEASE)
    assert release.check()["version"] == "1.0.0"
    assert release.check({"chart": UNKNOWN})["version"] == UNKNOWN
    with pytest.raises(CheckFailed, match='chart: path "./other" not found; check the chart name'):
        release.check({"chart": "./other"})


@BOTH_HELMS
def test_missing_dependencies_are_fetched_when_asked_or_locked(start, tmp_path, helm):
    write_chart(tmp_path / "part", VERSION, name="part", version="0.1.0")
    dependencies = [{"name": "part", "version": "0.1.0", "repository": "file://../part"}]
    write_chart(tmp_path / "chart", "", dependencies=dependencies)
    plugin = start(helm)
    with pytest.raises(RpcFailure, match="missing in charts/ directory: part"):
        version(plugin, chart="./chart")
    assert version(plugin, chart="./chart", dependencyUpdate=True) == "0.1.0"
    (tmp_path / "chart/charts/part-0.1.0.tgz").unlink()
    assert version(plugin, chart="./chart") == "0.1.0"


def test_a_local_charts_digest_follows_its_files_and_not_helm(start, tmp_path):
    chart = write_chart(tmp_path / "chart", VERSION, {".helmignore": "*.log\n"}, description="Sells", keywords=["a"])
    write_chart(chart / "charts/part", "", name="part")
    three, four = (start(helm).resource({"chart": "chart"}, type=RELEASE) for helm in HELMS.values())
    first = three.check()["checksum"]
    write_files(chart, {"debug.log": "ignored"})
    assert four.check()["checksum"] == first
    write_files(chart, {"charts/part/values.yaml": "edited: true"})
    assert four.check()["checksum"] != first


def test_an_archive_and_a_name_that_looks_like_a_flag(start, tmp_path):
    (tmp_path / "--debug.tgz").write_bytes(package(write_chart(tmp_path / "source", VERSION, deprecated=True)))
    plugin = start()
    made = construct(plugin, CHART, {"chart": "--debug.tgz"})
    assert (list(made.children), made.warnings) == (["about"], "Using a deprecated Helm chart (shop)")
    with pytest.raises(RpcFailure, match="not a valid release name"):
        version(plugin, chart="--debug.tgz", name="--help")
    with pytest.raises(RpcFailure, match="provenance"):
        version(plugin, chart="--debug.tgz", verify=True)


@pytest.mark.parametrize("ending", ["cancel", "kill"])
def test_helm_and_its_files_end_with_the_operation(start, tmp_path, ending):
    plugin, scratch = start(), tmp_path / "tmp"
    with FileServer() as server:
        server.answering.clear()
        options = {"repo": server.url, "username": "robot", "password": secret("hunter2")}
        waiting = background(version, plugin, chart="shop", repositoryOpts=options)
        eventually(server.asked.is_set)

        assert any("repo update" in line for line in processes_using(scratch))
        assert not any("hunter2" in line for line in processes_using(scratch))
        [file] = scratch.glob("*/repositories.yaml")
        assert [stat.S_IMODE(path.stat().st_mode) for path in (file.parent, file)] == [0o700, 0o600]
        assert not stat.S_ISREG(file.lstat().st_mode)

        plugin.cancel() if ending == "cancel" else plugin.process.kill()
        assert isinstance(waiting.exception(), RpcFailure)
        eventually(lambda: not processes_using(scratch) and not left_in(scratch), timeout=30)
        plugin.process.kill()
        eventually(lambda: not list(scratch.iterdir()))


def test_a_missing_or_old_program_says_what_to_install(start, tmp_path):
    write_chart(tmp_path / "chart", VERSION)
    bare = start({"PATH": tmp_path / "nothing"})
    assert list(construct(bare, CONFIG_GROUP, {"objs": [config_map()]}).children) == ["settings"]
    with pytest.raises(RpcFailure, match="`helm` is not on PATH. Install Helm 3.13 or later"):
        version(bare, chart="chart")
    with pytest.raises(RpcFailure, match="neither `kustomize` nor `kubectl` is on PATH. Install Kustomize 5"):
        construct(bare, DIRECTORY, {"directory": "chart"})

    scripts = {"helm": "#!/bin/sh\necho v3.9.4+gdbc6d8e", "kustomize": "#!/bin/sh\necho {Version:kustomize/v4.5.7"}
    for script in write_files(tmp_path / "old", scripts).iterdir():
        script.chmod(0o755)
    old = start({"PATH": tmp_path / "old"})
    with pytest.raises(RpcFailure, match="version 3.9.4 is too old. Install Helm"):
        old.resource({"chart": "chart"}, type=RELEASE).check()
    with pytest.raises(RpcFailure, match="has Kustomize 4, which is too old. Install Kustomize 5"):
        invoke(old, "kustomize:directory", directory="chart")


@pytest.mark.parametrize("program", ["kustomize", "kubectl"])
def test_either_program_builds_a_kustomization(start, tmp_path, program):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin" / program).symlink_to(TOOLS / "bin" / program)
    files = {"outside.yaml": config_map("outside"), "-a/kustomization.yaml": {"resources": ["../outside.yaml"]}}
    write_files(
        tmp_path, files | {"b/kustomization.yaml": {"configMapGenerator": [{"name": "b", "literals": ["x=y"]}]}}
    )
    plugin = start({"PATH": tmp_path / "bin"})

    made = construct(plugin, DIRECTORY, {"directory": "-a", "namespace": "edge"})
    assert made.children["outside"]["name"] == "app:edge/outside"
    [generated] = invoke(plugin, "kustomize:directory", directory="b")
    assert generated["data"] == {"x": "y"} and "namespace" not in generated["metadata"]
    with pytest.raises(RpcFailure, match='kustomize failed for directory "-a": .*security'):
        invoke(plugin, "kustomize:directory", directory="-a")


def commit(repository):
    git = "git init -qb main && git add . && git -c user.name=test -c user.email=test@example.com commit -qm start"
    subprocess.run(git, shell=True, cwd=repository, env=environment(repository.parent), check=True)


def test_a_kustomization_from_git_with_a_chart_in_it(start, tmp_path):
    repository = write_files(tmp_path / "repository", {"app/kustomization.yaml": {"helmCharts": [{"name": "shop"}]}})
    write_chart(repository / "app/charts/shop", VERSION, {"values.yaml": "{}"})
    commit(repository)
    plugin = start()
    assert list(construct(plugin, DIRECTORY, {"directory": f"file://{repository}//app?ref=main"}).children) == ["about"]

    with pytest.raises(RpcFailure, match="--enable-helm"):
        invoke(plugin, "kustomize:directory", directory="repository/app")
    allowed = start({"PULUMI_K8S_KUSTOMIZE_HELM": "true"})
    assert len(invoke(allowed, "kustomize:directory", directory="repository/app")) == 1


@pytest.mark.parametrize("prefix", ["", "git::"])
def test_credentials_in_the_url_of_a_kustomization_are_not_shown(start, prefix):
    plugin = start()
    with FileServer() as server:
        url = f"{prefix}http://robot:hunter2@{server.host}/owner/repository.git//app?ref=main"
        with pytest.raises(RpcFailure, match=server.host) as component:
            construct(plugin, DIRECTORY, {"directory": url})
        with pytest.raises(RpcFailure, match=server.host) as function:
            invoke(plugin, "kustomize:directory", directory=url)
    assert "hunter2" not in component.value.message + function.value.message


TOKEN = "ghp_" + "hunter" * 6


@pytest.mark.parametrize(
    ("written", "login"),
    [("git::http://robot:hunter%402%27%24x", "robot:hunter@2'$x"), (f"http://{TOKEN}", f"{TOKEN}:")],
    ids=["password", "token"],
)
def test_the_login_in_a_git_url_is_in_no_command_line_and_no_file(start, tmp_path, written, login):
    files = {"app/kustomization.yaml": {"resources": ["a.yaml"]}, "app/a.yaml": config_map()}
    commit(write_files(tmp_path / "owner/repository.git", files))
    # The trace has the arguments of each Git process. The user's own helper stores whatever login works.
    write_files(tmp_path, {".gitconfig": "[credential]\nhelper = store\n"})
    plugin = start({"GIT_TRACE2_EVENT": str(tmp_path / "trace")})
    with GitServer(tmp_path, login) as server:
        url = f"{written}@{server.host}/owner/repository.git//app?ref=main"
        assert list(construct(plugin, DIRECTORY, {"directory": url}).children) == ["settings"]
    trace = (tmp_path / "trace").read_text()
    assert server.host in trace and "hunter" not in trace and not (tmp_path / ".git-credentials").exists()


def test_an_account_in_a_git_url_gets_its_password_from_the_users_helper(start, tmp_path):
    files = {"kustomization.yaml": {"resources": ["a.yaml"]}, "a.yaml": config_map()}
    commit(write_files(tmp_path / "owner/repository.git", files))
    with GitServer(tmp_path, "robot:hunter2") as server:
        stored = f"http://robot:hunter2@{server.host}\n"
        write_files(tmp_path, {".gitconfig": "[credential]\nhelper = store\n", ".git-credentials": stored})
        url = f"http://robot@{server.host}/owner/repository.git?ref=main"
        assert list(construct(start(), DIRECTORY, {"directory": url}).children) == ["settings"]


def test_the_ref_in_a_browsers_url_can_have_a_slash(start, tmp_path):
    files = {"app/kustomization.yaml": {"resources": ["a.yaml"]}, "app/a.yaml": config_map()}
    repository = write_files(tmp_path / "owner/repository", files)
    commit(repository)
    subprocess.run(["git", "branch", "release/1.x"], cwd=repository, env=environment(tmp_path), check=True)
    plugin = start({"GIT_TRACE2_EVENT": str(tmp_path / "trace")})
    with GitServer(tmp_path, "robot:hunter2") as server:
        url = f"http://robot:hunter2@{server.host}/owner/repository/tree/release/1.x/app"
        assert len(invoke(plugin, "kustomize:directory", directory=url)) == 1
    assert "hunter2" not in (tmp_path / "trace").read_text()
