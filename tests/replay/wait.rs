//! A machine with a stand-in for its driver and its cluster.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
    time::Duration,
};

use jiff::Timestamp;
use serde_json::{Value, json};

use super::objects::{BEGAN, Patch, cluster_wide};
use crate::{
    diagnosis::Causes,
    diagnosis::Report,
    object::{
        Object, ObjectRef,
        watch::{pack, trim},
    },
    readiness::{
        Conclusion, Definition, End, Goal, Input, Machine, Need, Next, Notice, ObjectEvent, Until, View, timeout,
        workload,
    },
    settings::WaitSettings,
};

pub fn seconds(seconds: f64) -> Duration {
    Duration::from_secs_f64(seconds)
}

pub fn began() -> Timestamp {
    BEGAN.parse().unwrap()
}

pub fn goal_with(written: &Object, settings: WaitSettings) -> Option<Goal> {
    Goal::choose(written, written.clone().into(), &Definition::default(), settings, timeout(written, None), began())
        .unwrap()
}

/// Under `awaitAll`, so a kind without a rule gets the generic one.
pub fn goal(written: &Object) -> Goal {
    goal_with(written, WaitSettings { await_all: true, ..WaitSettings::default() }).unwrap()
}

/// The cluster as the caches show it before the wait starts.
#[derive(Default)]
pub struct Around {
    objects: BTreeMap<ObjectRef, Arc<Object>>,
    refused: Vec<&'static str>,
    hanging: Vec<&'static str>,
    announced: Vec<Arc<Object>>,
}

pub fn around(objects: impl IntoIterator<Item = Object>) -> Around {
    let node = cluster_wide("v1", "Node", "node");
    Around {
        objects: objects.into_iter().chain([node]).map(|it| (it.reference(), it.into())).collect(),
        ..Around::default()
    }
}

impl Around {
    pub fn refusing(self, kinds: &[&'static str]) -> Self {
        Self { refused: kinds.into(), ..self }
    }

    /// Reads of these kinds are never answered.
    pub fn hanging(self, kinds: &[&'static str]) -> Self {
        Self { hanging: kinds.into(), ..self }
    }

    pub fn announcing(mut self, workload: &Object) -> Self {
        self.announced.push(workload::trim(workload).unwrap().into());
        self
    }

    pub fn wait(self, written: &Object) -> Wait {
        self.run(Machine::new(goal(written), &Causes))
    }

    pub fn look(self, live: &Object) -> Wait {
        self.run(Machine::single_look(goal(live), &Causes))
    }

    pub fn run(self, machine: Machine) -> Wait {
        let mut wait = Wait {
            live: Some(machine.seen().subject().clone().into()),
            around: self,
            machine,
            now: Duration::ZERO,
            wake: Duration::ZERO,
            needs: BTreeSet::new(),
            asked: BTreeSet::new(),
            messages: Vec::new(),
            conclusion: None,
        };
        wait.step(vec![Input::Announced(wait.around.announced.clone())]);
        wait
    }

    /// Trimmed as the cache trims them, so that a rule which reads a dropped field fails here too.
    fn view(&self, need: &Need) -> View {
        let is_match = |it: &&Arc<Object>| {
            it.gvk() == need.gvk
                && need.namespace.as_deref().is_none_or(|namespace| it.namespace() == Some(namespace))
                && need.filter.matches(it)
        };
        match need.gvk.kind.as_str() {
            kind if self.refused.contains(&kind) => View::Unavailable,
            kind if self.hanging.contains(&kind) => View::Pending,
            _ => View::Synced(self.objects.values().filter(is_match).map(|it| trim(Object::clone(it))).collect()),
        }
    }
}

pub fn wait(written: &Object) -> Wait {
    around([]).wait(written)
}

pub fn wait_until(until: Until, object: &Object) -> Wait {
    around([]).run(Machine::new(Goal::new(object.clone(), until, timeout(object, None), began()), &Causes))
}

pub struct Wait {
    around: Around,
    machine: Machine,
    wake: Duration,
    needs: BTreeSet<Need>,
    conclusion: Option<Box<Conclusion>>,
    /// The subject as the server has it.
    pub live: Option<Arc<Object>>,
    pub now: Duration,
    /// Every kind that was read.
    pub asked: BTreeSet<String>,
    pub messages: Vec<Notice>,
}

impl Wait {
    /// Changes the subject on the server, and shows that to the wait.
    pub fn change(&mut self, patch: Value) -> &mut Self {
        self.change_unseen(patch);
        self.see(ObjectEvent::Modified(pack(Object::clone(self.live.as_ref().unwrap()))))
    }

    pub fn change_unseen(&mut self, patch: Value) -> &mut Self {
        self.live = Some(self.live.as_ref().unwrap().revised(patch).into());
        self
    }

    pub fn status(&mut self, status: Value) -> &mut Self {
        self.change(json!({"status": status}))
    }

    pub fn delete(&mut self, last_patch: Value) -> &mut Self {
        let last = self.live.take().unwrap().revised(last_patch);
        self.see(ObjectEvent::Deleted(last.into()))
    }

    pub fn see(&mut self, event: ObjectEvent) -> &mut Self {
        self.input(Input::Subject(event))
    }

    /// Adds or replaces a related object.
    pub fn put(&mut self, object: Object) -> &mut Self {
        self.around.objects.insert(object.reference(), object.into());
        self.step(Vec::new())
    }

    pub fn remove(&mut self, object: &Object) -> &mut Self {
        self.around.objects.remove(&object.reference());
        self.step(Vec::new())
    }

    pub fn announce(&mut self, workloads: &[&Object]) -> &mut Self {
        self.input(Input::Announced(workloads.iter().map(|it| workload::trim(it).unwrap().into()).collect()))
    }

    pub fn input(&mut self, input: Input) -> &mut Self {
        self.step(vec![input])
    }

    /// Lets time pass. The machine is stepped only when it has asked to be.
    pub fn pass(&mut self, time: f64) -> &mut Self {
        self.until(self.now + seconds(time))
    }

    pub fn until(&mut self, moment: Duration) -> &mut Self {
        while self.conclusion.is_none() && self.wake <= moment {
            self.now = self.wake;
            self.step(Vec::new());
        }
        if self.conclusion.is_none() {
            self.now = moment;
        }
        self
    }

    /// How it ends if nothing more happens, and at which second.
    pub fn finish(&mut self) -> (End, f64) {
        self.pass(4000.0);
        (self.end().unwrap(), self.now.as_secs_f64())
    }

    pub fn end(&self) -> Option<End> {
        self.conclusion.as_ref().map(|conclusion| conclusion.end)
    }

    pub fn conclusion(&self) -> &Conclusion {
        self.conclusion.as_ref().unwrap()
    }

    pub fn goal(&self) -> &Goal {
        self.machine.goal()
    }

    #[track_caller]
    pub fn assert_waiting(&mut self) -> &mut Self {
        assert_eq!(self.end(), None, "{:?}", self.conclusion);
        self
    }

    #[track_caller]
    pub fn assert_ready(&mut self) -> &mut Self {
        assert_eq!(self.end(), Some(End::Ready), "{:?}", self.messages);
        self
    }

    /// The current status line.
    pub fn line(&self) -> &str {
        self.lines().last().copied().unwrap_or_default()
    }

    pub fn lines(&self) -> Vec<&str> {
        self.messages
            .iter()
            .filter_map(|it| if let Notice::Status(text) = it { Some(text.as_str()) } else { None })
            .collect()
    }

    pub fn notes(&self) -> Vec<&str> {
        self.messages
            .iter()
            .filter_map(|it| if let Notice::Info(text) = it { Some(text.as_str()) } else { None })
            .collect()
    }

    pub fn warnings(&self) -> Vec<&str> {
        self.messages
            .iter()
            .filter_map(|it| if let Notice::Warning(text) = it { Some(text.as_str()) } else { None })
            .collect()
    }

    /// The error that the user would see.
    pub fn error(&self) -> String {
        Report::new(self.goal(), self.conclusion()).text()
    }

    /// Answers at once what the machine asks for, until it asks for nothing new.
    fn step(&mut self, mut inputs: Vec<Input>) -> &mut Self {
        while self.conclusion.is_none() {
            inputs.extend(self.needs.iter().map(|need| Input::View(need.clone(), self.around.view(need))));
            let step = self.machine.step(self.now, inputs.drain(..));
            self.messages.extend(step.messages);
            match step.next {
                Next::Done(conclusion) => self.conclusion = Some(conclusion),
                Next::Wait { needs, confirm, wake } => {
                    assert!(wake > self.now, "the driver would spin");
                    self.wake = wake;
                    self.asked.extend(needs.iter().map(|need| need.gvk.kind.clone()));
                    if confirm && !self.around.hanging.contains(&self.machine.seen().subject().kind()) {
                        inputs.push(Input::Confirmed(Some(ObjectEvent::Read(self.live.clone()))));
                    } else if needs == self.needs {
                        break;
                    }
                    self.needs = needs;
                }
            }
        }
        self
    }
}
