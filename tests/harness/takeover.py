"""Puts a cluster and a stack into the state that the Go provider, or an earlier release, left them in."""

import json
import shutil
from collections import defaultdict
from pathlib import Path
from typing import Any

from harness.api import ApiError
from harness.paths import ROOT
from harness.sandbox import Sandbox
from harness.stack import Run
from harness.values import Json
from harness.waiting import eventually

RECORDINGS = ROOT / "tests/recordings"
ASSIGNED = ("uid", "resourceVersion", "creationTimestamp", "generation", "managedFields")
WRITES = {"create-replacement": "create", "delete-replaced": "delete"}


def read_lines(path: Path) -> list[Json]:
    return [json.loads(line) for line in path.read_text().splitlines()]


class Takeover:
    """A scenario of tests/recordings, with its first program in place. `api` works in its namespace."""

    def __init__(self, sandbox: Sandbox, scenario: str, recordings: Path = RECORDINGS, cli: Path | None = None) -> None:
        self.recording = recordings / scenario
        self.api = sandbox.api.within(scenario)
        self.stack = sandbox.stack().use(cli) if cli else sandbox.stack()
        shutil.copytree(self.recording, self.stack.directory, dirs_exist_ok=True)
        self.use("program.py")

        state = (self.recording / "state.jsonl").read_text()
        eventually(lambda: self.api.get("Namespace", scenario) is None, "an earlier run's namespace to go")
        for recorded in read_lines(self.recording / "live.jsonl"):
            if "namespace" not in recorded["metadata"]:
                sandbox.delete_later(recorded["kind"], recorded["metadata"]["name"])
            state = state.replace(recorded["metadata"]["uid"], self._restore(recorded)["metadata"]["uid"])
        kubeconfig = sandbox.deployer.kubeconfig
        for theirs, ours in {
            "::demo::": "::test::",
            "::demo-dev": "::test-dev",
            "/project/kubeconfig": str(kubeconfig),
            '"<kubeconfig>"': json.dumps(kubeconfig.read_text()),
            '"/project/': f'"{self.stack.directory}/',
        }.items():
            state = state.replace(theirs, ours)
        self.stack.load([json.loads(line) for line in state.splitlines()])

    def use(self, program: str) -> None:
        shutil.copy(self.recording / program, self.stack.directory / "__main__.py")

    def assert_no_diff(self) -> None:
        """Before and after a refresh."""
        self.stack.preview("--expect-no-changes")
        self.stack.refresh()
        self.stack.preview("--expect-no-changes")

    def assert_recorded_changes(self) -> Run:
        """Runs the second program, which must write what it wrote with the Go provider, in the same order."""
        self.use("program-2.py")
        run = self.stack.up()
        assert writes(run) == self.recorded_changes
        return run

    @property
    def recorded_changes(self) -> Any:
        return json.loads((self.recording / "changes.json").read_text())

    def _restore(self, recorded: Json) -> Any:
        kind, name = f"{recorded['apiVersion']}/{recorded['kind']}", recorded["metadata"]["name"]
        manifest = json.loads(json.dumps(recorded))
        manifest.pop("status", None)
        manifest["metadata"] = {key: value for key, value in manifest["metadata"].items() if key not in ASSIGNED}
        if recorded["kind"] == "Service":
            for allocated in ("clusterIP", "clusterIPs"):
                manifest["spec"].pop(allocated, None)
        if recorded["kind"] == "Job":
            del manifest["spec"]["selector"]
            for labels in (manifest["metadata"]["labels"], manifest["spec"]["template"]["metadata"]["labels"]):
                for generated in [key for key in labels if key.endswith(("controller-uid", "job-name"))]:
                    del labels[generated]

        def create() -> Any:
            try:
                return self.api.create(manifest)
            except ApiError as error:
                if error.status != 404:  # its CRD is not established yet
                    raise
                return None

        eventually(create)
        # One empty entry is how a client clears the list.
        owners = recorded["metadata"].get("managedFields", [{}])
        return self.api.patch(kind, name, {"metadata": {"managedFields": owners}})


def writes(run: Run) -> dict[str, list[str]]:
    """The creates, updates and deletes of a run, by resource name."""
    by_name = defaultdict(list)
    for operation, name in run.steps:
        if (write := WRITES.get(operation, operation)) in ("create", "update", "delete"):
            by_name[name].append(write)
    return dict(by_name)
