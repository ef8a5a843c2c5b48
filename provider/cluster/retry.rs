//! Whether a failed request is made again, and when. Time and chance are arguments.

use std::time::Duration;

use super::request::Effect;
use super::{Error, Status};

/// How long one request is retried.
const BUDGET: Duration = Duration::from_secs(60);
/// The same, when the server neither says that it will recover nor why it failed: an aggregated API that is down, say.
const SHORT_BUDGET: Duration = Duration::from_secs(10);
const FIRST_PAUSE: Duration = Duration::from_millis(200);
const LONGEST_PAUSE: Duration = Duration::from_secs(3);

/// What a 500 says when the fault lies behind the API server, and not in the request.
const STORAGE_TROUBLE: [&str; 4] =
    ["etcdserver: ", "rpc error: ", "context deadline exceeded", "conversion webhook for"];

/// One failed attempt.
pub struct FailedAttempt {
    pub error: Error,
    /// The server may have acted on the request.
    pub may_have_acted: bool,
    budget: Duration,
    retry_after: Option<Duration>,
}

impl FailedAttempt {
    /// A failure that trying again will not mend.
    pub fn lasting(error: Error, may_have_acted: bool) -> Self {
        Self { error, may_have_acted, budget: Duration::ZERO, retry_after: None }
    }

    pub fn passing(error: Error, may_have_acted: bool) -> Self {
        Self { budget: BUDGET, ..Self::lasting(error, may_have_acted) }
    }

    /// `path` is that of the request.
    pub fn refusal(status: Status, path: &str, effect: Effect) -> Self {
        let says = |text: &str| status.message.contains(text);
        let (budget, may_have_acted) = match status.code {
            429 => (BUDGET, false),
            409 if is_contest_for_quota(&status.message, path) => (BUDGET, false),
            503 if status.retry_after.is_some() => (BUDGET, false),
            // Admission comes before storage. A preview starts no webhook, so it does not wait for one.
            500 if says("failed calling webhook") => {
                (if effect == Effect::DryRun { Duration::ZERO } else { BUDGET }, false)
            }
            500 if says("request is too large") || says("ResourceExhausted") => (Duration::ZERO, false),
            500 if STORAGE_TROUBLE.iter().any(|text| says(text)) => (BUDGET, true),
            500.. if status.retry_after.is_some() => (BUDGET, true),
            502..=504 => (SHORT_BUDGET, true),
            500.. => (Duration::ZERO, !status.from_api_server),
            _ => (Duration::ZERO, false),
        };
        Self { retry_after: status.retry_after, error: status.into(), may_have_acted, budget }
    }
}

/// Admission books a write on each quota, and gives up if others keep writing to that. The same words about the
/// request's own object mean that the request is stale.
fn is_contest_for_quota(message: &str, path: &str) -> bool {
    let resource = message.split_once("cannot be fulfilled on ").and_then(|(_, rest)| rest.split([' ', '.']).next());
    resource.is_some_and(|it| it.ends_with("resourcequotas") && path.rsplit('/').nth(1) != Some(it))
}

/// The failures of one request so far.
pub struct Retries {
    effect: Effect,
    pub count: u32,
    uncertain: bool,
}

impl Retries {
    pub fn new(effect: Effect) -> Self {
        Self { effect, count: 0, uncertain: false }
    }

    /// The pause before the next attempt, or the error to end with. `elapsed` counts from the first failure, and
    /// `chance` is in `0..1`.
    pub fn after(&mut self, failed: &FailedAttempt, elapsed: Duration, chance: f64) -> Result<Duration, Error> {
        self.uncertain |= failed.may_have_acted && matches!(self.effect, Effect::RepeatableWrite | Effect::SingleWrite);
        let backoff = FIRST_PAUSE.saturating_mul(2u32.saturating_pow(self.count)).min(LONGEST_PAUSE);
        let pause = backoff.mul_f64(0.5 + chance / 2.0).saturating_add(failed.retry_after.unwrap_or_default());
        let may_repeat = match self.effect {
            Effect::SingleRead => false,
            Effect::SingleWrite => !self.uncertain,
            _ => true,
        };
        if may_repeat && elapsed.saturating_add(pause) < failed.budget {
            self.count += 1;
            return Ok(pause);
        }
        // These describe the object as it is now, whatever an earlier attempt did.
        let is_conclusive = matches!(failed.error.code(), Some(404 | 409 | 422));
        let error = failed.error.clone();
        Err(if self.uncertain && !is_conclusive { Error::Uncertain(Box::new(error)) } else { error })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn refusal(code: u16, message: &str, retry_after: Option<u64>) -> Status {
        let retry_after = retry_after.map(Duration::from_secs);
        Status { code, message: message.into(), retry_after, from_api_server: true, ..Status::default() }
    }

    /// How many whole seconds a request that is always refused goes on, and whether it ends uncertain.
    fn outcome(status: Status, effect: Effect) -> (u64, bool) {
        let (failed, mut retries, mut elapsed) = (
            FailedAttempt::refusal(status, "/api/v1/namespaces/a/resourcequotas", effect),
            Retries::new(effect),
            Duration::ZERO,
        );
        loop {
            match retries.after(&failed, elapsed, 1.0) {
                Ok(pause) => elapsed += pause,
                Err(error) => return (elapsed.as_secs(), error.is_uncertain()),
            }
        }
    }

    #[test]
    fn only_what_is_safe_is_retried_and_never_for_long() {
        let webhook = r#"Internal error occurred: failed calling webhook "a": connection refused"#;
        for (code, message, retry_after, effect, expected) in [
            (429, "", Some(1), Effect::SingleWrite, (59, false)),
            (429, "", None, Effect::Read, (57, false)),
            (429, "", Some(u64::MAX), Effect::Read, (0, false)),
            (429, "", Some(1), Effect::SingleRead, (0, false)),
            (503, "", Some(1), Effect::SingleWrite, (59, false)),
            (503, "", None, Effect::Read, (9, false)),
            (503, "", None, Effect::SingleWrite, (0, true)),
            (504, "", Some(1), Effect::SingleWrite, (0, true)),
            (504, "", None, Effect::RepeatableWrite, (9, true)),
            (504, "", None, Effect::DryRun, (9, false)),
            (500, webhook, None, Effect::SingleWrite, (57, false)),
            (500, webhook, None, Effect::DryRun, (0, false)),
            (500, "etcdserver: leader changed", None, Effect::RepeatableWrite, (57, true)),
            (500, "etcdserver: request timed out", None, Effect::SingleWrite, (0, true)),
            (500, "etcdserver: request is too large", None, Effect::SingleWrite, (0, false)),
            (500, "failed to create typed patch object", None, Effect::RepeatableWrite, (0, false)),
            (409, r#"Operation cannot be fulfilled on resourcequotas "a""#, None, Effect::SingleWrite, (57, false)),
            (403, "", Some(1), Effect::Read, (0, false)),
        ] {
            assert_eq!(outcome(refusal(code, message, retry_after), effect), expected, "{code} {message} {effect:?}");
        }
    }

    #[test]
    fn a_conflict_over_the_requests_own_object_is_no_contest_for_a_quota() {
        for (resource, path, expected) in [
            ("resourcequotas", "/api/v1/namespaces/a/services/web", true),
            ("clusterresourcequotas.quota.openshift.io", "/api/v1/namespaces/a/pods", true),
            ("resourcequotas", "/api/v1/namespaces/a/resourcequotas/budget", false),
            ("configmaps", "/api/v1/namespaces/a/configmaps/resourcequotas", false),
        ] {
            let message =
                format!("Operation cannot be fulfilled on {resource} \"resourcequotas\": it has been modified");
            assert_eq!(is_contest_for_quota(&message, path), expected, "{resource} {path}");
        }
    }

    #[test]
    fn a_lost_write_stays_uncertain_unless_the_server_speaks_of_the_object() {
        for (code, uncertain) in [(403, true), (404, false), (409, false)] {
            let mut retries = Retries::new(Effect::RepeatableWrite);
            retries.after(&FailedAttempt::passing(Error::Reply("lost".into()), true), Duration::ZERO, 0.0).unwrap();
            let refused = FailedAttempt::refusal(refusal(code, "", None), "/", Effect::RepeatableWrite);
            assert_eq!(retries.after(&refused, Duration::ZERO, 0.0).unwrap_err().is_uncertain(), uncertain, "{code}");
        }
    }
}
