//! Takes up a release that a killed run has left, once it is proven that nobody is working on it.

use std::time::Duration;

use super::{
    lease::Leased,
    liveness::{Liveness, judge, last_write},
    storage::{self, Storage},
};
use crate::{
    call::Call,
    provider::Provider,
    release::{Error, advice},
    revision::{
        history::{History, INTERRUPTED},
        labels::is_unfinished,
        lease::Lease,
        record::Record,
    },
};

/// Check has other work, and the create says what is wrong with the cluster.
const SEARCH_LIMIT: Duration = Duration::from_secs(10);

/// The history, on which nobody else is working, and whether its newest revision was taken up from a killed run.
/// `wants` tells the revisions that this resource may take up.
pub async fn settle(storage: &Storage<'_>, wants: impl Fn(&Record) -> bool) -> Result<(History, bool), Error> {
    loop {
        let mut history = idle(storage, |it| it.is_pending() || is_unfinished(it) && wants(it)).await?;
        if let Some(pending) = history.latest().filter(|it| it.is_pending() && Lease::of(it).is_none()) {
            return Err(unprovable(storage, pending, history.last_good()));
        }
        let Some(record) = history.base.last_mut().filter(|it| (it.is_pending() || is_unfinished(it)) && wants(it))
        else {
            return Ok((history, false));
        };
        let left = if record.is_pending() { record.status.clone() } else { "out of the state".to_owned() };
        if record.status != "deployed" {
            record.set_status("failed", INTERRUPTED);
        }
        // Of two who try, one finds the record changed.
        match Leased::take(storage, record).await {
            Err(Error::Cluster(error)) if error.is_conflict() || error.is_not_found() => continue,
            taken => taken?,
        };
        storage.call.reporter.info(format!(
            "Recovering the Helm release {:?}: an update that has ended left its revision {} {left}.",
            storage.id, record.revision
        ));
        return Ok((history, true));
    }
}

/// The history, once nobody holds the lease of its newest revision. That is looked into only if it is `in_doubt`.
pub async fn idle(storage: &Storage<'_>, in_doubt: impl Fn(&Record) -> bool) -> Result<History, Error> {
    loop {
        let history = storage.history().await?;
        let Some((record, lease)) =
            history.latest().filter(|it| in_doubt(it)).and_then(|it| Some((it, Lease::of(it)?)))
        else {
            return Ok(history);
        };
        match judge(storage, record, &lease).await? {
            Liveness::Gone => return Ok(history),
            Liveness::Changed => {}
            Liveness::Working(evidence) => {
                let (id, status) = (storage.id.clone(), record.status.clone());
                return Err(Error::Running { id, status, holder: storage.labels.maker(record), evidence });
            }
        }
    }
}

/// The automatic name under which a killed run began to create this resource. A new one would leave that release behind.
pub async fn abandoned_name(provider: &Provider, call: &Call, namespace: &str) -> Option<String> {
    let any = Storage::new(provider, call, namespace, "any").ok()?;
    let (selector, replaced) = (any.labels.unfinished_selector(), provider.releases.note(&call.urn).stored);
    let found = tokio::time::timeout(SEARCH_LIMIT, storage::search(&any, namespace, &selector)).await.ok()?.ok()?;
    for name in found.iter().filter_map(|holder| holder.label("name")) {
        let is_automatic = name.strip_prefix(call.urn.name()).is_some_and(|suffix| suffix.len() == "-0123abcd".len());
        if is_automatic
            && replaced != Some((namespace.to_owned(), name.to_owned()))
            && let Ok(storage) = Storage::new(provider, call, namespace, name)
            && let Ok(history) = idle(&storage, |it| storage.labels.left_unfinished(it)).await
            && history.latest().is_some_and(|it| storage.labels.left_unfinished(it))
        {
            return Some(name.to_owned());
        }
    }
    None
}

fn unprovable(storage: &Storage<'_>, record: &Record, last_good: Option<&Record>) -> Error {
    let command = match record.status.as_str() {
        "pending-install" | "uninstalling" => advice::command(storage, "uninstall", None),
        _ => advice::command(
            storage,
            "rollback",
            Some(last_good.map_or(record.revision.saturating_sub(1), |it| it.revision)),
        ),
    };
    let written =
        last_write(record).map(|(at, writer)| format!(" Its record was last written at {at}, by {writer:?}."));
    Error::Pending {
        id: storage.id.clone(),
        status: record.status.clone(),
        written: written.unwrap_or_default(),
        command,
    }
}
