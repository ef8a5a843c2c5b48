//! Custom resources: who asks for the wait, and the hazards that other tools have met.

use serde_json::{Value, json};

use super::{objects::*, wait::*};
use crate::{
    diagnosis::Causes,
    object::Object,
    readiness::{Definition, End, Goal, Machine, check_annotations, is_failing, made_for},
    settings::WaitSettings,
};

fn widget() -> Object {
    object("example.com/v1", "Widget", "w")
}

fn ready(status: &str, reason: &str) -> Value {
    json!({"conditions": [condition("Ready", status, reason)]})
}

/// With a status that can hold anything, and these fields of its one version.
fn crd(version: Value) -> Object {
    let schema = json!({"openAPIV3Schema": {"x-kubernetes-preserve-unknown-fields": true}});
    let version = Object::new(json!({"name": "v1", "schema": schema})).with(version).into_value();
    cluster_wide("apiextensions.k8s.io/v1", "CustomResourceDefinition", "widgets.example.com")
        .spec(json!({"versions": [version]}))
}

fn chosen(written: &Object, definition: &Definition, await_all: bool) -> Option<Goal> {
    let settings = WaitSettings { await_all, ..WaitSettings::default() };
    Goal::choose(written, written.clone().into(), definition, settings, seconds(600.0), began()).unwrap()
}

fn defined(written: &Object, crd: &Object) -> Wait {
    around([]).run(Machine::new(chosen(written, &Definition::new(crd, "v1"), true).unwrap(), &Causes))
}

#[test]
fn a_wait_is_opt_in_even_for_a_known_kind() {
    let certificate = object("cert-manager.io/v1", "Certificate", "tls");
    let marked = |object: &Object, value| object.annotated("pulumi.com/await", value);
    let plain = crd(json!({}));
    for (written, crd, await_all, expected) in [
        (certificate.clone(), plain.clone(), false, false),
        (certificate.clone(), plain.clone(), true, true),
        (marked(&certificate, "true"), plain.clone(), false, true),
        (certificate.clone(), marked(&plain, "true"), false, true),
        (certificate.clone(), marked(&plain, "false"), true, false),
        // An optional object, or one that is ready only after something that depends on it.
        (marked(&certificate, "false"), marked(&plain, "true"), true, false),
        (certificate.annotated("pulumi.com/failIf", "condition=Failed"), plain.clone(), false, true),
        (certificate.clone(), plain.annotated("pulumi.com/waitFor", "condition=Established"), false, false),
    ] {
        assert_eq!(
            chosen(&written, &Definition::new(&crd, "v1"), await_all).is_some(),
            expected,
            "{written:?} {crd:?}"
        );
    }
}

#[test]
fn ready_false_is_passed_through() {
    for (api_version, kind, reason) in [
        ("cert-manager.io/v1", "Certificate", "DoesNotExist"),
        ("keda.sh/v1alpha1", "ScaledObject", "ScaledObjectCheckFailed"),
    ] {
        let unready = object(api_version, kind, "x").status(ready("False", reason));
        assert!(!is_failing(around([]).look(&unready).conclusion()), "{kind}");
        wait(&unready.annotated("pulumi.com/failFast", "true"))
            .pass(60.0)
            .assert_waiting()
            .status(ready("True", ""))
            .assert_ready();
    }
}

#[test]
fn a_known_kind_is_never_ready_before_its_first_status() {
    for (api_version, kind) in [
        ("serving.knative.dev/v1", "Service"),
        ("kafka.strimzi.io/v1beta2", "Kafka"),
        ("postgresql.cnpg.io/v1", "Cluster"),
        ("kyverno.io/v1", "Policy"),
    ] {
        let mut wait = wait(&object(api_version, kind, "x"));
        assert_eq!(wait.finish().0, End::TimedOut, "{kind}");
        assert!(wait.error().contains("no controller seems to be running"), "{}", wait.error());
    }
}

#[test]
fn a_status_that_never_comes_is_not_waited_for() {
    for (api_version, kind) in [
        ("aws.upbound.io/v1beta1", "ProviderConfig"),
        ("monitoring.coreos.com/v1", "ServiceMonitor"),
        ("traefik.io/v1alpha1", "Middleware"),
    ] {
        assert!(wait(&object(api_version, kind, "x")).assert_ready().messages.is_empty(), "{kind}");
    }
}

#[test]
fn a_ready_from_before_an_update_does_not_count_but_no_transition_is_demanded() {
    let updated =
        object("s3.aws.upbound.io/v1beta1", "Bucket", "b").at_generation(2).status(ready("True", "Available"));
    let mut reacting = wait(&updated);
    reacting
        .pass(4.0)
        .status(ready("False", "Updating"))
        .pass(60.0)
        .assert_waiting()
        .status(ready("True", ""))
        .assert_ready();
    assert_eq!(wait(&updated).finish(), (End::Ready, 10.0));
    wait(&updated.status(json!({"observedGeneration": 2}))).assert_ready();
}

#[test]
fn an_observed_generation_may_be_a_string_a_hash_or_minus_one() {
    let rollout = |observed| {
        object("argoproj.io/v1alpha1", "Rollout", "r")
            .at_generation(3)
            .status(json!({"phase": "Healthy", "observedGeneration": observed}))
    };
    wait(&rollout("2")).pass(60.0).assert_waiting().status(json!({"observedGeneration": "3"})).assert_ready();
    assert_eq!(wait(&rollout("6c7d9f")).finish().0, End::Ready);

    let failing = json!({"type": "Ready", "status": "False", "reason": "BuildFailed", "observedGeneration": 1});
    let mut wait =
        wait(&object("kustomize.toolkit.fluxcd.io/v1", "Kustomization", "k").status(json!({"observedGeneration": -1})));
    wait.status(json!({"conditions": [failing]})).finish();
    assert!(wait.error().contains("BuildFailed") && !wait.error().contains("controller is down"), "{}", wait.error());
}

#[test]
fn a_final_reason_fails_at_once_but_not_the_update_that_mends_it() {
    let bucket = object("s3.services.k8s.aws/v1alpha1", "Bucket", "b");
    let terminal = |message| json!({"conditions": [{"type": "ACK.Terminal", "status": "True", "message": message}]});
    let mut first = wait(&bucket);
    assert_eq!(first.status(terminal("the name is taken")).finish(), (End::Failed, 0.0));
    assert!(first.error().contains("the name is taken"));
    let mut fix = wait(&bucket.at_generation(2).status(terminal("the name is taken")));
    assert_eq!(fix.pass(60.0).assert_waiting().status(terminal("no such region")).end(), Some(End::Failed));
}

#[test]
fn an_unknown_kind_is_read_by_the_usual_signs() {
    let with = |all: &[(&str, &str, &str)]| json!({"conditions": all.iter().map(|it| condition(it.0, it.1, it.2)).collect::<Vec<_>>()});
    for (status, is_ready, fails) in [
        (json!({"phase": "Running"}), true, false),
        (json!({"phase": "Bootstrapping"}), false, false),
        (json!({"state": "SyncFailed"}), false, true),
        (json!({"health": {"status": "Degraded"}}), false, true),
        (json!({"jobStatus": {"state": "PENDING"}}), false, false),
        (json!({"phase": "Running", "backupStatus": "Failed"}), true, false),
        (json!({"ready": false}), false, false),
        (json!({"ready": "1/3"}), false, false),
        (with(&[("Deployed", "True", ""), ("ChildrenHealthy", "False", "")]), false, false),
        (with(&[("Adopted", "False", "")]), false, false),
        (json!({"error": "no licence"}), false, true),
        (json!({"replicas": 3, "readyReplicas": 2}), false, false),
        (with(&[("Available", "True", ""), ("Progressing", "True", "NewReplicaSetAvailable")]), true, false),
        (with(&[("Available", "True", ""), ("Progressing", "False", "ProgressDeadlineExceeded")]), false, true),
        (with(&[("Available", "True", ""), ("DNSReady", "False", "")]), true, false),
        (with(&[("DatabaseReady", "False", "")]), false, false),
        (with(&[("Ready", "True", ""), ("Synced", "False", "ReconcileError")]), false, true),
        (with(&[("Paused", "False", ""), ("Degraded", "False", "")]), true, false),
        (json!({"ancestors": [with(&[("Accepted", "False", "Invalid")])]}), false, true),
    ] {
        let look = around([]).look(&widget().status(status.clone()));
        assert_eq!((look.end() == Some(End::Ready), is_failing(look.conclusion())), (is_ready, fails), "{status}");
    }
}

#[test]
fn the_definition_tells_whether_a_status_will_come_and_where_the_state_is() {
    let closed = crd(json!({"schema": {"openAPIV3Schema": {"x-kubernetes-preserve-unknown-fields": null}}}));
    assert_eq!(defined(&widget(), &closed).finish(), (End::Ready, 0.0));

    let with_subresource = crd(json!({"subresources": {"status": {}}}));
    let mut unserved = defined(&widget(), &with_subresource);
    assert_eq!(unserved.finish(), (End::Ready, 30.0));
    assert!(unserved.warnings()[0].contains("no controller seems to be running"), "{:?}", unserved.messages);
    assert_eq!(defined(&widget().annotated("pulumi.com/await", "true"), &with_subresource).finish().0, End::TimedOut);

    let column = json!({"name": "Status", "type": "string", "jsonPath": ".status.vault.summary"});
    let mut wait = defined(&widget(), &crd(json!({"additionalPrinterColumns": [column]})));
    wait.pass(100.0).status(json!({"vault": {"summary": "Creating"}})).assert_waiting();
    wait.status(json!({"vault": {"summary": "Unsealed"}})).assert_ready();
}

#[test]
fn a_definition_that_may_not_be_read_leaves_a_look_in_doubt_and_holds_no_wait_up() {
    let goal = || chosen(&widget(), &Definition::unreadable(), true).unwrap();
    assert_eq!(around([]).run(Machine::new(goal(), &Causes)).finish(), (End::Ready, 5.0));
    let look = around([]).run(Machine::single_look(goal(), &Causes));
    assert!(look.error().contains("its definition cannot be read") && !is_failing(look.conclusion()));
}

#[test]
fn fail_if_ends_the_wait_in_the_objects_words() {
    let by_crd = crd(json!({}))
        .annotated("pulumi.com/instancesWaitFor", "jsonpath={.status.stage}=Up")
        .annotated("pulumi.com/instancesFailIf", r#"["condition=Refused", "jsonpath={.status.stage}=Down"]"#);
    defined(&widget(), &by_crd).pass(60.0).assert_waiting().status(json!({"stage": "Up"})).assert_ready();
    let down = json!({"stage": "Down", "message": "the disk is full"});
    let refused = json!({"conditions": [{"type": "Refused", "status": "True", "message": "no licence"}]});
    for (status, said) in [(down.clone(), "the disk is full"), (refused, "no licence")] {
        let mut wait = defined(&widget(), &by_crd);
        assert_eq!(wait.status(status).finish(), (End::Failed, 0.0));
        assert!(wait.error().contains(said), "{}", wait.error());
    }
    let mut fix = defined(&widget().at_generation(2).status(down), &by_crd);
    fix.pass(60.0).assert_waiting().status(json!({"stage": "Up"})).assert_ready();
}

#[test]
fn a_malformed_expression_is_refused_under_its_own_name() {
    for key in ["pulumi.com/failIf", "pulumi.com/instancesWaitFor", "pulumi.com/instancesFailIf"] {
        let [problem] = &check_annotations(&widget().annotated(key, "Failed"))[..] else { panic!("{key}") };
        assert!(problem.fatal && problem.message.starts_with(key));
    }
}

#[test]
fn the_catalogue_knows_what_an_operator_will_make() {
    let made = |object: Object| made_for(&object).iter().map(ToString::to_string).collect::<Vec<_>>();
    assert_eq!(
        made(object("cert-manager.io/v1", "Certificate", "x").spec(json!({"secretName": "tls"}))),
        ["Secret shop/tls"]
    );
    assert_eq!(made(object("external-secrets.io/v1", "ExternalSecret", "login")), ["Secret shop/login"]);
}
