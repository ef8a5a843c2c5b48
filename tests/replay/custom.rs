//! Custom resources: who asks for the wait, and the hazards that other tools have met.

use serde_json::{Value, json};

use super::{objects::*, wait::*};
use crate::{
    diagnosis::Causes,
    object::Object,
    property::value::UNKNOWN,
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
    let stage = json!({"type": "Creating", "status": "True", "lastTransitionTime": LONG_AGO});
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
        // Beside a true Ready, only what is about the whole object counts.
        (with(&[("Ready", "True", ""), ("ReconcileError", "True", "")]), false, true),
        (with(&[("Ready", "True", ""), ("BackupFailed", "True", "")]), true, false),
        (with(&[("Ready", "True", ""), ("RollingUpdate", "True", "")]), false, false),
        (with(&[("Ready", "True", ""), ("Progressing", "True", "AsExpected")]), true, false),
        (with(&[("Ready", "True", ""), ("Progressing", "True", "")]), true, false),
        (with(&[("Ready", "True", ""), ("Warning", "True", "DeprecatedFields")]), true, false),
        (json!({"conditions": [condition("Ready", "True", ""), stage]}), true, false),
        (with(&[("Deployed", "True", ""), ("TLSReady", "False", "TLSDisabled")]), true, false),
        // Other shapes of conditions.
        (with(&[("ready", "true", "")]), true, false),
        (json!({"conditions": {"Ready": {"status": "False"}}}), false, false),
        (json!({"conditions": [{"type": "ComparisonError"}]}), false, true),
        (with(&[("Discoverable", "False", "")]), false, false),
        // Other fields.
        (json!({"applied": false}), false, false),
        (json!({"compliant": "NonCompliant"}), false, true),
        (json!({"updateStatus": "expanding"}), false, false),
        (json!({"lastOperation": {"state": "Processing"}}), false, false),
        (json!({"message": "unable to reach the server"}), false, true),
        (json!({"errMsg": "no such host"}), false, true),
        (json!({"lastError": "no such host", "url": "db"}), true, false),
        (json!({"state": "Completed", "passed": false}), false, false),
        (with(&[("Complete", "True", "JobFailed")]), false, true),
        (json!({"zones": {"a": {"members": 3, "readyMembers": 1}}}), false, false),
        (json!({"expectedNodes": 1}), false, false),
        (json!({"instances": 3, "readyInstances": 2}), false, false),
        (json!({"replicas": 3, "readyReplicas": 3, "updatedReplicas": 1}), false, false),
        (json!({"replicas": 3}), true, false),
        // Parts count where nothing vouches for the whole, and give no warning.
        (json!({"members": [{"health": "Healthy"}, {"health": "Unhealthy"}]}), false, false),
        (json!({"created": true, "byPod": [{"errors": [{"message": "no such rule"}]}]}), false, false),
        (json!({"phase": "Running", "members": [{"health": "Unhealthy"}]}), true, false),
        (json!({"url": "db", "history": [{"phase": "Failed"}]}), true, false),
        (json!({"conditions": [condition("Ready", "True", "")], "sites": [{"phase": "failure"}]}), true, false),
        (
            json!({"conditions": [condition("Ready", "True", "Reconciled")], "sites": [{"phase": "failure"}]}),
            false,
            false,
        ),
    ] {
        let look = around([]).look(&widget().status(status.clone()));
        assert_eq!((look.end() == Some(End::Ready), is_failing(look.conclusion())), (is_ready, fails), "{status}");
    }
}

#[test]
fn running_is_the_goal_of_a_server_and_not_of_a_task() {
    for (kind, end) in [("Broker", Some(End::Ready)), ("TrainingJob", None), ("ScheduledBackup", Some(End::Ready))] {
        assert_eq!(wait(&object("example.com/v1", kind, "x")).status(json!({"phase": "Running"})).end(), end, "{kind}");
    }
}

#[test]
fn an_unknown_kind_that_is_told_to_rest_is_not_waited_for_unless_it_is_failing() {
    for spec in [json!({"suspend": true}), json!({"replicas": 0})] {
        let resting = widget().spec(spec);
        assert!(wait(&resting.status(ready("False", "NoPods"))).assert_ready().notes()[0].contains("not waited for"));
        wait(&resting.status(ready("False", "InvalidSpec"))).pass(60.0).assert_waiting();
    }
}

#[test]
fn a_status_that_is_only_begun_gets_time_to_say_more() {
    for begun in [json!({"observedGeneration": 1, "conditions": []}), json!({"revision": 0})] {
        let begun = widget().status(begun);
        wait(&begun).pass(9.0).status(ready("False", "Creating")).pass(60.0).assert_waiting();
        assert_eq!(wait(&begun).finish(), (End::Ready, 10.0));
    }
    wait(&widget().status(json!({"observedGeneration": 1}))).assert_ready();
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

    let target =
        |target| made(object("external-secrets.io/v1", "ExternalSecret", "login").spec(json!({"target": target})));
    assert_eq!(
        target(json!({"name": "app", "manifest": {"apiVersion": "v1", "kind": "ConfigMap"}})),
        ["ConfigMap shop/app"]
    );
    // With nothing listed, a preview takes it that anything may be made.
    for unknown in [json!(UNKNOWN), json!({"manifest": UNKNOWN}), json!({"manifest": {"kind": UNKNOWN}})] {
        assert!(target(unknown.clone()).is_empty(), "{unknown}");
    }
}

#[test]
fn an_argo_application_with_a_new_revision_is_waited_for_until_that_is_synced() {
    let source = |revision| json!({"repoURL": "https://git.example/shop", "targetRevision": revision});
    let synced =
        |revision, phase, at| json!({"phase": phase, "finishedAt": at, "syncResult": {"source": source(revision)}});
    let updated = object("argoproj.io/v1alpha1", "Application", "shop")
        .at_generation(9)
        .spec(json!({"source": source("v2"), "syncPolicy": {"automated": {}}}))
        .status(json!({
            "health": {"status": "Healthy"},
            "sync": {"status": "Synced", "comparedTo": {"source": source("v1")}},
            "operationState": synced("v1", "Succeeded", LONG_AGO),
            "reconciledAt": LONG_AGO,
        }));
    let syncing = || {
        let mut wait = wait(&updated);
        wait.pass(60.0).assert_waiting();
        wait.change(json!({"operation": {"sync": {"revision": "v2"}}, "status": {"operationState": null}}));
        wait.status(json!({"sync": {"status": "OutOfSync", "comparedTo": {"source": source("v2")}}})).assert_waiting();
        wait.status(json!({"operationState": {"phase": "Running"}})).pass(60.0).assert_waiting();
        wait
    };

    let mut good = syncing();
    good.change(json!({"operation": null, "status": {"operationState": synced("v2", "Succeeded", BEGAN)}}));
    good.assert_waiting().status(json!({"sync": {"status": "Synced"}, "reconciledAt": BEGAN})).assert_ready();

    let mut bad = syncing();
    bad.change(json!({"operation": null, "status": {"operationState": synced("v2", "Failed", BEGAN)}}));
    bad.status(json!({"operationState": {"message": "a hook has failed"}, "reconciledAt": BEGAN}));
    assert_eq!(bad.finish().0, End::TimedOut);
    assert!(bad.error().contains("a hook has failed"), "{}", bad.error());
}

#[test]
fn a_pulumi_stack_is_waited_for_while_its_operator_retries() {
    let stalled = |reason| json!({"conditions": [condition("Ready", "False", "NotReadyStalled"), condition("Stalled", "True", reason)]});
    let stack = object("pulumi.com/v1", "Stack", "prod");
    let (mut retried, reason) = (wait(&stack), "SourceUnavailable");
    assert!(retried.status(stalled(reason)).pass(120.0).assert_waiting().line().contains(reason));
    retried.status(ready("True", "ProcessingCompleted")).assert_ready();
    for reason in ["SpecInvalid", "UpdateFailed"] {
        assert_eq!(wait(&stack).status(stalled(reason)).finish(), (End::Failed, 0.0));
    }
}

#[test]
fn a_reference_is_followed_to_its_own_namespace_and_kind() {
    let database = |reference| {
        let database = object("k8s.mariadb.com/v1alpha1", "Database", "orders");
        database.spec(json!({"mariaDbRef": reference})).status(ready("False", "Creating"))
    };
    let server = |kind| object("k8s.mariadb.com/v1alpha1", kind, "main").status(ready("True", ""));
    let elsewhere = server("MariaDB").with(json!({"metadata": {"namespace": "data"}}));
    for (reference, is_missing) in [
        (json!({"name": "main", "namespace": "data"}), false),
        (json!({"name": "main", "kind": "ExternalMariaDB"}), false),
        (json!({"name": "main"}), true),
    ] {
        let look = around([elsewhere.clone(), server("ExternalMariaDB")]).look(&database(reference));
        assert_eq!(is_failing(look.conclusion()), is_missing, "{}", look.error());
    }

    let mesh = json!({"parentRefs": [{"group": "", "kind": "Service", "name": "web"}]});
    let look = around([]).look(&object("gateway.networking.k8s.io/v1", "HTTPRoute", "web").spec(mesh));
    assert!(!look.error().contains("does not exist"), "{}", look.error());
}

#[test]
fn a_rabbitmq_cluster_without_replicas_is_not_waited_for() {
    let down =
        [condition("AllReplicasReady", "False", ""), condition("ClusterAvailable", "False", "NoEndpointsAvailable")];
    let cluster = object("rabbitmq.com/v1beta1", "RabbitmqCluster", "bus").status(json!({"conditions": down}));
    wait(&cluster.spec(json!({"replicas": 0}))).assert_ready();
    wait(&cluster.spec(json!({"replicas": 1}))).pass(60.0).assert_waiting();
}

#[test]
fn a_kafka_is_followed_to_its_pods_in_the_version_that_strimzi_serves() {
    for version in ["v1", "v1beta2"] {
        let kafka = object(&format!("kafka.strimzi.io/{version}"), "Kafka", "bus")
            .status(json!({"conditions": [condition("NotReady", "True", "Creating")]}));
        let set = object(&format!("core.strimzi.io/{version}"), "StrimziPodSet", "bus-brokers")
            .status(json!({"pods": 1, "readyPods": 0}));
        let pod = blocked_pod("bus-brokers-0", "ImagePullBackOff").owned_by(&set);
        for (set, is_its_own) in [
            (set.owned_by(&kafka), true),
            // That of a node pool.
            (set.labelled("strimzi.io/cluster", "bus"), true),
            (set.labelled("strimzi.io/cluster", "other"), false),
        ] {
            let error = around([set, pod.clone()]).look(&kafka).error();
            assert_eq!(error.contains("cannot be pulled"), is_its_own, "{version}: {error}");
        }
    }
}

#[test]
fn a_rollout_waits_until_it_has_seen_the_workload_that_it_refers_to() {
    let template = json!({"workloadRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}});
    let rollout = object("argoproj.io/v1alpha1", "Rollout", "web")
        .spec(template)
        .annotated("rollout.argoproj.io/workload-generation", "2")
        .status(json!({"phase": "Healthy", "observedGeneration": "1", "workloadObservedGeneration": "1"}));
    let aborted = json!({"phase": "Degraded", "conditions": [condition("Progressing", "False", "RolloutAborted")]});
    for earlier in [rollout.clone(), rollout.status(aborted)] {
        let seen = json!({"phase": "Healthy", "conditions": null, "workloadObservedGeneration": "2"});
        around([updated_deployment(0)]).wait(&earlier).pass(60.0).assert_waiting().status(seen).assert_ready();
    }
}
