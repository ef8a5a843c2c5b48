//! Finds out whether the attempt that holds a revision's lease is still at work.

use std::time::Duration;

use jiff::Timestamp;
use tokio::time::{Instant, sleep};

use super::storage::Storage;
use crate::{
    object::json::text,
    ownership,
    process::identity,
    release::Error,
    revision::{
        lease::{Lease, RENEWED, silence_needed},
        record::Record,
    },
};

const POLL: Duration = Duration::from_secs(1);

pub enum Liveness {
    Gone,
    /// With where, as a message gives it.
    Working(String),
    /// The history has changed, and has to be judged anew.
    Changed,
}

/// When a record was last written, by the API server's clock, and by which field manager.
pub fn last_write(record: &Record) -> Option<(Timestamp, &str)> {
    let entries = ownership::entries(&record.holder).iter();
    entries.filter_map(|entry| Some((text(&entry["time"]).parse().ok()?, text(&entry["manager"])))).max()
}

/// It takes as long as there is no proof either way.
pub async fn judge(storage: &Storage<'_>, record: &Record, lease: &Lease) -> Result<Liveness, Error> {
    let liveness = watch(storage, record, lease).await;
    storage.call.reporter.clear_status();
    liveness
}

async fn watch(storage: &Storage<'_>, record: &Record, lease: &Lease) -> Result<Liveness, Error> {
    let age = |now: Timestamp| last_write(record).and_then(|(at, _)| now.duration_since(at).try_into().ok());
    let needed = silence_needed([storage.cluster.now(), Timestamp::now()].map(|now| age(now).unwrap_or_default()));
    let began = Instant::now();
    while !identity::has_ended(&lease.process) && began.elapsed() < needed {
        storage.call.reporter.status(format!(
            "Waiting up to {}s to learn whether the update that began revision {} is still running",
            needed.as_secs(),
            record.revision
        ));
        sleep(POLL).await;
        let newest = storage.holders().await?.pop().unwrap_or_default();
        if newest.uid() == record.holder.uid() && newest.annotation(RENEWED) != record.holder.annotation(RENEWED) {
            let here = identity::local_id(&lease.process).map(|id| format!("on this machine (process {id})"));
            return Ok(Liveness::Working(here.unwrap_or("elsewhere, and has just renewed its lease".into())));
        } else if newest.resource_version() != record.holder.resource_version() {
            return Ok(Liveness::Changed);
        }
    }
    Ok(Liveness::Gone)
}
