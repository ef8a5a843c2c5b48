"""A file gives the objects that kubectl would send, and a file that cannot be read says where."""

import json
import random
import subprocess
from pathlib import Path

import pytest

from charts import CONFIG_FILE, CONFIG_GROUP, FileServer, construct, invoke, write_files
from harness import UNKNOWN, RpcFailure, config_map, is_secret, secret
from harness.paths import TOOLS, environment
from harness.values import exposed


@pytest.fixture
def plugin(start_plugin, tmp_path):
    """In render mode, where components need no cluster."""
    return start_plugin().configure(renderYamlToDirectory=str(tmp_path / "rendered"))


def kubectl(path, output="json"):
    command = [TOOLS / "bin/kubectl", "patch", "--local", "--type=merge", "--patch={}", "-f", path, "-o", output]
    return subprocess.run(command, env=environment(path.parent), capture_output=True, text=True, check=True).stdout


def by_kubectl(path):
    text, objects = kubectl(path), {}
    while text := text.lstrip():
        found, end = json.JSONDecoder().raw_decode(text)
        objects[found["metadata"]["name"]], text = found, text[end:]
    return objects


def thing(spec, name="a"):
    return f"apiVersion: example.com/v1\nkind: Thing\nmetadata: {{name: {name}, namespace: x}}\nspec:{spec}"


def as_json(name):
    metadata = {"name": name, "namespace": "x"}
    spec = {"text": "é/😀", "numbers": [1.0, 1e3, 0.5]}
    return json.dumps(
        {"apiVersion": "example.com/v1", "kind": "Thing", "metadata": metadata, "spec": spec}, indent="\t"
    )


WORDS = """
    yes No ON off y N oN yEs tRUE ~ null Null nULL = << 0640 0o17 0O17 089 0x1F 0X1f -0x1F +12 0b101 -0b11 1_000 1__0 _1
    1_ 1e3 1E+3 1e 1.0 1. .5 -.5 +.5 ._5 .5_0 1_0.5 . 1.2.3 1e999 -inf +nan .infinity 0x 0x1p2 00 -0 0.0 010.5 1:30
    2001-01-01 2001-01-01T10:00:00Z 9007199254740992 a#b a:b 100m 1Gi
"""
SCALARS = WORDS.split()
TWO = thing("\n  text: |\n    é 😀\n\n    two\n  quoted: 'a\n\n    b'\n---\n") + thing(" {mode: 0640}\n", "b")
FILES = {
    "scalars": thing("".join(f"\n- {word}" for word in SCALARS)),
    "keys": thing("\n  on: 1\n  No: 2\n  0x10: 3\n  1.50: 4\n  1e7: 5\n  010: 6\n  'off': 7\n  2001-01-01: 8\n  =: 9"),
    "tags": thing(" [!!str 1, !!int '7', !!float 1, !!binary aGk=, !!bool yes, !own 1, ! 2, !!map {a: 1}]"),
    "repeated keys": thing("\n  a: {b: 1}\n  c: 2\n  a: {d: 3}\n"),
    "merges": thing("\n  a: &a {p: 1, q: 1}\n  b: &b {p: 2, r: 2}\n  c: {q: 0, <<: [*a, *b], r: 3}\n  d: {<<: {z: 1}}"),
    "anchors again": thing("\n  a: &x 1\n  b: *x\n  c: &x [2]\n  d: *x\n  &k key: *k\n"),
    "blocks": thing(
        "\n  a: >\n    one\n    two\n\n     three\n  b: |+\n    x\n\n  c: |2-\n      y\n  d: |\n    no newline"
    ),
    "escapes": thing(" [\"\\x41\\u00e9\\U0001F600\\e\\0\\_\\N\", \"a\\\n    b\", 'it''s']"),
    "loose indentation": thing("\n  a: [\n  1,\n  2\n  ]\n  b: 'one\n  two'\n  c: {\n d: 1}\n  e:\tf\t# tab\n"),
    "tight flow": thing(' {"a":1, b: [c,d,], e: {f: g,}, h: http://x:80/y, "i": "j"#k\n}'),
    "dialect": thing("\n  a: [-f, -, host:]\n  b:\n  |\n    text\n  c: {\n\t'd': 1\n  }\n  e: |#f\n    g"),
    "empty documents": "# licence\n---\n---\n# nothing\n--- # next\n" + thing(" 1\n...\n---\n\n---"),
    "json stream": as_json("a") + as_json("b") + "\n" + as_json("c"),
    "json then yaml": as_json("a") + "\n---\n" + thing(" yes", "b"),
    "flow yaml": "{apiVersion: example.com/v1, kind: Thing, metadata: {name: a, namespace: x}, spec: 010}",
    "lists": f'{{"apiVersion": "v1", "kind": "List", "items": [{as_json("a")}, {as_json("b")}]}}',
    "typed list": "apiVersion: example.com/v1\nkind: ThingList\nitems:\n- metadata: {name: a, namespace: x}\n",
    "crlf": TWO.replace("\n", "\r\n"),
    "cr": "# old\r" + thing("\n  a: |\n    b\n").replace("\n", "\r"),
    "byte order mark": TWO.encode("utf-8-sig"),
    "marked json": as_json("a").encode("utf-8-sig"),
    "joined files": TWO.replace("---\n", "---\n\ufeff"),
    "utf-16": TWO.replace("\n", "\r\n").encode("utf-16"),
    "utf-16 big-endian": ("\ufeff" + TWO).encode("utf-16-be"),
    "latin-1 comment": ("# café\n" + thing(" 1")).encode("latin-1"),
}


@pytest.mark.parametrize("content", FILES.values(), ids=FILES)
def test_a_file_gives_what_kubectl_reads(plugin, tmp_path, content):
    file = tmp_path / "app.yaml"
    file.write_bytes(content if isinstance(content, bytes) else content.encode())
    made, expected = construct(plugin, CONFIG_FILE, {"file": "app.yaml"}), by_kubectl(file)
    assert expected
    assert {name: made[name] for name in made.children} == expected


def test_made_up_scalars_mean_what_they_mean_to_kubectl(plugin, tmp_path):
    draw = random.Random(1)
    words = {"".join(draw.choices("00112789+-._exob", k=draw.randint(2, 6))) for _ in range(4000)}
    file = write_files(tmp_path, {"app.yaml": thing("".join(f"\n  is{word}: {word}" for word in words))}) / "app.yaml"
    ours, theirs = invoke(plugin, "yaml:decode", text=file.read_text())[0]["spec"], by_kubectl(file)["a"]["spec"]
    as_double = {key: value if isinstance(value, str) else float(value) for key, value in theirs.items()}
    assert ours == as_double


def test_rendered_yaml_has_the_bytes_that_kubectl_writes(plugin, tmp_path):
    draw = random.Random(2)
    pieces = ["word", "longer-word", " ", " ", " ", "  ", ":", "#", "'", '"', "\t", "\n", "é", "😀", "-", "1", "*"]
    texts = ["".join(draw.choices(pieces[: draw.choice([5, 9, 17])], k=draw.choice([1, 3, 60]))) for _ in range(300)]
    spec = {"texts": texts, "words": [word for word in SCALARS if word != "<<"], "numbers": [0.5, 1e-7, 12345678]}
    spec |= {key: [{}, [], [[1]], {"a": [{"b": "c\n"}]}] for key in ["a10", "a9", "a-b", "aB", "ab", "_", "k" * 130]}
    manifest = {
        "apiVersion": "example.com/v1",
        "kind": "Thing",
        "metadata": {"name": "a", "namespace": "x"},
        "spec": spec,
    }
    plugin.create(manifest)
    (tmp_path / "app.json").write_text(json.dumps(manifest))
    [rendered] = (tmp_path / "rendered").rglob("*.yaml")
    assert rendered.read_text() == kubectl(tmp_path / "app.json", "yaml")


def test_an_error_names_the_file_the_document_and_the_line(plugin, tmp_path):
    write_files(tmp_path, {"a.yaml": config_map(), "b.yaml": "# head\n---\n" + thing(" 1\n---\npassword: 'hunter2\n")})
    with pytest.raises(RpcFailure) as failure:
        construct(plugin, CONFIG_GROUP, {"files": ["*.yaml"]})
    assert failure.value.message.startswith("decoding YAML: b.yaml, document 2, line 8: ")
    assert "hunter2" not in failure.value.message and "\n" not in failure.value.message


ALIASES = "a0: &a0 x\n" + "".join(f"a{n}: &a{n} [{f'*a{n - 1},' * 10}]\n" for n in range(1, 14))


@pytest.mark.parametrize(
    "text, limit", [(ALIASES, "64 MiB"), ("[" * 20_000, "512 levels"), (None, "128 MiB")], ids=range(3)
)
def test_input_past_a_limit_is_refused_cheaply(plugin, tmp_path, text, limit):
    with (tmp_path / "app.yaml").open("w") as file:
        file.write(text) if text else file.truncate(129 << 20)
    with pytest.raises(RpcFailure, match=f"app.yaml.* limit of {limit}"):
        construct(plugin, CONFIG_FILE, {"file": "app.yaml"})
    process = Path(f"/proc/{plugin.process.pid}")
    peak_kib = int((process / "status").read_text().partition("VmHWM:")[2].split()[0])
    cpu_ticks = sum(map(int, (process / "stat").read_text().rpartition(")")[2].split()[11:13]))
    assert peak_kib < 100_000 and cpu_ticks < 100


def test_a_group_reads_files_then_text_then_objects(plugin, tmp_path):
    write_files(tmp_path, {"k/.hidden.yaml": config_map("hidden"), "k/deep/er/x.yaml": config_map("too-deep")})
    write_files(tmp_path, {"k/empty.yaml": ""})
    write_files(tmp_path, {f"k/{name}.yaml": config_map("file", source=name) for name in "ba"})
    write_files(tmp_path, {"k/c.yaml": [config_map("text", source="file"), config_map("object", source="file")]})
    text = json.dumps(config_map("text", source="yaml")) + json.dumps(config_map("object", source="yaml"))
    inputs = {
        "files": ["k/*.yaml", "k/**/*.yaml"],
        "yaml": text,
        "objs": [config_map("object", source="objs", no=None)],
    }
    made = construct(plugin, CONFIG_GROUP, inputs | {"resourcePrefix": "", "skipAwait": True})

    assert {name: made[name]["data"].get("source") for name in made.children} == {
        "hidden": None,
        "file": "b",
        "text": "yaml",
        "object": "objs",
    }
    assert made.children["object"]["name"] == "default/object"
    assert made["object"]["data"] == {"source": "objs"}
    assert made["object"]["metadata"]["annotations"] == {"pulumi.com/skipAwait": "true"}
    assert made.warnings.startswith('k/empty.yaml has no objects.\nThe pattern "k/**/*.yaml" matches no file.\n')


def test_two_stars_warn_of_the_depths_that_they_leave_out(plugin, tmp_path):
    write_files(tmp_path, {f"{path}.yaml": config_map(path[-1]) for path in ("m/a", "m/x/b", "m/x/y/c")})
    (tmp_path / "m/x/y/loop").symlink_to(tmp_path / "m")
    made = construct(plugin, CONFIG_GROUP, {"files": ["m/**/*.yaml"]})
    assert list(made.children) == ["b"]
    assert "leaves out m/a.yaml and m/x/y/c.yaml\n" in made.warnings
    assert 'add "m/*.yaml", "m/*/*/*.yaml" to `files`' in made.warnings
    whole = construct(plugin, CONFIG_GROUP, {"files": ["m/**/*.yaml", "./m/a.yaml", "m/*/*/*.yaml"]})
    assert (len(whole.children), whole.warnings) == (3, "")


def test_an_http_error_is_not_taken_for_an_empty_manifest(plugin):
    with FileServer() as server:
        server.files = {"/app.yaml": json.dumps(config_map()).encode(), "/broken.yaml": 500}
        assert list(construct(plugin, CONFIG_FILE, {"file": f"{server.url}/app.yaml"}).children) == ["settings"]
        for path, status in [("gone.yaml", 404), ("broken.yaml", 500)]:
            with pytest.raises(RpcFailure, match=f"{path}.*{status}") as failure:
                construct(plugin, CONFIG_GROUP, {"files": [f"{server.url}/{path}?token=hunter2"]})
            assert "hunter2" not in failure.value.message


def test_an_unknown_value_hides_only_what_it_names(plugin):
    partly = construct(plugin, CONFIG_GROUP, {"objs": [config_map("a", address=UNKNOWN)]}, preview=True)
    assert (partly["a"]["data"], len(partly.resources), partly.warnings) == ({"address": UNKNOWN}, 1, "")

    inputs = {"objs": [config_map("a"), config_map(UNKNOWN), UNKNOWN], "yaml": UNKNOWN}
    hidden = construct(plugin, CONFIG_GROUP, inputs, preview=True)
    assert (list(hidden.children), hidden.resources) == (["a"], UNKNOWN)
    assert "Preview is incomplete" in hidden.warnings


def test_secret_inputs_stay_secret_in_the_children(plugin):
    objects = [config_map("a", token=secret("hunter2"), mode="open"), secret(config_map("b", token="hunter2"))]
    text = secret(json.dumps(config_map("c", token="hunter2")))
    made = construct(plugin, CONFIG_GROUP, {"objs": objects, "yaml": text})
    assert len(made.children) == 3 and "hunter2" not in str(exposed(made.children))
    assert made["a"]["data"]["mode"] == "open" and is_secret(made["b"]["data"]) and made["c"]["metadata"]["name"] == "c"


def test_decode_gives_objects_that_the_older_classes_accept(plugin):
    crd = {"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "metadata": {"name": "x"}}
    nameless = config_map(None) | {"metadata": {"generateName": "run-"}}
    documents = [config_map(empty=None), {"kind": "Nothing"}, crd | {"status": {}}, nameless]
    text = "".join(map(json.dumps, documents))
    first, second, third = invoke(plugin, "yaml:decode", text=text, defaultNamespace="edge")

    assert first == config_map(empty=None) | {"metadata": {"name": "settings", "namespace": "edge"}}
    assert second == crd
    assert third["metadata"]["name"].startswith("run-")
    assert invoke(plugin, "yaml:decode", text=text, defaultNamespace="edge")[2] == third
    assert "document 2, line 1 is left out" in plugin.messages[0].text
    with pytest.raises(RpcFailure, match="missing required field 'text' of type string"):
        invoke(plugin, "yaml:decode")
    with pytest.raises(RpcFailure, match='unknown Invoke type "kubernetes:yaml:encode"'):
        invoke(plugin, "yaml:encode")


def test_a_component_is_registered_with_its_options(plugin):
    options = {"aliases": [{"spec": {"name": "before"}}], "dependencies": ["other"], "retainOnDelete": True}
    options |= {"ignoreChanges": ["data"], "deletedWith": "cluster", "customTimeouts": {"create": "5m"}}
    made = construct(plugin, CONFIG_GROUP, {"objs": [config_map()]}, **options)
    assert {key: made.component[key] for key in options} == options
    assert options.keys() & made.children["settings"].keys() == {"retainOnDelete"}
