"""The `review` command, run in a stack's project."""

import json
import subprocess
from dataclasses import dataclass
from pathlib import Path

from harness.paths import PROVIDER
from harness.stack import Stack
from harness.values import Json


@dataclass
class Review:
    status: int
    text: str

    @property
    def answer(self) -> Json:
        return dict(json.loads(self.text))

    @property
    def findings(self) -> list[Json]:
        return list(self.answer["findings"])

    def found(self, *categories: str) -> set[tuple[str, str]]:
        """The code of each finding with its object's name, or else with its resource's."""
        wanted = [it for it in self.findings if not categories or it["category"] in categories]
        return {(it["code"], _name(it)) for it in wanted}

    def message(self, code: str, name: str) -> str:
        return "\n".join(it["message"] for it in self.findings if (it["code"], _name(it)) == (code, name))


def _name(finding: Json) -> str:
    return str(finding["object"]["name"] if finding["object"] else (finding["urn"] or "").rpartition("::")[2])


def review(stack: Stack, *arguments: str, status: int | None = None, form: str = "json", by: Path = PROVIDER) -> Review:
    """With the stack's own `pulumi`. It asserts the `status`, if one is given."""
    link = stack.directory.parent / "cli/pulumi"
    link.parent.mkdir(exist_ok=True)
    link.unlink(missing_ok=True)
    link.symlink_to(stack.cli)
    env = stack.env | {"PATH": f"{link.parent}:{stack.env['PATH']}"}
    command = [str(by), "review", "--format", form, *arguments]
    done = subprocess.run(command, cwd=stack.directory, env=env, capture_output=True, text=True)
    assert status in (None, done.returncode), f"status {done.returncode}:\n{done.stdout[-20_000:]}{done.stderr}"
    return Review(done.returncode, done.stdout + done.stderr)
