//! What the checks read from the cluster, each thing once.

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
};

use futures::future::join_all;
use parking_lot::Mutex;
use tokio::sync::OnceCell;

use crate::{
    cluster::{Cluster, Error, Query},
    forecast::trim,
    object::{
        Object, ObjectRef,
        watch::{Filter, Need, View},
    },
    ownership::{self, takeover},
};

struct Live {
    trimmed: Arc<Object>,
    /// Pulumi or Helm has written it, so that this run may change it too.
    is_managed: bool,
}

/// `None` if the server will not tell.
type LiveObjects = Option<Vec<Live>>;

#[derive(Default)]
pub(super) struct Reads(Mutex<HashMap<Need, Arc<OnceCell<LiveObjects>>>>);

impl Reads {
    /// An object that the run may change is left out unless it `is_final`.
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
            let shown = all.iter().filter(|it| !it.is_managed || is_final(&it.trimmed.reference()));
            View::Synced(shown.map(|it| it.trimmed.clone()).collect())
        };
        needs.iter().cloned().zip(answers.into_iter().map(view)).collect()
    }
}

async fn read(cluster: &Cluster, Need { gvk, namespace, filter, .. }: &Need) -> LiveObjects {
    let mut found = Vec::new();
    let mut add = |object: Object| {
        let is_managed = ownership::is_written_by_pulumi(&object, None) || takeover::release_of(&object).is_some();
        found.push(Live { trimmed: trim(&object).into(), is_managed });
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
