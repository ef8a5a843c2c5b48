//! Check: from a program's inputs to those that the engine stores.

use serde_json::Value;

use super::dropped_fields;
use crate::{
    call::Call,
    kinds::{api_types::is_built_in, lint::Lints, normalize::normalize, schema},
    lifecycle::{CheckFailure, CheckRequest, Checked, Failure},
    object::{
        Gvk, Object,
        annotation::{AUTONAMED, HELM_HOOK, REPLACE_UNREADY},
        json,
        scope::Scope,
    },
    plan::{
        inputs::{Inputs, inherent_values},
        managed_by, naming, nulls, rollback,
    },
    property::{Properties, Segment, value::is_unknown},
    provider::Provider,
    readiness,
    write::retired,
};

#[derive(Debug, thiserror::Error)]
enum CheckError {
    #[error("apiVersion does not have both a group and a version: {0:?}")]
    Token(String),
    #[error(
        "list resources exist for compatibility with YAML manifests and Helm charts, and cannot be created directly. \
         Use the underlying resource type instead"
    )]
    List,
    #[error("patch resources require Server-Side Apply mode: set `enableServerSideApply` to true on the provider")]
    ClientSidePatch,
    #[error("patch resources require the `.metadata.name` field to be set")]
    UnnamedPatch,
    #[error("a CustomResourceDefinition needs spec.group and spec.names.kind")]
    IncompleteCrd,
    #[error("the resource needs `{0}`, as a string")]
    Missing(&'static str),
    #[error("`metadata` must be a map")]
    Metadata,
}

pub async fn check(provider: &Provider, call: &Call, request: CheckRequest) -> Result<Checked, Failure> {
    let settings = &provider.settings;
    let old = Some(request.olds).filter(|olds| !olds.is_empty()).map(Properties::into_plain).map(Object::new);
    let mut inputs = Inputs::new(request.news);
    call.reporter.hide(&inherent_values(&inputs.object));
    let is_patch = inputs.is_patch(&call.urn);
    old.iter().for_each(|old| naming::keep_name(&mut inputs.object, old));
    validate(provider, call, &inputs.object, is_patch)?;
    json::check_nesting(inputs.object.value())?;

    let object = &mut inputs.object;
    let removals = if is_patch && !settings.drops_nulls { nulls::take_removals(object) } else { Vec::new() };
    nulls::leave_out(object, old.as_ref(), settings.drops_nulls);
    normalize(object);
    removals.iter().for_each(|path| nulls::set(object, path, Value::Null));
    let mut failures = check_fields(provider, call, object, old.as_ref()).await;
    failures.extend(check_annotations(provider, call, object, old.as_ref()));
    rollback::annotation_warning(object, is_patch).iter().for_each(|warning| call.reporter.warn(warning));
    if old.is_none() {
        naming::name_new(object, call.urn.name(), &request.random_seed, &request.autonaming)?;
    }
    managed_by::label(object, old.as_ref(), settings.server_side_apply, &settings.managed_by);
    retired::warn(provider, call, &object.gvk()).await;

    let scope = call.cancel.run_until_cancelled(provider.scope(&object.gvk())).await.flatten();
    if let (None | Some(Scope::Namespaced), None, Some(default)) =
        (scope, object.namespace(), provider.default_namespace())
    {
        object.set(&["metadata", "namespace"], default);
    }
    provider.remember_crd(object);
    Ok(Checked { inputs: inputs.into_properties(), failures })
}

fn validate(provider: &Provider, call: &Call, object: &Object, is_patch: bool) -> Result<(), CheckError> {
    let (settings, token) = (&provider.settings, call.urn.type_token());
    let declared = Gvk::from_token(token).ok_or_else(|| CheckError::Token(token.to_owned()))?;
    let is_open = |path| object.at(path).is_some_and(is_unknown);
    let is_named = !object.name().is_empty() || is_open("/metadata");
    let is_complete = Scope::declared_by(object).is_some() || is_open("/spec") || is_open("/spec/names");
    let faults = [
        (declared.without_suffix("List").is_some_and(|item| is_built_in(&item)), CheckError::List),
        (object.api_version().is_empty(), CheckError::Missing("apiVersion")),
        (object.kind().is_empty(), CheckError::Missing("kind")),
        (object.at("/metadata").is_some_and(|it| !it.is_object() && !is_unknown(it)), CheckError::Metadata),
        (object.at("/metadata/name").is_some_and(|it| !it.is_string()), CheckError::Missing("metadata.name")),
        (is_patch && !settings.server_side_apply, CheckError::ClientSidePatch),
        (is_patch && !is_named, CheckError::UnnamedPatch),
        (object.gvk().is_crd() && !is_patch && !is_complete, CheckError::IncompleteCrd),
    ];
    faults.into_iter().find(|(holds, _)| *holds).map_or(Ok(()), |(_, error)| Err(error))
}

/// Fields that the kind does not have are normally judged with the state at hand. With no cluster they are left out.
async fn check_fields(
    provider: &Provider,
    call: &Call,
    object: &mut Object,
    old: Option<&Object>,
) -> Vec<CheckFailure> {
    let Lints { mut unknown_fields, duplicates, .. } = Lints::of(object);
    duplicates.iter().for_each(|duplicate| call.reporter.warn(duplicate.to_string()));
    if provider.settings.reject_unknown_resources != Some(true) && matches!(provider.destination_cluster(), Ok(Some(_)))
    {
        return Vec::new();
    }
    if let (false, Ok(cluster)) = (unknown_fields.is_empty(), provider.cluster()) {
        let document = call.cancel.run_until_cancelled(cluster.openapi(&object.gvk())).await.and_then(Result::ok);
        unknown_fields.retain(|field| match &document {
            Some(Some(document)) => !schema::is_declared(document, &object.gvk(), &field.path),
            // The cluster cannot be asked now, and dropping a field that it has accepted would be a change.
            _ => old.is_none_or(|old| field.path.get(old.value()).is_none()),
        });
    }
    let mut failures = Vec::new();
    for field in unknown_fields {
        if provider.settings.reject_unknown_resources == Some(true) {
            failures.push(CheckFailure { property: field.path.to_string(), reason: field.to_string() });
        } else {
            dropped_fields::warn(call, &field);
        }
        let mut parent = field.path;
        if let (Some(Segment::Key(key)), Some(Value::Object(map))) =
            (parent.0.pop(), parent.get_mut(object.value_mut()))
        {
            map.remove(&key);
        }
    }
    failures
}

fn check_annotations(provider: &Provider, call: &Call, object: &Object, old: Option<&Object>) -> Vec<CheckFailure> {
    if object.annotation(AUTONAMED).is_some() && old.is_none_or(|old| old.annotation(AUTONAMED).is_none()) {
        call.reporter
            .warn(format!("{AUTONAMED} is the provider's own annotation; with it, the name counts as automatic"));
    }
    if object.flag(REPLACE_UNREADY) && !object.gvk().is("batch", "Job") && !object.gvk().is("apps", "StatefulSet") {
        call.reporter.warn("replaceUnready annotation is not supported for this resource");
    }
    // A Chart that registers a hook runs it in its turn.
    let is_run_by_chart = call.urn.as_str().contains("kubernetes:helm.sh/v4:Chart$");
    let is_hook =
        object.annotation(HELM_HOOK).is_some_and(|events| events.split(',').any(|it| !it.trim().starts_with("test")));
    if is_hook && !is_run_by_chart && !provider.settings.helm.suppress_hook_warnings && provider.is_first_hook(object) {
        call.reporter.warn(
            "This resource contains Helm hooks that are not currently supported by Pulumi: it is deployed like any other \
             object, not at its hook event, and so are its chart's other hooks. A Helm Release runs hooks; \
             suppressHelmHookWarnings hides this warning",
        );
    }

    let mut known = Object::default();
    let annotations = object.at("/metadata/annotations").and_then(Value::as_object).into_iter().flatten();
    for (key, value) in annotations.filter(|(key, value)| key.starts_with("pulumi.com/") && !is_unknown(value)) {
        known.set(&["metadata", "annotations", key], value.clone());
    }
    let (fatal, ignored): (Vec<_>, Vec<_>) = readiness::check_annotations(&known).into_iter().partition(|it| it.fatal);
    ignored.iter().for_each(|problem| call.reporter.warn(&problem.message));
    let failure = |problem: readiness::AnnotationProblem| CheckFailure {
        property: format!("metadata.annotations[\"{}\"]", problem.annotation),
        reason: problem.message,
    };
    fatal.into_iter().map(failure).collect()
}
