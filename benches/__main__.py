"""Measures this provider and the Go provider through the real engine and cluster, and prints Markdown tables."""

import argparse
import os
import sys
import tempfile
from pathlib import Path

from benches.meter import Bench, Figures, median
from benches.scenarios import BY_DEFAULT, NOT_FOR_GO, SCENARIOS
from benches.summary import Results, summary_table
from benches.table import figures_table, ratios_table
from harness import Cluster, Sandbox, eventually
from harness.paths import GO_PROVIDER, ROOT


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="make bench BENCH=...", description=__doc__)
    release = ROOT / "target/release/pulumi-resource-kubernetes"
    parser.add_argument("scenarios", nargs="*", choices=SCENARIOS, help=f"default: {' '.join(BY_DEFAULT)}")
    parser.add_argument("--provider", type=Path, default=release, help="the binary to measure")
    other = parser.add_mutually_exclusive_group()
    other.add_argument("--against", type=Path, default=GO_PROVIDER, help="the other provider; default: the Go provider")
    other.add_argument("--alone", action="store_const", const=None, dest="against", help="run no other provider")
    parser.add_argument("--scale", action="store_true", help="also run the scenario `scale`")
    parser.add_argument("--manifest", type=Path, help="a YAML file for the scenario `manifest`")
    parser.add_argument("--rounds", type=int, default=1, help="run each scenario this often, and take the medians")
    parser.add_argument("--quick", action="store_true", help="a twentieth of each size, to try the benchmarks out")
    arguments = parser.parse_args()
    arguments.scenarios = arguments.scenarios or [*(["manifest"] if arguments.manifest else []), *BY_DEFAULT]
    if arguments.scale and "scale" not in arguments.scenarios:
        arguments.scenarios.append("scale")
    if "manifest" in arguments.scenarios and not arguments.manifest:
        parser.error("the scenario `manifest` needs --manifest")
    if arguments.rounds < 1:
        parser.error("--rounds must be at least 1")
    for path in (arguments.provider, arguments.against, arguments.manifest):
        if path and not path.is_file():
            parser.error(f"{path} is not a file")
    return arguments


def run(cluster: Cluster, name: str, binary: Path, arguments: argparse.Namespace) -> dict[str, Figures]:
    print(f"{name}: {binary}", file=sys.stderr, flush=True)
    with tempfile.TemporaryDirectory() as directory, Sandbox(cluster, name, Path(directory), binary) as sandbox:
        rows = dict(SCENARIOS[name](Bench(sandbox, binary, arguments.quick, arguments.manifest)))
    # Clearing a namespace takes CPU, which the next scenario must have to itself.
    eventually(lambda: not cluster.api.get("Namespace", sandbox.namespace), "the namespace's deletion", timeout=1800)
    return rows


def main() -> None:
    arguments = parse_arguments()
    cluster = Cluster(Path(os.environ["TEST_CLUSTER"]))
    if cluster.node == "existing":
        sys.exit("The benchmarks need the local cluster and its audit log: unset TEST_KUBECONFIG.")
    binaries = [path.absolute() for path in (arguments.provider, arguments.against) if path]
    results: list[Results] = [{} for _ in binaries]
    try:
        for name in arguments.scenarios:
            rounds: list[list[dict[str, Figures]]] = [[] for _ in binaries]
            # The providers take turns, so that a slow minute of the machine is not one provider's alone.
            for _ in range(arguments.rounds):
                for binary, rows, done in zip(binaries, results, rounds, strict=True):
                    if binary != GO_PROVIDER or name not in NOT_FOR_GO:
                        done.append(run(cluster, name, binary, arguments))
                        rows[name] = {work: median([it[work] for it in done]) for work in done[0]}
    finally:
        tables = [{work: row for rows in result.values() for work, row in rows.items()} for result in results]
        for binary, rows_by_work in zip(binaries, tables, strict=True):
            print(f"\n{binary}\n\n{figures_table(rows_by_work)}")
        if arguments.against:
            print(f"\nThe first as a multiple of the second\n\n{ratios_table(*tables)}")
        if arguments.against == GO_PROVIDER:
            print(f"\nFor docs/performance.md\n\n{summary_table(*results)}")


main()
