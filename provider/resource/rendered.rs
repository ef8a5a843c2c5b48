//! `renderYamlToDirectory`: a file for each object, in place of the cluster.

use std::{
    fs,
    io::{self, Write},
    path::{Path, PathBuf},
};

use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};

use super::operation::Operation;
use crate::{
    call::Call,
    lifecycle::{
        CheckRequest, Checked, CreateRequest, Created, DeleteRequest, Diff, DiffRequest, Failure, UpdateRequest,
    },
    object::{Object, annotation::AUTONAMED, yaml},
    ownership::declaration::{Deleter, Objection, Stage},
    plan::{self, inputs::Inputs, state::State},
    property::{Properties, Secrets, value},
    provider::{OperationError, Provider},
};

/// CRDs come first when the directory is applied in order.
const FOLDERS: [&str; 2] = ["0-crd", "1-manifest"];
/// Names are the user's, and must stay within one file name.
const SEPARATORS: &AsciiSet = &CONTROLS.add(b'/').add(b'\\').add(b'%');
const WINDOWS: &AsciiSet = &SEPARATORS.add(b':').add(b'*').add(b'?').add(b'"').add(b'<').add(b'>').add(b'|');

#[derive(Debug, thiserror::Error)]
#[error("cannot write {}: {cause}", path.display())]
struct RenderError {
    path: PathBuf,
    cause: io::Error,
}

fn path_of(directory: &Path, object: &Object) -> PathBuf {
    let api_version = object.api_version().replace(['/', ':'], "_");
    let namespace = object.namespace().unwrap_or("default");
    let name = format!("{api_version}-{}-{namespace}-{}.yaml", object.kind().to_lowercase(), object.name());
    let name = utf8_percent_encode(&name, if cfg!(windows) { WINDOWS } else { SEPARATORS }).to_string();
    let [crds, manifests] = FOLDERS;
    directory.join(if object.gvk().is_crd() { crds } else { manifests }).join(name)
}

#[derive(Debug, thiserror::Error)]
#[error("the `.metadata.generateName` field is not supported when rendering YAML, because a file needs a name")]
struct GeneratedName;

pub async fn check(provider: &Provider, call: &Call, request: CheckRequest) -> Result<Checked, Failure> {
    let metadata = |key: &str| request.news.get("metadata")?.get(key).map(value::unwrapped).filter(|it| *it != "");
    let is_autonamed = || Object::new(request.olds.clone().into_plain()).flag(AUTONAMED);
    if metadata("name").is_none() && metadata("generateName").is_some() && !is_autonamed() {
        return Err(GeneratedName.into());
    }
    super::check(provider, call, request).await
}

pub fn diff(provider: &Provider, call: &Call, request: DiffRequest) -> Diff {
    let (settings, inputs) = (&provider.settings, Inputs::new(request.news));
    let is_patch = inputs.is_patch(&call.urn);
    let diff = plan::diff::diff(State::new(request.state), inputs, is_patch, &request.ignore_changes, settings).diff;
    Diff { forced: diff.forced || settings.always_render, ..diff }
}

pub async fn create(
    provider: &Provider,
    call: &Call,
    directory: &Path,
    request: CreateRequest,
) -> Result<Created, Failure> {
    write(Operation::new(provider, call, request.inputs, None, request.preview), directory, None).await
}

pub async fn update(
    provider: &Provider,
    call: &Call,
    directory: &Path,
    request: UpdateRequest,
) -> Result<Properties, Failure> {
    let old = State::new(request.state);
    let operation = Operation::new(provider, call, request.news, Some(&old), request.preview);
    Ok(write(operation, directory, Some(&old.live)).await?.state)
}

/// An update gives the `previous` object, whose file has another name if the API version changes.
async fn write(operation: Operation<'_>, directory: &Path, previous: Option<&Object>) -> Result<Created, Failure> {
    if operation.inputs.secrets != Secrets::None {
        operation.call.reporter.warn("rendered YAML will contain a secret value in plaintext");
    }
    if operation.preview {
        return Ok(Created { id: String::new(), state: operation.inputs_as_outputs() });
    }
    operation.require_known()?;
    let object = &operation.inputs.object;
    let path = path_of(directory, object);
    let (folder, file, text) = (directory.to_owned(), path.clone(), yaml::write(object.value()));
    let written = tokio::task::spawn_blocking(move || write_privately(&folder, &file, &text)).await?;
    written.map_err(|cause| RenderError { path: path.clone(), cause })?;
    if let Some(stale) = previous.map(|previous| path_of(directory, previous)).filter(|stale| *stale != path) {
        tokio::fs::remove_file(stale).await.ok();
    }
    operation.call.reporter.status(format!("rendered {}", path.display()));
    operation.declare(Stage::Written, object);
    Ok(Created { id: object.reference().id(), state: operation.state(object.clone()) })
}

/// The file stays if another resource has rendered the same object, as after a rename.
pub async fn delete(
    provider: &Provider,
    call: &Call,
    directory: &Path,
    request: DeleteRequest,
) -> Result<(), OperationError> {
    let old = State::new(request.state);
    let deleter = Deleter { urn: &call.urn, manager: old.field_manager.as_deref() };
    provider.register.withdraw(deleter, &old.live.reference());
    let objection = provider.register.objection(None, &call.reporter, deleter, &old.live).await?;
    if !matches!(objection, Some(Objection::HeldBy(_))) {
        tokio::fs::remove_file(path_of(directory, &old.live)).await.ok();
    }
    Ok(())
}

/// Only the user can read the file, which may hold a Secret, and nobody sees half of it.
fn write_privately(directory: &Path, path: &Path, text: &str) -> io::Result<()> {
    let mut folders = fs::DirBuilder::new();
    folders.recursive(true);
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut folders, 0o700);
    FOLDERS.iter().try_for_each(|folder| folders.create(directory.join(folder)))?;
    let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(directory))?;
    file.write_all(text.as_bytes())?;
    file.persist(path)?;
    Ok(())
}
