"""Broken networks and a troubled API server: the real one, behind a relay."""

import asyncio
import json
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import ApiError, RpcFailure, background, config_map, eventually, service
from harness.holding import held_deployment, release
from harness.manifests import definition
from harness.relay import lose_reply, lose_request, refuse


@pytest.fixture
def plugin(sandbox, relay):
    return sandbox.plugin(env=relay.env)


def config_maps(api):
    return {it["metadata"]["name"]: it for it in api.list("ConfigMap", fields="metadata.name!=kube-root-ca.crt")}


def says_it_retries(messages):
    return any(message.ephemeral and "retry" in message.text.lower() for message in messages)


def test_sixty_creates_outlast_four_seconds_of_resets(sandbox, relay, api):
    def outage():
        with relay.resetting():
            time.sleep(4)

    async def begin_outage(exchange):
        await exchange.forward(deliver=False)
        await asyncio.to_thread(outage)

    relay.on("POST", "configmaps", lambda exchange: exchange.forward(), times=25)
    relay.on("POST", "configmaps", begin_outage)
    stack = sandbox.stack(env=relay.env).manifests({f"map-{index}": config_map(None) for index in range(60)})
    up = stack.up("--parallel=10")

    in_state = {entry["outputs"]["metadata"]["uid"] for entry in stack.resources().values()}
    assert relay.unspent == 0
    assert len(in_state) == 60
    assert in_state == {it["metadata"]["uid"] for it in config_maps(api).values()}
    assert says_it_retries(up.messages())


@pytest.mark.parametrize(("code", "reason"), [(429, "TooManyRequests"), (503, "ServiceUnavailable")])
def test_every_verb_waits_as_long_as_retry_after_says(plugin, relay, api, code, reason):
    resource = plugin.resource(config_map())
    labelled = config_map() | {"metadata": {"name": "settings", "labels": {"tier": "front"}}}
    calls = {"POST": resource.create, "PATCH": lambda: resource.update(labelled), "GET": resource.refresh}
    for method, call in (calls | {"DELETE": resource.delete}).items():
        before = len(relay.seen(method, "configmaps"))
        relay.on(method, "configmaps", refuse(code, reason, retry_after=1))
        call()
        refused, repeated = relay.seen(method, "configmaps")[before:][:2]
        assert repeated.at - refused.at >= 1, method
    assert says_it_retries(resource.messages)
    assert config_maps(api) == {}


def test_a_create_outlasts_a_webhook_that_is_not_up_yet(sandbox, plugin, api):
    webhook = {
        "name": "absent.example.com",
        "clientConfig": {"service": {"namespace": api.namespace, "name": "absent"}},
        "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": api.namespace}},
        "rules": [{"apiGroups": [""], "apiVersions": ["v1"], "resources": ["configmaps"], "operations": ["CREATE"]}],
        "admissionReviewVersions": ["v1"],
        "sideEffects": "None",
    }
    kind = "ValidatingWebhookConfiguration"
    head = {"apiVersion": "admissionregistration.k8s.io/v1", "kind": kind, "metadata": {"name": api.namespace}}
    sandbox.own(head | {"webhooks": [webhook]})

    def refuses():
        try:
            api.request("POST", api.path("ConfigMap"), config_map("probe"), dryRun="All")
        except ApiError as error:
            return "failed calling webhook" in str(error)

    eventually(refuses)
    resource = plugin.resource(config_map())
    create = background(resource.create)
    resource.wait_for_message("absent.example.com")
    api.delete(kind, api.namespace)

    create.result()
    assert says_it_retries(resource.messages)
    assert list(config_maps(api)) == ["settings"]


NAMINGS = {
    "named": ({"name": "settings"}, {}),
    "auto-named": ({}, {}),
    "named by the server": ({"generateName": "settings-"}, {"enableServerSideApply": "false"}),
}


@pytest.mark.parametrize("fault", [lose_reply, lose_request])
@pytest.mark.parametrize("naming", NAMINGS)
def test_a_lost_create_leaves_exactly_one_object_and_it_is_in_state(sandbox, relay, api, naming, fault):
    metadata, config = NAMINGS[naming]
    relay.on("POST", "configmaps", fault)
    resource = sandbox.plugin(env=relay.env, **config).create(config_map(greeting="hello") | {"metadata": metadata})

    [live] = config_maps(api).values()
    assert relay.unspent == 0
    assert (resource.name, resource.outputs["metadata"]["uid"]) == (live["metadata"]["name"], live["metadata"]["uid"])


def test_a_create_that_arrives_after_its_connection_broke_is_not_taken_for_a_stranger(plugin, relay, api):
    late = []

    async def stall(exchange):
        late.append(exchange)
        exchange.connection.reset()

    async def be_overtaken(exchange):
        await late[0].forward(deliver=False)
        await exchange.forward()

    relay.on("POST", "configmaps", stall)
    relay.on("POST", "configmaps", be_overtaken)
    resource = plugin.create(config_map())

    assert relay.unspent == 0
    assert resource.outputs["metadata"]["uid"] == config_maps(api)["settings"]["metadata"]["uid"]


@pytest.mark.parametrize("manager", ["someone-else", "pulumi-kubernetes"])
@pytest.mark.parametrize("appears", ["before", "meanwhile"])
def test_a_lost_reply_never_adopts_the_object_of_someone_else(plugin, relay, api, appears, manager):
    """Not even one with the same content, made in the same second, by another stack's provider."""
    manifest = config_map(greeting="hello")

    async def appear_and_lose_reply(exchange):
        await asyncio.to_thread(api.create, manifest, manager)
        await lose_reply(exchange)

    if appears == "before":
        api.create(manifest, manager)
    relay.on("POST", "configmaps", lose_reply if appears == "before" else appear_and_lose_reply)
    with pytest.raises(RpcFailure, match="already exists") as failure:
        plugin.create(manifest)
    assert relay.unspent == 0
    assert failure.value.partial is None


def cut_off(plugin, relay, method, arrives):
    """The next such write gets no answer, and neither does anything after it until Cancel has ended the operation."""

    async def fault(exchange):
        if arrives:
            await exchange.forward(deliver=False)
        relay.choose = lambda _: lose_request
        await asyncio.to_thread(plugin.cancel)

    relay.on(method, "configmaps", fault)


@pytest.mark.parametrize("arrives", [True, False])
def test_the_next_update_settles_a_create_whose_outcome_is_unknown(sandbox, plugin, relay, api, arrives):
    resource = plugin.resource(config_map(None))
    cut_off(plugin, relay, "POST", arrives)
    with pytest.raises(RpcFailure, match="cannot tell whether .* was created"):
        resource.create()
    resource.plugin = sandbox.plugin()
    assert list(config_maps(api)) == [resource.name] * arrives
    assert resource.update().outputs["metadata"]["uid"] == config_maps(api)[resource.name]["metadata"]["uid"]


def test_an_unconfirmed_name_that_someone_else_could_choose_stays_out_of_state(plugin, relay, api):
    api.create(config_map("settings"))
    resource = plugin.resource(config_map(None), name="settings")
    inputs = resource.check(autonaming={"mode": "ENFORCE", "proposed_name": "settings"})
    cut_off(plugin, relay, "POST", arrives=False)
    with pytest.raises(RpcFailure, match="if it exists, run: pulumi import") as failure:
        plugin.call("Create", urn=resource.urn, properties=inputs)
    assert failure.value.partial is None


def test_an_update_whose_outcome_is_unknown_is_made_again(sandbox, plugin, relay, api):
    resource = plugin.create(config_map(a="1")).update()
    cut_off(plugin, relay, "PATCH", arrives=True)
    with pytest.raises(RpcFailure, match="cannot tell whether .* was updated"):
        resource.update(config_map(a="2"))
    resource.plugin = sandbox.plugin()
    assert resource.init_errors and resource.update(config_map(a="1"))
    assert config_maps(api)["settings"]["data"] == {"a": "1"}


def test_a_field_that_the_cluster_took_is_kept_while_its_schema_cannot_be_read(plugin, relay):
    relay.choose = lambda _: refuse(403, "Forbidden")
    resource = plugin.resource(config_map() | {"newer": 1})
    inputs = resource.check()
    resource.id, resource.inputs, resource.outputs = "settings", inputs, inputs | {"__inputs": inputs}
    resource.outputs["__wholeInputs"] = True
    assert list(resource.diff(config_map() | {"newer": 2})["detailedDiff"]) == ["newer"]
    with pytest.raises(RpcFailure, match="unknown field typo"):
        resource.diff(config_map() | {"newer": 1, "typo": 1})


def test_a_wait_names_the_related_kind_that_cannot_be_read(plugin, relay):
    relay.choose = lambda exchange: refuse(500, "InternalError") if "endpointslices" in exchange.path else None
    with pytest.raises(RpcFailure, match="the EndpointSlice objects that it depends on cannot be read"):
        plugin.create(service(), timeout=3)


@pytest.mark.parametrize("method", ["PATCH", "DELETE"])
def test_a_lost_reply_to_another_write_is_made_good(plugin, relay, api, method):
    resource = plugin.create(config_map())
    relay.on(method, "configmaps", lose_reply, times=2)
    resource.update(config_map() | {"metadata": {"name": "settings", "labels": {"tier": "front"}}})
    assert config_maps(api)["settings"]["metadata"]["labels"] == {"tier": "front"}
    resource.delete()
    assert relay.unspent == 0
    assert config_maps(api) == {}


def test_cancel_does_not_lose_a_create_that_is_on_its_way(plugin, relay, api):
    async def cancel_first(exchange):
        await asyncio.to_thread(plugin.cancel)
        await exchange.forward()

    relay.on("POST", "deployments", cancel_first)
    with pytest.raises(RpcFailure) as failure:
        plugin.create(held_deployment())
    assert failure.value.partial.properties["metadata"]["uid"] == api.get("Deployment", "web")["metadata"]["uid"]


def begin_rollout(plugin, relay):
    create = background(plugin.create, held_deployment())
    relay.wait_for_watch("deployments")
    return create


def assert_ends_with_the_rollout(create, api):
    assert not create.done()
    release(api)
    assert create.result().outputs["status"]["availableReplicas"] == 1


def test_a_silent_connection_is_noticed_within_25_seconds(plugin, relay, api):
    """One that carries only watches, and one that carries a request."""
    rollout = begin_rollout(plugin, relay)
    relay.silence()
    silenced, before = time.monotonic(), len(relay.exchanges)
    write = background(plugin.create, config_map())
    assert_ends_with_the_rollout(rollout, api)

    assert write.result().name == "settings"
    assert relay.exchanges[before].at - silenced < 25


@pytest.mark.parametrize("when", ["in the stream", "on reopening"])
def test_a_wait_survives_a_watch_that_gets_410(plugin, relay, api, when):
    rollout = begin_rollout(plugin, relay)
    lists = len(relay.seen("GET", "deployments?"))
    if when == "in the stream":
        relay.expire_watches()
    else:
        relay.on("WATCH", "deployments", refuse(410, "Expired"))
        relay.reset()
    eventually(lambda: len(relay.seen("GET", "deployments?")) > lists, "a new list")
    assert_ends_with_the_rollout(rollout, api)


def test_a_rollout_that_ends_during_an_outage_is_seen_after_it(plugin, relay, api):
    rollout = begin_rollout(plugin, relay)
    with relay.resetting():
        release(api)
        eventually(lambda: api.get("Deployment", "web")["status"].get("availableReplicas"))
        assert not rollout.done()
    assert rollout.result().outputs["status"]["availableReplicas"] == 1


@pytest.mark.disruptive
def test_a_wait_survives_a_restart_of_the_api_server(sandbox, cluster, deployer, api):
    rollout = background(sandbox.plugin().create, held_deployment())
    eventually(lambda: any(request.verb == "watch" for request in deployer.requests()) and api.list("Pod"))
    cluster.restart("apiserver")
    assert_ends_with_the_rollout(rollout, api)


@pytest.mark.disruptive
def test_an_aggregated_api_that_is_down_affects_only_its_own_kinds(sandbox, api):
    down, up = f"down.{api.namespace}.test", f"up.{api.namespace}.test"
    backend = {"service": {"namespace": api.namespace, "name": "absent"}, "insecureSkipTLSVerify": True}
    spec = {"group": down, "version": "v1", "groupPriorityMinimum": 100, "versionPriority": 100} | backend
    head = {"apiVersion": "apiregistration.k8s.io/v1", "kind": "APIService", "metadata": {"name": f"v1.{down}"}}
    sandbox.own(head | {"spec": spec})
    sandbox.own(definition(up))
    eventually(lambda: "ServiceNotFound" in json.dumps(api.get("APIService", f"v1.{down}")["status"]))
    eventually(lambda: api.serves(f"{up}/v1/Widget"))
    plugin = sandbox.plugin()

    def widget(group):
        return {"apiVersion": f"{group}/v1", "kind": "Widget", "metadata": {"name": "a", "namespace": api.namespace}}

    unreadable = plugin.resource(widget(down))
    unreadable.id, unreadable.inputs, unreadable.outputs = f"{api.namespace}/a", widget(down), widget(down)
    with ThreadPoolExecutor() as pool:
        own_kinds = [pool.submit(unreadable.refresh), pool.submit(unreadable.delete)]
        for manifest in (config_map(), widget(up)):
            plugin.create(manifest).refresh().delete()
        # Down is not gone: neither call may drop the object from state.
        for call in own_kinds:
            assert "503" in call.exception().text


def test_a_cluster_that_stays_unreachable_fails_soon_and_keeps_the_state(sandbox, relay):
    stack = sandbox.stack(env=relay.env).manifests({f"map-{index}": config_map(None) for index in range(12)})
    stack.up()
    before = {name: entry["id"] for name, entry in stack.resources().items()}
    relay.close()

    for command in (stack.refresh, stack.destroy):
        run = command("--parallel=2", fails=True)
        assert relay.address in run.errors()
        assert {name: entry["id"] for name, entry in stack.resources().items()} == before
        # By the engine's clock, from its first step: twelve resources must not each wait their turn.
        times = [event["timestamp"] for event in run.events if "resourcePreEvent" in event or "summaryEvent" in event]
        assert times[-1] - times[0] < 20
