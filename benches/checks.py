"""What the checks of a preview cost: the same new objects, with the checks off and on."""

from collections.abc import Iterator

from benches.meter import Bench, Figures, median
from harness import config_map, deployment, service
from harness.manifests import of_kind
from harness.paths import CURRENT_PULUMI
from harness.values import Json

ROUNDS = 3


def app(name: str) -> list[Json]:
    """Five objects that give every check something to do."""
    variable = {"name": "PASSWORD", "valueFrom": {"secretKeyRef": {"name": name, "key": "password"}}}
    web = deployment(name, replicas=2, env=[variable], envFrom=[{"configMapRef": {"name": name}}])
    web["spec"]["template"]["spec"]["serviceAccountName"] = name
    login = of_kind("v1/Secret", name, stringData={"password": "correct-horse"})
    return [config_map(name, greeting="hello"), login, of_kind("v1/ServiceAccount", name), web, service(name)]


def checks(bench: Bench) -> Iterator[tuple[str, Figures]]:
    manifests = {f"{it['kind']}-{index}": it for index in range(bench.size(100)) for it in app(f"app-{index}")}
    # Only a current engine lets all the checks run.
    stack = bench.stack().use(CURRENT_PULUMI).manifests(manifests)
    runs: dict[str, list[Figures]] = {"off": [], "warn": []}
    for _ in range(ROUNDS):
        for mode, figures in runs.items():
            figures.append(bench.pulumi(stack.configure({"kubernetes:previewChecks": mode}), "preview"))
    walls = {mode: median(figures).wall or 0 for mode, figures in runs.items()}
    for mode, figures in runs.items():
        middle = median(figures)
        middle.note = f"median of {ROUNDS}; {walls[mode] / walls['off']:.2f} × the time without checks"
        yield f"{len(manifests)} new objects: preview with previewChecks {mode}", middle
