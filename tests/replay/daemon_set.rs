use serde_json::{Value, json};

use super::{objects::*, wait::*};
use crate::{object::Object, readiness::End};

fn nodes(observed: i64, desired: i64, updated: i64, available: i64) -> Value {
    json!({
        "observedGeneration": observed,
        "desiredNumberScheduled": desired,
        "updatedNumberScheduled": updated,
        "numberAvailable": available,
    })
}

fn updated() -> Object {
    workload("apps/v1", "DaemonSet").at_generation(2).status(nodes(1, 2, 2, 2))
}

#[test]
fn every_node_must_run_an_available_new_pod() {
    let mut wait = wait(&updated());
    assert_eq!(wait.status(nodes(2, 2, 1, 2)).line(), "1/2 new, 1 old serving | Waiting for DaemonSet to roll out");
    wait.status(nodes(2, 2, 2, 1)).assert_waiting().status(nodes(2, 2, 2, 2)).assert_ready();
}

#[test]
fn a_daemon_set_that_updates_on_delete_is_not_waited_for() {
    let mut wait = wait(&updated().spec(json!({"updateStrategy": {"type": "OnDelete"}})));
    assert!(wait.status(nodes(2, 2, 0, 2)).assert_ready().notes()[0].contains("OnDelete, so 2 Pods"));
}

#[test]
fn no_eligible_node_is_ready_and_says_so() {
    assert!(wait(&updated()).status(nodes(2, 0, 0, 0)).assert_ready().notes()[0].contains("No node is eligible"));
}

#[test]
fn a_daemon_set_that_times_out_says_how_far_it_got() {
    let mut wait = wait(&updated());
    assert_eq!(wait.status(nodes(2, 2, 1, 1)).finish().0, End::TimedOut);
    assert_eq!(wait.conclusion().verdict.summary, "0 of 2 new Pods are available; 1 old Pod still serves");
}
