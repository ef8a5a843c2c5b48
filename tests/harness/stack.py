"""A Pulumi stack: the real CLI and the stock Python SDK, on a file backend."""

import json
import os
import re
import shutil
import signal
import subprocess
import textwrap
from pathlib import Path
from typing import Any

import yaml

from harness.engine import Message
from harness.paths import PROVIDER, PULUMI, ROOT, TOOLS, Variables, environment
from harness.processes import descendants
from harness.values import Json
from harness.waiting import eventually

PRELUDE = "import pulumi\nimport pulumi_kubernetes as k8s\n"
COLOUR = re.compile(r"<\{%.*?%\}>")


def name_in(urn: str) -> str:
    return urn.split("::", 3)[-1]


class Run:
    """One command, running or finished. A `name` is a resource's Pulumi name."""

    def __init__(self, command: list[str], directory: Path, env: dict[str, str], log: Path) -> None:
        self._output, self._events = log.with_suffix(".out"), log.with_suffix(".events")
        with self._output.open("wb") as output:
            self.process = subprocess.Popen(
                [*command, "--event-log", self._events],
                cwd=directory,
                env=env,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                process_group=0,
            )

    @property
    def output(self) -> str:
        """What the user saw."""
        return self._output.read_text(errors="replace")

    @property
    def events(self) -> list[Json]:
        lines = self._events.read_text().split("\n")[:-1] if self._events.exists() else []
        return [json.loads(line) for line in lines]

    @property
    def changes(self) -> dict[str, int]:
        """The summary's counts, such as {"create": 2, "same": 1}. The stack itself is one of them."""
        return next(dict(event["resourceChanges"]) for event in self._events_of("summaryEvent"))

    @property
    def steps(self) -> list[tuple[str, str]]:
        """(operation, name) for each step that began on a Kubernetes resource, other than "same"."""
        steps = [event["metadata"] for event in self._events_of("resourcePreEvent")]
        return [(s["op"], name_in(s["urn"])) for s in steps if s["op"] != "same" and s["type"].startswith("kubernetes")]

    @property
    def finished(self) -> list[str]:
        """The Kubernetes resources whose step has succeeded so far."""
        steps = [event["metadata"] for event in self._events_of("resOutputsEvent")]
        return [name_in(step["urn"]) for step in steps if step["type"].startswith("kubernetes")]

    def messages(self, name: str | None = None) -> list[Message]:
        return [
            Message(e.get("urn", ""), e["severity"], COLOUR.sub("", e["message"]).strip(), e.get("ephemeral", False))
            for e in self._events_of("diagnosticEvent")
            if name is None or name_in(e.get("urn", "")) == name
        ]

    def errors(self, name: str | None = None) -> str:
        return "\n".join(m.text for m in self.messages(name) if m.severity == "error" and not m.ephemeral)

    def warnings(self, name: str | None = None) -> str:
        return "\n".join(m.text for m in self.messages(name) if m.severity == "warning" and not m.ephemeral)

    def statuses(self, name: str | None = None) -> list[str]:
        return [message.text for message in self.messages(name) if message.ephemeral]

    def wait_for_message(self, text: str, name: str | None = None) -> Message:
        def seen() -> Message | None:
            running = self.process.poll() is None
            message = next((m for m in self.messages(name) if text in m.text), None)
            assert message or running, f"it ended without saying {text!r}:\n{self.output}"
            return message

        return eventually(seen, lambda: f"{text!r} in:\n{self.output}")

    def interrupt(self) -> None:
        """Ctrl-C, which a terminal sends to the whole foreground group."""
        os.killpg(self.process.pid, signal.SIGINT)

    def finish(self, fails: bool = False) -> "Run":
        """Waits for the end, and asserts that the command succeeded, or that it failed."""
        status = self.process.wait()
        assert (status != 0) == fails, f"pulumi ended with status {status}:\n{self.output[-20_000:]}"
        return self

    def _events_of(self, kind: str) -> list[Json]:
        return [event[kind] for event in self.events if kind in event]


class Stack:
    """The stack "dev" of the project "test". Files that the program reads go in `directory`."""

    def __init__(self, directory: Path, env: Variables | None = None, binary: Path = PROVIDER) -> None:
        self.directory = directory / "project"
        self.cli = PULUMI
        self._root = directory
        self._runs: list[Run] = []
        for folder in ("project", "backend", "plugin"):
            (directory / folder).mkdir(parents=True)
        self.under(binary)
        plugins = {"providers": [{"name": "kubernetes", "path": str(directory / "plugin")}]}
        self.write("Pulumi.yaml", json.dumps({"name": "test", "runtime": "python", "plugins": plugins}))
        #: The environment of later commands, and so of the provider.
        self.env = environment(
            directory,
            {
                "PULUMI_BACKEND_URL": f"file://{directory / 'backend'}",
                "PULUMI_CONFIG_PASSPHRASE": "",
                "PULUMI_DEBUG_COMMANDS": "true",
                "PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION": "true",
                "PULUMI_PYTHON_CMD": TOOLS / "bin/python",
                "PULUMI_SKIP_UPDATE_CHECK": "true",
            },
            env,
        )
        self.pulumi("stack", "init", "dev")

    def use(self, cli: Path) -> "Stack":
        """Sets the `pulumi` of later commands. Versions differ in where they note the selected stack."""
        self.cli = cli
        self.pulumi("stack", "select", "dev")
        return self

    def under(self, provider: Path) -> "Stack":
        """Sets the provider of later commands, such as PROVIDER or GO_PROVIDER."""
        assert provider.exists(), f"{provider} is missing: run cargo build"
        link = self._root / "plugin/pulumi-resource-kubernetes"
        link.unlink(missing_ok=True)
        link.symlink_to(provider)
        return self

    def write(self, path: str, text: str) -> Path:
        file = self.directory / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)
        return file

    def program(self, source: str, **variables: Any) -> "Stack":
        """Sets the program. It has `pulumi`, `k8s` and each of the variables, which must be plain data, in scope."""
        self.write("variables.json", json.dumps(variables))
        load = "import json\nglobals().update(json.load(open('variables.json')))\n"
        self.write("__main__.py", PRELUDE + load + textwrap.dedent(source))
        return self

    def manifests(self, manifests: dict[str, Json], **options: Any) -> "Stack":
        """Sets a program of one resource for each entry. `options` are the ResourceOptions of all of them."""
        shutil.copy(ROOT / "tests/harness/program.py", self.directory / "__main__.py")
        self.write("manifests.json", json.dumps({"manifests": manifests, "options": options}))
        return self

    def example(self, name: str) -> "Stack":
        ignore = shutil.ignore_patterns("Pulumi.yaml")
        shutil.copytree(ROOT / "examples" / name, self.directory, ignore=ignore, dirs_exist_ok=True)
        return self

    def configure(self, config: dict[str, Any]) -> "Stack":
        """Sets plain keys such as "kubernetes:namespace", without the cost of a command. None removes one."""
        file = self.directory / "Pulumi.dev.yaml"
        settings = yaml.safe_load(file.read_text())
        merged = settings.get("config", {}) | {k if ":" in k else f"test:{k}": v for k, v in config.items()}
        settings["config"] = {key: value for key, value in merged.items() if value is not None}
        file.write_text(yaml.safe_dump(settings))
        return self

    def start(self, verb: str, *arguments: str) -> Run:
        """Starts "preview", or without a preview "up", "refresh", "destroy" or "import"."""
        unattended = [] if verb == "preview" else ["--yes", "--skip-preview"]
        command = [str(self.cli), verb, "--non-interactive", "--color=never", *unattended, *arguments]
        self._runs.append(Run(command, self.directory, self.env, self._root / f"{len(self._runs)}-{verb}"))
        return self._runs[-1]

    def preview(self, *arguments: str, fails: bool = False) -> Run:
        return self.start("preview", *arguments).finish(fails)

    def up(self, *arguments: str, fails: bool = False) -> Run:
        return self.start("up", *arguments).finish(fails)

    def refresh(self, *arguments: str, fails: bool = False) -> Run:
        return self.start("refresh", *arguments).finish(fails)

    def destroy(self, *arguments: str, fails: bool = False) -> Run:
        return self.start("destroy", *arguments).finish(fails)

    def pulumi(self, *arguments: str | Path) -> str:
        """Any other command, which must succeed. Returns its stdout."""
        command = [self.cli, "--non-interactive", *arguments]
        done = subprocess.run(command, cwd=self.directory, env=self.env, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    @property
    def checkpoint(self) -> Path:
        return self._root / "backend/.pulumi/stacks/test/dev.json"

    def state(self, show_secrets: bool = False) -> list[Json]:
        """The resources in state. Secrets are ciphertext, unless shown, which costs a command."""
        if show_secrets:
            deployment = json.loads(self.pulumi("stack", "export", "--show-secrets"))["deployment"]
        else:
            deployment = json.loads(self.checkpoint.read_text())["checkpoint"].get("latest", {})
        return list(deployment.get("resources", []))

    def load(self, resources: list[Json]) -> None:
        """Replaces the state. Its secrets are plain text, which `stack import` encrypts."""
        salt = yaml.safe_load((self.directory / "Pulumi.dev.yaml").read_text())["encryptionsalt"]
        deployment = {
            "manifest": {"time": "2026-01-01T00:00:00Z", "magic": "", "version": ""},
            "secrets_providers": {"type": "passphrase", "state": {"salt": salt}},
            "resources": resources,
        }
        file = self.write("export.json", json.dumps({"version": 3, "deployment": deployment}))
        self.pulumi("stack", "import", "--file", file)

    def resources(self) -> dict[str, Json]:
        """The state's Kubernetes resources by Pulumi name, each with `id`, `inputs`, `outputs` and any `initErrors`."""
        return {name_in(entry["urn"]): entry for entry in self.state() if entry["type"].startswith("kubernetes")}

    def outputs(self) -> Json:
        return next(dict(entry.get("outputs", {})) for entry in self.state() if entry["type"] == "pulumi:pulumi:Stack")

    def close(self) -> None:
        for run in self._runs:
            if run.process.poll() is None:
                # Each plugin has a process group of its own.
                plugins = descendants(run.process.pid)
                run.process.kill()
                for process in plugins:
                    process.kill()
                run.process.wait()
