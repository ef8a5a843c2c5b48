"""A diagnosis shows a container's log, and never a secret in it."""

import pytest

from cluster.broken import CREDENTIALS, job, shell, steady
from harness import RpcFailure, secret

pytestmark = pytest.mark.containers

PASSWORD = CREDENTIALS["stringData"]["password"]
FROM_SECRET = {"name": "PASSWORD", "valueFrom": {"secretKeyRef": {"name": "credentials", "key": "password"}}}
HEAD = """\
Job shop/leaky has failed: BackoffLimitExceeded: Job has reached the specified backoff limit
  cause: container "main" exits with code 1 (1 Pod)
"""
NEXT = "  next:  kubectl -n shop logs leaky-xxxxx -c main"
OUTPUT = 'The last output of container "main" in Pod shop/leaky-xxxxx:\n'


def leaky(script, *env, **container):
    return job("leaky", {"command": shell(f"{script}; exit 1"), "env": list(env), **container}, backoffLimit=0)


def shown_log(plugin, manifest, namespace):
    resource = plugin.resource(manifest)
    with pytest.raises(RpcFailure) as failure:
        resource.create()
    assert [steady(it, namespace) for it in failure.value.partial.reasons] == [HEAD + NEXT]
    return steady("".join(message.text for message in resource.messages if message.severity == "error"), namespace)


def test_the_engine_gets_no_secret_escape_or_colour_directive(stack, api, namespace):
    api.apply(CREDENTIALS)
    script = r"echo $PASSWORD $OWN $OTHERS; printf '\033[2J<{%%no such colour%%}>plain\n'; printf '%02000d\n' 7"
    others = {"name": "OTHERS", "valueFrom": {"configMapKeyRef": {"name": "settings", "key": "token"}}}
    stack.program(
        """
        data = {"token": pulumi.Output.secret("input-of-" + "another")}
        settings = k8s.core.v1.ConfigMap("settings", metadata={"name": "settings"}, data=data)
        own = {"name": "OWN", "value": pulumi.Output.secret("input-of-" + "the-job")}
        job["spec"]["template"]["spec"]["containers"][0]["env"].append(own)
        after = pulumi.ResourceOptions(depends_on=[settings])
        k8s.batch.v1.Job("leaky", metadata=job["metadata"], spec=job["spec"], opts=after)
        """,
        job=leaky(script, FROM_SECRET, others),
    )
    up = stack.up(fails=True)
    log = f"  log:   [secret] [secret] [secret]\n         plain\n         {'0' * 295} ... {'0' * 199}7\n"
    errors = steady(up.errors("leaky"), namespace)
    assert OUTPUT + log in errors and HEAD + NEXT in errors
    for shown in (up.output, stack.checkpoint.read_text()):
        assert PASSWORD not in shown and "input-of-" not in shown


def test_a_termination_message_is_treated_as_a_log(plugin, namespace):
    manifest = leaky("echo key $KEY is wrong >/dev/termination-log", {"name": "KEY", "value": secret("k-123456")})
    assert shown_log(plugin, manifest, namespace) == f"{OUTPUT}  log:   key [secret] is wrong"


def test_the_command_replaces_a_log_whose_secrets_cannot_be_read(sandbox, api, limited, namespace):
    api.apply(CREDENTIALS)
    limited.grant(["*"], ["jobs", "pods", "pods/log"])
    shown = shown_log(sandbox.plugin(limited), leaky("echo $PASSWORD", FROM_SECRET), namespace)
    log = '  log:   (not shown: Secret "credentials" cannot be read, so its values cannot be masked)'
    assert shown == OUTPUT + log


def test_a_log_that_may_not_be_read_costs_only_the_log(sandbox, limited, namespace):
    limited.grant(["*"], ["jobs", "pods"])
    shown = shown_log(sandbox.plugin(limited), leaky("echo hello"), namespace)
    assert shown == f"{OUTPUT}  log:   (not shown: pods/log may not be read)"


def test_with_logs_off_neither_logs_nor_secrets_are_read(sandbox, api, deployer, namespace):
    api.apply(CREDENTIALS)
    assert shown_log(sandbox.plugin(podLogs="false"), leaky("echo hello", FROM_SECRET), namespace) == ""
    assert not [it for it in deployer.requests() if it.subresource == "log" or it.resource == "secrets"]


def test_credentials_that_a_container_has_fetched_are_masked(plugin, namespace):
    pairs = [
        "password=%s",
        '{"client_secret": "%s"}',
        "Bearer %s",
        "app:%s@tcp(db:3306)/shop",
        "Server=db;Password=%s;",
    ]
    pem = r"-----BEGIN PRIVATE KEY-----\n%s\n-----END PRIVATE KEY-----\n"
    prints = [f"printf -- '{it} ' fetched$(({at} + 4815162342))" for at, it in enumerate([*pairs, pem])]
    script = "; ".join([*prints, "echo AKIA$(echo iosfodnn7example | tr a-z A-Z) has expired"])
    shown = shown_log(plugin, leaky(script), namespace)
    assert "fetched" not in shown and "IOSFODNN" not in shown and "[secret] has expired" in shown
    assert " ".join(it % "[secret]" for it in pairs) in shown and "END PRIVATE KEY" in shown


def test_the_credentials_of_the_pods_own_secret_are_masked_however_short(plugin, api, namespace):
    data = {"db-password": "x7Qz!", "ADMIN_PASSWORD": "48151623", "value": "42", "port": "5432"}
    api.apply(CREDENTIALS | {"stringData": data})
    names = dict(zip(["A", "B", "PIN", "PORT"], data, strict=True))
    env = [{"name": n, "valueFrom": {"secretKeyRef": {"name": "credentials", "key": k}}} for n, k in names.items()]
    shown = shown_log(plugin, leaky("echo tried $A, $B and $PIN at $PORT", *env), namespace)
    assert shown == f"{OUTPUT}  log:   tried [secret], [secret] and [secret] at 5432"
