//! Passes secrets between the provider processes of a run, each of which must mask and mark them all.
//!
//! They stay in memory, and go over loopback to whoever knows a token. The journal's private directory has the token,
//! which is worthless once its process has gone. They go only when they are asked for, so a process from which nothing
//! leaves that could hold one pays nothing for the secrets of the others.

mod outbox;
mod peer;

use std::{collections::HashMap, ffi::OsString, io};

use futures::future::join_all;
use outbox::Outbox;
use parking_lot::Mutex;
use peer::Peer;
use serde_json::Value;

use super::journal::Directories;
use crate::{property::value, secrets::Redactor};

/// A line with the process's ID and its server's address, and then one byte for each entry.
pub(super) const NOTICE: &str = "secrets-notice";

#[derive(Debug, thiserror::Error)]
#[error("the secrets of another provider cannot be had, so they cannot be masked")]
pub struct Unheard;

pub struct SharedSecrets {
    secrets: Redactor,
    /// `None` without an engine.
    directories: Option<Result<Directories, Unheard>>,
    outbox: Mutex<Option<Outbox>>,
    /// By the names of their directories.
    peers: tokio::sync::Mutex<HashMap<OsString, Peer>>,
}

impl SharedSecrets {
    pub(super) fn new(directories: Option<Result<Directories, Unheard>>, secrets: Redactor) -> Self {
        Self { secrets, directories, outbox: Mutex::default(), peers: Default::default() }
    }

    pub(super) fn offer(&self, entry: &Value) {
        let Some(Ok(directories)) = &self.directories else { return };
        let mut outbox = self.outbox.lock();
        let mut add = || match &mut *outbox {
            Some(outbox) => outbox.add(entry),
            None => outbox.insert(Outbox::open(directories.own())?).add(entry),
        };
        let mut is_short = false;
        value::each_scalar(entry, &mut |_, text| is_short |= text.trim().parse::<u16>().is_ok_and(|it| it < 1000));
        if let Err(error) = add().and_then(|()| if is_short { directories.tell_of_short_secrets() } else { Ok(()) }) {
            tracing::warn!(%error, "cannot pass a secret to the other providers");
            directories.break_all();
        }
    }

    /// Adds all that the other processes have offered by now to this one's secrets.
    pub async fn fetch(&self) -> Result<(), Unheard> {
        Box::pin(self.fetch_news()).await
    }

    /// The same if any could pass for a count. [`Redactor::note_foreign`] needs those when outside text comes in.
    pub(super) async fn fetch_short(&self) {
        if matches!(&self.directories, Some(Ok(directories)) if directories.has_short_secrets()) {
            self.fetch().await.ok();
        }
    }

    async fn fetch_news(&self) -> Result<(), Unheard> {
        let Some(directories) = &self.directories else { return Ok(()) };
        let mut peers = self.peers.lock().await;
        let listed = look(directories.as_ref().map_err(|_| Unheard)?, &mut peers);
        let behind = peers.values_mut().filter(|peer| peer.has_news());
        let fetched = join_all(behind.map(|peer| peer.fetch(&self.secrets))).await;
        if listed.is_ok() && fetched.iter().all(Result::is_ok) { Ok(()) } else { Err(Unheard) }
    }
}

/// Reads every notice.
fn look(directories: &Directories, peers: &mut HashMap<OsString, Peer>) -> io::Result<()> {
    let mut outcome = directories.check_whole();
    for (name, notice) in directories.notices_but(|name| peers.contains_key(name))? {
        match Peer::open(&notice) {
            Ok(peer) => drop(peers.insert(name, peer)),
            Err(error) => outcome = Err(error),
        }
    }
    peers.values_mut().map(Peer::read_notice).fold(outcome, Result::and)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::{property::value::secret, register::journal::Journal};

    fn process(address: &str) -> (SharedSecrets, Journal) {
        let journal = Journal::open(address).unwrap();
        (SharedSecrets::new(Some(Ok(journal.directories.clone())), Redactor::default()), journal)
    }

    #[tokio::test]
    async fn secrets_go_when_they_are_asked_for_and_never_to_disk() {
        let address = format!("127.0.0.1:{}", rand::random::<u64>());
        let ((reader, _kept), (writer, journal)) = (process(&address), process(&address));
        let offer = |text: &str| writer.offer(&json!({"a": secret(text.into())}));
        ["hunter2", "hunter2"].into_iter().for_each(offer);
        reader.fetch_short().await;
        assert!(reader.secrets.is_empty());
        reader.fetch().await.unwrap();
        assert_eq!(reader.secrets.mask("hunter2 swordfish"), "[secret] swordfish");
        ["swordfish", "42"].into_iter().for_each(offer);
        reader.fetch_short().await;
        let (late, _kept) = process(&address);
        late.fetch_short().await;
        assert!(reader.secrets.has_short() && late.secrets.has_short());
        assert_eq!(reader.secrets.mask("hunter2 swordfish"), "[secret] [secret]");
        let notice = std::fs::read_to_string(journal.directories.own().join(NOTICE)).unwrap();
        assert_eq!(notice.split_once('\n').unwrap().1, "...");
    }
}
