//! Each resource remembers its cluster. Against another one, nothing is written and nothing is forgotten.

use std::{
    sync::{Arc, atomic::Ordering::Relaxed},
    time::Duration,
};

use futures::{FutureExt, future::join_all};
use serde_json::json;
use tokio::time::{self, Instant};

use super::{Route, declaring, subject};
use crate::{
    call::Call,
    cluster,
    lifecycle::{Diff, Failure, Found},
    object::Object,
    ownership::{
        cluster_identity::{ClusterIdentity, Evidence, Sighting, Verdict, Witness, by_evidence, by_identity},
        declaration::Stage,
    },
    property::{Properties, value},
    provider::{Met, OperationError, Provider},
    review::{Finding, Kind},
    write::Writer,
};

/// How long a diff or a preview waits for the cluster. They work without one.
const PREVIEW_PATIENCE: Duration = Duration::from_secs(4);
/// The engine starts the calls of a refresh or a destroy together.
const OTHERS_PATIENCE: Duration = Duration::from_secs(1);

/// Earlier releases kept this beside the identity, for objects and Releases alike.
const RETIRED: &str = "__uses";

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
struct WrongCluster(String);

/// For one call.
pub struct Guard<'a> {
    /// `None` for a rendered object, and without a kubeconfig.
    writer: Option<Writer<'a>>,
    /// `None` for a resource that has no state.
    own: Option<Arc<Met>>,
    is_patch: bool,
}

impl<'a> Guard<'a> {
    /// Takes the identity out of the state.
    pub fn new(provider: &'a Provider, call: &'a Call, route: Route<'_>, state: &mut Properties) -> Self {
        let stored = ClusterIdentity::take(state);
        state.0.remove(RETIRED);
        let writer = Writer::new(provider, call, false).ok().filter(|_| !matches!(route, Route::Rendered(_)));
        let own = witness(call, route, state).map(|(id, witness)| {
            let subject = subject(call, route, &id, state);
            Arc::new(Met { subject, stored, witness, sighting: Default::default() })
        });
        Self { writer, own, is_patch: matches!(route, Route::Patch) }
    }

    pub async fn before_diff(&self) -> Result<(), Failure> {
        let Some((writer, own)) = self.writer.as_ref().zip(self.own.as_ref()) else { return Ok(()) };
        let whereabouts = &writer.provider.whereabouts;
        if own.stored.is_some() || !self.is_patch {
            whereabouts.meet(own);
        }
        // An older state costs a request of its own, which is not spent on a run that changes nothing.
        if own.stored.is_some() || whereabouts.has_created.load(Relaxed) {
            self.if_it_answers(own).await?;
        }
        Ok(())
    }

    pub async fn after_diff(&self, diff: &Diff) -> Result<(), Failure> {
        match self.own.as_ref().filter(|it| it.stored.is_none() && !diff.changes.is_empty()) {
            Some(own) => self.if_it_answers(own).await,
            None => Ok(()),
        }
    }

    /// A new resource belongs where the others are.
    pub async fn before_create(&self, is_preview: bool) -> Result<(), Failure> {
        let Some(writer) = &self.writer else { return Ok(()) };
        let whereabouts = &writer.provider.whereabouts;
        whereabouts.has_created.store(true, Relaxed);
        if !is_preview {
            self.identify().await;
        }
        let others = whereabouts.met();
        if others.is_empty() && !is_preview {
            Box::pin(self.before_first_write(writer)).await?;
        }
        for other in others {
            if is_preview {
                self.if_it_answers(&other).await?;
            } else {
                self.before_write(&other).await?;
            }
        }
        Ok(())
    }

    /// Without a preview, a create can come before the engine has shown any resource that the provider has already.
    async fn before_first_write(&self, Writer { provider, call, .. }: &Writer<'_>) -> Result<(), Failure> {
        let Some((own, here)) = provider.stored_urn.as_ref().zip(provider.whereabouts.identified()) else {
            return Ok(());
        };
        match provider.stack_state(call).await.and_then(|it| it.cluster_of(own)) {
            // Not one that was rebuilt, since the state may be from before this run's refresh.
            Some((urn, stored))
                if by_identity(stored, &here) == Some(Verdict::Other) && !self.is_accepted(&here.identity) =>
            {
                Err(self.refusal_of(&format!("The resource {:?}", urn.name()), Some(stored), Verdict::Other))
            }
            _ => Ok(()),
        }
    }

    pub async fn before_update(&self) -> Result<(), Failure> {
        match &self.own {
            Some(own) => self.before_write(own).await,
            None => Ok(()),
        }
    }

    pub async fn before_delete(&self) -> Result<(), OperationError> {
        match &self.own {
            Some(own) => self.require_same(own).await,
            None => Ok(()),
        }
    }

    /// A refresh may find out that a rebuilt cluster lacks the object, but not adopt one that it has.
    pub async fn around_read(
        &self,
        is_refresh: bool,
        owns_nothing: bool,
        read: impl Future<Output = Result<Option<Found>, OperationError>>,
    ) -> Result<Option<Found>, OperationError> {
        let mut rebuilt = None;
        if let Some(own) = self.own.as_ref().filter(|it| is_refresh && (it.stored.is_some() || !owns_nothing)) {
            match self.verdict(own).await? {
                Verdict::Same => {}
                Verdict::Rebuilt => rebuilt = Some(own).filter(|_| !owns_nothing),
                Verdict::Other => return Err(self.refusal(own, Verdict::Other).into()),
            }
        }
        let result = match read.await {
            Ok(None) => return Ok(None),
            Ok(found) => Ok(found),
            Err(OperationError::Failed(partial @ Failure::Partial(_))) => Err(partial),
            Err(error) => return Err(error),
        };
        if let Some(own) = rebuilt {
            return Err(self.refusal(own, Verdict::Other).into());
        }
        self.identify().await;
        Ok(self.record(result, |found| found.as_mut().map(|it| &mut it.state))?)
    }

    /// Adds the identity to the state in an answer.
    pub fn record<T>(
        &self,
        mut result: Result<T, Failure>,
        state: impl FnOnce(&mut T) -> Option<&mut Properties>,
    ) -> Result<T, Failure> {
        let state = match &mut result {
            Ok(answer) => state(answer),
            Err(Failure::Partial(partial)) => Some(&mut partial.state),
            Err(Failure::Plain(_)) => None,
        };
        if let Some((state, here)) = state.zip(self.here()) {
            let stored = self.own.as_ref().and_then(|it| it.stored.as_ref());
            let is_accepted = self.is_accepted(&here);
            here.after(stored.filter(|_| !is_accepted)).put(state);
        }
        result
    }

    fn here(&self) -> Option<ClusterIdentity> {
        let Writer { provider, cluster, .. } = self.writer.as_ref()?;
        Some(provider.whereabouts.identified().unwrap_or_else(|| cluster.unasked()).identity)
    }

    fn is_accepted(&self, here: &ClusterIdentity) -> bool {
        self.writer.iter().any(|it| it.provider.settings.accept_cluster.iter().any(|name| here.is_named(name)))
    }

    /// Only for the record. If the cluster does not answer, the operation itself says so.
    async fn identify(&self) {
        if let Some(Writer { provider, call, cluster, .. }) = &self.writer {
            call.cancel.run_until_cancelled(provider.whereabouts.identify(cluster)).await;
        }
    }

    async fn if_it_answers(&self, resource: &Met) -> Result<(), Failure> {
        let Some(writer @ Writer { provider, .. }) = &self.writer else { return Ok(()) };
        let Some(cluster) = provider.cluster().ok().filter(|_| !provider.whereabouts.is_silent.load(Relaxed)) else {
            return Ok(());
        };
        // Without the call's reporter, its retries show no status line.
        let writer = Some(Writer { cluster: cluster.clone(), ..writer.clone() });
        let quiet = Self { writer, own: self.own.clone(), is_patch: self.is_patch };
        match time::timeout(PREVIEW_PATIENCE, quiet.require_same(resource)).await {
            Ok(Ok(())) => {}
            Ok(Err(OperationError::Failed(refusal))) => return Err(refusal),
            _ => provider.whereabouts.is_silent.store(true, Relaxed),
        }
        Ok(())
    }

    async fn before_write(&self, resource: &Met) -> Result<(), Failure> {
        self.require_same(resource).await.map_err(|error| match error {
            OperationError::Failed(refusal) => refusal,
            OperationError::Cluster(error) => error.into(),
            OperationError::Config(error) => error.into(),
            OperationError::Cancelled => Failure::Plain("the operation was cancelled".to_owned()),
        })
    }

    async fn require_same(&self, resource: &Met) -> Result<(), OperationError> {
        match self.verdict(resource).await? {
            Verdict::Same => Ok(()),
            verdict => Err(self.refusal(resource, verdict).into()),
        }
    }

    async fn verdict(&self, resource: &Met) -> Result<Verdict, OperationError> {
        let Some(writer) = &self.writer else { return Ok(Verdict::Same) };
        OperationError::unless_cancelled(writer.call, async { Ok(self.judge(writer, resource).await?) }).boxed().await
    }

    async fn judge(&self, writer: &Writer<'_>, resource: &Met) -> Result<Verdict, cluster::Error> {
        let whereabouts = &writer.provider.whereabouts;
        let here = whereabouts.identify(&writer.cluster).await?;
        if self.is_accepted(&here.identity) {
            return Ok(Verdict::Same);
        }
        if let Some(verdict) = resource.stored.as_ref().and_then(|stored| by_identity(stored, &here)) {
            whereabouts.conclude(verdict);
            return Ok(verdict);
        }
        let is_proven = || whereabouts.is_proven.load(Relaxed);
        // As a rule the first proves it for all.
        whereabouts.first_look.get_or_init(|| sight(writer, resource).map(drop)).await;
        let sighting = match if is_proven() { Sighting::Itself } else { sight(writer, resource).await? } {
            // What a Patch is for is someone else's to make again.
            Sighting::Successor if self.is_patch => Sighting::Unknown,
            sighting => sighting,
        };
        let weigh = |others| {
            by_evidence(&Evidence {
                stored: resource.stored.as_ref(),
                here: &here.identity,
                sighting: if is_proven() { Sighting::Itself } else { sighting },
                is_cluster_younger: resource.witness.is_older_than(&here),
                others,
            })
        };
        if !matches!(sighting, Sighting::Itself | Sighting::Restored | Sighting::Rival) {
            whereabouts.suspect(weigh(None));
            time::sleep_until(*whereabouts.patience.get_or_init(|| Instant::now() + OTHERS_PATIENCE)).await;
            let others = whereabouts.met();
            join_all(others.iter().map(|it| sight(writer, it)).collect::<Vec<_>>()).await;
        }
        let verdict = weigh(whereabouts.verdict());
        if verdict == Verdict::Other || sighting == Sighting::Restored {
            whereabouts.conclude(verdict);
        }
        Ok(verdict)
    }

    fn refusal(&self, resource: &Met, verdict: Verdict) -> Failure {
        self.refusal_of(&resource.subject, resource.stored.as_ref(), verdict)
    }

    fn refusal_of(&self, subject: &str, stored: Option<&ClusterIdentity>, verdict: Verdict) -> Failure {
        let here = self.here().unwrap_or_default();
        let finding = match stored {
            Some(stored) => {
                format!("{subject} is in the cluster at {stored}, and the provider has reached another at {here}")
            }
            None => format!(
                "{subject} seems to be in another cluster than the one at {here}, which does not have what the stack \
                 made. The state does not say in which"
            ),
        };
        let rebuilt = match verdict {
            Verdict::Rebuilt => "\n         if the cluster was rebuilt, run: pulumi up --refresh",
            _ => "",
        };
        let refusal = WrongCluster(format!(
            "{finding}. Nothing is changed\n  next:  go back to the stack's cluster, as with: kubectl config use-context \
             NAME{rebuilt}\n         if the stack's place is here now, run: PULUMI_K8S_ACCEPT_CLUSTER={} pulumi refresh",
            here.name()
        ));
        if let Some(Writer { provider, call, .. }) = &self.writer {
            provider.note(call, || Finding::new(Kind::WrongCluster, None, &refusal));
        }
        refusal.into()
    }
}

async fn sight(writer: &Writer<'_>, resource: &Met) -> Result<Sighting, cluster::Error> {
    let look = async || {
        let live = match &resource.witness {
            Witness::Object { reference, .. } => writer.cluster.get_in_any_version(reference).await,
            Witness::Release { .. } if writer.provider.settings.helm.driver.as_deref() == Some("sql") => {
                return Ok(Sighting::Unknown);
            }
            Witness::Release { id, .. } => writer.newest_record(id).await,
        };
        match live {
            Err(error) if error.is_forbidden() => Ok(Sighting::Unknown),
            live => live.map(|live| resource.witness.sighting(live.as_ref())),
        }
    };
    let sighting = *resource.sighting.get_or_try_init(look).await?;
    // One that has an identity may be a stray, created here while the older ones are elsewhere.
    if sighting == Sighting::Itself && resource.stored.as_ref().is_none_or(|it| it.uid.is_none()) {
        writer.provider.whereabouts.is_proven.store(true, Relaxed);
    }
    Ok(sighting)
}

/// With the resource's ID.
fn witness(call: &Call, route: Route<'_>, state: &Properties) -> Option<(String, Witness)> {
    let declared = declaring::describe(call, route, Stage::Kept, state);
    let reference = declared.objects.into_iter().next().filter(|it| !it.name.is_empty())?;
    let part = |key| state.get(key).cloned().map(value::plain).unwrap_or_default();
    let (id, manager) = (reference.id(), declared.manager);
    Some((
        id.clone(),
        match route {
            Route::Release => {
                let install = state.text("__install").map(str::to_owned);
                Witness::Release { id, install, revision: part("status")["revision"].as_f64().map(|it| it as u64) }
            }
            _ => {
                let mut stored = Object::new(json!({"metadata": part("metadata")}));
                stored.remove(&["metadata", "annotations"]);
                Witness::Object { reference, stored, manager }
            }
        },
    ))
}
