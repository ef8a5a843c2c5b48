//! Services and Ingresses.

use super::*;
use crate::readiness::Level;

#[test]
fn only_a_label_that_is_close_is_suggested() {
    for (selector, labels, suggestion) in [
        (json!({"app": "wbe"}), json!({"app": "web"}), Some("app=web")),
        (json!({"app": "Web"}), json!({"app": "web"}), Some("app=web")),
        (json!({"app": "web"}), json!({"app": "shop-web"}), Some("app=shop-web")),
        (json!({"app": "web"}), json!({"app.kubernetes.io/name": "web"}), Some("app.kubernetes.io/name=web")),
        (
            json!({"app": "web", "track": "stable"}),
            json!({"app": "web", "track": "canary"}),
            Some("app=web,track=canary"),
        ),
        (json!({"app": "web", "tier": "front"}), json!({"app": "web"}), Some("app=web")),
        (json!({"app": "web"}), json!({"app": "db"}), None),
        (json!({"app": "web"}), json!({"app": "redis"}), None),
        (json!({"app": "web", "tier": "front"}), json!({"app": "queue", "tier": "back"}), None),
    ] {
        let service = object("v1", "Service", "web", json!({"spec": {"selector": selector}}));
        let causes =
            Scene::new([service, object("v1", "Pod", "one", json!({"metadata": {"labels": labels}}))]).causes();
        let question =
            suggestion.map_or("Are its Pods yet to be created?".into(), |it| format!("Did you mean {it} (1 Pod)?"));
        assert!(causes[0].ends_with(&question), "{selector} and {labels}: {causes:?}");
    }
}

#[test]
fn a_broken_pod_is_no_cause_while_another_serves() {
    let service = object("v1", "Service", "web", json!({"spec": {"selector": {"app": "api"}}}));
    let pods = [pod("api-a", json!({}), crashed(3, 1)), pod("api-b", json!({}), running(true))];
    assert!(Scene::new([service].into_iter().chain(pods)).causes().is_empty());
}

#[test]
fn a_load_balancer_is_explained_by_its_controller_if_it_has_one() {
    let service = object("v1", "Service", "web", json!({"spec": {"type": "LoadBalancer"}}));
    let scene = |event: Value| Scene::new([service.clone(), event]);
    assert_eq!(
        scene(normal("web", "EnsuringLoadBalancer", "")).causes(),
        ["the cloud provider is still creating the load balancer"]
    );
    let failure = warning("web", "SyncLoadBalancerFailed", "no subnet is tagged");
    assert_eq!(scene(failure.clone()).causes(), ["SyncLoadBalancerFailed: no subnet is tagged"]);

    let old = merged(failure, json!({"lastTimestamp": LONG_BEFORE}));
    assert_eq!(scene(old.clone()).causes(), ["no load balancer controller has published an address"]);
    assert_eq!(
        scene(old).paused(Duration::MAX).causes(),
        ["an earlier warning (12m old): SyncLoadBalancerFailed: no subnet is tagged"]
    );
}

#[test]
fn an_ingress_without_a_class_is_offered_those_that_exist() {
    let ingress = object("networking.k8s.io/v1", "Ingress", "web", json!({}));
    let findings = Scene::new([ingress, global("networking.k8s.io/v1", "IngressClass", "nginx", json!({}))]).findings();
    assert_eq!(findings[0].next.as_deref(), Some(r#"set ingressClassName to one that exists: "nginx""#));
    assert!(findings[1].next.as_ref().unwrap().contains("pulumi.com/skipAwait"));
}

#[test]
fn a_target_port_is_tried_only_where_a_refusal_would_mean_something() {
    let checks = |container: Value, uptime: u64| {
        let spec = json!({"selector": {"app": "api"}, "ports": [{"port": 80, "targetPort": 9090}]});
        let scene =
            Scene::new([object("v1", "Service", "web", json!({"spec": spec})), pod("api-a", container, running(true))]);
        let scene = scene.paused(Duration::from_secs(uptime));
        crate::diagnosis::port_checks(&scene.goal(), &scene.settle().0)
    };
    let declaring = |port: u16| json!({"ports": [{"containerPort": port}]});
    let [check] = &checks(declaring(8080), 0)[..] else { panic!() };
    assert_eq!((check.port, check.witness), (9090, Some(8080)));
    assert_eq!(check.finding().cause, r#"nothing listens on its target port 9090: Pod "api-a" refuses the connection"#);

    assert!(checks(json!({}), 2).is_empty() && checks(json!({}), 60).len() == 1);
    assert_eq!(checks(declaring(9090), 60)[0].witness, None);
    assert!(checks(declaring(9090), 2).is_empty(), "it may still be starting");
    assert!(checks(json!({"readinessProbe": {"tcpSocket": {"port": 9090}}}), 60).is_empty());
}

#[test]
fn no_pods_are_no_fault_of_a_new_service_or_of_a_cron_jobs() {
    let labelled = |app: &str| json!({"metadata": {"labels": {"app": app}}});
    let schedule =
        object("batch/v1", "CronJob", "web", json!({"spec": {"jobTemplate": {"spec": {"template": labelled("web")}}}}));
    for (created, beside, expected) in [
        (LATER, object("v1", "Pod", "one", labelled("web-worker")), Level::Note),
        (LATER, object("v1", "Pod", "one", labelled("wbe")), Level::Warning),
        (LONG_BEFORE, object("v1", "Pod", "one", labelled("db")), Level::Warning),
        (LONG_BEFORE, schedule, Level::Note),
    ] {
        let fields = json!({"metadata": {"creationTimestamp": created}, "spec": {"selector": {"app": "web"}}});
        let found = Scene::new([object("v1", "Service", "web", fields), beside]).findings();
        assert_eq!(found[0].level, expected, "{found:?}");
    }
}
