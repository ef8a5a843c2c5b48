//! Which cluster a provider has reached, and what the resources that it has met say about that.

use std::sync::{Arc, OnceLock, atomic::AtomicBool};

use futures::{
    FutureExt,
    future::{BoxFuture, Shared},
};
use parking_lot::Mutex;
use tokio::{sync::OnceCell, time::Instant};

use crate::{
    cluster::{Cluster, Error},
    ownership::cluster_identity::{ClusterIdentity, Identified, Sighting, Verdict, Witness},
};

/// Of resources without an identity, so many are enough to go by.
const MOST_MET: usize = 8;

type Asking = Shared<BoxFuture<'static, Result<Identified, Error>>>;

/// What one resource's state says of its cluster.
pub struct Met {
    pub subject: String,
    pub stored: Option<ClusterIdentity>,
    pub witness: Witness,
    pub sighting: OnceCell<Sighting>,
}

#[derive(Default)]
pub struct Whereabouts {
    asking: Mutex<Option<Asking>>,
    met: Mutex<Vec<Arc<Met>>>,
    verdict: Mutex<Option<Verdict>>,
    suspicion: Mutex<Option<Verdict>>,
    /// An object has been found by its UID, so the others need not be looked for.
    pub is_proven: AtomicBool,
    pub first_look: OnceCell<()>,
    /// Until then, a resource in doubt waits for what the others find.
    pub patience: OnceLock<Instant>,
    pub has_created: AtomicBool,
    /// The cluster did not answer in time for a diff, which can do without it.
    pub is_silent: AtomicBool,
}

impl Whereabouts {
    /// One request for all. It outlives a caller who gives up, since it may be logging in.
    pub async fn identify(&self, cluster: &Cluster) -> Result<Identified, Error> {
        let asking = {
            let mut slot = self.asking.lock();
            slot.take_if(|it| it.peek().is_some_and(Result::is_err));
            let ask = || {
                let cluster = cluster.clone();
                let task = tokio::spawn(async move { cluster.identify().await });
                task.map(|joined| joined.unwrap_or_else(|error| Err(Error::Request(error.to_string()))))
                    .boxed()
                    .shared()
            };
            slot.get_or_insert_with(ask).clone()
        };
        asking.await
    }

    /// If the cluster has answered.
    pub fn identified(&self) -> Option<Identified> {
        self.asking.lock().as_ref()?.peek()?.clone().ok()
    }

    pub fn meet(&self, resource: &Arc<Met>) {
        let uid = |it: &Met| it.stored.as_ref().and_then(|it| it.uid.clone());
        let mut met = self.met.lock();
        let alike = met.iter().filter(|it| uid(it) == uid(resource)).count();
        if alike < if uid(resource).is_some() { 1 } else { MOST_MET } {
            met.push(resource.clone());
        }
    }

    pub fn met(&self) -> Vec<Arc<Met>> {
        self.met.lock().clone()
    }

    /// One resource that is elsewhere outweighs any number that are here.
    pub fn conclude(&self, verdict: Verdict) {
        let mut known = self.verdict.lock();
        if *known != Some(Verdict::Other) && verdict != Verdict::Rebuilt {
            *known = Some(verdict);
        }
    }

    /// What one resource's own evidence suggests. It counts for the others unless there is something firmer.
    pub fn suspect(&self, verdict: Verdict) {
        let mut known = self.suspicion.lock();
        if *known != Some(Verdict::Other) && verdict != Verdict::Same {
            *known = Some(verdict);
        }
    }

    pub fn verdict(&self) -> Option<Verdict> {
        self.verdict.lock().or(*self.suspicion.lock())
    }
}
