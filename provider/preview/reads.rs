//! What the checks read from the cluster, each thing once.

use std::{
    collections::{BTreeSet, HashMap},
    sync::{Arc, OnceLock},
};

use futures::future::join_all;
use parking_lot::Mutex;
use tokio::sync::OnceCell;

use crate::{
    cluster::{Cluster, Error, Query},
    forecast::{mark_managed, trim},
    object::{
        Object, ObjectRef,
        watch::{Filter, Need, View},
    },
    ownership::{self, takeover},
};

struct Live {
    trimmed: Arc<Object>,
    /// If Pulumi or Helm has written it: the copy for as long as this run may change it too.
    unsettled: Option<OnceLock<Arc<Object>>>,
}

impl Live {
    fn shown(&self, is_final: impl Fn(&ObjectRef) -> bool) -> Arc<Object> {
        let marked = || {
            let mut copy = (*self.trimmed).clone();
            mark_managed(&mut copy, false);
            Arc::new(copy)
        };
        let unsettled = self.unsettled.as_ref().filter(|_| !is_final(&self.trimmed.reference()));
        unsettled.map_or(&self.trimmed, |it| it.get_or_init(marked)).clone()
    }
}

/// `None` if the server will not tell.
type LiveObjects = Option<Vec<Live>>;

#[derive(Default)]
pub(super) struct Reads(Mutex<HashMap<Need, Arc<OnceCell<LiveObjects>>>>);

impl Reads {
    /// An object that the run may change is marked as such unless it `is_final`.
    pub async fn views(
        &self,
        cluster: &Cluster,
        needs: BTreeSet<Need>,
        is_final: impl Fn(&ObjectRef) -> bool,
    ) -> Vec<(Need, View)> {
        let cells: Vec<_> = needs.iter().map(|need| self.0.lock().entry(need.clone()).or_default().clone()).collect();
        let reading: Vec<_> =
            needs.iter().zip(&cells).map(|(need, cell)| cell.get_or_init(|| read(cluster, need))).collect();
        let answers = join_all(reading).await;
        let view = |answer: &LiveObjects| {
            let Some(all) = answer else { return View::Unavailable };
            View::Synced(all.iter().map(|it| it.shown(&is_final)).collect())
        };
        needs.iter().cloned().zip(answers.into_iter().map(view)).collect()
    }
}

async fn read(cluster: &Cluster, Need { gvk, namespace, filter, .. }: &Need) -> LiveObjects {
    let mut found = Vec::new();
    let mut add = |object: Object| {
        let is_managed = ownership::is_written_by_pulumi(&object, None) || takeover::release_of(&object).is_some();
        let mut trimmed = trim(&object);
        if is_managed {
            mark_managed(&mut trimmed, true);
        }
        found.push(Live { trimmed: trimmed.into(), unsettled: is_managed.then(OnceLock::new) });
    };
    let result: Result<(), Error> = match filter {
        Filter::Name(name) => {
            let object = ObjectRef::new(gvk.clone(), namespace.as_deref(), name);
            Box::pin(cluster.get(&object)).await.map(|live| live.into_iter().for_each(&mut add))
        }
        _ => Box::pin(cluster.list(&Query::new(gvk.clone(), namespace.as_deref()), add)).await.map(drop),
    };
    result.ok().map(|()| found)
}
