//! The rule of a `.get`, which wants nothing but the address.

use super::Rule;
use crate::readiness::{Goal, Snapshot, Verdict, address::lacks_address};

#[derive(Debug)]
pub(super) struct Address;

impl Rule for Address {
    fn judge(&self, _goal: &Goal, seen: &Snapshot) -> Verdict {
        if lacks_address(seen.subject()) {
            return Verdict::waiting(
                format!("no address yet | Waiting for the {} to get an address", seen.subject().kind()),
                NO_ADDRESS,
            );
        }
        Verdict::ready()
    }
}

pub(super) const NO_ADDRESS: &str = "it has no address";
