"""Secrets and outside text on their way through Helm, without a cluster."""

import os

import pytest

from charts import BOTH_HELMS, CHART, HELMS, FileServer, construct, write_chart, write_files
from harness import RpcFailure, config_map, is_secret, secret

PASSWORD = "p@ss/w#rd <with> 'it\" all\u00a0\\ 0f-th3-Odd-0nes"
FILTERS = [
    "urlquery",
    "quote",
    "squote",
    'printf "%+q"',
    'printf "%x"',
    "toJson",
    "toYaml",
    "html",
    "js",
    "b64enc",
    "b32enc",
    "upper",
    "lower",
    "nindent 4",
    "trunc 14",
    "trunc -14",
    "b64enc | b64enc",
    "toJson | b64enc | urlquery",
    'b64enc | wrapWith 10 "\\n"',
]


@pytest.fixture
def start(start_plugin, tmp_path):
    return lambda env=None: start_plugin(env=env).configure(renderYamlToDirectory=str(tmp_path / "rendered"))


def settings(lines):
    return "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: settings}\ndata:\n" + "".join(f"  {it}\n" for it in lines)


def error_of(plugin, **inputs):
    with pytest.raises(RpcFailure) as failure:
        construct(plugin, CHART, inputs)
    return failure.value.message


def test_a_secret_is_marked_whatever_a_template_does_to_it(start, tmp_path):
    lines = [f"f{index}: {{{{ .Values.password | {it} | toJson }}}}" for index, it in enumerate(FILTERS)]
    write_chart(tmp_path / "chart", settings([*lines, "open: hello"]))
    data = construct(start(), CHART, {"chart": "chart", "values": {"password": secret(PASSWORD)}})["settings"]["data"]
    assert [it for index, it in enumerate(FILTERS) if not is_secret(data[f"f{index}"])] == []
    assert data["open"] == "hello"


def test_a_secret_in_a_key_marks_its_map(start, tmp_path):
    write_chart(tmp_path / "chart", settings(["{{ .Values.token }}: admin"]))
    made = construct(start(), CHART, {"chart": "chart", "values": {"token": secret("Zx81kQp07LmW3")}})
    assert is_secret(made["settings"]["data"])


def test_the_escapes_of_a_template_do_not_reach_the_screen(start, tmp_path):
    write_chart(tmp_path / "chart", r'{{ fail "\x1b[2J\x1b]0;title\x07it is \x1b[31mwrong" }}')
    error = error_of(start(), chart="chart")
    assert "it is wrong" in error and "\x1b" not in error


@BOTH_HELMS
def test_the_url_of_a_repository_is_shown_without_its_credentials(start, helm):
    with FileServer() as server:
        url = f"http://robot:hunter%402@{server.host}/charts?sig=s1gn4ture&sv=t0ken-too"
        errors = [error_of(start(helm), chart="shop", repositoryOpts={"repo": url})]
    errors.append(error_of(start(helm), chart="shop", repositoryOpts={"repo": url}))
    for error in errors:
        assert server.host in error and not any(it in error for it in ("hunter", "s1gn4ture", "t0ken"))


@pytest.mark.parametrize("major", HELMS)
@pytest.mark.parametrize(
    ("url", "more"),
    [
        ("http://robot:hunter%402@HOST/shop-1.0.0.tgz?sig=s1gn4ture", {"version": "1.0.0"}),
        ("oci://robot:hunter%402@HOST/charts/shop", {"plainHttp": True}),
    ],
    ids=["http", "oci"],
)
def test_the_credentials_in_a_charts_url_are_in_no_command_line(start, tmp_path, major, url, more):
    path = HELMS[major]["PATH"]
    write_files(tmp_path, {"bin/helm": f'#!/bin/sh\necho "$@" >> {tmp_path}/lines\nPATH={path} exec helm "$@"\n'})
    (tmp_path / "bin/helm").chmod(0o755)
    plugin = start({"PATH": f"{tmp_path}/bin:{path}"})
    with FileServer("robot:hunter@2") as server:
        server.publish(write_chart(tmp_path / "source", config_map()))
        inputs = {"chart": url.replace("HOST", server.host)} | more
        assert list(construct(plugin, CHART, inputs).children) == ["settings"]
    lines = (tmp_path / "lines").read_text()
    assert lines.count("pull") == 1 and "hunter" not in lines and "s1gn4ture" not in lines


def test_the_output_of_a_child_is_bounded_as_it_is_read(start, tmp_path):
    write_chart(tmp_path / "chart", config_map())
    plugin = start()
    renderer = {"command": "head", "args": ["-c", "300M", "/dev/zero"]}
    assert "limit of 128 MiB" in error_of(plugin, chart="chart", postRenderer=renderer)
    assert plugin.peak_megabytes < 220


def test_a_long_secret_adds_little_to_a_large_chart(start, tmp_path):
    write_chart(tmp_path / "chart", settings(["{{- toYaml .Values.settings | nindent 2 }}"]))
    values = {f"key{index}": f"value number {index}" for index in range(5000)}
    text = "\n".join(os.urandom(32).hex() for _ in range(1000))
    seconds = []
    for key in (text, secret(text)):
        plugin = start()
        made = construct(plugin, CHART, {"chart": "chart", "values": {"settings": values | {"key": key}}})
        seconds.append(plugin.cpu_seconds)
    assert [key for key, value in made["settings"]["data"].items() if is_secret(value)] == ["key"]
    # This is the debug build. The benchmark `secrets` has the figure for the release.
    assert seconds[1] - seconds[0] < 4
