//! Create and Update.

use std::time::Duration;

use super::{
    attempt::Attempt, diff, foresee, labels::Labels, plan::Request, preview, spec::Spec, state, storage::Storage,
    until_cancelled,
};
use crate::{
    call::Call,
    lifecycle::{CreateRequest, Created, Failure, UpdateRequest},
    property::Properties,
    provider::Provider,
};

pub async fn create(provider: &Provider, call: &Call, request: CreateRequest) -> Result<Created, Failure> {
    let (inputs, old_state) = (&request.inputs, &Properties::default());
    if request.preview {
        return Ok(Created { id: String::new(), state: preview(provider, call, inputs, old_state).await? });
    }
    Ok(Created {
        id: Spec::new(inputs)?.id(),
        state: deploy(provider, call, inputs, old_state, request.timeout).await?,
    })
}

pub async fn update(provider: &Provider, call: &Call, request: UpdateRequest) -> Result<Properties, Failure> {
    let inputs = diff::ignoring(request.news, &request.state, &request.ignore_changes);
    if !provider.releases.note(&call.urn).has_due_crds
        && diff::only_marks_differ(&request.state, &request.old_inputs, &inputs)
    {
        call.reporter.info("Values of the release are marked secret in the state. The cluster does not change.");
        Ok(state::remarked(&request.state, &inputs))
    } else if request.preview {
        preview(provider, call, &inputs, &request.state).await
    } else {
        deploy(provider, call, &inputs, &request.state, request.timeout).await
    }
}

async fn preview(
    provider: &Provider,
    call: &Call,
    inputs: &Properties,
    old_state: &Properties,
) -> Result<Properties, Failure> {
    let spec = Spec::new(inputs)?;
    let name = async { if old_state.is_empty() { foresee::check_name(provider, call, &spec).await } else { Ok(()) } };
    let both = async {
        let (described, named) = tokio::join!(preview::describe(provider, call, &spec, old_state), name);
        described.and(named)
    };
    until_cancelled(call, both).await?;
    Ok(state::planned(inputs))
}

async fn deploy(
    provider: &Provider,
    call: &Call,
    inputs: &Properties,
    old_state: &Properties,
    timeout: Option<Duration>,
) -> Result<Properties, Failure> {
    let spec = Spec::new(inputs)?;
    let storage = Storage::new(provider, super::cluster(provider, call)?, spec.namespace(), spec.name())?;
    let storage = storage.expecting_new(old_state.is_empty());
    let request = Request { call, storage: &storage, spec: &spec, inputs, old_state, timeout };
    let prepare = async {
        // First, since a lease that the plan takes is alive only while a process bears the attempt's name.
        let labels = Labels::new(&call.urn);
        Ok((storage.helm_for(labels.attempt()).await?, request.plan(labels).await?))
    };
    let (release, plan) = until_cancelled(call, prepare).await?;
    Attempt { request: &request, plan: &plan, release: &release, waiter: provider.waiter()? }.run().await
}
