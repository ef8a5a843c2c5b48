"""With `podLogs: follow`, the log of a Job, a bare Pod or a Release's hook is shown as it is written."""

import re
import time

import pytest

from charts import write_chart
from charts.building import hook
from charts.releases import RELEASE, inputs
from cluster.broken import CREDENTIALS, job, pod, shell
from harness import RpcFailure, background, eventually, secret

pytestmark = pytest.mark.containers

FOLLOW = {"pulumi.com/podLogs": "follow"}
FROM_SECRET = {"name": "PASSWORD", "valueFrom": {"secretKeyRef": {"name": "credentials", "key": "password"}}}


def migration(script, *env, **spec):
    return job("migrate", {"command": shell(script), "env": list(env)}, **{"backoffLimit": 0} | spec)


def lines(resource, pattern="^line"):
    return [it.text for it in resource.messages if it.ephemeral and re.search(pattern, it.text)]


def said(resource):
    return "\n".join(it.text for it in resource.messages if not it.ephemeral)


def numbered(first, last):
    return [f"line {number}" for number in range(first, last + 1)]


def test_the_engine_shows_each_line_and_keeps_only_a_short_tail(stack, namespace):
    manifest = migration("for i in $(seq 8); do echo line $i; done; echo line 8; printf 'line %s' unended")
    up = stack.manifests({"migrate": manifest}).configure({"kubernetes:podLogs": "follow"}).up()
    expected = [*numbered(1, 8), "line 8", "line unended"]
    assert [it for it in up.statuses("migrate") if it.startswith("line")] == expected
    tail = f"The last output of Job {namespace}/migrate:\n  log:   " + "\n         ".join(expected[-5:])
    assert [it.text for it in up.messages("migrate") if not it.ephemeral] == [tail]
    assert "line 1" in up.output and "line unended" not in stack.checkpoint.read_text()


@pytest.mark.disruptive
def test_a_line_shows_within_two_seconds(sandbox):
    # The uptime is the one clock with fractions that busybox can read.
    resource = sandbox.plugin(podLogs="follow").create(
        migration("for i in $(seq 8); do echo line $(cut -d ' ' -f 1 /proc/uptime); sleep 0.7; done")
    )
    offset = time.clock_gettime(time.CLOCK_BOOTTIME) - time.monotonic()
    delays = [it.at + offset - float(it.text[5:]) for it in resource.messages if it.text.startswith("line")]
    assert len(delays) == 8 and max(delays) < 2, delays


def test_a_bare_pod_is_followed_by_its_annotation_in_the_order_of_its_containers(plugin):
    first = {"name": "first", "image": "localhost/web:1", "command": shell("echo line 1")}
    manifest = pod("task", {"command": shell("echo line 2")}, restartPolicy="Never", initContainers=[first])
    manifest["metadata"]["annotations"] = FOLLOW
    task = plugin.create(manifest)
    assert lines(task, "line") == ["[first] line 1", "[main] line 2"]
    manifest["metadata"]["labels"]["changed"] = "yes"
    assert len(lines(task.update(manifest), "line")) == 2


def test_a_hook_is_followed_to_its_end_although_it_is_deleted_at_once(sandbox, api):
    write_chart(
        sandbox.directory / "chart",
        hook(migration("for i in 1 2 3; do echo line $i; done"), "pre-install", delete="hook-succeeded"),
    )
    shop = sandbox.plugin(podLogs="follow").create(inputs(), "shop", RELEASE)
    assert lines(shop, r"\] line") == [f"[migrate] {line}" for line in numbered(1, 3)] and not api.list("Job")
    assert "[migrate] line 3" in said(shop)


def test_lines_come_once_and_in_order_across_a_restart_and_broken_connections(sandbox, relay):
    script = """
        first=$(cat /kept/next || echo 1); echo 31 >/kept/next
        for i in $(seq $first $((first + 29))); do
            echo line $i; sleep 0.2
            while [ $i = 50 ] && [ ! -e /kept/heard ]; do sleep 0.2; done
        done
        [ $first = 31 ]
    """
    (kept := sandbox.directory / "kept").mkdir()
    manifest = migration(script, backoffLimit=3)
    spec = manifest["spec"]["template"]["spec"]
    spec |= {"restartPolicy": "OnFailure", "volumes": [{"name": "kept", "hostPath": {"path": str(kept)}}]}
    spec["containers"][0]["volumeMounts"] = [{"name": "kept", "mountPath": "/kept"}]
    resource = sandbox.plugin(env=relay.env, podLogs="follow").resource(manifest)
    create = background(resource.create)
    resource.wait_for_message("line 3")
    relay.reset()
    resource.wait_for_message("line 15")
    # The restart comes and goes unseen.
    with relay.resetting():
        eventually(lambda: sandbox.api.list("Pod")[0]["status"]["containerStatuses"][0]["restartCount"])
    resource.wait_for_message("line 40")
    relay.reset()
    # The kubelet removes the log of the first run as soon as the second has ended.
    (kept / "heard").touch()
    create.result()
    assert lines(resource) == numbered(1, 60)


def test_the_pods_of_a_job_that_fails_are_followed_and_their_log_ends_it_once(sandbox):
    resource = sandbox.plugin(podLogs="follow").resource(migration("echo line 1; exit 1", parallelism=2, completions=2))
    with pytest.raises(RpcFailure):
        resource.create()
    shown = lines(resource, r"^\[\w{5}\] line 1$")
    assert len(set(shown)) == len(shown) >= 1 and said(resource).count("The last output") == 1


@pytest.mark.disruptive
def test_a_secret_is_masked_when_it_is_split_over_chunks_or_lines(sandbox, api):
    """A line waits about a second for the next, and less if the stream has only just been opened."""
    api.apply(CREDENTIALS | {"stringData": {"password": "Zebra-quilt-jumps", "pem": "qzx\nwvj\nkfy"}})
    script = """
        printf 'line one %s' ${PASSWORD:0:8}; sleep 4; echo ${PASSWORD:8}
        echo line two ${PASSWORD:0:8}; sleep 0.3; echo ${PASSWORD:8} line three
        echo $OWN | fold -w 4
        printf 'qzx\\nwvj\\nkfy\\n'
        printf '%016380d' 0; echo $PASSWORD
        echo line four password=fetched$((4815162342 + 1))
        echo line five ${OTHERS:0:8}; echo ${OTHERS:8}
    """.replace("qzx", "q%sx").replace("kfy\\n'", "k%sy\\n' z f")
    own, others = {"name": "OWN", "value": secret("Mango-vortex-by")}, {"name": "OTHERS", "value": "Glyph-of-another"}
    plugin = sandbox.plugin(podLogs="follow")
    other = sandbox.plugin().beside(plugin)
    other.resource({"apiVersion": "v1", "kind": "ConfigMap", "data": {"a": secret(others["value"])}}).check()
    resource = plugin.create(migration(script, FROM_SECRET, own, others))
    assert lines(resource, "line") == [
        "line one [secret]",
        "line two [secret]",
        "[secret] line three",
        "line four password=[secret]",
        "line five [secret]",
    ]
    assert len(lines(resource, r"^\[secret\]$")) == 4 + 3 + 1
    assert not re.search(
        "Zebr|jumps|Mang|o-vo|rtex|qzx|wvj|fetched|Glyph|another", "\n".join(m.text for m in resource.messages)
    )


@pytest.mark.parametrize(
    ("rights", "why"),
    [(["pods/log"], 'Secret "credentials" cannot be read'), (["secrets"], "pods/log may not be read")],
    ids=["secrets", "logs"],
)
def test_nothing_is_shown_without_the_rights_and_the_job_succeeds(sandbox, api, limited, rights, why):
    api.apply(CREDENTIALS)
    limited.grant(["*"], ["jobs", "pods", *rights])
    resource = sandbox.plugin(limited, podLogs="follow").create(migration("echo line $PASSWORD", FROM_SECRET))
    assert not lines(resource) and f"The log is not followed further: {why}" in said(resource)
    assert re.search(r"next:  kubectl -n \S+ logs migrate-\w+ -c main", said(resource))


@pytest.mark.disruptive
@pytest.mark.parametrize(
    "flood", [f"yes {'one of very many ' * 12}", "tr '\\0' . </dev/zero"], ids=["many lines", "one line"]
)
def test_a_flood_of_100_mb_is_thinned_out_in_little_memory(sandbox, api, flood):
    # The kubelet may rotate the log during the pause, and the first line after a gap is never shown.
    ending = "sleep 1; echo this can be the edge of a gap; echo line last"
    script = f"echo line first; sleep 3; {flood} | head -c 100000000; echo; {ending}"
    plugin = sandbox.plugin(podLogs="follow")
    plugin.create(migration("true") | {"metadata": {"name": "warm-up"}})
    before = plugin.peak_megabytes
    resource = plugin.create(migration(script))
    api.delete("Job", "migrate", propagationPolicy="Background")
    assert lines(resource) == ["line first", "line last"] and len(resource.messages) < 10_000
    assert "The log is thinned out" in said(resource) and "line last" in said(resource)
    # A release build starts from under 20 MB. A debug build's code alone takes about 40.
    assert plugin.peak_megabytes - before < 15


@pytest.mark.parametrize("setting", [None, "false"])
def test_without_the_setting_there_is_no_new_request(sandbox, deployer, setting):
    manifest = migration("echo line 1")
    manifest["metadata"]["annotations"] = FOLLOW if setting == "false" else {}
    resource = sandbox.plugin(podLogs=setting).create(manifest)
    assert not lines(resource) and not said(resource)
    of_pods = [it.verb for it in deployer.requests() if it.resource in ("pods", "secrets")]
    assert sorted(of_pods) == ["list", "watch"]
