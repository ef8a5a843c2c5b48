//! The secrets that another process offers.

use std::{
    fs::File,
    io::{self, Read},
    path::Path,
    time::Duration,
};

use base64::{Engine, engine::general_purpose::STANDARD};
use tokio::time::{self, Instant};

use super::Unheard;
use crate::{secrets::Redactor, transport::loopback::Address};

const TIMEOUT: Duration = Duration::from_secs(5);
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

    fn offered(&self) -> usize {
        self.notice.split_once('\n').map_or(0, |(_, entries)| entries.len())
    }

    pub fn has_news(&self) -> bool {
        self.fetched < self.offered()
    }

    pub async fn fetch(&mut self, secrets: &Redactor) -> Result<(), Unheard> {
        if self.failed.is_some_and(|at| at.elapsed() < HOLD) {
            return Err(Unheard);
        }
        let (process, address) = self.notice.lines().next().and_then(|it| it.split_once(' ')).ok_or(Unheard)?;
        let ask = async {
            let reply = time::timeout(TIMEOUT, address.parse::<Address>()?.ask(self.fetched as u64)).await??;
            // A process that is killed leaves a line cut short.
            let whole = reply.split_inclusive('\n').filter_map(|line| line.strip_suffix('\n'));
            whole.map(|line| STANDARD.decode(line).map_err(io::Error::other)).collect::<io::Result<Vec<_>>>()
        };
        match ask.await {
            Ok(entries) => {
                entries.iter().for_each(|hashes| secrets.add_hashes(hashes));
                self.fetched += entries.len();
            }
            // This process has been configured anew, and has its own secrets still.
            Err(_) if process.parse() == Ok(std::process::id()) => self.fetched = self.offered(),
            Err(error) => {
                tracing::warn!(%error, "cannot learn the secrets of another provider");
                self.failed = Some(Instant::now());
            }
        }
        if self.has_news() { Err(Unheard) } else { Ok(()) }
    }
}
