//! What is left in a Namespace whose deletion has stalled. No need can name it, since it can be of any kind.

use std::time::Duration;

use futures::{FutureExt, future::BoxFuture};
use serde_json::Value;
use tokio::time::Instant;

use super::namespace_content;
use crate::{
    cluster::Cluster,
    diagnosis,
    readiness::{Finding, Machine},
};

const RELIST: Duration = Duration::from_secs(5);

#[derive(Default)]
pub(super) struct Leftovers<'a> {
    /// When they were last asked for, and the Namespace's status then.
    asked: Option<(Instant, Value)>,
    listing: Option<BoxFuture<'a, Vec<Finding>>>,
    pub found: Vec<Finding>,
}

impl<'a> Leftovers<'a> {
    /// Starts a listing if one is due. Returns whether one is under way.
    pub fn ask(&mut self, cluster: &'a Cluster, machine: &Machine) -> bool {
        let subject = machine.seen().subject();
        let status = &subject.value()["status"];
        if diagnosis::is_held_by_leftovers(machine.goal(), machine.seen()) && self.is_due(Instant::now(), status) {
            let namespace = subject.clone();
            self.asked = Some((Instant::now(), status.clone()));
            self.listing = Some(async move { namespace_content::leftovers(cluster, &namespace).await }.boxed());
        }
        self.listing.is_some()
    }

    fn is_due(&self, now: Instant, status: &Value) -> bool {
        let is_outdated = |(at, earlier): &(Instant, Value)| earlier != status || now >= *at + RELIST;
        self.listing.is_none() && self.asked.as_ref().is_none_or(is_outdated)
    }

    /// Returns when a listing has finished.
    pub async fn listed(&mut self) {
        let Some(listing) = &mut self.listing else { return std::future::pending().await };
        self.found = listing.await;
        self.listing = None;
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_listing_is_repeated_when_the_status_changes_or_it_is_old_but_never_twice_at_once() {
        let (now, status) = (Instant::now(), json!({"phase": "Terminating"}));
        assert!(Leftovers::default().is_due(now, &status));
        let mut leftovers = Leftovers { asked: Some((now, status.clone())), ..Leftovers::default() };
        assert!(!leftovers.is_due(now + RELIST / 2, &status));
        assert!(leftovers.is_due(now + RELIST, &status) && leftovers.is_due(now, &json!({})));
        leftovers.listing = Some(std::future::pending().boxed());
        assert!(!leftovers.is_due(now + RELIST, &json!({})));
    }
}
