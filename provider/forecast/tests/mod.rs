mod twins;

use std::{collections::BTreeMap, sync::Arc};

use serde_json::{Value, json};

use super::*;
use crate::{property::value::UNKNOWN, readiness::View};

fn object(api_version: &str, kind: &str, name: &str, fields: Value) -> Object {
    let mut object = Object::new(fields);
    object.set(&["apiVersion"], api_version);
    object.set(&["kind"], kind);
    object.set(&["metadata", "name"], name);
    if kind != "Node" {
        object.set(&["metadata", "namespace"], "shop");
    }
    object
}

fn web(replicas: i64, pod: &Value) -> Object {
    let template = json!({"metadata": {"labels": {"app": "web"}}, "spec": pod});
    let spec = json!({"replicas": replicas, "selector": {"matchLabels": {"app": "web"}}, "template": template});
    object("apps/v1", "Deployment", "web", json!({"spec": spec}))
}

fn pod(name: &str, app: &str, spec: &Value) -> Object {
    let mut pod = object("v1", "Pod", name, json!({"metadata": {"labels": {"app": app}}, "spec": spec}));
    pod.set(&["spec", "nodeName"], name);
    pod
}

fn forecasts(change: &Change, changes: &[Change], live: &[Object], is_whole: bool) -> Vec<Forecast> {
    let mut planned = Planned::default();
    changes.iter().for_each(|change| planned.add(Arc::new(change.clone())));
    judged(change, &planned, live, is_whole)
}

fn judged(change: &Change, planned: &Planned, live: &[Object], is_whole: bool) -> Vec<Forecast> {
    let mut views = BTreeMap::new();
    loop {
        let cluster = PlannedCluster::new(planned, &views, is_whole);
        let (found, needs) = (of_change(change, &cluster), cluster.into_needs());
        if needs.is_empty() {
            return found;
        }
        for need in needs {
            let matching = live.iter().map(trim).filter(|it| {
                let is_there = need.namespace.is_none() || it.namespace() == need.namespace.as_deref();
                it.gvk() == need.gvk && is_there && need.filter.matches(it)
            });
            let view = View::Synced(matching.map(Arc::new).collect());
            views.insert(need, view);
        }
    }
}

/// The causes that are foreseen for the first change.
fn causes(changes: Vec<Change>, live: &[Object], is_whole: bool) -> Vec<String> {
    forecasts(&changes[0], &changes, live, is_whole).into_iter().map(|it| it.finding.cause).collect()
}

fn created(object: &Object) -> Change {
    Change::new(None, object, None)
}

#[test]
fn a_trimmed_copy_has_no_value_of_a_secret_or_a_pod() {
    let secret = object("v1", "Secret", "login", json!({"stringData": {"password": "hunter2"}}));
    let probe = json!({"httpGet": {"port": "http", "path": "/?hunter2"}});
    let container = json!({"args": ["hunter2"], "env": [{"name": "A", "value": "hunter2"}], "livenessProbe": probe});
    let text = json!([trim(&secret), trim(&web(1, &json!({"containers": [container]})))]).to_string();
    assert!(text.contains("password") && text.contains("http") && !text.contains("hunter2"), "{text}");
}

#[test]
fn an_absence_counts_only_in_a_whole_plan_and_for_a_volume_that_is_mounted() {
    let volumes = json!([{"name": "data", "secret": {"secretName": "login"}}]);
    let with = |mounts: Value| web(1, &json!({"containers": [{"volumeMounts": mounts}], "volumes": volumes}));
    let mounted = with(json!([{"name": "data"}]));
    assert_eq!(causes(vec![created(&mounted)], &[], true).len(), 1);
    assert!(causes(vec![created(&mounted)], &[], false).is_empty());
    assert!(causes(vec![created(&with(json!([])))], &[], true).is_empty());
}

#[test]
fn a_secret_may_come_from_a_volume_driver_or_be_copied_into_a_new_namespace() {
    let mut spec = json!({"containers": [{"envFrom": [{"secretRef": {"name": "login"}}]}]});
    let changes = vec![created(&web(1, &spec)), created(&object("v1", "Namespace", "shop", json!({})))];
    let mut original = object("v1", "Secret", "login", json!({}));
    original.set(&["metadata", "namespace"], "default");
    assert_eq!(causes(changes.clone(), &[], true).len(), 1);
    assert!(causes(changes, &[original], true).is_empty());
    spec["volumes"] = json!([{"csi": {"driver": "secrets-store.csi.k8s.io"}}]);
    assert!(causes(vec![created(&web(1, &spec))], &[], true).is_empty());
}

#[test]
fn an_update_keeps_the_keys_that_others_have_added() {
    let env = json!([{"valueFrom": {"configMapKeyRef": {"name": "settings", "key": "url"}}}]);
    let user = created(&web(1, &json!({"containers": [{"env": env}]})));
    let settings = |data: Value| object("v1", "ConfigMap", "settings", json!({"data": data}));
    let (live, new) = ([settings(json!({"a": "", "url": ""}))], settings(json!({"a": ""})));
    for (before, expected) in [(&new, 0), (&live[0], 1)] {
        assert_eq!(causes(vec![user.clone(), Change::new(Some(before), &new, None)], &live, true).len(), expected);
    }
}

#[test]
fn a_strategy_starts_the_new_pod_first_when_unavailability_rounds_to_nothing() {
    for (replicas, strategy, expected) in [
        (3, json!({}), true),
        (4, json!({}), false),
        (9, json!({"rollingUpdate": {"maxUnavailable": "10%"}}), true),
        (9, json!({"rollingUpdate": {"maxUnavailable": 0}}), true),
        (1, json!({"rollingUpdate": {"maxUnavailable": 1}}), false),
        (1, json!({"rollingUpdate": {"maxSurge": 0}}), false),
        (1, json!({"type": "Recreate"}), false),
    ] {
        let mut deployment = web(replicas, &json!({}));
        deployment.set(&["spec", "strategy"], strategy.clone());
        assert_eq!(crate::diagnosis::rollout::starts_new_pod_first(&deployment), expected, "{replicas} {strategy}");
    }
}

#[test]
fn a_host_port_blocks_a_rollout_only_without_a_free_node() {
    let spec = |image: &str| json!({"containers": [{"image": image, "ports": [{"hostPort": 80}]}]});
    let change = Change::new(Some(&web(1, &spec("1"))), &web(1, &spec("2")), None);
    let karpenter = json!({"metadata": {"labels": {"karpenter.sh/nodepool": "default"}}});
    assert!(
        causes(vec![change.clone()], &[pod("a", "web", &spec("1")), object("v1", "Node", "a", karpenter)], true)
            .is_empty()
    );
    let node = |name, spec: Value| object("v1", "Node", name, json!({"spec": spec}));
    let tainted = json!({"taints": [{"key": "gpu", "effect": "NoSchedule"}]});
    for (second, expected) in [(json!({}), 0), (tainted, 1)] {
        let live = [pod("a", "web", &spec("1")), node("a", json!({})), node("b", second)];
        assert_eq!(causes(vec![change.clone()], &live, true).len(), expected);
    }
}

#[test]
fn a_quota_counts_the_other_pods_as_the_run_leaves_them() {
    let spec = json!({"containers": [{"resources": {"limits": {"memory": "1Gi"}}}]});
    let quota = object("v1", "ResourceQuota", "budget", json!({"spec": {"hard": {"requests.memory": "2Gi"}}}));
    let (live, new) = ([quota, pod("a", "old", &spec)], created(&web(2, &spec)));
    let expected = "2 Pods would need requests.memory=2Gi, and 1Gi of its 2Gi is left for them";
    assert!(causes(vec![new.clone()], &live, true)[0].ends_with(expected));
    assert!(causes(vec![new.clone()], &live, false).is_empty());

    let old = |replicas: i64| {
        let spec =
            json!({"replicas": replicas, "selector": {"matchLabels": {"app": "old"}}, "template": {"spec": spec}});
        object("apps/v1", "Deployment", "old", json!({"spec": spec}))
    };
    assert!(causes(vec![new, Change::new(Some(&old(1)), &old(0), None)], &live, true).is_empty());
}

#[test]
fn a_service_may_select_by_what_a_controller_or_an_operator_adds() {
    let service = |selector: Value| created(&object("v1", "Service", "web", json!({"spec": {"selector": selector}})));
    let deployment = created(&web(0, &json!({})));
    let by_pod = service(json!({"app": "web", "statefulset.kubernetes.io/pod-name": "web-0"}));
    assert!(causes(vec![by_pod, deployment.clone()], &[], true).is_empty());
    let by_role = service(json!({"app": "web", "role": "leader"}));
    let mut labelled = pod("a", "web", &json!({}));
    labelled.set(&["metadata", "labels", "role"], "leader");
    assert!(causes(vec![by_role.clone(), deployment.clone()], &[labelled], true).is_empty());
    let operated = created(&object("databases.test/v1", "Database", "web", json!({})));
    assert!(causes(vec![by_role.clone(), deployment.clone(), operated], &[], true).is_empty());
    assert_eq!(causes(vec![by_role, deployment], &[], true).len(), 1);
}

#[test]
fn only_less_than_a_megabyte_in_thousandths_is_a_slip() {
    for (amount, expected) in [("128m", 1), ("128M", 0), ("107374182400m", 0), ("0m", 0), ("m", 0)] {
        let spec = json!({"containers": [{"resources": {"limits": {"memory": amount, "cpu": "128m"}}}]});
        assert_eq!(amounts::of_workload(&web(1, &spec)).len(), expected, "{amount}");
    }
}

#[test]
fn a_rollout_is_not_held_up_by_a_pod_that_goes_first_or_has_no_node() {
    let spec = |image: &str| json!({"containers": [{"image": image, "ports": [{"hostPort": 80}]}]});
    let node = |name| object("v1", "Node", name, json!({}));
    let live = [pod("a", "web", &spec("1")), pod("b", "web", &spec("1")), node("a"), node("b")];
    for (replicas, expected) in [(2, 1), (1, 0)] {
        let change = Change::new(Some(&web(2, &spec("1"))), &web(replicas, &spec("2")), None);
        assert_eq!(causes(vec![change], &live, true).len(), expected);
    }

    let spec = |image: &str| json!({"containers": [{"image": image}], "volumes": [{"persistentVolumeClaim": {"claimName": "data"}}]});
    let claim = object("v1", "PersistentVolumeClaim", "data", json!({"spec": {"accessModes": ["ReadWriteOncePod"]}}));
    let (change, mut old) =
        (Change::new(Some(&web(1, &spec("1"))), &web(1, &spec("2")), None), pod("a", "web", &spec("1")));
    assert_eq!(causes(vec![change.clone()], &[claim.clone(), old.clone()], true).len(), 1);
    old.remove(&["spec", "nodeName"]);
    assert!(causes(vec![change], &[claim, old], true).is_empty());
}

#[test]
fn a_quota_counts_only_the_pods_that_are_surely_in_its_scope() {
    let class = |operator: &str| {
        let rule = json!({"scopeName": "PriorityClass", "operator": operator, "values": ["high"]});
        json!({"scopeSelector": {"matchExpressions": [rule]}})
    };
    let asking = json!({"containers": [{"resources": {"requests": {"cpu": "1"}}}]});
    for (scope, pod, expected) in [
        (json!({}), json!({}), true),
        (json!({"scopes": ["Terminating"]}), json!({"activeDeadlineSeconds": 5}), true),
        (json!({"scopes": ["NotTerminating"]}), json!({"activeDeadlineSeconds": 5}), false),
        (json!({"scopes": ["NotBestEffort"]}), asking, true),
        (json!({"scopes": ["NotBestEffort"]}), json!({}), false),
        (json!({"scopes": ["BestEffort"]}), json!({}), false),
        (json!({"scopes": UNKNOWN}), json!({}), false),
        (class("In"), json!({"priorityClassName": "high"}), true),
        (class("In"), json!({"priorityClassName": "low"}), false),
        (class("NotIn"), json!({"priorityClassName": "low"}), true),
        (class("NotIn"), json!({}), false),
    ] {
        let quota = object("v1", "ResourceQuota", "budget", json!({"spec": scope}));
        assert_eq!(scopes::cover(&quota, &pod), expected, "{scope} {pod}");
    }
}
