//! A provider's part of a review: the guards of each delete, asked with no write, and the last look at the plan.

use futures::{StreamExt, future::join_all, stream};
use tokio_util::sync::CancellationToken;

use super::{Route, declaring, refuse_for_empty_file, right_cluster::Guard, subject, unreachable};
use crate::{
    call::Call,
    forecast::{Code, Forecast},
    lifecycle::Failure,
    object::{Gvk, ObjectRef},
    ownership::{
        cluster_identity::{ClusterIdentity, Verdict, by_identity},
        declaration::Stage,
        packing::unpack,
    },
    preview::Previewer,
    property::Properties,
    provider::{OperationError, Provider},
    release,
    report::{LogLevel, Reporter},
    resource,
    review::{
        Finding, Kind, effects,
        messages::{Conclusion, Going, Judgement},
        steps::{Deletion, Timing},
    },
    secrets::Redactor,
    write::{Writer, delete::Removal, rehearsal::Condemned},
};

const AT_ONCE: usize = 32;

/// What the provider's deletes would remove.
#[derive(Default)]
pub struct Rehearsal(Vec<(Deletion, Condemned)>);

impl Rehearsal {
    pub async fn begin(&mut self, provider: &Provider, secrets: &Redactor, deletions: Vec<Deletion>) -> Going {
        let each = deletions.into_iter().map(async |mut deletion| {
            let state = unpack(Properties::from_value(deletion.state.take()));
            let condemned =
                as_call(provider, secrets, &deletion, async |call| condemn(provider, call, &deletion, state).await);
            condemned.await.flatten().map(|it| (deletion, it))
        });
        let all: Vec<_> = stream::iter(each.collect::<Vec<_>>()).buffer_unordered(AT_ONCE).collect().await;
        self.0 = all.into_iter().flatten().collect();
        let server = || provider.cluster().map(|it| it.server().to_owned()).unwrap_or_default();
        let objects = || self.0.iter().flat_map(|(_, it)| &it.objects);
        Going {
            uids: objects().map(|it| it.uid().to_owned()).collect(),
            objects: objects().map(|it| (server(), it.reference())).collect(),
            releases: self.0.iter().filter_map(|(_, it)| Some((server(), it.release.clone()?))).collect(),
        }
    }

    pub async fn conclude(&self, provider: &Provider, secrets: &Redactor, conclusion: Conclusion) -> Judgement {
        let Conclusion { mut going, outline, has_changes, checks_images, unmasked } = conclusion;
        let Some(review) = provider.review() else { return Judgement::default() };
        let error = if has_changes { silence_of(provider).await } else { None };
        let previewer = provider.previewer().filter(|_| error.is_none());
        if let Some(previewer) = previewer {
            going.objects.retain(|(server, _)| server == previewer.cluster.server());
            going.releases.retain(|(server, _)| server == previewer.cluster.server());
            let going = &going;
            let deletes = self.0.iter().map(|(deletion, condemned)| {
                as_call(provider, secrets, deletion, async |call| {
                    judge(provider, call, deletion, condemned, going).await
                })
            });
            stream::iter(deletes.collect::<Vec<_>>()).buffer_unordered(AT_ONCE).count().await;

            previewer.remove(going.objects.iter().map(|(_, object)| object));
            if outline.is_partial {
                previewer.end_early();
            }
            let mut forecasts: Vec<_> = join_all(previewer.last_looks()).await.into_iter().flatten().collect();
            if checks_images {
                let images = review.take_images();
                let found = Box::pin(images.check(previewer.cluster)).await;
                forecasts.extend(found.into_iter().map(|(urn, it)| (Some(urn.to_string()), it)));
            }
            for (urn, forecast) in forecasts {
                let forecast = forecast.beside(outline.unseen_by(urn.as_deref().unwrap_or_default()));
                let is_known = forecast.code == Code::NameTaken && review.has(Kind::NameTaken, &forecast.subject);
                if !is_known && (urn.is_some() || outlasts(previewer, &forecast, going).await) {
                    review.add(Finding { urn, ..Finding::from(&forecast) });
                }
            }
        }
        let mut findings = review.take(previewer.map(|it| it.cluster), &outline.deleted_first).await;
        findings.extend(unmasked);
        Judgement { findings, error: error.filter(|_| !provider.settings.delete_unreachable) }
    }
}

/// Why the cluster that the provider writes to cannot be asked.
async fn silence_of(provider: &Provider) -> Option<String> {
    match provider.destination_cluster() {
        Ok(cluster) => cluster?.version().await.err().filter(|it| it.cannot_connect()).map(|it| it.to_string()),
        Err(error) => Some(error.to_string()),
    }
}

/// Whether a workload that no resource of this provider has is still there after the run, to miss what it needs.
async fn outlasts(previewer: Previewer<'_>, Forecast { subject, .. }: &Forecast, going: &Going) -> bool {
    let namespace = ObjectRef::new(Gvk::new("v1", "Namespace"), None, subject.namespace.as_deref().unwrap_or_default());
    // The provider that writes it has judged it as it will be.
    if previewer.writes(subject) || going.objects.iter().any(|(_, it)| it.is_same(&namespace)) {
        return false;
    }
    let live = previewer.cluster.get(subject).await.ok().flatten();
    live.is_some_and(|live| !live.is_terminating() && !going.uids.iter().any(|uid| live.is_owned_by(uid)))
}

/// The engine has gone, so what the work says or fails with becomes a finding.
async fn as_call<T>(
    provider: &Provider,
    secrets: &Redactor,
    deletion: &Deletion,
    work: impl AsyncFnOnce(&Call) -> Result<T, OperationError>,
) -> Option<T> {
    let (reporter, mut messages) = Reporter::channel(secrets.clone());
    let call = &Call::new(deletion.urn.parse().ok()?, reporter, CancellationToken::new());
    let result = Box::pin(work(call)).await.map_err(|error| {
        let is_refusal = matches!(error, OperationError::Failed(_));
        let kind = if is_refusal { Kind::DeleteRefused } else { Kind::Unchecked };
        if let Err(Failure::Plain(text)) =
            unreachable::settle(provider, call, error, ("check the delete of", &deletion.id), None)
        {
            provider.note(call, || Finding::new(kind, None, text));
        }
    });
    while let Ok(message) = messages.try_recv().map(|it| it.shown(secrets)) {
        if message.level != LogLevel::Info {
            provider.note(call, || Finding::new(Kind::Warning, None, message.text));
        }
    }
    result.ok()
}

/// As Delete would, up to the question of what goes with each object.
async fn condemn(
    provider: &Provider,
    call: &Call,
    Deletion { id, timing, .. }: &Deletion,
    mut state: Properties,
) -> Result<Option<Condemned>, OperationError> {
    let route = Route::of(provider, call, &state);
    refuse_for_empty_file(provider, call, &subject(call, route, id, &state)).map_err(Failure::from)?;
    Guard::new(provider, call, route, &mut state).before_delete().await?;
    let stored = declaring::describe(call, route, Stage::Kept, &state).objects.into_iter().next();
    let is_wanted = |it: &ObjectRef| provider.register.declaration(&call.urn).is_some_and(|new| new.names(it));
    let mut condemned = match route {
        Route::Patch | Route::Rendered(_) => return Ok(None),
        _ if *timing == Timing::AfterReplacement && stored.as_ref().is_some_and(is_wanted) => {
            let settings = &provider.settings;
            let adopts = match route {
                Route::Release => release::adopts(provider),
                _ => settings.server_side_apply && settings.upsert_existing_objects,
            };
            stored.filter(|_| !adopts).into_iter().for_each(|it| provider.note(call, || effects::in_own_way(it)));
            return Ok(None);
        }
        Route::Object => resource::condemn(provider, call, id, state).await?,
        Route::Release => release::condemn(provider, call, id, &state).await?,
    };
    // What the run has written by then is taken over, or else that write fails.
    let is_taken = |object: &ObjectRef| {
        provider.previewer().is_some_and(|it| it.writes(object))
            || provider.register.declarers(object).iter().any(|it| it.stage == Stage::Planned && !it.is_patch)
    };
    condemned.objects.retain(|it| *timing == Timing::BeforeReplacement || !is_taken(&it.reference()));
    Ok(Some(condemned))
}

async fn judge(
    provider: &Provider,
    call: &Call,
    Deletion { timing, reasons, .. }: &Deletion,
    condemned: &Condemned,
    going: &Going,
) -> Result<(), OperationError> {
    let Condemned { objects, release, is_side_effect, is_orphaning } = condemned;
    let along: Vec<_> = objects.iter().map(|it| it.reference()).collect();
    let removal =
        Removal { is_side_effect: *is_side_effect, release: release.as_deref(), along: &along, run: Some(going) };
    let writer = Writer::new(provider, call, true)?;
    for live in objects.iter().filter(|_| !is_orphaning) {
        let effect = match timing {
            Timing::BeforeReplacement => effects::deleted_first(live, reasons),
            Timing::AfterReplacement => effects::replaced(live, reasons),
            Timing::Final => None,
        };
        effect.into_iter().for_each(|it| provider.note(call, || it));
        writer.rehearse_delete(live, &removal).await?;
    }
    Ok(())
}

/// Whether a resource is in the provider's cluster. Unlike the guard, it leaves no verdict behind.
pub async fn is_home_of(provider: &Provider, resource: Option<&Deletion>) -> bool {
    let look = async {
        let (Deletion { id, state, .. }, cluster) = (resource?, provider.cluster().ok()?);
        let stored = ClusterIdentity::take(&mut Properties::from_value(state.clone()));
        let here = provider.whereabouts.identify(cluster).await.ok()?;
        if let Some(verdict) = stored.and_then(|stored| by_identity(&stored, &here)) {
            return Some(verdict == Verdict::Same);
        }
        let object = ObjectRef::from_id(Gvk::new(state["apiVersion"].as_str()?, state["kind"].as_str()?), id);
        Some(cluster.get_in_any_version(&object).await.ok()??.uid() == state["metadata"]["uid"])
    };
    look.await.unwrap_or(false)
}
