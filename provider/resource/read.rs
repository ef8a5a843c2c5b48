//! Read: refresh, `.get` and import.

use futures::FutureExt;

use super::{drift, get::once_ready, operation::field_manager};
use crate::{
    call::Call,
    kinds::{api_types::is_built_in, normalize::normalize},
    lifecycle::{Failure, Found, PartialFailure, ReadRequest},
    object::{Gvk, Object, ObjectRef},
    plan::{
        import,
        inputs::{Inputs, inherent_secrets, inherent_values},
        state::State,
    },
    provider::{OperationError, Provider},
};

#[derive(Debug, thiserror::Error)]
enum ReadError {
    #[error("the ID {0:?} has no name: it must be <namespace>/<name> or <name>")]
    Id(String),
    #[error("{0:?} is not the type of a Kubernetes object")]
    Token(String),
}

pub async fn read(provider: &Provider, call: &Call, request: ReadRequest) -> Result<Option<Found>, OperationError> {
    let is_refresh = request.is_refresh();
    let ReadRequest { id, state: stored, inputs: given, is_import, timeout } = request;
    let (old, mut inputs) = (State::new(stored), Inputs::new(given));
    normalize(&mut inputs.object);
    let target = target(call, &id, &old, &inputs.object).map_err(Failure::from)?;

    let cluster = provider.cluster()?.with_reporter(call.reporter.clone());
    let fetched = OperationError::unless_cancelled(call, async { Ok(cluster.get_in_any_version(&target).await?) });
    let mut found = fetched.await?;
    if !is_refresh && !is_import {
        found = once_ready(provider, call, &target, found, timeout).boxed().await?;
    }
    let Some(live) = found else { return Ok(None) };
    call.reporter.hide(&inherent_values(&live));
    call.reporter.clear_status();
    let reading = Reading { provider, call, id, live };
    Ok(Some(if is_refresh { reading.refresh(old, inputs).await? } else { reading.adopt(is_import).await? }))
}

pub async fn exists(provider: &Provider, call: &Call, id: &str) -> Result<bool, OperationError> {
    let target = target(call, id, &State::default(), &Object::default()).map_err(Failure::from)?;
    Ok(provider.cluster()?.get_in_any_version(&target).await?.is_some())
}

fn target(call: &Call, id: &str, old: &State, inputs: &Object) -> Result<ObjectRef, ReadError> {
    let mut target = old.reference(id);
    if !inputs.kind().is_empty() && !inputs.api_version().is_empty() {
        target.gvk = inputs.gvk();
    } else if target.gvk.kind.is_empty() || target.gvk.version.is_empty() {
        let token = call.urn.type_token();
        let declared = Gvk::from_token(token).ok_or_else(|| ReadError::Token(token.to_owned()))?;
        target.gvk = declared.without_suffix("Patch").filter(is_built_in).unwrap_or(declared);
    }
    // An ID means the same whatever the provider's namespace is. A cluster-scoped kind ignores this.
    target.namespace.get_or_insert_with(|| inputs.namespace().unwrap_or("default").to_owned());
    if target.name.is_empty() { Err(ReadError::Id(id.to_owned())) } else { Ok(target) }
}

struct Reading<'a> {
    provider: &'a Provider,
    call: &'a Call,
    id: String,
    live: Object,
}

impl Reading<'_> {
    async fn refresh(self, mut old: State, given: Inputs) -> Result<Found, Failure> {
        let mut reasons = Vec::new();
        // A resource that was only read has no inputs of its own, and its health is not this stack's business.
        if given.object.at("/metadata").is_some()
            && let Err(incomplete) = self.provider.waiter()?.refresh(self.call, &given.object, self.live.clone()).await
        {
            incomplete.logs.iter().for_each(|logs| self.call.reporter.warn(logs));
            reasons = incomplete.reasons;
        }
        old.is_taken_over = !old.live.kind().is_empty() && old.takeover(&self.live).is_some();
        let before = crate::kinds::replacement::rolls_on_change(&old.inputs, &self.provider.settings)
            .then(|| old.inputs.clone());
        let rollouts = std::mem::take(&mut old.rollouts);
        let (mut state, inputs) = drift::follow(self.provider, self.call, old, given, self.live).await;
        state.rollouts = rollouts.refreshed(before.as_ref(), &state, || crate::write::random_name("change"));
        let Found { id, state, inputs } = found(self.provider, self.id, state, inputs, false);
        if reasons.is_empty() {
            return Ok(Found { id, state, inputs });
        }
        Err(Failure::Partial(Box::new(PartialFailure { id, state, inputs: Some(inputs), reasons })))
    }

    /// An import or a `.get`. Nothing is written to the cluster.
    async fn adopt(mut self, is_import: bool) -> Result<Found, Failure> {
        if !is_import {
            self.live = self.provider.waiter()?.address(self.call, self.live).await;
        }
        let object = import::inputs_of(&self.live);
        let mut inputs = Inputs { secrets: inherent_secrets(&object), object };
        // A Patch must not come to own the whole object.
        if inputs.is_patch(&self.call.urn) {
            inputs.object = Object::identifying(&self.live.reference());
        }
        let state = State { live: self.live, inputs: inputs.object.clone(), ..State::default() };
        // Whoever gets a CRD may well want its schema.
        Ok(found(self.provider, self.id, state, inputs, !is_import))
    }
}

fn found(provider: &Provider, id: String, mut state: State, inputs: Inputs, full_crds: bool) -> Found {
    let settings = &provider.settings;
    // The fields are still the stored manager's, whatever the settings say by now.
    state.field_manager.get_or_insert_with(|| field_manager(settings, &inputs.object, None));
    state.secrets = state.secrets.union(inputs.secrets.clone());
    Found { id, state: state.into_properties(full_crds || settings.full_crd_outputs), inputs: inputs.into_properties() }
}
