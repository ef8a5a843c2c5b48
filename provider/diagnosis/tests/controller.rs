//! Custom resources.

use super::*;
use crate::readiness::WaitFor;

fn causes(expression: &str, fields: Value, events: &[Value]) -> Vec<String> {
    let widget = object("example.com/v1", "Widget", "first", merged(json!({"metadata": {"generation": 2}}), fields));
    let scene = Scene::new([widget].into_iter().chain(events.iter().cloned()));
    Scene { until: Until::Holds(WaitFor::parse_all(expression).unwrap()), ..scene }.causes()
}

#[test]
fn failing_conditions_are_given_once_and_only_for_this_generation() {
    let conditions = json!([
        {"type": "Ready", "status": "False", "message": "not issued"},
        {"type": "Degraded", "status": "True", "reason": "NoQuorum"},
        {"type": "Synced", "status": "False", "message": "about the old spec", "observedGeneration": 1},
        {"type": "Paused", "status": "False"},
    ]);
    let status = json!({"status": {"conditions": conditions}});
    assert_eq!(
        causes("condition=Ready", status.clone(), &[warning("first", "Failed", "not issued")]),
        ["condition Degraded is True: NoQuorum"]
    );
    assert_eq!(
        causes("jsonpath={.status.url}", status, &[warning("first", "Denied", "no licence")]),
        ["condition Ready is False: not issued", "condition Degraded is True: NoQuorum", "Denied: no licence"]
    );
}

#[test]
fn an_operator_that_says_nothing_is_named() {
    assert_eq!(causes("condition=Ready", json!({}), &[]), ["no controller has written its status"]);
    assert_eq!(
        causes("condition=Ready", json!({"status": {"observedGeneration": 1}}), &[]),
        ["its controller is down, or far behind"]
    );
}
