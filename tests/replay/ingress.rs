use serde_json::json;

use super::{
    objects::*,
    service::{load_balancer, service},
    wait::*,
};
use crate::{
    diagnosis::Causes,
    object::Object,
    readiness::{End, Goal, Machine},
    settings::WaitSettings,
};

fn ingress(port: u16) -> Object {
    let backend = json!({"service": {"name": "web", "port": {"number": port}}});
    object("networking.k8s.io/v1", "Ingress", "web")
        .spec(json!({"rules": [{"http": {"paths": [{"backend": backend}]}}]}))
}

fn get(object: &Object, age: f64) -> Option<Wait> {
    let goal = Goal::address(object.clone().into(), WaitSettings::default(), began() + seconds(age))?;
    Some(around([]).run(Machine::new(goal, &Causes)))
}

#[test]
fn an_ingress_needs_its_address() {
    let mut wait = around([service()]).wait(&ingress(80));
    assert!(wait.pass(90.0).assert_waiting().status(address()).assert_ready().warnings().is_empty());
}

#[test]
fn a_missing_backend_is_a_lasting_warning_and_no_pause() {
    let mut wait = wait(&ingress(80));
    assert_eq!(wait.status(address()).finish(), (End::Ready, 0.0));
    assert_eq!(wait.warnings(), [r#"the backend Service "web" does not exist"#]);
    let mut wait = around([service()]).wait(&ingress(81).status(address()));
    assert_eq!(wait.assert_ready().warnings(), [r#"the backend Service "web" has no port 81"#]);
}

#[test]
fn a_backend_that_appears_in_time_or_may_not_be_read_gives_no_warning() {
    assert!(wait(&ingress(80)).put(service()).status(address()).assert_ready().warnings().is_empty());
    assert!(
        around([]).refusing(&["Service"]).wait(&ingress(80)).status(address()).assert_ready().warnings().is_empty()
    );
}

#[test]
fn an_ingress_without_a_controller_says_so_long_before_the_deadline() {
    let mut wait = around([service()]).wait(&ingress(80).spec(json!({"ingressClassName": "nginx"})));
    assert!(wait.pass(30.0).line().contains("nginx"), "{}", wait.line());
}

#[test]
fn a_get_yields_an_address_that_arrives_90_seconds_later() {
    for object in [ingress(80), load_balancer()] {
        get(&object, 1.0).unwrap().pass(90.0).assert_waiting().status(address()).assert_ready();
    }
}

#[test]
fn a_get_waits_only_while_the_object_is_under_five_minutes_old() {
    assert_eq!(get(&ingress(80), 240.0).unwrap().finish(), (End::TimedOut, 60.0));
    assert_eq!(get(&ingress(80), 900.0).unwrap().finish(), (End::TimedOut, 0.0));
    assert!(get(&ingress(80).status(address()), 1.0).is_none() && get(&service(), 1.0).is_none());
}
