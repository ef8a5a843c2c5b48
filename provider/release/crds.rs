//! The CRDs of a chart's `crds` directories. Helm creates them at an install, and never looks at them again.

use std::time::Duration;

use futures::{StreamExt, TryStreamExt, stream};

use super::{
    Error,
    render::Next,
    storage::{Storage, as_helm},
};
use crate::{
    call::Call,
    helm::chart,
    object::Object,
    ownership::takeover,
    readiness::{Goal, Until},
    revision::crd_upgrade,
};

/// The release that last wrote the CRD. Two whose charts disagree would otherwise take turns for ever.
const WRITER: &str = "pulumi.com/crdOfRelease";
const CONCURRENT_REQUESTS: usize = 16;

/// A CRD that is not in the cluster as the chart has it.
struct Stale {
    wanted: Object,
    /// Such as `widgets.example.com (is missing)`.
    summary: String,
    is_missing: bool,
    obstacle: Option<Obstacle>,
}

enum Obstacle {
    /// Whoever is named manages it.
    Owner(String),
    StoredVersions(String),
}

/// All that are stale, and what is to be done about them.
pub struct Review {
    stale: Vec<Stale>,
    may_write: bool,
}

impl Review {
    pub async fn new(next: &Next<'_>) -> Result<Self, Error> {
        let may_write = next.storage.provider.settings.helm.upgrade_crds;
        let mut shipped = match next.spec.inputs.flag("skipCrds") {
            true => Vec::new(),
            false => chart::crds::shipped(next.chart, &next.all_values())?,
        };
        shipped.retain(|crd| crd.gvk().version == "v1");
        let looks: Vec<_> = shipped.into_iter().map(|crd| look(next, crd, may_write)).collect();
        let found: Vec<_> = stream::iter(looks).buffered(CONCURRENT_REQUESTS).try_collect().await?;
        Ok(Self { stale: found.into_iter().flatten().collect(), may_write })
    }

    /// Whether an update would write one, or fail for one.
    pub fn is_due(&self) -> bool {
        self.may_write && self.stale.iter().any(|it| !matches!(it.obstacle, Some(Obstacle::Owner(_))))
    }

    /// Names each, and fails if one is to be written and cannot be. It changes nothing.
    pub async fn announce(&self, call: &Call, storage: &Storage<'_>) -> Result<(), Error> {
        let mut lines = Vec::new();
        for Stale { wanted, summary, obstacle, .. } in &self.stale {
            match obstacle {
                Some(Obstacle::Owner(owner)) => call.reporter.warn(format!(
                    "The CRD {summary} is not as the chart has it, and stays so, because {owner} manages it\n  \
                     next:  upgrade it there, or set skipCrds on this Release"
                )),
                Some(Obstacle::StoredVersions(versions)) if self.may_write => {
                    return Err(Error::StoredVersion { crd: wanted.name().to_owned(), versions: versions.clone() });
                }
                _ => lines.push(format!("  {summary}")),
            }
        }
        match lines.join("\n") {
            lines if lines.is_empty() => {}
            lines if self.may_write => {
                self.write(storage, true).await?;
                self.due().for_each(|it| storage.provider.remember_crd_change(&it.wanted));
                call.reporter.info(format!("These CRDs are brought up to date before the release:\n{lines}"));
            }
            lines => call.reporter.warn(format!(
                "Helm does not upgrade the CRDs in a chart's crds/ directory, and these are not as the chart has them:\n\
                 {lines}\n  next:  to have them applied, set kubernetes:upgradeHelmCrds or \
                 PULUMI_K8S_UPGRADE_HELM_CRDS to true. If they are managed elsewhere, set skipCrds on this Release"
            )),
        }
        Ok(())
    }

    /// Returns once the server serves them.
    pub async fn apply(&self, call: &Call, storage: &Storage<'_>, timeout: Duration) -> Result<(), Error> {
        for written in self.write(storage, false).await? {
            let (crd, goal) =
                (written.name().to_owned(), Goal::new(written, Until::Ready, timeout, storage.cluster.now()));
            let served = storage.provider.waiter()?.run_for(call, goal).await;
            served.map_err(|incomplete| Error::Crd { crd, cause: incomplete.text })?;
        }
        Ok(())
    }

    fn due(&self) -> impl Iterator<Item = &Stale> {
        self.stale.iter().filter(|it| self.may_write && it.obstacle.is_none())
    }

    async fn write(&self, storage: &Storage<'_>, dry_run: bool) -> Result<Vec<Object>, Error> {
        let writes: Vec<_> = self.due().map(|it| write(storage, it, dry_run)).collect();
        stream::iter(writes).buffered(CONCURRENT_REQUESTS).try_collect().await
    }
}

async fn look(next: &Next<'_>, shipped: Object, may_write: bool) -> Result<Option<Stale>, Error> {
    let (storage, name) = (next.storage, shipped.name().to_owned());
    let live = match storage.cluster.get(&shipped.reference()).await {
        // Whoever may only deploy into a namespace has someone else to look after the CRDs.
        Err(error) if !may_write && !error.cannot_connect() => return Ok(None),
        live => live?,
    };
    let Some(live) = live else {
        let summary = format!("{name} (is missing)");
        return Ok(next.current.map(|_| Stale { wanted: shipped, summary, is_missing: true, obstacle: None }));
    };
    let wanted = crd_upgrade::upgraded(&live, &shipped);
    let summary = match &crd_upgrade::differences(&live, &wanted)[..] {
        [] => return Ok(None),
        [only] => format!("{name} ({only})"),
        [first, rest @ ..] => format!("{name} ({first} and {} more)", rest.len()),
    };
    let lost = crd_upgrade::lost_versions(&live, &shipped).join(", ");
    let obstacle = owner(storage, &live).await.map(Obstacle::Owner);
    let obstacle = obstacle.or((!lost.is_empty()).then_some(Obstacle::StoredVersions(lost)));
    Ok(Some(Stale { wanted, summary, is_missing: false, obstacle }))
}

async fn owner(storage: &Storage<'_>, live: &Object) -> Option<String> {
    if takeover::is_of_a_resource(live) {
        return Some("another resource".to_owned());
    }
    let id =
        takeover::release_of(live).or(live.annotation(WRITER).map(str::to_owned)).filter(|it| *it != storage.id())?;
    let (namespace, name) = id.split_once('/')?;
    let other = Storage::new(storage.provider, storage.cluster.clone(), namespace, name).ok()?;
    // A CRD outlives its release.
    (!matches!(other.latest().await, Ok(None))).then(|| format!("the Helm release {id:?}"))
}

/// The resource version of what was looked at keeps it from overwriting a later change.
async fn write(storage: &Storage<'_>, stale: &Stale, dry_run: bool) -> Result<Object, Error> {
    let (mut crd, options) = (stale.wanted.clone(), as_helm(dry_run));
    crd.set(&["metadata", "annotations", WRITER], storage.id());
    let written = match stale.is_missing {
        true => storage.cluster.create(&crd, &options).await,
        false => storage.cluster.replace(&crd, &options).await,
    };
    written.map(|it| it.object).map_err(|error| Error::Crd { crd: crd.name().to_owned(), cause: error.to_string() })
}
