//! A workload keeps its count when `replicas` leaves its manifest.

use super::Writer;
use crate::{object::Object, plan::replicas::kept_count};

impl Writer<'_> {
    /// Tells the user, if the count is kept.
    pub fn announce_kept_count(&self, old: &Object, new: &Object, live: &Object) {
        if let Some(count) = kept_count(old, new, live) {
            self.call.reporter.info(format!(
                "{} no longer sets replicas, and keeps its {count} for an autoscaler. For one Pod, set replicas to 1",
                live.reference()
            ));
        }
    }
}
