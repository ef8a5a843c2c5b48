//! How the provider processes of one run read each other's declarations.
//!
//! Each appends to a file in a private temporary directory, whose name starts with a digest of the engine's address.
//! It holds a lock there while it lives, so what an earlier run on the same port has left behind does not count. Each
//! also has a link to the file of every other, so what one has declared outlasts it, even if it is killed.

use std::{
    collections::HashMap,
    ffi::OsString,
    fs::{self, File, TryLockError},
    io::{self, Read, Seek, SeekFrom, Write},
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::{Note, Previewed};
use crate::{ownership::declaration::Declaration, process::Scratch};

const ENTRIES: &str = "declarations.jsonl";
/// A folder of links to the entries of the other processes.
const PEERS: &str = "peers";
const LOCK: &str = "lock";
/// An empty file, which gets the second name when a process has lost an entry. That takes no room on a full disk.
const WHOLE: &str = "whole";
const BROKEN: &str = "broken";

#[derive(Serialize, Deserialize)]
pub enum Line {
    Entry(Box<Entry>),
    Note(Note),
}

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
    notes: Vec<Note>,
}

impl Journal {
    pub fn open(engine_address: &str) -> io::Result<Self> {
        let prefix = format!("run-{}-", hex::encode(&Sha256::digest(engine_address)[..8]));
        Self::create(prefix.clone()).inspect_err(|_| break_all(&prefix))
    }

    fn create(prefix: String) -> io::Result<Self> {
        let directory = Scratch::named(&prefix).map_err(io::Error::other)?;
        let own = directory.path().to_owned();
        let file = File::create(own.join(ENTRIES))?;
        fs::create_dir(own.join(PEERS))?;
        File::create(own.join(WHOLE))?;
        let lock = File::create(own.join(LOCK))?;
        lock.lock()?;
        let journal = Self { prefix, file, _lock: lock, directory, peers: HashMap::new() };
        // Of two that start at once, at least one sees the other. Without links, the living are still heard.
        for other in journal.other_directories()? {
            for (from, to) in [(&own, &other), (&other, &own)] {
                fs::hard_link(from.join(ENTRIES), to.join(PEERS).join(from.file_name().unwrap_or_default())).ok();
            }
            for link in fs::read_dir(other.join(PEERS)).into_iter().flatten().flatten() {
                if Some(link.file_name().as_os_str()) != own.file_name() {
                    fs::hard_link(link.path(), own.join(PEERS).join(link.file_name())).ok();
                }
            }
            if other.join(BROKEN).exists() && own.join(WHOLE).exists() {
                fs::rename(own.join(WHOLE), own.join(BROKEN))?;
            }
        }
        Ok(journal)
    }

    pub fn append(&mut self, line: &Line) -> io::Result<()> {
        let mut line = serde_json::to_vec(line)?;
        line.push(b'\n');
        self.file.write_all(&line).inspect_err(|_| break_all(&self.prefix))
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

    /// What the other processes have declared by now.
    pub fn others(&mut self) -> io::Result<impl Iterator<Item = &Entry>> {
        self.catch_up()?;
        Ok(self.peers.values().flat_map(|peer| peer.entries.values()))
    }

    pub fn notes(&mut self) -> io::Result<impl Iterator<Item = &Note>> {
        self.catch_up()?;
        Ok(self.peers.values().flat_map(|peer| &peer.notes))
    }

    fn catch_up(&mut self) -> io::Result<()> {
        if !self.directory().join(WHOLE).exists() {
            return Err(io::Error::other("one of them could not write to the temporary directory"));
        }
        let living = self
            .other_directories()?
            .into_iter()
            .map(|it| (it.file_name().unwrap_or_default().to_owned(), it.join(ENTRIES)));
        let linked = fs::read_dir(self.directory().join(PEERS))?.flatten().map(|it| (it.file_name(), it.path()));
        let files: HashMap<_, _> = living.chain(linked).collect();
        files.into_iter().try_for_each(|(name, file)| self.peers.entry(name).or_default().catch_up(&file))
    }
}

/// Tells the processes of the run that they cannot know all that it declares.
fn break_all(prefix: &str) {
    let found = fs::read_dir(std::env::temp_dir()).into_iter().flatten().flatten();
    for directory in found.filter(|it| it.file_name().to_string_lossy().contains(prefix)).map(|it| it.path()) {
        fs::rename(directory.join(WHOLE), directory.join(BROKEN)).ok();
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
            match serde_json::from_slice(line)? {
                Line::Entry(entry) => {
                    drop(self.entries.insert((entry.declaration.urn.clone(), entry.previewed.is_some()), *entry))
                }
                Line::Note(note) => self.notes.push(note),
            }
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

    fn line(stage: Stage) -> Line {
        let urn = "urn:pulumi:dev::shop::kubernetes:core/v1:ConfigMap::settings".parse().unwrap();
        let declaration = Declaration::new(&urn, stage, Vec::new());
        Line::Entry(Box::new(Entry { destination: String::new(), declaration, previewed: None }))
    }

    fn stages(journal: &mut Journal) -> Vec<Stage> {
        journal.others().unwrap().map(|it| it.declaration.stage).collect()
    }

    #[tokio::test]
    async fn only_the_processes_of_one_run_hear_each_other_even_after_their_end() {
        let address = format!("127.0.0.1:{}", rand::random::<u64>());
        let [mut reader, mut writer] = [(); 2].map(|()| Journal::open(&address).unwrap());
        let mut stranger = Journal::open(&format!("{address}0")).unwrap();
        writer.append(&line(Stage::Planned)).unwrap();
        assert_eq!([&mut reader, &mut writer, &mut stranger].map(stages), [vec![Stage::Planned], vec![], vec![]]);
        writer.append(&line(Stage::Written)).unwrap();
        drop(writer);
        let mut late = Journal::open(&address).unwrap();
        assert_eq!([&mut reader, &mut late].map(stages), [[Stage::Written]; 2]);

        // A later run on the same port.
        [&reader, &late].iter().for_each(|it| it._lock.unlock().unwrap());
        assert_eq!(stages(&mut Journal::open(&address).unwrap()), []);
    }

    #[tokio::test]
    async fn an_entry_that_is_lost_is_missed_by_all() {
        let address = format!("127.0.0.1:{}", rand::random::<u64>());
        let [mut reader, mut writer] = [(); 2].map(|()| Journal::open(&address).unwrap());
        writer.file = File::open(writer.directory().join(ENTRIES)).unwrap();
        assert!(writer.append(&line(Stage::Kept)).is_err());
        assert!(reader.others().is_err() && Journal::open(&address).unwrap().others().is_err());
    }
}
