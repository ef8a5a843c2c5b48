"""What the tests of manifests, kustomizations, charts and releases share."""

from charts.building import BOTH_HELMS, HELMS, asset, hook, job, package, write_chart, write_files
from charts.monitor import CHART, CONFIG_FILE, CONFIG_GROUP, DIRECTORY, Construction, construct, invoke
from charts.releases import RELEASE
from charts.servers import FileServer, GitServer

__all__ = [
    "BOTH_HELMS",
    "CHART",
    "CONFIG_FILE",
    "CONFIG_GROUP",
    "DIRECTORY",
    "HELMS",
    "RELEASE",
    "Construction",
    "FileServer",
    "GitServer",
    "asset",
    "construct",
    "hook",
    "invoke",
    "job",
    "package",
    "write_chart",
    "write_files",
]
