//! What one call about a Release leaves for the later ones, which the engine does not pass on.

use std::{
    collections::{HashMap, HashSet},
    io::ErrorKind,
    sync::Arc,
};

use parking_lot::Mutex;
use tokio::{net::TcpStream, sync::OnceCell};

use crate::{object::Object, property::Urn};

/// What Check has learnt of a resource that is in the stack.
#[derive(Clone, Default)]
pub struct Note {
    /// The namespace and the name that it has there. Its replacement is told neither.
    pub stored: Option<(String, String)>,
    /// An update would write a CRD, whether or not an input has changed.
    pub has_due_crds: bool,
}

/// The metadata of a namespace's records, unless it could not be read.
pub type Listing = Arc<OnceCell<Option<Vec<Object>>>>;

pub struct Releases {
    listings: Mutex<HashMap<String, Listing>>,
    /// The releases that may have changed since their namespace was listed.
    unlisted: Mutex<HashSet<String>>,
    notes: Mutex<HashMap<String, Note>>,
    engine_address: Option<String>,
}

impl Releases {
    pub fn new(engine_address: Option<String>) -> Self {
        Self { listings: Mutex::default(), unlisted: Mutex::default(), notes: Mutex::default(), engine_address }
    }

    pub fn note(&self, urn: &Urn) -> Note {
        self.notes.lock().get(urn.as_str()).cloned().unwrap_or_default()
    }

    pub fn edit(&self, urn: &Urn, edit: impl FnOnce(&mut Note)) {
        edit(self.notes.lock().entry(urn.to_string()).or_default());
    }

    /// What the releases of a namespace share. It serves each of them once.
    pub fn listing(&self, namespace: &str, id: &str) -> Option<Listing> {
        self.unlisted
            .lock()
            .insert(id.to_owned())
            .then(|| self.listings.lock().entry(namespace.to_owned()).or_default().clone())
    }

    pub fn forget_listing(&self, id: &str) {
        self.unlisted.lock().insert(id.to_owned());
    }

    /// Whether an answer would be lost. The provider as a whole takes up to a second to notice that.
    pub async fn is_engine_gone(&self) -> bool {
        let Some(address) = &self.engine_address else { return false };
        TcpStream::connect(address).await.is_err_and(|it| it.kind() == ErrorKind::ConnectionRefused)
    }
}
