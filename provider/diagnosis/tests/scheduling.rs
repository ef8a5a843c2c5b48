//! What is behind the scheduler's reasons.

use super::*;

const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";

fn machine(name: &str, more: Value) -> Value {
    let labels = json!({"kubernetes.io/hostname": name, "topology.kubernetes.io/zone": "a"});
    let status = json!({"allocatable": {"cpu": "4", "memory": "8Gi"}});
    merged(global("v1", "Node", name, json!({"metadata": {"labels": labels}, "status": status})), more)
}

fn refused(reason: &str, spec: Value) -> Value {
    unschedulable("api-a", &format!("0/1 nodes are available: 1 {reason}. preemption: none."), spec)
}

/// What the cause adds to the scheduler's words, and the advice.
fn added(objects: impl IntoIterator<Item = Value>) -> String {
    let said = Scene::new(objects).said();
    said.split_once("; ").map_or(said.clone(), |(_, added)| added.to_owned())
}

fn alone(reason: &str, spec: Value, node: Value) -> String {
    added([replica_set(), refused(reason, spec), machine("node", node)])
}

fn stranger(spec: Value) -> Value {
    let metadata = json!({"labels": {"app": "db"}, "ownerReferences": []});
    merged(pod("db", json!({}), running(true)), json!({"metadata": metadata, "spec": spec}))
}

fn keeping(kind: &str, app: &str) -> Value {
    let term = json!({"topologyKey": "kubernetes.io/hostname", "labelSelector": {"matchLabels": {"app": app}}});
    json!({"affinity": {kind: {REQUIRED: [term]}}})
}

fn host_port() -> Value {
    json!({"containers": [{"name": "main", "ports": [{"containerPort": 80, "hostPort": 80}]}]})
}

fn requesting(requests: Value) -> Value {
    json!({"containers": [{"name": "main", "resources": {"requests": requests}}]})
}

#[test]
fn a_node_selector_is_set_against_the_labels_that_nodes_have() {
    let selecting = |labels: Value| {
        alone("node(s) didn't match Pod's node affinity/selector", json!({"nodeSelector": labels}), json!({}))
    };
    assert_eq!(
        selecting(json!({"zone": "a"})),
        "the Pod needs a node with zone=a; no node has the label \"zone\", which its nodeSelector names (1 Pod) => \
         label the nodes, or correct the nodeSelector: they have \"topology.kubernetes.io/zone\""
    );
    assert!(selecting(json!({"topology.kubernetes.io/zone": "b"})).ends_with(
        r#"the nodes' label "topology.kubernetes.io/zone" is "a" (1 Pod) => correct the nodeSelector, or add such a node"#
    ));
}

#[test]
fn a_label_is_not_called_absent_on_part_of_the_nodes() {
    let pod = refused("node(s) didn't match Pod's node affinity/selector", json!({"nodeSelector": {"disk": "ssd"}}));
    let nodes = (0..Need::SAMPLE_SIZE).map(|index| machine(&format!("node-{index}"), json!({})));
    assert!(!added([replica_set(), pod].into_iter().chain(nodes)).contains("no node has"));
}

#[test]
fn a_spread_constraint_is_named_with_what_it_lacks() {
    let spread = |more: Value| {
        let zones =
            json!({"topologyKey": "topology.kubernetes.io/zone", "maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule"});
        let spec = json!({"topologySpreadConstraints": [merged(zones, more)]});
        alone("node(s) didn't match pod topology spread constraints", spec, json!({}))
    };
    assert!(
        spread(json!({"topologyKey": "rack"}))
            .starts_with(r#"no node has the label "rack", which its spread constraint names"#)
    );
    assert!(spread(json!({"minDomains": 3})).starts_with("minDomains is 3, and the nodes have 1 value of"));
    assert!(spread(json!({})).starts_with(r#"its spread over "topology.kubernetes.io/zone" allows a skew of 1"#));
}

#[test]
fn taints_and_cordons_are_named() {
    let taints =
        json!([{"key": "gpu", "value": "yes", "effect": "NoSchedule"}, {"key": "spot", "effect": "NoSchedule"}]);
    let tolerant = json!({"spec": {"template": {"spec": {"tolerations": [{"key": "spot", "operator": "Exists"}]}}}});
    let pod = refused("node(s) had untolerated taint(s)", json!({}));
    let said = added([merged(replica_set(), tolerant), pod, machine("node", json!({"spec": {"taints": taints}}))]);
    assert!(said.starts_with("it does not tolerate gpu=yes:NoSchedule (1 Pod) => add a toleration"), "{said}");
    assert_eq!(
        alone("node(s) were unschedulable", json!({}), json!({"spec": {"unschedulable": true}})),
        r#"node "node" is cordoned (1 Pod) => when its maintenance is over: kubectl uncordon node"#
    );
}

#[test]
fn a_request_is_set_against_the_largest_node() {
    let asking =
        |name: &str, amount: &str| alone(&format!("Insufficient {name}"), requesting(json!({name: amount})), json!({}));
    assert_eq!(
        asking("memory", "16Gi"),
        "the Pod requests memory 16Gi; the largest node has memory 8Gi (1 Pod) => lower the request, or add a larger node"
    );
    assert!(asking("cpu", "250").ends_with("without an m, as in 500m, it counts whole CPUs"));
    assert!(asking("example.com/gpu", "1").contains("; no node has any example.com/gpu"));
    assert!(asking("cpu", "3").starts_with("the Pod requests cpu 3 (1 Pod)"));
}

#[test]
fn the_pod_that_is_in_the_way_is_named() {
    let beside = |reason, spec: Value, other: Value| {
        added([replica_set(), refused(reason, spec), stranger(other), machine("node", json!({}))])
    };
    assert!(
        beside("node(s) didn't have free ports", host_port(), host_port()).contains("host port 80; Pod shop/db has it")
    );
    let apart = r#"it may not be beside Pod "db""#;
    assert!(beside("pod anti-affinity rules", keeping("podAntiAffinity", "db"), json!({})).starts_with(apart));
    assert!(
        beside("existing pods anti-affinity rules", json!({}), keeping("podAntiAffinity", "api")).starts_with(apart)
    );
    assert!(
        beside("pod affinity rules", keeping("podAffinity", "cache"), json!({}))
            .starts_with("it must be beside a Pod with app=cache, and none runs in this namespace")
    );
}

#[test]
fn replicas_that_outnumber_the_nodes_are_counted() {
    let three = |reason, spec| {
        added([
            controller("ReplicaSet", json!({"spec": {"replicas": 3}})),
            refused(reason, spec),
            machine("node", json!({})),
        ])
    };
    assert!(three("free ports", host_port()).contains("each of the 3 replicas needs a node of its own, out of 1"));
    assert!(three("pod anti-affinity rules", keeping("podAntiAffinity", "api")).starts_with(
        r#"its anti-affinity gives each of the 3 replicas its own "kubernetes.io/hostname", and the nodes have 1"#
    ));
}

#[test]
fn a_rollout_in_its_own_way_names_its_strategy_unless_that_lets_an_old_pod_go() {
    let claim = object(
        "v1",
        "PersistentVolumeClaim",
        "data",
        json!({"spec": {"accessModes": ["ReadWriteOncePod"]}, "status": {"phase": "Bound"}}),
    );
    let mounting = json!({"volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]});
    for (reason, spec, what) in [
        ("node(s) didn't have free ports", host_port(), "host port 80"),
        ("pod anti-affinity rules", keeping("podAntiAffinity", "api"), "an anti-affinity slot"),
        ("PersistentVolumeClaim with ReadWriteOncePod access mode", mounting, r#"the ReadWriteOncePod claim "data""#),
        ("Insufficient cpu", requesting(json!({"cpu": "3"})), "that much cpu"),
    ] {
        let said = |unavailable: Value| {
            let others = [refused(reason, spec.clone()), machine("node", json!({})), claim.clone()];
            added(rollout(unavailable, spec.clone(), json!({})).into_iter().chain(others))
        };
        let blocked = said("25%".into());
        assert!(blocked.contains(&format!("the new Pod needs {what}, which an old Pod holds")), "{blocked}");
        assert!(blocked.contains("maxUnavailable") && blocked.contains("Recreate"), "{blocked}");
        assert!(!said(1.into()).contains("an old Pod"));
    }
}

#[test]
fn a_resource_claim_is_followed_to_what_is_missing() {
    let said = |source: Value, refusal: Option<&str>, others: Vec<Value>| {
        let mut pod = refused(refusal.unwrap_or_default(), json!({"resourceClaims": [source]}));
        if refusal.is_none() {
            pod["status"]["conditions"] = json!([]);
        }
        Scene::new([replica_set(), pod].into_iter().chain(others)).said()
    };
    let (template, claim) = (json!({"resourceClaimTemplateName": "gpu"}), json!({"resourceClaimName": "gpu"}));
    let existing = |kind, name| vec![object("resource.k8s.io/v1", kind, name, json!({}))];
    assert_eq!(
        said(template, None, existing("ResourceClaimTemplate", "gpus")),
        r#"ResourceClaimTemplate "gpu" does not exist (1 Pod) => create it, or set resourceClaimTemplateName to one that exists: "gpus""#
    );
    assert!(said(claim.clone(), None, vec![]).starts_with(r#"ResourceClaim "gpu" does not exist"#));
    let refused = |refusal| said(claim.clone(), Some(refusal), existing("ResourceClaim", "gpu"));
    assert!(
        refused("request a: device class cards does not exist").starts_with(r#"DeviceClass "cards" does not exist"#)
    );
    assert!(refused("cannot allocate all claims").contains("no driver has published any device"));
}
