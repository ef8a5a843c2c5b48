//! What a diagnosis costs.

use super::*;

fn kinds_asked_for(scene: Scene) -> Vec<String> {
    scene.settle().1.into_iter().map(|need| need.gvk.kind).collect()
}

#[test]
fn a_wait_that_goes_well_asks_for_nothing() {
    let probe = json!({"readinessProbe": {"tcpSocket": {"port": 80}, "initialDelaySeconds": 5, "periodSeconds": 10}});
    let creating = pod("api-a", json!({}), waiting("ContainerCreating", ""));
    let token = json!({"spec": {"volumes": [{"name": "kube-api-access-x7k2p", "projected": {}}]}});
    let deleting = json!({"metadata": {"deletionTimestamp": BEGAN, "finalizers": ["foregroundDeletion"]}});
    let job = merged(controller("Job", json!({})), json!({"apiVersion": "batch/v1"}));
    for (seconds, objects) in [
        (1, vec![controller("StatefulSet", json!({}))]),
        (4, vec![replica_set(), merged(creating, token)]),
        (15, vec![replica_set(), pod("api-a", probe, running(false))]),
        (600, vec![replica_set(), pod("api-a", json!({}), running(true))]),
        (600, vec![job, pod("api-a", json!({}), running(true))]),
        (4, vec![controller("ReplicaSet", deleting)]),
        (600, vec![object("example.com/v1", "Widget", "plain", json!({}))]),
        (
            1,
            vec![object("v1", "Service", "web", json!({"spec": {"type": "LoadBalancer", "selector": {"app": "web"}}}))],
        ),
    ] {
        let asked = kinds_asked_for(Scene::new(objects.clone()).paused(Duration::from_secs(seconds)));
        assert!(asked.is_empty(), "{asked:?} for {objects:?}");
    }
}

#[test]
fn a_crash_is_named_at_once_from_the_pod_alone() {
    let scene = Scene::new([replica_set(), pod("api-a", json!({}), crashed(3, 2))]).paused(Duration::ZERO);
    assert_eq!(scene.causes(), [r#"container "main" exits with code 3 (1 Pod, 2 restarts)"#]);
    assert!(kinds_asked_for(scene).is_empty());
}

#[test]
fn many_pods_share_one_list_of_events_and_are_all_counted() {
    let mut objects = vec![replica_set()];
    for index in 0..40 {
        let probe = json!({"ports": [{"name": "http"}], "readinessProbe": {"httpGet": {"port": "http"}}});
        let name = format!("api-{index}");
        let failure = format!(r#"Readiness probe failed: Get "http://10.0.0.{index}:80/": context deadline exceeded"#);
        objects.extend([pod(&name, probe, running(false)), warning(&name, "Unhealthy", &failure)]);
    }
    let scene = Scene::new(objects);
    assert_eq!(
        scene.causes(),
        [r#"container "main" fails its readiness probe (GET / on port http): no answer within 1s (40 Pods)"#]
    );
    assert_eq!(kinds_asked_for(scene).len(), 7);
}

#[test]
fn what_may_not_be_read_is_never_called_missing() {
    let claim = json!({"volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]});
    let refusal = "0/3 nodes are available: pod has unbound immediate PersistentVolumeClaims. not found";
    let scene = Scene::new([replica_set(), unschedulable("api-a", refusal, claim)]);
    assert_eq!(
        scene.forbidding(&["PersistentVolumeClaim", "Event"]).causes(),
        ["no node fits: 0/3 nodes are available: pod has unbound immediate PersistentVolumeClaims (1 Pod)"]
    );
    let ingress = object("networking.k8s.io/v1", "Ingress", "web", json!({"spec": {"ingressClassName": "nginx"}}));
    assert_eq!(
        Scene::new([ingress]).forbidding(&["IngressClass"]).causes(),
        ["no ingress controller has published an address; some, such as Traefik by default, never do"]
    );
}
