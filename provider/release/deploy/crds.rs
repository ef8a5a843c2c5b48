//! The CRDs of a chart's `crds` directories. Helm creates them at an install, and never looks at them again.

use std::time::Duration;

use futures::{StreamExt, TryStreamExt, future::try_join_all, stream};

use crate::{
    helm::chart,
    object::{Object, json::text, scope::Scope},
    ownership::takeover,
    readiness::{Goal, Until},
    release::{AT_ONCE, Error, history::storage::Storage, next::Next},
    revision::{crd_upgrade, hook::Action, record},
    terminal::some_of,
    write::{Writer, create::CreateError, edit::Edit},
};

/// The release that last wrote the CRD. Two whose charts disagree would otherwise take turns for ever.
const WRITER: &str = "pulumi.com/crdOfRelease";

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

/// What the chart ships, and what is to be done about it.
#[derive(Default)]
pub struct Crds {
    pub shipped: Vec<Object>,
    /// What an install creates.
    new: Vec<Object>,
    stale: Vec<Stale>,
    may_write: bool,
}

impl Crds {
    pub async fn review(next: &Next<'_>) -> Result<Self, Error> {
        let (may_write, is_install) =
            (next.storage.provider.settings.helm.upgrade_crds, next.action == Action::Install);
        let shipped =
            if next.options.skip_crds { Vec::new() } else { chart::crds::shipped(&next.chart, &next.all_values())? };
        let counts = |it: &&Object| is_install || it.gvk().is_crd() && it.gvk().version == "v1";
        let looks: Vec<_> =
            shipped.iter().filter(counts).map(|it| look(next.storage, it.clone(), may_write, is_install)).collect();
        let found: Vec<_> = stream::iter(looks).buffered(AT_ONCE).try_collect().await?;
        let (new, stale): (Vec<_>, Vec<_>) = found.into_iter().flatten().partition(|it| it.is_missing && is_install);
        Ok(Self { shipped, new: new.into_iter().map(|it| it.wanted).collect(), stale, may_write })
    }

    pub fn names(&self) -> Vec<String> {
        self.shipped.iter().filter(|it| it.gvk().is_crd()).map(|it| it.name().to_owned()).collect()
    }

    /// What this operation writes.
    pub fn coming(&self) -> impl Iterator<Item = &Object> {
        self.new.iter().chain(self.due().map(|it| &it.wanted))
    }

    /// The APIs that the cluster serves only once those are written, as `.Capabilities` has them.
    pub fn coming_apis(&self) -> Vec<String> {
        let mut apis = Vec::new();
        for crd in self.coming() {
            let Some((group, kind, _)) = Scope::declared_by(crd) else { continue };
            for version in crd.list_at("/spec/versions").iter().map(|it| text(&it["name"])) {
                apis.extend([format!("{group}/{version}"), format!("{group}/{version}/{kind}")]);
            }
        }
        apis
    }

    /// Otherwise nothing is written until the chart has passed the checks.
    pub fn may_change_rendering(&self, next: &Next<'_>) -> bool {
        !self.coming_apis().is_empty() && (next.chart.contents.may_ask_versions || next.may_look_up())
    }

    /// Whether an update would write one, or fail for one.
    pub fn is_due(&self) -> bool {
        self.may_write && self.stale.iter().any(|it| !matches!(it.obstacle, Some(Obstacle::Owner(_))))
    }

    /// Names each, and fails if one is to be written and cannot be. It changes nothing.
    pub async fn announce(&self, storage: &Storage<'_>) -> Result<(), Error> {
        let (call, mut lines) = (storage.call, Vec::new());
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
    pub async fn apply(&self, storage: &Storage<'_>, timeout: Duration) -> Result<(), Error> {
        let creates: Vec<_> = self.new.iter().map(|it| create(storage, it)).collect();
        let created: Vec<_> = stream::iter(creates).buffered(AT_ONCE).try_collect().await?;
        let written = created.into_iter().flatten().chain(self.write(storage, false).await?);
        let serve = |written: Object| async move {
            let (crd, goal) =
                (written.name().to_owned(), Goal::new(written, Until::Ready, timeout, storage.cluster.now()));
            let served = storage.provider.waiter()?.run_for(storage.call, goal).await;
            served.map_err(|incomplete| Error::Crd { crd, cause: incomplete.text })
        };
        try_join_all(written.filter(|it| it.gvk().is_crd()).map(serve).collect::<Vec<_>>()).await.map(drop)
    }

    fn due(&self) -> impl Iterator<Item = &Stale> {
        self.stale.iter().filter(|it| self.may_write && it.obstacle.is_none())
    }

    async fn write(&self, storage: &Storage<'_>, dry_run: bool) -> Result<Vec<Object>, Error> {
        let writes: Vec<_> = self.due().map(|it| write(storage, it, dry_run)).collect();
        stream::iter(writes).buffered(AT_ONCE).try_collect().await
    }
}

async fn look(
    storage: &Storage<'_>,
    shipped: Object,
    may_write: bool,
    is_install: bool,
) -> Result<Option<Stale>, Error> {
    let name = shipped.name().to_owned();
    let live = match storage.cluster.get(&record::reference(&shipped, storage.namespace)).await {
        // The create says what is wrong, if anything is.
        Err(error) if is_install && !error.cannot_connect() => None,
        // Whoever may only deploy into a namespace has someone else to look after the CRDs.
        Err(error) if !may_write && !error.cannot_connect() => return Ok(None),
        live => live?,
    };
    let Some(live) = live.filter(|it| !(is_install && it.is_terminating())) else {
        return Ok(Some(Stale {
            wanted: shipped,
            summary: format!("{name} (is missing)"),
            is_missing: true,
            obstacle: None,
        }));
    };
    if !shipped.gvk().is_crd() {
        return Ok(None);
    }
    let wanted = crd_upgrade::upgraded(&live, &shipped);
    let differences = crd_upgrade::differences(&live, &wanted);
    if differences.is_empty() {
        return Ok(None);
    }
    let summary = format!("{name} ({})", some_of(differences, 1));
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
        takeover::release_of(live).or(live.annotation(WRITER).map(str::to_owned)).filter(|it| *it != storage.id)?;
    let (namespace, name) = id.split_once('/')?;
    let other = Storage::new(storage.provider, storage.call, namespace, name).ok()?;
    // A CRD outlives its release.
    (!matches!(other.entries().await.as_deref(), Ok([]))).then(|| format!("the Helm release {id:?}"))
}

/// `None` if someone else was first.
async fn create(storage: &Storage<'_>, shipped: &Object) -> Result<Option<Object>, Error> {
    match storage.edit(&shipped.reference(), Edit::Create(record::placed(shipped, storage.namespace))).await {
        Err(CreateError::Cluster(error)) if error.is_already_exists() => Ok(None),
        created => created.map(|it| Some(it.object)).map_err(|error| refused(shipped, error)),
    }
}

/// The resource version of what was looked at keeps it from overwriting a later change.
async fn write(storage: &Storage<'_>, stale: &Stale, dry_run: bool) -> Result<Object, Error> {
    let (mut crd, writer) = (stale.wanted.clone(), Writer { dry_run, ..Writer::clone(storage) });
    crd.set(&["metadata", "annotations", WRITER], storage.id.as_str());
    let edit = if stale.is_missing { Edit::Create(crd) } else { Edit::Replace(crd) };
    writer
        .edit(&stale.wanted.reference(), edit)
        .await
        .map(|it| it.object)
        .map_err(|error| refused(&stale.wanted, error))
}

fn refused(crd: &Object, error: CreateError) -> Error {
    Error::Crd { crd: crd.name().to_owned(), cause: Error::from(error).to_string() }
}
