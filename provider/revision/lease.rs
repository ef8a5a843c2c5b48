//! Who is working on a revision. Helm's `pending-*` status says that someone began, and never that they have gone.
//!
//! An attempt names itself in a label of the record, and writes to the record for as long as it works. It has gone if
//! its process has, or if the record has been left alone for longer than it would go on without.

use std::{fmt, time::Duration};

use super::record::Record;

pub const LABEL: &str = "pulumi.com/lease";
pub const RENEWED: &str = "pulumi.com/renewed";

pub const RENEWAL: Duration = Duration::from_secs(10);
/// An attempt that cannot renew for this long stops writing.
pub const GIVE_UP: Duration = Duration::from_secs(75);
/// That, and the time for a last write to arrive.
const EXPIRY: Duration = Duration::from_secs(90);
/// Two renewals, and room to spare.
const LEAST_SILENCE: Duration = Duration::from_secs(25);

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Lease {
    pub revision: u64,
    pub attempt: String,
    /// As `process::identity` tells it.
    pub process: String,
}

impl Lease {
    /// `None` for a revision that someone else made, which only inherits the label of an earlier one.
    pub fn of(record: &Record) -> Option<Self> {
        let (revision, rest) = record.label(LABEL)?.split_once('.')?;
        let (attempt, process) = rest.split_once('.').filter(|(attempt, _)| !attempt.is_empty())?;
        let lease = Self { revision: revision.parse().ok()?, attempt: attempt.into(), process: process.into() };
        (lease.revision == record.revision).then_some(lease)
    }
}

impl fmt::Display for Lease {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}.{}", self.revision, self.attempt, self.process)
    }
}

/// For how long we must see a record left alone ourselves. `ages` are those of its last write by each clock at hand,
/// any of which may be wrong.
pub fn silence_needed(ages: [Duration; 2]) -> Duration {
    EXPIRY.saturating_sub(ages[0].min(ages[1])).max(LEAST_SILENCE)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lease_is_only_that_of_its_own_revision() {
        let (lease, mut record) =
            (Lease { revision: 2, attempt: "0a1b".into(), process: "ff-7".into() }, Record::default());
        record.holder.set(&["metadata", "labels", LABEL], lease.to_string());
        let found = [2, 3].map(|revision| {
            record.revision = revision;
            Lease::of(&record)
        });
        assert_eq!(found, [Some(lease), None]);
    }

    #[test]
    fn no_clock_but_our_own_ends_a_lease() {
        for (ages, expected) in [([0, 0], 90), ([120, 3], 87), ([30, 900], 60), ([900, 900], 25)] {
            assert_eq!(silence_needed(ages.map(Duration::from_secs)).as_secs(), expected, "{ages:?}");
        }
    }
}
