"""Hands a stack from one provider to the other and back, and notes whatever a user would notice."""

from dataclasses import dataclass
from pathlib import Path

from harness.cluster import Request
from harness.paths import GO_PROVIDER, PROVIDER
from harness.sandbox import Sandbox
from harness.stack import Run, name_in
from harness.values import SIGNATURE, Json

#: The refresh of docs/switching.md, for the Go provider to run on a stack that has digests of CRDs' schemas.
RESTORE_CRDS = ("--target", "**:CustomResourceDefinition::**")
DIGEST = "Left out of the outputs"
SEVERITY = {"same": 0, "update": 1, "create": 2, "delete": 2, "replace": 3}


@dataclass(frozen=True)
class Difference:
    stage: str
    resource: str
    what: str


def label(urn: str) -> str:
    return f"{urn.split('::')[2].rpartition(':')[2]} {name_in(urn)}"


def plan(run: Run) -> dict[str, Json]:
    """The step of each resource that changes."""
    steps = [event["resourcePreEvent"]["metadata"] for event in run.events if "resourcePreEvent" in event]
    return {label(it["urn"]): it for it in steps if "kubernetes" in it["type"] and SEVERITY.get(it["op"])}


def describe(step: Json) -> str:
    return f"{step['op']} {sorted(step.get('detailedDiff') or step.get('diffs') or [])}"


def only_marks_secrets(step: Json) -> bool:
    """Whether it is the update that changes no field, and stores as secret what the Go provider left plain."""
    old, new = (str((step.get(side) or {}).get("inputs")) for side in ("old", "new"))
    return step["op"] == "update" and not step.get("detailedDiff") and old != new and "[secret]" in new


class Switch:
    """`first` has deployed `stack`, and `second` takes it over. Nothing is asserted until `differences` is read."""

    def __init__(self, sandbox: Sandbox, first: Path) -> None:
        self.sandbox, self.first, self.second = sandbox, first, PROVIDER if first == GO_PROVIDER else GO_PROVIDER
        self.stack = sandbox.stack(env={"PULUMI_EXPERIMENTAL": "true", "PULUMI_SKIP_CHECKPOINTS": "true"})
        self.stack.env |= {"PULUMI_K8S_CLIENT_QPS": "1000", "PULUMI_K8S_CLIENT_BURST": "1000"}
        self.differences: list[Difference] = []
        #: What the Go provider changes on every run, even straight after its own update.
        self.restless: set[str] = set()
        self.go_can_refresh = True

    def deploy(self) -> None:
        self._run(self.first, "up", "--continue-on-error")

    def take_over(self) -> None:
        """With the program unchanged, no command of either provider may plan or write anything."""
        before, outputs = self._identities(), self.stack.outputs()
        self._expect_no_plan(self.second, "the first preview")
        self._expect_no_writes(self.second, "up")
        if self.second == PROVIDER or self.go_can_refresh:
            self._expect_no_writes(self.second, "refresh")
            self._expect_no_plan(self.second, "the preview after a refresh")
        after = self._identities()
        for name in (before.keys() | after.keys()) - self.restless:
            if before.get(name) != after.get(name):
                self._note("the state", name, f"was {before.get(name)}, and is {after.get(name)}")
        for name, value in outputs.items():
            now = self.stack.outputs().get(name)
            if _shown(now) != _shown(value) and not any(it.endswith(f" {name}") for it in self.restless):
                self._note("the stack's outputs", name, f"was {_shown(value)}, and is {_shown(now)}")
        self._expect_no_plan(self.first, "the preview after going back")

    def compare_plans(self) -> None:
        """For a changed program, this provider may plan less than the Go provider, but never more."""
        theirs, ours = (plan(self._run(provider, "preview")) for provider in (GO_PROVIDER, PROVIDER))
        for name, step in ours.items():
            other = theirs.get(name, {"op": "same"})
            if SEVERITY[step["op"]] > SEVERITY[other["op"]] and not only_marks_secrets(step):
                self._note("the plan of an edit", name, f"{describe(step)}, where Go has {describe(other)}")

    def update(self) -> None:
        self._run(self.second, "up", "--continue-on-error")
        self._expect_no_plan(self.first, "the preview after an edit")

    def destroy(self) -> None:
        objects = self.objects()
        self._run(self.second, "destroy")
        for name, live in objects.items():
            place = (
                f"{live['apiVersion']}/{live['kind']}",
                live["metadata"]["name"],
                live["metadata"].get("namespace"),
            )
            left = self.sandbox.api.get(*place)
            if left and "deletionTimestamp" not in left["metadata"]:
                self._note("destroy", name, "is left")

    def objects(self) -> dict[str, Json]:
        """What the cluster has for each resource that owns an object."""
        live = {}
        for entry in self.stack.state():
            outputs = entry.get("outputs", {})
            if (
                "uid" in outputs.get("metadata", {})
                and not entry.get("external")
                and not entry["type"].endswith("Patch")
            ):
                namespace, _, name = entry["id"].rpartition("/")
                live[label(entry["urn"])] = self.sandbox.api.get(
                    f"{outputs['apiVersion']}/{outputs['kind']}", name, namespace
                )
        return {name: found for name, found in live.items() if found}

    def _run(self, provider: Path, verb: str, *arguments: str) -> Run:
        self.stack.under(provider)
        if provider == GO_PROVIDER and verb != "destroy" and DIGEST in self.stack.checkpoint.read_text():
            self.stack.refresh(*RESTORE_CRDS)
        run = self.stack.start(verb, "--parallel=32", *arguments)
        if run.process.wait():
            raise AssertionError(f"{verb} failed under {_name(provider)}:\n{run.errors() or run.output}")
        return run

    def _expect_no_plan(self, provider: Path, stage: str) -> None:
        steps = plan(self._run(provider, "preview"))
        if provider == PROVIDER:
            steps = {name: step for name, step in steps.items() if not only_marks_secrets(step)}
        else:
            if steps.keys() - self.restless:
                self._run(provider, "up")
                self.restless |= plan(self._run(provider, "preview")).keys()
            steps = {name: step for name, step in steps.items() if name not in self.restless}
        for name, step in steps.items():
            self._note(f"{stage}, by {_name(provider)}", name, describe(step))

    def _expect_no_writes(self, provider: Path, verb: str) -> None:
        self.sandbox.deployer.forget_requests()
        run = self._run(provider, verb)
        if provider == GO_PROVIDER and verb == "up" and plan(run).keys() & self.restless:
            return  # The audit log cannot tell these writes from others, and the preview has shown that there are none.
        for request in filter(_changes_an_object, self.sandbox.deployer.requests()):
            self._note(f"{verb}, by {_name(provider)}", f"{request.resource} {request.name}", request.verb)

    def _identities(self) -> dict[str, tuple[str, bool]]:
        """The ID of each resource, and whether it is healthy."""
        return {label(it["urn"]): (it.get("id", ""), not it.get("initErrors")) for it in self.stack.state()}

    def _note(self, stage: str, resource: str, what: str) -> None:
        self.differences.append(Difference(f"from {_name(self.first)}: {stage}", resource, what))


def _name(provider: Path) -> str:
    return "Go" if provider == GO_PROVIDER else "this provider"


def _shown(value: object) -> object:
    return "[secret]" if isinstance(value, dict) and SIGNATURE in value else value


def _changes_an_object(request: Request) -> bool:
    return request.writes and not request.resource.startswith("selfsubject")
