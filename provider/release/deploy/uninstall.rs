//! Deletes all that a release may have written, and then its records.

use super::{
    hooks,
    prune::{self, Doomed, Fate},
    sql, wait,
};
use crate::{
    helm::Options,
    object::ObjectRef,
    release::{
        Error,
        history::{lease::Leased, storage::Storage},
    },
    revision::{
        history::History,
        hook::{Hook, Phase},
        objects::{is_webhook_configuration, needs_its_operator, uninstall_rank},
        record::Record,
    },
};

const UNINSTALL_FAILED: &str = "Uninstall failed";

/// Unlike Helm, it keeps the records for as long as an object stays that should have gone.
pub async fn uninstall(
    storage: &Storage<'_>,
    history: History,
    options: &Options,
    spared: &[ObjectRef],
) -> Result<(), Error> {
    let mut doomed = prune::survey(storage, &history.members(storage.namespace)).await?;
    doomed.retain(|it| !spared.iter().any(|spared| spared.is_same(&it.reference)));
    let fates = prune::check(storage, &doomed, false).await?;
    let mut options = options.clone();
    let has_hooks = |it: &Record| ["pre-delete", "post-delete"].iter().any(|event| !it.hooks_of(event).is_empty());
    let is_shared = !spared.is_empty() || fates.iter().any(|it| matches!(it, Fate::Held(_) | Fate::Taken(_)));
    if storage.is_in_database() {
        return sql::uninstall(storage, &history, &doomed, &fates, &options).await;
    }
    if is_shared && !options.no_hooks && history.latest().is_some_and(has_hooks) {
        options.no_hooks = true;
        storage.call.reporter.warn(
            "The chart's delete hooks are skipped, because they could destroy what stays in the cluster. If \
             something of the release is left over, delete it with kubectl.",
        );
    }
    let mut last_hooks = Ok(false);
    if let Some(mut record) = history.latest().cloned() {
        let before = (record.status.clone(), record.description.clone());
        record.set_status("uninstalling", "Deletion in progress");
        let leased = match Leased::take(storage, &mut record).await {
            // Helm needs no right to note that, and the record may have gone with its Namespace.
            Err(Error::Cluster(error)) if error.is_forbidden() || error.is_not_found() => Leased::nothing(storage),
            taken => taken?,
        };
        run_first_hooks(storage, &leased, &mut record, before, &options).await?;
        if let Err(error) = leased.during(delete_objects(storage, &mut doomed, &options)).await {
            record.set_status("failed", UNINSTALL_FAILED);
            // Otherwise the next run finds that the lease has ended.
            leased.store(&record).await.ok();
            return Err(error);
        }
        last_hooks = leased.during(hooks::run(storage, &mut record, "post-delete", &options)).await;
    }
    // The newest goes last, so that an interrupted run never leaves an older revision as the release.
    let revisions: Vec<_> = history.entries.iter().map(|it| it.revision).collect();
    let (older, newest) = revisions.split_at(revisions.len().saturating_sub(1));
    storage.delete_records(older.to_vec()).await?;
    storage.delete_records(newest.to_vec()).await?;
    last_hooks.map(drop)
}

/// Only once, since what they need may have gone in an earlier try. If one fails, the release is as it was `before`.
async fn run_first_hooks(
    storage: &Storage<'_>,
    leased: &Leased<'_>,
    record: &mut Record,
    (status, description): (String, String),
    options: &Options,
) -> Result<(), Error> {
    let has_run = |hook: &Hook| !hook.runs_on("pre-delete") || hook.phase == Some(Phase::Succeeded);
    let is_retry = status == "uninstalling" || description == UNINSTALL_FAILED;
    if is_retry && record.hooks.iter().all(has_run) {
        return Ok(());
    }
    let ran = leased.during(hooks::run(storage, record, "pre-delete", options)).await;
    if ran.is_err() {
        record.set_status(if status == "deployed" { "deployed" } else { "failed" }, &description);
    }
    if matches!(ran, Ok(false)) { Ok(()) } else { ran.and(leased.store(record).await) }
}

/// In Helm's order, after what could not go once the chart's workloads have.
async fn delete_objects(storage: &Storage<'_>, doomed: &mut [Doomed], options: &Options) -> Result<(), Error> {
    let is_early = |it: &Doomed| is_webhook_configuration(&it.reference) || needs_its_operator(&it.live);
    doomed.sort_by_cached_key(|it| {
        (!is_webhook_configuration(&it.reference), !is_early(it), uninstall_rank(&it.reference))
    });
    let along = prune::references(doomed);
    for stage in doomed.chunk_by(|a, b| is_early(a) == is_early(b)) {
        let pruned = prune::delete(storage, stage, &along, false).await?;
        if !pruned.refusals.is_empty() {
            return Err(Error::Undeleted { id: storage.id.clone(), causes: pruned.refusals.join("\n") });
        } else if options.wait {
            wait::until_gone(storage, pruned.deleting, options.timeout).await?;
        }
    }
    Ok(())
}
