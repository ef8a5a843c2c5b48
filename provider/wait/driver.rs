//! The I/O of one wait. It never sleeps: it selects on a change, the machine's next wake time and cancellation.

use std::{
    collections::{BTreeMap, BTreeSet},
    future::pending,
    sync::{Arc, atomic::Ordering},
};

use futures::{FutureExt, future::BoxFuture, future::select_all};
use tokio::time::{Instant, sleep_until};
use tokio_util::sync::CancellationToken;

use super::{Say, Shared, announcements::Workloads, follow::shows_logs, leftovers::Leftovers};
use crate::{
    cluster::{
        Error,
        cache::{ObjectWatch, Subscription},
    },
    diagnosis,
    pod_logs::Saved,
    property::value::each_scalar,
    readiness::{Conclusion, Finding, Goal, Input, Level, Machine, Need, Next, Notice, ObjectEvent, Snapshot},
    secrets::Redactor,
    terminal::one_line,
};

pub(super) struct Driver<'a> {
    shared: &'a Shared,
    say: Say<'a>,
    machine: Machine,
    started: Instant,
    watch: Option<ObjectWatch>,
    subscriptions: BTreeMap<Need, Subscription>,
    /// Only if the rule reads them.
    workloads: Option<Workloads>,
    confirmation: Option<BoxFuture<'a, Input>>,
    leftovers: Leftovers<'a>,
    logs: Saved,
}

impl<'a> Driver<'a> {
    pub fn new(shared: &'a Shared, machine: Machine, say: Say<'a>) -> Self {
        let workloads = machine.goal().reads_announcements().then(|| shared.announcements.workloads());
        Self {
            shared,
            say,
            machine,
            started: Instant::now(),
            watch: None,
            subscriptions: BTreeMap::new(),
            workloads,
            confirmation: None,
            leftovers: Leftovers::default(),
            logs: Saved::default(),
        }
    }

    pub async fn run(mut self, cancel: &CancellationToken) -> (Goal, Conclusion, Saved) {
        // A single look can end on its first step, since the machine does not know that this listing is due.
        if self.leftovers.ask(&self.shared.cluster, &self.machine) {
            self.leftovers.listed().await;
        }
        let (mut event, mut is_cancelled) = (None, false);
        loop {
            let wake = match self.step(event) {
                Next::Done(conclusion) => return (self.machine.goal().clone(), *conclusion, self.logs),
                Next::Wait { needs, confirm, wake } => {
                    self.provide(&needs, confirm);
                    self.started + wake
                }
            };
            event = tokio::select! {
                () = cancel.cancelled(), if !is_cancelled => Some(Input::Cancel),
                () = sleep_until(wake) => None,
                event = self.change() => event,
            };
            is_cancelled |= matches!(event, Some(Input::Cancel));
        }
    }

    /// Steps on all that has arrived. Each state of the subject gets a step of its own, so that none is skipped.
    fn step(&mut self, event: Option<Input>) -> Next {
        let updates = self.watch.as_ref().map(ObjectWatch::updates).unwrap_or_default();
        if let Some(refusal) = updates.polled.filter(|_| !self.shared.warned_of_polling.swap(true, Ordering::Relaxed)) {
            self.tell(Notice::Warning(format!(
                "Waits will poll, which is slower, because watching is refused: {refusal}"
            )));
        }
        let related = self.subscriptions.iter().filter_map(|(need, it)| Some((need, it.error()?)));
        let unreadable = unreadable(updates.error, related);
        let interrupted = self.subscriptions.iter().filter(|(_, it)| it.is_interrupted()).map(|(need, _)| need.clone());
        let mut inputs = vec![
            Input::Interrupted { subject: updates.interrupted, needs: interrupted.collect() },
            Input::Findings(unreadable.into_iter().chain(self.leftovers.found.iter().cloned()).collect()),
        ];
        inputs
            .extend(self.subscriptions.iter_mut().filter_map(|(need, it)| Some(Input::View(need.clone(), it.news()?))));
        if let Some(workloads) = &mut self.workloads {
            inputs.push(Input::Announced(workloads.borrow_and_update().values().cloned().collect()));
        }

        let secrets = self.shared.cluster.secrets();
        let mut one_by_one = updates.events.into_iter().map(Input::Subject).chain(event).peekable();
        loop {
            let step = self.machine.step(self.started.elapsed(), inputs.drain(..).chain(one_by_one.next()));
            match &step.next {
                Next::Done(conclusion) => note_foreign(secrets, &conclusion.seen),
                Next::Wait { .. } if !step.messages.is_empty() => note_foreign(secrets, self.machine.seen()),
                Next::Wait { .. } => {}
            }
            step.messages.into_iter().for_each(|message| self.tell(message));
            match step.next {
                // The machine forgets what it no longer needs, and a later step may need it again.
                Next::Wait { needs, .. } if one_by_one.peek().is_some() => self.unsubscribe_all_but(&needs),
                next => return next,
            }
        }
    }

    fn provide(&mut self, needs: &BTreeSet<Need>, confirm: bool) {
        let (shared, is_closing) = (self.shared, self.machine.is_closing());
        self.unsubscribe_all_but(needs);
        for need in needs {
            if !self.subscriptions.contains_key(need) {
                self.subscriptions.insert(need.clone(), shared.cache.subscribe(&served(need, is_closing)));
            }
        }
        let subject = self.machine.seen().subject();
        if self.watch.is_none() && !is_closing {
            let reference = subject.reference();
            let watch =
                shared.announcements.take_watch(&reference).unwrap_or_else(|| shared.cache.watch_object(&reference));
            self.watch.insert(watch).follow(subject);
        }
        if confirm && self.confirmation.is_none() {
            let reference = subject.reference();
            let read = async move {
                let found = shared.cluster.get(&reference).await;
                Input::Confirmed(found.ok().map(|found| ObjectEvent::Read(found.map(Arc::new))))
            };
            self.confirmation = Some(read.boxed());
        }
        self.leftovers.ask(&shared.cluster, &self.machine);
        if shows_logs(self.machine.seen().subject(), shared.settings) {
            for (source, edition) in diagnosis::logs_at_risk(self.machine.goal(), self.machine.seen()) {
                self.logs.save(&shared.cluster, source, edition, shared.cluster.secrets());
            }
        }
    }

    fn unsubscribe_all_but(&mut self, needs: &BTreeSet<Need>) {
        self.subscriptions.retain(|need, _| needs.contains(need));
    }

    /// Returns when anything may have changed, with the input if it is not one that `step` collects itself.
    async fn change(&mut self) -> Option<Input> {
        let mut views: Vec<_> = self.subscriptions.values_mut().map(|it| it.changed().boxed()).collect();
        views.push(pending().boxed());
        tokio::select! {
            _ = select_all(views) => {}
            () = or_never(self.watch.as_ref().map(ObjectWatch::changed)) => {}
            _ = or_never(self.workloads.as_mut().map(Workloads::changed)) => {}
            () = self.leftovers.listed() => {}
            confirmed = or_never(self.confirmation.as_mut()) => {
                self.confirmation = None;
                return Some(confirmed);
            }
        }
        None
    }

    fn tell(&self, message: Notice) {
        (self.say)(message.map(one_line));
    }
}

/// Findings quote what controllers have said in Events and in statuses.
fn note_foreign(secrets: &Redactor, seen: &Snapshot) {
    if secrets.has_short() {
        let related = seen.views().keys().flat_map(|need| seen.objects(need));
        for object in related.chain([seen.subject()]) {
            let said = [object.at("/status"), object.at("/message")].into_iter().flatten();
            let mut note = |key: &str, text: &str| {
                if key == "message" || text.contains(' ') {
                    secrets.note_foreign(text);
                }
            };
            said.for_each(|value| each_scalar(value, &mut note));
        }
    }
}

/// A wait that is about to end reads once, and starts no watch.
fn served(need: &Need, is_closing: bool) -> Need {
    Need { watched: need.watched && !is_closing, ..need.clone() }
}

/// One finding at most: when the cluster is down, every read fails alike.
fn unreadable<'a>(subject: Option<Error>, mut related: impl Iterator<Item = (&'a Need, Error)>) -> Option<Finding> {
    let cause = subject.map(|error| format!("it cannot be read: {error}")).or_else(|| {
        let (need, error) = related.next()?;
        Some(format!("the {} objects that it depends on cannot be read: {error}", need.gvk.kind))
    });
    Some(Finding::new(Level::Warning, cause?))
}

async fn or_never<F: Future>(future: Option<F>) -> F::Output {
    match future {
        Some(future) => future.await,
        None => pending().await,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::readiness::Filter;

    fn pods() -> Need {
        Need::new("v1", "Pod", Some("shop"), Filter::All)
    }

    #[test]
    fn a_watch_is_started_only_for_a_wait_that_goes_on() {
        let watched = [(pods(), false), (pods(), true), (pods().once(), false)].map(|it| served(&it.0, it.1).watched);
        assert_eq!(watched, [true, false, false]);
    }

    #[test]
    fn a_failed_read_of_the_object_itself_comes_before_that_of_others() {
        let (pods, error) = (pods(), || Error::Reply("cut short".into()));
        let cause = |subject| unreadable(subject, [(&pods, error())].into_iter()).unwrap().cause;
        assert!(cause(Some(error())).starts_with("it cannot be read: "));
        assert!(cause(None).starts_with("the Pod objects that it depends on cannot be read: "));
        assert_eq!(unreadable(None, [].into_iter()), None);
    }
}
