//! Finds out whether the attempt that holds a revision's lease is still at work.

use std::time::Duration;

use jiff::SignedDuration;
use tokio::time::{Instant, sleep};

use super::{
    Error,
    lease::{EXPIRY, Lease},
    storage::Storage,
};
use crate::{call::Call, process::census, revision::record::Record};

/// The Helm of a killed provider has this long to end. What it does until then is no sign of life.
const DYING: Duration = Duration::from_secs(8);
const LOCAL_POLL: Duration = Duration::from_millis(250);
const REMOTE_POLL: Duration = Duration::from_secs(2);

pub enum Liveness {
    Gone,
    /// With the evidence, as a message gives it.
    Working(String),
    /// The record has changed, and has to be judged anew.
    Changed,
}

/// One inquiry, which may have to look at several versions of a record.
pub struct Inquiry<'a> {
    call: &'a Call,
    storage: &'a Storage<'a>,
    began: Instant,
    /// The record has been written since the time for dying ran out.
    is_renewed: bool,
}

impl<'a> Inquiry<'a> {
    pub fn new(call: &'a Call, storage: &'a Storage<'a>) -> Self {
        Self { call, storage, began: Instant::now(), is_renewed: false }
    }

    /// It takes as long as there is no proof either way.
    pub async fn judge(&mut self, record: &Record, lease: &Lease) -> Result<Liveness, Error> {
        let liveness = self.watch(record, lease).await;
        self.call.reporter.clear_status();
        liveness
    }

    async fn watch(&mut self, record: &Record, lease: &Lease) -> Result<Liveness, Error> {
        loop {
            let is_late = self.began.elapsed() > DYING;
            let silence =
                record.written.map_or(SignedDuration::ZERO, |at| self.storage.cluster.now().duration_since(at));
            let left = EXPIRY.saturating_sub(silence.try_into().unwrap_or_default());
            let pause = match census::mentioning(&lease.attempt).as_deref() {
                Some(ids @ [_, ..]) if is_late => {
                    let ids: Vec<_> = ids.iter().map(u32::to_string).collect();
                    return Ok(Liveness::Working(format!("on this machine (process {})", ids.join(", "))));
                }
                Some([_, ..]) => LOCAL_POLL,
                Some([]) if lease.is_of_this_machine() => return Ok(Liveness::Gone),
                _ if left.is_zero() => return Ok(Liveness::Gone),
                _ if self.is_renewed => {
                    return Ok(Liveness::Working("elsewhere, and has just renewed its lease".into()));
                }
                _ => REMOTE_POLL,
            };
            self.call.reporter.status(format!(
                "Waiting up to {}s to learn whether the update that began revision {} is still running",
                EXPIRY.as_secs(),
                record.revision
            ));
            sleep(pause).await;
            let now = self.storage.latest().await?;
            if now.is_none_or(|now| now.resource_version != record.resource_version) {
                self.is_renewed = is_late;
                return Ok(Liveness::Changed);
            }
        }
    }
}
