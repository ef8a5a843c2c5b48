//! A new liveness probe has to pass, and a sound one costs no more than its first check.

use serde_json::{Value, json};

use super::{objects::*, wait::*};
use crate::{
    diagnosis::Causes,
    object::Object,
    readiness::{End, Machine, liveness::new_probes},
};

const NOT_FOUND: &str = "Liveness probe failed: HTTP probe failed with statuscode: 404";
const REFUSED: &str = "Liveness probe failed: dial tcp 10.0.0.1:80: connect: connection refused";

fn at(second: u32) -> String {
    format!("2030-01-01T12:{:02}:{:02}Z", second / 60, second % 60)
}

fn get(path: &str) -> Value {
    json!({"httpGet": {"path": path, "port": 80}})
}

/// A container with a liveness probe on `/live`, and these changes.
fn container(changes: Value) -> Value {
    Object::new(json!({"name": "main", "image": "web:2", "livenessProbe": get("/live")})).with(changes).into_value()
}

fn deployment(container: &Value) -> Object {
    updated_deployment(1).spec(json!({"template": {"spec": {"containers": [container]}}}))
}

fn pod(written: &Object) -> Object {
    let spec = written.value()["spec"]["template"]["spec"].clone();
    ready_pod("web-a").spec(spec).status(json!({"startTime": BEGAN})).owned_by(&replica_set(written, "2"))
}

fn available(around: Around, before: Option<&Object>, written: &Object) -> Wait {
    let mut wait = around.run(Machine::new(goal(written).proving(new_probes(before, written)), &Causes));
    wait.put(replica_set(written, "2")).put(pod(written)).status(counts(2, 1, 1, 1));
    wait
}

fn failure(written: &Object, message: &str, second: u32, count: u32) -> Object {
    let fields =
        json!({"reason": "Unhealthy", "count": count, "involvedObject": {"fieldPath": "spec.containers{main}"}});
    event(&pod(written), "Unhealthy", message, &at(second)).with(fields)
}

#[test]
fn a_sound_probe_is_waited_for_only_if_it_differs_and_only_until_its_first_check() {
    let ready = get("/ready");
    for (changes, ready_at) in [
        (json!({}), 12.0),
        (json!({"livenessProbe": {"periodSeconds": 1}}), 3.0),
        (json!({"readinessProbe": ready}), 12.0),
        (json!({"readinessProbe": ready, "livenessProbe": {"initialDelaySeconds": 5}}), 12.0),
        (json!({"readinessProbe": ready, "livenessProbe": {"initialDelaySeconds": 25, "periodSeconds": 20}}), 30.0),
        (json!({"readinessProbe": ready, "livenessProbe": {"initialDelaySeconds": 60}}), 0.0),
        (json!({"readinessProbe": get("/live"), "livenessProbe": {"periodSeconds": 20}}), 0.0),
        (json!({"readinessProbe": {"httpGet": {"path": "/live", "port": 80}, "timeoutSeconds": 5}}), 12.0),
        (json!({"startupProbe": get("/live")}), 0.0),
        (json!({"readinessProbe": ready, "livenessProbe": {"httpGet": null, "tcpSocket": {"port": 80}}}), 0.0),
        (json!({"readinessProbe": ready, "livenessProbe": {"httpGet": null, "tcpSocket": {"port": 81}}}), 12.0),
    ] {
        let mut wait = available(around([]), None, &deployment(&container(changes.clone())));
        assert_eq!(wait.finish(), (End::Ready, ready_at), "{changes}");
        assert!(wait.warnings().is_empty(), "{changes}");
    }
}

#[test]
fn a_probe_that_has_not_changed_costs_no_time_and_no_request() {
    let with = |changes| deployment(&container(changes));
    let written = with(json!({"readinessProbe": get("/ready")}));
    let mut wait = available(around([]), Some(&with(json!({"image": "web:1"}))), &written);
    assert!(!wait.assert_ready().asked.contains("Event"));
    available(around([]), Some(&with(json!({"livenessProbe": get("/old")}))), &written).assert_waiting();
}

#[test]
fn the_hold_never_fails_a_wait() {
    let written = deployment(&container(json!({})));
    let hasty = written.annotated("pulumi.com/timeoutSeconds", "6");
    assert_eq!(available(around([]), None, &hasty).finish(), (End::Ready, 5.5));
    assert_eq!(available(around([]).refusing(&["Event"]), None, &written).finish(), (End::Ready, 3.0));
    available(around([]), None, &written.annotated("pulumi.com/minUptimeSeconds", "0")).assert_ready();
}

#[test]
fn a_failing_probe_is_no_success_before_the_kill_nor_while_the_container_stops_nor_after() {
    let written = deployment(&container(json!({}))).annotated("pulumi.com/timeoutSeconds", "85");
    let mut wait = available(around([]), None, &written);
    for count in 1..=3 {
        wait.until(seconds(f64::from(count * 10)))
            .put(failure(&written, NOT_FOUND, count * 10, count))
            .assert_waiting();
    }
    assert!(wait.line().starts_with("0/1 alive, 1 failing | container \"main\" fails its liveness"), "{}", wait.line());
    let mut status = running(true, &at(60), 1);
    status["lastState"] = json!({"terminated": {"exitCode": 137, "startedAt": BEGAN, "finishedAt": at(60)}});
    wait.until(seconds(60.0)).assert_waiting().put(pod(&written).status(json!({"containerStatuses": [status]})));
    wait.until(seconds(70.0)).put(failure(&written, NOT_FOUND, 70, 4));
    assert_eq!(wait.finish(), (End::TimedOut, 85.0));
    assert_eq!(
        wait.error(),
        "Deployment shop/web is not ready after 1m25s: a liveness probe is failing\n  \
         cause: container \"main\" is killed for failing its liveness probe (GET /live on port 80): status 404 (1 Pod, 1 restart)\n  \
         next:  check the probe's path"
    );
}

#[test]
fn a_killed_container_is_no_success_while_its_next_run_is_being_started() {
    let probe = json!({"livenessProbe": {"periodSeconds": 1, "terminationGracePeriodSeconds": 2}});
    let written = deployment(&container(probe));
    let mut wait = available(around([]), None, &written);
    wait.pass(2.0).put(failure(&written, REFUSED, 2, 3)).pass(12.0).assert_waiting();
}

#[test]
fn a_probe_that_fails_once_in_an_ordinary_start_passes_with_its_next_check() {
    let written = deployment(&container(json!({})));
    let mut wait = available(around([]), None, &written);
    assert_eq!(wait.pass(2.0).put(failure(&written, REFUSED, 2, 1)).finish(), (End::Ready, 17.0));
    assert!(!wait.lines().concat().contains("refused") && wait.warnings().is_empty());
}

#[test]
fn a_crash_loop_whose_events_have_stopped_is_still_no_success() {
    let written = deployment(&container(json!({"livenessProbe": {"periodSeconds": 1}})));
    let mut wait = available(around([failure(&written, NOT_FOUND, 0, 25)]), None, &written);
    let restarted = pod(&written).status(json!({"containerStatuses": [running(true, &at(20), 8)]}));
    wait.pass(20.0).put(restarted).pass(33.0).assert_waiting();
}

#[test]
fn a_probe_that_cannot_be_run_kills_nothing_and_is_a_warning() {
    let written = deployment(&container(json!({})));
    let error = failure(&written, r#"Liveness probe errored: exec: "curl": executable file not found in $PATH"#, 0, 1);
    let mut wait = available(around([error]), None, &written);
    assert_eq!(wait.finish().0, End::Ready);
    assert!(wait.warnings()[0].contains("cannot be run, so it checks nothing"));
}

#[test]
fn a_bare_pod_is_held_too() {
    let written = deployment(&container(json!({})));
    let bare = pod(&written);
    let mut wait = around([]).run(Machine::new(goal(&bare).proving(new_probes(None, &bare)), &Causes));
    wait.pass(9.0).put(failure(&written, NOT_FOUND, 9, 1)).pass(9.0).assert_waiting();
    assert!(wait.line().contains("status 404"), "{}", wait.line());
}
