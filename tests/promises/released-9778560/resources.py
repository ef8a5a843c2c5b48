"""What the second release added to a stack: views, workloads that were rolled, and a lease on a pending Release."""

import pulumi
import pulumi_kubernetes as k8s


def declare(level, is_held=False):
    namespace = k8s.core.v1.Namespace("namespace", metadata={"name": "released-9778560"}).metadata.name
    password = pulumi.Output.secret(f"made-up-password-{level}")

    def meta(name):
        return {"name": name, "namespace": namespace}

    settings = k8s.core.v1.ConfigMap("settings", metadata=meta("settings"), data={"level": level})
    login = k8s.core.v1.Secret("login", metadata=meta("login"), string_data={"password": password})
    sources = [{"config_map_ref": {"name": settings.metadata.name}}, {"secret_ref": {"name": login.metadata.name}}]
    pod = {
        "containers": [{"name": "main", "image": "localhost/web:1", "env_from": sources}],
        "termination_grace_period_seconds": 1,
    }
    k8s.apps.v1.Deployment(
        "web",
        metadata=meta("web"),
        spec={
            "selector": {"match_labels": {"app": "web"}},
            "template": {"metadata": {"labels": {"app": "web"}}, "spec": pod},
        },
    )

    def release(name, **values):
        values = {"level": "info", "password": pulumi.Output.secret("made-up-password")} | values
        k8s.helm.v3.Release(name, name=name, namespace=namespace, chart="./chart", values=values)

    release("viewed", worker="idle")
    release("pending", **({"level": "broken", "worker": "held"} if is_held else {}))
