//! Finds the chart of a Chart component, whose certificates and keyring are assets.

use std::path::{Path, PathBuf};

use super::Error;
use crate::{
    arguments::{ArgumentError, Arguments},
    helm::Helm,
    helm::{Chart, Dependencies, Remote, Repository},
    manifest::source,
    process::Scratch,
    property::value,
};

pub async fn chart(helm: &Helm, inputs: &Arguments) -> Result<Chart, Error> {
    let name = inputs.required("chart")?;
    let scratch = Scratch::new()?;
    let file = |key| asset_file(helm, inputs, key, &scratch);
    let keyring = match inputs.flag("verify") {
        true => Some(keyring(helm, file("keyring").await?)),
        false => None,
    };

    if is_path(name) {
        let dependencies =
            if inputs.flag("dependencyUpdate") { Dependencies::Update } else { Dependencies::BuildIfLocked };
        return Ok(helm.open(Path::new(name), dependencies, keyring.as_deref()).await?);
    }
    let repository = Repository {
        ca_file: file("repositoryOpts.caFile").await?.unwrap_or_default(),
        cert_file: file("repositoryOpts.certFile").await?.unwrap_or_default(),
        key_file: file("repositoryOpts.keyFile").await?.unwrap_or_default(),
        ..Repository::default()
    };
    Ok(helm.pull(&remote(inputs, repository, keyring)).await?)
}

/// Whether a chart's name is that of an archive, or of a directory with a chart in it.
pub fn is_local(name: &str) -> bool {
    Path::new(name).is_file() || Path::new(name).join("Chart.yaml").is_file()
}

/// Whether a chart's name is meant as a path. A directory that merely shares the name does not hide the chart of a
/// repository.
pub fn is_path(name: &str) -> bool {
    is_local(name) || name.starts_with('.') || Path::new(name).is_absolute()
}

/// The inputs that a Chart and a Release spell alike. `files` has the paths of the certificates.
pub fn remote(inputs: &Arguments, files: Repository, keyring: Option<PathBuf>) -> Remote {
    Remote {
        chart: inputs.text("chart").to_owned(),
        version: inputs.text("version").to_owned(),
        devel: inputs.flag("devel"),
        repository: Repository {
            repo: inputs.text("repositoryOpts.repo").to_owned(),
            username: inputs.text("repositoryOpts.username").to_owned(),
            password: inputs.text("repositoryOpts.password").to_owned(),
            ..files
        },
        keyring,
        plain_http: inputs.flag("plainHttp"),
    }
}

async fn asset_file(
    helm: &Helm,
    inputs: &Arguments,
    key: &'static str,
    scratch: &Scratch,
) -> Result<Option<PathBuf>, Error> {
    if inputs.value(key).is_null() {
        return Ok(None);
    }
    let asset = value::as_asset(inputs.value(key))
        .ok_or(ArgumentError::Type { input: key.to_owned(), expected: "an asset" })?;
    Ok(Some(scratch.write_secret(key, source::read_asset(asset, &helm.environment).await?)?))
}

/// The keyring that is given, or else GnuPG's.
pub fn keyring(helm: &Helm, given: Option<impl Into<PathBuf>>) -> PathBuf {
    let in_home = || helm.environment.home().unwrap_or_default().join(".gnupg");
    let default = || helm.environment.get("GNUPGHOME").map_or_else(in_home, PathBuf::from).join("pubring.gpg");
    given.map_or_else(default, Into::into)
}
