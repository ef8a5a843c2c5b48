//! One install or upgrade, from its pending record to its last, and what is left in the state when it fails.

use std::time::Duration;

use serde_json::{Value, json};
use tokio::time::Instant;

use super::{Request, hooks, objects::Changes, prune, uninstall::uninstall, wait};
use crate::{
    lifecycle::Failure,
    object::{Object, ObjectRef},
    ownership::declaration::Stage,
    property::Properties,
    release::{Error, declaration, history::lease::Leased, new_data, next::Next, state},
    revision::{
        history::{CANCELLED, History},
        hook::Action,
        labels,
        record::Record,
    },
    write::create::{CreateError, Method},
};

/// After Cancel, for recording that. The engine gives the provider five seconds.
const LAST_WRITE: Duration = Duration::from_secs(2);

pub struct Attempt<'a> {
    pub request: &'a Request<'a>,
    pub next: &'a Next<'a>,
    /// The names of the CRDs in the chart's `crds` directories.
    pub crds: &'a [String],
}

impl<'a> Attempt<'a> {
    pub async fn run(&self, mut record: Record, changes: Changes) -> Result<Properties, Failure> {
        let Self {
            request: &Request { storage, inputs, old_state, .. },
            next: Next { history, action, options, .. },
            crds,
        } = *self;
        let (call, began, adopted) = (storage.call, Instant::now(), changes.adopted.clone());
        if *action == Action::Install && options.create_namespace {
            self.create_namespace().await?;
        }
        let earlier = history.latest().filter(|_| *action == Action::Upgrade || !old_state.is_empty());
        let labels = storage.labels.of_revision(record.revision, *action, old_state.is_empty(), earlier);
        let leased = self.begin(&mut record, labels).await?;
        call.wrote(storage.id.clone(), &self.request.state(&record, inputs, crds));

        let mut result = self.carry_out(&leased, *action, history, &mut record, changes).await;
        let is_deployed = result.is_ok();
        if is_deployed {
            let rest = options.timeout.saturating_sub(began.elapsed());
            let before = history.last_good().map_or(&[][..], |it| &it.objects);
            result = leased.during(wait::by_own_rules(storage, [before, &record.objects], options, rest)).await;
        }
        call.reporter.clear_status();
        let mut state = self.request.state(&record, inputs, crds);
        let result = match result {
            Ok(()) => Ok(state),
            Err(Error::Taken) => {
                return Err(Failure::Plain(format!("Helm release {:?}: {}", storage.id, Error::Taken)));
            }
            Err(error) => {
                state.0.extend(is_deployed.then(|| (state::UNREADY.to_owned(), true.into())));
                let reasons = self.request.reasons(*action, &error);
                // What is not known to have failed is never undone.
                let has_failed = record.status == "failed" || is_deployed && matches!(error, Error::Unready { .. });
                match options.atomic && has_failed && !call.cancel.is_cancelled() {
                    true => Err(self.undo(&record, &adopted, state, reasons).await),
                    false => Err(Failure::partial(storage.id.clone(), state, reasons)),
                }
            }
        };
        // After a Cancel the engine may well be killed before it has stored the answer.
        if old_state.is_empty()
            && !matches!(result, Err(Failure::Plain(_)))
            && !call.cancel.is_cancelled()
            && !storage.provider.releases.is_engine_gone().await
            && let Some(Err(error)) = call.cancel.run_until_cancelled(leased.edit(labels::finished())).await
        {
            tracing::warn!(%error, "cannot mark a release as being in the state");
        }
        result
    }

    async fn create_namespace(&self) -> Result<(), Error> {
        let (storage, name) = (self.request.storage, self.request.storage.namespace);
        let namespace =
            json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": {"name": name}}});
        let namespace = Object::new(namespace);
        match storage.create(&namespace, Method::PostAsHelm, None).await {
            Err(CreateError::Cluster(error)) if error.is_already_exists() => Ok(()),
            // Whoever may not make one may well have been given one.
            Err(CreateError::Cluster(error))
                if error.is_forbidden() && !matches!(storage.cluster.get(&namespace.reference()).await, Ok(None)) =>
            {
                Ok(())
            }
            created => Ok(created.map(drop)?),
        }
    }

    async fn begin(&self, record: &mut Record, labels: Value) -> Result<Leased<'a>, Error> {
        let storage = self.request.storage;
        let leased = Leased::create(storage, record, labels).await?;
        // Another release may be dropping these objects at this very moment.
        storage.provider.register.declare(declaration::written(storage, record, self.crds));
        Ok(leased)
    }

    /// Takes a pending revision to `deployed` or to `failed`. It stays pending only if that cannot be stored.
    async fn carry_out(
        &self,
        leased: &Leased<'_>,
        action: Action,
        history: &History,
        record: &mut Record,
        mut changes: Changes,
    ) -> Result<(), Error> {
        let (storage, options) = (self.request.storage, &self.next.options);
        let (pending, under_way) = (record.status.clone(), record.description.clone());
        let work = leased.during(self.work(action, history, record, &mut changes));
        let result = storage.with_grace(LAST_WRITE, work).await.unwrap_or(Err(Error::Cancelled));
        let result = result.map_err(|error| if storage.call.cancel.is_cancelled() { error.cancelled() } else { error });
        match &result {
            Err(Error::Taken | Error::Silenced) => return result,
            Err(_) if storage.call.cancel.is_cancelled() => record.fail(action, CANCELLED),
            Err(error) => record.fail(action, &error.cause()),
            Ok(()) => record.complete(action, &options.description),
        }
        let store = async {
            for revision in history.superseded(action == Action::Upgrade).into_iter().filter(|_| result.is_ok()) {
                storage.supersede(history, revision).await?;
            }
            leased.store(record).await
        };
        if let Err(error) = storage.with_grace(LAST_WRITE, store).await.unwrap_or(Err(Error::Cancelled)) {
            record.set_status(&pending, &under_way);
            return if matches!(error, Error::Taken) {
                Err(error)
            } else {
                result.and(Err(Error::Unrecorded(error.into())))
            };
        }
        let tidy = async {
            match &result {
                // Not before, since a failed revision is the only trace of what it wrote.
                Ok(()) => storage.delete_records(history.surplus(options.max_history)).await,
                Err(_) if action == Action::Upgrade && options.cleanup_on_fail => {
                    prune::created(storage, &changes).await
                }
                Err(_) => Ok(()),
            }
        };
        if let Some(Err(error)) = storage.call.cancel.run_until_cancelled(tidy).await {
            storage.call.reporter.warn(format!("Tidying up after the {} failed: {error}", action.verb()));
        }
        result
    }

    async fn work(
        &self,
        action: Action,
        history: &History,
        record: &mut Record,
        changes: &mut Changes,
    ) -> Result<(), Error> {
        let (storage, options, [before, after]) =
            (self.request.storage, &self.next.options, self.next.events_of(action));
        let is_retry = action == Action::Install || self.next.completes_install();
        if let Some(unfinished) = history.cut_short().or(history.failed_install().filter(|_| is_retry)) {
            hooks::clear(storage, unfinished, options.timeout).await?;
        }
        if hooks::run(storage, record, &before, options).await? {
            changes.forget_copies();
        }
        let written = changes.write(storage, options).await?;
        prune::dropped(storage, changes, &written).await?;
        let sets: Vec<_> = written.iter().filter(|it| it.kind() == "StatefulSet").cloned().collect();
        tokio::select! {
            biased;
            waited = wait::as_helm(storage, written, options) => waited?,
            never = changes.keep_replacing_stuck_pods(storage, &sets) => match never {},
        }
        hooks::run(storage, record, &after, options).await?;
        // Last, since a hook may be what makes a new password work.
        Box::pin(new_data::roll(storage, new_data::of(storage, history, &record.objects), false, options)).await
    }

    /// What Helm's own `--atomic` does, but only once the diagnosis is taken.
    async fn undo(
        &self,
        failed: &Record,
        adopted: &[ObjectRef],
        mut state: Properties,
        mut reasons: Vec<String>,
    ) -> Failure {
        let Request { storage, inputs, old_state, .. } = *self.request;
        let (mut is_out_of_state, reporter) = (false, &storage.call.reporter);
        let undone = match self.next.history.last_good() {
            _ if self.next.action == Action::Install => {
                reporter.status("Uninstalling, because `atomic` is set");
                let result =
                    async { uninstall(storage, storage.history().await?, &self.next.options, adopted).await }.await;
                is_out_of_state = result.is_ok();
                result.map(|()| "It was uninstalled, because `atomic` is set.".to_owned())
            }
            Some(good) => {
                reporter.status(format!("Rolling back to revision {}, because `atomic` is set", good.revision));
                self.roll_back(good, failed, adopted).await.map(|restored| {
                    // What a create has failed to adopt is again as it was, and whose it was.
                    is_out_of_state = old_state.is_empty();
                    state = self.request.state(
                        &restored,
                        state::inputs_of(old_state).as_ref().unwrap_or(inputs),
                        self.crds,
                    );
                    format!("It was rolled back to revision {}, because `atomic` is set.", good.revision)
                })
            }
            None => Ok("It has no successful revision to roll back to.".to_owned()),
        };
        reporter.clear_status();
        let undone = undone.unwrap_or_else(|error| format!("Undoing it failed too: {error}"));
        reasons.iter_mut().take(1).for_each(|headline| *headline += &format!(". {undone}"));
        if is_out_of_state {
            Failure::Plain(reasons.join("\n"))
        } else {
            Failure::partial(storage.id.clone(), state, reasons)
        }
    }

    /// The same road, with an earlier record in place of a rendering.
    async fn roll_back(&self, target: &Record, failed: &Record, adopted: &[ObjectRef]) -> Result<Record, Error> {
        let (storage, mut record) = (self.request.storage, target.clone());
        record.begin(
            failed.revision + 1,
            "pending-rollback",
            &format!("Rollback to {}", target.revision),
            storage.cluster.now(),
        );
        // What only the failed revision has is no longer declared.
        storage.provider.register.declare(declaration::of(
            &storage.call.urn,
            Stage::Written,
            (storage.namespace, storage.name),
            &record.objects,
        ));
        let history = storage.history().await?;
        let mut changes = Changes::plan(storage, &history, &record, &self.next.options, &[]).await?;
        changes.dropped.retain(|it| !adopted.iter().any(|adopted| adopted.is_same(&it.reference)));
        let labels = storage.labels.of_revision(record.revision, Action::Rollback, false, Some(target));
        let leased = self.begin(&mut record, labels).await?;
        self.carry_out(&leased, Action::Rollback, &history, &mut record, changes).await?;
        Ok(record)
    }
}

impl Request<'_> {
    /// A headline, and why each object is not ready.
    pub(super) fn reasons(&self, action: Action, error: &Error) -> Vec<String> {
        let what = if action == Action::Install { "was created, but failed" } else { "failed" };
        let headline = format!("Helm release {:?} {what} to initialize completely: {}", self.storage.id, error.cause());
        let own = if let Error::Unready { reasons, .. } = error { reasons.clone() } else { Vec::new() };
        [headline].into_iter().chain(own).collect()
    }
}
