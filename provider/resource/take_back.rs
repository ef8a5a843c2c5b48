//! The create of a Namespace or a CRD that this very resource has left in the cluster, for the sake of what was in it.

use crate::{
    call::Call,
    lifecycle::{CreateRequest, Created, Failure, UpdateRequest},
    object::{Gvk, Object, annotation::LEFT_BY},
    plan::{inputs::Inputs, state::State},
    provider::Provider,
    write::{Writer, contents::is_container, put_off::mark_of},
};

pub async fn create(provider: &Provider, call: &Call, request: CreateRequest) -> Result<Created, Failure> {
    let Some((writer, inputs, mut live)) = Box::pin(left(provider, call, &request)).await else {
        return super::create(provider, call, request).await;
    };
    let CreateRequest { inputs: news, timeout, preview } = request;
    let reference = live.reference();
    if !preview {
        live = writer.until_cancelled(writer.set_mark(&reference, None)).await?;
    }
    let state = State { live, inputs, ..State::default() }.into_properties(false);
    let update = UpdateRequest { id: reference.id(), state, news, timeout, preview, ..UpdateRequest::default() };
    let updated = Box::pin(super::update(provider, call, update)).await;
    if !preview && matches!(updated, Err(Failure::Plain(_))) {
        // It is not in the stack, so the next create needs the mark again.
        writer.set_mark(&reference, Some(mark_of(&call.urn))).await.ok();
    }
    Ok(Created { id: if preview { String::new() } else { reference.id() }, state: updated? })
}

/// With the inputs and the live object. Whatever fails here is for the create itself to report.
async fn left<'a>(
    provider: &'a Provider,
    call: &'a Call,
    request: &CreateRequest,
) -> Option<(Writer<'a>, Object, Object)> {
    let gvk = Gvk::new(request.inputs.text("apiVersion")?, request.inputs.text("kind")?);
    let inputs =
        is_container(&gvk).then(|| Inputs::new(request.inputs.clone())).filter(|it| !it.has_unknowns())?.object;
    let writer = Writer::new(provider, call, request.preview).ok()?;
    let live = call.cancel.run_until_cancelled(writer.cluster.get(&inputs.reference())).await?.ok()??;
    (live.annotation(LEFT_BY) == Some(&mark_of(&call.urn)) && !live.is_terminating()).then_some((writer, inputs, live))
}
