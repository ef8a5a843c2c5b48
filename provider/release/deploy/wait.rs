//! Waits for many objects, with one status line: first for what Helm waits for, and then briefly for our own rules.

use std::{collections::BTreeMap, time::Duration};

use futures::{FutureExt, future::join_all};
use parking_lot::Mutex;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use crate::{
    diagnosis::Causes,
    helm::Options,
    object::{Object, ObjectRef},
    readiness::{self, End, Goal, Machine, Notice, Until, liveness},
    release::{Error, history::storage::Storage},
    revision::{ready, record},
    wait::{Audience, Incomplete, Outcome},
};

/// What Helm has accepted gets this long to show that it stays up, or to get its address.
const GRACE: Duration = Duration::from_secs(10);

/// The status line, such as `7/9 objects ready | waiting for Deployment worker: …`.
struct Progress<'a> {
    storage: &'a Storage<'a>,
    stage: Stage,
    whole: usize,
    /// It only grows, so that the count never goes backwards.
    done: Mutex<usize>,
    /// Services come last, since they only wait for the others.
    waiting: Mutex<BTreeMap<(bool, ObjectRef), String>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    Hook,
    AsHelm,
    Settling,
    Deleting,
}

/// It ends early if an object has failed for good.
pub async fn as_helm(storage: &Storage<'_>, written: Vec<Object>, options: &Options) -> Result<(), Error> {
    let awaited = written.into_iter().filter(|it| is_awaited(it, options) && !it.is_terminating());
    let goals: Vec<_> = awaited.filter_map(|it| goal(storage, it, false, options.timeout)).collect();
    let (progress, stop) = (&Progress::new(storage, Stage::AsHelm, goals.len()), &storage.call.cancel.child_token());
    let wait = |(reference, goal)| async move {
        let incomplete = progress.wait(reference, goal, stop, false).await.err()?;
        match incomplete.end {
            // Such a Job goes by itself when it is done.
            End::Deleted if incomplete.object.gvk().is("batch", "Job") => return None,
            End::Cancelled if !storage.call.cancel.is_cancelled() => return look_at(storage, incomplete.object).await,
            End::Failed | End::Deleted => stop.cancel(),
            _ => {}
        }
        Some(incomplete)
    };
    unready(storage, join_all(goals.into_iter().map(wait)).await, options.timeout)
}

/// `precedes` are the objects that are written only after it.
pub async fn for_hook(
    storage: &Storage<'_>,
    live: Object,
    event: &str,
    precedes: &[ObjectRef],
    timeout: Duration,
) -> Result<(), Error> {
    let Some((reference, mut goal)) = goal(storage, live, true, timeout) else { return Ok(()) };
    goal.precedes = precedes.to_vec();
    let outcome = Progress::new(storage, Stage::Hook, 1).wait(reference, goal, &storage.call.cancel, false).await;
    let Some(incomplete) = outcome.err().filter(|it| it.end != End::Deleted) else { return Ok(()) };
    let cause = match incomplete.end {
        End::TimedOut => format!("a {event} hook timed out after {}s", timeout.as_secs()),
        _ => format!("a {event} hook failed"),
    };
    Err(Error::Unready { cause, reasons: explain(storage, *incomplete) })
}

/// What Helm has accepted passes, with a warning, unless a container crashes or the user has asked for more. Those get
/// the `rest` of the timeout.
pub async fn by_own_rules(
    storage: &Storage<'_>,
    [before, manifests]: [&[Object]; 2],
    options: &Options,
    rest: Duration,
) -> Result<(), Error> {
    let awaited: Vec<_> = manifests.iter().filter(|it| is_awaited(it, options) && !it.name().is_empty()).collect();
    let progress = &Progress::new(storage, Stage::Settling, awaited.len());
    let (waiter, began) = (storage.provider.waiter()?, Instant::now());
    let reporter = &storage.call.reporter;
    // A kind without a rule is here only because something, perhaps its CRD, asks for a wait.
    let is_strict = |it: &Object| !readiness::has_rule(it) || ready::asks_for_more(it, storage.provider.settings.wait);
    let wait = async |manifest: &Object| {
        let reference = record::reference(manifest, storage.namespace);
        let goal = async |live, timeout| {
            let earlier = before.iter().find(|it| record::reference(it, storage.namespace).is_same(&reference));
            Some(waiter.goal(manifest, live, timeout).await?.proving(liveness::new_probes(earlier, manifest)))
        };
        let wait = async |live, timeout| {
            progress.wait(reference.clone(), goal(live, timeout).await?, &storage.call.cancel, true).await.err()
        };
        let Some(sketch) = goal(manifest.clone(), GRACE).await else { return Ok(None) };
        let grace = (GRACE + liveness::longest_hold(&sketch, manifest)).min(options.timeout);
        let live = match storage.cluster.get(&reference).await {
            Ok(Some(live)) => live,
            // One that has come and gone, as a Job may, leaves nothing to wait for.
            Ok(None) => return Ok(None),
            Err(error) if is_strict(manifest) => return Err(Error::Unread(reference.to_string(), error)),
            Err(error) => {
                reporter.warn(format!("cannot tell whether {reference} is ready: {error}"));
                return Ok(None);
            }
        };
        for problem in readiness::check_annotations(&live) {
            let instead = if problem.fatal { "; the rule of its kind is used instead" } else { "" };
            reporter.warn(format!("{}: {}{instead}", progress.label(&reference), problem.message));
        }
        let is_strict = is_strict(&live);
        let mut unready = wait(live, if is_strict { rest.max(grace) } else { grace }).await;
        // A crash can heal, as when a database is late.
        if let Some(incomplete) = &unready
            && (incomplete.end, is_strict, incomplete.is_crashing) == (End::TimedOut, false, true)
            && let Some(rest) = rest.checked_sub(began.elapsed())
        {
            unready = wait(incomplete.object.clone(), rest).await;
        }
        if let Some(incomplete) = unready.take_if(|it| !is_strict && !it.is_crashing && it.end != End::Cancelled) {
            reporter.warn(format!(
                "{}\n  The release succeeds, because Helm does not wait for this. Set awaitAll on the provider to wait for \
                 it, or give the object pulumi.com/skipAwait to say nothing.",
                incomplete.text
            ));
        }
        Ok(unready)
    };
    let mut waits = Vec::new();
    for manifest in awaited {
        waits.push(wait(manifest).inspect(|_| progress.count_one()));
    }
    unready(storage, join_all(waits).await.into_iter().collect::<Result<_, _>>()?, options.timeout)
}

/// Fails with what holds each one up.
pub async fn until_gone(storage: &Storage<'_>, deleting: Vec<Object>, timeout: Duration) -> Result<(), Error> {
    let progress = &Progress::new(storage, Stage::Deleting, deleting.len());
    let wait = |it: Object| {
        progress.wait(
            it.reference(),
            Goal::new(it, Until::Gone, timeout, storage.cluster.now()),
            &storage.call.cancel,
            false,
        )
    };
    let left: Vec<_> =
        join_all(deleting.into_iter().map(wait)).await.into_iter().filter_map(|it| Some(it.err()?.text)).collect();
    if left.is_empty() { Ok(()) } else { Err(Error::Lingering { id: storage.id.clone(), causes: left.join("\n") }) }
}

pub fn is_awaited(object: &Object, options: &Options) -> bool {
    options.wait && (options.wait_for_jobs || !object.gvk().is("batch", "Job"))
}

fn goal(storage: &Storage<'_>, live: Object, is_hook: bool, timeout: Duration) -> Option<(ObjectRef, Goal)> {
    Some((
        live.reference(),
        ready::goal(live, is_hook, timeout, storage.provider.settings.wait, storage.cluster.now())?,
    ))
}

/// For one whose wait was ended by the failure of another.
async fn look_at(storage: &Storage<'_>, live: Object) -> Option<Box<Incomplete>> {
    let (_, goal) = goal(storage, live, false, Duration::ZERO)?;
    let audience = Audience { cancel: &storage.call.cancel, say: &|_| () };
    storage.provider.waiter().ok()?.run(Machine::single_look(goal, &Causes), audience).await.err()
}

fn unready(storage: &Storage<'_>, outcomes: Vec<Option<Box<Incomplete>>>, timeout: Duration) -> Result<(), Error> {
    let unready: Vec<_> = outcomes.into_iter().flatten().collect();
    let mut cause = match unready.len() {
        0 => return Ok(()),
        1 => "1 object is not ready".to_owned(),
        count => format!("{count} objects are not ready"),
    };
    if unready.iter().all(|it| it.end == End::TimedOut) {
        cause = format!("timed out after {}s, and {cause}", timeout.as_secs());
    }
    Err(Error::Unready { cause, reasons: unready.into_iter().flat_map(|it| explain(storage, *it)).collect() })
}

/// Shows the logs, and returns the reasons, which are stored.
fn explain(storage: &Storage<'_>, Incomplete { logs, mut reasons, object, .. }: Incomplete) -> Vec<String> {
    logs.iter().for_each(|logs| storage.call.reporter.error(logs));
    reasons.iter_mut().for_each(|reason| *reason += &storage.note_on_old_pods(&object));
    reasons
}

impl<'a> Progress<'a> {
    fn new(storage: &'a Storage<'a>, stage: Stage, whole: usize) -> Self {
        Self { storage, stage, whole, done: Mutex::new(0), waiting: Mutex::default() }
    }

    fn label(&self, object: &ObjectRef) -> String {
        format!("{}{} {}", if self.stage == Stage::Hook { "hook " } else { "" }, object.gvk.kind, object.name)
    }

    async fn wait(&self, object: ObjectRef, goal: Goal, cancel: &CancellationToken, warns: bool) -> Outcome {
        let key = (object.gvk.is("", "Service"), object);
        let say = |notice| match notice {
            Notice::Status(line) if !line.is_empty() => {
                self.waiting.lock().insert(key.clone(), line);
                self.show();
            }
            Notice::Warning(text) if warns => {
                self.storage.call.reporter.warn(format!("{}: {text}", self.label(&key.1)))
            }
            _ => {}
        };
        let Ok(waiter) = self.storage.provider.waiter() else { return Ok(Object::default()) };
        let outcome = waiter.run_following(self.storage.call, goal, Audience { cancel, say: &say }).await;
        // An object that settles may be waited for twice, or not at all, so its caller counts it.
        *self.done.lock() += usize::from(outcome.is_ok() && self.stage != Stage::Settling);
        self.waiting.lock().remove(&key);
        self.show();
        outcome
    }

    fn count_one(&self) {
        *self.done.lock() += 1;
        self.show();
    }

    fn show(&self) {
        // Held until the line is sent, so that no older count can follow a newer one.
        let (done, waiting, reporter) = (self.done.lock(), self.waiting.lock(), &self.storage.call.reporter);
        let Some(((_, object), line)) = waiting.first_key_value() else { return reporter.clear_status() };
        let (label, whole) = (self.label(object), self.whole);
        let left = whole.saturating_sub(*done);
        reporter.status(match self.stage {
            Stage::Hook => format!("{line} ({label})"),
            Stage::AsHelm => format!("{done}/{whole} objects ready | waiting for {label}: {line}"),
            Stage::Settling => format!("{left} left to settle | waiting for {label}: {line}"),
            Stage::Deleting => format!("{left} left to delete | waiting for {label}: {line}"),
        });
    }
}
