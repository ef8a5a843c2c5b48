"""Starting, attaching, health, reflection and stopping. None of it needs a cluster."""

import json
import signal
import subprocess
import tomllib
from contextlib import closing
from pathlib import Path

import pytest

from harness import RpcFailure, config_map
from harness.engine import EngineHost
from harness.paths import PROVIDER, ROOT, TOOLS
from harness.plugin import PROVIDER_URN, SDK_VERSION


@pytest.fixture
def engine_host():
    """A second engine, beside the plugin's own."""
    with closing(EngineHost()) as host:
        yield host


def grpcurl(plugin, *arguments):
    command = [TOOLS / "bin/grpcurl", "-plaintext", plugin.address, *arguments]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def test_version_names_the_provider_and_the_sdk_level():
    own = tomllib.loads((ROOT / "Cargo.toml").read_text())["package"]["version"]
    output = subprocess.run([PROVIDER, "--version"], check=True, capture_output=True, text=True).stdout
    assert own in output
    assert "serves SDK 4.35" in output


def test_plugin_info_passes_any_sdk_but_labels_a_schema_with_a_real_version(start_plugin):
    plugin = start_plugin()
    assert plugin.call("GetPluginInfo") == {"version": "4.999.0"}
    plugin.call("GetSchema")
    assert plugin.call("GetPluginInfo") == {"version": SDK_VERSION}


@pytest.mark.parametrize(
    "flags",
    [
        ["--logtostderr"],
        ["-v=9"],
        ["--tracing", "file:trace"],
        ["--logflow", "--logtostderr", "-v=3", "--tracing", "x"],
    ],
    ids=" ".join,
)
def test_the_flags_that_the_engine_passes_are_accepted(start_plugin, engine_host, flags):
    plugin = start_plugin(arguments=[*flags, engine_host.address])
    warn(plugin)
    assert engine_host.messages


def test_the_port_is_all_that_stdout_carries(start_plugin):
    plugin = start_plugin(env={"RUST_LOG": "trace"})
    plugin.configure()
    plugin.process.send_signal(signal.SIGINT)
    plugin.process.wait(timeout=30)
    assert plugin.process.stdout.read() == b""
    assert plugin.stderr


def test_it_is_quiet_without_rust_log(start_plugin):
    plugin = start_plugin(env={"RUST_LOG": None}).configure()
    plugin.resource(config_map()).check()
    assert plugin.stderr == ""


def test_it_listens_on_loopback_only(start_plugin):
    plugin = start_plugin()
    sockets = {link.readlink().name for link in Path(f"/proc/{plugin.process.pid}/fd").iterdir()}
    rows = [line.split() for table in Path("/proc/net").glob("tcp*") for line in table.read_text().splitlines()[1:]]
    listening = [row[1] for row in rows if row[3] == "0A" and f"socket:[{row[9]}]" in sockets]
    assert listening == [f"0100007F:{plugin.port:04X}"]


def test_handshake_and_configure_declare_the_same_abilities(start_plugin):
    plugin = start_plugin()
    handshake = plugin.call("Handshake", engine_address=plugin.engine.address)
    configure = plugin.call("Configure", args={}, acceptSecrets=True)
    assert handshake["accept_secrets"] and configure["acceptSecrets"]
    assert handshake["supports_autonaming_configuration"] and configure["supports_autonaming_configuration"]
    assert handshake.get("accept_resources") == configure.get("acceptResources")
    assert handshake.get("accept_outputs") == configure.get("acceptOutputs")
    assert configure["supportsPreview"]


def test_configuration_is_checked_and_compared_before_configure(start_plugin):
    plugin = start_plugin()
    old, new = {"version": "4.30.0"}, {"version": SDK_VERSION}
    assert plugin.call("CheckConfig", urn=PROVIDER_URN, olds=old, news=new) == {"inputs": new}
    assert "replaces" not in plugin.call("DiffConfig", urn=PROVIDER_URN, olds=old, news=new)
    assert plugin.call("Cancel") == {}


def test_a_resource_call_before_configure_says_what_is_missing(start_plugin):
    with pytest.raises(RpcFailure, match="(?i)configure"):
        start_plugin().create(config_map())


def warn(plugin):
    """Makes the provider send the engine a message."""
    manifest = config_map() | {"metadata": {"name": "a", "annotations": {"pulumi.com/timeoutSeconds": "soon"}}}
    plugin.configure().resource(manifest).check()


@pytest.mark.parametrize(("method", "field"), [("Attach", "address"), ("Handshake", "engine_address")])
def test_messages_go_to_the_engine_that_attached_last(start_plugin, engine_host, method, field):
    plugin = start_plugin(arguments=[])
    for engine in (plugin.engine, engine_host):
        plugin.call(method, {field: engine.address})
        warn(plugin)
        plugin.cancel()
    assert [message.severity for message in plugin.messages] == ["warning"]
    assert [message.severity for message in engine_host.messages] == ["warning"]


def test_health_is_serving(start_plugin):
    assert json.loads(grpcurl(start_plugin(), "grpc.health.v1.Health/Check")) == {"status": "SERVING"}


def test_reflection_lists_and_describes_the_service(start_plugin):
    plugin = start_plugin()
    assert {"pulumirpc.ResourceProvider", "grpc.health.v1.Health"} <= set(grpcurl(plugin, "list").split())
    assert "rpc Create" in grpcurl(plugin, "describe", "pulumirpc.ResourceProvider")
    assert "properties = 2" in grpcurl(plugin, "describe", "pulumirpc.CreateRequest")
