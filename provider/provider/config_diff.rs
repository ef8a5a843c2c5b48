//! DiffConfig. A replacement of the provider replaces all its resources, so only another cluster is one.

use std::time::Duration;

use tokio::{sync::Mutex, time};

use crate::{
    cluster::{self, Cluster},
    environment::Environment,
    lifecycle::{Change, ChangeKind, Diff},
    property::{Properties, PropertyPath},
    report::Reporter,
    settings::{
        ConnectionSettings, Settings,
        config_change::{Move, classify},
    },
};

/// Enough for a credential plugin, since no answer can mean a replacement.
const ASKING_TIME: Duration = Duration::from_secs(10);

struct ConfigChange {
    olds: Properties,
    news: Properties,
    replacing: Vec<&'static str>,
}

/// The engine asks once for the provider and again for each of its resources, so the answers are kept.
#[derive(Default)]
pub struct ConfigDiffer(Mutex<Vec<ConfigChange>>);

impl ConfigDiffer {
    pub async fn diff(
        &self,
        olds: Properties,
        news: Properties,
        environment: &Environment,
        reporter: &Reporter,
    ) -> Diff {
        let mut answers = self.0.lock().await;
        if let Some(answer) = answers.iter().find(|answer| answer.olds == olds && answer.news == news) {
            return answer.diff();
        }
        let answer = ConfigChange { replacing: replacing_keys(&olds, &news, environment, reporter).await, olds, news };
        let diff = answer.diff();
        answers.push(answer);
        diff
    }
}

impl ConfigChange {
    fn diff(&self) -> Diff {
        let mut diff = Diff::default();
        for key in self.olds.0.keys().chain(self.news.0.keys()).filter(|key| *key != "__internal") {
            let kind = match (self.olds.get(key), self.news.get(key)) {
                (old, new) if old == new => continue,
                (None, _) => ChangeKind::Add,
                (_, None) => ChangeKind::Delete,
                _ => ChangeKind::Update,
            };
            let change = Change { kind, replaces: self.replacing.contains(&key.as_str()), input_diff: true };
            diff.changes.insert(PropertyPath::of_keys(&[key]), change);
        }
        diff
    }
}

async fn replacing_keys(
    olds: &Properties,
    news: &Properties,
    environment: &Environment,
    reporter: &Reporter,
) -> Vec<&'static str> {
    let moved = match classify(olds, news) {
        Move::No => None,
        Move::Yes { keys, reason } => Some((keys, reason.to_owned())),
        Move::IfAnotherCluster(keys) => {
            other_cluster(olds, news, environment, reporter).await.map(|reason| (keys, reason))
        }
    };
    let Some((keys, reason)) = moved else { return Vec::new() };
    reporter.warn(format!(
        "the provider and all its resources are replaced, because {reason}. If it is the same cluster, first give the \
         provider a clusterIdentifier that does not change"
    ));
    keys
}

/// Says how the clusters differ. A kubeconfig that cannot be read, such as an old one that is gone, proves nothing.
async fn other_cluster(
    olds: &Properties,
    news: &Properties,
    environment: &Environment,
    reporter: &Reporter,
) -> Option<String> {
    let [old, new] = [olds, news].map(|config| Settings::new(config, environment).ok().map(|it| it.connection));
    let (old, new) = old.zip(new)?;
    let (from, to) = (cluster::identity(&old, environment)?, cluster::identity(&new, environment)?);
    if from == to {
        return None;
    }
    let (old_uid, new_uid) =
        tokio::join!(cluster_uid(&old, environment, reporter), cluster_uid(&new, environment, reporter));
    match old_uid.zip(new_uid).map(|(old, new)| old == new) {
        Some(true) => None,
        _ if from.address != to.address => Some(format!("its cluster changes from {from} to {to}")),
        Some(false) => Some(format!("{to} now leads to another cluster")),
        None => {
            // It may only have been rotated, and then a replacement would delete everything.
            if from.authority.as_ref().zip(to.authority.as_ref()).is_some_and(|(old, new)| old != new) {
                reporter.warn(format!(
                    "{to} has another certificate authority than at the last update. If the cluster was rebuilt, the \
                     stack's objects are not in it: run `pulumi up --refresh` to create them again"
                ));
            }
            None
        }
    }
}

async fn cluster_uid(settings: &ConnectionSettings, environment: &Environment, reporter: &Reporter) -> Option<String> {
    let cluster = Cluster::connect(settings, environment, reporter.clone()).ok()?;
    time::timeout(ASKING_TIME, cluster.identify()).await.ok()?.ok()?.identity.uid
}
