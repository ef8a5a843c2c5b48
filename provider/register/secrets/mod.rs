//! Passes secrets between the provider processes of a run, each of which must mask and mark them all.
//!
//! They stay in memory, and go over loopback to whoever knows a token. The journal's private directory has the token,
//! which is worthless once its process has gone.
//!
//! The oldest process that offers any is the collector. When something is about to leave a process, that sends it to the
//! collector, which fetches what is new from all the others, and answers with the hashes that it finds in it. So each
//! secret travels once, however many processes there are. Any process can collect, so they need not agree on one.

mod collection;
mod outbox;
mod peer;
mod request;

use std::{
    ffi::OsString,
    io,
    sync::{
        Arc, Weak,
        atomic::{AtomicU64, Ordering},
    },
};

use collection::Collection;
use outbox::{Entry, Outbox};
use parking_lot::Mutex;
use request::{Reply, Request};
use serde_json::Value;

use super::journal::Directories;
use crate::{
    property::value,
    secrets::{Outgoing, Redactor},
    transport::loopback::{Address, Server},
};

/// A line with the process's ID and its server's address, and then one byte for each entry.
pub(super) const NOTICE: &str = "secrets-notice";

#[derive(Debug, thiserror::Error)]
#[error("the secrets of another provider cannot be had, so they cannot be masked")]
pub struct Unheard;

pub struct SharedSecrets {
    process: u32,
    secrets: Redactor,
    /// `None` without an engine.
    directories: Option<Result<Directories, Unheard>>,
    outbox: Mutex<Option<Outbox>>,
    collection: tokio::sync::Mutex<Collection>,
    /// The other process that has last answered as the collector.
    collector: Mutex<Option<(OsString, Address)>>,
    /// [`Directories::short_secrets`], when those were last fetched.
    short_secrets: AtomicU64,
}

impl SharedSecrets {
    pub(super) fn new(directories: Option<Result<Directories, Unheard>>, secrets: Redactor) -> Self {
        let (outbox, collection, collector, short_secrets) = Default::default();
        Self { process: std::process::id(), secrets, directories, outbox, collection, collector, short_secrets }
    }

    pub(super) fn offer(self: &Arc<Self>, entry: &Value) {
        let Some(Ok(directories)) = &self.directories else { return };
        let mut outbox = self.outbox.lock();
        let mut add = || match &mut *outbox {
            Some(outbox) => outbox.add(entry),
            None => {
                let served = Arc::downgrade(self);
                let server = Server::start(move |request| Self::answer(served.clone(), request))?;
                outbox.insert(Outbox::open(directories.own(), self.process, server)?).add(entry)
            }
        };
        let mut is_short = false;
        value::each_scalar(entry, &mut |_, text| is_short |= text.trim().parse::<u16>().is_ok_and(|it| it < 1000));
        let tell = |is_new| if is_new && is_short { directories.tell_of_short_secret() } else { Ok(()) };
        if let Err(error) = add().and_then(tell) {
            tracing::warn!(%error, "cannot pass a secret to the other providers");
            directories.break_all();
        }
    }

    /// Adds to this process's secrets those in `outgoing` that the others have offered by now.
    pub async fn fetch(&self, outgoing: impl FnOnce() -> Outgoing) -> Result<(), Unheard> {
        let Some(directories) = &self.directories else { return Ok(()) };
        let directories = directories.as_ref().map_err(|_| Unheard)?;
        let mut is_whole = directories.check_whole().is_ok();
        if self.collector.lock().is_none() {
            let mut collection = self.collection.lock().await;
            is_whole &= collection.look(directories).is_ok();
            if !collection.has_offers() {
                return is_whole.then_some(()).ok_or(Unheard);
            }
        }
        let outgoing = outgoing();
        is_whole &= Box::pin(self.search(directories, &outgoing)).await;
        is_whole.then_some(()).ok_or(Unheard)
    }

    /// The same for those that could pass for a count. [`Redactor::note_foreign`] needs them when outside text comes in.
    pub(super) async fn fetch_short(&self) {
        let Some(Ok(directories)) = &self.directories else { return };
        let offered = directories.short_secrets();
        if offered != self.short_secrets.load(Ordering::Acquire) && self.fetch(Outgoing::counts).await.is_ok() {
            self.short_secrets.store(offered, Ordering::Release);
        }
    }

    /// Returns whether the secrets of all were searched.
    async fn search(&self, directories: &Directories, outgoing: &Outgoing) -> bool {
        let request = Request::Search { outgoing, process: self.process };
        while let Some((name, address)) = self.choose_collector(directories).await {
            let reply = request.send(address).await.and_then(|it| it.add_to(&self.secrets).map(|_| it.is_whole));
            *self.collector.lock() = reply.is_ok().then(|| (name.clone(), address));
            match reply {
                Ok(is_whole) => return is_whole,
                Err(error) => {
                    self.collection.lock().await.fail(&name, &error);
                    // The next might hang as well, and a collector waits for all such at once.
                    if error.kind() == io::ErrorKind::TimedOut {
                        break;
                    }
                }
            }
        }
        let (collected, is_whole) = self.collect(directories, self.process).await;
        self.secrets.add_hashes(&collected.hashes_in(outgoing));
        is_whole
    }

    /// `None` if it is this process.
    async fn choose_collector(&self, directories: &Directories) -> Option<(OsString, Address)> {
        if let Some(known) = self.collector.lock().clone() {
            return Some(known);
        }
        let oldest = self.collection.lock().await.oldest()?;
        let is_younger = directories.own().file_name().is_some_and(|own| *oldest.0 > *own);
        (!is_younger || self.outbox.lock().is_none()).then_some(oldest)
    }

    async fn collect(&self, directories: &Directories, process: u32) -> (Redactor, bool) {
        let mut collection = self.collection.lock().await;
        let is_listed = collection.look(directories).is_ok();
        if process != self.process {
            let news = self.entries(collection.own);
            collection.add_own(&news);
        }
        let is_fetched = collection.fetch_for(process).await;
        (collection.hashes.clone(), is_listed && is_fetched)
    }

    fn entries(&self, skip: usize) -> Vec<Arc<Entry>> {
        self.outbox.lock().iter().flat_map(|outbox| outbox.entries.iter().skip(skip).cloned()).collect()
    }

    async fn answer(shared: Weak<Self>, request: Vec<u8>) -> Option<String> {
        let shared = shared.upgrade()?;
        let reply = match serde_json::from_slice::<Request<Outgoing>>(&request).ok()? {
            Request::Entries { skip } => Reply::new(shared.entries(skip).iter().map(|it| it.hashes()), true),
            Request::Search { outgoing, process } => {
                let (collected, is_whole) = shared.collect(shared.directories.as_ref()?.as_ref().ok()?, process).await;
                Reply::new([&*collected.hashes_in(&outgoing)], is_whole)
            }
        };
        serde_json::to_string(&reply).ok()
    }
}

#[cfg(test)]
mod tests;
