"""renderYamlToDirectory, which needs no cluster."""

import pytest

from harness import RpcFailure, config_map


@pytest.fixture
def directory(tmp_path):
    return tmp_path / "rendered"


@pytest.fixture
def renderer(start_plugin, directory):
    return lambda **config: start_plugin().configure(renderYamlToDirectory=str(directory), **config)


def files(directory):
    return sorted(str(path.relative_to(directory)) for path in directory.rglob("*") if path.is_file())


def test_a_file_follows_its_resource_and_a_preview_writes_nothing(renderer, directory):
    resource = renderer().resource(config_map(a="1"))
    resource.preview()
    assert not directory.exists()
    resource.create().preview(config_map(a="2"))
    file = directory / "1-manifest/v1-configmap-default-settings.yaml"
    assert file.read_text() == 'apiVersion: v1\ndata:\n  a: "1"\nkind: ConfigMap\nmetadata:\n  name: settings\n'
    assert [path.stat().st_mode & 0o777 for path in (file, file.parent, directory / "0-crd")] == [0o600, 0o700, 0o700]
    stored = resource.outputs
    assert resource.refresh().outputs == stored
    assert resource.diff()["changes"] == "DIFF_NONE"
    resource.update(config_map(a="2"))
    assert '"2"' in file.read_text()
    resource.delete()
    assert files(directory) == []


def test_always_render_updates_without_a_change(renderer):
    assert renderer(alwaysRender="true").create(config_map()).diff()["changes"] == "DIFF_SOME"


def test_another_api_version_leaves_no_old_file(renderer, directory):
    widget = {"apiVersion": "example.com/v1", "kind": "Widget", "metadata": {"name": "a"}}
    renderer().create(widget).update(widget | {"apiVersion": "example.com/v2"})
    assert files(directory) == ["1-manifest/example.com_v2-widget-default-a.yaml"]


@pytest.mark.parametrize("name", ["before", "after"], ids=["replaced", "renamed"])
def test_a_successor_keeps_its_file(renderer, directory, name):
    before = renderer().create(config_map(), name="before")
    before.plugin = renderer()
    before.plugin.create(config_map(), name=name)
    before.delete()
    assert files(directory) == ["1-manifest/v1-configmap-default-settings.yaml"]


def test_a_name_cannot_leave_the_directory(renderer, directory):
    renderer().create(config_map("/../../../escaped"))
    assert files(directory) == ["1-manifest/v1-configmap-default-%2F..%2F..%2F..%2Fescaped.yaml"]


def test_a_secret_is_written_with_a_warning(renderer):
    resource = renderer().create(
        {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "a"}, "stringData": {"k": "v"}}
    )
    assert "will contain a secret value in plaintext" in resource.messages[0].text


def test_a_generated_name_is_refused(renderer):
    with pytest.raises(RpcFailure, match="generateName"):
        renderer().create(config_map() | {"metadata": {"generateName": "a-"}})


def test_two_objects_whose_names_look_alike_get_a_file_each(renderer, directory):
    def settings(namespace, name, **data):
        return config_map(**data) | {"metadata": {"namespace": namespace, "name": name}}

    first, second = (renderer().create(settings(*it)) for it in [("shop", "api-db"), ("shop-api", "db")])
    usual, other = files(directory)
    assert usual == "1-manifest/v1-configmap-shop-api-db.yaml" and "name: api-db" in (directory / usual).read_text()
    first.delete()
    second.update(settings("shop-api", "db", a="new"))
    assert files(directory) == [other] and "a: new" in (directory / other).read_text()
    first.create()
    second.delete()
    assert files(directory) == [usual]
