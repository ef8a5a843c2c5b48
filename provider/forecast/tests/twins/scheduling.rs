//! What the scheduler would refuse.

use super::*;

const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";

fn zoned(name: &str, zone: &str) -> Object {
    with(node(name), "metadata.labels.zone", zone)
}

fn running(name: &str, main: Value) -> Object {
    with(pod(name, name, &json!({"containers": [main]})), "spec.nodeName", "node")
}

fn near(kind: &str, app: &str) -> Value {
    json!({"affinity": {kind: {REQUIRED: [{"labelSelector": {"matchLabels": {"app": app}}, "topologyKey": "host"}]}}})
}

fn times(replicas: i64, workload: Object) -> Object {
    with(workload, "spec.replicas", replicas)
}

#[test]
fn names_labels_and_taints() {
    twins(r#"may not start: no node fits: no node has the label "disk", which its nodeSelector names"#, |sound| {
        program([with_pod(json!({"nodeSelector": {either(sound, "host", "disk"): "node"}}))])
    });
    twins(r#"node "other" does not exist"#, |sound| {
        program([with_pod(json!({"nodeName": either(sound, "node", "other")}))])
    });
    for (operator, sound_value, value) in [("In", "8", "9"), ("NotIn", "9", "8"), ("Gt", "7", "8"), ("Lt", "9", "8")] {
        twins("no node fits", |sound| {
            let rule = json!({"key": "cores", "operator": operator, "values": [either(sound, sound_value, value)]});
            let affinity = json!({"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": [{"matchExpressions": [rule]}]}}});
            program([with_pod(json!({"affinity": affinity}))]).beside([with(node("a"), "metadata.labels.cores", "8")])
        });
    }
    let tainted = |key: &str| with(node("a"), "spec.taints", json!([{"key": key, "effect": "NoSchedule"}]));
    twins("it does not tolerate gpu:NoSchedule", |sound| {
        let tolerations = json!([{"key": either(sound, "gpu", "gpus"), "operator": "Exists"}]);
        program([with_pod(json!({"tolerations": tolerations}))]).beside([tainted("gpu")])
    });
    twins(r#"node "a" is cordoned"#, |sound| {
        let cordoned = with(tainted("node.kubernetes.io/unschedulable"), "spec.unschedulable", true);
        program([with_pod(json!({}))]).beside([cordoned]).beside(sound.then(|| node("b")))
    });
    twins("it does not tolerate", |sound| {
        let agent = workload(either(sound, "DaemonSet", "Deployment"), "web", json!({}), json!({}));
        program([agent]).beside([tainted("node.kubernetes.io/disk-pressure")])
    });
    twins(r#"no node has the label "hots""#, |sound| {
        program([workload(
            "DaemonSet",
            "web",
            json!({}),
            json!({"nodeSelector": {either(sound, "gpu", "hots"): "node"}}),
        )])
    });
    twins("no node fits", |sound| program([with_pod(json!({"nodeSelector": {"host": either(sound, UNKNOWN, "x")}}))]));
    twins("no node fits", |sound| {
        let mut provisioned = node("a");
        provisioned.set(&["metadata", "labels", either(sound, "karpenter.sh/nodepool", "pool")], "default");
        program([with_pod(json!({"nodeSelector": {"disk": "ssd"}}))]).beside([provisioned])
    });
}

#[test]
fn room_on_the_nodes() {
    twins("the largest node has cpu 2", |sound| program([sized(1, cpu(either(sound, "500m", "500")))]));
    twins("no node has any nvidia.com/gpu", |sound| {
        program([sized(1, json!({"limits": {"nvidia.com/gpu": i64::from(!sound)}}))])
    });
    twins("the nodes have room for 4 of its 5 Pods, at cpu 500m each", |sound| {
        program([sized(either(sound, 4, 5), cpu("500m"))])
    });
    twins("the nodes hold at most 110 Pods", |sound| program([sized(either(sound, 110, 111), json!({}))]));
    twins("the Pod requests cpu 600m, and no node has more than 500m free", |sound| {
        program([sized(1, cpu(either(sound, "500m", "600m")))])
            .beside([running("db", json!({"resources": cpu("1500m")}))])
    });
    twins("no node has more than", |sound| {
        let other = workload(either(sound, "Job", "Deployment"), "db", json!({"resources": cpu("1")}), json!({}));
        program([other, sized(1, cpu("1500m"))])
    });
    twins("may not roll out: the new Pod needs that much cpu, which an old Pod holds", |sound| {
        let new = with(sized(1, cpu("1600m")), "spec.strategy.type", either(sound, "Recreate", "RollingUpdate"));
        program([new]).after(sized(1, cpu("1500m")))
    });
}

#[test]
fn host_ports() {
    let on = |port: i64| json!({"ports": [{"containerPort": 80, "hostPort": port}]});
    twins("the Pod needs host port 80; each of the 2 replicas needs a node of its own, out of 1", |sound| {
        program([times(either(sound, 1, 2), deployment(on(80)))])
    });
    for kind in ["Deployment", "DaemonSet"] {
        twins("the Pod needs host port 80; Pod shop/db has it", |sound| {
            program([workload(kind, "web", on(either(sound, 81, 80)), json!({}))]).beside([running("db", on(80))])
        });
    }
    twins("Deployment shop/db has it", |sound| {
        program([workload("Deployment", "db", on(80), json!({})), deployment(on(either(sound, 81, 80)))])
    });
}

#[test]
fn other_pods() {
    twins(r#"gives each of the 2 replicas its own "host", and the nodes have 1"#, |sound| {
        program([times(2, with_pod(near("podAntiAffinity", "web")))])
            .beside([node("a")])
            .beside(sound.then(|| node("b")))
    });
    twins("it may not be beside Pod shop/db", |sound| {
        program([with_pod(near("podAntiAffinity", either(sound, "cache", "db")))]).beside([running("db", json!({}))])
    });
    twins("it may not be beside Deployment shop/db", |sound| {
        let db = workload("Deployment", "db", json!({}), near("podAntiAffinity", either(sound, "cache", "web")));
        program([db, sized(1, cpu("1m"))])
    });
    for (declared, live) in
        [(vec![workload("Deployment", "db", json!({}), json!({}))], vec![]), (vec![], vec![running("db", json!({}))])]
    {
        twins("it must be beside a Pod with app=cache, and none runs in this namespace", |sound| {
            let web = with_pod(near("podAffinity", either(sound, "db", "cache")));
            program(declared.iter().cloned().chain([web])).beside(live.clone())
        });
    }
}

#[test]
fn spread_constraints() {
    let spread = |key: &str, replicas, least: Option<i64>| {
        let constraint = json!({
            "topologyKey": key, "maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule", "minDomains": least,
            "labelSelector": {"matchLabels": {"app": "web"}},
        });
        program([times(replicas, with_pod(json!({"topologySpreadConstraints": [constraint]})))])
    };
    let zones = || [zoned("a", "east"), zoned("b", "west")];
    twins(r#"no node has the label "rack", which its spread constraint names"#, |sound| {
        spread(either(sound, "zone", "rack"), 5, None).beside(zones())
    });
    let words = r#"its spread over "zone" allows a skew of 1"#;
    twins(words, |sound| spread("zone", 3, Some(either(sound, 2, 3))).beside(zones()));
    twins(words, |sound| {
        let closed = with(zoned("c", "north"), "spec.taints", json!([{"key": "gpu", "effect": "NoSchedule"}]));
        spread("zone", either(sound, 2, 3), None).beside(zones()).beside([closed])
    });
}

#[test]
fn volumes() {
    let user = || mounting("Deployment", json!({"persistentVolumeClaim": {"claimName": "data"}}));
    let disk = |zone: &str| {
        let terms = json!([{"matchExpressions": [{"key": "zone", "operator": "In", "values": [zone]}]}]);
        let spec = json!({
            "nodeAffinity": {"required": {"nodeSelectorTerms": terms}},
            "storageClassName": "local", "capacity": {"storage": "1Gi"}, "accessModes": ["ReadWriteOnce"],
        });
        core("PersistentVolume", "disk", json!({"spec": spec}))
    };
    let words = r#"PersistentVolume "disk" needs a node with zone=west"#;
    twins(words, |sound| {
        let bound = with(claim(None, "1Gi"), "spec.volumeName", "disk");
        program([user()]).beside([zoned("a", "east"), bound, disk(either(sound, "east", "west"))])
    });
    twins(words, |sound| {
        program([disk(either(sound, "east", "west")), claim(Some("local"), "1Gi"), user()]).beside([zoned("a", "east")])
    });
    twins(r#"StorageClass "fast" needs a node with zone=west"#, |sound| {
        let zones = json!([{"matchLabelExpressions": [{"key": "zone", "values": [either(sound, "east", "west")]}]}]);
        program([claim(Some("fast"), "1Gi"), user()])
            .beside([zoned("a", "east"), with(fast_class(), "allowedTopologies", zones)])
    });
    twins(r#"the 2 replicas share the ReadWriteOncePod claim "data""#, |sound| {
        let single = with(claim(None, "1Gi"), "spec.accessModes", vec!["ReadWriteOncePod"]);
        program([times(either(sound, 1, 2), user())]).beside([single])
    });
    twins(r#""disk" is too small, with 1Gi for a request of 5Gi"#, |sound| {
        program([disk("east"), claim(Some("local"), either(sound, "1Gi", "5Gi"))])
    });
    twins("its StorageClass provisions nothing", |sound| {
        let class = with(fast_class(), "provisioner", either(sound, "disk.test", "kubernetes.io/no-provisioner"));
        program([claim(Some("fast"), "1Gi")]).beside([class])
    });
}

#[test]
fn another_scheduler_and_a_gate() {
    twins(r#"there is no sign of a scheduler "batch""#, |sound| {
        let placed = with(running("db", json!({})), "spec.schedulerName", either(sound, "batch", "default-scheduler"));
        program([with_pod(json!({"schedulerName": "batch"}))]).beside([placed])
    });
    twins(r#"scheduling gate "quota" holds the Pod back"#, |sound| {
        let gated = with_pod(json!({"schedulingGates": [{"name": "quota"}]}));
        program([gated]).beside(sound.then(|| running("web", json!({}))))
    });
}
