//! What only the API server can tell: whether it takes a Pod of a workload, and an object that Helm is to write.

use super::Write;
use crate::{
    cluster::{Cluster, Error, Patch, WriteOptions, Written},
    diagnosis::Ground,
    fields::merge,
    forecast::{Code, Forecast, Obstacle, Trial, TrialPod},
    object::{Object, annotation::HELM_HOOK, scope::Scope},
    ownership::CREATOR,
    readiness::{Finding, Level},
    terminal::one_line,
};

fn options() -> WriteOptions {
    WriteOptions { manager: Some(CREATOR.to_owned()), force: false, dry_run: true }
}

pub(super) async fn of_pod(cluster: &Cluster, workload: &Object) -> Option<Trial> {
    let mut trial = TrialPod::of(workload)?;
    loop {
        match Box::pin(cluster.create(&trial.pod, &options())).await {
            Ok(written) => return Some(TrialPod::admitted(&written.object)),
            Err(error) if trial.leave_out(&error.status()?.message) => {}
            Err(error) => return Some(trial.refused(&error.status()?.message)),
        }
    }
}

/// Of the dry run of a create.
pub fn obstacle(error: &Error) -> Option<Obstacle> {
    let message = error.status().map_or("", |it| &it.message);
    match error {
        Error::UnknownKind(_) => Some(Obstacle::UnknownKind),
        _ if error.is_not_found() && message.starts_with("namespaces \"") => Some(Obstacle::NoNamespace),
        _ => message.contains("already allocated").then(|| Obstacle::Allocated(reason(message))),
    }
}

fn reason(message: &str) -> String {
    one_line(message.split_once("\" is invalid: ").map_or(message, |(_, reason)| reason))
}

#[derive(Default)]
pub(super) struct Tried {
    pub is_taken: bool,
    pub obstacle: Option<Obstacle>,
    pub refusals: Vec<Forecast>,
    /// As they will be. An autoscaler may have set them.
    pub replicas: Option<i64>,
}

pub(super) async fn of_object(cluster: &Cluster, write: &Write<'_>) -> Tried {
    let object = write.object;
    let verb = if write.before.is_some() { "be updated" } else { "be created" };
    let forecast = |code, verb, finding| Forecast::new(object.reference(), code, verb, finding);
    let mut obstacle = None;
    let sent = Box::pin(send(cluster, write, &mut obstacle)).await;
    let replicas = sent.as_ref().ok().and_then(|it| it.as_ref()?.object.int_at("/spec/replicas"));
    let refusals = match sent {
        // Helm deletes a hook before it makes it again.
        Err(error) if error.is_already_exists() => {
            return Tried { is_taken: object.annotation(HELM_HOOK).is_none(), ..Tried::default() };
        }
        Err(error) => refusal(&error).map(|it| forecast(Code::ObjectRejected, verb, it)).into_iter().collect(),
        Ok(written) => {
            let warnings = written.map(|it| it.warnings).unwrap_or_default();
            let fields = warnings.iter().filter_map(|it| it.strip_prefix("unknown field "));
            let holder = if Scope::built_in(&object.gvk()).is_some() { "its kind" } else { "its CRD" };
            let finding = |field| {
                Finding::new(Level::Warning, format!("{holder} has no field {field}"))
                    .next("correct the chart or its values: Helm refuses such a field, or the server drops it")
            };
            fields.map(|field| forecast(Code::UnknownField, "be as meant", finding(field))).collect()
        }
    };
    Tried { is_taken: false, obstacle, refusals, replicas }
}

/// As Helm would: a create, or a three-way merge. `None` if the server cannot tell.
async fn send(
    cluster: &Cluster,
    Write { before, object, .. }: &Write<'_>,
    met: &mut Option<Obstacle>,
) -> Result<Option<Written>, Error> {
    let reference = object.reference();
    if let Some(before) = before
        && let Some(live) = cluster.get(&reference).await?
    {
        let mut body = (*object).clone();
        body.set(&["metadata", "namespace"], live.at("/metadata/namespace").cloned().unwrap_or_default());
        let patch = merge::patch(&live, &merge::merged(before, &body, &live, &[]));
        return cluster.patch(&reference, Patch::Merge, &patch, &options()).await.map(Some);
    }
    match cluster.create(object, &options()).await.inspect_err(|error| *met = obstacle(error)) {
        // Its namespace is yet to be made. Any other will do to validate it, though not to admit it.
        Err(error) if error.is_not_found() && object.namespace().is_some() && object.kind() != "Pod" => {
            let mut moved = (*object).clone();
            moved.set(&["metadata", "namespace"], "default");
            match cluster.create(&moved, &options()).await {
                Err(error) if error.is_invalid() && !is_by_policy(&error) => Err(error),
                other => Ok(other.ok()),
            }
        }
        result => result.map(Some),
    }
}

fn is_by_policy(error: &Error) -> bool {
    error.status().is_some_and(|status| Ground::of(&status.message).is_policy())
}

fn refusal(error: &Error) -> Option<Finding> {
    let message = &error.status()?.message;
    // The update may free the port or the address first.
    if ["already allocated", "dry run", "failed calling webhook"].iter().any(|sign| message.contains(sign)) {
        return None;
    }
    let level = match error.code()? {
        // It may change the policy too, or create what the policy looks for.
        _ if is_by_policy(error) => Level::Warning,
        400 | 422 => Level::Stuck,
        _ => return None,
    };
    let reason = reason(message);
    let next = if reason.contains("immutable") || reason.contains("updates to") {
        "undo that change, or give the object another name"
    } else {
        "correct the chart or its values"
    };
    Some(Finding::new(level, format!("the API server rejects it: {reason}")).next(next))
}
