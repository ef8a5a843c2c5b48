//! What holds for every order of inputs.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use proptest::{prelude::*, sample::Index};
use serde_json::{Value, json};

use super::{objects::*, service::service, wait::*};
use crate::{
    diagnosis::Causes,
    object::Object,
    readiness::{
        End, Input, Machine, ObjectEvent,
        machine::{LAST_LOOK, LAST_LOOK_ON_CANCEL},
    },
};

const TIMEOUT: &str = "20";

/// A write's reply, and the statuses that follow it. Only the last is ready.
fn histories() -> Vec<(Object, Vec<Value>)> {
    let ready = |status| json!({"conditions": [condition("Ready", status, "")]});
    let set = workload("apps/v1", "StatefulSet").at_generation(2).status(counts(1, 1, 1, 1));
    vec![
        (updated_deployment(2), vec![counts(2, 2, 0, 2), counts(2, 3, 2, 3), counts(2, 2, 2, 1), counts(2, 2, 2, 2)]),
        (set, vec![counts(2, 1, 0, 1), counts(2, 0, 0, 0), counts(2, 1, 1, 0), counts(2, 1, 1, 1)]),
        (
            workload("batch/v1", "Job"),
            vec![json!({"startTime": BEGAN}), json!({"conditions": [condition("Complete", "True", "")]})],
        ),
        (pending_pod("web"), vec![json!({"phase": "Running"}), ready_pod("web").value()["status"].clone()]),
        (service().spec(json!({"type": "LoadBalancer", "selector": null})), vec![json!({}), address()]),
        (object("example.com/v1", "Widget", "w").status(ready("False")), vec![ready("Unknown"), ready("True")]),
    ]
}

#[derive(Clone, Debug)]
enum Event {
    /// A state that came after the write, in any order and any number of times.
    Later(Index),
    /// A ready copy from before the write.
    Earlier,
    /// A ready object that had the name before, and whether it is its deletion.
    Predecessor(bool),
    Related(Index),
    Interrupted(bool),
    Pass(u16),
}

fn events() -> impl Strategy<Value = Vec<Event>> {
    let event = prop_oneof![
        any::<Index>().prop_map(Event::Later),
        Just(Event::Earlier),
        any::<bool>().prop_map(Event::Predecessor),
        any::<Index>().prop_map(Event::Related),
        any::<bool>().prop_map(Event::Interrupted),
        (0..4000_u16).prop_map(Event::Pass),
    ];
    prop::collection::vec(event, 0..24)
}

struct Story {
    wait: Wait,
    written: Object,
    unready: Vec<Arc<Object>>,
    ready: Arc<Object>,
}

impl Story {
    fn new(which: Index, cluster: Around) -> Self {
        let (written, statuses) = which.get(&histories()).clone();
        let written = written.annotated("pulumi.com/timeoutSeconds", TIMEOUT);
        let mut unready = vec![Arc::new(written.clone())];
        for status in statuses {
            unready.push(unready.last().unwrap().revised(json!({"status": status})).into());
        }
        Self { wait: cluster.wait(&written), written, ready: unready.pop().unwrap(), unready }
    }

    fn play(&mut self, event: &Event) {
        let before = |uid: &str| Arc::new(self.ready.with(json!({"metadata": {"uid": uid, "resourceVersion": "50"}})));
        match event {
            Event::Later(index) => self.wait.see(ObjectEvent::Modified(index.get(&self.unready).clone())),
            Event::Earlier => self.wait.see(ObjectEvent::Modified(before(self.written.uid()))),
            Event::Predecessor(false) => self.wait.see(ObjectEvent::Modified(before("earlier"))),
            Event::Predecessor(true) => self.wait.see(ObjectEvent::Deleted(before("earlier"))),
            Event::Related(index) => {
                let set = replica_set(&self.written, "2").status(counts(1, 2, 2, 2));
                let related = [ready_pod("web-0").owned_by(&self.written), ready_pod("web-a").owned_by(&set), set];
                self.wait.put(index.get(&related).clone())
            }
            Event::Interrupted(subject) => {
                self.wait.input(Input::Interrupted { subject: *subject, needs: BTreeSet::new() })
            }
            Event::Pass(millis) => self.wait.until(self.wait.now + Duration::from_millis((*millis).into())),
        };
    }
}

fn cluster() -> impl Strategy<Value = (Vec<&'static str>, Vec<&'static str>)> {
    let kinds = || prop::sample::subsequence(vec!["Deployment", "Job", "ReplicaSet", "Pod", "Event"], 0..=5);
    (kinds(), kinds())
}

fn any_json() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        Just(json!(null)),
        any::<bool>().prop_map(Value::from),
        any::<i32>().prop_map(Value::from),
        ".{0,4}".prop_map(Value::from)
    ];
    leaf.prop_recursive(2, 6, 3, |inner| prop::collection::vec(inner, 0..3).prop_map(Value::from))
}

fn pointers(value: &Value, at: String, all: &mut Vec<String>) {
    match value {
        Value::Object(fields) => {
            fields.iter().for_each(|(key, it)| pointers(it, format!("{at}/{}", key.replace('/', "~1")), all))
        }
        Value::Array(items) => {
            items.iter().enumerate().for_each(|(index, it)| pointers(it, format!("{at}/{index}"), all))
        }
        _ => {}
    }
    all.push(at);
}

proptest! {
    #[test]
    fn reordered_repeated_or_stale_inputs_never_end_a_wait_early(which: Index, events in events()) {
        let mut story = Story::new(which, around([]));
        events.iter().for_each(|event| story.play(event));
        if story.wait.now < seconds(20.0) {
            prop_assert_eq!(story.wait.end(), None);
            prop_assert_eq!(story.wait.see(ObjectEvent::Modified(story.ready.clone())).end(), Some(End::Ready));
        } else {
            prop_assert_eq!(story.wait.end(), Some(End::TimedOut));
        }
    }

    #[test]
    fn every_wait_ends_by_its_deadline_with_its_own_object(which: Index, events in events(), (hanging, refused) in cluster()) {
        let mut story = Story::new(which, around([]).hanging(&hanging).refusing(&refused));
        events.iter().for_each(|event| story.play(event));
        prop_assert_eq!(story.wait.finish().0, End::TimedOut);
        prop_assert!(story.wait.now >= seconds(20.0) && story.wait.now <= seconds(20.0) + LAST_LOOK);
        let last = story.wait.conclusion().seen.subject();
        prop_assert!(story.unready.iter().any(|state| **state == *last));
    }

    #[test]
    fn a_cancelled_wait_ends_promptly_with_its_own_object(which: Index, events in events(), (hanging, _) in cluster()) {
        let mut story = Story::new(which, around([]).hanging(&hanging));
        events.iter().for_each(|event| story.play(event));
        let cancelled_at = story.wait.now;
        prop_assert_ne!(story.wait.input(Input::Cancel).finish().0, End::Ready);
        prop_assert!(story.wait.now <= cancelled_at + LAST_LOOK_ON_CANCEL);
        prop_assert_eq!(story.wait.conclusion().seen.subject().uid(), story.written.uid());
    }

    #[test]
    fn a_wait_on_a_mangled_object_still_ends(which: Index, field: Index, value in any_json()) {
        let story = Story::new(which, around([]));
        let (mut mangled, mut all) = ((*story.ready).clone(), Vec::new());
        pointers(mangled.value(), String::new(), &mut all);
        *mangled.value_mut().pointer_mut(field.get::<String>(&all)).unwrap() = value;
        let mut goal = goal(&mangled);
        goal.timeout = seconds(5.0);
        prop_assert!(around([]).run(Machine::new(goal, &Causes)).finish().1 <= 5.0);
    }
}
