//! Creates, changes or deletes one object: once, with retries, and after asking whether it may.

mod changes;
pub mod claims;
mod collector;
pub mod contents;
pub mod create;
pub mod delete;
pub mod dropped_fields;
pub mod edit;
mod loss;
pub mod put_off;
pub mod rehearsal;
mod replicas;
pub mod restart;
pub mod retired;
pub mod retry;
pub mod roll;
mod stuck_pods;
pub mod takeover;
pub mod users;

use std::time::Duration;

use tokio::time;

use crate::{
    call::Call,
    cluster::{Cluster, Error},
    plan::naming,
    provider::{Provider, Unreachable},
};

/// After Cancel, a write gets this long to be answered, so that its outcome is known.
const WRITE_GRACE: Duration = Duration::from_millis(700);

/// Writes for one operation, on an ordinary resource or on a Release.
#[derive(Clone)]
pub struct Writer<'a> {
    pub provider: &'a Provider,
    pub call: &'a Call,
    pub cluster: Cluster,
    pub dry_run: bool,
}

impl<'a> Writer<'a> {
    pub fn new(provider: &'a Provider, call: &'a Call, dry_run: bool) -> Result<Self, Unreachable> {
        Ok(Self { provider, call, cluster: provider.cluster()?.with_reporter(call.reporter.clone()), dry_run })
    }

    /// Runs a write. One that Cancel cuts off may have happened.
    pub async fn until_cancelled<T, E: From<Error>>(&self, write: impl Future<Output = Result<T, E>>) -> Result<T, E> {
        let cancelled = || Error::Request("the operation was cancelled".to_owned());
        if self.call.cancel.is_cancelled() {
            return Err(cancelled().into());
        }
        let outcome = self.with_grace(WRITE_GRACE, write).await;
        outcome.unwrap_or_else(|| {
            Err(if self.dry_run { cancelled() } else { Error::Uncertain(Box::new(cancelled())) }.into())
        })
    }

    /// `None` if the work is still not done that long after Cancel.
    pub async fn with_grace<T>(&self, grace: Duration, work: impl Future<Output = T>) -> Option<T> {
        let grace_over = async {
            self.call.cancel.cancelled().await;
            time::sleep(grace).await;
        };
        tokio::select! {
            result = work => Some(result),
            () = grace_over => None,
        }
    }
}

pub fn random_name(prefix: &str) -> String {
    naming::suffixed(prefix, &rand::random::<[u8; 16]>())
}
