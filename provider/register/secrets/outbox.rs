//! The secrets that this process offers.

use std::{
    collections::HashSet,
    fs::File,
    io::{self, Write},
    path::Path,
    sync::{Arc, OnceLock},
};

use base64::{Engine, engine::general_purpose::STANDARD};
use parking_lot::Mutex;
use serde_json::Value;

use super::NOTICE;
use crate::{
    object::json,
    property::Properties,
    secrets::{self, Redactor},
    transport::loopback::Server,
};

struct Entry {
    json: Arc<str>,
    /// Made once for all who ask.
    hashes: OnceLock<String>,
}

pub struct Outbox {
    entries: Arc<Mutex<Vec<Arc<Entry>>>>,
    known: HashSet<Arc<str>>,
    notice: File,
    _server: Server,
}

impl Outbox {
    /// A request is the number of entries to skip, and its answer has a line for each of the rest.
    pub fn open(directory: &Path) -> io::Result<Self> {
        let entries = Arc::<Mutex<Vec<Arc<Entry>>>>::default();
        let served = entries.clone();
        let server = Server::start(move |fetched| {
            let news = served.lock().get(fetched as usize..).map(<[_]>::to_vec);
            std::future::ready(news.map(|news| news.iter().flat_map(|it| [it.hashes(), "\n"]).collect()))
        })?;
        let mut notice = File::options().append(true).open(directory.join(NOTICE))?;
        notice.write_all(format!("{} {}\n", std::process::id(), server.address).as_bytes())?;
        Ok(Self { entries, known: HashSet::new(), notice, _server: server })
    }

    pub fn add(&mut self, entry: &Value) -> io::Result<()> {
        let json = Arc::<str>::from(entry.to_string());
        if !self.known.insert(json.clone()) {
            return Ok(());
        }
        self.entries.lock().push(Entry { json, hashes: OnceLock::new() }.into());
        self.notice.write_all(b".")
    }
}

impl Entry {
    fn hashes(&self) -> &str {
        self.hashes.get_or_init(|| {
            let inputs = Properties(json::parse(self.json.as_bytes()).unwrap_or_default());
            STANDARD.encode(Redactor::hashes(|secrets| secrets::learn(secrets, &inputs)))
        })
    }
}
