//! Volumes and claims.

use super::*;

const UNBOUND: &str = "0/1 nodes are available: pod has unbound immediate PersistentVolumeClaims. not found";

fn claim(name: &str, spec: Value) -> Value {
    let spec = merged(json!({"storageClassName": "fast", "resources": {"requests": {"storage": "5Gi"}}}), spec);
    object("v1", "PersistentVolumeClaim", name, json!({"spec": spec, "status": {"phase": "Pending"}}))
}

fn class(name: &str, provisioner: &str) -> Value {
    global("storage.k8s.io/v1", "StorageClass", name, json!({"provisioner": provisioner}))
}

fn mounting(volumes: Value) -> Value {
    merged(pod("api-a", json!({}), waiting("ContainerCreating", "")), json!({"spec": {"volumes": volumes}}))
}

#[test]
fn the_claims_of_one_template_are_one_cause_and_replace_the_scheduler_s_symptom() {
    let mut objects = vec![controller("StatefulSet", json!({})), class("gp3", "ebs"), class("standard", "local")];
    for name in ["api-0", "api-1"] {
        let volumes =
            json!({"volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": format!("data-{name}")}}]});
        objects.extend([unschedulable(name, UNBOUND, volumes), claim(&format!("data-{name}"), json!({}))]);
    }
    let [finding] = &Scene::new(objects).findings()[..] else { panic!() };
    assert_eq!(
        finding.cause,
        r#"PersistentVolumeClaim "data-api-0" is Pending: StorageClass "fast" does not exist (2 Pods)"#
    );
    assert!(
        finding.next.as_ref().unwrap().starts_with(r#"set storageClassName to one that exists: "gp3" and "standard""#)
    );
}

#[test]
fn a_claim_with_a_class_is_explained_by_its_provisioner() {
    let causes = |others: Vec<Value>| Scene::new([claim("data", json!({}))].into_iter().chain(others)).causes();
    let failure = |message| warning("data", "ProvisioningFailed", message);
    let silent = [r#"provisioner "ebs" has not made its volume yet"#];
    assert_eq!(causes(vec![class("fast", "ebs")]), silent);
    assert_eq!(causes(vec![class("fast", "ebs"), failure(r#"storageclass.storage.k8s.io "fast" not found"#)]), silent);
    assert_eq!(causes(vec![class("fast", "ebs"), failure("volume limit exceeded")]), ["volume limit exceeded"]);
    assert_eq!(
        causes(vec![class("fast", "kubernetes.io/no-provisioner")]),
        ["nothing provisions it, and no free PersistentVolume matches its 5Gi and access modes"]
    );
    assert!(
        causes(vec![merged(class("fast", "ebs"), json!({"volumeBindingMode": "WaitForFirstConsumer"}))]).is_empty()
    );
}

#[test]
fn a_claim_that_names_an_absent_volume_says_so() {
    let causes = Scene::new([claim("data", json!({"volumeName": "disk"}))]).causes();
    assert_eq!(causes, [r#"PersistentVolume "disk" does not exist"#]);
}

#[test]
fn a_config_map_that_has_turned_up_is_dropped_while_another_is_still_missing() {
    let pod = mounting(json!([{"name": "a", "configMap": {"name": "a"}}, {"name": "b", "configMap": {"name": "b"}}]));
    let failure = |name| {
        warning(
            "api-a",
            "FailedMount",
            &format!(r#"MountVolume.SetUp failed for volume "{name}" : configmap "{name}" not found"#),
        )
    };
    let scene = Scene::new([replica_set(), pod, failure("a"), failure("b"), object("v1", "ConfigMap", "a", json!({}))]);
    assert_eq!(scene.causes(), [r#"ConfigMap "b" does not exist, and volume "b" needs it (1 Pod)"#]);
}

#[test]
fn a_key_of_a_projected_volume_is_traced_to_its_source() {
    let sources =
        json!([{"configMap": {"name": "other"}}, {"configMap": {"name": "trust", "items": [{"key": "ca.crt"}]}}]);
    let message = r#"MountVolume.SetUp failed for volume "all" : configmap references non-existent config key: ca.crt"#;
    let pod = mounting(json!([{"name": "all", "projected": {"sources": sources}}]));
    assert_eq!(
        Scene::new([replica_set(), pod, warning("api-a", "FailedMount", message)]).causes(),
        [r#"ConfigMap "trust" has no key "ca.crt", and volume "all" needs it (1 Pod)"#]
    );
}

#[test]
fn a_volume_that_is_attached_elsewhere_is_named_until_the_pod_moves_on() {
    let pod = mounting(json!([{"name": "data", "csi": {}}]));
    let failure = warning(
        "api-a",
        "FailedAttachVolume",
        r#"Multi-Attach error for volume "pvc-1" Volume is already used by pod(s) api-z"#,
    );
    assert_eq!(
        Scene::new([replica_set(), pod.clone(), failure.clone()]).causes(),
        [r#"volume "pvc-1" cannot be mounted: Volume is already used by pod(s) api-z (1 Pod)"#]
    );
    assert!(Scene::new([replica_set(), pod, failure, normal("api-a", "Pulled", "")]).causes().is_empty());
}

fn volume(more: Value) -> Value {
    let spec = json!({"storageClassName": "fast", "capacity": {"storage": "5Gi"}, "accessModes": ["ReadWriteOnce"]});
    merged(global("v1", "PersistentVolume", "disk", json!({"spec": spec})), more)
}

#[test]
fn a_volume_that_was_made_by_hand_says_how_it_does_not_fit() {
    let wanted = json!({"accessModes": ["ReadWriteOnce"], "selector": {"matchLabels": {"tier": "gold"}}});
    let causes = |more: Value| Scene::new([claim("data", wanted.clone()), volume(more)]).causes();
    for (more, misfit) in [
        (json!({"spec": {"capacity": {"storage": "1Gi"}}}), "is too small, with 1Gi for a request of 5Gi"),
        (json!({"spec": {"accessModes": ["ReadOnlyMany"]}}), "has access mode ReadOnlyMany, not ReadWriteOnce"),
        (json!({"spec": {"volumeMode": "Block"}}), "has volumeMode Block, not Filesystem"),
        (json!({"spec": {"claimRef": {"namespace": "shop", "name": "db"}}}), "belongs to claim shop/db"),
        (json!({"status": {"phase": "Released"}}), "is Released, and still refers to a claim that was deleted"),
        (json!({}), "lacks the labels tier=gold"),
    ] {
        assert_eq!(causes(more), [format!(r#"no PersistentVolume of its class fits: "disk" {misfit}"#)]);
    }
    assert!(causes(json!({"metadata": {"labels": {"tier": "gold"}}})).is_empty());
    assert_eq!(
        Scene::new([claim("data", json!({"volumeName": "disk", "storageClassName": ""})), volume(json!({}))]).causes(),
        [r#"PersistentVolume "disk" has the class "fast", not """#]
    );
}

#[test]
fn a_claim_that_waits_for_its_pod_is_set_against_the_volumes_and_their_nodes() {
    let refusal = "0/1 nodes are available: 1 node(s) didn't find available persistent volumes to bind.";
    let pod = unschedulable("api-a", refusal, json!({"volumes": [{"persistentVolumeClaim": {"claimName": "data"}}]}));
    let local =
        merged(class("fast", "kubernetes.io/no-provisioner"), json!({"volumeBindingMode": "WaitForFirstConsumer"}));
    let said = |spec: Value| {
        Scene::new([replica_set(), pod.clone(), claim("data", json!({})), local.clone(), volume(json!({"spec": spec}))])
            .said()
    };
    assert!(said(json!({"capacity": {"storage": "1Gi"}})).contains(r#""disk" is too small"#));
    let term = json!({"matchExpressions": [{"key": "host", "operator": "In", "values": ["gone"]}]});
    let elsewhere = said(json!({"nodeAffinity": {"required": {"nodeSelectorTerms": [term]}}}));
    assert!(elsewhere.contains(r#"; PersistentVolume "disk" needs a node with host=gone"#), "{elsewhere}");
}

#[test]
fn a_volume_that_an_old_pod_has_on_another_node_names_the_strategy() {
    let volumes = json!([{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]);
    let failure =
        warning("api-a", "FailedAttachVolume", r#"Multi-Attach error for volume "pvc-1" Volume is already used"#);
    let old = rollout(0.into(), json!({"volumes": volumes}), json!({}));
    let said = Scene::new(old.into_iter().chain([mounting(volumes), failure])).said();
    assert!(said.contains("needs this volume, which an old Pod holds") && said.contains("Recreate"), "{said}");
}

#[test]
fn a_volume_without_a_class_does_not_displace_the_lack_of_a_default() {
    let no_default = "it names no StorageClass, and the cluster has no default";
    let classless = json!({"storageClassName": null});
    let causes = |more: Value| {
        Scene::new([claim("data", classless.clone()), volume(merged(json!({"spec": classless}), more))]).causes()
    };
    let theirs = json!({"claimRef": {"namespace": "other", "name": "db"}});
    for phase in ["Available", "Bound", "Released"] {
        assert_eq!(causes(json!({"spec": theirs, "status": {"phase": phase}})), [no_default]);
    }
    let spare = r#"PersistentVolume "disk" has no class either, but is too small, with 1Gi for a request of 5Gi"#;
    assert_eq!(causes(json!({"spec": {"capacity": {"storage": "1Gi"}}})), [format!("{no_default}; {spare}")]);
}

#[test]
fn a_free_volume_of_another_class_is_offered() {
    let size = json!({"storage": "1Gi"});
    let claim = json!({"spec": {"storageClassName": "manaul", "resources": {"requests": size}}});
    let advice = |phase: &str| {
        let volume = json!({"spec": {"storageClassName": "manual", "capacity": size}, "status": {"phase": phase}});
        Scene::new([
            object("v1", "PersistentVolumeClaim", "data", claim.clone()),
            global("v1", "PersistentVolume", "disk", volume),
        ])
        .said()
    };
    assert!(
        advice("Available").contains(r#"set storageClassName to "manual", which the free PersistentVolume "disk" has"#)
    );
    assert!(!advice("Bound").contains("disk"));
}

#[test]
fn a_provisioner_s_error_names_the_field_of_the_claim() {
    for (error, field) in [
        ("NodePath only supports ReadWriteOnce and ReadWriteOncePod access modes", "accessModes"),
        ("rpc error: code = OutOfRange desc = 1Mi is below the minimum", "a size"),
    ] {
        let scene = Scene::new([
            object("v1", "PersistentVolumeClaim", "data", json!({"spec": {"storageClassName": "fast"}})),
            global("storage.k8s.io/v1", "StorageClass", "fast", json!({"provisioner": "example.com/disks"})),
            warning("data", "ProvisioningFailed", error),
        ]);
        assert!(scene.findings()[0].next.as_ref().unwrap().contains(field), "{error}");
    }
}
