//! A chart on disk, ready to be rendered or installed.

use std::{
    fs,
    path::{Path, PathBuf},
    sync::Arc,
};

use crate::{
    helm::{Contents, File, Helm, archive, fingerprint},
    process::{Error, Scratch},
};

#[derive(Clone)]
pub struct Chart {
    pub contents: Contents,
    /// It is the user's own directory or archive, which can change without a new version.
    pub is_local: bool,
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
    pub(in crate::helm) fn downloaded(archive: &[u8]) -> Result<Self, Error> {
        Self::in_scratch(archive, contents_of(archive)?, false)
    }

    pub fn files(&self) -> Result<Vec<File>, Error> {
        let mut files = Vec::new();
        archive::visit(&self.archive, &mut |file| files.push(file))?;
        Ok(files)
    }

    /// An edited copy. Its `contents` still describe what the user gave.
    pub fn with_files(&self, files: &[File]) -> Result<Self, Error> {
        Self::in_scratch(&archive::pack(files).map_err(Error::Scratch)?, self.contents.clone(), self.is_local)
    }

    fn in_scratch(archive: &[u8], contents: Contents, is_local: bool) -> Result<Self, Error> {
        let scratch = Scratch::new()?;
        let path = scratch.write("chart.tgz", archive)?;
        Ok(Self { contents, is_local, path, archive: archive.into(), _scratch: Some(scratch.into()) })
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
        let archive = match absolute.is_dir() {
            true => self.package_with_dependencies(&absolute, dependencies).await?,
            false => fs::read(&absolute).map_err(unreadable)?,
        };
        Ok(Chart {
            contents: contents_of(&archive)?,
            is_local: true,
            path: absolute,
            archive: archive.into(),
            _scratch: None,
        })
    }

    async fn package_with_dependencies(&self, directory: &Path, dependencies: Dependencies) -> Result<Vec<u8>, Error> {
        let is_incomplete =
            |result: &Result<_, Error>| matches!(result, Err(error) if error.says("missing in charts/"));
        let is_locked = ["Chart.lock", "requirements.lock"].iter().any(|name| directory.join(name).exists());
        let fetch = match dependencies {
            Dependencies::Update => "update",
            Dependencies::BuildIfLocked if is_locked => "build",
            _ => return self.package(directory).await,
        };
        // Two resources may share the directory, and one must not read it while the other fills it.
        let turn = self.downloads.turn(&directory.to_string_lossy());
        let _turn = turn.lock().await;
        let packaged = self.package(directory).await;
        if !is_incomplete(&packaged) {
            return packaged;
        }
        self.command(&["dependency", fetch]).await?.operand(directory).output().await?;
        self.package(directory).await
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

fn contents_of(archive: &[u8]) -> Result<Contents, Error> {
    Contents::of(archive).inspect(|contents| contents.add_defaults_to(crate::report::secrets()))
}

/// The one archive that Helm left in an otherwise empty directory.
pub(in crate::helm) fn archive_in(destination: &Scratch) -> Result<Vec<u8>, Error> {
    let paths = fs::read_dir(destination.path()).map_err(Error::Scratch)?.flatten().map(|entry| entry.path());
    let archive = paths.into_iter().find(|path| path.extension().is_none_or(|extension| extension != "prov"));
    fs::read(archive.ok_or_else(|| Error::Failed("Helm wrote no chart archive".into()))?).map_err(Error::Scratch)
}
