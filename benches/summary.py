"""The table of docs/performance.md: both providers' figures, with this one's targets."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from benches.meter import Figures
from benches.table import number, table

#: By scenario, and then by work.
type Results = dict[str, dict[str, Figures]]

#: Of the Go provider's time, for the large chart.
RELEASE_SHARES = {"Release: up": 1 / 2, "Release: upgrade": 1 / 8}


@dataclass(frozen=True)
class Measure:
    value: float
    unit: str
    #: The most that this provider may take.
    target: float | None = None

    def shown(self, value: float) -> str:
        unit = {"requests": "request", "watches": "watch"}.get(self.unit, self.unit) if value == 1 else self.unit
        return f"{int(value):,} {unit}" if value == int(value) else f"{number(value)} {unit}"

    @property
    def subject(self) -> str:
        if "CPU" in self.unit:
            return "CPU"
        return {"MB": "size", "requests": "requests", "watches": "watches"}.get(self.unit, "time")


type Lines = Iterator[tuple[str, list[Measure]]]


def wall(figures: Figures, target: float | None = None) -> Measure:
    return Measure(figures.wall or 0, "s", target)


def cpu(figures: Figures, target: float | None = None) -> Measure:
    return Measure(figures.cpu or 0, "CPU-s", target)


def memory(figures: Figures, target: float | None = None) -> Measure:
    return Measure(figures.megabytes or 0, "MB", target)


def requests(figures: Figures, target: float | None = None) -> Measure:
    """Watches are counted apart."""
    return Measure(
        sum(count for verb, count in (figures.requests or {}).items() if verb != "watch"), "requests", target
    )


def watches(figures: Figures, target: float) -> Measure:
    return Measure(figures.requests["watch"] if figures.requests else 0, "watches", target)


def step(rows: dict[str, Figures], name: str) -> Figures:
    return next(figures for work, figures in rows.items() if work.endswith(f": {name}"))


def count_in(rows: dict[str, Figures]) -> int:
    return int(next(iter(rows)).split()[0])


def objects(rows: dict[str, Figures]) -> Lines:
    count, unchanged = count_in(rows), step(rows, "no-change up")
    # The metadata of the Deployments, the ConfigMaps and the Secrets, for the write of a killed run.
    yield f"{count} objects: no-change up", [wall(unchanged), requests(unchanged, 3)]
    targets = {
        "create": (1.2, 1),
        "label update": (1.3, 2),
        "second label update": (1.3, 1),
        "refresh": (0.5, 1.04),
        "destroy": (0.6, 1.24),
    }
    for name, (times, each) in targets.items():
        figures = step(rows, name)
        ratio = Measure(wall(figures).value / wall(unchanged).value, "× no-change", times)
        yield f"… {name}", [wall(figures), ratio, requests(figures, round(each * count))]
    total = step(rows, "the provider over all steps")
    yield "… the provider, over a preview and those but the second update", [cpu(total, 3), memory(total, 30)]


def checks(rows: dict[str, Figures]) -> Lines:
    off, on = rows.values()
    ratio = Measure(wall(on).value / wall(off).value, "× without the checks", 1.15)
    yield f"{count_in(rows)} new objects: preview", [wall(on), ratio, requests(on)]


def review(rows: dict[str, Figures]) -> Lines:
    previewed, reviewed = rows.values()
    ratio = Measure(wall(reviewed).value / wall(previewed).value, "× the preview", 1.1)
    yield f"{count_in(rows)} new objects: review", [wall(reviewed), ratio]


def start(rows: dict[str, Figures]) -> Lines:
    (starting, until_port), (size, binary) = rows.items()
    yield starting, [Measure(wall(until_port).value * 1000, "ms", 5)]
    yield size, [memory(binary, 20)]


def providers(rows: dict[str, Figures]) -> Lines:
    cases = list(rows.items())
    for (base, small), (work, large) in zip(cases, cases[len(cases) // 2 :], strict=False):
        times = Measure(cpu(large).value / cpu(small).value, f"× the CPU of {base.split()[0]}", 12)
        yield work, [times, memory(large, 25)]


def each_row(measures: Callable[[Figures], list[Measure]]) -> Callable[[dict[str, Figures]], Lines]:
    return lambda rows: ((work, measures(figures)) for work, figures in rows.items())


def lines(results: Results, go: Results) -> Lines:
    def manifest(rows: dict[str, Figures]) -> Lines:
        for work, figures in rows.items():
            if not work.endswith("destroy"):
                theirs = go.get("manifest", {}).get(work)
                yield work, [wall(figures, wall(theirs).value / 2 if theirs else None), memory(figures, 80)]

    def scale(rows: dict[str, Figures]) -> Lines:
        measures = [memory(step(rows, "the provider over all steps"))]
        if small := results.get("objects"):
            times = [(figures.wall, step(small, work.partition(": ")[2]).wall) for work, figures in rows.items()]
            worst = max(large / little for large, little in times if large and little)
            measures.insert(0, Measure(worst * count_in(small) / count_in(rows), f"× the time at {count_in(small)}", 1))
        yield f"{count_in(rows):,} objects: the worst step, for each object", measures

    def beside_go(name: str, times: Callable[[str], float]) -> Callable[[dict[str, Figures]], Lines]:
        def limit(work: str) -> float | None:
            theirs = go.get(name, {}).get(work)
            return wall(theirs).value * times(work) if theirs else None

        return lambda rows: (
            (work, [wall(it, limit(work)), *([cpu(it)] if it.cpu else [])]) for work, it in rows.items()
        )

    one_config_map = each_row(lambda it: [memory(it, 15), cpu(it, 0.02), requests(it, 2)])
    scenarios: dict[str, Callable[[dict[str, Figures]], Lines]] = {
        "start": start,
        "one": one_config_map,
        "objects": objects,
        "checkpoints": each_row(lambda it: [wall(it)]),
        "small": beside_go("small", lambda work: 1),
        "large": beside_go("large", lambda work: 1),
        "checks": checks,
        "review": review,
        "providers": providers,
        "services": each_row(lambda it: [wall(it), Measure(it.lag or 0, "s after the last ready endpoint", 0.5)]),
        "crowd": each_row(lambda it: [memory(it, 25)]),
        "waits": each_row(lambda it: [memory(it, 30), watches(it, 10)]),
        "crds": one_config_map,
        "manifest": manifest,
        "releases": beside_go("releases", lambda work: 1.3),
        "chart": beside_go("chart", lambda work: RELEASE_SHARES.get(work.partition(" as a ")[2], 1)),
        "scale": scale,
    }
    for name, summarise in scenarios.items():
        if name in results:
            yield from summarise(results[name])


def summary_table(ours: Results, go: Results) -> str:
    theirs = dict(lines(go, go))

    def cells(work: str, measures: list[Measure]) -> list[str]:
        targets = [(it, it.target) for it in measures if it.target is not None]
        missed = [it.subject for it, target in targets if it.value > target]
        return [
            work,
            ", ".join(it.shown(it.value) for it in theirs.get(work, [])) or "Not measured",
            ", ".join(it.shown(it.value) for it in measures),
            ", ".join(it.shown(target) for it, target in targets),
            f"Missed: {', '.join(missed)}" if missed else "Met" if targets else "",
        ]

    head = ["Work", "Go provider", "This provider", "Target", "Verdict"]
    return table(head, (cells(work, measures) for work, measures in lines(ours, go)))
