"""What one provider process costs."""

import os
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from harness import Plugin, Sandbox, Stack
from harness.stack import Run


@dataclass
class Figures:
    wall: float | None = None
    cpu: float | None = None
    megabytes: float | None = None
    #: By verb.
    requests: Counter[str] | None = None
    note: str = ""
    #: Seconds from the moment that the cluster was ready until the last resource was done.
    lag: float | None = None


def median(runs: Sequence[Figures]) -> Figures:
    """The run that took the median time, or CPU time if it has no other."""
    return sorted(runs, key=lambda it: it.wall or it.cpu or 0)[len(runs) // 2]


def cpu_of_children(pid: int) -> float:
    """The user and system time of the children that have ended, such as Helm: `cutime` and `cstime` in proc(5)."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[13]) + int(fields[14])) / os.sysconf("SC_CLK_TCK")


@dataclass
class Bench:
    sandbox: Sandbox
    binary: Path
    quick: bool
    manifest: Path | None
    #: In place of the deployer's own.
    kubeconfig: Path | None = None

    def size(self, full: int) -> int:
        return max(1, full // 20) if self.quick else full

    def stack(self) -> Stack:
        return self.sandbox.stack(env={"PULUMI_EXPERIMENTAL": "true", "PULUMI_SKIP_CHECKPOINTS": "true"})

    @contextmanager
    def provider(self, attachable: bool = False) -> Iterator[tuple[Plugin, Figures]]:
        """A new provider process. Its figures are filled in when the block ends."""
        deployer, figures = self.sandbox.deployer, Figures()
        deployer.forget_requests()
        env = {"KUBECONFIG": self.kubeconfig or deployer.kubeconfig}
        with closing(Plugin(self.sandbox.directory, env, [] if attachable else None, self.binary)) as plugin:
            start = time.monotonic()
            yield plugin, figures
            figures.wall = time.monotonic() - start
            figures.cpu = plugin.cpu_seconds + cpu_of_children(plugin.process.pid)
            figures.megabytes = plugin.peak_megabytes
        figures.requests = Counter(request.verb for request in deployer.requests())

    def pulumi(
        self,
        stack: Stack,
        verb: str,
        *arguments: str,
        parallel: int = 32,
        fails: bool = False,
        meanwhile: Callable[[Run], None] = lambda _: None,
    ) -> Figures:
        """The engine attaches to the provider: one that it started, it would kill before its figures could be read."""
        with self.provider(attachable=True) as (plugin, figures):
            stack.env["PULUMI_DEBUG_PROVIDERS"] = f"kubernetes:{plugin.port}"
            run = stack.start(verb, f"--parallel={parallel}", *arguments)
            meanwhile(run)
            run.finish(fails)
        return figures
