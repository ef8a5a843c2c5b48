//! The fields of a resource that the server would drop. They stay in its inputs, by which a later run knows that they
//! are not new, and are left out of what is sent.

use std::time::Duration;

use tokio::time::{self, Instant};

use super::operation::Operation;
use crate::{
    call::Call,
    cluster::Cluster,
    fields::prune::remove_paths,
    kinds::{
        api_types::is_built_in,
        lint::{Lints, UnknownField},
    },
    object::{Gvk, Object},
    plan::{drift, state::State, strays},
    provider::Provider,
    write::{
        Writer,
        dropped_fields::{DroppedFields, REGISTRATION_GRACE, Strictness},
        retry::DEPENDENCY_PATIENCE,
    },
};

const POLL: Duration = Duration::from_millis(200);

fn strictness(call: &Call) -> Strictness<'static> {
    let is_of_chart = call.urn.as_str().split("::").nth(2).is_some_and(|types| types.contains("kubernetes:helm.sh/"));
    if is_of_chart { Strictness::Chart { crds: &[] } } else { Strictness::All }
}

pub fn warn(call: &Call, field: &UnknownField) {
    call.reporter.warn(format!("{field}; it is ignored"));
}

/// In a Diff, which comes before the delete of a replacement. Takes those of a built-in kind out of `new`.
pub async fn check_change(
    provider: &Provider,
    call: &Call,
    old: &State,
    new: &mut Object,
) -> Result<(), DroppedFields> {
    let (mut dropped, lints) = (Vec::new(), Lints::of(new));
    if lints.is_doubtful() {
        let before = strays::last_declared(old, new);
        let is_settled =
            lints.unknown_fields.is_empty() && !lints.recent_fields.iter().any(|it| it.is_added(Some(&before), new));
        if let (false, Ok(writer)) = (is_settled, Writer::new(provider, call, true)) {
            dropped = writer.check_fields(Some(&before), new, strictness(call)).await?;
        }
    }
    if !dropped.is_empty() || !lints.recent_fields.is_empty() || !drift::undeclared(old).is_empty() {
        provider.memory.note_dropped_fields(&call.urn);
    }
    dropped.iter().for_each(|field| warn(call, field));
    // The diff goes by the table, which has the recent ones.
    dropped.retain(|it| !lints.recent_fields.contains(it));
    remove_paths(new.value_mut(), &dropped.into_iter().map(|it| it.path).collect::<Vec<_>>());
    Ok(())
}

/// Before the write of a Create or an Update, and in its preview.
pub async fn check_write(operation: &mut Operation<'_>, old: Option<&State>) -> Result<(), DroppedFields> {
    let (Operation { provider, call, preview, .. }, new) = (&*operation, &operation.inputs.object);
    let is_custom = !is_built_in(&new.gvk());
    let is_suspect = is_custom || Lints::of(new).is_doubtful();
    let (true, Ok(cluster)) = (is_suspect, operation.cluster()) else { return Ok(()) };
    if is_custom && old.is_none() && !preview {
        call.cancel.run_until_cancelled(until_served(provider, &cluster, &new.gvk())).await;
    }
    let before = match old {
        Some(old) => Some(strays::last_declared(old, new)),
        None => provider.memory.had_dropped_fields(&call.urn).then(|| new.clone()),
    };
    let dropped = match operation.writer(&cluster).check_fields(before.as_ref(), new, strictness(call)).await {
        Err(_) if *preview && is_custom && provider.may_change_crd(&new.gvk()) => return Ok(()),
        result => result?,
    };
    // The Diff has spoken of the others.
    let is_news = |field: &&UnknownField| before.is_none() || (is_custom && field.is_added(before.as_ref(), new));
    dropped.iter().filter(is_news).for_each(|field| warn(call, field));
    operation.dropped = dropped.into_iter().map(|it| it.path).collect();
    Ok(())
}

/// An object cannot be checked before the CRD that the same run creates.
async fn until_served(provider: &Provider, cluster: &Cluster, gvk: &Gvk) {
    let began = Instant::now();
    while cluster.resolve(gvk).await.is_err_and(|error| error.is_unknown_kind())
        && began.elapsed() < if provider.is_crd_changing(gvk) { DEPENDENCY_PATIENCE } else { REGISTRATION_GRACE }
    {
        time::sleep(POLL).await;
    }
}
