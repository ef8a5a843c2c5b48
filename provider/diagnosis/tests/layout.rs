//! The exact text.

use insta::assert_snapshot;

use super::*;
use crate::{
    diagnosis::{Excerpt, Report},
    readiness::{Conclusion, End, Verdict},
};

/// Each cause that has a log gets a long one.
fn report(codes: &[i64], end: End) -> Report {
    let pods = codes.iter().enumerate().map(|(index, code)| pod(&format!("api-{index}"), json!({}), crashed(*code, 4)));
    let scene = Scene::new([replica_set()].into_iter().chain(pods));
    let verdict = Verdict { findings: scene.findings(), ..Verdict::waiting("", "0 of 3 Pods are available") };
    let conclusion = Conclusion { end, waited: Duration::from_millis(65_400), verdict, seen: scene.settle().0 };
    let mut report = Report::new(&scene.goal(), &conclusion);
    for cause in report.shown_mut() {
        cause.log = Some(Excerpt::Lines((1..=20).map(|number| format!("line {number}")).collect()));
    }
    report
}

#[test]
fn one_cause_gets_the_end_of_its_log() {
    assert_snapshot!(report(&[3, 3, 3], End::TimedOut).text(), @r#"
    ReplicaSet shop/api is not ready after 2m: 0 of 3 Pods are available
      cause: container "main" exits with code 3 (3 Pods, 4 restarts each)
      log:   line 15
             line 16
             line 17
             line 18
             line 19
             line 20
      next:  kubectl -n shop logs api-0 -c main
    "#);
}

#[test]
fn many_causes_share_the_lines() {
    assert_snapshot!(report(&[1, 2, 3, 4, 5], End::Cancelled).text(), @r#"
    ReplicaSet shop/api is not ready, and the wait was cancelled after 1m5s: 0 of 3 Pods are available
      cause: container "main" exits with code 1 (1 Pod, 4 restarts)
      log:   line 20
      next:  kubectl -n shop logs api-0 -c main
      cause: container "main" exits with code 2 (1 Pod, 4 restarts)
      log:   line 20
      next:  kubectl -n shop logs api-1 -c main
      cause: container "main" exits with code 3 (1 Pod, 4 restarts)
      log:   line 20
      next:  kubectl -n shop logs api-2 -c main
      and:   container "main" exits with code 4 (1 Pod, 4 restarts); container "main" exits with code 5 (1 Pod, 4 restarts)
    "#);
}

#[test]
fn with_no_cause_there_is_still_a_next_step() {
    assert_snapshot!(report(&[], End::NotReady).text(), @r"
    ReplicaSet shop/api is not ready: 0 of 3 Pods are available
      next:  kubectl -n shop describe replicaset api
    ");
}

#[test]
fn no_diagnosis_is_longer_than_twelve_lines_or_stores_a_log() {
    for causes in 0..30 {
        let report = report(&(1..=causes).collect::<Vec<_>>(), End::Failed);
        assert!(report.text().lines().count() <= 12, "{}", report.text());
        assert!(!report.reasons().concat().contains("line "));
    }
}

#[test]
fn the_reasons_and_the_logs_say_everything_once() {
    let report = report(&[3], End::TimedOut);
    assert_snapshot!(report.reasons().concat(), @r#"
    ReplicaSet shop/api is not ready after 2m: 0 of 3 Pods are available
      cause: container "main" exits with code 3 (1 Pod, 4 restarts)
      next:  kubectl -n shop logs api-0 -c main
    "#);
    let logs = report.logs().unwrap();
    assert!(logs.starts_with("The last output of container \"main\" in Pod shop/api-0:\n  log:   line 15\n"), "{logs}");
    assert!(logs.ends_with("line 20"));
}
