//! Pods that the API server refuses, and Pods that a node refuses or ends.

use super::*;

fn failure(message: &str) -> Value {
    json!({"status": {"conditions": [{"type": "ReplicaFailure", "status": "True", "message": message}]}})
}

fn over_quota(requested: &str, used: &str) -> Value {
    failure(&format!(
        "exceeded quota: q, requested: limits.cpu={requested}, used: limits.cpu={used}, limited: limits.cpu=2"
    ))
}

fn limited(limits: Value) -> Value {
    json!({"containers": [{"name": "main", "resources": {"limits": limits}}]})
}

fn ended(reason: &str, message: &str, spec: Value) -> Value {
    let status = json!({"phase": "Failed", "reason": reason, "message": message});
    merged(pod("api-z", json!({}), crashed(137, 0)), json!({"spec": spec, "status": status}))
}

#[test]
fn a_quota_is_blamed_on_the_pod_its_replicas_its_predecessor_or_others() {
    let of_set = |replicas: i64, failure: Value| {
        let other = object("v1", "Pod", "db", json!({"spec": limited(json!({"cpu": "2"}))}));
        let set = controller("ReplicaSet", merged(failure, json!({"spec": {"replicas": replicas}})));
        Scene::new([set, other]).paused(Duration::MAX).said()
    };
    assert!(
        of_set(1, over_quota("3", "0"))
            .ends_with(r#"one Pod alone is over the limit: ask for less, or raise ResourceQuota "q""#)
    );
    assert!(of_set(3, over_quota("1", "2")).contains("=> 3 such Pods are over the limit"));
    assert!(of_set(1, over_quota("1", "2")).ends_with(r#"it is used by Pod "db""#));

    let after =
        |old: &str| Scene::new(rollout(0.into(), limited(json!({"cpu": old})), over_quota("1500m", "2"))).said();
    assert!(after("1500m").contains("which an old Pod holds") && after("1500m").contains("maxUnavailable"));
    assert!(!after("1").contains("an old Pod"), "stopping it would not free enough");
}

#[test]
fn other_refusals_come_with_what_the_cluster_has() {
    let others =
        [global("node.k8s.io/v1", "RuntimeClass", "gvisor", json!({})), object("v1", "LimitRange", "small", json!({}))];
    for (message, advice) in [
        (r#"pod rejected: RuntimeClass "kata" not found"#, r#"runtimeClassName to one that exists: "gvisor""#),
        ("maximum cpu usage per Container is 1, but limit is 2", r#"comply with LimitRange "small""#),
        (r#"Invalid value: "2": must be less than or equal to cpu limit of 1"#, "as a LimitRange's default"),
        ("failed quota: q: must specify cpu for: main", r#"ResourceQuota "q" counts them"#),
    ] {
        let said = Scene::new([controller("ReplicaSet", failure(message))].into_iter().chain(others.clone())).said();
        assert!(said.ends_with(advice), "{said}");
    }
}

#[test]
fn a_memory_limit_in_the_wrong_unit_replaces_its_symptom() {
    let said = |limit: &str| {
        let pod = pod("api-a", json!({"resources": {"limits": {"memory": limit}}}), waiting("ContainerCreating", ""));
        let full = warning("api-a", "FailedMount", r#"SetUp failed for volume "token" : no space left on device"#);
        Scene::new([replica_set(), pod, full]).said()
    };
    assert!(said("128m").contains("128m") && !said("128m").contains("no space"), "{}", said("128m"));
    assert_eq!(
        said("128"),
        r#"container "main" has a memory limit of 128, which is 128 bytes (1 Pod) => give the limit its unit, as in 128Mi"#
    );
    assert!(said("128Mi").contains("no space left"));
}

#[test]
fn a_pod_that_its_node_ended_gets_advice() {
    let storage = "Pod ephemeral local storage usage exceeds the total limit of containers";
    for (reason, message, limit, advice) in [
        ("Evicted", storage, "1Gi", "raise resources.limits.ephemeral-storage"),
        ("Evicted", storage, "100m", "write 100M or 100Mi: 100m is in thousandths of a byte"),
        ("Evicted", r#"Usage of EmptyDir volume "tmp" exceeds the limit"#, "1Gi", "raise the volume's sizeLimit"),
        ("SysctlForbidden", "Pod was rejected: forbidden sysctl", "1Gi", "remove that sysctl"),
        ("OutOfcpu", "Pod was rejected: Node didn't have enough resource", "1Gi", "lower the request"),
        ("DeadlineExceeded", "Pod was active on the node longer", "1Gi", "raise the Pod's activeDeadlineSeconds"),
    ] {
        let said =
            Scene::new([replica_set(), ended(reason, message, limited(json!({"ephemeral-storage": limit})))]).said();
        assert!(said.contains(&format!("=> {advice}")), "{said}");
    }
}

#[test]
fn failed_pods_come_before_the_quota_that_they_have_filled() {
    let set = controller("ReplicaSet", failure("exceeded quota: q, requested: count/pods=1"));
    let causes = Scene::new([set, ended("SysctlForbidden", "forbidden sysctl", json!({}))]).causes();
    assert_eq!(causes[0], "the node ended the Pod (SysctlForbidden): forbidden sysctl (1 Pod)");
    assert!(causes[1].starts_with("Pods are refused: exceeded quota"));
}

#[test]
fn a_failed_pod_that_its_controller_deleted_is_found_in_the_events() {
    let rejection =
        merged(warning("gone", "SysctlForbidden", "forbidden sysctl"), json!({"involvedObject": {"name": "api-0"}}));
    for (kind, message) in [
        ("StatefulSet", "delete Pod api-0 in StatefulSet api successful"),
        ("DaemonSet", "Found failed daemon pod shop/api-0 on node node, will try to kill it"),
    ] {
        let scene = Scene::new([controller(kind, json!({})), warning("api", "Failed", message), rejection.clone()]);
        assert_eq!(
            scene.paused(Duration::MAX).causes(),
            ["the node ended the Pod (SysctlForbidden): forbidden sysctl"]
        );
    }
}

#[test]
fn a_crash_is_not_hidden_by_the_error_of_the_next_start() {
    let status = merged(crashed(3, 1), waiting("CreateContainerError", "no command specified"));
    assert_eq!(
        Scene::new([replica_set(), pod("api-a", json!({}), status)]).said(),
        "container \"main\" cannot be created: no command specified (1 Pod) => give the container a command: its image \
         has none\nbefore that, container \"main\" exits with code 3 (1 Pod, 1 restart) => kubectl -n shop logs api-a -c main"
    );
}

#[test]
fn a_mount_that_the_runtime_refuses_loses_the_paths_of_the_node() {
    let message = r#"error mounting "/var/lib/kubelet/x" to rootfs at "/etc/app.conf": mount src=/var/lib/kubelet/x: not a directory"#;
    let exit = json!({"lastState": {"terminated": {"reason": "StartError", "message": message}}});
    let said = Scene::new([replica_set(), pod("api-a", json!({}), merged(crashed(128, 0), exit))]).said();
    assert!(
        said.contains(
            r#"cannot start: error mounting "/etc/app.conf": not a directory (1 Pod) => mount a file on a file"#
        ),
        "{said}"
    );
}

#[test]
fn a_pod_that_is_being_set_up_gets_advice() {
    let hook = json!({"lifecycle": {"postStart": {"exec": {"command": ["sleep", "999"]}}}});
    for (event, expected) in [
        (
            warning("api-a", "FailedCreatePodSandBox", r#"no runtime for "kata" is configured"#),
            "=> correct the RuntimeClass's handler",
        ),
        (
            warning(
                "api-a",
                "FailedMount",
                r#"failed for volume "a" : not found in the list of registered CSI drivers"#,
            ),
            "=> install that CSI driver",
        ),
        (
            warning("api-a", "FailedPrepareDynamicResources", "no driver"),
            "the Pod's devices cannot be prepared: no driver",
        ),
        (
            warning("api-a", "FailedMount", "volume a has volumeMode Block"),
            "FailedMount: volume a has volumeMode Block",
        ),
        (normal("api-a", "Started", ""), r#"has started, but its postStart hook (command "sleep") has not ended"#),
    ] {
        let creating = pod("api-a", hook.clone(), waiting("ContainerCreating", ""));
        let said = Scene::new([replica_set(), creating, event]).paused(Duration::MAX).said();
        assert!(said.contains(expected), "{said}");
    }
}

#[test]
fn a_spec_that_keeps_a_sound_pod_unready_is_named() {
    let said = |probe: Value| {
        let container = json!({"ports": [{"name": "web"}], "readinessProbe": probe});
        Scene::new([replica_set(), pod("api-a", container, running(false))]).paused(Duration::MAX).said()
    };
    assert_eq!(
        said(json!({"httpGet": {"port": "http"}})),
        r#"container "main" has no port named "http" for its readiness probe (1 Pod) => use a port that it has: "web""#
    );
    assert!(
        said(json!({"httpGet": {"port": "web"}, "initialDelaySeconds": 600})).contains("is first tried after 600s")
    );

    let ready = json!({"status": {"conditions": [{"type": "Ready", "status": "True", "lastTransitionTime": BEGAN}]}});
    let set = controller("ReplicaSet", json!({"spec": {"minReadySeconds": 600}}));
    assert_eq!(
        Scene::new([set, merged(pod("api-a", json!({}), running(true)), ready)]).paused(Duration::MAX).causes(),
        ["a Pod that is ready counts as available only after minReadySeconds, which is 600"]
    );
}
