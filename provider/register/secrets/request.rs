//! What one process asks of another.

use std::{io, time::Duration};

use base64::{Engine, engine::general_purpose::STANDARD};
use serde::{Deserialize, Serialize};
use tokio::time;

use crate::transport::loopback::Address;

const TIMEOUT: Duration = Duration::from_secs(5);
/// A collector may itself have to wait for a process that hangs.
const COLLECTOR_TIMEOUT: Duration = Duration::from_secs(7);

#[derive(Serialize, Deserialize)]
pub enum Request<O> {
    /// The hashes of each entry that it has offered, after so many.
    Entries { skip: usize },
    /// Those of the run's hashes that are in something.
    Search { outgoing: O, process: u32 },
}

#[derive(Serialize, Deserialize)]
pub struct Reply {
    /// In base64.
    hashes: Vec<String>,
    /// Otherwise the secrets of some process could not be had.
    pub is_whole: bool,
}

impl<O: Serialize> Request<O> {
    pub async fn send(&self, address: Address) -> io::Result<Reply> {
        let timeout = if matches!(self, Self::Entries { .. }) { TIMEOUT } else { COLLECTOR_TIMEOUT };
        Ok(serde_json::from_str(&time::timeout(timeout, address.ask(&serde_json::to_vec(self)?)).await??)?)
    }
}

impl Reply {
    pub fn new<'a>(hashes: impl IntoIterator<Item = &'a [u8]>, is_whole: bool) -> Self {
        Self { hashes: hashes.into_iter().map(|it| STANDARD.encode(it)).collect(), is_whole }
    }

    /// Returns how many entries that were.
    pub fn add_to(&self, secrets: &crate::secrets::Redactor) -> io::Result<usize> {
        for hashes in &self.hashes {
            secrets.add_hashes(&STANDARD.decode(hashes).map_err(io::Error::other)?);
        }
        Ok(self.hashes.len())
    }
}
