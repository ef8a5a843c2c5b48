//! One `helm install` or `helm upgrade`, and what is left in the state when it fails.

use std::sync::OnceLock;

use serde_json::json;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use super::{
    Error,
    awaited::Unready,
    declaration, delete, labels,
    lease::{self, Lease, Lost},
    outcome::{Exit, Outcome, Readiness, Stored, outcome},
    plan::{Plan, Request},
    progress::Progress,
    sparing, state,
};
use crate::{
    helm::{Action, Release},
    lifecycle::Failure,
    object::Object,
    ownership::declaration::{Deleter, Objection},
    process,
    property::Properties,
    revision::record::{self, Record},
    wait::Waiter,
};

pub struct Attempt<'a> {
    pub request: &'a Request<'a>,
    pub plan: &'a Plan,
    pub release: &'a Release<'a>,
    pub waiter: &'a Waiter,
}

type Latest = Result<Option<Record>, Error>;

impl Attempt<'_> {
    pub async fn run(&self) -> Result<Properties, Failure> {
        let Self { request: Request { call, storage, old_state, .. }, plan, .. } = self;
        let (stop, lost) = (call.cancel.child_token(), OnceLock::new());
        let keep_lease = async {
            lost.set(lease::keep(storage, plan.labels.attempt()).await).ok();
            stop.cancel();
            std::future::pending().await
        };
        let result = tokio::select! {
            result = self.work(&stop, &lost) => result,
            never = keep_lease => never,
        };
        // After a Cancel the engine may well be killed before it has stored the answer.
        if old_state.is_empty()
            && !matches!(result, Err(Failure::Plain(_)))
            && !call.cancel.is_cancelled()
            && !storage.provider.releases.is_engine_gone().await
            && let Some(Err(error)) =
                call.cancel.run_until_cancelled(storage.mark(plan.revision, labels::finished())).await
        {
            tracing::warn!(%error, "cannot mark a release as being in the state");
        }
        result
    }

    async fn work(&self, stop: &CancellationToken, lost: &OnceLock<Lost>) -> Result<Properties, Failure> {
        let Self { request: Request { call, storage, inputs, old_state, .. }, plan, .. } = self;
        let (progress, began) = (Progress::new(call, storage, self.waiter, plan), Instant::now());
        let applied = tokio::select! {
            applied = self.release.apply(plan.action, (&plan.chart, &plan.values), &plan.options, stop) => applied,
            never = progress.follow(stop) => never,
        };
        let lost = lost.get().filter(|_| applied.is_err());
        if let Some(taken @ Lost::Taken) = lost {
            return Err(Failure::Plain(format!("Helm release {:?}: {taken}", storage.id())));
        }
        call.wrote(storage.id(), &self.state(None, inputs));
        let latest = storage.latest().await;
        let stored = self.classify(&latest, &applied);
        let ours = latest.as_ref().ok().and_then(Option::as_ref).filter(|_| stored != Stored::NotOurs);
        let mut unready = Vec::new();
        if let Some(ours) = ours {
            storage.provider.register.declare(declaration::written(&call.urn, storage, ours, &plan.crds));
            unready = match &applied {
                Ok(()) => progress.finish(ours, plan.options.timeout.saturating_sub(began.elapsed())).await,
                Err(process::Error::Cancelled) if call.cancel.is_cancelled() => Vec::new(),
                Err(error) => progress.diagnose(ours, error).await,
            };
            unready.extend(self.deleted_from_others(ours).await);
        }
        call.reporter.clear_status();

        let exit = match &applied {
            Ok(()) => Exit::Succeeded,
            Err(_) if call.cancel.is_cancelled() || lost.is_some() => Exit::Cancelled,
            Err(_) => Exit::Failed,
        };
        let readiness = match unready.iter().all(|it| it.is_uncertain) {
            _ if unready.is_empty() => Readiness::Ready,
            false if !call.cancel.is_cancelled() => Readiness::Unready,
            _ => Readiness::Unknown,
        };
        let outcome = outcome(exit, stored, readiness);
        let id = storage.id();
        let cause = match (&applied, &latest) {
            _ if outcome == Outcome::Succeeded => return Ok(self.state(ours, inputs)),
            (Err(error), _) if outcome == Outcome::Untouched => {
                return Err(Failure::Plain(format!("Helm release {id:?}: {error}")));
            }
            (Ok(()), Err(error)) => format!("Helm succeeded, but the release cannot be read back: {error}"),
            (Ok(()), _) if ours.is_none() => "Helm succeeded, but someone has changed the release since".to_owned(),
            _ if lost.is_some() => Lost::Silenced.to_string(),
            _ => self.cause(
                applied.as_ref().err().filter(|_| exit == Exit::Cancelled || !stop.is_cancelled()),
                unready.len(),
            ),
        };
        let what = if plan.action == Action::Install { "was created, but failed" } else { "failed" };
        let mut reasons = vec![format!("Helm release {id:?} {what} to initialize completely: {cause}")];
        for Unready { reasons: own, logs, .. } in unready {
            logs.iter().for_each(|logs| call.reporter.error(logs));
            reasons.extend(own);
        }
        match ours.filter(|_| outcome == Outcome::Failed && self.request.spec.is_atomic()) {
            Some(failed) => Err(self.undo(failed, reasons).await),
            None => {
                let known = latest.as_ref().ok().and_then(Option::as_ref);
                let state = if known.is_none() && !old_state.is_empty() {
                    (*old_state).clone()
                } else {
                    self.state(known, inputs)
                };
                Err(Failure::partial(id, state, reasons))
            }
        }
    }

    fn classify(&self, latest: &Latest, applied: &Result<(), process::Error>) -> Stored {
        let Ok(latest) = latest else { return Stored::Unreadable };
        // Without labels, only Helm's own words tell that someone else was first.
        let by_number =
            |it: &Record| it.revision >= self.plan.revision && !applied.as_ref().is_err_and(|it| it.is_forestalled());
        match latest.as_ref().filter(|it| self.plan.labels.made(it).unwrap_or_else(|| by_number(it))) {
            None => Stored::NotOurs,
            Some(ours) if ours.status == "deployed" => Stored::Deployed,
            Some(_) => Stored::Unfinished,
        }
    }

    /// What the upgrade has dropped, and another resource took over only while Helm was at work.
    async fn deleted_from_others(&self, ours: &Record) -> Vec<Unready> {
        let Request { call, storage, .. } = self.request;
        let (id, mut found) = (storage.id(), Vec::new());
        let earlier =
            self.plan.base.iter().flat_map(|base| &base.objects).map(|it| record::reference(it, storage.namespace));
        for dropped in earlier.filter(|it| !sparing::has(&ours.objects, it, storage.namespace)).collect::<Vec<_>>() {
            let (deleter, object) = (Deleter { urn: &call.urn, manager: Some(&id) }, Object::identifying(&dropped));
            let objection =
                storage.provider.register.objection(Some(&storage.cluster), &call.reporter, deleter, &object);
            if let Ok(Some(Objection::HeldBy(holder))) = objection.await
                && matches!(storage.cluster.get(&dropped).await, Ok(None))
            {
                found.push(Unready::uncertain(format!(
                    "{dropped} has left the chart and is gone, but the resource \"{holder}\" declares it\n  \
                     next:  pulumi up --refresh"
                )));
            }
        }
        found
    }

    /// `error` is Helm's, if it was Helm that failed.
    fn cause(&self, error: Option<&process::Error>, unready: usize) -> String {
        let objects = if unready == 1 { "1 object is".to_owned() } else { format!("{unready} objects are") };
        match error {
            None => format!("{objects} not ready"),
            Some(error) if error.is_timeout() => {
                let waited = format!("timed out after {}s", self.plan.options.timeout.as_secs());
                match (self.plan.action.failed_event(error), unready) {
                    (Some(event), _) => format!("a {event} hook {waited}"),
                    (None, 0) => format!("{waited} ({error})"),
                    (None, _) => format!("{waited}, and {objects} not ready"),
                }
            }
            Some(error) => error.to_string(),
        }
    }

    /// What Helm's own `--atomic` does, but only once the diagnosis is taken.
    async fn undo(&self, failed: &Record, mut reasons: Vec<String>) -> Failure {
        let Request { call, storage, inputs, old_state, .. } = self.request;
        let undone = self.go_back(failed).await.unwrap_or_else(|error| format!("Undoing it failed too: {error}"));
        call.reporter.clear_status();
        reasons.iter_mut().take(1).for_each(|headline| *headline += &format!(". {undone}"));
        let state = match storage.latest().await {
            Ok(None) => return Failure::Plain(reasons.join("\n")),
            // What a create has failed to adopt is again as it was, and whose it was.
            Ok(Some(restored)) if restored.revision > failed.revision && old_state.is_empty() => {
                return Failure::Plain(reasons.join("\n"));
            }
            Ok(Some(restored)) if restored.revision > failed.revision => {
                storage.provider.register.declare(declaration::written(&call.urn, storage, &restored, &self.plan.crds));
                self.state(Some(&restored), state::inputs_of(old_state).as_ref().unwrap_or(inputs))
            }
            latest => self.state(latest.ok().flatten().as_ref().or(Some(failed)), inputs),
        };
        Failure::partial(storage.id(), state, reasons)
    }

    async fn go_back(&self, failed: &Record) -> Result<String, Error> {
        let Self { request: Request { call, storage, .. }, plan, .. } = self;
        // Helm would leave an interrupted rollback pending, so only its timeout ends this.
        let cancel = &CancellationToken::new();
        match &plan.base {
            None => {
                call.reporter.status("Uninstalling, because `atomic` is set");
                delete::uninstall(call, storage, failed, plan.options.clone(), cancel).await?;
                Ok("It was uninstalled, because `atomic` is set.".to_owned())
            }
            Some(Record { revision, status, objects, .. }) if matches!(status.as_str(), "deployed" | "superseded") => {
                call.reporter.status(format!("Rolling back to revision {revision}, because `atomic` is set"));
                let protected = sparing::protected(call, storage, &sparing::survey(storage, failed).await).await?;
                sparing::spare(call, storage, failed, protected, objects).await?;
                // A rollback takes no labels, but copies those of its target.
                let lease = Lease::new(failed.revision + 1, plan.labels.attempt()).to_string();
                storage.mark(*revision, json!({"labels": {lease::LABEL: lease}})).await?;
                self.release.roll_back(*revision, &plan.options, cancel).await?;
                Ok(format!("It was rolled back to revision {revision}, because `atomic` is set."))
            }
            Some(_) => Ok("It has no successful revision to roll back to.".to_owned()),
        }
    }

    /// Without a record, a state that is enough to find the release again.
    fn state(&self, stored: Option<&Record>, inputs: &Properties) -> Properties {
        let mut state = state::of(stored.unwrap_or(&Record::default()), inputs, self.request.old_state);
        if !self.plan.crds.is_empty() {
            state.0.insert(state::CRDS.into(), self.plan.crds.clone().into());
        }
        state
    }
}
