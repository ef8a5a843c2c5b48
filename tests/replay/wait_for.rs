use serde_json::json;

use super::{objects::*, wait::*};
use crate::{
    object::Object,
    readiness::{End, WaitFor},
};

fn waiting_for(expression: &str) -> Object {
    let status = json!({
        "phase": "Running",
        "count": 3,
        "done": false,
        "empty": "",
        "odd": "a==b}",
        "members": [{"name": "a", "up": true, "lag": 0}, {"name": "b", "up": false, "lag": 9}],
        "conditions": [condition("Ready", "True", ""), condition("Failed", "False", "")],
    });
    let mut widget = object("example.com/v1", "Widget", "w").status(status).annotated("pulumi.com/waitFor", expression);
    widget.set(&["status", "nothing"], json!(null));
    widget
}

#[test]
fn every_form_holds_when_it_should() {
    for expression in [
        "condition=Ready",
        "condition=ready=true",
        "condition=Failed=False",
        "jsonpath={.status.phase}=Running",
        "jsonpath={ $.status.count }=3",
        "jsonpath={.status.done}=false",
        "jsonpath={.status.done}",
        "jsonpath={.status.empty}",
        "jsonpath={.status.nothing}",
        "jsonpath={.status.nothing}=<nil>",
        "jsonpath={.status.odd}=a==b}",
        "jsonpath={.status[?@ == 'a==b}']}",
        r#"jsonpath={.status.conditions[?(@.type=="Ready"||@.type=="Complete")].status}=True"#,
        "jsonpath={.status[?@ == 'Running' || @ == 'Succeeded']}",
        r#"["condition=Ready", "jsonpath={.status.count}=3"]"#,
    ] {
        assert_eq!(wait(&waiting_for(expression)).end(), Some(End::Ready), "{expression}");
    }
}

#[test]
fn the_first_unmet_expression_is_shown_with_what_was_found() {
    for (expression, line) in [
        ("condition=Failed", "condition=Failed (found Failed=False)"),
        ("condition=Synced", "condition=Synced (it has no such condition, only Ready, Failed)"),
        ("jsonpath={.status.phase}=running", r#"jsonpath={.status.phase}=running (found "Running")"#),
        (r#"["condition=Ready", "jsonpath={.x}", "jsonpath={.y}"]"#, "jsonpath={.x} (the path selects nothing)"),
    ] {
        let mut wait = wait(&waiting_for(expression));
        let (expression, found) = line.strip_suffix(')').unwrap().split_once(" (").unwrap();
        assert_eq!(wait.assert_waiting().lines()[0], format!("{found} | Waiting for {expression}"));
    }
}

#[test]
fn comparison_operators_in_a_filter_are_not_taken_for_the_value() {
    for filter in ["@.name != 'b'", "@.lag <= 0", "@.lag >= 0 && @.up == true"] {
        wait(&waiting_for(&format!("jsonpath={{.status.members[?({filter})].name}}=a"))).assert_ready();
    }
}

#[test]
fn every_selected_node_must_have_the_value() {
    let mut wait = wait(&waiting_for("jsonpath={.status.members[*].up}=true"));
    wait.assert_waiting().status(json!({"members": [{"up": true}, {"up": true}]})).assert_ready();
}

#[test]
fn comparing_a_list_or_a_map_fails_at_once() {
    for expression in ["jsonpath={.status.members}=a", r#"["condition=Synced", "jsonpath={.status}=a"]"#] {
        assert_eq!(wait(&waiting_for(expression)).finish(), (End::Failed, 0.0));
    }
}

#[test]
fn it_replaces_the_built_in_rule_and_waits_for_the_current_generation() {
    let set = workload("apps/v1", "StatefulSet").spec(json!({"replicas": 3})).at_generation(2);
    let written = set.annotated("pulumi.com/waitFor", "jsonpath={.status.readyReplicas}=1");
    for observed in [json!(null), json!(1)] {
        let mut wait = wait(&written.status(json!({"observedGeneration": observed, "readyReplicas": 1})));
        wait.assert_waiting().status(json!({"observedGeneration": 2})).assert_ready();
    }
}

#[test]
fn a_conditions_own_generation_comes_first() {
    let ready = |observed| json!({"conditions": [{"type": "Ready", "status": "True", "observedGeneration": observed}]});
    let written = waiting_for("condition=Ready").at_generation(2);
    wait(&written.status(json!({"observedGeneration": 2})).status(ready(1))).assert_waiting();
    wait(&written.status(json!({"observedGeneration": 1})).status(ready(2))).assert_ready();
}

#[test]
fn a_timeout_names_the_expression_and_the_value_found() {
    let mut wait = wait(&waiting_for("jsonpath={.status.count}=4"));
    wait.finish();
    assert!(wait.error().contains(r#"jsonpath={.status.count}=4 does not hold: found "3""#), "{}", wait.error());
}

#[test]
fn the_value_found_in_a_secret_is_not_shown() {
    let secret = object("v1", "Secret", "login").with(json!({"data": {"password": "aHVudGVyMg"}}));
    let mut wait = wait(&secret.annotated("pulumi.com/waitFor", "jsonpath={.data.password}=x"));
    wait.finish();
    assert!(wait.line().contains("found another value") && !wait.error().contains("aHVudGVyMg"));
}

#[test]
fn a_malformed_expression_says_what_is_wrong() {
    let deep = format!("jsonpath={{.a[?{}@.b{}]}}", "(".repeat(5000), ")".repeat(5000));
    for (text, expected) in [
        ("Ready", r#"expected a "jsonpath=" or "condition=" prefix, got "Ready""#),
        ("[]", "at least one condition must be specified"),
        ("[1]", "a JSON array of strings"),
        (r#"["condition=Ready", "x"]"#, "prefix"),
        ("condition=", "format should be condition=Type"),
        ("condition=Ready==True", "format should be condition=Type"),
        ("jsonpath={.a}=", "{.a}= requires a value"),
        ("jsonpath={.a}==b", "format should be {.path}=value or {.path}"),
        ("jsonpath={.a}=b=c", "format should be {.path}=value or {.path}"),
        ("jsonpath='{.a}'=b", "should omit shell quotes"),
        ("jsonpath=.a=b", "should be wrapped in brackets { ... }"),
        ("jsonpath={.a", "should be wrapped in brackets { ... }"),
        ("jsonpath={.a[}", "is not a JSONPath"),
        (&deep, "nests more than 8 levels deep"),
    ] {
        let error = WaitFor::parse_all(text).unwrap_err().to_string();
        assert!(error.contains(expected), "{text}: {error}");
    }
}
