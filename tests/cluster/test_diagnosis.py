"""Diagnoses that take several steps to bring about, and the ways in which a diagnosis reaches the user."""

import json
import ssl
import textwrap
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from cluster.broken import CRASH, job, manifest, pod, steady, workload
from harness import ApiError, RpcFailure, background, config_map, deployment, eventually, service
from harness.manifests import PROBE, definition, ingress
from harness.paths import PULUMI, TOOLS

HOLD = "example.com/hold"


def text(lines):
    return textwrap.dedent(lines).strip()


def lasting(resource, namespace, severity):
    said = [message.text for message in resource.messages if message.severity == severity and not message.ephemeral]
    return steady("\n".join(said), namespace)


def stored(resource, namespace):
    return steady("\n".join(resource.init_errors), namespace)


def causes_on_cancel(resource, namespace, operation, once_said):
    """Cancels the operation once its status line has some text. Returns the diagnosis without its headline."""
    future = background(operation)
    resource.wait_for_message(once_said)
    resource.plugin.cancel()
    # A failed delete stores nothing, so its error is the whole text.
    failure = future.exception()
    shown = stored(resource, namespace) if failure.partial else steady(failure.message, namespace)
    headline, _, causes = shown.partition("\n")
    assert "and the wait was cancelled after " in headline
    return text(causes)


def run_pods(api, manifest):
    name = api.apply(manifest)["metadata"]["name"]
    eventually(lambda: api.get("Deployment", name)["status"].get("readyReplicas"))


def wait_for_restart(api):
    def statuses():
        return [status for it in api.list("Pod") for status in it["status"].get("containerStatuses", [])]

    eventually(lambda: any(status["restartCount"] for status in statuses()), statuses)


@pytest.mark.containers
@pytest.mark.parametrize(
    "cli", [PULUMI, pytest.param(TOOLS / "bin/pulumi-current", marks=pytest.mark.slow)], ids=["old", "new"]
)
def test_the_engine_shows_the_cause_once_on_timeout_and_refresh_and_stores_no_log(cli, stack, api, namespace):
    stack.use(cli)
    run_pods(api, deployment("api", readinessProbe=PROBE))
    broken = deployment("api", **CRASH)
    api.apply(broken)
    wait_for_restart(api)
    broken["metadata"]["annotations"] = {"pulumi.com/timeoutSeconds": "4"}
    stack.manifests({"api": broken}).configure({"kubernetes:upsertExistingObjects": "true"})
    expected = text("""
        Deployment shop/api is not ready after 4s: 0 of 1 new Pod is available; 1 old Pod still serves
          cause: container "main" exits with code 3 (1 Pod)
          next:  kubectl -n shop logs api-xxxxx -c main
    """)
    log = text("""
        The last output of container "main" in Pod shop/api-xxxxx:
          log:   starting
                 connect db:5432: connection refused
    """)

    def check(run, said, expected):
        assert expected in steady(said, namespace) and log in steady(said, namespace)
        diagnostics = run.output.partition("\nDiagnostics:")[2]
        assert [diagnostics.count(it) for it in ("is not ready", "exits with code 3", "db:5432")] == [1, 1, 1], (
            run.output
        )
        assert [steady(it, namespace) for it in stack.resources()["api"]["initErrors"]] == [expected]

    up = stack.up(fails=True)
    check(up, up.errors("api"), expected)
    assert any('container "main" exits with code 3' in status for status in up.statuses("api"))
    refresh = stack.refresh()
    check(refresh, refresh.warnings("api"), expected.replace(" after 4s", ""))


@pytest.mark.parametrize("kind", ["Deployment", "StatefulSet"])
def test_pod_security_refuses_the_pods(kind, sandbox, plugin, api, namespace):
    api.patch("Namespace", namespace, {"metadata": {"labels": {"pod-security.kubernetes.io/enforce": "baseline"}}})
    resource = plugin.resource(workload(kind, "web", hostPID=True))
    assert causes_on_cancel(resource, namespace, resource.create, "Pods are refused") == text("""
        cause: Pods are refused: violates PodSecurity "baseline:latest": host namespaces (hostPID=true)
        next:  change the Pod to comply, or the namespace's pod-security.kubernetes.io/enforce label
    """)
    resource.plugin = sandbox.plugin()
    resource.update(workload(kind, "web", {"readinessProbe": PROBE}))


class Denier(BaseHTTPRequestHandler):
    def do_POST(self):
        review = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        status = {"message": "\x1b[31mimages must be <{%bold%}>signed"}
        request = review.pop("request")
        is_signed = "signed" in request["object"]["metadata"].get("annotations", {})
        review["response"] = {"uid": request["uid"], "allowed": is_signed, "status": status}
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(review).encode())

    def log_message(self, *_):
        pass


def test_a_webhook_refuses_the_pods(sandbox, cluster, plugin, api, namespace):
    cluster.require_local("the API server must reach the webhook")
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(cluster.directory / "server.crt", cluster.directory / "server.key")
    server = sandbox.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), Denier))
    server.socket = tls.wrap_socket(server.socket, server_side=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    sandbox.callback(server.shutdown)
    authority = sandbox.deployer.config["clusters"][0]["cluster"]["certificate-authority-data"]
    webhook = {
        "name": "signatures.example.com",
        "clientConfig": {"url": f"https://127.0.0.1:{server.server_port}", "caBundle": authority},
        "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": namespace}},
        "rules": [{"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods"]}],
        "admissionReviewVersions": ["v1"],
        "sideEffects": "None",
    }
    kind = "ValidatingWebhookConfiguration"
    sandbox.own(manifest("admissionregistration.k8s.io/v1", kind, namespace, webhooks=[webhook]))

    def is_in_force():
        try:
            api.request("POST", api.path("Pod"), pod("trial"), dryRun="All")
        except ApiError:
            return True

    eventually(is_in_force)
    resource = plugin.resource(workload("DaemonSet", "agent"))
    assert causes_on_cancel(resource, namespace, resource.create, "Pods are refused") == text("""
        cause: Pods are refused: admission webhook "signatures.example.com" denied the request: images must be signed
        next:  change the Pod to comply with that policy
    """)
    signed = workload("DaemonSet", "agent", {"readinessProbe": PROBE})
    signed["spec"]["template"]["metadata"]["annotations"] = {"signed": "yes"}
    resource.plugin = sandbox.plugin()
    resource.update(signed)


@pytest.mark.containers
def test_a_stateful_set_behind_a_broken_old_pod_names_the_pod_to_delete(plugin, api, namespace):
    broken = workload("StatefulSet", "db", {"image": "localhost/web:404", "imagePullPolicy": "Never"})
    broken["metadata"]["annotations"] = {"pulumi.com/skipAwait": "true"}
    resource = plugin.create(broken)
    eventually(lambda: api.get("Pod", "db-0"))
    mended = workload("StatefulSet", "db", {"readinessProbe": PROBE})
    # Otherwise the update deletes the Pod itself.
    mended["metadata"]["annotations"] = {"pulumi.com/replaceUnready": "false"}

    assert causes_on_cancel(resource, namespace, lambda: resource.update(mended), "older revision") == text("""
        cause: the rollout waits for Pod "db-0" of an older revision, where image "localhost/web:404" of container \
"main" is not on the node, and its imagePullPolicy is Never
        next:  kubectl -n shop delete pod db-0 (a StatefulSet never replaces an unready Pod itself)
    """)
    assert not any("0/0" in message.text for message in resource.messages)

    api.delete("Pod", "db-0")
    eventually(lambda: api.get("StatefulSet", "db")["status"].get("readyReplicas"), "the advice to work")


def test_a_job_that_fails_keeps_the_cause_of_the_pod_that_it_deleted(plugin, api, namespace):
    manifest = job("late", {})
    manifest["spec"]["template"]["spec"]["schedulingGates"] = [{"name": HOLD}]
    resource = plugin.resource(manifest)
    creating = background(resource.create)
    resource.wait_for_message(HOLD)
    api.patch("Job", "late", {"spec": {"activeDeadlineSeconds": 1}})
    assert isinstance(creating.exception(), RpcFailure)
    assert stored(resource, namespace) == text("""
        Job shop/late has failed: DeadlineExceeded: Job was active longer than specified deadline
          cause: scheduling gate "example.com/hold" holds the Pod back (1 Pod)
          next:  check the controller that removes that gate
    """)


@pytest.mark.containers
@pytest.mark.disruptive
def test_a_cause_reaches_the_status_line_at_once_and_leaves_it_when_healed(plugin, api):
    resource = plugin.resource(deployment(envFrom=[{"configMapRef": {"name": "settings"}}], readinessProbe=PROBE))
    creating = background(resource.create)
    eventually(lambda: "CreateContainerConfigError" in json.dumps(api.list("Pod")))
    known = time.monotonic()
    assert resource.wait_for_message('ConfigMap "settings" does not exist').at < known + 2

    api.apply(config_map("settings"))
    # Any change makes the kubelet try again now.
    api.patch("Pod", api.list("Pod")[0]["metadata"]["name"], {"metadata": {"annotations": {"retry": "now"}}})
    creating.result()
    statuses = [message.text for message in resource.messages if message.ephemeral]
    assert statuses[-1] == "" and "ConfigMap" not in statuses[-2]
    assert all(message.ephemeral for message in resource.messages)


def test_a_service_that_selects_nothing_asks_about_near_misses(sandbox, plugin, api, namespace):
    # The label is this test's own, since every namespace is searched for it.
    app = f"app-{namespace[-6:]}"
    other = sandbox.own(manifest("v1", "Namespace", f"{namespace}-staging"))["metadata"]["name"]
    api.within(other).apply(manifest("v1", "ServiceAccount", "default"))
    api.within(other).apply(pod(app, schedulingGates=[{"name": HOLD}]))
    api.apply(pod(f"{app}s", schedulingGates=[{"name": HOLD}]))

    resource = plugin.create(service(selector={"app": app}))
    assert lasting(resource, namespace, "warning").replace(app, "web") == text("""
        no Pod in namespace "shop" matches the selector app=web. Did you mean app=webs (1 Pod)? Should the Service be \
in namespace "shop-staging", where Pods have these labels? \
(next: kubectl -n shop get pods --show-labels)
    """)
    assert f"app={app}s" in sandbox.kubectl("get", "pods", "--show-labels")


def test_a_service_names_the_ports_that_its_pods_have(plugin, api, namespace):
    run_pods(api, deployment(ports=[{"name": "web", "containerPort": 8080}, {"containerPort": 9090}]))
    resource = plugin.create(service(ports=[{"port": 80, "targetPort": "http"}]))
    assert lasting(resource, namespace, "warning") == text("""
        no selected Pod has a port named "http"; they have "web" (8080) and 9090 \
(next: correct the Service's targetPort, or give the container's port that name)
    """)
    resource.update(service(ports=[{"port": 80, "targetPort": "web"}]))
    assert len([it for it in resource.messages if it.severity == "warning"]) == 1


@pytest.mark.containers
def test_a_service_gives_the_cause_of_its_broken_pods(sandbox, plugin, api, namespace):
    api.apply(deployment(**CRASH))
    wait_for_restart(api)
    assert lasting(plugin.create(service()), namespace, "warning") == text("""
        no selected Pod is ready: container "main" exits with code 3 (1 Pod) \
(next: kubectl -n shop logs web-xxxxx -c main)
    """)
    command = ["kubectl", "-n", namespace, "logs", api.list("Pod")[0]["metadata"]["name"], "-c", "main"]
    eventually(lambda: "db:5432" in sandbox.run(*command).stdout, "the advice to work")


def test_an_ingress_whose_controller_publishes_no_address(sandbox, plugin, api, namespace):
    sandbox.own(manifest("networking.k8s.io/v1", "IngressClass", namespace, spec={"controller": "traefik.io/ingress"}))
    api.apply(service(selector=None))
    resource = plugin.resource(ingress("web", "web", ingressClassName=namespace))
    assert causes_on_cancel(resource, namespace, resource.create, "traefik.io/ingress") == text("""
        cause: ingress controller "traefik.io/ingress" has not published an address; some, such as Traefik by default, \
never do
        next:  have the controller publish its address, or set pulumi.com/skipAwait: "true"
    """)
    resource.plugin = sandbox.plugin()
    resource.update(resource.program | {"metadata": {"name": "web", "annotations": {"pulumi.com/skipAwait": "true"}}})


def test_wait_for_gives_the_expression_the_value_and_the_conditions(sandbox, plugin, api, namespace):
    group = f"{namespace}.example.com"
    sandbox.own(definition(group))
    eventually(lambda: api.serves(f"{group}/v1/Widget"))
    synced = {"type": "Synced", "status": "False", "reason": "Denied", "message": "the account lacks a licence"}
    widget = manifest(f"{group}/v1", "Widget", "first", status={"phase": "Creating", "conditions": [synced]})
    widget["metadata"]["annotations"] = {"pulumi.com/waitFor": "jsonpath={.status.phase}=Running"}
    resource = plugin.resource(widget)
    with pytest.raises(RpcFailure):
        resource.create(timeout=1)
    assert stored(resource, namespace) == text("""
        Widget shop/first is not ready after 1s: jsonpath={.status.phase}=Running does not hold: found "Creating"
          cause: condition Synced is False: Denied: the account lacks a licence
          next:  kubectl -n shop describe widget.shop.example.com first
    """)
    assert "the account lacks a licence" in sandbox.kubectl("describe", f"widget.{group}", "first")


def held(sandbox, name, *finalizers):
    sandbox.callback(lambda: sandbox.api.get("ConfigMap", name) and release(sandbox.api, name))
    return config_map(name) | {"metadata": {"name": name, "finalizers": list(finalizers)}}


def release(api, name):
    api.patch("ConfigMap", name, {"metadata": {"finalizers": None}})


def test_a_delete_names_each_finalizer_early(sandbox, plugin, namespace):
    resource = plugin.create(held(sandbox, "settings", HOLD, "example.com/backup"))
    began = time.monotonic()
    assert causes_on_cancel(resource, namespace, resource.delete, HOLD) == text("""
        cause: it is held by finalizers "example.com/hold", "example.com/backup"
        next:  check the controller behind each finalizer; if it is gone for good, remove the finalizer: kubectl -n \
shop edit configmap settings
    """)
    assert resource.wait_for_message(HOLD).at < began + 10
    release(sandbox.api, "settings")
    resource.plugin = sandbox.plugin()
    resource.delete()


def test_a_namespace_delete_names_what_is_left_and_its_finalizers(sandbox, plugin, api, namespace):
    for name in ("first", "second"):
        api.apply(held(sandbox, name, HOLD))
    resource = plugin.resource(manifest("v1", "Namespace", namespace))
    resource.id, resource.inputs, resource.outputs = namespace, resource.program, api.get("Namespace", namespace)
    assert text("""
        cause: ConfigMap "first" and "second" are held by finalizer "example.com/hold"
        next:  check the controller behind each finalizer; if it is gone for good, remove the finalizer: kubectl -n \
shop edit configmap first
    """) in causes_on_cancel(resource, namespace, resource.delete, HOLD)
    for name in ("first", "second"):
        release(api, name)
    eventually(lambda: api.get("Namespace", namespace) is None, "the advice to work")


def test_a_conflict_names_the_field_its_owner_and_the_ways_out(plugin, api, namespace):
    resource = plugin.create(config_map(colour="red"))
    api.apply(config_map(colour="green"), manager="painter")
    with pytest.raises(RpcFailure) as failure:
        resource.update(config_map(colour="blue"))
    assert steady(failure.value.text, namespace).replace(resource.outputs["__fieldManager"], "ours") == text("""
        ConfigMap shop/settings was not updated: server-side apply field conflict detected for field manager "ours"
          cause: data.colour is owned by "painter"
          next:  to leave a field to its owner, remove it from the program or name it in ignoreChanges; to take it \
over, set the annotation pulumi.com/patchForce: "true", or for one run PULUMI_K8S_ENABLE_PATCH_FORCE=true
    """)
    forced = {"metadata": {"name": "settings", "annotations": {"pulumi.com/patchForce": "true"}}}
    assert resource.update(config_map(colour="blue") | forced).outputs["data"] == {"colour": "blue"}


@pytest.mark.parametrize("verb", ["created", "updated"])
def test_a_rejected_write_names_the_field_and_the_reason(verb, plugin, namespace):
    resource = plugin.resource(deployment(replicas=0))
    if verb == "updated":
        resource.create()
    with pytest.raises(RpcFailure) as failure:
        resource.update(deployment(replicas=-1))
    assert steady(failure.value.text, namespace) == text(f"""
        Deployment shop/web was not {verb}: the API server rejected it
          cause: spec.replicas: Invalid value: -1: must be greater than or equal to 0
    """)
