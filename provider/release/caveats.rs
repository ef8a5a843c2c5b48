//! What a preview says beyond the objects: stale CRDs, and a move that Helm would refuse.

use super::{Error, crds::Review, moving, spec::Spec, upcoming::Upcoming};
use crate::{call::Call, helm::chart, property::Properties, provider::Provider};

/// Fails only for what is certain to fail the update. `state` is empty for an install.
pub async fn tell(call: &Call, upcoming: &Upcoming<'_>, state: &Properties) -> Result<(), Error> {
    let next = upcoming.next();
    if state.is_empty()
        && let Err(moving @ Error::Moving { .. }) = moving::check(call, &next).await
    {
        // A provider is not told whether `deleteBeforeReplace` is set.
        call.reporter.warn(format!("Unless the old release is deleted first, the update will fail. {moving}"));
    }
    match async { Review::new(&next).await?.announce(call, next.storage).await }.await {
        Err(error @ Error::StoredVersion { .. }) => return Err(error),
        Err(error) => call.reporter.warn(format!("The CRDs of the release cannot be previewed: {error}")),
        Ok(()) => {}
    }
    Ok(())
}

/// Whether `upgradeHelmCrds` gives an update something to do. `olds` are the checked inputs in the stack.
pub async fn has_due_crds(provider: &Provider, call: &Call, spec: &Spec, olds: &Properties) -> bool {
    let ships_crds = async || chart::crds::has_directory(&spec.chart(provider).await.ok()?).ok();
    let is_known = spec.inputs.unknown_keys().next().is_none();
    if !provider.settings.helm.upgrade_crds || !is_known || ships_crds().await != Some(true) {
        return false;
    }
    let Ok(upcoming) = Upcoming::find(provider, call, spec, olds).await else { return false };
    Review::new(&upcoming.next()).await.is_ok_and(|review| review.is_due())
}
