//! What the operations of one provider process share, so that many resources make one read.

use std::{
    collections::{HashMap, HashSet},
    sync::{
        Arc, Weak,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use parking_lot::Mutex;
use tokio::{
    sync::OnceCell,
    time::{self, Instant},
};

use crate::{
    cluster::{Cluster, Error, Query},
    object::{Object, ObjectRef},
    plan::unrecorded,
    property::Urn,
};

/// A Diff needs no cluster, so it does not wait for one that is down.
const PATIENCE: Duration = Duration::from_secs(5);

/// When a list was asked for, and its answer.
type Listing = tokio::sync::Mutex<Option<(Instant, Result<Vec<Object>, Error>)>>;
type ByName = HashMap<String, Object>;

#[derive(Default)]
pub struct Memory {
    metadata: Mutex<HashMap<Query, Arc<OnceCell<ByName>>>>,
    is_unreachable: AtomicBool,
    listings: Mutex<HashMap<Query, Weak<Listing>>>,
    with_dropped_fields: Mutex<HashSet<Urn>>,
}

impl Memory {
    /// Who had written an object when its kind and namespace were first asked for. `None` if that cannot be told.
    pub async fn writes(&self, cluster: &Cluster, object: &ObjectRef) -> Option<Object> {
        let query = Query::new(object.gvk.clone(), object.namespace.as_deref()).metadata_only();
        let cell = self.metadata.lock().entry(query.clone()).or_default().clone();
        let read = async || {
            let mut found = ByName::new();
            if !self.is_unreachable.load(Ordering::Relaxed) {
                let list = cluster.list(&query, |it| drop(found.insert(it.name().to_owned(), unrecorded::trim(&it))));
                let outcome = time::timeout(PATIENCE, list).await;
                let is_down = !outcome.is_ok_and(|it| !it.is_err_and(|error| error.cannot_connect()));
                self.is_unreachable.fetch_or(is_down, Ordering::Relaxed);
            }
            found
        };
        cell.get_or_init(read).await.get(&object.name).cloned()
    }

    /// From a list that began after this call did. Those who ask at the same time share it.
    pub async fn list(
        &self,
        cluster: &Cluster,
        query: Query,
        is_wanted: impl Fn(&Object) -> bool,
    ) -> Result<Vec<Object>, Error> {
        let (asked, listing) = (Instant::now(), self.listing(&query));
        let mut last = listing.lock().await;
        let (_, answer) = match last.take().filter(|(began, _)| *began > asked) {
            Some(fresh) => last.insert(fresh),
            None => {
                let (began, mut found) = (Instant::now(), Vec::new());
                let outcome = cluster.list(&query, |it| found.push(it)).await;
                last.insert((began, outcome.map(|_| found)))
            }
        };
        Ok(answer.as_ref().map_err(Error::clone)?.iter().filter(|it| is_wanted(it)).cloned().collect())
    }

    fn listing(&self, query: &Query) -> Arc<Listing> {
        let mut listings = self.listings.lock();
        let listing = listings.get(query).and_then(Weak::upgrade).unwrap_or_default();
        listings.insert(query.clone(), Arc::downgrade(&listing));
        listing
    }

    /// The create of a replacement is not told what its predecessor had.
    pub fn note_dropped_fields(&self, urn: &Urn) {
        self.with_dropped_fields.lock().insert(urn.clone());
    }

    pub fn had_dropped_fields(&self, urn: &Urn) -> bool {
        self.with_dropped_fields.lock().contains(urn)
    }
}
