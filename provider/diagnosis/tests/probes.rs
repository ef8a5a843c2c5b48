//! The setting that a failing probe points to.

use super::*;

fn advice(container: Value, status: Value, kind: &str, said: &str) -> String {
    let failure = merged(warning("api-a", "Unhealthy", &format!("{kind} probe failed: {said}")), json!({"count": 3}));
    Scene::new([replica_set(), pod("api-a", container, status), failure]).findings().remove(0).next.unwrap()
}

#[test]
fn a_failure_of_a_readiness_probe_names_its_setting() {
    let get = json!({"httpGet": {"port": 80}});
    let command = json!({"exec": {"command": ["curl"]}});
    for (probe, said, expected) in [
        (&get, "HTTP probe failed with statuscode: 401", "httpHeaders"),
        (&get, "HTTP probe failed with statuscode: 400", "scheme to HTTPS"),
        (&get, "http: server gave HTTP response to HTTPS client", "scheme to HTTP"),
        (&get, "context deadline exceeded", "timeoutSeconds"),
        (&get, "HTTP probe failed with statuscode: 500", "kubectl -n shop logs"),
        (&json!({"httpGet": {"port": 80, "host": "localhost"}}), "connection refused", "remove the probe's host"),
        (&command, "command timed out: \"curl\" timed out after 1s", "timeoutSeconds"),
        (&command, "exec: \"curl\": executable file not found in $PATH", "correct the probe's command"),
    ] {
        let next = advice(json!({"readinessProbe": probe}), running(false), "Readiness", said);
        assert!(next.contains(expected), "{said}: {next}");
    }
}

#[test]
fn only_a_container_that_never_got_to_start_is_told_to_allow_more_time() {
    let (probe, ports) = (json!({"tcpSocket": {"port": 80}}), json!([{"containerPort": 80}]));
    let start = "if it needs more than 30s to start,";
    let late = merged(crashed(137, 2), json!({"lastState": {"terminated": {"startedAt": LONG_BEFORE}}}));
    let kill = |container, status, kind| advice(container, status, kind, "connection refused");
    let liveness = json!({"livenessProbe": probe, "ports": ports});
    assert_eq!(
        kill(liveness.clone(), crashed(137, 2), "Liveness"),
        format!("{start} add a startupProbe, which holds the liveness probe off")
    );
    assert_eq!(
        kill(
            json!({"startupProbe": probe, "ports": ports, "resources": {"limits": {"cpu": "10m"}}}),
            crashed(137, 2),
            "Startup"
        ),
        format!("{start} raise startupProbe.failureThreshold; its CPU limit of 10m slows it down")
    );
    assert!(kill(liveness.clone(), late, "Liveness").starts_with("kubectl"));
    let other_port = merged(liveness, json!({"ports": [{"containerPort": 8080}]}));
    assert_eq!(kill(other_port, crashed(137, 2), "Liveness"), "check the probe's port: the container declares 8080");
}
