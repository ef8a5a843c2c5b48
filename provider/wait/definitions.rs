//! The CustomResourceDefinitions of the kinds that are waited for, each read once.

use std::{collections::HashMap, sync::Arc};

use futures::FutureExt;
use parking_lot::Mutex;
use tokio::sync::OnceCell;

use crate::{
    cluster::{Cluster, Error},
    object::{Gvk, scope::Scope},
    readiness::Definition,
};

#[derive(Default)]
pub(super) struct Definitions(Mutex<HashMap<Gvk, Arc<OnceCell<Definition>>>>);

impl Definitions {
    pub async fn of(&self, cluster: &Cluster, gvk: &Gvk) -> Definition {
        if Scope::built_in(gvk).is_some() {
            return Definition::default();
        }
        let cell = self.0.lock().entry(gvk.clone()).or_default().clone();
        cell.get_or_try_init(|| read(cluster, gvk).boxed()).await.cloned().unwrap_or_else(|_| Definition::unreadable())
    }

    /// For when one has been written.
    pub fn forget(&self) {
        self.0.lock().clear();
    }
}

/// An error is worth asking again. A refusal is not.
async fn read(cluster: &Cluster, gvk: &Gvk) -> Result<Definition, Error> {
    match cluster.definition(gvk).await {
        Ok(crd) => Ok(crd.map(|crd| Definition::new(&crd, &gvk.version)).unwrap_or_default()),
        Err(error) if error.is_forbidden() => Ok(Definition::unreadable()),
        Err(error) => Err(error),
    }
}
