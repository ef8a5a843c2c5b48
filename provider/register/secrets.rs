//! Passes secrets to the other provider processes of the run, which must mask and mark them too.
//!
//! They stay in memory, and go over loopback to whoever knows a token. The journal's private directory has the token.

use std::{
    collections::HashSet,
    fs::{self, File},
    io::{self, Write},
    path::Path,
    sync::Arc,
    time::Duration,
};

use parking_lot::Mutex;
use serde_json::Value;
use tokio::time;

use crate::{
    object::json,
    transport::loopback::{Address, Server},
};

/// A line with the server's address, and then one byte for each entry, which tells whether there is news.
const NOTICE: &str = "secrets-notice";
const TIMEOUT: Duration = Duration::from_secs(5);

#[derive(Default)]
struct Entries {
    in_order: Vec<Arc<str>>,
    known: HashSet<Arc<str>>,
}

pub struct Outbox {
    entries: Arc<Mutex<Entries>>,
    notice: File,
    _server: Server,
}

impl Outbox {
    pub fn open(directory: &Path) -> io::Result<Self> {
        let entries = Arc::<Mutex<Entries>>::default();
        let served = entries.clone();
        let server = Server::start(move |fetched| {
            let news = served.lock().in_order.get(fetched as usize..).map(|news| news.join(","));
            std::future::ready(news.map(|news| format!("[{news}]")))
        })?;
        let mut notice = File::create(directory.join(NOTICE))?;
        writeln!(notice, "{}", server.address)?;
        Ok(Self { entries, notice, _server: server })
    }

    pub fn add(&mut self, entry: &Value) -> io::Result<()> {
        let (text, mut entries) = (Arc::<str>::from(entry.to_string()), self.entries.lock());
        if entries.known.insert(text.clone()) {
            entries.in_order.push(text);
            self.notice.write_all(b".")?;
        }
        Ok(())
    }
}

/// The entries of another process, but for the first `fetched`.
pub async fn fetch(directory: &Path, fetched: usize) -> io::Result<Vec<Value>> {
    let notice = match fs::read_to_string(directory.join(NOTICE)) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
        notice => notice?,
    };
    let Some((address, _)) = notice.split_once('\n').filter(|(_, entries)| entries.len() > fetched) else {
        return Ok(Vec::new());
    };
    let reply = time::timeout(TIMEOUT, address.parse::<Address>()?.ask(fetched as u64)).await??;
    json::parse(reply.as_bytes()).map_err(io::Error::other)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[tokio::test]
    async fn each_entry_goes_once_and_never_to_disk() {
        let directory = tempfile::tempdir().unwrap();
        let mut outbox = Outbox::open(directory.path()).unwrap();
        for entry in ["hunter2", "hunter2", "swordfish"] {
            outbox.add(&entry.into()).unwrap();
        }
        assert_eq!(fetch(directory.path(), 0).await.unwrap(), [json!("hunter2"), json!("swordfish")]);
        assert_eq!(fetch(directory.path(), 1).await.unwrap(), [json!("swordfish")]);
        assert!(fetch(directory.path(), 2).await.unwrap().is_empty());
        let notice = fs::read_to_string(directory.path().join(NOTICE)).unwrap();
        assert_eq!(notice, format!("{}\n..", outbox._server.address));
    }
}
