//! What the watches of Kubernetes 1.34 said after a write, as `record.py` saved it.

use std::{sync::Arc, time::Duration};

use jiff::Timestamp;
use proptest::prelude::*;
use serde::Deserialize;

use super::wait::*;
use crate::{
    diagnosis::Causes,
    object::{Object, template},
    readiness::{End, Goal, Machine, ObjectEvent, Until},
};

#[derive(Deserialize)]
struct Head {
    began: i64,
    written: Object,
    announced: Vec<Object>,
}

#[derive(Deserialize)]
struct Event {
    at: u64,
    r#type: String,
    object: Object,
}

struct Recording(Head, Vec<Event>);

/// By how many milliseconds the watch of the awaited kind, of Pods and of any other kind lags.
type Lags = [u64; 3];

impl Recording {
    fn new(text: &str) -> Self {
        let (head, events) = text.split_once('\n').unwrap();
        Self(
            serde_json::from_str(head).unwrap(),
            events.lines().map(|line| serde_json::from_str(line).unwrap()).collect(),
        )
    }

    fn replay(&self, lags: Lags) -> (End, Duration) {
        let mut wait = self.play(lags);
        (wait.finish().0, wait.now)
    }

    fn play(&self, lags: Lags) -> Wait {
        let Self(Head { began, written, announced }, events) = self;
        let arrival = |event: &Event| match event.object.kind() {
            _ if event.at == 0 => 0,
            kind if kind == written.kind() => event.at + lags[0],
            "Pod" => event.at + lags[1],
            _ => event.at + lags[2],
        };
        let mut events: Vec<_> = events.iter().collect();
        events.sort_by_key(|event| arrival(event));

        let goal =
            Goal::new(written.clone(), Until::Ready, seconds(25.0), Timestamp::from_millisecond(*began).unwrap());
        let workloads = announced.iter().filter(|object| template::of(object).is_some());
        let mut wait = workloads.fold(around([]), Around::announcing).run(Machine::new(goal, &Causes));
        for event in events {
            wait.until(Duration::from_millis(arrival(event)));
            let object = event.object.clone();
            match (object.kind() == written.kind(), event.r#type.as_str()) {
                (true, "DELETED") => wait.see(ObjectEvent::Deleted(Arc::new(object))),
                (true, _) => wait.see(ObjectEvent::Modified(Arc::new(object))),
                (false, "DELETED") => wait.remove(&object),
                (false, _) => wait.put(object),
            };
        }
        wait
    }

    /// When the last new Pod reached this phase or condition, by the Pods alone.
    fn new_pods_are(&self, is_there: impl Fn(&Object) -> bool) -> Duration {
        let is_old = |pod: &Object| self.1.iter().any(|event| event.at == 0 && event.object.uid() == pod.uid());
        let pods = || self.1.iter().filter(|event| event.object.kind() == "Pod" && !is_old(&event.object));
        let reached = |uid: &str| pods().find(|event| event.object.uid() == uid && is_there(&event.object)).unwrap().at;
        Duration::from_millis(pods().map(|event| reached(event.object.uid())).max().unwrap())
    }
}

/// Each recording that ends well, with the moment before which success would be a lie.
fn successes() -> Vec<(Recording, Duration)> {
    let ready = |pod: &Object| pod.condition("Ready").is_some_and(|ready| ready.is_true());
    let rollouts = [
        (include_str!("recordings/deployment-update.jsonl"), 3.0),
        (include_str!("recordings/daemon-set-update.jsonl"), 0.0),
        (include_str!("recordings/stateful-set-update.jsonl"), 4.0),
        (include_str!("recordings/service-first-pod.jsonl"), 0.0),
    ];
    let mut all = Vec::new();
    for (text, must_last) in rollouts {
        let recording = Recording::new(text);
        let earliest = recording.new_pods_are(ready) + seconds(must_last);
        all.push((recording, earliest));
    }
    let job = Recording::new(include_str!("recordings/job-deletes-itself.jsonl"));
    let earliest = job.new_pods_are(|pod| pod.str_at("/status/phase") == Some("Succeeded"));
    all.push((job, earliest));
    all
}

#[test]
fn a_recorded_wait_ends_on_the_very_event_that_decides_it() {
    for (recording, _) in successes() {
        let (end, at) = recording.replay([0; 3]);
        let hold = if recording.0.written.kind() == "Deployment" { 3000 } else { 0 };
        assert_eq!(end, End::Ready);
        assert!(recording.1.iter().any(|event| Duration::from_millis(event.at + hold) == at), "{at:?}");
    }
}

#[test]
fn a_certificate_is_ready_when_cert_manager_has_issued_it() {
    let recording = Recording::new(include_str!("recordings/certificate-issued.jsonl"));
    let states = || recording.1.iter().filter(|event| event.object.kind() == "Certificate");
    let first =
        |status| states().find(|it| it.object.condition("Ready").is_some_and(|it| it.status == status)).unwrap();
    assert!(first("False").at <= first("True").at);
    assert_eq!(recording.replay([0; 3]), (End::Ready, Duration::from_millis(first("True").at)));
}

#[test]
fn a_certificate_that_cert_manager_cannot_issue_is_traced_to_its_cause() {
    for (text, cause) in [
        (include_str!("recordings/certificate-no-issuer.jsonl"), r#"Issuer "letsencrypt" does not exist"#),
        (include_str!("recordings/certificate-broken-issuer.jsonl"), r#"Issuer "ca": Secret "root" does not exist"#),
    ] {
        let mut wait = Recording::new(text).play([0; 3]);
        assert_eq!(wait.finish().0, End::TimedOut);
        assert!(wait.error().contains(&format!("cause: {cause}\n")), "{}", wait.error());
    }
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(24))]

    #[test]
    fn caches_that_lag_apart_make_a_wait_neither_early_nor_stuck(lags in [0..6000_u64, 0..6000_u64, 0..6000_u64]) {
        for (recording, earliest) in successes() {
            let (end, at) = recording.replay(lags);
            prop_assert!(end == End::Ready && at >= earliest, "{:?}: {end:?} at {at:?}", recording.0.written);
        }
    }

    #[test]
    fn a_container_that_exits_after_a_second_never_passes(lags in [0..6000_u64, 0..6000_u64, 0..6000_u64]) {
        let recording = Recording::new(include_str!("recordings/deployment-crash.jsonl"));
        prop_assert_eq!(recording.replay(lags).0, End::TimedOut);
    }
}
