//! The one loop that repeats a write. A single request has retries of its own, in `cluster`.

use std::time::Duration;

use tokio::time::{self, Instant};

use crate::call::Call;

/// How long to wait for a namespace or a CRD that something else is still creating.
pub const DEPENDENCY_PATIENCE: Duration = Duration::from_secs(30);
/// The API server takes a moment to serve a CRD's new schema.
const SCHEMA_PATIENCE: Duration = Duration::from_secs(6);
const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);
const LOST_PAUSE: Duration = Duration::from_millis(250);
const MOST_ATTEMPTS: u32 = 8;

/// Why another attempt may succeed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reason {
    /// The same update may be making what the object needs: a namespace, a CRD or a ServiceAccount.
    MissingDependency,
    /// This run has changed the CRD.
    OldSchema,
    /// It worked from a copy that others have changed or deleted since.
    Stale,
    /// The request did not arrive.
    Lost,
}

pub enum Attempt<T, E> {
    Done(T),
    /// With the error to return if there is to be no other.
    Again(Reason, E),
}

pub trait Write: Send {
    type Output: Send;
    type Error: Send;

    fn attempt(&mut self) -> impl Future<Output = Result<Attempt<Self::Output, Self::Error>, Self::Error>> + Send;
}

/// `timeout` is that of `customTimeouts`.
pub async fn until_done<W: Write>(call: &Call, timeout: Option<Duration>, mut write: W) -> Result<W::Output, W::Error> {
    let mut streak: Option<(Reason, Instant, u32)> = None;
    loop {
        let (reason, error) = match write.attempt().await? {
            Attempt::Done(output) => return Ok(output),
            Attempt::Again(reason, error) => (reason, error),
        };
        let (_, since, failures) = streak.filter(|(it, ..)| *it == reason).unwrap_or((reason, Instant::now(), 0));
        streak = Some((reason, since, failures + 1));
        let Some(pause) = pause(reason, failures + 1, since.elapsed(), timeout) else { return Err(error) };
        if call.cancel.is_cancelled() || call.cancel.run_until_cancelled(time::sleep(pause)).await.is_none() {
            return Err(error);
        }
    }
}

/// `None` to give up, after so many `failures` for one reason.
fn pause(reason: Reason, failures: u32, elapsed: Duration, timeout: Option<Duration>) -> Option<Duration> {
    let growing = FIRST_PAUSE.saturating_mul(2_u32.saturating_pow(failures.saturating_sub(1))).min(LONGEST_PAUSE);
    let within =
        |patience: Duration| (elapsed + growing <= patience.min(timeout.unwrap_or(patience))).then_some(growing);
    match reason {
        Reason::MissingDependency => within(DEPENDENCY_PATIENCE),
        Reason::OldSchema => within(SCHEMA_PATIENCE),
        Reason::Stale => (failures < MOST_ATTEMPTS).then_some(Duration::ZERO),
        Reason::Lost => (failures < MOST_ATTEMPTS).then_some(LOST_PAUSE * failures),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_reason_has_its_own_limit() {
        let (seconds, millis) = (Duration::from_secs, Duration::from_millis);
        for (reason, failures, elapsed, timeout, expected) in [
            (Reason::MissingDependency, 1, 0, None, Some(millis(100))),
            (Reason::MissingDependency, 99, 27, None, Some(seconds(2))),
            (Reason::MissingDependency, 99, 29, Some(600), None),
            (Reason::MissingDependency, 6, 4, Some(5), None),
            (Reason::OldSchema, 7, 5, None, None),
            (Reason::Stale, 7, 99, Some(1), Some(Duration::ZERO)),
            (Reason::Stale, 8, 0, None, None),
            (Reason::Lost, 2, 99, None, Some(millis(500))),
            (Reason::Lost, 8, 0, None, None),
        ] {
            assert_eq!(pause(reason, failures, seconds(elapsed), timeout.map(seconds)), expected, "{reason:?}");
        }
    }
}
