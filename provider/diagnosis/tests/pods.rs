//! Workloads, Pods and containers.

use super::*;
use crate::{diagnosis::is_stuck, readiness::Level};

fn of_pod(pod: Value, others: impl IntoIterator<Item = Value>) -> Scene {
    Scene::new([replica_set(), pod].into_iter().chain(others))
}

#[test]
fn equal_pods_are_grouped_and_the_lasting_cause_comes_first() {
    let scene = Scene::new([
        replica_set(),
        pod("api-a", json!({}), crashed(1, 0)),
        pod("api-b", json!({}), crashed(3, 4)),
        pod("api-c", json!({}), crashed(139, 4)),
        pod("api-d", json!({}), crashed(139, 5)),
        pod("api-e", json!({}), running(true)),
    ]);
    let expected = [
        r#"container "main" exits with code 139, after SIGSEGV (2 Pods, 4 to 5 restarts each)"#,
        r#"container "main" exits with code 3 (1 Pod, 4 restarts)"#,
        r#"container "main" exits with code 1 (1 Pod)"#,
    ];
    assert_eq!(scene.causes(), expected);
}

#[test]
fn a_pull_error_loses_its_wrappers_and_gets_its_advice() {
    for (message, error, advice) in [
        (
            r#"rpc error: code = NotFound desc = failed to pull and unpack image "docker.io/shop/api:2": failed to resolve reference "docker.io/shop/api:2": docker.io/shop/api:2: not found"#,
            "not found",
            "name and tag",
        ),
        (
            r#"failed to pull and unpack image "docker.io/shop/api:2": failed to resolve reference "docker.io/shop/api:2": failed to authorize: 401 Unauthorized"#,
            "failed to authorize: 401 Unauthorized",
            "imagePullSecrets",
        ),
        (
            r#"failed to pull and unpack image "docker.io/shop/api:2": no match for platform in manifest: not found"#,
            "no match for platform in manifest: not found",
            "architecture",
        ),
        (
            "rpc error: code = Unknown desc = Error response from daemon: toomanyrequests: slow down",
            "toomanyrequests: slow down",
            "rate-limited",
        ),
    ] {
        let [finding] = &of_pod(pod("api-a", json!({}), waiting("ErrImagePull", message)), []).findings()[..] else {
            panic!("{message}")
        };
        assert_eq!(
            finding.cause,
            format!(r#"image "shop/api:2" of container "main" cannot be pulled: {error} (1 Pod)"#)
        );
        assert!(finding.next.as_ref().unwrap().contains(advice), "{finding:?}");
    }
}

#[test]
fn an_older_kubelet_has_the_pull_error_only_in_an_event() {
    let pod = pod("api-a", json!({}), waiting("ImagePullBackOff", r#"Back-off pulling image "shop/api:2""#));
    let event = warning("api-a", "Failed", r#"Failed to pull image "shop/api:2": docker.io/shop/api:2: not found"#);
    let cause = r#"image "shop/api:2" of container "main" cannot be pulled"#;
    assert_eq!(of_pod(pod.clone(), [event]).causes(), [format!("{cause}: not found (1 Pod)")]);
    assert_eq!(of_pod(pod, []).causes(), [format!("{cause} (1 Pod)")]);
}

#[test]
fn a_slow_pull_is_named_until_it_is_done() {
    let creating = pod("api-a", json!({}), waiting("ContainerCreating", ""));
    let pulling = normal("api-a", "Pulling", r#"Pulling image "shop/api:2""#);
    let pulled = normal("api-a", "Pulled", r#"Successfully pulled image "shop/api:2" in 1m"#);
    assert_eq!(
        of_pod(creating.clone(), [pulling.clone()]).causes(),
        [r#"image "shop/api:2" is still being pulled (1 Pod)"#]
    );
    assert!(of_pod(creating, [pulling, pulled]).causes().is_empty());
}

#[test]
fn sandbox_failures_are_grouped_across_attempts() {
    let mut objects = vec![replica_set()];
    for name in ["api-a", "api-b"] {
        let message = format!(
            r#"Failed to create pod sandbox: rpc error: code = Unknown desc = failed to setup network for sandbox "9f{}": no IP addresses available"#,
            name.to_uppercase()
        );
        objects.push(pod(name, json!({}), waiting("ContainerCreating", "")));
        objects.push(warning(name, "FailedCreatePodSandBox", &message));
    }
    assert_eq!(
        Scene::new(objects).causes(),
        ["the Pod's sandbox cannot be set up: failed to setup network for sandbox: no IP addresses available (2 Pods)"]
    );
}

#[test]
fn a_runtime_error_that_quotes_a_variable_is_not_repeated() {
    let message = r#"OCI runtime create failed: environment variable value can't contain null(\x00): "KEY=s3cr3t\x00""#;
    let exit = json!({"lastState": {"terminated": {"exitCode": 128, "reason": "StartError", "message": message}}});
    assert_eq!(
        of_pod(pod("api-a", json!({}), merged(crashed(128, 0), exit)), []).causes(),
        [r#"container "main" cannot start: an environment variable holds a NUL byte (1 Pod)"#]
    );
}

#[test]
fn a_crash_that_has_healed_is_dropped() {
    let restarted = |ready| merged(json!({"lastState": crashed(3, 1)["lastState"], "restartCount": 1}), running(ready));
    assert!(of_pod(pod("api-a", json!({}), restarted(true)), []).causes().is_empty());

    let probed = pod("api-a", json!({"readinessProbe": {"grpc": {"port": 50}}}), restarted(false));
    let failure = warning("api-a", "Unhealthy", "Readiness probe failed: service unhealthy");
    let at_once = merged(failure.clone(), json!({"lastTimestamp": BEGAN}));
    assert_eq!(
        of_pod(probed.clone(), [at_once]).causes(),
        [r#"container "main" exits with code 3 (1 Pod, 1 restart)"#]
    );
    assert_eq!(
        of_pod(probed, [failure]).causes(),
        [r#"container "main" fails its readiness probe (gRPC on port 50): service unhealthy (1 Pod)"#]
    );
}

#[test]
fn a_wait_that_ends_between_two_crashes_still_names_them() {
    let status = merged(json!({"lastState": crashed(3, 4)["lastState"], "restartCount": 4}), running(true));
    let [finding] = &of_pod(pod("api-a", json!({}), status), []).paused(Duration::MAX).findings()[..] else { panic!() };
    assert_eq!(finding.cause, r#"container "main" exits with code 3 (1 Pod, 4 restarts)"#);
    assert!(finding.log.as_ref().unwrap().previous);
}

#[test]
fn one_failed_liveness_probe_does_not_take_the_blame_for_a_crash() {
    let pod = pod("api-a", json!({"livenessProbe": {"tcpSocket": {"port": 80}}}), crashed(3, 2));
    let failure =
        warning("api-a", "Unhealthy", "Liveness probe failed: dial tcp 10.0.0.1:80: connect: connection refused");
    assert_eq!(of_pod(pod, [failure]).causes(), [r#"container "main" exits with code 3 (1 Pod, 2 restarts)"#]);
}

#[test]
fn an_evicted_pod_is_not_hidden_by_its_successor_unless_it_is_long_past() {
    let status = json!({"phase": "Failed", "reason": "Evicted", "message": "The node was low on resource: memory. "});
    let evicted = merged(pod("api-a", json!({}), crashed(137, 0)), json!({"status": status}));
    assert_eq!(
        of_pod(evicted.clone(), []).causes(),
        ["the node ended the Pod (Evicted): The node was low on resource: memory. (1 Pod)"]
    );
    assert_eq!(of_pod(evicted.clone(), [pod("api-b", json!({}), crashed(3, 0))]).causes().len(), 2);
    assert!(of_pod(merged(evicted, json!({"metadata": {"creationTimestamp": LONG_BEFORE}})), []).causes().is_empty());
}

#[test]
fn a_pod_on_a_lost_node_blames_the_node() {
    let conditions = json!([{"type": "Ready", "status": "False"}, {"type": "ContainersReady", "status": "True"}]);
    let pod = merged(pod("api-a", json!({}), running(true)), json!({"status": {"conditions": conditions}}));
    assert_eq!(
        of_pod(pod, [node("Unknown", "Kubelet stopped posting node status.")]).causes(),
        [r#"node "node" is not ready: Kubelet stopped posting node status (1 Pod)"#]
    );
}

#[test]
fn a_pod_that_names_an_absent_node_says_so() {
    let unseen = json!({"status": {"phase": "Pending", "conditions": [], "containerStatuses": []}});
    let pod = merged(pod("api-a", json!({}), json!({})), unseen);
    assert_eq!(of_pod(pod, []).causes(), [r#"node "node" does not exist (1 Pod)"#]);
}

#[test]
fn the_scheduler_s_reasons_come_with_what_the_pod_asks_for() {
    let message = "0/5 nodes are available: 1 Insufficient memory, 1 Insufficient nvidia.com/gpu, 3 node(s) didn't \
                   match Pod's node affinity/selector. preemption: 0/5 nodes are available: 5 No preemption victims.";
    let zone = json!({"matchExpressions": [{"key": "zone", "operator": "In", "values": ["a", "b"]}]});
    let spec = json!({
        "containers": [
            {"resources": {"requests": {"cpu": "1", "memory": "8Gi", "nvidia.com/gpu": "1"}}},
            {"resources": {"requests": {"memory": "64Mi"}}},
        ],
        "affinity": {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [zone]}}},
    });
    assert_eq!(
        of_pod(unschedulable("api-a", message, spec), []).causes(),
        [
            "no node fits: 0/5 nodes are available: 1 Insufficient memory, 1 Insufficient nvidia.com/gpu, 3 node(s) didn't \
          match Pod's node affinity/selector; the Pod requests memory 8Gi + 64Mi and nvidia.com/gpu 1; the Pod needs a \
          node with zone in (a,b) (1 Pod)"
        ]
    );
}

#[test]
fn a_pod_that_the_autoscaler_is_making_room_for_is_not_stuck() {
    let pod = unschedulable("api-a", "0/1 nodes are available: 1 Too many pods.", json!({}));
    assert_eq!(of_pod(pod.clone(), []).findings()[0].level, Level::Stuck);
    assert_eq!(of_pod(pod, [normal("api-a", "TriggeredScaleUp", "")]).findings()[0].level, Level::Warning);
}

#[test]
fn a_refusal_is_dropped_once_a_pod_was_created_after_it() {
    let set = controller("StatefulSet", json!({"spec": {"replicas": 2}}));
    let message = r#"create Pod api-1 in StatefulSet api failed error: pods "api-1" is forbidden: failed quota: q: must specify cpu"#;
    let (refusal, first) = (warning("api", "FailedCreate", message), pod("api-0", json!({}), running(true)));
    assert_eq!(
        Scene::new([set.clone(), first.clone(), refusal.clone()]).causes(),
        ["Pods are refused: failed quota: q: must specify cpu"]
    );
    assert!(Scene::new([set, first, merged(refusal, json!({"lastTimestamp": LONG_BEFORE}))]).causes().is_empty());
}

#[test]
fn an_old_pod_is_to_be_deleted_only_where_that_helps() {
    let old = merged(
        pod("api-0", json!({}), crashed(3, 9)),
        json!({"metadata": {"labels": {"controller-revision-hash": "old"}}}),
    );
    let advice = |spec: Value| {
        let findings = Scene::new([controller("StatefulSet", json!({"spec": spec})), old.clone()]).findings();
        findings.into_iter().map(|it| it.next.is_some_and(|next| next.contains("delete pod api-0"))).collect::<Vec<_>>()
    };
    assert_eq!(advice(json!({})), [true]);
    assert_eq!(advice(json!({"updateStrategy": {"rollingUpdate": {"partition": 1}}})), [false]);
    assert_eq!(advice(json!({"updateStrategy": {"type": "OnDelete"}})), [true]);
    assert_eq!(advice(json!({"podManagementPolicy": "Parallel"})), [false]);
}

#[test]
fn a_controller_that_is_down_is_named() {
    let scene = Scene::new([controller("Deployment", json!({"metadata": {"generation": 2}}))]);
    assert_eq!(scene.causes(), ["its controller is down, or far behind"]);
    assert!(scene.paused(Duration::from_secs(2)).causes().is_empty());
}

#[test]
fn a_pod_is_stuck_when_its_own_status_shows_a_failure() {
    let stuck = |status| is_stuck(&Object::new(pod("api-a", json!({}), status)));
    assert!(
        stuck(crashed(3, 1)) && stuck(waiting("ErrImagePull", "")) && stuck(waiting("CreateContainerConfigError", ""))
    );
    assert!(!stuck(running(false)) && !stuck(running(true)) && !stuck(waiting("ContainerCreating", "")));
    let done = json!({"name": "setup", "state": {"terminated": {"exitCode": 0}}});
    let more = json!({"spec": {"initContainers": [{"name": "setup"}]}, "status": {"initContainerStatuses": [done]}});
    assert!(!is_stuck(&Object::new(merged(pod("api-a", json!({}), running(false)), more))));
}

#[test]
fn a_probe_is_named_without_its_arguments() {
    for (probe, action) in [
        (json!({"exec": {"command": ["redis-cli", "-a", "hunter2"]}}), r#"command "redis-cli""#),
        (json!({"exec": {"command": ["/bin/sh", "-ec", "\n pg_isready -d hunter2"]}}), r#"command "pg_isready""#),
        (json!({"exec": {"command": ["bash", "-c", "PGPASSWORD=hunter2 psql"]}}), r#"command "PGPASSWORD""#),
        (
            json!({"httpGet": {"path": "/up?token=hunter2", "port": 443, "scheme": "HTTPS"}}),
            "HTTPS GET /up on port 443",
        ),
    ] {
        let scene = of_pod(pod("api-a", json!({"readinessProbe": probe}), running(false)), []).paused(Duration::MAX);
        assert_eq!(
            scene.causes(),
            [format!(r#"container "main" has not passed its readiness probe ({action}) (1 Pod)"#)]
        );
    }
}

#[test]
fn a_job_at_work_has_only_notes_until_it_fails() {
    let exit = json!({"state": {"terminated": {"exitCode": 4}}});
    let attempt = merged(
        pod("api-a", json!({}), exit),
        json!({"spec": {"restartPolicy": "Never"}, "status": {"phase": "Failed"}}),
    );
    let look = |conditions: Value| {
        let job =
            merged(controller("Job", json!({"status": {"conditions": conditions}})), json!({"apiVersion": "batch/v1"}));
        let scene = Scene::new([job, attempt.clone(), pod("api-b", json!({}), running(true))]).paused(Duration::MAX);
        scene.findings().into_iter().map(|it| format!("{:?}: {}", it.level, it.cause)).collect::<Vec<_>>()
    };
    assert_eq!(
        look(json!([])),
        [r#"Note: container "main" exits with code 4 (1 Pod)"#, r#"Note: container "main" is still running (1 Pod)"#]
    );
    assert_eq!(
        look(json!([{"type": "FailureTarget", "status": "True"}])),
        [r#"Warning: container "main" exits with code 4 (1 Pod)"#]
    );
}

#[test]
fn a_command_that_is_not_found_is_named_without_what_could_be_secret() {
    for (written, expanded, shown) in [
        ("serve --password=$(PASSWORD)", "serve --password=hunter2", "serve …"),
        ("serve --password=hunter2", "serve --password=hunter2", "serve …"),
        ("$(PASSWORD)", "hunter2", "$(PASSWORD)"),
        ("--password=hunter2", "--password=hunter2", "--password"),
    ] {
        let message = format!(r#"exec: "{expanded}": executable file not found in $PATH"#);
        let exit = json!({"lastState": {"terminated": {"reason": "StartError", "message": message}}});
        let scene =
            Scene::new([replica_set(), pod("api-a", json!({"command": [written]}), merged(crashed(128, 0), exit))]);
        let cause = format!(r#"command "{shown}" of container "main" is not found in image "shop/api:2" (1 Pod)"#);
        assert_eq!(scene.causes(), [cause]);
    }
}

#[test]
fn a_command_that_a_mount_hides_is_not_blamed_on_the_image() {
    let scripts = object("v1", "ConfigMap", "scripts", json!({"data": {"run.sh": ""}}));
    for (folder, command, expected) in [
        ("/bin", "/bin/httpd", r#"the mount of ConfigMap "scripts" at "/bin" hides command "/bin/httpd""#),
        ("/usr/local/bin", "httpd", r#"at "/usr/local/bin" hides command "/usr/local/bin/httpd""#),
        ("/app", "/app/run.sh", r#"is not executable: it is a file of ConfigMap "scripts", with mode 0644"#),
        ("/app", "/bin/httpd", "is not found in image"),
    ] {
        let message = format!(r#"exec: "{command}": no such file or directory"#);
        let exit = json!({"lastState": {"terminated": {"reason": "StartError", "message": message}}});
        let main = json!({"volumeMounts": [{"name": "files", "mountPath": folder}]});
        let volumes = json!({"spec": {"volumes": [{"name": "files", "configMap": {"name": "scripts"}}]}});
        let broken = merged(pod("api-a", main, merged(crashed(128, 0), exit)), volumes);
        let causes = Scene::new([replica_set(), broken, scripts.clone()]).causes();
        assert!(causes[0].contains(expected), "{causes:?}");
    }
}
