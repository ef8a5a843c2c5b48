//! The secrets that this process offers.

use std::{
    collections::HashSet,
    fs::File,
    io::{self, Write},
    path::Path,
    sync::{Arc, OnceLock},
};

use serde_json::Value;

use super::NOTICE;
use crate::{
    object::json,
    property::Properties,
    secrets::{self, Redactor},
    transport::loopback::Server,
};

pub struct Entry {
    json: Arc<str>,
    /// Made only if someone asks.
    hashes: OnceLock<Vec<u8>>,
}

pub struct Outbox {
    pub entries: Vec<Arc<Entry>>,
    known: HashSet<Arc<str>>,
    notice: File,
    _server: Server,
}

impl Outbox {
    pub fn open(directory: &Path, process: u32, server: Server) -> io::Result<Self> {
        let mut notice = File::options().append(true).open(directory.join(NOTICE))?;
        notice.write_all(format!("{process} {}\n", server.address).as_bytes())?;
        Ok(Self { entries: Vec::new(), known: HashSet::new(), notice, _server: server })
    }

    /// Returns whether it is new.
    pub fn add(&mut self, entry: &Value) -> io::Result<bool> {
        let json = Arc::<str>::from(entry.to_string());
        if !self.known.insert(json.clone()) {
            return Ok(false);
        }
        self.entries.push(Entry { json, hashes: OnceLock::new() }.into());
        self.notice.write_all(b".").map(|()| true)
    }
}

impl Entry {
    pub fn hashes(&self) -> &[u8] {
        self.hashes.get_or_init(|| {
            let inputs = Properties(json::parse(self.json.as_bytes()).unwrap_or_default());
            Redactor::hashes(|secrets| secrets::learn(secrets, &inputs))
        })
    }
}
