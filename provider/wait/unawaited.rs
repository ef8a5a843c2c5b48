//! The look, at the end of a run, at an object that was written and not waited for.

use std::{sync::Arc, time::Duration};

use jiff::Timestamp;
use tokio_util::sync::CancellationToken;

use super::{Audience, Waiter};
use crate::{
    diagnosis::Causes,
    object::{Object, ObjectRef},
    readiness::{Goal, Machine},
    report::Reporter,
};

/// An error often lasts only a moment, as an Issuer's does while its Secret is being made.
const SETTLING: Duration = Duration::from_millis(2500);

impl Waiter {
    /// Warns if it is failing. What cannot be read is passed over.
    pub async fn warn_if_failing(&self, object: &ObjectRef, reporter: &Reporter) -> Option<()> {
        let (cluster, definition) = (&self.0.cluster, self.definition(&object.gvk).await);
        if !definition.may_tell_of_failure(&object.gvk) {
            return None;
        }
        let live = Arc::new(cluster.get(object).await.ok()??);
        let as_written = Goal::choose(&live, live.clone(), &definition, self.0.settings, Duration::ZERO, cluster.now());
        if Goal::is_skipped(&live, self.0.settings) || !matches!(as_written, Ok(None)) {
            return None;
        }

        let left = time_to_settle(&live, cluster.now());
        let goal = Goal::of_any(live, &definition, self.0.settings, left.unwrap_or_default(), cluster.now()).ok()?;
        let machine =
            if left.is_some() { Machine::look_by_deadline(goal, &Causes) } else { Machine::single_look(goal, &Causes) };
        let unready = self.run(machine, Audience { cancel: &CancellationToken::new(), say: &|_| () }).await.err()?;
        unready.is_failing.then(|| reporter.warn(&unready.text))
    }
}

/// What is left of that moment since the object last changed.
fn time_to_settle(object: &Object, now: Timestamp) -> Option<Duration> {
    let writes = object.list_at("/metadata/managedFields").iter().filter_map(|entry| entry["time"].as_str());
    let times = writes.chain(object.str_at("/metadata/creationTimestamp")).filter_map(|time| time.parse().ok());
    // Timestamps are cut to the second.
    let age = Duration::try_from(now.duration_since(times.max()?)).unwrap_or_default();
    SETTLING.checked_sub(age.saturating_sub(Duration::from_secs(1)))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_an_object_that_has_just_changed_is_given_time() {
        let fields = [json!({"time": "2030-01-01T12:00:00Z"})];
        let object =
            Object::new(json!({"metadata": {"creationTimestamp": "2029-01-01T00:00:00Z", "managedFields": fields}}));
        let left = |now: &str| time_to_settle(&object, now.parse().unwrap()).map(|it| it.as_millis());
        assert_eq!(
            ["2030-01-01T12:00:00Z", "2030-01-01T12:00:03Z", "2030-01-01T12:00:04Z"].map(left),
            [Some(2500), Some(500), None]
        );
    }
}
