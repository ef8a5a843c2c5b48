//! The secrets that another process offers.

use std::{
    fs::File,
    io::{self, Read},
    path::Path,
    time::Duration,
};

use tokio::time::Instant;

use super::request::Request;
use crate::{secrets::Redactor, transport::loopback::Address};

/// How long a failure stands, so that a process that hangs does not hold up every message.
const HOLD: Duration = Duration::from_secs(30);

pub struct Peer {
    file: File,
    notice: String,
    fetched: usize,
    failed: Option<Instant>,
}

impl Peer {
    pub fn open(notice: &Path) -> io::Result<Self> {
        Ok(Self { file: File::open(notice)?, notice: String::new(), fetched: 0, failed: None })
    }

    pub fn read_notice(&mut self) -> io::Result<()> {
        // Without `take`, each look would also ask for the file's size and position.
        (&self.file).take(u64::MAX).read_to_string(&mut self.notice).map(drop)
    }

    pub fn offered(&self) -> usize {
        self.notice.split_once('\n').map_or(0, |(_, entries)| entries.len())
    }

    pub fn has_news(&self) -> bool {
        self.fetched < self.offered()
    }

    /// Whether the notice is that of this process, from before it was configured anew or since. It has its own secrets.
    pub fn is_of(&self, process: u32) -> bool {
        self.notice.split_once(' ').is_some_and(|(it, _)| it.parse() == Ok(process))
    }

    /// `None` if it has offered nothing, or has just failed to answer.
    pub fn address(&self) -> Option<Address> {
        let (_, address) = self.notice.split_once('\n')?.0.split_once(' ')?;
        address.parse().ok().filter(|_| self.failed.is_none_or(|at| at.elapsed() >= HOLD))
    }

    pub fn fail(&mut self, error: &io::Error) {
        tracing::warn!(%error, "cannot learn the secrets of another provider");
        self.failed = Some(Instant::now());
    }

    pub async fn fetch(&mut self, collected: &Redactor) {
        let Some(address) = self.address() else { return };
        let request = Request::<()>::Entries { skip: self.fetched };
        match request.send(address).await.and_then(|it| it.add_to(collected)) {
            Ok(count) => self.fetched += count,
            Err(error) => self.fail(&error),
        }
    }
}
