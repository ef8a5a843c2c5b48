//! Takes up a release that a killed run has left, once it is proven that nobody is working on it.

use std::time::Duration;

use super::{
    Error, advice,
    labels::Labels,
    lease::{self, Lease},
    liveness::{Inquiry, Liveness},
    storage::{self, Storage},
};
use crate::{call::Call, provider::Provider, revision::record::Record};

/// The description of a revision that was taken up before it was deployed.
pub const INTERRUPTED: &str = "Interrupted: the update that began this revision was killed";
/// Check has other work, and the create says what is wrong with the cluster.
const SEARCH_LIMIT: Duration = Duration::from_secs(10);

/// The newest revision, on which nobody else is working.
pub struct Settled {
    pub latest: Option<Record>,
    /// It is from a killed run, and this attempt now holds its lease.
    pub is_recovered: bool,
}

/// `wants` tells the revisions that this resource may take up. Any other is returned as it is, unless it is pending.
pub async fn settle(
    call: &Call,
    storage: &Storage<'_>,
    labels: &Labels,
    wants: impl Fn(&Record) -> bool,
) -> Result<Settled, Error> {
    let mut inquiry = Inquiry::new(call, storage);
    loop {
        let latest = storage.latest().await?;
        let Some(record) = latest.as_ref().filter(|it| it.is_pending() || is_unfinished(it) && wants(it)) else {
            return Ok(Settled { latest, is_recovered: false });
        };
        let Some(lease) = Lease::of(record).filter(|_| storage.is_editable() && record.status != "uninstalling") else {
            return Err(unprovable(storage, record).await?);
        };
        match inquiry.judge(record, &lease).await? {
            Liveness::Changed => {}
            Liveness::Working(evidence) => return Err(running(storage, labels, record, evidence)),
            Liveness::Gone if !wants(record) => return Ok(Settled { latest, is_recovered: false }),
            Liveness::Gone => {
                if let Some(claimed) = claim(storage, labels, record).await? {
                    call.reporter.info(format!(
                        "Recovering the Helm release {:?}: an update that has ended left its revision {} {}.",
                        storage.id(),
                        record.revision,
                        if record.is_pending() { &record.status } else { "out of the state" },
                    ));
                    return Ok(Settled { latest: Some(claimed), is_recovered: true });
                }
            }
        }
    }
}

/// Fails if an update of this provider is still working on the revision. Returns whether it has changed meanwhile.
pub async fn refuse_if_running(call: &Call, storage: &Storage<'_>, record: &Record) -> Result<bool, Error> {
    let (mut inquiry, mut newer) = (Inquiry::new(call, storage), None);
    loop {
        let record = newer.as_ref().unwrap_or(record);
        let Some(lease) = Lease::of(record).filter(|_| record.status.starts_with("pending-") && storage.is_editable())
        else {
            return Ok(newer.is_some());
        };
        match inquiry.judge(record, &lease).await? {
            Liveness::Gone => return Ok(newer.is_some()),
            Liveness::Working(evidence) => return Err(running(storage, &Labels::new(&call.urn), record, evidence)),
            Liveness::Changed => newer = Some(storage.latest().await?.unwrap_or_default()),
        }
    }
}

/// The automatic name under which a killed run began to create this resource. A new one would leave that release behind.
pub async fn abandoned_name(provider: &Provider, call: &Call, namespace: &str) -> Option<String> {
    let (cluster, labels) = (super::cluster(provider, call).ok()?, Labels::new(&call.urn));
    let search = storage::names(provider, &cluster, namespace, labels.unfinished_selector());
    let replaced = provider.releases.note(&call.urn).stored;
    for name in tokio::time::timeout(SEARCH_LIMIT, search).await.ok()?.ok()? {
        let is_automatic = name.strip_prefix(call.urn.name()).is_some_and(|suffix| suffix.len() == "-0123abcd".len());
        if is_automatic
            && replaced != Some((namespace.to_owned(), name.clone()))
            && let Ok(storage) = Storage::new(provider, cluster.clone(), namespace, &name)
            && is_abandoned(call, &storage, &labels).await.unwrap_or(false)
        {
            return Some(name);
        }
    }
    None
}

async fn is_abandoned(call: &Call, storage: &Storage<'_>, labels: &Labels) -> Result<bool, Error> {
    let mut inquiry = Inquiry::new(call, storage);
    while let Some(record) = storage.latest().await?.filter(|it| labels.left_unfinished(it))
        && let Some(lease) = Lease::of(&record)
    {
        match inquiry.judge(&record, &lease).await? {
            Liveness::Changed => {}
            verdict => return Ok(matches!(verdict, Liveness::Gone)),
        }
    }
    Ok(false)
}

fn is_unfinished(record: &Record) -> bool {
    super::labels::is_unfinished(record) && Lease::of(record).is_some() && record.status != "uninstalled"
}

/// Takes the lease, and ends the pending status that would stop Helm. `None` if the record has changed since it was
/// judged, so that of two who try, one succeeds.
async fn claim(storage: &Storage<'_>, labels: &Labels, record: &Record) -> Result<Option<Record>, Error> {
    let lease = Lease::new(record.revision, labels.attempt()).to_string();
    let claimed = storage.rewrite(record, (lease::LABEL, &lease), |stored| {
        if record.status != "deployed" {
            stored.set(&["info", "status"], "failed");
            stored.set(&["info", "description"], INTERRUPTED);
        }
    });
    match claimed.await {
        Err(Error::Cluster(error)) if error.is_conflict() || error.is_not_found() => Ok(None),
        claimed => claimed,
    }
}

fn running(storage: &Storage<'_>, labels: &Labels, record: &Record, evidence: String) -> Error {
    Error::Running { id: storage.id(), status: record.status.clone(), holder: labels.maker(record), evidence }
}

async fn unprovable(storage: &Storage<'_>, record: &Record) -> Result<Error, Error> {
    let command = match record.status.as_str() {
        "pending-install" | "uninstalling" => advice::command(storage, "uninstall", None),
        _ => {
            let target = storage.last_good().await?.map_or(record.revision.saturating_sub(1), |it| it.revision);
            advice::command(storage, "rollback", Some(target))
        }
    };
    let written = record.written.map(|at| format!(" Its record was last written at {at}, by {:?}.", record.writer));
    Ok(Error::Pending {
        id: storage.id(),
        status: record.status.clone(),
        written: written.unwrap_or_default(),
        command,
    })
}
