"""`install`, `uninstall` and `status`, beside the real engine."""

import json
import shutil
import subprocess

import pytest

from harness.paths import PROVIDER, environment
from harness.stack import Stack

NAME = "pulumi-resource-kubernetes"
OTHER_PROVIDER = "#!/bin/sh\necho 'the other provider ran' >&2\nexit 1\n"

# Rendering to a directory needs no cluster.
PROGRAM = """
for version in versions:
    options = pulumi.ResourceOptions(version=version)
    provider = k8s.Provider(f"provider-{version}", render_yaml_to_directory="rendered", opts=options)
    k8s.core.v1.ConfigMap(f"map-{version}", opts=pulumi.ResourceOptions(provider=provider))
"""


class Machine:
    """A user's home, and a directory to run the commands in."""

    def __init__(self, home, directory=None, env=None):
        self.home, self.directory, self.env = home, directory or home, env or environment(home)
        assert self.env["PULUMI_HOME"] == str(home / ".pulumi"), "this would change the user's own plugin cache"

    def run(self, *arguments, status=0, binary=PROVIDER, **env):
        done = subprocess.run(
            [binary, *arguments], cwd=self.directory, env=self.env | env, capture_output=True, text=True
        )
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout + done.stderr

    def cached(self, version):
        return self.home / f".pulumi/plugins/resource-kubernetes-v{version}/{NAME}"


@pytest.fixture
def machine(tmp_path):
    return Machine(tmp_path)


def other_provider(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(OTHER_PROVIDER)
    path.chmod(0o755)
    return path


def test_a_project_switches_to_this_provider_and_back(tmp_path):
    stack = Stack(tmp_path)
    stack.program(PROGRAM, versions=["4.30.0"]).up()
    stack.program(PROGRAM, versions=["4.34.2"]).write("Pulumi.yaml", "name: test\nruntime: python\n")
    (stack.directory / "below").mkdir()
    machine = Machine(tmp_path, stack.directory / "below", stack.env)
    original = other_provider(machine.cached("4.34.2"))

    assert machine.run("status", status=1).splitlines() == [
        "4.30.0 (for stack dev): not installed, so Pulumi would download the Go provider",
        f"4.34.2 (for the program): another provider, in the plugin cache: {original}",
    ]
    assert machine.run("install").splitlines() == [
        "Installed as 4.30.0.",
        f"Installed as 4.34.2. Kept the original as {original}.original",
        f"4.30.0 (for stack dev): this provider, in the plugin cache: {machine.cached('4.30.0')}",
        f"4.34.2 (for the program): this provider, in the plugin cache: {original}",
    ]
    assert stack.up().steps == [("create", "map-4.34.2"), ("delete", "map-4.30.0")]

    assert machine.run("uninstall").splitlines() == ["Removed 4.30.0.", "Restored the original 4.34.2."]
    assert [plugin["version"] for plugin in json.loads(stack.pulumi("plugin", "ls", "--json"))] == ["4.34.2"]
    assert [file.read_text() for file in original.parent.iterdir()] == [OTHER_PROVIDER]
    assert "the other provider ran" in stack.destroy(fails=True).output


@pytest.mark.parametrize("name", [f"{NAME}.cmd", "PulumiPlugin.yaml"])
def test_a_provider_that_is_started_another_way_outlasts_this_one(machine, name):
    launcher = other_provider(machine.cached("4.34.2").with_name(name))
    machine.run("install", "4.34.2")
    assert machine.run("uninstall") == "Restored the original 4.34.2.\n"
    assert list(launcher.parent.iterdir()) == [launcher]


def test_the_places_are_tried_in_the_engines_order(machine, tmp_path):
    machine.run("install", "4.34.2")
    ambient = other_provider(tmp_path / "bin" / NAME)
    path = f"{ambient.parent}:{machine.env['PATH']}"
    assert f"another provider, on PATH: {ambient}" in machine.run("install", "4.34.2", status=1, PATH=path)
    assert "in the plugin cache" in machine.run("status", "4.34.2", PATH=path, PULUMI_IGNORE_AMBIENT_PLUGINS="true")

    plugins = {"providers": [{"name": "kubernetes", "path": str(PROVIDER.parent), "version": "4.34.2"}]}
    (tmp_path / "Pulumi.yaml").write_text(json.dumps({"name": "test", "runtime": "python", "plugins": plugins}))
    assert machine.run("status", "4.30.0", "4.34.2", status=1, PATH=path).splitlines() == [
        f"4.30.0: another provider, on PATH: {ambient}",
        f"4.34.2: this provider, named by the project: {PROVIDER}",
    ]
    assert "port 1234" in machine.run("status", "4.34.2", status=1, PULUMI_DEBUG_PROVIDERS="aws:1,kubernetes:1234")


def test_an_upgrade_keeps_the_original_and_not_the_older_build(machine, tmp_path):
    original = other_provider(machine.cached("4.34.2"))
    older = shutil.copy(PROVIDER, tmp_path / "older")
    with open(older, "ab") as file:
        file.write(b"another build")
    machine.run("install", binary=older)
    assert "another build of this provider" in machine.run("status")

    assert "Installed as 4.34.2, over another build." in machine.run("install", "v4.34.2")
    assert "Already installed as 4.34.2." in machine.run("install", "4.34.2")

    assert machine.run("uninstall", "4.34.2", binary=original) == "Restored the original 4.34.2.\n"
    assert machine.run("uninstall") == "Nothing to uninstall.\n"
    assert original.read_text() == OTHER_PROVIDER


def test_an_unfinished_download_is_replaced_and_a_stale_schema_dropped(machine):
    folder = other_provider(machine.cached("4.34.2")).parent
    folder.with_name(f"{folder.name}.partial").touch()
    schema = machine.home / ".pulumi/schemas/kubernetes-4.34.2.json"
    schema.parent.mkdir()
    schema.touch()
    assert "not installed" in machine.run("status", status=1)

    assert "Installed as 4.34.2.\n" in machine.run("install")
    assert not schema.exists()
    assert machine.run("uninstall") == "Removed 4.34.2.\n"
    assert not folder.exists()


def test_an_original_is_never_lost(machine):
    target = other_provider(machine.cached("4.34.2"))
    kept = other_provider(target.with_name(f"{NAME}.original"))
    assert "move one of the two away" in machine.run("install", status=1)
    assert machine.run("uninstall") == "Nothing to uninstall.\n"
    assert target.read_text() == kept.read_text() == OTHER_PROVIDER

    # As after an install that was killed halfway.
    target.unlink()
    assert "no provider can be run from" in machine.run("status", status=1)
    assert machine.run("uninstall") == "Restored the original 4.34.2.\n"


def test_the_cache_does_not_follow_the_home_variable(machine):
    """Neither does the engine's."""
    other_provider(machine.cached("0.0.1"))
    assert "another provider" in machine.run("status", "0.0.1", status=1)
    assert "not installed" in machine.run("status", "0.0.1", status=1, PULUMI_HOME="")


def test_uninstall_warns_of_a_copy_on_path(machine):
    assert f"from PATH until you remove {PROVIDER}" in machine.run("uninstall", PATH=str(PROVIDER.parent))


def test_it_fails_when_it_cannot_learn_all_versions(tmp_path):
    stack = Stack(tmp_path).program("")
    machine = Machine(tmp_path, stack.directory, stack.env)

    output = machine.run("install", "--stack", "absent", status=1)
    assert "Installed as 4.34.2." in output
    assert "cannot tell the versions for stack absent: no stack named 'absent' found" in output

    assert "cannot tell the versions for the program: " in machine.run("status", status=1, PULUMI_PYTHON_CMD="absent")
    assert "cannot run pulumi" in machine.run("status", status=1, PATH=str(tmp_path))


def test_bad_input_changes_nothing(machine, tmp_path):
    assert "invalid value '../4'" in machine.run("install", "../4", status=2)
    assert "--stack needs a project" in machine.run("install", "--stack", "dev", status=1)
    (tmp_path / "Pulumi.yaml").write_text("name: [")
    assert "Pulumi.yaml: " in machine.run("install", status=1)
    assert not (tmp_path / ".pulumi").exists()


def test_a_version_that_it_cannot_serve_is_refused_and_a_newer_one_is_noted(machine, tmp_path):
    for version in ("3.30.2", "5.0.0"):
        refusal = f"serves only the 4.x SDKs, and not {version}"
        assert refusal in machine.run("install", "4.34.2", version, status=1)
        assert refusal in machine.run("status", version, status=1, PATH=str(PROVIDER.parent))
    assert not (tmp_path / ".pulumi").exists()
    assert "written for SDKs up to 4.35." in machine.run("install", "4.60.1")
    assert "note" not in machine.run("install", "4.34.2", "4.35.2")


def test_the_programs_beside_the_executable_go_along_and_leave_with_it(machine, tmp_path):
    original = other_provider(machine.cached("4.34.2"))
    helm, kustomize = (other_provider(tmp_path / "unpacked" / name) for name in ("helm", "kustomize"))
    unpacked = shutil.copy(PROVIDER, helm.parent)
    machine.run("install", binary=unpacked)
    assert "the other provider ran" in machine.run(status=1, binary=original.with_name("kustomize"))

    helm.write_text("newer")
    machine.run("install", binary=unpacked)
    assert original.with_name("helm").read_text() == "newer"

    machine.run("uninstall")
    assert list(original.parent.iterdir()) == [original]
    assert helm.exists() and kustomize.exists()
