"""What a review costs beside the preview that it runs."""

import time
from collections.abc import Callable, Iterator

from benches.checks import ROUNDS, app
from benches.meter import Bench, Figures, median
from harness.paths import CURRENT_PULUMI
from harness.review import review as run_review


def timed(work: Callable[[], object]) -> Figures:
    began = time.monotonic()
    work()
    return Figures(time.monotonic() - began)


def review(bench: Bench) -> Iterator[tuple[str, Figures]]:
    """The engine starts the provider in both, since a review cannot use one that is attached."""
    manifests = {f"{it['kind']}-{index}": it for index in range(bench.size(100)) for it in app(f"app-{index}")}
    stack = bench.stack().use(CURRENT_PULUMI).manifests(manifests)
    commands: dict[str, Callable[[], object]] = {
        "preview": lambda: stack.pulumi("preview", "--parallel=32"),
        "review": lambda: run_review(stack, "--", "--parallel=32", status=0, by=bench.binary),
    }
    rounds = [{name: timed(command) for name, command in commands.items()} for _ in range(ROUNDS)]
    middles = {name: median([it[name] for it in rounds]) for name in commands}
    for name, middle in middles.items():
        middle.note = f"median of {ROUNDS}; {(middle.wall or 0) / (middles['preview'].wall or 1):.2f} × the preview"
        yield f"{len(manifests)} new objects: {name}", middle
