//! Create and Update.

use super::{
    deploy::{Request, wait},
    diff::{self, Need},
    drift::restore,
    forecast,
    history::storage::Storage,
    new_data, preview,
    spec::Spec,
    state, until_cancelled,
};
use crate::{
    call::Call,
    lifecycle::{CreateRequest, Created, Failure, UpdateRequest},
    property::Properties,
    provider::Provider,
    write::Writer,
};

pub async fn create(provider: &Provider, call: &Call, request: CreateRequest) -> Result<Created, Failure> {
    let (inputs, old_state) = (&request.inputs, &Properties::default());
    let spec = &Spec::new(inputs)?;
    if request.preview {
        let both = async {
            let (described, named) = tokio::join!(
                preview::describe(provider, call, spec, old_state),
                forecast::check_name(provider, call, spec)
            );
            described.and(named)
        };
        until_cancelled(call, both).await?;
        return Ok(Created { id: String::new(), state: state::planned(inputs) });
    }
    let storage = &Storage::new(provider, call, spec.namespace(), spec.name())?;
    provider.releases.forget_listing(&storage.id);
    Ok(Created {
        id: spec.id(),
        state: Request { storage, spec, inputs, old_state, timeout: request.timeout }.deploy().await?,
    })
}

/// Workloads restart last, for the new data of a ConfigMap or a Secret that the Release depends on.
pub async fn update(provider: &Provider, call: &Call, request: UpdateRequest) -> Result<Properties, Failure> {
    let restarts = until_cancelled(call, async { Ok(state::restarts(provider, call, &request.state).await) }).await?;
    let (spec, is_preview, timeout) = (Spec::new(&request.news)?, request.preview, request.timeout);
    let owes_others = new_data::is_unfinished(provider, call, &request.state);
    let mut state = revise(provider, call, request, restarts.are_due() || owes_others).await?;
    if restarts.are_due() || owes_others {
        let (storage, options) =
            (Storage::new(provider, call, spec.namespace(), spec.name())?, spec.options(provider, None, timeout));
        let restart = async {
            let restarted = Writer { dry_run: is_preview, ..Writer::clone(&storage) }.make_restarts(&restarts).await?;
            Box::pin(new_data::finish(&storage, is_preview, &options)).await?;
            if is_preview { Ok(()) } else { wait::as_helm(&storage, restarted, &options).await }
        };
        let restarted = restart.await;
        new_data::store(&storage, &mut state);
        restarted.map_err(|error| Failure::partial(storage.id.clone(), state.clone(), vec![error.to_string()]))?;
    }
    state.0.extend(restarts.to_store().map(|done| (state::RESTARTS.to_owned(), done)));
    Ok(state)
}

/// It makes a revision unless there is a lesser reason for the update.
async fn revise(
    provider: &Provider,
    call: &Call,
    request: UpdateRequest,
    has_reason: bool,
) -> Result<Properties, Failure> {
    let UpdateRequest { state: mut old_state, old_inputs, news, ignore_changes, timeout, preview: is_preview, .. } =
        request;
    let mut need =
        diff::need(provider, call, &old_state, &old_inputs, &diff::ignoring(news.clone(), &old_state, &ignore_changes));
    if need != Need::Upgrade || !ignore_changes.is_empty() {
        match until_cancelled(call, async { Ok(diff::state_in_cluster(provider, call, &old_state).await) }).await? {
            None => {}
            // What is ignored stays as someone else has set it since.
            Some(Some(state)) if !ignore_changes.is_empty() => {
                need = diff::need(
                    provider,
                    call,
                    &state,
                    &old_inputs,
                    &diff::ignoring(news.clone(), &state, &ignore_changes),
                )
                .max(Need::State);
                old_state = state;
            }
            Some(_) => need = Need::Upgrade,
        }
    }
    let inputs = &diff::ignoring(news, &old_state, &ignore_changes);
    let (spec, old_state) = (&Spec::new(inputs)?, &old_state);
    let restore = async |state: &Properties, is_fresh| {
        Box::pin(restore::Request { provider, call, spec, state, old_state, is_preview, is_fresh, timeout }.run()).await
    };
    if need != Need::Upgrade {
        let state = state::with_new_inputs(old_state, inputs);
        if restore(&state, false).await? || has_reason {
            return Ok(state);
        } else if need == Need::State {
            call.reporter.info("Only the state is rewritten. The release does not change.");
            return Ok(state);
        }
    }
    if is_preview {
        // The preview of the upgrade says what is wrong with the cluster.
        restore(old_state, false).await.ok();
        until_cancelled(call, preview::describe(provider, call, spec, old_state)).await?;
        return Ok(state::planned(inputs));
    }
    let storage = &Storage::new(provider, call, spec.namespace(), spec.name())?;
    provider.releases.forget_listing(&storage.id);
    let state = Request { storage, spec, inputs, old_state, timeout }.deploy().await?;
    restore(&state, true).await?;
    Ok(state)
}
