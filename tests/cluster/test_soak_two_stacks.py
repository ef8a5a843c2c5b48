"""Two stacks and a person share a cluster, and the kubeconfig has a second. The stacks do all that can harm another.

TEST_SOAK_SEED shuffles the moves, and there is one round of them for every 80 of TEST_SOAK_OPERATIONS.
"""

import os
import random
from collections import Counter

import pytest

from harness import config_map, eventually
from harness.manifests import definition, of_kind
from harness.processes import descendants

SEED = int(os.environ.get("TEST_SOAK_SEED", "1"))
ROUNDS = max(int(os.environ.get("TEST_SOAK_OPERATIONS", "80")) // 80, 1)
UNAWAITED = {"pulumi.com/skipAwait": "true"}
#: Both stacks want these names, which the second cluster has too.
CONTESTED = ["first", "second", "third"]


def owned(manifest, owner, **metadata):
    return manifest | {"metadata": manifest["metadata"] | metadata | {"labels": {"soak": owner}}}


class Team:
    """Its stack has a Namespace and a CRD, and objects in and of those of both teams."""

    def __init__(self, soak, name):
        self.name, self.edition = name, 0
        self.space = f"{soak.sandbox.namespace}-{name}"
        self.kind, self.contested = f"{self.space}.test/v1/Widget", set()
        self.stack = soak.sandbox.stack(env={"KUBECONFIG": soak.use("a")})
        soak.sandbox.delete_later("Namespace", self.space)
        soak.sandbox.delete_later("CustomResourceDefinition", f"widgets.{self.space}.test")

    def declare(self, teams):
        self.edition += 1
        data = {"edition": str(self.edition)}
        program = {
            "space": owned(of_kind("v1/Namespace", self.space), self.name, annotations=UNAWAITED),
            "definition": owned(definition(f"{self.space}.test"), self.name),
        }
        for host in teams:
            program[f"in-{host.name}"] = owned(config_map(self.name, **data), self.name, namespace=host.space)
            program[f"of-{host.name}"] = owned(of_kind(host.kind, self.name, data=data), self.name)
        return self.stack.manifests(program | {it: owned(config_map(it, **data), self.name) for it in self.contested})


class Soak:
    def __init__(self, sandbox, second_cluster):
        self.sandbox, self.second_cluster, self.dice = sandbox, second_cluster, random.Random(SEED)
        self.clusters = {"a": sandbox.api, "b": second_cluster.within(sandbox.namespace)}
        self.teams, self.tally = [Team(self, "red"), Team(self, "blue")], Counter()
        for name in CONTESTED:
            self.clusters["b"].create(owned(config_map(name, a="1"), "person"), manager="kubectl-create")
            self.dice.choice(self.teams).contested.add(name)
        for run in [team.declare(self.teams).start("up") for team in self.teams]:
            run.finish()

    def use(self, context):
        return self.second_cluster.kubeconfig(self.sandbox.deployer, context)

    def objects(self):
        """All that is not being deleted, with its owner and what it holds."""
        places = [("a", "ConfigMap", it.space) for it in self.teams] + [("a", it.kind, None) for it in self.teams]
        places += [(context, "ConfigMap", None) for context in self.clusters]
        return {
            (context, kind, namespace, it["name"]): (it["labels"]["soak"], it["uid"], found["data"])
            for context, kind, namespace in places
            for found in self.clusters[context].list(kind, namespace, labels="soak")
            if "deletionTimestamp" not in (it := found["metadata"])
        }

    def run(self, team, verb, *arguments, kills=False, spares_own=False):
        """The invariant: nothing that another owns is ever lost or overwritten."""
        theirs = {place: it for place, it in self.objects().items() if it[0] != team.name or spares_own}
        run = team.stack.start(verb, *arguments, "--parallel", self.dice.choice(["1", "16"]))
        if kills:
            steps = self.dice.randint(1, 4)
            eventually(lambda: len(run.steps) >= steps or run.process.poll() is not None)
            everyone = descendants(run.process.pid)
            for process in (run.process, *everyone):
                process.kill()
        run.process.wait()
        if kills:
            team.stack.pulumi("cancel", "--yes")
        now = self.objects()
        assert {place: now.get(place) for place in theirs} == theirs, f"{team.name}: {verb} {arguments}\n{run.output}"
        for host in self.teams:
            assert "deletionTimestamp" not in self.sandbox.api.get("Namespace", host.space)["metadata"], run.output
        for words in ("has reached another", "is not deleted, because", "has taken it over"):
            self.tally[words] += words in run.output
        return run

    def up(self, team, **options):
        team.declare(self.teams)
        self.run(team, "up", "--continue-on-error", **options)

    def switch_context(self, team):
        self.use("b")
        team.declare(self.teams)
        for verb in ("up", "refresh", "destroy"):
            before = set(team.stack.resources())
            assert self.run(team, verb, spares_own=True).process.returncode and set(team.stack.resources()) == before
        self.use("a")

    def destroy_containers(self, team):
        containers = [it["urn"] for name, it in team.stack.resources().items() if name in ("space", "definition")]
        targets = [word for urn in containers for word in ("--target", urn)]
        self.run(team, "destroy", "--continue-on-error", *targets, spares_own=True)
        self.up(team)

    def destroy(self, team):
        self.run(team, "destroy", "--continue-on-error")
        self.up(team)

    def kill(self, team):
        self.up(team, kills=True)

    def lose_a_name(self, team):
        """A person deletes an object, and the other team makes one of its name."""
        [other] = set(self.teams) - {team}
        held = [place[3] for place, it in self.objects().items() if place[0] == "a" and it[0] == team.name]
        if not (names := sorted(set(held) & set(CONTESTED))):
            return self.lose_a_name(other)
        name = self.dice.choice(names)
        self.sandbox.api.delete("ConfigMap", name)
        other.contested.add(name)
        self.up(other)
        self.up(team)
        team.contested.remove(name)


@pytest.mark.timeout(420 * ROUNDS)
def test_nothing_that_another_owns_is_ever_lost_or_overwritten(sandbox, second_cluster):
    soak = Soak(sandbox, second_cluster)
    moves = [soak.switch_context, soak.destroy_containers, soak.destroy, soak.kill, soak.lose_a_name]
    for _ in range(ROUNDS):
        for move in soak.dice.sample(moves, len(moves)):
            move(soak.dice.choice(soak.teams))

    print(f"seed {SEED}:", *(f"\n  {what}: {count}" for what, count in sorted(soak.tally.items())))
    assert all(soak.tally.values()), soak.tally
