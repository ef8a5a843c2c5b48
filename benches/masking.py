"""What it costs to search for secrets."""

import base64
import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

from benches.meter import Bench, Figures
from charts import CHART, construct, write_chart
from harness import Plugin, config_map, is_secret, secret

TEMPLATE = """
apiVersion: v1
kind: ConfigMap
metadata: {name: settings}
data: {{- toYaml .Values.settings | nindent 2 }}
"""


def secrets(bench: Bench) -> Iterator[tuple[str, Figures]]:
    count, lines = bench.size(5000), bench.size(1000)
    chart = write_chart(bench.sandbox.directory / "chart", TEMPLATE)
    values = {f"key{index}": f"value number {index}" for index in range(count)}
    text = "\n".join(os.urandom(32).hex() for _ in range(lines))
    own_seconds = []
    for label, key in [("plain", text), ("secret", secret(text))]:
        with bench.provider() as (plugin, figures):
            inputs = {"chart": str(chart), "values": {"settings": values | {"key": key}}}
            made = construct(plugin.configure(), CHART, inputs)
            own_seconds.append(plugin.cpu_seconds)
        if is_secret(key):
            assert is_secret(made["settings"]["data"]["key"])
            figures.note = f"the secret adds {own_seconds[1] - own_seconds[0]:.2f} CPU-s"
        yield f"A chart of {count} values and a {label} one of {lines} lines", figures

    with bench.provider() as (plugin, figures):
        plugin.configure()
        for index in range(count):
            # The annotation is the provider's own, so each Check has a warning to mask.
            manifest = config_map(token=secret(os.urandom(32).hex()))
            manifest["metadata"] = {"name": f"settings-{index}", "annotations": {"pulumi.com/autonamed": "true"}}
            plugin.resource(manifest).check()
    yield f"{count} Checks, each with a secret and a warning", figures


def providers(bench: Bench) -> Iterator[tuple[str, Figures]]:
    """The CPU of all the processes, and the memory of the largest."""

    def so_far(plugins: list[Plugin]) -> Figures:
        return Figures(cpu=sum(it.cpu_seconds for it in plugins), megabytes=max(it.peak_megabytes for it in plugins))

    def create_secret(plugin: Plugin) -> None:
        data = {"key": secret(base64.b64encode(os.urandom(1536)).decode())}
        plugin.create({"apiVersion": "v1", "kind": "Secret", "stringData": data}, "key")

    def warn(plugin: Plugin) -> None:
        """Text is masked with the secrets of all, so those have to be collected."""
        metadata_with_warning = {"name": "settings", "annotations": {"pulumi.com/autonamed": "true"}}
        plugin.resource(config_map() | {"metadata": metadata_with_warning}).check()

    def create_and_warn(plugin: Plugin) -> None:
        create_secret(plugin)
        warn(plugin)

    def start(running: ExitStack, count: int, work: Callable[[Plugin], None]) -> list[Plugin]:
        plugins = [running.enter_context(bench.provider())[0] for _ in range(count)]
        for plugin in plugins:
            plugin.beside(plugins[0])
        # They take turns, so that every call finds news from all the others.
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(work, plugins * 10))
        return plugins

    for count in (bench.size(4), bench.size(40)):
        with ExitStack() as running:
            plugins = start(running, count, create_secret)
            quiet = so_far(plugins)
            for plugin in plugins:
                warn(plugin)
            assert len(plugins[0].messages) >= count
            warned = so_far(plugins)
        with ExitStack() as running:
            plugins = start(running, count, create_and_warn)
            assert len(plugins[0].messages) >= 10 * count
            talkative = so_far(plugins)
        yield f"{count} providers with ten Secrets of 2 KB each", quiet
        yield f"{count} providers with those and a warning each", warned
        yield f"{count} providers with a warning after each of those", talkative
