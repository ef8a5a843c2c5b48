//! Finds what others have changed in a release's objects, and says so.

pub mod restore;

use futures::{StreamExt, stream};

use super::{AT_ONCE, Error, deploy::objects, history::storage::Storage, next::Next, spec::Spec, state};
use crate::{
    call::Call,
    cluster::{self, Patch, Query},
    object::{Gvk, Object, ObjectRef, annotation::IGNORE_DRIFT},
    ownership::takeover,
    property::{Properties, PropertyPath, Segment},
    revision::{
        drift::{Comparison, Drifted, Scope, exempt},
        label,
        record::{self, Record},
    },
    settings::Settings,
    terminal::{one_line, some_lines},
    write::edit::as_helm,
};

const MAX_OBJECTS: usize = 30;
const MAX_FIELDS: usize = 20;

/// One object of a revision, and what the cluster has under its name.
#[derive(Clone)]
pub struct Surveyed {
    pub manifest: Object,
    pub reference: ObjectRef,
    pub live: Option<Object>,
    /// Fields that follow the cluster by `lookup`, so that the manifest has only what they were.
    looked_up: Vec<PropertyPath>,
}

/// An object that is not as its manifest says.
#[derive(Clone)]
pub struct Drift {
    pub object: Surveyed,
    pub label: String,
    /// Those that can be put back. `None` if the object is gone.
    pub fields: Option<Vec<Drifted>>,
    /// Those that cannot, and the server's reason.
    pub stuck: Option<(Vec<Drifted>, cluster::Error)>,
}

impl Drift {
    pub fn can_be_undone(&self) -> bool {
        self.fields.as_ref().is_none_or(|fields| !fields.is_empty())
    }

    /// What is within the scope, and what is not.
    fn split(self, scope: Scope) -> (Option<Self>, Option<Self>) {
        let Some(fields) = self.fields.clone() else { return (Some(self), None) };
        let (within, beyond): (Vec<_>, Vec<_>) = fields.into_iter().partition(|it| scope.covers(it));
        let rest = (!beyond.is_empty()).then(|| Self { fields: Some(beyond), stuck: None, ..self.clone() });
        ((scope != Scope::Nothing).then_some(Self { fields: Some(within), ..self }), rest)
    }
}

/// With the `state` that has the chart, a field that the chart would now render as it is live is no drift. An object that
/// cannot be read is not known to differ.
pub async fn find(storage: &Storage<'_>, stored: &Record, state: Option<&Properties>) -> Vec<Drift> {
    let manifests: Vec<_> = stored.objects.iter().filter(|it| !it.name().is_empty()).collect();
    let references: Vec<_> = manifests.iter().map(|it| record::reference(it, storage.namespace)).collect();
    let (copies, mut looks) = (objects::survey(storage, &references).await, Vec::new());
    for ((manifest, reference), live) in manifests.into_iter().zip(references).zip(copies) {
        looks.extend(live.ok().map(|live| {
            examine(storage, Surveyed { manifest: manifest.clone(), reference, live, looked_up: Vec::new() })
        }));
    }
    let found: Vec<_> = stream::iter(looks).buffered(AT_ONCE).collect::<Vec<_>>().await.into_iter().flatten().collect();
    let Some(state) = state.filter(|_| found.iter().any(|it| it.fields.is_some())) else { return found };
    let Ok(Some(fresh)) = Box::pin(with_todays_lookups(storage, state)).await else { return found };
    let mut confirmed = Vec::new();
    for Drift { mut object, fields, .. } in found {
        let now = fresh.objects.iter().find(|it| record::reference(it, storage.namespace).is_same(&object.reference));
        if let (Some(now), Some(live), Some(fields)) = (now, &object.live, fields) {
            let differing = Comparison::new(now, live).suspects(&[]);
            object.looked_up = fields
                .into_iter()
                .map(|it| it.path)
                .filter(|path| differing.iter().all(|it| it.path != *path))
                .collect();
        }
        confirmed.extend(examine(storage, object).await);
    }
    confirmed
}

/// `None` if the chart has no `lookup`.
async fn with_todays_lookups(storage: &Storage<'_>, state: &Properties) -> Result<Option<Record>, Error> {
    let spec = Spec::new(&state::inputs_of(state).unwrap_or_default())?;
    let next = Next::new(storage, &spec, storage.history().await?, state, spec.chart(storage.provider).await?).await?;
    if next.may_look_up() { next.render().await.map(Some) } else { Ok(None) }
}

async fn examine(storage: &Storage<'_>, object: Surveyed) -> Option<Drift> {
    let (call, manifest, live) = (storage.call, &object.manifest, object.live.as_ref());
    let label = label(manifest, storage.namespace);
    let mut exempt = match exempt(&[manifest, live.unwrap_or(manifest)]) {
        Ok(paths) => [paths, object.looked_up.clone()].concat(),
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
    let is_taken = takeover::of_release_object(&storage.id, live).is_some();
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
fn listed(drifts: &[&Drift]) -> String {
    let describe = |it: &&Drift| one_line(&it.label) + &it.fields.as_deref().map_or("\n  deleted".to_owned(), lines);
    some_lines("\n", drifts.iter().map(describe), MAX_OBJECTS)
}

fn lines(fields: &[Drifted]) -> String {
    some_lines("\n  ", fields.iter().map(|it| one_line(&it.to_string())), MAX_FIELDS)
}

fn warn_of_stuck(call: &Call, drifts: &[Drift]) {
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

/// What a refresh says. Returns the objects that the next update puts back.
pub fn warn(call: &Call, settings: &Settings, drifts: Vec<Drift>) -> Vec<String> {
    warn_of_stuck(call, &drifts);
    let split = |it: Drift| {
        let scope = Scope::of(&it.object.manifest, settings);
        it.split(scope)
    };
    let (due, rest): (Vec<_>, Vec<_>) = drifts.into_iter().map(split).unzip();
    let due: Vec<_> = due.iter().flatten().filter(|it| it.can_be_undone()).collect();
    let advice = format!(
        "this stays. To have updates undo it, set kubernetes:removeReleaseDrift or PULUMI_K8S_REMOVE_RELEASE_DRIFT to true. To \
         hear no more of it, name the field in the annotation {IGNORE_DRIFT}"
    );
    for (drifts, next) in [(&due, "`pulumi up` puts it back"), (&rest.iter().flatten().collect(), advice.as_str())] {
        if !drifts.is_empty() {
            call.reporter
                .warn(format!("The cluster differs from the release's manifest:{}\nnext:  {next}", listed(drifts)));
        }
    }
    due.into_iter().map(|it| it.label.clone()).collect()
}
