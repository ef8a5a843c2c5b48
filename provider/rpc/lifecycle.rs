//! The six calls on a custom resource, which is a Kubernetes object or a Helm Release.

use std::{collections::BTreeSet, time::Duration};

use super::{
    exit::{CallError, CheckFailure},
    host::Host,
    json::properties,
    pb::{self, check_request::autonaming_options::Mode, diff_response::DiffChanges, property_diff::Kind},
    views::Views,
};
use crate::{
    lifecycle::{
        Autonaming, Change, ChangeKind, CheckRequest, Checked, CreateRequest, DeleteRequest, Diff, DiffRequest,
        ReadRequest, UpdateRequest,
    },
    ownership::packing::unpack,
    policy,
    property::{Properties, PropertyPath, Segment},
    secrets::{self, Copies},
};

/// Runs the function of that name in `policy`, and then that of the stored views.
macro_rules! dispatch {
    ($verb:ident, $host:expr, $urn:expr, $secrets:expr, $request:expr $(, $views:expr)?) => {{
        let provider = $host.provider()?;
        tracing::debug!(urn = $urn, "begun");
        $host
            .call(&$urn, $secrets, |call| {
                Box::pin(async move {
                    let result = policy::$verb(&provider, call, $request).await;
                    $(
                        let mut result = result;
                        Box::pin($views.$verb(call, &mut result)).await;
                    )?
                    result
                })
            })
            .await?
    }};
}

pub async fn check(host: &Host, wire: pb::CheckRequest) -> Result<pb::CheckResponse, CallError> {
    let autonaming = match wire.autonaming {
        None => Autonaming::Default,
        Some(options) if options.mode() == Mode::Disable => Autonaming::Disabled,
        Some(options) => Autonaming::Named(options.proposed_name),
    };
    let (olds, news) = (properties(wire.olds)?, properties(wire.news)?);
    let secrets = secrets_of(host, &olds, &news);
    let request = CheckRequest { olds, news, random_seed: wire.random_seed, autonaming };
    let checked = dispatch!(check, host, wire.urn, secrets, request);
    if !checked.failures.is_empty() {
        host.fetch_secrets(|| {
            secrets::Outgoing::texts(checked.failures.iter().flat_map(|it| [&it.property, &it.reason]))
        })
        .await;
    }
    Ok(check_response(host, checked))
}

pub async fn diff(host: &Host, wire: pb::DiffRequest) -> Result<pb::DiffResponse, CallError> {
    let (state, old_inputs, news) =
        (unpack(properties(wire.olds)?), properties(wire.old_inputs)?, properties(wire.news)?);
    let secrets = secrets_of(host, stored(&state, &old_inputs), &news);
    let request = DiffRequest { state, old_inputs, news, ignore_changes: paths(&wire.ignore_changes)? };
    Ok(diff_response(&dispatch!(diff, host, wire.urn, secrets, request)))
}

pub async fn create(host: &Host, wire: pb::CreateRequest) -> Result<pb::CreateResponse, CallError> {
    let inputs = properties(wire.properties)?;
    let secrets = secrets_of(host, &Properties::default(), &inputs);
    let request = CreateRequest { inputs, timeout: timeout(wire.timeout), preview: wire.preview };
    let created = dispatch!(create, host, wire.urn, secrets, request);
    Ok(pb::CreateResponse { id: created.id, properties: Some(created.state.into()) })
}

pub async fn read(host: &Host, wire: pb::ReadRequest) -> Result<pb::ReadResponse, CallError> {
    let is_import = is_import(&wire);
    let (state, inputs) = (unpack(properties(wire.properties)?), properties(wire.inputs)?);
    let secrets = secrets_of(host, stored(&state, &inputs), &inputs);
    let views =
        Views { address: wire.resource_status_address, token: wire.resource_status_token, stored: wire.old_views };
    let request = ReadRequest { id: wire.id, state, inputs, is_import, timeout: timeout(wire.timeout) };
    Ok(dispatch!(read, host, wire.urn, secrets, request, views).map_or_else(pb::ReadResponse::default, |found| {
        pb::ReadResponse { id: found.id, properties: Some(found.state.into()), inputs: Some(found.inputs.into()) }
    }))
}

pub async fn update(host: &Host, wire: pb::UpdateRequest) -> Result<pb::UpdateResponse, CallError> {
    let (state, old_inputs, news) =
        (unpack(properties(wire.olds)?), properties(wire.old_inputs)?, properties(wire.news)?);
    let secrets = secrets_of(host, stored(&state, &old_inputs), &news);
    let (ignore_changes, timeout) = (paths(&wire.ignore_changes)?, timeout(wire.timeout));
    let views =
        Views { address: wire.resource_status_address, token: wire.resource_status_token, stored: wire.old_views };
    let request =
        UpdateRequest { id: wire.id, state, old_inputs, news, ignore_changes, timeout, preview: wire.preview };
    Ok(pb::UpdateResponse { properties: Some(dispatch!(update, host, wire.urn, secrets, request, views).into()) })
}

pub async fn delete(host: &Host, wire: pb::DeleteRequest) -> Result<(), CallError> {
    let (state, old_inputs) = (unpack(properties(wire.properties)?), properties(wire.old_inputs)?);
    let secrets = secrets_of(host, stored(&state, &old_inputs), &Properties::default());
    let views =
        Views { address: wire.resource_status_address, token: wire.resource_status_token, stored: wire.old_views };
    let request = DeleteRequest { id: wire.id, state, timeout: timeout(wire.timeout) };
    dispatch!(delete, host, wire.urn, secrets, request, views);
    Ok(())
}

/// An empty state with no inputs is an import from an engine too old to send `name`. Engine 3.277 sends it for a
/// `.get` as well, and it is safer to take an import for a `.get` than the other way round.
fn is_import(wire: &pb::ReadRequest) -> bool {
    wire.inputs.is_none() && (wire.properties.is_none() || wire.name.is_empty())
}

/// The state marks a whole list for one secret in it, and masking all its values would leave messages unreadable.
fn stored<'a>(state: &'a Properties, old_inputs: &'a Properties) -> &'a Properties {
    if old_inputs.is_empty() { state } else { old_inputs }
}

/// Learns the secrets of a request, and returns what marks them in its answer.
fn secrets_of(host: &Host, old: &Properties, new: &Properties) -> Copies {
    secrets::learn(&host.secrets, new);
    if !std::ptr::eq(old, new) {
        secrets::learn(&host.secrets, old);
    }
    Copies::new(host.secrets.clone(), new)
}

fn paths(texts: &[String]) -> Result<Vec<PropertyPath>, CallError> {
    let parse = |text: &String| text.parse().map_err(|error| CallError::invalid(format!("ignoreChanges: {error}")));
    texts.iter().map(parse).collect()
}

fn timeout(seconds: f64) -> Option<Duration> {
    Duration::try_from_secs_f64(seconds).ok().filter(|timeout| !timeout.is_zero())
}

pub fn check_response(host: &Host, checked: Checked) -> pb::CheckResponse {
    let failures = checked.failures.into_iter().map(|failure| CheckFailure::new(failure, &host.secrets));
    pb::CheckResponse { inputs: Some(checked.inputs.into()), failures: failures.collect() }
}

pub fn diff_response(diff: &Diff) -> pb::DiffResponse {
    let top_level = diff.changes.keys().filter_map(|path| match path.0.first() {
        Some(Segment::Key(key)) => Some(key.clone()),
        _ => None,
    });
    let changes = if diff.changes.is_empty() && !diff.forced { DiffChanges::DiffNone } else { DiffChanges::DiffSome };
    pb::DiffResponse {
        replaces: diff.changes.iter().filter(|(_, it)| it.replaces).map(|(path, _)| path.to_string()).collect(),
        delete_before_replace: diff.delete_before_replace,
        changes: changes.into(),
        diffs: top_level.collect::<BTreeSet<_>>().into_iter().collect(),
        detailed_diff: diff.changes.iter().map(|(path, change)| (path.to_string(), property_diff(*change))).collect(),
        has_detailed_diff: true,
    }
}

fn property_diff(change: Change) -> pb::PropertyDiff {
    let kind = match (change.kind, change.replaces) {
        (ChangeKind::Add, false) => Kind::Add,
        (ChangeKind::Add, true) => Kind::AddReplace,
        (ChangeKind::Delete, false) => Kind::Delete,
        (ChangeKind::Delete, true) => Kind::DeleteReplace,
        (ChangeKind::Update, false) => Kind::Update,
        (ChangeKind::Update, true) => Kind::UpdateReplace,
    };
    pb::PropertyDiff { kind: kind.into(), input_diff: change.input_diff }
}
