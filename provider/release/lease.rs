//! Who is working on a revision. Helm's `pending-*` status says that someone began, and never that they have gone.
//!
//! An attempt names itself in a label of the record, and writes to the record for as long as it works. It has gone if
//! its machine has none of its processes, or if the record has been left alone for longer than it would go on without.

use std::{fmt, time::Duration};

use serde_json::json;
use tokio::time::{Instant, sleep, timeout_at};

use super::{Error, storage::Storage};
use crate::{process::census, revision::record::Record};

pub const LABEL: &str = "pulumi.com/lease";
const RENEWED: &str = "pulumi.com/renewed";

const RENEWAL: Duration = Duration::from_secs(10);
/// An attempt that cannot renew for this long stops Helm. Helm's own wait gives up on a cluster after a minute.
const GIVE_UP: Duration = Duration::from_secs(75);
/// That, and the time that it takes to stop Helm, with room to spare.
pub const EXPIRY: Duration = Duration::from_secs(90);

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Lease {
    revision: u64,
    /// Each of its processes has this in its command line.
    pub attempt: String,
    machine: String,
}

/// Why an attempt has to stop.
#[derive(Debug, thiserror::Error)]
pub enum Lost {
    #[error("Helm was stopped, because another operation has taken the release over")]
    Taken,
    #[error(
        "Helm was stopped, because the release's record could not be written for {}s, after which another update may \
         take it over",
        GIVE_UP.as_secs()
    )]
    Silenced,
}

impl Lease {
    pub fn new(revision: u64, attempt: &str) -> Self {
        Self { revision, attempt: attempt.to_owned(), machine: census::machine().unwrap_or("unknown").to_owned() }
    }

    /// `None` for a revision that someone else made, which only inherits the label of an earlier one.
    pub fn of(record: &Record) -> Option<Self> {
        let (revision, rest) = record.label(LABEL)?.split_once('.')?;
        let (attempt, machine) = rest.split_once('.').filter(|(attempt, _)| !attempt.is_empty())?;
        let lease = Self { revision: revision.parse().ok()?, attempt: attempt.into(), machine: machine.into() };
        (lease.revision == record.revision).then_some(lease)
    }

    pub fn is_of_this_machine(&self) -> bool {
        census::machine() == Some(&self.machine)
    }
}

impl fmt::Display for Lease {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}.{}", self.revision, self.attempt, self.machine)
    }
}

/// Renews the attempt's lease until it is dropped, or until the lease is lost.
pub async fn keep(storage: &Storage<'_>, attempt: &str) -> Lost {
    if !storage.is_editable() {
        return std::future::pending().await;
    }
    let (mut renewed, mut held) = (Instant::now(), None);
    loop {
        let began = Instant::now() + RENEWAL;
        let renewal = async {
            sleep(RENEWAL).await;
            renew(storage, attempt, &mut held).await
        };
        match timeout_at(renewed + GIVE_UP, renewal).await {
            Ok(Ok(true)) => renewed = began,
            Ok(Ok(false)) => return Lost::Taken,
            Ok(Err(error)) => tracing::debug!(%error, "cannot renew the lease of a release"),
            Err(_) => return Lost::Silenced,
        }
    }
}

/// `held` is the last revision that was seen to be the attempt's. Returns whether it may go on.
async fn renew(storage: &Storage<'_>, attempt: &str, held: &mut Option<u64>) -> Result<bool, Error> {
    let Some(latest) = storage.latest().await? else { return Ok(true) };
    match Lease::of(&latest) {
        Some(lease) if lease.attempt == attempt => {
            *held = Some(latest.revision);
            let renewed = json!({"annotations": {RENEWED: storage.cluster.now().to_string()}});
            storage.mark(latest.revision, renewed).await.map(|()| true)
        }
        Some(_) => Ok(held.is_none_or(|held| latest.revision < held)),
        None => Ok(true),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lease_is_only_that_of_its_own_revision() {
        let lease = Lease::new(2, "0a1b");
        let labels = Some([(LABEL.to_owned(), lease.to_string())].into());
        let of = |revision| Lease::of(&Record { revision, labels: labels.clone(), ..Record::default() });
        assert_eq!([of(2), of(3)], [Some(lease), None]);
    }
}
