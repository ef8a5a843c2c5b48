//! Finds what others have changed in a release's objects, and says so.

use futures::{StreamExt, stream};

use super::{
    sparing::Surveyed,
    storage::{Storage, as_helm},
};
use crate::{
    call::Call,
    cluster::{self, Patch, Query},
    object::{
        Gvk, Object,
        annotation::{IGNORE_DRIFT, REMOVE_DRIFT},
    },
    ownership::takeover,
    property::{PropertyPath, Segment},
    revision::{
        drift::{Comparison, Drifted, exempt},
        label,
    },
    settings::Settings,
    terminal::one_line,
};

const CONCURRENT_OBJECTS: usize = 8;
const MAX_OBJECTS: usize = 30;
const MAX_FIELDS: usize = 20;

/// An object that is not as its manifest says.
pub struct Drift<'a> {
    pub object: &'a Surveyed<'a>,
    pub label: String,
    /// Those that can be put back. `None` if the object is gone.
    pub fields: Option<Vec<Drifted>>,
    /// Those that cannot, and the server's reason.
    pub stuck: Option<(Vec<Drifted>, cluster::Error)>,
}

impl Drift<'_> {
    pub fn can_be_undone(&self) -> bool {
        self.fields.as_ref().is_none_or(|fields| !fields.is_empty())
    }
}

/// Whether updates put this object back. Its annotation wins over the setting.
pub fn is_opted_in(manifest: &Object, settings: &Settings) -> bool {
    manifest.annotation(REMOVE_DRIFT).map_or(settings.helm.remove_drift == Some(true), |it| it == "true")
}

pub async fn find<'a>(call: &Call, storage: &Storage<'_>, objects: &'a [Surveyed<'a>]) -> Vec<Drift<'a>> {
    let looks: Vec<_> = objects.iter().map(|object| examine(call, storage, object)).collect();
    stream::iter(looks).buffered(CONCURRENT_OBJECTS).collect::<Vec<_>>().await.into_iter().flatten().collect()
}

/// An object that cannot be read is not known to differ.
pub async fn examine<'a>(call: &Call, storage: &Storage<'_>, object: &'a Surveyed<'a>) -> Option<Drift<'a>> {
    let (manifest, live) = (object.manifest, object.live.as_ref().ok()?.as_ref());
    let label = label(manifest, storage.namespace);
    let mut exempt = match exempt(&[manifest, live.unwrap_or(manifest)]) {
        Ok(paths) => paths,
        Err(error) => {
            call.reporter.warn(format!("{label} is not checked for drift, because its {IGNORE_DRIFT} has an {error}"));
            return None;
        }
    };
    let Some(live) = live else {
        let may_go =
            manifest.at("/spec/ttlSecondsAfterFinished").is_some() || exempt.iter().any(|it| it.0 == [Segment::Any]);
        return (!may_go).then_some(Drift { object, label, fields: None, stuck: None });
    };
    let is_taken = takeover::of_release_object(&storage.id(), live).is_some();
    if is_taken || live.is_terminating() || live.gvk() != manifest.gvk() {
        return None;
    }
    let (comparison, replicas) = (Comparison::new(manifest, live), PropertyPath::of_keys(&["spec", "replicas"]));
    let mut suspects = comparison.suspects(&exempt);
    if suspects.iter().any(|it| it.path == replicas) && is_autoscaled(storage, live).await {
        exempt.push(replicas);
        suspects = comparison.suspects(&exempt);
    }
    if suspects.is_empty() {
        return None;
    }
    let (fields, stuck) = confirm(storage, live, &comparison, suspects).await;
    (!fields.is_empty() || stuck.is_some()).then_some(Drift { object, label, fields: Some(fields), stuck })
}

/// A field that a dry run leaves as it is would be drift for ever, so it is none.
async fn confirm(
    storage: &Storage<'_>,
    live: &Object,
    comparison: &Comparison<'_>,
    suspects: Vec<Drifted>,
) -> (Vec<Drifted>, Option<(Vec<Drifted>, cluster::Error)>) {
    let refusal = match rehearse(storage, live, comparison, &suspects).await {
        Ok(fields) => return (fields, None),
        Err(refusal) => refusal,
    };
    // One immutable field must not hold the others up.
    let tries_each = refusal.is_invalid() && (2..=MAX_FIELDS).contains(&suspects.len());
    let (mut fields, mut stuck) = (Vec::new(), Vec::new());
    for suspect in suspects {
        if tries_each && let Ok(alone) = rehearse(storage, live, comparison, std::slice::from_ref(&suspect)).await {
            fields.extend(alone);
        } else if suspect.manager.is_some() {
            stuck.push(suspect);
        }
    }
    (fields, (!stuck.is_empty()).then_some((stuck, refusal)))
}

async fn rehearse(
    storage: &Storage<'_>,
    live: &Object,
    comparison: &Comparison<'_>,
    fields: &[Drifted],
) -> Result<Vec<Drifted>, cluster::Error> {
    let mut patch = comparison.patch(fields);
    patch.remove(&["metadata", "resourceVersion"]);
    let written = storage.cluster.patch(&live.reference(), Patch::Merge, &patch, &as_helm(true)).await?;
    Ok(fields.iter().filter(|field| comparison.is_undone(field, &written.object)).cloned().collect())
}

async fn is_autoscaled(storage: &Storage<'_>, live: &Object) -> bool {
    let (query, mut found) =
        (Query::new(Gvk::new("autoscaling/v2", "HorizontalPodAutoscaler"), live.namespace()), false);
    let note = |autoscaler: Object| {
        let target = ["/spec/scaleTargetRef/kind", "/spec/scaleTargetRef/name"].map(|it| autoscaler.str_at(it));
        found |= target == [Some(live.kind()), Some(live.name())];
    };
    storage.cluster.list(&query, note).await.ok();
    found
}

/// A line for each object, and one for each field that can be put back.
pub fn listed(drifts: &[&Drift<'_>]) -> String {
    let describe = |it: &&Drift<'_>| match &it.fields {
        Some(fields) => format!("\n{}{}", one_line(&it.label), lines(fields)),
        None => format!("\n{}\n  deleted", one_line(&it.label)),
    };
    let more = drifts.len().checked_sub(MAX_OBJECTS + 1).map(|more| format!("\nand {} more", more + 1));
    drifts.iter().take(MAX_OBJECTS).map(describe).chain(more).collect()
}

fn lines(fields: &[Drifted]) -> String {
    let more = fields.len().checked_sub(MAX_FIELDS + 1).map(|more| format!("\n  and {} more", more + 1));
    fields.iter().take(MAX_FIELDS).map(|it| format!("\n  {}", one_line(&it.to_string()))).chain(more).collect()
}

pub fn warn_of_stuck(call: &Call, drifts: &[Drift<'_>]) {
    for (label, (fields, refusal)) in drifts.iter().filter_map(|it| Some((&it.label, it.stuck.as_ref()?))) {
        call.reporter.warn(format!(
            "{} differs from the release's manifest, and the server refuses a dry run of putting it back{}\n  \
             cause: {}\n  next:  give the chart the live value, or name the field in the annotation {IGNORE_DRIFT}",
            one_line(label),
            lines(fields),
            one_line(&refusal.to_string()),
        ));
    }
}

/// What a refresh says. Returns the missing objects that it leaves to the next upgrade.
pub fn warn(call: &Call, settings: &Settings, drifts: &[Drift<'_>]) -> Vec<String> {
    warn_of_stuck(call, drifts);
    let (undone, rest): (Vec<_>, Vec<_>) =
        drifts.iter().filter(|it| it.can_be_undone()).partition(|it| is_opted_in(it.object.manifest, settings));
    let (changed, missing): (Vec<_>, Vec<_>) = rest.into_iter().partition(|it| it.fields.is_some());
    let advice = format!(
        "have updates put it back with `pulumi config set kubernetes:removeReleaseDrift true`, or name the field in \
         the annotation {IGNORE_DRIFT}"
    );
    for (drifts, next) in [(undone, "`pulumi up` puts it back"), (changed, advice.as_str())] {
        if !drifts.is_empty() {
            call.reporter
                .warn(format!("The cluster differs from the release's manifest:{}\nnext:  {next}", listed(&drifts)));
        }
    }
    let missing: Vec<_> = missing.into_iter().map(|it| it.label.clone()).collect();
    if !missing.is_empty() {
        let list = missing.join(", ");
        call.reporter.warn(format!("Objects of the release are missing, and the next update restores them: {list}"));
    }
    missing
}
