//! Deletes all that a release may have written, and then its records.

use super::{
    hooks,
    prune::{self, Doomed, Fate},
    sql, wait,
};
use crate::{
    helm::Options,
    release::{
        Error,
        history::{lease::Leased, storage::Storage},
    },
    revision::{
        history::History,
        hook::Phase,
        objects::{is_webhook_configuration, needs_its_operator, uninstall_rank},
        record::Record,
    },
};

/// Unlike Helm, it keeps the records for as long as an object stays that should have gone.
pub async fn uninstall(storage: &Storage<'_>, history: History, options: &Options) -> Result<(), Error> {
    let mut doomed = prune::survey(storage, &history.members(storage.namespace)).await?;
    let fates = prune::check(storage, &doomed, false).await?;
    let mut options = options.clone();
    let has_hooks = |it: &Record| ["pre-delete", "post-delete"].iter().any(|event| !it.hooks_of(event).is_empty());
    let is_shared = fates.iter().any(|it| matches!(it, Fate::Held(_) | Fate::Taken(_)));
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
    let mut farewell = Ok(false);
    if let Some(mut record) = history.latest().cloned() {
        let before = (record.status.clone(), record.description.clone());
        // What these need may have gone in an earlier try.
        let has_begun =
            record.hooks_of("pre-delete").iter().all(|at| record.hooks[*at].phase == Some(Phase::Succeeded))
                && before.0 != "deployed";
        record.set_status("uninstalling", "Deletion in progress");
        let leased = Leased::take(storage, &mut record).await?;
        if !has_begun {
            let ran = leased.during(hooks::run(storage, &mut record, "pre-delete", &options)).await;
            if ran.is_err() {
                record.set_status(if before.0 == "deployed" { "deployed" } else { "failed" }, &before.1);
            }
            if !matches!(ran, Ok(false)) {
                ran.and(leased.store(&record).await)?;
            }
        }
        if let Err(error) = leased.during(delete_objects(storage, &mut doomed, &options)).await {
            record.set_status("failed", &format!("Uninstall {:?} failed", storage.name));
            // Otherwise the next run finds that the lease has ended.
            leased.store(&record).await.ok();
            return Err(error);
        }
        farewell = leased.during(hooks::run(storage, &mut record, "post-delete", &options)).await;
    }
    // The newest goes last, so that an interrupted run never leaves an older revision as the release.
    let revisions: Vec<_> = history.entries.iter().map(|it| it.revision).collect();
    let (older, newest) = revisions.split_at(revisions.len().saturating_sub(1));
    storage.delete_records(older.to_vec()).await?;
    storage.delete_records(newest.to_vec()).await?;
    farewell.map(drop)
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
