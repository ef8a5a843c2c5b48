//! Enters resources in the register as the engine shows them. One that writes enters itself, before it waits.

use super::Route;
use crate::{
    call::Call,
    ownership::declaration::{Declaration, Stage},
    property::Properties,
    provider::Provider,
    release, resource,
};

/// A replacement is checked a second time, as new.
pub fn checked(provider: &Provider, call: &Call, route: Route<'_>, inputs: &Properties, is_new: bool) {
    let earlier = provider.register.declaration(&call.urn);
    provider.register.declare(match earlier.filter(|it| it.stage == Stage::Read && !it.objects.is_empty()) {
        _ if is_new => describe(call, route, Stage::Planned, inputs),
        Some(imported) => Declaration { stage: Stage::Written, ..imported },
        None => describe(call, route, Stage::Kept, inputs),
    });
}

/// What the state adds to checked inputs: a UID, or the objects of a release. The engine also asks for the diff of
/// resources that the program has dropped, so this declares nothing anew.
pub fn stored(provider: &Provider, call: &Call, stored: &Declaration) {
    if is_at(provider, call, Stage::Kept) && !stored.objects.is_empty() {
        provider.register.declare(stored.clone());
    }
}

pub fn is_at(provider: &Provider, call: &Call, stage: Stage) -> bool {
    provider.register.declaration(&call.urn).is_some_and(|it| it.stage == stage)
}

pub fn read(provider: &Provider, call: &Call, route: Route<'_>, state: &Properties) {
    provider.register.declare(describe(call, route, Stage::Read, state));
}

pub fn describe(call: &Call, route: Route<'_>, stage: Stage, properties: &Properties) -> Declaration {
    match route {
        Route::Object | Route::Patch | Route::Rendered(_) => resource::declaration(&call.urn, stage, properties),
        Route::Release => release::declaration(&call.urn, stage, properties),
    }
}
