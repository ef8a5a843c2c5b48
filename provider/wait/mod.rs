//! Drives waits: subscribes to what a machine needs, steps it, and reports.

mod announcements;
mod copies;
mod definitions;
mod driver;
mod follow;
mod get;
mod leftovers;
mod listeners;
mod namespace_content;
mod operations;
mod unawaited;

use std::{
    collections::HashSet,
    sync::{Arc, atomic::AtomicBool},
    time::Duration,
};

pub use announcements::Announcement;
use announcements::Announcements;
pub use copies::Copies;
use definitions::Definitions;
use driver::Driver;
pub use get::get_limit;
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use crate::{
    cluster::{
        Cluster,
        cache::{Cache, unpack},
    },
    diagnosis::{self, Causes, Excerpt, Report},
    object::{Gvk, Object, ObjectRef},
    pod_logs::{self, Saved},
    readiness::{self, Conclusion, Definition, End, Goal, Machine, Notice, Until},
    register::{SharedSecrets, Unheard},
    secrets::Outgoing,
    settings::WaitSettings,
};

/// How long reading logs may take. With the machine's last look, a cancelled wait stays within a second.
const LOGS: Duration = Duration::from_secs(5);
const LOGS_ON_CANCEL: Duration = Duration::from_millis(400);

/// The last copy of the object, either way.
pub type Outcome = Result<Object, Box<Incomplete>>;

#[derive(Debug)]
pub struct Incomplete {
    pub end: End,
    pub object: Object,
    /// For a partial failure. The engine prints and stores them, so they hold no logs.
    pub reasons: Vec<String>,
    /// To show beside the reasons.
    pub logs: Option<String>,
    /// To show in place of both.
    pub text: String,
    /// The parts of all these.
    pub report: Report,
    /// A single look has found ordinary work in progress, and not ill health.
    pub is_under_way: bool,
    pub is_crashing: bool,
    /// Worth a warning even if nobody waits for it.
    pub is_failing: bool,
}

impl Incomplete {
    fn new(goal: &Goal, conclusion: Conclusion, report: Report) -> Box<Self> {
        Box::new(Self {
            end: conclusion.end,
            is_under_way: readiness::is_under_way(goal, &conclusion),
            is_crashing: crate::revision::ready::is_crashing(goal, &conclusion),
            is_failing: readiness::is_failing(&conclusion),
            object: unpack(conclusion.seen.into_subject()),
            reasons: report.reasons(),
            logs: report.logs(),
            text: report.text(),
            report,
        })
    }
}

/// Where a wait's messages go. They are masked as they leave the process.
pub type Say<'a> = &'a (dyn Fn(Notice) + Sync);

/// Whom a wait is for.
#[derive(Clone, Copy)]
pub struct Audience<'a> {
    pub cancel: &'a CancellationToken,
    pub say: Say<'a>,
}

/// All the waits of one provider. It makes no request until one needs it.
#[derive(Clone)]
pub struct Waiter(Arc<Shared>);

struct Shared {
    cluster: Cluster,
    settings: WaitSettings,
    /// `None` outside a run.
    shared_secrets: Option<Arc<SharedSecrets>>,
    cache: Cache,
    definitions: Definitions,
    announcements: Arc<Announcements>,
    warned_of_polling: AtomicBool,
    /// The UIDs of the Jobs and Pods whose logs have been followed.
    followed: Mutex<HashSet<String>>,
}

impl Waiter {
    pub fn new(cluster: Cluster, settings: WaitSettings, shared_secrets: Option<Arc<SharedSecrets>>) -> Self {
        let cache = Cache::new(cluster.clone());
        Self(Arc::new(Shared {
            cluster,
            settings,
            shared_secrets,
            cache,
            definitions: Definitions::default(),
            announcements: Arc::default(),
            warned_of_polling: false.into(),
            followed: Mutex::default(),
        }))
    }

    /// To call before a write or a deletion, and to hold until its wait ends. A Service then knows that Pods are on
    /// their way, and the wait misses nothing that a running watch tells between the request and its reply.
    pub fn announce(&self, object: &Object) -> Announcement {
        self.0.announcements.add(object, self.0.cache.watch_object(&object.reference()))
    }

    /// What a custom kind's CRD says of waiting. A built-in kind costs no request.
    pub async fn definition(&self, gvk: &Gvk) -> Definition {
        self.0.definitions.of(&self.0.cluster, gvk).await
    }

    /// What an object's annotations and the settings ask to wait for. A malformed `waitFor` gives way to the rule of
    /// the kind, or else the generic one.
    pub async fn goal(&self, manifest: &Object, object: Object, timeout: Duration) -> Option<Goal> {
        let object = Arc::new(object);
        let chosen = self.choose(manifest, object.clone(), timeout, &CancellationToken::new()).await;
        chosen.unwrap_or_else(|_| Some(Goal::new(object, Until::Ready, timeout, self.0.cluster.now())))
    }

    pub fn copies(&self, object: &ObjectRef) -> Copies {
        let mut watch = self.0.cache.watch_object(object);
        watch.follow(&Object::identifying(object));
        Copies(watch)
    }

    /// The one way into a wait, or into a single look.
    pub async fn run(&self, machine: Machine, audience: Audience<'_>) -> Outcome {
        let ended = Driver::new(&self.0, machine, audience.say).run(audience.cancel).await;
        self.outcome(ended, audience.cancel).await
    }

    /// A single look that also tries the target ports of a ready Service. That connects to a Pod, so it must be asked for.
    pub async fn explain(&self, goal: Goal, say: Say<'_>) -> Outcome {
        let cancel = CancellationToken::new();
        let ended = Driver::new(&self.0, Machine::single_look(goal, &Causes), say).run(&cancel).await;
        let (goal, conclusion, _) = &ended;
        if conclusion.end == End::Ready {
            let checks = diagnosis::port_checks(goal, &conclusion.seen);
            let namespace = conclusion.seen.subject().namespace().unwrap_or_default();
            listeners::closed_ports(&self.0.cluster, namespace, &checks).await.iter().for_each(|it| say(it.notice()));
        }
        self.outcome(ended, &cancel).await
    }

    async fn outcome(
        &self,
        (goal, conclusion, saved): (Goal, Conclusion, Saved),
        cancel: &CancellationToken,
    ) -> Outcome {
        if conclusion.end == End::Ready {
            // The goal may share the object, which would then have to be copied.
            drop(goal);
            return Ok(unpack(conclusion.seen.into_subject()));
        }
        let mut report = Report::new(&goal, &conclusion);
        if follow::shows_logs(conclusion.seen.subject(), self.0.settings) {
            let patiently = Box::pin(self.add_logs(&mut report, &saved, LOGS));
            if cancel.run_until_cancelled(patiently).await.is_none() {
                Box::pin(self.add_logs(&mut report, &saved, LOGS_ON_CANCEL)).await;
            }
            report.name_settings(&goal, &conclusion.seen);
        }
        Err(Incomplete::new(&goal, conclusion, report))
    }

    /// A container can print a secret that another provider has met at any time before its log was read.
    async fn add_logs(&self, report: &mut Report, saved: &Saved, budget: Duration) {
        let (cluster, secrets) = (&self.0.cluster, self.0.cluster.secrets());
        pod_logs::add_logs(cluster, report, saved, secrets, budget).await;
        let Some(shared) = &self.0.shared_secrets else { return };
        let logs = report.shown_mut().filter_map(|cause| cause.log.as_mut());
        let logs: Vec<_> = logs.filter(|log| matches!(log, Excerpt::Lines(_))).collect();
        if logs.is_empty() {
            return;
        }
        let texts =
            logs.iter().filter_map(|log| if let Excerpt::Lines(lines) = log { Some(lines.join("\n")) } else { None });
        let outgoing = Outgoing::texts(texts);
        let fetched = tokio::time::timeout(budget, shared.fetch(|| outgoing)).await.unwrap_or(Err(Unheard));
        for log in logs {
            match (&fetched, &mut *log) {
                (Ok(()), Excerpt::Lines(lines)) => {
                    *lines = secrets.mask_foreign(&lines.join("\n")).lines().map(str::to_owned).collect();
                }
                _ => *log = Excerpt::Withheld(Unheard.to_string()),
            }
        }
    }
}
