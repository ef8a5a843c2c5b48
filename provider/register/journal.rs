//! How the provider processes of one run read each other's declarations.
//!
//! Each appends to a file in a private temporary directory, whose name starts with a digest of the engine's address.
//! It holds a lock there while it lives, so what an earlier run on the same port has left behind does not count. Each
//! also has a link to the file of every other, so what one has declared outlasts it, even if it is killed.

use std::{
    collections::{HashMap, HashSet},
    ffi::{OsStr, OsString},
    fs::{self, File, TryLockError},
    io::{self, Read, Seek, SeekFrom, Write},
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::{Note, Previewed, secrets::NOTICE};
use crate::{ownership::declaration::Declaration, process::Scratch};

const ENTRIES: &str = "declarations.jsonl";
/// A folder of links to the entries of the other processes.
const PEERS: &str = "peers";
/// The same for their notices of secrets.
const NOTICES: &str = "notices";
const LOCK: &str = "lock";
/// An empty file, which gets the second name when a process has lost an entry. That takes no room on a full disk.
const WHOLE: &str = "whole";
const BROKEN: &str = "broken";
/// It grows by a byte in every process when any of them offers a secret that could pass for a count.
const HAS_SHORT: &str = "has-short-secrets";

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

/// Where the processes of one run have their files.
#[derive(Clone)]
pub struct Directories {
    prefix: String,
    own: PathBuf,
    /// The file system has hard links, so every other process has entered itself here.
    has_links: bool,
}

pub struct Journal {
    pub directories: Directories,
    file: File,
    _lock: File,
    _directory: Scratch,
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
        // The names then sort by age.
        let directory = Scratch::named(&format!("{prefix}{}-", jiff::Timestamp::now().as_millisecond()))
            .map_err(io::Error::other)?;
        let own = directory.path().to_owned();
        let file = File::create(own.join(ENTRIES))?;
        fs::create_dir(own.join(PEERS))?;
        fs::create_dir(own.join(NOTICES))?;
        File::create(own.join(WHOLE))?;
        File::create(own.join(NOTICE))?;
        let lock = File::create(own.join(LOCK))?;
        lock.lock()?;
        let has_links = fs::hard_link(own.join(WHOLE), own.join("link")).is_ok();
        let directories = Directories { prefix, own: own.clone(), has_links };
        let journal = Self { directories, file, _lock: lock, _directory: directory, peers: HashMap::new() };
        let living = journal.directories.living_but(|_| false)?;
        let mut linked: HashSet<_> =
            living.iter().chain([&own]).filter_map(|it| it.file_name()).map(OsStr::to_owned).collect();
        // Of two that start at once, at least one sees the other. Without links, the living are still heard.
        for other in living {
            for (from, to) in [(&own, &other), (&other, &own)] {
                for (file, links) in [(ENTRIES, PEERS), (NOTICE, NOTICES)] {
                    let link = to.join(links).join(from.file_name().unwrap_or_default());
                    // The other may have made it, or have ended.
                    let is_excused =
                        |it: &io::Error| matches!(it.kind(), io::ErrorKind::AlreadyExists | io::ErrorKind::NotFound);
                    fs::hard_link(from.join(file), link)
                        .or_else(|it| if has_links && !is_excused(&it) { Err(it) } else { Ok(()) })?;
                }
            }
            let names = fs::read_dir(other.join(PEERS)).into_iter().flatten().flatten().map(|it| it.file_name());
            for name in names.filter(|name| linked.insert(name.clone())) {
                for links in [PEERS, NOTICES] {
                    fs::hard_link(other.join(links).join(&name), own.join(links).join(&name)).ok();
                }
            }
            if other.join(HAS_SHORT).exists() {
                note_short_secret(&own)?;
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
        self.file.write_all(&line).inspect_err(|_| self.directories.break_all())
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
        self.directories.check_whole()?;
        let living = self
            .directories
            .unlinked_but(|_| false)?
            .into_iter()
            .map(|it| (it.file_name().unwrap_or_default().to_owned(), it.join(ENTRIES)));
        let linked = fs::read_dir(self.directories.own.join(PEERS))?.flatten().map(|it| (it.file_name(), it.path()));
        let files: HashMap<_, _> = living.chain(linked).collect();
        files.into_iter().try_for_each(|(name, file)| self.peers.entry(name).or_default().catch_up(&file))
    }
}

impl Directories {
    pub fn own(&self) -> &Path {
        &self.own
    }

    pub fn check_whole(&self) -> io::Result<()> {
        let is_whole = self.own.join(WHOLE).exists();
        if is_whole { Ok(()) } else { Err(io::Error::other("one of them could not write to the temporary directory")) }
    }

    pub fn break_all(&self) {
        break_all(&self.prefix);
    }

    /// It is 0 without any, and changes with each.
    pub fn short_secrets(&self) -> u64 {
        fs::metadata(self.own.join(HAS_SHORT)).map_or(0, |it| it.len())
    }

    pub fn tell_of_short_secret(&self) -> io::Result<()> {
        // Its own comes first, where a process that is starting will find it. Another may end at any moment.
        note_short_secret(&self.own)?;
        self.living_but(|_| false)?.iter().for_each(|other| drop(note_short_secret(other)));
        Ok(())
    }

    /// The notices of the run's other processes, whether or not they live, by the names of their directories.
    pub fn notices_but(&self, is_known: impl Fn(&OsStr) -> bool) -> io::Result<HashMap<OsString, PathBuf>> {
        let links = fs::read_dir(self.own.join(NOTICES))?.flatten().filter(|it| !is_known(&it.file_name()));
        let mut found: HashMap<_, _> = links.map(|it| (it.file_name(), it.path())).collect();
        let unlinked = self.unlinked_but(|name| is_known(name) || found.contains_key(name))?;
        found.extend(unlinked.iter().filter_map(|it| Some((it.file_name()?.to_owned(), it.join(NOTICE)))));
        Ok(found)
    }

    /// It is asked at each call, and the temporary directory can have thousands of entries.
    fn unlinked_but(&self, is_known: impl Fn(&OsStr) -> bool) -> io::Result<Vec<PathBuf>> {
        if self.has_links { Ok(Vec::new()) } else { self.living_but(is_known) }
    }

    fn living_but(&self, is_known: impl Fn(&OsStr) -> bool) -> io::Result<Vec<PathBuf>> {
        let own = self.own();
        let names = fs::read_dir(own.parent().unwrap_or(own))?.flatten().map(|it| it.file_name());
        let of_run = names.filter(|name| name.to_string_lossy().contains(&self.prefix) && !is_known(name));
        let paths = of_run.map(|name| own.with_file_name(name));
        Ok(paths.filter(|path| path != own && has_owner_of(path, own) && is_held(path)).collect())
    }
}

fn note_short_secret(directory: &Path) -> io::Result<()> {
    File::options().append(true).create(true).open(directory.join(HAS_SHORT))?.write_all(b".")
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
        writer.file = File::open(writer.directories.own.join(ENTRIES)).unwrap();
        assert!(writer.append(&line(Stage::Kept)).is_err());
        assert!(reader.others().is_err() && Journal::open(&address).unwrap().others().is_err());
    }
}
