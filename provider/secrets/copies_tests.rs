use serde_json::json;

use super::*;
use crate::{
    plan::state::State,
    property::{Secrets, value::secret},
    secrets::learn,
};

/// `live` as it is returned to a resource with `inputs`, in a run in which another has `others`.
fn marked(others: Value, inputs: Value, live: Value) -> Value {
    let (secrets, inputs) = (Redactor::default(), Properties::from_value(inputs));
    learn(&secrets, &Properties::from_value(others));
    learn(&secrets, &inputs);
    Copies::new(secrets, &inputs).mark(Ok(Properties::from_value(live))).unwrap().into_value()
}

#[test]
fn marks_reach_the_live_object_the_inputs_and_every_copy() {
    let state = State {
        live: json!({
            "kind": "Widget", "spec": {"token": "canary-1", "name": "canary-10"}, "status": {"note": "using canary-1"},
            "metadata": {"managedFields": [{"fieldsV1": {"k:{\"name\":\"canary-1\"}": {}}}]},
        })
        .into(),
        inputs: json!({"spec": {"token": "canary-1", "name": "canary-10"}}).into(),
        secrets: Secrets::at(&["spec", "token"]),
        ..State::default()
    };
    let spec = json!({"token": secret(json!("canary-1")), "name": "canary-10"});
    let stored = marked(json!({}), json!({"spec": spec}), state.into_properties(false).into_value());
    assert_eq!((&stored["spec"], &stored["__inputs"]["spec"]), (&spec, &spec));
    assert!(value::is_secret(&stored["status"]["note"]));
    assert!(value::is_secret(&stored["metadata"]["managedFields"][0]["fieldsV1"]));
}

#[test]
fn a_short_secret_is_marked_in_its_own_field_alone() {
    let object = |name, pin: Value| json!({"kind": "Pod", "metadata": {"name": name}, "spec": {"env": [{"value": pin}], "zone": "42"}});
    let theirs = object("web", secret(json!("42")));
    assert_eq!(marked(theirs.clone(), json!({}), object("web", json!("42"))), theirs);
    assert_eq!(marked(theirs, json!({}), object("other", json!("42"))), object("other", json!("42")));
}

#[test]
fn what_objects_share_with_a_secret_by_chance_stays_plain() {
    let login = json!({"kind": "Secret", "stringData": {"stage": "production", "host": "db-0.shop", "port": "5432"}});
    let live = json!({"kind": "Service", "metadata": {"name": "db-0.shop", "labels": {"stage": "production"}}, "spec": {"port": 5432}});
    assert_eq!(marked(login, json!({}), live.clone()), live);
}
