//! How the provider processes of one run read each other's declarations.
//!
//! Each appends to a file in a private temporary directory, whose name starts with a digest of the engine's address.
//! It holds a lock there while it lives, so what an earlier run on the same port has left behind does not count.

use std::{
    collections::HashMap,
    ffi::OsString,
    fs::{self, File, TryLockError},
    io::{self, Read, Seek, SeekFrom, Write},
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::Previewed;
use crate::{ownership::declaration::Declaration, process::Scratch};

const ENTRIES: &str = "declarations.jsonl";
/// A folder with the entries of processes that have ended.
const ENDED: &str = "ended";
const LOCK: &str = "lock";

#[derive(Clone, Serialize, Deserialize)]
pub struct Entry {
    /// The address of the cluster, or the directory, that its provider writes to.
    pub destination: String,
    pub declaration: Declaration,
    /// Such an entry declares nothing, and stands beside the resource's declaration.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub previewed: Option<Previewed>,
}

pub struct Journal {
    prefix: String,
    file: File,
    _lock: File,
    directory: Scratch,
    /// By the names of their directories.
    peers: HashMap<OsString, Peer>,
}

#[derive(Default)]
struct Peer {
    bytes_read: u64,
    /// The last entry of each URN and sort.
    entries: HashMap<(String, bool), Entry>,
}

impl Journal {
    pub fn open(engine_address: &str) -> io::Result<Self> {
        let prefix = format!("run-{}-", hex::encode(&Sha256::digest(engine_address)[..8]));
        let directory = Scratch::named(&prefix).map_err(io::Error::other)?;
        let lock = File::create(directory.path().join(LOCK))?;
        lock.lock()?;
        let file = File::create(directory.path().join(ENTRIES))?;
        Ok(Self { prefix, file, _lock: lock, directory, peers: HashMap::new() })
    }

    pub fn append(&mut self, entry: &Entry) -> io::Result<()> {
        let mut line = serde_json::to_vec(entry)?;
        line.push(b'\n');
        self.file.write_all(&line)
    }

    pub fn directory(&self) -> &Path {
        self.directory.path()
    }

    /// Those of the run's other living processes.
    pub fn other_directories(&self) -> io::Result<Vec<PathBuf>> {
        let own = self.directory();
        let found = fs::read_dir(own.parent().unwrap_or(own))?.flatten();
        let of_run = found.filter(|it| it.file_name().to_string_lossy().contains(&self.prefix)).map(|it| it.path());
        Ok(of_run.filter(|path| path != own && has_owner_of(path, own) && is_held(path)).collect())
    }

    /// Leaves its entries with the living processes. One that has just ended needs them no more.
    pub fn hand_over(&self) {
        let own = self.directory();
        for ended in self.other_directories().into_iter().flatten().map(|it| it.join(ENDED)) {
            fs::create_dir(&ended).ok();
            fs::hard_link(own.join(ENTRIES), ended.join(own.file_name().unwrap_or_default())).ok();
        }
    }

    /// What the other processes have declared by now.
    pub fn others(&mut self) -> io::Result<impl Iterator<Item = &Entry>> {
        let (mut living, others) = (HashMap::new(), self.other_directories()?);
        let mut hear = |name: Option<&std::ffi::OsStr>, file: &Path| {
            let name = name.unwrap_or_default().to_owned();
            let earlier = self.peers.remove(&name).unwrap_or_default();
            living.entry(name).or_insert(earlier).catch_up(file)
        };
        others.iter().try_for_each(|directory| hear(directory.file_name(), &directory.join(ENTRIES)))?;
        // Last, since a process hands over before it ends.
        for file in fs::read_dir(self.directory.path().join(ENDED)).into_iter().flatten().flatten() {
            hear(Some(&file.file_name()), &file.path())?;
        }
        self.peers = living;
        Ok(self.peers.values().flat_map(|peer| peer.entries.values()))
    }
}

impl Peer {
    fn catch_up(&mut self, path: &Path) -> io::Result<()> {
        let mut file = match File::open(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(()),
            opened => opened?,
        };
        let mut bytes = Vec::new();
        file.seek(SeekFrom::Start(self.bytes_read))?;
        file.read_to_end(&mut bytes)?;
        // The last line may be half written.
        for line in bytes.split_inclusive(|byte| *byte == b'\n').filter(|line| line.ends_with(b"\n")) {
            let entry: Entry = serde_json::from_slice(line)?;
            self.entries.insert((entry.declaration.urn.clone(), entry.previewed.is_some()), entry);
            self.bytes_read += line.len() as u64;
        }
        Ok(())
    }
}

fn is_held(directory: &Path) -> bool {
    File::open(directory.join(LOCK)).is_ok_and(|lock| matches!(lock.try_lock_shared(), Err(TryLockError::WouldBlock)))
}

/// Anyone can make a directory of that name in `/tmp`.
#[cfg(unix)]
fn has_owner_of(path: &Path, own: &Path) -> bool {
    let owner = |path| fs::symlink_metadata(path).ok().map(|it| std::os::unix::fs::MetadataExt::uid(&it));
    owner(path) == owner(own)
}

/// The temporary directory is the user's own.
#[cfg(not(unix))]
fn has_owner_of(_: &Path, _: &Path) -> bool {
    true
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ownership::declaration::Stage;

    #[tokio::test]
    async fn only_the_living_processes_of_one_run_hear_each_other() {
        let address = format!("127.0.0.1:{}", rand::random::<u64>());
        let [mut reader, mut writer] = [(); 2].map(|()| Journal::open(&address).unwrap());
        let mut stranger = Journal::open(&format!("{address}0")).unwrap();
        let urn = "urn:pulumi:dev::shop::kubernetes:core/v1:ConfigMap::settings".parse().unwrap();
        let stages =
            |journal: &mut Journal| journal.others().unwrap().map(|it| it.declaration.stage).collect::<Vec<_>>();
        for stage in [Stage::Planned, Stage::Written] {
            let declaration = Declaration::new(&urn, stage, Vec::new());
            writer.append(&Entry { destination: String::new(), declaration, previewed: None }).unwrap();
            assert_eq!([&mut reader, &mut writer, &mut stranger].map(stages), [vec![stage], vec![], vec![]]);
        }
        writer._lock.unlock().unwrap();
        assert_eq!(stages(&mut reader), []);
        writer.hand_over();
        drop(writer);
        assert_eq!(stages(&mut reader), [Stage::Written]);
    }
}
