use serde_json::json;

use super::{objects::*, wait::*};
use crate::{
    object::Object,
    readiness::{End, Input},
};

const FINDING_PODS: &str = " | Finding Pods to direct traffic to";

pub fn service() -> Object {
    let spec = json!({"type": "ClusterIP", "selector": {"app": "web"}, "ports": [{"port": 80, "targetPort": 8080}]});
    object("v1", "Service", "web").spec(spec)
}

pub fn load_balancer() -> Object {
    service().spec(json!({"type": "LoadBalancer"}))
}

fn slice(pods: &[(&Object, bool)]) -> Object {
    let endpoint =
        |(pod, ready): &(&Object, bool)| json!({"targetRef": {"uid": pod.uid()}, "conditions": {"ready": ready}});
    let slice = object("discovery.k8s.io/v1", "EndpointSlice", "web-x").owned_by(&service());
    let fields = json!({"ports": [{"port": 8080}], "endpoints": pods.iter().map(endpoint).collect::<Vec<_>>()});
    slice.labelled("kubernetes.io/service-name", "web").with(fields)
}

fn serving() -> [Object; 2] {
    [slice(&[(&ready_pod("web-a"), true)]), ready_pod("web-a")]
}

#[test]
fn a_service_that_does_not_route_to_selected_pods_is_ready_at_once() {
    for spec in [json!({"type": "ExternalName"}), json!({"clusterIP": "None"}), json!({"selector": null})] {
        assert!(wait(&service().spec(spec)).assert_ready().asked.is_empty());
    }
}

#[test]
fn a_healthy_service_takes_no_time() {
    let mut wait = around(serving()).wait(&service());
    assert_eq!(wait.finish(), (End::Ready, 0.0));
    assert!(wait.asked.iter().eq(["EndpointSlice", "Pod"]), "{:?}", wait.asked);
}

#[test]
fn a_service_is_ready_the_moment_a_pod_is_an_endpoint() {
    let pod = ready_pod("web-a");
    let mut wait = around([pending_pod("web-a")]).wait(&service());
    assert!(wait.pass(20.0).line().ends_with(FINDING_PODS), "{}", wait.line());
    wait.put(slice(&[(&pod, false)])).put(pod.clone()).pass(20.0).assert_waiting();
    wait.put(slice(&[(&pod, true)])).assert_ready();
}

#[test]
fn one_unready_pod_among_many_does_not_block() {
    let (good, bad) = (ready_pod("web-a"), running_pod("web-b", false, BEGAN));
    around([slice(&[(&good, true), (&bad, false)]), good, bad]).wait(&service()).assert_ready();
}

#[test]
fn the_endpoints_of_an_earlier_selector_do_not_count() {
    let mut wait = around(serving()).wait(&service().spec(json!({"selector": {"app": "green"}})));
    wait.put(pending_pod("green-a").labelled("app", "green")).pass(20.0).assert_waiting();
}

#[test]
fn the_slices_of_a_predecessor_do_not_count() {
    around(serving()).wait(&service().with(json!({"metadata": {"uid": "later"}}))).pass(20.0).assert_waiting();
}

#[test]
fn a_service_that_selects_nothing_finishes_with_a_warning_unless_it_is_new() {
    let elsewhere = || around([ready_pod("web-a").with(json!({"metadata": {"namespace": "other"}}))]);
    let mut wait =
        elsewhere().wait(&service().with(json!({"metadata": {"creationTimestamp": "2000-01-01T00:00:00Z"}})));
    assert_eq!(wait.finish(), (End::Ready, 2.0));
    assert!(wait.warnings()[0].contains("other"), "{:?}", wait.messages);

    let mut wait = elsewhere().wait(&service());
    assert_eq!(wait.finish(), (End::Ready, 2.0));
    assert!(wait.warnings().is_empty(), "{:?}", wait.messages);
}

#[test]
fn a_diagnosis_that_hangs_does_not_hold_the_service_up() {
    let mut wait = around([blocked_pod("web-a", "ImagePullBackOff")]).hanging(&["Event"]).wait(&service());
    assert_eq!(wait.finish(), (End::Ready, 2.0));
    assert!(wait.warnings()[0].contains("web:2"), "{:?}", wait.messages);
}

#[test]
fn a_workload_of_this_update_is_waited_for_before_it_has_pods() {
    let mut wait = wait(&service());
    wait.pass(0.3).announce(&[&updated_deployment(1)]).pass(100.0).assert_waiting();
    let [slice, pod] = serving();
    assert!(wait.put(pod).put(slice).assert_ready().warnings().is_empty());
}

#[test]
fn a_workload_that_will_make_no_matching_pod_is_not_waited_for() {
    let deployment = updated_deployment(1);
    for workload in [
        deployment.spec(json!({"replicas": 0})),
        deployment.spec(json!({"paused": true})),
        deployment.spec(json!({"template": {"metadata": {"labels": {"app": "other"}}}})),
        deployment.with(json!({"metadata": {"namespace": "other"}})),
    ] {
        assert_eq!(around([workload.clone()]).announcing(&workload).wait(&service()).finish(), (End::Ready, 2.0));
    }
}

#[test]
fn a_workload_in_the_cluster_gets_time_to_make_its_pods_unless_they_are_refused() {
    assert_eq!(around([updated_deployment(1)]).wait(&service()).finish(), (End::Ready, 30.0));
    let refused =
        updated_deployment(1).status(json!({"conditions": [condition("ReplicaFailure", "True", "FailedCreate")]}));
    assert_eq!(around([refused]).wait(&service()).finish(), (End::Ready, 2.0));
}

#[test]
fn pods_that_have_long_failed_their_probe_do_not_block_the_update_that_fixes_them() {
    assert_eq!(around([running_pod("web-a", false, LONG_AGO)]).wait(&service()).finish(), (End::Ready, 2.0));
    around([running_pod("web-a", false, BEGAN)]).wait(&service()).pass(30.0).assert_waiting();
}

#[test]
fn stuck_pods_are_waited_for_while_an_operation_works_on_them() {
    let stuck = || around([blocked_pod("web-a", "CreateContainerConfigError")]).announcing(&updated_deployment(1));
    assert_eq!(stuck().wait(&service()).pass(10.0).announce(&[]).finish(), (End::Ready, 12.0));
    // What they lack may itself depend on the Service.
    assert_eq!(stuck().wait(&service()).finish(), (End::Ready, 30.0));
}

#[test]
fn a_target_port_that_no_pod_has_is_a_warning() {
    let ports = json!({"ports": [{"port": 80, "targetPort": "http"}]});
    let [slice, pod] = serving();
    let mut wait = around([slice.with(json!({"ports": null})), pod]).wait(&service().spec(ports));
    assert_eq!(wait.finish(), (End::Ready, 2.0));
    assert!(wait.warnings()[0].contains("http"), "{:?}", wait.messages);
}

#[test]
fn the_annotation_makes_ready_endpoints_mandatory() {
    for spec in [json!({}), json!({"clusterIP": "None"}), json!({"selector": null})] {
        let written = service().spec(spec).annotated("pulumi.com/waitForEndpoints", "true");
        assert_eq!(wait(&written).finish(), (End::TimedOut, 600.0));
        around(serving()).wait(&written).assert_ready();
    }
}

#[test]
fn missing_rights_cost_a_service_detail_and_not_its_verdict() {
    for refused in [&["Pod"][..], &["EndpointSlice"], &["Pod", "EndpointSlice"]] {
        let mut wait = around(serving()).refusing(refused).wait(&service());
        assert_eq!(wait.finish().0, End::Ready);
        assert!(wait.now <= seconds(2.0) && wait.warnings().is_empty(), "{refused:?}");
    }
    around([pending_pod("web-a")]).refusing(&["EndpointSlice"]).wait(&service()).pass(20.0).assert_waiting();
}

#[test]
fn a_cancelled_service_is_no_success() {
    assert_eq!(wait(&service()).pass(1.9).input(Input::Cancel).finish().0, End::Cancelled);
}

#[test]
fn a_load_balancer_says_when_the_address_is_all_it_lacks() {
    let mut wait = around([pending_pod("web-a")]).wait(&load_balancer());
    assert!(wait.line().starts_with('0') && wait.line().ends_with(FINDING_PODS), "{}", wait.line());
    let [slice, pod] = serving();
    assert_eq!(wait.put(pod).put(slice).line(), "no address yet | Waiting for the load balancer to get an address");
    wait.status(address()).assert_ready();
}

#[test]
fn a_load_balancer_without_a_selector_is_not_blamed_for_its_pods() {
    let mut wait = wait(&load_balancer().spec(json!({"selector": null})));
    assert_eq!(wait.finish().0, End::TimedOut);
    assert!(
        wait.error().contains("its load balancer has no address") && !wait.error().contains("Pod"),
        "{}",
        wait.error()
    );
}

#[test]
fn external_ips_do_for_a_load_balancer_that_no_controller_takes_on() {
    let written = load_balancer().spec(json!({"externalIPs": ["192.0.2.9"]}));
    assert_eq!(around(serving()).wait(&written).finish(), (End::Ready, 2.0));
    let claimed = json!({"metadata": {"finalizers": ["service.kubernetes.io/load-balancer-cleanup"]}});
    around(serving()).wait(&written).change(claimed).pass(100.0).assert_waiting().status(address()).assert_ready();
}

#[test]
fn external_ips_do_not_cut_short_the_time_that_pods_get() {
    let written = load_balancer().spec(json!({"externalIPs": ["192.0.2.9"]}));
    let pending = || around([updated_deployment(1)]).wait(&written);
    let mut wait = pending();
    assert_eq!(wait.finish(), (End::Ready, 30.0));
    assert!(wait.warnings()[0].contains("no load balancer controller"), "{:?}", wait.messages);
    let [slice, pod] = serving();
    assert_eq!(pending().pass(10.0).put(pod).put(slice).finish(), (End::Ready, 12.0));
}

#[test]
fn a_pod_whose_volume_is_missing_does_not_hold_up_a_service_that_the_volume_may_depend_on() {
    let volumes = json!({"volumes": [{"name": "settings", "configMap": {"name": "settings"}}]});
    let pod = blocked_pod("web-a", "ContainerCreating").spec(volumes);
    let message = r#"MountVolume.SetUp failed for volume "settings" : configmap "settings" not found"#;
    let cluster = || around([event(&pod, "FailedMount", message, BEGAN), pod.clone()]);
    let mut wait = cluster().wait(&service());
    assert_eq!(wait.finish(), (End::Ready, 2.5));
    assert!(wait.warnings()[0].contains(r#"ConfigMap "settings" does not exist"#), "{:?}", wait.messages);
    assert_eq!(cluster().announcing(&updated_deployment(1)).wait(&service()).finish(), (End::Ready, 31.5));
    around([pod]).wait(&service()).pass(100.0).assert_waiting();
}

#[test]
fn ready_pods_that_no_slice_lists_are_named() {
    let mut wait = around([ready_pod("web-a")]).wait(&service());
    assert!(wait.pass(6.0).line().contains("no controller has made them its endpoints"), "{}", wait.line());
    wait.put(slice(&[(&ready_pod("web-a"), true)])).assert_ready();
    assert!(wait.warnings().is_empty());
}
