"""Where things are, and the environment that programs under test start from."""

import os
from collections.abc import Mapping
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
TOOLS = Path(os.environ.get("TOOLS", ROOT / ".tools"))
#: The one that the archives ship, once `make slow-test-inputs` has built it.
HELM3 = TOOLS / ("shipped/helm" if (TOOLS / "shipped/helm").exists() else "helm3/bin/helm")
PROVIDER = Path(os.environ.get("TEST_PROVIDER", ROOT / "target/debug/pulumi-resource-kubernetes")).absolute()
GO_PROVIDER = TOOLS / "go-provider/pulumi-resource-kubernetes"
OLDEST_PULUMI, CURRENT_PULUMI = TOOLS / "bin/pulumi", TOOLS / "bin/pulumi-current"
PULUMI = Path(os.environ.get("TEST_PULUMI", OLDEST_PULUMI)).absolute()

type Variables = Mapping[str, str | Path | None]


def environment(home: Path, *overrides: Variables | None) -> dict[str, str]:
    """Built from nothing, so that no ambient kubeconfig, proxy or Pulumi account gets in. None removes a variable."""
    variables: dict[str, str | Path | None] = {
        "HOME": home,
        "PATH": f"{TOOLS / 'bin'}:/usr/bin:/bin",
        "LANG": "C.UTF-8",
        # The Pulumi CLI takes its home from the user database, not from HOME.
        "PULUMI_HOME": home / ".pulumi",
        "RUST_LOG": os.environ.get("RUST_LOG"),
    }
    for override in overrides:
        variables.update(override or {})
    return {name: str(value) for name, value in variables.items() if value is not None}
