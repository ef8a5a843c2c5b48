//! Runs the checks of a preview, for objects, children and the objects of Releases alike. `docs/preview.md` lists them.
//!
//! Each change is judged as it comes, by what is certain at once, and again when the engine has shown the whole plan.

pub mod calls;
mod dry_run;
mod ending;
pub mod images;
mod in_use;
mod reads;
mod review;
mod taken;

use std::{
    collections::{BTreeMap, BTreeSet, HashMap, HashSet},
    sync::Arc,
};

pub use dry_run::obstacle;
use futures::{StreamExt, stream};
use parking_lot::{Mutex, RwLock};
use reads::Reads;
pub use review::Review;
pub use taken::Stack;
use taken::Taken;

use crate::{
    call::Call,
    cluster::Cluster,
    forecast::{self, Change, Forecast, Obstacle, Planned, PlannedCluster},
    object::{Object, ObjectRef, annotation::AUTONAMED},
    property::Urn,
    register::{Previewed, Register},
    review::{Finding, Kind},
    settings::PreviewChecks,
};

/// For the objects of one Release.
const AT_ONCE: usize = 64;

/// With `previewChecks` set to `error`.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Foreseen(String);

/// What one provider has seen of the run's plan.
#[derive(Default)]
pub struct Preview {
    planned: RwLock<Planned>,
    reads: Reads,
    notes: Mutex<Notes>,
    pub review: Option<Review>,
}

#[derive(Default)]
struct Notes {
    /// By URN, as is the next.
    resources: BTreeMap<String, Vec<Subject>>,
    /// The objects that a resource has now, if it may be replaced.
    replaced: HashMap<String, Vec<ObjectRef>>,
    /// Objects that the program declares and does not change.
    settled: HashSet<ObjectRef>,
    /// Any part of the plan may be hidden, by an unknown input or by a failure.
    is_partial: bool,
    /// The namespaces of the Releases that cannot be rendered yet.
    hidden: BTreeSet<String>,
    /// The reasons that have been given for not checking something.
    unchecked: HashSet<String>,
}

/// One object that a check applies to.
#[derive(Clone)]
struct Subject {
    change: Arc<Change>,
    taken: Option<Taken>,
    /// What a dry run of the object itself has found.
    refusals: Vec<Forecast>,
    told: Vec<Forecast>,
}

/// The write that is previewed for one object.
pub struct Write<'a> {
    /// As it was last declared.
    pub before: Option<&'a Object>,
    pub object: &'a Object,
    pub live_replicas: Option<i64>,
    pub kind: WriteKind<'a>,
}

#[derive(Clone, Copy)]
pub enum WriteKind<'a> {
    /// With whether a dry run has found the name taken, if there was one, and what else it has met.
    Create(Option<bool>, Option<&'a Obstacle>),
    /// Or a create that takes an existing object over.
    Update,
    Patch,
    /// By Helm, for the release with this ID.
    Release {
        id: &'a str,
        adopts: bool,
        is_tried: bool,
        /// See [`Change::may_create`].
        may_create: Option<&'a str>,
        /// See [`Change::precedes`].
        precedes: &'a [ObjectRef],
    },
}

#[derive(Clone, Copy)]
pub struct Previewer<'a> {
    pub preview: &'a Preview,
    pub cluster: &'a Cluster,
    pub register: &'a Register,
    pub stack: &'a dyn Stack,
    pub mode: PreviewChecks,
    /// The engine shows what is said as the run ends.
    pub can_log_on_cancel: bool,
}

impl Previewer<'_> {
    pub fn may_replace(self, urn: &Urn, objects: Vec<ObjectRef>) {
        self.preview.notes.lock().replaced.insert(urn.to_string(), objects);
    }

    pub fn leaves(self, objects: &[ObjectRef]) {
        let is_read = |it: &&ObjectRef| it.gvk.group.is_empty() || it.gvk.group == "admissionregistration.k8s.io";
        self.preview.notes.lock().settled.extend(objects.iter().filter(is_read).cloned());
    }

    /// For a resource whose objects are not known. `namespace` is where they are, if that is.
    pub fn cannot_see(self, urn: &str, namespace: Option<&str>) {
        let place = namespace.map(|it| format!(" in namespace \"{it}\"")).unwrap_or_default();
        let reason = format!(
            "its objects could not be rendered, so they were not checked, and nothing{place} counts as missing"
        );
        self.preview.review.iter().for_each(|review| review.add(Finding::new(Kind::Unchecked, None, &reason).of(urn)));
        let Some(namespace) = namespace.map(str::to_owned) else { return self.see_part(urn) };
        self.preview.notes.lock().hidden.insert(namespace.clone());
        self.register.tell_previewed(urn, Previewed { hidden: Some(namespace), ..Previewed::default() });
    }

    /// For a resource that hides some of the plan, as by a failure after which later ones may never be declared.
    fn see_part(self, urn: &str) {
        if !std::mem::replace(&mut self.preview.notes.lock().is_partial, true) {
            self.register.tell_previewed(urn, Previewed { is_partial: true, ..Previewed::default() });
        }
    }

    /// `dropped` are objects that the resource has, and no longer declares. It fails only if the user has asked for that.
    pub async fn check(self, call: &Call, writes: &[Write<'_>], mut dropped: Vec<ObjectRef>) -> Result<(), Foreseen> {
        let own = self.preview.notes.lock().replaced.get(call.urn.as_str()).cloned().unwrap_or_default();
        dropped.extend(own.iter().cloned());
        if let Some(review) = &self.preview.review {
            writes.iter().for_each(|write| review.see(&call.urn, write));
        }
        let examining: Vec<_> = writes.iter().map(|write| self.examine(call, write, &own)).collect();
        let all = stream::iter(examining).buffered(AT_ONCE).collect::<Vec<_>>();
        let Some(mut subjects) = call.cancel.run_until_cancelled(all).await else { return Ok(()) };
        self.enter(&call.urn, writes, &subjects, dropped);
        let mut is_patch = writes.iter().map(|it| matches!(it.kind, WriteKind::Patch));
        subjects.retain(|it| {
            is_patch.next() == Some(false)
                && (forecast::is_checked(&it.change) || it.taken.is_some() || !it.refusals.is_empty())
        });

        // Even where nothing is said yet, this reads what the end of the run has too little time for.
        let Some(found) = call.cancel.run_until_cancelled(self.judge_all(call.urn.as_str(), &subjects, false)).await
        else {
            return Ok(());
        };
        let mut errors = Vec::new();
        if !self.can_log_on_cancel || self.mode == PreviewChecks::Error {
            for (subject, mut forecasts) in subjects.iter_mut().zip(found) {
                if !self.can_log_on_cancel && self.preview.review.is_none() {
                    self.unchecked(&forecasts).into_iter().for_each(|text| call.reporter.info(text));
                }
                forecasts.retain(|it| !it.is_unchecked());
                for forecast in &forecasts {
                    match self.mode {
                        PreviewChecks::Error if forecast.is_sure() => errors.push(forecast.to_string()),
                        _ => call.reporter.warn(forecast.to_string()),
                    }
                }
                subject.told = forecasts;
            }
        }
        if !subjects.is_empty() {
            self.preview.notes.lock().resources.insert(call.urn.to_string(), subjects);
        }
        if errors.is_empty() { Ok(()) } else { Err(Foreseen(errors.join("\n"))) }
    }

    /// One message for what these say could not be checked, as far as that is news.
    pub fn unchecked(self, forecasts: &[Forecast]) -> Option<String> {
        let said = &mut self.preview.notes.lock().unchecked;
        forecast::unchecked_summary(
            forecasts.iter().filter(|it| it.is_unchecked() && said.insert(it.finding.cause.clone())),
        )
    }

    /// Asks the API server what only it can tell of one write.
    async fn examine(self, call: &Call, write: &Write<'_>, own: &[ObjectRef]) -> Subject {
        let tried = match write.kind {
            WriteKind::Release { is_tried: true, .. } => dry_run::of_object(self.cluster, write).await,
            _ => dry_run::Tried::default(),
        };
        let mut change = Change::new(write.before, write.object, tried.replicas.or(write.live_replicas));
        match write.kind {
            WriteKind::Release { precedes, may_create, .. } => {
                (change.precedes, change.is_by_helm) = (precedes.to_vec(), true);
                (change.obstacle, change.may_create) = (tried.obstacle, may_create.map(str::to_owned));
            }
            WriteKind::Create(_, obstacle) => change.obstacle = obstacle.cloned(),
            WriteKind::Update | WriteKind::Patch => {}
        }
        let (reference, refusals) = (change.object.reference(), tried.refusals);
        let is_taken = match write.kind {
            WriteKind::Create(found, _) => found.unwrap_or(!write.object.flag(AUTONAMED)),
            WriteKind::Release { adopts, .. } => tried.is_taken && !adopts,
            WriteKind::Update | WriteKind::Patch => false,
        };
        let is_own = own.iter().any(|it| taken::may_be_same(it, &reference));
        let is_twice =
            matches!(write.kind, WriteKind::Create(..)) && self.preview.planned.read().change(&reference).is_some();
        let taken = match (is_own, is_taken || is_twice) {
            (false, true) => Taken::find(self, call, &reference, write.kind, is_twice).await,
            _ => None,
        };
        if change.starts_pods && refusals.is_empty() && !matches!(write.kind, WriteKind::Patch) {
            change.trial = dry_run::of_pod(self.cluster, write.object).await;
        }
        Subject { change: change.into(), taken, refusals, told: Vec::new() }
    }

    fn enter(self, urn: &Urn, writes: &[Write<'_>], subjects: &[Subject], removed: Vec<ObjectRef>) {
        let mut previewed = Previewed { removed, ..Previewed::default() };
        let mut planned = self.preview.planned.write();
        previewed.removed.iter().for_each(|it| planned.remove(it));
        for (write, Subject { change, .. }) in writes.iter().zip(subjects) {
            if matches!(write.kind, WriteKind::Patch) {
                planned.blur(&change.object.reference());
                previewed.patched.push(change.object.reference());
            } else {
                planned.add(change.clone());
                previewed.written.push((change.before.as_deref().cloned(), (*change.object).clone()));
            }
        }
        drop(planned);
        self.register.tell_previewed(urn.as_str(), previewed);
    }

    async fn judge_all(self, urn: &str, subjects: &[Subject], is_whole: bool) -> Vec<Vec<Forecast>> {
        let judging: Vec<_> = subjects.iter().map(|it| self.judge(urn, it, is_whole)).collect();
        stream::iter(judging).buffered(AT_ONCE).collect().await
    }

    async fn judge(self, urn: &str, subject: &Subject, is_whole: bool) -> Vec<Forecast> {
        let mut found = subject.refusals.clone();
        found.retain(|it| !self.preview.planned.read().redefines(&it.subject.gvk));
        found.extend(subject.taken.as_ref().and_then(|it| it.forecast(self, urn)));
        if forecast::is_checked(&subject.change) {
            found.extend(self.look(is_whole, |cluster| forecast::of_change(&subject.change, cluster)).await);
        }
        found
    }

    /// Runs a check again until it has read all that it asks for.
    async fn look(self, is_whole: bool, check: impl Fn(&PlannedCluster<'_>) -> Vec<Forecast>) -> Vec<Forecast> {
        let mut views = BTreeMap::new();
        loop {
            let (found, needs) = {
                let planned = self.preview.planned.read();
                let cluster = PlannedCluster::new(&planned, &views, is_whole);
                (check(&cluster), cluster.into_needs())
            };
            if needs.is_empty() {
                return found;
            }
            let is_final = |it: &ObjectRef| is_whole || self.preview.notes.lock().settled.contains(it);
            views.extend(self.preview.reads.views(self.cluster, needs, is_final).await);
        }
    }
}
