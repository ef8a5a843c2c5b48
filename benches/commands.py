"""Each command that users call, on a program that the differential test's generator draws."""

import subprocess
from collections.abc import Iterator
from functools import partial

from benches.meter import Bench, Figures
from benches.review import timed
from harness.generated import generate
from harness.paths import GO_PROVIDER

#: No test uses it, so nothing was tuned to its program.
SEED = 9001


def at_size(bench: Bench, objects: int) -> Iterator[tuple[str, Figures]]:
    """The engine starts the provider, which must find the charts in the project."""
    stack = bench.stack()

    def pulumi(step: str, verb: str, edition: int) -> tuple[str, Figures]:
        generate(bench.sandbox, stack, SEED, edition, objects, charts=objects // 30)
        return f"{objects} mixed objects: {step}", timed(lambda: stack.start(verb, "--parallel=32").finish())

    def own(*words: str) -> None:
        done = subprocess.run(
            [bench.binary, *words], cwd=stack.directory, env=stack.env, capture_output=True, text=True
        )
        # 1 is an answer too, such as that something is not ready.
        assert done.returncode in (0, 1, 3), done.stdout + done.stderr

    yield pulumi("create", "up", 1)
    yield pulumi("no-change preview", "preview", 1)
    # The Go provider fails to preview the replacement of a StorageClass, and lacks the other commands.
    if bench.binary != GO_PROVIDER:
        yield pulumi("preview of a change", "preview", 2)
        for command in ("review", "explain --stack", "status"):
            yield f"{objects} mixed objects: {command}", timed(partial(own, *command.split()))
    yield pulumi("update", "up", 2)
    yield pulumi("refresh", "refresh", 2)
    yield pulumi("destroy", "destroy", 2)


def small(bench: Bench) -> Iterator[tuple[str, Figures]]:
    return at_size(bench, bench.size(30))


def large(bench: Bench) -> Iterator[tuple[str, Figures]]:
    return at_size(bench, bench.size(500))
