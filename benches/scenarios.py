"""The work that is measured. Each scenario has a namespace of its own, and yields rows of the table."""

import statistics
import subprocess
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor

from benches.checks import checks
from benches.commands import large, small
from benches.helm import chart, releases
from benches.masking import providers, secrets
from benches.meter import Bench, Figures
from benches.review import review
from harness import Api, Resource, background, config_map, deployment, eventually, pod_template, service
from harness.manifests import PROBE, assorted, definition
from harness.paths import environment
from harness.stack import Run
from harness.values import Json

type Rows = Iterator[tuple[str, Figures]]

# Through the SDK's own classes, since their cost is most of the no-change update that other times are judged against.
PROGRAM = """
for name, manifest in manifests.items():
    group, _, version = manifest.pop("apiVersion").rpartition("/")
    module = getattr(getattr(k8s, group.split(".")[0] or "core"), version)
    getattr(module, manifest.pop("kind"))(name, **manifest)
"""


def in_parallel[T, R](function: Callable[[T], R], items: Iterable[T], threads: int = 32) -> list[R]:
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(function, items))


def up(bench: Bench, manifests: dict[str, Json]) -> Figures:
    return bench.pulumi(bench.stack().program(PROGRAM, manifests=manifests), "up")


def start(bench: Bench) -> Rows:
    def until_port() -> float:
        began = time.perf_counter()
        with subprocess.Popen([bench.binary], stdout=subprocess.PIPE, env=environment(bench.sandbox.directory)) as run:
            assert run.stdout and run.stdout.readline().strip().isdigit()
            seconds = time.perf_counter() - began
            run.kill()
        return seconds

    times = [until_port() for _ in range(bench.size(100))]
    yield "Start until the port is printed", Figures(statistics.median(times), note=f"median of {len(times)}")
    yield "Binary", Figures(megabytes=bench.binary.stat().st_size / 1e6, note="size of the file")


def one(bench: Bench) -> Rows:
    yield "One ConfigMap, up", up(bench, {"settings": config_map(greeting="hello")})


def lifecycle(bench: Bench, count: int) -> Rows:
    stack = bench.stack()
    steps = [
        ("preview", "preview", "a"),
        ("create", "up", "a"),
        ("no-change up", "up", "a"),
        ("label update", "up", "b"),
        ("second label update", "up", "c"),
        ("refresh", "refresh", "c"),
        ("destroy", "destroy", "c"),
    ]
    rows = {
        step: bench.pulumi(stack.program(PROGRAM, manifests=assorted(count, label)), verb)
        for step, verb, label in steps
    }
    for step, figures in rows.items():
        assert figures.wall and (baseline := rows["no-change up"].wall)
        figures.note = f"{figures.wall / baseline:.2f} × no-change; {figures.wall / count * 1000:.1f} ms an object"
        yield f"{count} objects: {step}", figures
    del rows["second label update"]
    total = Figures(
        cpu=sum(figures.cpu or 0 for figures in rows.values()),
        megabytes=max(figures.megabytes or 0 for figures in rows.values()),
        note="without the second label update",
    )
    yield f"{count} objects: the provider over all steps", total


def objects(bench: Bench) -> Rows:
    return lifecycle(bench, bench.size(500))


def scale(bench: Bench) -> Rows:
    return lifecycle(bench, bench.size(5000))


def checkpoints(bench: Bench) -> Rows:
    """A self-managed backend's default, under which the engine writes the whole state at each step."""
    stack, count = bench.sandbox.stack(), bench.size(300)
    for step, label in [("create", "a"), ("label update", "b")]:
        figures = bench.pulumi(stack.program(PROGRAM, manifests=assorted(count, label)), "up")
        figures.note = f"the state has {stack.checkpoint.stat().st_size / 1e6:.2f} MB"
        yield f"{count} objects with checkpoints: {step}", figures


def grpc(bench: Bench) -> Rows:
    count = bench.size(500)
    manifests, relabelled = assorted(count, "a"), assorted(count, "b")
    resources: dict[str, Resource] = {}
    steps: dict[str, Callable[[str], object]] = {
        "Check, Create": lambda name: resources[name].create(),
        "Check, Diff": lambda name: resources[name].diff(),
        "Check, Update": lambda name: resources[name].update(relabelled[name]),
        "Read": lambda name: resources[name].refresh(),
        "Delete": lambda name: resources[name].delete(),
    }
    for step, call in steps.items():
        with bench.provider() as (plugin, figures):
            plugin.configure()
            for name, manifest in manifests.items():
                resources.setdefault(name, plugin.resource(manifest)).plugin = plugin
            in_parallel(call, manifests)
        yield f"{count} objects over gRPC alone: {step}", figures


def time_of_last_endpoint(api: Api, services: int) -> float:
    served = set()
    while True:
        for _, endpoints in api.watch("EndpointSlice"):
            if any(endpoint["conditions"].get("ready") for endpoint in endpoints.get("endpoints") or []):
                served.add(endpoints["metadata"]["labels"]["kubernetes.io/service-name"])
            if len(served) == services:
                return time.monotonic()


def services(bench: Bench) -> Rows:
    names = [f"web-{index}" for index in range(bench.size(10))]
    manifests = {name: deployment(name, readinessProbe=PROBE) for name in names}
    manifests |= {f"{name}-service": service(name) for name in names}
    last_endpoint = background(time_of_last_endpoint, bench.sandbox.api, len(names))
    lags = []

    def time_the_last_resource(run: Run) -> None:
        endpoint = last_endpoint.result(timeout=300)
        while len(run.finished) < len(manifests) and run.process.poll() is None:
            time.sleep(0.02)
        lags.append(time.monotonic() - endpoint)

    figures = bench.pulumi(bench.stack().program(PROGRAM, manifests=manifests), "up", meanwhile=time_the_last_resource)
    figures.lag = lags[0]
    figures.note = f"the last resource is done {lags[0]:.2f} s after the last ready endpoint"
    yield f"{len(names)} Deployments with probes, each with a Service", figures


def crowd(bench: Bench) -> Rows:
    def bystander(index: int) -> Json:
        name = f"bystander-{index}"
        head = {"apiVersion": "v1", "metadata": {"name": name, "labels": {"app": name}}}
        kinds: list[Json] = [
            head | {"kind": "Pod", "spec": pod_template()["spec"] | {"schedulerName": "none"}},
            deployment(name, replicas=0) | {"kind": "ReplicaSet"},
            head
            | {"kind": "Event", "type": "Warning", "message": name, "involvedObject": {"namespace": api.namespace}},
        ]
        return kinds[index % len(kinds)]

    api, count = bench.sandbox.api, bench.size(5000)
    in_parallel(lambda index: api.create(bystander(index)), range(count), threads=4)
    figures = up(bench, {"web": deployment(readinessProbe=PROBE)})
    yield f"One wait beside {count} unrelated Pods, ReplicaSets and Events", figures


def waits(bench: Bench) -> Rows:
    manifests = {f"web-{index}": deployment(f"web-{index}") for index in range(bench.size(200))}
    for manifest in manifests.values():
        manifest["metadata"]["annotations"] = {"pulumi.com/timeoutSeconds": str(bench.size(20))}
        manifest["spec"]["template"]["spec"]["schedulerName"] = "none"
    stack = bench.stack().program(PROGRAM, manifests=manifests)
    figures = bench.pulumi(stack, "up", "--continue-on-error", parallel=len(manifests), fails=True)
    assert Counter(bool(entry.get("initErrors")) for entry in stack.resources().values()) == {True: len(manifests)}
    figures.note = "no Pod is ever scheduled, so each wait runs to its timeout"
    yield f"{len(manifests)} waits at once", figures


def crds(bench: Bench) -> Rows:
    sandbox, count = bench.sandbox, bench.size(300)
    schema = {"type": "object", "properties": {f"field{index}": {"type": "string"} for index in range(100)}}
    groups = [f"group{index // 10}.{sandbox.namespace}.test" for index in range(count)]
    for index, group in enumerate(groups):
        sandbox.own(definition(group, f"Kind{index}", schema))
    eventually(lambda: sandbox.api.serves(f"{groups[-1]}/v1/Kind{count - 1}"))
    yield f"One ConfigMap on a cluster with {count} CRDs", up(bench, {"settings": config_map(greeting="hello")})


def manifest(bench: Bench) -> Rows:
    assert bench.manifest
    # The cluster can pull none of its images, so nothing would become ready.
    program = "k8s.yaml.v2.ConfigFile('manifest', file=file, skip_await=True)"
    stack = bench.stack().program(program, file=str(bench.manifest.absolute()))
    for step, verb in [("up", "up"), ("no-change preview", "preview"), ("destroy", "destroy")]:
        yield f"{bench.manifest.name}: {step}", bench.pulumi(stack, verb)


# Those that leave the cluster busy come last.
SCENARIOS: dict[str, Callable[[Bench], Rows]] = {
    scenario.__name__: scenario
    for scenario in (
        start,
        one,
        objects,
        checkpoints,
        small,
        large,
        checks,
        review,
        grpc,
        secrets,
        providers,
        services,
        manifest,
        releases,
        chart,
        waits,
        crowd,
        crds,
        scale,
    )
}
BY_DEFAULT = [name for name in SCENARIOS if name not in ("manifest", "scale")]
#: This provider is compared with itself in these.
NOT_FOR_GO = ("checks", "review", "secrets", "providers", "scale")
