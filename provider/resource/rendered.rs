//! `renderYamlToDirectory`: a file for each object, in place of the cluster.

use std::{
    fs,
    io::{self, Write},
    path::{Path, PathBuf},
};

use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use sha2::{Digest, Sha256};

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
    register::Refusal,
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

/// An object's usual file, and the one that it gets if another has that: `shop/api-db` and `shop-api/db` look alike.
fn paths_of(directory: &Path, object: &Object) -> [PathBuf; 2] {
    let api_version = object.api_version().replace(['/', ':'], "_");
    let namespace = object.namespace().unwrap_or("default");
    let name = format!("{api_version}-{}-{namespace}-{}", object.kind().to_lowercase(), object.name());
    let name = utf8_percent_encode(&name, if cfg!(windows) { WINDOWS } else { SEPARATORS }).to_string();
    let [crds, manifests] = FOLDERS;
    let folder = directory.join(if object.gvk().is_crd() { crds } else { manifests });
    let digest = hex::encode(&Sha256::digest(identity(object).join("/"))[..4]);
    [format!("{name}.yaml"), format!("{name}_{digest}.yaml")].map(|name| folder.join(name))
}

fn identity(object: &Object) -> [&str; 4] {
    [object.api_version(), object.kind(), object.namespace().unwrap_or("default"), object.name()]
}

fn holds_another(path: &Path, object: &Object) -> bool {
    let documents = fs::read(path).ok().and_then(|text| yaml::documents(&text).ok()).unwrap_or_default();
    documents
        .into_iter()
        .map(|it| Object::new(it.value))
        .any(|it| !it.name().is_empty() && identity(&it) != identity(object))
}

fn remove(directory: &Path, object: &Object) {
    for path in paths_of(directory, object).iter().filter(|path| !holds_another(path, object)) {
        fs::remove_file(path).ok();
    }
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
    let stale = previous.filter(|it| identity(it) != identity(object)).cloned();
    let (folder, written) = (directory.to_owned(), object.clone());
    let path = tokio::task::spawn_blocking(move || {
        let path = write_privately(&folder, &written)
            .map_err(|cause| RenderError { path: paths_of(&folder, &written)[0].clone(), cause })?;
        stale.iter().for_each(|stale| remove(&folder, stale));
        Ok::<_, RenderError>(path)
    })
    .await??;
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
    match objection {
        Some(Objection::HeldBy(_)) => {}
        Some(unheard @ Objection::Unheard(_)) => {
            Refusal::unless_held(unheard, old.live.reference(), &call.urn).map_err(Failure::from)?;
        }
        _ => {
            let directory = directory.to_owned();
            tokio::task::spawn_blocking(move || remove(&directory, &old.live)).await.map_err(Failure::from)?;
        }
    }
    Ok(())
}

/// Only the user can read the file, which may hold a Secret, and nobody sees half of it.
fn write_privately(directory: &Path, object: &Object) -> io::Result<PathBuf> {
    let [usual, other] = paths_of(directory, object);
    let mut folders = fs::DirBuilder::new();
    folders.recursive(true);
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut folders, 0o700);
    FOLDERS.iter().try_for_each(|folder| folders.create(directory.join(folder)))?;
    let mut file = tempfile::NamedTempFile::new_in(usual.parent().unwrap_or(directory))?;
    file.write_all(yaml::write(object.value()).as_bytes())?;
    if other.exists() {
        file.persist(&other)?;
        return Ok(other);
    }
    // Of two that come at once, one gets the name.
    let Err(taken) = file.persist_noclobber(&usual) else { return Ok(usual) };
    let path = if holds_another(&usual, object) { other } else { usual };
    taken.file.persist(&path)?;
    Ok(path)
}
