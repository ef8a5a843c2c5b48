//! A chart on disk, ready to be rendered or installed.

use std::{
    fs,
    path::{Path, PathBuf},
    sync::Arc,
};

use super::tree::{METADATA_FILES, inexact_dependencies};
use crate::{
    helm::{Contents, File, Helm, archive, fingerprint},
    process::{Error, Scratch},
    secrets::Redactor,
};

#[derive(Clone)]
pub struct Chart {
    pub contents: Contents,
    /// The dependencies of which `charts/` has another version than the chart asks for.
    outdated: Vec<String>,
    pub(in crate::helm) path: PathBuf,
    archive: Arc<[u8]>,
    /// Holds the file at `path`, unless that is the user's.
    _scratch: Option<Arc<Scratch>>,
}

/// What to do when a chart's dependencies are not in its `charts` directory.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Dependencies {
    Require,
    /// Fetch them if the chart has a lock file.
    BuildIfLocked,
    Update,
}

impl Chart {
    pub(in crate::helm) fn downloaded(archive: &[u8], secrets: &Redactor) -> Result<Self, Error> {
        Self::in_scratch(archive, contents_of(archive, secrets)?, Vec::new())
    }

    pub fn files(&self) -> Result<Vec<File>, Error> {
        let mut files = Vec::new();
        archive::visit(&self.archive, &mut |file| files.push(file))?;
        Ok(files)
    }

    pub fn contents_of_files(&self) -> Result<Vec<Vec<u8>>, Error> {
        Ok(self.files()?.into_iter().map(|file| file.content).collect())
    }

    /// Helm would render the version that is there.
    pub fn require_current_dependencies(&self) -> Result<(), super::Error> {
        if self.outdated.is_empty() { Ok(()) } else { Err(super::Error::Dependencies(self.outdated.join(", "))) }
    }

    /// An edited copy. Its `contents` still describe what the user gave.
    pub fn with_files(&self, files: &[File]) -> Result<Self, Error> {
        Self::in_scratch(&archive::pack(files).map_err(Error::Scratch)?, self.contents.clone(), self.outdated.clone())
    }

    fn in_scratch(archive: &[u8], contents: Contents, outdated: Vec<String>) -> Result<Self, Error> {
        let scratch = Scratch::new()?;
        let path = scratch.write("chart.tgz", archive)?;
        Ok(Self { contents, outdated, path, archive: archive.into(), _scratch: Some(scratch.into()) })
    }
}

impl Helm {
    /// Opens a directory or an archive. With a keyring, its signature is checked.
    pub async fn open(&self, path: &Path, dependencies: Dependencies, keyring: Option<&Path>) -> Result<Chart, Error> {
        let unreadable = |error: std::io::Error| match error.kind() {
            std::io::ErrorKind::NotFound => Error::Invalid(format!("path {path:?} not found")),
            _ => Error::Invalid(format!("cannot read {path:?}: {error}")),
        };
        let absolute = std::path::absolute(path).map_err(unreadable)?;
        if let Some(keyring) = keyring {
            self.command(&["verify"]).await?.option("--keyring", keyring).operand(&absolute).output().await?;
        }
        let (archive, outdated) = match absolute.is_dir() {
            true => self.package_with_dependencies(&absolute, dependencies).await?,
            false => (fs::read(&absolute).map_err(unreadable)?, Vec::new()),
        };
        Ok(Chart {
            contents: contents_of(&archive, &self.secrets)?,
            outdated,
            path: absolute,
            archive: archive.into(),
            _scratch: None,
        })
    }

    /// With the dependencies that are still outdated.
    async fn package_with_dependencies(
        &self,
        directory: &Path,
        dependencies: Dependencies,
    ) -> Result<(Vec<u8>, Vec<String>), Error> {
        let package = async || {
            let archive = self.package(directory).await?;
            let outdated = self.outdated(directory, &archive).await?;
            Ok::<_, Error>((archive, outdated))
        };
        let is_locked = ["Chart.lock", "requirements.lock"].iter().any(|name| directory.join(name).exists());
        let fetch = match dependencies {
            Dependencies::Update => "update",
            Dependencies::BuildIfLocked if is_locked => "build",
            _ => return package().await,
        };
        // Two resources may share the directory, and one must not read it while the other fills it.
        let turn = self.downloads.turn(&directory.to_string_lossy());
        let _turn = turn.lock().await;
        match package().await {
            Err(error) if error.says("missing in charts/") => {}
            Ok((_, outdated)) if !outdated.is_empty() => {}
            packaged => return packaged,
        }
        self.command(&["dependency", fetch]).await?.operand(directory).output().await?;
        package().await
    }

    /// Only Helm reads its ranges of versions, so it is asked about those that are not met to the letter.
    async fn outdated(&self, directory: &Path, archive: &[u8]) -> Result<Vec<String>, Error> {
        let mut files = Vec::new();
        archive::visit(archive, &mut |file| {
            files.extend(METADATA_FILES.contains(&file.path_in_its_chart()).then_some(file))
        })?;
        let mut doubtful = inexact_dependencies(&files);
        if !doubtful.is_empty() {
            let table = self.command(&["dependency", "list"]).await?.operand(directory).output().await?;
            let table = String::from_utf8_lossy(&table);
            let wrong: Vec<_> = table.lines().filter(|row| row.trim_end().ends_with("wrong version")).collect();
            doubtful.retain(|name| wrong.iter().any(|row| row.split_whitespace().next() == Some(name)));
        }
        Ok(doubtful)
    }

    /// Only Helm knows exactly which files of a directory count, given `.helmignore` and links. It is asked once for
    /// as long as the directory stays the same.
    async fn package(&self, directory: &Path) -> Result<Vec<u8>, Error> {
        let Some(before) = fingerprint::of(directory) else { return self.package_anew(directory).await };
        let turn = self.downloads.turn(&before);
        let mut slot = turn.lock().await;
        if let Some(archive) = slot.clone() {
            return Ok(archive);
        }
        let archive = self.package_anew(directory).await?;
        if fingerprint::of(directory) == Some(before) {
            *slot = Some(archive.clone());
        }
        Ok(archive)
    }

    async fn package_anew(&self, directory: &Path) -> Result<Vec<u8>, Error> {
        let scratch = Scratch::new()?;
        let run = self.command_of_any_version(&["package"]).option("--destination", scratch.path()).operand(directory);
        // This is often the first use of Helm, and all else waits for both.
        let (version, packed) = tokio::join!(self.version(), run.output());
        version.and(packed)?;
        archive_in(&scratch)
    }
}

fn contents_of(archive: &[u8], secrets: &Redactor) -> Result<Contents, Error> {
    Contents::of(archive).inspect(|contents| contents.add_defaults_to(secrets))
}

/// The one archive that Helm left in an otherwise empty directory.
pub(in crate::helm) fn archive_in(destination: &Scratch) -> Result<Vec<u8>, Error> {
    let paths = fs::read_dir(destination.path()).map_err(Error::Scratch)?.flatten().map(|entry| entry.path());
    let archive = paths.into_iter().find(|path| path.extension().is_none_or(|extension| extension != "prov"));
    fs::read(archive.ok_or_else(|| Error::Failed("Helm wrote no chart archive".into()))?).map_err(Error::Scratch)
}
