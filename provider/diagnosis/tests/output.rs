//! The settings that a log points to, and the logs that point to none.

use super::*;
use crate::{
    diagnosis::{Excerpt, Report},
    readiness::{Conclusion, End, Verdict},
};

/// The first cause and its advice, for a container that has printed this.
fn told(objects: Vec<Value>, log: &str) -> String {
    let scene = Scene::new(objects).paused(Duration::MAX);
    let (goal, seen) = (scene.goal(), scene.settle().0);
    let verdict = Verdict { findings: scene.findings(), ..Verdict::failed("") };
    let conclusion = Conclusion { end: End::Failed, waited: Duration::ZERO, verdict, seen };
    let mut report = Report::new(&goal, &conclusion);
    report.causes[0].log = Some(Excerpt::Lines(log.lines().map(str::to_owned).collect()));
    report.name_settings(&goal, &conclusion.seen);
    format!("{} => {}", report.causes[0].text, report.causes[0].next.as_ref().unwrap())
}

fn of_crash(container: &Value, spec: &Value, log: &str) -> String {
    let claim = |name| object("v1", "PersistentVolumeClaim", name, json!({"spec": {"volumeName": name}}));
    let volume = |name: &str| global("v1", "PersistentVolume", name, json!({"spec": {name: {}}}));
    let objects = vec![
        replica_set(),
        merged(pod("api-a", container.clone(), crashed(1, 2)), json!({"spec": spec})),
        object("v1", "Service", "cache", json!({"spec": {"clusterIP": "10.0.0.7", "ports": [{"port": 6379}]}})),
        object("v1", "ConfigMap", "settings", json!({"data": {"app.conf": "", "LOG_LEVEL": ""}})),
    ];
    told(
        objects
            .into_iter()
            .chain(["local", "hostPath", "nfs"].into_iter().flat_map(|it| [claim(it), volume(it)]))
            .collect(),
        log,
    )
}

fn user() -> Value {
    json!({"securityContext": {"runAsUser": 1000}})
}

fn mount(more: Value) -> Value {
    json!({"volumeMounts": [merged(json!({"name": "data", "mountPath": "/data"}), more)]})
}

fn volume(source: Value) -> Value {
    json!({"volumes": [merged(json!({"name": "data"}), source)]})
}

fn claim(name: &str) -> Value {
    merged(user(), volume(json!({"persistentVolumeClaim": {"claimName": name}})))
}

fn env(name: &str, value: &str) -> Value {
    json!({"env": [{"name": name, "value": value}]})
}

#[test]
fn a_log_names_the_setting_behind_it() {
    let (none, data, settings) = (json!({}), mount(json!({})), volume(json!({"configMap": {"name": "settings"}})));
    let private = merged(user(), volume(json!({"secret": {"secretName": "key", "defaultMode": 0o400}})));
    let optional = json!({"env": [{"name": "DB_URL", "valueFrom": {"secretKeyRef": {"name": "a", "key": "b", "optional": true}}}]});
    let denied = "/run.sh: line 1: can't create /data/x: Permission denied";
    for (container, spec, log, expected) in [
        (&data, &claim("local"), denied, "=> set the Pod's securityContext.fsGroup to 1000"),
        (&data, &claim("local"), "Can't open the append-only file: Permission denied", "fsGroup to 1000"),
        (&data, &claim("hostPath"), denied, "to which fsGroup does not apply => chown"),
        (&data, &claim("nfs"), denied, "on the volume's server"),
        (&data, &claim("local"), "chmod: /data: Operation not permitted", "=> chown"),
        (&data, &private, "open /data/key: permission denied", "fsGroup to 1000"),
        (&data, &settings, "sh: /data/run.sh: Permission denied", "defaultMode"),
        (
            &data,
            &claim("local"),
            "mkdir() \"/database/tmp\" failed (13: Permission denied)",
            "runAsUser makes it user 1000",
        ),
        (&none, &user(), "listen tcp :80: bind: permission denied", "below 1024"),
        (
            &json!({"securityContext": {"capabilities": {"drop": ["ALL"]}}}),
            &none,
            "chown: Operation not permitted",
            "capabilities.add",
        ),
        (
            &json!({"securityContext": {"readOnlyRootFilesystem": true}}),
            &none,
            "/tmp/x: Read-only file system",
            "readOnlyRootFilesystem",
        ),
        (
            &mount(json!({"readOnly": true})),
            &claim("local"),
            "/data/x: Read-only file system",
            "remove readOnly from its volumeMount",
        ),
        (&data, &settings, "/data/x: Read-only file system", "always read-only"),
        (&data, &settings, "/etc/app.conf: No such file or directory", "has that file, but is mounted at /data"),
        (&data, &settings, "/data/app.yaml: No such file or directory", "has only \"LOG_LEVEL\" and \"app.conf\""),
        (
            &data,
            &volume(json!({"emptyDir": {}})),
            "Cannot find it: /data/main.js not found",
            "hides what the image has there",
        ),
        (
            &data,
            &volume(json!({"configMap": {"name": "gone", "optional": true}})),
            "ENOENT /data/a",
            "optional ConfigMap \"gone\"",
        ),
        (&mount(json!({"subPath": "ap.conf"})), &settings, "read /data: is a directory", "has no file \"ap.conf\""),
        (&data, &claim("local"), "write /data/x: no space left on device", "resources.requests.storage"),
        (
            &none,
            &none,
            "open /var/run/secrets/kubernetes.io/serviceaccount/token: no such file",
            "automountServiceAccountToken",
        ),
        (
            &none,
            &none,
            "pods is forbidden: User \"system:serviceaccount:shop:default\" cannot list",
            "\"default\" lacks a right",
        ),
        (&none, &none, "exec /app: exec format error", "architecture"),
        (&none, &none, "ValueError: invalid literal for int(): 'tcp://10.0.0.7:6379'", "enableServiceLinks: false"),
        (&none, &none, "CACHE_PORT must be a number", "Service \"cache\" sets its variable CACHE_PORT"),
        (&env("DATABASE_ULR", "x"), &none, "DATABASE_URL is not set", "rename DATABASE_ULR"),
        (&none, &none, "FATAL: environment variable REGION is required", "add that variable to env"),
        (&optional, &none, "DB_URL: parameter not set", "optional key \"b\" of \"a\""),
        (&json!({"args": ["$(PROT)"]}), &none, "bad port '$(PROT)'", "$(PROT) names no variable"),
        (&merged(env("PORT", "1"), json!({"args": ["$PORT"]})), &none, "bad port '$PORT'", "write $(PORT)"),
        (&none, &json!({"hostNetwork": true}), "bind: Address already in use", "remove hostNetwork"),
        (&none, &json!({"hostNetwork": true}), "bad address 'cache'", "ClusterFirstWithHostNet"),
        (&none, &json!({"dnsPolicy": "None"}), "bad address 'cache'", "set dnsPolicy to ClusterFirst"),
        (
            &env("CACHE_URL", "redis://u:p@cahce:6379/0"),
            &none,
            "lookup cahce: no such host",
            "use \"cache\", which exists",
        ),
        (
            &json!({"command": ["sh", "-c", "until nc -z -w 1 db 5432; do :; done"]}),
            &none,
            "waiting for db",
            "its command names a host",
        ),
        (&none, &none, "dial tcp 10.0.0.7:6380: connection refused", "use port 6379"),
    ] {
        let said = of_crash(container, spec, &format!("starting\n{log}\n{}", " at frame\n".repeat(20)));
        assert!(said.contains(expected), "{log}: {said}");
    }
}

#[test]
fn a_setting_that_is_sound_is_not_blamed() {
    let (none, data) = (json!({}), mount(json!({})));
    let from_settings = json!({"envFrom": [{"configMapRef": {"name": "settings"}}]});
    for (container, spec, log) in [
        (&data, &merged(claim("local"), json!({"securityContext": {"fsGroup": 1}})), "/data/x: Permission denied"),
        (&data, &claim("local"), "git@example.com: Permission denied (publickey)"),
        (&data, &claim("local"), "info: /data/x: Permission denied\nloading\nloaded\nchecking\nfatal: bad licence"),
        (&none, &none, "/tmp/x: Read-only file system"),
        (&none, &none, "/etc/app.conf: No such file or directory"),
        (&none, &none, "tcp://10.0.0.7:6379: connection refused"),
        (&none, &json!({"enableServiceLinks": false}), "bad port tcp://10.0.0.7:6379"),
        (&env("CACHE_PORT", "x"), &none, "CACHE_PORT must be a number"),
        (&from_settings, &none, "LOG_LEVEL is required to be a word"),
        (&json!({"envFrom": [{"secretRef": {"name": "a"}}]}), &none, "DB_URL is not set"),
        (&none, &none, "ERROR a licence is required"),
        (&env("CACHE_HOST", "cache"), &none, "bad address 'cache'"),
        (&env("API_HOST", "api.example.com"), &none, "lookup api.example.com: no such host"),
        (&none, &none, "bind: Address already in use"),
        (&json!({"command": ["sh", "-c", "until nslookup cache; do :; done"]}), &none, "waiting for cache"),
    ] {
        let said = of_crash(container, spec, log);
        assert!(said.ends_with("(1 Pod, 2 restarts) => kubectl -n shop logs api-a -c main"), "{log}: {said}");
    }
}

#[test]
fn a_refused_probe_is_set_against_where_the_program_says_that_it_listens() {
    for (log, expected) in [
        ("12:00:01 Listening on port 3000", "another port"),
        ("listening on http://127.0.0.1:8080", "0.0.0.0"),
        ("Running on http://127.0.0.1:8080\nRunning on http://10.0.0.1:8080", "(1 Pod) =>"),
        ("12:00:01 listening for jobs", "(1 Pod) =>"),
    ] {
        let probed = pod("api-a", json!({"readinessProbe": {"tcpSocket": {"port": 8080}}}), running(false));
        let said = told(
            vec![replica_set(), probed, warning("api-a", "Unhealthy", "Readiness probe failed: connection refused")],
            log,
        );
        assert!(said.contains(expected), "{log}: {said}");
    }
}

#[test]
fn the_order_of_a_stateful_set_is_named_for_a_pod_that_asks_for_a_later_one() {
    let set = |policy: &str| controller("StatefulSet", json!({"spec": {"replicas": 3, "podManagementPolicy": policy}}));
    let said = |policy, log| told(vec![set(policy), pod("api-0", json!({}), crashed(1, 2))], log);
    assert!(said("OrderedReady", "no route to api-1.api").contains("=> set podManagementPolicy: Parallel"));
    assert!(!said("Parallel", "no route to api-1.api").contains("podManagementPolicy"));
    assert!(!said("OrderedReady", "api-0 has no licence").contains("podManagementPolicy"));
}
