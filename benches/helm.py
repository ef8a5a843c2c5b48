"""What charts cost. Helm is a child process here, and a library in the Go provider."""

from collections.abc import Iterator
from dataclasses import replace

from benches.link import slow_link
from benches.meter import Bench, Figures
from charts import write_chart, write_files
from harness import config_map
from harness.manifests import assorted, definition

ROUND_TRIP = 0.08
FORMS = {
    "Release": "k8s.helm.v3.Release('shop', name='shop', chart=chart, values=values)",
    "v4 Chart": "k8s.helm.v4.Chart('shop', chart=chart, values=values)",
    "v3 Chart": "k8s.helm.v3.Chart('shop', k8s.helm.v3.LocalChartOpts(chart, namespace=namespace, values=values))",
}
#: Each with its command and the value that the chart is given.
STEPS = [
    ("preview", "preview", "a"),
    ("up", "up", "a"),
    ("no-change preview", "preview", "a"),
    ("upgrade", "up", "b"),
    ("refresh", "refresh", "b"),
    ("destroy", "destroy", "b"),
]
#: A second template for the small chart, of the two sorts that many public charts are.
SORTS = {
    "that may print any kind": "{{ .Values.more }}",
    "with a `lookup`": '{{ $_ := lookup "v1" "Secret" .Release.Namespace "login" }}',
}


def releases(bench: Bench) -> Iterator[tuple[str, Figures]]:
    count, stack = bench.size(30), bench.stack()
    chart = write_chart(stack.directory / "chart", config_map("{{ .Release.Name }}", mode="{{ .Values.mode }}"))
    program = "for index in range(count): k8s.helm.v3.Release(f'app-{index}', chart=chart, values={'mode': mode})"
    for step, verb, mode in STEPS:
        stack.program(program, count=count, chart=str(chart), mode=mode)
        yield f"{count} Releases: {step}", bench.pulumi(stack, verb)
    for which, template in SORTS.items():
        write_files(chart, {"templates/more.yaml": template})
        for step, mode in [("up", "a"), ("upgrade", "b")]:
            stack.program(program, count=count, chart=str(chart), mode=mode)
            yield f"{count} Releases {which}: {step}", bench.pulumi(stack, "up")
        bench.pulumi(stack, "destroy")


def chart(bench: Bench) -> Iterator[tuple[str, Figures]]:
    count, sandbox = bench.size(60), bench.sandbox
    # As in real CRDs, a description has the name of the function that makes a chart read the cluster.
    field = {"type": "string", "description": "The name to use in a lookup of the thing that this field is about."}
    schema = {"type": "object", "properties": {f"field{index}": field for index in range(bench.size(500))}}
    with slow_link(sandbox.deployer, ROUND_TRIP) as kubeconfig:
        far = replace(bench, kubeconfig=kubeconfig)
        for number, (form, program) in enumerate(FORMS.items()):
            stack = far.stack()
            crds = [definition(f"form{number}.{sandbox.namespace}.test", f"Kind{at}", schema) for at in range(4)]
            for crd in crds:
                sandbox.delete_later(crd["kind"], crd["metadata"]["name"])
            objects = list(assorted(count, "{{ .Values.mode }}").values())
            path = str(write_chart(stack.directory / "chart", objects, {"crds/all.yaml": crds}))
            for step, verb, mode in STEPS:
                stack.program(program, chart=path, namespace=sandbox.namespace, values={"mode": mode})
                yield f"{count} objects and 4 CRDs, 80 ms away, as a {form}: {step}", far.pulumi(stack, verb)
