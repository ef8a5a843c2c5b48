//! Why the API server would not take a write, and what to do about it.

use std::collections::BTreeSet;

use super::operation::Operation;
use crate::{
    cluster::{Cause, Cluster, Error, Status},
    kinds::replacement::holds,
    lifecycle::Failure,
    object::{
        ObjectRef,
        annotation::{AUTONAMED, PATCH_FORCE},
    },
    ownership::takeover,
    report::shell_word,
    review::{Finding, Kind},
    terminal::{one_line, some_lines},
    write::retired,
};

const MAX_CAUSES: usize = 8;

/// The managers that an apply conflicts with.
pub fn rivals(error: &Error) -> BTreeSet<&str> {
    error.status().into_iter().flat_map(conflicts).map(|(_, manager)| manager).collect()
}

/// Each field with its owner, from causes such as `conflict with "kubectl" using apps/v1`.
fn conflicts(status: &Status) -> impl Iterator<Item = (&str, &str)> {
    let causes = status.causes.iter().filter(|cause| cause.reason == "FieldManagerConflict");
    causes.map(|cause| {
        (cause.field.trim_start_matches('.'), cause.message.split('"').nth(1).unwrap_or("another manager"))
    })
}

/// Whether the failure of a dry run says nothing about the real write. It is reported if it may yet matter.
pub fn is_inconclusive(operation: &Operation<'_>, error: &Error) -> bool {
    // The update may yet make the namespace, the CRD or the rights, or delete what holds the name or the port.
    let signs = ["is forbidden: User ", "already allocated", "does not support dry run", "dryRun is not supported"];
    let is_ordinary = error.is_not_found()
        || error.is_unknown_kind()
        || error.is_already_exists()
        || signs.iter().any(|sign| error.says(sign));
    let is_notable = error.cannot_connect()
        || error.is_forbidden()
        || (error.is_undeclared_field() && operation.provider.may_change_crd(&operation.inputs.object.gvk()))
        || error.says("failed calling webhook");
    let text = one_line(&error.to_string());
    if is_notable && operation.provider.review().is_some() {
        let object = operation.inputs.object.reference();
        let text = format!("the change of {object} could not be tried: {text}");
        operation.provider.note(operation.call, || Finding::new(Kind::Unchecked, Some(object), text));
    } else if is_notable && !is_ordinary {
        operation.call.reporter.warn(format!("the preview could not try this change, and the update may fail: {text}"));
    }
    operation.call.reporter.clear_status();
    is_ordinary || is_notable
}

/// `verb` is `created` or `updated`.
pub async fn explain(
    operation: &Operation<'_>,
    cluster: &Cluster,
    object: &ObjectRef,
    verb: &str,
    error: &Error,
) -> Failure {
    let detail = match error {
        Error::UnknownKind(gvk) => retired::removal(cluster, gvk)
            .await
            .unwrap_or_else(|| format!("{error}. Verify that any required CRDs have been created")),
        _ if error.is_already_exists() => Box::pin(already_exists(operation, cluster, object)).await,
        Error::Api(status) if conflicts(status).next().is_some() => conflict(status, &operation.manager),
        _ if error.is_invalid() && operation.is_patch && matches!(Box::pin(cluster.get(object)).await, Ok(None)) => {
            "it does not exist, so there is nothing to patch\n  next:  correct the name or the namespace, or have the \
             Patch depend on what makes the object"
                .to_owned()
        }
        Error::Api(status) if error.is_invalid() && !status.causes.is_empty() => {
            let advice = if verb == "updated" { immutability_advice(operation, object, error) } else { String::new() };
            format!("the API server rejected it{}{advice}", lines(status.causes.iter().map(cause)))
        }
        Error::Api(_) => format!("the API server rejected it: {}", one_line(&error.to_string())),
        _ => error.to_string(),
    };
    let tense = if operation.preview { "cannot be" } else { "was not" };
    Failure::Plain(format!("{object} {tense} {verb}: {detail}"))
}

pub fn import_command(operation: &Operation<'_>, object: &ObjectRef) -> String {
    let urn = &operation.call.urn;
    format!("pulumi import {} --protect=false", [urn.type_token(), urn.name(), &object.id()].map(shell_word).join(" "))
}

async fn already_exists(operation: &Operation<'_>, cluster: &Cluster, object: &ObjectRef) -> String {
    const EXISTS: &str = "The resource already exists in the cluster";
    const REPLACE: &str = "set the resource option deleteBeforeReplace, or give the object an automatic name";
    let Operation { provider, call, .. } = operation;
    if let Some(other) = operation.other_declarer(object) {
        return format!(
            "{EXISTS}, and the resource {other:?} of this program declares it too.\n  \
             next:  remove one of the two, or give it another name"
        );
    }
    let live = call.cancel.run_until_cancelled(cluster.get(object)).await.and_then(Result::ok).flatten();
    let state = provider.stack_state(call).await;
    match state.zip(live.as_ref()).and_then(|(state, live)| state.resource_of(live)) {
        Some(stored) if stored.urn == call.urn.as_str() => {
            return format!(
                "{EXISTS}, as the object that this resource is replacing. Pulumi creates a replacement first.\n  \
                 next:  {REPLACE}"
            );
        }
        Some(stored) => {
            return format!(
                "{EXISTS}, and this stack has it as {}\n  \
                 next:  if the resource was renamed or moved, give it that URN as an alias. Otherwise give the object \
                 another name",
                stored.urn
            );
        }
        None => {}
    }
    let whose = match live.as_ref().map(|live| (takeover::release_of(live), takeover::is_of_a_resource(live))) {
        Some((Some(release), _)) => format!(", in the Helm release {release:?}"),
        Some((None, is_of_a_resource)) if state.is_some() || !is_of_a_resource => {
            ", and this stack does not have it".to_owned()
        }
        _ => String::new(),
    };
    let if_it_has = match state.and(live) {
        Some(_) => String::new(),
        None => format!(
            "if the resource was renamed or moved: give it an alias to its old name\n  \
             if it is being replaced: {REPLACE}\n  "
        ),
    };
    format!(
        "{EXISTS}{whose}.\n  \
         to manage it here, as after a run that was killed:  {}\n  \
         {if_it_has}to set only some of its fields: use a Patch resource\n  \
         to take over every existing object: set upsertExistingObjects on the provider",
        import_command(operation, object)
    )
}

fn conflict(status: &Status, manager: &str) -> String {
    let fields = conflicts(status).map(|(field, owner)| format!("{field} is owned by \"{owner}\""));
    format!(
        "server-side apply field conflict detected for field manager \"{manager}\"{}\n  \
         next:  to leave a field to its owner, remove it from the program or name it in ignoreChanges; to take it \
         over, set the annotation {PATCH_FORCE}: \"true\", or for one run PULUMI_K8S_ENABLE_PATCH_FORCE=true",
        lines(fields)
    )
}

fn cause(cause: &Cause) -> String {
    match cause.field.as_str() {
        "" | "<nil>" => cause.message.clone(),
        field => format!("{field}: {}", cause.message),
    }
}

fn immutability_advice(operation: &Operation<'_>, object: &ObjectRef, error: &Error) -> String {
    let signs = ["immutable", "may not change", "may not be changed", "updates to", "cannot change", "can not be less"];
    if operation.is_patch || !signs.iter().any(|sign| error.says(sign)) {
        return String::new();
    }
    let stance = match holds(&object.gvk) {
        Some(held) => {
            let kind = &object.gvk.kind;
            format!(
                "this {kind} can hold {held}, so it is not replaced unasked. Undo the change, or, to lose what it holds,"
            )
        }
        None => "this cannot change in place. Undo the change, or".to_owned(),
    };
    // The engine does not ask the provider about a replacement that the user demands, and creates first.
    let keeps_name = !operation.inputs.object.flag(AUTONAMED) && !operation.inputs.object.name().is_empty();
    let first = if keeps_name { " set the resource option deleteBeforeReplace, and" } else { "" };
    format!("\n  next:  {stance}{first} run: pulumi up --replace {}", shell_word(operation.call.urn.as_str()))
}

fn lines(causes: impl Iterator<Item = String>) -> String {
    some_lines("\n  ", causes.map(|it| format!("cause: {}", one_line(&it))), MAX_CAUSES)
}
