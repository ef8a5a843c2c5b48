//! Follows the objects and hooks of a revision with the await engine, while Helm works and after it.

use std::time::Duration;

use futures::future::join_all;
use tokio::{
    sync::OnceCell,
    time::{Instant, sleep},
};
use tokio_util::sync::CancellationToken;

use super::{
    awaited::{self, Awaited, Seen, Unready, generation},
    plan::Plan,
    storage::Storage,
};
use crate::{
    call::Call,
    diagnosis::Causes,
    object::Object,
    process,
    readiness::{self, End, Machine, Notice},
    revision::{hook, ready, record::Record},
    wait::{Audience, Incomplete, Outcome, Waiter},
};

/// Helm tells nobody when it has rendered the chart. Most small releases are done by then, and start no watch.
const RECORD_POLL: Duration = Duration::from_secs(1);
/// What Helm has accepted gets this long to show that it stays up, or to get its address.
const GRACE: Duration = Duration::from_secs(10);

pub struct Progress<'a> {
    call: &'a Call,
    storage: &'a Storage<'a>,
    waiter: &'a Waiter,
    plan: &'a Plan,
    awaited: OnceCell<Vec<Awaited>>,
}

impl<'a> Progress<'a> {
    pub fn new(call: &'a Call, storage: &'a Storage<'a>, waiter: &'a Waiter, plan: &'a Plan) -> Self {
        Self { call, storage, waiter, plan, awaited: OnceCell::new() }
    }

    /// Keeps the status line up to date until it is dropped. It fires `give_up` if Helm is waiting in vain.
    pub async fn follow<T>(&self, give_up: &CancellationToken) -> T {
        let awaited = loop {
            sleep(RECORD_POLL).await;
            if let Ok(Some(stored)) = self.storage.revision(self.plan.revision).await
                && self.plan.labels.made(&stored) != Some(false)
            {
                break self.awaited(&stored).await;
            }
        };
        self.show();
        join_all(awaited.iter().map(|it| self.follow_one(it, give_up))).await;
        std::future::pending().await
    }

    /// After Helm has succeeded. Returns what makes the release fail all the same.
    pub async fn finish(&self, stored: &Record, rest: Duration) -> Vec<Unready> {
        let objects: Vec<_> = self.awaited(stored).await.iter().filter(|it| !it.is_hook()).collect();
        objects.iter().for_each(|it| it.seen().waiting = None);
        join_all(objects.into_iter().map(|it| self.finish_one(it, rest))).await.into_iter().flatten().collect()
    }

    /// After Helm has failed, or was stopped: the hook that failed, or else the objects that it waited for in vain.
    pub async fn diagnose(&self, stored: &Record, error: &process::Error) -> Vec<Unready> {
        let awaited = self.awaited(stored).await;
        if let Some(event) = self.plan.action.failed_event(error) {
            for hook in awaited.iter().filter(|it| it.events.contains(&event)) {
                if let Some(unready) = self.look_at(hook).await {
                    return vec![unready];
                }
            }
        } else if error.is_failed_wait() || matches!(error, process::Error::Cancelled) {
            let objects = awaited.iter().filter(|it| !it.is_hook());
            return join_all(objects.map(|it| self.look_at(it))).await.into_iter().flatten().collect();
        }
        Vec::new()
    }

    /// The hooks in the order in which they run, and then the objects.
    async fn awaited(&self, stored: &Record) -> &[Awaited] {
        let (options, namespace) = (&self.plan.options, self.storage.namespace);
        let select = || async move {
            let mut hooks: Vec<_> =
                stored.hooks.iter().filter(|it| hook::runs_to_completion(it) && !options.no_hooks).collect();
            hooks.sort_by_key(|it| hook::turn(it));
            let events =
                |it: &Object| self.plan.action.events().into_iter().filter(|event| hook::runs_on(it, event)).collect();
            let hooks = hooks.into_iter().map(|it| Awaited::new(it, namespace, events(it))).filter(Awaited::is_hook);
            let mut all: Vec<_> = hooks.collect();
            for object in &stored.objects {
                if options.wait
                    && (options.wait_for_jobs || !object.gvk().is("batch", "Job"))
                    && self.waiter.goal(object, object.clone(), options.timeout).await.is_some()
                {
                    all.push(Awaited::new(object, namespace, Vec::new()));
                }
            }
            all
        };
        self.awaited.get_or_init(select).await
    }

    async fn follow_one(&self, awaited: &Awaited, give_up: &CancellationToken) {
        let (mut copies, mut judged) = (self.waiter.copies(&awaited.reference), None);
        loop {
            let live = copies.next().await;
            if judged.replace(generation(&live)) == Some(generation(&live)) {
                continue;
            }
            *awaited.seen() = Seen::default();
            match self.wait(awaited, live, self.plan.options.timeout, false).await {
                // Helm deletes a hook that has succeeded, if its policy says so, as fast as we can look.
                Err(incomplete) if incomplete.end == End::Deleted => {}
                Err(incomplete) => {
                    if self.is_in_vain(awaited, &incomplete) {
                        give_up.cancel();
                    }
                    awaited.seen().failure = Some(incomplete);
                }
                Ok(_) => awaited.seen().is_ready = true,
            }
            self.show();
        }
    }

    fn is_in_vain(&self, awaited: &Awaited, Incomplete { end, object, .. }: &Incomplete) -> bool {
        // Helm may be about to mend one that had failed before.
        let is_new = self.plan.earlier.as_ref().is_some_and(|earlier| !earlier.contains(&generation(object)));
        // A release's timeout may be longer than a Deployment's own deadline, and Helm waits it out.
        let is_slow = object.conditions().any(|condition| condition.reason == "ProgressDeadlineExceeded");
        let counts = ready::is_held_up_by(object) || self.asks_for_more(object);
        // Helm notices a failed hook by itself.
        *end == End::Failed && is_new && !is_slow && counts && !awaited.is_hook()
    }

    /// What Helm has accepted passes, with a warning, unless a container crashes or the user has asked for more.
    async fn finish_one(&self, awaited: &Awaited, rest: Duration) -> Option<Unready> {
        let (began, grace) = (Instant::now(), GRACE.min(self.plan.options.timeout));
        let live = match self.storage.cluster.get(&awaited.reference).await {
            // One that has come and gone, as a Job may, leaves nothing to wait for.
            Ok(live) => live?,
            Err(error) => {
                let text = format!("cannot tell whether {} is ready: {error}", awaited.label());
                if self.asks_for_more(&awaited.manifest) {
                    return Some(Unready::uncertain(text));
                }
                self.call.reporter.warn(text);
                return None;
            }
        };
        let is_strict = self.asks_for_more(&live);
        let mut outcome = self.wait(awaited, live, if is_strict { rest.max(grace) } else { grace }, true).await;
        // A crash can heal, as when a database is late.
        if let Err(incomplete) = &outcome
            && (incomplete.end, is_strict, incomplete.is_crashing) == (End::TimedOut, false, true)
            && let Some(rest) = rest.checked_sub(began.elapsed())
        {
            outcome = self.wait(awaited, incomplete.object.clone(), rest, true).await;
        }
        awaited.seen().is_ready = outcome.is_ok();
        self.show();
        let incomplete = outcome.err()?;
        if is_strict || incomplete.is_crashing || incomplete.end == End::Cancelled {
            return Some(incomplete.into());
        }
        self.call.reporter.warn(format!(
            "{}\n  The release succeeds, because Helm does not wait for this. Set awaitAll on the provider to wait for \
             it, or give the object pulumi.com/skipAwait to say nothing.",
            incomplete.text
        ));
        None
    }

    fn asks_for_more(&self, object: &Object) -> bool {
        // A kind without a rule is here only because something, perhaps its CRD, asks for a wait.
        !readiness::has_rule(object) || ready::asks_for_more(object, self.storage.provider.settings.wait)
    }

    /// Only a wait that `decides` can be cancelled, or leaves warnings behind.
    async fn wait(&self, awaited: &Awaited, live: Object, timeout: Duration, decides: bool) -> Outcome {
        let say = |notice| match notice {
            Notice::Status(line) if !line.is_empty() => {
                *awaited.seen() = Seen { waiting: Some(line), ..Seen::default() };
                self.show();
            }
            Notice::Warning(text) if decides => self.call.reporter.warn(format!("{}: {text}", awaited.label())),
            _ => {}
        };
        for problem in readiness::check_annotations(&live) {
            let instead = if problem.fatal { "; the rule of its kind is used instead" } else { "" };
            say(Notice::Warning(format!("{}{instead}", problem.message)));
        }
        let cancel = if decides { self.call.cancel.clone() } else { CancellationToken::new() };
        let Some(goal) = self.waiter.goal(&awaited.manifest, live.clone(), timeout).await else { return Ok(live) };
        let audience = Audience { cancel: &cancel, say: &say };
        let outcome = self.waiter.run(Machine::new(goal, &Causes), audience).await;
        if outcome.as_ref().err().is_none_or(|incomplete| incomplete.end == End::Deleted) {
            awaited.seen().waiting = None;
        }
        outcome
    }

    async fn look_at(&self, awaited: &Awaited) -> Option<Unready> {
        let live = self.storage.cluster.get(&awaited.reference).await.ok().flatten();
        let Some(live) = live.filter(|live| !live.is_terminating()) else { return awaited.last_word() };
        let goal = self.waiter.goal(&awaited.manifest, live, self.plan.options.timeout).await?;
        let audience = Audience { cancel: &CancellationToken::new(), say: &|_| () };
        self.waiter.run(Machine::single_look(goal, &Causes), audience).await.err().map(Unready::from)
    }

    fn show(&self) {
        match self.awaited.get().map(|all| awaited::status_line(all)).unwrap_or_default() {
            line if line.is_empty() => self.call.reporter.clear_status(),
            line => self.call.reporter.status(line),
        }
    }
}
