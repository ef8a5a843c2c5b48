//! The hashes of all that the processes of a run offer, in the one that collects them.

use std::{collections::BTreeMap, ffi::OsString, io, sync::Arc};

use futures::future::join_all;

use super::{outbox::Entry, peer::Peer};
use crate::{register::journal::Directories, secrets::Redactor, transport::loopback::Address};

#[derive(Default)]
pub struct Collection {
    /// By the names of their directories, and so the oldest first.
    peers: BTreeMap<OsString, Peer>,
    pub hashes: Redactor,
    /// How many of this process's own entries are among them.
    pub own: usize,
}

impl Collection {
    /// Reads every notice.
    pub fn look(&mut self, directories: &Directories) -> io::Result<()> {
        let mut outcome = directories.check_whole();
        for (name, notice) in directories.notices_but(|name| self.peers.contains_key(name))? {
            match Peer::open(&notice) {
                Ok(peer) => drop(self.peers.insert(name, peer)),
                Err(error) => outcome = Err(error),
            }
        }
        self.peers.values_mut().map(Peer::read_notice).fold(outcome, Result::and)
    }

    pub fn has_offers(&self) -> bool {
        self.peers.values().any(|peer| peer.offered() > 0)
    }

    /// The oldest other process that can be asked.
    pub fn oldest(&self) -> Option<(OsString, Address)> {
        self.peers.iter().find_map(|(name, peer)| Some((name.clone(), peer.address()?)))
    }

    pub fn fail(&mut self, name: &OsString, error: &io::Error) {
        self.peers.get_mut(name).into_iter().for_each(|peer| peer.fail(error));
    }

    pub fn add_own(&mut self, entries: &[Arc<Entry>]) {
        entries.iter().for_each(|entry| self.hashes.add_hashes(entry.hashes()));
        self.own += entries.len();
    }

    /// Fetches what the notices told of, and returns whether that is all that `process` lacks.
    pub async fn fetch_for(&mut self, process: u32) -> bool {
        let is_behind = |peer: &Peer| peer.has_news() && !peer.is_of(process);
        join_all(self.peers.values_mut().filter(|peer| is_behind(peer)).map(|peer| peer.fetch(&self.hashes))).await;
        !self.peers.values().any(is_behind)
    }
}
