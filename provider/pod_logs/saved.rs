//! Logs that were read during a wait, because they may be gone when it ends.

use std::{collections::BTreeMap, time::Duration};

use futures::{
    FutureExt,
    future::{BoxFuture, Shared},
};

use super::excerpt;
use crate::{cluster::Cluster, diagnosis::Excerpt, readiness::LogSource, secrets::Redactor};

const PATIENCE: Duration = Duration::from_secs(5);

type Reading = Shared<BoxFuture<'static, Option<Excerpt>>>;

/// By the Pod's UID and the container's name.
#[derive(Default)]
pub struct Saved(BTreeMap<(String, String), (u64, Reading)>);

impl Saved {
    /// Starts to read a log, unless this edition of it has been. If it is gone already, the edition before stands.
    pub fn save(&mut self, cluster: &Cluster, source: LogSource, edition: u64, secrets: &Redactor) {
        let key = key(&source);
        let earlier = match self.0.get(&key) {
            Some((known, _)) if *known == edition => return,
            earlier => earlier.map(|(_, reading)| reading.clone()),
        };
        let (cluster, secrets) = (cluster.clone(), secrets.clone());
        let task = tokio::spawn(async move {
            match tokio::time::timeout(PATIENCE, excerpt::read(&cluster, &source, &secrets)).await {
                Ok(Some(lines @ Excerpt::Lines(_))) => Some(lines),
                _ => earlier?.await,
            }
        });
        self.0.insert(key, (edition, task.map(|done| done.ok().flatten()).boxed().shared()));
    }

    pub(super) async fn get(&self, source: &LogSource) -> Option<Excerpt> {
        self.0.get(&key(source))?.1.clone().await
    }
}

fn key(source: &LogSource) -> (String, String) {
    (source.pod.uid().to_owned(), source.container.clone())
}
