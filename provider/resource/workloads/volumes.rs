//! A larger claim template is an update of a StatefulSet, and no replacement.

use std::time::Duration;

use crate::{
    call::Call,
    cluster::Cluster,
    lifecycle::{Diff, Failure},
    object::{Object, annotation::EXPAND_VOLUMES},
    plan::{
        state::State,
        volumes::{self, Growth},
    },
    property::PropertyPath,
    resource::operation::Operation,
};

#[derive(Debug, thiserror::Error)]
#[error(
    "the claim template \"{template}\" is larger, and the change of {other} replaces the StatefulSet, so no existing \
     claim would grow\n  next:  make the two changes in separate updates. To replace it and leave its claims as small as \
     they are, set the annotation {EXPAND_VOLUMES}: \"false\""
)]
pub struct Mixed {
    template: String,
    other: PropertyPath,
}

/// What a Diff needs to know of the claim templates.
pub struct Templates {
    growth: Vec<Growth>,
    declined: Option<String>,
}

impl Templates {
    pub fn new(stored: &Object, wanted: &Object) -> Self {
        Self { growth: volumes::growth(stored, wanted), declined: volumes::declined(stored, wanted) }
    }

    /// Makes an update of a replacement that only larger templates cause.
    pub fn amend(&self, call: &Call, diff: &mut Diff) -> Result<(), Mixed> {
        if let Some(template) = self.declined.as_ref().filter(|_| diff.delete_before_replace) {
            call.reporter.warn(format!(
                "the claim template \"{template}\" is larger, so the StatefulSet and all its Pods are deleted and made \
                 again, and no existing claim grows\n  next:  to grow the claims and keep the Pods running, remove the \
                 annotation {EXPAND_VOLUMES}"
            ));
        }
        let Some(grown) = self.growth.iter().find(|it| diff.changes.contains_key(&it.path())) else { return Ok(()) };
        let is_growth = |path: &_| self.growth.iter().any(|it| it.path() == *path);
        match diff.changes.iter().find(|(path, change)| change.replaces && !is_growth(path)) {
            // Under another name it gets new claims.
            Some(_) if !diff.delete_before_replace => {}
            Some((other, _)) => return Err(Mixed { template: grown.template.clone(), other: other.clone() }),
            None => {
                diff.changes.values_mut().for_each(|change| change.replaces = false);
                diff.delete_before_replace = false;
            }
        }
        Ok(())
    }
}

/// Before the write of an update. Returns whether the set is made again.
pub async fn expand(
    operation: &Operation<'_>,
    cluster: &Cluster,
    old: &State,
    timeout: Option<Duration>,
) -> Result<bool, Failure> {
    let wanted = &operation.inputs.object;
    // A template that only drift has made smaller is left as it is. The server refuses that of a Patch.
    if operation.is_patch || [&old.live, old.declared()].iter().any(|it| volumes::growth(it, wanted).is_empty()) {
        return Ok(false);
    }
    // A run that was killed may have left it deleted, or made again already.
    let (writer, live) = (operation.writer(cluster), cluster.get(&old.live.reference()).await?);
    let set = live.as_ref().unwrap_or(&old.live);
    writer.require_own(set.reference(), operation.takeover(old, set))?;
    Ok(writer.grow_claims(set, wanted, timeout).await?)
}
